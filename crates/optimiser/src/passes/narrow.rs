//! Computes integers in vector loops at the least width that gives the same bits, so that more fit a register.
//!
//! A value is narrowed if its range fits, or if its users need only its low bits. It is then widened again for its
//! users, and the builder cancels that against their own narrowing.

use carray_jit_ir::{Binary, Cast, Compare, Exit, Function, Inst, Loop, Op, RegionId, Scalar, Unary, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::interval::{Interval, Transfer};
use crate::analysis::shape::Shapes;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};

/// Narrows the values that vary in the loops for which `is_vector` holds.
pub fn narrow(function: &Function, is_vector: impl Fn(&Loop) -> bool) -> Function {
    rewrite(function, |c| {
        let mut pass = Narrow {
            c,
            is_vector,
            shapes: None,
            ranges: FxHashMap::default(),
            needed: FxHashMap::default(),
            native: FxHashMap::default(),
        };
        pass.find_ranges();
        pass.run();
    })
}

/// Whether there is anything narrow to start from or to end in.
pub fn may_apply(function: &Function) -> bool {
    function.values().any(|value| {
        matches!(function.scalar(value), Scalar::Bool | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::F32)
    })
}

struct Narrow<'a, F> {
    c: Copier<'a>,
    is_vector: F,
    shapes: Option<Shapes>,
    ranges: FxHashMap<Value, Interval>,
    /// How many low bits of each value its users need.
    needed: FxHashMap<Value, u32>,
    /// The width at which each varying value is really computed, where that is less than its type's. A condition has
    /// that of the numbers that were compared.
    native: FxHashMap<Value, Scalar>,
}

/// Whether the low bits of the result depend on no higher bits of the numbers that go in.
fn keeps_low_bits(function: &Function, inst: &Inst) -> bool {
    use Binary::{Add, And, Mul, Or, Shl, Sub, Xor};
    match inst.op {
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Unary(Unary::Neg | Unary::Not) | Op::Select => true,
        Op::Binary(Shl) => function.integer(inst.args[1]).is_some_and(|count| (0..8).contains(&count)),
        _ => false,
    }
}

/// The narrowest integer type that holds an interval, and how to widen it again.
fn fit(range: Interval) -> (Scalar, Cast) {
    let fits = |scalar| match scalar {
        _ if range.is_within(Interval::of(scalar)) => Some((scalar, Cast::Signed)),
        _ => range.is_within(Interval::unsigned(scalar)).then_some((scalar, Cast::Unsigned)),
    };
    Scalar::INTEGERS.into_iter().find_map(fits).unwrap_or((Scalar::I64, Cast::Signed))
}

fn signed_fit(range: Interval) -> Scalar {
    Scalar::INTEGERS.into_iter().find(|&scalar| range.is_within(Interval::of(scalar))).unwrap_or(Scalar::I64)
}

impl<'a, F: Fn(&Loop) -> bool> Narrow<'a, F> {
    fn range(&self, value: Value) -> Interval {
        let known = self.c.old.integer(value).map(Interval::point).or_else(|| self.ranges.get(&value).copied());
        known.unwrap_or(Interval::of(self.c.old.scalar(value)))
    }

    fn find_ranges(&mut self) {
        let Copier { old, facts, .. } = self.c;
        facts.walk(old, Function::BODY, &mut |inst| {
            let (&[result], [first, .., last] | [first @ last]) = (&inst.results[..], &inst.args[..]) else { return };
            let (from, to) = (old.scalar(*first), old.scalar(result));
            let range = match Transfer::of(&inst.op, from, to) {
                Some(transfer) => Interval::apply(transfer, from, to, self.range(*first), self.range(*last)),
                None if inst.op == Op::Select && to.is_integer() => self.range(inst.args[1]).hull(self.range(*last)),
                None => return,
            };
            self.ranges.insert(result, range);
        });
    }

    /// Works back from the end of a region.
    fn find_needs(&mut self, region: RegionId) {
        let Copier { old, facts, .. } = self.c;
        if let Exit::Jump(_, values) = &old[region].exit {
            self.needed.extend(values.iter().map(|&value| (value, 64)));
        }
        for inst in facts.insts(old, region).collect::<Vec<_>>().into_iter().rev() {
            inst.op.regions().for_each(|inner| self.find_needs(inner));
            let result = inst.results.first().filter(|&&result| old.scalar(result).is_integer());
            let wanted =
                result.map(|&result| self.needed.get(&result).map_or(0, |&bits| bits.min(old.scalar(result).bits())));
            let constant = inst.args.get(1).and_then(|&second| old.integer(second));
            let bits = match (&inst.op, wanted, constant) {
                (Op::Binary(Binary::And), Some(bits), Some(mask)) => bits.min(64 - mask.leading_zeros()),
                (Op::Cast(Cast::Signed | Cast::Unsigned), Some(bits), _) => bits,
                (_, Some(bits), _) if keeps_low_bits(old, inst) => bits,
                _ => 64,
            };
            for &arg in &inst.args {
                let needed = self.needed.entry(arg).or_default();
                *needed = bits.max(*needed);
            }
        }
    }

    /// The type at which to run an instruction on its integer arguments, and how its result is widened.
    fn working_type(&self, inst: &Inst, result: Value) -> Option<(Scalar, Cast)> {
        let old = self.c.old;
        let (first, last) = (*inst.args.first()?, *inst.args.last()?);
        let both = || self.range(first).hull(self.range(last));
        let count = old.integer(last).filter(|count| (0..16).contains(count));
        let (scalar, widening) = match inst.op {
            _ if !old.scalar(last).is_integer() => return None,
            _ if keeps_low_bits(old, inst) => {
                let needed = Scalar::integer_of(self.needed.get(&result)?.div_ceil(8).next_power_of_two());
                let (fits, widening) = fit(self.range(result));
                (fits.min(needed), widening)
            }
            Op::Binary(Binary::Shl) if count.is_some() => fit(self.range(result)),
            Op::Binary(Binary::ShrSigned) if count.is_some() => fit(self.range(first)),
            Op::Compare(Compare::Eq | Compare::Ne) => fit(both()),
            Op::Compare(_) | Op::Binary(Binary::Min | Binary::Max) | Op::Unary(Unary::Abs) => (
                signed_fit(if old.scalar(result).is_integer() { both().hull(self.range(result)) } else { both() }),
                Cast::Signed,
            ),
            Op::Binary(Binary::FloorDiv | Binary::FloorMod) if old.integer(last).is_some_and(|divisor| divisor > 0) => {
                (signed_fit(both()), Cast::Signed)
            }
            Op::Cast(Cast::Signed) if old.scalar(result).is_float() => {
                (signed_fit(both()).max(Scalar::I32), Cast::Signed)
            }
            _ => return None,
        };
        // No processor multiplies or shifts bytes, and packing an argument costs what narrowing would save.
        let is_product = matches!(inst.op, Op::Binary(Binary::Mul | Binary::FloorDiv | Binary::FloorMod));
        let lacks_bytes = is_product || matches!(inst.op, Op::Binary(op) if op.is_shift());
        let least = self.widest_argument(inst).max(if lacks_bytes { Scalar::I16 } else { Scalar::I8 });
        // Twice the width holds a value under either sign.
        Some(if scalar < least { (least, Cast::Signed) } else { (scalar, widening) })
    }

    fn widest_argument(&self, inst: &Inst) -> Scalar {
        let varying = inst.args.iter().filter(|&&arg| self.shapes.as_ref().is_some_and(|shapes| shapes.varies(arg)));
        let width =
            |arg: &Value| self.native.get(arg).copied().unwrap_or(Scalar::integer_of(self.c.old.scalar(*arg).bytes()));
        varying.map(width).max().unwrap_or(Scalar::I8)
    }

    fn narrowed(&mut self, inst: &Inst) -> Option<Value> {
        let (old, &[result]) = (self.c.old, &inst.results[..]) else { return None };
        self.shapes.as_ref().filter(|shapes| shapes.varies(result) && !inst.op.is_construct())?;
        let (scalar, widening) = self.working_type(inst, result)?;
        let is_shift = matches!(inst.op, Op::Binary(op) if op.is_shift());
        let numbers = if is_shift { &inst.args[..1] } else { &inst.args[usize::from(inst.op == Op::Select)..] };
        (scalar < old.scalar(numbers[0])).then_some(())?;
        let mut args: Values = self.c.all(&inst.args);
        let skipped = usize::from(inst.op == Op::Select);
        args[skipped..skipped + numbers.len()]
            .iter_mut()
            .for_each(|arg| *arg = self.c.b.cast(Cast::Signed, *arg, scalar));
        let is_unsigned_shift = inst.op == Op::Binary(Binary::ShrSigned) && widening == Cast::Unsigned;
        let op = if is_unsigned_shift { Op::Binary(Binary::ShrUnsigned) } else { inst.op.clone() };
        let to = old.scalar(result);
        self.native.extend((!to.is_float()).then_some((result, scalar)));
        let narrow = self.c.b.value(op, &args, if to.is_integer() { scalar } else { to });
        Some(self.c.b.cast(widening, narrow, to))
    }
}

impl<'a, F: Fn(&Loop) -> bool> Pass<'a> for Narrow<'a, F> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        if let Op::Loop(header) = &inst.op
            && (self.is_vector)(header)
        {
            self.shapes = Some(Shapes::along(self.c.old, self.c.facts, header));
            self.find_needs(header.body);
            let flow = self.copy(inst);
            self.shapes = None;
            return flow;
        }
        let Some(narrowed) = self.narrowed(inst) else {
            if let (&[result], Op::Cast(_) | Op::Compare(_) | Op::Binary(_) | Op::Unary(_)) =
                (&inst.results[..], &inst.op)
            {
                let (from, to) = (self.c.old.scalar(inst.args[0]), self.c.old.scalar(result));
                let is_extension = matches!(inst.op, Op::Cast(_)) && to.is_integer() && from < to;
                if is_extension || to == Scalar::Bool {
                    self.native.insert(result, self.widest_argument(inst));
                }
            }
            return self.copy(inst);
        };
        self.c.set(inst.results[0], narrowed);
        GO_ON
    }
}

//! The forms that a value takes in lanes, and the operations on numbers.

use carray_jit_ir::{Binary, Cast, Inst, Op, Scalar, Unary, Value, Values};

use super::Vectorise;
use crate::analysis::cost;
use crate::analysis::shape::Shape;
use crate::lower::{division, services};
use crate::passes::bounds::Subscript;
use crate::rewrite::Pass;

/// An old value in the new function.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Uniform(Value),
    /// Lane `l` holds `first + l * step`.
    Affine {
        first: Value,
        step: Value,
    },
    Vector(Value),
}

impl Vectorise<'_> {
    pub(super) fn form(&self, old: Value) -> Form {
        if self.lanes.shapes.is_uniform(old) { Form::Uniform(self.c.get(old)) } else { self.lanes.forms[&old] }
    }

    /// Gives an old value its form, which is widened if the value may vary.
    pub(super) fn define(&mut self, old: Value, form: Form) {
        let form = if self.lanes.shapes.varies(old) && self.c.old.scalar(old) != Scalar::Array {
            Form::Vector(self.widen(form))
        } else {
            form
        };
        match form {
            Form::Uniform(value) if self.lanes.shapes.is_uniform(old) => self.c.set(old, value),
            _ => _ = self.lanes.forms.insert(old, form),
        }
    }

    pub(super) fn widen(&mut self, form: Form) -> Value {
        let (b, width) = (&mut *self.c.b, self.lanes.width);
        match form {
            Form::Uniform(value) => b.splat(value, width),
            Form::Affine { first, step } => {
                let offsets: Vec<Value> = (0..width).map(|lane| b.with_int(Binary::Mul, step, lane.into())).collect();
                let (first, offsets) = (b.splat(first, width), b.lanes(&offsets));
                b.add(first, offsets)
            }
            Form::Vector(vector) => vector,
        }
    }

    pub(super) fn vector(&mut self, old: Value) -> Value {
        self.widen(self.form(old))
    }

    pub(super) fn lane_of(&mut self, form: Form, lane: u32) -> Value {
        let b = &mut *self.c.b;
        match form {
            Form::Uniform(value) => value,
            Form::Affine { first, step } => {
                let offset = b.with_int(Binary::Mul, step, lane.into());
                b.add(first, offset)
            }
            Form::Vector(vector) => b.lane(vector, lane),
        }
    }

    /// The first lane and the step of a form that is no vector.
    pub(super) fn line_of(&mut self, form: Form) -> Option<(Value, Value)> {
        match form {
            Form::Uniform(value) => Some((value, self.c.b.i64(0))),
            Form::Affine { first, step } => Some((first, step)),
            Form::Vector(_) => None,
        }
    }

    /// An instruction that is no construct and touches no memory.
    pub(super) fn compute(&mut self, inst: &Inst) {
        let forms: Vec<Form> = match self.lanes.shapes.of(inst.results[0]) {
            Shape::Uniform => self.one_lane(inst, &self.c.all(&inst.args)).into_iter().map(Form::Uniform).collect(),
            Shape::Affine(_) => vec![self.affine(inst)],
            Shape::Varying => self.varying(inst).into_iter().map(Form::Vector).collect(),
        };
        inst.results.iter().zip(forms).for_each(|(&result, form)| self.define(result, form));
    }

    fn one_lane(&mut self, inst: &Inst, args: &[Value]) -> Values {
        self.scalar(inst, args).unwrap_or_else(|| self.c.push_like(inst, args))
    }

    fn affine(&mut self, inst: &Inst) -> Form {
        let lines = inst.args.iter().map(|&arg| self.line_of(self.form(arg)).expect("an affine argument"));
        let (firsts, mut steps): (Values, Values) = lines.unzip();
        if !matches!(inst.op, Op::Binary(Binary::Add | Binary::Sub) | Op::Unary(Unary::Neg)) {
            // A product's step is the other factor times the affine one's step.
            let uniform = usize::from(self.lanes.shapes.is_uniform(inst.args[1]));
            steps[uniform] = firsts[uniform];
        }
        Form::Affine { first: self.c.push_like(inst, &firsts)[0], step: self.c.push_like(inst, &steps)[0] }
    }

    fn varying(&mut self, inst: &Inst) -> Values {
        let ty = self.c.old.scalar(inst.results[0]).lanes(self.lanes.width);
        let result = match inst.op {
            Op::Libm(_) | Op::CallForeign(_) => return self.by_lane(inst),
            Op::Binary(op) if division::is_division(op) => {
                let [dividend, divisor] = [0, 1].map(|side| self.vector(inst.args[side]));
                if !division::is_by_multiplication(self.c.b, divisor) {
                    return self.by_lane(inst);
                }
                division::expand(self.c.b, op, dividend, divisor)
            }
            Op::Cast(Cast::Signed | Cast::Unsigned)
                if ty.scalar.is_integer() && !self.lanes.shapes.varies(inst.args[0]) =>
            {
                // The low bits of an affine value are affine too.
                let line = self.line_of(self.form(inst.args[0])).expect("an affine argument");
                let [first, step] = [line.0, line.1].map(|value| self.c.b.cast(Cast::Signed, value, ty.scalar));
                self.widen(Form::Affine { first, step })
            }
            Op::Binary(op) if op.is_shift() => {
                let (shifted, count) = (self.vector(inst.args[0]), self.form(inst.args[1]));
                let count = if let Form::Uniform(count) = count {
                    count
                } else {
                    let counts = self.widen(count);
                    self.c.b.cast(Cast::Signed, counts, ty.scalar)
                };
                self.c.b.binary(op, shifted, count)
            }
            _ => {
                let args: Values = inst.args.iter().map(|&arg| self.vector(arg)).collect();
                self.c.b.value(inst.op.clone(), &args, ty)
            }
        };
        Values::from_slice(&[result])
    }

    /// Does an instruction for one lane after another. A dear one is skipped for inactive lanes.
    fn by_lane(&mut self, inst: &Inst) -> Values {
        let is_dear = cost::cycles(self.c.old, inst) > 20.0;
        let zeros: Values = inst.results.iter().map(|&result| self.c.b.bits(self.c.old.ty(result), 0)).collect();
        self.each_lane(|pass, lane| {
            let args: Values = inst.args.iter().map(|&arg| pass.lane_of(pass.form(arg), lane)).collect();
            let is_wanted = if is_dear { pass.is_active(lane) } else { pass.c.b.boolean(true) };
            pass.branch(is_wanted, |pass| pass.one_lane(inst, &args), |_| zeros.clone())
        })
    }

    /// One vector for each of the scalars that `one` gives for a lane.
    pub(super) fn each_lane(&mut self, mut one: impl FnMut(&mut Self, u32) -> Values) -> Values {
        let lanes: Vec<Values> = (0..self.lanes.width).map(|lane| one(self, lane)).collect();
        (0..lanes[0].len())
            .map(|part| self.c.b.lanes(&lanes.iter().map(|lane| lane[part]).collect::<Vec<_>>()))
            .collect()
    }

    /// In lanes a check only detects a failure. The replay, in order, says what it was.
    pub(super) fn check(&mut self, inst: &Inst) {
        let ends = Subscript::checked_by(self.c.old, inst).filter(|subscript| {
            let shapes = &self.lanes.shapes;
            let is_near = shapes.step(subscript.position).is_some_and(|step| step.unsigned_abs() < 1 << 32);
            is_near && shapes.is_uniform(subscript.length) && self.is_full()
        });
        if let Some(Subscript { position, length, .. }) = ends {
            // The lanes between two that are in range are in range.
            for lane in [0, self.lanes.width - 1] {
                let (position, length) = (self.lane_of(self.form(position), lane), self.c.get(length));
                let in_range = self.c.b.lt_unsigned(position, length);
                services::give_up_unless(self.c.b, in_range);
            }
            return;
        }
        let holds = match self.form(inst.args[0]) {
            Form::Uniform(holds) if self.is_full() => holds,
            form => {
                let (holds, inactive) = (self.widen(form), self.c.b.not(self.lanes.mask()));
                let is_fine = self.c.b.or(holds, inactive);
                self.c.b.value(Op::All, &[is_fine], Scalar::Bool)
            }
        };
        services::give_up_unless(self.c.b, holds);
    }
}

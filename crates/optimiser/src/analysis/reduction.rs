//! Finds what a loop only accumulates into: sums, flags, extremes and last values, in cells or in carried values.

use carray_jit_ir::{Binary, Compare, Def, Exit, Function, Inst, Loop, Op, RegionId, Scalar, Value, Values};
use rustc_hash::FxHashSet;

use super::aliasing::{Aliasing, Touch};
use super::facts::Facts;

/// A loop is searched for this many accumulators.
const MOST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `Add`, `And`, `Or` or `Xor`.
    Fold(Binary),
    /// `Min` or `Max`, where the earlier of two equal values stays.
    Extreme(Binary),
    /// It is only stored to; `always` if by every pass.
    Last { always: bool },
}

#[derive(Clone, Debug)]
pub struct Accumulator {
    /// An array, or a carried parameter.
    pub holder: Value,
    /// The cell, for an array.
    pub subscripts: Option<Values>,
    pub scalar: Scalar,
    pub kind: Kind,
}

impl Accumulator {
    /// Whether regrouping it changes the answer, which only a licensed sum may.
    pub fn is_inexact(&self) -> bool {
        self.scalar.is_float() && matches!(self.kind, Kind::Fold(_))
    }
}

/// The accumulators of a counted loop.
pub fn accumulators(function: &Function, facts: &Facts, aliasing: &Aliasing, header: &Loop) -> Vec<Accumulator> {
    let is_invariant = |&value: &Value| !function.encloses(header.body, function.home(value));
    let mut cells: Vec<Touch> = Vec::new();
    facts.walk(function, header.body, &mut |inst| {
        let is_new = |touch: &Touch| cells.len() < MOST && cells.iter().all(|cell| cell.array != touch.array);
        let is_fixed = |touch: &Touch| is_invariant(&touch.array) && touch.subscripts.iter().all(is_invariant);
        let found =
            Touch::of(function, inst).filter(|touch| touch.stored.len() == 1 && is_fixed(touch) && is_new(touch));
        cells.extend(found);
    });
    let is_reached_otherwise = |array| {
        let overlaps =
            |inst: &Inst| Touch::of(function, inst).is_some_and(|touch| aliasing.overlap(function, array, touch.array));
        facts.any(function, header.body, &overlaps)
            || facts.any(function, Function::BODY, &|inst| {
                inst.op == Op::AddressOf && (inst.args[0] == array || aliasing.overlap(function, array, inst.args[0]))
            })
    };
    let in_cells = cells.into_iter().filter(|cell| cell.speculable && !is_reached_otherwise(cell.array));
    let in_cells =
        in_cells.map(|cell| (cell.array, Some(Values::from_slice(cell.subscripts)), function.scalar(cell.stored[0])));
    let carried = facts.receivers(function, header.label).iter().filter(|&&value| facts.is_live(value)).take(MOST);
    let classify = |(holder, subscripts, scalar): (Value, Option<Values>, Scalar)| {
        let kind = Tracer::new(function, facts, header, holder, subscripts.as_deref()).kind(scalar)?;
        Some(Accumulator { holder, subscripts, scalar, kind })
    };
    let is_licensed = |accumulator: &Accumulator| matches!(function[accumulator.holder].def, Def::Operand(slot) if function.operands[slot as usize].licensed_sum);
    let candidates = in_cells.chain(carried.map(|&value| (value, None, function.scalar(value))));
    candidates.filter_map(classify).filter(|found| !found.is_inexact() || is_licensed(found)).collect()
}

/// Follows the running value through one pass.
struct Tracer<'f> {
    function: &'f Function,
    facts: &'f Facts,
    header: &'f Loop,
    holder: Value,
    subscripts: Option<&'f [Value]>,
    running: FxHashSet<Value>,
    op: Option<Binary>,
    /// What is stored or carried on, and in which region.
    kept: Vec<(Value, RegionId)>,
    /// Tests of the running value for NaN, which hold of every part of an extreme if they hold of the whole.
    tests_nan: bool,
}

impl<'f> Tracer<'f> {
    fn new(
        function: &'f Function,
        facts: &'f Facts,
        header: &'f Loop,
        holder: Value,
        subscripts: Option<&'f [Value]>,
    ) -> Self {
        let running = subscripts.is_none().then_some(holder).into_iter().collect();
        Tracer { function, facts, header, holder, subscripts, running, op: None, kept: Vec::new(), tests_nan: false }
    }

    fn kind(mut self, scalar: Scalar) -> Option<Kind> {
        self.region(self.header.body)?;
        // Setting a flag is an `Or` with true.
        let absorbing = |value| {
            let set = self.function.integer(value).filter(|_| scalar == Scalar::Bool)?;
            Some(if set != 0 { Binary::Or } else { Binary::And })
        };
        let op = self.op.or_else(|| self.kept.iter().find_map(|kept| absorbing(kept.0)));
        let is_update = |&(value, _): &(Value, RegionId)| self.running.contains(&value) || absorbing(value) == op;
        let is_always =
            |kept: &(Value, RegionId)| kept.1 == self.header.body && !self.facts.is_reached_early(self.header.label);
        match op {
            _ if self.running.is_empty() && (op.is_none() || self.kept.iter().any(is_always)) => {
                Some(Kind::Last { always: self.kept.iter().any(is_always) })
            }
            _ if !self.kept.iter().all(is_update) => None,
            Some(op @ (Binary::Min | Binary::Max)) => {
                (self.kept.len() == 1 || !scalar.is_float()).then_some(Kind::Extreme(op))
            }
            op => op.filter(|_| !self.tests_nan).map(Kind::Fold),
        }
    }

    fn region(&mut self, region: RegionId) -> Option<()> {
        for inst in self.facts.insts(self.function, region) {
            self.inst(inst)?;
            inst.op.regions().try_for_each(|inner| self.region(inner))?;
        }
        let Exit::Jump(label, values) = &self.function[region].exit else { return Some(()) };
        for (&value, &receiver) in values.iter().zip(self.facts.receivers(self.function, *label)) {
            if receiver == self.holder {
                self.kept.push((value, region));
            } else if self.facts.is_live(receiver) && self.running.contains(&value) {
                return None;
            }
        }
        Some(())
    }

    fn inst(&mut self, inst: &Inst) -> Option<()> {
        if let Some(touch) = Touch::of(self.function, inst).filter(|touch| touch.array == self.holder) {
            self.running.extend(&inst.results);
            self.kept.extend(touch.stored.iter().map(|&value| (value, inst.region)));
            return (Some(touch.subscripts) == self.subscripts).then_some(());
        }
        let runs: smallvec::SmallVec<[bool; 4]> = inst.args.iter().map(|arg| self.running.contains(arg)).collect();
        let op = match (&inst.op, &runs[..]) {
            _ if !runs.contains(&true) => return Some(()),
            (Op::Compare(Compare::Eq | Compare::Ne), _) if inst.args[0] == inst.args[1] => {
                self.tests_nan = true;
                return Some(());
            }
            (Op::Select, [false, true, true]) => None,
            (Op::Binary(Binary::Sub), [true, false]) => Some(Binary::Add),
            (&Op::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor)), [a, b]) if a != b => Some(op),
            (&Op::Binary(op @ (Binary::Min | Binary::Max)), [false, true]) => Some(op),
            (&Op::Binary(op @ (Binary::Min | Binary::Max)), [true, false])
                if self.function.scalar(inst.args[0]).is_integer() =>
            {
                Some(op)
            }
            _ => return None,
        };
        self.running.insert(inst.results[0]);
        op.map_or(Some(()), |op| (*self.op.get_or_insert(op) == op).then_some(()))
    }
}

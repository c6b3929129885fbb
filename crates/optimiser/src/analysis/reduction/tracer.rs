//! Follows an accumulator's running value through one pass, to see what is done to it.

use carray_jit_ir::{Binary, Compare, Exit, Function, Inst, Loop, Op, RegionId, Scalar, Value};
use rustc_hash::FxHashSet;

use super::{Candidate, Kind};
use crate::analysis::aliasing::Touch;
use crate::analysis::facts::Facts;

pub struct Tracer<'f> {
    pub function: &'f Function,
    pub facts: &'f Facts,
    pub header: &'f Loop,
    traced: &'f Candidate,
    pub running: FxHashSet<Value>,
    op: Option<Binary>,
    /// What is stored or carried on, and in which region.
    pub kept: Vec<(Value, RegionId)>,
    /// Tests of the running value for NaN, which hold of every part of an extreme if they hold of the whole.
    tests_nan: bool,
    /// A comparison of the running value, which is allowed if it only tells followers that an extreme moves.
    pub moves: Option<&'f Inst>,
}

impl<'f> Tracer<'f> {
    pub fn new(function: &'f Function, facts: &'f Facts, header: &'f Loop, traced: &'f Candidate) -> Self {
        let running = traced.subscripts.is_none().then_some(traced.holder).into_iter().collect();
        Tracer { function, facts, header, traced, running, op: None, kept: Vec::new(), tests_nan: false, moves: None }
    }

    pub fn kind(&mut self) -> Option<Kind> {
        let scalar = self.traced.scalar;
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
                (self.kept.len() == 1 || !scalar.is_float()).then_some(Kind::Extreme { op, is_followed: false })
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
            if receiver == self.traced.holder {
                self.kept.push((value, region));
            } else if self.facts.is_live(receiver) && self.running.contains(&value) {
                return None;
            }
        }
        Some(())
    }

    fn inst(&mut self, inst: &'f Inst) -> Option<()> {
        if let Some(touch) = Touch::of(self.function, inst).filter(|touch| touch.array == self.traced.holder) {
            self.running.extend(&inst.results);
            self.kept.extend(touch.stored.iter().map(|&value| (value, inst.region)));
            return (Some(touch.subscripts) == self.traced.subscripts.as_deref()).then_some(());
        }
        let runs: smallvec::SmallVec<[bool; 4]> = inst.args.iter().map(|arg| self.running.contains(arg)).collect();
        let op = match (&inst.op, &runs[..]) {
            _ if !runs.contains(&true) => return Some(()),
            (Op::Compare(Compare::Eq | Compare::Ne), _) if inst.args[0] == inst.args[1] => {
                self.tests_nan = true;
                return Some(());
            }
            (Op::Compare(Compare::Lt), _) => return self.moves.replace(inst).is_none().then_some(()),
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

//! Values that are the same throughout a call, and checks on them that come before the first cell.

use carray_jit_ir::{Def, Fault, Function, Op, Scalar, Value, Values};
use rustc_hash::FxHashMap;

use super::Lower;

/// The most instructions that are copied to have a value before the first cell.
const LONGEST_COPY: usize = 256;

impl Lower<'_, '_> {
    /// The same value, computed before the first cell, if it depends on nothing that varies.
    pub fn hoisted(&mut self, value: Value) -> Option<Value> {
        let here = self.b.switch_to(Function::BODY);
        let hoisted = self.copied(value, &mut FxHashMap::default(), 0);
        self.b.switch_to(here);
        hoisted
    }

    fn copied(&mut self, value: Value, copies: &mut FxHashMap<Value, Value>, depth: usize) -> Option<Value> {
        let inst = match self.b[value].def {
            Def::Result(inst, 0) if copies.len().max(depth) < LONGEST_COPY => self.b[inst].clone(),
            Def::Result(..) | Def::Param(..) => return None,
            _ => return Some(value),
        };
        if let Some(&copy) = copies.get(&value) {
            return Some(copy);
        }
        if !inst.op.is_pure() || inst.op == Op::AddressOf || inst.results.len() != 1 {
            return None;
        }
        let args: Values = inst.args.iter().map(|&arg| self.copied(arg, copies, depth + 1)).collect::<Option<_>>()?;
        let ty = self.b.ty(value);
        let copy = self.b.value(inst.op, &args, ty);
        copies.insert(value, copy);
        Some(copy)
    }

    /// A check that comes before the first cell if it can and no condition is around it, and otherwise here.
    pub fn check_early(&mut self, holds: Value, fault: Fault, values: &[Value]) {
        debug_assert_eq!(self.b.scalar(holds), Scalar::Bool);
        if self.b.integer(holds) == Some(1) {
            return;
        }
        let excuse = self.excuse(None);
        let all = std::iter::once(&holds).chain(values);
        let early = (!self.is_guarded()).then(|| all.map(|&value| self.hoisted(value)).collect::<Option<Values>>());
        match early.flatten() {
            Some(early) => self.check_first(early[0], fault, &early[1..]),
            None => self.b.check_present(holds, excuse, fault, values),
        }
    }

    /// A check, on values of the function's own region, that comes before the first cell.
    pub fn check_first(&mut self, holds: Value, fault: Fault, values: &[Value]) {
        if self.entry.is_elementwise() && self.b.integer(holds) != Some(1) {
            self.world.stale |= !std::mem::replace(&mut self.world.facts.has_prologue, true);
        }
        self.b.within(Function::BODY, |b| b.check(holds, fault, values));
    }
}

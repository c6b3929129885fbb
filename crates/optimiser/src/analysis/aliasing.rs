//! Which arrays may share memory in the calls that a variant serves.

use carray_jit_ir::{Def, Function, Inst, Op, Value};

#[derive(Clone, Debug)]
pub enum Aliasing {
    /// Any operands may overlap.
    Unknown,
    /// The pairs of operands that do, the lower slot first. An operand beside itself shows some cell twice.
    Pairs(Vec<(u32, u32)>),
}

impl Aliasing {
    /// Whether the arrays may show one cell under different names or subscripts. Asked of one array twice, it says
    /// whether different subscripts may reach one cell.
    pub fn overlap(&self, function: &Function, first: Value, second: Value) -> bool {
        match (function[first].def, function[second].def) {
            (Def::Operand(first), Def::Operand(second)) => self.slots_overlap(first, second),
            _ => false,
        }
    }

    pub fn slots_overlap(&self, first: u32, second: u32) -> bool {
        match self {
            Aliasing::Unknown => true,
            Aliasing::Pairs(pairs) => pairs.contains(&(first.min(second), first.max(second))),
        }
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Touch<'f> {
    pub array: Value,
    pub subscripts: &'f [Value],
    /// What a store writes; empty for a load.
    pub stored: &'f [Value],
    pub speculable: bool,
}

impl<'f> Touch<'f> {
    pub fn of(function: &Function, inst: &'f Inst) -> Option<Touch<'f>> {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let (subscripts, stored) = inst.args[1..].split_at(function.array(inst.args[0]).1);
        Some(Touch { array: inst.args[0], subscripts, stored, speculable: access.speculable })
    }

    pub fn is_store(&self) -> bool {
        !self.stored.is_empty()
    }
}

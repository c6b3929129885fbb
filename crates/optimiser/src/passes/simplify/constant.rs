//! Finds the values that a loop carries but never changes, such as the tag of a number that is always a Float.

use carray_jit_ir::{Binary, Def, Function, Inst, Label, Loop, Op, Scalar, Value};

use crate::analysis::facts::Facts;

/// How far back a next value is followed.
const DEPTH: u32 = 4;

/// Each such parameter and result, with the value that it starts from and keeps.
pub fn unchanging(function: &Function, facts: &Facts, inst: &Inst, header: &Loop) -> Vec<(Value, Value)> {
    let mut found = Vec::new();
    for (position, &param) in
        facts.receivers(function, header.label).iter().enumerate().filter(|param| facts.is_live(*param.1))
    {
        let first = inst.args[header.bounds() + position];
        if (Same { function, facts, param, first }).arrives(header.label, position, DEPTH) {
            found.extend(inst.results.get(position).into_iter().chain([&param]).map(|&value| (value, first)));
        }
    }
    found
}

/// Tests values against a parameter that is supposed still to hold its first value.
struct Same<'f> {
    function: &'f Function,
    facts: &'f Facts,
    param: Value,
    first: Value,
}

impl Same<'_> {
    fn arrives(&self, label: Label, position: usize, depth: u32) -> bool {
        let mut arrivals = self.facts.arrivals(self.function, label, position);
        self.facts.sources(label).len() <= 4 && arrivals.all(|arrival| self.holds(arrival.0, depth))
    }

    fn holds(&self, value: Value, depth: u32) -> bool {
        let function = self.function;
        let (Def::Result(id, position), 1..) = (function[value].def, depth) else {
            return value == self.param || value == self.first;
        };
        let (inst, holds) = (&function[id], |&arg: &Value| self.holds(arg, depth - 1));
        let flag = function.integer(self.first).filter(|_| function.scalar(value) == Scalar::Bool);
        match (&inst.op, flag) {
            _ if value == self.first => true,
            (Op::Select, _) => inst.args[1..].iter().all(holds),
            (Op::Binary(Binary::And), Some(0)) | (Op::Binary(Binary::Or), Some(1)) => inst.args.iter().any(holds),
            (Op::Binary(Binary::And | Binary::Or), _) => inst.args.iter().all(holds),
            (&Op::If { label, .. } | &Op::Block { label, .. }, _) => self.arrives(label, position as usize, depth - 1),
            _ => false,
        }
    }
}

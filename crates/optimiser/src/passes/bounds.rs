//! Makes the check of each subscript an instruction of its own, which later passes prove away like any other.

use std::sync::Arc;

use carray_jit_ir::{Compare, Def, Fault, FaultClass, Function, Inst, Op, Piece, Reading, Value};

use crate::analysis::aliasing::Touch;
use crate::rewrite::Copier;

pub fn name_of(function: &Function, array: Value) -> String {
    match (function[array].def, &function[array].name) {
        (Def::Operand(slot), _) => function.operands[slot as usize].name.clone(),
        (_, name) => name.as_deref().unwrap_or("a local array").into(),
    }
}

/// Adds the checks for an old load or store, ahead of its copy.
pub fn check_subscripts(c: &mut Copier, inst: &Inst) {
    let (Some(touch), Op::Load(access) | Op::Store(access)) = (Touch::of(c.old, inst), &inst.op) else { return };
    let written = inst.site.as_ref().map(|site| site.text.clone()).filter(|text| !text.is_empty());
    let written = written.unwrap_or_else(|| name_of(c.old, touch.array));
    for (axis, &subscript) in touch.subscripts.iter().enumerate() {
        let (position, length) = (c.get(subscript), c.b.dim(c.get(touch.array), axis));
        let (class, verb, advice) = match access.refusing_axes >> axis & 1 {
            0 => (FaultClass::Index, "reaches", ""),
            _ => (FaultClass::Refused, "would reach", "; narrow the range, or put the access under a condition"),
        };
        let message = [
            format!("`{written}` {verb} index ").as_str().into(),
            Piece::Value(Reading::Signed),
            format!(" on axis {axis}, whose length is ").as_str().into(),
            Piece::Value(Reading::Signed),
            advice.into(),
        ];
        let in_range = c.b.lt_unsigned(position, length);
        c.b.check(in_range, Fault::new(class, message), &[position, length]);
    }
}

/// A check that a position lies within a length.
#[derive(Clone)]
pub struct Subscript {
    pub position: Value,
    pub length: Value,
    fault: Arc<Fault>,
}

impl Subscript {
    pub fn checked_by(function: &Function, inst: &Inst) -> Option<Subscript> {
        let (Op::Check(fault), &[condition, position, length]) = (&inst.op, &inst.args[..]) else { return None };
        let test = function.maker(condition).filter(|test| test.op == Op::Compare(Compare::LtUnsigned))?;
        (test.args[..] == [position, length]).then(|| Subscript { position, length, fault: fault.clone() })
    }

    /// The check's message, for a call that would take it to `position`.
    pub fn refusal(&self, position: i64, length: i64) -> String {
        let mut numbers = [position, length].into_iter();
        let text = |piece: &Piece| match piece {
            Piece::Text(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Piece::Value(_) => numbers.next().unwrap_or_default().to_string(),
        };
        self.fault.message.iter().map(text).collect()
    }
}

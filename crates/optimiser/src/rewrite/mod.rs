//! How a pass works: it copies a function through a sharing builder, and overrides what it wants to change.
//!
//! Copying alone folds constants, shares and hoists pure instructions, drops what is dead, and removes branches and
//! loops that constants decide.

mod pass;

use std::ops::ControlFlow;

use carray_jit_ir::{Builder, Def, Function, Inst, Label, Scalar, Stage, Type, Value, Values, verify};
use smallvec::SmallVec;

use crate::analysis::facts::Facts;
pub use pass::Pass;
pub(crate) use pass::copier_field;

/// `Break` once the current region has its exit, so that nothing more is added to it.
pub type Flow = ControlFlow<()>;
pub const GO_ON: Flow = ControlFlow::Continue(());
pub const ENDED: Flow = ControlFlow::Break(());

pub type Types = SmallVec<[Type; 4]>;

/// The old function, the new one, and the new name of each old value and label.
pub struct Copier<'a> {
    pub old: &'a Function,
    pub facts: &'a Facts,
    pub b: &'a mut Builder,
    values: Vec<Option<Value>>,
    labels: Vec<Label>,
}

impl<'a> Copier<'a> {
    /// A copier that knows the constants and the context. Arguments and operands are the caller's to set.
    pub fn new(old: &'a Function, facts: &'a Facts, b: &'a mut Builder) -> Copier<'a> {
        let mut leaf = |value: Value| match old[value].def {
            Def::Const(bits) if facts.is_live(value) => Some(b.bits(old.ty(value), bits)),
            Def::Context => Some(b.context()),
            _ => None,
        };
        let values = old.values().map(&mut leaf).collect();
        Copier { old, facts, b, values, labels: vec![Function::RETURN; old.label_count()] }
    }

    /// Gives each old argument and operand its new value.
    pub fn set_inputs(&mut self, arguments: &[Value], operands: &[Value]) {
        for value in self.old.values() {
            match self.old[value].def {
                Def::Argument(position) => self.set(value, arguments[position as usize]),
                Def::Operand(slot) => self.set(value, operands[slot as usize]),
                _ => {}
            }
        }
    }

    pub fn find(&self, old: Value) -> Option<Value> {
        self.values[old.index()]
    }

    pub fn get(&self, old: Value) -> Value {
        self.find(old).expect("a value is defined before it is used")
    }

    pub fn all(&self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.get(value)).collect()
    }

    pub fn set(&mut self, old: Value, new: Value) {
        self.values[old.index()] = Some(new);
        if let Some(name) = &self.old[old].name {
            self.b.set_name(new, name.clone());
        }
    }

    pub fn set_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.set(old, new));
    }

    pub fn label(&self, old: Label) -> Label {
        self.labels[old.index()]
    }

    pub fn set_label(&mut self, old: Label, new: Label) {
        self.labels[old.index()] = new;
    }

    /// Of a list with an entry for each of the label's receivers, those whose receiver is live.
    pub fn received(&self, label: Label, values: &[Value]) -> Values {
        let receivers = self.facts.receivers(self.old, label);
        let is_needed = |position: usize| receivers.get(position).is_none_or(|&receiver| self.facts.is_live(receiver));
        (0..values.len()).filter(|&position| is_needed(position)).map(|position| values[position]).collect()
    }

    /// The label's live receivers.
    pub fn receivers(&self, label: Label) -> Values {
        self.received(label, self.facts.receivers(self.old, label))
    }

    /// Adds an instruction like an old one that is no construct, with these arguments.
    pub fn push_like(&mut self, inst: &Inst, args: &[Value]) -> Values {
        let types: Types = inst.results.iter().map(|&result| self.old.ty(result)).collect();
        self.b.push(inst.op.clone(), args, &types)
    }
}

/// Runs a pass that makes a function with the old one's arguments, operands and results.
pub fn rewrite(old: &Function, pass: impl FnOnce(Copier)) -> Function {
    rewrite_with(old, &Facts::of(old), pass)
}

pub fn rewrite_with(old: &Function, facts: &Facts, pass: impl FnOnce(Copier)) -> Function {
    let mut b = Builder::sharing(old.name.clone());
    b.reserve_like(old);
    let arguments: Vec<_> = old.arguments.iter().map(|&scalar| b.add_argument(scalar)).collect();
    let operands: Vec<_> = old.operands.iter().map(|operand| b.add_operand(operand.clone())).collect();
    let mut copier = Copier::new(old, facts, &mut b);
    copier.set_inputs(&arguments, &operands);
    pass(copier);
    finish(b, &old.results)
}

/// Ends a function, and verifies it in debug builds.
pub fn finish(b: Builder, results: &[Scalar]) -> Function {
    let function = b.finish(results);
    if cfg!(debug_assertions)
        && let Err(error) = verify(&function, Stage::Both)
    {
        panic!("a pass made {error}\n{function}");
    }
    function
}

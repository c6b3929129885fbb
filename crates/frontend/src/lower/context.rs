//! Where the code being compiled stands: its method, its scopes, and the values of its locals.

use std::ops::Range;
use std::rc::Rc;

use super::value::Val;
use crate::source::Span;
use crate::syntax::Jumps;
use crate::{Answer, Definition, Ref};

/// The place of one local of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(usize);

/// Which construct a jump leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LandingId(pub u32);

/// What a block closes over.
#[derive(Clone, Debug)]
pub struct Context {
    pub frame: Rc<Frame>,
    pub scope: Option<Rc<Scope>>,
    pub jumps: Jumps<Option<LandingId>>,
}

/// The kernel's block, or one call of a helper.
#[derive(Debug)]
pub struct Frame {
    pub definition: Definition,
    /// The host's scope for its outer names.
    pub scope: Ref,
    /// The receiver of a method. A Proc's is asked for.
    pub receiver: Option<(Ref, Answer)>,
    /// The `self` of a method of numbers, for which `receiver` is only a sample.
    pub number: Option<Val>,
    /// The block given to a method.
    pub block: Option<Val>,
}

/// A call that is being compiled in.
#[derive(Debug)]
pub struct Caller {
    pub frame: Rc<Frame>,
    pub span: Span,
    /// The scope and the text of the code that it calls.
    pub callee: (Ref, Span),
}

/// The locals of one call of a block or method.
#[derive(Debug)]
pub struct Scope {
    pub parent: Option<Rc<Scope>>,
    pub locals: Range<usize>,
    pub first: Slot,
}

impl Context {
    pub fn new(frame: Frame) -> Context {
        Context { frame: Rc::new(frame), scope: None, jumps: Jumps::default() }
    }

    /// The slot of a local, if it is in scope.
    pub fn slot(&self, local: usize) -> Option<Slot> {
        let mut scopes = std::iter::successors(self.scope.as_deref(), |scope| scope.parent.as_deref());
        scopes.find(|scope| scope.locals.contains(&local)).map(|scope| Slot(scope.first.0 + local - scope.locals.start))
    }
}

#[derive(Debug)]
struct Local {
    value: Val,
    name: Rc<str>,
    /// Why it cannot be assigned.
    fixed: Option<&'static str>,
    reads: u32,
}

/// A moment in the history of the locals.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    trail: usize,
    slots: usize,
}

/// The locals that differ from those of a [`Mark`], in the order of their slots.
pub type Changes = Vec<(Slot, Val)>;

/// The value of every local, with a trail of assignments, so that a branch costs only what it changes.
#[derive(Debug, Default)]
pub struct Locals {
    slots: Vec<Local>,
    trail: Vec<(Slot, Val)>,
}

impl Locals {
    /// The slot that the next local will have.
    pub fn next_slot(&self) -> Slot {
        Slot(self.slots.len())
    }

    pub fn add(&mut self, name: impl Into<Rc<str>>, value: Val) -> Slot {
        self.slots.push(Local { value, name: name.into(), fixed: None, reads: 0 });
        Slot(self.slots.len() - 1)
    }

    pub fn get(&self, slot: Slot) -> &Val {
        &self.slots[slot.0].value
    }

    /// The value, for the source's own use of it.
    pub fn read(&mut self, slot: Slot) -> Val {
        self.slots[slot.0].reads += 1;
        self.get(slot).clone()
    }

    pub fn reads(&self, slot: Slot) -> u32 {
        self.slots[slot.0].reads
    }

    pub fn name(&self, slot: Slot) -> Rc<str> {
        self.slots[slot.0].name.clone()
    }

    pub fn set(&mut self, slot: Slot, value: Val) {
        let old = std::mem::replace(&mut self.slots[slot.0].value, value);
        self.trail.push((slot, old));
    }

    pub fn fix(&mut self, slot: Slot, what: &'static str) {
        self.slots[slot.0].fixed = Some(what);
    }

    /// What a local is, if it cannot be assigned.
    pub fn fixed(&self, slot: Slot) -> Option<&'static str> {
        self.slots[slot.0].fixed
    }

    pub fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), slots: self.slots.len() }
    }

    /// What has been assigned since a mark, of the locals that there were then.
    pub fn changes(&self, since: Mark) -> Changes {
        let assigned = self.trail[since.trail..].iter().map(|&(slot, _)| slot);
        let mut slots: Vec<Slot> = assigned.filter(|slot| slot.0 < since.slots).collect();
        slots.sort_unstable();
        slots.dedup();
        slots.into_iter().map(|slot| (slot, self.get(slot).clone())).collect()
    }

    /// Takes back every assignment since a mark.
    pub fn undo(&mut self, to: Mark) {
        for (slot, old) in self.trail.drain(to.trail..).rev() {
            self.slots[slot.0].value = old;
        }
    }

    /// Takes back the newer locals too, for code that is to be compiled again.
    pub fn abandon(&mut self, to: Mark) {
        self.undo(to);
        self.slots.truncate(to.slots);
    }
}

//! Turns small branches into selects, reuses cells that are already in registers, and drops repeated checks.

mod carry;
mod constant;
mod flatten;
mod known;

use carray_jit_ir::{Access, Function, Inst, Label, Op, RegionId, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::aliasing::{Aliasing, Touch};
use crate::analysis::linear::Linear;
use crate::notes::Notes;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};
use carry::Carried;
use known::KnownCells;

/// How far to go.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// Keeps the forms that reductions are recognised by.
    Early,
    /// Also stores unconditionally to private cells.
    Late,
    /// Also carries cells round loops in registers.
    Final(&'a Notes),
}

pub fn simplify(function: &Function, aliasing: &Aliasing, stage: Stage) -> Function {
    rewrite(function, |c| {
        let (known, checked, carried) = (KnownCells::default(), FxHashMap::default(), Vec::new());
        Simplify { c, aliasing, stage, held: known.clone(), unchanging: FxHashMap::default(), known, checked, carried }
            .run();
    })
}

struct Simplify<'a> {
    c: Copier<'a>,
    aliasing: &'a Aliasing,
    stage: Stage<'a>,
    known: KnownCells,
    /// The cells that live only in registers, until the loop that carries them ends.
    held: KnownCells,
    /// Each condition that has been checked, and in which region.
    checked: FxHashMap<Value, RegionId>,
    /// The cells that the loops around this point carry.
    carried: Vec<Carried>,
    /// The old value that each of these carried values always has.
    unchanging: FxHashMap<Value, Value>,
}

impl Simplify<'_> {
    fn load(&mut self, access: Access, array: Value, subscripts: &[Value]) -> Values {
        if access.frozen {
            return self.c.b.load_with(access, array, subscripts);
        }
        let cell = Linear::all(self.c.b, subscripts);
        if let Some(parts) = self.held.find(array, &cell).or_else(|| self.known.find(array, &cell)) {
            return parts.clone();
        }
        let parts = self.c.b.load_with(access, array, subscripts);
        self.known.learn(array, cell, parts.clone());
        parts
    }

    fn store(&mut self, access: Access, array: Value, subscripts: &[Value], parts: &[Value]) {
        let cell = Linear::all(self.c.b, subscripts);
        if self.held.replace(array, &cell, parts) {
            return;
        }
        self.known.forget(self.c.b, self.aliasing, array, Some(&cell));
        self.known.learn(array, cell, Values::from_slice(parts));
        self.c.b.store_with(access, array, subscripts, parts);
    }

    /// Forgets the cells that an old region may write.
    fn forget_written(&mut self, region: RegionId) {
        let Copier { old, facts, .. } = self.c;
        facts.walk(old, region, &mut |inst| match inst.op {
            _ if self.known.is_empty() => {}
            Op::Store(_) => {
                if let Some(array) = self.c.find(inst.args[0]) {
                    self.known.forget(self.c.b, self.aliasing, array, None);
                }
            }
            _ if inst.op.effects().writes => self.known = KnownCells::default(),
            _ => {}
        });
    }

    fn is_checked(&mut self, condition: Value) -> bool {
        let here = self.c.b.current();
        if self.checked.get(&condition).is_some_and(|&region| self.c.b.encloses(region, here)) {
            return true;
        }
        self.checked.insert(condition, here);
        false
    }
}

impl<'a> Pass<'a> for Simplify<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        match (&inst.op, Touch::of(self.c.old, inst)) {
            (&Op::Load(access), Some(touch)) => {
                let parts = self.load(access, self.c.get(touch.array), &self.c.all(touch.subscripts));
                self.c.set_all(&inst.results, &parts);
            }
            (&Op::Store(access), Some(touch)) => {
                self.store(access, self.c.get(touch.array), &self.c.all(touch.subscripts), &self.c.all(touch.stored));
            }
            (Op::Check(_), _) if self.is_checked(self.c.get(inst.args[0])) => {}
            (Op::If { .. }, _) if self.can_flatten(inst) => return self.flatten(inst),
            (Op::Loop(header), _) => {
                self.unchanging.extend(constant::unchanging(self.c.old, self.c.facts, inst, header));
                return self.carry_cells(inst, header);
            }
            (op, _) => {
                if op.effects().writes {
                    self.known = KnownCells::default();
                }
                return self.copy(inst);
            }
        }
        GO_ON
    }

    fn region(&mut self, region: RegionId) {
        let before = self.known.clone();
        self.copy_region(region);
        self.known = before;
        self.forget_written(region);
    }

    fn receive(&mut self, receiver: Value, arriving: &mut impl Iterator<Item = Value>) {
        self.c.receive(receiver, arriving);
        if let Some(&first) = self.unchanging.get(&receiver) {
            self.c.set(receiver, self.c.get(first));
        }
    }

    fn jump(&mut self, label: Label, mut values: Values) {
        values.extend(self.next_cells(label));
        self.c.b.jump(self.c.label(label), &values);
    }
}

//! Runs both arms of a small branch, and selects between their values.

use std::ops::ControlFlow;

use carray_jit_ir::{Access, Def, Exit, Inst, Op, RegionId, Value, Values};

use super::{Simplify, Stage};
use crate::analysis::aliasing::Touch;
use crate::analysis::cost;
use crate::analysis::linear::{Linear, Subscripts, are_apart};
use crate::rewrite::{Flow, Pass};

/// About what a mispredicted branch costs.
const MOST_CYCLES: f64 = 10.0;
/// What a branch costs that is never taken.
const MOST_RARE_CYCLES: f64 = 2.0;

/// What an arm does, as far as it has been looked at.
#[derive(Default)]
struct Arm<'f> {
    cycles: f64,
    stores: Vec<(Touch<'f>, Subscripts)>,
}

/// A store that waits for the end of the branch.
struct Deferred {
    /// The old subscripts, by which the arms' stores were paired. The rest is new.
    cell: Subscripts,
    access: Access,
    array: Value,
    subscripts: Values,
    parts: Values,
}

impl<'a> Simplify<'a> {
    pub(super) fn can_flatten(&self, inst: &'a Inst) -> bool {
        let is_constant = self.c.b.constant(self.c.get(inst.args[0])).is_some();
        !is_constant && self.weigh_branch(inst, &mut Arm::default()).is_some()
    }

    /// Adds a branch to `outer`, unless something in it cannot run unconditionally.
    fn weigh_branch(&self, inst: &'a Inst, outer: &mut Arm<'a>) -> Option<()> {
        let Op::If { label, then, otherwise } = inst.op else { return None };
        if !self.c.facts.is_plain(label) {
            return None;
        }
        let mut arms = [Arm { cycles: outer.cycles, stores: outer.stores.clone() }, Arm::default()];
        self.weigh_arm(then, &mut arms[0])?;
        arms[1] = Arm { cycles: arms[0].cycles, stores: outer.stores.clone() };
        self.weigh_arm(otherwise, &mut arms[1])?;
        let [first, second] = arms.each_ref().map(|arm| &arm.stores[outer.stores.len()..]);
        let is_in = |store: &(Touch, Subscripts), arm: &[(Touch, Subscripts)]| {
            arm.iter().any(|other| other.0.array == store.0.array && other.1 == store.1)
        };
        for (own, other) in [(first, second), (second, first)] {
            for store in own.iter().filter(|store| !is_in(store, other)) {
                (self.may_rewrite(&store.0, own) && self.is_clear_of(&store.0, &store.1, other)).then_some(())?;
            }
        }
        let more: Vec<_> = first.iter().chain(second.iter().filter(|store| !is_in(store, first))).cloned().collect();
        outer.stores.extend(more);
        let is_dear = cost::is_rare(self.c.old, inst) && arms[1].cycles - outer.cycles > MOST_RARE_CYCLES;
        outer.cycles = arms[1].cycles;
        (!is_dear).then_some(())
    }

    fn weigh_arm(&self, region: RegionId, arm: &mut Arm<'a>) -> Option<()> {
        let old = self.c.old;
        for inst in self.c.facts.insts(old, region) {
            arm.cycles += cost::cycles(old, inst);
            (arm.cycles <= MOST_CYCLES).then_some(())?;
            match (&inst.op, Touch::of(old, inst)) {
                (op, _) if op.is_pure() => {}
                (Op::Check(_), _) if arm.stores.is_empty() => {}
                (_, Some(touch)) if touch.is_store() || touch.speculable => {
                    let cell = Linear::all(old, touch.subscripts);
                    self.is_clear_of(&touch, &cell, &arm.stores).then_some(())?;
                    arm.stores.extend(touch.is_store().then_some((touch, cell)));
                }
                _ => self.weigh_branch(inst, arm)?,
            }
        }
        let ends_in_check =
            || self.c.facts.insts(old, region).last().is_some_and(|last| matches!(last.op, Op::Check(_)));
        (old[region].exit != Exit::Fail || ends_in_check()).then_some(())
    }

    fn is_clear_of(&self, touch: &Touch, cell: &[Linear], stores: &[(Touch, Subscripts)]) -> bool {
        stores.iter().all(|(store, other)| {
            !self.aliasing.overlap(self.c.old, touch.array, store.array)
                && (touch.array != store.array || are_apart(cell, other))
        })
    }

    /// Whether a cell that only one arm stores to may get its own value back from the other.
    fn may_rewrite(&self, store: &Touch, arm: &[(Touch, Subscripts)]) -> bool {
        let is_local = !matches!(self.c.old[store.array].def, Def::Operand(_));
        let is_loaded =
            |store: &Touch| self.c.find(store.array).is_some_and(|array| self.known.find(array, &[]).is_some());
        match self.stage {
            // An extreme's test has loaded it, and what is stored beside it follows it.
            Stage::Early => store.subscripts.is_empty() && arm.iter().any(|store| is_loaded(&store.0)),
            Stage::Late | Stage::Final(_) => store.speculable && (is_local || store.subscripts.is_empty()),
        }
    }

    pub(super) fn flatten(&mut self, inst: &'a Inst) -> Flow {
        let (always, mut stores) = (self.c.b.boolean(true), Vec::new());
        self.flatten_branch(inst, always, &mut stores)?;
        stores.iter().for_each(|store| self.store(store.access, store.array, &store.subscripts, &store.parts));
        ControlFlow::Continue(())
    }

    fn flatten_branch(&mut self, inst: &'a Inst, reached: Value, stores: &mut Vec<Deferred>) -> Flow {
        let Op::If { label, then, otherwise } = inst.op else { unreachable!("only branches are flattened") };
        let condition = self.c.get(inst.args[0]);
        let opposite = self.c.b.not(condition);
        let mut run = |arm, holds| {
            let (reached, mut stores) = (self.c.b.and(reached, holds), Vec::new());
            (self.flatten_arm(arm, reached, &mut stores), stores)
        };
        let ((first, first_stores), (second, second_stores)) = (run(then, condition), run(otherwise, opposite));
        let results = match (first, second) {
            (Some(first), Some(second)) => self.select_each(condition, &first, &second),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => self.types_at(label).into_iter().map(|ty| self.c.b.bits(ty, 0)).collect(),
        };
        self.merge_stores(condition, first_stores, second_stores, stores);
        self.finish_construct(inst, &results)
    }

    /// The values that the arm gives, unless it always fails.
    fn flatten_arm(&mut self, region: RegionId, reached: Value, stores: &mut Vec<Deferred>) -> Option<Values> {
        let (old, facts) = (self.c.old, self.c.facts);
        for inst in facts.insts(old, region) {
            self.c.b.set_site(inst.site.clone());
            match (&inst.op, Touch::of(old, inst)) {
                (&Op::Store(access), Some(touch)) => {
                    let (array, subscripts) = (self.c.get(touch.array), self.c.all(touch.subscripts));
                    let cell = Linear::all(old, touch.subscripts);
                    stores.push(Deferred { cell, access, array, subscripts, parts: self.c.all(touch.stored) });
                }
                (Op::Check(_), _) => {
                    let (mut args, skipped) = (self.c.all(&inst.args), self.c.b.not(reached));
                    args[0] = self.c.b.or(skipped, args[0]);
                    self.c.push_like(inst, &args);
                }
                (Op::If { .. }, _) => self.flatten_branch(inst, reached, stores).continue_value()?,
                _ => self.inst(inst).continue_value()?,
            }
        }
        let Exit::Jump(label, values) = &old[region].exit else { return None };
        Some(self.send_all(*label, values))
    }

    fn merge_stores(
        &mut self,
        condition: Value,
        first: Vec<Deferred>,
        mut second: Vec<Deferred>,
        merged: &mut Vec<Deferred>,
    ) {
        for store in first {
            let twin = second.iter().position(|other| other.array == store.array && other.cell == store.cell);
            let otherwise = match twin {
                Some(position) => second.swap_remove(position).parts,
                None => self.load(store.access, store.array, &store.subscripts),
            };
            merged.push(Deferred { parts: self.select_each(condition, &store.parts, &otherwise), ..store });
        }
        for store in second {
            let kept = self.load(store.access, store.array, &store.subscripts);
            merged.push(Deferred { parts: self.select_each(condition, &kept, &store.parts), ..store });
        }
    }

    fn select_each(&mut self, condition: Value, first: &[Value], second: &[Value]) -> Values {
        first.iter().zip(second).map(|(&first, &second)| self.c.b.select(condition, first, second)).collect()
    }
}

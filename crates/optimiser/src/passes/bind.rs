//! Applies a plan: drops the checks that it proves, marks the accesses that are safe anywhere, and makes operands that
//! are the very same cells one operand.

use carray_jit_ir::{Access, Binary, Compare, Def, Function, Inst, Loop, Op, RegionId, Value, Values};

use crate::analysis::aliasing::Aliasing;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite_with};
use crate::study::{Plan, Study};

pub fn bind(study: &Study, plan: &Plan) -> (Function, Aliasing) {
    let slots = 0..study.uses.len() as u32;
    let mut merged: Vec<u32> = slots.clone().collect();
    for &(lower, upper) in &plan.twins {
        let [kept, gone] = [lower, upper].map(|slot| merged[slot as usize]);
        merged.iter_mut().filter(|slot| **slot == gone).for_each(|slot| *slot = kept);
    }
    let ordered = |&(a, b): &(u32, u32)| {
        let [a, b] = [a, b].map(|slot| merged[slot as usize]);
        (a.min(b), a.max(b))
    };
    let aliasing =
        if plan.is_short { Aliasing::Unknown } else { Aliasing::Pairs(plan.overlaps.iter().map(ordered).collect()) };
    let written: Vec<u32> =
        slots.filter(|&slot| study.uses[slot as usize].written).map(|slot| merged[slot as usize]).collect();
    let changes = |&slot: &u32| written.iter().any(|&other| other == slot || aliasing.slots_overlap(slot, other));
    let may_change = merged.iter().map(changes).collect();
    let function = rewrite_with(&study.function, &study.facts, |mut c| {
        let arguments: Vec<_> = (0..c.old.arguments.len()).map(|position| c.b.argument(position)).collect();
        let operands: Vec<_> = merged.iter().map(|&slot| c.b.operand(slot as usize)).collect();
        c.set_inputs(&arguments, &operands);
        Bind { c, study, plan, may_change }.run();
    });
    (function, aliasing)
}

struct Bind<'a> {
    c: Copier<'a>,
    study: &'a Study,
    plan: &'a Plan,
    /// For each operand, whether a store of the kernel's can reach its memory.
    may_change: Vec<bool>,
}

impl<'a> Bind<'a> {
    /// Whether a loop with these old bounds is never empty, which decides the class of a sum that starts from 0.
    fn always_runs(&self, bounds: [Value; 2]) -> bool {
        let planned = self.study.survey.by_bounds.get(&bounds).and_then(|&position| self.plan.loops.get(position));
        planned.is_some_and(|planned| planned.trips.least() > 0)
    }

    fn settle(&mut self, test: &Inst, holds: bool) {
        let constant = self.c.b.boolean(holds);
        self.c.set(test.results[0], constant);
    }

    fn access(&mut self, inst: &Inst, speculable: bool) {
        let is_steady = matches!(self.c.old[inst.args[0]].def, Def::Operand(slot) if !self.may_change[slot as usize]);
        let access = Access { refusing_axes: 0, speculable, frozen: speculable && is_steady };
        let op = if matches!(inst.op, Op::Load(_)) { Op::Load(access) } else { Op::Store(access) };
        let results = self.c.push_like(&Inst { op, ..inst.clone() }, &self.c.all(&inst.args));
        self.c.set_all(&inst.results, &results);
    }
}

impl<'a> Pass<'a> for Bind<'a> {
    copier_field!();

    fn loop_id(&mut self, header: &Loop) -> u32 {
        self.study.survey.positions[&header.label]
    }

    /// A column that is proved to stay within its row says so in its bounds, where the dependence test can see it.
    fn loop_inputs(&mut self, inst: &Inst, header: &Loop) -> (Values, Values) {
        let (mut bounds, initial) = self.c.loop_inputs(inst, header);
        let position = self.loop_id(header) as usize;
        if let Some((width, _)) = self.study.survey.loops[position].width.filter(|width| self.plan.proves(width.1)) {
            bounds[0] = self.c.b.with_int(Binary::Max, bounds[0], 0);
            bounds[1] = self.c.b.min(bounds[1], self.c.get(width));
        }
        (bounds, initial)
    }

    fn insts(&mut self, region: RegionId) -> Flow {
        let Copier { old, facts, .. } = self.c;
        for &id in old[region].insts.iter().filter(|&&id| facts.is_kept(id)) {
            let inst = &old[id];
            let is_proved = || self.study.survey.claims_of[&id].iter().all(|&claim| self.plan.proves(claim));
            self.c.b.set_site(inst.site.clone());
            match inst.op {
                Op::Check(_) if is_proved() => {}
                Op::Compare(Compare::Lt) if self.always_runs([inst.args[0], inst.args[1]]) => self.settle(inst, true),
                Op::Compare(Compare::Le) if self.always_runs([inst.args[1], inst.args[0]]) => self.settle(inst, false),
                Op::Load(_) | Op::Store(_) => self.access(inst, is_proved()),
                _ => self.copy(inst)?,
            }
        }
        GO_ON
    }
}

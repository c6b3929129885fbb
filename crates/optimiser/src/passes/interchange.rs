//! Swaps two independent loops where the outer one follows memory and the inner one cuts across it.

use std::ops::ControlFlow;

use carray_jit_ir::{Function, Inst, Loop, Op, Values};

use crate::analysis::aliasing::{Aliasing, Touch};
use crate::analysis::dependence::{Dependences, can_fail};
use crate::analysis::facts::Facts;
use crate::analysis::shape::Shapes;
use crate::lower::places::Places;
use crate::notes::{Notes, Role};
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};

pub fn interchange(function: &Function, aliasing: &Aliasing, places: &Places, notes: &Notes) -> Function {
    rewrite(function, |c| Interchange { c, aliasing, places, notes }.run())
}

/// Whether some loop's index is the last subscript of a store in a loop inside it.
pub fn may_apply(function: &Function) -> bool {
    function.any(|inst| {
        let last = Touch::of(function, inst).filter(Touch::is_store).and_then(|touch| touch.subscripts.split_last());
        last.is_some_and(|(&last, others)| {
            others.iter().any(|&other| function[function.home(other)].depth > function[function.home(last)].depth)
        })
    })
}

/// The one loop in a loop's body, if all else there is pure and its bounds are the same on every pass.
fn sole_inner<'f>(function: &'f Function, facts: &Facts, outer: &Loop) -> Option<(&'f Inst, &'f Loop)> {
    let mut impure = facts.insts(function, outer.body).filter(|inst| !inst.op.is_pure());
    let (Some(inst @ Inst { op: Op::Loop(inner), .. }), None) = (impure.next(), impure.next()) else { return None };
    let is_steady = inst.args[..inner.bounds()].iter().all(|&end| !function.encloses(outer.body, function.home(end)));
    is_steady.then_some((inst, inner))
}

struct Interchange<'a> {
    c: Copier<'a>,
    aliasing: &'a Aliasing,
    places: &'a Places,
    notes: &'a Notes,
}

impl<'a> Interchange<'a> {
    fn is_free(&self, inst: &'a Inst, header: &'a Loop) -> bool {
        let note = &self.notes[header.id];
        let is_independent =
            || Dependences::of(self.c.old, self.c.facts, inst, header).obstacle(self.aliasing, &[]).is_none();
        note.role == Role::Source && note.guess() > 16.0 && is_independent()
    }

    /// How many accesses in `inner` step to the next cell of memory along a loop.
    fn followers(&self, along: &Loop, inner: &Loop) -> usize {
        let Copier { old, facts, .. } = self.c;
        let (shapes, mut count) = (Shapes::along(old, facts, along), 0);
        facts.walk(old, inner.body, &mut |inst| {
            let step = Touch::of(old, inst).and_then(|touch| self.places.step_in_cells(old, &shapes, &touch));
            count += usize::from(matches!(step, Some(1 | -1)));
        });
        count
    }

    fn swap(&mut self, [outer_inst, inner_inst]: [&'a Inst; 2], [outer, inner]: [&'a Loop; 2]) {
        let Copier { old, facts, .. } = self.c;
        let [outer_bounds, inner_bounds] =
            [outer_inst, inner_inst].map(|inst| [0, 1].map(|end| self.c.get(inst.args[end])));
        self.repeat(inner.id, 1, inner_bounds, &[], |pass, inner_index, _| {
            ControlFlow::Continue(pass.repeat(outer.id, 1, outer_bounds, &[], |pass, outer_index, _| {
                pass.c.set(old[outer.body].params[0], outer_index);
                facts.insts(old, outer.body).filter(|inst| inst.op.is_pure()).try_for_each(|inst| pass.copy(inst))?;
                pass.one_pass(inner, inner_index, &[]).map_continue(|_| Values::new())
            }))
        });
    }
}

impl<'a> Pass<'a> for Interchange<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let Copier { old, facts, .. } = self.c;
        if let Op::Loop(outer) = &inst.op
            && let Some((inner_inst, inner)) = sole_inner(old, facts, outer)
            && self.is_free(inst, outer)
            && self.is_free(inner_inst, inner)
            && !can_fail(old, facts, outer)
            && self.followers(outer, inner) > self.followers(inner, inner)
        {
            self.swap([inst, inner_inst], [outer, inner]);
            return GO_ON;
        }
        self.copy(inst)
    }
}

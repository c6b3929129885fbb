//! Loads whose subscript is affine but for a wrap or a clamp, as in `x[(i + 1) % n]`.
//!
//! Such a subscript grows by at most one from each lane to the next. So if its ends are a whole vector apart, which
//! they are everywhere but at the fold, the cells are one run.

use carray_jit_ir::{Binary, Inst, Value, Values};

use super::Vectorise;
use super::values::Form;
use crate::analysis::aliasing::Touch;
use crate::analysis::shape::Folded;
use crate::lower::division;
use crate::rewrite::Pass;

impl Vectorise<'_> {
    pub(super) fn load_folded(&mut self, inst: &Inst, touch: &Touch, folded: &Folded) {
        let last_lane = self.lanes.width - 1;
        let [root_first, root_last] = [0, last_lane].map(|lane| self.lane_of(self.form(folded.root), lane));
        let [first, last] = [root_first, root_last].map(|root| self.fold(folded, root));
        let b = &mut *self.c.b;
        let (unbroken, is_rising) = (b.with_int(Binary::Add, first, last_lane.into()), b.lt(root_first, root_last));
        let is_unbroken = b.eq(unbroken, last);
        let is_one_run = b.and(is_unbroken, is_rising);
        let run = Form::Affine { first, step: b.i64(1) };
        let by_lane = |pass: &mut Self| {
            let cells = pass.each_lane(|pass, lane| {
                let root = pass.lane_of(pass.form(folded.root), lane);
                Values::from_slice(&[pass.fold(folded, root)])
            });
            pass.read_along(touch, Form::Vector(cells[0]))
        };
        let parts = self.branch(is_one_run, |pass| pass.read_along(touch, run), by_lane);
        inst.results.iter().zip(parts).for_each(|(&result, part)| self.define(result, Form::Vector(part)));
    }

    fn fold(&mut self, folded: &Folded, root: Value) -> Value {
        folded.folds.iter().rev().fold(root, |inner, &(op, bound)| match (op, self.c.get(bound)) {
            (Binary::FloorMod, bound) => division::expand(self.c.b, op, inner, bound),
            (_, bound) => self.c.b.binary(op, inner, bound),
        })
    }
}

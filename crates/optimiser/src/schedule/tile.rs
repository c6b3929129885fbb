//! Chooses the loops whose passes go through their inner loops together.

use carray_jit_ir::{Inst, Loop, Op};

use super::Scheduler;
use super::estimate::Around;
use crate::analysis::aliasing::Touch;
use crate::analysis::cost;
use crate::analysis::shape::Shapes;
use crate::explain::Verdict;
use crate::lower::locals;
use crate::notes::Role;

/// The most instructions that a jammed loop may grow to.
const MOST_INSTS: usize = 500;
const MOST_LOCAL_BYTES: i64 = 128;

impl<'a> Scheduler<'a> {
    /// Jams the innermost loops at or under `header` that gain from it, and answers whether there were any.
    pub(super) fn tile(&mut self, inst: &'a Inst, header: &'a Loop) -> bool {
        if self.is_vector(header) {
            return false;
        }
        if self.tile_within(inst) {
            return true;
        }
        let note = &self.notes[header.id];
        if !self.independent.contains(&header.id) || note.role != Role::Source || note.guess() < 8.0 {
            return false;
        }
        let shapes = Shapes::along(self.function, self.facts, header);
        let mut width = if self.is_eager { 2 } else { 0 };
        self.facts.walk(self.function, header.body, &mut |inner| {
            if let Op::Loop(inner) = &inner.op {
                width = width.max(self.wanted_width(inner, &shapes));
            }
        });
        let size = self.facts.size(self.function, header.body);
        let width = [4, 2].into_iter().find(|&tried| tried <= width && size * tried as usize <= MOST_INSTS);
        let width = width.filter(|_| self.has_loop(header, |_| true) && self.moves_in_step(header, &shapes));
        self.notes[header.id].schedule.jam = width.unwrap_or(0);
        width.is_some()
    }

    fn tile_within(&mut self, construct: &'a Inst) -> bool {
        let (function, facts) = (self.function, self.facts);
        let mut any = false;
        for inst in construct.op.regions().flat_map(|region| facts.insts(function, region)) {
            any |= match &inst.op {
                Op::Loop(header) => self.tile(inst, header),
                _ => self.tile_within(inst),
            };
        }
        any
    }

    /// Whether every pass takes the same path through the body.
    fn moves_in_step(&self, header: &Loop, shapes: &Shapes) -> bool {
        let strays = |inst: &Inst| match &inst.op {
            Op::Local(_) => locals::fixed_bytes(self.function, inst).is_none_or(|bytes| bytes > MOST_LOCAL_BYTES),
            Op::Call(_) | Op::Write(_) => true,
            op => op.label().is_some_and(|label| !self.facts.is_plain(label)) || !shapes.moves_as_one(self.facts, inst),
        };
        self.facts.is_plain(header.label) && !self.facts.any(self.function, header.body, &strays)
    }

    /// How many passes of the outer loop, along which `outer` was found, an inner loop would like to take at once.
    fn wanted_width(&mut self, inner: &Loop, outer: &Shapes) -> u32 {
        let (function, facts) = (self.function, self.facts);
        let note = &self.notes[inner.id];
        let is_hot = inner.is_counted() && !inner.minor && note.guess() > 12.0 && !self.has_loop(inner, |_| true);
        if !is_hot {
            return 0;
        }
        let (along, wait) = (Shapes::along(function, facts, inner), cost::recurrence(function, facts, inner));
        let any_touch = |test: &dyn Fn(&Touch) -> bool| {
            facts.any(function, inner.body, &|inst| Touch::of(function, inst).is_some_and(|touch| test(&touch)))
        };
        let step = |shapes, touch: &Touch| self.places.step_in_cells(function, shapes, touch).map(i64::unsigned_abs);
        let shares_a_load = any_touch(&|touch| step(outer, touch) == Some(0) && step(&along, touch) != Some(0));
        let is_transposed = any_touch(&|touch| step(outer, touch) == Some(1) && step(&along, touch).is_none());
        let is_in_lanes = matches!(self.notes[inner.id].verdict, Some(Verdict::WithinVectors));
        let busy = self.estimate_region(inner.body, Around { is_one_lane: true, ..Around::default() }).cycles;
        match () {
            () if is_transposed || (shares_a_load && wait > 0.0 && busy < 8.0) => 4,
            () if wait > 1.5 * busy => {
                if is_in_lanes {
                    2
                } else {
                    4
                }
            }
            () => 0,
        }
    }
}

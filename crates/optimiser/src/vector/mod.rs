//! Puts the passes of the chosen loops in lanes, and gives every load and store its address.
//!
//! Each value in such a loop is uniform, affine or varying. Branches that vary run both arms under a lane mask, and
//! inner loops run until no lane is left in them. Each lane keeps its own order, so the result is exact. Vectors here
//! have any number of lanes, and masks are vectors of `Bool`; `legalise` fits them to registers.

mod control;
mod folded;
mod memory;
mod values;

use std::ops::ControlFlow;

use carray_jit_ir::{Binary, Function, Inst, Loop, Op, Value, Values};

use crate::analysis::aliasing::Touch;
use crate::analysis::shape::Shapes;
use crate::lower::division;
use crate::lower::places::Places;
use crate::notes::{Notes, count_passes};
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};
use control::Lanes;

pub fn vectorise(function: &Function, places: &Places, notes: &Notes) -> Function {
    rewrite(function, |c| Vectorise { c, places, notes, lanes: Lanes::default() }.run())
}

struct Vectorise<'a> {
    c: Copier<'a>,
    places: &'a Places,
    notes: &'a Notes,
    /// The state of the vector loop that is being written.
    lanes: Lanes,
}

impl<'a> Vectorise<'a> {
    fn vector_loop(&mut self, inst: &'a Inst, header: &'a Loop) {
        let note = &self.notes[header.id];
        let (width, lanes) = (note.schedule.lanes, i64::from(note.schedule.lanes));
        let (bounds, shapes) = (self.c.all(&inst.args[..2]), Shapes::along(self.c.old, self.c.facts, header));
        let fixed = self.notes.fixed_trips(self.c.old, inst, header);
        let b = &mut *self.c.b;
        let (zero, count) = (b.i64(0), count_passes(b, bounds[0], bounds[1]));
        let is_whole = fixed.is_some_and(|trips| trips % lanes == 0);
        let overlaps = !is_whole && note.schedule.is_repeatable && note.trips.least() >= width;
        let last = b.with_int(Binary::Add, count, -lanes);
        let covered = if is_whole || overlaps { count } else { b.with_int(Binary::And, count, -lanes) };
        let one_vector = |pass: &mut Self, offset: Value| {
            // The last vector steps back over cells that are done, rather than leave a tail.
            let offset = if overlaps { pass.c.b.min(offset, last) } else { offset };
            let first = pass.c.b.add(bounds[0], offset);
            pass.in_lanes(header, shapes, first, width);
        };
        if fixed == Some(lanes) {
            one_vector(self, zero);
        } else {
            self.repeat(header.id, width, [zero, covered], &[], |pass, offset, _| {
                one_vector(pass, offset);
                ControlFlow::Continue(Values::new())
            });
        }
        if covered != count {
            let leftover = [self.c.b.add(bounds[0], covered), bounds[1]];
            self.copy_loop(inst, header, &leftover, &[]);
        }
    }

    /// The one-lane form of what needs an address or an expansion.
    fn scalar(&mut self, inst: &Inst, args: &[Value]) -> Option<Values> {
        let (old, b) = (self.c.old, &mut *self.c.b);
        match (&inst.op, Touch::of(old, inst)) {
            (Op::Load(access) | Op::Store(access), Some(touch)) => {
                let (subscripts, stored) = args[1..].split_at(touch.subscripts.len());
                let (element, cell) =
                    (old.array(touch.array).0, self.places.locate(b, args[0], subscripts, access.frozen));
                stored
                    .iter()
                    .enumerate()
                    .for_each(|(part, &value)| self.places.write(b, args[0], &cell.part(element, part), value));
                Some(
                    (0..inst.results.len())
                        .map(|part| cell.part(element, part).read(b, element.scalar().into()))
                        .collect(),
                )
            }
            (&Op::Binary(op), _) if division::is_division(op) => {
                Some(Values::from_slice(&[division::expand(b, op, args[0], args[1])]))
            }
            _ => None,
        }
    }
}

impl<'a> Pass<'a> for Vectorise<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        match &inst.op {
            Op::Loop(header) if self.notes[header.id].schedule.lanes > 0 => self.vector_loop(inst, header),
            op if op.is_construct() => return self.copy(inst),
            _ => {
                let Some(results) = self.scalar(inst, &self.c.all(&inst.args)) else { return self.copy(inst) };
                self.c.set_all(&inst.results, &results);
            }
        }
        GO_ON
    }
}

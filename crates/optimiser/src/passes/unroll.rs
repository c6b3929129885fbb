//! Writes out loops of a few passes, so that short axes cost no loop and small local arrays become registers.

use carray_jit_ir::{Binary, Function, Inst, Loop, Op, RegionId};

use crate::analysis::aliasing::Touch;
use crate::explain::Verdict;
use crate::notes::{Notes, Role};
use crate::rewrite::{Copier, Flow, Pass, copier_field, rewrite};
use crate::study::Trips;

/// The most instructions that one loop may become.
const MOST_INSTS: usize = 160;
/// A loop over a local array is worth writing out when it is longer, since the array then disappears.
const MOST_TRIPS_OVER_LOCAL: i64 = 32;
const MOST_INSTS_OVER_LOCAL: usize = 400;

pub fn unroll(function: &Function, notes: &mut Notes) -> Function {
    rewrite(function, |c| Unroll { c, notes }.run())
}

/// Whether any loop has a fixed number of passes.
pub fn may_apply(function: &Function, notes: &Notes) -> bool {
    function.any(|inst| matches!(&inst.op, Op::Loop(header) if notes.fixed_trips(function, inst, header).is_some()))
}

struct Unroll<'a> {
    c: Copier<'a>,
    notes: &'a mut Notes,
}

impl Unroll<'_> {
    /// The passes and the final size of a loop that is to be written out.
    fn unrolled(&self, inst: &Inst, header: &Loop) -> Option<(i64, usize)> {
        let Copier { old, facts, .. } = self.c;
        let trips = self.notes.fixed_trips(old, inst, header).filter(|_| self.notes[header.id].role == Role::Source)?;
        let touches_local = |inst: &Inst| Touch::of(old, inst).is_some_and(|touch| old.maker(touch.array).is_some());
        let (most_trips, most_insts) = match facts.any(old, header.body, &touches_local) {
            true => (MOST_TRIPS_OVER_LOCAL, MOST_INSTS_OVER_LOCAL),
            false => (Trips::MOST_EXACT.into(), MOST_INSTS),
        };
        let size = self.size(header.body).filter(|_| trips <= most_trips)? * trips as usize;
        (size <= most_insts).then_some((trips, size))
    }

    /// The size of a region once unrolled, unless a loop stays in it.
    fn size(&self, region: RegionId) -> Option<usize> {
        let size_of = |inst: &Inst| match &inst.op {
            Op::Loop(header) => self.unrolled(inst, header).map(|(_, size)| size),
            op => op.regions().try_fold(1, |sum, inner| Some(sum + self.size(inner)?)),
        };
        self.c.facts.insts(self.c.old, region).map(size_of).sum()
    }
}

impl<'a> Pass<'a> for Unroll<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let Op::Loop(header) = &inst.op else { return self.copy(inst) };
        let is_plain = self.notes[header.id].role != Role::SpeculativeBlocks;
        let trivial = self.notes.fixed_trips(self.c.old, inst, header).filter(|&trips| trips <= 1 && is_plain);
        let Some(trips) = trivial.or_else(|| self.unrolled(inst, header).map(|(trips, _)| trips)) else {
            return self.copy(inst);
        };
        self.notes[header.id].verdict = Some(Verdict::Unrolled);
        let (bounds, mut carried) = self.loop_inputs(inst, header);
        for pass in 0..trips {
            let index = self.c.b.with_int(Binary::Add, bounds[0], pass);
            carried = self.one_pass(header, index, &carried)?;
        }
        self.finish_construct(inst, &carried)
    }
}

//! What is known and decided about each loop. A loop's `id` is its position here, and survives copying.

use std::ops::{Index, IndexMut};

use carray_jit_ir::{Binary, Builder, Function, Inst, Loop, Value};

use crate::explain::Verdict;
use crate::study::{LoopPlan, Trips};

/// What a loop is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It stands for a loop of the source.
    Source,
    /// It goes over the chains of a sum.
    Chains,
    /// It goes over the blocks of a reduction, which are independent by construction.
    Blocks,
    /// The same where a block can fail. Its result is the number of blocks that were done.
    SpeculativeBlocks,
    /// It is a short or rarely used helper, such as a tail, and stays as it is.
    Helper,
}

/// How a loop is to run. The default is one pass after another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// How many passes run at once in vectors; 0 for none.
    pub lanes: u32,
    /// The size of those vectors' registers.
    pub vector_bytes: u32,
    /// Running a pass twice does no harm, so the last vector may overlap the one before it.
    pub is_repeatable: bool,
    /// How many passes share each loop inside it; 0 for none.
    pub jam: u32,
    /// It is a routine of its own, which the engine spreads over threads.
    pub is_task: bool,
    /// The task can fail.
    pub is_speculative: bool,
}

#[derive(Clone, Debug)]
pub struct Note {
    /// The position of its loop in the survey.
    pub source: u32,
    pub role: Role,
    pub trips: Trips,
    /// It usually makes many passes, whatever `trips` can promise.
    pub is_long: bool,
    pub is_brief: bool,
    pub schedule: Schedule,
    /// The `id` for a copy that is to have no schedule.
    pub plain: u32,
    pub verdict: Option<Verdict>,
}

impl Note {
    pub fn guess(&self) -> f64 {
        if self.is_long { Trips::AtLeast(Trips::MANY).guess() } else { self.trips.guess() }
    }
}

pub struct Notes(Vec<Note>);

impl Notes {
    /// Notes for the loops of the source, in order.
    pub fn new(plans: impl Iterator<Item = LoopPlan>) -> Notes {
        let note = |(source, LoopPlan { trips, is_brief })| Note {
            source,
            role: Role::Source,
            trips,
            is_long: Trips::are_many(trips),
            is_brief,
            schedule: Schedule::default(),
            plain: source,
            verdict: None,
        };
        Notes((0..).zip(plans).map(note).collect())
    }

    /// The `id` of a new note, which is like `id`'s but for what `change` does.
    pub fn derive(&mut self, id: u32, change: impl FnOnce(&mut Note)) -> u32 {
        let new = self.0.len() as u32;
        let mut note = Note { plain: new, ..self[id].clone() };
        change(&mut note);
        self.0.push(note);
        new
    }

    /// An `id` for one copy of a loop alone, so that it can be given a schedule.
    pub fn derive_for_schedule(&mut self, id: u32) -> u32 {
        self.derive(id, |note| note.plain = id)
    }

    /// The `id` of a loop that helps `id`'s, with these trips.
    pub fn derive_as(&mut self, id: u32, role: Role, trips: Trips) -> u32 {
        self.derive(id, |note| (note.role, note.trips, note.is_long) = (role, trips, false))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Note> {
        self.0.iter()
    }

    /// The number of passes of a counted loop, where that is fixed.
    pub fn fixed_trips(&self, function: &Function, inst: &Inst, header: &Loop) -> Option<i64> {
        let &[start, stop] = &inst.args[..header.bounds()] else { return None };
        match (function.integer(start), function.integer(stop), self[header.id].trips) {
            (Some(start), Some(stop), _) => Some(stop.saturating_sub(start).max(0)),
            (.., Trips::Exactly(count)) => Some(count.into()),
            _ => None,
        }
    }
}

impl Index<u32> for Notes {
    type Output = Note;

    fn index(&self, id: u32) -> &Note {
        &self.0[id as usize]
    }
}

impl IndexMut<u32> for Notes {
    fn index_mut(&mut self, id: u32) -> &mut Note {
        &mut self.0[id as usize]
    }
}

/// The number of passes from `start` to `stop`. It stops at 2^62, which no loop reaches, so sums with it cannot wrap.
pub fn count_passes(b: &mut Builder, start: Value, stop: Value) -> Value {
    let stop = b.max(stop, start);
    let (count, most) = (b.sub(stop, start), b.i64(1 << 62));
    if b.integer(start).is_some_and(|start| start >= 0) {
        return b.binary(Binary::Min, count, most);
    }
    let fits = b.lt_unsigned(count, most);
    b.select(fits, count, most)
}

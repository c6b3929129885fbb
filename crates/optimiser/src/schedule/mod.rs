//! Decides which loops get lanes, which share their inner loops, and which become tasks for threads.

mod estimate;
mod lanes;
pub mod outline;
mod tile;

use carray_jit_ir::{Function, Inst, Loop, Machine, Op, RegionId, Target};
use rustc_hash::FxHashSet;

use crate::analysis::aliasing::Aliasing;
use crate::analysis::dependence::{Dependences, can_fail};
use crate::analysis::facts::Facts;
use crate::explain::Verdict;
use crate::lower::places::Places;
use crate::notes::{Notes, Role};
use crate::study::Effort;
use estimate::{Around, Estimate};
pub use lanes::choose_lanes;

/// A loop of fewer cycles is not worth a call to the engine.
const LEAST_TASK_CYCLES: f64 = 300.0;
/// A task that can fail logs its stores. Without vectors that pays only if each store stands for this much work.
const LEAST_CYCLES_A_LOGGED_STORE: f64 = 16.0;

/// Fills in the schedule of each loop. Every loop has an `id` of its own. A loop that is to have vectors gets one
/// lane, until `choose_lanes` knows its types.
pub fn decide(
    function: &Function,
    aliasing: &Aliasing,
    places: &Places,
    machine: &Machine,
    effort: Effort,
    notes: &mut Notes,
) {
    let facts = &Facts::of(function);
    let mut scheduler = Scheduler {
        function,
        facts,
        places,
        machine,
        notes,
        is_eager: effort == Effort::Full,
        independent: FxHashSet::default(),
    };
    facts.walk(function, Function::BODY, &mut |inst| scheduler.classify(inst, aliasing));
    for id in scheduler.estimate_region(Function::BODY, Around::default()).vector_loops {
        scheduler.notes[id].schedule.lanes = 1;
    }
    facts.walk(function, Function::BODY, &mut |inst| scheduler.note_lanes(inst));
    scheduler.place_tasks(Function::BODY);
}

struct Scheduler<'a> {
    function: &'a Function,
    facts: &'a Facts,
    places: &'a Places,
    machine: &'a Machine,
    notes: &'a mut Notes,
    /// Whatever is legal is done, whether or not it pays.
    is_eager: bool,
    independent: FxHashSet<u32>,
}

/// The wider target, if there is one and it can take the loop.
fn wide_target<'m>(machine: &'m Machine, function: &Function, facts: &Facts, header: &Loop) -> Option<&'m Target> {
    let calls = |inst: &Inst| matches!(inst.op, Op::Libm(_) | Op::Call(_) | Op::CallForeign(_) | Op::Print(_));
    machine.wide.as_ref().filter(|_| !facts.any(function, header.body, &calls))
}

impl<'a> Scheduler<'a> {
    fn classify(&mut self, inst: &'a Inst, aliasing: &Aliasing) {
        let Op::Loop(header) = &inst.op else { return };
        let note = &mut self.notes[header.id];
        if matches!(note.role, Role::Blocks | Role::SpeculativeBlocks) {
            self.independent.insert(header.id);
            return;
        }
        let dependences = Dependences::of(self.function, self.facts, inst, header);
        match dependences.obstacle(aliasing, &[]) {
            Some(obstacle) => note.verdict = Some(Verdict::Dependent(obstacle)),
            None => {
                note.verdict = Some(Verdict::Unprofitable);
                note.schedule.is_repeatable = dependences.is_repeatable();
                self.independent.extend((note.role != Role::Helper && !header.minor).then_some(header.id));
            }
        }
    }

    fn has_loop(&self, header: &Loop, test: impl Fn(&Loop) -> bool) -> bool {
        self.facts.any(self.function, header.body, &|inst| matches!(&inst.op, Op::Loop(inner) if test(inner)))
    }

    fn is_vector(&self, header: &Loop) -> bool {
        self.notes[header.id].schedule.lanes > 0
    }

    /// Makes a task of the outermost loop on each path that deserves to be one.
    fn place_tasks(&mut self, region: RegionId) {
        for inst in self.facts.insts(self.function, region) {
            match &inst.op {
                Op::Loop(header) if self.deserves_task(header) => {
                    let is_speculative = can_fail(self.function, self.facts, header);
                    // The engine polls between chunks, and can bound them where no loop lies inside.
                    let is_flat =
                        !self.has_loop(header, |_| true) && !outline::is_uncertain(self.function, self.facts, header);
                    let note = &mut self.notes[header.id];
                    (note.schedule.is_task, note.schedule.is_speculative) = (true, is_speculative);
                    note.is_brief |= is_flat;
                    self.tile(inst, header);
                }
                Op::Loop(header) if self.is_vector(header) => {}
                op => op.regions().for_each(|inner| self.place_tasks(inner)),
            }
        }
    }

    fn deserves_task(&mut self, header: &Loop) -> bool {
        let (role, passes) = (self.notes[header.id].role, self.notes[header.id].guess());
        if role == Role::SpeculativeBlocks || !self.independent.contains(&header.id) {
            return role == Role::SpeculativeBlocks;
        }
        let has_better_inside =
            self.has_loop(header, |inner| self.independent.contains(&inner.id) && self.notes[inner.id].is_long);
        if passes < 16.0 && has_better_inside && !self.is_vector(header) {
            return false;
        }
        let has_vectors = self.is_vector(header) || self.has_loop(header, |inner| self.is_vector(inner));
        let is_speculative = can_fail(self.function, self.facts, header);
        if self.is_eager || (has_vectors && is_speculative) {
            return true;
        }
        let Estimate { cycles, stores, .. } =
            self.estimate_region(header.body, Around { is_one_lane: true, ..Around::default() });
        let is_worth_logging = !is_speculative || cycles >= stores * LEAST_CYCLES_A_LOGGED_STORE;
        is_worth_logging
            && (cycles * passes >= LEAST_TASK_CYCLES || outline::is_uncertain(self.function, self.facts, header))
    }

    /// Tells the loops inside and around a vector loop where the lanes are.
    fn note_lanes(&mut self, inst: &Inst) {
        let Op::Loop(header) = &inst.op else { return };
        if self.is_vector(header) {
            self.facts.walk(self.function, header.body, &mut |inst| {
                if let Op::Loop(inner) = &inst.op {
                    self.notes[inner.id].verdict = Some(Verdict::WithinVectors);
                }
            });
        } else if self.independent.contains(&header.id) && self.has_loop(header, |inner| self.is_vector(inner)) {
            self.notes[header.id].verdict = Some(Verdict::AroundVectors);
        }
    }
}

//! Finds the cheapest loops to put in lanes, by estimating each loop with lanes and without.

use carray_jit_ir::{Inst, Loop, Op, RegionId};

use super::{Scheduler, wide_target};
use crate::analysis::aliasing::Touch;
use crate::analysis::cost;
use crate::analysis::dependence::can_fail;
use crate::analysis::shape::Shapes;
use crate::explain::Verdict;
use crate::lower::locals;
use crate::notes::Role;
use crate::study::Trips;

/// Handing a loop to the engine.
const TASK_CYCLES: f64 = 120.0;
/// The test and the tail of a vector loop.
const SETUP_CYCLES: f64 = 6.0;
/// A branch on data, averaged over those that predict well and those that do not.
const BRANCH_CYCLES: f64 = 2.5;
/// The most bytes of local arrays that one lane may have.
const MOST_LANE_BYTES: i64 = 1024;
/// A larger loop gains too little from lanes for the time that it takes to compile.
const MOST_VECTOR_INSTS: usize = 1500;

#[derive(Clone, Copy, Default)]
pub struct Around {
    /// An independent loop is around, so a task is paid for already and recurrences can overlap.
    pub is_independent: bool,
    /// No loop inside is to be given lanes.
    pub is_one_lane: bool,
}

#[derive(Default)]
pub struct Estimate {
    pub cycles: f64,
    pub stores: f64,
    pub vector_loops: Vec<u32>,
}

impl Estimate {
    fn add(&mut self, other: Estimate, times: f64) {
        self.cycles += other.cycles * times;
        self.stores += other.stores * times;
        self.vector_loops.extend(other.vector_loops);
    }
}

/// A loop as it would run in lanes.
struct InLanes {
    shapes: Shapes,
    lanes: f64,
    vector_bytes: f64,
}

impl Scheduler<'_> {
    pub(super) fn estimate_region(&mut self, region: RegionId, around: Around) -> Estimate {
        let mut total = Estimate::default();
        for inst in self.facts.insts(self.function, region) {
            total.cycles += cost::cycles(self.function, inst);
            match &inst.op {
                Op::Loop(header) => total.add(self.estimate_loop(header, around), 1.0),
                Op::If { .. } if cost::is_rare(self.function, inst) => {}
                Op::If { .. } => {
                    total.cycles += BRANCH_CYCLES;
                    inst.op.regions().for_each(|arm| total.add(self.estimate_region(arm, around), 0.6));
                }
                Op::Block { body, .. } => total.add(self.estimate_region(*body, around), 1.0),
                Op::Store(_) if self.places.is_logged(self.function, inst.args[0]) => total.stores += 1.0,
                _ => {}
            }
        }
        total
    }

    fn estimate_loop(&mut self, header: &Loop, around: Around) -> Estimate {
        let is_independent = self.independent.contains(&header.id);
        let passes = self.notes[header.id].guess();
        let mut pass = self
            .estimate_region(header.body, Around { is_independent: around.is_independent || is_independent, ..around });
        let overlapped = if around.is_independent && self.facts.escapes(header.label).is_empty() { 4.0 } else { 1.0 };
        pass.cycles = pass.cycles.max(cost::recurrence(self.function, self.facts, header) / overlapped);
        let mut serial = Estimate::default();
        serial.add(pass, passes);
        if !is_independent || around.is_one_lane {
            return serial;
        }
        let Some(in_lanes) = self.in_lanes(header) else { return serial };
        let needs_task = !around.is_independent && can_fail(self.function, self.facts, header);
        let entry = if needs_task { TASK_CYCLES } else { SETUP_CYCLES };
        let cycles =
            (entry + passes * self.vector_cycles(header.body, &in_lanes)) * if self.is_eager { 1e-3 } else { 1.0 };
        if cycles < serial.cycles * 0.95 {
            Estimate { cycles, stores: serial.stores, vector_loops: vec![header.id] }
        } else {
            serial
        }
    }

    fn in_lanes(&mut self, header: &Loop) -> Option<InLanes> {
        let (function, facts, note) = (self.function, self.facts, &mut self.notes[header.id]);
        let lanes = match note.trips {
            _ if matches!(note.role, Role::Blocks | Role::SpeculativeBlocks) => return None,
            Trips::Exactly(0..4) => return None,
            Trips::Exactly(4..8) | Trips::Few => 4.0,
            _ => 8.0,
        };
        let (mut lane_bytes, mut lack) = (0_i64, None);
        facts.walk(function, header.body, &mut |inst| match inst.op {
            Op::Call(_) => lack = Some("a recursive call"),
            Op::AddressOf | Op::Write(_) => lack = Some("a local array that is handed to a function"),
            Op::Local(_) => {
                lane_bytes = lane_bytes.saturating_add(locals::fixed_bytes(function, inst).unwrap_or(i64::MAX))
            }
            _ => {}
        });
        let lack = lack.or((lane_bytes > MOST_LANE_BYTES).then_some("a large local array"));
        if let Some(what) = lack.or((facts.size(function, header.body) > MOST_VECTOR_INSTS).then_some("too much code"))
        {
            note.verdict = Some(Verdict::NoVectorForm(what));
            return None;
        }
        let target = wide_target(self.machine, function, facts, header).unwrap_or(&self.machine.complete);
        Some(InLanes {
            shapes: Shapes::along(function, facts, header),
            lanes,
            vector_bytes: target.vector_bytes.into(),
        })
    }

    /// The cycles of a region, for each lane.
    fn vector_cycles(&self, region: RegionId, in_lanes: &InLanes) -> f64 {
        let of = |inst: &Inst| match &inst.op {
            Op::Loop(header) => {
                let wait = cost::recurrence(self.function, self.facts, header) / in_lanes.lanes;
                let (masks, idle) =
                    if in_lanes.shapes.moves_as_one(self.facts, inst) { (0.0, 1.0) } else { (0.5, 1.3) };
                self.notes[header.id].guess() * idle * (self.vector_cycles(header.body, in_lanes) + masks).max(wait)
            }
            Op::If { .. } if cost::is_rare(self.function, inst) => 0.2,
            Op::If { .. } | Op::Block { .. } => {
                let share = if inst.op.regions().count() == 2 && in_lanes.shapes.moves_as_one(self.facts, inst) {
                    0.6
                } else {
                    1.0
                };
                0.3 + share * inst.op.regions().map(|inner| self.vector_cycles(inner, in_lanes)).sum::<f64>()
            }
            _ => self.lane_cycles(inst, in_lanes),
        };
        self.facts.insts(self.function, region).map(of).sum()
    }

    fn lane_cycles(&self, inst: &Inst, InLanes { shapes, lanes, vector_bytes }: &InLanes) -> f64 {
        let (function, scalar) = (self.function, cost::cycles(self.function, inst));
        let share = |value| f64::from(function.scalar(value).bytes()) / vector_bytes;
        if let Some(touch) = Touch::of(function, inst) {
            let is_private = !shapes.is_uniform(touch.array) && shapes.are_uniform(touch.subscripts);
            let is_masked =
                self.facts.owner(inst.region).is_some_and(|owner| !shapes.moves_as_one(self.facts, &function[owner]));
            return match self.places.step_in_cells(function, shapes, &touch) {
                _ if is_private => scalar * 8.0 / vector_bytes,
                _ if self.places.folded_run(function, shapes, &touch).is_some() => 4.0 / lanes,
                Some(0) => scalar / lanes,
                Some(1 | -1) if is_masked && touch.is_store() => 1.0,
                Some(1 | -1) => scalar * function.array(touch.array).0.bytes() as f64 / vector_bytes,
                _ => scalar + if touch.subscripts.iter().any(|&value| shapes.varies(value)) { 0.8 } else { 0.4 },
            };
        }
        match inst.results.first().or(inst.args.first()) {
            // Nearly always a subscript, which is computed for two lanes only.
            Some(&value) if shapes.folded(function, value).is_some() => 2.0 / lanes,
            Some(&value) if shapes.varies(value) && cost::is_by_lane(function, inst) => scalar + 1.5,
            Some(&value) if shapes.varies(value) => {
                scalar * inst.args.iter().map(|&arg| share(arg)).fold(share(value), f64::max)
            }
            _ => scalar / lanes,
        }
    }
}

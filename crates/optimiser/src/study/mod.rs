//! What is found out about a kernel once, so that each call can be planned in a few dozen nanoseconds.

mod layout;
mod plan;
mod ranges;
mod survey;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use carray_jit_ir::abi::frame_slots;
use carray_jit_ir::{Def, Function, Op, Site};
use smallvec::SmallVec;

pub use layout::Layout;
pub use plan::{ANY_STRIDE, Effort, LoopPlan, Memory, Plan, Trips};
use ranges::Evaluation;
pub(crate) use survey::Survey;
use survey::{Claim, Demand};

use crate::analysis::facts::Facts;
use crate::analysis::interval::Interval;
use crate::passes;

/// A call of fewer cycles gains less from vectors than it costs to make the call.
const SHORT_CYCLES: f64 = 400.0;
/// A loop of fewer cycles is over within a millisecond or two, and needs no poll.
const BRIEF_CYCLES: f64 = 4e6;

/// What a kernel does to an operand. Handing on its address counts as reading it, and as writing it if anything
/// writes through a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Use {
    pub read: bool,
    pub written: bool,
}

/// What `function` does to each of its operands.
pub fn uses(function: &Function) -> Vec<Use> {
    let mut writes_through_pointers = false;
    function.walk(Function::BODY, &mut |_, inst| {
        writes_through_pointers |= !matches!(inst.op, Op::Store(_)) && inst.op.effects().writes;
    });
    let mut uses = vec![Use::default(); function.operands.len()];
    function.walk(Function::BODY, &mut |_, inst| {
        if let Some(Def::Operand(slot)) = inst.args.first().map(|&array| function[array].def) {
            let used = &mut uses[slot as usize];
            used.read |= matches!(inst.op, Op::Load(_) | Op::AddressOf);
            used.written |= matches!(inst.op, Op::Store(_)) || (inst.op == Op::AddressOf && writes_through_pointers);
        }
    });
    uses
}

/// How long a call may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    /// An estimate for one lane; infinite where the data decides.
    pub cycles: f64,
}

/// A subscript would leave its array, so the call is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutOfRange {
    message: String,
    pub site: Option<Arc<Site>>,
}

impl fmt::Display for OutOfRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for OutOfRange {}

/// A kernel that is ready to be planned and scheduled.
pub struct Study {
    /// With its calls inlined and its subscripts checked.
    pub(crate) function: Function,
    pub(crate) facts: Facts,
    pub(crate) survey: Survey,
    pub(crate) uses: Vec<Use>,
    slots: Vec<usize>,
    has_licensed_sum: bool,
}

impl Study {
    /// Studies a verified kernel that has no walked operand.
    pub fn new(function: &Function) -> Study {
        let uses = uses(function);
        let function = passes::inline::expand_calls(function);
        let facts = Facts::of(&function);
        let survey = Survey::of(&function, &facts);
        let has_licensed_sum = function.operands.iter().any(|operand| operand.licensed_sum);
        Study { slots: frame_slots(&function), function, facts, survey, uses, has_licensed_sum }
    }

    /// Fills in the plan of the call that `frame` describes. `memory` has an entry for each operand.
    pub fn plan(&self, frame: &[u64], memory: &[Memory], effort: Effort, plan: &mut Plan) -> Result<Work, OutOfRange> {
        let at = self.survey.ranges.evaluate(frame);
        plan.reset(effort);
        plan.unproved
            .extend((0..).zip(&self.survey.claims).filter(|(_, claim)| !claim.holds(&at)).map(|entry| entry.0));
        if !plan.unproved.is_empty() {
            self.meet_demands(&at)?;
        }
        let cycles = self.plan_loops(&at, plan);
        let regroups = self.has_licensed_sum && plan.loops.iter().any(|planned| planned.trips.are_many());
        if effort == Effort::Natural && cycles < SHORT_CYCLES && !regroups {
            plan.is_short = true;
            plan.loops.clear();
        } else {
            self.plan_memory(frame, memory, plan);
        }
        Ok(Work { cycles })
    }

    /// Whether a plan can depend on the value of a scalar argument. It depends on addresses only through overlap.
    pub fn reads_argument(&self, position: usize) -> bool {
        self.survey.ranges.reads(position)
    }

    /// For each axis of each operand, the subscripts that the call may touch. Addresses and strides are not read.
    pub fn footprint(&self, frame: &[u64]) -> Vec<Vec<Range<usize>>> {
        let at = self.survey.ranges.evaluate(frame);
        let mut reached: Vec<_> =
            self.function.operands.iter().map(|operand| vec![Interval::EMPTY; operand.rank.into()]).collect();
        for reach in &self.survey.reaches {
            for (axis, hull) in reached[reach.slot].iter_mut().enumerate() {
                *hull =
                    hull.hull(reach.subscripts.as_ref().map_or(Interval::new(0, i64::MAX), |nodes| at[nodes[axis]]));
            }
        }
        let clip = |(hull, &length): (&Interval, &u64)| {
            let [start, end] = [hull.low, hull.high.saturating_add(1)].map(|end| end.clamp(0, length as i64) as usize);
            if start < end { start..end } else { 0..0 }
        };
        let clipped = |(slot, hulls): (usize, &Vec<Interval>)| {
            hulls.iter().zip(self.layout(frame, slot).lengths).map(clip).collect()
        };
        reached.iter().enumerate().map(clipped).collect()
    }

    fn layout<'a>(&self, frame: &'a [u64], slot: usize) -> Layout<'a> {
        let operand = &self.function.operands[slot];
        let (lengths, strides) = frame[self.slots[slot] + 1..self.slots[slot + 1]].split_at(operand.rank.into());
        Layout { address: frame[self.slots[slot]], lengths, strides, cell_bytes: operand.element.bytes() as u64 }
    }

    /// The fewest and the most passes of a loop, or `None` for an open one.
    #[inline]
    fn trips(&self, position: usize, at: &Evaluation) -> Option<(i64, i64)> {
        let [start, stop] = self.survey.loops[position].bounds?.map(|node| at[node]);
        if start.is_empty() || stop.is_empty() {
            return Some((0, 0));
        }
        Some((stop.low.saturating_sub(start.high).max(0), stop.high.saturating_sub(start.low).max(0)))
    }

    #[cold]
    fn meet_demands(&self, at: &Evaluation) -> Result<(), OutOfRange> {
        let is_reached = |demand: &Demand| {
            let mut around = std::iter::successors(demand.within, |&inner| self.survey.loops[inner].parent);
            around.all(|position| self.trips(position, at).is_none_or(|(_, most)| most > 0))
        };
        for demand in self.survey.demands.iter().filter(|demand| is_reached(demand)) {
            if let claim @ Claim::InRange { subscript, length } = self.survey.claims[demand.claim]
                && !claim.holds(at)
            {
                let reached = if at[subscript].low < 0 { at[subscript].low } else { at[subscript].high };
                let message = demand.subscript.refusal(reached, at[length].low);
                return Err(OutOfRange { message, site: demand.site.clone() });
            }
        }
        Ok(())
    }

    /// Classes each loop, and answers the cycles of the whole call.
    #[inline]
    fn plan_loops(&self, at: &Evaluation, plan: &mut Plan) -> f64 {
        let loops = &self.survey.loops;
        let mut total = self.survey.cycles;
        let mut pass_cycles: SmallVec<[f64; 8]> = loops.iter().map(|surveyed| surveyed.cycles).collect();
        plan.loops.resize(loops.len(), LoopPlan { trips: Trips::Unknown, is_brief: false });
        for position in (0..loops.len()).rev() {
            let (trips, cycles) = match self.trips(position, at) {
                Some((_, 0)) => (Trips::Exactly(0), 0.0),
                Some((least, most)) => (Trips::between(least, most), most as f64 * pass_cycles[position]),
                None => (Trips::Unknown, f64::INFINITY),
            };
            plan.loops[position] = LoopPlan { trips, is_brief: cycles < BRIEF_CYCLES };
            *loops[position].parent.map_or(&mut total, |parent| &mut pass_cycles[parent]) += cycles;
        }
        total
    }

    fn plan_memory(&self, frame: &[u64], memory: &[Memory], plan: &mut Plan) {
        let operands = &self.function.operands;
        let is_shared = |slot: usize| memory[slot] == Memory::Shared && self.uses[slot] != Use::default();
        for (slot, operand) in operands.iter().enumerate() {
            let layout = self.layout(frame, slot);
            plan.strides.extend(layout.lengths.iter().zip(layout.strides).map(|(&length, &stride)| {
                let cells = stride as i64 >> layout.cell_bytes.trailing_zeros();
                match cells {
                    _ if length <= 1 => 1,
                    -8..=8 if stride & (layout.cell_bytes - 1) == 0 => cells as i8,
                    _ => ANY_STRIDE,
                }
            }));
            if memory[slot] == Memory::Fresh {
                plan.fresh.push(slot as u32);
            }
            if self.uses[slot].written && layout.overlaps_itself() {
                plan.overlaps.push((slot as u32, slot as u32));
            }
            let conflicts = |other: usize| is_shared(other) && (self.uses[slot].written || self.uses[other].written);
            for other in (0..slot).filter(|&other| is_shared(slot) && conflicts(other)) {
                let other_layout = self.layout(frame, other);
                if operands[other].element == operand.element && layout.is_twin_of(&other_layout) {
                    plan.twins.push((other as u32, slot as u32));
                } else if layout.overlaps(&other_layout) {
                    plan.overlaps.push((other as u32, slot as u32));
                }
            }
        }
    }
}

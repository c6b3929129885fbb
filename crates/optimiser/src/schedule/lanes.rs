//! Chooses how many lanes each vector loop has: a register's worth of its widest type, times the number of such
//! vectors that can be in flight without running out of registers.

use carray_jit_ir::{Exit, Function, Inst, Loop, Machine, Op, RegionId, Target, Value};
use rustc_hash::FxHashMap;

use super::wide_target;
use crate::analysis::aliasing::Touch;
use crate::analysis::cost;
use crate::analysis::facts::Facts;
use crate::analysis::shape::Shapes;
use crate::lower::locals;
use crate::lower::places::Places;
use crate::notes::Notes;
use crate::study::Trips;

const MOST_LANES: u32 = 64;
/// The most bytes of stack that the lanes' local arrays may take.
const MOST_LOCAL_BYTES: i64 = 8192;

pub fn choose_lanes(function: &Function, places: &Places, machine: &Machine, notes: &mut Notes) {
    Chooser { function, facts: &Facts::of(function), places, machine, notes }.region(
        Function::BODY,
        &machine.complete,
        1,
    );
}

struct Chooser<'a> {
    function: &'a Function,
    facts: &'a Facts,
    places: &'a Places,
    machine: &'a Machine,
    notes: &'a mut Notes,
}

impl Chooser<'_> {
    fn region(&mut self, region: RegionId, target: &Target, jam: u32) {
        for inst in self.facts.insts(self.function, region) {
            let Op::Loop(header) = &inst.op else {
                inst.op.regions().for_each(|inner| self.region(inner, target, jam));
                continue;
            };
            let schedule = self.notes[header.id].schedule;
            let wide = wide_target(self.machine, self.function, self.facts, header).filter(|_| schedule.is_task);
            let target = wide.unwrap_or(target);
            if schedule.lanes == 0 {
                self.region(header.body, target, jam.max(schedule.jam));
            } else {
                let lanes = self.lanes(header, target, jam);
                let schedule = &mut self.notes[header.id].schedule;
                (schedule.lanes, schedule.vector_bytes) = (lanes, target.vector_bytes);
            }
        }
    }

    fn lanes(&self, header: &Loop, target: &Target, jam: u32) -> u32 {
        let (function, facts) = (self.function, self.facts);
        let shapes = Shapes::along(function, facts, header);
        let (mut widest, mut by_lane, mut local_bytes, mut has_loop) = (1, 0, 1, false);
        facts.walk(function, header.body, &mut |inst| {
            let stored = Touch::of(function, inst).map_or(&[][..], |touch| touch.stored);
            let vectors =
                inst.results.iter().filter(|&&value| shapes.varies(value) && !matches!(inst.op, Op::Local(_)));
            widest = vectors.chain(stored).map(|&value| function.scalar(value).bytes()).fold(widest, u32::max);
            by_lane += u32::from(self.is_by_lane(inst, &shapes));
            local_bytes += locals::fixed_bytes(function, inst).unwrap_or(0);
            has_loop |= matches!(inst.op, Op::Loop(_));
        });
        let pressure = self.pressure(header.body, &shapes, widest) * f64::from(jam);
        let room = f64::from(target.vector_registers) * 1.15;
        // A folded subscript has a lane-by-lane form too, which is long to compile.
        let is_folded = |inst: &Inst| {
            Touch::of(function, inst).is_some_and(|touch| self.places.folded_run(function, &shapes, &touch).is_some())
        };
        let most_in_flight = match by_lane {
            // A rare arm needs registers too, and straight code does not need many vectors in flight.
            _ if !has_loop && facts.any(function, header.body, &|inst| cost::is_rare(function, inst)) => 1,
            0 if facts.size(function, header.body) < 200 && !facts.any(function, header.body, &is_folded) => 4,
            0..=2 => 2,
            _ => 1,
        };
        let least_in_flight = if jam > 1 && has_loop { 2 } else { 1 };
        let in_flight =
            [4, 2].into_iter().find(|&count| count <= most_in_flight && f64::from(count) * pressure <= room);
        let most = match self.notes[header.id].trips {
            _ if self.notes[header.id].is_long => MOST_LANES,
            Trips::Few => 4,
            Trips::Unknown => 8,
            trips => trips.least(),
        };
        let lanes = target.vector_bytes / widest * in_flight.unwrap_or(least_in_flight);
        let most = most.min((MOST_LOCAL_BYTES / local_bytes) as u32).min(if by_lane > 0 { 16 } else { MOST_LANES });
        1 << lanes.min(most).max(2).ilog2()
    }

    fn is_by_lane(&self, inst: &Inst, shapes: &Shapes) -> bool {
        match Touch::of(self.function, inst) {
            Some(touch) if self.places.folded_run(self.function, shapes, &touch).is_some() => false,
            Some(touch) => {
                self.places.step_in_cells(self.function, shapes, &touch).is_none_or(|step| step.unsigned_abs() > 1)
            }
            None if inst.results.first().is_some_and(|&result| shapes.folded(self.function, result).is_some()) => false,
            None => !shapes.are_uniform(&inst.args) && cost::is_by_lane(self.function, inst),
        }
    }

    /// The most registers that one vector's values need at once, in the innermost loops of a region.
    fn pressure(&self, region: RegionId, shapes: &Shapes, widest: u32) -> f64 {
        let (function, facts) = (self.function, self.facts);
        let mut order: Vec<&Inst> = Vec::new();
        let is_rare =
            |inst: &Inst| facts.owner(inst.region).is_some_and(|owner| cost::is_rare(function, &function[owner]));
        facts.walk(function, region, &mut |inst| order.extend((!is_rare(inst)).then_some(inst)));
        let hot = order.iter().rev().find_map(|inst| match &inst.op {
            Op::Loop(inner) if self.notes[inner.id].trips != Trips::Few && self.notes[inner.id].guess() > 8.0 => {
                Some((inst, inner))
            }
            _ => None,
        });
        if let Some((inst, inner)) = hot {
            // Where lanes leave at different times, the loop also carries a mask and what they left with.
            let left_with = facts.escapes(inner.label).iter().flat_map(|&outer| facts.receivers(function, outer));
            let waiting = left_with.filter(|&&value| facts.is_live(value)).count()
                + usize::from(!shapes.moves_as_one(facts, inst));
            return self.pressure(inner.body, shapes, widest) + waiting as f64;
        }
        let mut last_use: FxHashMap<Value, usize> = FxHashMap::default();
        order.iter().enumerate().for_each(|(time, inst)| last_use.extend(inst.args.iter().map(|&arg| (arg, time))));
        if let Exit::Jump(_, values) = &function[region].exit {
            last_use.extend(values.iter().map(|&value| (value, order.len())));
        }
        let weight = |value: Value| f64::from(function.scalar(value).bytes().min(widest)) / f64::from(widest);
        let mut changes = vec![0.0; order.len() + 2];
        let births =
            order.iter().enumerate().flat_map(|(time, inst)| inst.results.iter().map(move |&value| (value, time + 1)));
        for (value, birth) in function[region].params.iter().map(|&value| (value, 0)).chain(births) {
            // A load that nothing can change is put off until it is needed.
            let is_put_off =
                function.maker(value).is_some_and(|inst| inst.op.is_pure() && matches!(inst.op, Op::Load(_)))
                    && facts.uses(value) == 1;
            if shapes.varies(value) && !is_put_off {
                changes[birth] += weight(value);
                changes[last_use.get(&value).map_or(birth, |&time| time + 1).max(birth)] -= weight(value);
            }
        }
        let live = changes.iter().scan(0.0, |live, change| {
            *live += change;
            Some(*live)
        });
        live.fold(1.0, f64::max)
    }
}

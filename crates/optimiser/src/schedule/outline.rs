//! Moves each task loop into a function of its own, and leaves a call to the engine's `spread` in its place.
//!
//! A task is like a kernel: what it uses from outside becomes its arguments and operands, in a frame that the entry
//! fills. Its last two arguments are the range of grains to run. Where a task can fail, the entry keeps a plain copy of
//! the loop, which takes over at the first grain that was not done and so defines the failure.

use carray_jit_ir::abi::{SPECULATIVE, UNCERTAIN, frame_slots};
use carray_jit_ir::{
    Binary, Builder, Cast, Def, Element, Exit, Function, Inst, Loop, Machine, Op, Operand, RegionId, Scalar, Value,
    Values,
};
use rustc_hash::FxHashSet;

use super::wide_target;
use crate::analysis::cost;
use crate::analysis::facts::Facts;
use crate::lower::places::{Place, Places};
use crate::lower::{locals, services};
use crate::notes::{Notes, Role, count_passes};
use crate::passes::bounds::name_of;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, finish, rewrite};

/// Chunks of a long vector loop start at multiples of this, so that threads share no cache line.
const LONG_GRAIN: u32 = 64;

pub struct Task {
    pub function: Function,
    pub places: Places,
    pub is_wide: bool,
}

/// Adds the tasks to `tasks`. The first is to be routine 1.
pub fn outline_tasks(
    function: &Function,
    places: &Places,
    machine: &Machine,
    notes: &Notes,
    tasks: &mut Vec<Task>,
) -> Function {
    rewrite(function, |c| Outline { c, places, machine, notes, tasks, is_replaying: false }.run())
}

/// Whether the data, more than the bounds, decides how long a pass takes.
pub fn is_uncertain(function: &Function, facts: &Facts, header: &Loop) -> bool {
    let is_loaded = |&value: &Value| {
        let mut is_loaded = false;
        let mut pending = vec![(value, 0)];
        while let Some((value, depth)) = pending.pop() {
            let maker = function.maker(value).filter(|_| function.encloses(header.body, function.home(value)));
            is_loaded |= maker.is_some_and(|inst| !matches!(inst.op, Op::Binary(_) | Op::Unary(_)) || depth > 3);
            pending.extend(
                maker.filter(|_| !is_loaded).into_iter().flat_map(|inst| &inst.args).map(|&arg| (arg, depth + 1)),
            );
        }
        is_loaded
    };
    facts.any(function, header.body, &|inst| match &inst.op {
        Op::Loop(inner) => {
            !facts.escapes(inner.label).is_empty() || !inner.is_counted() || inst.args[..2].iter().any(is_loaded)
        }
        op => matches!(op, Op::Call(_)),
    })
}

struct Outline<'a> {
    c: Copier<'a>,
    places: &'a Places,
    machine: &'a Machine,
    notes: &'a Notes,
    tasks: &'a mut Vec<Task>,
    is_replaying: bool,
}

/// What a task gets from the entry. The values are old.
struct Inputs<'a> {
    scalars: Vec<Value>,
    arrays: Vec<Value>,
    /// Local arrays of the loop's own that are too large for a stack: each thread gets a slab.
    slabs: Vec<&'a Inst>,
}

impl<'a> Inputs<'a> {
    fn of(function: &'a Function, facts: &Facts, header: &Loop) -> Inputs<'a> {
        let mut inputs = Inputs { scalars: Vec::new(), arrays: Vec::new(), slabs: Vec::new() };
        let (mut seen, mut stack) = (FxHashSet::default(), locals::Stack::default());
        let mut used: Vec<Value> = Vec::new();
        let jumped = |region: RegionId| match &function[region].exit {
            Exit::Jump(_, values) => &values[..],
            Exit::Fail => &[],
        };
        used.extend(jumped(header.body));
        facts.walk(function, header.body, &mut |inst| {
            used.extend(&inst.args);
            inst.op.regions().for_each(|region| used.extend(jumped(region)));
            inputs.slabs.extend((matches!(inst.op, Op::Local(_)) && !stack.takes(function, inst)).then_some(inst));
        });
        let is_outside =
            |value| function.constant(value).is_none() && !function.encloses(header.body, function.home(value));
        for value in used.into_iter().filter(|&value| facts.is_live(value) && is_outside(value) && seen.insert(value)) {
            if function.scalar(value) == Scalar::Array { &mut inputs.arrays } else { &mut inputs.scalars }.push(value);
        }
        inputs
    }

    fn all_arrays(&self) -> impl Iterator<Item = Value> {
        self.arrays.iter().copied().chain(self.slabs.iter().map(|local| local.results[0]))
    }
}

impl<'a> Outline<'a> {
    fn spread(&mut self, inst: &'a Inst, header: &'a Loop) -> Flow {
        let Copier { old, facts, .. } = self.c;
        let note = &self.notes[header.id];
        let is_straight = !facts.any(old, header.body, &|inner| matches!(inner.op, Op::Loop(_)));
        let aligned = if note.trips.are_many() && is_straight && note.schedule.lanes > 0 { LONG_GRAIN } else { 1 };
        let grain = i64::from(note.schedule.lanes.max(note.schedule.jam).max(aligned));
        let inputs = Inputs::of(old, facts, header);
        let task = self.task(inst, header, &inputs, grain);

        let bounds = self.c.all(&inst.args[..2]);
        let b = &mut *self.c.b;
        let count = count_passes(b, bounds[0], bounds[1]);
        let (whole, any) = (b.with_int(Binary::FloorDiv, count, grain), b.with_int(Binary::Min, count, 1));
        let grains = b.max(whole, any);
        let frame = self.fill_frame(&task, &inputs, [bounds[0], count, grains]);
        let (pass_cycles, grain_size) =
            (self.cycles(header.body, header), self.c.b.float(Scalar::F64, grain as f64 / self.speed_up(header)));
        let flags = if note.schedule.is_speculative { SPECULATIVE } else { 0 }
            | if is_uncertain(old, facts, header) || matches!(note.role, Role::Blocks | Role::SpeculativeBlocks) {
                UNCERTAIN
            } else {
                0
            };
        self.tasks.push(task);
        let b = &mut *self.c.b;
        let (work, most) = (b.mul(pass_cycles, grain_size), b.float(Scalar::F64, 1e15));
        let work = b.min(work, most);
        let work = b.cast(Cast::Signed, work, Scalar::I64);
        let work = b.with_int(Binary::Add, work, 1);
        let done = services::spread(b, self.tasks.len(), frame, grains, work, flags);
        if note.role == Role::SpeculativeBlocks {
            return self.finish_construct(inst, &[done]);
        }
        if note.schedule.is_speculative {
            let resume = position(b, done, grain, [bounds[0], count, grains]);
            self.is_replaying = true;
            self.copy_loop(inst, header, &[resume, bounds[1]], &[]);
            self.is_replaying = false;
        }
        GO_ON
    }

    fn task(&self, inst: &'a Inst, header: &'a Loop, inputs: &Inputs, grain: i64) -> Task {
        let Copier { old, facts, .. } = self.c;
        let mut b = Builder::sharing(format!("{} task {}", old.name, self.tasks.len() + 1));
        let mut c = Copier::new(old, facts, &mut b);
        for &value in &inputs.scalars {
            let argument = c.b.add_argument(old.scalar(value));
            c.set(value, argument);
        }
        let mut places = Places { operands: Vec::new(), logs: self.notes[header.id].schedule.is_speculative };
        for (position, array) in inputs.all_arrays().enumerate() {
            let (element, rank) = old.array(array);
            let operand = c.b.add_operand(Operand::indexed(name_of(old, array), element, rank as u8));
            c.set(array, operand);
            let is_slab = position >= inputs.arrays.len();
            let strides = (0..rank).map(|axis| self.places.known_stride(old, array, axis)).collect();
            let is_fresh = is_slab || !self.is_seen_after_failure(header, array);
            places.operands.push(Place { strides, is_fresh, is_slab });
        }
        let [start, count, grains, from, to] = [(); 5].map(|()| c.b.add_argument(Scalar::I64));
        let bounds = [from, to].map(|end| position(c.b, end, grain, [start, count, grains]));
        let mut body = TaskBody { c, slabs: &inputs.slabs };
        let initial = body.c.received(header.label, &inst.args[2..]);
        body.copy_loop(inst, header, &bounds, &body.c.all(&initial));
        let has_vectors = self.notes[header.id].schedule.lanes > 0
            || facts.any(
                old,
                header.body,
                &|inner| matches!(inner.op, Op::Loop(inner) if self.notes[inner.id].schedule.lanes > 0),
            );
        let is_wide = has_vectors && wide_target(self.machine, old, facts, header).is_some();
        Task { function: finish(b, &[]), places, is_wide }
    }

    /// Of the arrays that blocks fill, a row for each, only the rows of the blocks that were done are read.
    fn is_seen_after_failure(&self, header: &Loop, array: Value) -> bool {
        let Copier { old, facts, .. } = self.c;
        let strays = |inst: &Inst| {
            matches!(inst.op, Op::Store(_)) && inst.args[0] == array && inst.args[1] != old[header.body].params[0]
        };
        match old[array].def {
            Def::Operand(_) => self.places.is_logged(old, array),
            _ => self.notes[header.id].role != Role::SpeculativeBlocks || facts.any(old, header.body, &strays),
        }
    }

    fn fill_frame(&mut self, task: &Task, inputs: &Inputs, range: [Value; 3]) -> Value {
        let slots = frame_slots(&task.function);
        let scalars = inputs.scalars.iter().map(|&value| self.c.get(value)).chain(range);
        let mut words: Vec<(usize, Value)> = scalars.enumerate().collect();
        for (position, array) in inputs.all_arrays().enumerate() {
            let (slot, (element, rank)) = (slots[position], self.c.old.array(array));
            let strides = if let Some(local) = position.checked_sub(inputs.arrays.len()).map(|slab| inputs.slabs[slab])
            {
                let lengths = self.c.all(&local.args);
                let slab = locals::slab_bytes(self.c.b, element, &lengths);
                let threads = services::threads(self.c.b);
                let slabs = self.c.b.local(Element::U8, &[threads, slab]);
                words.extend([(slot, self.c.b.address_of(slabs)), (slot + 1, slab)]);
                (0..rank).map(|axis| locals::stride(self.c.b, element, &lengths, axis)).collect::<Values>()
            } else {
                let array = self.c.get(array);
                words.push((slot, self.c.b.address_of(array)));
                (0..rank).map(|axis| self.places.stride(self.c.b, array, axis)).collect()
            };
            let unknown = (0..rank).filter(|&axis| task.places.operands[position].strides[axis].is_none());
            words.extend(unknown.map(|axis| (slot + 1 + rank + axis, strides[axis])));
        }
        services::words_on_stack(self.c.b, slots[slots.len() - 1], words)
    }

    fn speed_up(&self, header: &Loop) -> f64 {
        self.notes[header.id].schedule.lanes.clamp(1, 12).div_ceil(3).into()
    }

    /// Computes an estimate of a region's cycles, from the bounds of its loops where the task has those beforehand.
    fn cycles(&mut self, region: RegionId, task: &Loop) -> Value {
        let Copier { old, facts, .. } = self.c;
        let (mut fixed, mut sum) = (0.0, self.c.b.float(Scalar::F64, -0.0));
        for inst in facts.insts(old, region) {
            fixed += cost::cycles(old, inst);
            for inner in inst.op.regions() {
                let (once, times) = (self.cycles(inner, task), self.times(inst, task));
                let all = self.c.b.mul(once, times);
                sum = self.c.b.add(sum, all);
            }
        }
        let fixed = self.c.b.float(Scalar::F64, fixed);
        self.c.b.add(sum, fixed)
    }

    fn times(&mut self, construct: &Inst, task: &Loop) -> Value {
        let old = self.c.old;
        let Op::Loop(header) = &construct.op else {
            return self.c.b.float(Scalar::F64, if matches!(construct.op, Op::If { .. }) { 0.6 } else { 1.0 });
        };
        let bounds = &construct.args[..header.bounds()];
        let is_known = header.is_counted() && bounds.iter().all(|&end| !old.encloses(task.body, old.home(end)));
        let share = self.c.b.float(Scalar::F64, 1.0 / self.speed_up(header));
        let passes = if is_known && self.c.facts.escapes(header.label).is_empty() {
            let count = count_passes(self.c.b, self.c.get(bounds[0]), self.c.get(bounds[1]));
            self.c.b.cast(Cast::Signed, count, Scalar::F64)
        } else {
            self.c.b.float(Scalar::F64, if header.minor { 1.0 } else { self.notes[header.id].guess().min(128.0) })
        };
        self.c.b.mul(passes, share)
    }
}

/// The index at which a grain begins. The last grain also takes the passes that are left over.
fn position(b: &mut Builder, grain_number: Value, grain: i64, [start, count, grains]: [Value; 3]) -> Value {
    let (offset, is_past_last) = (b.with_int(Binary::Mul, grain_number, grain), b.ge(grain_number, grains));
    let offset = if grain == 1 { offset } else { b.select(is_past_last, count, offset) };
    b.add(start, offset)
}

impl<'a> Pass<'a> for Outline<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        match &inst.op {
            Op::Loop(header) if self.notes[header.id].schedule.is_task => self.spread(inst, header),
            _ => self.copy(inst),
        }
    }

    fn loop_id(&mut self, header: &Loop) -> u32 {
        if self.is_replaying { self.notes[header.id].plain } else { header.id }
    }
}

struct TaskBody<'a> {
    c: Copier<'a>,
    slabs: &'a [&'a Inst],
}

impl<'a> Pass<'a> for TaskBody<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        if self.slabs.iter().any(|&slab| std::ptr::eq(slab, inst)) { GO_ON } else { self.copy(inst) }
    }
}

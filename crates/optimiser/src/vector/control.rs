//! Branches, jumps and inner loops under a lane mask.
//!
//! A jump takes the active lanes out of the mask and notes what they bring. They wait at their label until its
//! construct ends, and then go on together.

use carray_jit_ir::{Binary, Exit, Inst, Label, Loop, LoopKind, Op, RegionId, Scalar, Value, Values};
use rustc_hash::FxHashMap;

use super::Vectorise;
use super::values::Form;
use crate::analysis::aliasing::Touch;
use crate::analysis::cost;
use crate::analysis::shape::Shapes;
use crate::lower::services;
use crate::rewrite::Pass;

/// An arm that costs more is skipped when no lane takes it.
const MOST_UNGUARDED_CYCLES: f64 = 14.0;
/// A lane that has still to fail must not wait for ever on a later one, so a speculative loop gives up after this.
const MOST_SPECULATIVE_PASSES: i64 = 1 << 24;

#[derive(Default)]
pub struct Lanes {
    pub width: u32,
    pub shapes: Shapes,
    /// The forms of the old values that are not uniform.
    pub forms: FxHashMap<Value, Form>,
    /// Inside a loop whose bounds vary, where a lane that has finished runs on past its own range.
    pub overruns: bool,
    mask: Option<Value>,
    waiting: FxHashMap<Goal, Waiting>,
}

impl Lanes {
    pub fn mask(&self) -> Value {
        self.mask.expect("a mask inside a vector loop")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Goal {
    Label(Label),
    /// The end of a counted loop, for lanes that have made all their passes.
    Exhausted(Label),
}

impl Goal {
    fn label(self) -> Label {
        let (Goal::Label(label) | Goal::Exhausted(label)) = self;
        label
    }
}

#[derive(Clone)]
struct Waiting {
    mask: Value,
    forms: Vec<Form>,
}

impl<'a> Vectorise<'a> {
    /// Writes the body of `header` for `width` passes, from the index `first`.
    pub(super) fn in_lanes(&mut self, header: &Loop, shapes: Shapes, first: Value, width: u32) {
        let mask = Some(self.c.b.bits(Scalar::Bool.lanes(width), 1));
        self.lanes = Lanes { width, shapes, mask, ..Lanes::default() };
        let step = self.c.b.i64(1);
        self.define(self.c.old[header.body].params[0], Form::Affine { first, step });
        self.masked_region(header.body, |_, _| {});
    }

    pub(super) fn is_full(&self) -> bool {
        self.c.b.integer(self.lanes.mask()) == Some(1)
    }

    pub(super) fn is_active(&mut self, lane: u32) -> Value {
        self.c.b.lane(self.lanes.mask(), lane)
    }

    pub(super) fn any_active(&mut self) -> Value {
        self.c.b.value(Op::Any, &[self.lanes.mask()], Scalar::Bool)
    }

    /// Writes a region into the current one, calling `after` on each of its instructions.
    fn masked_region(&mut self, region: RegionId, mut after: impl FnMut(&mut Self, &Inst)) {
        let (old, facts) = (self.c.old, self.c.facts);
        for inst in facts.insts(old, region) {
            self.c.b.set_site(inst.site.clone());
            match (&inst.op, Touch::of(old, inst)) {
                (&Op::Load(access), Some(touch)) => self.load(inst, access, &touch),
                (&Op::Store(access), Some(touch)) => self.store(access, &touch),
                (&Op::Local(element), _) => self.local(inst, element),
                (Op::Read(_), _) => self.read_pointer(inst),
                (Op::Check(_), _) => self.check(inst),
                (&Op::If { label, .. } | &Op::Block { label, .. }, _) => self.masked_choice(inst, label),
                (Op::Loop(header), _) if self.lanes.shapes.moves_as_one(facts, inst) => self.uniform_loop(inst, header),
                (Op::Loop(header), _) => self.divergent_loop(inst, header),
                _ => self.compute(inst),
            }
            after(self, inst);
        }
        if let Exit::Jump(label, values) = &old[region].exit {
            let forms = self.c.received(*label, values).iter().map(|&value| self.form(value)).collect();
            self.arrive(Goal::Label(*label), self.lanes.mask(), forms);
        }
    }

    fn arrive(&mut self, goal: Goal, mask: Value, forms: Vec<Form>) {
        let Some(earlier) = self.lanes.waiting.remove(&goal) else {
            self.lanes.waiting.insert(goal, Waiting { mask, forms });
            return;
        };
        let merge = |(new, old): (Form, Form)| {
            let [new_lanes, old_lanes] = [new, old].map(|form| self.widen(form));
            if new == old { new } else { Form::Vector(self.c.b.select(mask, new_lanes, old_lanes)) }
        };
        let forms = forms.into_iter().zip(earlier.forms).map(merge).collect();
        self.lanes.waiting.insert(goal, Waiting { mask: self.c.b.or(earlier.mask, mask), forms });
    }

    /// Takes the lanes that wait at a goal: their mask, and a value for each receiver, scalar where that is uniform.
    fn release(&mut self, goal: Goal, is_uniform: impl Fn(&Shapes, Value) -> bool) -> (Value, Values) {
        let (receivers, width) = (self.c.receivers(goal.label()), self.lanes.width);
        let Waiting { mask, forms } = self.lanes.waiting.remove(&goal).unwrap_or_else(|| Waiting {
            mask: self.c.b.bits(Scalar::Bool.lanes(width), 0),
            forms: receivers.iter().map(|&receiver| Form::Uniform(self.c.b.bits(self.c.old.ty(receiver), 0))).collect(),
        });
        let fit = |(form, &receiver): (Form, &Value)| match is_uniform(&self.lanes.shapes, receiver) {
            true => self.lane_of(form, 0),
            false => self.widen(form),
        };
        (mask, forms.into_iter().zip(&receivers).map(fit).collect())
    }

    fn forms_of(&self, values: &[Value]) -> Vec<Form> {
        values
            .iter()
            .map(|&value| if self.c.b.ty(value).is_vector() { Form::Vector(value) } else { Form::Uniform(value) })
            .collect()
    }

    fn define_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(self.forms_of(new)).for_each(|(&old, form)| self.define(old, form));
    }

    /// Runs a region of a construct that no lane escapes from, and gives what arrives at its label.
    fn run_through(&mut self, region: RegionId, label: Label) -> Values {
        let mask = self.lanes.mask;
        self.masked_region(region, |_, _| {});
        self.lanes.mask = mask;
        self.release(Goal::Label(label), Shapes::is_uniform).1
    }

    fn masked_choice(&mut self, inst: &Inst, label: Label) {
        let (facts, mask) = (self.c.facts, self.lanes.mask());
        match inst.op {
            Op::If { then, otherwise, .. } if self.lanes.shapes.moves_as_one(facts, inst) => {
                let condition = self.c.get(inst.args[0]);
                let results = self.branch(
                    condition,
                    |pass| pass.run_through(then, label),
                    |pass| pass.run_through(otherwise, label),
                );
                self.arrive(Goal::Label(label), mask, self.forms_of(&results));
            }
            Op::If { then, otherwise, .. } => {
                let condition = self.vector(inst.args[0]);
                for (arm, holds) in [(otherwise, self.c.b.not(condition)), (then, condition)] {
                    self.lanes.mask = Some(self.c.b.and(mask, holds));
                    self.masked_arm(arm, label, arm == then && cost::is_rare(self.c.old, inst));
                }
            }
            _ => inst.op.regions().for_each(|body| self.masked_region(body, |_, _| {})),
        }
        let (arrived, results) = self.release(Goal::Label(label), Shapes::is_uniform);
        self.lanes.mask = Some(if facts.escapes(label).is_empty() { mask } else { arrived });
        self.define_all(&self.c.receivers(label), &results);
    }

    fn masked_arm(&mut self, arm: RegionId, label: Label, is_rare: bool) {
        let (old, facts, mask) = (self.c.old, self.c.facts, self.lanes.mask());
        let mut cycles = 0.0;
        facts.walk(old, arm, &mut |inst| cycles += cost::cycles(old, inst));
        if (cycles <= MOST_UNGUARDED_CYCLES && !is_rare) || !facts.escapes(label).is_empty() {
            return self.masked_region(arm, |_, _| {});
        }
        // What has arrived from the other arm is merged inside the guard, and otherwise goes through untouched.
        let (goal, is_taken) = (Goal::Label(label), self.any_active());
        let other_arm = self.lanes.waiting.get(&goal).cloned();
        let all_arrived = other_arm.as_ref().map_or(mask, |other| self.c.b.or(other.mask, mask));
        let skip = |pass: &mut Self| {
            pass.lanes.waiting.extend(other_arm.map(|waiting| (goal, waiting)));
            pass.release(goal, Shapes::is_uniform).1
        };
        let results = self.branch(is_taken, |pass| pass.run_through(arm, label), skip);
        self.arrive(goal, all_arrived, self.forms_of(&results));
    }

    /// What a loop starts with, scalar where it stays uniform.
    fn first_values(&mut self, inst: &Inst, header: &Loop) -> Values {
        let forms = self
            .c
            .received(header.label, &inst.args[header.bounds()..])
            .iter()
            .map(|&value| self.form(value))
            .collect();
        self.arrive(Goal::Label(header.label), self.lanes.mask(), forms);
        self.release(Goal::Label(header.label), Shapes::is_uniform).1
    }

    /// A loop whose passes every active lane makes.
    fn uniform_loop(&mut self, inst: &Inst, header: &Loop) {
        if !header.is_counted() {
            return self.divergent_loop(inst, header);
        }
        let (initial, is_entered) = (self.first_values(inst, header), self.any_active());
        let [start, stop] = [0, 1].map(|end| self.c.get(inst.args[end]));
        let bounds = [start, self.c.b.select(is_entered, stop, start)];
        let results = self.repeat(header.id, 1, bounds, &initial, |pass, index, carried| {
            pass.c.set(pass.c.old[header.body].params[0], index);
            pass.define_all(&pass.c.receivers(header.label), carried);
            std::ops::ControlFlow::Continue(pass.run_through(header.body, header.label))
        });
        self.define_all(&self.c.received(header.label, &inst.results), &results);
    }

    /// The mask, and all that waits at `goals`, as values that a loop can carry. They no longer wait.
    fn pack(&mut self, goals: &[Goal]) -> Values {
        let mut state = Values::from_slice(&[self.lanes.mask()]);
        for &goal in goals {
            let (mask, values) = self.release(goal, |_, _| false);
            state.extend(std::iter::once(mask).chain(values));
        }
        state
    }

    /// Undoes `pack`, and gives the values that follow its own.
    fn unpack<'v>(&mut self, goals: &[Goal], state: &'v [Value]) -> &'v [Value] {
        self.lanes.mask = Some(state[0]);
        goals.iter().fold(&state[1..], |state, &goal| {
            let (own, rest) = state.split_at(1 + self.c.receivers(goal.label()).len());
            self.lanes.waiting.insert(goal, Waiting { mask: own[0], forms: self.forms_of(&own[1..]) });
            rest
        })
    }

    /// Jumps to `exit` if no lane is active, bringing the state and `carried`.
    fn leave_if_empty(&mut self, exit: Label, goals: &[Goal], carried: &[Value]) {
        let (mut state, is_busy) = (self.pack(goals), self.any_active());
        self.unpack(goals, &state);
        state.extend_from_slice(carried);
        let is_empty = self.c.b.not(is_busy);
        self.c.b.jump_if(is_empty, exit, &state);
    }

    /// A loop that lanes leave at different times. It goes on while any is in it, and carries those that have left.
    fn divergent_loop(&mut self, inst: &Inst, header: &Loop) {
        let (label, entering) = (header.label, self.lanes.mask());
        let bounds_vary = !self.lanes.shapes.are_uniform(&inst.args[..header.bounds()]);
        let escapes = self.c.facts.escapes(label);
        let goals: Vec<Goal> = escapes
            .iter()
            .map(|&outer| Goal::Label(outer))
            .chain(bounds_vary.then_some(Goal::Exhausted(label)))
            .collect();
        let carried = self.first_values(inst, header);
        let mut state = self.pack(&goals);
        state.extend(carried);
        let (exit, types) = (self.c.b.new_label(), self.c.b.types(&state));
        let overruns = self.lanes.overruns;
        self.lanes.overruns |= bounds_vary;
        let body = self.nested(|pass| pass.divergent_passes(inst, header, exit, &goals, state));
        self.lanes.overruns = overruns;
        let results = self.c.b.push_block(exit, body, &types);
        let mut results = Values::from_slice(self.unpack(&goals, &results));
        if bounds_vary {
            let (exhausted, values) = self.release(Goal::Exhausted(label), |_, _| false);
            (self.lanes.mask, results) = (Some(if escapes.is_empty() { entering } else { exhausted }), values);
        }
        self.define_all(&self.c.received(label, &inst.results), &results);
    }

    fn divergent_passes(&mut self, inst: &Inst, header: &Loop, exit: Label, goals: &[Goal], mut state: Values) {
        let (label, length) = (header.label, state.len());
        let bounds = &inst.args[..header.bounds()];
        let is_counted = header.is_counted() && self.lanes.shapes.are_uniform(bounds);
        state.push(self.c.b.i64(0));
        let mut open = match is_counted {
            true => self.c.b.begin_loop(header.kind, &self.c.all(bounds), &state),
            false => self.c.b.begin_loop(LoopKind::Open, &[], &state),
        };
        open.header.id = header.id;
        let (carried, passes) = (Values::from_slice(self.unpack(goals, &open.carried[..length])), open.carried[length]);
        self.define_all(&self.c.receivers(label), &carried);
        if self.places.logs && !self.notes[header.id].is_brief {
            let most = self.c.b.i64(MOST_SPECULATIVE_PASSES);
            let is_patient = self.c.b.lt(passes, most);
            services::give_up_unless(self.c.b, is_patient);
        }
        // The mask is tested once after each time that it shrinks.
        let mut tested = self.lanes.mask();
        if is_counted {
            self.c.set(self.c.old[header.body].params[0], open.index());
        } else if header.is_counted() {
            self.drop_exhausted(inst, header, passes, &carried);
            self.leave_if_empty(exit, goals, &carried);
            tested = self.lanes.mask();
        }
        self.masked_region(header.body, |pass, _| {
            if pass.lanes.mask() != tested && !pass.lanes.waiting.contains_key(&Goal::Label(label)) {
                pass.leave_if_empty(exit, goals, &carried);
                tested = pass.lanes.mask();
            }
        });
        let (going_on, next) = self.release(Goal::Label(label), Shapes::is_uniform);
        self.lanes.mask = Some(going_on);
        if going_on != tested || going_on == open.carried[0] {
            self.leave_if_empty(exit, goals, &carried);
        }
        let mut state = self.pack(goals);
        state.extend(next.into_iter().chain([self.c.b.with_int(Binary::Add, passes, 1)]));
        self.c.b.jump(open.header.label, &state);
        let results = self.c.b.end_loop(open);
        if is_counted {
            self.c.b.jump(exit, &results[..length]);
        }
    }

    /// At the top of a loop whose bounds vary, sets the index and lets out the lanes that have reached their end.
    fn drop_exhausted(&mut self, inst: &Inst, header: &Loop, passes: Value, carried: &[Value]) {
        let index = match self.form(inst.args[0]) {
            Form::Uniform(start) => Form::Uniform(self.c.b.add(start, passes)),
            start => {
                let [start, passes] = [start, Form::Uniform(passes)].map(|form| self.widen(form));
                Form::Vector(self.c.b.add(start, passes))
            }
        };
        self.define(self.c.old[header.body].params[0], index);
        let (index, stop, mask) = (self.widen(index), self.vector(inst.args[1]), self.lanes.mask());
        let goes_on = self.c.b.lt(index, stop);
        let ends = self.c.b.not(goes_on);
        let leaving = self.c.b.and(mask, ends);
        self.arrive(Goal::Exhausted(header.label), leaving, self.forms_of(carried));
        self.lanes.mask = Some(self.c.b.and(mask, goes_on));
    }
}

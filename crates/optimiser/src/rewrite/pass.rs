//! The walk that copies a function, with a hook for each thing that a pass may want to do differently.

use std::ops::ControlFlow;

use carray_jit_ir::{Exit, Function, Inst, Label, Loop, LoopKind, Op, OpenLoop, RegionId, Value, Values};

use super::{Copier, ENDED, Flow, GO_ON, Types};

pub trait Pass<'a>: Sized {
    fn copier(&mut self) -> &mut Copier<'a>;

    /// Rewrites one instruction.
    fn inst(&mut self, inst: &'a Inst) -> Flow {
        self.copy(inst)
    }

    /// Rewrites an old region into the current one, which is new.
    fn region(&mut self, region: RegionId) {
        self.copy_region(region);
    }

    /// Ends the current region with a jump to an old label. The values are new.
    fn jump(&mut self, label: Label, values: Values) {
        let copier = self.copier();
        copier.b.jump(copier.label(label), &values);
    }

    /// The `id` of a loop's copy.
    fn loop_id(&mut self, header: &Loop) -> u32 {
        header.id
    }

    /// The new types that stand for an old receiver. A pass that splits values overrides this and the next two.
    fn split_type(&mut self, receiver: Value, types: &mut Types) {
        types.push(self.copier().old.ty(receiver));
    }

    /// The new values that take an old value to an old receiver.
    fn send(&mut self, value: Value, _receiver: Value, sent: &mut Values) {
        sent.push(self.copier().get(value));
    }

    /// Takes an old receiver's new values off the front of `arriving`.
    fn receive(&mut self, receiver: Value, arriving: &mut impl Iterator<Item = Value>) {
        self.copier().set(receiver, arriving.next().expect("a value for each receiver"));
    }

    fn run(&mut self) {
        self.region(Function::BODY);
    }

    fn copy_region(&mut self, region: RegionId) {
        if self.insts(region).is_continue() {
            self.exit(region);
        }
    }

    fn insts(&mut self, region: RegionId) -> Flow {
        let Copier { old, facts, .. } = *self.copier();
        for inst in facts.insts(old, region) {
            self.copier().b.set_site(inst.site.clone());
            self.inst(inst)?;
        }
        GO_ON
    }

    fn exit(&mut self, region: RegionId) {
        match &self.copier().old[region].exit {
            Exit::Jump(label, values) => {
                let values = self.send_all(*label, values);
                self.jump(*label, values);
            }
            Exit::Fail => self.copier().b.exit(Exit::Fail),
        }
    }

    /// The new values that take `values` to the live receivers of a label.
    fn send_all(&mut self, label: Label, values: &[Value]) -> Values {
        let copier = self.copier();
        if label == Function::RETURN {
            return copier.all(values);
        }
        let mut sent = Values::new();
        for (value, receiver) in copier.received(label, values).into_iter().zip(copier.receivers(label)) {
            self.send(value, receiver, &mut sent);
        }
        sent
    }

    fn receive_all(&mut self, receivers: &[Value], arriving: &[Value]) {
        let mut arriving = arriving.iter().copied();
        receivers.iter().for_each(|&receiver| self.receive(receiver, &mut arriving));
    }

    /// Gives a construct's live results their new values.
    fn finish_construct(&mut self, inst: &Inst, results: &[Value]) -> Flow {
        let live = self.copier().received(inst.op.label().expect("a construct"), &inst.results);
        self.receive_all(&live, results);
        GO_ON
    }

    /// The new types of what a jump to the label brings.
    fn types_at(&mut self, label: Label) -> Types {
        let copier = self.copier();
        if label == Function::RETURN {
            return copier.old.results.iter().map(|&scalar| scalar.into()).collect();
        }
        let mut types = Types::new();
        copier.receivers(label).into_iter().for_each(|receiver| self.split_type(receiver, &mut types));
        types
    }

    /// Rewrites one of the regions of the construct named `label` to run at this point, and gives the values with which
    /// it jumps to that label.
    fn splice(&mut self, region: RegionId, label: Label) -> ControlFlow<(), Values> {
        if self.copier().facts.is_reached_early(label) {
            let (types, new_label) = (self.types_at(label), self.copier().b.new_label());
            self.copier().set_label(label, new_label);
            let body = self.nested(|pass| pass.region(region));
            return ControlFlow::Continue(self.copier().b.push_block(new_label, body, &types));
        }
        self.insts(region)?;
        match &self.copier().old[region].exit {
            Exit::Jump(target, values) if *target == label => ControlFlow::Continue(self.send_all(label, values)),
            _ => {
                self.exit(region);
                ControlFlow::Break(())
            }
        }
    }

    /// Builds a new region for a construct that is about to be added.
    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> RegionId {
        let b = &mut *self.copier().b;
        let (new, site) = (b.new_region(), b.set_site(None));
        b.set_site(site.clone());
        let outer = b.switch_to(new);
        build(self);
        let b = &mut *self.copier().b;
        b.switch_to(outer);
        b.set_site(site);
        new
    }

    /// Builds an arm of a branch, in which its old condition is a constant.
    fn arm_knowing(&mut self, condition: Value, holds: bool, build: impl FnOnce(&mut Self)) -> RegionId {
        let copier = self.copier();
        let (tested, known) = (copier.get(condition), copier.b.boolean(holds));
        copier.set(condition, known);
        let arm = self.nested(build);
        self.copier().set(condition, tested);
        arm
    }

    /// `Builder::if_else`, for arms that need the whole pass.
    fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        match self.copier().b.integer(condition) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let (label, mut types) = (self.copier().b.new_label(), Types::new());
        let mut end = |pass: &mut Self, values: Values| {
            types = pass.copier().b.types(&values);
            pass.copier().b.jump(label, &values);
        };
        let then = self.nested(|pass| {
            let values = then(pass);
            end(pass, values);
        });
        let otherwise = self.nested(|pass| {
            let values = otherwise(pass);
            end(pass, values);
        });
        self.copier().b.push_if(condition, label, [then, otherwise], &types)
    }

    /// A new counted loop with this `id`. `body` gets the index and the carried values, and gives the next ones unless
    /// it ended the region.
    fn repeat(
        &mut self,
        id: u32,
        step: u32,
        bounds: [Value; 2],
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> ControlFlow<(), Values>,
    ) -> Values {
        let mut open = self.copier().b.begin_loop(LoopKind::Counted { step }, &bounds, initial);
        open.header.id = id;
        if let ControlFlow::Continue(next) = body(self, open.index(), &open.carried) {
            self.copier().b.jump(open.header.label, &next);
        }
        self.copier().b.end_loop(open)
    }

    /// Rewrites one pass of a counted loop to run at this point, and gives the next carried values.
    fn one_pass(&mut self, header: &Loop, index: Value, carried: &[Value]) -> ControlFlow<(), Values> {
        let copier = self.copier();
        copier.set(copier.old[header.body].params[0], index);
        let receivers = copier.receivers(header.label);
        self.receive_all(&receivers, carried);
        self.splice(header.body, header.label)
    }

    /// The new bounds of a loop, and the new first values of what it carries.
    fn loop_inputs(&mut self, inst: &Inst, header: &Loop) -> (Values, Values) {
        let (bounds, initial) = inst.args.split_at(header.bounds());
        (self.copier().all(bounds), self.send_all(header.label, initial))
    }

    /// Opens a loop like an old one, and names its label and parameters. It may carry more values, after the old ones.
    fn open_like(&mut self, inst: &Inst, header: &Loop, bounds: &[Value], initial: &[Value]) -> OpenLoop {
        let id = self.loop_id(header);
        let copier = self.copier();
        copier.b.set_site(inst.site.clone());
        let mut open = copier.b.begin_loop(header.kind, bounds, initial);
        open.header = Loop { label: open.header.label, body: open.header.body, id, ..*header };
        copier.set_label(header.label, open.header.label);
        if header.is_counted() {
            copier.set(copier.old[header.body].params[0], open.index());
        }
        let receivers = copier.receivers(header.label);
        self.receive_all(&receivers, &open.carried);
        open
    }

    /// Copies a loop with these bounds and first values, and gives its results.
    fn copy_loop(&mut self, inst: &Inst, header: &Loop, bounds: &[Value], initial: &[Value]) -> Values {
        if let &[start, stop] = bounds {
            let b = &*self.copier().b;
            if start == stop || b.integer(start).zip(b.integer(stop)).is_some_and(|(start, stop)| start >= stop) {
                return Values::from_slice(initial);
            }
        }
        let open = self.open_like(inst, header, bounds, initial);
        self.region(header.body);
        self.copier().b.end_loop(open)
    }

    fn copy(&mut self, inst: &'a Inst) -> Flow {
        let results = match inst.op {
            Op::Block { label, body } => self.splice(body, label)?,
            Op::If { label, then, otherwise } => {
                let condition = self.copier().get(inst.args[0]);
                match self.copier().b.integer(condition) {
                    Some(holds) => self.splice(if holds != 0 { then } else { otherwise }, label)?,
                    None => {
                        let (types, new_label) = (self.types_at(label), self.copier().b.new_label());
                        self.copier().set_label(label, new_label);
                        let arms = [then, otherwise]
                            .map(|arm| self.arm_knowing(inst.args[0], arm == then, |pass| pass.region(arm)));
                        self.copier().b.push_if(condition, new_label, arms, &types)
                    }
                }
            }
            Op::Loop(ref header) => {
                let (bounds, initial) = self.loop_inputs(inst, header);
                self.copy_loop(inst, header, &bounds, &initial)
            }
            _ => {
                let copier = self.copier();
                let args = copier.all(&inst.args);
                let results = copier.push_like(inst, &args);
                copier.set_all(&inst.results, &results);
                if matches!(inst.op, Op::Check(_)) && copier.b.integer(args[0]) == Some(0) {
                    copier.b.exit(Exit::Fail);
                    return ENDED;
                }
                return GO_ON;
            }
        };
        self.finish_construct(inst, &results)
    }
}

impl<'a> Pass<'a> for Copier<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        self
    }
}

/// Writes the `copier` method of a pass that keeps its copier in a field named `c`.
macro_rules! copier_field {
    () => {
        fn copier(&mut self) -> &mut $crate::rewrite::Copier<'a> {
            &mut self.c
        }
    };
}
pub(crate) use copier_field;

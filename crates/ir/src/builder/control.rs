//! Regions, jumps and the constructs that hold them: first piece by piece, then from closures.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Builder;
use crate::{Def, Exit, Fault, Label, Loop, LoopKind, Op, Region, RegionId, Scalar, Site, Type, Value, Values};

/// A loop whose body is being built. Dropping it abandons the loop.
pub struct OpenLoop {
    /// The label and body, and the marks that may be set before the loop ends.
    pub header: Loop,
    /// The body's parameters that hold the carried values.
    pub carried: Values,
    index: Option<Value>,
    args: Values,
    outer: RegionId,
    site: Option<Arc<Site>>,
}

impl OpenLoop {
    /// # Panics
    /// If the loop does not count.
    pub fn index(&self) -> Value {
        self.index.expect("a counted loop")
    }
}

impl Builder {
    pub fn new_label(&mut self) -> Label {
        self.function.labels += 1;
        Label(self.function.labels - 1)
    }

    /// An empty region for a construct that will be added to the current one. Until it gets a jump it ends in `Fail`.
    pub fn new_region(&mut self) -> RegionId {
        let region = Region {
            params: Values::new(),
            insts: Vec::new(),
            exit: Exit::Fail,
            parent: Some(self.current),
            depth: self[self.current].depth + 1,
            is_loop_body: false,
        };
        self.function.regions.push(region);
        RegionId(self.function.regions.len() as u32 - 1)
    }

    /// Sets the current region's exit.
    pub fn exit(&mut self, exit: Exit) {
        self.function.regions[self.current.index()].exit = exit;
    }

    pub fn jump(&mut self, label: Label, values: &[Value]) {
        self.exit(Exit::Jump(label, Values::from_slice(values)));
    }

    /// Fails the call unless `condition` holds. `values` go into the fault's message.
    pub fn check(&mut self, condition: Value, fault: impl Into<Arc<Fault>>, values: &[Value]) {
        let args: Values = std::iter::once(condition).chain(values.iter().copied()).collect();
        self.push(Op::Check(fault.into()), &args, &[]);
    }

    /// Fails the call, and ends the current region.
    pub fn fail(&mut self, fault: impl Into<Arc<Fault>>, values: &[Value]) {
        let never = self.boolean(false);
        self.check(never, fault, values);
        self.exit(Exit::Fail);
    }

    pub fn push_if(&mut self, condition: Value, label: Label, arms: [RegionId; 2], types: &[Type]) -> Values {
        self.push(Op::If { label, then: arms[0], otherwise: arms[1] }, &[condition], types)
    }

    pub fn push_block(&mut self, label: Label, body: RegionId, types: &[Type]) -> Values {
        self.push(Op::Block { label, body }, &[], types)
    }

    /// Opens a loop over the `I64`s `start..stop`, and makes its body current.
    pub fn begin_for(&mut self, start: Value, stop: Value, carried: &[Value]) -> OpenLoop {
        self.begin_loop(LoopKind::Counted { step: 1 }, &[start, stop], carried)
    }

    /// Opens a loop, and makes its body current. `bounds` is empty for an open one.
    pub fn begin_loop(&mut self, kind: LoopKind, bounds: &[Value], carried: &[Value]) -> OpenLoop {
        let (label, body) = (self.new_label(), self.new_region());
        let header = Loop { label, body, kind, licensed_fold: false, minor: false, id: 0 };
        let types = header.is_counted().then_some(Scalar::I64.into()).into_iter().chain(self.types(carried));
        let params: Values =
            (0..).zip(types).map(|(position, ty)| self.new_value(ty, Def::Param(body, position))).collect();
        let region = &mut self.function.regions[body.index()];
        (region.params, region.is_loop_body) = (params.clone(), true);
        OpenLoop {
            header,
            carried: Values::from_slice(&params[header.indices()..]),
            index: header.is_counted().then(|| params[0]),
            args: bounds.iter().chain(carried).copied().collect(),
            outer: self.switch_to(body),
            site: self.site.clone(),
        }
    }

    /// Adds the loop to the region in which it was opened, makes that current, and answers the loop's results.
    pub fn end_loop(&mut self, open: OpenLoop) -> Values {
        self.switch_to(open.outer);
        let types = if open.header.is_counted() { self.types(&open.carried) } else { SmallVec::new() };
        let site = self.set_site(open.site);
        let results = self.push(Op::Loop(open.header), &open.args, &types);
        self.set_site(site);
        results
    }

    pub fn types(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// `condition ? then : otherwise`, where only the chosen arm runs.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Builder) -> Values,
        otherwise: impl FnOnce(&mut Builder) -> Values,
    ) -> Values {
        match self.integer(condition) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let label = self.new_label();
        let (then, types) = self.arm(label, then);
        let (otherwise, _) = self.arm(label, otherwise);
        self.push_if(condition, label, [then, otherwise], &types)
    }

    /// Runs `body` where `condition` holds.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Builder)) {
        let then = |b: &mut Builder| {
            body(b);
            Values::new()
        };
        self.if_else(condition, then, |_| Values::new());
    }

    /// Jumps where `condition` holds, and otherwise goes on.
    pub fn jump_if(&mut self, condition: Value, target: Label, values: &[Value]) {
        self.exit_if(condition, |b| b.jump(target, values));
    }

    /// Where `condition` holds, runs `leave`, which sets its region's exit.
    pub fn exit_if(&mut self, condition: Value, leave: impl FnOnce(&mut Builder)) {
        let (label, then) = (self.new_label(), self.new_region());
        self.within(then, leave);
        let (otherwise, _) = self.arm(label, |_| Values::new());
        self.push_if(condition, label, [then, otherwise], &[]);
    }

    /// A block that `body` may leave early, by a jump to the label with values like those that it answers.
    pub fn block(&mut self, body: impl FnOnce(&mut Builder, Label) -> Values) -> Values {
        let label = self.new_label();
        let (region, types) = self.arm(label, |b| body(b, label));
        self.push_block(label, region, &types)
    }

    /// A loop over `start..stop`. `body` gets the index and the carried values, and answers the next ones.
    pub fn for_range(
        &mut self,
        start: Value,
        stop: Value,
        carried: &[Value],
        body: impl FnOnce(&mut Builder, Value, &[Value]) -> Values,
    ) -> Values {
        let open = self.begin_for(start, stop, carried);
        let next = body(self, open.index(), &open.carried);
        self.jump(open.header.label, &next);
        self.end_loop(open)
    }

    /// A loop over `start..stop` that carries nothing.
    pub fn for_each(&mut self, start: Value, stop: Value, body: impl FnOnce(&mut Builder, Value)) {
        self.for_range(start, stop, &[], |b, index, _| {
            body(b, index);
            Values::new()
        });
    }

    /// Runs `body` on the carried values while `condition` holds of them, and answers their last values.
    pub fn while_loop(
        &mut self,
        carried: &[Value],
        condition: impl FnOnce(&mut Builder, &[Value]) -> Value,
        body: impl FnOnce(&mut Builder, &[Value]) -> Values,
    ) -> Values {
        let (done, region) = (self.new_label(), self.new_region());
        self.within(region, |b| {
            let open = b.begin_loop(LoopKind::Open, &[], carried);
            let go_on = condition(b, &open.carried);
            let stop = b.not(go_on);
            b.jump_if(stop, done, &open.carried);
            let next = body(b, &open.carried);
            b.jump(open.header.label, &next);
            b.end_loop(open);
        });
        self.push_block(done, region, &self.types(carried))
    }

    fn arm(&mut self, label: Label, build: impl FnOnce(&mut Builder) -> Values) -> (RegionId, SmallVec<[Type; 4]>) {
        let region = self.new_region();
        let values = self.within(region, build);
        self.within(region, |b| b.jump(label, &values));
        (region, self.types(&values))
    }
}

//! Makes `next if c; rest` into `if c; else rest; end`, which can become a select, or be skipped when no lane takes it.

use std::ops::ControlFlow;

use carray_jit_ir::{Exit, Function, Inst, Label, Op, RegionId, Values};

use crate::rewrite::{Copier, ENDED, Flow, Pass, copier_field, rewrite};

/// A longer run of early exits stays as it is, so that regions do not nest without bound.
const MOST_LEVELS: u32 = 4;

pub fn nest_early_exits(function: &Function) -> Function {
    rewrite(function, |c| Nest { c }.run())
}

/// Whether the function has a branch of that form.
pub fn may_apply(function: &Function) -> bool {
    function.any(|inst| leaving_arm(function, inst).is_some())
}

/// The arm of a branch that jumps to where the region around the branch ends up anyway, and that label.
fn leaving_arm(function: &Function, inst: &Inst) -> Option<(usize, Label)> {
    let target = |region: RegionId| match function[region].exit {
        Exit::Jump(label, _) => Some(label),
        Exit::Fail => None,
    };
    let (Op::If { label, then, otherwise }, Some(goal)) = (&inst.op, target(inst.region)) else { return None };
    let arms = [target(*then), target(*otherwise)];
    (0..2).find(|&arm| arms[arm] == Some(goal) && arms[1 - arm] == Some(*label)).map(|arm| (arm, goal))
}

struct Nest<'a> {
    c: Copier<'a>,
}

impl<'a> Nest<'a> {
    /// Rewrites the rest of a region, and gives the values for its exit if an early one was folded into it.
    fn rest(&mut self, insts: &[&'a Inst], level: u32) -> ControlFlow<(), Option<Values>> {
        for (position, &inst) in insts.iter().enumerate() {
            self.c.b.set_site(inst.site.clone());
            let is_simple = inst.op.label().is_some_and(|label| !self.c.facts.is_reached_early(label));
            match leaving_arm(self.c.old, inst).filter(|_| is_simple && level < MOST_LEVELS) {
                Some((arm, goal)) => {
                    return ControlFlow::Continue(Some(self.fold(inst, arm, goal, &insts[position + 1..], level)));
                }
                None => self.copy(inst)?,
            }
        }
        ControlFlow::Continue(None)
    }

    fn fold(&mut self, inst: &'a Inst, leaving: usize, goal: Label, rest: &[&'a Inst], level: u32) -> Values {
        let (label, own) = (self.c.b.new_label(), inst.op.label().expect("a branch"));
        let regions: Vec<RegionId> = inst.op.regions().collect();
        let write_arm = |pass: &mut Self, arm: usize| {
            if arm == leaving {
                return pass.finish(regions[arm], &pass.kept(regions[arm]), label, MOST_LEVELS);
            }
            let results = pass.splice(regions[arm], own)?;
            pass.finish_construct(inst, &results)?;
            pass.finish(inst.region, rest, label, level + 1)
        };
        let arms = [0, 1].map(|arm| self.arm_knowing(inst.args[0], arm == 0, |pass| _ = write_arm(pass, arm)));
        let types = self.types_at(goal);
        self.c.b.push_if(self.c.get(inst.args[0]), label, arms, &types)
    }

    /// Rewrites the last instructions of a region, and sends the values of its exit to a new label.
    fn finish(&mut self, region: RegionId, insts: &[&'a Inst], label: Label, level: u32) -> Flow {
        let Exit::Jump(goal, values) = &self.c.old[region].exit else { unreachable!("the region jumps to the goal") };
        let values = self.rest(insts, level)?.unwrap_or_else(|| self.send_all(*goal, values));
        self.c.b.jump(label, &values);
        ENDED
    }

    fn kept(&self, region: RegionId) -> Vec<&'a Inst> {
        self.c.facts.insts(self.c.old, region).collect()
    }
}

impl<'a> Pass<'a> for Nest<'a> {
    copier_field!();

    fn region(&mut self, region: RegionId) {
        match (self.rest(&self.kept(region), 0), &self.c.old[region].exit) {
            (ControlFlow::Continue(Some(values)), Exit::Jump(goal, _)) => self.jump(*goal, values),
            (ControlFlow::Continue(_), _) => self.exit(region),
            _ => {}
        }
    }
}

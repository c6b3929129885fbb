//! The rules about regions, values and jumps. The walk keeps its own stack, since the nesting is not yet trusted.

use smallvec::SmallVec;

use super::{Height, MAX_CALL_DEPTH, MAX_NESTING, MAX_RANK, Verifier, VerifyError, Violation, require};
use crate::abi::PAYLOAD;
use crate::print::{ExitLine, InstLine};
use crate::{Callee, Def, Exit, Function, Inst, InstId, Label, Op, RegionId, Scalar, Stage, Type, Value};

type Types = SmallVec<[Type; 4]>;

#[derive(Clone, Copy)]
enum Step {
    /// A region, the construct that holds it, and whether control can get there.
    Enter(RegionId, InstId, bool),
    Begin(InstId, RegionId),
    /// An instruction whose regions have been walked, and whether control could get to it.
    End(InstId, bool),
    Leave(RegionId),
}

#[derive(Clone)]
enum Target {
    Unused,
    Open { expects: Types, is_reached: bool },
    Closed,
}

#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Hidden,
    Varying,
    /// The same throughout a call.
    Invariant,
}

struct Walk<'a> {
    function: &'a Function,
    stage: Stage,
    steps: Vec<Step>,
    values: Vec<Sight>,
    labels: Vec<Target>,
    entered: Vec<bool>,
    reachable: bool,
    height: Height,
    is_called: bool,
    has_computed_length: bool,
}

impl Verifier<'_> {
    pub(super) fn function(&mut self, function: &Function, callers: u32) -> Result<Height, VerifyError> {
        let error = |violation, place| VerifyError { function: function.name.clone(), violation, place };
        check_declarations(function, callers).map_err(|violation| error(violation, "the declarations".into()))?;
        let mut walk = Walk::new(function, self.stage, callers > 0);
        while let Some(step) = walk.steps.pop() {
            let done = match step {
                Step::Enter(region, holder, reachable) => walk.enter(region, holder, reachable),
                Step::Begin(id, region) => {
                    if let Op::Call(Callee::Function(callee)) = &function[id].op {
                        walk.reach(region, self.callee(callee, callers + 1)?);
                    }
                    walk.check_place(id, region)
                        .and_then(|()| self.operation(function, &function[id]))
                        .and_then(|()| walk.begin(id))
                }
                Step::End(id, reachable) => walk.end(id, reachable),
                Step::Leave(region) => walk.leave(region),
            };
            done.map_err(|violation| match step {
                Step::Enter(_, id, _) | Step::Begin(id, _) | Step::End(id, _) => {
                    error(violation, InstLine(function, &function[id]).to_string())
                }
                Step::Leave(region) => error(violation, ExitLine(function, &function[region].exit).to_string()),
            })?;
        }
        Ok(walk.height)
    }

    fn callee(&mut self, callee: &Function, callers: u32) -> Result<Height, VerifyError> {
        if let Some(&height) = self.callees.get(&std::ptr::from_ref(callee)) {
            return Ok(height);
        }
        let height = self.function(callee, callers)?;
        self.callees.insert(callee, height);
        Ok(height)
    }
}

fn check_declarations(function: &Function, callers: u32) -> Result<(), Violation> {
    require(callers <= MAX_CALL_DEPTH, Violation::TooDeep)?;
    require(callers == 0 || function.operands.is_empty(), Violation::CalleeOperands)?;
    require(function.results.len() <= PAYLOAD, Violation::Payload)?;
    let passes_array = function.arguments.iter().chain(&function.results).any(|&scalar| scalar == Scalar::Array);
    let ranks_fit = function
        .operands
        .iter()
        .all(|operand| usize::from(operand.rank) <= if operand.walked || operand.licensed_sum { 0 } else { MAX_RANK });
    require(!passes_array && ranks_fit, Violation::Declaration)
}

impl<'a> Walk<'a> {
    fn new(function: &'a Function, stage: Stage, is_called: bool) -> Walk<'a> {
        let sight = |value: Value| match function[value].def {
            Def::Result(..) | Def::Param(..) => Sight::Hidden,
            Def::Context if stage == Stage::Typed => Sight::Hidden,
            Def::Const(_) if function.scalar(value) == Scalar::Array => Sight::Hidden,
            _ => Sight::Invariant,
        };
        let mut walk = Walk {
            function,
            stage,
            steps: Vec::new(),
            values: function.values().map(sight).collect(),
            labels: vec![Target::Unused; function.label_count()],
            entered: vec![false; function.region_count()],
            reachable: true,
            height: Height::default(),
            is_called,
            has_computed_length: false,
        };
        let expects = function.results.iter().map(|&scalar| scalar.into()).collect();
        walk.labels[Function::RETURN.index()] = Target::Open { expects, is_reached: false };
        walk.schedule(Function::BODY);
        walk
    }

    fn schedule(&mut self, region: RegionId) {
        self.entered[region.index()] = true;
        self.steps.push(Step::Leave(region));
        self.steps.extend(self.function[region].insts.iter().rev().map(|&id| Step::Begin(id, region)));
    }

    fn reach(&mut self, region: RegionId, callee: Height) {
        self.height.regions = self.height.regions.max(self.function[region].depth + 1 + callee.regions);
        self.height.calls = self.height.calls.max(1 + callee.calls);
    }

    fn enter(&mut self, id: RegionId, holder: InstId, reachable: bool) -> Result<(), Violation> {
        let (region, holder) = (&self.function[id], &self.function[holder]);
        let is_loop = matches!(holder.op, Op::Loop(_));
        let belongs = region.parent == Some(holder.region) && region.is_loop_body == is_loop;
        require(belongs && !self.entered[id.index()], Violation::Misplaced)?;
        self.height.regions = self.height.regions.max(region.depth);
        require(region.depth <= MAX_NESTING, Violation::TooDeep)?;
        self.show(&region.params, Sight::Varying);
        self.reachable = reachable;
        self.schedule(id);
        Ok(())
    }

    /// Whether everything that an instruction names exists, so that the rest may look at it.
    fn check_place(&self, id: InstId, region: RegionId) -> Result<(), Violation> {
        let inst = &self.function[id];
        let has_regions = inst.op.regions().all(|region| region.index() < self.entered.len());
        require(inst.region == region && has_regions, Violation::Misplaced)?;
        require(self.height.regions <= MAX_NESTING && self.height.calls <= MAX_CALL_DEPTH, Violation::TooDeep)?;
        self.check_visible(&inst.args)
    }

    fn begin(&mut self, id: InstId) -> Result<(), Violation> {
        let inst = &self.function[id];
        self.steps.push(Step::End(id, self.reachable));
        let Some(label) = inst.op.label() else { return self.check_lengths(inst) };
        let carried = if let Op::Loop(header) = inst.op { &inst.args[header.bounds()..] } else { &inst.results };
        let expects = self.types(carried);
        match self.labels.get_mut(label.index()) {
            Some(target @ Target::Unused) => *target = Target::Open { expects, is_reached: false },
            _ => return Err(Violation::SharedLabel),
        }
        let decided = if matches!(inst.op, Op::If { .. }) { self.function.integer(inst.args[0]) } else { None };
        for (skipped_on, region) in (0..).zip(inst.op.regions()) {
            self.steps.push(Step::Enter(region, id, self.reachable && decided != Some(skipped_on)));
        }
        Ok(())
    }

    fn check_lengths(&mut self, inst: &Inst) -> Result<(), Violation> {
        match inst.op {
            Op::Local(_) if self.stage == Stage::Typed => {
                require(self.are_invariant(&inst.args), Violation::VaryingLength)?;
                self.has_computed_length |= inst.args.iter().any(|&length| self.function.constant(length).is_none());
            }
            Op::Call(Callee::Itself) => self.is_called = true,
            _ => {}
        }
        require(!(self.is_called && self.has_computed_length), Violation::VaryingLength)
    }

    fn end(&mut self, id: InstId, was_reachable: bool) -> Result<(), Violation> {
        let inst = &self.function[id];
        let target = inst.op.label().map(|label| std::mem::replace(&mut self.labels[label.index()], Target::Closed));
        self.reachable = match (&inst.op, target) {
            (Op::Loop(header), _) => was_reachable && header.is_counted(),
            (_, Some(Target::Open { is_reached, .. })) => is_reached,
            (Op::Check(_), _) => was_reachable && self.function.integer(inst.args[0]) != Some(0),
            _ => was_reachable,
        };
        let is_invariant = inst.op.is_pure() && self.are_invariant(&inst.args);
        self.show(&inst.results, if is_invariant { Sight::Invariant } else { Sight::Varying });
        Ok(())
    }

    fn leave(&mut self, id: RegionId) -> Result<(), Violation> {
        let region = &self.function[id];
        match &region.exit {
            Exit::Jump(label, values) => self.jump(*label, values)?,
            Exit::Fail => require(self.stage != Stage::Typed || !self.reachable, Violation::FallsThrough)?,
        }
        self.show(&region.params, Sight::Hidden);
        for &inst in &region.insts {
            self.show(&self.function[inst].results, Sight::Hidden);
        }
        Ok(())
    }

    fn jump(&mut self, label: Label, values: &[Value]) -> Result<(), Violation> {
        self.check_visible(values)?;
        let given = self.types(values);
        let Some(Target::Open { expects, is_reached }) = self.labels.get_mut(label.index()) else {
            return Err(Violation::StrayJump);
        };
        *is_reached |= self.reachable;
        require(given == *expects, Violation::JumpTypes)
    }

    fn check_visible(&self, values: &[Value]) -> Result<(), Violation> {
        let is_visible = |value: &Value| self.values.get(value.index()).is_some_and(|&sight| sight != Sight::Hidden);
        require(values.iter().all(is_visible), Violation::Undefined)
    }

    fn are_invariant(&self, values: &[Value]) -> bool {
        values.iter().all(|value| self.values[value.index()] == Sight::Invariant)
    }

    fn show(&mut self, values: &[Value], sight: Sight) {
        values.iter().for_each(|value| self.values[value.index()] = sight);
    }

    fn types(&self, values: &[Value]) -> Types {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }
}

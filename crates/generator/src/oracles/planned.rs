//! A call's plan, made without the engine: for the C view, for other processors, and for listings.

use carray_jit::ir::{self, CView, Machine};
use carray_jit::{Effort, RawArray, broadcast};
use carray_jit_codegen_cranelift::Generator;
use carray_jit_optimiser::{Plan, Study, over_cells};

use super::{Oracle, Trial};
use crate::case::Case;

const OTHER_TARGETS: [&str; 2] = ["aarch64-unknown-linux-gnu", "aarch64-apple-darwin"];

/// What an explanation can say of a loop.
const SCHEDULES: [&str; 6] = ["vectorised", "threaded", "tiled", "reduced", "replayed", "unrolled"];

pub struct Planned {
    study: Study,
    plan: Plan,
}

/// The words of a call. The walked operands have the shape to which they broadcast.
pub fn frame(declared: &[ir::Operand], arguments: &[u64], operands: &[RawArray]) -> Vec<u64> {
    let walked = declared.iter().zip(operands).filter(|(declared, _)| declared.walked);
    let shape = broadcast(walked.map(|(_, operand)| operand.lengths)).expect("shapes that agree");
    let mut frame = arguments.to_vec();
    for (declared, operand) in declared.iter().zip(operands) {
        let lengths = if declared.walked { &shape } else { operand.lengths };
        frame.push(operand.address as u64);
        frame.extend(lengths.iter().map(|&length| length as u64));
        let is_walked_along = |&axis: &usize| operand.lengths.get(axis).is_some_and(|&length| length != 1);
        frame.extend(
            (0..lengths.len()).map(|axis| if is_walked_along(&axis) { operand.strides[axis] as u64 } else { 0 }),
        );
    }
    frame
}

impl Planned {
    /// `None` if the call is refused.
    pub fn new(case: &mut Case, effort: Effort) -> Result<Option<Planned>, String> {
        let (function, rank) = (case.kernel.function.clone(), case.walked_shape().len());
        let study = Study::new(&if rank > 0 { over_cells(&function, rank) } else { function.clone() });
        let (mut plan, mut is_planned) = (Plan::default(), false);
        case.run(|arguments, operands| {
            let memory: Vec<_> = operands.iter().map(|operand| operand.memory).collect();
            is_planned =
                study.plan(&frame(&function.operands, arguments, operands), &memory, effort, &mut plan).is_ok();
            Ok(None)
        })?;
        Ok(is_planned.then_some(Planned { study, plan }))
    }

    pub fn c_source(&self, symbol: &str, source: &str) -> String {
        CView { function: &self.study.as_run(&self.plan), symbol, origin: "generated.rb:1", source, prototype: None }
            .to_string()
    }

    pub fn listing(&self) -> String {
        let machine = Machine { complete: Generator::host().expect("a supported processor").target(), wide: None };
        let (program, explanation) = self.study.schedule(&self.plan, &machine);
        format!("{explanation}\n{}\n{program}", self.study.as_run(&self.plan))
    }

    fn compile_for(&self, target: &str) -> Result<String, String> {
        let generator = Generator::named(target).map_err(|error| error.to_string())?;
        let (program, explanation) =
            self.study.schedule(&self.plan, &Machine { complete: generator.target(), wide: None });
        ir::verify_program(&program).map_err(|error| error.to_string())?;
        generator.compile(&program, |_| None).map_err(|error| error.to_string())?;
        Ok(explanation.to_string())
    }
}

impl Trial {
    pub(super) fn check_targets(&mut self) {
        let Ok(Some(planned)) = Planned::new(&mut self.case, Effort::Full) else { return };
        for target in OTHER_TARGETS {
            match planned.compile_for(target) {
                Ok(explanation) if target == OTHER_TARGETS[0] => {
                    SCHEDULES
                        .iter()
                        .for_each(|schedule| self.mark(schedule, explanation.contains(&format!(" {schedule}"))));
                }
                Ok(_) => {}
                Err(error) => self.report(Oracle::Targets, format!("for {target}, {error}")),
            }
        }
    }
}

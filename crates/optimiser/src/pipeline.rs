//! The order of the passes.

use carray_jit_ir::{Access, Function, Inst, Machine, Op, Program, Routine, Target, verify_program};

use crate::analysis::aliasing::Aliasing;
use crate::explain::Explanation;
use crate::legalise::legalise;
use crate::lower::places::Places;
use crate::lower::{Convention, Tables, lower};
use crate::notes::Notes;
use crate::passes::simplify::{Stage, simplify};
use crate::passes::{
    bind, chains, inline, interchange, jam, narrow, nest, privatise, regroup, renumber_loops, tally, unroll,
};
use crate::schedule::{self, outline};
use crate::study::{Effort, LoopPlan, Plan, Study, Trips};
use crate::vector;

/// A kernel on its way, with what the passes know about it.
struct Kernel {
    function: Function,
    aliasing: Aliasing,
    places: Places,
    notes: Notes,
}

const NOTHING_KNOWN: LoopPlan = LoopPlan { trips: Trips::Unknown, is_brief: false };

impl Study {
    /// The program for the calls that have this plan.
    pub fn schedule(&self, plan: &Plan, machine: &Machine) -> (Program, Explanation) {
        let is_plain = plan.is_short || plan.effort == Effort::Scalar;
        let Kernel { mut function, aliasing, places, mut notes } = self.settle(plan, is_plain);
        if !plan.is_short {
            if unroll::may_apply(&function, &notes) {
                function = unroll::unroll(&function, &mut notes);
            }
            if !is_plain {
                function = tally::share_tallies(&function, &aliasing, &mut notes, plan.effort).unwrap_or(function);
            }
            // Straight code that reads nothing that it writes has no more to gain.
            if function.any(|inst| matches!(inst.op, Op::If { .. } | Op::Load(Access { frozen: false, .. }))) {
                function = simplify(&function, &aliasing, Stage::Late);
                function = simplify(&function, &aliasing, Stage::Final(&notes));
            }
        }
        let mut tasks = Vec::new();
        if !is_plain {
            if interchange::may_apply(&function) {
                function = interchange::interchange(&function, &aliasing, &places, &notes);
            }
            function = renumber_loops(&function, |id| notes.derive_for_schedule(id));
            schedule::decide(&function, &aliasing, &places, machine, plan.effort, &mut notes);
            if notes.iter().any(|note| note.schedule.lanes > 0) {
                if narrow::may_apply(&function) {
                    function = narrow::narrow(&function, |header| notes[header.id].schedule.lanes > 0);
                }
                schedule::choose_lanes(&function, &places, machine, &mut notes);
            }
            function = outline::outline_tasks(&function, &places, machine, &notes, &mut tasks);
        }

        let mut tables = Tables::after(1 + tasks.len());
        let mut routines =
            vec![finish_routine(&function, &places, &notes, Convention::Entry, &machine.complete, &mut tables)];
        for task in tasks {
            let target = machine.wide.as_ref().filter(|_| task.is_wide).unwrap_or(&machine.complete);
            let routine = finish_routine(&task.function, &task.places, &notes, Convention::Task, target, &mut tables);
            routines.push(Routine { is_wide: task.is_wide, ..routine });
        }
        while let Some(callee) = tables.callee_for(routines.len()) {
            let mut notes = Notes::new([NOTHING_KNOWN].into_iter());
            let function = renumber_loops(&inline::expand_callee(&callee), |_| notes.derive(0, |_| {}));
            let function = simplify(&function, &Aliasing::Unknown, Stage::Late);
            routines.push(finish_routine(
                &function,
                &Places::default(),
                &notes,
                Convention::Callee,
                &machine.complete,
                &mut tables,
            ));
        }
        let fallback = if plan.is_short { "one lane, because the call is short" } else { "one lane" };
        let program = tables.into_program(routines);
        debug_assert_eq!(verify_program(&program), Ok(()), "{program}");
        (program, Explanation::new(&self.survey, &notes, fallback))
    }

    /// The typed IR of the calls that have this plan, with its sums grouped as they run.
    pub fn as_run(&self, plan: &Plan) -> Function {
        self.settle(plan, true).function
    }

    /// Applies the plan and the licences, after which the answer is fixed.
    fn settle(&self, plan: &Plan, only_inexact: bool) -> Kernel {
        let (mut function, aliasing) = bind::bind(self, plan);
        let places = Places::planned(&function, plan);
        let unplanned = LoopPlan { is_brief: true, ..NOTHING_KNOWN };
        let mut notes =
            Notes::new((0..self.survey.loops.len()).map(|position| *plan.loops.get(position).unwrap_or(&unplanned)));
        if !plan.is_short && nest::may_apply(&function) {
            function = nest::nest_early_exits(&function);
        }
        function = simplify(&function, &aliasing, Stage::Early);
        if !plan.is_short && privatise::may_apply(&function, &self.uses) {
            function = privatise::privatise(&function, &aliasing);
        }
        if notes.iter().any(|note| note.is_long) && regroup::may_apply(&function) {
            function = simplify(&function, &aliasing, Stage::Early);
            function = regroup::regroup(&function, &aliasing, &places, &mut notes, only_inexact);
        }
        if function.any(|inst| matches!(inst.op, Op::Loop(header) if header.licensed_fold)) {
            function = chains::split_folds(&function, &mut notes);
        }
        Kernel { function, aliasing, places, notes }
    }
}

fn finish_routine(
    function: &Function,
    places: &Places,
    notes: &Notes,
    convention: Convention,
    target: &Target,
    tables: &mut Tables,
) -> Routine {
    let is_jammed = |inst: &Inst| matches!(inst.op, Op::Loop(header) if notes[header.id].schedule.jam > 0);
    let jammed = function.any(is_jammed).then(|| jam::jam(function, notes));
    let addressed = vector::vectorise(jammed.as_ref().unwrap_or(function), places, notes);
    let lowered = lower(&addressed, places, notes, convention, tables);
    Routine { function: legalise(&lowered, target), is_task: convention != Convention::Callee, is_wide: false }
}

//! Inlines written functions, a recursive one into itself, and checks every subscript on the way.

use std::ops::ControlFlow;
use std::sync::Arc;

use carray_jit_ir::{Builder, Callee, Function, Inst, Op, Value, Values};

use super::bounds::check_subscripts;
use crate::analysis::facts::Facts;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, finish, rewrite_with};

/// Past this many instructions, calls stay calls.
const MOST_INSTS: usize = 20_000;
/// Or past this depth of regions.
const MOST_DEPTH: u32 = 200;
/// A recursive function is inlined into itself while it stays under this size.
const RECURSIVE_INSTS: usize = 180;
const MOST_LEVELS: u32 = 4;

/// A kernel, with the functions that it calls inlined. Recursive ones stay calls.
pub fn expand_calls(function: &Function) -> Function {
    let facts = Facts::with_accesses(function);
    if self_calls(function) > 0 {
        // The entry cannot be called again, so it hands over to a routine that can.
        let callee = Callee::Function(Arc::new(function.clone()));
        return rewrite_with(function, &facts, |c| {
            let arguments: Values = (0..function.arguments.len()).map(|position| c.b.argument(position)).collect();
            let results = c.b.call(callee, &arguments, &function.results);
            c.b.jump(Function::RETURN, &results);
        });
    }
    rewrite_with(function, &facts, |c| Inline { c, itself: None, levels: 0 }.run())
}

/// The body of a called function's own routine.
pub fn expand_callee(callee: &Arc<Function>) -> Function {
    let mut b = Builder::sharing(callee.name.clone());
    let arguments: Vec<_> = callee.arguments.iter().map(|&scalar| b.add_argument(scalar)).collect();
    let (size, calls) = (callee.inst_count(), self_calls(callee));
    let size_at = |levels: u32| {
        (0..=levels).map(|level| size.saturating_mul(calls.saturating_pow(level))).fold(0, usize::saturating_add)
    };
    let levels = (0..=MOST_LEVELS).rev().find(|&levels| size_at(levels) <= RECURSIVE_INSTS).unwrap_or(0);
    if let ControlFlow::Continue(results) = inline(&mut b, callee, &arguments, levels) {
        b.jump(Function::RETURN, &results);
    }
    finish(b, &callee.results)
}

fn self_calls(function: &Function) -> usize {
    let mut count = 0;
    function.walk(Function::BODY, &mut |_, inst| count += usize::from(inst.op == Op::Call(Callee::Itself)));
    count
}

fn inline(b: &mut Builder, callee: &Arc<Function>, arguments: &[Value], levels: u32) -> ControlFlow<(), Values> {
    let facts = Facts::with_accesses(callee);
    let mut c = Copier::new(callee, &facts, b);
    c.set_inputs(arguments, &[]);
    Inline { c, itself: Some(callee), levels }.splice(Function::BODY, Function::RETURN)
}

struct Inline<'a> {
    c: Copier<'a>,
    /// The function being copied, if it is a callee.
    itself: Option<&'a Arc<Function>>,
    /// How many more times it may be inlined into itself.
    levels: u32,
}

impl<'a> Pass<'a> for Inline<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let (callee, levels) = match (&inst.op, self.itself) {
            (Op::Call(Callee::Function(callee)), _) => (callee, (self_calls(callee) == 0).then_some(0)),
            (Op::Call(Callee::Itself), Some(itself)) => (itself, self.levels.checked_sub(1)),
            _ => {
                check_subscripts(&mut self.c, inst);
                return self.copy(inst);
            }
        };
        let (arguments, b) = (self.c.all(&inst.args), &mut *self.c.b);
        let results = match levels.filter(|_| b.inst_count() < MOST_INSTS && b[b.current()].depth < MOST_DEPTH) {
            Some(levels) => inline(b, callee, &arguments, levels)?,
            None => b.call(Callee::Function(callee.clone()), &arguments, &callee.results),
        };
        self.c.set_all(&inst.results, &results);
        GO_ON
    }
}

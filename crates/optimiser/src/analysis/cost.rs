//! Rough cycle counts for a current core. They choose between schedules, and never change an answer.

use carray_jit_ir::{Binary, Cast, Compare, Exit, Function, Inst, Loop, Op, Scalar, Unary, Value};
use rustc_hash::FxHashMap;

use super::facts::Facts;

/// The cycles that an instruction occupies in one lane, without those of its regions.
pub fn cycles(function: &Function, inst: &Inst) -> f64 {
    match inst.op {
        Op::Libm(libm) => 30.0 * libm.element.parts() as f64,
        Op::Call(_) | Op::CallForeign(_) => 30.0,
        Op::Print(_) => 2000.0,
        Op::Binary(Binary::FloorDiv | Binary::FloorMod | Binary::DivUnsigned) => {
            if function.constant(inst.args[1]).is_some() { 2.5 } else { 10.0 }
        }
        Op::Binary(Binary::Div) => 4.5,
        Op::Unary(Unary::Sqrt) => 8.0,
        Op::Store(_) | Op::Write(_) | Op::If { .. } | Op::Select => 1.0,
        Op::Load(_) | Op::Read(_) => 0.5 * inst.results.len() as f64,
        Op::Check(_) => 0.5,
        Op::Cast(_) if changes_kind(function, inst) => 1.0,
        Op::Local(_) | Op::Dim(_) | Op::AddressOf | Op::Block { .. } => 0.0,
        _ => 0.35,
    }
}

/// Whether a branch is taken only where a NaN has turned up, as for the repair of a complex product.
pub fn is_rare(function: &Function, inst: &Inst) -> bool {
    let test =
        inst.args.first().filter(|_| matches!(inst.op, Op::If { .. })).and_then(|&condition| function.maker(condition));
    test.is_some_and(|test| test.op == Op::Compare(Compare::Ne) && test.args[0] == test.args[1])
}

/// Whether a cast goes between an integer and a float.
fn changes_kind(function: &Function, inst: &Inst) -> bool {
    inst.op != Op::Cast(Cast::Bits)
        && function.scalar(inst.args[0]).is_float() != function.scalar(inst.results[0]).is_float()
}

/// Whether vector code does the instruction one lane at a time, or nearly as slowly.
pub fn is_by_lane(function: &Function, inst: &Inst) -> bool {
    let is_wide = || function.scalar(inst.results[0]) == Scalar::I64;
    match inst.op {
        Op::Libm(_) | Op::CallForeign(_) | Op::Read(_) | Op::Unary(Unary::LeadingZeros) => true,
        Op::Binary(Binary::FloorDiv | Binary::FloorMod | Binary::DivUnsigned) => {
            function.constant(inst.args[1]).is_none()
        }
        Op::Binary(Binary::MulHigh) => is_wide(),
        _ => false,
    }
}

/// The cycles from an instruction's arguments to its result.
fn latency(function: &Function, inst: &Inst) -> f64 {
    let is_real = inst.results.first().is_some_and(|&result| function.scalar(result).is_float());
    match inst.op {
        Op::Load(_) | Op::Read(_) | Op::If { .. } | Op::Block { .. } => 5.0,
        Op::Binary(Binary::Mul) => 3.0,
        // Calls hardly overlap, so lanes hide none of their wait.
        Op::Libm(_) | Op::Call(_) | Op::CallForeign(_) => cycles(function, inst),
        _ if is_real || cycles(function, inst) > 0.5 => (2.5 * cycles(function, inst)).max(3.0),
        _ => 1.0,
    }
}

/// The cycles that one pass of a loop must wait for the values carried from the last.
pub fn recurrence(function: &Function, facts: &Facts, header: &Loop) -> f64 {
    let mut ready: FxHashMap<Value, f64> =
        facts.receivers(function, header.label).iter().map(|&value| (value, 0.0)).collect();
    let latest = |ready: &FxHashMap<Value, f64>, values: &[Value]| {
        values.iter().filter_map(|value| ready.get(value).copied()).reduce(f64::max)
    };
    facts.walk(function, header.body, &mut |inst| {
        if let Some(start) = latest(&ready, &inst.args) {
            ready.extend(inst.results.iter().map(|&result| (result, start + latency(function, inst))));
        }
    });
    let arrivals = facts.sources(header.label).iter().filter_map(|&source| match &function[source].exit {
        Exit::Jump(_, values) => latest(&ready, values),
        Exit::Fail => None,
    });
    arrivals.fold(0.0, f64::max)
}

//! Finds what a loop only accumulates into: sums, flags, extremes and last values, in cells or in carried values.

mod followers;
mod tracer;

use carray_jit_ir::{Binary, Def, Function, Inst, Loop, Op, Scalar, Value, Values};

use super::aliasing::{Aliasing, Touch};
use super::facts::Facts;
use tracer::Tracer;

/// A loop is searched for this many accumulators.
const MOST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `Add`, `And`, `Or` or `Xor`.
    Fold(Binary),
    /// `Min` or `Max`, where the earlier of two equal values stays.
    Extreme { op: Binary, is_followed: bool },
    /// It takes a new value whenever the extreme with this holder moves, as the position of a maximum does.
    Follower(Value),
    /// It is only stored to; `always` if by every pass.
    Last { always: bool },
}

#[derive(Clone, Debug)]
pub struct Accumulator {
    /// An array, or a carried parameter.
    pub holder: Value,
    /// The cell, for an array.
    pub subscripts: Option<Values>,
    pub scalar: Scalar,
    pub kind: Kind,
}

impl Accumulator {
    /// Whether regrouping it changes the answer, which only a licensed sum may.
    pub fn is_inexact(&self) -> bool {
        self.scalar.is_float() && matches!(self.kind, Kind::Fold(_))
    }
}

/// A fixed cell that a loop stores to, or a value that it carries.
#[derive(Clone)]
struct Candidate {
    holder: Value,
    subscripts: Option<Values>,
    scalar: Scalar,
}

impl Candidate {
    fn of_kind(&self, kind: Kind) -> Accumulator {
        Accumulator { holder: self.holder, subscripts: self.subscripts.clone(), scalar: self.scalar, kind }
    }
}

/// The accumulators of a counted loop, each extreme ahead of its followers.
pub fn accumulators(function: &Function, facts: &Facts, aliasing: &Aliasing, header: &Loop) -> Vec<Accumulator> {
    let candidates = candidates(function, facts, aliasing, header);
    let (mut alone, mut groups) = (Vec::new(), Vec::new());
    for candidate in &candidates {
        let mut tracer = Tracer::new(function, facts, header, candidate);
        match (tracer.kind(), tracer.moves) {
            (Some(kind), None) => alone.push(candidate.of_kind(kind)),
            (Some(Kind::Extreme { op, .. }), Some(_)) => {
                let Some(followers) = followers::of(&tracer, &candidates) else { continue };
                groups.push(candidate.of_kind(Kind::Extreme { op, is_followed: true }));
                groups.extend(followers.iter().map(|follower| follower.of_kind(Kind::Follower(candidate.holder))));
            }
            _ => {}
        }
    }
    let may_regroup = |found: &Accumulator| match function[found.holder].def {
        Def::Operand(slot) if function.operands[slot as usize].licensed_sum => true,
        _ => !found.is_inexact(),
    };
    alone.retain(|found| may_regroup(found) && groups.iter().all(|grouped| grouped.holder != found.holder));
    groups.into_iter().chain(alone).collect()
}

fn candidates(function: &Function, facts: &Facts, aliasing: &Aliasing, header: &Loop) -> Vec<Candidate> {
    let is_invariant = |&value: &Value| !function.encloses(header.body, function.home(value));
    let mut cells: Vec<Touch> = Vec::new();
    facts.walk(function, header.body, &mut |inst| {
        let is_new = |touch: &Touch| cells.len() < MOST && cells.iter().all(|cell| cell.array != touch.array);
        let is_fixed = |touch: &Touch| is_invariant(&touch.array) && touch.subscripts.iter().all(is_invariant);
        let found =
            Touch::of(function, inst).filter(|touch| touch.stored.len() == 1 && is_fixed(touch) && is_new(touch));
        cells.extend(found);
    });
    let is_reached_otherwise = |array| {
        let overlaps =
            |inst: &Inst| Touch::of(function, inst).is_some_and(|touch| aliasing.overlap(function, array, touch.array));
        facts.any(function, header.body, &overlaps)
            || facts.any(function, Function::BODY, &|inst| {
                inst.op == Op::AddressOf && (inst.args[0] == array || aliasing.overlap(function, array, inst.args[0]))
            })
    };
    let in_cells = cells.into_iter().filter(|cell| cell.speculable && !is_reached_otherwise(cell.array));
    let in_cells = in_cells.map(|cell| Candidate {
        holder: cell.array,
        subscripts: Some(Values::from_slice(cell.subscripts)),
        scalar: function.scalar(cell.stored[0]),
    });
    let carried = facts.receivers(function, header.label).iter().filter(|&&value| facts.is_live(value)).take(MOST);
    in_cells
        .chain(carried.map(|&holder| Candidate { holder, subscripts: None, scalar: function.scalar(holder) }))
        .collect()
}

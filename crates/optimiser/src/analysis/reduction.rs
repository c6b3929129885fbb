//! Finds what a loop only accumulates into: sums, flags, extremes and last values, in cells or in carried values.

use carray_jit_ir::{Binary, Compare, Def, Exit, Function, Inst, Loop, Op, RegionId, Scalar, Unary, Value, Values};
use rustc_hash::FxHashSet;

use super::aliasing::{Aliasing, Touch};
use super::facts::Facts;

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

/// The accumulators of a counted loop, each extreme ahead of its followers.
pub fn accumulators(function: &Function, facts: &Facts, aliasing: &Aliasing, header: &Loop) -> Vec<Accumulator> {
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
    let in_cells =
        in_cells.map(|cell| (cell.array, Some(Values::from_slice(cell.subscripts)), function.scalar(cell.stored[0])));
    let carried = facts.receivers(function, header.label).iter().filter(|&&value| facts.is_live(value)).take(MOST);
    let candidates: Vec<_> = in_cells.chain(carried.map(|&value| (value, None, function.scalar(value)))).collect();
    let tracer = |position: usize| {
        Tracer::new(function, facts, header, candidates[position].0, candidates[position].1.as_deref())
    };
    let accumulator = |position: usize, kind| {
        let (holder, subscripts, scalar) = candidates[position].clone();
        Accumulator { holder, subscripts, scalar, kind }
    };
    let (mut alone, mut groups) = (Vec::new(), Vec::new());
    for (position, candidate) in candidates.iter().enumerate() {
        let mut leader = tracer(position);
        match (leader.kind(candidate.2), leader.moves, leader.moving_condition()) {
            (Some(kind), None, _) => alone.push(accumulator(position, kind)),
            (Some(Kind::Extreme { op, .. }), _, Some((moves, region))) => {
                let follows = |other: usize| {
                    let (.., used) =
                        tracer(other).taking_condition().filter(|found| (found.0, found.1) == (moves, region))?;
                    Some((other, used))
                };
                let followers: Vec<(usize, Value)> = (0..candidates.len()).filter_map(follows).collect();
                if is_used_only_by(facts, moves, followers.iter().map(|follower| follower.1).collect()) {
                    groups.push(accumulator(position, Kind::Extreme { op, is_followed: true }));
                    groups
                        .extend(followers.iter().map(|follower| accumulator(follower.0, Kind::Follower(candidate.0))));
                }
            }
            _ => {}
        }
    }
    let is_licensed = |holder: Value| matches!(function[holder].def, Def::Operand(slot) if function.operands[slot as usize].licensed_sum);
    alone.retain(|found| {
        groups.iter().all(|grouped| grouped.holder != found.holder)
            && (!found.is_inexact() || is_licensed(found.holder))
    });
    groups.into_iter().chain(alone).collect()
}

/// Whether `uses`, each of the condition or of its opposite, are all that there are of either.
fn is_used_only_by(facts: &Facts, condition: Value, mut uses: Vec<Value>) -> bool {
    uses.sort_unstable();
    let (mut direct, mut is_whole) = (0, true);
    for same in uses.chunk_by(Value::eq) {
        direct += if same[0] == condition { same.len() } else { 1 };
        is_whole &= same[0] == condition || facts.uses(same[0]) as usize == same.len();
    }
    is_whole && facts.uses(condition) as usize == direct
}

/// Follows the running value through one pass.
struct Tracer<'f> {
    function: &'f Function,
    facts: &'f Facts,
    header: &'f Loop,
    holder: Value,
    subscripts: Option<&'f [Value]>,
    running: FxHashSet<Value>,
    op: Option<Binary>,
    /// What is stored or carried on, and in which region.
    kept: Vec<(Value, RegionId)>,
    /// Tests of the running value for NaN, which hold of every part of an extreme if they hold of the whole.
    tests_nan: bool,
    /// A comparison of the running value, which is allowed if it only tells followers that an extreme moves.
    moves: Option<&'f Inst>,
}

impl<'f> Tracer<'f> {
    fn new(
        function: &'f Function,
        facts: &'f Facts,
        header: &'f Loop,
        holder: Value,
        subscripts: Option<&'f [Value]>,
    ) -> Self {
        let running = subscripts.is_none().then_some(holder).into_iter().collect();
        Tracer {
            function,
            facts,
            header,
            holder,
            subscripts,
            running,
            op: None,
            kept: Vec::new(),
            tests_nan: false,
            moves: None,
        }
    }

    fn kind(&mut self, scalar: Scalar) -> Option<Kind> {
        self.region(self.header.body)?;
        // Setting a flag is an `Or` with true.
        let absorbing = |value| {
            let set = self.function.integer(value).filter(|_| scalar == Scalar::Bool)?;
            Some(if set != 0 { Binary::Or } else { Binary::And })
        };
        let op = self.op.or_else(|| self.kept.iter().find_map(|kept| absorbing(kept.0)));
        let is_update = |&(value, _): &(Value, RegionId)| self.running.contains(&value) || absorbing(value) == op;
        let is_always =
            |kept: &(Value, RegionId)| kept.1 == self.header.body && !self.facts.is_reached_early(self.header.label);
        match op {
            _ if self.running.is_empty() && (op.is_none() || self.kept.iter().any(is_always)) => {
                Some(Kind::Last { always: self.kept.iter().any(is_always) })
            }
            _ if !self.kept.iter().all(is_update) => None,
            Some(op @ (Binary::Min | Binary::Max)) => {
                (self.kept.len() == 1 || !scalar.is_float()).then_some(Kind::Extreme { op, is_followed: false })
            }
            op => op.filter(|_| !self.tests_nan).map(Kind::Fold),
        }
    }

    /// The condition under which an extreme moves, if that is what its one comparison and its one update say.
    fn moving_condition(&self) -> Option<(Value, RegionId)> {
        let (test, &[(kept, region)]) = (self.moves?, &self.kept[..]) else { return None };
        let update = self.function.maker(kept)?;
        let sides = match update.op {
            Op::Binary(Binary::Min) => [update.args[0], update.args[1]],
            Op::Binary(Binary::Max) => [update.args[1], update.args[0]],
            _ => return None,
        };
        (test.args[..] == sides && self.running.contains(&update.args[1]) && self.running.len() == 2)
            .then_some((test.results[0], region))
    }

    /// The condition under which a holder takes a new value, where it otherwise keeps its own and is not looked at. With
    /// it come the region that does so, and the value through which the condition is used.
    fn taking_condition(&self) -> Option<(Value, RegionId, Value)> {
        let (function, facts) = (self.function, self.facts);
        let (mut own, mut kept) = (Values::from_iter(self.subscripts.is_none().then_some(self.holder)), Vec::new());
        let mut is_one_cell = true;
        facts.walk(function, self.header.body, &mut |inst| {
            if let Some(touch) = Touch::of(function, inst).filter(|touch| touch.array == self.holder) {
                own.extend_from_slice(&inst.results);
                kept.extend(touch.stored.iter().map(|&value| (value, inst.region)));
                is_one_cell &= Some(touch.subscripts) == self.subscripts;
            }
        });
        if let Some(position) =
            facts.receivers(function, self.header.label).iter().position(|&value| value == self.holder)
        {
            kept.extend(facts.sources(self.header.label).iter().filter_map(|&source| match &function[source].exit {
                Exit::Jump(_, values) => Some((values[position], source)),
                Exit::Fail => None,
            }));
        }
        let (&[own], &[(kept, region)], true) = (&own[..], &kept[..], is_one_cell) else { return None };
        // A loop's result counts as a use of what it carries.
        let result = facts
            .owner(self.header.body)
            .zip(facts.receivers(function, self.header.label).iter().position(|&value| value == own));
        let is_result_used = result.is_some_and(|(owner, position)| facts.is_live(function[owner].results[position]));
        let update = function
            .maker(kept)
            .filter(|_| facts.uses(own) == 1 + u32::from(is_result_used) && facts.uses(kept) == 1)?;
        let used = *update.args.iter().find(|&&arg| arg != own).filter(|_| update.args.contains(&own))?;
        let condition = match update.op {
            Op::Select if update.args[2] == own => used,
            Op::Binary(Binary::Or) => used,
            Op::Binary(Binary::And) => function.maker(used).filter(|not| not.op == Op::Unary(Unary::Not))?.args[0],
            _ => return None,
        };
        Some((condition, region, used))
    }

    fn region(&mut self, region: RegionId) -> Option<()> {
        for inst in self.facts.insts(self.function, region) {
            self.inst(inst)?;
            inst.op.regions().try_for_each(|inner| self.region(inner))?;
        }
        let Exit::Jump(label, values) = &self.function[region].exit else { return Some(()) };
        for (&value, &receiver) in values.iter().zip(self.facts.receivers(self.function, *label)) {
            if receiver == self.holder {
                self.kept.push((value, region));
            } else if self.facts.is_live(receiver) && self.running.contains(&value) {
                return None;
            }
        }
        Some(())
    }

    fn inst(&mut self, inst: &'f Inst) -> Option<()> {
        if let Some(touch) = Touch::of(self.function, inst).filter(|touch| touch.array == self.holder) {
            self.running.extend(&inst.results);
            self.kept.extend(touch.stored.iter().map(|&value| (value, inst.region)));
            return (Some(touch.subscripts) == self.subscripts).then_some(());
        }
        let runs: smallvec::SmallVec<[bool; 4]> = inst.args.iter().map(|arg| self.running.contains(arg)).collect();
        let op = match (&inst.op, &runs[..]) {
            _ if !runs.contains(&true) => return Some(()),
            (Op::Compare(Compare::Eq | Compare::Ne), _) if inst.args[0] == inst.args[1] => {
                self.tests_nan = true;
                return Some(());
            }
            (Op::Compare(Compare::Lt), _) => return self.moves.replace(inst).is_none().then_some(()),
            (Op::Select, [false, true, true]) => None,
            (Op::Binary(Binary::Sub), [true, false]) => Some(Binary::Add),
            (&Op::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor)), [a, b]) if a != b => Some(op),
            (&Op::Binary(op @ (Binary::Min | Binary::Max)), [false, true]) => Some(op),
            (&Op::Binary(op @ (Binary::Min | Binary::Max)), [true, false])
                if self.function.scalar(inst.args[0]).is_integer() =>
            {
                Some(op)
            }
            _ => return None,
        };
        self.running.insert(inst.results[0]);
        op.map_or(Some(()), |op| (*self.op.get_or_insert(op) == op).then_some(()))
    }
}

//! Finds what moves with an extreme: `best, at = x, i if x > best`.

use carray_jit_ir::{Binary, Op, RegionId, Unary, Value};

use super::Candidate;
use super::tracer::Tracer;
use crate::analysis::aliasing::Touch;
use crate::analysis::facts::Facts;

/// The followers of the extreme that `leader` has traced, unless anything else looks at whether it moves.
pub fn of<'c>(leader: &Tracer, candidates: &'c [Candidate]) -> Option<Vec<&'c Candidate>> {
    let moves = moving_condition(leader)?;
    let follows = |candidate| {
        let (takes, used) = taking_condition(leader, candidate)?;
        (takes == moves).then_some((candidate, used))
    };
    let (followers, uses) = candidates.iter().filter_map(follows).unzip();
    is_used_only_by(leader.facts, moves.0, uses).then_some(followers)
}

/// The condition under which an extreme moves, and where, if that is what its one comparison and its one update say.
fn moving_condition(leader: &Tracer) -> Option<(Value, RegionId)> {
    let (test, &[(kept, region)]) = (leader.moves?, &leader.kept[..]) else { return None };
    let update = leader.function.maker(kept)?;
    let sides = match update.op {
        Op::Binary(Binary::Min) => [update.args[0], update.args[1]],
        Op::Binary(Binary::Max) => [update.args[1], update.args[0]],
        _ => return None,
    };
    let is_all = leader.running.contains(&update.args[1]) && leader.running.len() == 2;
    (is_all && test.args[..] == sides).then_some((test.results[0], region))
}

/// The condition under which a candidate takes a new value, and where, if it otherwise keeps its own and is not looked
/// at. With it comes the value through which the condition is used.
fn taking_condition(leader: &Tracer, candidate: &Candidate) -> Option<((Value, RegionId), Value)> {
    let Tracer { function, facts, header, .. } = *leader;
    let (mut own, mut kept, mut other_uses) = (Vec::new(), Vec::new(), 0);
    if let Some(position) = facts.receivers(function, header.label).iter().position(|&value| value == candidate.holder)
    {
        own.push(candidate.holder);
        kept.extend(facts.arrivals(function, header.label, position));
        // A loop's result counts as a use of what it carries.
        other_uses = facts.is_live(function[facts.owner(header.body)?].results[position]).into();
    }
    let mut is_one_cell = true;
    facts.walk(function, header.body, &mut |inst| {
        if let Some(touch) = Touch::of(function, inst).filter(|touch| touch.array == candidate.holder) {
            own.extend_from_slice(&inst.results);
            kept.extend(touch.stored.iter().map(|&value| (value, inst.region)));
            is_one_cell &= Some(touch.subscripts) == candidate.subscripts.as_deref();
        }
    });
    let (&[own], &[(kept, region)], true) = (&own[..], &kept[..], is_one_cell) else { return None };
    let update = function.maker(kept).filter(|_| facts.uses(own) == 1 + other_uses && facts.uses(kept) == 1)?;
    let used = *update.args.iter().find(|&&arg| arg != own).filter(|_| update.args.contains(&own))?;
    let condition = match update.op {
        Op::Select if update.args[2] == own => used,
        Op::Binary(Binary::Or) => used,
        Op::Binary(Binary::And) => function.maker(used).filter(|not| not.op == Op::Unary(Unary::Not))?.args[0],
        _ => return None,
    };
    Some(((condition, region), used))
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

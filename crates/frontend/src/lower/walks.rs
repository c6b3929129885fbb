//! The one loop that takes a sequence's members through its stages to whatever wants them.
//!
//! Ruby finishes a `map` before the next method starts. Here they take turns, member by member, which is the same
//! unless one writes what another uses. A chain that is found to do so is compiled again, a stage at a time.

use carray_jit_ir::Value;

use super::arithmetic::Operator;
use super::calls::Arguments;
use super::context::Slot;
use super::loops::Repetition;
use super::number::{Number, Origin, Reach};
use super::sequences::{Counted, Sequence, Source, Stage};
use super::value::Val;
use super::{Flow, Lower, Want};
use crate::Ref;

/// The most members of a counted sequence that are made one by one, so that their Array needs no memory.
const LONGEST_UNROLLED: i64 = 8;

/// Something that code reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    Local(Slot),
    Variable(Ref),
    /// A local array.
    Cells(Value),
    /// The caller's arrays, any of which may overlap.
    Memory,
    /// Output, generators and borrowed functions.
    World,
}

type Touches = Vec<(Touch, bool)>;
/// Gets a member, and the number of its pass from 0.
pub type Taker<'t, L> = &'t mut dyn FnMut(&mut L, Val, Number) -> Flow<()>;

/// One walk of a sequence.
struct Walk<'s> {
    stages: &'s [Stage],
    /// For each stage, the count of the members that have reached it, if it follows one that leaves some out.
    counters: Vec<Option<Slot>>,
    /// What each block has touched, with the stages that lead to it; and last what the taker has.
    touches: Vec<Touches>,
    is_watched: bool,
}

impl Lower<'_, '_> {
    pub fn touch(&mut self, touch: Touch, written: bool) {
        if let Some(touches) = &mut self.touches {
            touches.push((touch, written));
        }
    }

    /// Gives each member to `take`, which is likely to assign `assigned`.
    pub fn walk(
        &mut self,
        sequence: &Sequence,
        assigned: &[Slot],
        take: &mut dyn FnMut(&mut Self, Val) -> Flow<()>,
    ) -> Flow<()> {
        self.walk_counting(sequence, assigned, &mut |this, item, _| take(this, item))
    }

    pub fn walk_counting(&mut self, sequence: &Sequence, assigned: &[Slot], take: Taker<'_, Self>) -> Flow<()> {
        self.walk_as(sequence, Repetition { assigned: assigned.to_vec(), ..Repetition::default() }, take)
    }

    pub fn walk_as(&mut self, sequence: &Sequence, mut repetition: Repetition, take: Taker<'_, Self>) -> Flow<()> {
        let (stages, zero) = (&sequence.stages[..], Number::integer(self.b.i64(0)));
        let counter = |(position, stage): (usize, &Stage)| {
            let follows_filter = stages[..position].iter().any(Stage::changes_count);
            (follows_filter && matches!(stage, Stage::WithIndex(_) | Stage::Zip(_)))
                .then(|| self.locals.add("place", zero.into()))
        };
        let counters: Vec<_> = stages.iter().enumerate().map(counter).collect();
        repetition.assigned.extend(counters.iter().flatten());
        let mut walk =
            Walk { stages, counters, touches: vec![Vec::new(); stages.len() + 1], is_watched: sequence.has_blocks() };
        let outcome = match &sequence.source {
            Source::Counted(counted) => self
                .count_through(counted, repetition, &mut |this, item, pass| this.feed(&mut walk, 0, item, pass, take)),
            Source::Items(items) => (0..).zip(items).try_for_each(|(pass, item)| {
                let pass = Number::integer(self.b.i64(pass));
                self.spend(1).and_then(|()| self.feed(&mut walk, 0, item.clone(), pass, take))
            }),
        };
        if interfere(&walk.touches) {
            if !self.world.facts.eager.insert(sequence.birth) && !self.world.stale {
                return self.refuse("one block of this chain writes what another uses; do the work in one `each`");
            }
            self.world.stale = true;
        }
        outcome
    }

    fn count_through(&mut self, counted: &Counted, repetition: Repetition, take: Taker<'_, Self>) -> Flow<()> {
        let (outer, unsettled) = (self.control, usize::from(counted.reach == Reach::Computed));
        self.control = self.either(outer, counted.missing);
        self.conditions += unsettled;
        let outcome = self.repeat(Repetition { bounds: Some(counted.passes), ..repetition }, &mut |this, pass| {
            let pass = pass.unwrap_or(counted.first);
            let (index, place) = (this.index_at(counted, pass), this.b.sub(pass, counted.passes[0]));
            take(this, index.into(), Number::integer(place))
        });
        self.conditions -= unsettled;
        self.control = outer;
        outcome
    }

    pub fn index_at(&mut self, counted: &Counted, pass: Value) -> Number {
        let index = if self.b.integer(counted.step) == Some(-1) {
            self.b.sub(counted.first, pass)
        } else {
            let moved = self.b.mul(pass, counted.step);
            self.b.add(moved, counted.first)
        };
        Number::integer(index).written(Origin { reach: counted.reach, is_index: true, ..Origin::default() })
    }

    /// Takes a member through the stages from `position` on.
    fn feed(&mut self, walk: &mut Walk, position: usize, item: Val, pass: Number, take: Taker<'_, Self>) -> Flow<()> {
        let Some(stage) = walk.stages.get(position) else {
            return self.watched(walk, position, |this| take(this, item, pass));
        };
        let place = walk.counters[position].map_or(Ok(pass), |counter| self.counted(counter))?;
        let next = self.watched(walk, position, |this| this.staged(stage, item.clone(), place))?;
        let mut onward = |this: &mut Self, item| this.feed(walk, position + 1, item, pass, take);
        match *stage {
            Stage::Select(_, kept) => {
                let truth = self.truthiness(&next)?;
                let truth = if kept { truth } else { self.negated(truth) };
                self.when(truth, |this| onward(this, item.clone()))
            }
            Stage::Present { truthy } => {
                let nil = self.is_nil(&next);
                let is_boolean = matches!(&next, Val::Number(number) if number.element == carray_jit_ir::Element::Bool);
                let kept = if truthy && is_boolean { self.truthiness(&next)? } else { self.negated(nil.into()) };
                let present = if is_boolean && !truthy { next } else { self.knowing(&next, true) };
                self.when(kept, |this| onward(this, present.clone()))
            }
            _ if stage.nests() => self.nested(stage, next, &mut onward),
            _ => onward(self, next),
        }
    }

    /// Walks the members that a stage makes of one.
    fn nested(&mut self, stage: &Stage, item: Val, onward: &mut dyn FnMut(&mut Self, Val) -> Flow<()>) -> Flow<()> {
        let (first, inner) = match stage {
            Stage::Product(other) => (Some(item.kept()), self.sequence_of(other.clone())?),
            Stage::Later(array, count) => {
                let (place, one) = (self.number(item)?, self.fixed(1));
                let next = Number::integer(self.b.add(place.re, one.re));
                let later = self.stepped(Some(next), Some(*count), true, one, true)?;
                (Some(self.member(array, &[place])?), later.then(Stage::Member(array.clone())))
            }
            _ if item.is_ruby_array() => (None, self.sequence_of(item)?),
            _ => return onward(self, item),
        };
        self.walk(&inner, &[], &mut |this, member| match &first {
            Some(first) => onward(this, Val::tuple(vec![first.clone(), member.kept()])),
            None => onward(this, member),
        })
    }

    /// The count in a local, which then grows by one.
    pub fn counted(&mut self, counter: Slot) -> Flow<Number> {
        let (count, one) = (self.locals.get(counter).clone(), self.fixed(1));
        let more = self.arithmetic(Operator::Add, count.clone(), one.into())?;
        self.accumulate(counter, more)?;
        self.number(count)
    }

    /// Assigns a local of an enumerable's own.
    pub fn accumulate(&mut self, slot: Slot, value: Val) -> Flow<()> {
        let weak = if let Val::Number(number) = &value { number.origin.weak } else { false };
        let value = match self.assigned(value)? {
            Val::Number(number) => number.written(Origin { weak, ..number.origin }).into(),
            other => other,
        };
        self.locals.set(slot, value);
        Ok(())
    }

    pub fn staged(&mut self, stage: &Stage, item: Val, place: Number) -> Flow<Val> {
        match stage {
            Stage::Map(block) | Stage::Select(block, _) => self.apply(block, vec![item]),
            Stage::WithIndex(first) => {
                let place = self.arithmetic(Operator::Add, place.into(), (*first).into())?;
                Ok(Val::tuple(vec![item.kept(), place]))
            }
            Stage::Zip(others) => {
                let members = others.iter().map(|other| self.member(other, &[place]));
                std::iter::once(Ok(item.kept())).chain(members).collect::<Flow<_>>().map(Val::tuple)
            }
            Stage::Member(array) => self.number(item).and_then(|position| self.member(array, &[position])),
            Stage::Run(array, length) => {
                let mut member = |offset| {
                    let offset = self.fixed(offset as i64);
                    let position = self.arithmetic(Operator::Add, item.clone(), offset.into())?;
                    self.number(position).and_then(|position| self.member(array, &[position]))
                };
                (0..*length).map(&mut member).collect::<Flow<_>>().map(Val::tuple)
            }
            Stage::Digit { number, base } => self.digit(*number, *base, item),
            Stage::Constant(value) => Ok(value.clone()),
            Stage::Real { first, step, last } => self.real_step(item, [*first, *step, *last]),
            Stage::Present { .. } | Stage::Flatten | Stage::Product(_) | Stage::Later(..) => Ok(item),
        }
    }

    /// The value of a block.
    pub fn apply(&mut self, block: &Val, values: Vec<Val>) -> Flow<Val> {
        let value = self.call_block(block, Arguments::of(values), Want::Value)?;
        self.decided(value)
    }

    fn watched<T>(&mut self, walk: &mut Walk, position: usize, compile: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if !walk.is_watched {
            return compile(self);
        }
        let (outer, first_own) = (self.touches.replace(Vec::new()), self.locals.next_slot());
        let first_value = self.b.value_count();
        let compiled = compile(self);
        let mut touches = std::mem::replace(&mut self.touches, outer).unwrap_or_default();
        touches.retain(|(touch, _)| match *touch {
            Touch::Local(slot) => slot < first_own,
            Touch::Cells(cells) => cells.index() < first_value,
            _ => true,
        });
        touches.iter().for_each(|&(touch, written)| self.touch(touch, written));
        walk.touches[walk.stages[..position].iter().filter(|stage| stage.has_block()).count()].extend(touches);
        compiled
    }

    /// The members of a short sequence, each compiled by itself.
    pub fn unrolled(&mut self, sequence: &Sequence, count: Number) -> Flow<Option<Vec<Val>>> {
        let mut short = sequence.clone();
        if let Source::Counted(counted) = &sequence.source {
            let Some(count @ ..=LONGEST_UNROLLED) = self.b.integer(count.re).filter(|_| count.missing.is_none()) else {
                return Ok(None);
            };
            let mut item = |offset| {
                let pass = self.b.with_int(carray_jit_ir::Binary::Add, counted.passes[0], offset);
                Val::from(self.index_at(counted, pass)).kept()
            };
            short.source = Source::Items((0..count).map(&mut item).collect());
        }
        let mut items = Vec::new();
        self.walk(&short, &[], &mut |_, item| {
            items.push(item);
            Ok(())
        })?;
        Ok(Some(items))
    }
}

/// Whether one party writes what another touches.
fn interfere(parties: &[Touches]) -> bool {
    let written = |party: &Touches| party.iter().filter(|(_, written)| *written).map(|&(touch, _)| touch).collect();
    let writes: Vec<rustc_hash::FxHashSet<Touch>> = parties.iter().map(written).collect();
    parties.iter().enumerate().any(|(user, touches)| {
        let others = || writes.iter().enumerate().filter(move |&(writer, _)| writer != user);
        touches.iter().any(|(touch, _)| others().any(|(_, writes)| writes.contains(touch)))
    })
}

//! What an enumerable walks: a source of members, and the stages that they go through.

use carray_jit_ir::{Binary, Element, Fault, FaultClass, RegionId, Value};

use super::calls::Arguments;
use super::number::{Number, NumberKind, Origin, Reach};
use super::value::{Birthplace, Val};
use super::{Flow, Lower};

#[derive(Clone, Debug)]
pub struct Sequence {
    pub source: Source,
    pub stages: Vec<Stage>,
    /// The region that made it.
    pub home: RegionId,
    pub birth: Birthplace,
    /// Whether in Ruby it is an Array already, and not an enumerator.
    pub is_array: bool,
    /// Whether it is a `map` with no block, to which `with_index` will give one.
    pub awaits_block: bool,
}

#[derive(Clone, Debug)]
pub enum Source {
    Counted(Counted),
    /// Members that are taken one by one, with no loop.
    Items(Vec<Val>),
}

/// The integers `first + pass * step`, for each pass in `passes`.
#[derive(Clone, Debug)]
pub struct Counted {
    pub passes: [Value; 2],
    pub first: Value,
    pub step: Value,
    /// How its index is known as a subscript.
    pub reach: Reach,
    /// Whether a missing value gave a bound.
    pub missing: Option<Value>,
}

#[derive(Clone, Debug)]
pub enum Stage {
    Map(Val),
    /// Keeps the members for which the block's truth is this.
    Select(Val, bool),
    /// Pairs each member with its place, counted from this.
    WithIndex(Number),
    /// Groups each member with the ones at its place in these Arrays.
    Zip(Vec<Val>),
    /// Takes the member of this Array at each place.
    Member(Val),
    /// Takes this many members of this Array from each place.
    Run(Val, usize),
    Constant(Val),
    /// Takes the digit of a number at each place.
    Digit {
        number: Number,
        base: Value,
    },
    /// Keeps the members that are not nil, or that are `truthy`.
    Present {
        truthy: bool,
    },
    /// Takes the members of each member.
    Flatten,
    /// Pairs each member with every member of this Array.
    Product(Val),
    /// Pairs the member of this Array at each place with every later one, up to this count.
    Later(Val, Number),
    /// Takes `first + member * step`, held back to `last`.
    Real {
        first: Value,
        step: Value,
        last: Value,
    },
}

impl Stage {
    pub fn has_block(&self) -> bool {
        matches!(self, Stage::Map(_) | Stage::Select(..))
    }

    pub fn nests(&self) -> bool {
        matches!(self, Stage::Flatten | Stage::Product(_) | Stage::Later(..))
    }

    pub fn changes_count(&self) -> bool {
        self.nests() || matches!(self, Stage::Select(..) | Stage::Present { .. })
    }
}

impl Sequence {
    pub fn then(mut self, stage: Stage) -> Sequence {
        self.stages.push(stage);
        self
    }

    /// Whether its members may be fewer or more than its source's.
    pub fn is_filtered(&self) -> bool {
        self.stages.iter().any(Stage::changes_count)
    }

    /// Whether they may be more.
    pub fn is_nested(&self) -> bool {
        self.stages.iter().any(Stage::nests)
    }

    /// Whether each member follows from its place in the source alone, so that they can be taken in any order.
    fn is_direct(&self) -> bool {
        let is_direct = |stage: &Stage| {
            matches!(
                stage,
                Stage::Member(_) | Stage::Run(..) | Stage::Constant(_) | Stage::Digit { .. } | Stage::Real { .. }
            )
        };
        self.stages.iter().all(is_direct)
    }

    /// Whether any of its stages runs a block.
    pub fn has_blocks(&self) -> bool {
        self.stages.iter().any(Stage::has_block)
    }
}

impl Lower<'_, '_> {
    fn sequence(&self, source: Source) -> Sequence {
        Sequence {
            source,
            stages: Vec::new(),
            home: self.b.current(),
            birth: self.birthplace(),
            is_array: false,
            awaits_block: false,
        }
    }

    pub fn sequence_of(&mut self, value: Val) -> Flow<Sequence> {
        match value {
            Val::Sequence(sequence) => Ok((*sequence).clone()),
            Val::Optional(..) => {
                let value = self.present(value);
                self.sequence_of(value)
            }
            Val::List(list) => Ok(self.sequence(Source::Items(list.items.clone()))),
            Val::Range(range) => {
                let one = self.fixed(1).written(Origin::LITERAL);
                self.stepped(range.from, range.to, range.exclusive, one, true)
            }
            Val::Array(ref array) if array.rank == 1 || array.is_ruby() => {
                let length = self.length(array, 0)?;
                Ok(self.times(length).then(Stage::Member(value)))
            }
            Val::Array(array) => {
                self.refuse(format!("`{}` can be walked only if it has one axis; loop over its indices", array.name))
            }
            other => self.not_a(&other, "Range or an Array"),
        }
    }

    /// `0...count`.
    pub fn times(&mut self, count: Number) -> Sequence {
        let (zero, one) = (self.fixed(0).written(Origin::LITERAL), self.fixed(1).written(Origin::LITERAL));
        let reach = self.reach_between(&zero, &count, true, &one);
        let counted =
            Counted { passes: [zero.re, count.re], first: zero.re, step: one.re, reach, missing: count.missing };
        self.sequence(Source::Counted(counted))
    }

    /// `times`, `upto`, `downto` and `step` of a number.
    pub fn counting(&mut self, receiver: Val, name: &str, mut arguments: Arguments) -> Flow<Val> {
        let mut given: Vec<Option<Val>> = std::mem::take(&mut arguments.positional).into_iter().map(Some).collect();
        for (keyword, value) in std::mem::take(&mut arguments.keywords) {
            let Some(position) = ["to", "by"].iter().position(|known| name == "step" && *known == keyword.as_str())
            else {
                return self.refuse(format!("`{keyword}:` is not a keyword of `{name}`"));
            };
            given.resize(given.len().max(position + 1), None);
            given[position] = Some(value);
        }
        let given = given.into_iter().map(|value| value.map(|value| self.number(value)).transpose());
        let given = given.collect::<Flow<Vec<_>>>()?;
        let first = if name == "step" {
            self.number(receiver)?
        } else {
            self.integer(receiver, &format!("the receiver of `{name}`"))?
        };
        let [up, down] = [1, -1].map(|step| self.fixed(step).written(Origin::LITERAL));
        let sequence = match (name, &given[..]) {
            ("times", []) => self.times(first),
            ("upto", &[last]) | ("step", &[last]) => self.stepped(Some(first), last, false, up, name == "upto")?,
            ("step", []) => self.stepped(Some(first), None, false, up, false)?,
            ("downto", &[last]) => self.stepped(Some(first), last, false, down, true)?,
            ("step", &[last, Some(step)]) => self.stepped(Some(first), last, false, step, false)?,
            _ => return self.wrong_count(name, usize::from(name != "times"), given.len()),
        };
        self.walk_or_keep(sequence, arguments)
    }

    /// Walks a sequence if there is a block.
    pub fn walk_or_keep(&mut self, sequence: Sequence, arguments: Arguments) -> Flow<Val> {
        let name = if sequence.awaits_block { "map" } else { "each" };
        let sequence = Val::Sequence(
            Sequence { awaits_block: sequence.awaits_block && arguments.block.is_none(), ..sequence }.into(),
        );
        if arguments.block.is_some() { self.enumerable(sequence, name, arguments) } else { Ok(sequence) }
    }

    /// The numbers from `first` to `last` by `step`. They may be reals unless they have to be `whole`.
    pub fn stepped(
        &mut self,
        first: Option<Number>,
        last: Option<Number>,
        exclusive: bool,
        step: Number,
        whole: bool,
    ) -> Flow<Sequence> {
        let Some(first) = first else { return self.refuse("a loop needs the start of its range") };
        let last = last.filter(|last| self.b.real(last.re) != Some(f64::INFINITY));
        let (last, exclusive) = match last {
            Some(last) => (last, exclusive),
            None => (self.endless(first, step)?, true),
        };
        let missing = self.missing_of(&[first, last, step]);
        if self.b.constant(step.re).is_some()
            && [self.b.integer(step.re).map(|it| it as f64), self.b.real(step.re)].contains(&Some(0.0))
        {
            return self.refuse("a step cannot be 0");
        }
        let (still, excuse) = (self.b.is_zero(step.re), self.excuse(missing));
        let moves = self.b.not(still);
        self.b.check_present(moves, excuse, Fault::plain(FaultClass::Argument, "step can't be 0"), &[]);
        if !whole
            && [first, last, step].iter().any(|number| number.kind() == NumberKind::Real && number.whole.is_none())
        {
            return self.real_steps([first, last, step], exclusive);
        }
        let [first, last, step] =
            [first, last, step].map(|bound| self.integer(bound.into(), "the bound or step of a loop"));
        let (first, last, step) = (first?, last?, step?);
        let reach = self.reach_between(&first, &last, exclusive, &step);
        let (zero, inclusive) = (self.b.i64(0), i64::from(!exclusive));
        let stop = self.b.integer(last.re).and_then(|last| last.checked_add(inclusive)).map(|stop| self.b.i64(stop));
        let (passes, first) = match (self.b.integer(step.re), stop.or(exclusive.then_some(last.re))) {
            (Some(1), Some(stop)) => ([first.re, stop], zero),
            (Some(1), None) => {
                let before = self.b.with_int(Binary::Sub, first.re, 1);
                let fits = self.b.lt(before, first.re);
                self.check_span(fits, excuse);
                ([before, last.re], step.re)
            }
            _ => ([zero, self.pass_count(first.re, last.re, exclusive, step.re, excuse)], first.re),
        };
        Ok(self.sequence(Source::Counted(Counted { passes, first, step: step.re, reach, missing })))
    }

    /// An end that no loop lives to reach.
    fn endless(&mut self, first: Number, step: Number) -> Flow<Number> {
        if self.b.integer(step.re).is_none_or(|step| step < 1) || first.element != Element::I64 {
            return self.refuse("a loop with no end counts up in Integers, by a step that is written out");
        }
        Ok(Number::integer(self.b.i64(1 << 62)))
    }

    fn check_span(&mut self, fits: Value, excuse: Option<Value>) {
        self.b.check_present(
            fits,
            excuse,
            Fault::plain(FaultClass::Range, "a loop's range is too wide for int64"),
            &[],
        );
    }

    fn pass_count(&mut self, first: Value, last: Value, exclusive: bool, step: Value, excuse: Option<Value>) -> Value {
        let b = &mut self.b;
        let falls = b.is_negative(step);
        let (low, high, size) = (b.select(falls, last, first), b.select(falls, first, last), b.abs(step));
        let (zero, most, span) = (b.i64(0), b.i64(i64::MAX), b.sub(high, low));
        let empty = if exclusive { b.le(high, low) } else { b.lt(high, low) };
        let reach = b.with_int(Binary::Sub, span, exclusive.into());
        let (within, steps) = (b.lt_unsigned(reach, most), b.floor_div(reach, size));
        let (fits, count) = (b.or(empty, within), b.with_int(Binary::Add, steps, 1));
        self.check_span(fits, excuse);
        self.b.select(empty, zero, count)
    }

    fn reach_between(&self, first: &Number, last: &Number, exclusive: bool, step: &Number) -> Reach {
        if [first, last, step].iter().any(|bound| bound.origin.reach != Reach::Fixed) {
            return Reach::Computed;
        }
        let literal = |bound: &Number| self.b.integer(bound.re).filter(|_| bound.origin.literal);
        let span = literal(first).zip(literal(last)).zip(literal(step)).and_then(|((first, last), step)| {
            let reach = last.checked_sub(first)?.checked_sub(i64::from(exclusive) * step.signum())?;
            let end =
                first.checked_add(reach.checked_div(step).filter(|_| reach.signum() != -step.signum())? * step)?;
            Some((first.min(end), first.max(end)))
        });
        Reach::Walked { displaced: false, span }
    }

    /// Ruby counts the steps between reals with an allowance for their rounding.
    fn real_steps(&mut self, numbers: [Number; 3], exclusive: bool) -> Flow<Sequence> {
        if exclusive {
            return self
                .refuse("real steps cannot leave out their end; write `first.step(last, step)`, or count in Integers");
        }
        let [first, last, step] = numbers.map(|number| self.double(number.into()));
        let (first, last, step, missing) = (first?.re, last?.re, step?.re, self.missing_of(&numbers));
        let [epsilon, half] = [f64::EPSILON, 0.5].map(|value| self.real(value).re);
        let (excuse, b) = (self.excuse(missing), &mut self.b);
        let span = b.sub(last, first);
        let [first_size, last_size, span_size, step_size] = [first, last, span, step].map(|value| b.abs(value));
        let ends = b.add(first_size, last_size);
        let sizes = b.add(ends, span_size);
        let (steps, relative) = (b.div(span, step), b.div(sizes, step_size));
        let error = b.mul(relative, epsilon);
        let allowance = b.min(error, half);
        let (reach, backward, zero) = (b.add(steps, allowance), b.is_negative(steps), b.i64(0));
        let whole = b.round_to_integer(carray_jit_ir::Rounding::Floor, reach, excuse);
        let count = b.with_int(Binary::Add, whole, 1);
        let count = Number::integer(b.select(backward, zero, count)).missing_where(missing);
        Ok(self.times(count).then(Stage::Real { first, step, last }))
    }

    pub fn real_step(&mut self, pass: Val, [first, step, last]: [Value; 3]) -> Flow<Val> {
        let pass = self.double(pass)?;
        let moved = self.b.mul(pass.re, step);
        let value = self.b.add(moved, first);
        let (falls, above, below) = (self.b.is_negative(step), self.b.lt(last, value), self.b.lt(value, last));
        let beyond = self.b.select(falls, below, above);
        Ok(Number { re: self.b.select(beyond, last, value), ..pass }.into())
    }

    /// How many members a sequence has before any is left out.
    pub fn count(&mut self, sequence: &Sequence) -> Flow<Number> {
        Ok(match &sequence.source {
            Source::Items(items) => self.fixed(items.len() as i64),
            Source::Counted(counted) => {
                let (span, zero) = (self.b.sub(counted.passes[1], counted.passes[0]), self.b.i64(0));
                let any = self.b.lt(counted.passes[0], counted.passes[1]);
                let reach = if counted.reach == Reach::Computed { Reach::Computed } else { Reach::Fixed };
                let count = Number::integer(self.b.select(any, span, zero)).missing_where(counted.missing);
                count.written(Origin { reach, ..Origin::default() })
            }
        })
    }

    /// The same members in the other order.
    pub fn reversed(&mut self, mut sequence: Sequence) -> Flow<Sequence> {
        if !sequence.is_direct() {
            sequence = self.collect(&sequence).and_then(|whole| self.sequence_of(whole))?;
        }
        let count = self.count(&sequence)?;
        match &mut sequence.source {
            Source::Items(items) => items.reverse(),
            Source::Counted(counted) => {
                let final_pass = self.b.with_int(Binary::Sub, counted.passes[1], 1);
                let moved = self.b.mul(final_pass, counted.step);
                (counted.first, counted.step) = (self.b.add(counted.first, moved), self.b.neg(counted.step));
                counted.passes = [self.b.i64(0), count.re];
            }
        }
        Ok(sequence)
    }

    /// The members from place `from`, and at most `count` of them.
    pub fn sliced(&mut self, mut sequence: Sequence, from: Number, count: Option<Number>) -> Flow<Sequence> {
        if !sequence.is_direct() {
            sequence = self.collect(&sequence).and_then(|whole| self.sequence_of(whole))?;
        }
        let known = |number: Number| self.b.integer(number.re).and_then(|value| usize::try_from(value).ok());
        if let Source::Items(items) = &mut sequence.source {
            let (Some(from), Some(count)) = (known(from), count.map_or(Some(usize::MAX), known)) else {
                return self.refuse("a part of a short list needs bounds that are written out");
            };
            *items = items.iter().skip(from).take(count).cloned().collect();
            return Ok(sequence);
        }
        let (whole, missing) =
            (self.count(&sequence)?.re, self.either(from.missing, count.and_then(|count| count.missing)));
        let Source::Counted(counted) = &mut sequence.source else { return Ok(sequence) };
        let signs = count.map_or(from.re, |count| self.b.or(from.re, count.re));
        let (negative, excuse) = (self.b.is_negative(signs), self.excuse(missing));
        let usable = self.b.not(negative);
        self.b.check_present(
            usable,
            excuse,
            Fault::plain(FaultClass::Index, "a part of an Array cannot start or end below 0"),
            &[],
        );
        let skipped = self.b.min(from.re, whole);
        let left = self.b.sub(whole, skipped);
        let taken = count.map_or(left, |count| self.b.min(count.re, left));
        let start = self.b.add(counted.passes[0], skipped);
        counted.passes = [start, self.b.add(start, taken)];
        (counted.reach, counted.missing) = (Reach::Computed, self.either(counted.missing, missing));
        Ok(sequence)
    }
}

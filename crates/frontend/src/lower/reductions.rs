//! The methods of `Enumerable` that give one value. Each keeps its state in locals, which go round the loop like any.

use carray_jit_ir::{Binary, Element, Extreme};

use super::arithmetic::Operator;
use super::calls::Arguments;
use super::context::Slot;
use super::number::{Number, NumberKind, Origin};
use super::paths::Condition;
use super::sequences::Sequence;
use super::value::Val;
use super::{Flow, Lower, Want};

const NAMES: &[&str] = &[
    "sum",
    "count",
    "size",
    "length",
    "any?",
    "all?",
    "none?",
    "include?",
    "member?",
    "empty?",
    "find",
    "detect",
    "find_index",
    "index",
    "rindex",
    "each_with_object",
    "min",
    "max",
    "minmax",
    "min_by",
    "max_by",
    "inject",
    "reduce",
];

pub fn has(name: &str) -> bool {
    NAMES.contains(&name)
}

/// What is asked of each member.
enum Test {
    Truth,
    Equals(Val),
    Block(Val),
    Always,
}

/// What a search gives of the first member that passes.
#[derive(Clone, Copy)]
enum Finding {
    Whether,
    Member,
    Place,
}

impl Lower<'_, '_> {
    pub fn reduce(&mut self, sequence: &Sequence, name: &str, values: &[Val], block: Option<Val>) -> Flow<Val> {
        let values = values.iter().map(|value| self.decided(value.clone())).collect::<Flow<Vec<_>>>()?;
        let test = |otherwise| match (&values[..], &block) {
            ([value], None) => Test::Equals(value.clone()),
            (_, Some(block)) => Test::Block(block.clone()),
            _ => otherwise,
        };
        let extreme = if name.starts_with("min") { Extreme::Min } else { Extreme::Max };
        let value = match (name, &values[..], &block) {
            ("sum", [] | [_], _) => self.sum(sequence, values.first().cloned(), block.as_ref()),
            ("count" | "size" | "length", [], None) if !sequence.has_blocks() && !sequence.is_filtered() => {
                self.count(sequence).map(Val::from)
            }
            ("count", [] | [_], _) | ("size" | "length", [], None) => self.tally(sequence, &test(Test::Always)),
            ("any?", [], _) | ("include?" | "member?", [_], None) => {
                self.search(sequence, &test(Test::Truth), true, Finding::Whether)
            }
            ("all?" | "none?", [], _) | ("empty?", [], None) => {
                let test = test(if name == "empty?" { Test::Always } else { Test::Truth });
                let found = self.search(sequence, &test, name != "all?", Finding::Whether)?;
                self.truthiness(&found).map(|found| self.negated(found).into())
            }
            ("find" | "detect", [], Some(_)) | ("first", [], None) => {
                self.search(sequence, &test(Test::Always), true, Finding::Member)
            }
            ("last", [], None) => {
                self.reversed(sequence.clone()).and_then(|it| self.search(&it, &Test::Always, true, Finding::Member))
            }
            ("find_index" | "index", [], Some(_)) | ("find_index" | "index", [_], None) => {
                self.search(sequence, &test(Test::Truth), true, Finding::Place)
            }
            ("min" | "max", [], None) | ("min_by" | "max_by", [], Some(_)) => {
                self.extremes(sequence, &[extreme], block.as_ref()).map(|mut best| best.remove(0))
            }
            ("min" | "max", [count], None) => self.foremost(sequence, extreme, count.clone()),
            ("rindex", [], Some(_)) | ("rindex", [_], None) => self.last_place(sequence, &test(Test::Truth)),
            ("each_with_object", [memo], Some(block)) => self
                .gather(sequence, &[], Some(block), &mut |this, item| {
                    this.work += 1;
                    this.call_block(block, Arguments::of(vec![item, memo.clone()]), Want::Effect).map(drop)
                })
                .map(|()| memo.clone()),
            ("minmax", [], None) => self.extremes(sequence, &[Extreme::Min, Extreme::Max], None).map(Val::tuple),
            ("inject" | "reduce", [] | [_], Some(block)) | ("inject" | "reduce", [block] | [_, block], None) => {
                let seeded = values.len() + usize::from(!matches!(values.last(), Some(Val::Symbol(_)))) == 2;
                self.inject(sequence, values.first().filter(|_| seeded).cloned(), block)
            }
            _ => self.refuse(format!("`{name}` is not in the kernel language with these arguments")),
        };
        value.map(Val::kept)
    }

    /// Walks a sequence with some state, and a block that may assign locals too.
    fn gather(
        &mut self,
        sequence: &Sequence,
        state: &[Slot],
        block: Option<&Val>,
        take: &mut dyn FnMut(&mut Self, Val) -> Flow<()>,
    ) -> Flow<()> {
        let assigned = [state, &self.assigned_by(&block.cloned())].concat();
        self.walk(sequence, &assigned, take)
    }

    fn state(&self, slot: Slot) -> Val {
        self.locals.get(slot).clone()
    }

    /// Integers are summed exactly and reals with Ruby's compensation, in doubles.
    fn sum(&mut self, sequence: &Sequence, seed: Option<Val>, block: Option<&Val>) -> Flow<Val> {
        let (zero, nothing) = (self.fixed(0), self.real(0.0));
        let seed = seed.map_or(Ok(zero), |seed| self.summand(seed))?;
        let (total, lost) = (self.locals.add("sum", seed.into()), self.locals.add("compensation", nothing.into()));
        self.gather(sequence, &[total, lost], block, &mut |this, item| {
            let term = block.map_or(Ok(item.clone()), |block| this.apply(block, vec![item]))?;
            let (term, before) = (this.summand(term)?, this.number(this.state(total))?);
            if term.element == Element::U64 && this.is_constant(&before) {
                return this.refuse("a sum of uint64 numbers needs a uint64 seed, such as a `CScalar.uint64`");
            }
            let after = this.arithmetic(Operator::Add, before.into(), term.into())?;
            if term.kind().max(before.kind()) == NumberKind::Real {
                let (sum, real, so_far) =
                    (this.double(before.into())?, this.double(term.into())?, this.number(this.state(lost))?);
                let [_, compensation] = this.b.compensated_add([sum.re, so_far.re], real.re);
                let is_exact = if let Val::Number(Number { whole: Some(whole), .. }) = after {
                    Some(whole.is_integer)
                } else {
                    None
                };
                let compensation = is_exact.map_or(compensation, |exact| this.b.select(exact, so_far.re, compensation));
                this.locals.set(lost, Number::new(Element::F64, compensation).into());
            }
            this.accumulate(total, after)
        })?;
        let (sum, lost) = (self.number(self.state(total))?, self.number(self.state(lost))?);
        let is_compensated =
            sum.kind() == NumberKind::Real && (self.b.constant(lost.re).is_none() || self.is_constant(&sum));
        Ok(if is_compensated { Number { re: self.b.add(sum.re, lost.re), ..sum } } else { sum }.into())
    }

    fn summand(&mut self, value: Val) -> Flow<Number> {
        let number = self.number(value)?;
        let wide = super::number::Layout { element: super::number::widest(number.element), ..number.layout() };
        Ok(self.laid_out(&number.into(), wide).written(Origin::default()))
    }

    fn passes(&mut self, test: &Test, item: Val) -> Flow<Condition> {
        match test {
            Test::Always => Ok(self.b.boolean(true).into()),
            Test::Truth => self.truthiness(&item),
            Test::Equals(value) => self.equal(item, value.clone()),
            Test::Block(block) => self.apply(block, vec![item]).and_then(|value| self.truthiness(&value)),
        }
    }

    fn tally(&mut self, sequence: &Sequence, test: &Test) -> Flow<Val> {
        let zero = self.fixed(0);
        let count = self.locals.add("count", zero.into());
        self.gather(sequence, &[count], test.block(), &mut |this, item| {
            let passes = this.passes(test, item)?;
            let one = Number::integer(this.b.convert(passes.holds, Element::Bool, Element::I64))
                .missing_where(passes.missing);
            let more = this.arithmetic(Operator::Add, this.state(count), one.into())?;
            this.accumulate(count, more)
        })?;
        Ok(self.state(count))
    }

    /// Stops at the first member whose test comes out as `wanted`; but the blocks of earlier stages see every member.
    fn search(&mut self, sequence: &Sequence, test: &Test, wanted: bool, finding: Finding) -> Flow<Val> {
        let (zero, no) = (self.fixed(0), self.truth(false));
        let nothing = if matches!(finding, Finding::Whether) { no.clone() } else { Val::Nil };
        let [found, done, place] =
            [("found", nothing), ("done", no), ("place", zero.into())].map(|(name, it)| self.locals.add(name, it));
        let stops = !sequence.has_blocks();
        self.conditions += 1;
        let outcome = self.landing_if(stops, Want::Effect, |this, out| {
            this.gather(sequence, &[place], test.block(), &mut |this, item| {
                let going = this.truthiness(&this.state(done)).map(|done| this.negated(done))?;
                this.when(going, |this| {
                    let (position, passes) = (this.counted(place)?, this.passes(test, item.clone())?);
                    let hit = if wanted { passes } else { this.negated(passes) };
                    let doubted = this.also_missing(this.state(found), hit.missing);
                    this.locals.set(found, doubted);
                    this.when(hit, |this| {
                        let yes = this.truth(true);
                        let value = [yes.clone(), item.clone(), position.into()][finding as usize].clone();
                        this.accumulate(found, value)?;
                        out.map_or(Ok(()), |out| this.leave(out, Val::Nil)).and_then(|()| this.accumulate(done, yes))
                    })
                })
            })?;
            Ok(Val::Nil)
        });
        self.conditions -= 1;
        outcome.map(|_| self.state(found))
    }

    /// The place of the last member that passes; nil if none does.
    fn last_place(&mut self, sequence: &Sequence, test: &Test) -> Flow<Val> {
        let backward = self.reversed(sequence.clone())?;
        let count = self.count(&backward)?;
        let Val::Number(skipped) = self.search(&backward, test, true, Finding::Place)? else { return Ok(Val::Nil) };
        let last = self.b.with_int(Binary::Sub, count.re, 1);
        Ok(Number { re: self.b.sub(last, skipped.re), ..skipped }.into())
    }

    /// The `count` least members in rising order, or the greatest in falling order.
    fn foremost(&mut self, sequence: &Sequence, extreme: Extreme, count: Val) -> Flow<Val> {
        let (zero, count) = (self.fixed(0), self.integer(count, "a count")?);
        let rising = self.collect(sequence).and_then(|all| self.sorted(all)).and_then(|all| self.sequence_of(all))?;
        let ordered = if extreme == Extreme::Max { self.reversed(rising)? } else { rising };
        self.sliced(ordered, zero, Some(count)).map(|taken| Val::Sequence(Sequence { is_array: true, ..taken }.into()))
    }

    /// The first least or greatest member, for each of `extremes`; nil if there is none.
    fn extremes(&mut self, sequence: &Sequence, extremes: &[Extreme], key: Option<&Val>) -> Flow<Vec<Val>> {
        let best: Vec<Slot> = extremes.iter().map(|_| self.locals.add("best", Val::Nil)).collect();
        let best_key = key.map(|_| self.locals.add("best_key", Val::Nil));
        self.gather(sequence, &best, key, &mut |this, item| {
            let measure = key.map_or(Ok(item.clone()), |key| this.apply(key, vec![item.clone()]))?;
            let measure = if matches!(measure, Val::List(_)) { measure } else { this.number(measure)?.into() };
            for (&extreme, &slot) in extremes.iter().zip(&best) {
                let won = this.beats(extreme, measure.clone(), &this.state(best_key.unwrap_or(slot)))?;
                let member = if key.is_some() { &item } else { &measure };
                for (slot, candidate) in std::iter::once((slot, member)).chain(best_key.zip(Some(&measure))) {
                    let winner = this.winner(won, candidate, &this.state(slot));
                    this.accumulate(slot, winner)?;
                }
            }
            Ok(())
        })?;
        Ok(best.into_iter().map(|slot| self.state(slot).kept()).collect())
    }

    fn inject(&mut self, sequence: &Sequence, seed: Option<Val>, block: &Val) -> Flow<Val> {
        let is_seeded = seed.is_some();
        let memo = self.locals.add("memo", seed.unwrap_or(Val::Nil).kept());
        self.gather(sequence, &[memo], Some(block), &mut |this, item| {
            let so_far = this.state(memo);
            let is_first = if is_seeded { this.b.boolean(false) } else { this.is_nil(&so_far) };
            let next = this.branch(is_first.into(), |this, is_first| match &so_far {
                _ if is_first => Ok(item.clone()),
                Val::Number(number) if !is_seeded => {
                    this.apply(block, vec![Number { nil: None, ..*number }.into(), item.clone()])
                }
                _ => this.apply(block, vec![so_far.clone(), item.clone()]),
            })?;
            this.accumulate(memo, next)
        })?;
        Ok(self.state(memo))
    }
}

impl Test {
    fn block(&self) -> Option<&Val> {
        if let Test::Block(block) = self { Some(block) } else { None }
    }
}

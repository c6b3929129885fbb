//! Equality, order, and what is built on them.

use carray_jit_ir::{Compare, Element, Extreme, Fault, FaultClass, Value};

use super::number::{Number, NumberKind, Origin, widest};
use super::paths::Condition;
use super::value::{Range, Val};
use super::{Flow, Lower};
use crate::{Answer, Key, Question};

/// The greatest size at which every Integer is a float32.
const EXACT_IN_FLOAT32: f64 = 16_777_216.0;

/// An order, as a comparison and whether its operands are swapped.
pub fn order_named(name: &str) -> Option<(Compare, bool)> {
    match name {
        "<" => Some((Compare::Lt, false)),
        "<=" => Some((Compare::Le, false)),
        ">" => Some((Compare::Lt, true)),
        ">=" => Some((Compare::Le, true)),
        _ => None,
    }
}

impl Lower<'_, '_> {
    /// `<`, `<=`, `>` or `>=`.
    pub fn order(&mut self, (op, swapped): (Compare, bool), left: Val, right: Val) -> Flow<Val> {
        let [left, right] = self.comparable(left, right)?;
        let holds = if swapped { self.compare(op, right, left) } else { self.compare(op, left, right) };
        Ok(Condition { holds, missing: self.missing_of(&[left, right]) }.into())
    }

    /// Two numbers that have an order.
    pub fn comparable(&mut self, left: Val, right: Val) -> Flow<[Number; 2]> {
        let numbers = self.compared(left, right)?;
        for number in numbers {
            self.number(number.into())?;
            self.not_complex(&number)?;
        }
        Ok(numbers)
    }

    /// A comparison never narrows, so what is undecided or exact goes to a double.
    fn compared(&mut self, left: Val, right: Val) -> Flow<[Number; 2]> {
        let is_real = |value: &Val| matches!(value, Val::Number(number) if number.element.is_real());
        let reals = [is_real(&right), is_real(&left)];
        let mut number = |value: Val, beside_real: bool| match value {
            Val::Exact(exact) => Ok(exact.real),
            _ if beside_real => self.decided_for(value, Element::F64).and_then(|value| self.scalar(value)),
            _ => self.scalar(value),
        };
        Ok([number(left, reals[0])?, number(right, reals[1])?])
    }

    /// Compares two numbers by value. Complex ones are only ever equal or not.
    pub fn compare(&mut self, op: Compare, left: Number, right: Number) -> Value {
        if left.kind() == NumberKind::Integer && right.kind() == NumberKind::Integer {
            return self.b.compare_integers(op, (left.re, left.element), (right.re, right.element));
        }
        // Beside a small constant, neither a narrow width nor a rounded Integer can change the answer.
        let is_small = |number: &Number| {
            let value = self.b.integer(number.re).filter(|_| number.element == Element::I64).map(|it| it as f64);
            let value = value.or(self.b.real(number.re)).filter(|_| number.im.is_none());
            value.is_some_and(|value| value.abs() < EXACT_IN_FLOAT32 && f64::from(value as f32) == value)
        };
        let (small_left, small_right) = (is_small(&left), is_small(&right));
        let is_float32 =
            |number: &Number, beside_small| number.element == Element::F32 && (beside_small || number.whole.is_none());
        let element = match (is_float32(&left, small_right), is_float32(&right, small_left)) {
            (true, true) => Element::F32,
            (true, _) if small_right => Element::F32,
            (_, true) if small_left => Element::F32,
            _ => widest(left.element.max(right.element)),
        };
        let (a, b) = (self.at_width(left, element), self.at_width(right, element));
        let holds = if element.is_complex() {
            self.b.complex_eq(&a.parts(), &b.parts())
        } else {
            self.b.compare(op, a.re, b.re)
        };
        let integer = |number: &Number| match number.whole {
            Some(whole) => Some((Some(whole.is_integer), (whole.integer, Element::I64))),
            None => number.element.is_integer().then_some((None, (number.re, number.element))),
        };
        match integer(&left).zip(integer(&right)).filter(|_| !small_left && !small_right) {
            Some(((first, a), (second, b))) => {
                let exact = self.b.compare_integers(op, a, b);
                [first, second]
                    .into_iter()
                    .flatten()
                    .fold(exact, |exact, is_integer| self.b.select(is_integer, exact, holds))
            }
            None => holds,
        }
    }

    /// `left == right`.
    pub fn equal(&mut self, left: Val, right: Val) -> Flow<Condition> {
        let (left, right) = match (left, right) {
            (left @ Val::Undecided(_), right) => (left, self.decided(right)?),
            (left, right @ Val::Undecided(_)) => (self.decided(left)?, right),
            (left, right) => (self.decided(left)?, self.decided(right)?),
        };
        let is_number = |value: &Val| matches!(value, Val::Number(_) | Val::Exact(_) | Val::Undecided(_));
        let holds = match (&left, &right) {
            (Val::Broken(reason), _) | (_, Val::Broken(reason)) => return self.refuse(&**reason),
            _ if is_number(&left) && is_number(&right) => return self.equal_numbers(left, right),
            (Val::Undef, Val::Number(number)) | (Val::Number(number), Val::Undef) => {
                number.missing.unwrap_or(self.b.boolean(false))
            }
            (Val::Nil, other) | (other, Val::Nil) => self.is_nil(other),
            (Val::Optional(nil, value), other) | (other, Val::Optional(nil, value)) => {
                let same = self.branch((*nil).into(), |this, nil| {
                    this.equal(if nil { Val::Nil } else { (**value).clone() }, other.clone()).map(Val::from)
                })?;
                return self.truthiness(&same);
            }
            (choice @ Val::Choice(_), other) | (other, choice @ Val::Choice(_)) => {
                let same =
                    self.each_option(choice.clone(), &mut |this, it| this.equal(it, other.clone()).map(Val::from))?;
                return self.truthiness(&same);
            }
            (Val::List(a), Val::List(b)) => {
                let mut all = Condition::from(self.b.boolean(a.items.len() == b.items.len()));
                for (a, b) in a.items.iter().zip(&b.items) {
                    let same = self.equal(a.clone(), b.clone())?;
                    all = self.both(all, same);
                }
                return Ok(all);
            }
            _ => {
                let same = self.same_thing(&left, &right)?;
                self.b.boolean(same)
            }
        };
        Ok(holds.into())
    }

    fn same_thing(&mut self, left: &Val, right: &Val) -> Flow<bool> {
        let is_word = |value: &Val| key_of(value).is_some();
        for (value, other) in [(left, right), (right, left)] {
            match value {
                Val::Found(found, _) if is_word(value) && is_word(other) => {
                    let equals = key_of(other).map(|key| self.world.ask(Question::Equals { value: *found, key }).1);
                    return Ok(equals == Some(Answer::Boolean(true)));
                }
                Val::Number(_) | Val::Undecided(_) | Val::Exact(_) | Val::Undef => {}
                _ if is_word(value) => {}
                _ => return self.not_a(value, "number, a boolean or a Symbol"),
            }
        }
        Ok(left.is(right))
    }

    fn equal_numbers(&mut self, left: Val, right: Val) -> Flow<Condition> {
        let nils = [self.is_nil(&left), self.is_nil(&right)];
        let present =
            |value| if let Val::Number(number) = value { Number { nil: None, ..number }.into() } else { value };
        let [left, right] = self.compared(present(left), present(right))?;
        let same = match (left.kind(), right.kind()) {
            (NumberKind::Boolean, NumberKind::Boolean) => {
                let differ = self.b.xor(left.re, right.re);
                self.b.not(differ)
            }
            (NumberKind::Boolean, _) | (_, NumberKind::Boolean) => {
                let reason = "a boolean compares with `true` and `false`, not with a number";
                return self.refuse(format!("{reason}: in Ruby `flag == 1` is false whatever the flag holds"));
            }
            _ => self.compare(Compare::Eq, left, right),
        };
        let (any, all) = (self.b.or(nils[0], nils[1]), self.b.and(nils[0], nils[1]));
        Ok(Condition { holds: self.b.select(any, all, same), missing: self.missing_of(&[left, right]) })
    }

    pub fn both(&mut self, a: Condition, b: Condition) -> Condition {
        Condition { holds: self.b.and(a.holds, b.holds), missing: self.either(a.missing, b.missing) }
    }

    pub fn negated(&mut self, condition: Condition) -> Condition {
        Condition { holds: self.b.not(condition.holds), ..condition }
    }

    /// `pattern === subject`.
    pub fn matches(&mut self, pattern: Val, subject: Val) -> Flow<Val> {
        match (&pattern, &subject) {
            (Val::Range(range), Val::Number(_)) => self.covers(range, subject),
            (Val::Range(_), Val::Nil | Val::Symbol(_) | Val::Found(_, Answer::Symbol)) => Ok(self.truth(false)),
            _ => self.equal(pattern, subject).map(Val::from),
        }
    }

    pub fn covers(&mut self, range: &Range, value: Val) -> Flow<Val> {
        let value = self.decided(value)?;
        let upper = if range.exclusive { Compare::Lt } else { Compare::Le };
        let mut inside = Condition::from(self.b.boolean(true));
        for (end, order) in [(range.from, (Compare::Le, true)), (range.to, (upper, false))] {
            let Some(end) = end else { continue };
            let holds = self.order(order, value.clone(), end.into())?;
            let holds = self.truthiness(&holds)?;
            inside = self.both(inside, holds);
        }
        Ok(inside.into())
    }

    /// Raises `ArgumentError` if either is NaN, unless it is `excused`.
    fn check_order(&mut self, left: &Number, right: &Number, excused: Option<Value>) {
        let missing = self.missing_of(&[*left, *right]);
        let excuse = self.excuse(missing);
        let excuse = self.either(excuse, excused);
        let reals: Vec<Number> = [*left, *right].into_iter().filter(|number| number.element.is_real()).collect();
        if let Some(element) = reals.iter().map(|number| number.element).max() {
            let [first, last] = [reals[0], reals[reals.len() - 1]].map(|it| self.b.convert(it.re, it.element, element));
            self.b.check_comparable(first, last, excuse);
        }
    }

    /// Whether `candidate` lies beyond `best`, which may be nil for the first. A NaN raises.
    pub fn beats(&mut self, extreme: Extreme, candidate: Val, best: &Val) -> Flow<Condition> {
        if let Val::List(list) = &candidate {
            return self.list_beats(extreme, &list.items, best).and_then(|won| self.truthiness(&won));
        }
        let Val::Number(best) = best else {
            self.comparable(candidate.clone(), candidate)?;
            return Ok(self.b.boolean(true).into());
        };
        let [candidate, present] = self.comparable(candidate, Number { nil: None, ..*best }.into())?;
        self.check_order(&present, &candidate, best.nil);
        let (low, high) = if extreme == Extreme::Max { (present, candidate) } else { (candidate, present) };
        let beyond = self.compare(Compare::Lt, low, high);
        Ok(Condition {
            holds: best.nil.map_or(beyond, |nil| self.b.or(nil, beyond)),
            missing: self.missing_of(&[low, high]),
        })
    }

    /// Arrays are ordered by the first members in which they differ.
    fn list_beats(&mut self, extreme: Extreme, candidate: &[Val], best: &Val) -> Flow<Val> {
        let best = match best {
            Val::Nil => return Ok(self.truth(true)),
            Val::Optional(nil, best) => {
                return self.branch((*nil).into(), |this, is_first| {
                    this.list_beats(extreme, candidate, if is_first { &Val::Nil } else { best })
                });
            }
            Val::List(best) if best.items.len() == candidate.len() => &best.items,
            other => return self.not_a(other, &format!("list of {}", candidate.len())),
        };
        let mut won = self.truth(false);
        let mut tied = Condition::from(self.b.boolean(true));
        for (ours, theirs) in candidate.iter().zip(best) {
            let same = self.equal(ours.clone(), theirs.clone())?;
            let differs = self.negated(same);
            let decides = self.both(tied, differs);
            won = self.branch(decides, |this, decides| match decides {
                true => this.beats(extreme, ours.clone(), theirs).map(Val::from),
                false => Ok(won.clone()),
            })?;
            tied = self.both(tied, same);
        }
        Ok(won)
    }

    /// `candidate` where it has won, and otherwise `best`, which is then not nil.
    pub fn winner(&mut self, won: Condition, candidate: &Val, best: &Val) -> Val {
        let value = match best {
            Val::Nil => candidate.clone(),
            Val::Number(best) => self.chosen(won.holds, candidate, &Number { nil: None, ..*best }.into()),
            Val::Optional(_, best) => self.chosen(won.holds, candidate, best),
            _ => self.chosen(won.holds, candidate, best),
        };
        self.also_missing(value, won.missing)
    }

    pub fn between(&mut self, value: Number, low: Val, high: Val) -> Flow<Val> {
        let below = self.beats(Extreme::Min, value.into(), &low)?;
        let above = |this: &mut Self| this.beats(Extreme::Max, value.into(), &high).map(|it| this.negated(it).into());
        self.branch(below, |this, below| if below { Ok(this.truth(false)) } else { above(this) })
    }

    /// Ruby's `clamp`, which gives the bound itself. A bound of the value's own kind takes its width.
    pub fn clamp(&mut self, value: Number, bounds: [Option<Number>; 2]) -> Flow<Val> {
        self.not_complex(&value)?;
        if let [Some(low), Some(high)] = bounds {
            let [low, high] = self.comparable(low.into(), high.into())?;
            let (ordered, missing) = (self.compare(Compare::Le, low, high), self.missing_of(&[value, low, high]));
            let fault = Fault::plain(FaultClass::Argument, "min argument must be less than or equal to max argument");
            let excuse = self.excuse(missing);
            self.b.check_present(ordered, excuse, fault, &[]);
        }
        let mut clamped = Val::from(value);
        for (bound, extreme) in bounds.into_iter().zip([Extreme::Min, Extreme::Max]) {
            let Some(bound) = bound else { continue };
            let passed = self.beats(extreme, value.into(), &bound.into())?;
            let same_kind = bound.kind() == value.kind() && bound.whole.is_none();
            let bound = if same_kind { self.converted(bound, value.element) } else { bound };
            clamped = self.winner(passed, &bound.into(), &clamped);
        }
        Ok(clamped)
    }

    /// `<=>`, which is nil where either is NaN.
    pub fn three_way(&mut self, left: Val, right: Val) -> Flow<Val> {
        let [left, right] = self.comparable(left, right)?;
        let (below, above) = (self.compare(Compare::Lt, left, right), self.compare(Compare::Lt, right, left));
        let [below, above] = [below, above].map(|holds| self.b.convert(holds, Element::Bool, Element::I64));
        let nans = [left, right].map(|number| number.element.is_real().then(|| self.b.is_nan(number.re)));
        let sign = Number::integer(self.b.sub(above, below)).missing_where(self.missing_of(&[left, right]));
        Ok(Number { nil: self.either(nans[0], nans[1]), origin: Origin::default(), ..sign }.into())
    }
}

/// A Symbol or String as a key.
pub fn key_of(value: &Val) -> Option<Key> {
    match value {
        Val::Symbol(name) => Some(Key::Symbol(name.clone())),
        Val::String(text) => Some(Key::String(text.clone())),
        Val::Found(found, Answer::Symbol | Answer::String) => Some(Key::Captured(*found)),
        _ => None,
    }
}

//! The methods of a number. Each is one row of a table.

use std::rc::Rc;

use carray_jit_ir::{Binary, Builder, Compare, Element, Rounding, Unary, Value};
use num_traits::Signed;

use super::arithmetic::Operator;
use super::calls::Arguments;
use super::compare::order_named;
use super::number::{Number, NumberKind, Origin, Reach, widest};
use super::value::{Undecided, Val};
use super::{Flow, Lower};

use NumberKind::{Complex, Integer, Real};

type Method = fn(&mut Lower, Number) -> Flow<Val>;
type Test = fn(&mut Builder, Number) -> Value;
const ALL: &[NumberKind] = &[Integer, Real, Complex];
const ORDERED: &[NumberKind] = &[Integer, Real];

/// The methods that take no argument: their names, the kinds that have them, and what they give.
const METHODS: &[(&[&str], &[NumberKind], Method)] = &[
    (&["-@"], ALL, |this, x| Ok(this.each_part(x, Unary::Neg).into())),
    (&["+@", "itself"], ALL, |_, x| Ok(x.into())),
    (&["~"], &[Integer], |this, x| Ok(this.each_part(x, Unary::Not).into())),
    (&["abs", "magnitude"], ALL, |this, x| Ok(this.magnitude(x).into())),
    (&["abs2"], ALL, |this, x| Ok(this.squared_magnitude(x).into())),
    (&["floor"], ORDERED, |_, x| Ok(rounded(x, Rounding::Floor))),
    (&["ceil"], ORDERED, |_, x| Ok(rounded(x, Rounding::Ceil))),
    (&["round"], ORDERED, |_, x| Ok(rounded(x, Rounding::Nearest))),
    (&["truncate", "to_i", "to_int"], ORDERED, |_, x| Ok(rounded(x, Rounding::Truncate))),
    (&["to_c"], ALL, |this, x| Ok(this.converted(x, x.element.max(Element::C128)).into())),
    (&["real"], ALL, |_, x| Ok(part(x, x.re).into())),
    (&["imag", "imaginary"], ALL, |this, x| Ok(x.im.map_or(this.zero(Element::I64), |im| part(x, im)).into())),
    (&["rect", "rectangular"], ALL, |this, x| this.pair(x, ["real", "imag"])),
    (&["polar"], ALL, |this, x| this.pair(x, ["abs", "arg"])),
    (&["conj", "conjugate"], ALL, |this, x| Ok(Number { im: x.im.map(|im| this.b.neg(im)), ..x }.into())),
    (&["arg", "angle", "phase"], ALL, |this, x| Ok(this.argument_of(x).into())),
    (&["succ", "next"], &[Integer], |this, x| Ok(part(x, this.b.with_int(Binary::Add, x.re, 1)).into())),
    (&["pred"], &[Integer], |this, x| Ok(part(x, this.b.with_int(Binary::Sub, x.re, 1)).into())),
    (&["bit_length"], &[Integer], |this, x| Ok(Number::integer(this.b.bit_length(x.element, x.re)).into())),
    (&["infinite?"], ALL, |this, x| Ok(this.infinity_sign(x).into())),
    (&["nonzero?"], ALL, |this, x| Ok(Number { nil: Some(is_zero(&mut this.b, x)), ..x }.into())),
];

/// The predicates.
const TESTS: &[(&str, &[NumberKind], Test)] = &[
    ("zero?", ALL, is_zero),
    ("positive?", ORDERED, |b, x| {
        let zero = b.number_like(x.re, 0.0);
        b.compare_as(x.element, Compare::Lt, zero, x.re)
    }),
    ("negative?", ORDERED, |b, x| b.is_below_zero(x.element, x.re)),
    ("even?", &[Integer], |b, x| b.is_even(x.re)),
    ("odd?", &[Integer], |b, x| {
        let even = b.is_even(x.re);
        b.not(even)
    }),
    ("nan?", &[Real], |b, x| b.is_nan(x.re)),
    ("finite?", ALL, |b, x| all_parts(b, x, Builder::is_finite)),
    ("integer?", ALL, |b, x| x.whole.map_or(b.boolean(x.kind() == Integer), |whole| whole.is_integer)),
];

fn all_parts(b: &mut Builder, x: Number, test: fn(&mut Builder, Value) -> Value) -> Value {
    let first = test(b, x.re);
    x.im.map(|im| test(b, im)).map_or(first, |second| b.and(first, second))
}

fn is_zero(b: &mut Builder, x: Number) -> Value {
    all_parts(b, x, Builder::is_zero)
}

/// A number of the type of one of `x`'s parts.
fn part(x: Number, value: Value) -> Number {
    Number::new(if x.im.is_some() { Element::storing(x.element.scalar()) } else { x.element }, value)
}

fn rounded(x: Number, rounding: Rounding) -> Val {
    if x.kind() == Integer { x.into() } else { Val::Undecided(Rc::new(Undecided::Rounded(rounding, x))) }
}

impl Lower<'_, '_> {
    /// Calls a method of a number, a boolean or an exact number.
    pub fn number_method(&mut self, receiver: Val, name: &str, arguments: Arguments) -> Flow<Val> {
        if matches!(name, "times" | "upto" | "downto" | "step") {
            return self.counting(receiver, name, arguments);
        }
        match (name, &self.plain(arguments)?[..]) {
            ("to_f", []) => self.double(receiver).map(Val::from),
            ("digits", base @ ([] | [_])) => self.digits(receiver, base.first().cloned()),
            (_, []) => self.unary_method(receiver, name),
            (_, [other]) => self.binary_method(receiver, name, other.clone()),
            ("between?" | "clamp", [low, high]) => {
                let (value, low, high) =
                    (self.number(receiver)?, self.decided(low.clone())?, self.decided(high.clone())?);
                if name == "between?" {
                    let [low, high] = [self.inexact(low)?.into(), self.inexact(high)?.into()];
                    return self.between(value, low, high);
                }
                let mut bound = |bound| if matches!(bound, Val::Nil) { Ok(None) } else { self.number(bound).map(Some) };
                let bounds = [bound(low)?, bound(high)?];
                self.clamp(value, bounds)
            }
            ("pow", [exponent, modulus]) => self.modular_power([receiver, exponent.clone(), modulus.clone()]),
            (_, values) => self.added_method(receiver, name, Arguments::of(values.to_vec())),
        }
    }

    fn unary_method(&mut self, receiver: Val, name: &str) -> Flow<Val> {
        if let Some(known) = self.known(&receiver).filter(|_| matches!(name, "-@" | "~" | "abs")) {
            let one = num_rational::BigRational::from_integer(1.into());
            let ratio = if name == "abs" {
                known.ratio.abs()
            } else if name == "~" {
                -&known.ratio - one
            } else {
                -&known.ratio
            };
            return self.exact(ratio, known.is_rational, known.compound());
        }
        if let Some(function) = super::math::postfix(name) {
            return self.math(function, vec![receiver]);
        }
        let x = self.number(receiver)?;
        let of_integers = |kinds: &[NumberKind]| kinds == [Integer];
        let needs_integer = TESTS.iter().any(|row| row.0 == name && of_integers(row.1))
            || METHODS.iter().any(|row| row.0.contains(&name) && of_integers(row.1));
        let x = if needs_integer { self.as_integer(x, &format!("the receiver of `{name}`")) } else { x };
        let has = |kinds: &[NumberKind]| kinds.contains(&x.kind());
        if let Some((_, _, test)) = TESTS.iter().find(|(known, kinds, _)| *known == name && has(kinds)) {
            return Ok(Number::boolean(test(&mut self.b, x)).missing_where(x.missing).into());
        }
        let Some((_, _, method)) = METHODS.iter().find(|(names, kinds, _)| names.contains(&name) && has(kinds)) else {
            return self.added_method(x.into(), name, Arguments::default());
        };
        let keeps_reach = matches!(name, "-@" | "+@") && x.origin.reach == Reach::Fixed;
        let origin = Origin { reach: if keeps_reach { Reach::Fixed } else { Reach::Computed }, ..Origin::default() };
        let value = self.split(x, &mut |this, x| method(this, x.written(Origin::default())))?;
        Ok(match self.also_missing(value, x.missing) {
            Val::Number(number) => number.written(Origin { setting: number.origin.setting, ..origin }).into(),
            other => other,
        })
    }

    fn binary_method(&mut self, receiver: Val, name: &str, other: Val) -> Flow<Val> {
        if let Some(op) = Operator::named(name) {
            return self.arithmetic(op, receiver, other);
        }
        if let Some(order) = order_named(name) {
            return self.order(order, receiver, other);
        }
        match (name, &other) {
            ("<=>", _) => self.three_way(receiver, other),
            ("fdiv", _) => {
                let (top, bottom) = (self.double(receiver)?, self.double(other)?);
                self.arithmetic(Operator::Divide, top.into(), bottom.into())
            }
            ("div" | "divmod" | "remainder" | "ceildiv", _) => {
                let numbers = self.operands(receiver, other, false)?;
                self.split_both(numbers, true, &mut |this, a, b| this.division(name, a, b))
            }
            ("clamp", _) => self.refuse("`clamp` takes its two bounds; write `x.clamp(low, high)`"),
            ("round" | "floor" | "ceil" | "truncate", _) => {
                self.refuse(format!("`{name}` takes no digits in a kernel; write `(x * 100).{name} / 100.0`"))
            }
            ("[]" | "gcd" | "lcm" | "allbits?" | "anybits?" | "nobits?", _) => {
                self.integer_method(receiver, name, other)
            }
            _ => self.added_method(receiver, name, Arguments::of(vec![other])),
        }
    }

    fn division(&mut self, name: &str, a: Number, b: Number) -> Flow<Val> {
        let [a, b] = self.comparable(a.into(), b.into())?;
        let (element, missing) = (self.common_element(&a, &b)?, self.missing_of(&[a, b]));
        let (a, b, excuse) = (self.converted(a, element).re, self.converted(b, element).re, self.excuse(missing));
        let number = |element, value| Val::from(Number::new(element, value).missing_where(missing));
        let whole = if element.is_real() { Element::I64 } else { element };
        Ok(match name {
            "div" => number(whole, self.b.whole_quotient(element, a, b, excuse)),
            "remainder" => number(element, self.b.remainder(element, a, b, excuse)),
            "divmod" => {
                let [quotient, rest] = self.b.divmod(element, a, b, excuse);
                Val::tuple(vec![number(whole, quotient), number(element, rest)])
            }
            _ if element == Element::I64 => {
                let opposite = self.b.neg(a);
                let below = self.b.quotient(element, opposite, b, excuse);
                number(element, self.b.neg(below))
            }
            _ => return self.no_method(&number(element, a), name),
        })
    }

    fn pair(&mut self, x: Number, names: [&str; 2]) -> Flow<Val> {
        Ok(Val::tuple(vec![self.unary_method(x.into(), names[0])?, self.unary_method(x.into(), names[1])?]))
    }

    fn each_part(&mut self, x: Number, op: Unary) -> Number {
        Number { re: self.b.unary(op, x.re), im: x.im.map(|im| self.b.unary(op, im)), ..x }
    }

    fn magnitude(&mut self, x: Number) -> Number {
        match x.im {
            Some(im) => {
                let size = part(x, self.b.complex_abs([x.re, im]));
                self.converted(size, widest(size.element))
            }
            None if x.element == Element::U64 => x,
            None => self.each_part(x, Unary::Abs),
        }
    }

    fn squared_magnitude(&mut self, x: Number) -> Number {
        part(x, if let Some(im) = x.im { self.b.complex_abs2([x.re, im]) } else { self.b.mul(x.re, x.re) })
    }

    fn argument_of(&mut self, x: Number) -> Number {
        let Some(im) = x.im else {
            let real = self.converted(x, Element::F64);
            return Number::new(Element::F64, self.b.real_arg(real.re));
        };
        part(x, self.b.complex_arg([x.re, im]))
    }

    /// 1 or -1 for an infinity, and otherwise nil.
    fn infinity_sign(&mut self, x: Number) -> Number {
        let bounded = all_parts(&mut self.b, x, |b, part| {
            let infinite = b.is_infinite(part);
            b.not(infinite)
        });
        let negative = if x.kind() == Real { self.b.is_negative(x.re) } else { self.b.boolean(false) };
        let (minus, plus) = (self.b.i64(-1), self.b.i64(1));
        Number { nil: Some(bounded), ..Number::integer(self.b.select(negative, minus, plus)) }
    }
}

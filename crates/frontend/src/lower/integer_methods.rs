//! The methods of Integers that take arguments.

use carray_jit_ir::{Binary, Builder, Element, Fault, FaultClass, Value, Values};

use super::number::{Number, NumberKind};
use super::sequences::{Sequence, Stage};
use super::value::Val;
use super::{Flow, Lower};

impl Lower<'_, '_> {
    pub fn integer_method(&mut self, receiver: Val, name: &str, other: Val) -> Flow<Val> {
        let (a, b) = (self.number(receiver)?, self.number(other)?);
        let [a, b] = [a, b].map(|number| self.as_integer(number, &format!("each number of `{name}`")));
        if a.kind() != NumberKind::Integer {
            return self.no_method(&a.into(), name);
        }
        self.integer(b.into(), &format!("the argument of `{name}`"))?;
        let element = a.element.max(b.element);
        let number = match name {
            "[]" => Number::integer(self.b.bit(a.element, a.re, b.re, b.element)),
            "gcd" | "lcm" => {
                let [a, b] = [a, b].map(|x| if x.element == Element::U64 { x.re } else { self.b.abs(x.re) });
                let divisor = greatest_common_divisor(&mut self.b, a, b);
                let share = (name == "lcm").then(|| self.b.div_unsigned(a, divisor));
                Number::new(element, share.map_or(divisor, |share| self.b.mul(share, b)))
            }
            _ => {
                let common = self.b.and(a.re, b.re);
                let wanted = if name == "allbits?" { b.re } else { self.b.i64(0) };
                Number::boolean(if name == "anybits?" { self.b.ne(common, wanted) } else { self.b.eq(common, wanted) })
            }
        };
        Ok(number.missing_where(self.missing_of(&[a, b])).into())
    }

    /// An int64 that raises `Math::DomainError` if it is negative.
    fn natural(&mut self, value: Val, name: &str) -> Flow<Number> {
        let number = self.number(value).map(|number| self.as_integer(number, &format!("the number of `{name}`")))?;
        if number.element != Element::I64 {
            return self.refuse(format!("`{name}` takes an int64, and is given {}", number.described()));
        }
        let (negative, excuse) = (self.b.is_negative(number.re), self.excuse(number.missing));
        let usable = self.b.not(negative);
        let fault = Fault::plain(FaultClass::MathDomain, &format!("Numerical argument is out of domain - \"{name}\""));
        self.b.check_present(usable, excuse, fault, &[]);
        Ok(number)
    }

    /// `Integer.sqrt`. The root of the nearest double is never too small, and at most one too large.
    pub fn integer_root(&mut self, value: Val) -> Flow<Val> {
        let number = self.natural(value, "isqrt")?;
        let real = self.converted(number, Element::F64).re;
        let root = self.b.sqrt(real);
        let root = self.b.convert(root, Element::F64, Element::I64);
        let (square, less) = (self.b.mul(root, root), self.b.with_int(Binary::Sub, root, 1));
        let fits = self.b.le(square, number.re);
        Ok(Number::integer(self.b.select(fits, root, less)).missing_where(number.missing).into())
    }

    /// The digits of an Integer, the least first.
    pub fn digits(&mut self, value: Val, base: Option<Val>) -> Flow<Val> {
        let (number, ten) = (self.natural(value, "digits")?, self.fixed(10));
        let base = base.map_or(Ok(ten), |base| self.integer(base, "a base"))?;
        if self.b.integer(base.re).is_none_or(|base| base < 2) {
            return self.refuse("the base of `digits` is written out, and is 2 or more");
        }
        let one = self.b.i64(1);
        let shorter = |b: &mut Builder, state: &[Value]| {
            Values::from_slice(&[b.floor_div(state[0], base.re), b.add(state[1], one)])
        };
        let count = self.b.while_loop(&[number.re, one], |b, state| b.le(base.re, state[0]), shorter)[1];
        let places = self.times(Number::integer(count).missing_where(number.missing));
        Ok(Val::Sequence(Sequence { is_array: true, ..places.then(Stage::Digit { number, base: base.re }) }.into()))
    }

    pub fn digit(&mut self, number: Number, base: Value, place: Val) -> Flow<Val> {
        let (place, excuse) = (self.number(place)?, Some(self.b.boolean(true)));
        let unit = self.b.integer_power(base, (place.re, Element::I64), excuse);
        let shifted = self.b.floor_div(number.re, unit);
        Ok(Number::integer(self.b.floor_mod(shifted, base)).missing_where(number.missing).into())
    }

    /// `base.pow(exponent, modulus)`, exact for any modulus that int64 holds.
    pub fn modular_power(&mut self, operands: [Val; 3]) -> Flow<Val> {
        let [base, exponent, modulus] = operands.map(|operand| match self.number(operand) {
            Ok(number) if number.element != Element::I64 => {
                self.refuse("`pow` with a modulus takes three int64 numbers")
            }
            other => other,
        });
        let (base, exponent, modulus) = (base?, exponent?, modulus?);
        let missing = self.missing_of(&[base, exponent, modulus]);
        let excuse = self.excuse(missing);
        let (b, modulus, exponent) = (&mut self.b, modulus.re, exponent.re);
        let (zero, one) = (b.i64(0), b.i64(1));
        let usable = b.le(zero, exponent);
        b.check_present(
            usable,
            excuse,
            Fault::plain(FaultClass::Range, "`pow` with a modulus needs a power of 0 or more"),
            &[],
        );
        b.check_divisor(modulus, excuse);
        let size = b.abs(modulus);
        let start = [remainder_unsigned(b, one, size), b.floor_mod(base.re, size), exponent];
        let power = b.while_loop(
            &start,
            |b, state| b.lt(zero, state[2]),
            |b, state| {
                let (product, even) = (product_modulo(b, state[0], state[1], size), b.is_even(state[2]));
                let square = product_modulo(b, state[1], state[1], size);
                Values::from_slice(&[
                    b.select(even, state[0], product),
                    square,
                    b.with_int(Binary::ShrSigned, state[2], 1),
                ])
            },
        );
        Ok(Number::integer(b.floor_mod(power[0], modulus)).missing_where(missing).into())
    }
}

fn remainder_unsigned(b: &mut Builder, a: Value, divisor: Value) -> Value {
    let quotient = b.div_unsigned(a, divisor);
    let taken = b.mul(quotient, divisor);
    b.sub(a, taken)
}

fn greatest_common_divisor(b: &mut Builder, first: Value, second: Value) -> Value {
    let zero = b.i64(0);
    let step =
        |b: &mut Builder, pair: &[Value]| Values::from_slice(&[pair[1], remainder_unsigned(b, pair[0], pair[1])]);
    b.while_loop(&[first, second], |b, pair| b.ne(pair[1], zero), step)[0]
}

/// The product of two residues. Where it could pass 64 bits it is built by doubling.
fn product_modulo(b: &mut Builder, x: Value, y: Value, modulus: Value) -> Value {
    let (zero, word) = (b.i64(0), b.i64(1 << 32));
    let is_small = b.le_unsigned(modulus, word);
    let sum = |b: &mut Builder, x: Value, y: Value| {
        let sum = b.add(x, y);
        let (fits, less) = (b.lt_unsigned(sum, modulus), b.sub(sum, modulus));
        b.select(fits, sum, less)
    };
    let direct = |b: &mut Builder| {
        let product = b.mul(x, y);
        Values::from_slice(&[remainder_unsigned(b, product, modulus)])
    };
    let doubling = |b: &mut Builder| {
        let step = |b: &mut Builder, state: &[Value]| {
            let (more, even) = (sum(b, state[0], state[1]), b.is_even(state[2]));
            let twice = sum(b, state[1], state[1]);
            Values::from_slice(&[b.select(even, state[0], more), twice, b.with_int(Binary::ShrUnsigned, state[2], 1)])
        };
        Values::from_slice(&b.while_loop(&[zero, x, y], |b, state| b.ne(state[2], zero), step)[..1])
    };
    b.if_else(is_small, direct, doubling)[0]
}

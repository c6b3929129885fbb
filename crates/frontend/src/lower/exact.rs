//! Arithmetic on literals alone, which is exact, as it is in Ruby.

use std::rc::Rc;

use carray_jit_ir::{Element, Scalar};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::arithmetic::Operator;
use super::number::{Number, NumberKind, Origin, Reach};
use super::value::{Exact, Val};
use super::{Flow, Lower};
use crate::limits;

/// A number that the text and the constants settle.
pub struct Known {
    pub ratio: BigRational,
    pub is_rational: bool,
    pub literal: bool,
}

impl Known {
    /// How a number made from this one was written.
    pub fn compound(&self) -> Origin {
        Origin { weak: false, literal: self.literal, ..Origin::LITERAL }
    }
}

impl Lower<'_, '_> {
    /// An exact number, in the narrowest form that holds it.
    pub fn exact(&mut self, ratio: BigRational, is_rational: bool, origin: Origin) -> Flow<Val> {
        if ratio.numer().bits().max(ratio.denom().bits()) > limits::LITERAL_BITS {
            return self.too_many_bits();
        }
        let (signed, unsigned) = (ratio.numer().to_i64(), ratio.numer().to_u64());
        let word = signed.map(|value| (Element::I64, value as u64)).or(unsigned.map(|value| (Element::U64, value)));
        if let Some((element, bits)) = word.filter(|_| !is_rational) {
            return Ok(Number::new(element, self.b.bits(Scalar::I64, bits)).written(origin).into());
        }
        let real = self.real(ratio.to_f64().unwrap_or(f64::NAN)).written(Origin { weak: true, ..origin });
        Ok(Val::Exact(Rc::new(Exact { ratio: Some(ratio), is_rational, real })))
    }

    fn too_many_bits<T>(&self) -> Flow<T> {
        self.refuse(format!("{} has more than {} bits", self.quoted(), limits::LITERAL_BITS))
    }

    pub fn known(&self, value: &Val) -> Option<Known> {
        match value {
            Val::Exact(exact) => Some(Known {
                ratio: exact.ratio.clone()?,
                is_rational: exact.is_rational,
                literal: exact.real.origin.literal,
            }),
            Val::Number(number) if number.kind() == NumberKind::Integer && number.origin.reach == Reach::Fixed => {
                let bits = self.b.integer(number.re).filter(|_| number.missing.is_none())?;
                let value = if number.element == Element::U64 { BigInt::from(bits as u64) } else { BigInt::from(bits) };
                Some(Known { ratio: value.into(), is_rational: false, literal: number.origin.literal })
            }
            _ => None,
        }
    }

    /// `left op right`, if both are known and the answer is exact. What would raise is left to run.
    pub fn exact_operation(&mut self, op: Operator, left: &Val, right: &Val) -> Flow<Option<Val>> {
        let Some((left, right)) = self.known(left).and_then(|left| Some((left, self.known(right)?))) else {
            return Ok(None);
        };
        let (a, b) = (&left.ratio, &right.ratio);
        let mut is_rational = left.is_rational || right.is_rational;
        let ratio = match op {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Divide | Operator::Modulo if b.is_zero() => return Ok(None),
            Operator::Divide if is_rational => a / b,
            Operator::Divide => (a / b).floor(),
            Operator::Modulo => a - b * (a / b).floor(),
            Operator::Power if right.is_rational || (a.is_zero() && b.is_negative()) => return Ok(None),
            Operator::Power => {
                is_rational |= b.is_negative();
                self.exact_power(a, b.numer())?
            }
            _ if is_rational => return Ok(None),
            Operator::And => (a.numer() & b.numer()).into(),
            Operator::Or => (a.numer() | b.numer()).into(),
            Operator::Xor => (a.numer() ^ b.numer()).into(),
            Operator::ShiftLeft => self.exact_shift(a.numer(), b.numer())?.into(),
            Operator::ShiftRight => self.exact_shift(a.numer(), &-b.numer())?.into(),
        };
        let origin = Origin { literal: left.literal && right.literal, ..left.compound() };
        self.exact(ratio, is_rational, origin).map(Some)
    }

    fn exact_power(&self, base: &BigRational, exponent: &BigInt) -> Flow<BigRational> {
        if (base.abs().is_one() || base.is_zero()) && !exponent.is_zero() {
            return Ok(if exponent.bit(0) { base.clone() } else { base.abs() });
        }
        let bits = base.numer().bits().max(base.denom().bits()).saturating_sub(1);
        match exponent.to_i32().filter(|exponent| bits * u64::from(exponent.unsigned_abs()) <= limits::LITERAL_BITS) {
            Some(exponent) => Ok(base.pow(exponent)),
            None => self.too_many_bits(),
        }
    }

    fn exact_shift(&self, value: &BigInt, left: &BigInt) -> Flow<BigInt> {
        let count = left.abs().to_u64().unwrap_or(u64::MAX).min(limits::LITERAL_BITS + 1);
        Ok(if left.is_negative() { value >> count } else { value << count })
    }
}

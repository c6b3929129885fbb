//! Quotients and remainders.

use super::Rounding;
use crate::{Binary, Builder, Cast, Element, Fault, FaultClass, MathFunction, Scalar, Value};

/// A quotient below two to this power, times either half of a split `F64`, is exact.
const SHORT_QUOTIENT_BITS: u32 = 26;

impl Builder {
    /// Raises `ZeroDivisionError` if an integer or real is zero.
    pub fn check_divisor(&mut self, divisor: Value, missing: Option<Value>) {
        let zero = self.number_like(divisor, 0.0);
        let usable = self.ne(divisor, zero);
        self.check_present(usable, missing, Fault::plain(FaultClass::ZeroDivision, "divided by 0"), &[]);
    }

    /// Ruby's `/`: integers floor and need a divisor, and reals never fail.
    pub fn quotient(&mut self, element: Element, a: Value, b: Value, missing: Option<Value>) -> Value {
        if element.is_real() {
            return self.div(a, b);
        }
        self.check_divisor(b, missing);
        if element.is_unsigned() { self.div_unsigned(a, b) } else { self.floor_div(a, b) }
    }

    /// Ruby's `div`. That of two reals is an `I64`.
    pub fn whole_quotient(&mut self, element: Element, a: Value, b: Value, missing: Option<Value>) -> Value {
        let quotient = self.quotient(element, a, b, missing);
        if !element.is_real() {
            return quotient;
        }
        self.check_divisor(b, missing);
        self.round_to_integer(Rounding::Floor, quotient, missing)
    }

    /// Ruby's `%`, which has the divisor's sign. Reals need a divisor too.
    pub fn modulo(&mut self, element: Element, a: Value, b: Value, missing: Option<Value>) -> Value {
        self.check_divisor(b, missing);
        if element.is_real() {
            let rest = self.fmod(a, b);
            return self.toward_divisor(rest, b).0;
        }
        if !element.is_unsigned() {
            return self.floor_mod(a, b);
        }
        if let Some(power) = self.integer(b).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1) {
            return self.with_int(Binary::And, a, power - 1);
        }
        let quotient = self.div_unsigned(a, b);
        let taken = self.mul(quotient, b);
        self.sub(a, taken)
    }

    /// Ruby's `divmod`. The quotient of two reals is an `I64`.
    pub fn divmod(&mut self, element: Element, a: Value, b: Value, missing: Option<Value>) -> [Value; 2] {
        if !element.is_real() {
            return [self.quotient(element, a, b, missing), self.modulo(element, a, b, missing)];
        }
        self.check_divisor(b, missing);
        let rest = self.fmod(a, b);
        let (modulo, moved) = self.toward_divisor(rest, b);
        let taken = self.sub(a, rest);
        let ratio = self.div(taken, b);
        let truncated = self.whole(Rounding::Nearest, ratio);
        let borrow = self.convert(moved, Element::Bool, element);
        let floored = self.sub(truncated, borrow);
        let (endless, bounded) = (self.is_infinite(a), self.is_finite(b));
        let stays = self.and(endless, bounded);
        let quotient = self.select(stays, a, floored);
        [self.to_integer(quotient, Element::I64, missing), modulo]
    }

    /// Ruby's `remainder`, which has the dividend's sign. For integers it is C's `%`; for reals, the modulo less the
    /// divisor, which rounds where [`fmod`](Builder::fmod) does not.
    pub fn remainder(&mut self, element: Element, a: Value, b: Value, missing: Option<Value>) -> Value {
        let modulo = self.modulo(element, a, b, missing);
        if element.is_unsigned() {
            return modulo;
        }
        let mut moved_back = self.sub(modulo, b);
        if element.is_real() {
            let endless = self.is_infinite(b);
            let is_number = self.eq(modulo, modulo);
            let whole_dividend = self.and(endless, is_number);
            moved_back = self.select(whole_dividend, a, moved_back);
        }
        let (opposite, exact) = (self.signs_differ(a, b), self.is_zero(modulo));
        let adjusted = self.select(exact, modulo, moved_back);
        self.select(opposite, adjusted, modulo)
    }

    /// CArray's `mod` of reals: even a zero has the divisor's sign, and a zero divisor gives NaN.
    pub fn array_modulo(&mut self, a: Value, b: Value) -> Value {
        let rest = self.fmod(a, b);
        let (opposite, moved) = (self.signs_differ(rest, b), self.add(rest, b));
        let modulo = self.select(opposite, moved, rest);
        self.copy_sign(modulo, b)
    }

    /// C's `fmod`. It is exact, so libm is needed only for a long quotient.
    pub fn fmod(&mut self, a: Value, b: Value) -> Value {
        let is_power_of_two =
            |divisor: f64| divisor.to_bits() << 12 == 0 && (1.0..f64::INFINITY).contains(&divisor.abs());
        let magnitude = if self.real(b).is_some_and(is_power_of_two) {
            let (_, taken) = self.multiple_within(a, b, b);
            self.sub(a, taken)
        } else {
            self.in_double([a, b], |builder, [a, b]| builder.fmod_magnitude(a, b))[0]
        };
        self.copy_sign(magnitude, a)
    }

    fn fmod_magnitude(&mut self, a: Value, b: Value) -> [Value; 1] {
        let (a, b) = (self.abs(a), self.abs(b));
        let bits = self.cast(Cast::Bits, b, Scalar::I64);
        let upper_bits = self.with_int(Binary::And, bits, -1 << (f64::MANTISSA_DIGITS - SHORT_QUOTIENT_BITS));
        let upper = self.cast(Cast::Bits, upper_bits, Scalar::F64);
        let lower = self.sub(b, upper);
        let (quotient, upper_taken) = self.multiple_within(a, b, upper);
        let (partial, lower_taken) = (self.sub(a, upper_taken), self.mul(quotient, lower));
        let rest = self.sub(partial, lower_taken);
        // The division may have rounded up to a whole number.
        let (overshot, restored) = (self.is_negative(rest), self.add(rest, b));
        let rest = self.select(overshot, restored, rest);

        let limit = self.number_like(a, f64::from(1 << SHORT_QUOTIENT_BITS));
        let (short, finite) = (self.lt(quotient, limit), self.is_finite(rest));
        let exact = self.and(short, finite);
        let inexact = self.not(exact);
        self.unless_rare([rest], inexact, |builder| [builder.math(MathFunction::Fmod, &[a, b])])
    }

    /// The whole part of `a / b`, and that times `factor`.
    fn multiple_within(&mut self, a: Value, b: Value, factor: Value) -> (Value, Value) {
        let ratio = self.div(a, b);
        let quotient = self.trunc(ratio);
        (quotient, self.mul(quotient, factor))
    }

    /// What `fmod` left, moved to the divisor's side of zero, and whether it moved.
    fn toward_divisor(&mut self, rest: Value, divisor: Value) -> (Value, Value) {
        // Ruby asks for the sign of this product, which may underflow.
        let (wide_rest, wide_divisor) = (self.widen(rest), self.widen(divisor));
        let product = self.mul(wide_rest, wide_divisor);
        let (opposite, moved) = (self.is_negative(product), self.add(rest, divisor));
        (self.select(opposite, moved, rest), opposite)
    }

    /// Whether one is below zero and the other above.
    fn signs_differ(&mut self, a: Value, b: Value) -> Value {
        let [first, second] = [(a, b), (b, a)].map(|(low, high)| {
            let (below, above) = (self.is_negative(low), self.is_positive(high));
            self.and(below, above)
        });
        self.or(first, second)
    }
}

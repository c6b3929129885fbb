//! Powers of integers and reals.

use std::f64::consts::PI;

use crate::{Binary, Builder, Element, Fault, FaultClass, MathFunction, Value, Values};

impl Builder {
    /// Ruby's `**` between integers, wrapping. A negative exponent raises `RangeError`.
    pub fn integer_power(&mut self, base: Value, exponent: (Value, Element), missing: Option<Value>) -> Value {
        let negative = self.is_below_zero(exponent.1, exponent.0);
        let usable = self.not(negative);
        let fault = Fault::plain(FaultClass::Range, "an Integer to a negative power is not an Integer");
        self.check_present(usable, missing, fault, &[]);
        self.wrapping_power(base, exponent.0)
    }

    /// CArray's `power` of two integers of one type: under a negative exponent only 1 and -1 leave anything, and 0 is
    /// a zero divisor.
    pub fn array_integer_power(
        &mut self,
        element: Element,
        base: Value,
        exponent: Value,
        missing: Option<Value>,
    ) -> Value {
        let signed = self.convert(exponent, element, Element::I64);
        let negative = self.is_negative(signed);
        let [zero, one] = [0.0, 1.0].map(|number| self.number_like(base, number));
        let divisor = self.select(negative, base, one);
        self.check_divisor(divisor, missing);
        let parity = self.and(exponent, one);
        let exponent = self.select(negative, parity, exponent);
        let power = self.wrapping_power(base, exponent);
        let magnitude = if element.is_unsigned() { divisor } else { self.abs(divisor) };
        let survives = self.eq(magnitude, one);
        self.select(survives, power, zero)
    }

    /// Ruby's `**` between reals, where a negative base under a fraction gives NaN.
    pub fn real_power(&mut self, base: Value, exponent: Value) -> Value {
        match self.real(exponent) {
            Some(0.0) => self.number_like(base, 1.0),
            Some(1.0) => base,
            _ => self.math(MathFunction::Pow, &[base, exponent]),
        }
    }

    /// Ruby's `**` of a real to an integer: a square is a product, and every other power is `pow`.
    pub fn real_to_integer_power(&mut self, base: Value, (exponent, element): (Value, Element)) -> Value {
        let two = self.number_like(exponent, 2.0);
        let (square, is_other) = (self.mul(base, base), self.ne(exponent, two));
        self.unless_rare([square], is_other, |b| {
            let exponent = b.convert(exponent, element, Element::storing(b.scalar(base)));
            [b.real_power(base, exponent)]
        })[0]
    }

    /// Ruby's `**` between reals where the answer is read as a Complex, as that of a negative base under a fraction is.
    pub fn real_power_as_complex(&mut self, base: Value, exponent: Value) -> [Value; 2] {
        let whole = self.trunc(exponent);
        let (negative, fractional) = (self.is_negative(base), self.ne(whole, exponent));
        let leaves_axis = self.and(negative, fractional);
        let opposite = self.neg(base);
        let positive_base = self.select(leaves_axis, opposite, base);
        let (length, zero) = (self.real_power(positive_base, exponent), self.number_like(base, 0.0));
        self.unless_rare([length, zero], leaves_axis, |b| {
            b.in_double([length, exponent], |b, [length, half_turns]| b.turned(length, half_turns))
        })
    }

    /// `length` turned through a number of half turns that is not whole.
    fn turned(&mut self, length: Value, half_turns: Value) -> [Value; 2] {
        let [zero, half, pi] = [0.0, 0.5, PI].map(|number| self.number_like(length, number));
        let angle = self.mul(half_turns, pi);
        let general = self.at_angle(length, angle);
        let below = self.floor(half_turns);
        let (fraction, turns) = (self.sub(half_turns, below), self.mul(below, half));
        let whole_turns = self.floor(turns);
        let (upright, upward, opposite) = (self.eq(fraction, half), self.eq(turns, whole_turns), self.neg(length));
        let height = self.select(upward, length, opposite);
        self.select_each(upright, [zero, height], general)
    }

    /// CArray's `ipow`: the parts of a real or complex number to an `I64` power, by repeated squaring.
    pub fn array_repeated_power(&mut self, base: &[Value], exponent: Value) -> Values {
        let unit = [1.0, 0.0].map(|number| self.number_like(base[0], number));
        let one = &unit[..base.len()];
        let (magnitude, negative) = (self.abs(exponent), self.is_negative(exponent));
        let power = self.by_squaring(one, base, magnitude);
        let reciprocal = |b: &mut Builder| match power[..] {
            [real, imaginary] => b.array_complex_div(unit, [real, imaginary])[..].into(),
            _ => [b.div(one[0], power[0])][..].into(),
        };
        self.if_else(negative, reciprocal, |_| power.clone())
    }

    /// An integer to an unsigned power.
    fn wrapping_power(&mut self, base: Value, exponent: Value) -> Value {
        let one = self.number_like(base, 1.0);
        match self.integer(base) {
            Some(2) => self.shift_out(Binary::Shl, one, exponent),
            Some(-1) => {
                let even = self.is_even(exponent);
                self.select(even, one, base)
            }
            _ => self.by_squaring(&[one], &[base], exponent)[0],
        }
    }

    fn by_squaring(&mut self, one: &[Value], base: &[Value], exponent: Value) -> Values {
        let state: Values = one.iter().chain(base).copied().chain([exponent]).collect();
        let is_unfinished = |b: &mut Builder, state: &[Value]| {
            let finished = b.is_zero(state[state.len() - 1]);
            b.not(finished)
        };
        let last = if self.constant(exponent).is_some() {
            let mut state = state;
            while self.integer(state[state.len() - 1]) != Some(0) {
                state = self.squaring_step(&state);
            }
            state
        } else {
            self.while_loop(&state, is_unfinished, Builder::squaring_step)
        };
        last[..one.len()].into()
    }

    /// Takes one bit from the exponent. The state is the result's parts, the base's parts, and the exponent.
    fn squaring_step(&mut self, state: &[Value]) -> Values {
        let (numbers, exponent) = (&state[..state.len() - 1], state[state.len() - 1]);
        let (result, base) = numbers.split_at(numbers.len() / 2);
        let (even, product) = (self.is_even(exponent), self.plain_product(result, base));
        let mut next: Values = result.iter().zip(product).map(|(&old, new)| self.select(even, old, new)).collect();
        next.extend(self.plain_product(base, base));
        next.push(self.with_int(Binary::ShrUnsigned, exponent, 1));
        next
    }

    fn plain_product(&mut self, a: &[Value], b: &[Value]) -> Values {
        match (a, b) {
            (&[a, b], &[c, d]) => self.array_complex_mul([a, b], [c, d])[..].into(),
            _ => [self.mul(a[0], b[0])][..].into(),
        }
    }

    /// Of an integer.
    pub fn is_even(&mut self, a: Value) -> Value {
        let parity = self.with_int(Binary::And, a, 1);
        self.is_zero(parity)
    }
}

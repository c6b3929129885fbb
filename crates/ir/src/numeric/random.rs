//! Draws from xoshiro256++. `state` is an array of four `I64`s, advanced in place.

use std::f64::consts::TAU;

use crate::{Binary, Builder, Cast, MathFunction, Scalar, Value};

impl Builder {
    /// The next 64 bits.
    pub fn random_bits(&mut self, state: Value) -> Value {
        let positions = [0, 1, 2, 3].map(|position| self.i64(position));
        let [a, b, c, d] = positions.map(|position| self.load(state, &[position])[0]);
        let ends = self.add(a, d);
        let scrambled = self.rotate_left(ends, 23);
        let (c, d, shifted) = (self.xor(c, a), self.xor(d, b), self.with_int(Binary::Shl, b, 17));
        let next = [self.xor(a, d), self.xor(b, c), self.xor(c, shifted), self.rotate_left(d, 45)];
        for (position, word) in positions.into_iter().zip(next) {
            self.store(state, &[position], &[word]);
        }
        self.add(scrambled, a)
    }

    /// An `F64` that is at least 0 and below 1.
    pub fn random_uniform(&mut self, state: Value) -> Value {
        let bits = self.random_bits(state);
        let digits = self.with_int(Binary::ShrUnsigned, bits, (64 - f64::MANTISSA_DIGITS).into());
        let (whole, unit) = (self.cast(Cast::Signed, digits, Scalar::F64), self.float(Scalar::F64, f64::EPSILON / 2.0));
        self.mul(whole, unit)
    }

    /// A standard normal `F64`, from two uniform draws.
    pub fn random_normal(&mut self, state: Value) -> Value {
        let (first, second) = (self.random_uniform(state), self.random_uniform(state));
        let [one, minus_two, turn] = [1.0, -2.0, TAU].map(|number| self.float(Scalar::F64, number));
        let above_zero = self.sub(one, first);
        let logarithm = self.math(MathFunction::Log, &[above_zero]);
        let (squared, angle) = (self.mul(minus_two, logarithm), self.mul(turn, second));
        let (radius, cosine) = (self.sqrt(squared), self.math(MathFunction::Cos, &[angle]));
        self.mul(radius, cosine)
    }

    fn rotate_left(&mut self, bits: Value, count: i64) -> Value {
        let (high, low) =
            (self.with_int(Binary::Shl, bits, count), self.with_int(Binary::ShrUnsigned, bits, 64 - count));
        self.or(high, low)
    }
}

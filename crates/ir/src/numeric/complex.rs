//! Complex arithmetic, to the sign of each zero.
//!
//! Ruby treats a real operand differently from a Complex with a zero imaginary part, so an operand here is a slice of
//! one part or two. All parts have one float type. Whatever subtracts numbers of like size is computed in `F64`.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::{Builder, Element, Libm, MathFunction, Value};

impl Builder {
    /// A real operand leaves the other's imaginary part as it is.
    pub fn complex_add(&mut self, a: &[Value], b: &[Value]) -> [Value; 2] {
        let real = self.add(a[0], b[0]);
        match (a, b) {
            (&[_, first], &[_, second]) => [real, self.add(first, second)],
            (&[_, imaginary], _) => [real, imaginary],
            _ => [real, self.both_parts(b)[1]],
        }
    }

    pub fn complex_sub(&mut self, a: &[Value], b: &[Value]) -> [Value; 2] {
        let (a, b) = (self.both_parts(a), self.both_parts(b));
        [self.sub(a[0], b[0]), self.sub(a[1], b[1])]
    }

    /// A real on the right scales each part. Otherwise it is the full product, in which zero times infinity is zero.
    pub fn complex_mul(&mut self, a: &[Value], b: &[Value]) -> [Value; 2] {
        let [ar, ai] = self.both_parts(a);
        let &[br, bi] = b else { return [self.mul(ar, b[0]), self.mul(ai, b[0])] };
        self.in_double([ar, ai, br, bi], |builder, [ar, ai, br, bi]| {
            let plain = builder.array_complex_mul([ar, ai], [br, bi]);
            let both = builder.add(plain[0], plain[1]);
            let suspect = builder.is_nan(both);
            builder.unless_rare(plain, suspect, |builder| builder.cross([ar, ai], [br, bi], Builder::absorbing_mul))
        })
    }

    /// A real on the right divides each part. Otherwise it is Smith's method, in the order in which Ruby works it; a real
    /// on the left cancels nothing, and keeps its width.
    pub fn complex_div(&mut self, a: &[Value], b: &[Value]) -> [Value; 2] {
        match (a, b) {
            (&[ar, ai], &[br, bi]) => {
                self.in_double([ar, ai, br, bi], |b, [ar, ai, br, bi]| b.smith(&[ar, ai], [br, bi]))
            }
            (_, &[br, bi]) => self.smith(a, [br, bi]),
            _ => self.both_parts(a).map(|part| self.div(part, b[0])),
        }
    }

    /// The four products and two sums, at the operands' width, as CArray multiplies.
    pub fn array_complex_mul(&mut self, a: [Value; 2], b: [Value; 2]) -> [Value; 2] {
        self.cross(a, b, Builder::mul)
    }

    /// Smith's method in the order in which C works it, as CArray divides. A zero divisor gives infinities.
    pub fn array_complex_div(&mut self, [ar, ai]: [Value; 2], [br, bi]: [Value; 2]) -> [Value; 2] {
        self.in_double([ar, ai, br, bi], |builder, [ar, ai, br, bi]| {
            let (real_size, imaginary_size) = (builder.abs(br), builder.abs(bi));
            let real_leads = builder.ge(real_size, imaginary_size);
            let [major, minor] = builder.select_each(real_leads, [br, bi], [bi, br]);
            let ratio = builder.div(minor, major);
            let extra = builder.mul(minor, ratio);
            let scale = builder.add(extra, major);
            let numerators = builder.smith_numerators(&[ar, ai], ratio, real_leads);
            let by_zero = builder.complex_is_zero([br, bi]);
            let [real, imaginary, scale] =
                builder.select_each(by_zero, [ar, ai, br], [numerators[0], numerators[1], scale]);
            [builder.div(real, scale), builder.div(imaginary, scale)]
        })
    }

    pub fn complex_eq(&mut self, a: &[Value], b: &[Value]) -> Value {
        let (a, b) = (self.both_parts(a), self.both_parts(b));
        let (real, imaginary) = (self.eq(a[0], b[0]), self.eq(a[1], b[1]));
        self.and(real, imaginary)
    }

    pub fn complex_is_zero(&mut self, z: [Value; 2]) -> Value {
        let zero = self.number_like(z[0], 0.0);
        self.complex_eq(&z, &[zero])
    }

    pub fn complex_abs(&mut self, z: [Value; 2]) -> Value {
        self.math(MathFunction::Hypot, &z)
    }

    pub fn complex_abs2(&mut self, z: [Value; 2]) -> Value {
        let [real, imaginary] = z.map(|part| self.mul(part, part));
        self.add(real, imaginary)
    }

    pub fn complex_arg(&mut self, [real, imaginary]: [Value; 2]) -> Value {
        self.math(MathFunction::Atan2, &[imaginary, real])
    }

    /// The `arg` of a real, which Ruby reads from the sign bit.
    pub fn real_arg(&mut self, real: Value) -> Value {
        let [zero, pi] = [0.0, PI].map(|number| self.number_like(real, number));
        let (negative, unordered) = (self.sign_bit(real), self.is_nan(real));
        let angle = self.select(negative, pi, zero);
        self.select(unordered, real, angle)
    }

    /// `cpow`, but with Ruby's answers for a zero exponent and a zero base.
    pub fn complex_power(&mut self, base: &[Value], exponent: &[Value]) -> [Value; 2] {
        let (base, exponent) = (self.both_parts(base), self.both_parts(exponent));
        let power = self.in_double([base[0], base[1], exponent[0], exponent[1]], |b, parts| {
            b.complex_libm(MathFunction::Pow, &parts)
        });
        let [zero, one] = [0.0, 1.0].map(|number| self.number_like(base[0], number));
        let (of_zero, to_zero) = (self.complex_is_zero(base), self.complex_is_zero(exponent));
        let power = self.select_each(of_zero, [zero, zero], power);
        self.select_each(to_zero, [one, zero], power)
    }

    /// A function of `complex.h`. The logarithm cancels near the unit circle, so it is always computed in `F64`.
    pub fn complex_math(&mut self, function: MathFunction, z: [Value; 2]) -> [Value; 2] {
        match function {
            MathFunction::Log => self.in_double(z, |b, wide| b.complex_libm(function, &wide)),
            _ => self.complex_libm(function, &z),
        }
    }

    /// Ruby's `Complex.polar`, which is exact along the axes.
    pub fn complex_polar(&mut self, length: Value, angle: Value) -> [Value; 2] {
        let (zero, opposite) = (self.number_like(length, 0.0), self.neg(length));
        let mut parts = self.at_angle(length, angle);
        let axes = [(FRAC_PI_2, [zero, length]), (PI, [opposite, zero]), (PI + FRAC_PI_2, [zero, opposite])];
        for (axis, exact) in axes {
            let axis = self.number_like(angle, axis);
            let along = self.eq(angle, axis);
            parts = self.select_each(along, exact, parts);
        }
        let (no_length, no_angle) = (self.is_zero(length), self.is_zero(angle));
        let unturned = self.or(no_length, no_angle);
        self.select_each(unturned, [length, zero], parts)
    }

    pub(super) fn at_angle(&mut self, length: Value, angle: Value) -> [Value; 2] {
        [MathFunction::Cos, MathFunction::Sin].map(|function| {
            let part = self.math(function, &[angle]);
            self.mul(length, part)
        })
    }

    fn complex_libm(&mut self, function: MathFunction, parts: &[Value]) -> [Value; 2] {
        let element = if self.scalar(parts[0]).bytes() == 4 { Element::C64 } else { Element::C128 };
        let results = self.libm(Libm { function, element }, parts);
        [results[0], results[1]]
    }

    fn both_parts(&mut self, parts: &[Value]) -> [Value; 2] {
        [parts[0], parts.get(1).copied().unwrap_or_else(|| self.number_like(parts[0], 0.0))]
    }

    fn cross(&mut self, a: [Value; 2], b: [Value; 2], mul: fn(&mut Builder, Value, Value) -> Value) -> [Value; 2] {
        let [reals, imaginaries, first, second] = [(0, 0), (1, 1), (0, 1), (1, 0)].map(|(i, j)| mul(self, a[i], b[j]));
        [self.sub(reals, imaginaries), self.add(first, second)]
    }

    /// A product in which a zero absorbs an infinity.
    fn absorbing_mul(&mut self, a: Value, b: Value) -> Value {
        let [left, right] = [(a, b), (b, a)].map(|(factor, other)| {
            let (endless, absorbed, one) = (self.is_infinite(factor), self.is_zero(other), self.number_like(a, 1.0));
            let (replaced, sign) = (self.and(endless, absorbed), self.copy_sign(one, factor));
            self.select(replaced, sign, factor)
        });
        self.mul(left, right)
    }

    fn smith(&mut self, dividend: &[Value], [real, imaginary]: [Value; 2]) -> [Value; 2] {
        let (real_size, imaginary_size) = (self.abs(real), self.abs(imaginary));
        let real_leads = self.gt(real_size, imaginary_size);
        let [major, minor] = self.select_each(real_leads, [real, imaginary], [imaginary, real]);
        let (ratio, one) = (self.div(minor, major), self.number_like(real, 1.0));
        let squared = self.mul(ratio, ratio);
        let stretch = self.add(one, squared);
        let scale = self.mul(major, stretch);
        self.smith_numerators(dividend, ratio, real_leads).map(|part| self.div(part, scale))
    }

    fn smith_numerators(&mut self, dividend: &[Value], ratio: Value, real_leads: Value) -> [Value; 2] {
        let [real, imaginary] = self.both_parts(dividend);
        let (real_scaled, imaginary_scaled) = (self.mul(real, ratio), self.mul(imaginary, ratio));
        let flat = [self.add(real, imaginary_scaled), self.sub(imaginary, real_scaled)];
        let steep_real = if dividend.len() == 2 { self.add(real_scaled, imaginary) } else { real_scaled };
        let steep = [steep_real, self.sub(imaginary_scaled, real)];
        self.select_each(real_leads, flat, steep)
    }
}

//! The operations that take more than a line in their table.

use carray_jit_ir::{Builder, Compare, Element, Extreme, MathFunction, Rounding, Value, Values};
use smallvec::smallvec;

/// CArray's own roundings of these, which are not the nearest doubles.
pub const RADIANS_PER_DEGREE: f64 = 0.0174532925199433;
pub const DEGREES_PER_RADIAN: f64 = 57.2957795130823;

/// The parts of an operand, and its type.
pub type Typed<'a> = (&'a [Value], Element);

/// The operands of one operation, for one cell.
pub struct Cells<'a> {
    pub operands: &'a [Typed<'a>],
    pub result: Element,
    /// Where it holds, a zero divisor is no fault.
    pub excused: Option<Value>,
}

impl Cells<'_> {
    pub fn element(&self) -> Element {
        self.operands[0].1
    }

    pub fn parts(&self, operand: usize) -> &[Value] {
        self.operands[operand].0
    }

    pub fn x(&self) -> Value {
        self.parts(0)[0]
    }

    pub fn y(&self) -> Value {
        self.parts(1)[0]
    }

    pub fn z(&self) -> Value {
        self.parts(2)[0]
    }
}

pub fn number(b: &mut Builder, c: &Cells, real: f64) -> Values {
    c.parts(0).iter().zip([real, 0.0]).map(|(&like, part)| b.number_like(like, part)).collect()
}

pub fn partwise(b: &mut Builder, c: &Cells, combine: fn(&mut Builder, Value, Value) -> Value) -> Values {
    c.parts(0).iter().zip(c.parts(1)).map(|(&x, &y)| combine(b, x, y)).collect()
}

pub fn libm(b: &mut Builder, c: &Cells, function: MathFunction) -> Values {
    match *c.parts(0) {
        [real, imaginary] => b.complex_math(function, [real, imaginary])[..].into(),
        _ => smallvec![b.math(function, &c.operands.iter().map(|(parts, _)| parts[0]).collect::<Values>())],
    }
}

pub fn rounded(b: &mut Builder, c: &Cells, rounding: Rounding) -> Value {
    if c.element().is_real() { b.whole(rounding, c.x()) } else { c.x() }
}

/// That of a complex number is real, or complex with no imaginary part, as the result's type says.
pub fn magnitude(b: &mut Builder, c: &Cells) -> Values {
    let length = match *c.parts(0) {
        [real, imaginary] => b.complex_abs([real, imaginary]),
        _ if c.element().is_unsigned() || c.element() == Element::Bool => c.x(),
        _ => b.abs(c.x()),
    };
    b.convert_parts(&[length], c.element(), c.result)
}

pub fn product(b: &mut Builder, x: &[Value], y: &[Value]) -> Values {
    match (x, y) {
        (&[xr, xi], &[yr, yi]) => b.array_complex_mul([xr, xi], [yr, yi])[..].into(),
        _ => smallvec![b.mul(x[0], y[0])],
    }
}

pub fn quotient(b: &mut Builder, c: &Cells, x: &[Value], y: &[Value]) -> Values {
    match (x, y) {
        (&[xr, xi], &[yr, yi]) => b.array_complex_div([xr, xi], [yr, yi])[..].into(),
        _ => smallvec![b.quotient(c.element(), x[0], y[0], c.excused)],
    }
}

pub fn remainder(
    b: &mut Builder,
    c: &Cells,
    of_reals: fn(&mut Builder, Value, Value) -> Value,
    of_integers: fn(&mut Builder, Element, Value, Value, Option<Value>) -> Value,
) -> Value {
    if c.element().is_real() { of_reals(b, c.x(), c.y()) } else { of_integers(b, c.element(), c.x(), c.y(), c.excused) }
}

pub fn conjugate(b: &mut Builder, c: &Cells) -> Values {
    std::iter::once(c.x()).chain(c.parts(0).get(1).map(|&imaginary| b.neg(imaginary))).collect()
}

pub fn power(b: &mut Builder, c: &Cells) -> Values {
    match c.element() {
        Element::C64 | Element::C128 => b.complex_power(c.parts(0), c.parts(1))[..].into(),
        Element::F32 | Element::F64 => libm(b, c, MathFunction::Pow),
        element => smallvec![b.array_integer_power(element, c.x(), c.y(), c.excused)],
    }
}

pub fn fraction(b: &mut Builder, c: &Cells) -> Value {
    let whole = rounded(b, c, Rounding::Truncate);
    let (rest, is_zero) = (b.sub(c.x(), whole), b.is_zero(c.x()));
    b.select(is_zero, c.x(), rest)
}

pub fn sign(b: &mut Builder, c: &Cells) -> Value {
    let [minus, zero, plus] = [-1.0, 0.0, 1.0].map(|number| b.number_like(c.x(), number));
    let cases = [(b.is_below_zero(c.element(), c.x()), minus), (b.is_zero(c.x()), zero), (b.is_nan(c.x()), c.x())];
    cases.into_iter().fold(plus, |otherwise, (holds, answer)| b.select(holds, answer, otherwise))
}

pub fn in_double(b: &mut Builder, c: &Cells, compute: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
    let wide = b.convert(c.x(), c.element(), Element::F64);
    let result = compute(b, wide);
    b.convert(result, Element::F64, c.element())
}

pub fn scaled(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.number_like(x, factor);
    b.mul(x, factor)
}

/// What is left of `turns` after its whole turns, counted from below unless `angle` is negative.
fn part_turn(b: &mut Builder, angle: Value, turns: Value) -> Value {
    let (negative, above, below) = (b.is_negative(angle), b.ceil(turns), b.floor(turns));
    let whole = b.select(negative, above, below);
    b.sub(turns, whole)
}

pub fn angle_from_zero(b: &mut Builder, x: Value, turn: f64) -> Value {
    let [one, turn] = [1.0, turn].map(|number| b.number_like(x, number));
    let turns = b.div(x, turn);
    let part = part_turn(b, x, turns);
    let (negative, raised) = (b.is_negative(x), b.add(part, one));
    let part = b.select(negative, raised, part);
    b.mul(part, turn)
}

pub fn angle_about_zero(b: &mut Builder, x: Value, turn: f64) -> Value {
    let [half, least, turn] = [turn / 2.0, -turn / 2.0, turn].map(|number| b.number_like(x, number));
    let moved = b.add(x, half);
    let turns = b.div(moved, turn);
    let part = part_turn(b, x, turns);
    let within = b.mul(part, turn);
    let angle = b.sub(within, half);
    let (too_low, raised) = (b.le(angle, least), b.add(angle, turn));
    b.select(too_low, raised, angle)
}

pub fn extreme(b: &mut Builder, c: &Cells, extreme: Extreme, nan_wins: bool) -> Value {
    match (c.element(), extreme) {
        (Element::Bool, Extreme::Min) => b.and(c.x(), c.y()),
        (Element::Bool, Extreme::Max) => b.or(c.x(), c.y()),
        (element, _) => b.array_extreme(element, extreme, nan_wins, c.x(), c.y()),
    }
}

pub fn log_add_exp(b: &mut Builder, c: &Cells) -> Value {
    let (greater, difference) = (extreme(b, c, Extreme::Max, false), b.sub(c.x(), c.y()));
    let distance = b.abs(difference);
    let exponent = b.neg(distance);
    let ratio = b.math(MathFunction::Exp, &[exponent]);
    let extra = b.math(MathFunction::Log1p, &[ratio]);
    b.add(greater, extra)
}

pub fn multiply_add(b: &mut Builder, c: &Cells, addend: Value) -> Value {
    if c.element().is_real() {
        return b.math(MathFunction::Fma, &[c.x(), c.y(), addend]);
    }
    let product = b.mul(c.x(), c.y());
    b.add(product, addend)
}

pub fn clip(b: &mut Builder, c: &Cells) -> Value {
    let raised = extreme(b, c, Extreme::Max, false);
    let (clipped, is_nan) = (b.array_extreme(c.element(), Extreme::Min, false, raised, c.z()), b.is_nan(c.x()));
    b.select(is_nan, c.x(), clipped)
}

/// Whether a cell is true, or a number other than zero.
pub fn is_set(b: &mut Builder, (parts, element): Typed) -> Value {
    let flags: Values = parts.iter().map(|&part| b.convert(part, element, Element::Bool)).collect();
    flags[1..].iter().fold(flags[0], |any, &flag| b.or(any, flag))
}

/// Integers of different types compare by value.
pub fn compare(b: &mut Builder, op: Compare, (x, left): Typed, (y, right): Typed) -> Value {
    match left {
        Element::C64 | Element::C128 => b.complex_eq(x, y),
        Element::F32 | Element::F64 => b.compare(op, x[0], y[0]),
        Element::Bool => {
            let [x, y] = [x[0], y[0]].map(|flag| b.convert(flag, Element::Bool, Element::I8));
            b.compare(op, x, y)
        }
        _ => b.compare_integers(op, (x[0], left), (y[0], right)),
    }
}

//! Conversions between elements, and rounding.

use smallvec::smallvec;

use crate::{Builder, Cast, Element, Fault, FaultClass, Piece, Reading, Scalar, Value, Values};

/// Which whole number a real goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Floor,
    Ceil,
    Truncate,
    /// The nearest, and away from zero at a half.
    Nearest,
}

impl Builder {
    /// One part of a `from` as one part of a `to`, with no check. Integers wrap, a real that no integer holds gives
    /// an unspecified one, a 64-bit integer reaches `F32` by way of `F64`, and a number is true unless it is zero.
    pub fn convert(&mut self, value: Value, from: Element, to: Element) -> Value {
        match (from.scalar(), to.scalar()) {
            (source, target) if source == target => value,
            (_, Scalar::Bool) => {
                let zero = self.is_zero(value);
                self.not(zero)
            }
            (Scalar::Bool, target) if target.is_float() => {
                let [one, zero] = [1.0, 0.0].map(|number| self.float(target, number));
                self.select(value, one, zero)
            }
            (Scalar::Bool, target) => self.cast(Cast::Unsigned, value, target),
            (Scalar::I64, Scalar::F32) => {
                let wide = self.convert(value, from, Element::F64);
                self.cast(Cast::Signed, wide, Scalar::F32)
            }
            (source, target) if source.is_float() && target.is_integer() => {
                let step = match to {
                    Element::U64 | Element::I64 => to,
                    Element::U32 => Element::I64,
                    _ => Element::I32,
                };
                let whole = self.cast(step.signedness(), value, step.scalar());
                self.cast(Cast::Signed, whole, target)
            }
            (_, target) => self.cast(from.signedness(), value, target),
        }
    }

    /// [`convert`](Builder::convert) for whole cells. A real gains a zero imaginary part, and a complex loses its own.
    pub fn convert_parts(&mut self, parts: &[Value], from: Element, to: Element) -> Values {
        let mut converted: Values = smallvec![self.convert(parts[0], from, to)];
        if to.is_complex() {
            converted.push(match parts.get(1) {
                Some(&imaginary) => self.convert(imaginary, from, to),
                None => self.float(to.scalar(), 0.0),
            });
        }
        converted
    }

    /// Whether an integer of type `to` holds the real's whole part.
    pub fn fits_integer(&mut self, real: Value, to: Element) -> Value {
        let magnitude_bits = to.scalar().bits() - u32::from(!to.is_unsigned());
        let past_most = (1u128 << magnitude_bits) as f64;
        let least = if to.is_unsigned() { 0.0 } else { -past_most };
        let [lowest, below, above] = [least, least - 1.0, past_most].map(|bound| self.number_like(real, bound));
        let high_enough = if below == lowest { self.le(lowest, real) } else { self.lt(below, real) };
        let low_enough = self.lt(real, above);
        self.and(high_enough, low_enough)
    }

    /// A real's whole part as an integer of type `to`, or a `Conversion` fault.
    pub fn to_integer(&mut self, real: Value, to: Element, missing: Option<Value>) -> Value {
        let fits = self.fits_integer(real, to);
        let range = format!(" out of range of {}", to.name());
        let fault =
            Fault::new(FaultClass::Conversion, ["float ".into(), Piece::Value(Reading::Real), range.as_str().into()]);
        let shown = self.widen(real);
        self.check_present(fits, missing, fault, &[shown]);
        // A hidden value may still decide a branch, so it must not be left to the processor.
        let zero = self.number_like(real, 0.0);
        let held = if missing.is_some() { self.select(fits, real, zero) } else { real };
        self.convert(held, Element::storing(self.scalar(real)), to)
    }

    /// C's `floor`, `ceil`, `trunc` or `round`: a real, whose zero keeps its sign.
    pub fn whole(&mut self, rounding: Rounding, real: Value) -> Value {
        match rounding {
            Rounding::Floor => self.floor(real),
            Rounding::Ceil => self.ceil(real),
            Rounding::Truncate => self.trunc(real),
            Rounding::Nearest => {
                // Adding a whole half would carry the number just below a half up to one.
                let is_single = self.scalar(real) == Scalar::F32;
                let nearly_half = if is_single { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
                let nearly_half = self.number_like(real, nearly_half);
                let nudge = self.copy_sign(nearly_half, real);
                let nudged = self.add(real, nudge);
                self.trunc(nudged)
            }
        }
    }

    /// Ruby's rounding methods, giving an `I64`.
    pub fn round_to_integer(&mut self, rounding: Rounding, real: Value, missing: Option<Value>) -> Value {
        let whole = if rounding == Rounding::Truncate { real } else { self.whole(rounding, real) };
        self.to_integer(whole, Element::I64, missing)
    }

    /// Ruby's rounding methods where the Integer goes straight to a real of the same type, so that any size will do.
    pub fn round_to_real(&mut self, rounding: Rounding, real: Value, missing: Option<Value>) -> Value {
        let (finite, shown) = (self.is_finite(real), self.widen(real));
        self.check_present(
            finite,
            missing,
            Fault::new(FaultClass::FloatDomain, [Piece::Value(Reading::Real)]),
            &[shown],
        );
        // An Integer has no negative zero.
        let (whole, zero) = (self.whole(rounding, real), self.number_like(real, 0.0));
        self.add(whole, zero)
    }
}

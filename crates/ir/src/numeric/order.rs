//! Predicates, comparisons and extremes.

use crate::{Builder, Cast, Compare, Element, Fault, FaultClass, Piece, Reading, Scalar, Value};

/// An end of the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Min,
    Max,
}

impl Builder {
    /// Of an integer or a real.
    pub fn is_zero(&mut self, a: Value) -> Value {
        let zero = self.number_like(a, 0.0);
        self.eq(a, zero)
    }

    /// Of a signed integer or a real.
    pub fn is_negative(&mut self, a: Value) -> Value {
        let zero = self.number_like(a, 0.0);
        self.lt(a, zero)
    }

    /// Of a signed integer or a real.
    pub fn is_positive(&mut self, a: Value) -> Value {
        let zero = self.number_like(a, 0.0);
        self.lt(zero, a)
    }

    /// [`is_negative`](Builder::is_negative) for a type that may be unsigned.
    pub fn is_below_zero(&mut self, element: Element, a: Value) -> Value {
        if element.is_unsigned() { self.boolean(false) } else { self.is_negative(a) }
    }

    /// Never of an integer.
    pub fn is_nan(&mut self, a: Value) -> Value {
        self.ne(a, a)
    }

    /// Always of an integer.
    pub fn is_finite(&mut self, a: Value) -> Value {
        self.against_infinity(Compare::Lt, a)
    }

    /// Never of an integer.
    pub fn is_infinite(&mut self, a: Value) -> Value {
        self.against_infinity(Compare::Eq, a)
    }

    fn against_infinity(&mut self, op: Compare, a: Value) -> Value {
        if !self.scalar(a).is_float() {
            return self.boolean(op == Compare::Lt);
        }
        let (magnitude, infinity) = (self.abs(a), self.number_like(a, f64::INFINITY));
        self.compare(op, magnitude, infinity)
    }

    /// Whether the sign bit of a real is set.
    pub fn sign_bit(&mut self, real: Value) -> Value {
        let bits = self.cast(Cast::Bits, real, Scalar::integer_of(self.scalar(real).bytes()));
        self.is_negative(bits)
    }

    /// `Eq`, `Ne`, `Lt` or `Le` between two values of one integer or real type.
    pub fn compare_as(&mut self, element: Element, op: Compare, a: Value, b: Value) -> Value {
        match op {
            Compare::Lt if element.is_unsigned() => self.lt_unsigned(a, b),
            Compare::Le if element.is_unsigned() => self.le_unsigned(a, b),
            _ => self.compare(op, a, b),
        }
    }

    /// `Eq`, `Ne`, `Lt` or `Le` between the values of two integers of any types.
    pub fn compare_integers(&mut self, op: Compare, a: (Value, Element), b: (Value, Element)) -> Value {
        if a.1 == b.1 {
            return self.compare_as(a.1, op, a.0, b.0);
        }
        let [left, right] = [a, b].map(|(value, element)| self.convert(value, element, Element::I64));
        let (signed, holds_if_negative) = match (a.1, b.1) {
            (Element::U64, _) => (right, op == Compare::Ne),
            (_, Element::U64) => (left, op != Compare::Eq),
            _ => return self.compare(op, left, right),
        };
        let (negative, settled) = (self.is_negative(signed), self.boolean(holds_if_negative));
        let unsigned = self.compare_as(Element::U64, op, left, right);
        self.select(negative, settled, unsigned)
    }

    /// Raises `ArgumentError` if either is NaN, as Ruby's `Comparable` does. Integers pass.
    pub fn check_comparable(&mut self, a: Value, b: Value, missing: Option<Value>) {
        if self.scalar(b).is_float() {
            let (first, second, shown) = (self.eq(a, a), self.eq(b, b), self.widen(b));
            let ordered = self.and(first, second);
            let message = ["comparison of Float with ".into(), Piece::Value(Reading::Real), " failed".into()];
            self.check_present(ordered, missing, Fault::new(FaultClass::Argument, message), &[shown]);
        }
    }

    /// The lesser or greater of two; `first` where they are equal or either is NaN.
    pub fn extreme(&mut self, element: Element, extreme: Extreme, first: Value, second: Value) -> Value {
        let (low, high) = if extreme == Extreme::Min { (second, first) } else { (first, second) };
        let beyond = self.compare_as(element, Compare::Lt, low, high);
        self.select(beyond, second, first)
    }

    /// [`extreme`](Builder::extreme), but a NaN is chosen only if both are.
    pub fn extreme_number(&mut self, element: Element, extreme: Extreme, first: Value, second: Value) -> Value {
        let (chosen, absent) = (self.extreme(element, extreme, first, second), self.is_nan(first));
        self.select(absent, second, chosen)
    }

    /// CArray's `minimum` and `maximum` (a NaN wins) or `pmin` and `pmax` (it loses), where -0.0 is below 0.0.
    pub fn array_extreme(&mut self, element: Element, extreme: Extreme, nan_wins: bool, a: Value, b: Value) -> Value {
        let chosen = self.extreme(element, extreme, a, b);
        if !element.is_real() {
            return chosen;
        }
        let (tied, negative) = (self.eq(a, b), self.sign_bit(a));
        let by_sign = if extreme == Extreme::Min { self.select(negative, a, b) } else { self.select(negative, b, a) };
        let chosen = self.select(tied, by_sign, chosen);
        let takes_second = self.is_nan(if nan_wins { b } else { a });
        self.select(takes_second, b, chosen)
    }

    /// Ruby's `clamp`.
    pub fn clamp(&mut self, element: Element, a: Value, [low, high]: [Value; 2], missing: Option<Value>) -> Value {
        self.check_comparable(low, high, missing);
        let ordered = self.compare_as(element, Compare::Le, low, high);
        let fault = Fault::plain(FaultClass::Argument, "min argument must be less than or equal to max argument");
        self.check_present(ordered, missing, fault, &[]);
        self.check_comparable(a, low, missing);
        let capped = self.extreme(element, Extreme::Min, a, high);
        self.extreme(element, Extreme::Max, capped, low)
    }
}

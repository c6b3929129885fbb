//! The meaning of each operation that is not a primitive, as more methods of the [`Builder`].
//!
//! They take and give plain values of one lane, and know no typing rule: operands already have the type of the
//! operation. An [`Element`] says how to read them where signedness matters. A complex number is its two parts.
//!
//! An operation that can fail takes `missing`: where that `Bool` holds, it gives some value and does not fail.

mod arrays;
mod bits;
mod complex;
mod convert;
mod divide;
mod math;
mod order;
mod power;
mod random;

pub use convert::Rounding;
pub use order::Extreme;

use crate::{Builder, Cast, Element, Fault, Scalar, Value};

impl Element {
    /// The type in which a kernel computes with such a cell: integers narrower than 64 bits become `I64`.
    pub const fn computed(self) -> Element {
        if self.is_integer() && self.bytes() < 8 { Element::I64 } else { self }
    }

    const fn signedness(self) -> Cast {
        if self.is_unsigned() { Cast::Unsigned } else { Cast::Signed }
    }
}

impl Builder {
    /// Fails the call unless `condition` holds or the cell is missing.
    pub fn check_present(&mut self, condition: Value, missing: Option<Value>, fault: Fault, values: &[Value]) {
        let excused = missing.map_or(condition, |missing| self.or(condition, missing));
        self.check(excused, fault, values);
    }

    /// A constant of the same type as `like`, integer or float.
    pub fn number_like(&mut self, like: Value, number: f64) -> Value {
        let ty = self.ty(like);
        if ty.scalar.is_float() { self.float(ty, number) } else { self.int(ty, number as i64) }
    }

    fn widen(&mut self, real: Value) -> Value {
        self.cast(Cast::Signed, real, Scalar::F64)
    }

    /// Computes in `F64` and rounds once to the type of the first argument.
    fn in_double<const N: usize, const M: usize>(
        &mut self,
        reals: [Value; N],
        compute: impl FnOnce(&mut Builder, [Value; N]) -> [Value; M],
    ) -> [Value; M] {
        let wide = reals.map(|real| self.widen(real));
        compute(self, wide).map(|result| self.cast(Cast::Signed, result, self.scalar(reals[0])))
    }

    /// `usual`, unless `is_rare` holds: only then is `rare` computed.
    fn unless_rare<const N: usize>(
        &mut self,
        usual: [Value; N],
        is_rare: Value,
        rare: impl FnOnce(&mut Builder) -> [Value; N],
    ) -> [Value; N] {
        let results = self.if_else(is_rare, |b| rare(b)[..].into(), |_| usual[..].into());
        std::array::from_fn(|position| results[position])
    }

    fn select_each<const N: usize>(&mut self, condition: Value, yes: [Value; N], no: [Value; N]) -> [Value; N] {
        std::array::from_fn(|position| self.select(condition, yes[position], no[position]))
    }
}

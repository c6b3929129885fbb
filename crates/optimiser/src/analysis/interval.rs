//! Interval arithmetic on integers and booleans, with the IR's wrapping.

use carray_jit_ir::{Binary, Cast, Compare, Op, Scalar, Unary};

/// The signed values from `low` to `high`, and none if `low` is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const EMPTY: Interval = Interval { low: i64::MAX, high: i64::MIN };

    pub const fn new(low: i64, high: i64) -> Interval {
        Interval { low, high }
    }

    pub const fn point(value: i64) -> Interval {
        Interval::new(value, value)
    }

    /// Every value of a type.
    pub const fn of(scalar: Scalar) -> Interval {
        match scalar {
            Scalar::Bool => Interval::new(0, 1),
            _ => Interval::new(i64::MIN >> (64 - scalar.bits()), i64::MAX >> (64 - scalar.bits())),
        }
    }

    /// Every value of a type narrower than 64 bits, read as unsigned.
    pub const fn unsigned(scalar: Scalar) -> Interval {
        Interval::new(0, scalar.unsigned(u64::MAX) as i64)
    }

    /// The indices of a loop with these bounds.
    pub const fn indices(start: Interval, stop: Interval) -> Interval {
        if stop.high <= start.low { Interval::EMPTY } else { Interval::new(start.low, stop.high - 1) }
    }

    pub const fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub const fn is_within(self, other: Interval) -> bool {
        self.low >= other.low && self.high <= other.high
    }

    pub fn hull(self, other: Interval) -> Interval {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Interval::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    /// The values that are at least `margin` below some value of `bound`.
    pub fn below(self, bound: Interval, margin: i64) -> Interval {
        Interval::new(self.low, self.high.min(bound.high.saturating_sub(margin)))
    }

    /// The values that are at least `margin` above some value of `bound`.
    pub fn above(self, bound: Interval, margin: i64) -> Interval {
        Interval::new(self.low.max(bound.low.saturating_add(margin)), self.high)
    }

    /// The values that can differ from `other`'s.
    pub fn except(self, other: Interval) -> Interval {
        match other.low {
            only if only != other.high => self,
            only if only == self.low => self.above(other, 1),
            only if only == self.high => self.below(other, 1),
            _ => self,
        }
    }

    /// What an operation on values of `from` gives. `b` is ignored where there
    /// is one argument.
    pub fn apply(op: Transfer, from: Scalar, to: Scalar, a: Interval, b: Interval) -> Interval {
        if a.is_empty() || b.is_empty() {
            return Interval::EMPTY;
        }
        let exact = match op {
            Transfer::Unary(op) => a.unary(op, from),
            Transfer::Binary(op) => a.binary(op, b, from),
            Transfer::Compare(op) => Some(a.compare(op, b)),
            Transfer::Cast(Cast::Unsigned) if a.low < 0 && to > from => Some(Interval::unsigned(from)),
            Transfer::Cast(_) => Some(a),
        };
        exact.filter(|result| result.is_within(Interval::of(to))).unwrap_or(Interval::of(to))
    }

    fn unary(self, op: Unary, scalar: Scalar) -> Option<Interval> {
        let Interval { low, high } = self;
        Some(match op {
            Unary::Not if scalar == Scalar::Bool => Interval::new(1 - high, 1 - low),
            Unary::Not => Interval::new(!high, !low),
            Unary::Neg => Interval::new(high.checked_neg()?, low.checked_neg()?),
            Unary::Abs => Interval::new(low.max(high.checked_neg()?).max(0), high.max(low.checked_neg()?)),
            _ => Interval::new(0, scalar.bits().into()),
        })
    }

    fn binary(self, op: Binary, other: Interval, scalar: Scalar) -> Option<Interval> {
        let (a, b) = (self, other);
        let counts = b.is_within(Interval::new(0, i64::from(scalar.bits()) - 1));
        let all_bits = || i64::MAX >> (a.high | b.high | 1).leading_zeros().saturating_sub(1);
        Some(match op {
            Binary::Add => Interval::new(a.low.checked_add(b.low)?, a.high.checked_add(b.high)?),
            Binary::Sub => Interval::new(a.low.checked_sub(b.high)?, a.high.checked_sub(b.low)?),
            Binary::Mul => a.corners(b, i64::checked_mul)?,
            Binary::Min => Interval::new(a.low.min(b.low), a.high.min(b.high)),
            Binary::Max => Interval::new(a.low.max(b.low), a.high.max(b.high)),
            Binary::FloorDiv if b.low > 0 => a.corners(b, i64::checked_div_euclid)?,
            Binary::FloorDiv if b.high < 0 => {
                a.corners(b, |x, y| x.checked_neg()?.checked_div_euclid(y.checked_neg()?))?
            }
            Binary::DivUnsigned if a.low >= 0 && b.low > 0 => a.corners(b, i64::checked_div)?,
            Binary::FloorMod if a.low >= 0 && a.high < b.low => a,
            Binary::FloorMod => Interval::new(b.low.min(-1) + 1, b.high.max(1) - 1),
            Binary::And if scalar == Scalar::Bool => Interval::new(a.low & b.low, a.high & b.high),
            Binary::Or if scalar == Scalar::Bool => Interval::new(a.low | b.low, a.high | b.high),
            Binary::And => Interval::new(0, [a, b].iter().filter(|side| side.low >= 0).map(|side| side.high).min()?),
            Binary::Or | Binary::Xor if a.low >= 0 && b.low >= 0 => Interval::new(0, all_bits()),
            Binary::Shl if counts => a.corners(b, |x, count| i64::try_from(i128::from(x) << count).ok())?,
            Binary::ShrSigned if counts => a.corners(b, |x, count| Some(x >> count))?,
            Binary::ShrUnsigned if counts && a.low >= 0 => a.corners(b, |x, count| Some(x >> count))?,
            Binary::ShrUnsigned if counts && b.low > 0 => Interval::new(0, (scalar.unsigned(u64::MAX) >> b.low) as i64),
            _ => return None,
        })
    }

    /// The hull of an operation that is monotonic in each argument.
    fn corners(self, other: Interval, op: impl Fn(i64, i64) -> Option<i64>) -> Option<Interval> {
        let (a, b) = (op(self.low, other.low)?, op(self.low, other.high)?);
        let (c, d) = (op(self.high, other.low)?, op(self.high, other.high)?);
        Some(Interval::new(a.min(b).min(c.min(d)), a.max(b).max(c.max(d))))
    }

    fn compare(self, op: Compare, other: Interval) -> Interval {
        let (a, b) = (self, other);
        let (same, apart) = (a.low == b.high && a.high == b.low, a.high < b.low || b.high < a.low);
        let (always, never) = match op {
            Compare::LtUnsigned | Compare::LeUnsigned if a.low < 0 || b.low < 0 => (false, false),
            Compare::Eq => (same, apart),
            Compare::Ne => (apart, same),
            Compare::Lt | Compare::LtUnsigned => (a.high < b.low, a.low >= b.high),
            Compare::Le | Compare::LeUnsigned => (a.high <= b.low, a.low > b.high),
        };
        Interval::new(always.into(), (!never).into())
    }
}

/// An operation that intervals follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transfer {
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Cast(Cast),
}

impl Transfer {
    pub fn of(op: &Op, from: Scalar, to: Scalar) -> Option<Transfer> {
        match *op {
            _ if from.is_float() || to.is_float() => None,
            Op::Unary(op) => Some(Transfer::Unary(op)),
            Op::Binary(op) => Some(Transfer::Binary(op)),
            Op::Compare(op) => Some(Transfer::Compare(op)),
            Op::Cast(op) => Some(Transfer::Cast(op)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use carray_jit_ir::Builder;

    use super::*;

    fn some_interval(random: &mut fastrand::Rng, scalar: Scalar) -> (Interval, i64) {
        let mut ends = [(); 3].map(|()| scalar.canonical((random.i64(..) >> random.u32(0..64)) as u64) as i64);
        ends.sort_unstable();
        let [low, inside, high] = if random.bool() { ends } else { [ends[1]; 3] };
        (Interval::new(low, high), [low, inside, high][random.usize(0..3)])
    }

    #[test]
    fn every_result_lies_in_its_interval() {
        use Binary::*;
        let binaries =
            [Add, Sub, Mul, FloorDiv, FloorMod, DivUnsigned, And, Or, Xor, Shl, ShrSigned, ShrUnsigned, Min, Max];
        let compares = [Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le, Compare::LtUnsigned, Compare::LeUnsigned];
        let mut ops: Vec<Op> = binaries.map(Op::Binary).into_iter().chain(compares.map(Op::Compare)).collect();
        ops.extend([Unary::Neg, Unary::Abs, Unary::Not, Unary::LeadingZeros].map(Op::Unary));
        ops.extend([Cast::Signed, Cast::Unsigned].map(Op::Cast));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let (op, from) = (&ops[random.usize(..ops.len())], Scalar::INTEGERS[random.usize(..4)]);
            let (to, arity) = match op {
                Op::Compare(_) => (Scalar::Bool, 2),
                Op::Cast(_) => (Scalar::INTEGERS[random.usize(..4)], 1),
                Op::Unary(_) => (from, 1),
                _ => (from, 2),
            };
            let ((a, x), (b, y)) = (some_interval(&mut random, from), some_interval(&mut random, from));
            let mut builder = Builder::new("fold");
            let args = [builder.int(from, x), builder.int(from, y)];
            let folded = builder.value(op.clone(), &args[..arity], to);
            let result = Interval::point(builder.integer(folded).unwrap());
            let interval = Interval::apply(Transfer::of(op, from, to).unwrap(), from, to, a, b);
            assert!(result.is_within(interval), "{op:?} {from:?} of {x} in {a:?}, {y} in {b:?}: {interval:?}");
        }
    }
}

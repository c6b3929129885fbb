//! Integer division as primitives that cannot trap. By a constant it is a multiplication, at any lane count.

use carray_jit_ir::{Binary, Builder, Value, Values};

pub fn is_division(op: Binary) -> bool {
    matches!(op, Binary::FloorDiv | Binary::FloorMod | Binary::DivUnsigned)
}

/// Whether `expand` takes vectors with this divisor.
pub fn is_by_multiplication(b: &Builder, divisor: Value) -> bool {
    b.integer(divisor).is_some_and(|divisor| divisor > 0)
}

pub fn expand(b: &mut Builder, op: Binary, dividend: Value, divisor: Value) -> Value {
    let Some(constant) = b.integer(divisor).filter(|_| is_by_multiplication(b, divisor)) else {
        return by_variable(b, op, dividend, divisor);
    };
    if constant.count_ones() == 1 {
        // The builder makes a shift or a mask of it.
        return b.binary(op, dividend, divisor);
    }
    if op == Binary::DivUnsigned {
        return unsigned_by_constant(b, dividend, constant);
    }
    // For a negative x, floor(x / d) is !(!x / d), and !x is not negative.
    let bits = b.scalar(dividend).bits();
    let sign = b.with_int(Binary::ShrSigned, dividend, i64::from(bits) - 1);
    let (magnitude, shift) = (b.xor(dividend, sign), constant.ilog2());
    let magic = (1_u128 << (bits + shift)).div_ceil(constant as u128);
    let high = b.with_int(Binary::MulHigh, magnitude, magic as i64);
    let quotient = b.with_int(Binary::ShrUnsigned, high, shift.into());
    let quotient = b.xor(quotient, sign);
    if op == Binary::FloorDiv { quotient } else { remainder(b, dividend, divisor, quotient) }
}

/// Granlund and Montgomery's division, whose multiplier has one bit more than the type.
fn unsigned_by_constant(b: &mut Builder, dividend: Value, divisor: i64) -> Value {
    let (bits, shift, divisor) = (b.scalar(dividend).bits(), divisor.ilog2(), divisor as u128);
    let magic = (((2 << shift) - divisor) << bits) / divisor + 1;
    let high = b.with_int(Binary::MulHigh, dividend, magic as i64);
    let rest = b.sub(dividend, high);
    let half = b.with_int(Binary::ShrUnsigned, rest, 1);
    let sum = b.add(half, high);
    b.with_int(Binary::ShrUnsigned, sum, shift.into())
}

fn remainder(b: &mut Builder, dividend: Value, divisor: Value, quotient: Value) -> Value {
    let multiple = b.mul(quotient, divisor);
    b.sub(dividend, multiple)
}

fn by_variable(b: &mut Builder, op: Binary, dividend: Value, divisor: Value) -> Value {
    let [zero, one] = [0, 1].map(|constant| b.int(b.ty(dividend), constant));
    match op {
        Binary::DivUnsigned => {
            let is_zero = b.eq(divisor, zero);
            let divisor = b.select(is_zero, one, divisor);
            b.div_unsigned(dividend, divisor)
        }
        Binary::FloorDiv => floored(b, dividend, divisor).0,
        _ => {
            // A periodic subscript, `(i + 1) % n`, is nearly always its own remainder.
            let positive = b.max(divisor, zero);
            let is_small = b.lt_unsigned(dividend, positive);
            b.if_else(
                is_small,
                |_| Values::from_slice(&[dividend]),
                |b| Values::from_slice(&[floored(b, dividend, divisor).1]),
            )[0]
        }
    }
}

/// The quotient and the remainder.
fn floored(b: &mut Builder, dividend: Value, divisor: Value) -> (Value, Value) {
    let [minus_one, zero, one] = [-1, 0, 1].map(|constant| b.int(b.ty(dividend), constant));
    let shifted = b.add(divisor, one);
    let (would_trap, negates, negated) = (b.le_unsigned(shifted, one), b.eq(divisor, minus_one), b.neg(dividend));
    let (dividend, divisor) = (b.select(negates, negated, dividend), b.select(would_trap, one, divisor));
    let truncated = b.binary(Binary::DivSigned, dividend, divisor);
    let left = remainder(b, dividend, divisor, truncated);
    let signs = b.xor(left, divisor);
    let (is_inexact, differ) = (b.ne(left, zero), b.lt(signs, zero));
    let overshot = b.and(is_inexact, differ);
    let (lower, wrapped) = (b.add(truncated, minus_one), b.add(left, divisor));
    (b.select(overshot, lower, truncated), b.select(overshot, wrapped, left))
}

#[cfg(test)]
mod tests {
    use carray_jit_ir::Scalar;

    use super::*;

    #[test]
    fn expansions_agree_with_the_operations() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let (mut b, scalar) = (Builder::new("division"), Scalar::INTEGERS[random.usize(..4)]);
            let extremes = [0, -1, 1, i64::MIN >> (64 - scalar.bits()), i64::MAX >> (64 - scalar.bits())];
            let [dividend, divisor] = [(); 2].map(|()| {
                let number = extremes.get(random.usize(..20)).copied().unwrap_or(random.i64(..) >> random.u32(..64));
                b.int(scalar, number)
            });
            for op in [Binary::FloorDiv, Binary::FloorMod, Binary::DivUnsigned] {
                let expected = b.binary(op, dividend, divisor);
                let context = (op, scalar, b.integer(dividend), b.integer(divisor));
                assert_eq!(expand(&mut b, op, dividend, divisor), expected, "{context:?}");
                assert_eq!(by_variable(&mut b, op, dividend, divisor), expected, "{context:?}");
            }
        }
    }
}

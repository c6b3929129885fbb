//! The pure operations on constants, which are canonical bits.

use crate::{Binary, Cast, Compare, Scalar, Unary};

pub(crate) fn real(scalar: Scalar, bits: u64) -> f64 {
    if scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// A double holds more than twice a float's digits, so rounding one basic operation twice is rounding it once.
pub(crate) fn real_bits(scalar: Scalar, value: f64) -> u64 {
    if scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub(crate) fn unary(op: Unary, scalar: Scalar, a: u64) -> u64 {
    let on_real = |operation: fn(f64) -> f64| real_bits(scalar, operation(real(scalar, a)));
    scalar.canonical(match op {
        Unary::Neg if scalar.is_float() => on_real(|x| -x),
        Unary::Abs if scalar.is_float() => on_real(f64::abs),
        Unary::Neg => a.wrapping_neg(),
        Unary::Abs => (a as i64).unsigned_abs(),
        Unary::Not => !a,
        Unary::LeadingZeros => (scalar.unsigned(a).leading_zeros() - (64 - scalar.bits())).into(),
        Unary::Sqrt => on_real(f64::sqrt),
        Unary::Floor => on_real(f64::floor),
        Unary::Ceil => on_real(f64::ceil),
        Unary::Trunc => on_real(f64::trunc),
    })
}

pub(crate) fn binary(op: Binary, scalar: Scalar, a: u64, b: u64) -> u64 {
    let on_reals = |operation: fn(f64, f64) -> f64| real_bits(scalar, operation(real(scalar, a), real(scalar, b)));
    let divisor = if b == 0 { 1 } else { i128::from(b as i64) };
    let floored = || (i128::from(a as i64) * divisor.signum()).div_euclid(divisor.abs());
    let count = b as u32 % scalar.bits();
    let choose = |first| if first { a } else { b };
    scalar.canonical(match op {
        Binary::Add if scalar.is_float() => on_reals(|x, y| x + y),
        Binary::Sub if scalar.is_float() => on_reals(|x, y| x - y),
        Binary::Mul if scalar.is_float() => on_reals(|x, y| x * y),
        Binary::Div => on_reals(|x, y| x / y),
        Binary::CopySign => on_reals(f64::copysign),
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::FloorDiv => floored() as u64,
        Binary::FloorMod => (i128::from(a as i64) - floored() * divisor) as u64,
        Binary::DivSigned => (i128::from(a as i64) / divisor) as u64,
        Binary::DivUnsigned => scalar.unsigned(a) / scalar.unsigned(b).max(1),
        Binary::MulHigh => ((u128::from(scalar.unsigned(a)) * u128::from(scalar.unsigned(b))) >> scalar.bits()) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::ShrSigned => (a as i64 >> count) as u64,
        Binary::ShrUnsigned => scalar.unsigned(a) >> count,
        Binary::Min => choose(compare(Compare::Lt, scalar, a, b)),
        Binary::Max => choose(compare(Compare::Lt, scalar, b, a)),
    })
}

pub(crate) fn compare(op: Compare, scalar: Scalar, a: u64, b: u64) -> bool {
    use std::cmp::Ordering::{Equal, Less};
    let order = match op {
        _ if scalar.is_float() => real(scalar, a).partial_cmp(&real(scalar, b)),
        Compare::LtUnsigned | Compare::LeUnsigned => Some(a.cmp(&b)),
        _ => Some((a as i64).cmp(&(b as i64))),
    };
    match op {
        Compare::Eq => order == Some(Equal),
        Compare::Ne => order != Some(Equal),
        Compare::Lt | Compare::LtUnsigned => order == Some(Less),
        Compare::Le | Compare::LeUnsigned => matches!(order, Some(Less | Equal)),
    }
}

pub(crate) fn cast(op: Cast, from: Scalar, to: Scalar, a: u64) -> u64 {
    let integer = if op == Cast::Unsigned { i128::from(from.unsigned(a)) } else { i128::from(a as i64) };
    to.canonical(match (from.is_float(), to) {
        _ if op == Cast::Bits => a,
        (true, Scalar::F32 | Scalar::F64) => real_bits(to, real(from, a)),
        (true, _) => real(from, a) as i128 as u64,
        (false, Scalar::F32) => (integer as f32).to_bits().into(),
        (false, Scalar::F64) => (integer as f64).to_bits(),
        (false, _) => integer as u64,
    })
}

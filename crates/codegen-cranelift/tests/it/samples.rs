//! Awkward values, and their bytes.

use carray_jit_ir::{Scalar, Type};
use fastrand::Rng;

pub const NUMBERS: [Scalar; 6] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64];

/// The canonical bits of each lane.
pub type Lanes = Vec<u64>;

/// The types of a scalar, from one lane up to `bytes` bytes.
pub fn types(scalar: Scalar, bytes: u32) -> impl Iterator<Item = Type> {
    (0..6).map(move |power| scalar.lanes(1 << power)).filter(move |ty| ty.bytes() <= bytes)
}

pub fn sample(rng: &mut Rng, scalar: Scalar) -> u64 {
    scalar.canonical(match scalar {
        Scalar::F32 | Scalar::F64 if rng.u8(..8) == 0 => rng.u64(..),
        Scalar::F32 => (real(rng) as f32).to_bits().into(),
        Scalar::F64 => real(rng).to_bits(),
        _ => integer(rng, scalar.bits()),
    })
}

fn integer(rng: &mut Rng, bits: u32) -> u64 {
    let near = |rng: &mut Rng, centre: u64| centre.wrapping_add_signed(rng.i64(-1..=1));
    let power = 1 << rng.u32(..bits);
    match rng.u8(..7) {
        0 => near(rng, 0),
        1 => near(rng, 1 << (bits - 1)),
        2 => near(rng, power),
        3 => near(rng, power.wrapping_neg()),
        // Halfway between two floats, or just beside that.
        4 => near(rng, 0).wrapping_add(power | power >> if rng.bool() { 24 } else { 53 }),
        5 => rng.u64(..70),
        _ => rng.u64(..),
    }
}

fn real(rng: &mut Rng) -> f64 {
    const EDGES: [f64; 10] = [0.0, 0.0, 0.5, 1.0, 2.5, f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 1e-40];
    let magnitude = match rng.u8(..4) {
        0 => EDGES[rng.usize(..EDGES.len())],
        1 => {
            f64::from_bits(2f64.powi(rng.i32(..66).max(rng.i32(0..66))).to_bits().wrapping_add_signed(rng.i64(-1..=1)))
        }
        2 => rng.f64() * 2f64.powi(rng.i32(0..66)),
        _ => rng.f64() * 200.0,
    };
    if rng.bool() { magnitude } else { -magnitude }
}

pub fn to_bytes(scalar: Scalar, lanes: &[u64]) -> Vec<u8> {
    lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(scalar.bytes() as usize)).collect()
}

pub fn from_bytes(ty: Type, bytes: &[u8]) -> Lanes {
    let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |higher, &byte| higher << 8 | u64::from(byte));
    let lanes = bytes[..ty.bytes() as usize].chunks(ty.scalar.bytes() as usize).map(lane);
    lanes.map(|bits| if ty.scalar == Scalar::Bool { bits } else { ty.scalar.canonical(bits) }).collect()
}

pub fn as_real(scalar: Scalar, bits: u64) -> f64 {
    if scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Whether two lanes have the same bits, or are both NaN.
pub fn agree(scalar: Scalar, a: u64, b: u64) -> bool {
    a == b || (scalar.is_float() && as_real(scalar, a).is_nan() && as_real(scalar, b).is_nan())
}

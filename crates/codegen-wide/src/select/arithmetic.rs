//! Arithmetic in vector registers: on vectors, and on single floats.

use carray_jit_ir::{Binary, Cast, Op, Scalar, Type, Unary, Value};
use iced_x86::Code;
use regalloc2::VReg;

use super::operands::{Input, every, sign_bits};
use super::{Selector, size};
use crate::machine::Pattern;
use crate::table::{self, AND, AND_NOT, MULTIPLY_WORDS, OR, XOR, by_float, by_width};

const MULTIPLY_UNSIGNED_HALVES: Code = Code::VEX_Vpmuludq_xmm_xmm_xmmm128;
/// Chooses the upper half of each 64-bit lane from the second source of a `vpblendd`.
pub const UPPER_HALVES: u8 = 0b1010_1010;

fn magnitude_bits(scalar: Scalar) -> Input {
    every(scalar, u64::MAX >> (65 - scalar.bits()))
}

impl Selector<'_> {
    pub(super) fn unary(&mut self, op: Unary, a: Value, ty: Type) -> Option<VReg> {
        let (size, width) = (size(ty), ty.scalar.bytes());
        Some(match (op, ty.scalar.is_float()) {
            (Unary::Neg, true) => self.op2(XOR, size, a, sign_bits(ty.scalar)),
            (Unary::Abs, true) => self.op2(AND, size, a, magnitude_bits(ty.scalar)),
            (Unary::Sqrt, true) if ty.is_vector() => self.op1(by_float(table::SQUARE_ROOT, ty), size, a),
            (_, true) if ty.is_vector() => self.op1_with(by_float(table::ROUND, ty), size, a, table::rounding(op)?),
            // The scalar forms take their upper lanes from a second register. Naming the same one adds no dependency.
            (_, true) => {
                let a = self.register(a);
                match op {
                    Unary::Sqrt => self.op2(by_float(table::SQUARE_ROOT, ty), width, a, a),
                    _ => self.op2_with(by_float(table::ROUND, ty), width, a, a, table::rounding(op)?),
                }
            }
            (Unary::Not, _) => {
                let a = self.register(a);
                self.not(a, size)
            }
            (Unary::Neg, _) => self.negated(a.into(), ty),
            (Unary::Abs, _) if width < 8 => self.op1(by_width(table::ABSOLUTE, width), size, a),
            (Unary::Abs, _) => {
                let a = self.register(a);
                let opposite = self.negated(a.into(), ty);
                self.blend(a, opposite, a, ty)
            }
            _ => return None,
        })
    }

    fn negated(&mut self, a: Input, ty: Type) -> VReg {
        self.op2(by_width(table::SUBTRACT, ty.scalar.bytes()), size(ty), Input::Constant(Pattern::default()), a)
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<VReg> {
        let commutes = op.commutes() || (ty.scalar.is_integer() && matches!(op, Binary::Min | Binary::Max));
        let ((a, b), size) = (if commutes { self.memory_last(a, b) } else { (a, b) }, size(ty));
        if op == Binary::And {
            for (negated, other) in [(a, b), (b, a)] {
                if let Some(original) = self.complement(negated) {
                    return Some(self.op2(AND_NOT, size, original, other));
                }
            }
        }
        if let Some(code) = table::binary(op, ty) {
            return Some(self.op2(code, if ty.is_vector() { size } else { ty.bytes() }, a, b));
        }
        Some(match (op, ty.scalar) {
            (Binary::CopySign, _) => self.copy_sign(a, b, ty),
            (Binary::Mul, Scalar::I8) => self.multiply_bytes(a, b, size),
            (Binary::Mul, Scalar::I64) => self.multiply_longs(a, b, size),
            (Binary::MulHigh, Scalar::I32) => self.high_products(a, b, size),
            (Binary::Min | Binary::Max, Scalar::I64) => {
                let [a, b] = [a, b].map(|value| self.register(value));
                let greater = self.op2(by_width(table::GREATER, 8), size, a, b);
                if op == Binary::Max { self.blend(greater, a, b, ty) } else { self.blend(greater, b, a, ty) }
            }
            _ => return None,
        })
    }

    fn copy_sign(&mut self, magnitude: Value, sign: Value, ty: Type) -> VReg {
        let sign = self.op2(AND, size(ty), sign, sign_bits(ty.scalar));
        let magnitude = match self.function.constant(magnitude) {
            Some(bits) => every(ty.scalar, bits & !(1 << (ty.scalar.bits() - 1))),
            None => self.op2(AND, size(ty), magnitude, magnitude_bits(ty.scalar)).into(),
        };
        self.op2(OR, size(ty), sign, magnitude)
    }

    /// The even bytes and the odd ones are multiplied apart, as words.
    fn multiply_bytes(&mut self, a: Value, b: Value, size: u32) -> VReg {
        let [a, b] = [a, b].map(|value| self.register(value));
        let products = self.op2(MULTIPLY_WORDS, size, a, b);
        let evens = self.op2(AND, size, products, every(Scalar::I16, 0x00ff));
        let odd_a = self.shift_lanes_by(Binary::ShrUnsigned, 2, size, a, 8);
        let odd_b = self.op2(AND, size, b, every(Scalar::I16, 0xff00));
        let odds = self.op2(MULTIPLY_WORDS, size, odd_a, odd_b);
        self.op2(OR, size, evens, odds)
    }

    /// Long multiplication by halves, without the terms that are known to be zero.
    fn multiply_longs(&mut self, a: Value, b: Value, size: u32) -> VReg {
        let is_short = |signed| [a, b].map(|value| self.fits_half(value, signed));
        let (unsigned, signed) = (is_short(false), is_short(true));
        if signed == [true; 2] {
            return self.op2(Code::VEX_Vpmuldq_xmm_xmm_xmmm128, size, a, b);
        }
        let low = self.op2(MULTIPLY_UNSIGNED_HALVES, size, a, b);
        let mut crossed = None;
        for (_, (long, other)) in unsigned.into_iter().zip([(a, b), (b, a)]).filter(|&(is_short, _)| !is_short) {
            let term = match self.upper_halves(long, size) {
                Input::Register(upper) => self.op2(MULTIPLY_UNSIGNED_HALVES, size, upper, other),
                constant => self.op2(MULTIPLY_UNSIGNED_HALVES, size, other, constant),
            };
            crossed = Some(crossed.map_or(term, |sum| self.op2(by_width(table::ADD, 8), size, term, sum)));
        }
        let Some(crossed) = crossed else { return low };
        let high = self.shift_lanes_by(Binary::Shl, 8, size, crossed, 32);
        self.op2(by_width(table::ADD, 8), size, low, high)
    }

    /// Whether the way in which an `I64` was made shows that 32 bits hold it.
    pub(super) fn fits_half(&self, value: Value, signed: bool) -> bool {
        let (least, most) = match (self.function.integer(value), self.maker(value)) {
            (Some(constant), _) => (constant, constant),
            (_, Some((&Op::Cast(cast), &[narrow])))
                if cast != Cast::Bits && self.function.scalar(narrow) < Scalar::I64 =>
            {
                let half = 1 << (self.function.scalar(narrow).bits() - 1);
                if cast == Cast::Signed { (-half, half - 1) } else { (0, 2 * half - 1) }
            }
            (_, Some((&Op::Binary(op), &[_, other]))) => match (op, self.function.integer(other)) {
                (Binary::And, Some(mask @ 0..)) => (0, mask),
                (Binary::ShrUnsigned, Some(count @ 1..64)) => (0, (u64::MAX >> count) as i64),
                _ => return false,
            },
            _ => return false,
        };
        [least, most]
            .into_iter()
            .all(|end| if signed { i32::try_from(end).is_ok() } else { u32::try_from(end).is_ok() })
    }

    /// The upper 32 bits of every 64, moved down.
    fn upper_halves(&mut self, value: Value, size: u32) -> Input {
        match self.function.constant(value) {
            Some(bits) if self.function.scalar(value) == Scalar::I64 => every(Scalar::I64, bits >> 32),
            Some(_) => value.into(),
            None => self.shift_lanes_by(Binary::ShrUnsigned, 8, size, value, 32).into(),
        }
    }

    fn high_products(&mut self, a: Value, b: Value, size: u32) -> VReg {
        let evens = self.op2(MULTIPLY_UNSIGNED_HALVES, size, a, b);
        let evens = self.shift_lanes_by(Binary::ShrUnsigned, 8, size, evens, 32);
        let [a, b] = [a, b].map(|value| self.upper_halves(value, size));
        let odds = self.op2(MULTIPLY_UNSIGNED_HALVES, size, a, b);
        self.op2_with(Code::VEX_Vpblendd_xmm_xmm_xmmm128_imm8, size, evens, odds, UPPER_HALVES)
    }
}

//! Shifts of each lane of a vector.

use carray_jit_ir::{Binary, Scalar, Type, Value};
use regalloc2::VReg;

use super::operands::{Input, every, sign_bits};
use super::{Selector, size};
use crate::machine::Operand;
use crate::table::{self, AND, OR, XOR, by_width};

/// A count that is below the width of a lane.
#[derive(Clone, Copy)]
enum Count {
    Constant(u32),
    Uniform(VReg),
    PerLane(VReg),
}

impl Selector<'_> {
    pub(super) fn shift(&mut self, op: Binary, a: Value, count: Value, ty: Type) -> VReg {
        let bits = ty.scalar.bits();
        let count = match self.function.constant(count) {
            Some(count) => Count::Constant(count as u32 % bits),
            None if self.ty(count).is_vector() => {
                Count::PerLane(self.op2(AND, size(ty), count, every(ty.scalar, (bits - 1).into())))
            }
            None => {
                let count = self.modulo(count, bits);
                Count::Uniform(self.move_to_vector(count, 4))
            }
        };
        self.shift_any(op, a.into(), count, ty)
    }

    pub(super) fn shift_lanes_by(
        &mut self,
        op: Binary,
        width: u32,
        size: u32,
        a: impl Into<Input>,
        count: u32,
    ) -> VReg {
        self.shift_natively(op, width, size, a.into(), Count::Constant(count))
    }

    fn shift_natively(&mut self, op: Binary, width: u32, size: u32, a: Input, count: Count) -> VReg {
        let (form, count) = match count {
            Count::Constant(count) => (0, Operand::Immediate(count.into())),
            Count::Uniform(count) => (1, Operand::Any(count, 16)),
            Count::PerLane(count) => (2, Operand::Any(count, size)),
        };
        let a = Operand::Use(self.register(a), size);
        self.vector(by_width(table::shift(op)[form], width), size, &[a, count])
    }

    fn shift_any(&mut self, op: Binary, a: Input, count: Count, ty: Type) -> VReg {
        match (op, ty.scalar, count) {
            (Binary::ShrSigned, Scalar::I8 | Scalar::I64, _) => self.shift_with_sign(a, count, ty),
            (_, Scalar::I8, _) => self.shift_bytes(op, a, count, size(ty)),
            _ => self.shift_natively(op, ty.scalar.bytes(), size(ty), a, count),
        }
    }

    /// Shifts in zeros, then spreads the sign from where it has landed.
    fn shift_with_sign(&mut self, a: Input, count: Count, ty: Type) -> VReg {
        let (top, width) = (ty.scalar.bits() - 1, ty.scalar.bytes());
        let sign = match count {
            Count::Constant(count) if count == top => {
                return self.op2(by_width(table::GREATER, width), size(ty), every(ty.scalar, 0), a);
            }
            Count::Constant(count) => every(ty.scalar, 1 << (top - count)),
            _ => self.shift_any(Binary::ShrUnsigned, sign_bits(ty.scalar), count, ty).into(),
        };
        let shifted = self.shift_any(Binary::ShrUnsigned, a, count, ty);
        let flipped = self.op2(XOR, size(ty), shifted, sign);
        self.op2(by_width(table::SUBTRACT, width), size(ty), flipped, sign)
    }

    /// Shifts words, and clears the bits that cross from one byte to the next.
    fn shift_bytes(&mut self, op: Binary, a: Input, count: Count, size: u32) -> VReg {
        let a = self.register(a);
        let words = self.shift_natively(op, 2, size, a.into(), count);
        if let Count::Constant(count) = count {
            let kept = if op == Binary::Shl { 0xff << count } else { 0xff >> count };
            return self.op2(AND, size, words, every(Scalar::I8, kept));
        }
        let clean = if op == Binary::Shl { 0x00ff } else { 0xff00 };
        let first = self.op2(AND, size, words, every(Scalar::I16, clean));
        let alone = self.op2(AND, size, a, every(Scalar::I16, !clean));
        let second = self.shift_natively(op, 2, size, alone.into(), count);
        self.op2(OR, size, first, second)
    }
}

//! Changes of type.

use std::convert::Into;

use carray_jit_ir::{Binary, Cast, Op, Scalar, Type, Unary, Value};
use iced_x86::Code::{self, *};
use regalloc2::{RegClass, VReg};

use super::arithmetic::UPPER_HALVES;
use super::integers::Right;
use super::operands::{Input, every};
use super::{Selector, class, size};
use crate::machine::{Operand, Pattern};
use crate::table::{self, AND, OR, XOR, by_width, sized};

const ADD_DOUBLES: Code = VEX_Vaddpd_xmm_xmm_xmmm128;
const SUBTRACT_DOUBLES: Code = VEX_Vsubpd_xmm_xmm_xmmm128;
/// In doubles of these sizes, the last bit is worth 1 and 2^32.
const UNITS: f64 = (1u64 << 52) as f64;
const UPPER_UNITS: f64 = (1u128 << 84) as f64;

fn doubles(value: f64) -> Input {
    every(Scalar::F64, value.to_bits())
}

fn singles(value: f32) -> Input {
    every(Scalar::F32, value.to_bits().into())
}

impl Selector<'_> {
    pub(super) fn cast(&mut self, op: Cast, a: Value, to: Type) -> VReg {
        let from = self.ty(a);
        let signed = op == Cast::Signed && from.scalar != Scalar::Bool;
        match (op, class(from), class(to)) {
            (Cast::Bits, RegClass::Int, RegClass::Float) => self.move_to_vector(a, from.bytes()),
            (Cast::Bits, RegClass::Float, RegClass::Int) => self.move_to_general(a, from.bytes()),
            (Cast::Bits, ..) => self.register(a),
            (_, RegClass::Int, RegClass::Int) if to.bytes() > from.bytes() => self.extended(a, signed),
            (_, RegClass::Int, RegClass::Int) => self.register(a),
            (_, RegClass::Int, _) => self.integer_to_float(a, to, signed),
            (_, _, RegClass::Int) => self.float_to_integer(a, to.scalar == Scalar::I64 && !signed),
            _ if to.is_vector() => self.convert(a.into(), from, to, signed),
            _ => {
                let a = self.register(a);
                let code =
                    if to.scalar == Scalar::F64 { VEX_Vcvtss2sd_xmm_xmm_xmmm32 } else { VEX_Vcvtsd2ss_xmm_xmm_xmmm64 };
                self.op2(code, from.bytes(), a, a)
            }
        }
    }

    /// The low `bytes` of a general register in a vector register.
    pub(super) fn move_to_vector(&mut self, a: impl Into<Input>, bytes: u32) -> VReg {
        let (code, bytes) = if bytes == 8 { (VEX_Vmovq_xmm_rm64, 8) } else { (VEX_Vmovd_xmm_rm32, 4) };
        let a = self.source(a, bytes);
        self.vector(code, 16, &[a])
    }

    pub(super) fn move_to_general(&mut self, a: impl Into<Input>, bytes: u32) -> VReg {
        let (code, bytes) = if bytes == 8 { (VEX_Vmovq_rm64_xmm, 8) } else { (VEX_Vmovd_rm32_xmm, 4) };
        let a = Operand::Use(self.register(a), 16);
        self.make(RegClass::Int, bytes, code, &[a])
    }

    fn integer_to_float(&mut self, a: Value, to: Type, signed: bool) -> VReg {
        let word = self.extended(a, signed);
        let direct = self.word_to_float(word, to);
        if signed || self.function.scalar(a) != Scalar::I64 {
            return direct;
        }
        // With its top bit set it is halved, keeping a trace of the last bit for the rounding, and then doubled.
        let half = self.shift_by(Binary::ShrUnsigned, 8, word, 1);
        let last = self.in_place(Binary::And, 8, word, Right::Immediate(1));
        let half = self.in_place(Binary::Or, 8, half, Right::Operand(Operand::Any(last, 8)));
        let half = self.word_to_float(half, to);
        let add = if to.scalar == Scalar::F32 { VEX_Vaddss_xmm_xmm_xmmm32 } else { VEX_Vaddsd_xmm_xmm_xmmm64 };
        let (doubled, top_bit) = (self.op2(add, to.bytes(), half, half), self.move_to_vector(word, 8));
        self.blend(top_bit, doubled, direct, Scalar::F64.into())
    }

    fn word_to_float(&mut self, word: VReg, to: Type) -> VReg {
        let code = if to.scalar == Scalar::F32 { VEX_Vcvtsi2ss_xmm_xmm_rm64 } else { VEX_Vcvtsi2sd_xmm_xmm_rm64 };
        // The upper lanes come from a fresh zero, so that nothing is waited for.
        let zero = self.new_constant(Pattern::default());
        self.vector(code, 16, &[Operand::Use(zero, 16), Operand::Any(word, 8)])
    }

    fn float_to_integer(&mut self, a: Value, needs_64_bits: bool) -> VReg {
        let from = self.ty(a);
        if needs_64_bits {
            let a = self.register(a);
            let longs = self.convert(a.into(), from.scalar.lanes(2), Scalar::I64.lanes(2), false);
            return self.move_to_general(longs, 8);
        }
        let code = if from.scalar == Scalar::F32 { VEX_Vcvttss2si_r64_xmmm32 } else { VEX_Vcvttsd2si_r64_xmmm64 };
        let a = self.source(a, from.bytes());
        self.make(RegClass::Int, 8, code, &[a])
    }

    fn convert(&mut self, a: Input, from: Type, to: Type, signed: bool) -> VReg {
        use Scalar::*;
        let by_way_of = |this: &mut Self, step: Scalar, first_signed, then_signed| {
            let halfway = this.convert(a, from, from.with(step), first_signed);
            this.convert(halfway.into(), from.with(step), to, then_signed)
        };
        match (from.scalar, to.scalar, signed) {
            _ if from == to => self.register(a),
            (F32, F64, _) => self.widen(VEX_Vcvtps2pd_xmm_xmmm64, a, from, to),
            (F64, F32, _) => self.halve(VEX_Vcvtpd2ps_xmm_xmmm128, a, from),
            (F32, I32, true) => self.op1(VEX_Vcvttps2dq_xmm_xmmm128, size(to), a),
            (F32, I32, false) => self.singles_to_unsigned(a, size(to)),
            (F64, I32, true) => self.halve(VEX_Vcvttpd2dq_xmm_xmmm128, a, from),
            (F64, I64, _) => self.doubles_to_longs(a, size(to)),
            (F64, I32, false) => by_way_of(self, I64, false, false),
            (F32, I64, _) => by_way_of(self, F64, true, signed),
            (F32 | F64, ..) => by_way_of(self, I32, true, true),
            (I32, F32, true) => self.op1(VEX_Vcvtdq2ps_xmm_xmmm128, size(to), a),
            (I32, F32, false) => self.unsigned_to_singles(a, size(to)),
            (I32, F64, true) => self.widen(VEX_Vcvtdq2pd_xmm_xmmm64, a, from, to),
            (I32, F64, false) => {
                let longs = self.convert(a, from, from.with(I64), false);
                let biased = self.op2(OR, size(to), longs, doubles(UNITS));
                self.op2(SUBTRACT_DOUBLES, size(to), biased, doubles(UNITS))
            }
            (I64, F64, _) => self.longs_to_doubles(a, size(to), signed),
            (_, F32 | F64, _) => by_way_of(self, I32, signed, true),
            _ if from.scalar < to.scalar => {
                self.widen(table::extension(from.scalar.bytes(), to.scalar.bytes(), signed), a, from, to)
            }
            _ => self.narrow(a, from, to),
        }
    }

    /// An instruction that reads a part of an `xmm` register, or as many bytes of memory.
    fn widen(&mut self, code: Code, a: Input, from: Type, to: Type) -> VReg {
        let a = self.narrow_source(a, 16, size(to) * from.scalar.bytes() / to.scalar.bytes());
        self.vector(code, size(to), &[a])
    }

    /// An instruction whose result is always in an `xmm` register.
    fn halve(&mut self, code: Code, a: Input, from: Type) -> VReg {
        let a = self.source(a, size(from));
        self.make(RegClass::Float, 16, sized(code, size(from) == 32), &[a])
    }

    fn narrow(&mut self, a: Input, from: Type, to: Type) -> VReg {
        let (wide, narrow) = (from.scalar.bytes(), to.scalar.bytes());
        if narrow == 4 {
            let low = self.register(a);
            let high = if size(from) == 32 { self.upper_half(low) } else { low };
            return self.op2_with(VEX_Vshufps_xmm_xmm_xmmm128_imm8, 16, low, high, 0b10_00_10_00);
        }
        let gathered = self.pick_bytes(a, size(from), |byte| byte / narrow * wide + byte % narrow);
        if size(from) == 16 {
            return gathered;
        }
        let high = self.upper_half(gathered);
        self.concat(gathered, high, to.bytes() / 2)
    }

    /// Each half becomes the last bits of a double, exactly, so their sum is rounded once.
    fn longs_to_doubles(&mut self, a: Input, size: u32, signed: bool) -> VReg {
        let (a, bias) = (self.register(a), if signed { (1u64 << 63) as f64 } else { 0.0 });
        let low = self.op2_with(VEX_Vpblendd_xmm_xmm_xmmm128_imm8, size, a, doubles(UNITS), UPPER_HALVES);
        let high = self.shift_lanes_by(Binary::ShrUnsigned, 8, size, a, 32);
        let high = self.op2(XOR, size, high, doubles(UPPER_UNITS + bias));
        let high = self.op2(SUBTRACT_DOUBLES, size, high, doubles(UPPER_UNITS + bias + UNITS));
        self.op2(ADD_DOUBLES, size, high, low)
    }

    /// One addition leaves the multiples of 2^32 in the last bits of a double, and another does so for the remainder.
    fn doubles_to_longs(&mut self, a: Input, size: u32) -> VReg {
        const LOW_BIAS: f64 = 1.5 * UNITS;
        // Its last 32 bits, once shifted up, cancel the exponent of the other.
        const HIGH_BIAS: f64 = f64::from_bits((1.5 * UPPER_UNITS).to_bits() | LOW_BIAS.to_bits().wrapping_neg() >> 32);
        let maker = if let Input::Value(value) = a { self.maker(value) } else { None };
        let whole = match maker {
            Some((Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc), _)) => self.register(a),
            _ => self.op1_with(VEX_Vroundpd_xmm_xmmm128_imm8, size, a, table::TOWARD_ZERO),
        };
        let high = self.op2(ADD_DOUBLES, size, whole, doubles(HIGH_BIAS));
        let taken = self.op2(SUBTRACT_DOUBLES, size, high, doubles(HIGH_BIAS + LOW_BIAS));
        let low = self.op2(SUBTRACT_DOUBLES, size, whole, taken);
        let high = self.shift_lanes_by(Binary::Shl, 8, size, high, 32);
        self.op2(by_width(table::ADD, 8), size, high, low)
    }

    /// Both halves convert exactly, so their sum is rounded once.
    fn unsigned_to_singles(&mut self, a: Input, size: u32) -> VReg {
        let a = self.register(a);
        let halves = [
            self.op2(AND, size, a, every(Scalar::I32, 0xffff)),
            self.shift_lanes_by(Binary::ShrUnsigned, 4, size, a, 16),
        ];
        let [low, high] = halves.map(|half| self.op1(VEX_Vcvtdq2ps_xmm_xmmm128, size, half));
        let high = self.op2(VEX_Vmulps_xmm_xmm_xmmm128, size, high, singles(65536.0));
        self.op2(VEX_Vaddps_xmm_xmm_xmmm128, size, high, low)
    }

    /// From 2^31 the signed conversion gives just the top bit, and the rest comes from converting the excess.
    fn singles_to_unsigned(&mut self, a: Input, size: u32) -> VReg {
        let a = self.register(a);
        let excess = self.op2(VEX_Vsubps_xmm_xmm_xmmm128, size, a, singles((1u32 << 31) as f32));
        let [direct, excess] = [a, excess].map(|x| self.op1(VEX_Vcvttps2dq_xmm_xmmm128, size, x));
        let large = self.op2(OR, size, direct, excess);
        self.blend(direct, large, direct, Scalar::I32.lanes(size / 4))
    }
}

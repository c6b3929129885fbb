//! Moving lanes about. Most AVX2 shuffles work within each 128-bit half, and a last step puts the halves in order.

use std::convert::Into;

use carray_jit_ir::{Binary, Pack, Scalar, Shuffle, Type, Value};
use iced_x86::Code::{self, *};
use regalloc2::{RegClass, VReg};

use super::integers::word;
use super::operands::{Input, every};
use super::{Selector, size};
use crate::machine::{Operand, Pattern};
use crate::table::{self, AND, by_width};

impl Selector<'_> {
    pub(super) fn splat(&mut self, a: Value, ty: Type) -> VReg {
        let width = ty.scalar.bytes();
        let a =
            if ty.scalar.is_float() || self.is_foldable(a) { a.into() } else { self.move_to_vector(a, width).into() };
        self.broadcast(a, width, size(ty))
    }

    pub(super) fn broadcast(&mut self, a: Input, width: u32, size: u32) -> VReg {
        let a = self.narrow_source(a, 16, width);
        self.vector(by_width(table::BROADCAST, width), size, &[a])
    }

    pub(super) fn lanes(&mut self, scalars: &[Value], ty: Type) -> VReg {
        if let Some(pattern) = self.constant_lanes(scalars) {
            return self.register(Input::Constant(pattern));
        }
        if ty.bytes() == 32 {
            let (low, high) = scalars.split_at(scalars.len() / 2);
            let [low, high] = [low, high].map(|half| self.lanes(half, ty.scalar.lanes(ty.lanes / 2)));
            return self.concat(low, high, 16);
        }
        let first = match ty.scalar {
            Scalar::F32 | Scalar::F64 => self.register(scalars[0]),
            _ => self.move_to_vector(scalars[0], ty.scalar.bytes()),
        };
        (1..).zip(&scalars[1..]).fold(first, |vector, (lane, &scalar)| self.insert(vector, lane, scalar))
    }

    pub(super) fn constant_lanes(&self, scalars: &[Value]) -> Option<Pattern> {
        let mut pattern = Pattern::default();
        for (bytes, &lane) in pattern.chunks_mut(self.ty(scalars[0]).bytes() as usize).zip(scalars) {
            bytes.copy_from_slice(&self.function.constant(lane)?.to_le_bytes()[..bytes.len()]);
        }
        Some(pattern)
    }

    fn insert(&mut self, vector: VReg, lane: u8, scalar: Value) -> VReg {
        let (ty, vector) = (self.ty(scalar), Operand::Use(vector, 16));
        let (code, bytes, immediate) = match ty.scalar {
            Scalar::F64 => {
                let (code, source) = match self.folded(scalar, 8) {
                    Some(memory) => (VEX_Vmovhpd_xmm_xmm_m64, memory),
                    None => (by_width(table::ZIP_LOW, 8), self.source(scalar, 16)),
                };
                return self.vector(code, 16, &[vector, source]);
            }
            Scalar::F32 => (VEX_Vinsertps_xmm_xmm_xmmm32_imm8, 16, lane << 4),
            _ => (by_width(table::INSERT, ty.bytes()), word(ty), lane),
        };
        let source = self.narrow_source(scalar, bytes, ty.bytes());
        self.vector(code, 16, &[vector, source, Operand::Immediate(immediate.into())])
    }

    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> VReg {
        let ty: Type = self.function.scalar(vector).into();
        if ty.scalar.is_float() {
            return self.slice(vector, lane);
        }
        let (half, offset) = self.half_holding(vector, lane);
        if offset == 0 {
            return self.move_to_general(half, ty.bytes());
        }
        let sources = [Operand::Use(half, 16), Operand::Immediate((offset / ty.bytes()).into())];
        self.make(RegClass::Int, word(ty), by_width(table::EXTRACT, ty.bytes()), &sources)
    }

    pub(super) fn slice(&mut self, vector: Value, start: u32) -> VReg {
        let (half, offset) = self.half_holding(vector, start);
        self.drop_bytes(half, offset)
    }

    /// The half of a vector in which a lane lies, and the lane's first byte there.
    fn half_holding(&mut self, vector: Value, lane: u32) -> (VReg, u32) {
        let (offset, vector) = (lane * self.function.scalar(vector).bytes(), self.register(vector));
        (if offset < 16 { vector } else { self.upper_half(vector) }, offset % 16)
    }

    fn drop_bytes(&mut self, a: VReg, count: u32) -> VReg {
        let sources = [Operand::Use(a, 16), Operand::Immediate(count.into())];
        if count == 0 { a } else { self.vector(VEX_Vpsrldq_xmm_xmm_imm8, 16, &sources) }
    }

    pub(super) fn upper_half(&mut self, a: VReg) -> VReg {
        let code = VEX_Vextracti128_xmmm128_ymm_imm8;
        self.once((code, a, a), |this| {
            this.make(RegClass::Float, 16, code, &[Operand::Use(a, 32), Operand::Immediate(1)])
        })
    }

    fn once(&mut self, step: (Code, VReg, VReg), make: impl FnOnce(&mut Self) -> VReg) -> VReg {
        let made = self.shared.get(&step).copied().unwrap_or_else(|| make(self));
        self.shared.insert(step, made);
        made
    }

    /// Two vectors of `bytes` each, end to end.
    pub(super) fn concat(&mut self, low: impl Into<Input>, high: impl Into<Input>, bytes: u32) -> VReg {
        if bytes < 16 {
            return self.op2(by_width(table::ZIP_LOW, bytes), 16, low, high);
        }
        let sources = [Operand::Use(self.register(low), 32), self.source(high, 16), Operand::Immediate(1)];
        self.make(RegClass::Float, 32, VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &sources)
    }

    /// Each byte of each half comes from the `source` byte of that half.
    pub(super) fn pick_bytes(&mut self, a: Input, size: u32, source: impl Fn(u32) -> u32) -> VReg {
        let control = Input::Constant(std::array::from_fn(|byte| (source(byte as u32 % 16) % 16) as u8));
        self.op2(VEX_Vpshufb_xmm_xmm_xmmm128, size, a, control)
    }

    /// Each quarter of a whole register comes from the quarter that `sources` names.
    fn pick_quarters(&mut self, a: Input, sources: [i64; 4]) -> VReg {
        let control = sources.into_iter().rev().fold(0, |later, source| later << 2 | source);
        let a = self.source(a, 32);
        self.make(RegClass::Float, 32, VEX_Vpermpd_ymm_ymmm256_imm8, &[a, Operand::Immediate(control)])
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle, args: &[Value], ty: Type) -> VReg {
        let (a, b) = (args[0], args[args.len() - 1]);
        match shuffle {
            Shuffle::Evens | Shuffle::Odds => self.every_other(a, b, ty, shuffle == Shuffle::Odds),
            Shuffle::ZipLow | Shuffle::ZipHigh => self.zip(a, b, ty, shuffle == Shuffle::ZipHigh),
            Shuffle::Reverse if ty.bytes() == 32 && ty.lanes == 4 => self.pick_quarters(a.into(), [3, 2, 1, 0]),
            Shuffle::Reverse => {
                let flipped = ty.bytes().min(16) - ty.scalar.bytes();
                let halves = self.pick_bytes(a.into(), size(ty), |byte| byte ^ flipped);
                if ty.bytes() == 32 { self.pick_quarters(halves.into(), [2, 3, 0, 1]) } else { halves }
            }
        }
    }

    fn zip(&mut self, a: Value, b: Value, ty: Type, high: bool) -> VReg {
        let [a, b] = [a, b].map(|value| self.register(value));
        let [lower, upper] = [table::ZIP_LOW, table::ZIP_HIGH].map(|row| {
            let code = by_width(row, ty.scalar.bytes());
            self.once((table::sized(code, size(ty) == 32), a, b), |this| this.op2(code, size(ty), a, b))
        });
        match (ty.bytes(), high) {
            (32, _) => self.like_halves(lower, upper)[usize::from(high)],
            (_, false) => lower,
            (16, true) => upper,
            (bytes, true) => self.drop_bytes(lower, bytes),
        }
    }

    /// The lower halves of two whole registers, and their upper halves.
    fn like_halves(&mut self, a: VReg, b: VReg) -> [VReg; 2] {
        let lower = self.once((VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, a, b), |this| this.concat(a, b, 16));
        let (code, sources) =
            (VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, [Operand::Use(a, 32), Operand::Any(b, 32), Operand::Immediate(0x31)]);
        [lower, self.once((code, a, b), |this| this.make(RegClass::Float, 32, code, &sources))]
    }

    fn every_other(&mut self, a: Value, b: Value, ty: Type, odd: bool) -> VReg {
        let (size, width) = (size(ty), ty.scalar.bytes());
        if size == 32 && width >= 4 && self.values[a.index()].uses > 1 {
            // The other lanes are probably wanted too, and both share the work of crossing the halves.
            let [a, b] = [a, b].map(|value| self.register(value));
            let [a, b] = self.like_halves(a, b);
            return self.every_other_by_half([a.into(), b.into()], ty, odd);
        }
        if ty.bytes() < 16 {
            let joined = self.concat(a, b, ty.bytes());
            return self
                .pick_bytes(joined.into(), 16, |byte| (byte / width * 2 + u32::from(odd)) * width + byte % width);
        }
        let halves = self.every_other_by_half([a.into(), b.into()], ty, odd);
        self.sort_packed(halves, size)
    }

    fn every_other_by_half(&mut self, [a, b]: [Input; 2], ty: Type, odd: bool) -> VReg {
        let (size, width) = (size(ty), ty.scalar.bytes());
        match width {
            8 => self.op2(by_width(if odd { table::ZIP_HIGH } else { table::ZIP_LOW }, 8), size, a, b),
            4 => self.op2_with(
                VEX_Vshufps_xmm_xmm_xmmm128_imm8,
                size,
                a,
                b,
                if odd { 0b11_01_11_01 } else { 0b10_00_10_00 },
            ),
            _ => {
                let low_lane = every(Scalar::integer_of(2 * width), ty.scalar.unsigned(u64::MAX));
                let [a, b] = [a, b].map(|pairs| match odd {
                    true => self.shift_lanes_by(Binary::ShrUnsigned, 2 * width, size, pairs, 8 * width),
                    false => self.op2(AND, size, pairs, low_lane),
                });
                self.op2(by_width(table::PACK_UNSIGNED, width), size, a, b)
            }
        }
    }

    pub(super) fn pack(&mut self, pack: Pack, low: Value, high: Value, ty: Type) -> VReg {
        match table::present(by_width(table::PACK_SIGNED, ty.scalar.bytes())) {
            Some(code) if pack == Pack::Fits && ty.bytes() >= 16 => {
                let halves = self.op2(code, size(ty), low, high);
                self.sort_packed(halves, size(ty))
            }
            _ => self.every_other(low, high, ty, false),
        }
    }

    /// Where each half holds a quarter from one source and then one from another, puts all of the first source first.
    fn sort_packed(&mut self, halves: VReg, size: u32) -> VReg {
        if size == 32 { self.pick_quarters(halves.into(), [0, 2, 1, 3]) } else { halves }
    }
}

//! Moving lanes about. Each move is spelt as a shuffle of whole registers that both processors have an instruction for.

use carray_jit_ir::{Pack, Scalar, Shuffle, Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::{Lowering, register_type, vector_type};

impl Lowering<'_, '_> {
    pub(super) fn splat(&mut self, a: Value) -> clif::Value {
        let scalar = self.function.scalar(a);
        if let Some(bits) = self.function.constant(a) {
            return self.constant(scalar.lanes(2), bits);
        }
        let a = self.get(a);
        self.builder.ins().splat(vector_type(scalar), a)
    }

    pub(super) fn lanes(&mut self, scalars: &[Value], ty: Type) -> clif::Value {
        let shifted_in = |higher: u128, &lane: &Value| {
            Some(higher << ty.scalar.bits() | u128::from(ty.scalar.unsigned(self.function.constant(lane)?)))
        };
        if let Some(bits) = scalars.iter().rev().try_fold(0, shifted_in) {
            return self.pattern(register_type(ty), bits);
        }
        let scalars = self.get_all(scalars);
        let first = if ty.scalar == Scalar::I8 {
            // Cranelift cannot move a single byte into a vector register on x86_64.
            let word = self.builder.ins().uextend(types::I32, scalars[0]);
            self.builder.ins().scalar_to_vector(types::I32X4, word)
        } else {
            self.builder.ins().scalar_to_vector(register_type(ty), scalars[0])
        };
        let first = self.reinterpret(first, register_type(ty));
        (1..).zip(&scalars[1..]).fold(first, |vector, (lane, &x)| self.builder.ins().insertlane(vector, x, lane))
    }

    pub(super) fn lane(&mut self, vector: Value, lane: u8) -> clif::Value {
        let vector = self.get(vector);
        self.builder.ins().extractlane(vector, lane)
    }

    pub(super) fn slice(&mut self, vector: Value, start: u8) -> clif::Value {
        let (scalar, vector) = (self.function.scalar(vector), self.get(vector));
        let moved = self.drop_bytes(vector, u32::from(start) * scalar.bytes());
        self.reinterpret(moved, vector_type(scalar))
    }

    pub(super) fn concat(&mut self, low: Value, high: Value) -> clif::Value {
        let (half, low, high) = (self.function.ty(low), self.get(low), self.get(high));
        let joined = self.rearrange(Shuffle::ZipLow, half.bytes(), low, high);
        self.reinterpret(joined, vector_type(half.scalar))
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle, args: &[Value], ty: Type) -> clif::Value {
        let (args, width, bytes) = (self.get_all(args), ty.scalar.bytes(), ty.bytes());
        let (a, b) = (args[0], args[args.len() - 1]);
        let shuffled = match shuffle {
            Shuffle::Reverse => self.pick(width, a, a, |lane| lane ^ (ty.lanes - 1)),
            Shuffle::ZipHigh if bytes < 16 => {
                let zipped = self.rearrange(Shuffle::ZipLow, width, a, b);
                self.drop_bytes(zipped, bytes)
            }
            Shuffle::Evens | Shuffle::Odds if bytes < 16 => {
                let joined = self.rearrange(Shuffle::ZipLow, bytes, a, b);
                self.rearrange(shuffle, width, joined, joined)
            }
            _ => self.rearrange(shuffle, width, a, b),
        };
        self.reinterpret(shuffled, register_type(ty))
    }

    pub(super) fn pack(&mut self, pack: Pack, low: Value, high: Value, ty: Type) -> clif::Value {
        if pack == Pack::Fits && self.is_x86() && ty.bytes() == 16 && ty.scalar < Scalar::I32 {
            let (low, high) = (self.get(low), self.get(high));
            return self.builder.ins().snarrow(low, high);
        }
        self.shuffle(Shuffle::Evens, &[low, high], ty)
    }

    pub(super) fn any_or_all(&mut self, mask: Value, all: bool) -> clif::Value {
        let (ty, mask) = (self.function.ty(mask), self.get(mask));
        let is_whole = ty.bytes() == 16;
        if !self.is_x86() && is_whole && ty.scalar == Scalar::I8 {
            return if all { self.builder.ins().vall_true(mask) } else { self.builder.ins().vany_true(mask) };
        }
        let (set, full) = if self.is_x86() {
            let bytes = self.reinterpret(mask, types::I8X16);
            let (set, full) = (self.builder.ins().vhigh_bits(types::I32, bytes), (1 << ty.bytes()) - 1);
            (if is_whole { set } else { self.builder.ins().band_imm_u(set, full) }, full)
        } else {
            // Every byte of a lane says the same, so half of them will do, and those fit a word.
            let mask = if is_whole { self.rearrange(Shuffle::Evens, 1, mask, mask) } else { mask };
            let word = Scalar::integer_of(ty.bytes().min(8));
            let words = self.reinterpret(mask, vector_type(word));
            (self.builder.ins().extractlane(words, 0), -1)
        };
        let (condition, other) = if all { (IntCC::Equal, full) } else { (IntCC::NotEqual, 0) };
        self.builder.ins().icmp_imm_s(condition, set, other)
    }

    fn drop_bytes(&mut self, vector: clif::Value, count: u32) -> clif::Value {
        if count == 0 { vector } else { self.pick(1, vector, vector, |byte| byte + count) }
    }

    /// A shuffle of two whole registers, in lanes of `width` bytes.
    pub(super) fn rearrange(&mut self, shuffle: Shuffle, width: u32, a: clif::Value, b: clif::Value) -> clif::Value {
        let lanes = 16 / width;
        self.pick(width, a, b, |lane| match shuffle {
            Shuffle::Evens => 2 * lane,
            Shuffle::Odds => 2 * lane + 1,
            Shuffle::ZipLow => lane / 2 + lane % 2 * lanes,
            Shuffle::ZipHigh => lane / 2 + lane % 2 * lanes + lanes / 2,
            Shuffle::Reverse => lanes - 1 - lane,
        })
    }

    /// The bytes of a vector whose every lane is the `source` lane of `a` and `b`, end to end.
    fn pick(&mut self, width: u32, a: clif::Value, b: clif::Value, source: impl Fn(u32) -> u32) -> clif::Value {
        let mask = (0..16).map(|byte| (source(byte / width) * width + byte % width) as u8).collect();
        let mask = self.builder.func.dfg.immediates.push(mask);
        let first = self.reinterpret(a, types::I8X16);
        let second = if a == b { first } else { self.reinterpret(b, types::I8X16) };
        self.builder.ins().shuffle(first, second, mask)
    }
}

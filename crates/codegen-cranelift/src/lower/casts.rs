//! Changes of type. None traps.

use carray_jit_ir::{Cast, Scalar, Shuffle, Type, Value};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::{Lowering, lane_type, register_type, vector_type};

impl Lowering<'_, '_> {
    pub(super) fn cast(&mut self, op: Cast, a: Value, to: Type) -> clif::Value {
        let (from, a) = (self.function.ty(a), self.get(a));
        let signed = op == Cast::Signed && from.scalar != Scalar::Bool;
        match op {
            Cast::Bits => self.same_bits(a, from, to),
            _ if to.is_vector() => self.convert_lanes(a, from.scalar, to.scalar, signed),
            _ => self.convert(a, from.scalar, to.scalar, signed),
        }
    }

    fn same_bits(&mut self, a: clif::Value, from: Type, to: Type) -> clif::Value {
        let a = match (from.is_vector(), to.is_vector()) {
            (false, true) => self.builder.ins().scalar_to_vector(vector_type(from.scalar), a),
            (true, false) => {
                let lanes = self.reinterpret(a, vector_type(to.scalar));
                self.builder.ins().extractlane(lanes, 0)
            }
            _ => a,
        };
        self.reinterpret(a, register_type(to))
    }

    fn convert(&mut self, a: clif::Value, from: Scalar, to: Scalar, signed: bool) -> clif::Value {
        let (ins, ty) = (self.builder.ins(), lane_type(to));
        match (from.is_float(), to.is_float()) {
            _ if lane_type(from) == ty => a,
            (true, true) if to == Scalar::F64 => ins.fpromote(ty, a),
            (true, true) => ins.fdemote(ty, a),
            (false, true) if signed => ins.fcvt_from_sint(ty, a),
            (false, true) => ins.fcvt_from_uint(ty, a),
            (true, false) if to == Scalar::I64 && !signed => ins.fcvt_to_uint_sat(ty, a),
            (true, false) => {
                let word = ins.fcvt_to_sint_sat(types::I64, a);
                self.convert(word, Scalar::I64, to, true)
            }
            _ if to.bytes() < from.bytes() => ins.ireduce(ty, a),
            _ if signed => ins.sextend(ty, a),
            _ => ins.uextend(ty, a),
        }
    }

    fn convert_lanes(&mut self, a: clif::Value, from: Scalar, to: Scalar, signed: bool) -> clif::Value {
        match (from.is_float(), to.is_float()) {
            _ if from == to => a,
            (true, true) if to == Scalar::F64 => self.builder.ins().fvpromote_low(a),
            (true, true) => self.builder.ins().fvdemote(a),
            (true, false) => self.truncate_lanes(a, from, to, signed),
            (false, true) => {
                // A narrow integer, once extended, is the same number when read as signed, which converts faster.
                let word = if from < Scalar::I32 { self.convert_lanes(a, from, Scalar::I32, signed) } else { a };
                let signed = signed || from < Scalar::I32;
                let full = self.convert_lanes(word, from.max(Scalar::I32), Scalar::integer_of(to.bytes()), signed);
                let (ins, ty) = (self.builder.ins(), vector_type(to));
                if signed { ins.fcvt_from_sint(ty, full) } else { ins.fcvt_from_uint(ty, full) }
            }
            _ if from < to => {
                let wider = if signed { self.builder.ins().swiden_low(a) } else { self.builder.ins().uwiden_low(a) };
                self.convert_lanes(wider, Scalar::integer_of(from.bytes() * 2), to, signed)
            }
            _ => {
                let half = Scalar::integer_of(from.bytes() / 2);
                let low_halves = self.rearrange(Shuffle::Evens, half.bytes(), a, a);
                let narrower = self.reinterpret(low_halves, vector_type(half));
                self.convert_lanes(narrower, half, to, signed)
            }
        }
    }

    fn truncate_lanes(&mut self, a: clif::Value, from: Scalar, to: Scalar, signed: bool) -> clif::Value {
        if from.bytes() < to.bytes() {
            let doubles = self.builder.ins().fvpromote_low(a);
            return self.truncate_lanes(doubles, Scalar::F64, to, signed);
        }
        let full = Scalar::integer_of(from.bytes());
        let (ty, is_x86) = (vector_type(full), self.is_x86());
        if is_x86 && from == Scalar::F64 {
            // Cranelift reads these three as one instruction.
            let (longs, zero) = (self.builder.ins().x86_cvtt2dq(ty, a), self.pattern(ty, 0));
            let words = self.builder.ins().snarrow(longs, zero);
            return self.convert_lanes(words, Scalar::I32, to, signed);
        }
        let integers = match (is_x86, signed) {
            (true, _) => self.builder.ins().x86_cvtt2dq(ty, a),
            (false, true) => self.builder.ins().fcvt_to_sint_sat(ty, a),
            (false, false) => self.builder.ins().fcvt_to_uint_sat(ty, a),
        };
        self.convert_lanes(integers, full, to, signed)
    }
}

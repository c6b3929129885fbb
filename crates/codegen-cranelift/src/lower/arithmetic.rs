//! Arithmetic, comparisons and selection, on one lane or several.

use carray_jit_ir::{Binary, Compare, Op, Scalar, Shuffle, Type, Unary, Value};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::{Lowering, register_type};

fn condition_codes(op: Compare) -> (IntCC, FloatCC) {
    match op {
        Compare::Eq => (IntCC::Equal, FloatCC::Equal),
        Compare::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
        Compare::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
        Compare::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Compare::LtUnsigned => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        Compare::LeUnsigned => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
    }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.scalar.bits() - 1)
}

impl Lowering<'_, '_> {
    pub(super) fn unary(&mut self, op: Unary, a: Value, ty: Type) -> clif::Value {
        let (a, is_float) = (self.get(a), ty.scalar.is_float());
        // For x86_64, Cranelift would build the sign's mask anew on every pass.
        if is_float && self.is_x86() && matches!(op, Unary::Neg | Unary::Abs) {
            let mask = self.constant(ty, if op == Unary::Neg { sign_bit(ty) } else { !sign_bit(ty) });
            return if op == Unary::Neg { self.builder.ins().bxor(a, mask) } else { self.builder.ins().band(a, mask) };
        }
        let ins = self.builder.ins();
        match op {
            Unary::Neg if is_float => ins.fneg(a),
            Unary::Abs if is_float => ins.fabs(a),
            Unary::Neg => ins.ineg(a),
            Unary::Abs => ins.iabs(a),
            Unary::Not if ty.scalar == Scalar::Bool => ins.bxor_imm_u(a, 1),
            Unary::Not => ins.bnot(a),
            Unary::LeadingZeros => ins.clz(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Trunc => ins.trunc(a),
        }
    }

    /// The value and the count, if two shifts are the halves of a rotation. Cranelift would make them a slow `shld`.
    fn rotation(&self, high: Value, low: Value) -> Option<(Value, Value)> {
        let function = self.function;
        let shift = |value, op| function.maker(value).filter(|inst| inst.op == Op::Binary(op)).map(|inst| &inst.args);
        let (left, right) = (shift(high, Binary::Shl)?, shift(low, Binary::ShrUnsigned)?);
        let bits = function.integer(left[1])?.checked_add(function.integer(right[1])?)?;
        (left[0] == right[0] && bits == i64::from(function.scalar(high).bits())).then_some((left[0], left[1]))
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<clif::Value> {
        if let Some((rotated, count)) = self.rotation(a, b).filter(|_| op == Binary::Or && !ty.is_vector()) {
            let (rotated, count) = (self.get(rotated), self.get(count));
            return Some(self.builder.ins().rotl(rotated, count));
        }
        let (a, b, is_float) = (self.get(a), self.get(b), ty.scalar.is_float());
        let ins = self.builder.ins();
        Some(match op {
            Binary::Add if is_float => ins.fadd(a, b),
            Binary::Sub if is_float => ins.fsub(a, b),
            Binary::Mul if is_float => ins.fmul(a, b),
            Binary::Min if is_float => self.first_if_less([a, b], a, b),
            Binary::Max if is_float => self.first_if_less([b, a], a, b),
            Binary::MulHigh if ty.is_vector() => self.high_products(a, b, ty),
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::Div => ins.fdiv(a, b),
            Binary::DivSigned => ins.sdiv(a, b),
            Binary::DivUnsigned => ins.udiv(a, b),
            Binary::MulHigh => ins.umulhi(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::ShrSigned => ins.sshr(a, b),
            Binary::ShrUnsigned => ins.ushr(a, b),
            Binary::Min => ins.smin(a, b),
            Binary::Max => ins.smax(a, b),
            Binary::CopySign => self.copy_sign(a, b, ty),
            Binary::FloorDiv | Binary::FloorMod => return None,
        })
    }

    /// `x < y ? a : b`, spelt as Cranelift recognises x86_64's minimum and maximum.
    fn first_if_less(&mut self, [x, y]: [clif::Value; 2], a: clif::Value, b: clif::Value) -> clif::Value {
        let (less, ty) = (self.builder.ins().fcmp(FloatCC::LessThan, x, y), self.type_of(a));
        if !ty.is_vector() {
            return self.builder.ins().select(less, a, b);
        }
        let mask = self.reinterpret(less, ty);
        self.builder.ins().bitselect(mask, a, b)
    }

    fn copy_sign(&mut self, magnitude: clif::Value, sign: clif::Value, ty: Type) -> clif::Value {
        if !self.is_x86() && !ty.is_vector() {
            return self.builder.ins().fcopysign(magnitude, sign);
        }
        let mask = self.constant(ty, sign_bit(ty));
        self.merge_bits(mask, sign, magnitude)
    }

    /// The bits of `a` where `mask` has ones, and of `b` elsewhere.
    fn merge_bits(&mut self, mask: clif::Value, a: clif::Value, b: clif::Value) -> clif::Value {
        let different = self.builder.ins().bxor(a, b);
        let wanted = self.builder.ins().band(different, mask);
        self.builder.ins().bxor(wanted, b)
    }

    fn high_products(&mut self, a: clif::Value, b: clif::Value, ty: Type) -> clif::Value {
        let lows = [a, b].map(|factor| self.builder.ins().uwiden_low(factor));
        let highs = [a, b].map(|factor| self.builder.ins().uwiden_high(factor));
        let [low, high] = [lows, highs].map(|[x, y]| self.builder.ins().imul(x, y));
        let upper_halves = self.rearrange(Shuffle::Odds, ty.scalar.bytes(), low, high);
        self.reinterpret(upper_halves, register_type(ty))
    }

    pub(super) fn compare(&mut self, op: Compare, a: Value, b: Value, negated: bool) -> clif::Value {
        let is_float = self.function.scalar(a).is_float();
        let (a, b, (integer, float)) = (self.get(a), self.get(b), condition_codes(op));
        match (is_float, negated) {
            (true, false) => self.builder.ins().fcmp(float, a, b),
            (true, true) => self.builder.ins().fcmp(float.complement(), a, b),
            (false, false) => self.builder.ins().icmp(integer, a, b),
            (false, true) => self.builder.ins().icmp(integer.complement(), a, b),
        }
    }

    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> clif::Value {
        if self.function.ty(condition).is_vector() {
            let (mask, a, b) = (self.get(condition), self.get(a), self.get(b));
            return self.blend(mask, a, b);
        }
        if self.is_x86() && ty.scalar.is_float() && !ty.is_vector() {
            return self.select_float(condition, a, b, ty);
        }
        let (condition, a, b) = (self.get(condition), self.get(a), self.get(b));
        self.builder.ins().select(condition, a, b)
    }

    fn blend(&mut self, mask: clif::Value, a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = self.type_of(a);
        if !self.is_x86() {
            let mask = self.reinterpret(mask, ty);
            return self.builder.ins().bitselect(mask, a, b);
        }
        let lanes = if ty.lane_bits() < 32 { types::I8X16 } else { ty.as_int() };
        let [mask, a, b] = [mask, a, b].map(|value| self.reinterpret(value, lanes));
        let blended = self.builder.ins().blendv(mask, a, b);
        self.reinterpret(blended, ty)
    }

    /// x86_64 cannot move a float on a condition, and Cranelift would branch, so this goes by a mask.
    fn select_float(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> clif::Value {
        if let Some(inst) = self.function.maker(condition)
            && let Op::Compare(op) = inst.op
            && self.function.ty(inst.args[0]) == ty
        {
            let [x, y, a, b] = [inst.args[0], inst.args[1], a, b].map(|value| self.splat(value));
            let mask = self.builder.ins().fcmp(condition_codes(op).1, x, y);
            let chosen = self.blend(mask, a, b);
            return self.builder.ins().extractlane(chosen, 0);
        }
        let (condition, a, b) = (self.get(condition), self.get(a), self.get(b));
        let one_or_zero = self.builder.ins().uextend(register_type(ty).as_int(), condition);
        let mask = self.builder.ins().ineg(one_or_zero);
        let mask = self.reinterpret(mask, register_type(ty));
        self.merge_bits(mask, a, b)
    }
}

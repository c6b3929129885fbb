//! Comparisons, and what is chosen by them: flags for scalars and masks for vectors.

use carray_jit_ir::{Binary, Compare, Inst, Op, Scalar, Type, Unary, Value};
use iced_x86::Code;
use regalloc2::{RegClass, VReg};

use super::integers::{Right, word};
use super::operands::{Input, every, sign_bits};
use super::{Selector, class, size};
use crate::machine::{Operand, Role};
use crate::table::{self, AND, AND_NOT, Condition, XOR, by_float, by_width};

impl Selector<'_> {
    /// Sets the flags by a `Bool`, and answers how they show that it is true. The very next instruction has to use
    /// them.
    pub(super) fn flags(&mut self, condition: Value) -> Condition {
        let maker = self.function.maker(condition).filter(|_| !self.is_invariant(condition));
        maker.and_then(|inst| self.flags_of(inst)).unwrap_or_else(|| {
            let byte = Operand::Use(self.register(condition), 1);
            self.push(Role::Test, Code::Test_rm8_r8, &[byte, byte]);
            Condition::NotEqual
        })
    }

    fn flags_of(&mut self, inst: &Inst) -> Option<Condition> {
        Some(match (&inst.op, &inst.args[..]) {
            (Op::Unary(Unary::Not), &[opposite]) => self.flags(opposite).row().negated,
            (&Op::Compare(op), &[a, b]) if self.function.scalar(a).is_float() => self.compare_floats(op, a, b),
            (&Op::Compare(op), &[a, b]) => self.compare_integers(op, a, b),
            (Op::Any | Op::All, &[mask]) => {
                let (all, bytes) = (inst.op == Op::All, self.ty(mask).bytes());
                match self.complement(mask) {
                    Some(opposite) => self.test_mask(opposite, bytes, !all).row().negated,
                    None => {
                        let mask = self.register(mask);
                        self.test_mask(mask, bytes, all)
                    }
                }
            }
            _ => return None,
        })
    }

    pub(super) fn boolean(&mut self, inst: &Inst) -> Option<VReg> {
        let condition = self.flags_of(inst)?;
        Some(self.make(RegClass::Int, 1, condition.row().set, &[]))
    }

    fn compare_floats(&mut self, op: Compare, a: Value, b: Value) -> Condition {
        let bytes = self.ty(a).bytes();
        if matches!(op, Compare::Eq | Compare::Ne) {
            // The flags would need two tests to tell a NaN from equality.
            let mask = self.mask(op, a, b);
            return self.test_mask(mask, bytes, false);
        }
        let code = if bytes == 4 { Code::VEX_Vucomiss_xmm_xmmm32 } else { Code::VEX_Vucomisd_xmm_xmmm64 };
        let operands = [Operand::Use(self.register(b), bytes), self.source(a, bytes)];
        self.push(Role::Test, code, &operands);
        if op == Compare::Lt { Condition::Above } else { Condition::AboveOrEqual }
    }

    /// Whether any, or `all`, of a mask's first `bytes` are set.
    fn test_mask(&mut self, mask: VReg, bytes: u32, all: bool) -> Condition {
        let code = if bytes == 32 { Code::VEX_Vpmovmskb_r32_ymm } else { Code::VEX_Vpmovmskb_r32_xmm };
        let (mut set, full) =
            (self.make(RegClass::Int, 4, code, &[Operand::Use(mask, bytes)]), u32::MAX >> (32 - bytes));
        if bytes < 16 {
            set = self.in_place(Binary::And, 4, set, Right::Immediate(full as i32));
        }
        self.compare_with(4, set, Right::Immediate(if all { full as i32 } else { 0 }));
        if all { Condition::Equal } else { Condition::NotEqual }
    }

    /// All ones in each lane of which a comparison holds. It takes scalar floats too.
    pub(super) fn mask(&mut self, op: Compare, a: Value, b: Value) -> VReg {
        let ty = self.ty(a);
        let (first, second) = self.memory_last(a, b);
        if ty.scalar.is_float() {
            let (predicate, size) =
                (table::predicates(op)[usize::from(first != a)], if ty.is_vector() { size(ty) } else { ty.bytes() });
            return self.op2_with(by_float(table::COMPARE, ty), size, first, second, predicate);
        }
        let (size, width) = (size(ty), ty.scalar.bytes());
        let (mask, is_opposite) = match op {
            Compare::Eq | Compare::Ne => {
                (self.op2(by_width(table::EQUAL, width), size, first, second), op == Compare::Ne)
            }
            Compare::Lt => (self.op2(by_width(table::GREATER, width), size, b, a), false),
            Compare::Le => (self.op2(by_width(table::GREATER, width), size, a, b), true),
            Compare::LtUnsigned => self.above(b, a, ty),
            Compare::LeUnsigned => {
                let (mask, is_opposite) = self.above(a, b, ty);
                (mask, !is_opposite)
            }
        };
        if is_opposite { self.not(mask, size) } else { mask }
    }

    /// A mask of where `a` is the greater as unsigned, or with `true` its complement.
    fn above(&mut self, a: Value, b: Value, ty: Type) -> (VReg, bool) {
        let (size, width) = (size(ty), ty.scalar.bytes());
        if width == 8 {
            let [a, b] = [a, b].map(|value| match self.function.constant(value) {
                Some(bits) => every(ty.scalar, bits ^ 1 << 63),
                None => self.op2(XOR, size, value, sign_bits(ty.scalar)).into(),
            });
            return (self.op2(by_width(table::GREATER, width), size, a, b), false);
        }
        let (kept, other) = self.memory_last(a, b);
        let row = if kept == a { table::UNSIGNED_MINIMUM } else { table::UNSIGNED_MAXIMUM };
        let kept = self.register(kept);
        let extreme = self.op2(by_width(row, width), size, kept, other);
        (self.op2(by_width(table::EQUAL, width), size, extreme, kept), true)
    }

    pub(super) fn not(&mut self, a: VReg, size: u32) -> VReg {
        if let Some(&original) = self.complements.get(&a) {
            return self.localised(original);
        }
        let opposite = self.op2(XOR, size, a, every(Scalar::I8, u64::MAX));
        self.complements.insert(opposite, a);
        opposite
    }

    /// The vector of which this one was made as the complement.
    pub(super) fn complement(&mut self, value: Value) -> Option<VReg> {
        let register = self.values[value.index()].register.filter(|_| !self.is_invariant(value))?;
        self.complements.get(&register).copied()
    }

    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> VReg {
        if class(ty) == RegClass::Int {
            let (swaps, bytes) = (self.is_in_memory(b) || self.is_invariant(b), word(ty));
            let (moved, kept) = if swaps { (b, a) } else { (a, b) };
            let (moved, kept) = (self.source(moved, bytes), self.register(kept));
            let holds = self.flags(condition);
            return self.choose(if swaps { holds.row().negated } else { holds }, bytes, moved, kept);
        }
        let (mask, a, b) = match self.complement(condition) {
            Some(opposite) => (opposite, b, a),
            None => (self.mask_for(condition, ty), a, b),
        };
        match [a, b].map(|value| self.function.constant(value) == Some(0)) {
            [_, true] => self.op2(AND, size(ty), mask, a),
            [true, _] => self.op2(AND_NOT, size(ty), mask, b),
            _ => self.blend(mask, a, b, ty),
        }
    }

    /// A condition as a mask that covers a value of type `ty`.
    fn mask_for(&mut self, condition: Value, ty: Type) -> VReg {
        if self.ty(condition).is_vector() {
            return self.register(condition);
        }
        let (mask, bytes) = match self.maker(condition).filter(|_| !self.is_invariant(condition)) {
            Some((&Op::Compare(op), &[a, b])) if self.function.scalar(a).is_float() => {
                (self.mask(op, a, b), self.ty(a).bytes())
            }
            _ => {
                let one_or_zero = self.extended(condition, false);
                let ones_or_zero = self.negate(8, one_or_zero);
                (self.move_to_vector(ones_or_zero, 8), 8)
            }
        };
        if ty.bytes() <= bytes { mask } else { self.broadcast(mask.into(), bytes, size(ty)) }
    }

    /// `a` where the mask is set and `b` elsewhere. For lanes of 4 or 8 bytes, only its sign bits count.
    pub(super) fn blend(&mut self, mask: VReg, a: impl Into<Input>, b: impl Into<Input>, ty: Type) -> VReg {
        let size = size(ty);
        let sources = [Operand::Use(self.register(b), size), self.source(a, size), Operand::Use(mask, size)];
        self.vector(by_width(table::BLEND, ty.scalar.bytes()), size, &sources)
    }
}

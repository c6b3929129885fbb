//! Arithmetic in general registers. A type narrower than 32 bits is extended first wherever its noise would matter.

use carray_jit_ir::{Binary, Compare, Scalar, Type, Unary, Value};
use iced_x86::Code;
use regalloc2::{Operand as Constraint, RegClass, VReg};

use super::Selector;
use crate::machine::{Memory, Operand, RAX, RDX, Role};
use crate::table::{self, Condition, Forms, by_width, sized};

/// The second operand of an instruction that has a form for immediates.
#[derive(Clone, Copy)]
pub enum Right {
    Operand(Operand),
    Immediate(i32),
}

impl Right {
    fn choose(self, forms: Forms, bytes: u32) -> (Code, Operand) {
        let (form, operand) = match self {
            Right::Operand(operand) => (0, operand),
            Right::Immediate(value) => {
                (if i8::try_from(value).is_ok() { 1 } else { 2 }, Operand::Immediate(value.into()))
            }
        };
        (sized(forms[form], bytes == 8), operand)
    }
}

/// The bytes of the registers in which a type is worked on.
pub fn word(ty: Type) -> u32 {
    ty.bytes().max(4)
}

impl Selector<'_> {
    fn immediate(&self, value: Value) -> Option<i32> {
        self.function.integer(value).and_then(|value| value.try_into().ok())
    }

    pub(super) fn right(&mut self, value: Value, bytes: u32) -> Right {
        self.immediate(value).map_or_else(|| Right::Operand(self.source(value, bytes)), Right::Immediate)
    }

    /// A register with the value in all 64 bits.
    pub(super) fn extended(&mut self, value: Value, signed: bool) -> VReg {
        let (scalar, bytes) = (self.function.scalar(value), self.ty(value).bytes());
        if let Some(bits) = self.function.constant(value) {
            return self.integer_constant(if signed { bits } else { scalar.unsigned(bits) } as i64);
        }
        if bytes == 8 {
            return self.register(value);
        }
        let (row, made) = if signed { (table::SIGN_EXTEND, 8) } else { (table::ZERO_EXTEND, 4) };
        let source = self.source(value, bytes);
        self.make(RegClass::Int, made, by_width(row, bytes), &[source])
    }

    /// A register with the value in all the bits of its `word`.
    fn filled(&mut self, value: Value, signed: bool) -> VReg {
        if self.ty(value).bytes() < 4 { self.extended(value, signed) } else { self.register(value) }
    }

    /// An instruction that replaces `old`.
    pub(super) fn modify(&mut self, code: Code, bytes: u32, old: VReg, source: Option<Operand>) -> VReg {
        let new = self.fresh(RegClass::Int);
        let replaced = Operand::Modify(new, old, bytes);
        match source {
            Some(source) => self.push(Role::Plain, code, &[replaced, source]),
            None => self.push(Role::Plain, code, &[replaced]),
        }
        new
    }

    /// # Panics
    /// Unless the table has the operation.
    pub(super) fn in_place(&mut self, op: Binary, bytes: u32, a: VReg, b: Right) -> VReg {
        let (code, b) = b.choose(table::in_place(op).expect("an operation of the table"), bytes);
        self.modify(code, bytes, a, Some(b))
    }

    pub(super) fn shift_by(&mut self, op: Binary, bytes: u32, a: VReg, count: u32) -> VReg {
        self.modify(sized(table::integer_shift(op)[0], bytes == 8), bytes, a, Some(Operand::Immediate(count.into())))
    }

    pub(super) fn negate(&mut self, bytes: u32, a: VReg) -> VReg {
        self.modify(sized(Code::Neg_rm32, bytes == 8), bytes, a, None)
    }

    /// `chosen` if the flags say so, and else `otherwise`.
    pub(super) fn choose(&mut self, condition: Condition, bytes: u32, chosen: Operand, otherwise: VReg) -> VReg {
        self.modify(sized(condition.row().conditional_move, bytes == 8), bytes, otherwise, Some(chosen))
    }

    pub(super) fn compare_with(&mut self, bytes: u32, a: VReg, b: Right) {
        let (code, b) = b.choose(table::COMPARE_INTEGERS, bytes);
        self.push(Role::Test, code, &[Operand::Use(a, bytes), b]);
    }

    pub(super) fn compare_integers(&mut self, op: Compare, a: Value, b: Value) -> Condition {
        let (ty, condition) = (self.ty(a), Condition::of(op));
        let swaps = self.function.constant(b).is_none() && (self.is_in_memory(a) || self.is_invariant(a));
        let (a, b, condition) = if swaps { (b, a, condition.row().mirrored) } else { (a, b, condition) };
        // Extending the sign keeps the unsigned order too.
        let a = self.filled(a, true);
        let b = match self.immediate(b) {
            None if ty.bytes() < 4 => Right::Operand(Operand::Use(self.extended(b, true), 4)),
            _ => self.right(b, word(ty)),
        };
        self.compare_with(word(ty), a, b);
        condition
    }

    pub(super) fn integer_unary(&mut self, op: Unary, a: Value, ty: Type) -> Option<VReg> {
        let bytes = word(ty);
        let a = if matches!(op, Unary::Not | Unary::Neg) { self.register(a) } else { self.filled(a, op == Unary::Abs) };
        Some(match op {
            Unary::Not => {
                self.in_place(Binary::Xor, bytes, a, Right::Immediate(if ty.scalar == Scalar::Bool { 1 } else { -1 }))
            }
            Unary::Neg => self.negate(bytes, a),
            Unary::Abs => {
                let opposite = self.negate(bytes, a);
                self.compare_with(bytes, a, Right::Immediate(0));
                self.choose(Condition::Greater, bytes, Operand::Use(a, bytes), opposite)
            }
            Unary::LeadingZeros => {
                let zeros =
                    self.make(RegClass::Int, bytes, sized(Code::Lzcnt_r32_rm32, bytes == 8), &[Operand::Use(a, bytes)]);
                let extra = 8 * (bytes - ty.bytes()) as i32;
                if extra == 0 { zeros } else { self.in_place(Binary::Sub, bytes, zeros, Right::Immediate(extra)) }
            }
            _ => return None,
        })
    }

    pub(super) fn integer_binary(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<VReg> {
        let swaps = op.commutes() && self.function.constant(b).is_none();
        let ((a, b), bytes) = (if swaps { self.memory_last(a, b) } else { (a, b) }, word(ty));
        Some(match op {
            Binary::Add if !self.is_foldable(b) && (self.immediate(b).is_some() || !self.is_invariant(b)) => {
                self.sum(a, b)
            }
            Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor => {
                let (a, b) = (self.register(a), self.right(b, bytes));
                self.in_place(op, bytes, a, b)
            }
            Binary::Mul => self.product(a, b, bytes),
            Binary::MulHigh => self.high_product(a, b, ty),
            Binary::DivSigned | Binary::DivUnsigned => self.quotient(op == Binary::DivSigned, a, b, bytes),
            Binary::Shl | Binary::ShrSigned | Binary::ShrUnsigned => self.integer_shift(op, a, b, ty),
            Binary::Min | Binary::Max => {
                let [a, b] = [a, b].map(|value| self.filled(value, true));
                self.compare_with(bytes, a, Right::Operand(Operand::Any(b, bytes)));
                let b_wins = if op == Binary::Min { Condition::Greater } else { Condition::Less };
                self.choose(b_wins, bytes, Operand::Any(b, bytes), a)
            }
            _ => return None,
        })
    }

    /// A sum that overwrites neither term.
    fn sum(&mut self, a: Value, b: Value) -> VReg {
        let (base, offset) = (Some(self.register(a)), self.immediate(b));
        let index = if offset.is_some() { None } else { Some(self.register(b)) };
        self.address(Memory { base, index, scale: 1, offset: offset.unwrap_or(0) })
    }

    fn product(&mut self, a: Value, b: Value, bytes: u32) -> VReg {
        let b = self.right(b, bytes);
        let (code, operand) = b.choose(table::MULTIPLY_INTEGERS, bytes);
        match b {
            Right::Immediate(factor @ (2 | 3 | 5 | 9)) => {
                let a = Some(self.register(a));
                self.address(Memory { base: a, index: a, scale: factor as u8 - 1, offset: 0 })
            }
            Right::Immediate(factor) if factor > 0 && factor.count_ones() == 1 => {
                let a = self.register(a);
                self.shift_by(Binary::Shl, bytes, a, factor.ilog2())
            }
            Right::Immediate(_) => {
                let a = self.source(a, bytes);
                self.make(RegClass::Int, bytes, code, &[a, operand])
            }
            Right::Operand(_) => {
                let a = self.register(a);
                self.modify(code, bytes, a, Some(operand))
            }
        }
    }

    fn high_product(&mut self, a: Value, b: Value, ty: Type) -> VReg {
        let [a, b] = [a, b].map(|value| self.extended(value, false));
        if ty.scalar == Scalar::I64 {
            return self.on_pair(Code::Mul_rm64, Operand::Any(b, 8), &[a])[1];
        }
        let product = self.modify(Code::Imul_r64_rm64, 8, a, Some(Operand::Any(b, 8)));
        self.shift_by(Binary::ShrUnsigned, 8, product, ty.scalar.bits())
    }

    fn quotient(&mut self, signed: bool, a: Value, b: Value, bytes: u32) -> VReg {
        let [a, b] = [a, b].map(|value| self.filled(value, signed));
        let high =
            if signed { self.shift_by(Binary::ShrSigned, bytes, a, 8 * bytes - 1) } else { self.integer_constant(0) };
        let code = sized(if signed { Code::Idiv_rm32 } else { Code::Div_rm32 }, bytes == 8);
        self.on_pair(code, Operand::Any(b, bytes), &[a, high])[0]
    }

    /// An instruction that takes `inputs` in `rax` and `rdx`, and leaves its results there.
    fn on_pair(&mut self, code: Code, named: Operand, inputs: &[VReg]) -> [VReg; 2] {
        let results = [(); 2].map(|()| self.fresh(RegClass::Int));
        let uses = inputs.iter().zip([RAX, RDX]).map(|(&input, place)| Constraint::reg_fixed_use(input, place));
        let defs = results.iter().zip([RAX, RDX]).map(|(&result, place)| Constraint::reg_fixed_def(result, place));
        let operands: Vec<Operand> = [named].into_iter().chain(uses.chain(defs).map(Operand::Implied)).collect();
        self.push(Role::Plain, code, &operands);
        results
    }

    fn integer_shift(&mut self, op: Binary, a: Value, count: Value, ty: Type) -> VReg {
        let (bytes, bits) = (word(ty), ty.scalar.bits());
        let a = if op == Binary::Shl { self.register(a) } else { self.filled(a, op == Binary::ShrSigned) };
        if let Some(count) = self.function.constant(count) {
            return self.shift_by(op, bytes, a, count as u32 % bits);
        }
        let count = if bits < 32 { self.modulo(count, bits) } else { self.register(count) };
        let code = sized(table::integer_shift(op)[1], bytes == 8);
        self.make(RegClass::Int, bytes, code, &[Operand::Any(a, bytes), Operand::Use(count, bytes)])
    }

    /// A shift's count, with nothing above it.
    pub(super) fn modulo(&mut self, count: Value, bits: u32) -> VReg {
        let count = self.register(count);
        self.in_place(Binary::And, 4, count, Right::Immediate(bits as i32 - 1))
    }
}

//! Values and constants as operands: in a register, or folded into the instruction that uses them.

use carray_jit_ir::{Def, Op, Scalar, Value};
use iced_x86::Code;
use regalloc2::{RegClass, VReg};

use super::{Selector, class};
use crate::machine::{Operand, Pattern, Role};
use crate::table::{COPY_GENERAL, COPY_VECTOR, VECTOR_BYTES, XOR, sized};

/// What an instruction works on.
#[derive(Clone, Copy)]
pub enum Input {
    Value(Value),
    Register(VReg),
    /// For a vector register.
    Constant(Pattern),
}

impl From<Value> for Input {
    fn from(value: Value) -> Input {
        Input::Value(value)
    }
}

impl From<VReg> for Input {
    fn from(register: VReg) -> Input {
        Input::Register(register)
    }
}

/// `bits` in every lane.
pub fn every(scalar: Scalar, bits: u64) -> Input {
    Input::Constant(std::array::from_fn(|byte| bits.to_le_bytes()[byte % scalar.bytes() as usize]))
}

pub fn sign_bits(scalar: Scalar) -> Input {
    every(scalar, 1 << (scalar.bits() - 1))
}

/// What a register holds that was filled ahead of a loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hoisted {
    /// An entry of the pool that has to be in a register.
    Constant(usize),
    /// One that may as well be read from the pool.
    Spare(usize),
    /// The loop's own copy of a register from outside.
    Copy(VReg),
}

impl Selector<'_> {
    /// The bytes of a constant, which may also be a vector made of constants.
    pub(super) fn pattern(&self, input: Input) -> Option<Pattern> {
        let value = match input {
            Input::Constant(pattern) => return Some(pattern),
            Input::Register(_) => return None,
            Input::Value(value) => value,
        };
        match self.maker(value) {
            Some((Op::Lanes, scalars)) => self.constant_lanes(scalars),
            _ => self.pattern(every(self.function.scalar(value), self.function.constant(value)?)),
        }
    }

    /// Whether `source` could give it without a register of its own.
    pub(super) fn is_in_memory(&self, value: Value) -> bool {
        self.pattern(value.into()).is_some() || self.is_foldable(value)
    }

    /// Whether the value's one user may read it from memory here.
    pub(super) fn is_foldable(&self, value: Value) -> bool {
        let facts = self.values[value.index()];
        facts.uses == 1 && facts.read_in == Some(self.era)
    }

    /// The operands of an operation that commutes, with the one that is better taken from memory last.
    pub(super) fn memory_last(&self, a: Value, b: Value) -> (Value, Value) {
        let rank = |value| (self.is_foldable(value), self.is_in_memory(value), self.is_invariant(value));
        if rank(a) > rank(b) { (b, a) } else { (a, b) }
    }

    /// Whether the value was made before the current loop.
    pub(super) fn is_invariant(&self, value: Value) -> bool {
        self.values[value.index()].register.is_none_or(|register| self.is_from_outside(register))
    }

    fn is_from_outside(&self, register: VReg) -> bool {
        self.cycle.is_some_and(|cycle| register.vreg() < self.first_registers[cycle])
    }

    /// # Panics
    /// If a value is used where it does not exist.
    pub(super) fn register(&mut self, input: impl Into<Input>) -> VReg {
        let value = match input.into() {
            Input::Register(register) => return register,
            Input::Constant(pattern) => return self.constant_register(pattern),
            Input::Value(value) => value,
        };
        let register = match self.function[value].def {
            Def::Const(bits) if class(self.ty(value)) == RegClass::Int => return self.integer_constant(bits as i64),
            Def::Const(bits) => return self.register(every(self.function.scalar(value), bits)),
            Def::Context => self.arguments[0],
            Def::Argument(position) => self.arguments[1 + position as usize],
            _ => self.values[value.index()].register.expect("a value is made before it is used"),
        };
        self.localised(register)
    }

    /// An innermost loop works on its own copies of what comes from outside. Their lives are short and busy, so the
    /// allocator spills the originals and leaves the loop alone.
    pub(super) fn localised(&mut self, register: VReg) -> VReg {
        if self.is_from_outside(register) && self.cycle.is_some_and(|cycle| self.graph.cycles[cycle].is_innermost) {
            return self.hoist(Hoisted::Copy(register), |this| this.copy(register));
        }
        register
    }

    pub(super) fn copy(&mut self, register: VReg) -> VReg {
        let (code, bytes) =
            if register.class() == RegClass::Int { (COPY_GENERAL, 8) } else { (COPY_VECTOR, VECTOR_BYTES) };
        self.make(register.class(), bytes, code, &[Operand::Any(register, bytes)])
    }

    /// An operand that may be in memory. The instruction names `bytes` of a register, or reads as many.
    pub(super) fn source(&mut self, input: impl Into<Input>, bytes: u32) -> Operand {
        self.narrow_source(input, bytes, bytes)
    }

    /// The same, for an instruction that reads only `read` bytes of memory.
    pub(super) fn narrow_source(&mut self, input: impl Into<Input>, bytes: u32, read: u32) -> Operand {
        let input = input.into();
        let is_general = matches!(input, Input::Value(value) if class(self.ty(value)) == RegClass::Int);
        if let Input::Value(value) = input
            && let Some(memory) = self.folded(value, read)
        {
            return memory;
        }
        let Some(pattern) = self.pattern(input) else { return Operand::Any(self.register(input), bytes) };
        let entry = self.pool_entry(pattern);
        let Some(cycle) = self.cycle.filter(|_| !is_general) else { return Operand::Pool(entry) };
        if let Some(&register) = self.hoisted.get(&(cycle, Hoisted::Constant(entry))) {
            return Operand::Any(register, bytes);
        }
        let spare = self.hoist(Hoisted::Spare(entry), |this| {
            let spare = this.fresh(RegClass::Float);
            this.push(Role::Plain, COPY_VECTOR, &[Operand::SpareDef(spare), Operand::Pool(entry)]);
            spare
        });
        Operand::Spare(spare, bytes, entry)
    }

    pub(super) fn integer_constant(&mut self, value: i64) -> VReg {
        let (code, bytes) = match value {
            0..=0x7fff_ffff => (Code::Mov_r32_imm32, 4),
            -0x8000_0000..0 => (Code::Mov_rm64_imm32, 8),
            _ => (Code::Mov_r64_imm64, 8),
        };
        self.make(RegClass::Int, bytes, code, &[Operand::Immediate(value)])
    }

    fn constant_register(&mut self, pattern: Pattern) -> VReg {
        let entry = self.pool_entry(pattern);
        self.hoist(Hoisted::Constant(entry), |this| this.new_constant(pattern))
    }

    /// A register of its own with a constant in it.
    pub(super) fn new_constant(&mut self, pattern: Pattern) -> VReg {
        if pattern == Pattern::default() {
            // The encoder gives this its destination as both sources.
            return self.make(RegClass::Float, 16, XOR, &[]);
        }
        let entry = self.pool_entry(pattern);
        self.make(RegClass::Float, VECTOR_BYTES, COPY_VECTOR, &[Operand::Pool(entry)])
    }

    fn pool_entry(&mut self, pattern: Pattern) -> usize {
        *self.pool_entries.entry(pattern).or_insert_with(|| {
            self.task.pool.push(pattern);
            self.task.pool.len() - 1
        })
    }

    /// Runs `make` once, ahead of the current loop; or here, if there is no loop.
    fn hoist(&mut self, what: Hoisted, make: impl FnOnce(&mut Self) -> VReg) -> VReg {
        let Some(cycle) = self.cycle else { return make(self) };
        if let Some(&register) = self.hoisted.get(&(cycle, what)) {
            return register;
        }
        let block = std::mem::replace(&mut self.block, self.graph.cycles[cycle].preheader);
        let register = make(self);
        self.block = block;
        self.hoisted.insert((cycle, what), register);
        register
    }

    /// A vector instruction whose registers all have `size` bytes.
    pub(super) fn vector(&mut self, code: Code, size: u32, sources: &[Operand]) -> VReg {
        self.make(RegClass::Float, size, sized(code, size == 32), sources)
    }

    pub(super) fn op1(&mut self, code: Code, size: u32, a: impl Into<Input>) -> VReg {
        let a = self.source(a, size);
        self.vector(code, size, &[a])
    }

    pub(super) fn op1_with(&mut self, code: Code, size: u32, a: impl Into<Input>, immediate: u8) -> VReg {
        let a = self.source(a, size);
        self.vector(code, size, &[a, Operand::Immediate(immediate.into())])
    }

    pub(super) fn op2(&mut self, code: Code, size: u32, a: impl Into<Input>, b: impl Into<Input>) -> VReg {
        let sources = [Operand::Use(self.register(a), size), self.source(b, size)];
        self.vector(code, size, &sources)
    }

    pub(super) fn op2_with(
        &mut self,
        code: Code,
        size: u32,
        a: impl Into<Input>,
        b: impl Into<Input>,
        immediate: u8,
    ) -> VReg {
        let sources =
            [Operand::Use(self.register(a), size), self.source(b, size), Operand::Immediate(immediate.into())];
        self.vector(code, size, &sources)
    }
}

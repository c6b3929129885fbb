//! Encoding instructions, in runs whose final addresses are not yet known.

use std::ops::Range;

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use regalloc2::{PReg, RegClass};

use crate::Declined;

/// An operand that has its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Located {
    Register(Register),
    Memory(MemoryOperand),
    /// At this offset in what follows the code.
    Trailer(usize),
    Immediate(i64),
}

impl From<Register> for Located {
    fn from(register: Register) -> Located {
        Located::Register(register)
    }
}

impl From<IcedError> for Declined {
    fn from(error: IcedError) -> Declined {
        Declined(format!("an instruction: {error}"))
    }
}

pub fn at(base: Register, offset: usize) -> Located {
    Located::Memory(MemoryOperand::with_base_displ_size(base, offset as i64, u32::from(offset != 0)))
}

/// The name of the low `bytes` of a register.
pub fn named(register: PReg, bytes: u32) -> Register {
    let number = register.hw_enc() as u32;
    match (register.class(), bytes) {
        (RegClass::Int, 1) if number < 4 => Register::AL + number,
        (RegClass::Int, 1) => Register::SPL + (number - 4),
        (RegClass::Int, 2) => Register::AX + number,
        (RegClass::Int, 4) => Register::EAX + number,
        (RegClass::Int, _) => Register::RAX + number,
        (_, 32) => Register::YMM0 + number,
        _ => Register::XMM0 + number,
    }
}

/// A run of encoded instructions.
#[derive(Clone, Default)]
pub struct Span {
    pub bytes: Range<usize>,
    /// Its positions in [`Assembler::references`].
    pub references: Range<usize>,
}

pub struct Assembler {
    encoder: Encoder,
    length: usize,
    /// Where each 32-bit distance to the trailer is. They are encoded as if the trailer and these bytes both began at
    /// 0.
    pub references: Vec<usize>,
    last_cut: Span,
}

impl Assembler {
    pub fn new() -> Assembler {
        Assembler { encoder: Encoder::new(64), length: 0, references: Vec::new(), last_cut: Span::default() }
    }

    pub fn add(&mut self, code: Code, operands: &[Located]) -> Result<(), Declined> {
        let mut refers = false;
        let mut operands: smallvec::SmallVec<[Located; 4]> = operands.into();
        for operand in &mut operands {
            if let Located::Trailer(offset) = *operand {
                (*operand, refers) =
                    (Located::Memory(MemoryOperand::with_base_displ(Register::RIP, offset as i64)), true);
            }
        }
        let start = self.length;
        self.encode(&instruction(code, &operands)?)?;
        if refers {
            self.references.push(start + self.encoder.get_constant_offsets().displacement_offset());
        }
        Ok(())
    }

    /// Calls the start of the trailer.
    pub fn call_trailer(&mut self) -> Result<(), Declined> {
        self.encode(&Instruction::with_branch(Code::Call_rel32_64, 0)?)?;
        self.references.push(self.length - 4);
        Ok(())
    }

    fn encode(&mut self, instruction: &Instruction) -> Result<(), Declined> {
        self.length += self.encoder.encode(instruction, self.length as u64)?;
        Ok(())
    }

    /// What has been added since the last cut.
    pub fn cut(&mut self) -> Span {
        let last = &self.last_cut;
        self.last_cut =
            Span { bytes: last.bytes.end..self.length, references: last.references.end..self.references.len() };
        self.last_cut.clone()
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        self.encoder.take_buffer()
    }
}

fn instruction(code: Code, operands: &[Located]) -> Result<Instruction, Declined> {
    use Located::{Immediate as I, Memory as M, Register as R};
    Ok(match *operands {
        [] => Instruction::with(code),
        [R(a)] => Instruction::with1(code, a)?,
        [M(a)] => Instruction::with1(code, a)?,
        [R(a), R(b)] => Instruction::with2(code, a, b)?,
        [R(a), M(b)] => Instruction::with2(code, a, b)?,
        [R(a), I(b)] => Instruction::with2(code, a, b)?,
        [M(a), R(b)] => Instruction::with2(code, a, b)?,
        [M(a), I(b)] => Instruction::with2(code, a, b as i32)?,
        [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c)?,
        [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c)?,
        [R(a), M(b), R(c)] => Instruction::with3(code, a, b, c)?,
        [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c as i32)?,
        [R(a), M(b), I(c)] => Instruction::with3(code, a, b, c as i32)?,
        [M(a), R(b), I(c)] => Instruction::with3(code, a, b, c as i32)?,
        [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d)?,
        [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d)?,
        [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d as i32)?,
        [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, c, d as i32)?,
        _ => return Err(Declined(format!("an instruction on {operands:?}"))),
    })
}

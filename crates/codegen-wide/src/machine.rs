//! x86_64 instructions whose registers are still virtual.

use iced_x86::Code;
use regalloc2::{Operand as Constraint, OperandKind, PReg, RegClass, VReg};
use smallvec::SmallVec;

use crate::table::{Condition, VECTOR_BYTES};

/// The bytes of a constant. One that is the same in every lane fills them all, so it serves at any width.
pub type Pattern = [u8; VECTOR_BYTES as usize];

/// A general register, by its number in the encoding.
pub const fn general(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub const RAX: PReg = general(0);
pub const RDX: PReg = general(2);
/// Where a task finds its context, environment, start and stop.
pub const ARGUMENTS: [PReg; 4] = [general(7), general(6), RDX, general(1)];
pub const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const CALLEE_SAVED: [usize; 6] = [3, 5, 12, 13, 14, 15];

/// One operand. A register comes with the number of its bytes that the instruction names.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Def(VReg, u32),
    Use(VReg, u32),
    /// A register, or the slot to which it was spilled.
    Any(VReg, u32),
    /// The first is made in place of the second.
    Modify(VReg, VReg, u32),
    /// A constant's register. If none is to spare, the instruction is dropped.
    SpareDef(VReg),
    /// That register if there is one, or else the constant's place in the pool.
    Spare(VReg, u32, usize),
    Pool(usize),
    Memory(Memory),
    Immediate(i64),
    /// A register that the instruction does not name.
    Implied(Constraint),
}

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// `None` for the start of the task's own part of the frame.
    pub base: Option<VReg>,
    pub index: Option<VReg>,
    pub scale: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It makes registers, or if it makes none, writes memory.
    Plain,
    /// It sets the flags for the next instruction or for the block's branch.
    Test,
    /// Its operand is the context's limit.
    Poll,
}

#[derive(Debug)]
pub struct Instruction {
    pub code: Code,
    pub operands: SmallVec<[Operand; 4]>,
    pub role: Role,
}

#[derive(Debug, Default)]
pub struct Block {
    pub params: Vec<VReg>,
    pub instructions: Vec<Instruction>,
    pub end: End,
    /// It is laid out after the others.
    pub aside: bool,
    /// It is the head of a loop, and whether that has no other inside it.
    pub heads: Option<bool>,
}

#[derive(Debug, Default)]
pub enum End {
    Jump(usize, Vec<VReg>),
    Branch(Condition, [usize; 2]),
    Return,
    #[default]
    Fail,
}

#[derive(Debug, Default)]
pub struct Task {
    pub blocks: Vec<Block>,
    /// The blocks that can be reached, each after those that dominate it, and each loop's together.
    pub order: Vec<usize>,
    pub registers: usize,
    pub pool: Vec<Pattern>,
    pub frame_bytes: u32,
    pub polls: bool,
}

impl Instruction {
    /// What it asks of the register allocator, in the order of its operands.
    pub fn constrain(&self, constraints: &mut Vec<Constraint>) {
        let first = constraints.len();
        for operand in &self.operands {
            match *operand {
                Operand::Def(register, _) => constraints.push(Constraint::reg_def(register)),
                Operand::Use(register, _) => constraints.push(Constraint::reg_use(register)),
                Operand::Any(register, _) | Operand::Spare(register, ..) => {
                    constraints.push(Constraint::any_use(register))
                }
                Operand::Modify(new, old, _) => {
                    let reused = Constraint::reg_reuse_def(new, constraints.len() - first);
                    constraints.extend([Constraint::reg_use(old), reused]);
                }
                Operand::SpareDef(register) => constraints.push(Constraint::any_def(register)),
                Operand::Memory(memory) => {
                    constraints.extend(memory.base.into_iter().chain(memory.index).map(Constraint::reg_use))
                }
                Operand::Implied(constraint) => constraints.push(constraint),
                Operand::Pool(_) | Operand::Immediate(_) => {}
            }
        }
    }
}

impl End {
    pub fn targets(&self) -> &[usize] {
        match self {
            End::Jump(target, _) => std::slice::from_ref(target),
            End::Branch(_, targets) => targets,
            End::Return | End::Fail => &[],
        }
    }

    pub fn passed(&self) -> &[VReg] {
        if let End::Jump(_, passed) = self { passed } else { &[] }
    }
}

impl Task {
    /// Selection makes every value, then folds some into their users. This drops what was left unused.
    pub fn remove_dead_code(&mut self) {
        let (mut used, mut constraints) = (vec![false; self.registers], Vec::new());
        for &id in self.order.iter().rev() {
            let block = &mut self.blocks[id];
            block.end.passed().iter().for_each(|register| used[register.vreg()] = true);
            let mut kept = true;
            block.instructions.reverse();
            block.instructions.retain(|instruction| {
                constraints.clear();
                instruction.constrain(&mut constraints);
                let mut made = constraints.iter().filter(|operand| operand.kind() == OperandKind::Def).peekable();
                if instruction.role != Role::Test {
                    kept = made.peek().is_none() || made.any(|operand| used[operand.vreg().vreg()]);
                }
                constraints.iter().for_each(|operand| used[operand.vreg().vreg()] |= kept);
                kept
            });
            block.instructions.reverse();
        }
    }
}

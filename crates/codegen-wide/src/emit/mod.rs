//! Allocated instructions to bytes: the code, then the poll's stub, then the pool of constants.

mod assembler;
mod frame;
mod layout;
mod listing;

use iced_x86::{Code, MemoryOperand, Register};
use regalloc2::{Allocation, Block, Edit, InstOrEdit, RegClass};
use smallvec::SmallVec;

use self::assembler::{Assembler, Located, named};
use self::frame::Frame;
use self::layout::{Piece, Pieces};
use crate::Declined;
use crate::allocate::Allocated;
use crate::machine::{End, Instruction, Operand, Role, Task};
use crate::table::{COPY_GENERAL, COPY_VECTOR, Condition, VECTOR_BYTES, XOR};

pub struct Assembled {
    pub bytes: Vec<u8>,
    /// Where the instructions end and the constants begin.
    pool_start: usize,
}

struct Emitter<'a> {
    task: &'a Task,
    frame: Frame,
    assembler: Assembler,
    /// The first are the task's blocks; then come its two ways out.
    pieces: Pieces,
    /// Where the pool starts in what follows the code.
    pool_offset: usize,
    /// The constants that got no register.
    unloaded: Vec<bool>,
}

pub fn task(task: &Task, allocated: &Allocated) -> Result<Assembled, Declined> {
    let frame = Frame::new(task, &allocated.output);
    let mut trailer = if task.polls { frame::poll_stub()? } else { Vec::new() };
    layout::pad(&mut trailer, VECTOR_BYTES as usize);
    let mut emitter = Emitter {
        task,
        frame,
        assembler: Assembler::new(),
        pieces: Pieces::new(task.blocks.len() + 2),
        pool_offset: trailer.len(),
        unloaded: vec![false; task.registers],
    };
    emitter.frame.enter(&mut emitter.assembler)?;
    for number in 0..task.order.len() {
        emitter.block(Block::new(number), allocated)?;
    }
    for (status, aside) in [(0, false), (1, true)] {
        emitter.frame.leave(&mut emitter.assembler, status)?;
        emitter.close(emitter.way_out(aside), aside, Piece::default());
    }
    let mut bytes = emitter.pieces.lay_out(emitter.assembler)?;
    bytes.extend(trailer);
    let pool_start = bytes.len();
    bytes.extend(task.pool.as_flattened());
    Ok(Assembled { bytes, pool_start })
}

impl Emitter<'_> {
    fn way_out(&self, fails: bool) -> usize {
        self.task.blocks.len() + usize::from(fails)
    }

    /// Makes what has been assembled since the last piece into the piece `id`.
    fn close(&mut self, id: usize, aside: bool, piece: Piece) {
        self.pieces.define(id, aside, Piece { span: self.assembler.cut(), ..piece });
    }

    fn block(&mut self, number: Block, allocated: &Allocated) -> Result<(), Declined> {
        let (view, output) = (&allocated.view, &allocated.output);
        let mut id = self.task.order[number.index()];
        let block = &self.task.blocks[id];
        let mut heads = block.heads;
        for item in output.block_insts_and_edits(view, number) {
            match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => self.transfer(from, to)?,
                InstOrEdit::Inst(inst) => {
                    let Some(instruction) = view.instruction(number, inst) else { continue };
                    self.instruction(instruction, output.inst_allocs(inst))?;
                    if instruction.role == Role::Poll {
                        id = self.ask_host(id, block.aside, heads.take())?;
                    }
                }
            }
        }
        let (branch, next) = match block.end {
            End::Jump(target, _) => (None, target),
            End::Branch(condition, [then, otherwise]) => (Some((condition, then)), otherwise),
            End::Return => (None, self.way_out(false)),
            End::Fail => (None, self.way_out(true)),
        };
        self.close(id, block.aside, Piece { branch, next: Some(next), heads, ..Piece::default() });
        Ok(())
    }

    /// Ends a piece at a poll's comparison, and answers the piece in which its block goes on.
    fn ask_host(&mut self, id: usize, aside: bool, heads: Option<bool>) -> Result<usize, Declined> {
        let (ask, onward) = (self.pieces.reserve(), self.pieces.reserve());
        let next = Some(onward);
        self.close(id, aside, Piece { branch: Some((Condition::Below, ask)), next, heads, ..Piece::default() });
        self.assembler.call_trailer()?;
        self.close(
            ask,
            true,
            Piece { branch: Some((Condition::NotEqual, self.way_out(true))), next, ..Piece::default() },
        );
        Ok(onward)
    }

    fn transfer(&mut self, from: Allocation, to: Allocation) -> Result<(), Declined> {
        let is_general = from.as_reg().or(to.as_reg()).is_some_and(|register| register.class() == RegClass::Int);
        let (code, bytes) = match (is_general, to.is_reg()) {
            (true, true) => (COPY_GENERAL, 8),
            (true, false) => (Code::Mov_rm64_r64, 8),
            (false, true) => (COPY_VECTOR, VECTOR_BYTES),
            (false, false) => (Code::VEX_Vmovaps_ymmm256_ymm, VECTOR_BYTES),
        };
        self.assembler.add(code, &[self.locate(to, bytes), self.locate(from, bytes)])
    }

    fn locate(&self, allocation: Allocation, bytes: u32) -> Located {
        match allocation.as_reg() {
            Some(register) => named(register, bytes).into(),
            None => self.frame.spill(allocation.index()),
        }
    }

    fn pool(&self, entry: usize) -> Located {
        Located::Trailer(self.pool_offset + entry * VECTOR_BYTES as usize)
    }

    fn instruction(&mut self, instruction: &Instruction, allocations: &[Allocation]) -> Result<(), Declined> {
        if let (Some(&Operand::SpareDef(spare)), [allocation]) = (instruction.operands.first(), allocations)
            && allocation.is_stack()
        {
            self.unloaded[spare.vreg()] = true;
            return Ok(());
        }
        let mut operands: SmallVec<[Located; 4]> = SmallVec::new();
        if instruction.role == Role::Poll {
            operands.push(Register::RSP.into());
        }
        let mut allocations = allocations.iter().copied();
        for &operand in &instruction.operands {
            operands.extend(self.operand(operand, &mut || allocations.next().unwrap_or(Allocation::none()))?);
        }
        match (instruction.code, &operands[..]) {
            (COPY_GENERAL | COPY_VECTOR, [to, from]) if to == from => Ok(()),
            (XOR, &[zeroed]) => self.assembler.add(XOR, &[zeroed; 3]),
            (code, operands) => self.assembler.add(code, operands),
        }
    }

    /// Where an operand is, given each of its allocations in turn.
    fn operand(&self, operand: Operand, next: &mut dyn FnMut() -> Allocation) -> Result<Option<Located>, Declined> {
        Ok(Some(match operand {
            Operand::Def(_, bytes) | Operand::Use(_, bytes) | Operand::Any(_, bytes) => self.locate(next(), bytes),
            Operand::Modify(_, _, bytes) => self.locate([next(), next()][1], bytes),
            Operand::SpareDef(_) => self.locate(next(), VECTOR_BYTES),
            Operand::Spare(spare, bytes, entry) => match next().as_reg() {
                None => self.pool(entry),
                // The allocator never splits the life of a value that needs no register, so this does not happen.
                Some(_) if self.unloaded[spare.vreg()] => return Err(Declined("a constant that moved".into())),
                Some(register) => named(register, bytes).into(),
            },
            Operand::Pool(entry) => self.pool(entry),
            Operand::Memory(memory) => {
                let mut register = |_| next().as_reg().map_or(Register::None, |register| named(register, 8));
                let (base, index) = (memory.base.map(&mut register), memory.index.map_or(Register::None, register));
                let offset = i64::from(memory.offset) + if base.is_none() { self.frame.own_offset() } else { 0 };
                let (base, scale) = (base.unwrap_or(Register::RSP), memory.scale.into());
                Located::Memory(MemoryOperand::with_base_index_scale_displ_size(
                    base,
                    index,
                    scale,
                    offset,
                    u32::from(offset != 0),
                ))
            }
            Operand::Immediate(value) => Located::Immediate(value),
            Operand::Implied(_) => {
                next();
                return Ok(None);
            }
        }))
    }
}

//! A task as regalloc2 sees it. Its blocks are numbered by their place in the task's order.

mod reloads;

use regalloc2::{Block, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass, RegallocOptions, VReg};
use smallvec::SmallVec;

use crate::Declined;
use crate::machine::{self, CALLEE_SAVED, CALLER_SAVED, Task, general};
use crate::table::VECTOR_BYTES;

/// The unit in which spill slots are counted.
pub const SLOT_BYTES: usize = 8;

pub struct Allocated<'a> {
    pub view: View<'a>,
    pub output: Output,
}

/// Each block's instructions are numbered in turn, with one more for its end.
pub struct View<'a> {
    task: &'a Task,
    /// The first instruction of each block, and then their count.
    starts: Vec<usize>,
    successors: Vec<SmallVec<[Block; 2]>>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
    constraints: Vec<Operand>,
    /// Where each instruction's constraints start, and then their count.
    constraint_starts: Vec<usize>,
    /// For an instruction that ends a block, whether it returns.
    ends: Vec<Option<bool>>,
}

pub fn registers(task: &Task) -> Result<Allocated<'_>, Declined> {
    let vectors = (0..16).map(|number| PReg::new(number, RegClass::Float)).fold(PRegSet::empty(), PRegSet::with);
    let generals = |numbers: &[usize]| numbers.iter().copied().map(general).fold(PRegSet::empty(), PRegSet::with);
    let machine = MachineEnv {
        preferred_regs_by_class: [generals(&CALLER_SAVED), vectors, PRegSet::empty()],
        non_preferred_regs_by_class: [generals(&CALLEE_SAVED), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let view = View::new(task);
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    let mut output = regalloc2::run(&view, &machine, &options).map_err(|error| Declined(format!("on {error}")))?;
    if output.num_spillslots > 0 {
        reloads::drop_redundant(&view, &mut output);
    }
    Ok(Allocated { view, output })
}

impl View<'_> {
    fn new(task: &Task) -> View<'_> {
        let mut numbers = vec![Block::invalid(); task.blocks.len()];
        task.order.iter().enumerate().for_each(|(number, &id)| numbers[id] = Block::new(number));
        let mut view = View {
            task,
            starts: vec![0],
            successors: Vec::with_capacity(task.order.len()),
            predecessors: vec![SmallVec::new(); task.order.len()],
            constraints: Vec::new(),
            constraint_starts: vec![0],
            ends: Vec::new(),
        };
        for &id in &task.order {
            let (block, targets) = (&task.blocks[id], task.blocks[id].end.targets());
            for instruction in &block.instructions {
                instruction.constrain(&mut view.constraints);
                view.close_instruction(None);
            }
            view.close_instruction(Some(targets.is_empty()));
            view.starts.push(view.ends.len());
            view.successors.push(targets.iter().map(|&target| numbers[target]).collect());
            targets.iter().for_each(|&target| view.predecessors[numbers[target].index()].push(numbers[id]));
        }
        view
    }

    fn close_instruction(&mut self, end: Option<bool>) {
        self.constraint_starts.push(self.constraints.len());
        self.ends.push(end);
    }

    fn block(&self, block: Block) -> &machine::Block {
        &self.task.blocks[self.task.order[block.index()]]
    }

    /// An instruction of a block; `None` for its end.
    pub fn instruction(&self, block: Block, inst: Inst) -> Option<&machine::Instruction> {
        self.block(block).instructions.get(inst.index() - self.starts[block.index()])
    }
}

impl regalloc2::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.ends.len()
    }

    fn num_blocks(&self) -> usize {
        self.task.order.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        InstRange::new(Inst::new(self.starts[block.index()]), Inst::new(self.starts[block.index() + 1]))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.successors[block.index()]
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.block(block).params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.ends[inst.index()] == Some(true)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.ends[inst.index()] == Some(false)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        self.block(block).end.passed()
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.constraints[self.constraint_starts[inst.index()]..self.constraint_starts[inst.index() + 1]]
    }

    fn inst_clobbers(&self, _: Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.task.registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Int { 1 } else { VECTOR_BYTES as usize / SLOT_BYTES }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.block(block).aside
    }
}

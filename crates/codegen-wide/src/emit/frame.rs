//! The stack frame, the ways in and out, and the stub through which code calls the host's poll.
//!
//! From the stack pointer up, a frame holds the old stack pointer, the context, the spill slots and the task's own
//! bytes.

use std::mem::offset_of;

use carray_jit_ir::abi::Context;
use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, RAX, RDI, RSP, YMM0};
use regalloc2::{Edit, Output};

use super::assembler::{Assembler, Located, at, named};
use crate::Declined;
use crate::allocate::SLOT_BYTES;
use crate::machine::{CALLEE_SAVED, CALLER_SAVED, Task, general};
use crate::table::VECTOR_BYTES;

const VECTOR: usize = VECTOR_BYTES as usize;
const CONTEXT: usize = 8;
const SPILLS: usize = VECTOR;
const PAGE: usize = 4096;

pub struct Frame {
    saved: Vec<Register>,
    own_offset: usize,
    /// 0 if the task needs none.
    bytes: usize,
}

impl Frame {
    pub fn new(task: &Task, output: &Output) -> Frame {
        let moved_to = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let used: regalloc2::PRegSet =
            output.allocs.iter().chain(moved_to).filter_map(|place| place.as_reg()).collect();
        let saved = CALLEE_SAVED.into_iter().map(general).filter(|&register| used.contains(register));
        let own_offset = SPILLS + (output.num_spillslots * SLOT_BYTES).next_multiple_of(VECTOR);
        let bytes = own_offset + task.frame_bytes as usize;
        let is_needed = bytes > SPILLS || task.polls;
        Frame {
            saved: saved.map(|register| named(register, 8)).collect(),
            own_offset,
            bytes: if is_needed { bytes } else { 0 },
        }
    }

    pub fn spill(&self, slot: usize) -> Located {
        at(RSP, SPILLS + slot * SLOT_BYTES)
    }

    pub fn own_offset(&self) -> i64 {
        self.own_offset as i64
    }

    pub fn enter(&self, assembler: &mut Assembler) -> Result<(), Declined> {
        self.saved.iter().try_for_each(|&register| assembler.add(Push_r64, &[register.into()]))?;
        if self.bytes == 0 {
            return Ok(());
        }
        assembler.add(Mov_r64_rm64, &[RAX.into(), RSP.into()])?;
        assembler.add(And_rm64_imm8, &[RSP.into(), Located::Immediate(-(VECTOR as i64))])?;
        // Each page is touched in turn, so that a large frame cannot step over the stack's guard.
        let step = PAGE - VECTOR;
        for taken in (0..self.bytes).step_by(step) {
            assembler.add(Sub_rm64_imm32, &[RSP.into(), Located::Immediate(step.min(self.bytes - taken) as i64)])?;
            assembler.add(Mov_rm64_r64, &[at(RSP, 0), RAX.into()])?;
        }
        assembler.add(Mov_rm64_r64, &[at(RSP, CONTEXT), RDI.into()])
    }

    pub fn leave(&self, assembler: &mut Assembler, status: i64) -> Result<(), Declined> {
        assembler.add(Mov_r32_imm32, &[EAX.into(), Located::Immediate(status)])?;
        if self.bytes != 0 {
            assembler.add(Mov_r64_rm64, &[RSP.into(), at(RSP, 0)])?;
        }
        self.saved.iter().rev().try_for_each(|&register| assembler.add(Pop_r64, &[register.into()]))?;
        assembler.add(VEX_Vzeroupper, &[])?;
        assembler.add(Retnq, &[])
    }
}

/// Calls the poll and keeps every register. The zero flag then says whether to go on.
pub fn poll_stub() -> Result<Vec<u8>, Declined> {
    // With the return address, these leave the stack aligned for the call.
    let generals = CALLER_SAVED.map(|number| Located::from(named(general(number), 8)));
    let vectors: [_; 16] = std::array::from_fn(|number| [(YMM0 + number as u32).into(), at(RSP, number * VECTOR)]);
    let (vector_bytes, mut assembler) = (vectors.len() * VECTOR, Assembler::new());

    generals.iter().try_for_each(|&register| assembler.add(Push_r64, &[register]))?;
    assembler.add(Sub_rm64_imm32, &[RSP.into(), Located::Immediate(vector_bytes as i64)])?;
    vectors.iter().try_for_each(|&[register, slot]| assembler.add(VEX_Vmovups_ymmm256_ymm, &[slot, register]))?;
    assembler.add(VEX_Vzeroupper, &[])?;

    assembler.add(Mov_r64_rm64, &[RDI.into(), at(RSP, vector_bytes + 8 * generals.len() + 8 + CONTEXT)])?;
    assembler.add(Call_rm64, &[at(RDI, offset_of!(Context, poll))])?;
    assembler.add(Test_rm64_r64, &[RAX.into(), RAX.into()])?;

    vectors.iter().try_for_each(|operands| assembler.add(VEX_Vmovups_ymm_ymmm256, operands))?;
    assembler.add(Lea_r64_m, &[RSP.into(), at(RSP, vector_bytes)])?;
    generals.iter().rev().try_for_each(|&register| assembler.add(Pop_r64, &[register]))?;
    assembler.add(Retnq, &[])?;
    Ok(assembler.take_bytes())
}

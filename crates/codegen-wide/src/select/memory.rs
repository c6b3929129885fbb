//! Reads, writes, the frame and the poll.

use std::mem::offset_of;

use carray_jit_ir::abi::Context;
use carray_jit_ir::{Address, Op, Value};
use iced_x86::Code;
use regalloc2::{RegClass, VReg};

use super::{Selector, class, size};
use crate::machine::{Memory, Operand, Role};
use crate::table::{self, VECTOR_BYTES, by_width};

/// Larger frames are declined, which keeps every offset within an instruction's reach.
const MOST_FRAME_BYTES: u32 = 1 << 24;

impl Selector<'_> {
    fn memory(&mut self, address: Address, place: &[Value]) -> Operand {
        let in_frame =
            self.values[place[0].index()].frame_offset.and_then(|at| address.offset.checked_add_unsigned(at));
        let in_frame = in_frame.filter(|offset| offset.unsigned_abs() <= 2 * MOST_FRAME_BYTES);
        let base = if in_frame.is_some() { None } else { Some(self.register(place[0])) };
        let index = place.get(1).map(|&index| self.register(index));
        Operand::Memory(Memory { base, index, scale: address.scale.max(1), offset: in_frame.unwrap_or(address.offset) })
    }

    /// Where a value was read from, if its one user may read `bytes` there instead.
    pub(super) fn folded(&mut self, value: Value, bytes: u32) -> Option<Operand> {
        let (&Op::Read(address), place) = self.maker(value)? else { return None };
        (self.is_foldable(value) && bytes <= self.ty(value).bytes()).then(|| self.memory(address, place))
    }

    pub(super) fn read(&mut self, result: Value, address: Address, place: &[Value]) -> VReg {
        let (ty, memory) = (self.ty(result), self.memory(address, place));
        self.values[result.index()].read_in = Some(self.era);
        match (class(ty), ty.bytes()) {
            (RegClass::Int, bytes) => {
                self.make(RegClass::Int, bytes.max(4), by_width(table::ZERO_EXTEND, bytes), &[memory])
            }
            (_, 2) => self.vector(by_width(table::BROADCAST, 2), 16, &[memory]),
            (_, bytes) => self.make(RegClass::Float, size(ty), by_width(table::LOAD_VECTOR, bytes / 4), &[memory]),
        }
    }

    pub(super) fn write(&mut self, value: Value, address: Address, place: &[Value]) {
        let (ty, memory) = (self.ty(value), self.memory(address, place));
        let (bytes, is_general) = (ty.bytes(), class(ty) == RegClass::Int);
        let immediate = self.function.constant(value).and_then(|bits| i32::try_from(bits as i64).ok());
        if let Some(immediate) = immediate.filter(|_| !ty.is_vector()) {
            self.push(
                Role::Plain,
                by_width(table::STORE_IMMEDIATE, bytes),
                &[memory, Operand::Immediate(immediate.into())],
            );
        } else {
            let value = Operand::Use(self.register(value), bytes);
            match bytes {
                _ if is_general => self.push(Role::Plain, by_width(table::STORE, bytes), &[memory, value]),
                2 => self.push(Role::Plain, by_width(table::EXTRACT, 2), &[memory, value, Operand::Immediate(0)]),
                _ => self.push(Role::Plain, by_width(table::STORE_VECTOR, bytes / 4), &[memory, value]),
            }
        }
        self.era += 1;
    }

    pub(super) fn stack(&mut self, result: Value, bytes: u32) -> Option<VReg> {
        let offset = self.task.frame_bytes;
        let end = offset.checked_add(bytes).filter(|&end| end <= MOST_FRAME_BYTES)?;
        self.task.frame_bytes = end.next_multiple_of(VECTOR_BYTES);
        self.values[result.index()].frame_offset = Some(offset);
        Some(self.address(Memory { base: None, index: None, scale: 1, offset: offset as i32 }))
    }

    pub(super) fn address(&mut self, memory: Memory) -> VReg {
        self.make(RegClass::Int, 8, Code::Lea_r64_m, &[Operand::Memory(memory)])
    }

    pub(super) fn poll(&mut self) {
        let base = Some(self.localised(self.arguments[0]));
        let limit = Memory { base, index: None, scale: 1, offset: offset_of!(Context, limit) as i32 };
        self.push(Role::Poll, Code::Cmp_r64_rm64, &[Operand::Memory(limit)]);
        self.task.polls = true;
        self.era += 1;
    }
}

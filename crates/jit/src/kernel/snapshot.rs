//! Reading an operand as it was before the call, through a copy, when the call writes its memory.

use carray_jit_ir::{Builder, Cast, Element, Operand, Scalar, Value};
use carray_jit_optimiser::Memory;
use once_cell::race::OnceBox;

use super::Kernel;
use crate::memory::Buffer;
use crate::{Error, Host, Options, RawArray, Results, Shape, Strides, row_major_strides};

/// How a call's operands meet the written ones, leaving aside those that are the very same cells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aliasing {
    None,
    /// Only the order of the writes matters.
    AmongWrites,
    NeedsCopies,
}

/// A copy of an operand's cells. A stretched axis stays stretched.
struct Snapshot {
    buffer: Buffer,
    lengths: Shape,
    strides: Strides,
}

impl Snapshot {
    unsafe fn of(original: &RawArray, options: Options, host: &dyn Host) -> Result<Snapshot, Error> {
        let axes = || original.lengths.iter().zip(original.strides);
        let lengths: Shape = axes().map(|(&length, &stride)| if stride == 0 { 1 } else { length }).collect();
        let mut strides = row_major_strides(&lengths, original.element);
        strides.iter_mut().zip(original.strides).filter(|(_, old)| **old == 0).for_each(|(new, _)| *new = 0);
        let snapshot = Snapshot { buffer: Buffer::for_array(&lengths, original.element)?, lengths, strides };
        let arrays = [*original, snapshot.in_place_of(original)].map(|array| snapshot.narrow(array));
        // SAFETY: the caller answers for the original, and the buffer has room for every cell.
        unsafe { Transfer::Copy.kernel(original.element)?.run_raw(&[], &arrays, options, host) }?;
        Ok(snapshot)
    }

    fn in_place_of<'a>(&'a self, original: &RawArray<'a>) -> RawArray<'a> {
        RawArray { address: self.buffer.start(), strides: &self.strides, ..*original }
    }

    /// Each cell once, for a transfer.
    fn narrow<'a>(&'a self, array: RawArray<'a>) -> RawArray<'a> {
        RawArray { lengths: &self.lengths, memory: Memory::Private, ..array }
    }
}

/// The operands that are to use one copy.
struct StandIn {
    slots: Vec<usize>,
    cells: Snapshot,
    /// If any of them is written: a second copy, which shows what changed.
    before: Option<Snapshot>,
}

impl Kernel {
    #[inline]
    pub(super) fn aliasing(&self, operands: &[RawArray]) -> Aliasing {
        let mut aliasing = Aliasing::None;
        for (slot, operand) in operands.iter().enumerate() {
            if self.is_watched(operand) && self.meets_a_write(slot, operands) {
                aliasing =
                    aliasing.max(if self.uses[slot].read { Aliasing::NeedsCopies } else { Aliasing::AmongWrites });
            }
        }
        aliasing
    }

    /// Whether an operand is to be read as it was, and another could change it.
    #[inline]
    fn is_watched(&self, operand: &RawArray) -> bool {
        operand.memory == Memory::Shared && (operand.as_it_was || self.is_element_wise())
    }

    /// Whether an operand shares memory with a different written one.
    #[inline]
    fn meets_a_write(&self, slot: usize, operands: &[RawArray]) -> bool {
        self.written.iter().any(|&other| {
            other != slot
                && operands[other].memory == Memory::Shared
                && operands[slot].overlaps(&operands[other])
                && !self.are_one(slot, other, operands)
        })
    }

    /// Whether two operands of an element-wise kernel are the very same cells, reached in the same way.
    fn are_one(&self, slot: usize, other: usize, operands: &[RawArray]) -> bool {
        let declared = &self.function.operands;
        self.is_element_wise()
            && declared[slot].walked == declared[other].walked
            && operands[slot].is_twin_of(&operands[other])
    }

    /// Calls `run` with copies in place of the operands that need them. What it changes in a copy is stored back.
    #[cold]
    pub(super) unsafe fn run_on_copies(
        &self,
        operands: &[RawArray],
        options: Options,
        host: &dyn Host,
        run: &mut dyn FnMut(&[RawArray]) -> Result<Results, Error>,
    ) -> Result<Results, Error> {
        // SAFETY: the caller answers for the operands.
        let snapshot = |slot: usize| unsafe { Snapshot::of(&operands[slot], options, host) };
        let mut stand_ins: Vec<StandIn> = Vec::new();
        let is_read_as_it_was = |&slot: &usize| self.uses[slot].read && self.is_watched(&operands[slot]);
        for slot in (0..operands.len()).filter(is_read_as_it_was).filter(|&slot| self.meets_a_write(slot, operands)) {
            if !stand_ins.iter().any(|stand_in| stand_in.slots.contains(&slot)) {
                let is_same = |&other: &usize| other == slot || self.are_one(slot, other, operands);
                let slots: Vec<_> = (0..operands.len()).filter(is_same).collect();
                let is_written = slots.iter().any(|&slot| self.uses[slot].written);
                let before = is_written.then(|| snapshot(slot)).transpose()?;
                stand_ins.push(StandIn { cells: snapshot(slot)?, before, slots });
            }
        }
        let mut copies = operands.to_vec();
        for stand_in in &stand_ins {
            stand_in.slots.iter().for_each(|&slot| copies[slot] = stand_in.cells.in_place_of(&operands[slot]));
        }
        let outcome = run(&copies);
        if matches!(outcome, Err(Error::Stopped)) {
            return outcome;
        }
        for StandIn { slots, cells, before } in &stand_ins {
            let Some(before) = before else { continue };
            let original = &operands[slots[0]];
            let arrays = [cells.in_place_of(original), *original, before.in_place_of(original)];
            let kernel = Transfer::Changes.kernel(original.element)?;
            // SAFETY: the original is writable, since one of these operands is written.
            unsafe { kernel.run_raw(&[], &arrays.map(|array| cells.narrow(array)), options, host) }?;
        }
        outcome
    }
}

/// An element-wise kernel from its first operand to its second.
#[derive(Clone, Copy)]
enum Transfer {
    Copy,
    /// Only where the first differs from a third.
    Changes,
}

impl Transfer {
    fn kernel(self, element: Element) -> Result<&'static Kernel, Error> {
        const ELEMENTS: usize = Element::ALL.len();
        static KERNELS: [[OnceBox<Kernel>; ELEMENTS]; 2] = [const { [const { OnceBox::new() }; ELEMENTS] }; 2];
        KERNELS[self as usize][element as usize].get_or_try_init(|| self.build(element).map(Box::new))
    }

    fn build(self, element: Element) -> Result<Kernel, Error> {
        let mut b = Builder::new("transfer");
        let [from, to] = ["from", "to"].map(|name| b.add_operand(Operand::walked(name, element)));
        let cell = b.load(from, &[]);
        match self {
            Transfer::Copy => b.store(to, &[], &cell),
            Transfer::Changes => {
                let before = b.add_operand(Operand::walked("before", element));
                let old = b.load(before, &[]);
                let changed = cell.iter().zip(old).fold(b.boolean(false), |changed, (&new, old)| {
                    let differs = bits_differ(&mut b, new, old);
                    b.or(changed, differs)
                });
                b.when(changed, |b| b.store(to, &[], &cell));
            }
        }
        Kernel::unlisted(b.finish(&[]))
    }
}

fn bits_differ(b: &mut Builder, first: Value, second: Value) -> Value {
    match b.scalar(first) {
        Scalar::Bool => b.xor(first, second),
        scalar if scalar.is_float() => {
            let [first, second] =
                [first, second].map(|real| b.cast(Cast::Bits, real, Scalar::integer_of(scalar.bytes())));
            b.ne(first, second)
        }
        _ => b.ne(first, second),
    }
}

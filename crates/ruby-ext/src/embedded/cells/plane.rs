//! The values of an array, or its mask: a layout over memory or over derived cells.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use carray_jit::ir::Element;

use super::buffer::{Buffer, Start};
use super::derived::{Derivation, Derived, Nesting};
use super::{Layout, Places, Run};
use crate::embedded::errors::Result;

/// The memory of an entity, which all its views share.
pub struct Root {
    pub values: Buffer,
    /// A byte for each cell, from when the first is hidden.
    pub mask: OnceLock<Buffer>,
    pub cells: usize,
}

/// What a layout counts in: bytes of memory, or flat positions of derived cells.
#[derive(Clone)]
pub enum Store {
    Values(Arc<Root>),
    Mask(Arc<Root>),
    Derived(Arc<Derived>),
}

/// Packed cells on their way out of a plane or into it.
pub enum Transfer<'a> {
    Read(&'a mut [u8]),
    /// Cells that a conversion on the way cannot hold become zero.
    Write(&'a [u8]),
    /// Raises for any such cell, and writes nothing.
    Check(&'a [u8]),
}

impl Transfer<'_> {
    /// The transfer of `count` cells from the `first`.
    pub fn part(&mut self, first: usize, count: usize, width: usize) -> Transfer<'_> {
        let bytes = first * width..(first + count) * width;
        match self {
            Transfer::Read(cells) => Transfer::Read(&mut cells[bytes]),
            Transfer::Write(cells) => Transfer::Write(&cells[bytes]),
            Transfer::Check(cells) => Transfer::Check(&cells[bytes]),
        }
    }

    /// A transfer of other cells that goes the same way as this one.
    pub fn like<'b>(&self, cells: &'b mut [u8]) -> Transfer<'b> {
        match self {
            Transfer::Read(_) => Transfer::Read(cells),
            Transfer::Write(_) => Transfer::Write(cells),
            Transfer::Check(_) => Transfer::Check(cells),
        }
    }
}

/// Every cell of the layout lies within the store.
#[derive(Clone)]
pub struct Plane {
    pub store: Store,
    pub element: Element,
    pub layout: Layout,
}

impl Plane {
    pub fn derived(derivation: Derivation, element: Element, shape: &[usize]) -> Result<Plane> {
        let store = Store::Derived(Arc::new(Derived::new(derivation)?));
        Ok(Plane { store, element, layout: Layout::row_major(shape, 1) })
    }

    pub fn with(&self, layout: Layout) -> Plane {
        Plane { store: self.store.clone(), element: self.element, layout }
    }

    pub fn as_derived(&self) -> Option<&Derived> {
        match &self.store {
            Store::Derived(derived) => Some(derived),
            _ => None,
        }
    }

    /// The address from which the layout counts, if the cells are in memory.
    #[inline]
    pub fn memory(&self) -> Option<*mut u8> {
        match &self.store {
            Store::Values(root) => Some(root.values.first()),
            Store::Mask(root) => root.mask.get().map(Buffer::first),
            Store::Derived(_) => None,
        }
    }

    /// The address of the cell whose indices are all zero, if the cells are in memory.
    #[inline]
    pub fn address(&self) -> Option<*mut u8> {
        self.memory().map(|memory| memory.wrapping_offset(self.layout.offset))
    }

    /// The bytes of the cells, if they are packed in row-major order.
    #[inline]
    pub fn packed(&self) -> Option<*mut [u8]> {
        let width = self.element.bytes();
        let address = self.address().filter(|_| self.layout.is_row_major(width))?;
        Some(std::ptr::slice_from_raw_parts_mut(address, self.layout.count() * width))
    }

    /// How much memory the root owns.
    pub fn owned_bytes(&self) -> usize {
        match &self.store {
            Store::Values(root) => root.values.bytes() + root.mask.get().map_or(0, Buffer::bytes),
            _ => 0,
        }
    }

    /// Whether a mask has come to be. Until then it reads as zeros and ignores writes.
    #[inline]
    pub fn exists(&self) -> bool {
        self.as_derived().map_or_else(|| self.memory().is_some(), Derived::exists)
    }

    /// Gives the root of a mask its memory.
    pub fn make(&self) -> Result<()> {
        match &self.store {
            Store::Mask(root) if root.mask.get().is_none() => {
                let mask = Buffer::new(root.cells, Start::Zeroed)?;
                root.mask.get_or_init(|| mask);
                Ok(())
            }
            Store::Derived(derived) => derived.parent().map_or(Ok(()), Plane::make),
            _ => Ok(()),
        }
    }

    /// Whether a write can meet a conversion that fails.
    pub fn needs_check(&self) -> bool {
        self.as_derived().is_some_and(|derived| derived.needs_check)
    }

    pub fn nesting(&self) -> Nesting {
        self.as_derived().map(|derived| derived.nesting).unwrap_or_default()
    }

    /// The addresses that the cells may occupy.
    fn reach(&self) -> Range<usize> {
        if let Some(derived) = self.as_derived() {
            return derived.parent().map_or(0..usize::MAX, Plane::reach);
        }
        let (low, high) = self.layout.extremes();
        let span = |memory: *mut u8| {
            memory.addr().wrapping_add_signed(low)..memory.addr().wrapping_add_signed(high) + self.element.bytes()
        };
        self.memory().map_or(0..0, span)
    }

    pub fn may_overlap(&self, other: &Plane) -> bool {
        let (mine, theirs) = (self.reach(), other.reach());
        mine.start < theirs.end && theirs.start < mine.end
    }

    /// The same cells under a shape with as many.
    pub fn reshaped(&self, shape: &[usize]) -> Result<Plane> {
        let unit = if self.as_derived().is_some() { 1 } else { self.element.bytes() };
        match self.layout.reshaped(shape, unit) {
            Some(layout) => Ok(self.with(layout)),
            None => Plane::derived(Derivation::Flat(self.clone()), self.element, shape),
        }
    }

    /// Reads the cells from flat position `first`, as many as `cells` has room for.
    pub fn read(&self, first: usize, cells: &mut [u8]) -> Result<()> {
        self.transfer(Places::consecutive(first, cells.len() / self.element.bytes()), Transfer::Read(cells))
    }

    pub fn write(&self, first: usize, cells: &[u8]) -> Result<()> {
        self.transfer(Places::consecutive(first, cells.len() / self.element.bytes()), Transfer::Write(cells))
    }

    /// Moves the cells at some flat positions, which must be within the plane.
    pub fn transfer(&self, positions: Places, mut transfer: Transfer) -> Result<()> {
        let width = self.element.bytes();
        self.layout
            .translate(positions, |first, places| self.transfer_at(places, transfer.part(first, places.count(), width)))
    }

    /// Moves the cells at places that the layout gave.
    #[inline]
    pub(super) fn transfer_at(&self, places: Places, transfer: Transfer) -> Result<()> {
        let width = self.element.bytes();
        if let Some(derived) = self.as_derived() {
            return derived.transfer(places, width, transfer);
        }
        let Some(memory) = self.memory() else {
            if let Transfer::Read(cells) = transfer {
                cells.fill(0);
            }
            return Ok(());
        };
        let move_cells = match width {
            1 => move_cells::<1>,
            2 => move_cells::<2>,
            4 => move_cells::<4>,
            8 => move_cells::<8>,
            _ => move_cells::<16>,
        };
        // SAFETY: the places are those of cells of the layout, which lie within the store.
        unsafe { move_cells(memory, places, transfer) };
        Ok(())
    }
}

/// # Safety
/// Each place must be the offset of a cell of `WIDTH` bytes in `memory`, and the transfer must have one cell for each.
unsafe fn move_cells<const WIDTH: usize>(memory: *mut u8, places: Places, transfer: Transfer) {
    let cell = |index| memory.wrapping_offset(places.at(index)).cast::<[u8; WIDTH]>();
    let packed = matches!(places, Places::Run(Run { step, .. }) if step == WIDTH as isize);
    // SAFETY: the caller's promise; byte arrays need no alignment.
    unsafe {
        match transfer {
            Transfer::Read(cells) if packed => std::ptr::copy(cell(0).cast(), cells.as_mut_ptr(), cells.len()),
            Transfer::Write(cells) if packed => std::ptr::copy(cells.as_ptr(), cell(0).cast(), cells.len()),
            Transfer::Read(cells) => {
                cells.as_chunks_mut().0.iter_mut().enumerate().for_each(|(index, to)| *to = cell(index).read());
            }
            Transfer::Write(cells) => {
                cells.as_chunks().0.iter().enumerate().for_each(|(index, from)| cell(index).write(*from));
            }
            Transfer::Check(_) => {}
        }
    }
}

//! Arrays as a call takes them: an address, lengths and strides.

use std::ops::Range;

use carray_jit_ir::Element;
use carray_jit_optimiser::{Layout, Memory};
use smallvec::SmallVec;

use crate::Error;

/// The most axes of an operand.
pub const MAX_RANK: usize = carray_jit_frontend::limits::RANK;

/// The length of each axis.
pub type Shape = SmallVec<[usize; 4]>;

/// The bytes from one cell to the next along each axis.
pub type Strides = SmallVec<[isize; 4]>;

/// A description of strided memory. It promises nothing: whoever runs a kernel on it answers for the cells.
#[derive(Clone, Copy, Debug)]
pub struct RawArray<'a> {
    /// The cell whose subscripts are all 0. It need not be aligned.
    pub address: *mut u8,
    /// What each cell holds.
    pub element: Element,
    /// The length of each axis.
    pub lengths: &'a [usize],
    /// In bytes, one for each axis.
    pub strides: &'a [isize],
    /// Whether other operands may share its bytes.
    pub memory: Memory,
    /// The kernel is to read the cells as they were before the call, as through a stencil's window, so they are copied
    /// if it writes any of them. Every operand of an element-wise kernel is read that way.
    pub as_it_was: bool,
}

impl<'a> RawArray<'a> {
    /// Memory that other operands may share.
    #[inline]
    pub fn new(address: *mut u8, element: Element, lengths: &'a [usize], strides: &'a [isize]) -> RawArray<'a> {
        RawArray { address, element, lengths, strides, memory: Memory::Shared, as_it_was: false }
    }

    /// Whether a byte may belong to both. Interleaved arrays, such as two columns of a matrix, do not overlap.
    #[inline]
    pub fn overlaps(&self, other: &RawArray) -> bool {
        self.layout().overlaps(&other.layout())
    }

    /// Whether the same subscripts always name the same cell of both.
    pub fn is_twin_of(&self, other: &RawArray) -> bool {
        self.element == other.element && self.layout().is_twin_of(&other.layout())
    }

    /// Its first byte and the one after its last, counted from its address.
    pub(crate) fn span(&self) -> Range<isize> {
        self.lengths.iter().zip(self.strides).fold(0..self.element.bytes() as isize, |span, (&length, &stride)| {
            let reach = stride.wrapping_mul(length.saturating_sub(1) as isize);
            span.start.wrapping_add(reach.min(0))..span.end.wrapping_add(reach.max(0))
        })
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout<'a> {
        Layout {
            address: self.address as u64,
            lengths: bytemuck::cast_slice(self.lengths),
            strides: bytemuck::cast_slice(self.strides),
            cell_bytes: self.element.bytes() as u64,
        }
    }
}

/// The strides of contiguous cells whose last subscript varies fastest.
#[inline]
pub fn row_major_strides(lengths: &[usize], element: Element) -> Strides {
    let mut strides = Strides::from_elem(element.bytes() as isize, lengths.len());
    for axis in (1..lengths.len()).rev() {
        strides[axis - 1] = strides[axis].wrapping_mul(lengths[axis] as isize);
    }
    strides
}

/// The shape to which these stretch, by CArray's rule: ranks agree, an axis of one cell stretches, and rank 0 goes with
/// any shape.
#[inline]
pub fn broadcast<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Shape, Error> {
    let mut shapes = shapes.into_iter().filter(|shape| !shape.is_empty());
    let mut joint = Shape::from_slice(shapes.next().unwrap_or_default());
    shapes.try_for_each(|shape| stretch(&mut joint, shape))?;
    Ok(joint)
}

/// Makes `joint` the shape to which it and `shape` stretch. Neither has rank 0.
#[inline]
pub(crate) fn stretch(joint: &mut [usize], shape: &[usize]) -> Result<(), Error> {
    let agrees = |(&length, &other): (&usize, &usize)| length == other || length == 1 || other == 1;
    if shape.len() != joint.len() || !joint.iter().zip(shape).all(agrees) {
        return Err(disagreement(joint, shape));
    }
    joint.iter_mut().zip(shape).filter(|(length, _)| **length == 1).for_each(|(length, &other)| *length = other);
    Ok(())
}

#[cold]
fn disagreement(first: &[usize], second: &[usize]) -> Error {
    let rule = if first.len() == second.len() { "only an axis of one cell stretches" } else { "their ranks differ" };
    Error::Shapes(format!("the shapes {first:?} and {second:?} do not broadcast: {rule}"))
}

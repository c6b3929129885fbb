//! Where the cells of an array are.

use std::ops::Range;

use carray_jit::ir::Element;
use carray_jit::{RawArray, row_major_strides};
use smallvec::SmallVec;

pub type Lengths = SmallVec<[usize; 4]>;

/// It owns nothing: the memory is good for as long as whatever lent it says.
#[derive(Clone)]
pub struct Strided {
    /// Of the cell whose subscripts are all 0.
    pub address: *mut u8,
    pub element: Element,
    pub lengths: Lengths,
    /// In bytes.
    pub strides: SmallVec<[isize; 4]>,
}

impl Default for Strided {
    #[inline]
    fn default() -> Strided {
        Strided {
            address: std::ptr::null_mut(),
            element: Element::U8,
            lengths: Lengths::new(),
            strides: SmallVec::new(),
        }
    }
}

impl Strided {
    pub fn row_major(address: *mut u8, element: Element, lengths: Lengths) -> Strided {
        Strided { address, element, strides: row_major_strides(&lengths, element).into_iter().collect(), lengths }
    }

    /// Cells of which only the type and the shape are known.
    pub fn nowhere(element: Element, lengths: Lengths) -> Strided {
        Strided::row_major(std::ptr::dangling_mut::<u128>().cast(), element, lengths)
    }

    #[inline]
    pub fn raw(&self) -> RawArray<'_> {
        RawArray::new(self.address, self.element, &self.lengths, &self.strides)
    }

    pub fn count(&self) -> usize {
        self.lengths.iter().product()
    }

    pub fn is_row_major(&self) -> bool {
        let packed = row_major_strides(&self.lengths, self.element);
        self.count() == 0 || (0..packed.len()).all(|axis| self.lengths[axis] == 1 || self.strides[axis] == packed[axis])
    }

    pub fn whole(&self) -> Vec<Range<usize>> {
        self.lengths.iter().map(|&length| 0..length).collect()
    }

    /// The cells in a box.
    pub fn part(&self, ranges: &[Range<usize>]) -> Strided {
        let lengths = ranges.iter().map(Range::len).collect();
        Strided { address: self.address.wrapping_offset(self.offset(ranges)), lengths, ..self.clone() }
    }

    /// These cells, as the box `ranges` of an array of `lengths`. Nothing outside that box may be touched.
    pub fn within(&self, lengths: &Lengths, ranges: &[Range<usize>]) -> Strided {
        Strided {
            address: self.address.wrapping_offset(-self.offset(ranges)),
            lengths: lengths.clone(),
            ..self.clone()
        }
    }

    fn offset(&self, ranges: &[Range<usize>]) -> isize {
        ranges.iter().zip(&self.strides).map(|(range, &stride)| (range.start as isize).wrapping_mul(stride)).sum()
    }
}

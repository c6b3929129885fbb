//! Shapes, and the strides that place each cell.

use carray_jit::ir::Element;
use smallvec::SmallVec;

use crate::embedded::errors::{Result, argument_error};

pub const MAX_RANK: usize = 16;
/// How many places are listed at a time.
const BATCH: usize = 1024;

pub type Shape = SmallVec<[usize; 3]>;
pub type Strides = SmallVec<[isize; 3]>;

/// Evenly spaced places.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: isize,
    pub step: isize,
    pub count: usize,
}

impl Run {
    pub fn consecutive(start: usize, count: usize) -> Run {
        Run { start: start as isize, step: 1, count }
    }
}

/// Which cells a transfer reaches: flat positions in an array, or offsets in what lies under it.
#[derive(Clone, Copy)]
pub enum Places<'a> {
    Run(Run),
    List(&'a [isize]),
}

impl<'a> Places<'a> {
    pub fn consecutive(start: usize, count: usize) -> Places<'a> {
        Places::Run(Run::consecutive(start, count))
    }

    pub fn count(self) -> usize {
        match self {
            Places::Run(run) => run.count,
            Places::List(list) => list.len(),
        }
    }

    #[inline]
    pub fn at(self, index: usize) -> isize {
        match self {
            Places::Run(run) => run.start + index as isize * run.step,
            Places::List(list) => list[index],
        }
    }

    /// Calls `visit` with each batch of these places, mapped, and the index of the batch's first.
    pub fn map_batches(
        self,
        map: impl Fn(isize) -> isize,
        mut visit: impl FnMut(usize, &[isize]) -> Result<()>,
    ) -> Result<()> {
        let mut batch = SmallVec::<[isize; 4]>::new();
        for first in (0..self.count()).step_by(BATCH) {
            batch.clear();
            batch.extend((first..self.count().min(first + BATCH)).map(|index| map(self.at(index))));
            visit(first, &batch)?;
        }
        Ok(())
    }
}

impl Run {
    /// Cuts consecutive positions at the ends of rows of `length`, giving each piece's index, position and count.
    pub fn rows(self, length: usize) -> impl Iterator<Item = (usize, isize, usize)> {
        let (mut done, mut room) = (0, length - self.start as usize % length);
        std::iter::from_fn(move || {
            let piece = (done, self.start + done as isize, room.min(self.count - done));
            (done, room) = (done + piece.2, length);
            (piece.2 > 0).then_some(piece)
        })
    }
}

pub fn show_shape(shape: &[usize]) -> String {
    format!("{shape:?}")
}

/// How many cells a shape has, if an array can have it.
#[inline]
pub fn cell_count(shape: &[usize], element: Element) -> Result<usize> {
    if !(1..=MAX_RANK).contains(&shape.len()) {
        return Err(argument_error(format!("an array has 1 to {MAX_RANK} axes, not {}", shape.len())));
    }
    // Empty axes count as one, so that no stride overflows either.
    let bytes = shape.iter().try_fold(element.bytes(), |bytes, &length| bytes.checked_mul(length.max(1)));
    match bytes.filter(|&bytes| bytes <= isize::MAX as usize / 2) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(argument_error(format!("the shape {} is too large", show_shape(shape)))),
    }
}

/// The shape to which both stretch.
pub fn common_shape(left: &[usize], right: &[usize]) -> Result<Shape> {
    if left.len() != right.len() || left.iter().zip(right).any(|(&a, &b)| a != b && a != 1 && b != 1) {
        return Err(argument_error(format!(
            "the shapes {} and {} do not agree: the ranks must be equal, and only an axis of one cell stretches",
            show_shape(left),
            show_shape(right)
        )));
    }
    Ok(left.iter().zip(right).map(|(&a, &b)| if a == 1 { b } else { a }).collect())
}

/// The cell with indices `i` is at `offset + Σ i * strides`.
#[derive(Clone, PartialEq, Eq)]
pub struct Layout {
    pub offset: isize,
    pub shape: Shape,
    pub strides: Strides,
}

impl Layout {
    /// Cells `unit` apart in row-major order.
    #[inline]
    pub fn row_major(shape: &[usize], unit: usize) -> Layout {
        let mut layout = Layout::of(0, shape.iter().map(|&length| (length, 0)));
        let mut stride = unit as isize;
        for (slot, &length) in layout.strides.iter_mut().zip(shape).rev() {
            *slot = stride;
            stride *= length.max(1) as isize;
        }
        layout
    }

    /// A layout from `offset` with these lengths and strides.
    #[inline]
    pub fn of(offset: isize, axes: impl IntoIterator<Item = (usize, isize)>) -> Layout {
        let mut layout = Layout { offset, shape: Shape::new(), strides: Strides::new() };
        // For so few items, pushing is several times faster than collecting.
        for (length, stride) in axes {
            layout.shape.push(length);
            layout.strides.push(stride);
        }
        layout
    }

    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn is_row_major(&self, unit: usize) -> bool {
        let mut expected = unit as isize;
        let packed = self.axes().rev().all(|(length, stride)| {
            let fits = length == 1 || stride == expected;
            expected *= length as isize;
            fits
        });
        packed || self.shape.contains(&0)
    }

    /// Where the cell at a flat position is.
    #[inline]
    pub fn locate(&self, position: isize) -> isize {
        let (mut rest, mut place) = (position as usize, self.offset);
        for (length, stride) in self.axes().skip(1).rev() {
            place += (rest % length) as isize * stride;
            rest /= length;
        }
        place + rest as isize * self.strides[0]
    }

    /// The lowest and the highest place of any cell.
    pub fn extremes(&self) -> (isize, isize) {
        let reaches = self.axes().map(|(length, stride)| length.saturating_sub(1) as isize * stride);
        reaches.fold((self.offset, self.offset), |(low, high), reach| (low + reach.min(0), high + reach.max(0)))
    }

    /// The same places in the same order, on the fewest axes.
    pub fn merged(&self) -> Layout {
        let mut axes = SmallVec::<[(usize, isize); 4]>::new();
        for (length, stride) in self.axes().filter(|&(length, _)| length != 1) {
            match axes.last_mut() {
                Some(outer) if outer.1 == stride * length as isize => *outer = (outer.0 * length, stride),
                _ => axes.push((length, stride)),
            }
        }
        if axes.is_empty() {
            axes.push((1, 0));
        }
        Layout::of(self.offset, axes)
    }

    /// The same places under a shape with as many cells, if strides can say it.
    pub fn reshaped(&self, shape: &[usize], unit: usize) -> Option<Layout> {
        let mut layout = Layout { offset: self.offset, ..Layout::row_major(shape, unit) };
        if self.is_row_major(unit) {
            return Some(layout);
        }
        let merged = self.merged();
        let mut groups = merged.axes().rev();
        let (mut left, mut stride) = (1, 0);
        for (slot, &length) in layout.strides.iter_mut().zip(shape).rev().filter(|(_, length)| **length != 1) {
            if left == 1 {
                (left, stride) = groups.next()?;
            }
            if left % length != 0 {
                return None;
            }
            *slot = stride;
            (left, stride) = (left / length, stride * length as isize);
        }
        Some(layout)
    }

    /// Turns flat positions into places, calling `visit` with each piece and the index of its first cell.
    pub fn translate(&self, positions: Places, mut visit: impl FnMut(usize, Places) -> Result<()>) -> Result<()> {
        if positions.count() == 1 {
            return visit(0, Places::Run(Run { start: self.locate(positions.at(0)), step: 1, count: 1 }));
        }
        let merged = self.merged();
        let (length, stride) = merged.axes().next_back().unwrap_or_default();
        match positions {
            _ if positions.count() == 0 => Ok(()),
            Places::Run(run) if merged.shape.len() == 1 => {
                visit(0, Places::Run(Run { start: merged.locate(run.start), step: run.step * stride, ..run }))
            }
            Places::Run(run) if run.step == 1 && length >= 4 => run.rows(length).try_for_each(|(first, at, count)| {
                visit(first, Places::Run(Run { start: merged.locate(at), step: stride, count }))
            }),
            _ => positions.map_batches(|at| merged.locate(at), |first, list| visit(first, Places::List(list))),
        }
    }
}

//! Moves a box of an array's cells into row-major memory, and those that changed back again.

use std::ops::Range;

use magnus::{Value, prelude::*};
use smallvec::SmallVec;

use super::{Array, Strided};
use crate::errors;
use crate::vm::{self, Result, id};

/// A copy of some of an array's cells. Whoever holds it keeps the objects of the array and of the copy in place.
pub struct Parcel {
    owner: Value,
    ranges: Vec<Range<usize>>,
    pub copy: Array,
    /// The bytes of each plane of the copy when it was made, if it is to be stored.
    before: Vec<Vec<u8>>,
}

/// What a parcel is wanted for.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    pub written: bool,
    /// Its mask is written, so that it needs one.
    pub masked: bool,
}

impl Parcel {
    /// No range may be empty. A `spare` parcel of the same array saves allocating.
    pub fn load(array: &Array, ranges: Vec<Range<usize>>, purpose: Purpose, spare: Option<Parcel>) -> Result<Parcel> {
        let cells = vm::call(array.object, id!("[]"), &keys(&ranges)?)?;
        let fits = |spare: &Parcel| spare.copy.cells.lengths.iter().copied().eq(ranges.iter().map(Range::len));
        let (copy, mut before) = match spare.filter(fits) {
            Some(Parcel { copy, before, .. }) => {
                assign(copy.object, &copy.cells.whole(), cells)?;
                (copy.object, before)
            }
            None => (vm::call(cells, id!("copy"), &[])?, Vec::new()),
        };
        let mut copy = Array::of(copy)?;
        if purpose.masked && copy.lacks_mask() {
            copy.give_mask()?;
            copy = Array::of(copy.object)?;
        }
        if !copy.is_in_place()
            || !copy.planes().all(Strided::is_row_major)
            || copy.cells.count() != ranges.iter().map(Range::len).product()
        {
            return Err(errors::unsupported(format!("the `copy` of a {} is not a plain array", array.object.class())));
        }
        before.resize(if purpose.written { copy.planes().count() } else { 0 }, Vec::new());
        for (saved, plane) in before.iter_mut().zip(copy.planes()) {
            saved.clear();
            saved.try_reserve_exact(bytes(plane).len()).map_err(|_| errors::no_memory("a copy of a view"))?;
            saved.extend_from_slice(bytes(plane));
        }
        Ok(Parcel { owner: array.object, ranges, copy, before })
    }

    /// Storing a cell that has not changed could round it, or undo a store to another cell that shows the same one.
    pub fn store(&self) -> Result<()> {
        let planes: Vec<_> = self.before.iter().zip(self.copy.planes()).collect();
        if planes.iter().all(|(before, plane)| *before == bytes(plane)) {
            return Ok(());
        }
        let changed = |cell: usize| {
            planes.iter().any(|(before, plane)| {
                let at = cell * plane.element.bytes()..(cell + 1) * plane.element.bytes();
                before[at.clone()] != bytes(plane)[at]
            })
        };
        let count = self.copy.cells.count();
        if (0..count).all(changed) {
            return assign(self.owner, &self.ranges, self.copy.object);
        }
        let row = self.ranges.last().map_or(1, Range::len);
        let mut next = 0;
        while let Some(start) = (next..count).find(|&cell| changed(cell)) {
            let row_end = (start / row + 1) * row;
            next = (start..row_end).find(|&cell| !changed(cell)).unwrap_or(row_end);
            self.store_run(start, next - start)?;
        }
        Ok(())
    }

    /// Stores cells of one row, from a row-major position in the copy.
    fn store_run(&self, mut position: usize, mut length: usize) -> Result<()> {
        let (mut inside, mut outside) = (self.ranges.clone(), self.ranges.clone());
        for (axis, range) in self.ranges.iter().enumerate().rev() {
            let start = position % range.len();
            inside[axis] = start..start + length;
            outside[axis] = range.start + start..range.start + start + length;
            (position, length) = (position / range.len(), 1);
        }
        assign(self.owner, &outside, vm::call(self.copy.object, id!("[]"), &keys(&inside)?)?)
    }
}

/// The Ranges that select a box. They stay on the stack, where the collector sees them.
fn keys(ranges: &[Range<usize>]) -> Result<SmallVec<[Value; carray_jit::MAX_RANK + 1]>> {
    let key = |range: &Range<usize>| vm::ruby().range_new(range.start, range.end, true).map(|range| range.as_value());
    ranges.iter().map(key).collect()
}

fn assign(array: Value, ranges: &[Range<usize>], cells: Value) -> Result<()> {
    let mut arguments = keys(ranges)?;
    arguments.push(cells);
    vm::call(array, id!("[]="), &arguments).map(drop)
}

/// A plane of a parcel's copy.
fn bytes(plane: &Strided) -> &[u8] {
    // SAFETY: `load` saw that the plane is row-major. It is lent for as long as the parcel lasts, and is its alone.
    unsafe { std::slice::from_raw_parts(plane.address, plane.count() * plane.element.bytes()) }
}

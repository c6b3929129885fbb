//! Cuts an expression with shifts into boxes, in each of which a shift is wholly inside its array or wholly outside.

use smallvec::SmallVec;

use super::{Input, Masked};
use crate::{Error, RawArray};

#[derive(Clone, Default)]
pub struct Region {
    starts: SmallVec<[usize; 4]>,
    lengths: SmallVec<[usize; 4]>,
}

impl Region {
    pub fn is_outside(&self, lengths: &[usize], offsets: &[i64]) -> bool {
        let mut axes = self.starts.iter().zip(offsets).zip(lengths);
        axes.any(|((start, &offset), &length)| start.checked_add_signed(offset as isize).is_none_or(|at| at >= length))
    }

    /// The box in an array, moved by `offsets` if there are any.
    pub fn within<'a>(&'a self, array: RawArray<'a>, offsets: &[i64]) -> RawArray<'a> {
        let index = |axis: usize| self.starts[axis] as isize + offsets.get(axis).map_or(0, |&offset| offset as isize);
        let distance = array.strides.iter().enumerate().map(|(axis, stride)| index(axis) * stride).sum();
        RawArray { address: array.address.wrapping_offset(distance), lengths: &self.lengths, ..array }
    }
}

/// The boxes that cover `out`, the largest first so that it gets the code that suits it best.
pub fn of(inputs: &[Input], out: Masked) -> Result<Vec<Region>, Error> {
    let shape = out.values.lengths;
    let mut cuts: Vec<Vec<usize>> = shape.iter().map(|&length| vec![0, length]).collect();
    for input in inputs {
        let (array, offsets) = match *input {
            Input::Array(array) => (array, None),
            Input::Shifted { array, offsets, .. } => (array, Some(offsets)),
            Input::Constant(_) => continue,
        };
        check(array, offsets, out)?;
        for ((cuts, &length), &offset) in cuts.iter_mut().zip(shape).zip(offsets.unwrap_or_default()) {
            let distance = length.min(offset.unsigned_abs() as usize);
            cuts.push(if offset < 0 { distance } else { length - distance });
        }
    }
    let mut regions = vec![Region::default()];
    for mut cuts in cuts {
        cuts.sort_unstable();
        cuts.dedup();
        let extended = |region: &Region, piece: &[usize]| {
            let mut region = region.clone();
            region.starts.push(piece[0]);
            region.lengths.push(piece[1] - piece[0]);
            region
        };
        regions = regions.iter().flat_map(|region| cuts.windows(2).map(move |piece| extended(region, piece))).collect();
    }
    regions.sort_by_key(|region| std::cmp::Reverse(region.lengths.iter().product::<usize>()));
    Ok(regions)
}

fn check(array: Masked, offsets: Option<&[i64]>, out: Masked) -> Result<(), Error> {
    let shape = out.values.lengths;
    let fits = |plane: RawArray| plane.lengths == shape && plane.strides.len() == shape.len();
    if !array.planes().chain(out.planes()).all(fits) || offsets.is_some_and(|offsets| offsets.len() != shape.len()) {
        return Err(Error::Mismatch("the arrays and offsets of an expression with shifts have one shape".into()));
    }
    let clashes = |read: RawArray, written: RawArray| {
        let same_cells =
            read.address == written.address && read.strides == written.strides && read.element == written.element;
        read.overlaps(&written) && (offsets.is_some() || !same_cells)
    };
    if array.planes().any(|read| out.planes().any(|written| clashes(read, written))) {
        return Err(Error::Mismatch("an expression with shifts cannot be stored over one of its arrays".into()));
    }
    Ok(())
}

//! Runs something over arrays of which some have to be moved in and out.

use std::ops::Range;

use carray_jit::Memory;

use super::{Array, Arrays, Parcel, Purpose, Strided};
use crate::errors;
use crate::vm::{self, Result, Roots};

/// How many cells an element-wise pass moves at a time: few enough to stay in the cache.
const CHUNK_CELLS: usize = 1 << 14;

/// What a call does with one of its arrays.
#[derive(Clone, Default)]
pub struct Usage<'a> {
    /// Its position among the [`Arrays`].
    pub array: usize,
    pub name: &'a str,
    pub purpose: Purpose,
    /// It cannot be used where it is.
    pub moved: bool,
    /// It is more than one operand, so that they overlap even in a copy.
    pub repeated: bool,
    /// The box that is touched.
    pub ranges: Vec<Range<usize>>,
}

impl Arrays {
    /// The first two that overlap while one is written, among the pairs that `matter`.
    pub fn find_overlap<'u, 'a>(
        &self,
        usages: &'u [Usage<'a>],
        matter: impl Fn(&Usage, &Usage) -> bool,
    ) -> Result<Option<[&'u Usage<'a>; 2]>> {
        let reaches = usages.iter().map(|usage| self[usage.array].reach()).collect::<Result<Vec<_>>>()?;
        let mut pairs = (0..usages.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
        let found = pairs.find(|&(one, other)| {
            (usages[one].purpose.written || usages[other].purpose.written)
                && matter(&usages[one], &usages[other])
                && reaches[one].overlaps(&reaches[other])
        });
        Ok(found.map(|(one, other)| [&usages[one], &usages[other]]))
    }

    /// A copy cannot see what a loop writes elsewhere, nor be seen.
    pub fn refuse_hidden_overlap(&self, usages: &[Usage]) -> Result<()> {
        let Some(mut pair) = self.find_overlap(usages, |one, other| one.moved || other.moved)? else { return Ok(()) };
        pair.sort_by_key(|usage| !usage.moved);
        Err(errors::unsupported(format!(
            "`{}` is a view that has to be copied in, and it may overlap `{}` while one of them is written; \
             index their root array instead",
            pair[0].name, pair[1].name
        )))
    }

    /// While `run` runs, each array that is moved shows its copy. What changed is stored even if `run` fails.
    pub fn transfer<T>(&mut self, usages: &[Usage], run: impl FnOnce(&mut Arrays) -> Result<T>) -> Result<T> {
        let (mut parcels, mut roots) = (Vec::new(), Roots::default());
        for usage in usages.iter().filter(|usage| usage.moved) {
            let array = &mut self[usage.array];
            array.memory = if usage.repeated { Memory::Shared } else { Memory::Private };
            if !usage.ranges.iter().any(Range::is_empty) {
                let parcel = Parcel::load(array, usage.ranges.clone(), usage.purpose, None)?;
                roots.keep(parcel.copy.object);
                let lengths = array.cells.lengths.clone();
                array.show(parcel.copy.planes().map(|plane| plane.within(&lengths, &usage.ranges)));
                parcels.push(parcel);
            }
        }
        then_store(run(self), &parcels)
    }

    /// Calls `run` for each chunk of `shape`, in row-major order, with the `walked` arrays showing that chunk.
    pub fn transfer_chunks(
        &mut self,
        walked: &[Usage],
        shape: &[usize],
        run: impl Fn(&Arrays) -> Result<()>,
    ) -> Result<()> {
        let wholes: Vec<_> =
            walked.iter().map(|usage| (self[usage.array].cells.clone(), self[usage.array].mask.clone())).collect();
        let (mut parcels, mut roots) = (Vec::new(), Roots::default());
        for chunk in chunks(shape) {
            let (mut spares, _spare_roots) = (std::mem::take(&mut parcels).into_iter(), std::mem::take(&mut roots));
            for (usage, (cells, mask)) in walked.iter().zip(&wholes) {
                let stretched = |(range, &length): (&Range<usize>, _)| if length == 1 { 0..1 } else { range.clone() };
                let ranges: Vec<_> = chunk.iter().zip(&cells.lengths).map(stretched).collect();
                let array = &mut self[usage.array];
                if usage.moved {
                    let parcel = Parcel::load(array, ranges, usage.purpose, spares.next())?;
                    roots.keep(parcel.copy.object);
                    array.show(parcel.copy.planes().cloned());
                    parcels.push(parcel);
                } else {
                    array.show([cells].into_iter().chain(mask.as_deref()).map(|plane| plane.part(&ranges)));
                }
            }
            then_store(run(self), &parcels)?;
        }
        Ok(())
    }
}

/// Whether an element-wise pass over this shape has more than one chunk.
pub fn is_chunked(shape: &[usize]) -> bool {
    shape.iter().try_fold(1usize, |cells, &length| cells.checked_mul(length)).is_none_or(|cells| cells > CHUNK_CELLS)
}

impl Array {
    /// Takes other cells, and perhaps another mask, for its own.
    fn show(&mut self, mut planes: impl Iterator<Item = Strided>) {
        let scalar = self.cells.lengths.is_empty();
        self.cells = planes.next().expect("an array with cells");
        self.mask = planes.next().map(Box::new);
        if scalar {
            self.drop_axes();
        }
    }
}

fn then_store<T>(outcome: Result<T>, parcels: &[Parcel]) -> Result<T> {
    let stored = vm::while_unwinding(|| parcels.iter().map(Parcel::store).fold(Ok(()), Result::and));
    outcome.and_then(|outcome| stored.map(|()| outcome))
}

/// Boxes that are each one index of the outer axes, a run of the next, and the whole of the inner ones.
fn chunks(shape: &[usize]) -> impl Iterator<Item = Vec<Range<usize>>> {
    let (mut split, mut inner) = (shape.len() - 1, 1);
    while split > 0 && shape[split].saturating_mul(inner) <= CHUNK_CELLS {
        inner *= shape[split];
        split -= 1;
    }
    let step = CHUNK_CELLS / inner;
    let runs = shape[split].div_ceil(step);
    (0..shape[..split].iter().product::<usize>() * runs).map(move |chunk| {
        let mut ranges: Vec<_> = shape.iter().map(|&length| 0..length).collect();
        let (mut outer, start) = (chunk / runs, chunk % runs * step);
        ranges[split] = start..shape[split].min(start + step);
        for axis in (0..split).rev() {
            ranges[axis] = outer % shape[axis]..outer % shape[axis] + 1;
            outer /= shape[axis];
        }
        ranges
    })
}

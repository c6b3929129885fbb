//! Reading, copying and storing the cells of any view.

use std::ops::Range;

use carray_jit::ir::Element;
use smallvec::{SmallVec, smallvec};

use super::bulk::copy_bytes;
use super::number::conversion_can_fail;
use super::{Cell, Layout, Number, Places, Plane, Run, Start, Transfer, View, common_shape, show_shape};
use crate::embedded::errors::{Result, argument_error, ruby};

/// How many cells move at a time, so that what lies between stays in the cache.
const CHUNK: usize = 4096;

type Scratch = SmallVec<[u8; 256]>;

/// Calls `visit` with each chunk of `count` flat positions. Ruby's interrupts are taken now and then.
pub fn chunks(count: usize, mut visit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
    for first in (0..count).step_by(CHUNK) {
        if first / CHUNK % 64 == 63 {
            ruby().thread_check_ints()?;
        }
        visit(first..count.min(first + CHUNK))?;
    }
    Ok(())
}

impl Plane {
    fn scratch(&self) -> Scratch {
        smallvec![0; self.layout.count().min(CHUNK) * self.element.bytes()]
    }

    /// Calls `visit` with a copy of each chunk of cells, and the position of its first.
    pub fn read_chunks(&self, mut visit: impl FnMut(usize, &mut [u8]) -> Result<()>) -> Result<()> {
        let mut scratch = self.scratch();
        chunks(self.layout.count(), |chunk| {
            let cells = &mut scratch[..chunk.len() * self.element.bytes()];
            self.read(chunk.start, cells)?;
            visit(chunk.start, cells)
        })
    }

    /// Writes each chunk of cells as `make` leaves it, given the position of its first.
    pub fn write_chunks(&self, mut make: impl FnMut(usize, &mut [u8]) -> Result<()>) -> Result<()> {
        let mut scratch = self.scratch();
        chunks(self.layout.count(), |chunk| {
            let cells = &mut scratch[..chunk.len() * self.element.bytes()];
            make(chunk.start, cells)?;
            self.write(chunk.start, cells)
        })
    }

    /// Copies as many cells of the same width, from a plane that does not overlap this one.
    #[inline]
    pub fn copy_from(&self, source: &Plane) -> Result<()> {
        let width = self.element.bytes();
        let bytes = |chunk: Range<usize>| chunk.start * width..chunk.end * width;
        // SAFETY: packed planes lie in live memory, and these two have as many bytes and share none.
        unsafe {
            match (self.packed(), source.packed()) {
                (Some(target), Some(source)) => copy_bytes(&mut *target, &*source),
                (Some(target), None) => {
                    chunks(self.layout.count(), |chunk| source.read(chunk.start, &mut (&mut *target)[bytes(chunk)]))?;
                }
                (None, _) => self.write_chunks(|first, cells| source.read(first, cells))?,
            }
        }
        Ok(())
    }

    pub fn fill(&self, cell: &Cell) -> Result<()> {
        let width = self.element.bytes();
        if self.needs_check() {
            self.transfer(Places::consecutive(0, self.layout.count().min(1)), Transfer::Check(&cell[..width]))?;
        }
        let pattern = cell[..width].repeat(self.layout.count().min(CHUNK));
        chunks(self.layout.count(), |chunk| self.write(chunk.start, &pattern[..chunk.len() * width]))
    }
}

impl View {
    /// The cell that `locate` finds in each plane, or `None` if it is missing.
    #[inline]
    pub fn get(&self, locate: impl Fn(&Layout) -> isize) -> Result<Option<Number>> {
        let mut cell = Cell::default();
        if let Some(mask) = self.existing_mask() {
            mask.transfer_at(one(locate(&mask.layout)), Transfer::Read(&mut cell[..1]))?;
            if cell[0] != 0 {
                return Ok(None);
            }
        }
        let bytes = &mut cell[..self.element().bytes()];
        self.values.transfer_at(one(locate(&self.values.layout)), Transfer::Read(bytes))?;
        Ok(Some(Number::decode(self.element(), &cell)))
    }

    pub fn first(&self) -> Result<Option<Number>> {
        self.get(|layout| layout.offset)
    }

    /// Stores into the cell that `locate` finds in each plane, or hides it.
    #[inline]
    pub fn set(&self, locate: impl Fn(&Layout) -> isize, number: Option<Number>) -> Result<()> {
        let mask = match number {
            None => Some(self.made_mask()?),
            Some(number) => {
                let cell = number.encode(self.element())?;
                let (place, bytes) = (one(locate(&self.values.layout)), &cell[..self.element().bytes()]);
                if self.values.needs_check() {
                    self.values.transfer_at(place, Transfer::Check(bytes))?;
                }
                self.values.transfer_at(place, Transfer::Write(bytes))?;
                self.existing_mask()
            }
        };
        mask.map_or(Ok(()), |mask| {
            mask.transfer_at(one(locate(&mask.layout)), Transfer::Write(&[number.is_none().into()]))
        })
    }

    /// Stores into every cell, or hides them all.
    pub fn fill(&self, number: Option<Number>) -> Result<()> {
        let Some(number) = number else { return self.made_mask()?.fill(&[1; 16]) };
        self.values.fill(&number.encode(self.element())?)?;
        self.reveal()
    }

    /// Shows every hidden cell.
    pub fn reveal(&self) -> Result<()> {
        self.existing_mask().map_or(Ok(()), |mask| mask.fill(&Cell::default()))
    }

    /// Stores `term(position)` into each cell in order, as cells of the type `wide`: `I64`, `F64` or `C128`.
    pub fn generate(&self, wide: Element, mut term: impl FnMut(usize) -> Result<[u64; 2]>) -> Result<()> {
        let terms = if wide == self.element() { self.clone() } else { self.converted(wide)? };
        let aside =
            terms.values.needs_check().then(|| View::entity(wide, self.shape(), Start::Unspecified)).transpose()?;
        aside.as_ref().unwrap_or(&terms).values.write_chunks(|first, cells| {
            let (words, parts) = (cells.as_chunks_mut().0, wide.parts());
            for index in 0..words.len() / parts {
                let [real, imaginary] = term(first + index)?.map(u64::to_ne_bytes);
                words[index * parts + parts - 1] = imaginary;
                words[index * parts] = real;
            }
            Ok(())
        })?;
        aside.map_or_else(|| self.reveal(), |aside| self.assign(&aside))
    }

    /// Calls `visit` with each cell in row-major order.
    pub fn each(&self, mut visit: impl FnMut(Option<Number>) -> Result<()>) -> Result<()> {
        let element = self.element();
        self.each_chunk(|_, cells, flags| {
            let mut pairs = cells.chunks_exact(element.bytes()).zip(flags);
            pairs.try_for_each(|(cell, &hidden)| visit((hidden == 0).then(|| Number::decode(element, cell))))
        })
    }

    /// Calls `visit` with the position of each chunk, a copy of its cells, and their mask bytes.
    fn each_chunk(&self, mut visit: impl FnMut(usize, &mut [u8], &[u8]) -> Result<()>) -> Result<()> {
        let mask = self.existing_mask();
        let mut flags: Scratch = smallvec![0; self.count().min(CHUNK)];
        self.values.read_chunks(|first, cells| {
            let flags = &mut flags[..cells.len() / self.element().bytes()];
            mask.map_or(Ok(()), |mask| mask.read(first, flags))?;
            visit(first, cells, flags)
        })
    }

    /// A new entity with the same cells and mask.
    #[inline]
    pub fn copy(&self) -> Result<View> {
        let copy = View::entity(self.element(), self.shape(), Start::Unspecified)?;
        copy.values.copy_from(&self.values)?;
        if let Some(mask) = self.existing_mask() {
            copy.made_mask()?.copy_from(mask)?;
        }
        Ok(copy)
    }

    /// Stores an array, as it was before the store. No cell changes if any does not fit.
    pub fn assign(&self, source: &View) -> Result<()> {
        let can_fail = conversion_can_fail(source.element(), self.element()) || source.values.as_derived().is_some();
        let mut source =
            if source.element() == self.element() { source.clone() } else { source.converted(self.element())? };
        self.fitted(&source)?;
        if can_fail || self.may_overlap(&source) {
            source = source.copy()?;
        }
        let source = self.fitted(&source)?;
        if self.values.needs_check() {
            self.check(&source)?;
        }
        let masks = match source.existing_mask() {
            Some(mask) if self.mask.is_some() || source.count_hidden()? > 0 => Some((self.made_mask()?, mask)),
            _ => None,
        };
        self.values.copy_from(&source.values)?;
        masks.map_or_else(|| self.reveal(), |(target, source)| target.copy_from(source))
    }

    fn planes(&self) -> impl Iterator<Item = &Plane> {
        std::iter::once(&self.values).chain(&self.mask)
    }

    /// Whether both show the very same cells of memory.
    pub fn is_same_memory(&self, other: &View) -> bool {
        let (mine, theirs) = (&self.values, &other.values);
        mine.memory().is_some()
            && (mine.memory(), mine.element, &mine.layout) == (theirs.memory(), theirs.element, &theirs.layout)
    }

    pub fn may_overlap(&self, other: &View) -> bool {
        self.planes().any(|mine| other.planes().any(|theirs| mine.may_overlap(theirs)))
    }

    /// The source with as many cells as this view has, if a store allows that.
    fn fitted(&self, source: &View) -> Result<View> {
        let (mine, theirs) = (self.shape(), source.shape());
        let long_axes = |shape: &[usize]| shape.iter().copied().filter(|&length| length != 1).collect::<Vec<_>>();
        let alike = || mine == theirs || mine.len() == 1 || theirs.len() == 1 || long_axes(mine) == long_axes(theirs);
        if self.count() == source.count() && alike() {
            return Ok(source.clone());
        }
        if common_shape(mine, theirs).is_ok_and(|common| common[..] == *mine) {
            return source.stretched(mine);
        }
        let (mine, theirs) = (show_shape(mine), show_shape(theirs));
        Err(argument_error(format!("an array of shape {theirs} cannot be stored into one of shape {mine}")))
    }

    /// Raises if a conversion under this view cannot hold a present cell of `source`.
    fn check(&self, source: &View) -> Result<()> {
        source.each_chunk(|first, cells, flags| {
            let pairs = cells.chunks_exact_mut(self.element().bytes()).zip(flags);
            pairs.filter(|(_, hidden)| **hidden != 0).for_each(|(cell, _)| cell.fill(0));
            self.values.transfer(Places::consecutive(first, flags.len()), Transfer::Check(cells))
        })
    }

    pub fn count_hidden(&self) -> Result<usize> {
        let Some(mask) = self.existing_mask() else { return Ok(0) };
        let mut hidden = 0;
        mask.read_chunks(|_, flags| {
            hidden += flags.iter().filter(|&&flag| flag != 0).count();
            Ok(())
        })?;
        Ok(hidden)
    }

    /// The flat positions of the cells that are present and not zero.
    pub fn nonzero_positions(&self) -> Result<Vec<isize>> {
        let (element, mut positions) = (self.element(), Vec::new());
        self.each_chunk(|first, cells, flags| {
            reserve(&mut positions, flags.len())?;
            let mut found = positions.len();
            positions.resize(found + flags.len(), 0);
            // Every position is written and only some are kept, since a branch here could not be predicted.
            for (at, (cell, &hidden)) in (first as isize..).zip(cells.chunks_exact(element.bytes()).zip(flags)) {
                let is_set =
                    if let [byte] = cell { *byte != 0 } else { Number::decode(element, cell).parts() != [0.0; 2] };
                positions[found] = at;
                found += usize::from(is_set & (hidden == 0));
            }
            positions.truncate(found);
            Ok(())
        })?;
        Ok(positions)
    }

    /// Whether the type, the shape, the missing cells and the present values are the same.
    pub fn same_as(&self, other: &View) -> Result<bool> {
        let element = self.element();
        if element != other.element() || self.shape() != other.shape() {
            return Ok(false);
        }
        let (mut same, mut theirs, mut their_flags) = (true, other.values.scratch(), Vec::new());
        let their_mask = other.existing_mask();
        self.each_chunk(|first, mine, flags| {
            their_flags.resize(flags.len(), 0);
            their_mask.map_or(Ok(()), |mask| mask.read(first, &mut their_flags))?;
            let theirs = &mut theirs[..mine.len()];
            other.values.read(first, theirs)?;
            let cells_agree = || {
                let mut pairs = mine.chunks_exact(element.bytes()).zip(theirs.chunks_exact(element.bytes())).zip(flags);
                pairs.all(|((a, b), &hidden)| {
                    hidden != 0 || Number::decode(element, a).same_as(Number::decode(element, b))
                })
            };
            same = same && flags == their_flags && (mine == theirs || cells_agree());
            Ok(())
        })?;
        Ok(same)
    }
}

fn one(place: isize) -> Places<'static> {
    Places::Run(Run { start: place, step: 1, count: 1 })
}

/// Makes room in a list whose length the user decides.
pub fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|error| crate::embedded::errors::memory_error(error.to_string()))
}

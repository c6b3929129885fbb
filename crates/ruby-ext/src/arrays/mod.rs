//! Reaches arrays, by the MemoryView protocol and CArray's public methods alone.

mod boxes;
mod making;
mod overlap;
mod strided;
mod transfer;

use std::ops::{Index, IndexMut};

pub use boxes::{Parcel, Purpose};
use carray_jit::frontend::Answer;
use carray_jit::ir::Element;
use carray_jit::{Memory, RawArray};
use magnus::{Symbol, Value, prelude::*};
pub use making::element_named;
use smallvec::SmallVec;
pub use strided::{Lengths, Strided};
pub use transfer::{Usage, is_chunked};

use crate::vm::{self, Export, Result, Roots, Type, id};
use crate::{errors, known};

/// An array of numbers or booleans. A CScalar has rank 0.
pub struct Array {
    /// Whoever made the `Array` keeps it alive.
    pub object: Value,
    /// Unless the array [is in place](Array::is_in_place), only the type and the lengths mean anything.
    pub cells: Strided,
    /// The mask of an array that has one and is in place.
    pub mask: Option<Box<Strided>>,
    pub masked: bool,
    pub read_only: bool,
    pub memory: Memory,
    place: Place,
}

enum Place {
    Lent {
        _cells: Export,
        _mask: Option<Box<Export>>,
    },
    /// There are no cells.
    Nowhere,
    /// No strides describe the cells, so they have to be moved in a [`Parcel`].
    Scattered,
}

pub enum Probed<T> {
    Array(T),
    /// A CArray of objects or strings.
    NotNumeric,
    Other,
}

impl Array {
    #[inline]
    pub fn probe(object: Value) -> Result<Probed<Array>> {
        if !matches!(vm::type_of(object), Type::RUBY_T_DATA | Type::RUBY_T_OBJECT) {
            return Ok(Probed::Other);
        }
        if !vm::is_a(object, known::array()) {
            let lent = if Export::is_offered(object) { Export::of(object)? } else { None };
            return Ok(lent.map_or(Probed::Other, |lent| Probed::Array(Array::lent(object, lent))));
        }
        // Exporting a view of nothing can kill the process.
        let empty = vm::integer(vm::call(object, id!("elements"), &[])?) == Some(0);
        if !empty && let Some(lent) = Export::of(object)? {
            return Ok(Probed::Array(Array::lent(object, lent)));
        }
        Array::unlent(object, empty)
    }

    /// An object that is known to be an array of numbers.
    pub fn of(object: Value) -> Result<Array> {
        match Array::probe(object)? {
            Probed::Array(array) => Ok(array),
            _ => Err(errors::wrong_type(format!("expected an array of numbers, and got {}", object.class()))),
        }
    }

    #[inline]
    fn lent(object: Value, (export, cells): (Export, Strided)) -> Array {
        let (read_only, place) = (export.is_read_only(), Place::Lent { _cells: export, _mask: None });
        Array { object, cells, mask: None, masked: false, read_only, memory: Memory::Shared, place }
    }

    #[inline(never)]
    fn unlent(object: Value, empty: bool) -> Result<Probed<Array>> {
        let ask = |question| vm::call(object, question, &[]);
        let Some(element) = Element::from_name(&Symbol::try_convert(ask(id!("data_type"))?)?.name()?) else {
            return Ok(Probed::NotNumeric);
        };
        let (masked, read_only) = (ask(id!("has_mask?"))?.to_bool(), ask(id!("read_only?"))?.to_bool());
        let scalar = ask(id!("scalar?"))?.to_bool();
        let (cells, mask, place) = match if masked && !empty { lend_masked(object)? } else { None } {
            Some((cells, mask, place)) => (cells, Some(mask), place),
            None => {
                let lengths = Vec::<usize>::try_convert(ask(id!("shape"))?)?.into();
                (Strided::nowhere(element, lengths), None, if empty { Place::Nowhere } else { Place::Scattered })
            }
        };
        let shaped = |cells: Strided| if scalar { cells.without_axes() } else { cells };
        let (cells, mask) = (shaped(cells), mask.map(shaped).map(Box::new));
        Ok(Probed::Array(Array { object, cells, mask, masked, read_only, memory: Memory::Shared, place }))
    }

    #[inline]
    pub fn answer(&self) -> Answer {
        Answer::Array { element: self.cells.element, rank: self.cells.lengths.len() as u8, masked: self.masked }
    }

    #[inline]
    pub fn is_in_place(&self) -> bool {
        !matches!(self.place, Place::Scattered)
    }

    /// Whether it has cells in place and no mask, so that [`Array::give_mask`] would change it.
    pub fn lacks_mask(&self) -> bool {
        !self.masked && matches!(self.place, Place::Lent { .. })
    }

    pub fn is_carray(&self) -> bool {
        vm::is_a(self.object, known::array())
    }

    /// Gives a mask to the array, and so to every view of its root. Each has then to be probed again.
    pub fn give_mask(&self) -> Result<()> {
        // Setting a mask clears one that is there.
        if !vm::call(self.object, id!("has_mask?"), &[])?.to_bool() {
            vm::call(self.object, id!("mask="), &[vm::ruby().into_value(0)])?;
        }
        Ok(())
    }

    #[inline]
    pub fn raw(&self) -> RawArray<'_> {
        RawArray { memory: self.memory, ..self.cells.raw() }
    }

    /// Without a mask in place, one that is only to be read, in which no cell is missing.
    #[inline]
    pub fn raw_mask(&self) -> RawArray<'_> {
        static PRESENT: u8 = 0;
        const STILL: &[isize] = &[0; carray_jit::MAX_RANK];
        let lengths = &self.cells.lengths;
        let absent = || RawArray::new((&raw const PRESENT).cast_mut(), Element::Bool, lengths, &STILL[..lengths.len()]);
        RawArray { memory: self.memory, ..self.mask.as_deref().map_or_else(absent, Strided::raw) }
    }
}

/// The cells and the mask of a masked array, if both can be used where they are.
fn lend_masked(object: Value) -> Result<Option<(Strided, Strided, Place)>> {
    let Some((cells_export, cells)) = Export::of(vm::call(object, id!("value"), &[])?)? else { return Ok(None) };
    if let Some((mask_export, mask)) = Export::of(vm::call(object, id!("mask"), &[])?)? {
        return Ok(Some((cells, mask, Place::Lent { _cells: cells_export, _mask: Some(Box::new(mask_export)) })));
    }
    let root_bytes = vm::call(vm::call(object, id!("root_array"), &[])?, id!("bytes"), &[])?;
    if vm::integer(root_bytes) != Some(cells.element.bytes() as i128) {
        return Err(errors::argument(
            "a masked view whose cells differ in size from its root's has no mask of its own",
        ));
    }
    Ok(None)
}

/// The arrays of one call, each once however many names it has.
#[derive(Default)]
pub struct Arrays(SmallVec<[Array; 5]>);

impl Arrays {
    /// The position of an array, which is added if it is new.
    #[inline]
    pub fn probe(&mut self, object: Value, roots: &mut Roots) -> Result<Probed<usize>> {
        if let Some(position) = self.0.iter().position(|array| vm::same(array.object, object)) {
            return Ok(Probed::Array(position));
        }
        Ok(match Array::probe(object)? {
            Probed::Array(array) => Probed::Array(self.push(array, roots)),
            Probed::NotNumeric => Probed::NotNumeric,
            Probed::Other => Probed::Other,
        })
    }

    #[inline]
    pub fn push(&mut self, array: Array, roots: &mut Roots) -> usize {
        roots.keep(array.object);
        self.0.push(array);
        self.0.len() - 1
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Array> {
        self.0.iter()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Index<usize> for Arrays {
    type Output = Array;

    #[inline]
    fn index(&self, position: usize) -> &Array {
        &self.0[position]
    }
}

impl IndexMut<usize> for Arrays {
    fn index_mut(&mut self, position: usize) -> &mut Array {
        &mut self.0[position]
    }
}

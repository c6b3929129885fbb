//! Reaches arrays, by the MemoryView protocol and CArray's public methods alone.

mod boxes;
mod making;
mod overlap;
mod strided;
mod transfer;

use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicBool, Ordering};

pub use boxes::{Parcel, Purpose};
use carray_jit::frontend::Answer;
use carray_jit::ir::Element;
use carray_jit::{Memory, RawArray};
use magnus::{Symbol, Value, prelude::*};
pub use making::element_named;
use smallvec::SmallVec;
pub use strided::{Lengths, Strided};
pub use transfer::{Usage, is_chunked};

use crate::vm::{self, Export, Result, Type, id};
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
    cells_export: Export,
    mask_export: Option<Box<Export>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Lent,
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

impl<T> Probed<T> {
    #[inline]
    fn map<U>(self, change: impl FnOnce(T) -> U) -> Probed<U> {
        match self {
            Probed::Array(array) => Probed::Array(change(array)),
            Probed::NotNumeric => Probed::NotNumeric,
            Probed::Other => Probed::Other,
        }
    }
}

/// Whether the array library is older than 3.0.6. Exporting a view of no cells can then kill the process, where later
/// versions refuse it, and `CArray.empty` may be missing.
static OLD_LIBRARY: AtomicBool = AtomicBool::new(true);

/// To be called once the array library is loaded.
pub fn init() -> Result<()> {
    let version = known::at_path("CArray::VERSION")?.map(String::try_convert).transpose()?.unwrap_or_default();
    let numbers = version.split('.').map(|number| number.parse().unwrap_or(0u32));
    OLD_LIBRARY.store(numbers.lt([3, 0, 6]), Ordering::Relaxed);
    Ok(())
}

#[inline]
fn may_be_array(object: Value) -> bool {
    matches!(vm::type_of(object), Type::RUBY_T_DATA | Type::RUBY_T_OBJECT)
        && (vm::is_a(object, known::array()) || Export::is_offered(object))
}

impl Array {
    pub fn probe(object: Value) -> Result<Probed<Array>> {
        let mut array = Array::unknown(object);
        Ok(if may_be_array(object) { array.find_cells()?.map(|()| array) } else { Probed::Other })
    }

    /// An object that is known to be an array of numbers.
    pub fn of(object: Value) -> Result<Array> {
        match Array::probe(object)? {
            Probed::Array(array) => Ok(array),
            _ => Err(errors::wrong_type(format!("expected an array of numbers, and got {}", object.class()))),
        }
    }

    #[inline]
    fn unknown(object: Value) -> Array {
        Array {
            object,
            cells: Strided::default(),
            mask: None,
            masked: false,
            read_only: false,
            memory: Memory::Shared,
            place: Place::Lent,
            cells_export: Export::default(),
            mask_export: None,
        }
    }

    #[inline]
    fn find_cells(&mut self) -> Result<Probed<()>> {
        let unsafe_to_export = OLD_LIBRARY.load(Ordering::Relaxed) && self.is_carray() && self.is_empty()?;
        if unsafe_to_export || !self.cells_export.take(self.object, &mut self.cells)? {
            return self.find_unlent_cells();
        }
        self.read_only = self.cells_export.is_read_only();
        if self.cells.lengths.contains(&0) {
            self.place = Place::Nowhere;
        }
        Ok(Probed::Array(()))
    }

    fn ask(&self, question: vm::Id) -> Result<Value> {
        vm::call(self.object, question, &[])
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(vm::integer(self.ask(id!("elements"))?) == Some(0))
    }

    #[inline(never)]
    fn find_unlent_cells(&mut self) -> Result<Probed<()>> {
        if !self.is_carray() {
            return Ok(Probed::Other);
        }
        let Some(element) = Element::from_name(&Symbol::try_convert(self.ask(id!("data_type"))?)?.name()?) else {
            return Ok(Probed::NotNumeric);
        };
        (self.masked, self.read_only) = (self.ask(id!("has_mask?"))?.to_bool(), self.ask(id!("read_only?"))?.to_bool());
        let empty = self.is_empty()?;
        if empty || !self.masked || !self.find_masked_cells()? {
            self.cells = Strided::nowhere(element, Vec::<usize>::try_convert(self.ask(id!("shape"))?)?.into());
            self.place = if empty { Place::Nowhere } else { Place::Scattered };
        }
        if self.ask(id!("scalar?"))?.to_bool() {
            self.drop_axes();
        }
        Ok(Probed::Array(()))
    }

    /// For the one cell of a CScalar, whose parts export with an axis.
    fn drop_axes(&mut self) {
        for plane in [&mut self.cells].into_iter().chain(self.mask.as_deref_mut()) {
            plane.lengths.clear();
            plane.strides.clear();
        }
    }

    /// Answers whether both the cells and the mask can be used where they are.
    fn find_masked_cells(&mut self) -> Result<bool> {
        let (values, mut mask_export, mut mask) = (self.ask(id!("value"))?, Box::<Export>::default(), Box::default());
        if !self.cells_export.take(values, &mut self.cells)? {
            return Ok(false);
        }
        if mask_export.take(self.ask(id!("mask"))?, &mut mask)? {
            (self.mask, self.mask_export) = (Some(mask), Some(mask_export));
            return Ok(true);
        }
        let root_bytes = vm::call(self.ask(id!("root_array"))?, id!("bytes"), &[])?;
        if vm::integer(root_bytes) != Some(self.cells.element.bytes() as i128) {
            return Err(errors::argument(
                "a masked view whose cells differ in size from its root's has no mask of its own",
            ));
        }
        Ok(false)
    }

    #[inline]
    pub fn answer(&self) -> Answer {
        Answer::Array { element: self.cells.element, rank: self.cells.lengths.len() as u8, masked: self.masked }
    }

    #[inline]
    pub fn is_in_place(&self) -> bool {
        self.place != Place::Scattered
    }

    /// Whether it has cells in place and no mask, so that [`Array::give_mask`] would change it.
    pub fn lacks_mask(&self) -> bool {
        !self.masked && self.place == Place::Lent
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

/// The arrays of one call, each once however many names it has. The caller keeps their objects in place.
#[derive(Default)]
pub struct Arrays(SmallVec<[Array; 8]>);

impl Arrays {
    /// The position of an array, which is added if it is new.
    #[inline(always)]
    pub fn probe(&mut self, object: Value) -> Result<Probed<usize>> {
        if !may_be_array(object) {
            return Ok(Probed::Other);
        }
        if let Some(position) = self.0.iter().position(|array| vm::same(array.object, object)) {
            return Ok(Probed::Array(position));
        }
        let position = self.push(Array::unknown(object));
        let probed = self.0[position].find_cells();
        if !matches!(probed, Ok(Probed::Array(()))) {
            self.0.pop();
        }
        Ok(probed?.map(|()| position))
    }

    #[inline(always)]
    pub fn push(&mut self, array: Array) -> usize {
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

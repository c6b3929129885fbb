//! Memory that an object lends through Ruby's MemoryView protocol.

use std::ffi::CStr;

use carray_jit::MAX_RANK;
use carray_jit::ir::Element;
use magnus::Value;
use magnus::rb_sys::AsRawValue;
use rb_sys::rb_memory_view_t;

use super::{Result, is_a, protect, ruby};
use crate::arrays::{Lengths, Strided};

/// `RUBY_MEMORY_VIEW_STRIDES`.
const STRIDES: i32 = 12;

/// While it holds a view, the memory stays where it is and its object is kept alive and in place.
pub struct Export {
    view: rb_memory_view_t,
    held: bool,
}

impl Default for Export {
    #[inline]
    fn default() -> Export {
        // SAFETY: zero is valid throughout a view, and is what the protocol asks to be given.
        Export { view: unsafe { std::mem::zeroed() }, held: false }
    }
}

impl Export {
    #[inline]
    pub fn is_offered(object: Value) -> bool {
        // SAFETY: it takes any Object, but runs off the end of a BasicObject's ancestors.
        let ask = || unsafe { rb_sys::rb_memory_view_available_p(object.as_raw()) }.into();
        is_a(object, ruby().class_object()) && magnus::rb_sys::protect(ask).is_ok_and(|offered| offered != 0)
    }

    /// Takes a view of the object and describes it in `cells`, in place because calls are short. Answers false if the
    /// object refuses, or lends something other than strided numbers.
    #[inline]
    pub fn take(&mut self, object: Value, cells: &mut Strided) -> Result<bool> {
        assert!(!self.held);
        // SAFETY: the view is not in use.
        protect(|| unsafe {
            self.held = rb_sys::rb_memory_view_get(object.as_raw(), &mut self.view, STRIDES);
            rb_sys::Qnil as _
        })?;
        // SAFETY: the exporter has just filled the view.
        let usable = self.held && unsafe { describe(&self.view, cells) }.is_some();
        if !usable {
            *self = Export::default();
        }
        Ok(usable)
    }

    pub fn is_read_only(&self) -> bool {
        self.view.readonly
    }
}

impl Drop for Export {
    #[inline]
    fn drop(&mut self) {
        if self.held {
            // SAFETY: the view was lent, and is released once.
            unsafe { rb_sys::rb_memory_view_release(&mut self.view) };
        }
    }
}

/// # Safety
/// The view must be as its exporter filled it.
#[inline]
unsafe fn describe(view: &rb_memory_view_t, cells: &mut Strided) -> Option<()> {
    let rank = usize::try_from(view.ndim).ok().filter(|&rank| rank <= MAX_RANK && view.sub_offsets.is_null())?;
    // SAFETY: a format is a C string.
    let format = if view.format.is_null() { b"C" } else { unsafe { CStr::from_ptr(view.format) }.to_bytes() };
    (cells.element, cells.address) = (element(format, view.item_size as usize)?, view.data.cast());
    cells.lengths.clear();
    cells.strides.clear();
    if view.shape.is_null() || view.strides.is_null() {
        let lengths = match rank {
            0 => Lengths::new(),
            _ if view.shape.is_null() => Lengths::from_slice(&[view.byte_size as usize / cells.element.bytes()]),
            // SAFETY: the shape has an entry for each axis.
            _ => Lengths::from_slice(unsafe { std::slice::from_raw_parts(view.shape.cast(), rank) }),
        };
        *cells = Strided::row_major(cells.address, cells.element, lengths);
        return Some(());
    }
    for axis in 0..rank {
        // SAFETY: the shape and the strides have an entry for each axis.
        let (length, stride) = unsafe { (*view.shape.add(axis), *view.strides.add(axis)) };
        cells.lengths.push(length as usize);
        cells.strides.push(stride as isize);
    }
    Some(())
}

/// The type of a format of `Array#pack` that is one number in this machine's byte order, or one of CArray's own.
#[inline]
fn element(format: &[u8], bytes: usize) -> Option<Element> {
    use Element::*;
    let family: &[Element] = match format {
        b"d" | b"f" | b"e" | b"E" => &[F64, F32],
        b"?" => &[Bool],
        b"Zf" | b"Zd" => &[C128, C64],
        [letter, modifiers @ ..] if modifiers.iter().all(|modifier| b"!_<".contains(modifier)) => match letter {
            b'c' | b's' | b'i' | b'l' | b'q' | b'j' => &[I64, I32, I16, I8],
            b'C' | b'S' | b'I' | b'L' | b'Q' | b'J' | b'v' | b'V' => &[U8, U16, U32, U64],
            _ => &[],
        },
        _ => &[],
    };
    family.iter().copied().find(|element| element.bytes() == bytes)
}

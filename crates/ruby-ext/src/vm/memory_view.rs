//! Memory that an object lends through Ruby's MemoryView protocol.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use carray_jit::ir::Element;
use magnus::Value;
use magnus::rb_sys::AsRawValue;
use rb_sys::rb_memory_view_t;

use super::{Result, protect};
use crate::arrays::Strided;

/// `RUBY_MEMORY_VIEW_STRIDES`.
const STRIDES: i32 = 12;

/// While it lasts, the memory stays where it is and its object is kept alive and in place.
pub struct Export(rb_memory_view_t);

impl Export {
    #[inline]
    pub fn is_offered(object: Value) -> bool {
        // SAFETY: it takes any object.
        protect(|| unsafe { if rb_sys::rb_memory_view_available_p(object.as_raw()) { rb_sys::Qtrue as _ } else { 0 } })
            .is_ok_and(|offered| rb_sys::TEST(offered.as_raw()))
    }

    /// `None` if the object refuses, or lends something other than strided numbers.
    #[inline]
    pub fn of(object: Value) -> Result<Option<(Export, Strided)>> {
        let (mut view, mut lent) = (MaybeUninit::<rb_memory_view_t>::zeroed(), false);
        // SAFETY: the view is zeroed, as the protocol asks.
        protect(|| unsafe {
            lent = rb_sys::rb_memory_view_get(object.as_raw(), view.as_mut_ptr(), STRIDES);
            rb_sys::Qnil as _
        })?;
        if !lent {
            return Ok(None);
        }
        // SAFETY: the exporter has filled the view. It is read before it moves, in case it points into itself.
        let (cells, export) = unsafe { (cells(view.assume_init_ref()), Export(view.assume_init())) };
        Ok(cells.map(|cells| (export, cells)))
    }

    pub fn is_read_only(&self) -> bool {
        self.0.readonly
    }
}

impl Drop for Export {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the view was lent, and is released once.
        unsafe { rb_sys::rb_memory_view_release(&mut self.0) };
    }
}

/// # Safety
/// The view must be as its exporter filled it.
#[inline]
unsafe fn cells(view: &rb_memory_view_t) -> Option<Strided> {
    let rank =
        usize::try_from(view.ndim).ok().filter(|&rank| rank <= carray_jit::MAX_RANK && view.sub_offsets.is_null())?;
    // SAFETY: a format is a C string, and the shape and the strides have an entry for each axis.
    let (format, lengths, strides) = unsafe {
        let per_axis = |list: *const rb_sys::ssize_t| (!list.is_null()).then(|| std::slice::from_raw_parts(list, rank));
        let format = if view.format.is_null() { b"C" } else { CStr::from_ptr(view.format).to_bytes() };
        (format, per_axis(view.shape), per_axis(view.strides))
    };
    let element = element(format, view.item_size as usize)?;
    let lengths = match (lengths, rank) {
        (Some(lengths), _) => lengths.iter().map(|&length| length as usize).collect(),
        (None, 0) => Default::default(),
        (None, _) => smallvec::smallvec![view.byte_size as usize / element.bytes()],
    };
    Some(match strides {
        Some(strides) => Strided {
            address: view.data.cast(),
            element,
            lengths,
            strides: strides.iter().map(|&by| by as isize).collect(),
        },
        None => Strided::row_major(view.data.cast(), element, lengths),
    })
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

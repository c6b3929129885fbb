//! Ruby's MemoryView protocol, in both directions.

use std::ffi::{CStr, c_int};
use std::ptr;

use carray_jit::ir::Element;
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::typed_data::DataTypeBuilder;
use magnus::value::Lazy;
use magnus::{DataTypeFunctions, RClass, Ruby, TypedData, Value, function, prelude::*};
use rb_sys::{VALUE, rb_memory_view_entry_t, rb_memory_view_t};

use crate::embedded::cells::{Layout, View, cell_count};
use crate::embedded::errors::{Result, argument_error, ruby};
use crate::embedded::object::{Array, Contents};
use crate::embedded::values::DataType;

const WRITABLE: c_int = 1;
const STRIDES: c_int = 12;
const ROW_MAJOR: c_int = 16;
const COLUMN_MAJOR: c_int = 32;

/// In the order of `Element::ALL`.
const FORMATS: [&CStr; 13] = [c"?", c"c", c"C", c"s", c"S", c"i", c"I", c"q", c"Q", c"f", c"d", c"Zf", c"Zd"];

static ENTRY: rb_memory_view_entry_t =
    rb_memory_view_entry_t { get_func: Some(get), release_func: Some(release), available_p_func: Some(available) };

pub fn define(class: RClass) -> Result<()> {
    // SAFETY: the entry is static, and the class is never collected.
    unsafe { rb_sys::rb_memory_view_register(class.as_raw(), &ENTRY) };
    class.define_singleton_method("memory_view_available?", function!(is_exporter, 1))?;
    class.singleton_class()?.define_private_method("wrap_exporter", function!(wrap, 2))
}

/// The array and the address of its first cell, if it is strided memory with no mask.
#[inline]
fn exportable(object: VALUE) -> Option<(Array, *mut u8)> {
    // SAFETY: Ruby passes a live object.
    let array = Array::of(unsafe { Value::from_raw(object) })?;
    let address = array.values.address().filter(|_| array.existing_mask().is_none())?;
    let under_empty_view = || array.parent().is_some_and(|parent| !parent.is_entity() && parent.count() == 0);
    (array.is_entity() || array.count() > 0 || !under_empty_view()).then_some((array, address))
}

fn suits(layout: &Layout, width: usize, flags: c_int) -> bool {
    let column_major = || Layout::of(0, layout.axes().rev()).is_row_major(width);
    match flags & (ROW_MAJOR | COLUMN_MAJOR) {
        0 => flags & STRIDES == STRIDES || layout.is_row_major(width),
        order => {
            (order & ROW_MAJOR != 0 && layout.is_row_major(width)) || (order & COLUMN_MAJOR != 0 && column_major())
        }
    }
}

unsafe extern "C" fn available(object: VALUE) -> bool {
    exportable(object).is_some()
}

unsafe extern "C" fn release(_: VALUE, _: *mut rb_memory_view_t) -> bool {
    true
}

unsafe extern "C" fn get(object: VALUE, view: *mut rb_memory_view_t, flags: c_int) -> bool {
    let Some((array, address)) = exportable(object) else { return false };
    let (layout, width, readonly) = (&array.contents.view.values.layout, array.element().bytes(), array.is_read_only());
    if (readonly && flags & WRITABLE != 0) || !suits(layout, width, flags) {
        return false;
    }
    // SAFETY: Ruby passes room for a view, in which zero is valid throughout. It keeps the object alive while the view
    // is held, and with it the cells and the layout, which never move.
    let view = unsafe {
        view.write_bytes(0, 1);
        &mut *view
    };
    (view.obj, view.data, view.readonly) = (object, address.cast(), readonly);
    (view.byte_size, view.item_size) = ((array.count() * width) as _, width as _);
    view.format = FORMATS[array.element() as usize].as_ptr();
    if !array.is_scalar() {
        view.ndim = layout.shape.len() as _;
        (view.shape, view.strides) = (layout.shape.as_ptr().cast(), layout.strides.as_ptr().cast());
    }
    true
}

fn is_exporter(object: Value) -> Result<bool> {
    // Ruby's search for an exporter runs off the end of a BasicObject's ancestors.
    let is_object = object.is_kind_of(ruby().class_object());
    // SAFETY: any Object may be asked.
    Ok(is_object && protect(|| unsafe { rb_sys::rb_memory_view_available_p(object.as_raw()) }.into())? != 0)
}

/// A view of another object's memory, held until the array over it is collected.
struct Loan(Box<rb_memory_view_t>);

// SAFETY: the view is only read after it is filled, and is released under the GVL.
unsafe impl Send for Loan {}

impl DataTypeFunctions for Loan {}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: the view is held. The data type is not freed immediately, so this runs outside a collection.
        unsafe { rb_sys::rb_memory_view_release(&mut *self.0) };
    }
}

// SAFETY: the data type is used for nothing else, and its objects are never shown to Ruby code.
unsafe impl TypedData for Loan {
    fn class(ruby: &Ruby) -> RClass {
        static CLASS: Lazy<RClass> = Lazy::new(|ruby| {
            let class = RClass::new(ruby.class_object()).expect("Object can be subclassed");
            class.undef_default_alloc_func();
            class
        });
        ruby.get_inner(&CLASS)
    }

    fn data_type() -> &'static magnus::DataType {
        static DATA_TYPE: magnus::DataType = DataTypeBuilder::<Loan>::new(c"CArray loan").build();
        &DATA_TYPE
    }
}

impl Loan {
    fn of(object: Value) -> Result<Loan> {
        // SAFETY: zero is valid throughout a view, and Ruby fills it if it answers true.
        unsafe {
            let mut view = Box::new(std::mem::zeroed());
            let get = || rb_sys::rb_memory_view_get(object.as_raw(), &mut *view, STRIDES).into();
            if is_exporter(object)? && protect(get)? != 0 {
                return Ok(Loan(view));
            }
        }
        Err(argument_error(format!("{} does not export its memory", object.class().inspect())))
    }

    fn element(&self) -> Option<Element> {
        // SAFETY: a format is null or a C string that lasts as long as the view.
        let format = (!self.0.format.is_null()).then(|| unsafe { CStr::from_ptr(self.0.format) })?;
        let element = Element::ALL[FORMATS.iter().position(|&known| known == format)?];
        (element.bytes() == self.0.item_size as usize).then_some(element)
    }

    fn layout(&self) -> Layout {
        let (view, rank) = (&*self.0, self.0.ndim as usize);
        if view.shape.is_null() || rank == 0 {
            return Layout::row_major(&[(view.byte_size / view.item_size.max(1)) as usize], view.item_size as usize);
        }
        // SAFETY: a shape and strides that are not null have an entry for each axis.
        unsafe {
            let shape = &*ptr::slice_from_raw_parts(view.shape.cast::<usize>(), rank);
            match ptr::slice_from_raw_parts(view.strides.cast::<isize>(), rank).as_ref() {
                Some(strides) => Layout::of(0, shape.iter().copied().zip(strides.iter().copied())),
                None => Layout::row_major(shape, view.item_size as usize),
            }
        }
    }

    /// The type and the layout of the cells, where `asked` is the type that the caller named.
    fn cells(&self, asked: Option<Element>) -> Result<(Element, Layout)> {
        let (layout, bytes) = (self.layout(), self.0.byte_size as usize);
        match (self.element(), asked) {
            (Some(element), _) if asked.is_none_or(|asked| asked == element) => Ok((element, layout)),
            (_, Some(asked)) if self.0.format.is_null() && layout.is_row_major(1) && bytes % asked.bytes() == 0 => {
                Ok((asked, Layout::row_major(&[bytes / asked.bytes()], asked.bytes())))
            }
            (_, Some(asked)) => Err(argument_error(format!("the memory does not hold cells of type {}", asked.name()))),
            (_, None) => Err(argument_error("the memory has no numeric format: untyped bytes need `data_type:`")),
        }
    }
}

fn wrap(object: Value, asked: Option<DataType>) -> Result<Contents> {
    let loan = Loan::of(object)?;
    let (element, layout) = loan.cells(asked.map(|asked| asked.0))?;
    cell_count(&layout.shape, element)?;
    let readonly = loan.0.readonly;
    // SAFETY: the exporter vouches for these cells while the loan is held, and the array's object keeps the loan.
    let view = unsafe { View::lent(loan.0.data.cast(), element, layout) };
    Ok(Contents::entity(view).keeping(ruby().wrap(loan).as_value()).locked_if(readonly))
}

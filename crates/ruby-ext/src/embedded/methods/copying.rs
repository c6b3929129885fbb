//! An array's cells as another array, as Ruby values and as bytes.

use magnus::rb_sys::{FromRawValue, protect};
use magnus::{RArray, RClass, RString, Value, method, prelude::*};

use super::lazy::evaluated;
use crate::embedded::cells::{Start, View};
use crate::embedded::errors::{Result, argument_error, ruby};
use crate::embedded::object::{Array, Contents, Kind};
use crate::embedded::values::cell_value;

pub fn define(class: RClass) -> Result<()> {
    class.define_method("copy", method!(copy, 0))?;
    class.define_method("to_a", method!(to_a, 0))?;
    class.define_method("==", method!(equals, 1))?;
    class.define_method("dump_binary", method!(dump_binary, 0))?;
    class.define_method("load_binary", method!(load_binary, 1))
}

fn copy(array: Array) -> Result<Contents> {
    Ok(Contents::new(
        evaluated(array)?.map_or_else(|| array.copy(), Ok)?,
        if array.is_scalar() { Kind::Scalar } else { Kind::Entity },
    ))
}

fn to_a(array: Array) -> Result<RArray> {
    // SAFETY: Ruby makes an Array, or raises because it cannot.
    let raw = protect(|| unsafe { rb_sys::rb_ary_new_capa(array.count() as _) })?;
    // SAFETY: that Array.
    let mut level = RArray::try_convert(unsafe { Value::from_raw(raw) })?;
    evaluated(array)?.as_ref().unwrap_or(&array).each(|cell| level.push(cell_value(cell)))?;
    for &length in array.shape()[1..].iter().rev().filter(|_| array.count() > 0) {
        let inner = level;
        level = ruby().ary_from_iter((0..inner.len()).step_by(length).filter_map(|first| inner.subseq(first, length)));
    }
    Ok(level)
}

fn equals(array: Array, other: Value) -> Result<bool> {
    Array::of(other).map_or(Ok(false), |other| array.same_as(&other))
}

fn dump_binary(array: Array) -> Result<RString> {
    let bytes = array.count() * array.element().bytes();
    // SAFETY: Ruby makes an empty binary String with this much room, or raises because it cannot.
    let string = RString::try_convert(unsafe { Value::from_raw(protect(|| rb_sys::rb_str_buf_new(bytes as _))?) })?;
    array.values.read_chunks(|_, cells| {
        string.cat(cells);
        Ok(())
    })?;
    Ok(string)
}

fn load_binary(array: Array, string: RString) -> Result<Array> {
    let bytes = array.writable()?.count() * array.element().bytes();
    let values = View::bare(&array.values);
    let aside = values
        .values
        .packed()
        .is_none()
        .then(|| View::entity(array.element(), array.shape(), Start::Unspecified))
        .transpose()?;
    if string.len() != bytes {
        return Err(argument_error(format!("the array holds {bytes} bytes, not {}", string.len())));
    }
    // SAFETY: a write into packed memory runs no Ruby code, which could change the String.
    aside.as_ref().unwrap_or(&values).values.write(0, unsafe { string.as_slice() })?;
    aside.map_or(Ok(()), |aside| values.assign(&aside)).map(|()| array)
}

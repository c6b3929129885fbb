//! Looking into objects, classes and modules without running their methods.

use magnus::rb_sys::AsRawValue;
use magnus::{RString, Value};
pub use rb_sys::ruby_value_type as Type;
use rb_sys::{Qundef, VALUE};

use super::{Id, Result, protect, ruby, value};

#[inline]
pub fn type_of(object: Value) -> Type {
    // SAFETY: a `Value` is a live object.
    unsafe { rb_sys::RB_TYPE(object.as_raw()) }
}

/// A number that stands for the object while it is pinned.
#[inline]
pub fn address(object: Value) -> u64 {
    object.as_raw() as _
}

#[inline]
pub fn same(one: Value, other: Value) -> bool {
    one.as_raw() == other.as_raw()
}

#[inline]
pub fn is_a(object: Value, module: impl AsRawValue) -> bool {
    // SAFETY: callers pass a class or a module, for which it does not raise.
    rb_sys::TEST(unsafe { rb_sys::rb_obj_is_kind_of(object.as_raw(), module.as_raw()) })
}

/// Where the search for the object's methods starts: its singleton class if it has one.
#[inline]
pub fn method_class(object: Value) -> Option<Value> {
    // SAFETY: every object that is not an immediate starts with an `RBasic`.
    let class = || value(unsafe { (*(object.as_raw() as *const rb_sys::RBasic)).klass });
    (!rb_sys::SPECIAL_CONST_P(object.as_raw())).then(class)
}

/// A String of these bytes. `encoding` is a name, or `None` for UTF-8.
pub fn string(bytes: &[u8], encoding: Option<&str>) -> Result<RString> {
    let ruby = ruby();
    let encoding = encoding.and_then(|name| ruby.find_encoding(name)).unwrap_or_else(|| ruby.utf8_encoding());
    Ok(ruby.enc_str_new(bytes, encoding))
}

/// Lends a String's bytes to a closure, which must not call Ruby.
pub fn with_bytes<T>(text: RString, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: no Ruby code runs while the slice is held.
    read(unsafe { text.as_slice() })
}

/// A member of an Array; nil past its end.
#[inline]
pub fn item(array: magnus::RArray, position: usize) -> Value {
    // SAFETY: `array` is an Array, and the position is checked against its length of the moment.
    value(unsafe {
        if position < array.len() { *rb_sys::RARRAY_CONST_PTR(array.as_raw()).add(position) } else { rb_sys::Qnil as _ }
    })
}

/// The value under a key, whatever the Hash's default is.
pub fn entry(hash: magnus::RHash, key: Value) -> Result<Option<Value>> {
    let mut found = Qundef as VALUE;
    // SAFETY: `hash` is a Hash.
    protect(|| unsafe {
        found = rb_sys::rb_hash_lookup2(hash.as_raw(), key.as_raw(), found);
        rb_sys::Qnil as VALUE
    })?;
    Ok((found != Qundef as VALUE).then(|| value(found)))
}

#[inline]
pub fn instance_variable(object: Value, name: Id) -> Result<Value> {
    // SAFETY: it takes any object.
    protect(|| unsafe { rb_sys::rb_ivar_get(object.as_raw(), name.0) })
}

pub fn set_instance_variable(object: Value, name: Id, new: Value) -> Result<Value> {
    // SAFETY: it takes any object, and raises for a frozen one.
    protect(|| unsafe { rb_sys::rb_ivar_set(object.as_raw(), name.0, new.as_raw()) })
}

/// The Method that a call would reach, private or not.
pub fn method(object: Value, name: Id) -> Result<Option<Value>> {
    // SAFETY: both take any object; `rb_obj_method` is asked only for a method that exists.
    let found = protect(|| unsafe {
        let class = method_class(object).map_or_else(|| rb_sys::rb_obj_class(object.as_raw()), Value::as_raw);
        match rb_sys::rb_method_boundp(class, name.0, 0) {
            0 => rb_sys::Qnil as VALUE,
            _ => rb_sys::rb_obj_method(object.as_raw(), rb_sys::rb_id2sym(name.0)),
        }
    })?;
    Ok(present(found))
}

/// A constant of a module, or if `inherited` of its ancestors and Object too. `const_missing` is not called.
pub fn constant(module: Value, name: Id, inherited: bool) -> Result<Option<Value>> {
    if !matches!(type_of(module), Type::RUBY_T_CLASS | Type::RUBY_T_MODULE) {
        return Ok(None);
    }
    let (module, mut defined) = (module.as_raw(), false);
    // SAFETY: `module` is a class or a module.
    let found = protect(|| unsafe {
        let (is_defined, get): (unsafe extern "C" fn(_, _) -> _, unsafe extern "C" fn(_, _) -> _) = match inherited {
            true => (rb_sys::rb_const_defined, rb_sys::rb_const_get),
            false => (rb_sys::rb_const_defined_at, rb_sys::rb_const_get_at),
        };
        defined = is_defined(module, name.0) != 0;
        if defined { get(module, name.0) } else { rb_sys::Qnil as VALUE }
    })?;
    Ok(defined.then_some(found))
}

/// The parts of a Range or an arithmetic sequence.
pub struct Sequence {
    pub begin: Value,
    pub end: Value,
    pub step: Value,
    pub exclusive: bool,
}

pub fn sequence(object: Value) -> Result<Option<Sequence>> {
    if !matches!(type_of(object), Type::RUBY_T_STRUCT | Type::RUBY_T_DATA) {
        return Ok(None);
    }
    let mut parts = rb_sys::rb_arithmetic_sequence_components_t { begin: 0, end: 0, step: 0, exclude_end: 0 };
    let mut found = false;
    // SAFETY: it takes any object, and fills `parts` when it answers true.
    protect(|| unsafe {
        found = rb_sys::rb_arithmetic_sequence_extract(object.as_raw(), &mut parts) != 0;
        rb_sys::Qnil as VALUE
    })?;
    Ok(found.then(|| Sequence {
        begin: value(parts.begin),
        end: value(parts.end),
        step: value(parts.step),
        exclusive: parts.exclude_end != 0,
    }))
}

#[inline]
pub fn present(object: Value) -> Option<Value> {
    (!rb_sys::NIL_P(object.as_raw())).then_some(object)
}

/// The value of an Integer that fits 128 bits.
#[inline]
pub fn integer(object: Value) -> Option<i128> {
    let raw = object.as_raw();
    if rb_sys::FIXNUM_P(raw) {
        return Some((raw as i64 >> 1).into());
    }
    // SAFETY: it is asked only of a Bignum.
    let fits = type_of(object) == Type::RUBY_T_BIGNUM
        && unsafe { rb_sys::rb_absint_numwords(raw, 127, std::ptr::null_mut()) } <= 1;
    fits.then(|| low_bits(object))
}

/// The low 128 bits of an Integer, in two's complement.
pub fn low_bits(integer: Value) -> i128 {
    const NATIVE_TWOS_COMPLEMENT: i32 = 0x02 | 0x40 | 0x80;
    assert!(matches!(type_of(integer), Type::RUBY_T_FIXNUM | Type::RUBY_T_BIGNUM));
    let mut bits = 0i128;
    // SAFETY: the object is an Integer, and the buffer is the two words that it is told of.
    unsafe { rb_sys::rb_integer_pack(integer.as_raw(), (&raw mut bits).cast(), 2, 8, 0, NATIVE_TWOS_COMPLEMENT) };
    bits
}

/// The value of a Float.
#[inline]
pub fn float(object: Value) -> Option<f64> {
    // SAFETY: it is asked only of a Float.
    (type_of(object) == Type::RUBY_T_FLOAT).then(|| unsafe { rb_sys::rb_float_value(object.as_raw()) })
}

pub fn complex(real: f64, imaginary: f64) -> Value {
    // SAFETY: it takes any two doubles.
    value(unsafe { rb_sys::rb_dbl_complex_new(real, imaginary) })
}

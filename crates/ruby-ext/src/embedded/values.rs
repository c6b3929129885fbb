//! Ruby's values as numbers, types and shapes, and back.

use carray_jit::ir::Element;
use magnus::rb_sys::AsRawValue;
use magnus::{Float, Integer, IntoValue, RArray, RComplex, RString, Symbol, TryConvert, Value, prelude::*};

use super::cells::{Number, Shape};
use super::errors::{Result, argument_error, data_type_error, ruby, type_error};
use super::known::known;
use super::object::Array;
use crate::vm::{self, Type};

#[inline]
pub fn fixnum(value: Value) -> Option<i64> {
    // SAFETY: the value was just seen to be a Fixnum.
    rb_sys::FIXNUM_P(value.as_raw()).then(|| unsafe { rb_sys::FIX2LONG(value.as_raw()) })
}

/// An Integer, brought within a range in which sums and products of indices cannot overflow.
pub fn integer(value: Value) -> Option<i128> {
    let beyond =
        || Integer::from_value(value).map(|big| if big < ruby().integer_from_i64(0) { i128::MIN } else { i128::MAX });
    vm::integer(value).or_else(beyond).map(|integer| integer.clamp(i64::MIN.into(), i64::MAX.into()))
}

pub fn required_integer(value: Value, what: &str) -> Result<i128> {
    integer(value).ok_or_else(|| type_error(format!("{what} is an Integer, not {}", value.class().inspect())))
}

/// A number, true or false; `None` for anything else.
#[inline]
pub fn number(value: Value) -> Result<Option<Number>> {
    if let Some(integer) = fixnum(value) {
        return Ok(Some(Number::Integer(integer.into())));
    }
    match Float::from_value(value) {
        Some(float) => Ok(Some(Number::Real(float.to_f64()))),
        None => rare_number(value),
    }
}

fn rare_number(value: Value) -> Result<Option<Number>> {
    let ruby = ruby();
    Ok(Some(if matches!(vm::type_of(value), Type::RUBY_T_TRUE | Type::RUBY_T_FALSE) {
        Number::Boolean(value.to_bool())
    } else if Integer::from_value(value).is_some() {
        match vm::integer(value).filter(|integer| (i64::MIN.into()..=u64::MAX.into()).contains(integer)) {
            Some(integer) => Number::Integer(integer),
            None => Number::Huge(f64::try_convert(value)?),
        }
    } else if let Some(complex) = RComplex::from_value(value) {
        Number::Complex(complex.real()?, complex.imag()?)
    } else if value.is_kind_of(ruby.class_numeric()) {
        Number::Real(f64::try_convert(value)?)
    } else {
        return Ok(None);
    }))
}

/// What storing a number, UNDEF or a CScalar puts in a cell: `None` hides it.
#[inline]
pub fn cell(value: Value, element: Element) -> Result<Option<Number>> {
    if let Some(number) = number(value)? {
        return Ok(Some(number));
    }
    match Array::of(value) {
        Some(scalar) if scalar.is_scalar() => scalar.first(),
        _ if vm::same(value, known().undef()) => Ok(None),
        _ => {
            let message = format!("{} cannot be stored in a cell of type {}", value.class().inspect(), element.name());
            Err(if element == Element::Bool { data_type_error(message) } else { type_error(message) })
        }
    }
}

#[inline]
pub fn cell_value(cell: Option<Number>) -> Value {
    let ruby = ruby();
    match cell {
        None => known().undef(),
        Some(Number::Boolean(flag)) => ruby.into_value(flag),
        Some(Number::Integer(integer)) if integer < 0 => ruby.into_value(integer as i64),
        Some(Number::Integer(integer)) => ruby.into_value(integer as u64),
        Some(Number::Real(real) | Number::Huge(real)) => ruby.into_value(real),
        Some(Number::Complex(real, imaginary)) => vm::complex(real, imaginary),
    }
}

pub fn is_name(value: Value) -> bool {
    Symbol::from_value(value).is_some() || RString::from_value(value).is_some()
}

/// A data type, which Ruby names with a Symbol or a String.
#[derive(Clone, Copy)]
pub struct DataType(pub Element);

impl TryConvert for DataType {
    fn try_convert(value: Value) -> Result<DataType> {
        let find =
            |symbol: Value| known().types.iter().find(|(name, _)| vm::same(ruby().get_inner(*name).as_value(), symbol));
        let found = match find(value) {
            None if is_name(value) => find(value.funcall("to_sym", ())?),
            found => found,
        };
        found
            .map(|&(_, element)| DataType(element))
            .ok_or_else(|| argument_error(format!("unknown data type {}", value.inspect())))
    }
}

impl IntoValue for DataType {
    fn into_value_with(self, _: &magnus::Ruby) -> Value {
        known().symbol(self.0).as_value()
    }
}

pub fn length(value: Value) -> Result<usize> {
    let length = required_integer(value, "the length of an axis")?;
    usize::try_from(length).map_err(|_| argument_error(format!("the length of an axis cannot be {length}")))
}

/// The items of a Ruby Array, each read when it is reached, since converting one may run code that changes the rest.
pub fn items(list: RArray) -> impl ExactSizeIterator<Item = Value> {
    (0..list.len()).map(move |index| vm::item(list, index))
}

pub fn shape(value: Value) -> Result<Shape> {
    let list = RArray::from_value(value)
        .ok_or_else(|| type_error(format!("a shape is an Array, not {}", value.class().inspect())))?;
    items(list).map(length).collect()
}

pub fn shape_value(shape: &[usize]) -> RArray {
    let lengths: smallvec::SmallVec<[Value; 4]> = shape.iter().map(|&length| ruby().into_value(length)).collect();
    ruby().ary_new_from_values(&lengths)
}

/// One of `rank` axes, counted from either end.
pub fn axis(value: Value, rank: usize) -> Result<usize> {
    let axis = integer(value).map(|axis| if axis < 0 { axis + rank as i128 } else { axis });
    let within = axis.filter(|axis| (0..rank as i128).contains(axis)).map(|axis| axis as usize);
    within.ok_or_else(|| argument_error(format!("{} is not an axis of an array of rank {rank}", value.inspect())))
}

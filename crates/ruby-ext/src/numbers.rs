//! Ruby's numbers as the engine's, and back.

use carray_jit::frontend::Datum;
use magnus::{Value, prelude::*};

use crate::vm::{self, Result, Type, id};

/// A number, nil, true, false or UNDEF. Anything else is `None`.
#[inline]
pub fn datum(object: Value) -> Result<Option<Datum>> {
    Ok(Some(match vm::type_of(object) {
        Type::RUBY_T_NIL => Datum::Nil,
        Type::RUBY_T_TRUE => Datum::Boolean(true),
        Type::RUBY_T_FALSE => Datum::Boolean(false),
        Type::RUBY_T_FIXNUM | Type::RUBY_T_BIGNUM => match vm::integer(object).and_then(whole) {
            Some(whole) => whole,
            None => Datum::Real(real(object)?),
        },
        Type::RUBY_T_FLOAT | Type::RUBY_T_RATIONAL => Datum::Real(real(object)?),
        Type::RUBY_T_COMPLEX => {
            Datum::Complex(real(vm::call(object, id!("real"), &[])?)?, real(vm::call(object, id!("imaginary"), &[])?)?)
        }
        _ if vm::same(object, crate::known::undef()) => Datum::Undef,
        _ => return Ok(None),
    }))
}

#[inline]
fn whole(number: i128) -> Option<Datum> {
    i64::try_from(number).map(Datum::Integer).or_else(|_| u64::try_from(number).map(Datum::Unsigned)).ok()
}

/// A Numeric as a double. Anything else is a `TypeError`.
#[inline]
pub fn real(number: Value) -> Result<f64> {
    vm::float(number).map_or_else(|| f64::try_convert(number), Ok)
}

pub fn object(datum: Datum) -> Value {
    let ruby = vm::ruby();
    match datum {
        Datum::Nil => ruby.qnil().as_value(),
        Datum::Undef => crate::known::undef(),
        Datum::Boolean(truth) => ruby.into_value(truth),
        Datum::Integer(number) => ruby.into_value(number),
        Datum::Unsigned(number) => ruby.into_value(number),
        Datum::Real(number) => ruby.into_value(number),
        Datum::Complex(real, imaginary) => vm::complex(real, imaginary),
    }
}

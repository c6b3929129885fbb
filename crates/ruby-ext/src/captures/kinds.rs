//! What kind of thing an object or a method is, in the frontend's terms.

use carray_jit::frontend::{Answer, Datum, Module, Native};
use magnus::{RArray, RString, Value, prelude::*};

use super::table::Table;
use crate::c_function::CFunction;
use crate::vm::{self, Id, Result, Type, id};
use crate::{known, numbers};

/// The instructions of a Proc or a Method, which stand for its code.
pub fn instructions(code: Value) -> Result<Option<Value>> {
    Ok(vm::present(vm::call(known::instruction_sequence(), id!("of"), &[code])?))
}

/// The answer for anything but an array, and the object whose address is in it, if one is.
#[inline]
pub fn of_object(object: Value) -> Result<(Answer, Option<Value>)> {
    let answer = match vm::type_of(object) {
        Type::RUBY_T_FIXNUM => Answer::Integer,
        Type::RUBY_T_FLOAT => Answer::Real,
        Type::RUBY_T_NIL => Answer::Nil,
        Type::RUBY_T_TRUE | Type::RUBY_T_FALSE => Answer::Boolean(object.to_bool()),
        Type::RUBY_T_BIGNUM | Type::RUBY_T_RATIONAL => match numbers::datum(object)? {
            Some(Datum::Integer(_)) => Answer::Integer,
            Some(Datum::Unsigned(_)) => Answer::Unsigned,
            _ => Answer::Exact,
        },
        Type::RUBY_T_COMPLEX => Answer::Complex,
        Type::RUBY_T_SYMBOL => Answer::Symbol,
        Type::RUBY_T_STRING => Answer::String,
        Type::RUBY_T_HASH => Answer::Hash,
        Type::RUBY_T_ARRAY => of_list(RArray::try_convert(object)?)?,
        Type::RUBY_T_CLASS | Type::RUBY_T_MODULE => return of_module(object),
        _ => return of_instance(object),
    };
    Ok((answer, None))
}

fn of_list(list: RArray) -> Result<Answer> {
    if let Some(table) = Table::new(list)
        && let Some(kind) = table.kind()?
    {
        return Ok(Answer::Table { kind, rank: table.shape.len() as u8 });
    }
    Ok(u32::try_from(list.len()).map_or(Answer::Opaque, Answer::List))
}

/// The modules whose functions the language has, by the names that it knows them by.
pub fn standard_modules() -> [(&'static str, Module, Value); 5] {
    let ruby = vm::ruby();
    [
        ("Math", Module::Math, ruby.module_math().as_value()),
        ("CArray", Module::CArray, known::array()),
        ("Array", Module::Array, ruby.class_array().as_value()),
        ("Complex", Module::Complex, ruby.class_complex().as_value()),
        ("Float", Module::Float, ruby.class_float().as_value()),
    ]
}

fn of_module(module: Value) -> Result<(Answer, Option<Value>)> {
    if let Some((_, standard, _)) = standard_modules().into_iter().find(|&(.., known)| vm::same(known, module)) {
        return Ok((Answer::Module(standard), None));
    }
    let exception = vm::ruby().exception_exception().as_value();
    Ok(match vm::call(exception, id!(">="), &[module])?.to_bool() {
        true => (Answer::ExceptionClass(vm::address(module)), Some(module)),
        false => (Answer::Object, None),
    })
}

fn of_instance(object: Value) -> Result<(Answer, Option<Value>)> {
    let ruby = vm::ruby();
    if vm::is_a(object, ruby.class_proc()) {
        let code = instructions(object)?;
        return Ok((code.map_or(Answer::Opaque, |code| Answer::Proc(vm::address(code))), code));
    }
    if vm::is_a(object, ruby.class_method()) {
        return of_method(object, Id::of_symbol(vm::call(object, id!("name"), &[])?)?, Answer::Undefined);
    }
    let answer = if let Some(function) = CFunction::of(object) {
        Answer::Function(function.identity())
    } else if vm::is_a(object, ruby.class_range()) {
        Answer::Range { exclusive: vm::sequence(object)?.is_some_and(|range| range.exclusive) }
    } else if vm::is_a(object, known::generator()) {
        Answer::Generator
    } else if vm::same(object, known::undef()) {
        Answer::Undef
    } else {
        Answer::Object
    };
    Ok((answer, None))
}

/// The answer for the Method that was found under `name`, and the object whose address is in it, if one is.
pub fn of_method(method: Value, name: Id, expected: Answer) -> Result<(Answer, Option<Value>)> {
    let Some(code) = instructions(method)? else { return Ok((Answer::Native(native(method, name)?), None)) };
    if expected == Answer::Method(vm::address(code)) {
        return Ok((expected, Some(code)));
    }
    // Some of Ruby's own methods are written in Ruby, and more with each version.
    let path = RString::try_convert(vm::call(code, id!("path"), &[])?)?;
    Ok(match vm::with_bytes(path, |path| path.starts_with(b"<internal:")) {
        true => (Answer::Native(Native::Other), None),
        false => (Answer::Method(vm::address(code)), Some(code)),
    })
}

fn native(method: Value, name: Id) -> Result<Native> {
    let ruby = vm::ruby();
    let ask = |question| vm::call(method, question, &[]);
    let original = ask(id!("original_name"))?;
    let is_alias = !vm::same(original, name.symbol());
    let arity = vm::integer(ask(id!("arity"))?);
    // Of the methods with no instructions, only attributes know where they were defined.
    if !ask(id!("source_location"))?.is_nil() {
        return Ok(match (arity, is_alias) {
            (Some(0), false) => Native::Reader,
            (Some(0), true) => Native::Getter,
            (Some(1), false) => Native::Writer,
            _ => Native::Other,
        });
    }
    let (owner, math) = (ask(id!("owner"))?, ruby.module_math().as_value());
    if vm::same(owner, math) || vm::method_class(math).is_some_and(|singleton| vm::same(owner, singleton)) {
        return Ok(if is_alias { Native::Other } else { Native::Math });
    }
    let receiver = ask(id!("receiver"))?;
    if arity == Some(0) && (vm::is_a(receiver, ruby.class_struct()) || vm::is_a(receiver, known::data())) {
        let members = vm::call(receiver.class().as_value(), id!("members"), &[])?;
        if vm::call(members, id!("include?"), &[original])?.to_bool() {
            return Ok(Native::Getter);
        }
    }
    Ok(Native::Other)
}

//! Calls a C function from Ruby: converts its arguments as C would, and its result back.

use carray_jit::CFunction;
use carray_jit::frontend::{Datum, Part};
use carray_jit::ir::Element;
use carray_jit::ir::prototype::{CType, Parameter};
use magnus::{Value, prelude::*};
use smallvec::SmallVec;

use crate::arrays::{Arrays, Probed, Usage};
use crate::vm::{self, Result, Roots, Type, id};
use crate::{errors, known, numbers};

type Words = SmallVec<[u64; 8]>;

pub fn call(function: &CFunction, arguments: &[Value], exceptions: &[(String, Value)]) -> Result<Value> {
    let prototype = function.prototype();
    if arguments.len() != prototype.parameters.len() {
        return Err(errors::wrong_count(arguments.len(), prototype.parameters.len()));
    }
    let is_complex = |ty: &CType| !ty.is_pointer && ty.element.is_some_and(Element::is_complex);
    let mut types = prototype.parameters.iter().map(|parameter| &parameter.ty).chain([&prototype.result]);
    if function.address().is_some() && types.any(is_complex) {
        return Err(errors::unsupported(format!("`{prototype}` has a complex by value, so call it from a kernel")));
    }
    let run = |words: &[u64]| {
        // SAFETY: the words are as the prototype says. What its pointers reach is trusted, as in C.
        let work = |host: &dyn carray_jit::Host| unsafe { function.call(words, host) };
        let results = if function.address().is_some() { vm::supervise_foreign(work) } else { vm::supervise(work) };
        Ok(result(&prototype.result, &results?.map_err(|error| errors::engine(error, exceptions))?))
    };
    let (mut words, mut pointers) = (Words::new(), SmallVec::<[_; 4]>::new());
    for (parameter, &argument) in prototype.parameters.iter().zip(arguments) {
        match parameter.ty {
            CType { is_pointer: false, element: Some(element), .. } => push_number(&mut words, element, argument)?,
            _ => {
                let address = address(argument)?;
                pointers.extend(address.is_none().then_some((words.len(), parameter, argument)));
                words.push(address.unwrap_or_default());
            }
        }
    }
    if pointers.is_empty() { run(&words) } else { with_arrays(&pointers, words, run) }
}

/// An address that was given as one: nil, an Integer or a `Fiddle::Pointer`.
pub fn address(object: Value) -> Result<Option<u64>> {
    let is_pointer =
        || known::at_path("Fiddle::Pointer").map(|class| class.is_some_and(|class| vm::is_a(object, class)));
    match vm::type_of(object) {
        Type::RUBY_T_NIL => Ok(Some(0)),
        Type::RUBY_T_FIXNUM | Type::RUBY_T_BIGNUM => Ok(Some(vm::low_bits(object) as u64)),
        Type::RUBY_T_DATA if !vm::is_a(object, known::array()) && is_pointer()? => {
            address(vm::call(object, id!("to_i"), &[])?)
        }
        _ => Ok(None),
    }
}

#[inline]
fn push_number(words: &mut Words, element: Element, argument: Value) -> Result<()> {
    let datum =
        numbers::datum(argument)?.filter(|datum| !matches!(datum, Datum::Nil | Datum::Undef | Datum::Boolean(_)));
    let datum = datum.filter(|datum| element.is_complex() || !matches!(datum, Datum::Complex(..)));
    let datum = datum
        .ok_or_else(|| errors::wrong_type(format!("{} cannot be converted to {}", argument.class(), element.name())))?;
    if element.is_integer() {
        let bits = match datum {
            Datum::Real(_) => vm::low_bits(magnus::Integer::try_convert(argument)?.as_value()) as u64,
            _ => Part::Integer.bits(datum),
        };
        words.push(element.scalar().unsigned(bits));
        return Ok(());
    }
    let imaginary = if let Datum::Complex(_, imaginary) = datum { imaginary.to_bits() } else { 0 };
    let parts = [Part::Real.bits(datum), imaginary].into_iter().take(element.parts());
    let single = element.scalar().bytes() == 4;
    words.extend(parts.map(|bits| if single { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }));
    Ok(())
}

#[inline]
fn result(ty: &CType, words: &[u64]) -> Value {
    let real = |element: Element, part: usize| match element.scalar().bytes() {
        4 => f32::from_bits(words[part] as u32).into(),
        _ => f64::from_bits(words[part]),
    };
    numbers::object(match ty.element {
        _ if ty.is_pointer => Datum::Unsigned(words[0]),
        None => Datum::Nil,
        Some(element) if element.is_complex() => Datum::Complex(real(element, 0), real(element, 1)),
        Some(element) if element.is_real() => Datum::Real(real(element, 0)),
        Some(element) if element.is_unsigned() => Datum::Unsigned(element.scalar().unsigned(words[0])),
        Some(element) => Datum::Integer(element.scalar().canonical(words[0]) as i64),
    })
}

/// Runs with the address of an array in each of the words that `pointers` names.
fn with_arrays(
    pointers: &[(usize, &Parameter, Value)],
    mut words: Words,
    run: impl FnOnce(&[u64]) -> Result<Value>,
) -> Result<Value> {
    let (mut arrays, mut roots, mut usages, mut positions) =
        (Arrays::default(), Roots::default(), Vec::new(), Words::new());
    for &(_, parameter, argument) in pointers {
        let usage = usage(parameter, argument, &mut arrays, &mut roots)?;
        positions.push(usage.array as u64);
        match usages.get_mut(usage.array) {
            Some(Usage { purpose, .. }) => purpose.written |= usage.purpose.written,
            None => usages.push(usage),
        }
    }
    if usages.iter().any(|usage| usage.moved) {
        arrays.refuse_hidden_overlap(&usages)?;
    }
    arrays.transfer(&usages, |arrays| {
        for (&(word, ..), &array) in pointers.iter().zip(&positions) {
            words[word] = arrays[array as usize].cells.address.addr() as u64;
        }
        run(&words)
    })
}

fn usage<'a>(parameter: &'a Parameter, argument: Value, arrays: &mut Arrays, roots: &mut Roots) -> Result<Usage<'a>> {
    let (ty, name) = (&parameter.ty, parameter.name.as_deref().unwrap_or("an argument"));
    let refused = |problem: &str| Err(errors::unsupported(format!("the array given to `{ty}` {problem}")));
    let position = match arrays.probe(roots.keep(argument))? {
        Probed::Array(position) => position,
        Probed::NotNumeric => return refused("does not hold numbers"),
        Probed::Other => {
            return Err(errors::wrong_type(format!(
                "`{ty}` takes an array or an address, and got {}",
                argument.class()
            )));
        }
    };
    let (array, cells) = (&arrays[position], &arrays[position].cells);
    let moved = !array.is_in_place() || !cells.is_row_major();
    match *ty {
        CType { element: Some(element), .. } if element != cells.element => {
            refused(&format!("is {}, and has to be {}", cells.element.name(), element.name()))
        }
        CType { length: Some(length), .. } if length > cells.count() as u64 => {
            refused(&format!("has {} cells, and needs {length}", cells.count()))
        }
        _ if array.masked => refused("has a mask, which C cannot see; pass its `strip_mask(fill)`"),
        CType { is_const: false, .. } if array.read_only => Err(errors::read_only(name)),
        _ if moved && !array.is_carray() => Err(errors::not_contiguous(name)),
        _ => {
            let mut usage = Usage {
                array: position,
                name,
                moved,
                ranges: if moved { cells.whole() } else { Vec::new() },
                ..Usage::default()
            };
            usage.purpose.written = !ty.is_const;
            Ok(usage)
        }
    }
}

//! Reading and storing through keys.

use carray_jit::ir::Element;
use magnus::{Error, IntoValue, RArray, RClass, Value, method, prelude::*};

use super::lazy::store_array;
use crate::embedded::cells::{Number, Start, View, show_shape};
use crate::embedded::errors::{Result, argument_error, data_type_error, range_error, ruby, type_error};
use crate::embedded::keys::{Subscripts, select};
use crate::embedded::object::Array;
use crate::embedded::values::{self, cell_value, items};

pub fn define(class: RClass) -> Result<()> {
    class.define_method("[]", method!(fetch, -1))?;
    class.define_method("[]=", method!(store_at, -1))?;
    class.define_method("fill", method!(fill, 1))?;
    class.define_method("mask=", method!(store_mask, 1))?;
    class.define_private_method("fill_sequence", method!(fill_sequence, 2))
}

fn fetch(array: Array, keys: &[Value]) -> Result<Value> {
    match Subscripts::of(array, keys)? {
        Some(subscripts) => array.get(|layout| subscripts.locate(layout)).map(cell_value),
        None => Ok(array.child(select(&array, keys)?).into_value_with(&ruby())),
    }
}

fn store_at(array: Array, arguments: &[Value]) -> Result<Value> {
    let (&value, keys) = arguments.split_last().ok_or_else(|| argument_error("`[]=` needs a value"))?;
    array.writable()?;
    let subscripts = Subscripts::of(array, keys)?;
    match (subscripts, values::number(value)?) {
        (Some(subscripts), Some(number)) => array.set(|layout| subscripts.locate(layout), Some(number))?,
        _ => store(array, &select(&array, keys)?, value)?,
    }
    Ok(value)
}

fn fill(array: Array, value: Value) -> Result<Array> {
    array.writable()?.fill(values::cell(value, array.element())?).map(|()| array)
}

fn store_mask(array: Array, value: Value) -> Result<Value> {
    array.writable()?;
    if array.existing_mask().is_none() {
        // A value that cannot be stored must not leave a mask behind.
        let trial = Array::of(value).is_some() || RArray::from_value(value).is_some();
        store(
            array,
            &View::entity(Element::Bool, if trial { array.shape() } else { &[1] }, Start::Unspecified)?,
            value,
        )?;
    }
    store(array, &View::bare(array.made_mask()?), value).map(|()| value)
}

/// Stores a number, UNDEF, a Ruby Array or an array over the whole of a view of `owner`.
fn store(owner: Array, target: &View, value: Value) -> Result<()> {
    match (Array::of(value), RArray::from_value(value)) {
        (Some(source), _) if !source.is_scalar() => store_array(owner, target, source),
        (_, Some(list)) => target.assign(&from_list(target, list)?),
        _ => target.fill(values::cell(value, target.element())?),
    }
}

/// What the target will hold once a Ruby Array is stored over it.
fn from_list(target: &View, list: RArray) -> Result<View> {
    let is_nested = items(list).next().and_then(RArray::from_value).is_some();
    let (flat, width) = ([target.count()], target.element().bytes());
    let shape = if is_nested { target.shape() } else { &flat };
    let source = View::entity(target.element(), &flat, Start::Unspecified)?;
    let misfit = || {
        argument_error(format!(
            "the Array is neither nested to the shape {} nor flat with its cells",
            show_shape(target.shape())
        ))
    };
    let mut position = 0;
    each_leaf(list.as_value(), shape, &misfit, &mut |value| {
        let cell = values::cell(value, target.element())?;
        if cell.is_none() {
            let mut kept = [0; 16];
            target.values.read(position, &mut kept[..width])?;
            source.values.write(position, &kept[..width])?;
        }
        source.set(|layout| layout.locate(position as isize), cell)?;
        position += 1;
        Ok(())
    })?;
    Ok(source)
}

fn each_leaf(
    value: Value,
    shape: &[usize],
    misfit: &dyn Fn() -> Error,
    visit: &mut dyn FnMut(Value) -> Result<()>,
) -> Result<()> {
    match (RArray::from_value(value), shape.split_first()) {
        (None, None) => visit(value),
        (Some(list), Some((&length, inner))) if list.len() == length => {
            items(list).try_for_each(|item| each_leaf(item, inner, misfit, visit))
        }
        _ => Err(misfit()),
    }
}

fn fill_sequence(array: Array, start: Value, step: Value) -> Result<Array> {
    let element = array.writable()?.element();
    if element == Element::Bool {
        return Err(data_type_error("a boolean array has no sequence"));
    }
    let term = |value: Value| match values::number(value)? {
        None | Some(Number::Boolean(_)) => {
            Err(type_error(format!("a sequence is of numbers, not {}", value.inspect())))
        }
        Some(Number::Complex(_, imaginary)) if imaginary != 0.0 && !element.is_complex() => {
            Err(range_error(format!("{} does not fit {}", value.inspect(), element.name())))
        }
        Some(number) => Ok(number),
    };
    match (term(start)?, term(step)?) {
        (Number::Integer(start), Number::Integer(step)) if element.is_integer() => {
            array.generate(Element::I64, |i| {
                Ok([(start as u64).wrapping_add((step as u64).wrapping_mul(i as u64)), 0])
            })?;
        }
        (start, step) => {
            let (start, step) = (start.parts(), step.parts());
            let part = |i: usize, part: usize| (i as f64).mul_add(step[part], start[part]).to_bits();
            if element.is_complex() {
                array.generate(Element::C128, |i| Ok([part(i, 0), part(i, 1)]))?;
            } else {
                array.generate(Element::F64, |i| Ok([part(i, 0), 0]))?;
            }
        }
    }
    Ok(array)
}

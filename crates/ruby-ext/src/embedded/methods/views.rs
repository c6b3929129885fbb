//! Other ways to look at an array's cells.

use magnus::{IntoValue, RClass, Value, method, prelude::*};

use crate::embedded::cells::{Cell, Pick, Shape, Start, View};
use crate::embedded::errors::{Result, argument_error, ruby};
use crate::embedded::object::{Array, Contents, Kind};
use crate::embedded::values::{self, DataType, integer, items};

pub fn define(class: RClass) -> Result<()> {
    class.define_method("value", method!(|array: Array| array.child(View::bare(&array.values)), 0))?;
    class.define_method("mask", method!(mask, 0))?;
    class.define_method("reshape", method!(reshape, -1))?;
    class.define_method("flatten", method!(|array: Array| array.flattened().map(|view| array.child(view)), 0))?;
    class.define_method("transpose", method!(transpose, -1))?;
    class.define_method("reverse", method!(|array: Array| array.reversed().map(|view| array.child(view)), 0))?;
    class.define_method("broadcast_to", method!(broadcast_to, -1))?;
    class.define_method("real", method!(real, 0))?;
    class.define_method("imag", method!(imag, 0))?;
    class.define_method("roll", method!(roll, -1))?;
    class.define_method("as_type", method!(as_type, 1))?;
    class.define_private_method("refer_view", method!(refer, 3))?;
    class.define_private_method("shift_view", method!(shift, 2))
}

fn mask(array: Array) -> Value {
    match array.existing_mask() {
        Some(mask) => array.child(View::bare(mask)).into_value_with(&ruby()),
        None => ruby().into_value(0),
    }
}

fn whole_number(value: Value) -> Result<i128> {
    integer(value).ok_or_else(|| argument_error(format!("{} is not an Integer", value.inspect())))
}

fn length(value: Value) -> Result<usize> {
    whole_number(value).and_then(|_| values::length(value))
}

fn reshape(array: Array, lengths: &[Value]) -> Result<Contents> {
    let open = lengths.iter().position(|&length| integer(length) == Some(-1));
    let given = lengths.iter().enumerate().map(|(axis, &value)| if Some(axis) == open { Ok(1) } else { length(value) });
    let mut shape = given.collect::<Result<Shape>>()?;
    if let Some(open) = open {
        let others = shape.iter().fold(1, |cells: usize, &length| cells.saturating_mul(length));
        shape[open] =
            array.count().checked_div(others).ok_or_else(|| argument_error("-1 cannot be inferred beside 0"))?;
    }
    array.reshaped(&shape).map(|view| array.child(view))
}

fn transpose(array: Array, axes: &[Value]) -> Result<Contents> {
    let rank = array.shape().len();
    let order: Shape = match axes {
        [] => (0..rank).rev().collect(),
        _ => axes.iter().map(|&axis| values::axis(axis, rank)).collect::<Result<_>>()?,
    };
    if order.len() != rank || (0..rank).any(|axis| !order.contains(&axis)) {
        return Err(argument_error(format!("a transpose names each of the {rank} axes once")));
    }
    array.transposed(&order).map(|view| array.child(view))
}

fn broadcast_to(array: Array, lengths: &[Value]) -> Result<Contents> {
    let shape = lengths.iter().copied().map(length).collect::<Result<Shape>>()?;
    let view = if array.is_scalar() { array.repeated(&shape) } else { array.stretched(&shape) }?;
    Ok(array.child(view).locked_if(true))
}

fn real(array: Array) -> Result<Contents> {
    Ok(array.child(if array.element().is_complex() { array.part(0)? } else { View::clone(&array) }))
}

fn imag(array: Array) -> Result<Contents> {
    if array.element().is_complex() {
        return array.part(1).map(|view| array.child(view));
    }
    View::entity(array.element(), array.shape(), Start::Zeroed).map(Contents::entity)
}

fn as_type(array: Array, DataType(element): DataType) -> Result<Contents> {
    array.converted(element).map(|view| array.child(view))
}

fn refer(array: Array, DataType(element): DataType, shape: Value, offset: Value) -> Result<Contents> {
    let list = magnus::RArray::from_value(shape).ok_or_else(|| argument_error("a shape is an Array"))?;
    let shape = items(list).map(length).collect::<Result<Shape>>()?;
    let first = usize::try_from(whole_number(offset)?).map_err(|_| argument_error("an offset cannot be negative"))?;
    array.referred(element, &shape, first).map(|view| array.child(view))
}

/// A pick for each axis, from its count and its length.
fn picks(array: Array, counts: &[Value], pick: impl Fn(Value, i128) -> Result<Pick>) -> Result<Vec<Pick>> {
    let rank = array.shape().len();
    if counts.len() != rank {
        return Err(argument_error(format!("an array of rank {rank} takes {rank} counts, not {}", counts.len())));
    }
    counts.iter().zip(array.shape()).map(|(&count, &length)| pick(count, length as i128)).collect()
}

fn roll(array: Array, counts: &[Value]) -> Result<Contents> {
    let picks = picks(array, counts, |count, length| {
        whole_number(count)?;
        Ok(Pick::Rolled(count.funcall("%", (length.max(1) as i64,))?))
    })?;
    array.selected(picks, Some(Cell::default())).map(|view| array.child(view))
}

fn shift(array: Array, counts: magnus::RArray, fill: Value) -> Result<Contents> {
    let counts: smallvec::SmallVec<[Value; 17]> = items(counts).take(17).collect();
    let picks =
        picks(array, &counts, |count, length| Ok(Pick::Shifted(whole_number(count)?.clamp(-length, length) as isize)))?;
    let fill = values::cell(fill, array.element())?.map(|number| number.encode(array.element())).transpose()?;
    array.selected(picks, fill).map(|view| array.child(view).of_kind(Kind::Shifted))
}

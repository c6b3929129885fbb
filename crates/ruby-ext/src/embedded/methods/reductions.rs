//! Folds, `where` and `sort`.

use carray_jit::expression::Fold;
use carray_jit::ir::{Element, Extreme};
use magnus::{IntoValue, RArray, RClass, Value, method, prelude::*};

use super::lazy::evaluated;
use crate::embedded::cells::{Cell, Layout, Number, Pick, Shape, Start, View, reserve};
use crate::embedded::compute::{fold_all, fold_axes};
use crate::embedded::errors::{Result, argument_error, data_type_error};
use crate::embedded::object::{Array, Contents};
use crate::embedded::values::{self, cell_value, items};
use crate::vm::ruby;

macro_rules! folds {
    ($class:ident: $($name:literal $fold:expr,)*) => {$(
        $class.define_private_method($name, method!(|array, axis, keep| reduce($fold, array, axis, keep), 2))?;
    )*};
}

pub fn define(class: RClass) -> Result<()> {
    folds! { class:
        "fold_sum" Fold::Sum,
        "fold_product" Fold::Product,
        "fold_min" Fold::Extreme(Extreme::Min),
        "fold_max" Fold::Extreme(Extreme::Max),
    }
    class.define_method("where", method!(positions, 0))?;
    class.define_private_method("sorted_view", method!(sorted, 1))
}

fn axes(axis: Value, rank: usize) -> Result<Shape> {
    let axes: Shape = match RArray::from_value(axis) {
        Some(list) => items(list).map(|axis| values::axis(axis, rank)).collect::<Result<_>>()?,
        None if axis.is_nil() => (0..rank).collect(),
        None => [values::axis(axis, rank)?][..].into(),
    };
    if axes.is_empty() || (1..axes.len()).any(|position| axes[..position].contains(&axes[position])) {
        return Err(argument_error("`axis:` names at least one axis, and none twice"));
    }
    Ok(axes)
}

fn reduce(fold: Fold, array: Array, axis: Value, keep_axis: bool) -> Result<Value> {
    let folded = axes(axis, array.shape().len())?;
    let cells = if axis.is_nil() { None } else { evaluated(array)? };
    let cells = cells.as_ref().unwrap_or(&array);
    let mut out = match (folded.len() == cells.shape().len(), keep_axis) {
        (true, false) => return fold_all(fold, cells).map(cell_value),
        (true, true) => View::single(fold.result(cells.element()).unwrap_or(cells.element()), fold_all(fold, cells)?)?,
        (false, _) => fold_axes(fold, cells, &folded)?,
    };
    if keep_axis {
        let length = |(axis, &length)| if folded.contains(&axis) { 1 } else { length };
        out = out.reshaped(&cells.shape().iter().enumerate().map(length).collect::<Shape>())?;
    }
    Ok(Contents::entity(out).into_value_with(&ruby()))
}

fn positions(array: Array) -> Result<Contents> {
    let positions = array.nonzero_positions()?;
    let out = View::entity(Element::I64, &[positions.len()], Start::Unspecified)?;
    out.generate(Element::I64, |index| Ok([positions[index] as u64, 0]))?;
    Ok(Contents::entity(out))
}

/// A number whose order is the cell's. NaN comes after every number, and a missing cell after that.
fn rank(cell: Option<Number>, element: Element) -> (u64, bool) {
    const SIGN: u64 = 1 << 63;
    let order = match cell {
        None => u64::MAX,
        Some(Number::Integer(integer)) => integer as u64 ^ if element.is_unsigned() { 0 } else { SIGN },
        Some(number) => match number.parts()[0] + 0.0 {
            real if real.is_nan() => u64::MAX,
            real if real < 0.0 => !real.to_bits(),
            real => real.to_bits() | SIGN,
        },
    };
    (order, cell.is_none())
}

/// A view whose positions were in order when it was made. Equal cells keep theirs.
fn sorted(array: Array, axis: Value) -> Result<Contents> {
    const MISSING: u64 = 1 << 63;
    if array.element().is_complex() {
        return Err(data_type_error("complex arrays have no order"));
    }
    let flat = [array.count()];
    let (shape, axis) =
        if axis.is_nil() { (&flat[..], 0) } else { (array.shape(), values::axis(axis, array.shape().len())?) };
    let (mut keys, mut positions, mut line) = (Vec::new(), Vec::new(), Vec::new());
    reserve(&mut keys, flat[0])
        .and(reserve(&mut positions, flat[0]))
        .and(reserve(&mut line, shape[axis].min(flat[0])))?;
    array.each(|cell| {
        let (order, missing) = rank(cell, array.element());
        keys.push(u128::from(order) << 64 | u128::from(keys.len() as u64 | if missing { MISSING } else { 0 }));
        Ok(())
    })?;
    positions.resize(flat[0], 0);
    let mut starts = Layout::row_major(shape, 1);
    let (length, stride) = (std::mem::replace(&mut starts.shape[axis], 1), starts.strides[axis] as usize);
    for index in 0..flat[0].checked_div(length).unwrap_or(0) {
        let places = (starts.locate(index as isize) as usize..).step_by(stride).take(length);
        line.clear();
        line.extend(places.clone().map(|place| keys[place]));
        line.sort_unstable();
        places.zip(&line).for_each(|(place, &key)| positions[place] = (key as u64 & !MISSING) as isize);
    }
    let view = array.flattened()?.selected(vec![Pick::Listed(positions)], Some(Cell::default()))?;
    view.reshaped(shape).map(|view| array.child(view))
}

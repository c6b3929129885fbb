//! Lazy arrays, and handing their expressions to the evaluator.

use std::ffi::CStr;

use carray_jit::expression::{MaskRule, Operation};
use carray_jit::ir::Element;
use magnus::rb_sys::{AsRawId, FromRawValue};
use magnus::value::LazyId;
use magnus::{IntoValue, RArray, RClass, RString, Value, method, prelude::*};

use crate::embedded::cells::{Number, Start, View};
use crate::embedded::compute::{Step, Term};
use crate::embedded::errors::Result;
use crate::embedded::object::{Array, Contents, Kind};
use crate::embedded::values::{DataType, cell_value, fixnum};
use crate::vm::{self, id, ruby};

/// Smaller expressions do not repay a kernel of their own.
const FEWEST_EVALUATED: usize = 10_000;

pub fn define(class: RClass) -> Result<()> {
    class.define_method("lazy", method!(lazy, 0))?;
    class.define_private_method("lazy?", method!(|array: Array| array.contents.kind == Kind::Lazy, 0))?;
    class.define_private_method("fusion_steps", method!(fusion_steps, 0))
}

fn lazy(array: Array) -> Value {
    if array.contents.kind == Kind::Lazy || array.is_scalar() {
        return array.value;
    }
    array.child(View::clone(&array)).of_kind(Kind::Lazy).locked_if(true).into_value_with(&ruby())
}

/// The path, the first line and the last of the block that `CArray.fuse` is running on this fiber, or nil.
#[inline]
fn fused_lines() -> Value {
    static KEY: LazyId = LazyId::new("carray_fused_lines");
    let key = LazyId::get_inner_with(&KEY, &ruby()).as_raw();
    // SAFETY: it only looks a name up in the current fiber's table.
    unsafe { Value::from_raw(rb_sys::rb_thread_local_aref(rb_sys::rb_thread_current(), key)) }
}

/// Whether the Ruby code that called the running method is in the block of a `CArray.fuse` that this fiber is running.
#[inline]
pub fn is_fusing() -> bool {
    let Some(lines) = RArray::from_value(fused_lines()) else { return false };
    // SAFETY: both only read the current frame. The name is null or a C string that lasts while that frame does.
    let (file, line) =
        unsafe { (rb_sys::rb_sourcefile().as_ref().map(|name| CStr::from_ptr(name)), rb_sys::rb_sourceline()) };
    let is_file = |path| vm::with_bytes(path, |path| file.map(CStr::to_bytes) == Some(path));
    let [first, last] = [1, 2].map(|position| fixnum(vm::item(lines, position)));
    RString::from_value(vm::item(lines, 0)).is_some_and(is_file) && (first..=last).contains(&Some(line.into()))
}

fn is_evaluable(array: Array) -> bool {
    array.formula().is_some() && array.count() >= FEWEST_EVALUATED
}

fn evaluate(expression: Array, out: Value) -> Result<bool> {
    vm::call(expression.value, id!("evaluate_into"), &[out]).map(|done| done.to_bool())
}

/// A new entity with the cells of an expression, if the evaluator computes them.
#[inline]
pub fn evaluated(array: Array) -> Result<Option<View>> {
    if !is_evaluable(array) {
        return Ok(None);
    }
    let out = View::entity(array.element(), array.shape(), Start::Unspecified)?;
    Ok(evaluate(array, Contents::entity(out.clone()).into_value_with(&ruby()))?.then_some(out))
}

/// Stores an array over `target`, which is a view of `owner`. An expression goes straight there if it can.
pub fn store_array(owner: Array, target: &View, source: Array) -> Result<()> {
    let suits = target.element() == source.element() && target.shape() == source.shape() && target.mask.is_some();
    let is_clear = |step: &Step| match *step {
        Step::Leaf(leaf) => !leaf.may_overlap(target) || leaf.is_same_memory(target),
        _ => true,
    };
    let steps = source.formula().filter(|_| suits && is_evaluable(source)).map(|formula| formula.steps());
    if steps.is_none_or(|steps| target.values.needs_check() || !steps.iter().all(is_clear)) {
        return target.assign(evaluated(source)?.as_ref().unwrap_or(&source));
    }
    let is_masked = source.existing_mask().is_some();
    let out = if owner.is_same_memory(target) { owner.value } else { ruby().into_value(owner.child(target.clone())) };
    match evaluate(source, out)? {
        true if is_masked => Ok(()),
        true => target.reveal(),
        false => target.assign(&source),
    }
}

/// The expression's nodes as Arrays, from which Ruby makes the plan.
fn fusion_steps(expression: Array) -> Result<RArray> {
    let (ruby, shape) = (ruby(), expression.shape());
    let rows = ruby.ary_new();
    for step in expression.formula().map(|formula| formula.steps()).unwrap_or_default() {
        let leaf = |array: Value| ruby.into_value((ruby.sym_new("leaf"), array));
        rows.push(match step {
            Step::Leaf(array) if array.shape() != shape => {
                leaf(ruby.into_value(array.child(array.stretched(shape)?).locked_if(true)))
            }
            Step::Leaf(array) => shifted_row(array).unwrap_or_else(|| leaf(array.value)),
            Step::Single(term, element, is_first) => {
                let one = term.entity(element)?;
                if one.existing_mask().is_some() || (is_first && matches!(term, Term::Number(_))) {
                    let owner = Array::try_convert(ruby.into_value(Contents::entity(one)))?;
                    leaf(ruby.into_value(owner.child(owner.repeated(shape)?).locked_if(true)))
                } else {
                    ruby.into_value((ruby.sym_new("const"), cell_value(one.first()?), DataType(element)))
                }
            }
            Step::Apply(operation, element, _) => operation_row(operation, element, step.operands()),
        })?;
    }
    Ok(rows)
}

fn shifted_row(array: Array) -> Option<Value> {
    let parent = array.parent().filter(|_| array.contents.kind == Kind::Shifted)?.behind_lazy();
    let (counts, fill) = array.shift()?;
    let ruby = ruby();
    let offsets = ruby.ary_from_iter(counts.into_iter().map(|count| -count));
    let fill = cell_value(fill.map(|cell| Number::decode(array.element(), &cell)));
    Some(ruby.into_value((ruby.sym_new("shifted"), parent, offsets, fill)))
}

fn operation_row(operation: Operation, element: Element, operands: &[usize]) -> Value {
    let ruby = ruby();
    let name = match operation {
        Operation::CAST => ruby.sym_new(format!("cast_{}", element.name())),
        _ => ruby.sym_new(operation.name()),
    };
    let rule = if operands.len() == 1 { "pass" } else { MaskRule::of(operation, element).name() };
    let (kind, operands) = (ruby.sym_new(operation.kind().name()), ruby.ary_from_iter(operands.iter().copied()));
    ruby.into_value((kind, name, DataType(element), operands, ruby.sym_new(rule), operation.divisor(element).is_some()))
}

//! Runs the plan of a `CArray.fuse` expression, which `CArray::JIT::Evaluator` has laid out as rows.
//!
//! Whatever is not known here is an `ArgumentError` or a `TypeError`, raised before `out` is touched, on which the
//! evaluator declines.

use carray_jit::expression::{Expression, Input, MaskRule, Masked, Node, Operation, Words};
use carray_jit::frontend::Datum;
use carray_jit::ir::Element;
use carray_jit::{Host, Options};
use magnus::{Error, RArray, RModule, Symbol, Value, function, prelude::*};

use crate::arrays::Array;
use crate::vm::{self, Result, id};
use crate::{errors, numbers};

pub fn init(native: RModule) -> Result<()> {
    native.define_singleton_method("evaluate", function!(|rows, out| errors::guarded(|| evaluate(rows, out)), 2))
}

/// Runs an expression or a fold, which Ruby's interrupts can reach. `work` must not call Ruby.
#[inline]
pub fn supervised<T>(work: impl FnOnce(Options, &dyn Host) -> std::result::Result<T, carray_jit::Error>) -> Result<T> {
    errors::guarded(|| {
        vm::supervise(|host| work(Options::current(), host))?.map_err(|error| errors::engine(error, &[]))
    })
}

/// What a node takes when the expression runs.
enum Supply {
    Array(Array),
    Shifted(Array, Vec<i64>, Words),
    Constant(Words),
}

impl Supply {
    fn input(&self) -> Input<'_> {
        match self {
            Supply::Array(array) => Input::Array(planes(array)),
            Supply::Shifted(array, offsets, fill) => Input::Shifted { array: planes(array), offsets, fill: *fill },
            Supply::Constant(words) => Input::Constant(*words),
        }
    }
}

fn planes(array: &Array) -> Masked<'_> {
    Masked { values: array.raw(), mask: array.masked.then(|| array.raw_mask()) }
}

fn evaluate(rows: RArray, out: Value) -> Result<bool> {
    let (mut nodes, mut supplies) = (Vec::new(), Vec::new());
    for position in 0..rows.len() {
        let (node, supply) = read_row(RArray::try_convert(vm::item(rows, position))?)?;
        nodes.push(node);
        supplies.push(supply);
        compile_in_literal(&mut nodes, &mut supplies);
    }
    let out = Array::of(out)?;
    if nodes.last().is_none_or(|result| result.element() != out.cells.element) {
        return Ok(false);
    }
    let make = || Array::make(out.cells.element, &out.cells.lengths, false, out.masked);
    let aside = (!out.is_in_place()).then(make).transpose()?;
    let inputs: Vec<_> = supplies.iter().flatten().map(Supply::input).collect();
    let target = planes(aside.as_ref().unwrap_or(&out));
    let done = supervised(|options, host| {
        let Some(expression) = Expression::of(&nodes, out.masked)? else { return Ok(false) };
        // SAFETY: every array is in place and lent while it lives here, and the evaluator saw that `out` is writable.
        unsafe { expression.run(&inputs, target, options, host) }.map(|()| true)
    })?;
    if let Some(aside) = aside.filter(|_| done) {
        vm::call(out.object, id!("[]="), &[aside.object])?;
    }
    Ok(done)
}

/// Turns a constant operand of the last node into a literal, where that pays.
fn compile_in_literal(nodes: &mut [Node], supplies: &mut [Option<Supply>]) {
    let Some(&Node::Apply { operation, operands, .. }) = nodes.last() else { return };
    for (position, operand) in operands.into_iter().map(|operand| operand as usize).enumerate() {
        if let Some(Some(Supply::Constant(words))) = supplies.get(operand)
            && nodes[operand].element() == Element::I64
            && let Some(literal) = operation.literal(position, *words)
        {
            (nodes[operand], supplies[operand]) = (literal, None);
        }
    }
}

fn unknown() -> Error {
    errors::argument("the plan holds something that is not compiled")
}

fn read_row(row: RArray) -> Result<(Node, Option<Supply>)> {
    let name = |position| Symbol::try_convert(vm::item(row, position))?.name();
    let element = Element::from_name(&name(1)?).ok_or_else(unknown)?;
    Ok(match &*name(0)? {
        "const" => (Node::Constant(element), Some(Supply::Constant(constant(vm::item(row, 2), element)?))),
        "leaf" => {
            let array = leaf(vm::item(row, 2), element)?;
            (Node::Leaf { element, masked: array.masked }, Some(Supply::Array(array)))
        }
        "shifted" => {
            let (array, hides) = (leaf(vm::item(row, 2), element)?, vm::item(row, 4).to_bool());
            let fill = if hides { [0; 2] } else { constant(vm::item(row, 5), element)? };
            let node = Node::Shifted { element, masked: array.masked, hides };
            (node, Some(Supply::Shifted(array, row.entry(3)?, fill)))
        }
        _ => {
            let operands: Vec<u32> = row.entry(4)?;
            (applied(element, &name(2)?, &name(3)?, &operands, &name(5)?).ok_or_else(unknown)?, None)
        }
    })
}

fn applied(element: Element, kind: &str, name: &str, operands: &[u32], rule: &str) -> Option<Node> {
    let operation = match name.strip_prefix("cast_") {
        Some(target) => (target == element.name()).then_some(Operation::CAST),
        None => Operation::find(name).filter(|&operation| operation != Operation::CAST && operation.name() == name),
    };
    let operation =
        operation.filter(|operation| operation.kind().name() == kind && operation.kind().arity() == operands.len())?;
    let rules = [MaskRule::Union, MaskRule::of(operation, element)];
    let rule = if rule == "pass" { MaskRule::Union } else { rules.into_iter().find(|known| known.name() == rule)? };
    let operands = std::array::from_fn(|position| operands.get(position).copied().unwrap_or(0));
    Some(Node::Apply { operation, element, operands, rule })
}

/// The array in place, or else a copy of it.
fn leaf(object: Value, element: Element) -> Result<Array> {
    let mut array = Array::of(object)?;
    if !array.is_in_place() {
        array = Array::of(vm::call(object, id!("copy"), &[])?)?;
    }
    if array.is_in_place() && array.cells.element == element { Ok(array) } else { Err(unknown()) }
}

fn constant(value: Value, element: Element) -> Result<Words> {
    let bits = |real: f64| {
        if element.bytes() == 4 * element.parts() { (real as f32).to_bits().into() } else { real.to_bits() }
    };
    let is_float = element >= Element::F32;
    match numbers::datum(value)?.ok_or_else(unknown)? {
        Datum::Boolean(truth) if element == Element::Bool => Ok([truth.into(), 0]),
        Datum::Integer(number) if element.is_integer() => Ok([element.scalar().unsigned(number as u64), 0]),
        Datum::Unsigned(number) if element == Element::U64 => Ok([number, 0]),
        Datum::Integer(number) if is_float => Ok([bits(number as f64), 0]),
        Datum::Real(real) if is_float => Ok([bits(real), 0]),
        Datum::Complex(real, imaginary) if element.is_complex() => Ok([bits(real), bits(imaginary)]),
        _ => Err(unknown()),
    }
}

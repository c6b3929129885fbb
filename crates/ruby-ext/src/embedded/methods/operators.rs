//! Operators, comparisons, functions and casts.

use carray_jit::expression::Operation;
use carray_jit::ir::Element;
use magnus::{RClass, Value, function, method, prelude::*};

use super::lazy::{evaluated, is_fusing};
use crate::embedded::cells::Number;
use crate::embedded::compute::{Call, Formula, Source, Term, Typing, apply, result_type};
use crate::embedded::errors::{Result, argument_error, data_type_error, type_error};
use crate::embedded::object::{Array, Contents, Kind};
use crate::embedded::values::{DataType, is_name};

/// Defines a method for each row: its name, its operation in plans, and how it is typed.
macro_rules! operators {
    ($class:ident, $arity:tt $operands:tt: $($name:literal $operation:literal $typing:ident,)*) => {
        $(operators!(@one $class, $arity $operands, $name $operation $typing);)*
    };
    (@one $class:ident, $arity:tt ($($operand:ident),*), $name:literal $operation:literal $typing:ident) => {{
        fn run($($operand: Value),*) -> Result<Contents> {
            operate($name, const { Operation::named($operation) }, Typing::$typing, &[$(Term::of($operand)?),*])
        }
        $class.define_method($name, method!(run, $arity))?
    }};
}

pub fn define(class: RClass) -> Result<()> {
    operators! { class, 0 (x):
        "-@" "neg" Arithmetic, "~" "bit_neg" Common, "abs" "abs_i" Magnitude,
        "floor" "floor" Common, "ceil" "ceil" Common, "round" "round" Common,
        "sqrt" "sqrt" Function, "exp" "exp" Function, "log" "log" Function, "log10" "log10" Function,
        "sin" "sin" Function, "cos" "cos" Function, "tan" "tan" Function,
        "asin" "asin" Function, "acos" "acos" Function, "atan" "atan" Function,
        "sinh" "sinh" Function, "cosh" "cosh" Function, "tanh" "tanh" Function,
        "asinh" "asinh" Function, "acosh" "acosh" Function, "atanh" "atanh" Function,
    }
    operators! { class, 1 (x, y):
        "+" "add" Arithmetic, "-" "sub" Arithmetic, "*" "mul" Arithmetic, "/" "div" Arithmetic, "%" "mod" Arithmetic,
        "**" "power" Power, "<<" "bit_lshift" Arithmetic, ">>" "bit_rshift" Arithmetic,
        "&" "bit_and_i" Common, "|" "bit_or_i" Common, "^" "bit_xor_i" Common,
        "minimum" "minimum" Common, "maximum" "maximum" Common,
        "<" "lt" Comparison, "<=" "le" Comparison, ">" "gt" Comparison, ">=" "ge" Comparison,
        "lt" "lt" Comparison, "le" "le" Comparison, "gt" "gt" Comparison, "ge" "ge" Comparison,
        "eq" "eq" Comparison, "ne" "ne" Comparison,
    }
    operators! { class, 2 (x, y, z): "then_else" "select" Choice, }
    class.define_method("coerce", method!(coerce, 1))?;
    class.define_method("to_type", method!(to_type, 1))?;
    class.define_singleton_method("result_type", function!(common_type, -1))
}

#[inline(never)]
fn operate(name: &str, operation: Operation, typing: Typing, terms: &[Term]) -> Result<Contents> {
    let call = Call::new(name, operation, typing, terms)?;
    match &call.shape {
        None => Ok(Contents::new(call.run()?, Kind::Scalar)),
        Some(shape) if terms.iter().filter_map(|term| term.shaped()).any(Array::is_lazy) || is_fusing() => {
            let shape = shape.clone();
            Formula::new(call, shape).map(|(formula, view)| Contents::expression(formula, view))
        }
        Some(_) => call.run().map(Contents::entity),
    }
}

/// The number as a CScalar that operators still treat as a number.
fn coerce(array: Array, number: Value) -> Result<(Contents, Array)> {
    let term @ Term::Number(number) = Term::of(number)? else {
        return Err(type_error(format!("{} cannot be coerced into an array", number.class().inspect())));
    };
    let common = result_type([Term::Array(array), term].into_iter().filter_map(Term::claim)).unwrap_or(Element::F64);
    let is_integer = matches!(number, Number::Integer(_));
    let fitting =
        [common, Element::I64, Element::U64].into_iter().find(|&element| !is_integer || number.encode(element).is_ok());
    Ok((Contents::new(term.entity(fitting.unwrap_or(common))?, Kind::Coerced), array))
}

fn to_type(array: Array, DataType(element): DataType) -> Result<Contents> {
    let from = array.element();
    if element == Element::Bool && from >= Element::F32 {
        return Err(data_type_error(format!("only integers cast to boolean, not {}", from.name())));
    }
    let cells = evaluated(array)?;
    let cells = cells.as_ref().unwrap_or(&array);
    let mut cast = match element {
        Element::Bool => cells.converted(element)?.copy()?,
        _ => apply(Operation::CAST, element, &[(Source::of(cells)?, from)], cells.shape())?,
    };
    if cast.existing_mask().is_some() && cells.existing_mask().is_none() && cast.count_hidden()? == 0 {
        cast = cast.without_mask();
    }
    Ok(Contents::new(cast, if array.is_scalar() { Kind::Scalar } else { Kind::Entity }))
}

fn common_type(operands: &[Value]) -> Result<DataType> {
    let claim = |&operand: &Value| match is_name(operand) {
        true => DataType::try_convert(operand).map(|DataType(element)| Some((2, element))),
        false => Term::of(operand).map(Term::claim),
    };
    let claims = operands.iter().map(claim).collect::<Result<Vec<_>>>()?;
    result_type(claims.into_iter().flatten())
        .map(DataType)
        .ok_or_else(|| argument_error("no type, array or number is given"))
}

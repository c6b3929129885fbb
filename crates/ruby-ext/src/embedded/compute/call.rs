//! An operator and its operands, with the types that CArray's rules give them.

use carray_jit::expression::Operation;
use carray_jit::ir::Element;
use magnus::{Value, prelude::*};
use smallvec::SmallVec;

use super::{Source, apply};
use crate::embedded::cells::{Number, Shape, View, common_shape};
use crate::embedded::errors::{Result, argument_error, data_type_error, type_error};
use crate::embedded::known::known;
use crate::embedded::object::{Array, Kind};
use crate::embedded::values;
use crate::vm;

const IPOW: Operation = Operation::named("ipow");

#[derive(Clone, Copy)]
pub enum Term {
    Number(Number),
    Missing,
    Array(Array),
}

impl Term {
    #[inline]
    pub fn of(value: Value) -> Result<Term> {
        match Array::of(value) {
            Some(array) if array.contents.kind == Kind::Coerced => {
                Ok(array.first()?.map_or(Term::Missing, Term::Number))
            }
            Some(array) => Ok(Term::Array(array)),
            None if vm::same(value, known().undef()) => Ok(Term::Missing),
            None => values::number(value)?
                .map(Term::Number)
                .ok_or_else(|| type_error(format!("{} cannot be an operand of an array", value.class().inspect()))),
        }
    }

    /// The array, unless this pairs with any shape.
    #[inline]
    pub fn shaped(self) -> Option<Array> {
        match self {
            Term::Array(array) if !array.is_scalar() => Some(array),
            _ => None,
        }
    }

    /// Its type, and how strongly it holds to it: an array most, then a CScalar, then a number.
    #[inline]
    pub fn claim(self) -> Option<(u8, Element)> {
        match self {
            Term::Array(array) => Some((if array.is_scalar() { 1 } else { 2 }, array.element())),
            Term::Number(Number::Boolean(_)) => Some((0, Element::Bool)),
            Term::Number(Number::Integer(_) | Number::Huge(_)) => Some((0, Element::I64)),
            Term::Number(Number::Real(_)) => Some((0, Element::F64)),
            Term::Number(Number::Complex(..)) => Some((0, Element::C128)),
            Term::Missing => None,
        }
    }
}

/// The latest type among the strongest claims, unless a weaker one is of a higher kind.
#[inline]
pub fn result_type(claims: impl Iterator<Item = (u8, Element)> + Clone) -> Option<Element> {
    let kind =
        |element: Element| [Element::I8, Element::F32, Element::C64].iter().filter(|&&first| element >= first).count();
    claims.max_by_key(|&(strength, element)| (kind(element), strength, element)).map(|(_, element)| element)
}

/// How an operator's type follows from its operands'.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// Their common type.
    Common,
    /// Booleans count as int64.
    Arithmetic,
    /// As `Arithmetic`, but a float to an Integer is multiplied out.
    Power,
    /// Integers become float64.
    Function,
    /// That of a complex number is real.
    Magnitude,
    /// Booleans, from integers by value and from anything else in the common type.
    Comparison,
    /// The common type of the two branches.
    Choice,
}

#[derive(Clone)]
pub struct Call {
    pub operation: Operation,
    pub element: Element,
    /// Each with the type to which it is converted.
    pub operands: SmallVec<[(Term, Element); 3]>,
    /// `None` if no operand has one.
    pub shape: Option<Shape>,
}

impl Call {
    /// `name` is the method's, for messages.
    #[inline]
    pub fn new(name: &str, operation: Operation, typing: Typing, terms: &[Term]) -> Result<Call> {
        let typed = if typing == Typing::Choice { &terms[1..] } else { terms };
        let common = match (result_type(typed.iter().filter_map(|term| term.claim())).unwrap_or(Element::F64), typing) {
            (Element::Bool, Typing::Arithmetic | Typing::Power) => Element::I64,
            (element, Typing::Function) if element.is_integer() => Element::F64,
            (element, _) => element,
        };
        if !operation.takes(common) {
            return Err(data_type_error(format!("{} arrays have no `{name}`", common.name())));
        }
        let mut call = Call { operation, element: common, operands: SmallVec::new(), shape: shape_of(terms)? };
        terms.iter().for_each(|&term| call.operands.push((term, common)));
        match (typing, terms) {
            (Typing::Power, &[_, Term::Number(Number::Integer(_))]) if common >= Element::F32 => {
                (call.operation, call.operands[1].1) = (IPOW, Element::I64);
            }
            (Typing::Magnitude, _) if common.is_complex() => call.element = Element::storing(common.scalar()),
            (Typing::Comparison, _) => call.compare(common),
            (Typing::Choice, &[condition, ..])
                if condition.claim().is_none_or(|(_, element)| element != Element::Bool) =>
            {
                return Err(argument_error("the receiver of `then_else` is a boolean array"));
            }
            _ => {}
        }
        Ok(call)
    }

    /// Gives integers types that keep their values.
    fn compare(&mut self, common: Element) {
        self.element = Element::Bool;
        let holds = |element: Element, term: Term| match term {
            Term::Number(number) => {
                !matches!(number, Number::Integer(_) | Number::Huge(_)) || number.encode(element).is_ok()
            }
            Term::Array(array) => {
                let own = array.element();
                let widens = own.bytes() < element.bytes() && (own.is_unsigned() || !element.is_unsigned());
                own == element || own == Element::Bool || widens
            }
            Term::Missing => true,
        };
        let holds_all = |&element: &Element| self.operands.iter().all(|&(term, _)| holds(element, term));
        if !common.is_integer() {
            return;
        }
        let wide = [common, Element::I16, Element::I32, Element::I64, Element::U64].into_iter().find(holds_all);
        let is_huge = self.operands.iter().any(|(term, _)| matches!(term, Term::Number(Number::Huge(_))));
        for (term, element) in &mut self.operands {
            let own = if holds(Element::I64, *term) { Element::I64 } else { Element::U64 };
            *element = if is_huge { Element::F64 } else { wide.unwrap_or(own) };
            if let Term::Number(Number::Huge(huge)) = *term {
                *term = Term::Number(Number::Real(huge * f64::INFINITY));
            }
        }
    }

    #[inline]
    pub fn run(&self) -> Result<View> {
        let mut sources = SmallVec::<[(Source, Element); 3]>::new();
        for &(term, element) in &self.operands {
            let source = match term.shaped() {
                Some(array) => Source::of(&array.contents.view)?,
                None => Source::single(term, element)?,
            };
            sources.push((source, element));
        }
        apply(self.operation, self.element, &sources, self.shape.as_deref().unwrap_or(&[1]))
    }
}

#[inline]
fn shape_of(terms: &[Term]) -> Result<Option<Shape>> {
    let mut arrays = terms.iter().filter_map(|term| term.shaped());
    let Some(first) = arrays.next() else { return Ok(None) };
    let mut shape = Shape::from_slice(first.shape());
    for array in arrays {
        if !shape.iter().eq(array.shape()) {
            shape = common_shape(&shape, array.shape())?;
        }
    }
    Ok(Some(shape))
}

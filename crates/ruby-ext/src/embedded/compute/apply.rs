//! One operation on whole arrays, with the conversions of its operands, as a kernel.

use carray_jit::Memory;
use carray_jit::expression::{Expression, Input, MaskRule, Masked, Node, Operation, Words, words};
use carray_jit::ir::Element;
use smallvec::SmallVec;

use super::Term;
use crate::embedded::cells::{Start, View};
use crate::embedded::errors::{Result, data_type_error};
use crate::fuse::supervised;

/// An operand that a kernel can reach.
pub enum Source<'a> {
    Constant(Words),
    Borrowed(&'a View),
    Owned(Box<View>),
}

impl<'a> Source<'a> {
    #[inline]
    pub fn of(view: &'a View) -> Result<Source<'a>> {
        if view.is_in_memory() { Ok(Source::Borrowed(view)) } else { Ok(Source::Owned(Box::new(view.copy()?))) }
    }

    /// A number, UNDEF or a CScalar, as a cell of this type.
    pub fn single(term: Term, element: Element) -> Result<Source<'a>> {
        let number = match term {
            Term::Number(number) => Some(number),
            Term::Array(scalar) if scalar.existing_mask().is_none() => scalar.converted(element)?.first()?,
            _ => None,
        };
        match number {
            Some(number) => Ok(Source::Constant(words(element, &number.encode(element)?))),
            None => Ok(Source::Owned(Box::new(term.entity(element)?))),
        }
    }

    pub fn view(&self) -> Option<&View> {
        match self {
            Source::Constant(_) => None,
            Source::Borrowed(view) => Some(view),
            Source::Owned(view) => Some(view),
        }
    }

    pub fn borrowed(&self) -> Source<'_> {
        match self {
            Source::Constant(words) => Source::Constant(*words),
            Source::Borrowed(view) => Source::Borrowed(view),
            Source::Owned(view) => Source::Borrowed(view),
        }
    }
}

impl Term {
    /// A new array of one cell that holds a number, UNDEF or a CScalar.
    pub fn entity(self, element: Element) -> Result<View> {
        match self {
            Term::Number(number) => View::single(element, Some(number)),
            Term::Missing => View::single(element, None),
            Term::Array(scalar) => scalar.converted(element)?.copy(),
        }
    }
}

/// A view of one cell goes at rank 0, which pairs with any shape.
#[inline]
fn input(view: &View) -> Masked<'_> {
    if view.count() == 1 { view.raw(Memory::Shared).single() } else { view.raw(Memory::Shared) }
}

/// A new entity of this type and shape. Each source is first converted to the type beside it.
#[inline]
pub fn apply(operation: Operation, element: Element, sources: &[(Source, Element)], shape: &[usize]) -> Result<View> {
    let (mut nodes, mut inputs) = (SmallVec::<[Node; 8]>::new(), SmallVec::<[Input; 3]>::new());
    let mut operands = [0; 3];
    for (position, (source, wanted)) in sources.iter().enumerate() {
        if let Source::Constant(words) = *source {
            nodes.push(operation.literal(position, words).unwrap_or_else(|| {
                inputs.push(Input::Constant(words));
                Node::Constant(*wanted)
            }));
        } else if let Some(view) = source.view() {
            let array = input(view);
            inputs.push(Input::Array(array));
            nodes.push(Node::Leaf { element: view.element(), masked: array.mask.is_some() });
            if view.element() != *wanted {
                let operands = [nodes.len() as u32 - 1, 0, 0];
                nodes.push(Node::Apply {
                    operation: Operation::CAST,
                    element: *wanted,
                    operands,
                    rule: MaskRule::Union,
                });
            }
        }
        operands[position] = nodes.len() as u32 - 1;
    }
    let truncates = operation == Operation::CAST && element.is_integer() && sources[0].1 >= Element::F32;
    let rule = if truncates { MaskRule::Unfit } else { MaskRule::of(operation, element) };
    nodes.push(Node::Apply { operation, element, operands, rule });

    let masked = nodes.iter().any(|node| node.can_hide());
    let out = View::entity(element, shape, Start::Unspecified)?;
    if masked {
        out.made_mask()?;
    }
    let target = out.raw(Memory::Fresh);
    let ran = supervised(|options, host| {
        let Some(expression) = Expression::of(&nodes, masked)? else { return Ok(false) };
        // SAFETY: the views keep their memory alive, and `out` is new.
        unsafe { expression.run(&inputs, target, options, host) }.map(|()| true)
    })?;
    if ran {
        Ok(out)
    } else {
        Err(data_type_error(format!("{} arrays have no `{}`", sources[0].1.name(), operation.name())))
    }
}

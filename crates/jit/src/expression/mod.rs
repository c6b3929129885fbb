//! Whole-array expressions and folds with CArray's arithmetic, in which every node rounds or wraps to its own type.
//!
//! They are what `CArray.fuse` and the embedded array's operators and reductions run.

mod fold;
mod meanings;
mod nodes;
mod operations;
mod regions;
mod shelf;

use std::sync::Arc;

use carray_jit_ir::Element;
pub use fold::Fold;
use nodes::Purpose;
pub use nodes::{MaskRule, Node};
pub use operations::{Kind, Operation};
use shelf::Shelf;
use smallvec::SmallVec;

use crate::{Error, Host, Kernel, Options, RawArray};

/// The most nodes that an expression may have.
pub const MAX_NODES: usize = 4096;

/// An array's values, and its mask if it has one.
#[derive(Clone, Copy)]
pub struct Masked<'a> {
    /// The cells.
    pub values: RawArray<'a>,
    /// Booleans of the same shape, true where a cell is missing.
    pub mask: Option<RawArray<'a>>,
}

impl<'a> Masked<'a> {
    /// The first cell at rank 0, which pairs with any shape.
    pub fn single(self) -> Masked<'a> {
        let single = |plane| RawArray { lengths: &[], strides: &[], ..plane };
        Masked { values: single(self.values), mask: self.mask.map(single) }
    }

    fn planes(self) -> impl Iterator<Item = RawArray<'a>> {
        std::iter::once(self.values).chain(self.mask)
    }
}

/// The parts of a number, each in the low bytes of a word.
pub type Words = [u64; 2];

/// The words of the cell at the start of `bytes`.
pub fn words(element: Element, bytes: &[u8; 16]) -> Words {
    let (cell, bits) = (u128::from_le_bytes(*bytes), element.scalar().bits());
    [cell, cell >> bits].map(|part| element.scalar().unsigned(part as u64))
}

/// What a run supplies for one node.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// For [`Node::Leaf`]. It stretches to the result's shape.
    Array(Masked<'a>),
    /// For [`Node::Shifted`].
    Shifted {
        /// It has the result's shape.
        array: Masked<'a>,
        /// What is added to a cell's index along each axis.
        offsets: &'a [i64],
        /// What a cell outside the array is.
        fill: Words,
    },
    /// For [`Node::Constant`].
    Constant(Words),
}

/// A list of nodes, of which the last is the result, ready to run.
pub struct Expression {
    /// The type of each input.
    inputs: Vec<Element>,
    /// For each operation that can meet a zero divisor, its position among the inputs if it is a constant.
    divisors: Vec<Option<usize>>,
    check: Option<Kernel>,
    store: Kernel,
}

/// Expressions without a mask on the result, and with one.
static SHELVES: [Shelf<Node, Expression>; 2] = [Shelf::new(), Shelf::new()];

impl Expression {
    /// The expression of these nodes, which is made once. `None` if they are too many or ill-typed, or if cells can be
    /// missing and the result has no mask.
    pub fn of(nodes: &[Node], masked_result: bool) -> Result<Option<Arc<Expression>>, Error> {
        let shelf = &SHELVES[usize::from(masked_result)];
        if let Some(expression) = shelf.find(nodes) {
            return Ok(Some(expression));
        }
        let valid = (1..=MAX_NODES).contains(&nodes.len())
            && nodes.iter().enumerate().all(|(at, node)| node.is_valid(&nodes[..at]))
            && (masked_result || !nodes.iter().any(|node| node.can_hide()));
        valid.then(|| Ok(shelf.keep(nodes, Expression::new(nodes, masked_result)?))).transpose()
    }

    fn new(nodes: &[Node], masked_result: bool) -> Result<Expression, Error> {
        let takes_input = |node: &&Node| !matches!(node, Node::Apply { .. } | Node::Literal(_));
        let divisor = |&node| match node {
            Node::Apply { operation, element, operands, .. } => {
                operation.divisor(element).map(|at| operands[at] as usize)
            }
            _ => None,
        };
        let input =
            |at: usize| matches!(nodes[at], Node::Constant(_)).then(|| nodes[..at].iter().filter(takes_input).count());
        let divisors: Vec<_> = nodes.iter().filter_map(divisor).map(input).collect();
        let kernel = |purpose| Kernel::unlisted(nodes::function(nodes, masked_result, purpose));
        Ok(Expression {
            inputs: nodes.iter().filter(takes_input).map(|node| node.element()).collect(),
            check: (!divisors.is_empty()).then(|| kernel(Purpose::Check)).transpose()?,
            store: kernel(Purpose::Store)?,
            divisors,
        })
    }

    /// Computes every cell of `out` from the inputs as they were before. After a zero divisor `out` is untouched.
    ///
    /// # Errors
    /// Besides those of a kernel, [`Error::Mismatch`] if an expression with shifts would write over an input.
    ///
    /// # Safety
    /// As for [`Kernel::run_raw`]: every array must describe live memory, and `out` must be writable.
    pub unsafe fn run(&self, inputs: &[Input], out: Masked, options: Options, host: &dyn Host) -> Result<(), Error> {
        let may_be_zero = |divisor: &Option<usize>| {
            !matches!(divisor.and_then(|at| inputs.get(at)), Some(Input::Constant([1..=u64::MAX, _])))
        };
        let check = self.check.as_ref().filter(|_| self.divisors.iter().any(may_be_zero));
        let is_shifted = inputs.iter().any(|input| matches!(input, Input::Shifted { .. }));
        let regions = if is_shifted { regions::of(inputs, out)? } else { Vec::new() };
        for kernel in check.into_iter().chain([&self.store]) {
            // SAFETY: the caller's arrays, or boxes that lie within them.
            let run = |region| unsafe { self.run_region(kernel, inputs, out, region, options, host) };
            if is_shifted { regions.iter().map(Some).try_for_each(run) } else { run(None) }?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Expression::run`].
    unsafe fn run_region<'a>(
        &self,
        kernel: &Kernel,
        inputs: &[Input<'a>],
        out: Masked<'a>,
        region: Option<&'a regions::Region>,
        options: Options,
        host: &dyn Host,
    ) -> Result<(), Error> {
        let (mut arguments, mut operands) = (SmallVec::<[u64; 8]>::new(), SmallVec::<[RawArray; 6]>::new());
        let mut add = |array: Masked<'a>, offsets: &[i64]| {
            let within = |plane| region.map_or(plane, |region| region.within(plane, offsets));
            operands.push(within(array.values));
            if let Some(mask) = array.mask {
                operands.push(within(mask));
            }
        };
        for (input, element) in inputs.iter().zip(&self.inputs) {
            match *input {
                Input::Array(array) => add(array, &[]),
                Input::Constant(words) => arguments.extend_from_slice(&words[..element.parts()]),
                Input::Shifted { array, offsets, fill } => {
                    let outside = region.is_some_and(|region| region.is_outside(array.values.lengths, offsets));
                    add(array, if outside { &[] } else { offsets });
                    arguments.push(outside.into());
                    arguments.extend_from_slice(&fill[..element.parts()]);
                }
            }
        }
        add(out, &[]);
        // SAFETY: the caller's promise. The kernel refuses arguments and operands that are not its own.
        unsafe { kernel.run_raw(&arguments, &operands, options, host) }.map(drop)
    }
}

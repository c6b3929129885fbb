//! What one call supplies to a kernel.

use std::cell::Cell;

use carray_jit::frontend::{Argument, ArrayId, Entry, Part, Ref, Supply};
use carray_jit::ir::Element;
use carray_jit::{Memory, Options, RawArray};
use magnus::{RArray, prelude::*};
use smallvec::SmallVec;

use super::{Extent, contraction};
use crate::arrays::{Array, Arrays, Strided};
use crate::captures::{Captures, Table};
use crate::compiled_kernel::CompiledKernel;
use crate::vm::{self, Result, id};
use crate::{errors, numbers};

pub type Operands<'a> = SmallVec<[RawArray<'a>; 8]>;

pub struct Frame<'k> {
    pub kernel: &'k CompiledKernel,
    pub arguments: SmallVec<[u64; 12]>,
    /// One for each operand.
    pub sources: SmallVec<[Source; 8]>,
    product: Option<Box<contraction::Product>>,
}

/// Where an operand is. An array is given by its position among the call's arrays.
pub enum Source {
    Cells {
        array: usize,
        as_it_was: bool,
    },
    Mask {
        array: usize,
        as_it_was: bool,
    },
    /// Row-major cells, as one axis.
    Flat {
        array: usize,
        length: [usize; 1],
        stride: [isize; 1],
    },
    Table(Box<(Strided, Vec<u64>)>),
    Variable {
        cell: Cell<u64>,
        before: u64,
        element: Element,
    },
}

impl<'k> Frame<'k> {
    #[inline]
    pub fn new(
        kernel: &'k CompiledKernel,
        captures: &mut Captures,
        extents: &[Extent],
        result: Option<usize>,
    ) -> Result<Self> {
        let mut frame = Frame { kernel, arguments: SmallVec::new(), sources: SmallVec::new(), product: None };
        for argument in &kernel.arguments {
            frame.arguments.push(match *argument {
                Argument::Capture(found, part) => part.bits(captures.datum(found)?),
                Argument::Address(found) => captures.address(found),
                Argument::Extent(position, figure) => extents[usize::from(position)].figure(figure) as u64,
            });
        }
        let windows = matches!(kernel.entry, Entry::Stencil { .. });
        for &supply in &kernel.supplies {
            frame.sources.push(source(supply, windows, captures, result)?);
        }
        if kernel.contraction.is_some() {
            frame.product = contraction::Product::of(kernel, captures, result)?;
        }
        Ok(frame)
    }

    #[inline(always)]
    pub fn operands<'a>(&'a self, arrays: &'a Arrays) -> Operands<'a> {
        let private = |raw| RawArray { memory: Memory::Private, ..raw };
        let operand = |source: &'a Source| match *source {
            Source::Cells { array, as_it_was } => RawArray { as_it_was, ..arrays[array].raw() },
            Source::Mask { array, as_it_was } => RawArray { as_it_was, ..arrays[array].raw_mask() },
            Source::Flat { array, ref length, ref stride } => {
                RawArray { lengths: length, strides: stride, ..arrays[array].raw() }
            }
            Source::Table(ref table) => private(table.0.raw()),
            Source::Variable { ref cell, element, .. } => {
                private(RawArray::new(cell.as_ptr().cast(), element, &[], &[]))
            }
        };
        // `collect` takes twice as long.
        let mut operands = Operands::new();
        self.sources.iter().for_each(|source| operands.push(operand(source)));
        operands
    }

    /// Every array has to be in place, or to show a copy of the cells that the kernel touches.
    #[inline]
    pub fn run(&self, arrays: &Arrays) -> Result<()> {
        let (operands, options) = (self.operands(arrays), Options::current());
        let outcome = vm::supervise(|host| {
            // SAFETY: the arrays are lent for the whole call, those that are written are writable, and their types and
            // ranks are the answers that the kernel was compiled for.
            unsafe {
                if self.product.as_ref().map_or(Ok(false), |product| product.try_run(arrays, options, host))? {
                    return Ok(());
                }
                self.kernel.engine().run_raw(&self.arguments, &operands, options, host).map(drop)
            }
        });
        outcome?.map_err(|error| errors::engine(error, &self.kernel.exceptions))
    }

    /// Hands the caller's variables back, however the kernel ended.
    #[inline]
    pub fn assign_variables(&self, captures: &mut Captures) -> Result<()> {
        let cell = |operand: usize| match self.sources[operand] {
            Source::Variable { ref cell, before, .. } => (cell.get(), before),
            _ => unreachable!("a variable's cell is a `Supply::Variable`"),
        };
        for variable in &self.kernel.variables {
            if variable.cells.iter().map(|&(_, operand)| cell(operand)).any(|(now, before)| now != before) {
                let value = numbers::object(variable.value(|operand| cell(operand).0));
                vm::while_unwinding(|| captures.assign(&self.kernel.steps[variable.place.index()], value))?;
            }
        }
        Ok(())
    }
}

#[inline]
fn source(supply: Supply, windows: bool, captures: &mut Captures, result: Option<usize>) -> Result<Source> {
    let position = |array| match array {
        ArrayId::Found(found) => captures.array(found),
        ArrayId::Result => result.expect("a kernel that supplies a result declares it"),
    };
    Ok(match supply {
        Supply::Cells { array, written } => Source::Cells { array: position(array), as_it_was: windows && !written },
        Supply::Mask { array, written } => Source::Mask { array: position(array), as_it_was: windows && !written },
        Supply::Packed { array, .. } => {
            let array = captures.array(array);
            let cells = &captures.arrays[array].cells;
            Source::Flat { array, length: [cells.count()], stride: [cells.element.bytes() as isize] }
        }
        Supply::Table(found, part) => table(captures, found, part)?,
        Supply::State(found) => Source::Cells { array: state(captures, found)?, as_it_was: false },
        Supply::Variable(found, part) => {
            let before = part.bits(captures.datum(found)?);
            Source::Variable { cell: Cell::new(before), before, element: part.element() }
        }
    })
}

fn table(captures: &Captures, found: Ref, part: Part) -> Result<Source> {
    let table = Table::new(RArray::try_convert(captures.object(found))?);
    let table = table.ok_or_else(|| errors::unsupported("a captured Array changed during the call"))?;
    let mut words = table.words(part)?;
    let cells = Strided::row_major(words.as_mut_ptr().cast(), Element::I64, table.shape);
    Ok(Source::Table(Box::new((Strided { element: part.element(), ..cells }, words))))
}

/// The words of a generator, as one of the call's arrays.
fn state(captures: &mut Captures, generator: Ref) -> Result<usize> {
    let state = Array::of(vm::call(captures.object(generator), id!("state"), &[])?)?;
    if state.read_only {
        return Err(errors::read_only("the generator's state"));
    }
    captures.roots.keep(state.object);
    Ok(captures.arrays.push(state))
}

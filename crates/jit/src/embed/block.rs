//! A compiled block, and how each call's inputs feed its kernel.

use std::cell::Cell;

use carray_jit_frontend::{self as frontend, Answer, Argument, ArrayId, Datum, Extent, Part, Ref, Supply, Variable};
use carray_jit_optimiser::Memory;

use super::input::{Input, Kind};
use super::not_writable;
use super::scope::Resolver;
use crate::memory::Scratch;
use crate::{Error, Host, Kernel, NoHost, Options, Origin, RawArray, Use};

type Words = Scratch<u64, 16>;

/// Where a word of the frame, or a variable's cell, comes from: a position among the inputs, and which figure of it.
#[derive(Clone, Copy, Debug)]
enum Figure {
    Number(usize, Part),
    Range(usize, Extent),
}

#[derive(Clone, Copy, Debug)]
enum Feed {
    Array { input: usize, memory: Memory, is_window: bool, is_written: bool },
    Variable(Figure),
}

/// A block's text, compiled in a [`Scope`](crate::Scope). Any number of threads may call it at once.
#[derive(Debug)]
pub struct Block {
    kernel: Kernel,
    /// The ranges come first among the inputs, and then the scope's names.
    ranges: usize,
    names: Vec<(String, Answer)>,
    arguments: Vec<Figure>,
    operands: Vec<Feed>,
    /// The numbers that it assigns, each with its position among the inputs.
    variables: Vec<(usize, Variable)>,
}

impl Block {
    pub(super) fn new(
        compiled: frontend::Kernel,
        resolver: &Resolver,
        ranges: usize,
        origin: Origin,
    ) -> Result<Block, Error> {
        let frontend::Kernel { function, questions, arguments, operands: supplies, variables, .. } = compiled;
        let kernel = Kernel::new(function, origin)?;
        kernel.require_safe()?;
        let input = |found: Ref| Some(ranges + resolver.found.get(found.index()).copied()??);
        let argument = |argument: &Argument| match *argument {
            Argument::Capture(found, part) => Some(Figure::Number(input(found)?, part)),
            Argument::Extent(position, extent) => Some(Figure::Range(position.into(), extent)),
            Argument::Address(_) => None,
        };
        let array = |supply: &Supply| match *supply {
            Supply::Cells { array: ArrayId::Found(found), .. } => Some(found),
            _ => None,
        };
        let operand = |(supply, used): (&Supply, &Use)| {
            if let Supply::Variable(found, part) = *supply {
                return Some(Feed::Variable(Figure::Number(input(found)?, part)));
            }
            let found = array(supply)?;
            let roles = supplies.iter().filter_map(array).filter(|&other| input(other) == input(found)).count();
            let memory = if roles > 1 { Memory::Shared } else { Memory::Private };
            let is_window = resolver.is_window(&questions[found.index()].0);
            Some(Feed::Array { input: input(found)?, memory, is_window, is_written: used.written })
        };
        let variable = |variable: Variable| Some((input(variable.place)?, variable));
        let has_masks = || Error::refused("the block needs masks, which the arrays of a scope do not have");
        Ok(Block {
            ranges,
            names: resolver.scope.names.clone(),
            arguments: arguments.iter().map(argument).collect::<Option<_>>().ok_or_else(has_masks)?,
            operands: supplies.iter().zip(kernel.uses()).map(operand).collect::<Option<_>>().ok_or_else(has_masks)?,
            variables: variables.into_iter().map(variable).collect::<Option<_>>().ok_or_else(has_masks)?,
            kernel,
        })
    }

    /// Its kernel, for [`Kernel::explain`] and the other listings.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Calls it with its ranges, if it has loops, and then a value for each name of its scope. A number that it assigns
    /// is updated in `inputs`, even if the call fails.
    pub fn call(&self, inputs: &mut [Input]) -> Result<(), Error> {
        self.call_with(inputs, Options::current(), &NoHost)
    }

    /// [`Block::call`], with its own options and with a host that may stop it.
    pub fn call_with(&self, inputs: &mut [Input], options: Options, host: &dyn Host) -> Result<(), Error> {
        if inputs.len() != self.ranges + self.names.len() {
            return Err(Error::miscount("inputs", inputs.len(), self.ranges + self.names.len()));
        }
        let mut words = Words::default();
        let words = words.fill(if self.variables.is_empty() { 0 } else { self.operands.len() }, |_| 0);
        let cells = Cell::from_mut(words).as_slice_of_cells();
        let outcome = self.run(inputs, cells, options, host);
        if !matches!(outcome, Err(Error::Mismatch(_))) {
            for (input, variable) in &self.variables {
                inputs[*input].kind = Kind::Number(variable.value(|slot| cells[slot].get()));
            }
        }
        outcome
    }

    /// `cells` has a word for each operand, if any is a variable's.
    #[inline]
    fn run(&self, inputs: &[Input], cells: &[Cell<u64>], options: Options, host: &dyn Host) -> Result<(), Error> {
        let (mut arguments, mut operands) = (Words::default(), Scratch::<RawArray, 8>::default());
        let arguments =
            arguments.try_fill(self.arguments.len(), |position| self.word(self.arguments[position], inputs));
        let operands = operands.try_fill(self.operands.len(), |slot| match self.operands[slot] {
            Feed::Array { input, memory, is_window, is_written } => match &inputs[input].kind {
                Kind::Array(array) if array.is_writable || !is_written => {
                    Ok(RawArray { memory, as_it_was: is_window, ..array.raw() })
                }
                _ => Err(input),
            },
            Feed::Variable(figure) => {
                cells[slot].set(self.word(figure, inputs)?);
                let element = self.kernel.function().operands[slot].element;
                Ok(RawArray {
                    memory: Memory::Private,
                    ..RawArray::new(cells[slot].as_ptr().cast(), element, &[], &[])
                })
            }
        });
        let (arguments, operands) = match (arguments, operands) {
            (Ok(arguments), Ok(operands)) => (arguments, operands),
            (Err(input), _) | (_, Err(input)) => return Err(self.misfit(input, inputs)),
        };
        // SAFETY: the function touches only its operands. Those that it writes are borrowed exclusively, and an input
        // that is several operands is marked as shared.
        unsafe { self.kernel.run_raw(arguments, operands, options, host) }.map(drop)
    }

    /// The error is the position of an input that does not suit.
    #[inline]
    fn word(&self, figure: Figure, inputs: &[Input]) -> Result<u64, usize> {
        let (Figure::Number(input, _) | Figure::Range(input, _)) = figure;
        let word = match (figure, &inputs[input].kind) {
            (Figure::Number(_, part), &Kind::Number(number)) => match (self.names[input - self.ranges].1, number) {
                (Answer::Integer, Datum::Integer(_)) | (Answer::Real, Datum::Real(_)) => Some(part.bits(number)),
                _ => None,
            },
            (Figure::Range(_, extent), Kind::Range(range)) => {
                let [start, stop] = [range.start, range.end.max(range.start)];
                let fits = i64::try_from(stop).is_ok() && i64::try_from(stop - start).is_ok();
                fits.then_some(match extent {
                    Extent::Start => start as u64,
                    Extent::Stop => stop as u64,
                    Extent::Count => (stop - start) as u64,
                    Extent::Step => 1,
                })
            }
            _ => None,
        };
        word.ok_or(input)
    }

    #[cold]
    fn misfit(&self, input: usize, inputs: &[Input]) -> Error {
        Error::Mismatch(match input.checked_sub(self.ranges).map(|position| &self.names[position]) {
            None => format!("input {input} has to be a range within i64"),
            Some((name, Answer::Integer)) => format!("input {input}, `{name}`, has to be an i64"),
            Some((name, Answer::Real)) => format!("input {input}, `{name}`, has to be an f64"),
            Some((name, _)) if matches!(inputs[input].kind, Kind::Array(_)) => return not_writable(name),
            Some((name, _)) => format!("input {input}, `{name}`, has to be an array"),
        })
    }
}

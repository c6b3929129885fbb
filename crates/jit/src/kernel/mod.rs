//! A kernel, and the way of a call through it: check, copy what overlaps, lay out the frame, plan, find the code, run.

mod compile;
mod diagnostics;
mod form;
mod inspect;
mod snapshot;
mod walk;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use carray_jit_ir::{self as ir, Function, Op, Stage};
use carray_jit_optimiser::{Memory, Plan, Use, over_cells, uses};
use form::{Form, Variant};
use once_cell::race::OnceBox;
use snapshot::Aliasing;
use walk::Walk;

use crate::memory::Scratch;
use crate::{Error, Host, MAX_RANK, Options, RawArray, Results, on_large_stack};

/// Where a kernel was written, for listings and the disk cache.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Such as `smooth.rb:42`.
    pub place: String,
    /// The block's text.
    pub source: String,
}

/// A function in typed IR, with the machine code that its calls have needed so far.
///
/// Code is specialised to what a call shows (strides, overlap, small extents), compiled at first need, and freed with the
/// kernel. Any number of threads may call one kernel at once.
///
/// A kernel with [walked](ir::Operand::walked) operands is *element-wise*: its function is the work of one cell, and each
/// call broadcasts those operands and visits every cell.
pub struct Kernel {
    function: Arc<Function>,
    origin: Origin,
    /// Whether it goes to the disk cache and the dump.
    is_listed: bool,
    uses: Vec<Use>,
    /// The positions of the walked operands, and of the written ones.
    walked: Vec<usize>,
    written: Vec<usize>,
    /// Whether nothing could tell in which order an element-wise call visits its cells.
    is_order_free: bool,
    /// Set once it is known to touch nothing but its operands.
    is_safe: AtomicBool,
    /// One form; or for an element-wise kernel, one for each rank from 1.
    forms: Vec<OnceBox<Form>>,
    /// The variant that ran last, which one of `forms` owns.
    last: AtomicPtr<Variant>,
}

impl Kernel {
    /// Verifies a function. Nothing is compiled until it is called.
    pub fn new(function: impl Into<Arc<Function>>, origin: Origin) -> Result<Kernel, Error> {
        let function = function.into();
        on_large_stack(|| {
            verify(&function)?;
            let uses = uses(&function);
            let slots = || 0..function.operands.len();
            let walked: Vec<_> = slots().filter(|&slot| function.operands[slot].walked).collect();
            let written: Vec<_> = slots().filter(|&slot| uses[slot].written).collect();
            let is_order_free = written.iter().all(|slot| walked.contains(slot)) && is_silent(&function);
            let forms = (0..if walked.is_empty() { 1 } else { MAX_RANK }).map(|_| OnceBox::new()).collect();
            let (is_safe, last) = Default::default();
            Ok(Kernel { function, origin, is_listed: true, uses, walked, written, is_order_free, is_safe, forms, last })
        })?
    }

    /// A kernel that no user wrote, and that is therefore left out of the disk cache and the dump.
    pub(crate) fn unlisted(function: Function) -> Result<Kernel, Error> {
        let origin = Origin { place: format!("({})", function.name), source: String::new() };
        Ok(Kernel { is_listed: false, ..Kernel::new(function, origin)? })
    }

    /// The function as it was given.
    pub fn function(&self) -> &Arc<Function> {
        &self.function
    }

    /// Where it was written.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// What it does to each operand.
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// Whether it has walked operands.
    pub fn is_element_wise(&self) -> bool {
        !self.walked.is_empty()
    }

    /// Calls the kernel on raw memory. Each argument is in the low bytes of its word. A walked operand comes at its own
    /// rank, which may be 0.
    ///
    /// # Safety
    /// Throughout the call, every cell of each operand's [footprint](Kernel::footprint) has to be readable, and writable
    /// if the kernel [writes](Kernel::uses) that operand. Only [`Memory::Shared`] operands may overlap. Whatever the
    /// function does with addresses and foreign functions has to be sound.
    pub unsafe fn run_raw(
        &self,
        arguments: &[u64],
        operands: &[RawArray],
        options: Options,
        host: &dyn Host,
    ) -> Result<Results, Error> {
        self.check(arguments, operands)?;
        let mut walk = Walk::default();
        self.broadcast(&mut walk, operands)?;
        if walk.is_empty() {
            return Ok(Results::default());
        }
        let aliasing = self.aliasing(operands);
        // SAFETY: the caller answers for the operands, and copies of them are as good.
        let mut run = |operands: &[RawArray]| unsafe {
            self.arrange(&mut walk, operands, aliasing == Aliasing::None);
            self.run_checked(arguments, operands, &walk, options, host)
        };
        match aliasing {
            // SAFETY: the caller answers for the operands.
            Aliasing::NeedsCopies => unsafe { self.run_on_copies(operands, options, host, &mut run) },
            _ => run(operands),
        }
    }

    /// For each axis of each operand, the subscripts that a call may touch. Addresses and strides are not read.
    pub fn footprint(&self, arguments: &[u64], operands: &[RawArray]) -> Result<Vec<Vec<Range<usize>>>, Error> {
        self.check(arguments, operands)?;
        let mut walk = Walk::default();
        self.broadcast(&mut walk, operands)?;
        self.arrange(&mut walk, operands, false);
        let form = self.form(walk.rank())?;
        let mut frame = vec![0; form.frame_words];
        self.fill_frame(&mut frame, arguments, operands, &walk);
        let mut footprints = form.study.footprint(&frame);
        for &slot in &self.walked {
            footprints[slot] = operands[slot].lengths.iter().map(|&length| 0..length).collect();
        }
        Ok(footprints)
    }

    /// Refuses a function that could reach memory outside its operands.
    #[inline]
    pub(crate) fn require_safe(&self) -> Result<(), Error> {
        if !self.is_safe.load(Ordering::Relaxed) {
            let refusal = |error| Error::refused(format!("only `run_raw` runs this kernel: {error}"));
            on_large_stack(|| ir::verify_safe(&self.function))?.map_err(refusal)?;
            self.is_safe.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    #[inline]
    unsafe fn run_checked(
        &self,
        arguments: &[u64],
        operands: &[RawArray],
        walk: &Walk,
        options: Options,
        host: &dyn Host,
    ) -> Result<Results, Error> {
        let form = self.form(walk.rank())?;
        let (mut frame, mut memory) = (Scratch::<u64, 32>::default(), Scratch::<Memory, 32>::default());
        let (frame, memory) = (frame.take(form.frame_words), memory.take(operands.len()));
        self.fill_frame(frame, arguments, operands, walk);
        memory.iter_mut().zip(operands).for_each(|(memory, operand)| *memory = operand.memory);
        let mut plan = Plan::default();
        let work = form.study.plan(frame, memory, options.effort, &mut plan)?;
        let variant = form.variant(&mut plan, options, self)?;
        if !std::ptr::eq(self.last.load(Ordering::Relaxed), variant) {
            self.last.store(std::ptr::from_ref(variant).cast_mut(), Ordering::Release);
        }
        // Output and foreign code can block for any time.
        let cycles = if self.function.effects().ordered { f64::INFINITY } else { work.cycles };
        // SAFETY: the variant is that of this frame's plan, and the caller answers for the memory.
        unsafe { variant.executable.run(frame, &self.function.results, cycles, options, host) }
    }

    #[inline]
    fn check(&self, arguments: &[u64], operands: &[RawArray]) -> Result<(), Error> {
        let Function { arguments: wanted, operands: declared, .. } = &*self.function;
        if arguments.len() != wanted.len() {
            return Err(Error::miscount("arguments", arguments.len(), wanted.len()));
        }
        if operands.len() != declared.len() {
            return Err(Error::miscount("arrays", operands.len(), declared.len()));
        }
        let fits = |declared: &ir::Operand, given: &RawArray| {
            let rank = given.lengths.len();
            let has_rank = if declared.walked { rank <= MAX_RANK } else { rank == usize::from(declared.rank) };
            has_rank && given.element == declared.element && given.strides.len() == rank
        };
        match declared.iter().zip(operands).find(|(declared, given)| !fits(declared, given)) {
            Some((declared, given)) => Err(misfit(declared, given)),
            None => Ok(()),
        }
    }

    /// Lays the call out as [`ir::abi::frame_slots`] says.
    #[inline]
    fn fill_frame(&self, frame: &mut [u64], arguments: &[u64], operands: &[RawArray], walk: &Walk) {
        let (scalars, mut rest) = frame.split_at_mut(arguments.len());
        scalars.iter_mut().zip(arguments).for_each(|(word, &argument)| *word = argument);
        for (declared, operand) in self.function.operands.iter().zip(operands) {
            let rank = if declared.walked { walk.rank() } else { operand.lengths.len() };
            let words;
            (words, rest) = rest.split_at_mut(1 + 2 * rank);
            words[0] = operand.address as u64;
            for axis in 0..rank {
                let (length, stride) = match declared.walked {
                    true => walk.step(axis, operand),
                    false => (operand.lengths[axis], operand.strides[axis]),
                };
                (words[1 + axis], words[1 + rank + axis]) = (length as u64, stride as u64);
            }
        }
    }

    /// The form whose walked operands have this rank.
    #[inline]
    fn form(&self, rank: usize) -> Result<&Form, Error> {
        self.forms[rank - 1].get_or_try_init(|| on_large_stack(|| Box::new(Form::new(self.with_loops(rank), rank))))
    }

    /// The function, with the loops over its walked operands if it has any.
    fn with_loops(&self, rank: usize) -> Arc<Function> {
        if self.is_element_wise() { Arc::new(over_cells(&self.function, rank)) } else { self.function.clone() }
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kernel").field("name", &self.function.name).field("place", &self.origin.place).finish()
    }
}

fn verify(function: &Function) -> Result<(), Error> {
    let malformed = |reason: &dyn std::fmt::Display| Error::Compile(format!("the IR is malformed: {reason}"));
    ir::verify(function, Stage::Typed).map_err(|error| malformed(&error))?;
    if function.operands.iter().any(|operand| operand.walked) && !function.results.is_empty() {
        return Err(malformed(&"an element-wise function has results"));
    }
    Ok(())
}

/// Whether a function can neither fail nor be seen from outside. Any subscript may miss.
fn is_silent(function: &Function) -> bool {
    let effects = function.effects();
    let mut is_silent = !effects.fails && !effects.ordered && function.operands.iter().all(|operand| operand.rank == 0);
    function.walk(Function::BODY, &mut |_, inst| {
        let effects = inst.op.effects();
        let is_access = matches!(inst.op, Op::Load(_) | Op::Store(_));
        is_silent &= !matches!(inst.op, Op::Local(_)) && (is_access || !(effects.reads || effects.writes));
    });
    is_silent
}

#[cold]
fn misfit(declared: &ir::Operand, given: &RawArray) -> Error {
    let (name, rank) = (&declared.name, given.lengths.len());
    if rank > MAX_RANK {
        return Error::refused(format!("`{name}` has {rank} axes, and a kernel takes at most {MAX_RANK}"));
    }
    Error::Mismatch(if given.element != declared.element {
        format!("`{name}` is declared as {}, and was given as {}", declared.element.name(), given.element.name())
    } else if given.strides.len() != rank {
        format!("`{name}` was given with {rank} lengths and {} strides", given.strides.len())
    } else {
        format!("`{name}` is declared with rank {}, and was given with rank {rank}", declared.rank)
    })
}

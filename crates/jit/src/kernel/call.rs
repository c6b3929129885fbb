//! The way of a call: check, copy what overlaps, lay out the frame, plan, find the code, run.

use std::ops::Range;
use std::sync::atomic::Ordering;

use carray_jit_ir as ir;
use carray_jit_optimiser::{Effort, Memory, Plan};

use super::Kernel;
use super::form::{Choice, Form};
use super::precedent::Given;
use super::snapshot::Aliasing;
use super::walk::Walk;
use crate::memory::Scratch;
use crate::{Error, Host, MAX_RANK, Options, RawArray, Results};

pub(super) type Frame = Scratch<u64, 48>;

impl Kernel {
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
        self.check_counts(arguments, operands)?;
        let (given, mut frame) = (Given { arguments, operands, options }, Frame::default());
        // SAFETY: the caller answers for the operands, and the code is that of a call with the same plan.
        unsafe {
            let Some((choice, frame)) = self.recall(given, &mut frame) else { return self.run_afresh(given, host) };
            debug_assert!(
                self.choose(given, self.form(choice.variant.rank)?, frame)?.variant.plan == choice.variant.plan
            );
            self.run_choice(choice, frame, options, host)
        }
    }

    /// For each axis of each operand, the subscripts that a call may touch; or the call's refusal, if it would be
    /// refused. Addresses and strides make no difference.
    pub fn footprint(&self, arguments: &[u64], operands: &[RawArray]) -> Result<Vec<Vec<Range<usize>>>, Error> {
        self.check_counts(arguments, operands)?;
        self.check_operands(operands)?;
        let mut walk = Walk::default();
        self.broadcast(&mut walk, operands)?;
        self.arrange(&mut walk, operands, false);
        let form = self.form(walk.rank())?;
        let mut frame = vec![0; form.frame_words()];
        self.fill_frame(&mut frame, arguments, operands, &walk);
        if !walk.is_empty() {
            form.study.plan(&frame, &vec![Memory::Private; operands.len()], Effort::Scalar, &mut Plan::default())?;
        }
        let mut footprints = form.study.footprint(&frame);
        for &slot in &self.walked {
            footprints[slot] = operands[slot].lengths.iter().map(|&length| 0..length).collect();
        }
        Ok(footprints)
    }

    /// # Safety
    /// As for [`Kernel::run_raw`].
    #[inline(never)]
    unsafe fn run_afresh(&self, given: Given, host: &dyn Host) -> Result<Results, Error> {
        let Given { arguments, operands, options } = given;
        self.check_operands(operands)?;
        let mut walk = Walk::default();
        self.broadcast(&mut walk, operands)?;
        if walk.is_empty() {
            return Ok(Results::default());
        }
        let aliasing = self.aliasing(operands);
        let mut run = |operands: &[RawArray]| {
            self.arrange(&mut walk, operands, aliasing == Aliasing::None);
            let (given, form, mut frame) =
                (Given { arguments, operands, options }, self.form(walk.rank())?, Frame::default());
            let frame = frame.fill(form.frame_words(), |_| 0);
            self.fill_frame(frame, arguments, operands, &walk);
            let choice = self.choose(given, form, frame)?;
            if aliasing == Aliasing::None {
                self.remember(given, form, frame, choice);
            }
            // SAFETY: the code is that of this frame's plan. The caller answers for the operands, and copies are as good.
            unsafe { self.run_choice(choice, frame, options, host) }
        };
        match aliasing {
            // SAFETY: the caller answers for the operands.
            Aliasing::NeedsCopies => unsafe { self.run_on_copies(operands, options, host, &mut run) },
            _ => run(operands),
        }
    }

    #[inline]
    fn choose<'a>(&self, given: Given, form: &'a Form, frame: &[u64]) -> Result<Choice<'a>, Error> {
        let mut memory = Scratch::<Memory, 32>::default();
        let memory = memory.fill(given.operands.len(), |slot| given.operands[slot].memory);
        let mut plan = Plan::default();
        let work = form.study.plan(frame, memory, given.options.effort, &mut plan)?;
        // Output and foreign code can block for any time.
        let cycles = if self.function.effects().ordered { f64::INFINITY } else { work.cycles };
        Ok(Choice { variant: form.variant(&mut plan, given.options, self)?, cycles })
    }

    /// # Safety
    /// The choice has to be this kernel's for the frame, which has to describe memory that the kernel may use.
    #[inline(always)]
    unsafe fn run_choice(
        &self,
        choice: Choice,
        frame: &[u64],
        options: Options,
        host: &dyn Host,
    ) -> Result<Results, Error> {
        if !std::ptr::eq(self.last.load(Ordering::Relaxed), choice.variant) {
            self.last.store(std::ptr::from_ref(choice.variant).cast_mut(), Ordering::Release);
        }
        // SAFETY: the caller answers for the frame.
        unsafe { choice.variant.executable.run(frame, &self.function.results, choice.cycles, options, host) }
    }

    #[inline(always)]
    fn check_counts(&self, arguments: &[u64], operands: &[RawArray]) -> Result<(), Error> {
        let (wanted, declared) = (self.function.arguments.len(), self.function.operands.len());
        if arguments.len() != wanted {
            return Err(Error::miscount("arguments", arguments.len(), wanted));
        }
        if operands.len() != declared {
            return Err(Error::miscount("arrays", operands.len(), declared));
        }
        Ok(())
    }

    #[inline]
    fn check_operands(&self, operands: &[RawArray]) -> Result<(), Error> {
        for (declared, given) in self.function.operands.iter().zip(operands) {
            let rank = given.lengths.len();
            let has_rank = if declared.walked { rank <= MAX_RANK } else { rank == usize::from(declared.rank) };
            if !has_rank || given.element != declared.element || given.strides.len() != rank {
                return Err(misfit(declared, given));
            }
        }
        Ok(())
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

//! Runs machine code, and is all that the code can call: the services behind [`Context`](carray_jit_ir::abi::Context).

mod job;
mod pool;
mod print;
mod runner;
mod spread;
mod undo;

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use carray_jit_codegen_cranelift::{Code, Image};
use carray_jit_frontend::limits::STACK_BYTES;
use carray_jit_ir::abi::Context;
use carray_jit_ir::{Callee, Fault, Function, Op, Print, Program, Scalar};
use runner::Runner;
use spread::Passes;

use crate::memory::Buffer;
use crate::{Error, Host, Interrupter, NoHost, Options, stack, symbols};

/// A call of more cycles than this is long enough to be worth [`Host::detach`].
const LONG_CYCLES: f64 = 4e6;
/// The stack that is kept for libm, the services and the host's poll.
const STACK_RESERVE: usize = 64 << 10;
/// Code that needs no more stack than this, and does not recurse, is trusted to fit as any C function would be.
const SMALL_FRAME: usize = 16 << 10;

/// What a function gave: a word for each result, with the value in its low bytes and zeros above.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results(smallvec::SmallVec<[u64; 2]>);

impl Deref for Results {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.0
    }
}

/// A program that is ready to run.
pub(crate) struct Executable {
    pub code: Code,
    faults: Vec<Arc<Fault>>,
    prints: Vec<Arc<Print>>,
    libm: Vec<usize>,
    /// The stack to keep free below the limit word, for code that recurses or has large frames.
    stack_reserve: Option<usize>,
    /// For each task whose work the data decides, the cycles that a pass took last time, or 0.
    measured: Vec<AtomicU64>,
}

impl Executable {
    pub fn load(program: &Program, image: &Image) -> Result<Executable, Error> {
        let address = |name: String| {
            symbols::in_libm(&name).ok_or_else(|| Error::Platform(format!("this system's libm has no `{name}`")))
        };
        Ok(Executable {
            code: Code::load(image)?,
            faults: program.faults.clone(),
            prints: program.prints.clone(),
            libm: program.libm.iter().map(|function| address(function.symbol())).collect::<Result<_, _>>()?,
            stack_reserve: stack_reserve(program),
            measured: program.routines.iter().map(|_| AtomicU64::new(0)).collect(),
        })
    }

    /// Runs the entry. `cycles` bounds the time that it takes.
    ///
    /// # Safety
    /// The frame has to fit the plan that the program was scheduled for, and describe memory that the code may use.
    #[inline]
    pub unsafe fn run(
        &self,
        frame: &[u64],
        results: &[Scalar],
        cycles: f64,
        options: Options,
        host: &dyn Host,
    ) -> Result<Results, Error> {
        let start = |host: &dyn Host, stack_limit| {
            let call = Call::new(Some(self), options, host);
            let runner = Runner::for_caller(&call, stack_limit);
            // SAFETY: the entry is a task whose environment is the frame, for which the caller answers.
            call.perform(&runner, cycles, || unsafe { runner.run(self.code.task(0), frame.as_ptr(), 0..0) })?;
            let mut words = Results::default();
            results.iter().zip(runner.payload()).for_each(|(scalar, &word)| words.0.push(scalar.unsigned(word)));
            Ok(words)
        };
        match self.stack_reserve {
            None => start(host, 0),
            Some(reserve) => start_within_stack(reserve, host, &start),
        }
    }
}

/// Calls `start` with the lowest address that the stack pointer may reach.
fn start_within_stack(
    reserve: usize,
    host: &dyn Host,
    start: &dyn Fn(&dyn Host, usize) -> Result<Results, Error>,
) -> Result<Results, Error> {
    let start_with_room = |host, room: usize| match room.checked_sub(reserve) {
        Some(usable) => start(host, stack::pointer().saturating_sub(usable)),
        None => Err(Error::StackOverflow),
    };
    match host.stack_room().or_else(stack::thread_room) {
        Some(room) => start_with_room(host, room),
        // Nobody knows where this stack ends, so the code gets one of its own, on which the host cannot be called.
        None => stack::on_large_stack(|| start_with_room(&NoHost, STACK_BYTES / 8))?,
    }
}

fn stack_reserve(program: &Program) -> Option<usize> {
    let (mut frame_bytes, mut may_recurse) = (0, false);
    for (position, routine) in (0..).zip(&program.routines) {
        routine.function.walk(Function::BODY, &mut |_, inst| match inst.op {
            Op::Stack(bytes) => frame_bytes += bytes as usize,
            // Every cycle of calls has such a step.
            Op::Call(Callee::Routine(callee)) => may_recurse |= !routine.is_task && callee <= position,
            _ => {}
        });
    }
    (may_recurse || frame_bytes > SMALL_FRAME).then_some(STACK_RESERVE + frame_bytes)
}

/// Calls `piece` with each round and each of its pieces. A round's pieces run on as many threads as repay it, and all end
/// before the next round starts. The host may interrupt between pieces.
pub(crate) fn in_rounds(
    [rounds, pieces]: [usize; 2],
    cycles_each: f64,
    options: Options,
    host: &dyn Host,
    piece: &(dyn Fn(usize, usize) + Sync),
) -> Result<(), Error> {
    type Round<'a> = &'a (dyn Fn(usize) + Sync);
    unsafe extern "C" fn task(_: *mut Context, environment: *const u64, start: i64, stop: i64) -> u64 {
        // SAFETY: the environment is the address of `round` below, which outlives its passes.
        (start as usize..stop as usize).for_each(unsafe { *environment.cast::<Round>() });
        0
    }
    let call = Call::new(None, options, host);
    let runner = Runner::for_caller(&call, 0);
    let run_round = |number| {
        let round: Round = &|position| piece(number, position);
        let passes = Passes { task, environment: (&raw const round).cast(), count: pieces as i64, grain: 1, flags: 0 };
        runner.attend().is_continue() && passes.run(&runner, &call, cycles_each, None) >= 0
    };
    call.perform(&runner, rounds as f64 * pieces as f64 * cycles_each, || (0..rounds).all(run_round))
}

/// The state of one call. Only the calling thread uses it.
struct Call<'a> {
    executable: Option<&'a Executable>,
    options: Options,
    host: &'a dyn Host,
    /// Whether the host has asked to be polled.
    requested: AtomicBool,
    /// Why the call has to end, once that is known.
    ending: Cell<Option<Box<Error>>>,
    is_ending: Cell<bool>,
    buffers: RefCell<Vec<Buffer>>,
}

impl<'a> Call<'a> {
    #[inline]
    fn new(executable: Option<&'a Executable>, options: Options, host: &'a dyn Host) -> Call<'a> {
        Call {
            executable,
            options: Options { threads: options.threads.clamp(1, crate::MAX_THREADS), ..options },
            host,
            requested: AtomicBool::new(false),
            ending: Cell::new(None),
            is_ending: Cell::new(false),
            buffers: RefCell::default(),
        }
    }

    /// Runs `work`, which answers whether it finished, through the host if it may be long.
    #[inline]
    fn perform(&self, runner: &Runner, cycles: f64, work: impl Fn() -> bool) -> Result<(), Error> {
        let mut finished = None;
        if cycles < LONG_CYCLES {
            finished = Some(work());
        } else {
            let interrupter = Interrupter { requested: &self.requested, limit: runner.limit() };
            self.host.detach(&interrupter, &mut || _ = finished.get_or_insert_with(&work));
        }
        match self.ending.take() {
            None if finished == Some(true) => Ok(()),
            None => Err(runner.take_error(self.executable).unwrap_or(Error::Stopped)),
            Some(error) => Err(*error),
        }
    }

    /// Ends the call with `error`, unless it is ending already.
    #[cold]
    fn end_with(&self, error: Error) {
        if !self.is_ending.replace(true) {
            self.ending.set(Some(Box::new(error)));
        }
    }
}

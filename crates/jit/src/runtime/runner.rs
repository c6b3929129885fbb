//! One thread's [`Context`], with the services that code reaches through it.

use std::cell::{Cell, UnsafeCell};
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use carray_jit_ir::abi::{Context, PAYLOAD, Task};
use carray_jit_ir::{Fault, FaultClass};

use super::spread::Passes;
use super::{Call, Executable, pool, print};
use crate::memory::Buffer;
use crate::{Error, Failure, stack};

/// A context and what its services need. Other threads touch nothing but its limit word.
#[repr(C)]
pub(super) struct Runner<'a> {
    /// First, so that its address is the runner's.
    context: UnsafeCell<Context>,
    /// Where the limit word rests: the lowest address that the stack pointer may reach.
    stack_limit: usize,
    /// `None` on a worker.
    call: Option<&'a Call<'a>>,
    /// While it takes part in a job: where the job's cancelled chunks begin.
    cancelled_from: Cell<*const AtomicI64>,
    /// The start of the chunk that it is running.
    pub chunk: Cell<i64>,
    has_overflowed: Cell<bool>,
}

impl<'a> Runner<'a> {
    #[inline]
    pub fn for_caller(call: &'a Call<'a>, stack_limit: usize) -> Runner<'a> {
        let runner = Runner::new(Some(call), 0, stack_limit);
        runner.prepare(call.executable, call.options.threads);
        runner
    }

    #[inline]
    pub fn new(call: Option<&'a Call<'a>>, seat: usize, stack_limit: usize) -> Runner<'a> {
        let context = Context {
            limit: AtomicUsize::new(stack_limit),
            poll,
            fault: 0,
            payload: [0; PAYLOAD],
            libm: ptr::null(),
            print,
            allocate,
            spread,
            threads: 1,
            worker: seat as u64,
            log: ptr::null_mut(),
            log_end: ptr::null_mut(),
            sink: [0; 2],
        };
        Runner {
            context: UnsafeCell::new(context),
            stack_limit,
            call,
            cancelled_from: Cell::new(ptr::null()),
            chunk: Cell::new(0),
            has_overflowed: Cell::new(false),
        }
    }

    /// Readies the context for an executable's code.
    #[inline]
    pub fn prepare(&self, executable: Option<&Executable>, threads: usize) {
        // SAFETY: only this thread uses these fields, and no code is running on it.
        unsafe {
            (*self.context.get()).libm = executable.map_or(ptr::null(), |executable| executable.libm.as_ptr());
            (*self.context.get()).threads = threads as u64;
        }
    }

    /// Runs a task, and answers whether it finished.
    ///
    /// # Safety
    /// The environment and the passes have to be ones that the task takes.
    #[inline]
    pub unsafe fn run(&self, task: Task, environment: *const u64, passes: Range<i64>) -> bool {
        // The services find the runner behind the context, so the pointer has to cover all of it.
        let context = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the caller answers for the task.
        unsafe { task(context, environment, passes.start, passes.end) == 0 }
    }

    #[inline]
    pub fn limit(&self) -> &AtomicUsize {
        // SAFETY: the field is only ever used atomically.
        unsafe { &(*self.context.get()).limit }
    }

    /// To be read only once the code has returned.
    #[inline]
    pub fn payload(&self) -> &[u64; PAYLOAD] {
        // SAFETY: only code that this thread runs writes it.
        unsafe { &(*self.context.get()).payload }
    }

    /// Clears the record of why code failed, and answers [`Context::fault`].
    pub fn take_fault(&self) -> u64 {
        self.has_overflowed.set(false);
        // SAFETY: only this thread uses the field.
        unsafe { ptr::replace(&raw mut (*self.context.get()).fault, 0) }
    }

    /// Why code failed, unless it was stopped.
    #[cold]
    pub fn take_error(&self, executable: Option<&Executable>) -> Option<Error> {
        let has_overflowed = self.has_overflowed.get();
        let Some(position) = self.take_fault().checked_sub(1) else {
            return has_overflowed.then_some(Error::StackOverflow);
        };
        Some(match executable?.faults.get(position as usize) {
            Some(fault) => Failure::new(fault.clone(), self.payload()).into(),
            None => Error::Compile("a kernel failed with no fault, which is a bug in carray-jit".into()),
        })
    }

    /// Gives a speculative task its log.
    pub fn set_log(&self, log: &Buffer) {
        // SAFETY: only this thread uses these fields.
        unsafe {
            (*self.context.get()).log = log.start();
            (*self.context.get()).log_end = log.start().wrapping_add(log.bytes());
        }
    }

    /// Where the next log entry would go.
    pub fn log_position(&self) -> *mut u8 {
        // SAFETY: only this thread uses the field.
        unsafe { (*self.context.get()).log }
    }

    /// Runs `work`, during which a poll also ends any chunk that starts at or after `cancelled_from`.
    pub fn cancellable<T>(&self, cancelled_from: &AtomicI64, work: impl FnOnce() -> T) -> T {
        self.cancelled_from.set(cancelled_from);
        let outcome = work();
        self.cancelled_from.set(ptr::null());
        outcome
    }

    /// Answers whatever raised the limit word. It breaks if the call is ending, which only the caller can know.
    #[inline]
    pub fn attend(&self) -> ControlFlow<()> {
        if self.limit().load(Ordering::Relaxed) != self.stack_limit {
            // The word goes back first, so that a request made from now on raises it again.
            self.limit().store(self.stack_limit, Ordering::SeqCst);
            if let Some(call) = self.call.filter(|call| call.requested.swap(false, Ordering::SeqCst)) {
                self.poll_host(call);
            }
        }
        if self.call.is_some_and(|call| call.is_ending.get()) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    #[cold]
    fn poll_host(&self, call: &Call) {
        if call.is_ending.get() {
            return;
        }
        let forks = pool::forks();
        if !catch_unwind(AssertUnwindSafe(|| call.host.poll())).is_ok_and(|answer| answer.is_continue()) {
            call.end_with(Error::Stopped);
        } else if pool::forks() != forks && !self.cancelled_from.get().is_null() {
            let fault =
                Fault::plain(FaultClass::Runtime, "the process forked in a kernel, whose threads it does not have");
            call.end_with(Failure::new(fault.into(), &[]).into());
        }
    }

    fn is_cancelled(&self) -> bool {
        // SAFETY: `cancellable` keeps the pointer only while it borrows the word.
        unsafe { self.cancelled_from.get().as_ref() }
            .is_some_and(|from| from.load(Ordering::SeqCst) <= self.chunk.get())
    }

    /// # Safety
    /// `context` is one that [`Runner::run`] gave to code that is still running on this thread.
    unsafe fn behind(context: *mut Context) -> &'a Runner<'a> {
        // SAFETY: the context is the runner's first field.
        unsafe { &*context.cast() }
    }

    /// The call and its code. Only the calling thread asks for the services that need them.
    fn caller(&self) -> Option<(&'a Call<'a>, &'a Executable)> {
        self.call.and_then(|call| Some((call, call.executable?)))
    }
}

unsafe extern "C" fn poll(context: *mut Context) -> u64 {
    // SAFETY: code passes on the context that it was given.
    let runner = unsafe { Runner::behind(context) };
    if stack::pointer() < runner.stack_limit {
        runner.has_overflowed.set(true);
        return 1;
    }
    u64::from(runner.attend().is_break() || runner.is_cancelled())
}

unsafe extern "C" fn print(context: *mut Context, position: u64, values: *const u64) {
    // SAFETY: code passes on the context that it was given.
    if let Some((_, executable)) = unsafe { Runner::behind(context) }.caller() {
        // SAFETY: code passes a word for each value of this print.
        unsafe { print::write(&executable.prints[position as usize], values) };
    }
}

unsafe extern "C" fn allocate(context: *mut Context, bytes: u64) -> *mut u8 {
    // SAFETY: code passes on the context that it was given.
    let call = unsafe { Runner::behind(context) }.call;
    call.zip(Buffer::zeroed(bytes as usize)).map_or(ptr::null_mut(), |(call, buffer)| {
        let start = buffer.start();
        call.buffers.borrow_mut().push(buffer);
        start
    })
}

unsafe extern "C" fn spread(
    context: *mut Context,
    routine: u64,
    environment: *const u64,
    count: i64,
    grain: i64,
    work: u64,
    flags: u64,
) -> i64 {
    // SAFETY: code passes on the context that it was given.
    let runner = unsafe { Runner::behind(context) };
    let Some((call, executable)) = runner.caller() else { return -1 };
    let passes =
        Passes { task: executable.code.task(routine as usize), environment, count, grain: grain.max(1), flags };
    passes.run(runner, call, work as f64, Some(&executable.measured[routine as usize]))
}

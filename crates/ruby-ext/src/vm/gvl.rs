//! Runs the engine without the GVL when it may be long, and lets Ruby's interrupts reach it.
//!
//! `rb_thread_call_with_gvl` can raise on its way back, through the frames of whatever called it. So the engine runs as
//! a coroutine instead, which is suspended while this thread leaves `rb_nogvl` altogether to handle an interrupt.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use carray_jit::{Host, Interrupter};
use corosensei::{CoroutineResult, ScopedCoroutine, Yielder};
use magnus::Error;

use super::stack::with_stack;
use super::{Result, protect};

/// `RB_NOGVL_INTR_FAIL`: return, without running the function or raising, if an interrupt is waiting.
const NEVER_RAISE: c_int = 1;
/// `RB_NOGVL_UBF_ASYNC_SAFE`: without it, Ruby starts a thread to call the unblocking function from.
const WAKE_FROM_SIGNAL_HANDLER: c_int = 2;
/// How much of the large stack a recursion may use, whichever Thread or Fiber started it.
const RECURSION_BYTES: usize = 8 << 20;

/// What the engine is suspended for. It is resumed with whether to go on.
enum Request {
    /// The pointer is good until `Retake`.
    Release(*const Interrupter<'static>),
    Retake,
    HandleInterrupts,
}

struct Supervised<'a>(&'a Yielder<bool, Request>);

impl Host for Supervised<'_> {
    fn detach(&self, interrupter: &Interrupter, run: &mut dyn FnMut()) {
        if self.0.suspend(Request::Release(std::ptr::from_ref(interrupter).cast())) {
            run();
        }
        self.0.suspend(Request::Retake);
    }

    fn poll(&self) -> ControlFlow<()> {
        if self.0.suspend(Request::HandleInterrupts) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn stack_room(&self) -> Option<usize> {
        Some(RECURSION_BYTES)
    }
}

/// Runs `work`, which must not call Ruby, on the large stack. What an interrupt raised takes the place of its outcome.
#[inline]
pub fn supervise<T>(work: impl FnOnce(&dyn Host) -> T) -> Result<T> {
    with_stack(|stack| {
        ScopedCoroutine::with_stack(stack, |yielder, _| work(&Supervised(yielder))).scope(|mut engine| {
            let (mut interrupter, mut raised) = (None, None);
            loop {
                let progress = match (interrupter, &raised) {
                    (Some(interrupter), None) => released(Some(interrupter), || engine.resume(true)),
                    _ => Some(engine.resume(raised.is_none())),
                };
                match progress {
                    Some(CoroutineResult::Return(outcome)) => return raised.map_or(Ok(outcome), Err),
                    Some(CoroutineResult::Yield(Request::Release(own))) => interrupter = Some(own),
                    Some(CoroutineResult::Yield(Request::Retake)) => interrupter = None,
                    _ => raised = raised.or_else(|| handle_interrupts().err()),
                }
            }
        })
    })?
}

struct Foreign(Cell<Option<Error>>);

impl Host for Foreign {
    fn detach(&self, _: &Interrupter, run: &mut dyn FnMut()) {
        while released(None, &mut *run).is_none() {
            if let Err(raised) = handle_interrupts() {
                return self.0.set(Some(raised));
            }
        }
    }
}

/// Runs someone else's code, which cannot be interrupted. It stays on Ruby's stack, since it may call back into Ruby.
pub fn supervise_foreign<T>(work: impl FnOnce(&dyn Host) -> T) -> Result<T> {
    let host = Foreign(Cell::new(None));
    let outcome = work(&host);
    host.0.take().map_or(Ok(outcome), Err)
}

fn handle_interrupts() -> Result<()> {
    // SAFETY: the GVL is held.
    let handled = protect(|| unsafe {
        rb_sys::rb_thread_check_ints();
        rb_sys::Qnil as _
    });
    handled.map(drop)
}

/// Runs `step` without the GVL. `None` if an interrupt was waiting, so that it did not run.
fn released<T>(interrupter: Option<*const Interrupter>, step: impl FnOnce() -> T) -> Option<T> {
    unsafe extern "C" fn run(closure: *mut c_void) -> *mut c_void {
        // SAFETY: this is the address of `closure` below, which outlives `rb_nogvl`.
        unsafe { (*closure.cast::<&mut dyn FnMut()>())() };
        std::ptr::null_mut()
    }
    unsafe extern "C" fn wake(interrupter: *mut c_void) {
        // SAFETY: `detach` does not return until `rb_nogvl` has, and by then Ruby has stopped calling this.
        unsafe { (*interrupter.cast::<Interrupter>()).interrupt() }
    }
    let (mut step, mut outcome) = (Some(step), None);
    let mut closure: &mut dyn FnMut() = &mut || outcome = step.take().map(|step| catch_unwind(AssertUnwindSafe(step)));
    let (wake, data) = (interrupter.map(|_| wake as _), interrupter.unwrap_or_default().cast_mut().cast());
    // SAFETY: `run` cannot unwind, and with these flags `rb_nogvl` does not raise.
    unsafe {
        rb_sys::rb_nogvl(Some(run), (&raw mut closure).cast(), wake, data, NEVER_RAISE | WAKE_FROM_SIGNAL_HANDLER)
    };
    outcome.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}

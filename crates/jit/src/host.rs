//! What a call needs from the program that makes it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The program around a call: an interpreter with a lock to release and signals to handle, for instance.
///
/// Every method is called on the calling thread, on the caller's own stack, and may itself call kernels.
pub trait Host {
    /// Calls `run`, which is a call that may take long. Short calls do not come here. If `run` is not called, the
    /// outcome is [`Error::Stopped`](crate::Error::Stopped).
    fn detach(&self, _interrupter: &Interrupter, run: &mut dyn FnMut()) {
        run();
    }

    /// Called within `run`, soon after [`Interrupter::interrupt`]. `Break` stops the call, once its other threads have.
    fn poll(&self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The bytes of stack that are left, for a caller that may be on a coroutine's stack rather than its thread's. It is
    /// asked before `detach`, and only for code that recurses or has large frames.
    fn stack_room(&self) -> Option<usize> {
        None
    }
}

/// The host that never interrupts.
#[derive(Clone, Copy, Debug)]
pub struct NoHost;

impl Host for NoHost {}

/// Gets the attention of a running call.
#[derive(Debug)]
pub struct Interrupter<'a> {
    pub(crate) requested: &'a AtomicBool,
    pub(crate) limit: &'a AtomicUsize,
}

impl Interrupter<'_> {
    /// Makes the call ask [`Host::poll`]. Any thread or signal handler may do this.
    pub fn interrupt(&self) {
        self.requested.store(true, Ordering::SeqCst);
        self.limit.store(usize::MAX, Ordering::SeqCst);
    }
}

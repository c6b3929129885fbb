//! A large stack for the compiler and for kernels, so that neither depends on what a Thread or a Fiber has left.
//!
//! Ruby must never run on it: its collector scans from the stack pointer to the end of the stack that it knows.

use std::cell::Cell;

use carray_jit::frontend::limits::STACK_BYTES;
use corosensei::stack::DefaultStack;
use corosensei::{ScopedCoroutine, Yielder};

use super::Result;

thread_local! {
    /// Mapping a stack costs more than a short kernel, so each thread keeps its last.
    static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

/// Lends a stack, of which only the pages that get touched take memory.
pub(super) fn with_stack<T>(work: impl FnOnce(&mut DefaultStack) -> T) -> Result<T> {
    let mut stack = match SPARE.take() {
        Some(stack) => stack,
        None => DefaultStack::new(STACK_BYTES).map_err(|_| crate::errors::no_memory("a stack"))?,
    };
    let outcome = work(&mut stack);
    put_back(stack);
    Ok(outcome)
}

/// Not inlined, because Ruby may have moved this Thread to another system thread since the stack was taken.
#[inline(never)]
fn put_back(stack: DefaultStack) {
    SPARE.set(Some(stack));
}

/// The way back from the large stack.
pub struct OwnStack<'a>(&'a Yielder<(), ()>);

impl OwnStack<'_> {
    pub fn back_in_ruby<T>(&self, work: impl FnOnce() -> T) -> T {
        struct SameThread<F>(F);
        // SAFETY: the closure is run at once, on this thread, and does not use the yielder.
        unsafe impl<F> Send for SameThread<F> {}
        let work = SameThread(work);
        self.0.on_parent_stack(move || ({ work }.0)())
    }
}

/// Runs `work`, which must reach Ruby only through [`OwnStack::back_in_ruby`], on the large stack.
pub fn on_own_stack<T>(work: impl FnOnce(&OwnStack) -> T) -> Result<T> {
    with_stack(|stack| {
        let coroutine = ScopedCoroutine::with_stack(stack, |yielder, ()| work(&OwnStack(yielder)));
        coroutine.scope(|mut running| running.resume(()).as_return().expect("nothing suspends"))
    })
}

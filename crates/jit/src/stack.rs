//! A large stack to compile on, and the room that is left on the current one.

use std::cell::OnceCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use carray_jit_frontend::limits::STACK_BYTES;
use corosensei::stack::DefaultStack;

use crate::Error;
use crate::memory::Spare;

/// The most of a thread's stack that recursion may use. With no limit set, the main thread's has no real end.
const MOST_THREAD_BYTES: usize = 256 << 20;

/// Runs `work` on a stack that is large enough to parse and compile anything within the frontend's limits, however
/// small the caller's is. A panic becomes [`Error::Compile`].
///
/// A garbage collector that scans the machine stack will not find this one, so `work` should not enter an interpreter.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Result<T, Error> {
    static SPARE: Spare<DefaultStack> = Spare::new();
    let map = || DefaultStack::new(STACK_BYTES).map(Box::new);
    let stack = SPARE.take().map_or_else(map, Ok);
    let mut stack = stack.map_err(|error| Error::NoMemory(format!("no memory for a stack to compile on: {error}")))?;
    let outcome = corosensei::on_stack(&mut *stack, || catch_unwind(AssertUnwindSafe(work)));
    SPARE.put(stack);
    outcome.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Error::Compile(format!("the compiler failed, which is a bug in carray-jit: {}", text.unwrap_or("a panic")))
    })
}

/// An address in the current frame.
#[inline(always)]
pub(crate) fn pointer() -> usize {
    let marker = 0u8;
    std::hint::black_box(&raw const marker).addr()
}

/// The bytes left on this thread's stack, or `None` if the caller is on another stack.
pub(crate) fn thread_room() -> Option<usize> {
    thread_local!(static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() });
    let bounds = BOUNDS.with(|bounds| bounds.get_or_init(thread_bounds).clone());
    let low = bounds.start.max(bounds.end.saturating_sub(MOST_THREAD_BYTES));
    Some(pointer()).filter(|here| bounds.contains(here)).map(|here| here.saturating_sub(low))
}

#[cfg(target_os = "linux")]
fn thread_bounds() -> Range<usize> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut bytes) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low.addr()..low.addr() + bytes
}

#[cfg(target_os = "macos")]
fn thread_bounds() -> Range<usize> {
    // SAFETY: these only read the running thread's own record.
    let (high, bytes) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    high - bytes..high
}

//! A written function as a plain C function pointer. C has no way to hear of a failure, so each thread keeps a record.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use carray_jit_codegen_cranelift::Thunk;
use carray_jit_ir::Element;
use rustc_hash::FxHashMap;

use super::CFunction;
use crate::{Error, NoHost, on_large_stack};

/// One thread's state for the calls that it makes through one function's [pointer](CFunction::pointer).
#[derive(Clone, Debug, Default)]
pub struct Watch {
    /// Why a call failed. While it is there, calls return the stand-in without running.
    pub failure: Option<Error>,
    /// Called when a call fails.
    pub hook: Option<Hook>,
    /// What a failed call returns, cast to the function's type.
    pub stand_in: i64,
}

/// A C `void (*)(void *)` with its argument.
#[derive(Clone, Copy, Debug)]
pub struct Hook {
    address: usize,
    data: usize,
}

impl Hook {
    /// # Safety
    /// `address` has to be such a function, and safe to call with `data` for as long as a [`Watch`] holds the hook.
    pub unsafe fn new(address: usize, data: usize) -> Hook {
        Hook { address, data }
    }

    fn call(self) {
        // SAFETY: the maker of the hook answers for both; a null address is `None`.
        unsafe {
            if let Some(hook) = std::mem::transmute::<usize, Option<unsafe extern "C" fn(*mut c_void)>>(self.address) {
                hook(self.data as *mut c_void);
            }
        }
    }
}

thread_local! {
    /// By the function's address. Each entry keeps its function alive, so that the address means no other.
    static WATCHES: RefCell<FxHashMap<*const CFunction, (Arc<CFunction>, Watch)>> = RefCell::default();
    /// Whether any of them holds a failure, so that other calls need not look.
    static HAS_FAILURE: Cell<bool> = const { Cell::new(false) };
}

impl CFunction {
    /// The address of a C function with this one's prototype, which any thread may call for the rest of the process's
    /// life. A call that fails sets the thread's [`Watch`].
    pub fn pointer(self: &Arc<Self>) -> Result<usize, Error> {
        let known = self.address().or(Some(self.lent.load(Ordering::Acquire)).filter(|&lent| lent != 0));
        if let Some(address) = known {
            return Ok(address);
        }
        let kept = Box::new(self.clone());
        let data = std::ptr::from_ref(&*kept) as usize;
        let thunk = on_large_stack(|| Thunk::new(&self.prototype.signature(false), called_from_c, data))??;
        let address = thunk.address();
        if let Err(earlier) = self.lent.compare_exchange(0, address, Ordering::AcqRel, Ordering::Acquire) {
            return Ok(earlier);
        }
        std::mem::forget((thunk, kept));
        Ok(address)
    }

    /// This thread's state.
    pub fn watch(&self) -> Watch {
        let find = |watches: &RefCell<FxHashMap<_, (_, Watch)>>| {
            Some(watches.borrow().get(&std::ptr::from_ref(self))?.1.clone())
        };
        WATCHES.try_with(find).ok().flatten().unwrap_or_default()
    }

    /// Replaces this thread's state. A thread that is ending keeps none.
    pub fn set_watch(self: &Arc<Self>, watch: Watch) {
        let _ = WATCHES.try_with(|watches| {
            let mut watches = watches.borrow_mut();
            match watch {
                Watch { failure: None, hook: None, stand_in: 0 } => watches.remove(&Arc::as_ptr(self)),
                watch => watches.insert(Arc::as_ptr(self), (self.clone(), watch)),
            };
            HAS_FAILURE.set(watches.values().any(|(_, watch)| watch.failure.is_some()));
        });
    }

    /// Records a failure and calls the hook.
    #[cold]
    fn fail(self: &Arc<Self>, error: Error) {
        let mut watch = self.watch();
        if watch.failure.is_none() {
            let hook = watch.hook;
            watch.failure = Some(error);
            self.set_watch(watch);
            hook.into_iter().for_each(Hook::call);
        }
    }

    /// The first word of what a failed call returns.
    #[cold]
    fn stand_in(&self) -> u64 {
        let number = self.watch().stand_in;
        match self.prototype.result.passed_as() {
            Some(Element::F32 | Element::C64) => (number as f32).to_bits().into(),
            Some(Element::F64 | Element::C128) => (number as f64).to_bits(),
            _ => number as u64,
        }
    }
}

unsafe extern "C" fn called_from_c(data: usize, arguments: *const u64, results: *mut u64) {
    // SAFETY: `pointer` leaked this box for the thunk, which passes a word for each argument and has two for results.
    let (function, arguments, results) = unsafe {
        let function = &*(data as *const Arc<CFunction>);
        let count = function.kernel.function().arguments.len();
        (function, std::slice::from_raw_parts(arguments, count), &mut *results.cast::<[u64; 2]>())
    };
    if !(HAS_FAILURE.get() && function.watch().failure.is_some()) {
        // SAFETY: the C caller answers for its arguments.
        match unsafe { function.call(arguments, &NoHost) } {
            Ok(words) => return results.iter_mut().zip(words.iter()).for_each(|(result, &word)| *result = word),
            Err(error) => function.fail(error),
        }
    }
    results[0] = function.stand_in();
}

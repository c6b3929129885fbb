//! The unsafe corner: what the extension needs of Ruby's C API beyond magnus, or faster than magnus gives it.
//!
//! Everything here is to be called with the GVL. Whatever can raise runs under `rb_protect`.

mod gvl;
mod handle;
mod huge_pages;
mod memory_view;
mod objects;
mod ractor;
mod roots;
mod stack;

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use gvl::{supervise, supervise_foreign};
pub use handle::Handle;
pub(crate) use handle::wrapped;
pub use huge_pages::prefer_huge_pages;
use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::{Error, Ruby, Value};
pub use memory_view::Export;
pub use objects::*;
pub use ractor::RactorLocal;
use rb_sys::VALUE;
pub use roots::Roots;
pub use stack::{OwnStack, on_own_stack};

pub type Result<T> = std::result::Result<T, Error>;

/// An interned name. It lasts as long as the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Id(rb_sys::ID);

/// 0 until the name has been interned.
pub type IdCache = AtomicUsize;

impl Id {
    /// `encoding` is the name of the bytes' encoding, or `None` for UTF-8.
    pub fn intern(bytes: &[u8], encoding: Option<&str>) -> Result<Id> {
        let text = string(bytes, encoding)?.as_raw();
        // SAFETY: `text` is a String.
        Id::of_symbol(protect(|| unsafe { rb_sys::rb_str_intern(text) })?)
    }

    pub fn of_symbol(symbol: Value) -> Result<Id> {
        let mut id = 0;
        // SAFETY: it raises for anything but a Symbol.
        protect(|| unsafe {
            id = rb_sys::rb_sym2id(symbol.as_raw());
            rb_sys::Qnil as VALUE
        })?;
        Ok(Id(id))
    }

    pub fn to_bytes(self) -> impl IntoIterator<Item = u8> {
        self.0.to_ne_bytes()
    }

    /// What [`id!`] expands to.
    #[inline]
    pub fn cached(cache: &IdCache, ascii: &'static str) -> Id {
        if cache.load(Ordering::Relaxed) == 0 {
            // SAFETY: the pointer and length are those of ASCII text, which is always a valid name.
            let id = unsafe { rb_sys::rb_intern2(ascii.as_ptr().cast(), ascii.len() as _) };
            cache.store(id as usize, Ordering::Relaxed);
        }
        Id(cache.load(Ordering::Relaxed) as _)
    }

    /// Its Symbol, which is never collected or moved.
    pub fn symbol(self) -> Value {
        // SAFETY: the ID was interned.
        value(unsafe { rb_sys::rb_id2sym(self.0) })
    }
}

/// The [`Id`] of a literal name, interned once.
macro_rules! id {
    ($name:literal) => {{
        static CACHE: $crate::vm::IdCache = $crate::vm::IdCache::new(0);
        $crate::vm::Id::cached(&CACHE, $name)
    }};
}
pub(crate) use id;

pub fn ruby() -> Ruby {
    // SAFETY: the extension runs only on Ruby's threads, and calls this only while it holds the GVL.
    unsafe { Ruby::get_unchecked() }
}

#[inline]
fn value(raw: VALUE) -> Value {
    // SAFETY: callers in this module pass only what Ruby gave them as an object.
    unsafe { Value::from_raw(raw) }
}

/// Runs C API calls that may raise. The closure must own nothing that needs dropping.
#[inline(always)]
fn protect(calls: impl FnOnce() -> VALUE) -> Result<Value> {
    magnus::rb_sys::protect(calls).map(value)
}

/// Calls a method, even a private one.
#[inline(always)]
pub fn call(receiver: Value, method: Id, arguments: &[Value]) -> Result<Value> {
    // SAFETY: a `Value` is laid out as a `VALUE`, and the slice outlives the call.
    protect(|| unsafe {
        rb_sys::rb_funcallv(receiver.as_raw(), method.0, arguments.len() as c_int, arguments.as_ptr().cast())
    })
}

/// The block of the method that is running.
#[inline]
pub fn block() -> Result<Option<Value>> {
    // SAFETY: `rb_block_proc` is called only when there is a block.
    unsafe { if rb_sys::rb_block_given_p() == 0 { Ok(None) } else { protect(|| rb_sys::rb_block_proc()).map(Some) } }
}

/// Whether the last argument of the method that is running is a Hash of keywords.
#[inline]
pub fn keywords_given() -> bool {
    // SAFETY: it only reads the current frame.
    unsafe { rb_sys::rb_keyword_given_p() != 0 }
}

/// Runs Ruby code while a `throw` or a `Thread#kill` is on its way out, which that code would otherwise make Ruby forget.
pub fn while_unwinding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    unsafe extern "C" fn nothing(_: VALUE) -> VALUE {
        rb_sys::Qnil as VALUE
    }
    unsafe extern "C" fn run(closure: VALUE) -> VALUE {
        // SAFETY: this is the address of `closure` below, which outlives `rb_ensure`.
        unsafe { (*(closure as *mut &mut dyn FnMut()))() };
        rb_sys::Qnil as VALUE
    }
    let (mut work, mut outcome) = (Some(work), None);
    let mut closure: &mut dyn FnMut() = &mut || outcome = work.take().map(crate::errors::guarded);
    // SAFETY: neither function raises or panics: `work` gives its errors as values.
    unsafe { rb_sys::rb_ensure(Some(nothing), 0, Some(run), &raw mut closure as VALUE) };
    outcome.expect("rb_ensure runs its second function")
}

/// Tells the collector of memory that only a collection can free.
pub fn note_memory(bytes: isize) {
    // SAFETY: it only adjusts a counter, and may collect, which is allowed wherever Ruby may be called.
    unsafe { rb_sys::rb_gc_adjust_memory_usage(bytes as _) }
}

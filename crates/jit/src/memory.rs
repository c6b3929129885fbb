//! Temporary memory, whose absence is an error rather than an abort.

use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use carray_jit_ir::Element;

use crate::Error;

const ALIGNMENT: usize = 64;

/// Bytes that start on a cache line.
pub(crate) struct Buffer {
    allocation: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a buffer owns its bytes, and gives out only raw pointers to them.
unsafe impl Send for Buffer {}

impl Buffer {
    pub fn uninitialised(bytes: usize) -> Option<Buffer> {
        // SAFETY: any size may be asked for.
        NonNull::new(unsafe { libc::malloc(bytes.checked_add(ALIGNMENT)?) }.cast())
            .map(|allocation| Buffer { allocation, bytes })
    }

    pub fn zeroed(bytes: usize) -> Option<Buffer> {
        // SAFETY: any size may be asked for.
        NonNull::new(unsafe { libc::calloc(bytes.checked_add(ALIGNMENT)?, 1) }.cast())
            .map(|allocation| Buffer { allocation, bytes })
    }

    /// Room for a contiguous array.
    pub fn for_array(lengths: &[usize], element: Element) -> Result<Buffer, Error> {
        let bytes = lengths.iter().try_fold(element.bytes(), |bytes, &length| bytes.checked_mul(length));
        bytes.and_then(Buffer::uninitialised).ok_or_else(|| {
            Error::NoMemory(format!("no memory for a temporary {} array of shape {lengths:?}", element.name()))
        })
    }

    pub fn start(&self) -> *mut u8 {
        self.allocation.as_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT))
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc` or `calloc`.
        unsafe { libc::free(self.allocation.as_ptr().cast()) };
    }
}

/// Room for a slice, on the stack if it has at most `N` items. It costs a short call less than a `SmallVec` would.
pub(crate) struct Scratch<T, const N: usize>([MaybeUninit<T>; N], Vec<T>);

impl<T: Copy, const N: usize> Default for Scratch<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Scratch([MaybeUninit::uninit(); N], Vec::new())
    }
}

impl<T: Copy, const N: usize> Scratch<T, N> {
    /// The slice of `item(0)`, `item(1)` and so on.
    #[inline(always)]
    pub fn try_fill<E>(&mut self, length: usize, mut item: impl FnMut(usize) -> Result<T, E>) -> Result<&mut [T], E> {
        let room = self.0.get_mut(..length).unwrap_or_else(|| {
            self.1.reserve(length);
            &mut self.1.spare_capacity_mut()[..length]
        });
        for (position, place) in room.iter_mut().enumerate() {
            place.write(item(position)?);
        }
        // SAFETY: every item has just been written.
        Ok(unsafe { room.assume_init_mut() })
    }

    #[inline(always)]
    pub fn fill(&mut self, length: usize, mut item: impl FnMut(usize) -> T) -> &mut [T] {
        let Ok(items) = self.try_fill(length, |position| Ok::<_, Infallible>(item(position)));
        items
    }
}

/// A static place for one value that is worth using again. It has no lock, so a fork cannot leave it locked.
pub(crate) struct Spare<T: Send>(AtomicPtr<T>);

impl<T: Send> Spare<T> {
    pub const fn new() -> Spare<T> {
        Spare(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn take(&self) -> Option<Box<T>> {
        self.replace(ptr::null_mut())
    }

    pub fn put(&self, value: Box<T>) {
        self.replace(Box::into_raw(value));
    }

    fn replace(&self, new: *mut T) -> Option<Box<T>> {
        // SAFETY: the place holds null or a box, and the swap hands that to one thread alone.
        NonNull::new(self.0.swap(new, Ordering::AcqRel)).map(|old| unsafe { Box::from_raw(old.as_ptr()) })
    }
}

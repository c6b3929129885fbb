//! The memory of entities: aligned to 64 bytes, never moved, and counted for Ruby's collector.

use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::collector;
use crate::embedded::errors::{Result, memory_error};
use crate::vm;

const ALIGNMENT: usize = 64;
/// From this size memory is mapped and pooled, since `malloc` would return it to the system and fault it in again.
const MAPPED: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Mapped buffers start at one of this many offsets, so that the same cell of each does not fall in one cache set.
const COLOURS: usize = 8;
const COLOUR_STEP: usize = 4096 + 512;
const POOL_BYTES: usize = 256 << 20;
/// Zeroing more than this costs more than fresh pages do, which are zeroed only when touched.
const LARGEST_REZEROED: usize = 16 << 20;

static NEXT_COLOUR: AtomicUsize = AtomicUsize::new(0);
/// Only ever tried, so that a fork while another thread holds it costs the child its pool and nothing else.
static POOL: Mutex<Pool> = Mutex::new(Pool { mappings: Vec::new(), bytes: 0 });

/// What new cells hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Zeroed,
    Unspecified,
}

/// Freed mappings, oldest first.
struct Pool {
    mappings: Vec<Mapping>,
    bytes: usize,
}

impl Pool {
    fn take(capacity: usize) -> Option<Mapping> {
        let mut pool = POOL.try_lock().ok()?;
        let position = pool.mappings.iter().rposition(|mapping| mapping.capacity == capacity)?;
        pool.bytes -= capacity;
        Some(pool.mappings.remove(position))
    }

    fn give(mapping: Mapping) {
        let Some(mut pool) = POOL.try_lock().ok().filter(|_| mapping.capacity <= POOL_BYTES / 2) else { return };
        pool.bytes += mapping.capacity;
        pool.mappings.push(mapping);
        while pool.bytes > POOL_BYTES {
            pool.bytes -= pool.mappings.remove(0).capacity;
        }
    }
}

/// Anonymous pages with room for `capacity` bytes from the address `first`.
struct Mapping {
    base: usize,
    length: usize,
    first: usize,
    capacity: usize,
}

impl Mapping {
    fn new(capacity: usize) -> Option<Mapping> {
        let alignment = if capacity >= HUGE_PAGE { HUGE_PAGE } else { ALIGNMENT };
        let length = capacity.checked_add(alignment + COLOURS * COLOUR_STEP)?;
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping, at an address of the system's choice.
        let base = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return None;
        }
        vm::prefer_huge_pages(base.cast(), length);
        let colour = NEXT_COLOUR.fetch_add(1, Relaxed) % COLOURS;
        let first = (base as usize).next_multiple_of(alignment) + colour * COLOUR_STEP;
        Some(Mapping { base: base as usize, length, first, capacity })
    }

    fn obtain(bytes: usize, start: Start) -> Option<Mapping> {
        // Eight sizes to each doubling, so that arrays of nearly one size share mappings.
        let capacity = bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 3))?;
        let reusable = start == Start::Unspecified || bytes <= LARGEST_REZEROED;
        let Some(mapping) = reusable.then(|| Pool::take(capacity)).flatten() else { return Mapping::new(capacity) };
        if start == Start::Zeroed {
            // SAFETY: the mapping has room for `capacity` bytes, and nothing else refers to it.
            unsafe { ptr::write_bytes(mapping.first as *mut u8, 0, bytes) };
        }
        Some(mapping)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: exactly the pages that `new` mapped, which no buffer uses any more.
        unsafe { libc::munmap(self.base as *mut _, self.length) };
    }
}

enum Origin {
    Heap(NonNull<libc::c_void>),
    Mapped(Box<Mapping>),
    /// Another object's memory, which the Ruby object of the array keeps alive.
    Lent,
}

pub struct Buffer {
    first: *mut u8,
    bytes: usize,
    origin: Origin,
}

// SAFETY: a buffer is plain bytes that are only reached through raw pointers, and may be freed on any thread.
unsafe impl Send for Buffer {}
// SAFETY: as above; racing threads get unspecified cells, and no address is ever read from a shared buffer.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// It may run the collector, and so finalizers.
    pub fn new(bytes: usize, start: Start) -> Result<Buffer> {
        let made = if bytes < MAPPED {
            Buffer::from_heap(bytes, start)
        } else {
            collector::collect_early(bytes)?;
            Mapping::obtain(bytes, start).map(|mapping| (mapping.first as *mut u8, Origin::Mapped(Box::new(mapping))))
        };
        let (first, origin) = made.ok_or_else(|| memory_error(format!("failed to allocate {bytes} bytes")))?;
        collector::count(bytes as isize);
        Ok(Buffer { first, bytes, origin })
    }

    /// Aligned by hand, which is several times faster than `posix_memalign`.
    fn from_heap(bytes: usize, start: Start) -> Option<(*mut u8, Origin)> {
        // SAFETY: the block has room for `bytes` after any padding.
        unsafe {
            let base = NonNull::new(libc::malloc(bytes + ALIGNMENT))?;
            let first = base.as_ptr().cast::<u8>().map_addr(|address| address.next_multiple_of(ALIGNMENT));
            if start == Start::Zeroed {
                ptr::write_bytes(first, 0, bytes);
            }
            Some((first, Origin::Heap(base)))
        }
    }

    pub fn lent(first: *mut u8) -> Buffer {
        Buffer { first, bytes: 0, origin: Origin::Lent }
    }

    pub fn first(&self) -> *mut u8 {
        self.first
    }

    /// How much memory it owns.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        collector::count(-(self.bytes as isize));
        match std::mem::replace(&mut self.origin, Origin::Lent) {
            // SAFETY: the block came from `malloc`, and this buffer was its only owner.
            Origin::Heap(base) => unsafe { libc::free(base.as_ptr()) },
            Origin::Mapped(mapping) => Pool::give(*mapping),
            Origin::Lent => {}
        }
    }
}

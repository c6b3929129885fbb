//! Keeps Ruby's collector abreast of the memory of arrays.

use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use magnus::{Value, kwargs, prelude::*};

use crate::embedded::errors::{Result, ruby};

/// Ruby is told about allocations in steps of this size.
const REPORTING_STEP: usize = 128 << 10;
/// The least that is allocated between two early collections.
const SHORTEST_INTERVAL: usize = 4 << 20;
/// Each microsecond of an early collection puts the next off by this much, which saves about that long.
const BYTES_PER_MICROSECOND: usize = 24 << 10;

static UNREPORTED: AtomicIsize = AtomicIsize::new(0);
static SINCE_COLLECTION: AtomicUsize = AtomicUsize::new(0);
static INTERVAL: AtomicUsize = AtomicUsize::new(SHORTEST_INTERVAL);

/// Counts memory that was allocated or freed. It may be called during a collection.
#[inline]
pub fn count(bytes: isize) {
    UNREPORTED.fetch_add(bytes, Relaxed);
}

/// Passes on what was counted, once that is enough to matter.
#[inline]
pub fn report_growth() {
    if UNREPORTED.load(Relaxed).unsigned_abs() >= REPORTING_STEP {
        ruby().gc_adjust_memory_usage(UNREPORTED.swap(0, Relaxed));
        // SAFETY: a block that is freed at once. Ruby compares its count with its limit only when it allocates one.
        unsafe { rb_sys::ruby_xfree(rb_sys::ruby_xmalloc(1)) };
    }
}

/// Runs a minor collection before a large allocation, while such collections are quick and find dead arrays.
///
/// Left alone, Ruby lets a hundred megabytes of temporaries pile up, so that none is still in the processor's cache
/// when its memory is used again.
pub fn collect_early(bytes: usize) -> Result<()> {
    let interval = INTERVAL.load(Relaxed);
    if SINCE_COLLECTION.fetch_add(bytes, Relaxed) < interval {
        return Ok(());
    }
    SINCE_COLLECTION.store(bytes, Relaxed);
    let (ruby, started, before) = (ruby(), Instant::now(), UNREPORTED.load(Relaxed));
    // Only turning it off says whether the program had.
    if ruby.gc_disable() {
        return Ok(());
    }
    ruby.gc_enable();
    ruby.module_gc().funcall::<_, _, Value>("start", (kwargs!(&ruby, "full_mark" => false),))?;
    let found_arrays = before - UNREPORTED.load(Relaxed) >= REPORTING_STEP as isize;
    let earned = started.elapsed().as_micros() as usize * BYTES_PER_MICROSECOND;
    INTERVAL.store(earned.max(if found_arrays { SHORTEST_INTERVAL } else { interval.saturating_mul(2) }), Relaxed);
    Ok(())
}

//! Copies bytes, on several threads when there are enough to repay starting them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

const BYTES_PER_THREAD: usize = 2 << 20;
const PIECE: usize = 256 << 10;

/// A copy whose pieces any thread may take. One that starts too late finds none, so nobody waits for it.
struct Job {
    target: usize,
    source: usize,
    bytes: usize,
    taken: AtomicUsize,
    copied: AtomicUsize,
}

impl Job {
    fn work(&self) {
        let firsts = std::iter::repeat_with(|| self.taken.fetch_add(PIECE, Ordering::Relaxed));
        for first in firsts.take_while(|&first| first < self.bytes) {
            let (source, target) = ((self.source + first) as *const u8, (self.target + first) as *mut u8);
            let count = PIECE.min(self.bytes - first);
            // SAFETY: the piece is this thread's alone, and `copy_bytes` holds both slices until it is counted.
            unsafe { std::ptr::copy_nonoverlapping(source, target, count) };
            self.copied.fetch_add(count, Ordering::Release);
        }
    }
}

#[inline]
pub fn copy_bytes(target: &mut [u8], source: &[u8]) {
    let bytes = source.len();
    let threads = if bytes < 2 * BYTES_PER_THREAD { 1 } else { carray_jit::Options::current().threads };
    if threads < 2 || target.len() != bytes {
        return target.copy_from_slice(source);
    }
    let (target, source) = (target.as_mut_ptr() as usize, source.as_ptr() as usize);
    let job = Arc::new(Job { target, source, bytes, taken: 0.into(), copied: 0.into() });
    for _ in 1..threads.min(bytes / BYTES_PER_THREAD) {
        let job = job.clone();
        // If a thread does not start, the others take its pieces.
        drop(thread::Builder::new().spawn(move || job.work()));
    }
    job.work();
    while job.copied.load(Ordering::Acquire) < bytes {
        thread::yield_now();
    }
}

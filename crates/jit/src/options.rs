//! How a call is run. No option changes an answer.

use std::sync::atomic::{AtomicU64, Ordering};

use carray_jit_optimiser::Effort;

/// The most threads that a call uses, whatever it asks for.
pub const MAX_THREADS: usize = 1024;

const EFFORTS: [Effort; 3] = [Effort::Natural, Effort::Scalar, Effort::Full];

/// The process's options, packed; 0 until they are first needed.
static CURRENT: AtomicU64 = AtomicU64::new(0);

/// How a call is run. No option changes an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// How hard the optimiser tries. Anything but [`Effort::Natural`] is for tests.
    pub effort: Effort,
    /// The widest vectors to use, where the processor has them. 128 leaves everything to Cranelift.
    pub vector_bits: u32,
    /// The most threads to use, the calling one included.
    pub threads: usize,
}

impl Options {
    /// The process's options. They start from `CARRAY_JIT_THREADS`, or else the cores that the process may use, and from
    /// `CARRAY_JIT_VECTOR_BITS`.
    #[inline]
    pub fn current() -> Options {
        match CURRENT.load(Ordering::Relaxed) {
            0 => Options::first(),
            word => Options {
                effort: EFFORTS[usize::from((word >> 16) as u8)],
                vector_bits: (word >> 32) as u32,
                threads: usize::from(word as u16),
            },
        }
    }

    /// Makes these the process's options. With no `threads`, it goes back to the number that it started with.
    pub fn make_current(self) {
        CURRENT.store(self.packed(), Ordering::Relaxed);
    }

    #[cold]
    fn first() -> Options {
        let vector_bits = count_from_environment("CARRAY_JIT_VECTOR_BITS").unwrap_or(512);
        let first = Options { effort: Effort::Natural, vector_bits, threads: 0 };
        // Losing means that another thread has just chosen the options.
        let _ = CURRENT.compare_exchange(0, first.packed(), Ordering::Relaxed, Ordering::Relaxed);
        Options::current()
    }

    fn packed(self) -> u64 {
        let threads = if self.threads == 0 { default_threads() } else { self.threads };
        let effort = EFFORTS.iter().position(|&effort| effort == self.effort).unwrap_or_default();
        u64::from(self.vector_bits) << 32 | (effort << 16 | threads.min(MAX_THREADS)) as u64
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::current()
    }
}

fn default_threads() -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    count_from_environment("CARRAY_JIT_THREADS").map_or_else(cores, |count| count as usize)
}

/// A positive whole number. Anything else is warned of and ignored.
fn count_from_environment(name: &str) -> Option<u32> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let count = text.to_str().and_then(|text| text.trim().parse().ok()).filter(|&count| count > 0);
    if count.is_none() {
        crate::output::warn(format_args!("ignoring {name}={text:?}, which is not a positive whole number"));
    }
    count
}

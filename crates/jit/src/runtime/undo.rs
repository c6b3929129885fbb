//! The logs from which speculative chunks are undone.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr;

use carray_jit_ir::abi::LOG_FULL;

use super::runner::Runner;
use super::spread::Passes;
use crate::memory::{Buffer, Spare};

const FIRST_LOG_BYTES: usize = 128 << 10;
/// A chunk that needs a larger log counts as failed, and so runs in order.
const MOST_LOG_BYTES: usize = 64 << 20;
/// A thread whose logs take more than this waits for earlier chunks.
const MOST_PENDING_BYTES: usize = 16 << 20;
/// The most that a journal keeps for the next job.
const SPARE_BYTES: usize = 1 << 20;

static SPARES: [Spare<Journal>; 64] = [const { Spare::new() }; 64];

/// What one chunk overwrote.
struct Log {
    chunk: i64,
    buffer: Buffer,
    used: usize,
}

impl Log {
    fn undo(&self) {
        let mut end = self.buffer.start().wrapping_add(self.used);
        while end > self.buffer.start() {
            // SAFETY: the code wrote whole entries, in the form that `Context::log` gives, of cells that it may write.
            unsafe {
                let [address, count] = end.sub(16).cast::<[usize; 2]>().read();
                end = end.sub(16 + count.next_multiple_of(8));
                ptr::copy_nonoverlapping(end, address as *mut u8, count);
            }
        }
    }
}

/// One thread's logs of the chunks that an earlier one's failure could still cancel.
#[derive(Default)]
pub(super) struct Journal {
    /// The earliest first.
    pending: VecDeque<Log>,
    pending_bytes: usize,
    free: Vec<Buffer>,
    /// The size that this job's logs have needed.
    log_bytes: usize,
}

impl Journal {
    pub fn open(seat: usize) -> Box<Journal> {
        let mut journal = SPARES[seat % SPARES.len()].take().unwrap_or_default();
        journal.log_bytes = FIRST_LOG_BYTES;
        journal
    }

    /// Runs a chunk and answers the bytes that it logged; or `None`, with the chunk undone, if it failed.
    pub fn attempt(&mut self, passes: &Passes, runner: &Runner, units: Range<i64>) -> Option<usize> {
        loop {
            let reusable = self.free.pop().filter(|buffer| buffer.bytes() >= self.log_bytes);
            let buffer = reusable.or_else(|| Buffer::uninitialised(self.log_bytes))?;
            runner.set_log(&buffer);
            let finished = passes.run_chunk(runner, units.clone());
            let used = runner.log_position().addr() - buffer.start().addr();
            let log = Log { chunk: units.start, buffer, used };
            if finished {
                self.keep(log);
                return Some(used);
            }
            log.undo();
            if runner.take_fault() != LOG_FULL || log.buffer.bytes() >= MOST_LOG_BYTES {
                self.free.push(log.buffer);
                return None;
            }
            self.log_bytes = 4 * log.buffer.bytes();
        }
    }

    fn keep(&mut self, log: Log) {
        if log.used == 0 {
            return self.free.push(log.buffer);
        }
        self.pending_bytes += log.buffer.bytes();
        self.pending.push_back(log);
    }

    pub fn is_full(&self) -> bool {
        self.pending_bytes > MOST_PENDING_BYTES
    }

    /// Drops the logs of the chunks before `unit`, which can no longer be cancelled.
    pub fn forget_before(&mut self, unit: i64) {
        while let Some(log) = self.pending.pop_front_if(|log| log.chunk < unit) {
            self.pending_bytes -= log.buffer.bytes();
            self.free.push(log.buffer);
        }
    }

    /// Undoes the chunks from `unit` on.
    pub fn close(mut self: Box<Journal>, seat: usize, unit: i64) {
        self.pending.iter().rev().take_while(|log| log.chunk >= unit).for_each(Log::undo);
        self.forget_before(i64::MAX);
        let mut kept = 0;
        self.free.retain(|buffer| {
            kept += buffer.bytes();
            kept <= SPARE_BYTES
        });
        SPARES[seat % SPARES.len()].put(self);
    }
}

//! A loop's chunks, shared out among threads.
//!
//! Each seat has a stretch of its own, so that a repeated call finds its cells in the same cache, and then helps with
//! the others'. Speculative chunks instead come from one stretch, in order, so that few have to be undone.

use std::ops::{ControlFlow, Range};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use carray_jit_ir::abi::SPECULATIVE;
use smallvec::SmallVec;

use super::pool::Hold;
use super::runner::Runner;
use super::spread::{Halt, Passes};
use super::undo::Journal;
use super::{Call, Executable};
use crate::Error;

/// In [`Job::cancelled_from`]: the call is ending.
const EVERYTHING: i64 = -1;
const NOTHING: i64 = i64::MAX;
/// A speculative chunk grows while its log stays this small, and so in the cache.
const SNUG_LOG_BYTES: usize = 96 << 10;
/// How long a thread sleeps when it has run too far ahead of an earlier chunk.
const PAUSE: Duration = Duration::from_micros(200);

/// A chunk is what is left of its stretch over `divisor`, kept within `least..=most` units.
#[derive(Clone, Copy)]
pub(super) struct Chunking {
    pub least: i64,
    pub most: i64,
    pub divisor: i64,
}

#[repr(align(128))]
struct Seat {
    /// What is left of its stretch is `next..end`.
    next: AtomicI64,
    end: i64,
    /// No speculative chunk that it has yet to finish starts before this.
    unfinished_from: AtomicI64,
    /// Its runner's limit word, once it has joined.
    limit: AtomicPtr<AtomicUsize>,
    /// What it may have to undo, once it has left.
    journal: Mutex<Option<Box<Journal>>>,
}

pub(super) struct Job<'a> {
    passes: &'a Passes,
    chunking: Chunking,
    seats: SmallVec<[Seat; 2]>,
    /// Chunks that start at or after this unit are cancelled.
    cancelled_from: AtomicI64,
    /// Why a chunk failed that was not speculative.
    error: OnceLock<Error>,
}

// SAFETY: the passes may run on any thread.
unsafe impl Sync for Job<'_> {}

impl<'a> Job<'a> {
    pub fn new(passes: &'a Passes, units: Range<i64>, seats: usize, chunking: Chunking) -> Job<'a> {
        let stretches = if passes.has(SPECULATIVE) { 1 } else { seats as i64 };
        let (each, over) = ((units.end - units.start) / stretches, (units.end - units.start) % stretches);
        let start = |seat: i64| units.start + each * seat.min(stretches) + seat.min(over);
        let seat = |seat| Seat {
            next: AtomicI64::new(start(seat)),
            end: start(seat + 1),
            unfinished_from: AtomicI64::new(NOTHING),
            limit: AtomicPtr::default(),
            journal: Mutex::new(None),
        };
        let seats = (0..seats as i64).map(seat).collect();
        Job { passes, chunking, seats, cancelled_from: AtomicI64::new(NOTHING), error: OnceLock::new() }
    }

    pub fn run(&mut self, caller: &Runner, call: &Call, hold: Option<Hold>) -> ControlFlow<Halt> {
        let (job, executable, threads) = (&*self, call.executable, call.options.threads);
        let own = || job.take_part(0, caller, executable);
        let share = |seat, worker: &Runner| {
            worker.prepare(executable, threads);
            job.take_part(seat, worker, executable);
        };
        caller.cancellable(&job.cancelled_from, || match hold {
            Some(hold) => hold.run(job.seats.len(), &share, own, || _ = job.attend(caller)),
            None => own(),
        });
        let cancelled_from = *self.cancelled_from.get_mut();
        for (position, seat) in self.seats.iter_mut().enumerate() {
            if let Some(journal) = seat.journal.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
                journal.close(position, if cancelled_from == EVERYTHING { NOTHING } else { cancelled_from });
            }
        }
        if let Some(error) = self.error.take() {
            call.end_with(error);
        }
        match cancelled_from {
            NOTHING => ControlFlow::Continue(()),
            EVERYTHING => ControlFlow::Break(Halt::Ended),
            unit => ControlFlow::Break(Halt::FailedAt(unit)),
        }
    }

    fn take_part(&self, seat: usize, runner: &Runner, executable: Option<&Executable>) {
        self.seats[seat].limit.store(ptr::from_ref(runner.limit()).cast_mut(), SeqCst);
        let work = || match self.passes.has(SPECULATIVE) {
            true => self.speculate(seat, runner),
            false => self.run_chunks(seat, runner, executable),
        };
        if seat == 0 { work() } else { runner.cancellable(&self.cancelled_from, work) }
    }

    fn run_chunks(&self, seat: usize, runner: &Runner, executable: Option<&Executable>) {
        let (before, rest) = self.seats.split_at(seat);
        for stretch in rest.iter().chain(before) {
            while let Some(units) = self.claim(stretch, runner, self.chunking.most) {
                if !self.passes.run_chunk(runner, units) {
                    if let Some(error) = runner.take_error(executable) {
                        self.error.get_or_init(|| error);
                    }
                    return self.cancel(EVERYTHING);
                }
            }
        }
    }

    fn speculate(&self, position: usize, runner: &Runner) {
        let seat = &self.seats[position];
        let mut journal = Journal::open(position);
        let mut most = self.chunking.least;
        seat.unfinished_from.store(0, SeqCst);
        while let Some(units) = self.claim(&self.seats[0], runner, most) {
            seat.unfinished_from.store(units.start, SeqCst);
            let has_room = self.make_room(&mut journal, runner, units.start);
            match has_room.then(|| journal.attempt(self.passes, runner, units.clone())).flatten() {
                Some(logged) if logged <= SNUG_LOG_BYTES / 2 => most = (2 * most).min(self.chunking.most),
                Some(logged) if logged > 2 * SNUG_LOG_BYTES => most = (most / 2).max(1),
                Some(_) => {}
                None => self.cancel(units.start),
            }
        }
        seat.unfinished_from.store(NOTHING, SeqCst);
        *seat.journal.lock().unwrap_or_else(PoisonError::into_inner) = Some(journal);
    }

    /// Waits until the journal may log the chunk at `start`, and answers whether that chunk is still wanted.
    fn make_room(&self, journal: &mut Journal, runner: &Runner, start: i64) -> bool {
        loop {
            // A seat cancels before it moves on, so a failure that the first reading misses shows in the second.
            let unfinished = self.seats.iter().map(|seat| seat.unfinished_from.load(SeqCst)).min().unwrap_or(NOTHING);
            journal.forget_before(unfinished.min(self.cancelled_from.load(SeqCst)));
            if !journal.is_full() {
                return true;
            }
            std::thread::sleep(PAUSE);
            if self.attend(runner) <= start {
                return false;
            }
        }
    }

    /// The next chunk of a stretch, unless there is none or it is cancelled.
    fn claim(&self, stretch: &Seat, runner: &Runner, most: i64) -> Option<Range<i64>> {
        let Chunking { least, divisor, .. } = self.chunking;
        let sharers = if self.passes.has(SPECULATIVE) { self.seats.len() as i64 } else { 1 };
        let stop = |start: i64| {
            let left = stretch.end - start;
            start + (left / (divisor * sharers)).max(least).min(most).min(left)
        };
        let advance = |start| (start < stretch.end).then(|| stop(start));
        // Reading first spares the cache line of a stretch that is used up.
        advance(stretch.next.load(Relaxed))?;
        let start = stretch.next.fetch_update(SeqCst, SeqCst, advance).ok()?;
        (start < self.attend(runner)).then(|| start..stop(start))
    }

    /// Answers an interrupt if there is one, and then says where the cancelled chunks begin.
    fn attend(&self, runner: &Runner) -> i64 {
        if runner.attend().is_break() {
            self.cancel(EVERYTHING);
        }
        self.cancelled_from.load(SeqCst)
    }

    #[cold]
    fn cancel(&self, from: i64) {
        if self.cancelled_from.fetch_min(from, SeqCst) <= from {
            return;
        }
        for seat in &self.seats {
            // SAFETY: the caller's runner outlives the job, and a worker's lasts as long as the process.
            if let Some(limit) = unsafe { seat.limit.load(SeqCst).as_ref() } {
                limit.store(usize::MAX, SeqCst);
            }
        }
    }
}

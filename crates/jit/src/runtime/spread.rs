//! Decides how many threads a loop's passes get, and in what chunks.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use carray_jit_ir::abi::{ONE_THREAD, SPECULATIVE, Task, UNCERTAIN};
use carray_jit_optimiser::Effort;

use super::Call;
use super::job::{Chunking, Job};
use super::pool::Hold;
use super::runner::Runner;

/// The cycles that each thread must get, if handing work to spinning workers is to pay.
const SHARE_CYCLES: f64 = 12_000.0;
/// Smaller chunks would feel the cost of taking them.
const LEAST_CHUNK_CYCLES: f64 = 6_000.0;
/// Larger chunks would delay an interrupt.
const MOST_CHUNK_CYCLES: f64 = 4e6;
/// Larger speculative chunks would waste more when one fails.
const MOST_SPECULATIVE_CYCLES: f64 = 400_000.0;
/// How much longer each timed stretch of uncertain passes is than the one before.
const GROWTH: i64 = 6;
const CYCLES_PER_SECOND: f64 = 3e9;

/// The independent passes `0..count` of a task. Chunks are counted in *units* of `grain` passes.
///
/// Whoever makes one answers for the task's being safe to run on any of those passes, on any thread.
#[derive(Clone, Copy)]
pub(super) struct Passes {
    pub task: Task,
    pub environment: *const u64,
    pub count: i64,
    pub grain: i64,
    pub flags: u64,
}

/// How a run of units ended early.
pub(super) enum Halt {
    /// The call is ending.
    Ended,
    /// The speculative chunk that starts at this unit failed. Earlier units are done, and later ones are not.
    FailedAt(i64),
}

impl Passes {
    /// [`Context::spread`](carray_jit_ir::abi::Context::spread). `measured` remembers the cycles of an uncertain pass.
    pub fn run(&self, caller: &Runner, call: &Call, cycles_each: f64, measured: Option<&AtomicU64>) -> i64 {
        let units = (self.count.max(0) as u64).div_ceil(self.grain as u64) as i64;
        let spread = Spread {
            passes: self,
            caller,
            call,
            threads: if self.has(ONE_THREAD) { 1 } else { call.options.threads },
            unit_cycles: (cycles_each * self.grain as f64).max(1.0),
        };
        let may_measure = self.has(UNCERTAIN) && spread.threads > 1 && units > 1 && !spread.is_forced();
        let flow = match measured.filter(|_| may_measure) {
            Some(measured) => spread.run_measuring(units, measured),
            None => spread.run(0..units).map_continue(drop),
        };
        match flow {
            ControlFlow::Continue(()) => self.count.max(0),
            ControlFlow::Break(Halt::FailedAt(unit)) => unit * self.grain,
            ControlFlow::Break(Halt::Ended) => -1,
        }
    }

    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// Runs one chunk, and answers whether it finished.
    #[inline]
    pub fn run_chunk(&self, runner: &Runner, units: Range<i64>) -> bool {
        runner.chunk.set(units.start);
        let passes = units.start * self.grain..units.end.saturating_mul(self.grain).min(self.count);
        // SAFETY: these are some of the passes for which the maker of `self` answers.
        unsafe { runner.run(self.task, self.environment, passes) }
    }
}

#[derive(Clone, Copy)]
struct Spread<'a> {
    passes: &'a Passes,
    caller: &'a Runner<'a>,
    call: &'a Call<'a>,
    threads: usize,
    unit_cycles: f64,
}

impl Spread<'_> {
    /// Tests want threads and many chunks, whatever the work.
    fn is_forced(&self) -> bool {
        self.call.options.effort == Effort::Full
    }

    /// Answers how many threads were offered the units.
    fn run(&self, units: Range<i64>) -> ControlFlow<Halt, usize> {
        let count = units.end - units.start;
        let cycles = if self.is_forced() { f64::INFINITY } else { count as f64 * self.unit_cycles };
        let wanted = self.threads.min((cycles / SHARE_CYCLES) as usize).min(count as usize);
        let hold = if wanted > 1 { Hold::take(cycles) } else { None };
        let seats = if hold.is_some() { wanted } else { 1 };
        if count == 0 {
            return ControlFlow::Continue(seats);
        }
        if seats == 1 && cycles <= MOST_CHUNK_CYCLES && !self.passes.has(SPECULATIVE) {
            let finished = self.passes.run_chunk(self.caller, units);
            return if finished { ControlFlow::Continue(seats) } else { ControlFlow::Break(Halt::Ended) };
        }
        Job::new(self.passes, units, seats, self.chunking(count, seats)).run(self.caller, self.call, hold)?;
        ControlFlow::Continue(seats)
    }

    fn chunking(&self, count: i64, seats: usize) -> Chunking {
        if self.is_forced() {
            let most = (count / (5 * seats as i64)).clamp(1, self.units_in(MOST_CHUNK_CYCLES));
            return Chunking { least: 1, most, divisor: 2 };
        }
        let most = if self.passes.has(SPECULATIVE) { MOST_SPECULATIVE_CYCLES } else { MOST_CHUNK_CYCLES };
        let (least, divisor) = match (seats, self.passes.has(UNCERTAIN)) {
            (1, _) => (self.units_in(LEAST_CHUNK_CYCLES), 1),
            (_, false) => (self.units_in(LEAST_CHUNK_CYCLES), 3),
            (_, true) => (self.units_in(LEAST_CHUNK_CYCLES / 2.0), 16),
        };
        Chunking { least, most: self.units_in(most), divisor }
    }

    fn units_in(&self, cycles: f64) -> i64 {
        ((cycles / self.unit_cycles) as i64).max(1)
    }

    /// Where the estimate may be far too low: runs growing stretches alone, until the clock says that threads will pay.
    fn run_measuring(mut self, count: i64, measured: &AtomicU64) -> ControlFlow<Halt> {
        let remembered = measured.load(Ordering::Relaxed);
        let is_known = remembered > 0;
        if is_known {
            self.unit_cycles = remembered as f64;
        }
        let (mut done, mut stretch, mut spent) = (0, count / if is_known { GROWTH } else { GROWTH * GROWTH } + 1, 0.0);
        let mut before = Instant::now();
        while done < count {
            let is_worth_threads = (count - done) as f64 * self.unit_cycles >= 2.0 * SHARE_CYCLES;
            let is_sure = is_known || done > 0 || count as f64 * self.unit_cycles >= MOST_CHUNK_CYCLES;
            let stop = if is_worth_threads && is_sure { count } else { count.min(done.saturating_add(stretch)) };
            let seats = Spread { threads: if stop == count { self.threads } else { 1 }, ..self }.run(done..stop)?;
            let now = Instant::now();
            spent += (now - before).as_secs_f64() * CYCLES_PER_SECOND * seats as f64;
            (done, stretch, before) = (stop, stretch.saturating_mul(GROWTH), now);
            self.unit_cycles = (spent / done as f64).max(1.0);
        }
        measured.store(self.unit_cycles as u64, Ordering::Relaxed);
        ControlFlow::Continue(())
    }
}

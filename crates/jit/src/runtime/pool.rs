//! The worker threads. They start at first need, spin for a moment after a job and then sleep.
//!
//! One call at a time has the pool. It posts a job, does its own share, closes the job, and waits only for the workers
//! that had joined by then.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

use super::runner::Runner;
use crate::{MAX_THREADS, stack};

/// How long a thread with nothing to do spins before it sleeps.
const SPIN: Duration = Duration::from_micros(100);
/// How often a sleeping caller looks for an interrupt. A signal handler cannot wake it.
const CALLER_NAP: Duration = Duration::from_millis(2);
/// The cycles of work that repay waking a worker, in one job or in several close together.
const WAKING_CYCLES: f64 = 200_000.0;
/// The same, for starting one.
const STARTING_CYCLES: f64 = 1_500_000.0;
/// The stack that a worker's code may use; as much again is kept in reserve.
const WORKER_STACK_BYTES: usize = 8 << 20;

static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// A worker's share of a job, given its seat and its runner.
type Share<'a> = &'a (dyn Fn(usize, &Runner) + Sync);

/// How many forks lie between the process that first had a pool and this one.
pub(super) fn forks() -> usize {
    FORKS.load(Relaxed)
}

/// The job's number, how many seats it offers (none once it is closed) and how many workers are in it.
#[derive(Clone, Copy)]
struct State(u64);

impl State {
    const SEATS: u64 = 0xffff << 16;

    fn next(self, seats: usize) -> State {
        State(u64::from(self.job().wrapping_add(1)) << 32 | (seats as u64) << 16)
    }

    fn job(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn seats(self) -> usize {
        usize::from((self.0 >> 16) as u16)
    }

    fn workers(self) -> u16 {
        self.0 as u16
    }
}

/// What workers spin on, in a cache line of its own.
#[repr(align(128))]
struct Board {
    state: AtomicU64,
    /// Written before a job is posted, and read by workers that are in it.
    share: UnsafeCell<Option<Share<'static>>>,
}

/// What the holder of the pool knows.
struct Ledger {
    /// The seats that have a thread, the caller's included.
    seats: usize,
    /// The cycles of recent jobs that went without workers, and when the last of them should have ended.
    forgone: (f64, Instant),
}

struct Pool {
    board: Board,
    is_held: AtomicBool,
    ledger: UnsafeCell<Ledger>,
    /// One for each seat; the caller's is the first.
    beds: Vec<Bed>,
}

// SAFETY: `is_held` guards the ledger, and the state guards the share.
unsafe impl Sync for Pool {}

/// The sole use of the pool.
pub(super) struct Hold(&'static Pool);

impl Hold {
    /// The pool, unless another call has it or a job of `cycles` would not repay rousing it.
    pub fn take(cycles: f64) -> Option<Hold> {
        let pool = Pool::current();
        pool.is_held.compare_exchange(false, true, Acquire, Relaxed).ok()?;
        let mut hold = Hold(pool);
        hold.repays(cycles).then_some(hold)
    }

    fn ledger(&mut self) -> &mut Ledger {
        // SAFETY: only the holder uses it.
        unsafe { &mut *self.0.ledger.get() }
    }

    fn repays(&mut self, cycles: f64) -> bool {
        let is_started = self.ledger().seats > 1;
        if is_started && !self.0.beds[1].is_occupied.load(Relaxed) {
            return true;
        }
        let (now, (forgone, until)) = (Instant::now(), self.ledger().forgone);
        let total = cycles + if now < until + SPIN { forgone } else { 0.0 };
        let repays = total >= if is_started { WAKING_CYCLES } else { STARTING_CYCLES };
        // Memory can make a job several times slower than its estimate, so a cycle is allowed a nanosecond.
        self.ledger().forgone = if repays { (0.0, now) } else { (total, now + Duration::from_nanos(cycles as u64)) };
        repays
    }

    /// Offers `share` to the workers in `1..seats` while `own` runs, and then calls `wait` now and again until those
    /// that took it have returned. Neither may panic.
    pub fn run(mut self, seats: usize, share: Share, own: impl FnOnce(), mut wait: impl FnMut()) {
        let (pool, forks_before) = (self.0, forks());
        let ledger = self.ledger();
        while ledger.seats < seats && pool.start_worker(ledger.seats) {
            ledger.seats += 1;
        }
        // SAFETY: no worker is in a job, and this function returns only once that is so again, or the workers are gone.
        unsafe { *pool.board.share.get() = Some(std::mem::transmute::<Share, Share<'static>>(share)) };
        pool.board.state.store(pool.state().next(seats).0, SeqCst);
        pool.beds[1].wake();
        own();
        pool.board.state.fetch_and(!State::SEATS, SeqCst);
        let is_over = || pool.state().workers() == 0 || forks() != forks_before;
        while !is_over() {
            wait();
            // Yielding here would hand a whole time slice to any other busy process.
            if !spin_until(is_over, hint::spin_loop) {
                pool.beds[0].sleep_unless(is_over, CALLER_NAP);
            }
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.is_held.store(false, Release);
    }
}

impl Pool {
    fn current() -> &'static Pool {
        // SAFETY: a pool that has been published is never freed.
        unsafe { POOL.load(Acquire).as_ref() }.unwrap_or_else(Pool::publish)
    }

    #[cold]
    fn publish() -> &'static Pool {
        /// A child has none of the workers, so it leaves their pool and its locks behind.
        extern "C" fn in_child() {
            POOL.store(ptr::null_mut(), Relaxed);
            FORKS.fetch_add(1, Relaxed);
        }
        if forks() == 0 {
            // SAFETY: the handler only stores to atomics. It does no harm if a race registers it twice.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
        let pool = Box::into_raw(Box::new(Pool {
            board: Board { state: AtomicU64::new(0), share: UnsafeCell::new(None) },
            is_held: AtomicBool::new(false),
            ledger: UnsafeCell::new(Ledger { seats: 1, forgone: (0.0, Instant::now()) }),
            beds: (0..MAX_THREADS).map(|_| Bed::default()).collect(),
        }));
        if POOL.compare_exchange(ptr::null_mut(), pool, Release, Relaxed).is_err() {
            // SAFETY: another thread's pool won, and nobody else has seen this one.
            drop(unsafe { Box::from_raw(pool) });
        }
        Pool::current()
    }

    fn state(&self) -> State {
        State(self.board.state.load(SeqCst))
    }

    /// Answers whether the system allowed another thread.
    #[cold]
    fn start_worker(&'static self, seat: usize) -> bool {
        let builder = thread::Builder::new().name(format!("carray-jit {seat}")).stack_size(2 * WORKER_STACK_BYTES);
        without_signals(|| builder.spawn(move || self.work(seat)).is_ok())
    }

    fn work(&self, seat: usize) {
        let runner = Runner::new(None, seat, stack::pointer() - WORKER_STACK_BYTES);
        let mut last_job = None;
        loop {
            let is_offered = |state: State| seat < state.seats() && Some(state.job()) != last_job;
            // A worker yields, since the caller may need its core.
            while !spin_until(|| is_offered(self.state()), thread::yield_now) {
                self.beds[seat].sleep_unless(|| is_offered(self.state()), Duration::MAX);
            }
            let join = |word| is_offered(State(word)).then_some(word + 1);
            let Ok(state) = self.board.state.fetch_update(SeqCst, SeqCst, join).map(State) else { continue };
            last_job = Some(state.job());
            // Each worker wakes two more, so that the caller pays for one.
            self.beds[..state.seats()].iter().skip(2 * seat).take(2).for_each(Bed::wake);
            // SAFETY: the share stays as it is while a worker is in the job.
            if let Some(share) = unsafe { *self.board.share.get() } {
                share(seat, &runner);
            }
            if State(self.board.state.fetch_sub(1, SeqCst)).workers() == 1 {
                self.beds[0].wake();
            }
        }
    }
}

/// Where one thread sleeps.
#[derive(Default)]
struct Bed {
    is_occupied: AtomicBool,
    lock: Mutex<()>,
    alarm: Condvar,
}

impl Bed {
    /// It may wake early.
    fn sleep_unless(&self, is_ready: impl Fn() -> bool, longest: Duration) {
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_occupied.store(true, SeqCst);
        if !is_ready() {
            drop(self.alarm.wait_timeout(guard, longest));
        }
        self.is_occupied.store(false, SeqCst);
    }

    fn wake(&self) {
        if self.is_occupied.load(SeqCst) && self.is_occupied.swap(false, SeqCst) {
            drop(self.lock.lock());
            self.alarm.notify_one();
        }
    }
}

/// Answers whether the condition came to hold within [`SPIN`]. It calls `rest` every few microseconds.
fn spin_until(condition: impl Fn() -> bool, rest: fn()) -> bool {
    let burst = || (0..256).inspect(|_| hint::spin_loop()).any(|_| condition());
    if burst() {
        return true;
    }
    let deadline = Instant::now() + SPIN;
    while Instant::now() < deadline {
        rest();
        if burst() {
            return true;
        }
    }
    false
}

/// A thread that `spawn` starts inherits a mask that leaves the process's signals to the host's own threads.
fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills in the one set, and `pthread_sigmask` the other.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let spawned = spawn();
    // SAFETY: `before` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    spawned
}

//! A host gets the attention of any long call, on the calling thread alone.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::Duration;

use carray_jit::{Block, Error, Host, Interrupter, Options, Scope};

use super::*;

/// Interrupts a call again and again, and gives each poll's number to `answer`.
pub struct Pestering<F> {
    answer: F,
    caller: ThreadId,
    pub polls: Cell<usize>,
    pub detaches: Cell<usize>,
}

impl<F: Fn(usize) -> ControlFlow<()>> Pestering<F> {
    pub fn new(answer: F) -> Self {
        Pestering { answer, caller: thread::current().id(), polls: Cell::new(0), detaches: Cell::new(0) }
    }
}

impl<F: Fn(usize) -> ControlFlow<()>> Host for Pestering<F> {
    fn detach(&self, interrupter: &Interrupter, run: &mut dyn FnMut()) {
        self.detaches.update(|count| count + 1);
        let is_over = AtomicBool::new(false);
        interrupter.interrupt();
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    thread::sleep(Duration::from_micros(300));
                    interrupter.interrupt();
                }
            });
            run();
            is_over.store(true, Ordering::Relaxed);
        });
    }

    fn poll(&self) -> ControlFlow<()> {
        assert_eq!(thread::current().id(), self.caller);
        self.polls.update(|count| count + 1);
        (self.answer)(self.polls.get())
    }
}

pub fn stopping_at(last: usize) -> Pestering<impl Fn(usize) -> ControlFlow<()>> {
    Pestering::new(move |poll| if poll < last { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
}

/// Never ends at a negative cell.
fn endless() -> Block {
    Scope::new().array::<i64>("x", 1).each("{ v = x; v = v | 2 while v < 0; x = v }").unwrap()
}

#[test]
fn an_endless_cell_is_stopped_whichever_thread_has_it() {
    let block = endless();
    for options in schedules() {
        for place in [0, 30_000, 59_999] {
            let (mut x, host) = (vec![1i64; 60_000], stopping_at(5));
            x[place] = -9;
            assert_eq!(block.call_with(&mut [(&mut x).into()], options, &host), Err(Error::Stopped));
            assert_eq!(host.polls.get(), 5);
        }
    }
}

#[test]
fn a_long_counted_loop_is_stopped() {
    let block = Scope::new().array::<f64>("x", 1).for_loops(2, false, "{ |t, i| x[i] = x[i] * 0.5 + t }").unwrap();
    for options in schedules() {
        let mut x = [1.0; 64];
        let mut inputs = [(0..1i64 << 50).into(), (0..64).into(), (&mut x).into()];
        assert_eq!(block.call_with(&mut inputs, options, &stopping_at(3)), Err(Error::Stopped));
    }
}

#[test]
fn a_poll_that_goes_on_changes_nothing_even_if_it_calls_the_same_kernel() {
    let text = "{ v = x; n = 0; (v = (v * 5 + 1) % 1_000_003; n += 1) while n < 300; x = v }";
    let block = Scope::new().array::<i64>("x", 1).each(text).unwrap();
    let expected = |start: i64| (0..300).fold(start, |v, _| (v * 5 + 1) % 1_000_003);
    for options in schedules() {
        let host = Pestering::new(|_| {
            let mut x = [4i64; 40];
            block.call_with(&mut [(&mut x).into()], options, &NoHost).unwrap();
            if x == [expected(4); 40] { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let mut x: Vec<i64> = (0..6_000).collect();
        block.call_with(&mut [(&mut x).into()], options, &host).unwrap();
        assert!(x.into_iter().eq((0..6_000).map(expected)), "{options:?}");
        // Workers may take every chunk before the caller looks.
        assert!(host.polls.get() > 0 || options.threads > 1, "{options:?}");
    }
}

#[test]
fn only_a_call_that_may_be_long_is_detached() {
    let block = Scope::new().array::<i64>("x", 1).each("{ x = x + 1 }").unwrap();
    for (length, detaches) in [(10, 0), (10_000, 0), (8_000_000, 1)] {
        let host = stopping_at(usize::MAX);
        block.call_with(&mut [(&mut vec![0i64; length]).into()], Options::current(), &host).unwrap();
        assert_eq!(host.detaches.get(), detaches);
    }
}

#[test]
fn a_host_that_declines_to_run_or_panics_stops_the_call() {
    struct Declining;
    impl Host for Declining {
        fn detach(&self, _: &Interrupter, _: &mut dyn FnMut()) {}
    }
    let panicking = Pestering::new(|_| std::panic::resume_unwind(Box::new(())));
    for host in [&Declining as &dyn Host, &panicking] {
        assert_eq!(endless().call_with(&mut [(&mut [-1i64; 99]).into()], forced(2), host), Err(Error::Stopped));
    }
}

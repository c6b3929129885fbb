//! The pool: that it is used, shared and left behind by a fork.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::Duration;

use carray_jit::ir::{Binary, Element, Signature};
use carray_jit::{Kernel, NoHost, Options, Scope};

use super::*;

/// `x = function(x)`, where the function claims to be pure.
fn applying(function: extern "C" fn(i64) -> i64) -> Kernel {
    walking(["x"], |b, [x]| {
        let signature = Signature { parameters: vec![Element::I64], result: Some(Element::I64), pure: true };
        let (address, cell) = (b.i64(function as usize as i64), get(b, x));
        let answer = b.call_foreign(signature, address, &[cell]);
        b.store(x, &[], &answer);
    })
}

fn adds_one_everywhere(kernel: &Kernel, length: usize, options: Options) -> bool {
    let mut cells: Vec<i64> = (0..length as i64).collect();
    run_on(kernel, &mut cells, &[View::new(0, &[length], &[1])], options).is_ok()
        && cells.into_iter().eq(1..=length as i64)
}

fn increment() -> Kernel {
    walking(["x"], |b, [x]| {
        let cell = get(b, x);
        let next = b.with_int(Binary::Add, cell, 1);
        b.store(x, &[], &[next]);
    })
}

#[test]
fn a_call_uses_as_many_threads_as_it_is_allowed_and_a_child_gets_its_own() {
    static SEEN: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
    extern "C" fn slowly_add_one(cell: i64) -> i64 {
        if cell % 16 == 0 {
            SEEN.lock().unwrap().push(thread::current().id());
            thread::sleep(Duration::from_millis(1));
        }
        cell + 1
    }
    let kernel = applying(slowly_add_one);
    let threads_used = |threads| {
        assert!(adds_one_everywhere(&kernel, 1024, forced(threads)));
        SEEN.lock().unwrap().drain(..).collect::<HashSet<_>>().len()
    };
    // Another test may have the pool for a while.
    let reaches = |threads| (0..500).map(|_| threads_used(threads)).find(|&used| used >= threads) == Some(threads);
    assert!(reaches(3) && reaches(2) && reaches(1));
    assert!(holds_in_a_child(|| reaches(3)));
}

#[test]
fn every_pass_runs_once_at_any_count() {
    let kernel = increment();
    for threads in [1, 2, 3, 7] {
        for length in (0..70).chain([255, 256, 257, 4_099, 100_003]) {
            assert!(adds_one_everywhere(&kernel, length, forced(threads)), "{length} cells, {threads} threads");
        }
    }
}

#[test]
fn passes_whose_work_the_data_decides_all_run() {
    let text = "{ v = x; n = 0; while v > 1; v = v.even? ? v >> 1 : 3 * v + 1; n += 1; end; steps = n }";
    let block = Scope::new().array::<i64>("x", 1).array::<i64>("steps", 1).each(text).unwrap();
    let collatz = |&start: &i64| {
        std::iter::successors(Some(start), |&v| (v > 1).then(|| if v % 2 == 0 { v / 2 } else { 3 * v + 1 })).count()
            as i64
            - 1
    };
    for length in [3, 20_000, 40, 3_000, 3] {
        let (x, mut steps) = ((1..=length).collect::<Vec<i64>>(), vec![-1i64; length as usize]);
        let options = Options { threads: 3, ..Options::current() };
        block.call_with(&mut [(&x).into(), (&mut steps).into()], options, &NoHost).unwrap();
        assert!(x.iter().map(collatz).eq(steps));
    }
}

#[test]
fn many_threads_compile_and_call_one_kernel_at_once() {
    let kernel = increment();
    thread::scope(|scope| {
        for seed in 0..8 {
            let (kernel, mut random) = (&kernel, fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                for _ in 0..100 {
                    let (bits, threads) = (random.u32(1..15), random.usize(1..4));
                    assert!(adds_one_everywhere(kernel, random.usize(..1 << bits), forced(threads)));
                }
            });
        }
    });
}

#[test]
fn a_child_forked_while_others_compile_and_run_does_both() {
    assert!(adds_one_everywhere(&increment(), 50_000, forced(3)));
    thread::scope(|scope| {
        let busy = scope.spawn(|| (0..30).all(|_| adds_one_everywhere(&increment(), 50_000, forced(3))));
        for _ in 0..8 {
            assert!(holds_in_a_child(|| adds_one_everywhere(&increment(), 50_000, forced(3))));
        }
        assert!(busy.join().unwrap());
    });
}

#[test]
fn a_kernel_may_be_called_from_within_one_on_any_of_its_threads() {
    static INNER: std::sync::LazyLock<Kernel> = std::sync::LazyLock::new(increment);
    extern "C" fn through_a_kernel(cell: i64) -> i64 {
        cell + i64::from(adds_one_everywhere(&INNER, 300, forced(2)))
    }
    assert!(adds_one_everywhere(&applying(through_a_kernel), 500, forced(3)));
}

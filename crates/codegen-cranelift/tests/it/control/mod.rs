//! Control flow: generated programs that keep more values alive than there are registers, and large frames.

mod generate;
mod interpret;

use carray_jit_ir::{Address, Op, Scalar, Values};
use fastrand::Rng;

use crate::backends::{self, at};

#[test]
fn generated_programs_agree_with_their_interpretation() {
    let mut statuses = [0; 2];
    for backend in backends::all() {
        for seed in 0..if backend.name == "wide" { 300 } else { 60 } {
            let rng = &mut Rng::with_seed(seed);
            let function = generate::program(rng, backend.target);
            let Some(code) = backend.compile([function.clone()]) else { continue };
            let mut memory: Vec<u64> = (0..generate::WORDS).map(|_| rng.u64(..)).collect();
            let (stop, last_poll) = (rng.i64(-1..6), rng.u64(..40));
            let wanted = interpret::run(&function, &memory, stop, last_poll);

            let mut context = backends::context(usize::MAX);
            context.threads = last_poll;
            let status = backends::run_in(&mut context, &code, &mut memory, stop);
            let got = interpret::Outcome { status, polls: context.worker, memory };
            assert!(got == wanted, "seed {seed} on {}: {got:x?}, not {wanted:x?}", backend.name);
            statuses[status as usize] += 1;
        }
    }
    assert!(statuses[0] > statuses[1] && statuses[1] > 0, "{statuses:?}");
}

#[test]
fn a_poll_asks_only_when_the_stack_is_below_the_limit() {
    for backend in backends::all() {
        let (mut b, [_, start, stop]) = backends::task("polls");
        b.for_each(start, stop, |b, _| drop(b.push(Op::Poll, &[], &[])));
        let Some(code) = backend.compile([b.finish(&[])]) else { continue };
        let here = &raw const code as usize;
        for (limit, polls) in [(0, 0), (here - (1 << 20), 0), (here, 5), (usize::MAX, 5)] {
            let mut context = backends::context(limit);
            assert_eq!(backends::run_in(&mut context, &code, &mut [], 5), 0);
            assert_eq!(context.worker, polls, "{} with limit {limit:#x}", backend.name);
        }
    }
}

#[test]
fn frames_are_aligned_apart_and_may_span_many_pages() {
    for backend in backends::all() {
        for words in [3, 1_000, 60_000] {
            let (mut b, [environment, start, stop]) = backends::task("frames");
            let frames = [8, 8 * words, 8 * words].map(|bytes| b.value(Op::Stack(bytes), &[], Scalar::I64));
            let cell = Address { scale: 8, ..at(0) };
            b.write(stop, at(0), &[frames[0]]);
            b.for_each(start, stop, |b, index| {
                b.write(index, cell, &[frames[1], index]);
                b.write(stop, cell, &[frames[2], index]);
            });
            let first = b.read(Scalar::I64, at(0), &[frames[0]]);
            let total = b.for_range(start, stop, &[first], |b, index, total| {
                let [x, y] = [1, 2].map(|frame| b.read(Scalar::I64, cell, &[frames[frame], index]));
                let both = b.add(x, y);
                Values::from_slice(&[b.add(total[0], both)])
            });
            for (word, value) in total.into_iter().chain(frames).enumerate() {
                b.write(value, at(8 * word), &[environment]);
            }
            let Some(code) = backend.compile([b.finish(&[])]) else { continue };
            let (mut results, n) = ([0; 4], u64::from(words));
            assert_eq!(backends::run(&code, &mut results, words.into()), 0);
            assert_eq!(results[0], n + n * n + n * (n - 1) / 2, "{}", backend.name);
            assert!(results[1..].iter().all(|address| address % 16 == 0), "{}: {results:x?}", backend.name);
        }
    }
}

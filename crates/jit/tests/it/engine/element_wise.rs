//! Broadcasting, the order of the walk, and overlapping operands.

use carray_jit::ir::{Access, Binary, Builder, Element, Fault, FaultClass, Operand, Scalar};
use carray_jit::{Error, Kernel, NoHost, Options, Origin, RawArray, broadcast};

use super::*;

/// `out = 3 * x + y`.
fn weighted_sum() -> Kernel {
    walking(["out", "x", "y"], |b, [out, x, y]| {
        let (x, y) = (get(b, x), get(b, y));
        let tripled = b.with_int(Binary::Mul, x, 3);
        let sum = b.add(tripled, y);
        b.store(out, &[], &[sum]);
    })
}

#[test]
fn any_layout_and_overlap_reads_the_cells_from_before_the_call() {
    let (kernel, mut random) = (weighted_sum(), fastrand::Rng::with_seed(1));
    for round in 0..150 {
        let shape: Vec<_> = (0..random.usize(0..4)).map(|_| [1, 2, 3, 5, 17][random.usize(..5)]).collect();
        let (out, mut end) = View::scattered(&mut random, &shape, 0);
        let mut input = || {
            let lengths: Vec<_> = shape.iter().map(|&length| if random.u8(..5) == 0 { 1 } else { length }).collect();
            let start = if random.bool() { end } else { random.usize(..end) };
            let (view, after) = View::scattered(&mut random, &lengths, start);
            end = end.max(after);
            [out.clone(), View::new(start, &[], &[])].get(random.usize(..8)).cloned().unwrap_or(view)
        };
        let views = [out.clone(), input(), input()];
        let before: Vec<i64> = (0..end).map(|_| random.i64(-999..999)).collect();
        let (mut cells, mut expected) = (before.clone(), before.clone());
        for at in subscripts(&shape) {
            expected[out.position(&at)] = 3 * before[views[1].position(&at)] + before[views[2].position(&at)];
        }
        run_on(&kernel, &mut cells, &views, if round % 4 == 0 { forced(3) } else { Options::current() }).unwrap();
        assert_eq!(cells, expected, "{views:?}");
    }
}

#[test]
fn two_updated_operands_that_overlap_each_start_from_the_old_cells() {
    let kernel = walking(["first", "second"], |b, [first, second]| {
        for (array, addend) in [(first, 10), (second, 100)] {
            let cell = get(b, array);
            let sum = b.with_int(Binary::Add, cell, addend);
            b.store(array, &[], &[sum]);
        }
    });
    let mut cells = [1, 2, 3, 4];
    run_on(&kernel, &mut cells, &[View::new(0, &[3], &[1]), View::new(1, &[3], &[1])], Options::current()).unwrap();
    assert_eq!(cells, [11, 102, 103, 104]);
    run_on(&kernel, &mut cells, &[View::new(0, &[3], &[1]), View::new(0, &[3], &[1])], Options::current()).unwrap();
    assert_eq!(cells, [121, 212, 213, 104], "the very same cells are one operand");
}

#[test]
fn a_kernel_that_can_fail_walks_a_transposed_array_in_the_order_of_its_subscripts() {
    let kernel = walking(["x"], |b, [x]| {
        let (cell, zero) = (get(b, x), b.i64(0));
        let is_positive = b.gt(cell, zero);
        b.check(is_positive, Fault::plain(FaultClass::Runtime, "not positive"), &[]);
        b.store(x, &[], &[zero]);
    });
    for options in schedules() {
        let mut cells = [1, 2, 3, -4, 5, 6];
        assert!(run_on(&kernel, &mut cells, &[View::new(0, &[2, 3], &[1, 2])], options).is_err());
        assert_eq!(cells, [0, 0, 0, -4, 0, 6]);
    }
}

#[test]
fn contiguous_axes_become_one_loop_in_whichever_order_they_lie() {
    let kernel = weighted_sum();
    for steps in [[20, 5, 1], [1, 3, 12]] {
        let views = [0, 60, 120].map(|first| View::new(first, &[3, 4, 5], &steps));
        run_on(&kernel, &mut [0; 180], &views, Options::current()).unwrap();
        assert_eq!(kernel.explain().unwrap().lines().count(), 1);
    }
}

#[test]
fn shapes_that_do_not_suit_are_errors_and_an_empty_one_runs_nothing() {
    let kernel = weighted_sum();
    let run = |shapes: [&[usize]; 3]| {
        let mut cells = [7; 8];
        let outcome =
            run_on(&kernel, &mut cells, &shapes.map(|shape| View::new(0, shape, &vec![1; shape.len()])), forced(2));
        assert_eq!(cells, [7; 8]);
        outcome
    };
    assert!(matches!(run([&[3], &[3], &[4]]), Err(Error::Shapes(text)) if text.contains("[3] and [4]")));
    assert!(matches!(run([&[1, 3], &[3], &[]]), Err(Error::Shapes(text)) if text.contains("ranks differ")));
    assert!(matches!(run([&[1], &[3], &[3]]), Err(Error::Refused(refusal)) if refusal.reason.contains("`out`")));
    assert!(matches!(run([&[], &[3], &[3]]), Err(Error::Refused(_))));
    assert!(matches!(run([&[1; 17], &[], &[]]), Err(Error::Refused(refusal)) if refusal.reason.contains("17 axes")));
    assert_eq!(run([&[0, 2], &[1, 2], &[]]), Ok(()));
    assert_eq!(broadcast([&[2, 1][..], &[], &[1, 0]]).unwrap()[..], [2, 0]);
}

/// `out[i] = x[i - 1]` for `i` in `1...stop`.
fn shift() -> Kernel {
    shift_with(Access::default())
}

fn shift_with(access: Access) -> Kernel {
    let mut b = Builder::new("shift");
    let (one, stop) = (b.i64(1), b.add_argument(Scalar::I64));
    let [out, x] = ["out", "x"].map(|name| b.add_operand(Operand::indexed(name, Element::I64, 1)));
    b.for_each(one, stop, |b, i| {
        let behind = b.sub(i, one);
        let cell = b.load(x, &[behind]);
        b.store_with(access, out, &[i], &cell);
    });
    Kernel::new(b.finish(&[]), Origin::default()).unwrap()
}

#[test]
fn an_indexed_kernel_sees_its_own_writes_unless_an_operand_is_read_as_it_was() {
    for (as_it_was, expected) in [(false, [1, 1, 1, 1]), (true, [1, 1, 2, 3])] {
        let mut cells = [1i64, 2, 3, 4];
        let array = RawArray::new(cells.as_mut_ptr().cast(), Element::I64, &[4], &[8]);
        // SAFETY: both operands are `cells`.
        unsafe { shift().run_raw(&[4], &[array, RawArray { as_it_was, ..array }], forced(2), &NoHost) }.unwrap();
        assert_eq!(cells, expected);
    }
}

#[test]
fn a_footprint_needs_no_memory() {
    let array = RawArray::new(std::ptr::null_mut(), Element::I64, &[1 << 40], &[0]);
    let footprint = shift().footprint(&[100], &[array, array]).unwrap();
    assert_eq!(footprint.concat(), [1..100, 0..99]);
    let refusing = shift_with(Access { refusing_axes: 1, ..Access::default() });
    assert!(matches!(refusing.footprint(&[1 << 41], &[array, array]), Err(Error::Refused(_))));
}

#[test]
fn a_call_like_the_last_still_sees_its_own_addresses_arguments_and_overlap() {
    let (sum, shift) = (weighted_sum(), shift());
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..200 {
        let before: Vec<i64> = (0..900).map(|_| random.i64(-99..99)).collect();
        let views = [(); 3].map(|()| View::new([0, 1, 299, 300, 600][random.usize(..5)], &[300], &[1]));
        let (mut cells, mut expected) = (before.clone(), before.clone());
        let [out, x, y] = views.each_ref().map(|view| view.first);
        (0..300).for_each(|at| expected[out + at] = 3 * before[x + at] + before[y + at]);
        run_on(&sum, &mut cells, &views, Options::current()).unwrap();
        assert_eq!(cells, expected);

        let (stop, start) = ([300, 300, 300, 250, 301][random.usize(..5)], cells.as_mut_ptr());
        let arrays = [out, x].map(|first| RawArray::new(start.wrapping_add(first).cast(), Element::I64, &[300], &[8]));
        // SAFETY: both operands lie within `cells`.
        let outcome = unsafe { shift.run_raw(&[stop as u64], &arrays, Options::current(), &NoHost) };
        (1..stop.min(300)).for_each(|at| expected[out + at] = expected[x + at - 1]);
        assert_eq!(outcome.is_ok(), stop <= 300);
        assert_eq!(cells, expected);
    }
}

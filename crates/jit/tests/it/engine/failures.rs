//! A failing cell leaves exactly the writes of the serial loop, however the loop was run.

use carray_jit::frontend::Datum;
use carray_jit::ir::FaultClass;
use carray_jit::{Error, NoHost, Scope};

use super::*;

fn lines() -> Scope {
    Scope::new().array::<i64>("x", 1).array::<i64>("out", 1)
}

#[test]
fn cells_before_the_first_failure_are_written_and_none_after_it() {
    let block = lines().for_loops(1, false, "{ |i| out[i] += 1; out[i] += 1000 / x[i] }").unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    for options in schedules() {
        for length in [1, 7, 100, 5_000, 200_000, 200_000, 200_000] {
            let (mut x, mut out) = (vec![10i64; length], vec![5i64; length]);
            let zeros = [(); 3].map(|()| random.usize(..length));
            zeros.iter().for_each(|&at| x[at] = 0);
            let outcome = block.call_with(&mut [(0..length).into(), (&x).into(), (&mut out).into()], options, &NoHost);
            assert!(matches!(outcome, Err(Error::Failed(failure)) if failure.class() == FaultClass::ZeroDivision));
            let first = zeros.into_iter().min().unwrap();
            let expected = |at: usize| [106, 6, 5][(at.cmp(&first) as i8 + 1) as usize];
            assert_eq!((0..length).find(|&at| out[at] != expected(at)), None, "{options:?}, {first} of {length}");
        }
    }
}

#[test]
fn a_later_cell_that_would_never_end_is_cancelled() {
    let text = "{ |i| v = x[i]; raise 'zero' if v == 0; v = v | 2 while v < 0; out[i] = v }";
    let block = lines().for_loops(1, false, text).unwrap();
    for options in schedules() {
        let x: Vec<i64> = (0..60_000).map(|at| 30_000 - at).collect();
        let mut out = vec![0i64; x.len()];
        let outcome = block.call_with(&mut [(0..x.len()).into(), (&x).into(), (&mut out).into()], options, &NoHost);
        assert_eq!(outcome.unwrap_err().to_string(), "zero");
        assert!(out.iter().zip(&x).all(|(&out, &x)| out == x.max(0)));
    }
}

#[test]
fn a_pass_that_overwrites_more_than_a_log_holds_is_still_undone() {
    let scope = Scope::new().integer("n").array::<i64>("x", 1).array::<i64>("out", 2);
    let block = scope.for_loops(1, false, "{ |i| n.times { |k| out[i, k] += 7 }; out[i, 0] /= x[i] }").unwrap();
    let (rows, columns) = (12, 40_000);
    for options in schedules() {
        let (x, mut out) = ((0..rows as i64).map(|row| row - 5).collect::<Vec<_>>(), vec![0i64; rows * columns]);
        let table = carray_jit::Input::from(&mut out).shaped(&[rows, columns]).unwrap();
        block.call_with(&mut [(0..rows).into(), columns.into(), (&x).into(), table], options, &NoHost).unwrap_err();
        for (row, cells) in out.chunks(columns).enumerate() {
            assert!(cells[1..].iter().all(|&cell| cell == if row <= 5 { 7 } else { 0 }), "{options:?}, row {row}");
        }
    }
}

#[test]
fn a_failure_has_its_class_and_its_values() {
    let scope = Scope::new().array::<f64>("x", 1).array::<i8>("out", 1);
    let failure = |text, cell: f64| match scope.each(text).unwrap().call(&mut [(&[cell]).into(), (&mut [0i8]).into()]) {
        Err(Error::Failed(failure)) => failure,
        other => panic!("{other:?}"),
    };
    assert_eq!(failure("{ out = x }", 300.0).class(), FaultClass::Range);
    assert_eq!(failure("{ out = x }", f64::NAN).class(), FaultClass::FloatDomain);
    let raised = failure("{ raise \"#{x} is not #{out - 1}\" }", 1e20);
    assert_eq!((raised.class(), raised.to_string()), (FaultClass::Runtime, "1.0e+20 is not -1".into()));
    assert_eq!(raised.values(), [Datum::Real(1e20), Datum::Integer(-1)]);
}

#[test]
fn a_subscript_that_would_leave_its_array_refuses_the_call() {
    let block = lines().for_loops(1, false, "{ |i|\n  out[i] = x[i + 1]\n}").unwrap();
    let mut out = [0i64; 3];
    let Err(Error::Refused(refusal)) = block.call(&mut [(0..3).into(), (&[1i64, 2, 3]).into(), (&mut out).into()])
    else {
        panic!("the call ran");
    };
    assert_eq!((refusal.position.unwrap().line, out), (2, [0; 3]));
}

#[test]
fn a_local_array_that_no_memory_holds_is_an_error() {
    let block =
        lines().integer("n").for_loops(1, false, "{ |i| w = CArray.int64(n); w[x[i]] = 1; out[i] = w[0] }").unwrap();
    let call = |n: i64| block.call(&mut [(0..1).into(), (&[0i64]).into(), (&mut [0i64]).into(), n.into()]);
    assert!(matches!(call(1 << 55), Err(Error::Failed(failure)) if failure.class() == FaultClass::NoMemory));
    assert_eq!(call(10), Ok(()));
}

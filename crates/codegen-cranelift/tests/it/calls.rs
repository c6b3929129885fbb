//! Calls from one routine to another.

use carray_jit_ir::{Binary, Builder, Callee, Cast, Exit, Function, Op, Scalar, Values};

use crate::backends::{self, at};
use crate::samples::NUMBERS;

/// A task that writes what routine 1 gives for `stop`.
fn caller() -> Function {
    let (mut b, [environment, _, stop]) = backends::task("caller");
    let result = b.call(Callee::Routine(1), &[stop], &[Scalar::I64])[0];
    b.write(result, at(0), &[environment]);
    b.finish(&[])
}

/// `n + (n - 1) + ... + 1` by recursion, which fails at 1000 and never ends below 0.
fn triangle() -> Function {
    let mut b = Builder::new("triangle");
    let (n, zero, unlucky) = (b.add_argument(Scalar::I64), b.i64(0), b.i64(1000));
    b.push(Op::Poll, &[], &[]);
    let (done, fails) = (b.eq(n, zero), b.eq(n, unlucky));
    b.jump_if(done, Function::RETURN, &[zero]);
    b.exit_if(fails, |b| b.exit(Exit::Fail));
    let fewer = b.with_int(Binary::Add, n, -1);
    let rest = b.call(Callee::Routine(1), &[fewer], &[Scalar::I64])[0];
    let sum = b.add(n, rest);
    b.jump(Function::RETURN, &[sum]);
    b.finish(&[Scalar::I64])
}

#[test]
fn recursion_returns_fails_and_stops_at_the_stack_limit() {
    for code in backends::complete().filter_map(|backend| backend.compile([caller(), triangle()])) {
        for (n, status, result, polls) in [(100, 0, 5050, 0), (1010, 1, 7, 0), (-1, 1, 7, 1)] {
            let mut environment = [7];
            let mut context = backends::context(environment.as_ptr() as usize - (1 << 18));
            context.threads = 1;
            assert_eq!(backends::run_in(&mut context, &code, &mut environment, n), status);
            assert_eq!((environment[0], context.worker), (result, polls));
        }
    }
}

#[test]
fn arguments_and_results_may_outnumber_the_registers() {
    let scalars: Vec<Scalar> = NUMBERS.into_iter().cycle().take(30).collect();
    let reversed: Vec<Scalar> = scalars.iter().rev().copied().collect();
    let mut callee = Builder::new("reverse");
    let mut arguments: Values = scalars.iter().map(|&scalar| callee.add_argument(scalar)).collect();
    arguments.reverse();
    callee.jump(Function::RETURN, &arguments);

    let (mut b, [environment, _, stop]) = backends::task("many");
    let mut args = Values::new();
    for (position, &scalar) in (0..).zip(&scalars) {
        let number = b.with_int(Binary::Add, stop, position);
        args.push(b.cast(Cast::Signed, number, scalar));
    }
    for (position, result) in b.call(Callee::Routine(1), &args, &reversed).into_iter().enumerate() {
        let word = b.cast(Cast::Signed, result, Scalar::I64);
        b.write(word, at(8 * position), &[environment]);
    }
    let functions = [b.finish(&[]), callee.finish(&reversed)];
    for code in backends::complete().filter_map(|backend| backend.compile(functions.clone())) {
        let mut results = [0; 30];
        assert_eq!(backends::run(&code, &mut results, -9), 0);
        assert!(results.into_iter().map(|word| word as i64).eq((-9..21).rev()), "{results:?}");
    }
}

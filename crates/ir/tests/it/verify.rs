//! The verifier's rules, each broken once; and the listing.

use std::sync::Arc;

use carray_jit_ir::Scalar::{Array, Bool, F64, I64};
use carray_jit_ir::{
    Access, Address, Builder, Callee, Element, Exit, Fault, FaultClass, Function, MAX_CALL_DEPTH, MAX_NESTING, Op,
    Operand, Piece, Print, Reading, Stage, Value, Violation, verify, verify_safe,
};
use expect_test::expect;

/// A function of an integer and an array of reals.
fn function(build: impl FnOnce(&mut Builder, Value, Value)) -> Function {
    let mut b = Builder::new("test");
    let (n, x) = (b.add_argument(I64), b.add_operand(Operand::indexed("x", Element::F64, 1)));
    build(&mut b, n, x);
    b.finish(&[])
}

#[track_caller]
fn breaks(violation: Violation, build: impl FnOnce(&mut Builder, Value, Value)) {
    assert_eq!(verify_safe(&function(build)).map_err(|error| error.violation), Err(violation));
}

#[test]
fn a_valid_function_passes_and_lists() {
    let sum = function(|b, n, x| {
        let (zero, none) = (b.i64(0), b.float(F64, 0.0));
        let total = b.for_range(zero, n, &[none], |b, i, carried| {
            b.set_name(i, "i");
            let cell = b.load(x, &[i])[0];
            [b.add(carried[0], cell)][..].into()
        });
        let positive = b.is_positive(total[0]);
        b.when(positive, |b| b.store(x, &[zero], &total));
    });
    assert_eq!(verify_safe(&sum), Ok(()));
    expect![[r#"
        function test($0: i64, x@0: float64[1]) {
          v8: f64 = L1: for 0, $0, 0.0 { |i.4: i64, v5: f64|
            v6: f64 = load x@0, i.4
            v7: f64 = add v5, v6
            jump L1 v7
          }
          v9: bool = lt 0.0, v8
          L2: if v9 {
            store x@0, 0, v8
          }
        }
    "#]]
    .assert_eq(&sum.to_string());
}

#[test]
fn a_value_is_used_only_where_it_has_been_made() {
    breaks(Violation::Undefined, |b, n, x| {
        let mut index = n;
        b.for_each(n, n, |_, i| index = i);
        b.load(x, &[index]);
    });
    let mut other = Builder::new("other");
    let foreign = (0..9).map(|number| other.i64(number)).last().unwrap();
    breaks(Violation::Undefined, |b, _, x| _ = b.load(x, &[foreign]));
    breaks(Violation::Undefined, |b, _, x| {
        let context = b.context();
        b.load(x, &[context]);
    });
}

#[test]
fn regions_and_jumps_fit_their_constructs() {
    breaks(Violation::StrayJump, |b, _, _| {
        let label = b.new_label();
        b.jump(label, &[]);
    });
    breaks(Violation::JumpTypes, |b, n, _| b.jump(Function::RETURN, &[n]));
    breaks(Violation::FallsThrough, |b, _, _| b.exit(Exit::Fail));
    breaks(Violation::SharedLabel, |b, _, _| {
        let region = b.new_region();
        b.push_block(Function::RETURN, region, &[]);
    });
    breaks(Violation::Misplaced, |b, n, _| {
        let (label, region, condition) = (b.new_label(), b.new_region(), b.is_zero(n));
        b.within(region, |b| b.jump(label, &[]));
        b.push_if(condition, label, [region, region], &[]);
    });
}

#[test]
fn operations_take_their_own_types() {
    breaks(Violation::Types, |b, n, _| _ = b.div(n, n));
    breaks(Violation::Types, |b, n, x| _ = b.load(x, &[n, n]));
    breaks(Violation::Types, |b, n, x| b.store(x, &[n], &[n]));
    breaks(Violation::Types, |b, _, x| _ = b.dim(x, 1));
    breaks(Violation::Types, |b, n, x| _ = b.for_range(n, n, &[x], |_, _, carried| carried.into()));
    breaks(Violation::Declaration, |b, _, _| _ = b.add_argument(Array));
}

#[test]
fn safe_ir_reaches_memory_only_through_checked_subscripts() {
    breaks(Violation::Unsafe, |b, n, _| _ = b.read(I64, Address::default(), &[n]));
    breaks(Violation::Stage, |b, n, x| _ = b.load_with(Access { speculable: true, ..Access::default() }, x, &[n]));
    breaks(Violation::VaryingLength, |b, n, _| b.for_each(n, n, |b, i| _ = b.local(Element::F64, &[i])));
    breaks(Violation::CalleeOperands, |b, n, _| _ = b.call(Callee::Itself, &[n], &[]));
    breaks(Violation::Payload, |b, n, _| {
        b.fail(Fault::new(FaultClass::Range, vec![Piece::Value(Reading::Signed); 17]), &[n; 17])
    });
    for directive in ["%lln", "%s", "%*lld", "%f", "%lld%lld"] {
        let print = Print { pieces: vec![Piece::Value(Reading::Signed)], directives: vec![directive.into()] };
        breaks(Violation::Directive, |b, n, _| _ = b.push(Op::Print(print.into()), &[n], &[]));
    }
}

#[test]
fn vectors_of_conditions_belong_between_the_stages() {
    let lanes = function(|b, n, _| {
        let vector = b.splat(n, 4);
        let zero = b.is_zero(vector);
        assert_eq!(b.ty(zero), Bool.lanes(4));
    });
    let verdicts = [Stage::Typed, Stage::Scheduled, Stage::Both].map(|stage| verify(&lanes, stage).is_ok());
    assert_eq!(verdicts, [false, false, true]);
}

#[test]
fn nesting_is_limited_through_calls_too() {
    let call_of = |callee: Function| {
        let mut b = Builder::new("caller");
        b.call(Callee::Function(Arc::new(callee)), &[], &[]);
        b.finish(&[])
    };
    let chain = |depth| (0..depth).fold(Builder::new("leaf").finish(&[]), |callee, _| call_of(callee));
    assert_eq!(verify_safe(&chain(MAX_CALL_DEPTH)), Ok(()));
    assert_eq!(verify_safe(&chain(MAX_CALL_DEPTH + 1)).unwrap_err().violation, Violation::TooDeep);

    let too_deep = || {
        breaks(Violation::TooDeep, |b, n, _| {
            let loops: Vec<_> = (0..=MAX_NESTING).map(|_| b.begin_for(n, n, &[])).collect();
            loops.into_iter().rev().for_each(|open| _ = b.end_loop(open));
        });
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(too_deep).unwrap().join().unwrap();
}

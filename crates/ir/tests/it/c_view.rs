//! The C view of written functions, built by `cc` and called from C. Kernels are the generator's to test.

use std::process::Command;

use carray_jit_ir::Scalar::{F64, I64};
use carray_jit_ir::{
    Address, Builder, CView, Callee, Element, Extreme, Fault, FaultClass, Function, MathFunction, Value,
};

/// What the statements `main` print, in a file after the C view of `function` as `f`.
fn output(function: &Function, prototype: &str, source: &str, main: &str) -> String {
    let view =
        CView { function, symbol: "f", origin: "a*/b.rb:1", source, prototype: Some(&prototype.parse().unwrap()) };
    let directory = tempfile::tempdir().unwrap();
    let [file, program] = ["view.c", "view"].map(|name| directory.path().join(name));
    std::fs::write(&file, format!("{view}\n#include <stdio.h>\nint main(void) {{ {main} }}\n")).unwrap();
    let flags = ["-Wall", "-Werror", "-fwrapv", "-trigraphs", "-o"];
    let built = Command::new("cc").args(flags).args([&program, &file]).arg("-lm").output().unwrap();
    assert!(built.status.success(), "{}\n{view}", String::from_utf8_lossy(&built.stderr));
    String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap()
}

fn returning(mut b: Builder, results: &[Value]) -> Function {
    let scalars: Vec<_> = results.iter().map(|&result| b.scalar(result)).collect();
    b.jump(Function::RETURN, results);
    b.finish(&scalars)
}

#[test]
fn names_and_messages_stay_text() {
    let message = "*/ \"100%s\" ??/ \\ é\n";
    let mut b = Builder::new("int");
    let mut value = b.add_argument(I64);
    for name in ["int", "fail", "α", "@x", "linux", "INT8_MAX", "int64_t", "_", "f", "1", "x y", "int"] {
        value = b.floor_div(value, value);
        b.set_name(value, name);
    }
    let zero = b.is_zero(value);
    b.check(zero, Fault::plain(FaultClass::Named("A::\"B".into()), message), &[]);
    let source = "{ # */ /* ??/\n *\\\n/ \u{202e}\0\r }";
    let main = r#"f(0); printf("%d ", !f_fault.exception); f(3); printf("%s %s", f_fault.exception, f_fault.message);"#;
    assert_eq!(output(&returning(b, &[value]), "long (*)(ssize_t fail)", source, main), format!("1 A::\"B {message}"));
}

#[test]
fn a_function_recurses_and_passes_complex_numbers() {
    let mut b = Builder::new("power");
    let [real, imaginary, n] = [F64, F64, I64].map(|scalar| b.add_argument(scalar));
    let (one, is_last) = (b.i64(1), b.is_zero(n));
    let unit = [1.0, 0.0].map(|part| b.float(F64, part));
    b.jump_if(is_last, Function::RETURN, &unit);
    let fewer = b.sub(n, one);
    let rest = b.call(Callee::Itself, &[real, imaginary, fewer], &[F64, F64]);
    let product = b.complex_mul(&rest, &[real, imaginary]);
    let main = r#"double _Complex z = f(1.0 + 1.0i, 3); printf("%g %g", __real__ z, __imag__ z);"#;
    assert_eq!(output(&returning(b, &product), "double complex (*)(double complex, long)", "", main), "-2 2");
}

#[test]
fn gamma_is_exact_at_whole_numbers_and_a_local_array_is_checked() {
    let mut b = Builder::new("gamma");
    let (at, length) = (b.add_argument(I64), b.i64(2));
    let (table, argument) = (b.local(Element::F64, &[length]), b.float(F64, 23.0));
    let gamma = b.ruby_math(MathFunction::Tgamma, &[argument], None);
    b.store(table, &[at], &[gamma]);
    let cell = b.load(table, &[at]);
    let main = r#"printf("%.0f ", f(1)); f(2); printf("%s", f_fault.exception);"#;
    assert_eq!(output(&returning(b, &cell), "double (*)(long)", "", main), "1124000727777607680000 IndexError");
}

/// Sorts a copy of `v[0...length]` for each length that is asked for, and leaves its least number after it.
#[test]
fn every_length_sorts_with_nan_last() {
    let mut b = Builder::new("sort");
    let [cells, length, zero] = [b.add_argument(I64), b.add_argument(I64), b.i64(0)];
    let place = Address { scale: 8, ..Address::default() };
    for constant in 1..=35 {
        let constant = b.i64(constant);
        let chosen = b.eq(length, constant);
        b.when(chosen, |b| {
            let copy = b.local(Element::F64, &[constant]);
            b.for_each(zero, constant, |b, i| {
                let cell = b.read(F64, place, &[cells, i]);
                b.store(copy, &[i], &[cell]);
            });
            let least = b.extreme_cell(Extreme::Min, copy);
            b.write(least, place, &[cells, constant]);
            b.sort_cells(copy);
            b.for_each(zero, constant, |b, i| {
                let cell = b.load(copy, &[i])[0];
                b.write(cell, place, &[cells, i]);
            });
        });
    }
    let main = r#"
        const double values[] = { -1.0 / 0.0, -2.0, -0.0, 0.0, 1.0, 2.5, 1.0 / 0.0, 0.0 / 0.0 };
        uint64_t state = 1;
        int wrong = 0;
        for (int trial = 0; trial < 35000; trial++) {
          int length = 1 + trial % 35, counts[8] = { 0 };
          double v[36];
          for (int i = 0; i < length; i++) {
            state = state * 6364136223846793005u + 1;
            v[i] = values[state >> 61];
            counts[state >> 61]++;
          }
          f(v, length);
          for (int i = 0; i < length; i++) {
            for (int k = 0; k < 8; k++) counts[k] -= v[i] != v[i] ? k == 7 : v[i] == values[k] && 1 / v[i] == 1 / values[k];
            wrong += i > 0 && v[i] == v[i] && !(v[i - 1] <= v[i]);
          }
          for (int k = 0; k < 8; k++) wrong += counts[k] != 0;
          wrong += v[0] == v[0] && v[length] != v[0];
        }
        printf("%d wrong", wrong);"#;
    assert_eq!(output(&returning(b, &[]), "void (*)(double *v, long length)", "", main), "0 wrong");
}

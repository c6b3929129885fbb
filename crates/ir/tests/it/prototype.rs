//! The prototype parser.

use carray_jit_ir::Element::*;
use carray_jit_ir::prototype::{Prototype, PrototypeError};

fn parse(text: &str) -> Prototype {
    text.parse().unwrap()
}

#[test]
fn words_come_in_any_order_that_c_allows() {
    let spellings = [
        ("char", I8),
        ("signed char", I8),
        ("char unsigned", U8),
        ("short int", I16),
        ("unsigned short int", U16),
        ("signed", I32),
        ("int signed", I32),
        ("unsigned int", U32),
        ("long signed long int", I64),
        ("ssize_t", I64),
        ("long unsigned int", U64),
        ("const size_t", U64),
        ("float", F32),
        ("double const", F64),
        ("complex float", C64),
        ("double _Complex", C128),
    ];
    for (spelling, element) in spellings {
        assert_eq!(parse(&format!("{spelling} f({spelling} x)")).signature(false).parameters, [element], "{spelling}");
    }
}

#[test]
fn a_pointer_keeps_its_const_and_its_length() {
    let prototype = parse(" int(*)( const double y[2],float dy [ ] , void*p, char **argv);\n");
    let seen = |position: usize| {
        let ty = &prototype.parameters[position].ty;
        (ty.element, ty.is_pointer, ty.is_const, ty.length)
    };
    assert_eq!(seen(0), (Some(F64), true, true, Some(2)));
    assert_eq!(seen(1), (Some(F32), true, false, None));
    assert_eq!([seen(2), seen(3)], [(None, true, false, None); 2]);
    assert_eq!(prototype.signature(false).parameters, [U64; 4]);
    assert_eq!(prototype.to_string(), "int (*)(const double[2], float *, void *, char **)");
    assert_eq!(parse(&prototype.to_string()).to_string(), prototype.to_string());
}

#[test]
fn void_is_no_parameter_and_no_result() {
    assert_eq!(parse("void f()"), parse("void f(void)"));
    assert_eq!(parse("void f()").signature(false).result, None);
    assert_eq!(parse("char *f()").to_string(), "char *f(void)");
}

#[test]
fn what_c_or_a_kernel_cannot_take_is_refused_by_name() {
    let types = [
        "long double",
        "short long",
        "long long long",
        "signed unsigned",
        "int int",
        "char int",
        "complex",
        "float64_t",
        "struct",
    ];
    for spelling in types {
        assert_eq!(Prototype::parse(&format!("int f({spelling})")), Err(PrototypeError::Type(spelling.into())));
    }
    assert_eq!(Prototype::parse("int f(int, ...)"), Err(PrototypeError::Variadic));
    assert_eq!(Prototype::parse("int f(int a, int a)"), Err(PrototypeError::Repeated("a".into())));
    assert_eq!(Prototype::parse(&format!("int f({}int)", "int, ".repeat(127))), Err(PrototypeError::TooManyParameters));
    let malformed = [
        "",
        "int",
        "int (int)",
        "int f(",
        "int f(int,)",
        "int f(void, int)",
        "int f(int v[0])",
        "int f(int) x",
        "int é()",
        "int f(int if)",
    ];
    for text in malformed {
        assert!(matches!(Prototype::parse(text), Err(PrototypeError::Syntax { .. })), "{text}");
    }
}

#[test]
fn only_libms_stateless_functions_are_pure() {
    for text in ["double j0(double)", "float cosf(float)", "double erf(double)", "float complex cexpf(float complex)"] {
        assert!(parse(text).names_pure_libm(), "{text}");
    }
    for text in ["double drand48()", "double lgamma(double)", "double sin(double *)", "double (*)(double)"] {
        assert!(!parse(text).names_pure_libm(), "{text}");
    }
}

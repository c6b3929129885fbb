//! C's calling convention, both ways, against functions that rustc compiled.

use std::cell::RefCell;

use carray_jit_codegen_cranelift::Thunk;
use carray_jit_ir::{Cast, Element, Function, Scalar, Signature, Values};

use crate::backends::{self, at};

/// A C type, whose values are made from the next of a run of numbers.
trait CType: Copy {
    const ELEMENT: Element;
    fn nth(n: u64) -> Self;
    /// The low bytes of each part.
    fn words(self) -> Vec<u64>;
}

macro_rules! c_types {
    ($($ty:ty, $element:ident, $nth:expr, $word:expr;)*) => {$(
        impl CType for $ty {
            const ELEMENT: Element = Element::$element;
            fn nth(n: u64) -> $ty {
                $nth(n.wrapping_mul(0x9e37_79b9_7f4a_7c15))
            }
            fn words(self) -> Vec<u64> {
                vec![Self::ELEMENT.scalar().unsigned($word(self))]
            }
        }
    )*};
}

c_types! {
    bool, Bool, |n| n & 1 == 1, u64::from;
    i8, I8, |n| n as i8 | i8::MIN, |x| x as u64;
    u8, U8, |n| n as u8 | 0x80, u64::from;
    i16, I16, |n| n as i16 | i16::MIN, |x| x as u64;
    u16, U16, |n| n as u16 | 0x8000, u64::from;
    i32, I32, |n| n as i32, |x| x as u64;
    u32, U32, |n| n as u32, u64::from;
    i64, I64, |n| n as i64, |x| x as u64;
    f32, F32, |n| n as f32, |x: f32| x.to_bits().into();
    f64, F64, |n| n as f64, f64::to_bits;
}

/// Laid out and passed as C's complex numbers are.
#[derive(Clone, Copy)]
#[repr(C)]
struct Complex<T>(T, T);

type C64 = Complex<f32>;
type C128 = Complex<f64>;

impl<T: CType> CType for Complex<T> {
    const ELEMENT: Element = if size_of::<T>() == 4 { Element::C64 } else { Element::C128 };
    fn nth(n: u64) -> Self {
        Complex(T::nth(n), T::nth(n + 100))
    }
    fn words(self) -> Vec<u64> {
        [self.0.words(), self.1.words()].concat()
    }
}

thread_local! {
    static RECEIVED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// A task that calls the address in its environment's first word on the words after, and writes the result over them.
fn calling(signature: &Signature) -> Function {
    let (mut b, [environment, ..]) = backends::task(format!("{signature:?}"));
    let address = b.read(Scalar::I64, at(0), &[environment]);
    let mut parts = Values::new();
    for scalar in signature.parameters.iter().flat_map(|element| vec![element.scalar(); element.parts()]) {
        let part = b.read(scalar.max(Scalar::I8), at(8 + 8 * parts.len()), &[environment]);
        let zero = b.bits(Scalar::I8, 0);
        parts.push(if scalar == Scalar::Bool { b.ne(part, zero) } else { part });
    }
    for (word, part) in b.call_foreign(signature.clone(), address, &parts).into_iter().enumerate() {
        let part = if b.scalar(part).is_float() {
            b.cast(Cast::Bits, part, Scalar::integer_of(b.ty(part).bytes()))
        } else {
            part
        };
        let part = b.cast(Cast::Unsigned, part, Scalar::I64);
        b.write(part, at(8 * word), &[environment]);
    }
    b.finish(&[])
}

fn check_calls(signature: &Signature, callee: usize, arguments: &[u64], result: &[u64]) {
    for code in backends::complete().filter_map(|backend| backend.compile([calling(signature)])) {
        let mut environment = [&[callee as u64], arguments, &[0]].concat();
        assert_eq!(backends::run(&code, &mut environment, 0), 0);
        assert_eq!((&RECEIVED.take()[..], &environment[..result.len()]), (arguments, result));
    }
}

/// `data` is the address of how many words to take and which to give.
unsafe extern "C" fn handler(data: usize, arguments: *const u64, results: *mut u64) {
    // SAFETY: the test keeps the data alive, and the thunk has as many words as its signature has parts.
    unsafe {
        let (count, result) = &*(data as *const (usize, Vec<u64>));
        RECEIVED.set(std::slice::from_raw_parts(arguments, *count).to_vec());
        results.copy_from(result.as_ptr(), result.len());
    }
}

macro_rules! signatures {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[test]
        fn $name() {
            extern "C" fn callee($($arg: $ty),*) -> $result {
                RECEIVED.set([$($arg.words()),*].concat());
                CType::nth(77)
            }
            let parameters = vec![$(<$ty>::ELEMENT),*];
            let signature = Signature { parameters, result: Some(<$result>::ELEMENT), pure: false };
            let mut numbers = 1..;
            $(let $arg = <$ty>::nth(numbers.next().unwrap());)*
            let (arguments, result) = ([$($arg.words()),*].concat(), <$result>::nth(77).words());
            check_calls(&signature, callee as *const () as usize, &arguments, &result);

            let data = (arguments.len(), result.clone());
            let thunk = Thunk::new(&signature, handler, &raw const data as usize).unwrap();
            // SAFETY: the thunk was made for this signature.
            let function = unsafe { std::mem::transmute::<usize, extern "C" fn($($ty),*) -> $result>(thunk.address()) };
            assert_eq!((function($($arg),*).words(), RECEIVED.take()), (result, arguments));
        }
    )*};
}

signatures! {
    narrow_integers(a: i8, b: u8, c: i16, d: u16, e: bool, f: u32) -> i8;
    integers_on_the_stack(
        a: i64, b: i32, c: i64, d: i64, e: i64, f: i64, g: i8, h: u16, i: u8, j: i16, k: bool, l: i64
    ) -> u16;
    floats_on_the_stack(
        a: f64, b: f32, c: f64, d: f64, e: f64, f: f64, g: f64, h: f64, i: f32, j: i32, k: f32, l: f64
    ) -> f32;
    a_predicate(a: f64) -> bool;
    single_complex(a: C64, b: f32, c: C64) -> C64;
    double_complex(a: C128, b: i32, c: C128) -> C128;
    single_complex_on_the_stack(a: C128, b: C128, c: C128, d: f64, e: C64, f: C64, g: f32, h: C64) -> f64;
    double_complex_with_one_register_left(a: C128, b: C128, c: C128, d: f64, e: C128, f: f64, g: f32) -> C128;
    double_complex_beside_a_free_register(a: C128, b: C128, c: C128, d: f64, e: C128, f: i64) -> i64;
    both_kinds_on_the_stack(
        a: C128, b: C128, c: C128, d: f32, e: i64, f: i64, g: i64, h: i64, i: i64, j: i64, k: i32, l: C128, m: i8,
        n: u8, o: f64, p: C64, q: i16
    ) -> C64;
}

/// Compilers for x86_64, and Apple's, rely on narrow arguments being extended to 32 bits.
#[test]
#[cfg(any(target_arch = "x86_64", target_os = "macos"))]
fn narrow_arguments_are_extended() {
    extern "C" fn callee(a: i32, b: i32, c: i32, d: i32) {
        assert_eq!([a, b, c, d], [-2, 0xfe, -3, 0xfffd]);
        RECEIVED.set(vec![0xfe, 0xfe, 0xfffd, 0xfffd]);
    }
    let parameters = vec![Element::I8, Element::U8, Element::I16, Element::U16];
    let signature = Signature { parameters, result: None, pure: false };
    check_calls(&signature, callee as *const () as usize, &[0xfe, 0xfe, 0xfffd, 0xfffd], &[]);
}

//! Written and borrowed C functions, and recursion.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use carray_jit::ir::prototype::Prototype;
use carray_jit::ir::{Address, Binary, Builder, Callee, Element, Function, Scalar, Value};
use carray_jit::{CFunction, Error, Hook, Host, NoHost, Origin, Watch, find_symbol, on_large_stack};

use super::interrupts::stopping_at;

fn written<const N: usize>(prototype: &str, body: impl FnOnce(&mut Builder, [Value; N]) -> Value) -> Arc<CFunction> {
    let prototype = Arc::new(Prototype::parse(prototype).unwrap());
    let (signature, mut b) = (prototype.signature(false), Builder::new("f"));
    let arguments = std::array::from_fn(|position| b.add_argument(signature.parameters[position].scalar()));
    let result = body(&mut b, arguments);
    b.jump(Function::RETURN, &[result]);
    let function = b.finish(&[signature.result.unwrap().scalar()]);
    Arc::new(CFunction::written(function.into(), prototype, Origin::default()).unwrap())
}

fn call(function: &CFunction, words: &[u64], host: &dyn Host) -> Result<u64, Error> {
    // SAFETY: the tests call only functions of numbers this way.
    unsafe { function.call(words, host) }.map(|results| results[0])
}

/// `n < 1 ? 1 : combine(f(n - 1), ...)`, with `branches` calls.
fn recursive(branches: usize) -> Arc<CFunction> {
    written("int64_t f(int64_t)", |b, [n]| {
        let one = b.i64(1);
        let is_done = b.lt(n, one);
        b.jump_if(is_done, Function::RETURN, &[one]);
        let less = b.sub(n, one);
        (0..branches).fold(n, |total, _| {
            let inner = b.call(Callee::Itself, &[less], &[Scalar::I64])[0];
            let mixed = b.with_int(Binary::ShrSigned, inner, 1);
            b.add(total, mixed)
        })
    })
}

fn twelve_over() -> Arc<CFunction> {
    written("double f(int64_t)", |b, [n]| {
        let twelve = b.i64(12);
        let quotient = b.quotient(Element::I64, twelve, n, None);
        b.convert(quotient, Element::I64, Element::F64)
    })
}

#[test]
fn recursion_too_deep_is_an_error_on_any_stack() {
    let function = recursive(1);
    let check = || {
        assert_eq!(call(&function, &[1 << 40], &NoHost), Err(Error::StackOverflow));
        assert_eq!(call(&function, &[300], &NoHost), Ok((1..=300).fold(1, |inner, n| n + inner / 2)));
    };
    check();
    std::thread::scope(|scope| drop(std::thread::Builder::new().stack_size(200 << 10).spawn_scoped(scope, check)));
    on_large_stack(check).unwrap();
}

#[test]
fn a_host_may_say_how_much_stack_there_is() {
    struct Cramped(usize);
    impl Host for Cramped {
        fn stack_room(&self) -> Option<usize> {
            Some(self.0)
        }
    }
    let function = recursive(1);
    assert!(call(&function, &[15_000], &NoHost).is_ok());
    assert_eq!(call(&function, &[15_000], &Cramped(70 << 10)), Err(Error::StackOverflow));
    assert_eq!(call(&function, &[1], &Cramped(100)), Err(Error::StackOverflow));
}

#[test]
fn a_long_recursion_is_stopped() {
    assert_eq!(call(&recursive(2), &[200], &stopping_at(3)), Err(Error::Stopped));
}

#[test]
fn qsort_takes_a_written_comparison() {
    let compare = written("int f(const int32_t *, const int32_t *)", |b, pointers: [Value; 2]| {
        let [first, second] = pointers.map(|pointer| b.read(Scalar::I32, Address::default(), &[pointer]));
        b.sub(first, second)
    });
    let (address, mut cells) = (compare.pointer().unwrap(), [5i32, -3, 9, 0]);
    assert_eq!(compare.pointer(), Ok(address));
    drop(compare);
    // SAFETY: the pointer has the type that `qsort` wants, and outlives its function.
    unsafe {
        let compare = std::mem::transmute::<usize, unsafe extern "C" fn(*const c_void, *const c_void) -> i32>(address);
        libc::qsort(cells.as_mut_ptr().cast(), 4, 4, Some(compare));
    }
    assert_eq!(cells, [-3, 0, 5, 9]);
}

#[test]
fn a_failure_through_the_pointer_stays_with_its_thread_until_it_is_cleared() {
    extern "C" fn count(calls: &AtomicUsize) {
        calls.fetch_add(1, Ordering::Relaxed);
    }
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let function = twelve_over();
    // SAFETY: both pointers have these types, and the counter is static.
    let (from_c, hook) = unsafe {
        let from_c = std::mem::transmute::<usize, extern "C" fn(i64) -> f64>(function.pointer().unwrap());
        (from_c, Hook::new(count as *const () as usize, &raw const CALLS as usize))
    };
    function.set_watch(Watch { failure: None, hook: Some(hook), stand_in: -7 });
    assert!(call(&function, &[0], &NoHost).is_err() && function.watch().failure.is_none());
    assert_eq!([4, 0, 4, 0].map(|n| from_c(n)), [3.0, -7.0, -7.0, -7.0]);
    assert_eq!(CALLS.load(Ordering::Relaxed), 1);
    assert_eq!(function.watch().failure, call(&function, &[0], &NoHost).err());
    assert_eq!(std::thread::spawn(move || [4, 0].map(|n| from_c(n))).join().unwrap(), [3.0, 0.0]);
    function.set_watch(Watch::default());
    assert_eq!(from_c(6), 2.0);
}

#[test]
fn a_borrowed_function_is_found_and_called() {
    // SAFETY: no library is loaded.
    let find = |library, name| unsafe { find_symbol(library, name) };
    let borrow = |text: &str, name| {
        CFunction::borrowed(find(None, name).unwrap(), Prototype::parse(text).unwrap().into()).unwrap()
    };
    let is_pure = |function: CFunction| format!("{:?}", function.description().implementation).contains("pure: true");
    let ldexp = borrow("double ldexp(double, int)", "ldexp");
    assert_eq!(call(&ldexp, &[1.5f64.to_bits(), -2i32 as u64], &NoHost), Ok(0.375f64.to_bits()));
    assert_eq!(call(&borrow("int abs(int)", "abs"), &[-5i32 as u64], &NoHost), Ok(5));
    assert!(matches!(call(&ldexp, &[], &NoHost), Err(Error::Mismatch(_))));
    assert!(is_pure(borrow("double cos(double)", "cos")) && !is_pure(borrow("double cos(double)", "sin")));
    assert!(matches!(find(None, "no_such_function"), Err(Error::Refused(_))));
    assert!(find(Some(b"/no/such/library.so"), "cos").unwrap_err().to_string().contains("cannot open"));
}

#[test]
fn a_written_function_has_a_symbol_and_a_c_view() {
    let function = twelve_over();
    assert!(function.symbol().starts_with("carray_jit_f_") && function.symbol() != recursive(1).symbol());
    assert!(function.c_source_as("share").unwrap().unwrap().contains("share("));
}

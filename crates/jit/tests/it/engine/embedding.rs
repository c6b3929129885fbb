//! The safe API: what it accepts, and that it refuses whatever could be undefined.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use carray_jit::frontend::Datum;
use carray_jit::ir::{Access, Address, Builder, Element, Function, Operand, Scalar};
use carray_jit::{Block, Error, Input, Kernel, Origin, Scope};

use super::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn axpy() -> Block {
    Scope::new().real("a").array::<f64>("x", 1).array::<f64>("y", 1).each("{ y = a * x + y }").unwrap()
}

fn mismatch(outcome: Result<impl std::fmt::Debug, Error>) -> String {
    match outcome {
        Err(Error::Mismatch(text)) => text,
        other => panic!("{other:?}"),
    }
}

#[test]
fn kernels_and_errors_cross_threads() {
    fn crosses<T: Send + Sync>(value: T) -> T {
        value
    }
    let block = crosses(axpy());
    let error = std::thread::spawn(move || crosses(block.kernel()).call(&mut []).unwrap_err()).join().unwrap();
    assert!(crosses(error).to_string().contains("wrong number"));
}

#[test]
fn a_repeat_call_allocates_nothing() {
    let block = axpy();
    for length in [10, 2_000] {
        let (x, mut y) = (vec![1.0; length], vec![0.0; length]);
        let mut allocations = || {
            let before = ALLOCATIONS.get();
            block.call(&mut [2.0.into(), (&x).into(), (&mut y).into()]).unwrap();
            ALLOCATIONS.get() - before
        };
        assert!(allocations() > 0);
        assert_eq!(allocations(), 0);
    }
}

#[test]
fn inputs_unlike_the_declarations_are_named() {
    let (block, x, mut y) = (axpy(), [1.0; 2], [0.0; 2]);
    assert!(mismatch(block.call(&mut [2.0.into(), (&x).into()])).contains("given 2, expected 3"));
    assert!(mismatch(block.call(&mut [2.into(), (&x).into(), (&mut y).into()])).contains("`a`, has to be an f64"));
    assert!(mismatch(block.call(&mut [2.0.into(), 2.0.into(), (&mut y).into()])).contains("`x`, has to be an array"));
    assert!(mismatch(block.call(&mut [2.0.into(), (&[1f32; 2]).into(), (&mut y).into()])).contains("given as float32"));
    assert!(mismatch(block.call(&mut [2.0.into(), (&x).into(), (&y).into()])).contains("writes `y`"));
    assert!(mismatch(Input::from(&x).shaped(&[usize::MAX, 0, 2])).contains("cannot have the shape"));
    assert_eq!(y, [0.0; 2]);
}

#[test]
fn text_outside_the_language_or_the_scope_is_refused() {
    let scope = Scope::new().array::<f64>("x", 1);
    for text in ["{ x = y }", "{ x = ", "{ x = UNDEF }", "{ x = LIMIT }", "{ x = @gain }", "{ x = helper(x) }", "3"] {
        assert!(matches!(scope.each(text), Err(Error::Refused(_))), "{text}");
    }
    assert!(scope.real("x").each("{ x = 1.0 }").unwrap_err().to_string().contains("declared twice"));
}

#[test]
fn an_assigned_number_is_updated_even_by_a_call_that_fails() {
    let scope = Scope::new().array::<i64>("x", 1).integer("total");
    let block = scope.for_loops(1, true, "{ |i| total += 12 / x[i] }").unwrap();
    let mut inputs = [(0..4).into(), (&[1i64, 2, 0, 4]).into(), 100.into()];
    assert!(matches!(block.call(&mut inputs), Err(Error::Failed(_))));
    assert_eq!(inputs[2].number(), Some(Datum::Integer(118)));
}

#[test]
fn addresses_are_refused_and_subscripts_are_checked() {
    let kernel = |body: &dyn Fn(&mut Builder, Value, Value) -> Value| {
        let mut b = Builder::new("peek");
        let (at, x) = (b.add_argument(Scalar::I64), b.add_operand(Operand::indexed("x", Element::I64, 1)));
        let cell = body(&mut b, at, x);
        b.jump(Function::RETURN, &[cell]);
        Kernel::new(b.finish(&[Scalar::I64]), Origin::default())
    };
    let call = |kernel: &Kernel, at: i64| kernel.call(&mut [at.into(), (&[5i64, 6]).into()]).map(|results| results[0]);
    let by_address = kernel(&|b, at, _| b.read(Scalar::I64, Address::default(), &[at])).unwrap();
    assert!(matches!(call(&by_address, 8), Err(Error::Refused(_))));
    let unchecked = Access { speculable: true, ..Access::default() };
    assert!(matches!(kernel(&|b, at, x| b.load_with(unchecked, x, &[at])[0]), Err(Error::Compile(_))));
    let by_subscript = kernel(&|b, at, x| b.load(x, &[at])[0]).unwrap();
    assert_eq!(call(&by_subscript, 1), Ok(6));
    assert!([-1, 2, i64::MAX, i64::MIN].iter().all(|&at| matches!(call(&by_subscript, at), Err(Error::Failed(_)))));
}

#[test]
fn a_bool_cell_gets_0_or_1_even_from_an_unset_local() {
    let mut b = Builder::new("garbage");
    let [at, out] = [("at", Element::I64), ("out", Element::Bool)]
        .map(|(name, element)| b.add_operand(Operand::walked(name, element)));
    let (length, at) = (b.i64(256), get(&mut b, at));
    let unset = b.local(Element::Bool, &[length]);
    let cell = b.load(unset, &[at]);
    b.store(out, &[], &cell);
    let kernel = Kernel::new(b.finish(&[]), Origin::default()).unwrap();
    for options in schedules() {
        let (at, mut out) = ((0..256).collect::<Vec<i64>>(), [false; 256]);
        kernel.call_with(&mut [(&at).into(), (&mut out).into()], options, &NoHost).unwrap();
        // SAFETY: a `bool` is one byte.
        assert!(unsafe { (&raw const out).cast::<[u8; 256]>().read_volatile() }.iter().all(|&byte| byte <= 1));
    }
}

#[test]
fn listings_show_the_last_call() {
    let block = axpy();
    assert!(block.kernel().explain().unwrap().contains("not compiled"));
    block.call(&mut [2.0.into(), (&[1.0; 999]).into(), (&mut [0.0; 999]).into()]).unwrap();
    let kernel = block.kernel();
    assert!(kernel.explain().unwrap().contains("vectorised"));
    assert!(kernel.c_source().unwrap().contains("{ y = a * x + y }"));
    assert!(kernel.ir().unwrap().contains("; scheduled"));
    assert!(kernel.asm().unwrap().contains("mul"));
}

#[cfg(feature = "ndarray")]
#[test]
fn views_are_used_at_their_own_strides() {
    use ndarray::{Array2, array, s};
    let (x, mut y) = (array![[1.0, 2.0], [3.0, 4.0]], Array2::<f64>::zeros((2, 4)));
    axpy().call(&mut [10.0.into(), x.t().into(), y.slice_mut(s![.., ..;-2]).into()]).unwrap();
    assert_eq!(y, array![[0.0, 30.0, 0.0, 10.0], [0.0, 40.0, 0.0, 20.0]]);
}

//! Where local arrays live: small ones on the stack, the rest in memory that the entry asks for.

use carray_jit_ir::{Binary, Builder, Cast, Element, Fault, FaultClass, Function, Inst, Op, Scalar, Value};

use super::services;

const MOST_ON_STACK: i64 = 4096;
/// Small enough for a Fiber's stack, with room for lanes.
const MOST_STACK: i64 = 16_384;
/// More than any address space holds, and far from overflow.
const MOST_BYTES: f64 = (1_u64 << 60) as f64;

/// The size of a local array, if the instruction makes one and its lengths are constant.
pub fn fixed_bytes(function: &Function, inst: &Inst) -> Option<i64> {
    let Op::Local(element) = inst.op else { return None };
    let length = |&length| function.integer(length).filter(|&length| length >= 0);
    inst.args.iter().try_fold(element.bytes() as i64, |bytes, value| bytes.checked_mul(length(value)?))
}

/// The part of a stack frame that local arrays have taken.
#[derive(Default)]
pub struct Stack(i64);

impl Stack {
    /// Whether there is room for a local array, which then takes it.
    pub fn takes(&mut self, function: &Function, local: &Inst) -> bool {
        let fits = |&bytes: &i64| local.args.is_empty() || (bytes <= MOST_ON_STACK && self.0 + bytes <= MOST_STACK);
        fixed_bytes(function, local).filter(fits).inspect(|bytes| self.0 += bytes).is_some()
    }
}

pub fn stride(b: &mut Builder, element: Element, lengths: &[Value], axis: usize) -> Value {
    let cell = b.i64(element.bytes() as i64);
    lengths[axis + 1..].iter().fold(cell, |stride, &length| b.mul(stride, length))
}

pub fn no_memory() -> Fault {
    Fault::plain(FaultClass::NoMemory, "failed to allocate memory for a local array")
}

/// The size of an array, rounded up to whole cache lines; or one that no memory holds, where it would overflow.
pub fn slab_bytes(b: &mut Builder, element: Element, lengths: &[Value]) -> Value {
    let (cell, most) = (b.float(Scalar::F64, element.bytes() as f64), b.float(Scalar::F64, MOST_BYTES));
    let bytes = lengths.iter().fold(cell, |bytes, &length| {
        let length = b.cast(Cast::Unsigned, length, Scalar::F64);
        b.mul(bytes, length)
    });
    let bytes = b.min(bytes, most);
    let bytes = b.cast(Cast::Signed, bytes, Scalar::I64);
    let padded = b.with_int(Binary::Add, bytes, 64);
    b.with_int(Binary::And, padded, -64)
}

/// The address of a new array that lasts for the call. Without the memory, the call fails with `code`.
pub fn allocate(b: &mut Builder, element: Element, lengths: &[Value], code: u64) -> Value {
    let around = std::iter::successors(Some(b.current()), |&region| b[region].parent);
    let outside_loops = around.filter(|&region| b[region].is_loop_body).last().and_then(|body| b[body].parent);
    b.within(outside_loops.unwrap_or(b.current()), |b| {
        let bytes = slab_bytes(b, element, lengths);
        let (address, null) = (services::allocate(b, bytes), b.i64(0));
        let is_had = b.ne(address, null);
        services::fail_unless(b, is_had, code, &[]);
        address
    })
}

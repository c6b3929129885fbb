//! Code's side of the agreement with the engine: the fields of the context, and the calls through it.

use std::mem::offset_of;

use carray_jit_ir::abi::{Context, GAVE_UP, LOG_FULL};
use carray_jit_ir::{Address, Binary, Builder, Element, Exit, Op, Scalar, Signature, Type, Value};

use super::places::Location;

const WORD: usize = 8;

/// The word at `position` from `base`. A frozen one is the same throughout the routine.
pub fn word(base: Value, position: usize, frozen: bool) -> Location {
    Location { address: Address { offset: (position * WORD) as i32, scale: 0, frozen }, ..Location::at(base) }
}

fn field(b: &mut Builder, offset: usize, frozen: bool) -> Location {
    word(b.context(), offset / WORD, frozen)
}

fn fixed(b: &mut Builder, offset: usize) -> Value {
    field(b, offset, true).read(b, Scalar::I64.into())
}

fn call(b: &mut Builder, service: usize, args: &[Value], has_result: bool) -> Option<Value> {
    let args: Vec<Value> = std::iter::once(b.context()).chain(args.iter().copied()).collect();
    let signature = Signature {
        parameters: vec![Element::U64; args.len()],
        result: has_result.then_some(Element::U64),
        pure: false,
    };
    let address = fixed(b, service);
    b.call_foreign(signature, address, &args).first().copied()
}

pub fn threads(b: &mut Builder) -> Value {
    fixed(b, offset_of!(Context, threads))
}

pub fn worker(b: &mut Builder) -> Value {
    fixed(b, offset_of!(Context, worker))
}

/// Where inactive lanes load and store.
pub fn sink(b: &mut Builder) -> Value {
    field(b, offset_of!(Context, sink), false).sum(b)
}

pub fn libm_address(b: &mut Builder, position: usize) -> Value {
    word(fixed(b, offset_of!(Context, libm)), position, true).read(b, Scalar::I64.into())
}

/// The address of `length` words of stack, with some of them filled in.
pub fn words_on_stack(b: &mut Builder, length: usize, words: impl IntoIterator<Item = (usize, Value)>) -> Value {
    let base = b.value(Op::Stack((length.max(1) * WORD) as u32), &[], Scalar::I64);
    words.into_iter().for_each(|(position, value)| write_word(b, &word(base, position, false), value));
    base
}

/// Writes a value to the low bytes of a word, and clears the rest.
fn write_word(b: &mut Builder, location: &Location, value: Value) {
    if b.ty(value).bytes() < WORD as u32 {
        let zero = b.i64(0);
        location.write(b, zero);
    }
    location.write(b, value);
}

pub fn print(b: &mut Builder, position: usize, values: &[Value]) {
    let args = [b.i64(position as i64), words_on_stack(b, values.len(), values.iter().copied().enumerate())];
    call(b, offset_of!(Context, print), &args, false);
}

pub fn allocate(b: &mut Builder, bytes: Value) -> Value {
    call(b, offset_of!(Context, allocate), &[bytes], true).expect("a result")
}

/// Runs a task's grains, and gives how many were done. The routine fails if the call was stopped.
pub fn spread(b: &mut Builder, routine: usize, frame: Value, grains: Value, work: Value, flags: u64) -> Value {
    let args = [b.i64(routine as i64), frame, grains, b.i64(1), work, b.bits(Scalar::I64, flags)];
    let (done, zero) = (call(b, offset_of!(Context, spread), &args, true).expect("a result"), b.i64(0));
    let is_stopped = b.lt(done, zero);
    b.exit_if(is_stopped, |b| b.exit(Exit::Fail));
    done
}

pub fn set_payload(b: &mut Builder, values: &[Value]) {
    for (position, &value) in values.iter().enumerate() {
        let location = field(b, offset_of!(Context, payload) + position * WORD, false);
        write_word(b, &location, value);
    }
}

/// Unless `condition` holds, ends the routine with this code in the context's `fault`, and these values.
pub fn fail_unless(b: &mut Builder, condition: Value, code: u64, values: &[Value]) {
    let fails = b.not(condition);
    b.exit_if(fails, |b| {
        set_payload(b, values);
        let code = b.bits(Scalar::I64, code);
        field(b, offset_of!(Context, fault), false).write(b, code);
        b.exit(Exit::Fail);
    });
}

/// Unless `condition` holds, ends a speculative task so that its passes are run in order.
pub fn give_up_unless(b: &mut Builder, condition: Value) {
    if b.integer(condition) != Some(1) {
        fail_unless(b, condition, GAVE_UP, &[]);
    }
}

/// Adds the bytes at `location` to the undo log.
pub fn log(b: &mut Builder, location: &Location, ty: Type) {
    let padded = (ty.bytes() as usize).div_ceil(WORD);
    let cursor = field(b, offset_of!(Context, log), false);
    let (entry, end) = (cursor.read(b, Scalar::I64.into()), fixed(b, offset_of!(Context, log_end)));
    let next = b.with_int(Binary::Add, entry, ((padded + 2) * WORD) as i64);
    let fits = b.le_unsigned(next, end);
    fail_unless(b, fits, LOG_FULL, &[]);
    let saved = [location.read(b, ty), location.sum(b), b.i64(ty.bytes().into())];
    [0, padded, padded + 1]
        .into_iter()
        .zip(saved)
        .for_each(|(position, value)| word(entry, position, false).write(b, value));
    cursor.write(b, next);
}

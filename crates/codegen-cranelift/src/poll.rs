//! The stub through which code calls the host's poll.
//!
//! It saves every register, so that a loop with a poll in it keeps its values where they are.

use std::mem::offset_of;

use carray_jit_ir::abi::Context;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;

use crate::generator::begin;
use crate::{Error, Generator};

/// The convention has no results, so the host's answer is left in this word of the context, which anything may
/// overwrite.
pub(crate) const ANSWER: i32 = offset_of!(Context, sink) as i32;

/// The stub takes the context.
pub(crate) fn signature() -> Signature {
    Signature { params: vec![AbiParam::new(I64)], ..Signature::new(CallConv::PreserveAll) }
}

pub(crate) fn stub(generator: &Generator, builder: &mut FunctionBuilder) -> Result<(), Error> {
    let context = begin(builder, signature())[0];
    let flags = MemFlagsData::trusted();
    let poll = builder.ins().load(I64, flags, context, offset_of!(Context, poll) as i32);
    let host = Signature { returns: vec![AbiParam::new(I64)], call_conv: generator.convention(), ..signature() };
    let host = builder.import_signature(host);
    let call = builder.ins().call_indirect(host, poll, &[context]);
    let answer = builder.inst_results(call)[0];
    builder.ins().store(flags, answer, context, ANSWER);
    builder.ins().return_(&[]);
    Ok(())
}

//! Calls: to other routines, to C, and to the host's poll.

use std::mem::offset_of;

use carray_jit_ir::abi::Context;
use carray_jit_ir::{Function, Inst, Scalar, Signature};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self as clif, AbiParam, ExtFuncData, ExternalName, InstBuilder, MemFlagsData, UserExternalName,
};

use super::{Lowering, Values, lane_type};
use crate::c_abi::Layout;
use crate::{Generator, poll};

/// A routine takes the context and its arguments, and gives a status and its results.
pub(super) fn signature(generator: &Generator, function: &Function) -> clif::Signature {
    let after_a_word = |scalars: &[Scalar]| {
        std::iter::once(I64).chain(scalars.iter().copied().map(lane_type)).map(AbiParam::new).collect()
    };
    let (params, returns) = (after_a_word(&function.arguments), after_a_word(&function.results));
    clif::Signature { params, returns, call_conv: generator.convention() }
}

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, callee: usize, inst: &Inst) {
        let mut args = self.get_all(&inst.args);
        args.insert(0, self.parameters[0]);
        let callee = self.callee(callee);
        let call = self.builder.ins().call(callee, &args);
        let returned = Values::from_slice(self.builder.inst_results(call));
        self.bind(&inst.results, &returned[1..]);
        let onward = self.builder.create_block();
        self.fail_unless_zero(returned[0], onward);
    }

    pub(super) fn call_foreign(&mut self, signature: &Signature, inst: &Inst) {
        let layout = Layout::new(self.generator, signature);
        let args = self.get_all(&inst.args);
        let passed = layout.parameters.pack(self.builder, &args[1..]);
        let signature = self.builder.import_signature(layout.signature());
        let call = self.builder.ins().call_indirect(signature, args[0], &passed);
        let returned = Values::from_slice(self.builder.inst_results(call));
        let parts = layout.results.unpack(self.builder, &returned);
        self.bind(&inst.results, &parts);
    }

    pub(super) fn poll(&mut self) {
        let context = self.parameters[0];
        let (ask, onward) = (self.builder.create_block(), self.builder.create_block());
        let stack = self.builder.ins().get_stack_pointer(I64);
        let limit = self.builder.ins().load(I64, MemFlagsData::trusted(), context, offset_of!(Context, limit) as i32);
        let tripped = self.builder.ins().icmp(IntCC::UnsignedLessThan, stack, limit);
        self.builder.ins().brif(tripped, ask, &[], onward, &[]);

        self.enter(ask, true);
        let stub = self.callee(self.program.routines.len());
        self.builder.ins().call(stub, &[context]);
        let answer = self.builder.ins().load(I64, MemFlagsData::trusted(), context, poll::ANSWER);
        self.fail_unless_zero(answer, onward);
    }

    fn fail_unless_zero(&mut self, status: clif::Value, onward: clif::Block) {
        let failure = self.failure();
        self.builder.ins().brif(status, failure, &[], onward, &[]);
        self.enter(onward, false);
    }

    /// A routine, or the poll's stub, which lies after the last.
    fn callee(&mut self, position: usize) -> clif::FuncRef {
        *self.callees.entry(position).or_insert_with(|| {
            let routine = self.program.routines.get(position);
            let signature =
                routine.map_or_else(poll::signature, |routine| signature(self.generator, &routine.function));
            let signature = self.builder.import_signature(signature);
            let name = self.builder.func.declare_imported_user_function(UserExternalName::new(0, position as u32));
            let name = ExternalName::user(name);
            self.builder.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
        })
    }
}

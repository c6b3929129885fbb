//! C functions of any signature that hand their arguments to a Rust function.

use carray_jit_ir::Signature;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind};
use cranelift_frontend::FunctionBuilder;

use crate::c_abi::Layout;
use crate::generator::begin;
use crate::lower::lane_type;
use crate::{Code, Error, Generator, Image};

const RESULT_WORDS: usize = 2;

/// What a thunk calls. Each part of each argument has a word, and `results` has two. A value is in the low bytes of
/// its word, and the other bytes start as zero.
pub type Handler = unsafe extern "C" fn(data: usize, arguments: *const u64, results: *mut u64);

/// A C function, which lives until this is dropped.
#[derive(Debug)]
pub struct Thunk(Code);

impl Thunk {
    /// A function of `signature` that calls `handler` with `data`.
    pub fn new(signature: &Signature, handler: Handler, data: usize) -> Result<Thunk, Error> {
        let generator = Generator::host()?;
        let part = generator.assemble(|builder| {
            build(generator, builder, signature, [handler as usize, data]);
            Ok(())
        })?;
        Code::load(&Image::link(&[part], 1, generator.processor)?).map(Thunk)
    }

    pub fn address(&self) -> usize {
        self.0.extent(0).start
    }
}

fn build(generator: &Generator, builder: &mut FunctionBuilder, signature: &Signature, handler_and_data: [usize; 2]) {
    let layout = Layout::new(generator, signature);
    let passed = begin(builder, layout.signature());
    let parts = layout.parameters.unpack(builder, &passed);

    let words = RESULT_WORDS + parts.len();
    let slot = builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * words as u32, 3));
    let [results, arguments] = [0, RESULT_WORDS].map(|word| builder.ins().stack_addr(I64, slot, 8 * word as i32));
    let (flags, zero) = (MemFlagsData::trusted(), builder.ins().iconst(I64, 0));
    for word in 0..words as i32 {
        builder.ins().store(flags, zero, results, 8 * word);
    }
    for (word, &part) in (0..).zip(&parts) {
        builder.ins().store(flags, part, arguments, 8 * word);
    }

    let [handler, data] = handler_and_data.map(|word| builder.ins().iconst(I64, word as i64));
    let handling = ir::Signature { params: vec![AbiParam::new(I64); 3], ..ir::Signature::new(generator.convention()) };
    let handling = builder.import_signature(handling);
    builder.ins().call_indirect(handling, handler, &[data, arguments, results]);

    let types = signature.result.into_iter().flat_map(|element| vec![lane_type(element.scalar()); element.parts()]);
    let parts: Vec<_> = (0..).zip(types).map(|(word, ty)| builder.ins().load(ty, flags, results, 8 * word)).collect();
    let returned = layout.results.pack(builder, &parts);
    builder.ins().return_(&returned);
}

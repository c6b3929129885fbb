//! C's calling convention for a foreign signature.
//!
//! Cranelift places scalars, and knows nothing of complex numbers: they are structures of two floats, which go whole
//! into registers or whole onto the stack. So the parameters are put in the order that makes Cranelift place them as C
//! does.

use carray_jit_ir::{Element, Signature};
use cranelift_codegen::ir::types::{F32X4, F64, F64X2};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;

use crate::Generator;
use crate::generator::Processor;
use crate::lower::{lane_type, reinterpret};

const FLOAT_REGISTERS: usize = 8;

/// What one of Cranelift's parameters or results holds, by position among the parts.
#[derive(Clone, Copy)]
enum Holds {
    Part(usize),
    /// This `F32` and the next, as the halves of an `F64`.
    Pair(usize),
    /// It only uses up a register.
    Nothing,
}

/// The parameters, or the results, as Cranelift sees them.
#[derive(Default)]
pub(crate) struct Slots(Vec<(AbiParam, Holds)>);

pub(crate) struct Layout {
    pub parameters: Slots,
    pub results: Slots,
    convention: CallConv,
}

impl Layout {
    pub fn new(generator: &Generator, signature: &Signature) -> Layout {
        let mut results = Slots::default();
        if let Some(element) = signature.result {
            results.add(element, 0, generator.processor == Processor::X86, true);
        }
        Layout { parameters: parameters(generator, &signature.parameters), results, convention: generator.convention() }
    }

    pub fn signature(&self) -> ir::Signature {
        let list = |slots: &Slots| slots.0.iter().map(|&(param, _)| param).collect();
        ir::Signature { params: list(&self.parameters), returns: list(&self.results), call_conv: self.convention }
    }
}

fn parameters(generator: &Generator, elements: &[Element]) -> Slots {
    let is_x86 = generator.processor == Processor::X86;
    // Apple packs the stack by each value's own size; the others give everything a multiple of eight bytes.
    let stack_has_words = generator.convention() != CallConv::AppleAarch64;
    let (mut integers, mut floats, mut stack) = (Slots::default(), Slots::default(), Slots::default());
    let (mut part, mut floats_overflowed) = (0, false);
    for &element in elements {
        let registers = if is_x86 && element == Element::C64 { 1 } else { element.parts() };
        let is_float = element.scalar().is_float();
        // On aarch64, no float gets a register after one has been denied.
        let has_room = floats.0.len() + registers <= FLOAT_REGISTERS && (is_x86 || !floats_overflowed);
        if is_float && has_room {
            floats.add(element, part, is_x86, true);
        } else if !is_float && integers.0.len() < if is_x86 { 6 } else { 8 } {
            integers.add(element, part, false, true);
        } else {
            floats_overflowed |= is_float;
            stack.add(element, part, stack_has_words, stack_has_words);
        }
        part += element.parts();
    }
    if floats_overflowed {
        floats.0.resize(FLOAT_REGISTERS, (AbiParam::new(F64), Holds::Nothing));
    }
    Slots([integers.0, floats.0, stack.0].concat())
}

impl Slots {
    fn add(&mut self, element: Element, part: usize, pairs_floats: bool, extends: bool) {
        if element == Element::C64 && pairs_floats {
            return self.0.push((AbiParam::new(F64), Holds::Pair(part)));
        }
        let param = AbiParam::new(lane_type(element.scalar()));
        let param = match element {
            Element::I8 | Element::I16 if extends => param.sext(),
            Element::Bool | Element::U8 | Element::U16 if extends => param.uext(),
            _ => param,
        };
        self.0.extend((part..part + element.parts()).map(|part| (param, Holds::Part(part))));
    }

    /// What to pass for these parts.
    pub fn pack(&self, builder: &mut FunctionBuilder, parts: &[Value]) -> Vec<Value> {
        let pack = |&(_, holds): &(AbiParam, Holds)| match holds {
            Holds::Part(part) => parts[part],
            Holds::Nothing => builder.ins().f64const(0.0),
            Holds::Pair(part) => {
                let real = builder.ins().scalar_to_vector(F32X4, parts[part]);
                let both = builder.ins().insertlane(real, parts[part + 1], 1);
                let doubles = reinterpret(builder, both, F64X2);
                builder.ins().extractlane(doubles, 0)
            }
        };
        self.0.iter().map(pack).collect()
    }

    /// The parts in what was passed.
    pub fn unpack(&self, builder: &mut FunctionBuilder, passed: &[Value]) -> Vec<Value> {
        let mut parts = Vec::new();
        for (&(_, holds), &value) in self.0.iter().zip(passed) {
            match holds {
                Holds::Part(part) => parts.push((part, value)),
                Holds::Nothing => {}
                Holds::Pair(part) => {
                    let doubles = builder.ins().scalar_to_vector(F64X2, value);
                    let both = reinterpret(builder, doubles, F32X4);
                    parts.extend([0, 1].map(|lane| (part + lane as usize, builder.ins().extractlane(both, lane))));
                }
            }
        }
        parts.sort_unstable();
        parts.into_iter().map(|(_, value)| value).collect()
    }
}

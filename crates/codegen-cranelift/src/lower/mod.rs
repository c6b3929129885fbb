//! One routine to Cranelift's IR.
//!
//! A `Bool` is a byte that is 0 or 1. Every vector has a 128-bit type: one with fewer bytes lies in the low lanes, and
//! the other lanes hold anything.

mod arithmetic;
mod calls;
mod casts;
mod constants;
mod control;
mod lanes;
mod memory;

use carray_jit_ir::blocks::Graph;
use carray_jit_ir::{Callee, Def, Function, Inst, Op, Program, Routine, Scalar, Type, Value};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use cranelift_frontend::FunctionBuilder;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::generator::{Processor, begin, failure};
use crate::{Error, Generator};

type Values = SmallVec<[clif::Value; 4]>;

struct Lowering<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    generator: &'a Generator,
    program: &'a Program,
    function: &'a Function,
    graph: &'a Graph,
    /// The context, then the arguments.
    parameters: Vec<clif::Value>,
    values: Vec<Option<clif::Value>>,
    blocks: Vec<clif::Block>,
    /// The last instruction of each block of the graph that is finished.
    ends: Vec<Option<clif::Inst>>,
    /// The loop that repeats the current block.
    cycle: Option<usize>,
    /// The constants that were made ahead of each loop.
    hoisted: FxHashMap<(usize, clif::Type, u128), clif::Value>,
    /// The sums `base + index * scale` that the current block has made.
    addresses: FxHashMap<(Value, Value, u8), clif::Value>,
    /// The part of the frame at which each value points. Its address is made at each use, and ties up no register.
    slots: FxHashMap<Value, clif::StackSlot>,
    failure: Option<clif::Block>,
    callees: FxHashMap<usize, clif::FuncRef>,
}

pub(crate) fn routine(
    generator: &Generator,
    program: &Program,
    routine: &Routine,
    builder: &mut FunctionBuilder,
) -> Result<(), Error> {
    let function = &routine.function;
    let graph = Graph::of(function);
    let mut lowering = Lowering {
        parameters: begin(builder, calls::signature(generator, function)),
        builder,
        generator,
        program,
        function,
        graph: &graph,
        values: vec![None; function.value_count()],
        blocks: Vec::new(),
        ends: vec![None; graph.blocks.len()],
        cycle: None,
        hoisted: FxHashMap::default(),
        addresses: FxHashMap::default(),
        slots: FxHashMap::default(),
        failure: None,
        callees: FxHashMap::default(),
    };
    lowering.blocks()
}

pub(crate) fn lane_type(scalar: Scalar) -> clif::Type {
    match scalar {
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Array => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

/// The 128-bit vector of a scalar.
fn vector_type(scalar: Scalar) -> clif::Type {
    match scalar {
        Scalar::Bool | Scalar::I8 => types::I8X16,
        Scalar::I16 => types::I16X8,
        Scalar::I32 => types::I32X4,
        Scalar::I64 | Scalar::Array => types::I64X2,
        Scalar::F32 => types::F32X4,
        Scalar::F64 => types::F64X2,
    }
}

fn register_type(ty: Type) -> clif::Type {
    if ty.is_vector() { vector_type(ty.scalar) } else { lane_type(ty.scalar) }
}

/// The same bits under another type of the same size.
pub(crate) fn reinterpret(builder: &mut FunctionBuilder, value: clif::Value, ty: clif::Type) -> clif::Value {
    if builder.func.dfg.value_type(value) == ty {
        return value;
    }
    builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
}

impl Lowering<'_, '_> {
    fn is_x86(&self) -> bool {
        self.generator.processor == Processor::X86
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.builder.func.dfg.value_type(value)
    }

    fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        reinterpret(self.builder, value, ty)
    }

    /// # Panics
    /// If the value is used where it does not exist.
    fn get(&mut self, value: Value) -> clif::Value {
        match self.function[value].def {
            Def::Const(bits) => self.constant(self.function.ty(value), bits),
            Def::Context => self.parameters[0],
            Def::Argument(position) => self.parameters[1 + position as usize],
            _ => self.values[value.index()]
                .unwrap_or_else(|| self.builder.ins().stack_addr(types::I64, self.slots[&value], 0)),
        }
    }

    fn get_all(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn bind(&mut self, values: &[Value], lowered: &[clif::Value]) {
        for (value, &lowered) in values.iter().zip(lowered) {
            self.values[value.index()] = Some(lowered);
        }
    }

    fn instruction(&mut self, inst: &Inst) -> Result<(), Error> {
        match &inst.op {
            &Op::Write(address) => self.write(inst.args[0], address, &inst.args[1..]),
            &Op::Call(Callee::Routine(callee)) => self.call(callee as usize, inst),
            Op::CallForeign(signature) => self.call_foreign(signature, inst),
            Op::Poll => self.poll(),
            &Op::Stack(bytes) => self.stack(inst.results[0], bytes),
            op => {
                let result = inst.results.first().and_then(|&result| self.operation(inst, self.function.ty(result)));
                let result = result.ok_or_else(|| failure(format!("{op:?} is not legal in scheduled IR here")))?;
                self.bind(&inst.results, &[result]);
            }
        }
        Ok(())
    }

    /// The one result of an instruction, which has type `ty`.
    fn operation(&mut self, inst: &Inst, ty: Type) -> Option<clif::Value> {
        let types: SmallVec<[Type; 4]> = inst.args.iter().map(|&arg| self.function.ty(arg)).collect();
        if ty.is_vector() && (ty.bytes() > 16 || !(self.generator.target().legal)(&inst.op, &types, ty)) {
            return None;
        }
        Some(match (&inst.op, &inst.args[..]) {
            (&Op::Unary(op), &[a]) => self.unary(op, a, ty),
            (&Op::Binary(op), &[a, b]) => self.binary(op, a, b, ty)?,
            (&Op::Compare(op), &[a, b]) => self.compare(op, a, b, false),
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b, ty),
            (&Op::Cast(op), &[a]) => self.cast(op, a, ty),
            (&Op::Read(address), place) => self.read(address, place, ty),
            (Op::Splat, &[a]) => self.splat(a),
            (Op::Lanes, scalars) => self.lanes(scalars, ty),
            (&Op::Lane(lane), &[vector]) => self.lane(vector, lane),
            (&Op::Slice(start), &[vector]) => self.slice(vector, start),
            (Op::Concat, &[low, high]) => self.concat(low, high),
            (&Op::Shuffle(shuffle), args) => self.shuffle(shuffle, args, ty),
            (&Op::Pack(pack), &[low, high]) => self.pack(pack, low, high, ty),
            (Op::Any, &[mask]) => self.any_or_all(mask, false),
            (Op::All, &[mask]) => self.any_or_all(mask, true),
            _ => return None,
        })
    }
}

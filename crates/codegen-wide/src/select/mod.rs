//! Instruction selection: scheduled IR to instructions on virtual registers.
//!
//! Integers and `Bool`s live in general registers, floats and vectors in vector registers. Whatever lies above a
//! value's own bytes is noise. Every value is made where the IR makes it; a user may then look through it and fold it
//! in, and what is left unused goes later.

mod arithmetic;
mod casts;
mod conditions;
mod control;
mod integers;
mod lanes;
mod memory;
mod operands;
mod shifts;

use carray_jit_ir::blocks::Graph;
use carray_jit_ir::{Exit, Function, Inst, Op, RegionId, Type, Value};
use iced_x86::Code;
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Declined;
use crate::machine::{Instruction, Operand, Pattern, Role, Task};
use crate::table::{self, VECTOR_BYTES};

struct Selector<'a> {
    function: &'a Function,
    graph: &'a Graph,
    /// Its first blocks are the graph's.
    task: Task,
    block: usize,
    /// The loop that repeats the current block.
    cycle: Option<usize>,
    /// The first register that each loop made: those with lower numbers come from outside it.
    first_registers: Vec<usize>,
    /// The context, then the arguments.
    arguments: Vec<VReg>,
    values: Vec<Facts>,
    /// Changes at each block and wherever memory may.
    era: u32,
    pool_entries: FxHashMap<Pattern, usize>,
    /// The registers that were filled ahead of each loop.
    hoisted: FxHashMap<(usize, operands::Hoisted), VReg>,
    /// For a vector that is the bitwise complement of another, that other.
    complements: FxHashMap<VReg, VReg>,
    /// The steps that several shuffles or lanes of the current block have in common.
    shared: FxHashMap<(Code, VReg, VReg), VReg>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    register: Option<VReg>,
    uses: u32,
    /// The era in which it was read from memory.
    read_in: Option<u32>,
    /// Where it points in the frame.
    frame_offset: Option<u32>,
}

pub fn task(function: &Function) -> Result<Task, Declined> {
    if function.arguments.len() > 3 || !function.results.is_empty() {
        return Err(Declined("a routine that is not a task".into()));
    }
    let graph = Graph::of(function);
    let mut selector = Selector {
        function,
        graph: &graph,
        task: Task::default(),
        block: 0,
        cycle: None,
        first_registers: vec![0; graph.cycles.len()],
        arguments: Vec::new(),
        values: vec![Facts::default(); function.value_count()],
        era: 0,
        pool_entries: FxHashMap::default(),
        hoisted: FxHashMap::default(),
        complements: FxHashMap::default(),
        shared: FxHashMap::default(),
    };
    selector.count_uses(Function::BODY);
    selector.blocks()?;
    Ok(selector.task)
}

fn class(ty: Type) -> RegClass {
    if ty.is_vector() || ty.scalar.is_float() { RegClass::Float } else { RegClass::Int }
}

/// The bytes of the vector register that holds a type.
fn size(ty: Type) -> u32 {
    ty.bytes().max(16)
}

impl<'a> Selector<'a> {
    fn count_uses(&mut self, region: RegionId) {
        let function = self.function;
        for inst in function[region].insts.iter().map(|&id| &function[id]) {
            inst.args.iter().for_each(|arg| self.values[arg.index()].uses += 1);
            inst.op.regions().for_each(|inner| self.count_uses(inner));
        }
        if let Exit::Jump(_, values) = &function[region].exit {
            values.iter().for_each(|value| self.values[value.index()].uses += 1);
        }
    }

    fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The operation and arguments that make a value.
    fn maker(&self, value: Value) -> Option<(&'a Op, &'a [Value])> {
        self.function.maker(value).map(|inst| (&inst.op, &inst.args[..]))
    }

    fn fresh(&mut self, class: RegClass) -> VReg {
        self.task.registers += 1;
        VReg::new(self.task.registers - 1, class)
    }

    fn push(&mut self, role: Role, code: Code, operands: &[Operand]) {
        let instruction = Instruction { code, operands: SmallVec::from_slice(operands), role };
        self.task.blocks[self.block].instructions.push(instruction);
    }

    /// Adds an instruction whose first operand is a new register, of which it names `bytes`.
    fn make(&mut self, class: RegClass, bytes: u32, code: Code, sources: &[Operand]) -> VReg {
        let made = self.fresh(class);
        let operands: SmallVec<[Operand; 4]> = [Operand::Def(made, bytes)].iter().chain(sources).copied().collect();
        self.push(Role::Plain, code, &operands);
        made
    }

    fn instruction(&mut self, inst: &Inst) -> Result<(), Declined> {
        match inst.op {
            Op::Write(address) => self.write(inst.args[0], address, &inst.args[1..]),
            Op::Poll => self.poll(),
            _ => {
                let made = inst.results.first().and_then(|&result| self.operation(inst, result));
                let made = made.ok_or_else(|| Declined(format!("{:?} of {:?}", inst.op, self.types(&inst.args))))?;
                self.values[inst.results[0].index()].register = Some(made);
            }
        }
        Ok(())
    }

    fn types(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    fn operation(&mut self, inst: &Inst, result: Value) -> Option<VReg> {
        let ty = self.ty(result);
        if ty.is_vector() && (ty.bytes() > VECTOR_BYTES || !table::legal(&inst.op, &self.types(&inst.args), ty)) {
            return None;
        }
        let is_general = class(ty) == RegClass::Int;
        Some(match (&inst.op, &inst.args[..]) {
            (&Op::Unary(op), &[a]) if is_general => self.integer_unary(op, a, ty)?,
            (&Op::Unary(op), &[a]) => self.unary(op, a, ty)?,
            (&Op::Binary(op), &[a, b]) if is_general => self.integer_binary(op, a, b, ty)?,
            (&Op::Binary(op), &[a, b]) if op.is_shift() => self.shift(op, a, b, ty),
            (&Op::Binary(op), &[a, b]) => self.binary(op, a, b, ty)?,
            (Op::Compare(_) | Op::Any | Op::All, _) if is_general => self.boolean(inst)?,
            (&Op::Compare(op), &[a, b]) => self.mask(op, a, b),
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b, ty),
            (&Op::Cast(op), &[a]) => self.cast(op, a, ty),
            (&Op::Read(address), place) => self.read(result, address, place),
            (&Op::Stack(bytes), []) => self.stack(result, bytes)?,
            (Op::Splat, &[a]) => self.splat(a, ty),
            (Op::Lanes, scalars) => self.lanes(scalars, ty),
            (&Op::Lane(lane), &[vector]) => self.lane(vector, lane.into()),
            (&Op::Slice(start), &[vector]) => self.slice(vector, start.into()),
            (Op::Concat, &[low, high]) => self.concat(low, high, ty.bytes() / 2),
            (&Op::Shuffle(shuffle), args) => self.shuffle(shuffle, args, ty),
            (&Op::Pack(pack), &[low, high]) => self.pack(pack, low, high, ty),
            _ => return None,
        })
    }
}

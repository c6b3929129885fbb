//! What a generated task should do. Its environment is the only memory, and lies at address 0.

use carray_jit_ir::{Address, Def, Exit, Function, Inst, Label, Loop, LoopKind, Op, RegionId, Scalar, Value};

use crate::oracle::Oracle;
use crate::samples::{Lanes, from_bytes, to_bytes};

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: u64,
    pub polls: u64,
    pub memory: Vec<u64>,
}

/// A jump with its values, or `None` for failure.
type Leaving = Option<(Label, Vec<Lanes>)>;

struct Interpreter<'a> {
    function: &'a Function,
    oracle: Oracle,
    values: Vec<Lanes>,
    memory: Vec<u8>,
    stop: i64,
    polls: u64,
    last_poll: u64,
}

/// Every poll asks the host, which says to stop at the one numbered `last_poll`.
pub fn run(function: &Function, memory: &[u64], stop: i64, last_poll: u64) -> Outcome {
    let (values, bytes) = (vec![Lanes::new(); function.value_count()], to_bytes(Scalar::I64, memory));
    let mut state = Interpreter { function, oracle: Oracle::new(), values, memory: bytes, stop, polls: 0, last_poll };
    let status = state.region(Function::BODY).is_none().into();
    Outcome { status, polls: state.polls, memory: from_bytes(Scalar::I64.lanes(memory.len() as u32), &state.memory) }
}

impl Interpreter<'_> {
    fn get(&self, values: &[Value]) -> Vec<Lanes> {
        let get = |&value: &Value| match self.function[value].def {
            Def::Const(bits) => vec![bits; self.function.ty(value).lanes as usize],
            Def::Argument(position) => vec![if position == 2 { self.stop as u64 } else { 0 }],
            _ => self.values[value.index()].clone(),
        };
        values.iter().map(get).collect()
    }

    fn bind(&mut self, values: &[Value], lanes: Vec<Lanes>) {
        values.iter().zip(lanes).for_each(|(value, lanes)| self.values[value.index()] = lanes);
    }

    fn region(&mut self, region: RegionId) -> Leaving {
        let function = self.function;
        for inst in function[region].insts.iter().map(|&id| &function[id]) {
            match self.instruction(inst) {
                Ok(results) => self.bind(&inst.results, results),
                Err(Some((label, results))) if Some(label) == inst.op.label() => self.bind(&inst.results, results),
                Err(leaving) => return leaving,
            }
        }
        match &function[region].exit {
            Exit::Jump(label, values) => Some((*label, self.get(values))),
            Exit::Fail => None,
        }
    }

    fn instruction(&mut self, inst: &Inst) -> Result<Vec<Lanes>, Leaving> {
        let (args, function) = (self.get(&inst.args), self.function);
        let place = |address: Address, at: &[Lanes]| {
            (at[0][0] + at.get(1).map_or(0, |index| index[0] * u64::from(address.scale))) as usize
                + address.offset as usize
        };
        Ok(match inst.op {
            Op::If { then, otherwise, .. } => return Err(self.region(if args[0][0] == 1 { then } else { otherwise })),
            Op::Block { body, .. } => return Err(self.region(body)),
            Op::Loop(header) => self.repeat(header, args)?,
            Op::Poll => {
                self.polls += 1;
                if self.polls == self.last_poll { return Err(None) } else { Vec::new() }
            }
            Op::Read(address) => vec![from_bytes(function.ty(inst.results[0]), &self.memory[place(address, &args)..])],
            Op::Write(address) => {
                let bytes = to_bytes(function.scalar(inst.args[0]), &args[0]);
                self.memory[place(address, &args[1..])..][..bytes.len()].copy_from_slice(&bytes);
                Vec::new()
            }
            _ => {
                let types: Vec<_> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
                vec![self.oracle.apply(&inst.op, &types, &args, function.ty(inst.results[0]))]
            }
        })
    }

    fn repeat(&mut self, header: Loop, mut args: Vec<Lanes>) -> Result<Vec<Lanes>, Leaving> {
        let mut carried = args.split_off(header.bounds());
        let indices = match header.kind {
            LoopKind::Counted { step } => (args[0][0] as i64..args[1][0] as i64).step_by(step as usize),
            LoopKind::Open => (0..i64::MAX).step_by(1),
        };
        for index in indices {
            let index = header.is_counted().then(|| vec![index as u64]);
            self.bind(&self.function[header.body].params, index.into_iter().chain(carried).collect());
            carried = match self.region(header.body) {
                Some((label, next)) if label == header.label => next,
                leaving => return Err(leaving),
            };
        }
        Ok(carried)
    }
}

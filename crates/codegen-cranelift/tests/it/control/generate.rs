//! Random tasks that carry a set of variables through every construct, and end by writing them to their environment.

use carray_jit_ir::{
    Address, Binary, Builder, Cast, Compare, Exit, Function, Label, LoopKind, Op, Scalar, Target, Type, Unary, Value,
    Values,
};
use fastrand::Rng;

use crate::backends::{self, at};

const MOST_VARIABLES: usize = 48;
/// Each variable has 32 bytes of the environment.
pub const WORDS: usize = 4 * MOST_VARIABLES + 4;

struct Generator<'a> {
    rng: &'a mut Rng,
    target: Target,
    environment: Value,
    stop: Value,
    variables: Values,
    /// The labels around that take the variables.
    labels: Vec<Label>,
}

pub fn program(rng: &mut Rng, target: Target) -> Function {
    let (mut b, [environment, _, stop]) = backends::task("generated");
    let mut generator = Generator { rng, target, environment, stop, variables: Values::new(), labels: Vec::new() };
    let scalars = [Scalar::I64, Scalar::I64, Scalar::I32, Scalar::I16, Scalar::I8].map(Type::from);
    let vectors = [Scalar::I64, Scalar::I32, Scalar::I16].map(|lane| lane.lanes(target.vector_bytes / lane.bytes()));
    let types = [&scalars[..], &vectors, &[Scalar::I32.lanes(2)]].concat();
    for position in 0..generator.rng.usize(2..=MOST_VARIABLES) {
        let ty = generator.pick(&types[..if position < 2 { 1 } else { types.len() }]);
        generator.variables.push(b.read(ty, at(32 * position), &[environment]));
    }
    generator.statements(&mut b, 3);
    for (position, &variable) in generator.variables.iter().enumerate() {
        b.write(variable, at(32 * position), &[environment]);
    }
    b.finish(&[])
}

fn float_like(integer: Scalar) -> Scalar {
    if integer == Scalar::I64 { Scalar::F64 } else { Scalar::F32 }
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn statements(&mut self, b: &mut Builder, depth: u32) {
        for _ in 0..self.rng.usize(1..8) {
            match self.rng.u8(..if depth == 0 { 11 } else { 16 }) {
                0..=6 => self.assign(b),
                7 => self.store(b),
                8 => drop(b.push(Op::Poll, &[], &[])),
                9 | 10 => self.leave(b),
                11 | 12 => self.fork(b, depth - 1),
                13 | 14 => self.counted_loop(b, depth - 1),
                _ => self.open_loop(b, depth - 1),
            }
        }
    }

    fn operand(&mut self, b: &mut Builder, ty: Type) -> Value {
        let alike: Values = self.variables.iter().copied().filter(|&variable| b.ty(variable) == ty).collect();
        match self.rng.u8(..8) {
            0 => b.bits(ty, crate::samples::sample(self.rng, ty.scalar)),
            1 => self.at_random_place(b, |b, address, place| b.read(ty, address, place)),
            _ => self.pick(&alike),
        }
    }

    fn at_random_place<T>(&mut self, b: &mut Builder, access: impl FnOnce(&mut Builder, Address, &[Value]) -> T) -> T {
        let index = b.with_int(Binary::And, self.variables[0], 3);
        access(b, Address { scale: self.pick(&[1, 2, 4, 8]), ..at(self.rng.usize(..40)) }, &[self.environment, index])
    }

    fn store(&mut self, b: &mut Builder) {
        let value = self.pick(&self.variables.clone());
        self.at_random_place(b, |b, address, place| b.write(value, address, place));
    }

    fn assign(&mut self, b: &mut Builder) {
        use Binary::*;
        let position = self.rng.usize(..self.variables.len());
        let ty = b.ty(self.variables[position]);
        let (x, y) = (self.operand(b, ty), self.operand(b, ty));
        if self.rng.u8(..4) == 0 {
            // A write between a read and its use, which must keep them apart.
            self.store(b);
        }
        self.variables[position] = match self.rng.u8(..8) {
            0 => x,
            1 => {
                let condition = if self.rng.bool() { self.comparison(b, ty) } else { self.condition(b) };
                b.select(condition, x, y)
            }
            2 if ty.scalar.bytes() >= 4 => self.through_floats(b, x, y),
            3 if ty.is_vector() => {
                let mask = self.comparison(b, ty);
                let kept = b.and(mask, x);
                b.xor(kept, y)
            }
            4 => {
                let [x, y] = [x, y].map(|factor| self.shortened(b, factor));
                b.mul(x, y)
            }
            _ => b.binary(self.pick(&[Add, Sub, Mul, Xor, Min, Max]), x, y),
        };
    }

    /// The same or another value, which may be known to need only half its bits.
    fn shortened(&mut self, b: &mut Builder, x: Value) -> Value {
        let scalar = b.scalar(x);
        match self.rng.u8(..4) {
            _ if scalar == Scalar::I8 => x,
            0 => b.with_int(Binary::ShrUnsigned, x, i64::from(scalar.bits() / 2) - self.rng.i64(0..2)),
            1 => b.with_int(Binary::And, x, (self.rng.i64(1..3) << (scalar.bits() / 2)) - 1),
            _ => {
                let half = b.cast(Cast::Signed, x, Scalar::integer_of(scalar.bytes() / 2));
                b.cast(self.pick(&[Cast::Signed, Cast::Unsigned]), half, scalar)
            }
        }
    }

    fn through_floats(&mut self, b: &mut Builder, x: Value, y: Value) -> Value {
        let integer = b.scalar(x);
        let [x, y] = [x, y].map(|value| b.cast(Cast::Signed, value, float_like(integer)));
        let factor = b.float(b.ty(x), self.rng.f64());
        let scaled = b.mul(x, factor);
        let result = b.binary(self.pick(&[Binary::Add, Binary::Sub, Binary::Min]), scaled, y);
        b.cast(Cast::Bits, result, integer)
    }

    fn comparison(&mut self, b: &mut Builder, ty: Type) -> Value {
        use Compare::*;
        let (op, args) = (Op::Compare(self.pick(&[Eq, Ne, Lt, Le, LtUnsigned, LeUnsigned])), [ty, ty]);
        assert!(!ty.is_vector() || (self.target.legal)(&op, &args, ty));
        let args = args.map(|ty| self.operand(b, ty));
        let holds = b.value(op, &args, if ty.is_vector() { ty } else { Scalar::Bool.into() });
        if self.rng.u8(..4) == 0 { b.unary(Unary::Not, holds) } else { holds }
    }

    fn nan_test(&mut self, b: &mut Builder, ty: Type) -> Value {
        // Half of these have every bit of the exponent set.
        let bits = self.operand(b, ty);
        let bits = b.with_int(Binary::Or, bits, 0x3ff << (ty.scalar.bits() - 12));
        let float = b.cast(Cast::Bits, bits, float_like(ty.scalar));
        b.value(Op::Compare(Compare::Ne), &[float, float], if ty.is_vector() { ty } else { Scalar::Bool.into() })
    }

    fn condition(&mut self, b: &mut Builder) -> Value {
        let ty = b.ty(self.pick(&self.variables.clone()));
        let first = if ty.scalar >= Scalar::I32 && self.rng.u8(..4) == 0 {
            self.nan_test(b, ty)
        } else {
            self.comparison(b, ty)
        };
        if ty.is_vector() {
            return b.value(if self.rng.bool() { Op::Any } else { Op::All }, &[first], Scalar::Bool);
        }
        let second = self.comparison(b, ty);
        let joined = b.binary(self.pick(&[Binary::And, Binary::Or]), first, second);
        let opposite = b.not(joined);
        self.pick(&[first, joined, opposite])
    }

    fn leave(&mut self, b: &mut Builder) {
        let condition = self.condition(b);
        let exit = match self.rng.u8(..24) {
            0 => Exit::Fail,
            1 => Exit::Jump(Function::RETURN, Values::new()),
            _ if self.labels.is_empty() => return,
            _ => Exit::Jump(self.pick(&self.labels.clone()), self.variables.clone()),
        };
        b.exit_if(condition, |b| b.exit(exit));
    }

    fn fork(&mut self, b: &mut Builder, depth: u32) {
        let (condition, label, before) = (self.condition(b), b.new_label(), self.variables.clone());
        let arms = [(); 2].map(|()| {
            let region = b.new_region();
            b.within(region, |b| self.body(b, label, &before, depth));
            region
        });
        self.variables = b.push_if(condition, label, arms, &b.types(&before));
    }

    /// Fills the current region, which starts with `variables` and ends in a jump to `label`.
    fn body(&mut self, b: &mut Builder, label: Label, variables: &[Value], depth: u32) {
        self.variables = Values::from_slice(variables);
        self.labels.push(label);
        self.statements(b, depth);
        self.labels.pop();
        b.jump(label, &self.variables);
    }

    /// Runs `build` in a block that takes the variables.
    fn breakable(&mut self, b: &mut Builder, build: impl FnOnce(&mut Self, &mut Builder, Label)) {
        self.variables = b.block(|b, label| {
            self.labels.push(label);
            build(self, b, label);
            self.labels.pop();
            self.variables.clone()
        });
    }

    fn counted_loop(&mut self, b: &mut Builder, depth: u32) {
        self.breakable(b, |this, b, _| {
            let bounds =
                [b.i64(this.rng.i64(-2..2)), if this.rng.bool() { this.stop } else { b.i64(this.rng.i64(0..4)) }];
            let open = b.begin_loop(LoopKind::Counted { step: this.rng.u32(1..4) }, &bounds, &this.variables);
            let mut variables = open.carried.clone();
            variables[1] = if this.rng.bool() { open.index() } else { b.add(variables[1], open.index()) };
            this.body(b, open.header.label, &variables, depth);
            this.variables = b.end_loop(open);
        });
    }

    fn open_loop(&mut self, b: &mut Builder, depth: u32) {
        self.breakable(b, |this, b, done| {
            let mut carried = this.variables.clone();
            carried.push(this.stop);
            let open = b.begin_loop(LoopKind::Open, &[], &carried);
            let (&left, variables) = open.carried.split_last().unwrap();
            let (zero, fewer) = (b.i64(0), b.with_int(Binary::Add, left, -2));
            let spent = b.le(left, zero);
            b.jump_if(spent, done, variables);
            this.variables = Values::from_slice(variables);
            this.statements(b, depth);
            b.jump(open.header.label, &[&this.variables[..], &[fewer]].concat());
            b.end_loop(open);
            this.variables = carried[..carried.len() - 1].into();
        });
    }
}

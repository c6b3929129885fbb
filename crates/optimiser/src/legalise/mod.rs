//! Fits vectors to a target: each is split over registers, a lane mask becomes integer vectors, and what the target
//! lacks is expanded.

mod casts;
mod expand;
mod order;

use carray_jit_ir::{Address, Binary, Cast, Function, Inst, Op, Scalar, Shuffle, Target, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::rewrite::{Copier, Flow, GO_ON, Pass, Types, copier_field, rewrite};

pub fn legalise(function: &Function, target: &Target) -> Function {
    if !function.values().any(|value| function.ty(value).is_vector()) {
        return order::order(function);
    }
    order::order(&rewrite(function, |c| {
        let mut pass =
            Legalise { c, target, parts: FxHashMap::default(), mask: Scalar::I64, widened: FxHashMap::default() };
        pass.survey();
        pass.run();
    }))
}

struct Legalise<'a> {
    c: Copier<'a>,
    target: &'a Target,
    /// The registers of each old vector, in lane order. A mask's are integers, of whichever width made it.
    parts: FxHashMap<Value, Values>,
    /// The width of masks that have none of their own: that of most of the selects that they steer.
    mask: Scalar,
    /// The type that each vector's only user widens it to.
    widened: FxHashMap<Value, Scalar>,
}

impl Legalise<'_> {
    fn survey(&mut self) {
        let Copier { old, facts, .. } = self.c;
        let mut votes = [0; 4];
        facts.walk(old, Function::BODY, &mut |inst| {
            let Some(ty) =
                inst.args.last().map(|&last| old.ty(last)).filter(|ty| ty.is_vector() && ty.scalar != Scalar::Bool)
            else {
                return;
            };
            match inst.op {
                Op::Select | Op::Compare(_) => votes[ty.scalar.bytes().ilog2() as usize] += 1 + old[inst.region].depth,
                Op::Cast(_) if facts.uses(inst.args[0]) == 1 => {
                    _ = self.widened.insert(inst.args[0], old.scalar(inst.results[0]))
                }
                _ => {}
            }
        });
        self.mask = Scalar::INTEGERS.into_iter().zip(votes).max_by_key(|vote| vote.1).map_or(self.mask, |vote| vote.0);
    }

    /// The type of each register of a vector.
    fn register(&self, ty: Type) -> Type {
        let scalar = if ty.scalar == Scalar::Bool { self.mask } else { ty.scalar };
        scalar.lanes(ty.lanes.min(self.target.vector_bytes / scalar.bytes()))
    }

    /// The same lanes, `lanes` to a part.
    fn regroup(&mut self, parts: &[Value], lanes: u32) -> Values {
        let (ty, b) = (self.c.b.ty(parts[0]), &mut *self.c.b);
        if ty.lanes >= lanes {
            let starts =
                parts.iter().flat_map(|&part| (0..ty.lanes).step_by(lanes as usize).map(move |start| (part, start)));
            return starts
                .map(|(part, start)| b.value(Op::Slice(start as u8), &[part], ty.scalar.lanes(lanes)))
                .collect();
        }
        let pairs: Values =
            parts.chunks(2).map(|pair| b.value(Op::Concat, pair, ty.scalar.lanes(ty.lanes * 2))).collect();
        self.regroup(&pairs, lanes)
    }

    /// The registers of an old vector, as `scalar`, which differs from its own type only for a mask.
    fn registers_as(&mut self, old: Value, scalar: Scalar) -> Values {
        let ty = self.c.old.ty(old);
        let register = self.register(ty.with(scalar));
        if let Some(bits) = self.c.old.constant(old) {
            let constant = self.c.b.bits(register, if ty.scalar == Scalar::Bool { bits.wrapping_neg() } else { bits });
            return Values::from_elem(constant, (ty.lanes / register.lanes) as usize);
        }
        let parts = self.parts[&old].clone();
        let parts = if ty.scalar == Scalar::Bool { self.resize(&parts, Cast::Signed, scalar, true) } else { parts };
        self.regroup(&parts, register.lanes)
    }

    /// The type of the registers that hold some old vectors of one type. Masks take a width that one of them has.
    fn scalar_of(&self, old: &[Value]) -> Scalar {
        let widths = || old.iter().filter_map(|value| self.parts.get(value)).map(|parts| self.c.b.scalar(parts[0]));
        match self.c.old.scalar(old[0]) {
            Scalar::Bool if widths().any(|width| width == self.mask) => self.mask,
            Scalar::Bool => widths().min().unwrap_or(self.mask),
            scalar => scalar,
        }
    }

    fn registers(&mut self, old: Value) -> Values {
        self.registers_as(old, self.scalar_of(&[old]))
    }

    /// An operation that works lane by lane on vectors of one width.
    fn each_register(&mut self, inst: &Inst) -> Values {
        let old = self.c.old;
        let numbers: Values = inst
            .args
            .iter()
            .copied()
            .skip((inst.op == Op::Select).into())
            .filter(|&arg| old.ty(arg).is_vector())
            .collect();
        let scalar = self.scalar_of(&numbers);
        let mask = Scalar::integer_of(scalar.bytes());
        let split = |&arg: &Value| match old.ty(arg) {
            ty if !ty.is_vector() => Values::from_slice(&[self.c.get(arg)]),
            ty => self.registers_as(arg, if ty.scalar == Scalar::Bool { mask } else { ty.scalar }),
        };
        let args: Vec<Values> = inst.args.iter().map(split).collect();
        let result = if matches!(inst.op, Op::Compare(_)) { mask } else { scalar };
        self.across(&inst.op, &args, result)
    }

    /// Applies an operation to each register. An argument with a single value goes with every one.
    fn across(&mut self, op: &Op, args: &[Values], result: Scalar) -> Values {
        let count = args.iter().map(|parts| parts.len()).max().unwrap_or(0);
        let one = |part: usize| {
            let args: Values = args.iter().map(|parts| parts[part % parts.len()]).collect();
            let lanes = args.iter().map(|&arg| self.c.b.ty(arg).lanes).max().unwrap_or(1);
            self.emit(op, &args, result.lanes(lanes))
        };
        (0..count).map(one).collect()
    }

    fn read(&mut self, inst: &Inst, address: Address) -> Values {
        let (result, place) = (inst.results[0], self.c.all(&inst.args));
        let ty = self.c.old.ty(result);
        // What is about to be widened is read in the pieces that each wider register needs.
        let lanes = self.widened.get(&result).map_or(ty.lanes, |&wider| self.register(ty.with(wider)).lanes);
        let piece = self.register(ty.scalar.lanes(lanes));
        let offsets = (0..ty.bytes()).step_by(piece.bytes() as usize);
        offsets
            .map(|offset| self.c.b.read(piece, Address { offset: address.offset + offset as i32, ..address }, &place))
            .collect()
    }

    fn write(&mut self, inst: &Inst, mut address: Address) {
        let place = self.c.all(&inst.args[1..]);
        for part in self.registers(inst.args[0]) {
            self.c.b.write(part, address, &place);
            address.offset += self.c.b.ty(part).bytes() as i32;
        }
    }

    /// A vector from scalars: one for all its lanes, or one for each.
    fn assemble(&mut self, inst: &Inst) -> Values {
        let ty = self.c.old.ty(inst.results[0]);
        let register = self.register(ty);
        let lane_value = |&arg: &Value| {
            let (value, b) = (self.c.get(arg), &mut *self.c.b);
            let number = b.cast(Cast::Unsigned, value, register.scalar);
            if ty.scalar == Scalar::Bool { b.neg(number) } else { value }
        };
        let scalars: Vec<Value> = inst.args.iter().map(lane_value).collect();
        let parts = scalars.chunks(register.lanes as usize).cycle().take((ty.lanes / register.lanes) as usize);
        parts.map(|lanes| self.c.b.value(inst.op.clone(), lanes, register)).collect()
    }

    fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let parts = self.parts.get(&vector).cloned().unwrap_or_else(|| self.registers(vector));
        let (lanes, b) = (self.c.b.ty(parts[0]).lanes, &mut *self.c.b);
        let value = b.lane(parts[(lane / lanes) as usize], lane % lanes);
        let zero = b.bits(b.ty(value), 0);
        if self.c.old.scalar(vector) == Scalar::Bool { b.ne(value, zero) } else { value }
    }

    fn test_mask(&mut self, op: &Op, mask: Value) -> Value {
        let (mut parts, join) = (self.registers(mask), if *op == Op::Any { Binary::Or } else { Binary::And });
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.c.b.binary(join, pair[0], pair[1])).collect();
        }
        self.c.b.value(op.clone(), &parts, Scalar::Bool)
    }

    fn shuffle(&mut self, inst: &Inst, shuffle: Shuffle) -> Values {
        let args: Vec<Values> = inst.args.iter().map(|&arg| self.registers(arg)).collect();
        let (ty, count) = (self.c.b.ty(args[0][0]), args[0].len());
        let all = args.concat();
        let zip = |position: usize| {
            let half = if position.is_multiple_of(2) { Shuffle::ZipLow } else { Shuffle::ZipHigh };
            (half, vec![args[0][position / 2], args[1][position / 2]])
        };
        let one = |part: usize| {
            let (shuffle, inputs) = match shuffle {
                Shuffle::Evens | Shuffle::Odds => (shuffle, all[2 * part..][..2].to_vec()),
                Shuffle::ZipLow => zip(part),
                Shuffle::ZipHigh => zip(count + part),
                Shuffle::Reverse => (shuffle, vec![all[count - 1 - part]]),
            };
            self.emit(&Op::Shuffle(shuffle), &inputs, ty)
        };
        (0..count).map(one).collect()
    }
}

impl<'a> Pass<'a> for Legalise<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let old = self.c.old;
        if inst.op.is_construct() || !inst.args.iter().chain(&inst.results).any(|&value| old.ty(value).is_vector()) {
            return self.copy(inst);
        }
        let parts = match inst.op {
            Op::Write(address) => {
                self.write(inst, address);
                return GO_ON;
            }
            Op::Read(address) => self.read(inst, address),
            Op::Splat | Op::Lanes => self.assemble(inst),
            Op::Lane(lane) => Values::from_slice(&[self.lane(inst.args[0], lane.into())]),
            Op::Any | Op::All => Values::from_slice(&[self.test_mask(&inst.op, inst.args[0])]),
            Op::Shuffle(shuffle) => self.shuffle(inst, shuffle),
            Op::Cast(cast) => self.cast(cast, inst.args[0], old.scalar(inst.results[0])),
            _ => self.each_register(inst),
        };
        match inst.results[0] {
            result if old.ty(result).is_vector() => _ = self.parts.insert(result, parts),
            result => self.c.set(result, parts[0]),
        }
        GO_ON
    }

    fn split_type(&mut self, receiver: Value, types: &mut Types) {
        let ty = self.c.old.ty(receiver);
        let register = if ty.is_vector() { self.register(ty) } else { ty };
        types.extend(std::iter::repeat_n(register, (ty.lanes / register.lanes) as usize));
    }

    fn send(&mut self, value: Value, receiver: Value, sent: &mut Values) {
        match self.c.old.ty(receiver) {
            ty if ty.is_vector() => sent.extend(self.registers_as(value, self.register(ty).scalar)),
            _ => sent.push(self.c.get(value)),
        }
    }

    fn receive(&mut self, receiver: Value, arriving: &mut impl Iterator<Item = Value>) {
        match self.c.old.ty(receiver) {
            ty if ty.is_vector() => drop(
                self.parts.insert(receiver, arriving.take((ty.lanes / self.register(ty).lanes) as usize).collect()),
            ),
            _ => self.c.receive(receiver, arriving),
        }
    }
}

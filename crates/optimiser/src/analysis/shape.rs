//! How each value in a loop differs from one pass to the next, were the passes to run side by side in lanes.

use carray_jit_ir::{Binary, Function, Inst, Label, Loop, Op, RegionId, Scalar, Unary, Value};
use rustc_hash::FxHashMap;

use super::facts::Facts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The same in every lane.
    Uniform,
    /// An `I64` that grows by the same step from each lane to the next; the step, if it is a constant.
    Affine(Option<i64>),
    Varying,
}

#[derive(Default)]
pub struct Shapes(FxHashMap<Value, Shape>);

/// A value that steps by one, and then goes through remainders and clamps by uniform values.
pub struct Folded {
    pub root: Value,
    /// The last comes first.
    pub folds: Vec<(Binary, Value)>,
}

/// Past this many rounds, whatever a loop carries is taken to vary.
const ROUNDS: u32 = 6;

struct Solver<'f> {
    function: &'f Function,
    facts: &'f Facts,
    shapes: Shapes,
    changed: bool,
    gives_up: bool,
}

impl Shapes {
    pub fn along(function: &Function, facts: &Facts, header: &Loop) -> Shapes {
        let shapes = Shapes([(function[header.body].params[0], Shape::Affine(Some(1)))].into_iter().collect());
        let mut solver = Solver { function, facts, shapes, changed: true, gives_up: false };
        let mut round = 0;
        while std::mem::take(&mut solver.changed) {
            solver.region(header.body);
            round += 1;
            solver.gives_up = round >= ROUNDS;
        }
        solver.shapes
    }

    pub fn of(&self, value: Value) -> Shape {
        self.0.get(&value).copied().unwrap_or(Shape::Uniform)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.0.contains_key(&value)
    }

    pub fn are_uniform(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| self.is_uniform(value))
    }

    pub fn varies(&self, value: Value) -> bool {
        self.of(value) == Shape::Varying
    }

    /// The constant step of a value that is uniform or affine.
    pub fn step(&self, value: Value) -> Option<i64> {
        match self.of(value) {
            Shape::Uniform => Some(0),
            Shape::Affine(step) => step,
            Shape::Varying => None,
        }
    }

    pub fn folded(&self, function: &Function, mut value: Value) -> Option<Folded> {
        let mut folds = Vec::new();
        while self.varies(value) && folds.len() < 3 && function.scalar(value) == Scalar::I64 {
            let inst = function.maker(value)?;
            let (Op::Binary(op), &[a, b]) = (&inst.op, &inst.args[..]) else { return None };
            let (inner, bound) = match op {
                Binary::FloorMod | Binary::Min | Binary::Max if self.is_uniform(b) => (a, b),
                Binary::Min | Binary::Max if self.is_uniform(a) => (b, a),
                Binary::And if function.integer(b).is_some_and(|mask| mask > 0 && mask & mask.wrapping_add(1) == 0) => {
                    (a, b)
                }
                _ => return None,
            };
            folds.push((*op, bound));
            value = inner;
        }
        (self.step(value) == Some(1) && !folds.is_empty()).then_some(Folded { root: value, folds })
    }

    /// Whether all the lanes that reach a construct go through it together.
    pub fn moves_as_one(&self, facts: &Facts, inst: &Inst) -> bool {
        match &inst.op {
            Op::If { label, .. } => facts.is_plain(*label) && self.is_uniform(inst.args[0]),
            Op::Loop(header) => {
                facts.escapes(header.label).is_empty() && self.are_uniform(&inst.args[..header.bounds()])
            }
            _ => true,
        }
    }
}

impl Solver<'_> {
    fn region(&mut self, region: RegionId) {
        let (function, facts) = (self.function, self.facts);
        for inst in facts.insts(function, region) {
            match &inst.op {
                Op::Loop(header) => self.inner_loop(inst, header),
                Op::If { label, .. } | Op::Block { label, .. } => {
                    inst.op.regions().for_each(|inner| self.region(inner));
                    self.meet(*label, !self.shapes.moves_as_one(facts, inst));
                }
                _ => {
                    let shape = self.result(inst);
                    if shape != Shape::Uniform {
                        self.shapes.0.extend(inst.results.iter().map(|&result| (result, shape)));
                    }
                }
            }
        }
    }

    fn inner_loop(&mut self, inst: &Inst, header: &Loop) {
        let (bounds, initial) = inst.args.split_at(header.bounds());
        let (index, carried) = self.function[header.body].params.split_at(header.indices());
        for (&param, &first) in index.iter().zip(bounds).chain(carried.iter().zip(initial)) {
            if !self.shapes.is_uniform(first) {
                self.vary(param);
            }
        }
        self.region(header.body);
        let before = self.shapes.0.len();
        self.meet(header.label, self.gives_up);
        self.changed |= self.shapes.0.len() > before;
        for (&result, &param) in inst.results.iter().zip(carried) {
            if !self.shapes.are_uniform(bounds) || !self.shapes.is_uniform(param) {
                self.vary(result);
            }
        }
    }

    /// A receiver varies if lanes may arrive by different jumps, or any jump brings a value that is not uniform.
    fn meet(&mut self, label: Label, diverges: bool) {
        let (function, facts) = (self.function, self.facts);
        for (position, &receiver) in facts.receivers(function, label).iter().enumerate() {
            let differs = facts.arrivals(function, label, position).any(|arrival| !self.shapes.is_uniform(arrival.0));
            if diverges || differs || facts.is_reached_early(label) {
                self.vary(receiver);
            }
        }
    }

    fn vary(&mut self, value: Value) {
        self.shapes.0.insert(value, Shape::Varying);
    }

    fn result(&self, inst: &Inst) -> Shape {
        let (function, shapes) = (self.function, &self.shapes);
        if matches!(inst.op, Op::Local(_)) {
            return Shape::Varying;
        }
        if shapes.are_uniform(&inst.args) {
            return Shape::Uniform;
        }
        if inst.args.iter().any(|&arg| shapes.varies(arg) || function.scalar(arg) != Scalar::I64) {
            return Shape::Varying;
        }
        let (a, b) = (inst.args[0], inst.args[inst.args.len() - 1]);
        let combine =
            |x: Option<i64>, y: Option<i64>, op: fn(i64, i64) -> i64| Shape::Affine(x.zip(y).map(|(x, y)| op(x, y)));
        match inst.op {
            Op::Binary(Binary::Add) => combine(shapes.step(a), shapes.step(b), i64::wrapping_add),
            Op::Binary(Binary::Sub) => combine(shapes.step(a), shapes.step(b), i64::wrapping_sub),
            Op::Unary(Unary::Neg) => combine(Some(0), shapes.step(a), i64::wrapping_sub),
            Op::Binary(Binary::Mul) if shapes.is_uniform(a) => {
                combine(function.integer(a), shapes.step(b), i64::wrapping_mul)
            }
            Op::Binary(Binary::Mul) if shapes.is_uniform(b) => {
                combine(shapes.step(a), function.integer(b), i64::wrapping_mul)
            }
            Op::Binary(Binary::Shl) if shapes.is_uniform(b) => {
                combine(shapes.step(a), function.integer(b), |step, count| step.wrapping_shl(count as u32))
            }
            _ => Shape::Varying,
        }
    }
}

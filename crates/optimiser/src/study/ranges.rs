//! A small program that bounds a kernel's integers from the arguments and lengths of one call.

use carray_jit_ir::abi::frame_slots;
use carray_jit_ir::{Binary, Compare, Def, Exit, Function, Inst, Op, RegionId, Scalar, Unary, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::facts::Facts;
use crate::analysis::interval::{Interval, Transfer};

/// Values are followed this many instructions back, and conditions taken apart this deep.
const DEPTH: u32 = 24;
/// One question makes at most this many nodes, which keeps a kernel's study linear in its size.
const NODES_A_QUESTION: usize = 200;

/// A position in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Known(Interval),
    Frame(u32, Scalar),
    Apply(Transfer, Scalar, Scalar, NodeId, NodeId),
    Indices(NodeId, NodeId),
    Hull(NodeId, NodeId),
    Narrowed(NodeId, Bound, NodeId),
}

/// What a condition says of a value, beside another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Bound {
    Below(u8),
    Above(u8),
    Except,
}

#[derive(Default)]
pub struct Ranges {
    nodes: Vec<Node>,
}

/// The interval of each node in one call.
pub struct Evaluation(SmallVec<[Interval; 32]>);

impl std::ops::Index<NodeId> for Evaluation {
    type Output = Interval;

    fn index(&self, node: NodeId) -> &Interval {
        &self.0[node.0 as usize]
    }
}

impl Ranges {
    pub fn reads(&self, word: usize) -> bool {
        self.nodes.iter().any(|node| matches!(*node, Node::Frame(slot, _) if slot as usize == word))
    }

    #[inline]
    pub fn evaluate(&self, frame: &[u64]) -> Evaluation {
        let mut at = Evaluation(SmallVec::with_capacity(self.nodes.len()));
        for node in &self.nodes {
            at.0.push(match *node {
                Node::Known(interval) => interval,
                Node::Frame(slot, Scalar::I64) => Interval::point(frame[slot as usize] as i64),
                Node::Frame(slot, Scalar::Bool) => Interval::point((frame[slot as usize] as u8 != 0).into()),
                Node::Frame(slot, scalar) => Interval::point(scalar.canonical(frame[slot as usize]) as i64),
                Node::Apply(op, from, to, a, b) => Interval::apply(op, from, to, at[a], at[b]),
                Node::Indices(start, stop) => Interval::indices(at[start], at[stop]),
                Node::Hull(a, b) => at[a].hull(at[b]),
                Node::Narrowed(value, Bound::Below(margin), by) => at[value].below(at[by], margin.into()),
                Node::Narrowed(value, Bound::Above(margin), by) => at[value].above(at[by], margin.into()),
                Node::Narrowed(value, Bound::Except, by) => at[value].except(at[by]),
            });
        }
        at
    }
}

/// What the conditions around a point say: the node that stands for each value that they bound.
#[derive(Clone, Default)]
pub struct Guards {
    narrowed: Vec<(Value, NodeId)>,
    /// The nodes found under these guards.
    memo: FxHashMap<Value, NodeId>,
}

impl Guards {
    /// Only the latest are kept, so that a long run of guards costs no more than a short one.
    const MOST: usize = 32;

    pub fn inherit(&self) -> Guards {
        let recent = self.narrowed.len().saturating_sub(Guards::MOST);
        Guards { narrowed: self.narrowed[recent..].to_vec(), memo: FxHashMap::default() }
    }
}

pub struct RangesBuilder<'f> {
    function: &'f Function,
    facts: &'f Facts,
    slots: Vec<usize>,
    ranges: Ranges,
    known: FxHashMap<Node, NodeId>,
    budget: usize,
}

impl<'f> RangesBuilder<'f> {
    pub fn new(function: &'f Function, facts: &'f Facts) -> RangesBuilder<'f> {
        let (slots, known) = (frame_slots(function), FxHashMap::default());
        RangesBuilder { function, facts, slots, ranges: Ranges::default(), known, budget: 0 }
    }

    pub fn finish(self) -> Ranges {
        self.ranges
    }

    /// The node that bounds an integer or a boolean where `guards` hold.
    pub fn bound(&mut self, value: Value, guards: &mut Guards) -> NodeId {
        self.budget = NODES_A_QUESTION;
        self.find(value, guards, DEPTH)
    }

    /// The node of an array's length along an axis.
    pub fn length(&mut self, array: Value, axis: usize, guards: &mut Guards) -> NodeId {
        match self.function[array].def {
            Def::Result(local, _) => self.bound(self.function[local].args[axis], guards),
            Def::Operand(slot) => self.node(Node::Frame((self.slots[slot as usize] + 1 + axis) as u32, Scalar::I64)),
            _ => unreachable!("an array is an operand or a local"),
        }
    }

    /// `guards` and, besides, that `condition` is `holds`.
    pub fn assuming(&mut self, condition: Value, holds: bool, guards: &Guards) -> Guards {
        self.budget = NODES_A_QUESTION;
        let mut guards = guards.inherit();
        self.assume(condition, holds, &mut guards, DEPTH);
        guards
    }

    fn node(&mut self, node: Node) -> NodeId {
        *self.known.entry(node).or_insert_with(|| {
            self.ranges.nodes.push(node);
            NodeId(self.ranges.nodes.len() as u32 - 1)
        })
    }

    fn find(&mut self, value: Value, guards: &mut Guards, depth: u32) -> NodeId {
        let narrowed = || guards.narrowed.iter().rev().find(|entry| entry.0 == value).map(|entry| entry.1);
        if let Some(node) = guards.memo.get(&value).copied().or_else(narrowed) {
            return node;
        }
        let scalar = self.function.scalar(value);
        let node = match self.function[value].def {
            Def::Const(bits) => Some(self.node(Node::Known(Interval::point(bits as i64)))),
            Def::Argument(position) => Some(self.node(Node::Frame(position, scalar))),
            _ if depth == 0 || self.budget == 0 => return self.node(Node::Known(Interval::of(scalar))),
            _ => {
                self.budget -= 1;
                self.derive(value, guards, depth - 1)
            }
        };
        let node = node.unwrap_or_else(|| self.node(Node::Known(Interval::of(scalar))));
        guards.memo.insert(value, node);
        node
    }

    fn derive(&mut self, value: Value, guards: &mut Guards, depth: u32) -> Option<NodeId> {
        let function = self.function;
        let (inst, position) = match function[value].def {
            Def::Param(body, 0) => {
                let Inst { op: Op::Loop(header), args, .. } = &function[self.facts.owner(body)?] else { return None };
                let &[start, stop] = &args[..header.bounds()] else { return None };
                let bounds = Node::Indices(self.find(start, guards, depth), self.find(stop, guards, depth));
                return Some(self.node(bounds));
            }
            Def::Result(id, position) => (&function[id], position as usize),
            _ => return None,
        };
        let yielded = |region: RegionId| match &function[region].exit {
            Exit::Jump(_, values) => Some(values[position]),
            Exit::Fail => None,
        };
        match inst.op {
            Op::Dim(axis) => Some(self.length(inst.args[0], axis.into(), guards)),
            Op::Select => Some(self.either(inst.args[0], [inst.args[1], inst.args[2]], guards, depth)),
            Op::If { label, then, otherwise } if self.facts.is_plain(label) => {
                Some(self.either(inst.args[0], [yielded(then)?, yielded(otherwise)?], guards, depth))
            }
            _ => {
                let (from, to) = (function.scalar(*inst.args.first()?), function.scalar(value));
                let transfer = Transfer::of(&inst.op, from, to)?;
                let a = self.find(inst.args[0], guards, depth);
                let b = self.find(*inst.args.last()?, guards, depth);
                Some(self.node(Node::Apply(transfer, from, to, a, b)))
            }
        }
    }

    fn either(&mut self, condition: Value, arms: [Value; 2], guards: &Guards, depth: u32) -> NodeId {
        let [then, otherwise] = [(arms[0], true), (arms[1], false)].map(|(arm, holds)| {
            let mut guards = guards.inherit();
            self.assume(condition, holds, &mut guards, depth);
            self.find(arm, &mut guards, depth)
        });
        self.node(Node::Hull(then, otherwise))
    }

    fn assume(&mut self, condition: Value, holds: bool, guards: &mut Guards, depth: u32) {
        let function = self.function;
        let Some(inst) = function.maker(condition).filter(|_| depth > 0 && self.budget > 0) else { return };
        self.budget -= 1;
        match (&inst.op, &inst.args[..]) {
            (Op::Unary(Unary::Not), &[inner]) => self.assume(inner, !holds, guards, depth - 1),
            (Op::Binary(op @ (Binary::And | Binary::Or)), &[a, b]) if holds == (*op == Binary::And) => {
                self.assume(a, holds, guards, depth - 1);
                self.assume(b, holds, guards, depth - 1);
            }
            (&Op::Compare(op), &[a, b]) if function.scalar(a).is_integer() => match (op, holds) {
                (Compare::Lt, true) => self.order(a, b, 1, guards, depth),
                (Compare::Le, true) => self.order(a, b, 0, guards, depth),
                (Compare::Lt, false) => self.order(b, a, 0, guards, depth),
                (Compare::Le, false) => self.order(b, a, 1, guards, depth),
                (Compare::Eq, true) | (Compare::Ne, false) => {
                    self.order(a, b, 0, guards, depth);
                    self.order(b, a, 0, guards, depth);
                }
                (Compare::Eq, false) | (Compare::Ne, true) => {
                    self.narrow(a, Bound::Except, b, guards, depth);
                    self.narrow(b, Bound::Except, a, guards, depth);
                }
                _ => {}
            },
            // `a && b` and `a || b`, as a frontend writes them: one arm cannot give this answer, so the other ran.
            (&Op::If { label, then, otherwise }, &[first]) if self.facts.is_plain(label) => {
                let position = inst.results.iter().position(|&result| result == condition).unwrap_or_default();
                let [Exit::Jump(_, then), Exit::Jump(_, otherwise)] = [then, otherwise].map(|arm| &function[arm].exit)
                else {
                    return;
                };
                let is_ruled_out =
                    |value, was| function.integer(value) == Some((!holds).into()) || (value == first && was != holds);
                for (ran, taken, other) in
                    [(true, then[position], otherwise[position]), (false, otherwise[position], then[position])]
                {
                    if is_ruled_out(other, !ran) {
                        self.assume(first, ran, guards, depth - 1);
                        self.assume(taken, holds, guards, depth - 1);
                    }
                }
            }
            _ => {}
        }
    }

    /// Assumes `less + margin <= more`.
    fn order(&mut self, less: Value, more: Value, margin: u8, guards: &mut Guards, depth: u32) {
        self.narrow(less, Bound::Below(margin), more, guards, depth);
        self.narrow(more, Bound::Above(margin), less, guards, depth);
    }

    fn narrow(&mut self, value: Value, bound: Bound, by: Value, guards: &mut Guards, depth: u32) {
        if matches!(self.function[value].def, Def::Const(_) | Def::Argument(_)) {
            return;
        }
        let narrowed = Node::Narrowed(self.find(value, guards, depth), bound, self.find(by, guards, depth));
        guards.narrowed.push((value, self.node(narrowed)));
        guards.memo.clear();
    }
}

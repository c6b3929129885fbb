//! Writes a licensed fold as its eight chains.
//!
//! Chain 0 starts from the accumulator and the rest from the identity. Term `t` of each full round goes to chain
//! `t mod 8`, the chains join pairwise, and the leftover terms follow in order.

use std::ops::ControlFlow;

use carray_jit_ir::{Access, Binary, Element, Exit, Function, Inst, Loop, Op, RegionId, Scalar, Value, Values};
use rustc_hash::FxHashMap;

use crate::notes::{Notes, Role, count_passes};
use crate::rewrite::{Copier, Flow, Pass, copier_field, rewrite};
use crate::study::Trips;

const CHAINS: i64 = 8;
/// For cells of the optimiser's own arrays, whose subscripts are in range by construction.
pub const IN_RANGE: Access = Access { refusing_axes: 0, speculable: true, frozen: false };

pub fn split_folds(function: &Function, notes: &mut Notes) -> Function {
    rewrite(function, |c| Chains { c, notes, arrays: FxHashMap::default() }.run())
}

struct Chains<'a> {
    c: Copier<'a>,
    notes: &'a mut Notes,
    /// The folds of one region take turns with one array of chains for each of their accumulators.
    arrays: FxHashMap<(RegionId, usize, Scalar), Value>,
}

/// One accumulator's operation, and the array of its chains.
struct Part {
    op: Binary,
    chains: Value,
}

impl<'a> Chains<'a> {
    fn fold(&mut self, inst: &'a Inst, header: &Loop) -> Flow {
        let (bounds, initial) = self.loop_inputs(inst, header);
        let count = count_passes(self.c.b, bounds[0], bounds[1]);
        let rounds = self.c.b.with_int(Binary::ShrSigned, count, CHAINS.trailing_zeros().into());
        let receivers = self.c.receivers(header.label);
        let parts: Vec<Part> = receivers.iter().map(|&receiver| self.part(header, receiver)).collect();
        self.run_chains(header, bounds[0], rounds, &parts, &initial);

        let joined: Values = parts.iter().map(|part| self.join(part, 0, CHAINS)).collect();
        let done = self.c.b.with_int(Binary::Mul, rounds, CHAINS);
        let leftover = [self.c.b.add(bounds[0], done), bounds[1]];
        let tail = self.notes.derive_as(header.id, Role::Helper, Trips::Few);
        let results = self.repeat(tail, 1, leftover, &joined, |pass, index, sums| pass.one_pass(header, index, sums));
        self.finish_construct(inst, &results)
    }

    fn part(&mut self, header: &Loop, receiver: Value) -> Part {
        let old = self.c.old;
        let position = old[header.body].params.iter().position(|&param| param == receiver).unwrap_or(1) - 1;
        let multiplies = matches!(&old[header.body].exit, Exit::Jump(_, next)
            if old.maker(next[position]).is_some_and(|last| last.op == Op::Binary(Binary::Mul)));
        let (scalar, length) = (old.scalar(receiver), self.c.b.i64(CHAINS));
        let known = self.arrays.entry((self.c.b.current(), position, scalar));
        let chains = *known.or_insert_with(|| self.c.b.local(Element::storing(scalar), &[length]));
        self.c.b.set_name(chains, format!("{}_chains", old[receiver].name.as_deref().unwrap_or("sum")));
        Part { op: if multiplies { Binary::Mul } else { Binary::Add }, chains }
    }

    /// Terms with no effect are taken a chain at a time, which keeps one sum in a register. Others keep their order.
    fn run_chains(&mut self, header: &Loop, start: Value, rounds: Value, parts: &[Part], initial: &[Value]) {
        let [zero, eight] = [0, CHAINS].map(|end| self.c.b.i64(end));
        let by_chain = self.notes.derive_as(header.id, Role::Chains, Trips::Exactly(CHAINS as u8));
        let by_round = self.notes.derive(header.id, |note| (note.role, note.trips) = (Role::Helper, Trips::Unknown));
        let term = |pass: &mut Self, round: Value, chain: Value, sums: &[Value]| {
            let (first, offset) = (pass.c.b.add(start, chain), pass.c.b.with_int(Binary::Mul, round, CHAINS));
            let index = pass.c.b.add(first, offset);
            pass.one_pass(header, index, sums)
        };
        let has_effects = self.c.facts.any(self.c.old, header.body, &|inst| {
            let effects = inst.op.effects();
            effects.fails || effects.writes || effects.ordered
        });
        self.repeat(by_chain, 1, [zero, eight], &[], |pass, chain, _| {
            pass.c.b.set_name(chain, "chain");
            let mut sums = pass.first_values(parts, initial, chain);
            if !has_effects {
                sums =
                    pass.repeat(by_round, 1, [zero, rounds], &sums, |pass, round, sums| term(pass, round, chain, sums));
            }
            pass.store(parts, chain, &sums)
        });
        if has_effects {
            self.repeat(by_round, 1, [zero, rounds], &[], |pass, round, _| {
                ControlFlow::Continue(pass.repeat(by_chain, 1, [zero, eight], &[], |pass, chain, _| {
                    let sums: Values =
                        parts.iter().map(|part| pass.c.b.load_with(IN_RANGE, part.chains, &[chain])[0]).collect();
                    let sums = term(pass, round, chain, &sums)?;
                    pass.store(parts, chain, &sums)
                }))
            });
        }
    }

    fn first_values(&mut self, parts: &[Part], initial: &[Value], chain: Value) -> Values {
        let b = &mut *self.c.b;
        let zero = b.i64(0);
        let is_first = b.eq(chain, zero);
        let first_value = |(part, &accumulator): (&Part, &Value)| {
            let identity = match (b.ty(accumulator), part.op) {
                (ty, Binary::Mul) if ty.scalar.is_float() => b.float(ty, 1.0),
                (ty, _) if ty.scalar.is_float() => b.float(ty, -0.0),
                (ty, op) => b.int(ty, (op == Binary::Mul).into()),
            };
            b.select(is_first, accumulator, identity)
        };
        parts.iter().zip(initial).map(first_value).collect()
    }

    fn store(&mut self, parts: &[Part], chain: Value, sums: &[Value]) -> ControlFlow<(), Values> {
        parts.iter().zip(sums).for_each(|(part, &sum)| self.c.b.store_with(IN_RANGE, part.chains, &[chain], &[sum]));
        ControlFlow::Continue(Values::new())
    }

    fn join(&mut self, part: &Part, first: i64, count: i64) -> Value {
        if count == 1 {
            let chain = self.c.b.i64(first);
            return self.c.b.load_with(IN_RANGE, part.chains, &[chain])[0];
        }
        let [left, right] = [first, first + count / 2].map(|half| self.join(part, half, count / 2));
        self.c.b.binary(part.op, left, right)
    }
}

impl<'a> Pass<'a> for Chains<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let Op::Loop(header @ Loop { licensed_fold: true, .. }) = &inst.op else { return self.copy(inst) };
        let is_short = self.notes.fixed_trips(self.c.old, inst, header).is_some_and(|trips| trips < CHAINS);
        if is_short || !header.is_counted() || !self.c.facts.is_plain(header.label) {
            self.copy(inst)
        } else {
            self.fold(inst, header)
        }
    }
}

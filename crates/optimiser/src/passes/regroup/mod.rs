//! Gives a loop's accumulators private copies, so that its passes become independent.
//!
//! A long loop is cut into blocks, for threads, and its innermost level is dealt over chains, for lanes. Both keep the
//! passes in order, and join the copies in order. A real sum is always regrouped in the same way, which depends on the
//! extents alone; everything else is exact, and is regrouped only where that frees the loop.

mod private;

use std::ops::ControlFlow;

use carray_jit_ir::{Binary, Def, Function, Inst, Loop, Op, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::aliasing::{Aliasing, Touch};
use crate::analysis::dependence::{Dependences, can_fail};
use crate::analysis::reduction::{Accumulator, Kind, accumulators};
use crate::analysis::shape::Shapes;
use crate::lower::places::Places;
use crate::notes::{Notes, Role, count_passes};
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};
use crate::study::Trips;
use private::{Cell, Copies};

const CHAINS: i64 = 16;
const MOST_BLOCKS: i64 = 256;
/// The fewest passes in a block of a loop that has no loop inside it.
const LEAST_BLOCK: i64 = 4096;

/// A quick test for the many kernels that accumulate nothing: no loop carries a value or stores to a fixed cell.
pub fn may_apply(function: &Function) -> bool {
    let mut may = false;
    function.walk(Function::BODY, &mut |_, inst| {
        let Op::Loop(header) = &inst.op else { return };
        let is_fixed = |&value: &Value| !function.encloses(header.body, function.home(value));
        may |= !inst.results.is_empty() && !header.licensed_fold;
        function.walk(header.body, &mut |_, inner| {
            may = may
                || Touch::of(function, inner)
                    .is_some_and(|touch| touch.is_store() && touch.subscripts.iter().all(is_fixed));
        });
    });
    may
}

/// With `only_inexact`, regroups no more than the answer needs.
pub fn regroup(
    function: &Function,
    aliasing: &Aliasing,
    places: &Places,
    notes: &mut Notes,
    only_inexact: bool,
) -> Function {
    rewrite(function, |c| {
        Regroup { c, aliasing, places, notes, only_inexact, redirects: Vec::new(), within: Within::Nothing }.run();
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    Blocks,
    SpeculativeBlocks,
    Chains,
}

struct Regroup<'a> {
    c: Copier<'a>,
    aliasing: &'a Aliasing,
    places: &'a Places,
    notes: &'a mut Notes,
    only_inexact: bool,
    /// The cell that now stands for each old array, the innermost last; `None` where its stores are skipped.
    redirects: Vec<(Value, Option<Cell>)>,
    within: Within,
}

/// The accumulators to regroup, and whether that makes the loop independent.
struct Choice {
    accumulators: Vec<Accumulator>,
    frees: bool,
    can_fail: bool,
}

impl<'a> Regroup<'a> {
    fn choose(&self, inst: &'a Inst, header: &'a Loop) -> Option<Choice> {
        let Copier { old, facts, .. } = self.c;
        let note = &self.notes[header.id];
        let is_candidate = header.is_counted() && !header.licensed_fold && facts.escapes(header.label).is_empty();
        if !is_candidate || !note.is_long || self.within == Within::Chains {
            return None;
        }
        let (mut found, can_fail) = (accumulators(old, facts, self.aliasing, header), can_fail(old, facts, header));
        let is_skipped = |accumulator: &Accumulator| matches!(self.redirect(accumulator.holder), Some(None));
        found.retain(|accumulator| !(is_skipped(accumulator) || (can_fail && accumulator.is_inexact())));
        let holders: Vec<Value> = found.iter().map(|accumulator| accumulator.holder).collect();
        let is_free = || Dependences::of(old, facts, inst, header).obstacle(self.aliasing, &holders).is_none();
        let frees = !self.only_inexact && !found.is_empty() && is_free();
        found.retain(|accumulator| frees || accumulator.is_inexact());
        (!found.is_empty()).then_some(Choice { accumulators: found, frees, can_fail })
    }

    /// Whether a cell is the same throughout the call, so that no loop around this one can be a task.
    fn is_global(&self, accumulator: &Accumulator) -> bool {
        let old = self.c.old;
        let is_fixed = |subscripts: &Values| subscripts.iter().all(|&value| old.constant(value).is_some());
        matches!(old[accumulator.holder].def, Def::Operand(_)) && accumulator.subscripts.as_ref().is_some_and(is_fixed)
    }

    fn has_loop(&self, header: &Loop, test: impl Fn(&Loop) -> bool) -> bool {
        self.c.facts.any(self.c.old, header.body, &|inst| matches!(&inst.op, Op::Loop(inner) if test(inner)))
    }

    /// Whether the loop walks along memory, so that lanes serve it better than they would a loop around it.
    fn follows_memory(&self, header: &Loop) -> bool {
        let Copier { old, facts, .. } = self.c;
        let shapes = Shapes::along(old, facts, header);
        let strays =
            |touch: Touch| self.places.step_in_cells(old, &shapes, &touch).is_none_or(|step| step.unsigned_abs() > 1);
        !facts.any(old, header.body, &|inst| Touch::of(old, inst).is_some_and(strays))
    }

    fn blocks(&mut self, inst: &'a Inst, header: &'a Loop, choice: &Choice, bounds: &[Value]) {
        let least = if self.has_loop(header, |_| true) { CHAINS } else { LEAST_BLOCK };
        let b = &mut *self.c.b;
        let count = count_passes(b, bounds[0], bounds[1]);
        let size = b.with_int(Binary::FloorDiv, count, MOST_BLOCKS * CHAINS);
        let size = b.with_int(Binary::Add, size, 1);
        let size = b.with_int(Binary::Mul, size, CHAINS);
        let size = b.with_int(Binary::Max, size, least);
        let padded = b.add(count, size);
        let padded = b.with_int(Binary::Add, padded, -1);
        let (zero, blocks) = (b.i64(0), b.div_unsigned(padded, size));
        let start_of = |pass: &mut Self, block: Value| {
            let offset = pass.c.b.mul(block, size);
            let offset = pass.c.b.min(offset, count);
            pass.c.b.add(bounds[0], offset)
        };
        let totals: Vec<Cell> = choice.accumulators.iter().map(|accumulator| self.cell_of(accumulator)).collect();
        let partials: Vec<Copies> =
            totals.iter().map(|total| Copies::new(self.c.b, total, MOST_BLOCKS, false)).collect();
        let (role, within) = match (choice.frees, choice.can_fail) {
            (false, _) => (Role::Helper, Within::Blocks),
            (true, false) => (Role::Blocks, Within::Blocks),
            (true, true) => (Role::SpeculativeBlocks, Within::SpeculativeBlocks),
        };
        let id = self.notes.derive_as(header.id, role, Trips::Unknown);
        let counter: &[Value] = if choice.can_fail { &[zero] } else { &[] };
        let done = self.repeat(id, 1, [zero, blocks], counter, |pass, block, _| {
            let next = pass.c.b.with_int(Binary::Add, block, 1);
            let range = [start_of(pass, block), start_of(pass, next)];
            let own: Vec<Cell> = partials.iter().map(|partial| partial.fresh_cell(pass.c.b)).collect();
            pass.redirected(choice, own.iter().cloned().map(Some), within, |pass| {
                pass.in_order(inst, header, choice, &range, &[])
            });
            own.iter().zip(&partials).for_each(|(own, partial)| own.copy_to(pass.c.b, &partial.at(block, zero)));
            ControlFlow::Continue(counter.iter().map(|_| next).collect())
        });
        let done = done.first().copied().unwrap_or(blocks);
        self.join(header, choice, partials.iter().map(Some), done, &totals);
        if choice.can_fail {
            let rest = [start_of(self, done), bounds[1]];
            self.plain(header, rest, &[], Trips::Unknown);
        }
    }

    /// Where every pass sets the cells anew, only the last one needs to.
    fn peel_last(&mut self, inst: &'a Inst, header: &'a Loop, choice: &Choice, bounds: &[Value]) {
        let b = &mut *self.c.b;
        let (is_empty, last) = (b.ge(bounds[0], bounds[1]), b.with_int(Binary::Add, bounds[1], -1));
        let last = b.select(is_empty, bounds[1], last);
        let fewer = if self.notes[header.id].trips.are_many() { Trips::AtLeast(Trips::SOME) } else { Trips::Unknown };
        let shorter = Loop { id: self.notes.derive(header.id, |note| note.trips = fewer), ..*header };
        let skipped = choice.accumulators.iter().map(|_| None);
        self.redirected(choice, skipped, self.within, |pass| pass.copy_loop(inst, &shorter, &[bounds[0], last], &[]));
        self.plain(header, [last, bounds[1]], &[], Trips::Few);
    }

    /// Runs a range of the loop on one thread: in chains if it is the level for those, and otherwise as it is.
    fn in_order(
        &mut self,
        inst: &'a Inst,
        header: &'a Loop,
        choice: &Choice,
        bounds: &[Value],
        initial: &[Value],
    ) -> Values {
        let is_inexact = choice.accumulators.iter().any(Accumulator::is_inexact);
        let is_innermost = !self.has_loop(header, |inner| self.notes[inner.id].is_long && !inner.licensed_fold);
        let may_vectorise = !choice.can_fail || self.within == Within::SpeculativeBlocks;
        let pays = || is_inexact || self.within != Within::Nothing || self.follows_memory(header);
        if is_innermost && may_vectorise && pays() {
            return self.chains(header, choice, bounds, initial);
        }
        let is_whole = bounds[..] == self.c.all(&inst.args[..2])[..];
        let id = if is_whole { header.id } else { self.notes.derive(header.id, |note| note.trips = Trips::Unknown) };
        self.copy_loop(inst, &Loop { id, ..*header }, bounds, initial)
    }

    fn chains(&mut self, header: &'a Loop, choice: &Choice, bounds: &[Value], initial: &[Value]) -> Values {
        let receivers = self.c.receivers(header.label);
        let place_of =
            |accumulator: &Accumulator| receivers.iter().position(|&receiver| receiver == accumulator.holder);
        let mut total_of = |accumulator: &Accumulator| match place_of(accumulator) {
            Some(place) => Cell::holding(self.c.b, accumulator, initial[place]),
            None => self.cell_of(accumulator),
        };
        let totals: Vec<Cell> = choice.accumulators.iter().map(&mut total_of).collect();
        // The tail makes at least one pass, and so gives their last values to cells that every pass sets.
        let is_left_to_tail = |total: &&Cell| total.kind == Kind::Last { always: true };
        let b = &mut *self.c.b;
        let count = count_passes(b, bounds[0], bounds[1]);
        let all_but_last = b.with_int(Binary::Add, count, -1);
        let all_but_last = b.with_int(Binary::Max, all_but_last, 0);
        let rounds = b.with_int(Binary::FloorDiv, all_but_last, CHAINS);
        // A round's number is its stamp, and must fit one. The tail takes whatever is past that.
        let rounds = b.with_int(Binary::Min, rounds, i32::MAX.into());
        let [zero, width] = [0, CHAINS].map(|end| b.i64(end));
        let new_chains = |total| (!is_left_to_tail(&total)).then(|| Copies::new(b, total, CHAINS, true));
        let chains: Vec<Option<Copies>> = totals.iter().map(new_chains).collect();

        let by_chain = self.notes.derive_as(header.id, Role::Chains, Trips::Exactly(CHAINS as u8));
        let by_round = self.notes.derive(header.id, |note| (note.role, note.trips) = (Role::Helper, Trips::Unknown));
        self.notes[by_chain].is_brief |= !self.has_loop(header, |_| true);
        self.repeat(by_chain, 1, [zero, width], &[], |pass, chain, _| {
            chains.iter().flatten().for_each(|copies| copies.clear(pass.c.b, &copies.at(chain, zero)));
            ControlFlow::Continue(Values::new())
        });
        let mut carried = self.repeat(by_round, 1, [zero, rounds], initial, |pass, round, carried| {
            let first = pass.c.b.with_int(Binary::Mul, round, CHAINS);
            ControlFlow::Continue(pass.repeat(by_chain, 1, [zero, width], carried, |pass, chain, carried| {
                let offset = pass.c.b.add(first, chain);
                let index = pass.c.b.add(bounds[0], offset);
                let cells: Vec<_> =
                    chains.iter().map(|copies| copies.as_ref().map(|copies| copies.at(chain, round))).collect();
                let in_registers = || {
                    choice
                        .accumulators
                        .iter()
                        .zip(&cells)
                        .filter_map(|(found, cell)| place_of(found).zip(cell.as_ref()))
                };
                let mut values = Values::from_slice(carried);
                in_registers().for_each(|(place, cell)| values[place] = cell.load(pass.c.b));
                let mut next = pass.redirected(choice, cells.iter().cloned(), Within::Chains, |pass| {
                    pass.one_pass(header, index, &values)
                })?;
                in_registers().for_each(|(place, cell)| {
                    cell.store(pass.c.b, std::mem::replace(&mut next[place], initial[place]))
                });
                ControlFlow::Continue(next)
            }))
        });
        self.join(header, choice, chains.iter().map(Option::as_ref), width, &totals);
        for (accumulator, total) in choice.accumulators.iter().zip(&totals) {
            place_of(accumulator).into_iter().for_each(|place| carried[place] = total.load(self.c.b));
        }
        let done = self.c.b.with_int(Binary::Mul, rounds, CHAINS);
        let leftover = [self.c.b.add(bounds[0], done), bounds[1]];
        self.plain(header, leftover, &carried, Trips::Few)
    }

    /// A range of the loop with nothing in it regrouped.
    fn plain(&mut self, header: &Loop, bounds: [Value; 2], initial: &[Value], trips: Trips) -> Values {
        let id = self.notes.derive_as(header.id, Role::Helper, trips);
        let outer = std::mem::replace(&mut self.within, Within::Chains);
        let results = self.repeat(id, 1, bounds, initial, |pass, index, carried| pass.one_pass(header, index, carried));
        self.within = outer;
        results
    }

    /// Joins the first `count` copies of each accumulator that has copies into its total.
    fn join<'c>(
        &mut self,
        header: &Loop,
        choice: &Choice,
        copies: impl Iterator<Item = Option<&'c Copies>>,
        count: Value,
        totals: &[Cell],
    ) {
        let id = self.notes.derive_as(header.id, Role::Helper, Trips::Few);
        self.notes[id].is_brief = true;
        let mut winners = FxHashMap::default();
        for ((accumulator, copies), total) in choice.accumulators.iter().zip(copies).zip(totals) {
            match (accumulator.kind, copies) {
                (Kind::Follower(leader), Some(copies)) => copies.pick(self.c.b, winners[&leader], total),
                (_, Some(copies)) => _ = winners.insert(accumulator.holder, copies.join(self, id, count, total)),
                (_, None) => {}
            }
        }
    }

    fn redirected<T>(
        &mut self,
        choice: &Choice,
        cells: impl Iterator<Item = Option<Cell>>,
        within: Within,
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (depth, outer) = (self.redirects.len(), std::mem::replace(&mut self.within, within));
        self.redirects.extend(choice.accumulators.iter().map(|accumulator| accumulator.holder).zip(cells));
        let built = build(self);
        self.redirects.truncate(depth);
        self.within = outer;
        built
    }

    fn redirect(&self, array: Value) -> Option<&Option<Cell>> {
        self.redirects.iter().rev().find(|redirect| redirect.0 == array).map(|redirect| &redirect.1)
    }

    /// Where an accumulator in an array lives at this point.
    fn cell_of(&self, accumulator: &Accumulator) -> Cell {
        let subscripts = self.c.all(accumulator.subscripts.as_deref().unwrap_or_default());
        let own = Cell::of(accumulator, self.c.get(accumulator.holder), subscripts);
        self.redirect(accumulator.holder).cloned().flatten().map_or(own, |cell| cell.reduced_as(accumulator.kind))
    }
}

impl<'a> Pass<'a> for Regroup<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        if let Some(touch) = Touch::of(self.c.old, inst)
            && let Some(cell) = self.redirect(touch.array).cloned()
        {
            match (cell, touch.stored) {
                (Some(cell), &[value]) => cell.store(self.c.b, self.c.get(value)),
                (Some(cell), _) => {
                    let value = cell.load(self.c.b);
                    self.c.set(inst.results[0], value);
                }
                (None, _) => {}
            }
            return GO_ON;
        }
        let Op::Loop(header) = &inst.op else { return self.copy(inst) };
        let Some(choice) = self.choose(inst, header) else { return self.copy(inst) };
        let (bounds, initial) = self.loop_inputs(inst, header);
        if !choice.can_fail && choice.accumulators.iter().all(|found| found.kind == Kind::Last { always: true }) {
            self.peel_last(inst, header, &choice, &bounds);
            return GO_ON;
        }
        let is_global = choice.accumulators.iter().any(|found| self.is_global(found));
        if self.within == Within::Nothing && initial.is_empty() && is_global {
            self.blocks(inst, header, &choice, &bounds);
            return GO_ON;
        }
        let results = self.in_order(inst, header, &choice, &bounds, &initial);
        self.finish_construct(inst, &results)
    }
}

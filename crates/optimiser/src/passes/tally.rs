//! Gives a histogram to threads: each block of passes counts into a table of its own, and the tables are then added.
//!
//! It takes an outermost loop whose passes are tied only by adding integers to cells of one array. A call with too few
//! passes for the size of that array makes no blocks, and runs the plain loop that follows them.

use std::ops::ControlFlow;

use carray_jit_ir::{Access, Binary, Def, Function, Inst, Loop, Op, Value, Values};

use super::chains::IN_RANGE;
use crate::analysis::aliasing::{Aliasing, Touch};
use crate::analysis::dependence::{Dependences, can_fail};
use crate::analysis::facts::Facts;
use crate::notes::{Notes, Role, count_passes};
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite_with};
use crate::study::{Effort, Trips};

const MOST_BLOCKS: i64 = 64;
/// In all the tables together.
const MOST_CELLS: i64 = 1 << 21;
/// A block makes at least this many passes for each cell of its table, and this many besides.
const PASSES_A_CELL: i64 = 16;
const LEAST_PASSES: i64 = 16_384;
/// The passes of a block in tests, which want several.
const EAGER_PASSES: i64 = 40;

/// The new function, if any loop is a tally.
pub fn share_tallies(function: &Function, aliasing: &Aliasing, notes: &mut Notes, effort: Effort) -> Option<Function> {
    let facts = &Facts::of(function);
    let tally_of = |inst| Some((inst, tallied_array(function, facts, aliasing, notes, inst)?));
    let tallies: Vec<(&Inst, Value)> = facts.insts(function, Function::BODY).filter_map(tally_of).collect();
    (!tallies.is_empty())
        .then(|| rewrite_with(function, facts, |c| Tally { c, notes, effort, tallies: &tallies, table: None }.run()))
}

/// Whether a store's value is its own cell, loaded for this alone, plus an integer.
fn adds_to_its_cell(function: &Function, facts: &Facts, store: &Touch) -> bool {
    let region = function.home(store.stored[0]);
    let used_once = |value| function.maker(value).filter(|inst| facts.uses(value) == 1 && inst.region == region);
    // A narrow cell is widened for the sum, and the sum wraps back to it.
    let source = |value| match used_once(value)? {
        Inst { op: Op::Cast(_), args, .. } => used_once(args[0]).filter(|_| function.scalar(args[0]).is_integer()),
        inst => Some(inst),
    };
    let is_own_cell = |&&addend: &&Value| {
        let load = source(addend).filter(|load| function.scalar(load.results[0]) <= function.scalar(addend));
        load.and_then(|load| Touch::of(function, load))
            .is_some_and(|load| (load.array, load.subscripts) == (store.array, store.subscripts))
    };
    let sum = source(store.stored[0]).filter(|sum| sum.op == Op::Binary(Binary::Add));
    function.scalar(store.stored[0]).is_integer()
        && sum.is_some_and(|sum| sum.args.iter().filter(is_own_cell).count() == 1)
}

fn tallied_array(function: &Function, facts: &Facts, aliasing: &Aliasing, notes: &Notes, inst: &Inst) -> Option<Value> {
    let Op::Loop(header) = &inst.op else { return None };
    (notes[header.id].is_long && notes[header.id].role == Role::Source).then_some(())?;
    let adds_to_its_cell = |store: &Touch| adds_to_its_cell(function, facts, store);
    let mut touches = Vec::new();
    facts.walk(function, header.body, &mut |inner| {
        touches.extend(Touch::of(function, inner).map(|touch| (touch, inner.region)))
    });
    let is_operand = |touch: &Touch| matches!(function[touch.array].def, Def::Operand(_));
    let array = touches
        .iter()
        .map(|touch| touch.0)
        .find(|touch| touch.is_store() && is_operand(touch) && adds_to_its_cell(touch))?
        .array;
    let (stores, loads): (Vec<_>, Vec<_>) =
        touches.into_iter().filter(|touch| touch.0.array == array).partition(|touch| touch.0.is_store());
    let is_update = |(store, region): &(Touch, _)| adds_to_its_cell(store) && function.home(store.stored[0]) == *region;
    let dependences = Dependences::of(function, facts, inst, header);
    let is_the_tie =
        dependences.obstacle(aliasing, &[]).is_some() && dependences.obstacle(aliasing, &[array]).is_none();
    (is_the_tie && stores.len() == loads.len() && stores.iter().all(is_update)).then_some(array)
}

struct Tally<'a> {
    c: Copier<'a>,
    notes: &'a mut Notes,
    effort: Effort,
    tallies: &'a [(&'a Inst, Value)],
    /// While a block is written: the old array, the new array of tables, and the block's number.
    table: Option<(Value, Value, Value)>,
}

impl<'a> Tally<'a> {
    fn share(&mut self, inst: &'a Inst, header: &'a Loop, old_array: Value) {
        let (bounds, array, (element, rank)) =
            (self.c.all(&inst.args[..2]), self.c.get(old_array), self.c.old.array(old_array));
        let b = &mut *self.c.b;
        let lengths: Values = (0..rank).map(|axis| b.dim(array, axis)).collect();
        let (zero, count) = (b.i64(0), count_passes(b, bounds[0], bounds[1]));
        let cells = lengths.iter().fold(b.i64(PASSES_A_CELL), |cells, &length| b.mul(cells, length));
        let least = if self.effort == Effort::Full {
            b.i64(EAGER_PASSES)
        } else {
            b.with_int(Binary::Add, cells, LEAST_PASSES)
        };
        let blocks = b.div_unsigned(count, least);
        let blocks = b.with_int(Binary::Min, blocks, MOST_BLOCKS);
        let room = b.i64(MOST_CELLS * PASSES_A_CELL);
        let room = b.div_unsigned(room, cells);
        let blocks = b.min(blocks, room);
        let size = b.div_unsigned(count, blocks);
        let tables = b.local(element, &[&[blocks], &lengths[..]].concat());
        let start_of = |pass: &mut Self, block: Value| {
            let offset = pass.c.b.mul(block, size);
            pass.c.b.add(bounds[0], offset)
        };

        let is_speculative = can_fail(self.c.old, self.c.facts, header);
        let by_block = self.notes.derive_as(
            header.id,
            if is_speculative { Role::SpeculativeBlocks } else { Role::Blocks },
            Trips::Unknown,
        );
        let within = Loop {
            id: self.notes.derive(header.id, |note| (note.role, note.trips) = (Role::Helper, Trips::Unknown)),
            ..*header
        };
        let counter: &[Value] = if is_speculative { &[zero] } else { &[] };
        let done = self.repeat(by_block, 1, [zero, blocks], counter, |pass, block, _| {
            let (next, nothing) = (pass.c.b.with_int(Binary::Add, block, 1), pass.c.b.bits(element.scalar(), 0));
            pass.each_cell(header, &lengths, &[block], &|pass, cell| {
                pass.c.b.store_with(IN_RANGE, tables, cell, &[nothing])
            });
            let range = [start_of(pass, block), start_of(pass, next)];
            pass.table = Some((old_array, tables, block));
            pass.copy_loop(inst, &within, &range, &[]);
            pass.table = None;
            ControlFlow::Continue(counter.iter().map(|_| next).collect())
        });
        let done = done.first().copied().unwrap_or(blocks);
        self.each_cell(header, &[&[done], &lengths[..]].concat(), &[], &|pass, cell| {
            // The array's other cells may lie outside the part of it that the call was given.
            let (counted, nothing) = (pass.c.b.load(tables, cell)[0], pass.c.b.bits(element.scalar(), 0));
            let is_counted = pass.c.b.ne(counted, nothing);
            pass.c.b.when(is_counted, |b| {
                let before = b.load(array, &cell[1..])[0];
                let after = b.add(before, counted);
                b.store(array, &cell[1..], &[after]);
            });
        });
        let rest = [start_of(self, done), bounds[1]];
        self.copy_loop(inst, &within, &rest, &[]);
    }

    /// Loops over `lengths`, and gives `visit` their indices after `outer`.
    fn each_cell(&mut self, header: &Loop, lengths: &[Value], outer: &[Value], visit: &impl Fn(&mut Self, &[Value])) {
        let Some((&length, inner)) = lengths.split_first() else { return visit(self, outer) };
        let (id, zero) = (self.notes.derive_as(header.id, Role::Helper, Trips::Unknown), self.c.b.i64(0));
        self.repeat(id, 1, [zero, length], &[], |pass, index, _| {
            pass.each_cell(header, inner, &[outer, &[index]].concat(), visit);
            ControlFlow::Continue(Values::new())
        });
    }
}

impl<'a> Pass<'a> for Tally<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        if let (Op::Loop(header), Some(&(_, array))) =
            (&inst.op, self.tallies.iter().find(|tally| std::ptr::eq(tally.0, inst)))
        {
            self.share(inst, header, array);
            return GO_ON;
        }
        let Some((touch, (_, tables, block))) =
            Touch::of(self.c.old, inst).zip(self.table).filter(|(touch, table)| touch.array == table.0)
        else {
            return self.copy(inst);
        };
        let cell = [&[block], &self.c.all(touch.subscripts)[..]].concat();
        let access = Access { speculable: touch.speculable, ..Access::default() };
        if touch.is_store() {
            self.c.b.store_with(access, tables, &cell, &self.c.all(touch.stored));
        } else {
            let loaded = self.c.b.load_with(access, tables, &cell);
            self.c.set_all(&inst.results, &loaded);
        }
        GO_ON
    }
}

//! Carries in registers the cells that one pass of a loop stores and a later one loads: `x[i - 1]`, or a running total.
//!
//! Each such cell becomes a carried value. The stores stay, so memory is right however the loop ends; only a fixed
//! cell in a loop that always runs to its end is held back, and stored once after it.

use carray_jit_ir::{Access, Effects, Inst, Label, Loop, Value, Values};

use super::{Simplify, Stage};
use crate::analysis::aliasing::Touch;
use crate::analysis::linear::{Linear, Subscripts};
use crate::passes::bounds::name_of;
use crate::passes::chains::IN_RANGE;
use crate::rewrite::{Flow, Pass};

/// How many passes back a load may reach.
const MOST_LAG: i64 = 4;
const MOST_CELLS: usize = 8;

/// The cells that one loop carries. The arrays and subscripts are old, in terms of the loop's index.
#[derive(Clone)]
pub struct Carried {
    label: Label,
    index: Value,
    cells: Vec<(Value, Subscripts)>,
}

impl<'a> Simplify<'a> {
    pub(super) fn carry_cells(&mut self, inst: &'a Inst, header: &Loop) -> Flow {
        let Some((carried, least_trips)) = self.find_carried(header) else {
            self.forget_written(header.body);
            return self.copy(inst);
        };
        let (bounds, mut initial) = self.loop_inputs(inst, header);
        let own = initial.len();
        let runs = if least_trips > 0 { self.c.b.boolean(true) } else { self.c.b.lt(bounds[0], bounds[1]) };
        let known = self.known.clone();
        let zeros = |pass: &mut Self| {
            let elements = carried.cells.iter().map(|cell| pass.c.old.array(cell.0).0);
            let scalars: Vec<_> = elements.flat_map(|element| vec![element.scalar(); element.parts()]).collect();
            scalars.into_iter().map(|scalar| pass.c.b.bits(scalar, 0)).collect()
        };
        initial.extend(self.branch(runs, |pass| pass.load_cells(&carried, bounds[0]), zeros));
        self.known = known;
        self.forget_written(header.body);

        let (before, open) = (self.known.clone(), self.open_like(inst, header, &bounds, &initial));
        let (outer_held, is_held) = (self.held.clone(), self.find_held(header, &carried));
        for (position, parts) in self.by_cell(&carried, &open.carried[own..]).into_iter().enumerate() {
            let (array, cell) = &carried.cells[position];
            let subscripts = self.subscripts_at(&carried, cell, open.index());
            parts.iter().for_each(|&part| self.c.b.set_name(part, name_of(self.c.old, *array)));
            let cells = if is_held[position] { &mut self.held } else { &mut self.known };
            cells.learn(self.c.get(*array), Linear::all(self.c.b, &subscripts), parts);
        }
        self.carried.push(carried.clone());
        self.copy_region(header.body);
        self.carried.pop();
        (self.known, self.held) = (before, outer_held);
        let results = self.c.b.end_loop(open);
        for (position, parts) in
            self.by_cell(&carried, &results[own..]).into_iter().enumerate().filter(|cell| is_held[cell.0])
        {
            let (array, cell) = &carried.cells[position];
            let (array, subscripts) = (self.c.get(*array), self.subscripts_at(&carried, cell, bounds[0]));
            self.c.b.when(runs, |b| b.store_with(IN_RANGE, array, &subscripts, &parts));
        }
        self.finish_construct(inst, &results[..own])
    }

    fn by_cell(&self, carried: &Carried, parts: &[Value]) -> Vec<Values> {
        let mut parts = parts.iter().copied();
        carried.cells.iter().map(|cell| parts.by_ref().take(self.c.old.array(cell.0).0.parts()).collect()).collect()
    }

    /// For each carried cell, whether nothing can tell if its stores wait until the loop has ended.
    fn find_held(&self, header: &Loop, carried: &Carried) -> Vec<bool> {
        let (old, facts) = (self.c.old, self.c.facts);
        let may_see = |array: Value, inst: &Inst| match Touch::of(old, inst) {
            Some(touch) if touch.array == array => {
                let cell = (array, Linear::all(old, touch.subscripts));
                let is_fixed =
                    cell.1.iter().all(|subscript| subscript.terms.is_empty()) && carried.cells.contains(&cell);
                !is_fixed
                    || (touch.is_store() && inst.region != header.body)
                    || self.aliasing.overlap(old, array, array)
            }
            Some(touch) => self.aliasing.overlap(old, array, touch.array),
            None => inst.op.effects() != Effects::default(),
        };
        // Cells are held by one loop at a time, so that there are never too many to remember.
        let may_hold = facts.escapes(header.label).is_empty() && self.held.is_empty();
        carried
            .cells
            .iter()
            .map(|cell| may_hold && !facts.any(old, header.body, &|inst| may_see(cell.0, inst)))
            .collect()
    }

    /// What a jump to `label` has to bring besides its own values: the carried cells of the next pass.
    pub(super) fn next_cells(&mut self, label: Label) -> Values {
        let Some(carried) = self.carried.iter().find(|carried| carried.label == label).cloned() else {
            return Values::new();
        };
        let one = self.c.b.i64(1);
        let next = self.c.b.add(self.c.get(carried.index), one);
        self.load_cells(&carried, next)
    }

    fn load_cells(&mut self, carried: &Carried, index: Value) -> Values {
        let load = |(array, cell): &(Value, Subscripts)| {
            let subscripts = self.subscripts_at(carried, cell, index);
            self.load(Access::default(), self.c.get(*array), &subscripts)
        };
        carried.cells.iter().flat_map(load).collect()
    }

    fn subscripts_at(&mut self, carried: &Carried, cell: &[Linear], index: Value) -> Values {
        let emit = |subscript: &Linear| {
            let mut new = Linear { constant: subscript.constant, ..Linear::default() };
            for &(value, factor) in &subscript.terms {
                new.add_term(if value == carried.index { index } else { self.c.get(value) }, factor);
            }
            new.emit(self.c.b)
        };
        cell.iter().map(emit).collect()
    }

    /// The cells worth carrying, and the fewest passes that the loop makes. Each lies between a load and a store that
    /// are in range in every pass, so it exists once the loop is entered.
    fn find_carried(&self, header: &Loop) -> Option<(Carried, u32)> {
        let (old, facts) = (self.c.old, self.c.facts);
        let Stage::Final(notes) = self.stage else { return None };
        let index = old[header.body].params[..header.indices()].first().copied()?;
        let is_steady = |value| value == index || !old.encloses(header.body, old.home(value));
        let cell_of = |inst: &'a Inst| {
            let touch = Touch::of(old, inst).filter(|touch| touch.speculable && is_steady(touch.array))?;
            let cell = Linear::all(old, touch.subscripts);
            cell.iter().flat_map(|subscript| &subscript.terms).all(|term| is_steady(term.0)).then_some((touch, cell))
        };
        let stores: Vec<_> = facts
            .insts(old, header.body)
            .filter_map(cell_of)
            .filter(|found| found.0.is_store())
            .take(4 * MOST_CELLS)
            .collect();
        let mut cells: Vec<(Value, Subscripts)> = Vec::new();
        facts.walk(old, header.body, &mut |inst| {
            let Some((load, loaded)) = cell_of(inst).filter(|found| !found.0.is_store()) else { return };
            for (_, stored) in stores.iter().filter(|store| store.0.array == load.array) {
                let back = |lag: i64| -> Subscripts {
                    let earlier = Linear { terms: [(index, 1)].into_iter().collect(), constant: -lag };
                    stored.iter().map(|subscript| subscript.substitute(index, &earlier)).collect()
                };
                let lag = (1..=MOST_LAG).find(|&lag| back(lag) == loaded).unwrap_or(0);
                for cell in (1..=lag).map(|lag| (load.array, back(lag))) {
                    if !cells.contains(&cell) && cells.len() < MOST_CELLS {
                        cells.push(cell);
                    }
                }
            }
        });
        (!cells.is_empty()).then(|| (Carried { label: header.label, index, cells }, notes[header.id].trips.least()))
    }
}

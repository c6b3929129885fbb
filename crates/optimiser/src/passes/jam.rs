//! Unroll and jam: several passes of an independent loop go through the loops inside it together.
//!
//! That shares loads between rows, overlaps their recurrences, and uses whole cache lines of a transposed operand. The
//! copies move in step, so at the end the last pass can stand in for those that are missing: its twins load what it
//! loads, and store what it stores. Where passes can be repeated the last group steps back instead, which keeps the
//! rows a constant apart.

use std::ops::ControlFlow;

use carray_jit_ir::{Binary, Function, Inst, Loop, Op, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::shape::Shapes;
use crate::notes::{Notes, count_passes};
use crate::rewrite::{Copier, Flow, GO_ON, Pass, Types, copier_field, rewrite};

pub fn jam(function: &Function, notes: &Notes) -> Function {
    rewrite(function, |c| Jam { c, notes, nest: None, copies: FxHashMap::default() }.run())
}

struct Jam<'a> {
    c: Copier<'a>,
    notes: &'a Notes,
    /// Inside a jammed loop: the shapes along it, and the number of copies.
    nest: Option<(Shapes, usize)>,
    /// The new values of each old one that differs between the copies.
    copies: FxHashMap<Value, Values>,
}

impl<'a> Jam<'a> {
    fn width(&self, value: Value) -> Option<usize> {
        self.nest.as_ref().filter(|(shapes, _)| !shapes.is_uniform(value)).map(|(_, width)| *width)
    }

    fn get(&self, value: Value, copy: usize) -> Value {
        if self.width(value).is_some() { self.copies[&value][copy] } else { self.c.get(value) }
    }

    fn jam_loop(&mut self, inst: &Inst, header: &Loop, width: u32) {
        let (bounds, _) = self.loop_inputs(inst, header);
        let (zero, count) = (self.c.b.i64(0), count_passes(self.c.b, bounds[0], bounds[1]));
        let note = &self.notes[header.id];
        let steps_back = note.schedule.is_repeatable && note.trips.least() >= width;
        let last = self.c.b.with_int(Binary::Add, count, if steps_back { -i64::from(width) } else { -1 });
        self.nest = Some((Shapes::along(self.c.old, self.c.facts, header), width as usize));
        self.repeat(header.id, width, [zero, count], &[], |pass, first, _| {
            let b = &mut *pass.c.b;
            let first = if steps_back { b.min(first, last) } else { first };
            let index_of = |copy: u32| {
                let offset = b.with_int(Binary::Add, first, copy.into());
                let offset = if steps_back || copy == 0 { offset } else { b.min(offset, last) };
                b.add(bounds[0], offset)
            };
            pass.copies.insert(pass.c.old[header.body].params[0], (0..width).map(index_of).collect());
            pass.splice(header.body, header.label)?;
            ControlFlow::Continue(Values::new())
        });
        self.nest = None;
    }
}

impl<'a> Pass<'a> for Jam<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        if let Op::Loop(header) = &inst.op
            && let width @ 2.. = self.notes[header.id].schedule.jam
        {
            self.jam_loop(inst, header, width);
            return GO_ON;
        }
        let width = inst.args.iter().chain(&inst.results).find_map(|&value| self.width(value));
        let Some(width) = width.filter(|_| !inst.op.is_construct()) else { return self.copy(inst) };
        self.copies.extend(inst.results.iter().map(|&result| (result, Values::new())));
        for copy in 0..width {
            let args: Values = inst.args.iter().map(|&arg| self.get(arg, copy)).collect();
            for (result, new) in inst.results.iter().zip(self.c.push_like(inst, &args)) {
                self.copies.entry(*result).or_default().push(new);
            }
        }
        GO_ON
    }

    fn split_type(&mut self, receiver: Value, types: &mut Types) {
        types.extend(std::iter::repeat_n(self.c.old.ty(receiver), self.width(receiver).unwrap_or(1)));
    }

    fn send(&mut self, value: Value, receiver: Value, sent: &mut Values) {
        sent.extend((0..self.width(receiver).unwrap_or(1)).map(|copy| self.get(value, copy)));
    }

    fn receive(&mut self, receiver: Value, arriving: &mut impl Iterator<Item = Value>) {
        match self.width(receiver) {
            Some(width) => _ = self.copies.insert(receiver, arriving.take(width).collect()),
            None => self.c.receive(receiver, arriving),
        }
    }
}

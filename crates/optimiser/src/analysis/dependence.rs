//! Whether the passes of a loop may run in any order: no cell that one writes is touched by another.

use carray_jit_ir::{Binary, Def, Function, Inst, Loop, Op, Value};
use smallvec::SmallVec;

use super::aliasing::{Aliasing, Touch};
use super::facts::Facts;
use super::linear::{Linear, Subscripts};
use crate::explain::Obstacle;

/// An array with more pairs of distinct accesses than this is not looked into.
const MOST_PAIRS: usize = 20_000;
/// Coefficients and distances stay below this, so that no subscript in range has wrapped.
const SMALL: i64 = 1 << 20;

/// The distinct accesses to one array.
struct Touched<'f> {
    array: Value,
    stores: Vec<Subscripts>,
    loads: Vec<(Subscripts, &'f Inst)>,
    first_store: Option<&'f Inst>,
}

pub struct Dependences<'f> {
    function: &'f Function,
    facts: &'f Facts,
    inst: &'f Inst,
    header: &'f Loop,
    arrays: Vec<Touched<'f>>,
    /// The first instruction that is ordered or writes through a pointer.
    opaque: Option<&'f Inst>,
    pointer_read: Option<&'f Inst>,
}

impl<'f> Dependences<'f> {
    pub fn of(function: &'f Function, facts: &'f Facts, inst: &'f Inst, header: &'f Loop) -> Dependences<'f> {
        let mut found =
            Dependences { function, facts, inst, header, arrays: Vec::new(), opaque: None, pointer_read: None };
        facts.walk(function, header.body, &mut |inst| match Touch::of(function, inst) {
            Some(touch) if found.is_invariant(touch.array) => found.note(touch, inst),
            Some(_) => {}
            None => {
                let effects = inst.op.effects();
                if effects.ordered || (effects.writes && !found.writes_only_its_own(inst)) {
                    found.opaque.get_or_insert(inst);
                } else if effects.reads {
                    found.pointer_read.get_or_insert(inst);
                }
            }
        });
        found
    }

    /// Whether an instruction writes through a pointer to a local array of the same pass.
    fn writes_only_its_own(&self, inst: &Inst) -> bool {
        let is_own =
            |base| self.function.maker(base).is_some_and(|maker| maker.op == Op::AddressOf && !self.is_invariant(base));
        matches!(inst.op, Op::Write(_)) && is_own(inst.args[1])
    }

    fn note(&mut self, touch: Touch<'f>, inst: &'f Inst) {
        let position = self.arrays.iter().position(|touched| touched.array == touch.array).unwrap_or_else(|| {
            self.arrays.push(Touched { array: touch.array, stores: Vec::new(), loads: Vec::new(), first_store: None });
            self.arrays.len() - 1
        });
        let (touched, subscripts) = (&mut self.arrays[position], Linear::all(self.function, touch.subscripts));
        if touch.is_store() {
            touched.first_store.get_or_insert(inst);
            if touched.stores.last() != Some(&subscripts) {
                touched.stores.push(subscripts);
            }
        } else if touched.loads.last().is_none_or(|last| last.0 != subscripts) {
            touched.loads.push((subscripts, inst));
        }
    }

    /// What ties the passes together, if anything does. The values and arrays in `reduced` are left out.
    pub fn obstacle(&self, aliasing: &Aliasing, reduced: &[Value]) -> Option<Obstacle> {
        let (function, facts, label) = (self.function, self.facts, self.header.label);
        let is_carried = |&&value: &&Value| facts.is_live(value) && !reduced.contains(&value);
        if !self.header.is_counted() {
            return Some(Obstacle::Uncounted);
        } else if !facts.escapes(label).is_empty() {
            return Some(Obstacle::LeavesEarly);
        } else if let Some(inst) = self.opaque {
            let site = inst.site.clone();
            return Some(if inst.op.effects().ordered { Obstacle::Ordered(site) } else { Obstacle::Pointer(site) });
        }
        let mut written = self.arrays.iter().filter(|touched| !touched.stores.is_empty());
        let in_memory = written.find_map(|touched| {
            let overlaps = |other: &&Touched| aliasing.overlap(function, touched.array, other.array);
            if let Some(other) = self.arrays.iter().find(overlaps) {
                return Some(Obstacle::Overlap(self.name(touched.array), self.name(other.array)));
            }
            if let Some(read) = self.pointer_read.filter(|_| self.is_pointed_at(touched.array, aliasing)) {
                return Some(Obstacle::Pointer(read.site.clone()));
            }
            let clash = self.clash(touched).filter(|_| !reduced.contains(&touched.array))?;
            Some(Obstacle::Recurrence(self.name(touched.array), clash.site.clone()))
        });
        let carried = || facts.receivers(function, label).iter().find(is_carried);
        in_memory.or_else(|| carried().map(|&value| Obstacle::Carries(function[value].name.clone())))
    }

    /// Whether no pass of an independent loop reads a cell that it writes.
    pub fn is_repeatable(&self) -> bool {
        let index = self.index();
        let is_apart = |a: &Linear, b: &Linear| {
            a.distance(b).is_some_and(|distance| distance != 0)
                && self.varying_terms(a).iter().all(|term| term.0 == index)
        };
        self.arrays.iter().all(|touched| {
            let misses = |store: &Subscripts, load: &Subscripts| store.iter().zip(load).any(|(a, b)| is_apart(a, b));
            touched.stores.iter().all(|store| touched.loads.iter().all(|load| misses(store, &load.0)))
        })
    }

    fn is_pointed_at(&self, array: Value, aliasing: &Aliasing) -> bool {
        self.facts.any(self.function, Function::BODY, &|inst| {
            inst.op == Op::AddressOf && (inst.args[0] == array || aliasing.overlap(self.function, inst.args[0], array))
        })
    }

    /// An access that may touch a cell that another pass writes.
    fn clash(&self, touched: &Touched<'f>) -> Option<&'f Inst> {
        if touched.stores.len() * (touched.stores.len() + touched.loads.len()) > MOST_PAIRS {
            return touched.first_store;
        }
        let meets_a_store = |other: &Subscripts| {
            touched.stores.iter().any(|store| !store.iter().zip(other).any(|(a, b)| self.separates(a, b)))
        };
        let load = touched.loads.iter().find(|load| meets_a_store(&load.0)).map(|load| load.1);
        load.or(touched.first_store.filter(|_| touched.stores.iter().any(meets_a_store)))
    }

    /// Whether two subscripts of one axis always differ when they are taken in different passes.
    fn separates(&self, a: &Linear, b: &Linear) -> bool {
        let index = self.index();
        let distance = a.distance(b).filter(|distance| (-SMALL..SMALL).contains(distance));
        match (&self.varying_terms(a)[..], &self.varying_terms(b)[..]) {
            ([], []) => distance.is_some_and(|distance| distance != 0),
            (&[(only, step)], [_]) if only == index && (-SMALL..SMALL).contains(&step) => {
                distance.is_some_and(|distance| distance == 0 || distance % step != 0)
            }
            (&[(only, 1)], []) if only == index => self.is_never_reached(a, b),
            ([], &[(only, 1)]) if only == index => self.is_never_reached(b, a),
            _ => self.row_of(a).is_some_and(|row| self.row_of(b) == Some(row)),
        }
    }

    /// Whether `fixed` lies outside the values that `walking`, the index plus something, takes.
    fn is_never_reached(&self, walking: &Linear, fixed: &Linear) -> bool {
        let at = |end: usize| walking.substitute(self.index(), &Linear::of(self.function, self.inst.args[end]));
        at(0).distance(fixed).is_some_and(|gap| (1..SMALL).contains(&gap))
            || fixed.distance(&at(1)).is_some_and(|gap| (0..SMALL).contains(&gap))
    }

    /// For a flat subscript, `index * width + column` with the column in `0...width`: all of it but the column.
    fn row_of(&self, subscript: &Linear) -> Option<Linear> {
        let (function, index) = (self.function, self.index());
        let &[first, second] = &self.varying_terms(subscript)[..] else { return None };
        [(first, second), (second, first)].into_iter().find_map(|((row, factor), (column, step))| {
            let width = match function.maker(row) {
                None if row == index && (1..SMALL).contains(&factor) => {
                    Linear { constant: factor, ..Linear::default() }
                }
                Some(Inst { op: Op::Binary(Binary::Mul), args, .. }) if factor == 1 => {
                    let is_row = |value| Linear::of(function, value).terms[..] == [(index, 1)];
                    let width = args[1 - args.iter().position(|&arg| is_row(arg))?];
                    self.is_invariant(width).then(|| Linear::of(function, width))?
                }
                _ => return None,
            };
            let Def::Param(body, 0) = function[column].def else { return None };
            let inner = &function[self.facts.owner(body)?];
            let is_counted = matches!(inner.op, Op::Loop(header) if header.is_counted());
            let [start, stop] =
                [(inner.args.first()?, Binary::Max), (inner.args.get(1)?, Binary::Min)].map(|(&end, clamp)| {
                    let limit =
                        function.maker(end).filter(|inst| inst.op == Op::Binary(clamp)).map(|inst| inst.args[1]);
                    Linear::of(function, limit.unwrap_or(end))
                });
            let low = start.distance(&Linear::default())?.checked_add(subscript.constant)?;
            let past = stop.distance(&width)?.checked_add(subscript.constant)?;
            let mut rest = Linear { constant: 0, ..subscript.clone() };
            rest.add_term(column, -1);
            (is_counted && step == 1 && (0..SMALL).contains(&low) && (-SMALL..=0).contains(&past)).then_some(rest)
        })
    }

    fn varying_terms(&self, subscript: &Linear) -> SmallVec<[(Value, i64); 3]> {
        subscript.terms.iter().copied().filter(|term| !self.is_invariant(term.0)).collect()
    }

    fn is_invariant(&self, value: Value) -> bool {
        !self.function.encloses(self.header.body, self.function.home(value))
    }

    fn index(&self) -> Value {
        self.function[self.header.body].params[0]
    }

    fn name(&self, array: Value) -> String {
        crate::passes::bounds::name_of(self.function, array)
    }
}

/// Whether a check or a call in the loop can fail.
pub fn can_fail(function: &Function, facts: &Facts, header: &Loop) -> bool {
    facts.any(function, header.body, &|inst| inst.op.effects().fails)
}

//! The methods that only Ruby's Arrays have: those that change one, and those that rearrange short ones.

use std::rc::Rc;

use carray_jit_ir::{Binary, Builder, Element, Fault, FaultClass, Value, Values};

use super::calls::Arguments;
use super::number::{Number, NumberKind, kind_of};
use super::sequences::{Sequence, Stage};
use super::value::{Array, List, Storage, Val};
use super::walks::Touch;
use super::{Flow, Lower};

impl Lower<'_, '_> {
    /// Answers `None` for a method that is not one of these.
    pub fn list_method(&mut self, receiver: &Val, name: &str, arguments: &Arguments) -> Flow<Option<Val>> {
        let values = &arguments.positional[..];
        Ok(Some(match (name, values, &arguments.block) {
            ("<<" | "push" | "append", _, None) => self.push(receiver, values)?,
            ("pop", [], None) => self.pop(receiver)?,
            ("sort!", [], None) => {
                self.work += 1;
                self.sorted(receiver.clone())?
            }
            ("fill", [value], None) => {
                let (value, members) = (self.decided(value.clone())?, self.sequence_of(receiver.clone())?);
                let places = self.count(&members).map(|count| self.times(count))?;
                self.replace(receiver, &places, &Stage::Constant(value))?
            }
            ("map!", [], Some(block)) => {
                let members = self.sequence_of(receiver.clone())?;
                self.replace(receiver, &members, &Stage::Map(block.clone()))?
            }
            ("*", [count], None) => match &self.members(receiver)?[..] {
                [only] => self.new_list(Arguments::of(vec![count.clone(), only.clone()]))?,
                items => {
                    let count = self.written_count(count)?;
                    self.spend(items.len().saturating_mul(count))?;
                    self.list(items.iter().cycle().take(items.len() * count).cloned().collect())?
                }
            },
            (_, _, None) => return self.rearranged(receiver, name, values)?.map(|items| self.list(items)).transpose(),
            _ => return Ok(None),
        }))
    }

    fn written_count(&mut self, count: &Val) -> Flow<usize> {
        let count = self.integer(count.clone(), "a count")?;
        let known = self.b.integer(count.re).and_then(|count| usize::try_from(count).ok());
        known.map_or_else(|| self.refuse("this count has to be written out, and cannot be negative"), Ok)
    }

    fn rearranged(&mut self, receiver: &Val, name: &str, values: &[Val]) -> Flow<Option<Vec<Val>>> {
        let items = match (name, values) {
            ("+", [other]) => [self.members(receiver)?, self.members(other)?].concat(),
            ("flatten", []) => self.flattened(receiver)?,
            ("rotate", [] | [_]) => {
                let (mut items, by) =
                    (self.members(receiver)?, values.first().map_or(Ok(1), |it| self.written_count(it))?);
                let by = by.checked_rem(items.len()).unwrap_or(0);
                items.rotate_left(by);
                items
            }
            ("transpose", []) => {
                let rows = self.members(receiver)?.iter().map(|row| self.members(row)).collect::<Flow<Vec<_>>>()?;
                let width = rows.first().map_or(0, Vec::len);
                if rows.iter().any(|row| row.len() != width) {
                    return self.refuse("the rows of `transpose` have to be of one length");
                }
                (0..width).map(|column| Val::tuple(rows.iter().map(|row| row[column].clone()).collect())).collect()
            }
            _ => return Ok(None),
        };
        self.spend(items.len())?;
        Ok(Some(items))
    }

    fn flattened(&mut self, value: &Val) -> Flow<Vec<Val>> {
        let (mut flat, mut waiting) = (Vec::new(), vec![value.clone()]);
        while let Some(next) = waiting.pop() {
            self.spend(1)?;
            if next.is_ruby_array() { waiting.extend(self.members(&next)?.into_iter().rev()) } else { flat.push(next) }
        }
        Ok(flat)
    }

    /// An Array that can change its length; or `None`, if it has to be made again to do so.
    fn growing(&mut self, receiver: &Val) -> Flow<Option<Rc<Array>>> {
        self.work += 1;
        let births = match receiver {
            Val::Array(array) if array.row.is_empty() => match array.storage {
                Storage::Listed { birth, .. } if self.world.facts.growing.contains(&birth) => {
                    return Ok(Some(array.clone()));
                }
                Storage::Listed { birth, .. } => vec![birth],
                _ => Vec::new(),
            },
            Val::List(list) => list.births.clone(),
            _ => Vec::new(),
        };
        births.iter().for_each(|&birth| self.world.stale |= self.world.facts.growing.insert(birth));
        self.move_to_memory(&List { items: Vec::new(), births }).map(|()| None)
    }

    fn push(&mut self, receiver: &Val, values: &[Val]) -> Flow<Val> {
        if let Some(array) = self.growing(receiver)? {
            for value in values {
                self.decided(value.clone()).and_then(|value| self.append(&array, value))?;
            }
        }
        Ok(receiver.clone())
    }

    fn pop(&mut self, receiver: &Val) -> Flow<Val> {
        let Some(array) = self.growing(receiver)? else { return Ok(self.fixed(0).into()) };
        let (count, length) = (array.count().filter(|_| array.rank == 1), self.length(&array, 0)?);
        let Some(count) = count else { return self.refuse("`pop` takes from an Array of numbers") };
        let (any, excuse) = (self.b.is_positive(length.re), self.excuse(length.missing));
        self.b.check_present(any, excuse, Fault::plain(FaultClass::Index, "`pop` of an empty Array"), &[]);
        let last = Number { re: self.b.with_int(Binary::Sub, length.re, 1), ..length };
        let value = self.load(&array, &[last])?;
        self.accumulate(count, last.into()).map(|()| value)
    }

    /// Stores what a stage makes of each member at that member's place.
    fn replace(&mut self, receiver: &Val, members: &Sequence, stage: &Stage) -> Flow<Val> {
        self.work += 1;
        match receiver {
            Val::List(list) => self.move_to_memory(list)?,
            Val::Array(array) => self.walk_counting(members, &[], &mut |this, item, place| {
                this.staged(stage, item, place).and_then(|value| this.store(array, &[place], value))
            })?,
            other => return self.not_a(other, "Array"),
        }
        Ok(receiver.clone())
    }

    /// Sorts an Array in place, as Ruby does: a NaN raises. One missing member makes them all missing.
    pub fn sorted(&mut self, whole: Val) -> Flow<Val> {
        let array = match &whole {
            Val::List(list) => return self.move_to_memory(list).map(|()| whole.clone()),
            Val::Array(array) => array.clone(),
            other => return self.not_a(other, "Array"),
        };
        let (cells, layout) = match &array.storage {
            Storage::Listed { cells, layout, .. } if array.rank == 1 && !layout.whole => (cells, layout),
            _ => return self.refuse("`sort` takes an Array made in the block, of Integers or of reals but not both"),
        };
        let members = self.sequence_of(whole.clone())?;
        let greatest = self.reduce(&members, "max", &[], None)?;
        debug_assert!(matches!(kind_of(layout.element), NumberKind::Integer | NumberKind::Real));
        self.touch(Touch::Cells(cells[0]), true);
        let (zero, length) = (self.b.i64(0), self.length(&array, 0)?.re);
        match array.count() {
            Some(_) => shell_sort(&mut self.b, cells[0], layout.element, length),
            None => self.b.sort_cells(cells[0]),
        }
        if let (Val::Number(Number { missing: Some(missing), .. }), Some(&mask)) =
            (greatest, cells.last().filter(|_| layout.missing))
        {
            self.b.for_each(zero, length, |b, place| b.store(mask, &[place], &[missing]));
        }
        Ok(whole)
    }
}

/// Sorts the first cells of an array, by insertions over gaps that shrink to 1.
fn shell_sort(b: &mut Builder, array: Value, element: Element, count: Value) {
    let (zero, one) = (b.i64(0), b.i64(1));
    b.while_loop(
        &[count],
        |b, gap| b.lt(one, gap[0]),
        |b, gap| {
            let third = b.with_int(Binary::FloorDiv, gap[0], 3);
            let gap = b.or(third, one);
            b.for_each(gap, count, |b, place| {
                let moving = b.load(array, &[place])[0];
                let is_before = |b: &mut Builder, hole: &[Value]| {
                    let earlier = b.sub(hole[0], gap);
                    let (inside, earlier) = (b.le(zero, earlier), b.max(earlier, zero));
                    let other = b.load(array, &[earlier])[0];
                    let less = b.compare_as(element, carray_jit_ir::Compare::Lt, moving, other);
                    b.and(inside, less)
                };
                let hole = b.while_loop(&[place], is_before, |b, hole| {
                    let earlier = b.sub(hole[0], gap);
                    let other = b.load(array, &[earlier]);
                    b.store(array, hole, &other);
                    Values::from_slice(&[earlier])
                });
                b.store(array, &hole, &[moving]);
            });
            Values::from_slice(&[gap])
        },
    );
}

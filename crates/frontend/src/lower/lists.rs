//! Ruby Arrays that a block makes.
//!
//! One is a [`List`] of values until it is found to be written, or to be long and read at a computed place. The kernel
//! is then compiled again with that Array in memory, in a layout that grows to hold whatever is stored in it.

use std::rc::Rc;

use carray_jit_ir::{Element, Fault, FaultClass, Piece, Reading, RegionId, Value};

use super::calls::Arguments;
use super::choices::MOST_OPTIONS;
use super::context::Slot;
use super::loops::Repetition;
use super::number::{Layout, Number};
use super::sequences::{Sequence, Stage};
use super::value::{Array, Birthplace, List, Storage, Val};
use super::{Flow, Lower};
use crate::limits;

/// The longest list that is read at a computed place by choosing among its members.
const LONGEST_CHOSEN: usize = 8;

impl Lower<'_, '_> {
    /// A new Array of these members.
    pub fn list(&mut self, mut items: Vec<Val>) -> Flow<Val> {
        let birth = self.birthplace();
        if !self.world.facts.listed.contains_key(&birth) {
            items.iter_mut().for_each(|item| adopt(item, birth));
            return Ok(Val::List(Rc::new(List { items, births: vec![birth] })));
        }
        let count = self.world.facts.growing.contains(&birth).then(|| self.new_count());
        let length = if count.is_some() { self.room() } else { self.b.i64(items.len() as i64) };
        let array =
            self.new_listed(birth, (length, count), items.first().unwrap_or(&Val::Unassigned), self.b.current())?;
        match count {
            Some(_) => items.into_iter().try_for_each(|item| self.append(&array, item))?,
            None => self.fill(&array, Val::tuple(items))?,
        }
        Ok(Val::Array(array))
    }

    /// `Array.new(length)`, with a value or a block.
    pub fn new_list(&mut self, arguments: Arguments) -> Flow<Val> {
        self.without_keywords(&arguments)?;
        let (length, stage) = match (&arguments.positional[..], arguments.block) {
            ([], None) => return self.list(Vec::new()),
            ([length], Some(block)) => (length, Stage::Map(block)),
            ([length], None) => (length, Stage::Constant(Val::Nil)),
            ([length, value], None) => (length, Stage::Constant(self.decided(value.clone())?)),
            _ => return self.refuse("write `Array.new(n, 0.0)` or `Array.new(n) { |k| ... }`"),
        };
        let length = self.integer(length.clone(), "a length")?;
        let (negative, fault) =
            (self.b.is_negative(length.re), Fault::plain(FaultClass::Argument, "negative array size"));
        let usable = self.b.not(negative);
        self.check_early(usable, fault, &[]);
        let sequence = self.times(length).then(stage);
        self.collect(&sequence)
    }

    pub fn move_to_memory(&mut self, list: &List) -> Flow<()> {
        if list.births.is_empty() {
            return self.refuse("this Array is read only; make one in the block with `Array.new` or `dup`");
        }
        for &birth in &list.births {
            self.world.stale |= !self.world.facts.listed.contains_key(&birth);
            self.world.facts.listed.entry(birth).or_default();
        }
        self.world.pretends = true;
        if self.world.stale { Ok(()) } else { self.refuse("this Array cannot be written") }
    }

    pub fn list_member(&mut self, list: &List, subscript: Number) -> Flow<Val> {
        let count = list.items.len() as i64;
        if let Some(position) = self.b.integer(subscript.re).filter(|_| subscript.missing.is_none()) {
            let position = if position < 0 && subscript.origin.literal { position + count } else { position };
            if let Some(item) = usize::try_from(position).ok().and_then(|position| list.items.get(position)) {
                return Ok(if list.births.is_empty() { item.clone() } else { item.clone().kept() });
            }
            if subscript.origin.literal {
                return Ok(Val::Nil);
            }
        }
        let holds_numbers = list.items.iter().all(|item| matches!(item, Val::Number(_)));
        if list.items.len() > LONGEST_CHOSEN && holds_numbers && !list.births.is_empty() {
            self.move_to_memory(list)?;
            return Ok(list.items[0].clone());
        }
        self.spend(list.items.len())?;
        let length = self.fixed(count);
        self.check_place(subscript, length);
        let mut member = list.items.last().cloned().unwrap_or(Val::Nil);
        for (position, item) in list.items.iter().enumerate().rev().skip(1) {
            let position = self.b.i64(position as i64);
            let here = self.b.eq(subscript.re, position);
            member = self.chosen(here, item, &member);
        }
        if matches!(member, Val::Broken(_)) && !list.items.iter().any(|item| matches!(item, Val::Broken(_))) {
            return self.refuse(format!(
                "the members of this Array differ in type or length, or are over {MOST_OPTIONS} objects, so it takes \
                 no computed subscript; put its numbers in a CArray"
            ));
        }
        Ok(self.also_missing(member, subscript.missing).kept().tested())
    }

    /// An Array in memory, made in `region`, whose members are like `sample`. It has a length, or room and a count.
    pub fn new_listed(
        &mut self,
        birth: Birthplace,
        (length, count): (Value, Option<Slot>),
        sample: &Val,
        region: RegionId,
    ) -> Flow<Rc<Array>> {
        let (mut lengths, mut sample) = (vec![length], sample.clone());
        while let Some(row) = self.row_length(&sample)? {
            if lengths.len() == limits::RANK {
                return self.refuse(format!("Arrays are nested more than {} deep", limits::RANK));
            }
            lengths.push(self.list_length(row)?);
            let first = Number::integer(self.b.i64(0));
            sample = self.abandoned(|this| this.member(&sample, &[first]))?;
        }
        let founder = self.founder(birth).filter(|_| count.is_none());
        let known = self.world.facts.listed.entry(founder.unwrap_or(birth)).or_default();
        let layout = match (*known, &sample) {
            (Some(layout), _) => layout,
            (None, Val::Unassigned) => Layout::plain(Element::I64),
            (None, Val::Nil) => Layout { nil: true, ..Layout::plain(Element::I64) },
            (None, _) => self.layout_holding(None, &sample, "an Array")?,
        };
        let Some(founder) = founder else { return self.listed(birth, layout, &lengths, count, region) };
        let here = self.b.switch_to(region);
        let row = self.pooled(founder, layout, lengths);
        self.b.switch_to(here);
        row
    }

    /// The memory of an Array, made in `region`.
    pub fn listed(
        &mut self,
        birth: Birthplace,
        layout: Layout,
        lengths: &[Value],
        count: Option<Slot>,
        region: RegionId,
    ) -> Flow<Rc<Array>> {
        let here = self.b.switch_to(region);
        let cells = layout.elements().map(|element| self.allocate(element, lengths, 0)).collect::<Flow<_>>()?;
        self.b.switch_to(here);
        Ok(Array::new("", Storage::Listed { cells, layout, birth, count }, lengths.len()))
    }

    /// Compiles something only to see what it gives.
    pub fn abandoned<T>(&mut self, compile: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (region, mark) = (self.b.new_region(), self.locals.mark());
        let here = self.b.switch_to(region);
        let compiled = compile(self);
        self.b.switch_to(here);
        self.locals.abandon(mark);
        compiled
    }

    fn row_length(&mut self, value: &Val) -> Flow<Option<Number>> {
        match value {
            Val::List(list) => Ok(Some(self.fixed(list.items.len() as i64))),
            Val::Array(array) if array.is_ruby() => self.length(array, 0).map(Some),
            _ => Ok(None),
        }
    }

    /// Gives a new Array in memory, or a row of one, its members.
    pub fn fill(&mut self, array: &Array, members: Val) -> Flow<()> {
        let (length, given) = (self.length(array, 0)?, self.row_length(&members)?);
        let agree = given.map(|given| self.b.eq(given.re, length.re));
        let Some(agree) = agree.filter(|&agree| self.b.integer(agree) != Some(0)) else {
            return self.refuse("the rows of an Array that is written have to be of one length");
        };
        self.check_early(agree, Fault::plain(FaultClass::Refused, "the rows of a local Array differ in length"), &[]);
        if let Val::List(list) = members {
            let items = Rc::try_unwrap(list).map_or_else(|shared| shared.items.clone(), |list| list.items);
            return (0..).zip(items).try_for_each(|(position, item)| {
                let position = Number::integer(self.b.i64(position));
                self.initialise(array, position, item)
            });
        }
        let start = self.b.i64(0);
        self.repeat(Repetition::counted(start, length.re), &mut |this, position| {
            let position = Number::integer(position.unwrap_or(start));
            this.member(&members, &[position]).and_then(|member| this.initialise(array, position, member))
        })
    }

    /// Stores the first value of a member, which may be a row if nothing else has that row.
    pub fn initialise(&mut self, array: &Array, position: Number, value: Val) -> Flow<()> {
        if array.row.len() + 1 == array.rank {
            return self.store_member(array, &[position], value);
        }
        if is_shared(&value) {
            return self.refuse(
                "the rows of an Array that is written have to be new; write `Array.new(n) { Array.new(m, 0.0) }`",
            );
        }
        self.fill(&Array { row: [&array.row[..], &[position]].concat(), ..array.clone() }, value)
    }

    pub fn store_member(&mut self, array: &Array, subscripts: &[Number], value: Val) -> Flow<()> {
        let Storage::Listed { layout, birth, .. } = array.storage else {
            return self.refuse("this Array is read only");
        };
        if subscripts.len() != 1 || array.row.len() + 1 != array.rank {
            return self.refuse(format!("`{0}` is written one number at a time, as in `{0}[i][j] = ...`", array.name));
        }
        let (value, known) = (self.assigned(value)?, self.world.facts.listed.get(&birth).copied().flatten());
        if self.world.pretends {
            return Ok(());
        }
        if known.is_some() || !matches!(value, Val::Nil) {
            let mut wider = self.layout_holding(known, &value, &array.name)?;
            wider.nil |= layout.nil;
            self.world.facts.listed.insert(birth, Some(wider));
            if wider != layout {
                (self.world.stale, self.world.pretends) = (true, known.is_none());
                return Ok(());
            }
        }
        let number = self.laid_out(&value, layout);
        self.write_member(array, subscripts, number)
    }

    /// Adds a member at the end of an Array whose length varies.
    pub fn append(&mut self, array: &Array, value: Val) -> Flow<()> {
        let Some(count) = array.count() else { return self.refuse("this Array cannot grow") };
        let (place, cells) = (self.counted(count)?, array.values()[0]);
        let room = self.b.dim(cells, 0);
        let (fits, excuse) = (self.b.lt(place.re, room), self.excuse(place.missing));
        let message = [
            "a local Array whose length varies holds at most ".into(),
            Piece::Value(Reading::Signed),
            " members".into(),
        ];
        self.b.check_present(fits, excuse, Fault::new(FaultClass::NoMemory, message), &[room]);
        self.initialise(array, Number::integer(place.re), value)
    }

    /// The room in an Array whose length varies.
    fn room(&mut self) -> Value {
        let is_function = self.entry.prototype().is_some();
        self.b.i64(if is_function { limits::FUNCTION_ARRAY_BYTES as i64 / 8 } else { limits::VARYING_MEMBERS })
    }

    fn new_count(&mut self) -> Slot {
        let zero = Number::integer(self.b.i64(0));
        self.locals.add("count", zero.into())
    }

    /// All the members of a sequence, as an Array.
    pub fn collect(&mut self, sequence: &Sequence) -> Flow<Val> {
        let (birth, is_filtered) = (self.birthplace(), sequence.is_filtered());
        let most = self.count(sequence)?;
        if !is_filtered && let Some(items) = self.unrolled(sequence, most)? {
            return self.list(items);
        }
        let is_bounded = most.missing.is_none() && !sequence.is_nested() && !self.world.facts.growing.contains(&birth);
        let bound = if is_bounded { self.hoisted(most.re) } else { None };
        let count = (is_filtered || bound.is_none()).then(|| self.new_count());
        let (length, region, mut array) = (bound.unwrap_or_else(|| self.room()), self.b.current(), None);
        self.walk_counting(sequence, count.as_slice(), &mut |this, item, pass| {
            let made = array.insert(this.new_listed(birth, (length, count), &item, region)?);
            // Nothing else has the new Array yet, so no stage can tell when it is written.
            let touches = this.touches.take();
            let stored = if count.is_some() { this.append(made, item) } else { this.initialise(made, pass, item) };
            this.touches = touches;
            stored
        })?;
        Ok(array.map_or(Val::tuple(Vec::new()), Val::Array))
    }

    /// Raises `IndexError` unless an Array has a member at a place.
    pub fn check_place(&mut self, place: Number, length: Number) {
        let missing = self.missing_of(&[place, length]);
        let (inside, excuse) = (self.b.lt_unsigned(place.re, length.re), self.excuse(missing));
        let number = || Piece::Value(Reading::Signed);
        let message = ["index ".into(), number(), " is outside an Array of ".into(), number()];
        self.b.check_present(inside, excuse, Fault::new(FaultClass::Index, message), &[place.re, length.re]);
    }
}

/// Whether anything else has a row.
fn is_shared(value: &Val) -> bool {
    match value {
        Val::List(list) => Rc::strong_count(list) > 1,
        Val::Array(array) => Rc::strong_count(array) > 1,
        _ => false,
    }
}

/// Makes a row that nothing else has a part of the Array around it, so that they go to memory as one.
fn adopt(item: &mut Val, birth: Birthplace) {
    if let Val::List(row) = item
        && let Some(row) = Rc::get_mut(row).filter(|row| !row.births.is_empty())
    {
        row.births = vec![birth];
        row.items.iter_mut().for_each(|item| adopt(item, birth));
    }
}

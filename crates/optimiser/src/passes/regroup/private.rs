//! The private copies of an accumulator: how one starts, takes a value, and joins the total.

use std::ops::ControlFlow;

use carray_jit_ir::{Binary, Builder, Cast, Element, Scalar, Value, Values};

use crate::analysis::reduction::{Accumulator, Kind};
use crate::passes::bounds::name_of;
use crate::passes::chains::IN_RANGE;
use crate::rewrite::Pass;

/// The stamp of a copy that has taken no value.
const NEVER: i64 = -1;

/// One place where an accumulator lives. All of it is new.
#[derive(Clone)]
pub struct Cell {
    pub kind: Kind,
    scalar: Scalar,
    array: Value,
    subscripts: Values,
    /// Where order matters: the array that says when each copy last changed, and the time now.
    stamp: Option<(Value, Value)>,
    /// The stamp records only changes, and not every store.
    stamps_changes: bool,
}

impl Cell {
    pub fn of(accumulator: &Accumulator, array: Value, subscripts: Values) -> Cell {
        Cell {
            kind: accumulator.kind,
            scalar: accumulator.scalar,
            array,
            subscripts,
            stamp: None,
            stamps_changes: false,
        }
    }

    /// A new cell for an accumulator that was carried in a register.
    pub fn holding(b: &mut Builder, accumulator: &Accumulator, value: Value) -> Cell {
        let cell = Cell::of(accumulator, b.local(Element::storing(accumulator.scalar), &[]), Values::new());
        cell.store(b, value);
        cell
    }

    /// The same cell, as an inner loop accumulates into it.
    pub fn reduced_as(self, kind: Kind) -> Cell {
        Cell { kind, ..self }
    }

    pub fn load(&self, b: &mut Builder) -> Value {
        b.load_with(IN_RANGE, self.array, &self.subscripts)[0]
    }

    pub fn store(&self, b: &mut Builder, value: Value) {
        if let Some((_, time)) = self.stamp {
            let mut time = b.cast(Cast::Signed, time, self.stamp_type());
            if self.stamps_changes {
                let (before, earlier) = (self.load(b), self.load_stamp(b));
                let changes = b.ne(value, before);
                time = b.select(changes, time, earlier);
            }
            self.store_stamp(b, time);
        }
        b.store_with(IN_RANGE, self.array, &self.subscripts, &[value]);
    }

    /// Copies the value and the stamp.
    pub fn copy_to(&self, b: &mut Builder, other: &Cell) {
        let (value, stamp) = (self.load(b), self.load_stamp(b));
        b.store_with(IN_RANGE, other.array, &other.subscripts, &[value]);
        other.store_stamp(b, stamp);
    }

    /// As wide as the value, so that the two share their lane masks.
    fn stamp_type(&self) -> Scalar {
        Scalar::integer_of(self.scalar.bytes().max(4))
    }

    /// A cell without stamps counts as set at time 0.
    fn load_stamp(&self, b: &mut Builder) -> Value {
        match self.stamp {
            Some((stamps, _)) => b.load_with(IN_RANGE, stamps, &self.subscripts)[0],
            None => b.int(self.stamp_type(), 0),
        }
    }

    fn store_stamp(&self, b: &mut Builder, time: Value) {
        self.stamp.iter().for_each(|&(stamps, _)| b.store_with(IN_RANGE, stamps, &self.subscripts, &[time]));
    }
}

/// An array of copies.
pub struct Copies {
    /// The first copy's cell, without its subscript.
    shape: Cell,
    /// The value that a copy starts from.
    start: Value,
}

impl Copies {
    /// `count` copies of `total`. They are `interleaved` if they take turns, and not runs of passes.
    pub fn new(b: &mut Builder, total: &Cell, count: i64, interleaved: bool) -> Copies {
        let start = match total.kind {
            Kind::Extreme { .. } | Kind::Follower(_) => total.load(b),
            Kind::Fold(Binary::And) => b.int(total.scalar, -1),
            Kind::Fold(_) if total.scalar.is_float() => b.float(total.scalar, -0.0),
            Kind::Fold(_) | Kind::Last { .. } => b.bits(total.scalar, 0),
        };
        // Of equal extremes the earliest stays, which shows in its followers, and between 0.0 and -0.0.
        let stamps_changes = interleaved
            && matches!(total.kind, Kind::Extreme { is_followed, .. } if is_followed || total.scalar.is_float());
        let has_stamps = stamps_changes || matches!(total.kind, Kind::Last { .. });
        Copies { shape: Copies::allocate(b, Cell { stamps_changes, ..total.clone() }, Some(count), has_stamps), start }
    }

    fn allocate(b: &mut Builder, like: Cell, count: Option<i64>, has_stamps: bool) -> Cell {
        let lengths: Values = count.into_iter().map(|count| b.i64(count)).collect();
        let array = b.local(Element::storing(like.scalar), &lengths);
        b.set_name(array, name_of(b, like.array));
        let stamp = has_stamps.then(|| (b.local(Element::storing(like.stamp_type()), &lengths), b.i64(0)));
        Cell { array, subscripts: Values::new(), stamp, ..like }
    }

    /// One copy, at a time that grows with the passes.
    pub fn at(&self, position: Value, time: Value) -> Cell {
        let stamp = self.shape.stamp.map(|(stamps, _)| (stamps, time));
        Cell { subscripts: Values::from_slice(&[position]), stamp, ..self.shape.clone() }
    }

    /// A cleared cell like one of the copies, in an array of its own.
    pub fn fresh_cell(&self, b: &mut Builder) -> Cell {
        let cell = Copies::allocate(b, self.shape.clone(), None, self.shape.stamp.is_some());
        self.clear(b, &cell);
        cell
    }

    pub fn clear(&self, b: &mut Builder, cell: &Cell) {
        let never = b.int(cell.stamp_type(), NEVER);
        b.store_with(IN_RANGE, cell.array, &cell.subscripts, &[self.start]);
        cell.store_stamp(b, never);
    }

    /// Joins the first `count` copies into `total`, in a loop with this `id`. Answers the position of the copy whose
    /// value an extreme took, or a negative one if it kept its own.
    pub fn join<'a>(&self, pass: &mut impl Pass<'a>, id: u32, count: Value, total: &Cell) -> Value {
        let b = &mut *pass.copier().b;
        let (zero, before) = (b.i64(0), [total.load(b), b.int(total.stamp_type(), NEVER), b.i64(-1)]);
        let joined = pass.repeat(id, 1, [zero, count], &before, |pass, position, so_far| {
            ControlFlow::Continue(self.join_one(pass.copier().b, &self.at(position, zero), so_far))
        });
        let b = &mut *pass.copier().b;
        let is_set = if matches!(total.kind, Kind::Last { .. }) { b.ge(joined[2], zero) } else { b.boolean(true) };
        b.when(is_set, |b| total.store(b, joined[0]));
        joined[2]
    }

    /// Gives `total` the value of the copy at `position`, unless that is negative.
    pub fn pick(&self, b: &mut Builder, position: Value, total: &Cell) {
        let zero = b.i64(0);
        let (is_picked, position) = (b.ge(position, zero), b.max(position, zero));
        b.when(is_picked, |b| {
            let value = self.at(position, zero).load(b);
            total.store(b, value);
        });
    }

    /// `so_far` is the value, the stamp and the position of the copy that stands.
    fn join_one(&self, b: &mut Builder, copy: &Cell, so_far: &[Value]) -> Values {
        let own = [copy.load(b), copy.load_stamp(b), copy.subscripts[0]];
        let wins = match copy.kind {
            Kind::Fold(op) => return Values::from_slice(&[b.binary(op, so_far[0], own[0]), so_far[1], so_far[2]]),
            Kind::Extreme { op, .. } => {
                let is_better = if op == Binary::Min { b.lt(own[0], so_far[0]) } else { b.gt(own[0], so_far[0]) };
                let ties = if copy.stamp.is_some() { b.eq(own[0], so_far[0]) } else { b.boolean(false) };
                let is_earlier = b.lt(own[1], so_far[1]);
                let wins_tie = b.and(ties, is_earlier);
                b.or(is_better, wins_tie)
            }
            Kind::Last { .. } | Kind::Follower(_) => {
                let least = b.with_int(Binary::Max, so_far[1], 0);
                b.ge(own[1], least)
            }
        };
        own.iter().zip(so_far).map(|(&own, &standing)| b.select(wins, own, standing)).collect()
    }
}

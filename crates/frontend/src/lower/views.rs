//! Parts of a CArray taken in the block, as in `grid[i, nil]` and `x[i - 2..i]`. They are the array's own cells.

use std::rc::Rc;

use carray_jit_ir::{Binary, Fault, FaultClass};

use super::number::Number;
use super::value::{Array, Range, Storage, Val};
use super::{Flow, Lower};

/// What a view takes of one axis of its array.
#[derive(Clone, Copy, Debug)]
pub enum Taken {
    One(Number),
    All,
    Run { start: Number, length: Number },
}

impl Taken {
    pub fn numbers(self) -> Vec<Number> {
        match self {
            Taken::One(place) => vec![place],
            Taken::All => Vec::new(),
            Taken::Run { start, length } => vec![start, length],
        }
    }
}

impl Lower<'_, '_> {
    pub fn view(&mut self, array: &Rc<Array>, keys: Vec<Val>) -> Flow<Val> {
        if keys.len() != array.rank {
            return self.refuse(format!(
                "`{}` has {} axes, and is given {} subscripts",
                array.name,
                array.rank,
                keys.len()
            ));
        }
        let mut axes = Vec::new();
        for (axis, key) in keys.into_iter().enumerate() {
            axes.push(match key {
                Val::Nil => Taken::All,
                Val::Range(range) => self.length(array, axis).and_then(|length| self.run_of(&range, length))?,
                key => Taken::One(self.integer(key, "a subscript")?),
            });
        }
        let rank = axes.iter().filter(|taken| !matches!(taken, Taken::One(_))).count();
        Ok(Val::Array(Array::new(array.name.clone(), Storage::View { whole: array.clone(), axes }, rank)))
    }

    fn run_of(&mut self, range: &Range, whole: Number) -> Flow<Taken> {
        let [start, stop] = self.bounds_in(range, whole)?;
        let (start, stop) = (start.unwrap_or(Number::integer(self.b.i64(0))), stop.unwrap_or(whole));
        let missing = self.missing_of(&[start, stop]);
        let (ordered, inside) = (self.b.le_unsigned(start.re, stop.re), self.b.le_unsigned(stop.re, whole.re));
        let (usable, excuse) = (self.b.and(ordered, inside), self.excuse(missing));
        let reason = format!("{} leaves its array, or runs backward", self.quoted());
        self.b.check_present(usable, excuse, Fault::plain(FaultClass::Index, &reason), &[]);
        Ok(Taken::Run { start, length: Number::integer(self.b.sub(stop.re, start.re)).missing_where(missing) })
    }

    /// Where a Range starts and stops among some places. A negative literal counts from the end.
    pub fn bounds_in(&mut self, range: &Range, length: Number) -> Flow<[Option<Number>; 2]> {
        let mut place = |end: Number, past: i64| -> Flow<Number> {
            let end = self.integer(end.into(), "a subscript")?;
            let from_end = end.origin.literal && self.b.integer(end.re).is_some_and(|end| end < 0);
            let position = if from_end { self.b.add(end.re, length.re) } else { end.re };
            Ok(Number::integer(self.b.with_int(Binary::Add, position, past)).missing_where(end.missing))
        };
        let start = range.from.map(|from| place(from, 0)).transpose()?;
        Ok([start, range.to.map(|to| place(to, i64::from(!range.exclusive))).transpose()?])
    }

    pub fn view_length(&mut self, whole: &Array, axes: &[Taken], axis: usize) -> Flow<Number> {
        match axes.iter().enumerate().filter(|(_, taken)| !matches!(taken, Taken::One(_))).nth(axis) {
            Some((_, &Taken::Run { length, .. })) => Ok(length),
            Some((axis, _)) => self.length(whole, axis),
            None => self.refuse(format!("this part of `{}` has no axis {axis}", whole.name)),
        }
    }

    /// The subscripts in the whole array of a cell of a view.
    pub fn whole_subscripts(&mut self, view: &Array, axes: &[Taken], subscripts: &[Number]) -> Flow<Vec<Number>> {
        if subscripts.len() != view.rank {
            return self.refuse(format!("this part of `{}` has {} axes", view.name, view.rank));
        }
        let mut given = subscripts.iter().copied();
        let mut subscript = |&taken: &Taken| {
            let place = if let Taken::One(place) = taken { place } else { given.next()? };
            let Taken::Run { start, length } = taken else { return Some(place) };
            let from_end = place.origin.literal && self.b.integer(place.re).is_some_and(|place| place < 0);
            let place = Number { re: if from_end { self.b.add(place.re, length.re) } else { place.re }, ..place };
            self.check_place(place, length);
            Some(Number::integer(self.b.add(start.re, place.re)).missing_where(self.missing_of(&[start, place])))
        };
        Ok(axes.iter().filter_map(&mut subscript).collect())
    }
}

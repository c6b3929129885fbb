//! The keys of `[]` and `[]=`: which cell or which view they name.

use carray_jit::ir::Element;

use magnus::{Error, RArray, Symbol, Value, prelude::*};
use smallvec::SmallVec;

use super::cells::{Cell, Layout, Number, Pick, Run, Slice, View, reserve};
use super::errors::{Result, argument_error, index_error, ruby};
use super::object::Array;
use super::values::{fixnum, integer, items};
use crate::vm;

/// The cell that Integers name.
#[derive(Clone, Copy)]
pub struct Subscripts<'a>(&'a [Value]);

impl<'a> Subscripts<'a> {
    /// `None` if the keys name a view, or are wrong in some way that [`select`] reports.
    #[inline]
    pub fn of(array: Array, keys: &'a [Value]) -> Result<Option<Subscripts<'a>>> {
        if array.is_scalar() {
            return match keys {
                [] => Ok(Some(Subscripts(keys))),
                [key] if fixnum(*key) == Some(0) => Ok(Some(Subscripts(keys))),
                _ => Err(argument_error("a CScalar takes no index, or 0")),
            };
        }
        let within =
            |key: Value, length: usize| fixnum(key).is_some_and(|at| (-(length as i64)..length as i64).contains(&at));
        let named = match keys {
            [key] => within(*key, array.count()),
            _ => keys.len() == array.shape().len() && keys.iter().zip(array.shape()).all(|(&key, &n)| within(key, n)),
        };
        Ok(named.then_some(Subscripts(keys)))
    }

    #[inline]
    pub fn locate(self, layout: &Layout) -> isize {
        let index = |key: Value, length: usize| {
            let index = fixnum(key).unwrap_or_default() as isize;
            if index < 0 { index + length as isize } else { index }
        };
        match self.0 {
            [key] if layout.shape.len() > 1 => layout.locate(index(*key, layout.count())),
            keys => {
                keys.iter().zip(layout.axes()).fold(layout.offset, |at, (&key, (n, step))| at + index(key, n) * step)
            }
        }
    }
}

/// The view that the keys name. If they are all Integers it has one cell.
pub fn select(view: &View, keys: &[Value]) -> Result<View> {
    let rank = view.shape().len();
    match *keys {
        [] => return Ok(view.clone()),
        [key] if !is_new_axis(key) => match Array::of(key) {
            Some(key) => return gather(view, key),
            None if rank > 1 => return select(&view.flattened()?, keys),
            None => {}
        },
        _ => {}
    }
    let given = keys.iter().filter(|&&key| !is_new_axis(key)).count();
    if given != rank {
        return Err(index_error(format!("an array of rank {rank} takes {rank} keys, or a flat one, not {given}")));
    }
    let (mut slices, mut lists) = (SmallVec::<[Slice; 4]>::new(), Vec::new());
    let mut axes = view.shape().iter().map(|&length| Axis { length: length as i128 });
    for &key in keys {
        let Some(axis) = (!is_new_axis(key)).then(|| axes.next()).flatten() else {
            slices.push(Slice::NewAxis);
            continue;
        };
        if let Some(key) = Array::of(key) {
            lists.push((slices.iter().filter(|slice| !matches!(slice, Slice::At(_))).count(), axis.grid_line(key)?));
            slices.push(Slice::Along(axis.whole()));
        } else {
            slices.push(axis.slice(key)?);
        }
    }
    if slices.iter().all(|slice| matches!(slice, Slice::At(_))) {
        slices.push(Slice::NewAxis);
    }
    grid(view.sliced(&slices)?, lists)
}

fn grid(view: View, lists: Vec<(usize, Vec<isize>)>) -> Result<View> {
    if lists.is_empty() {
        return Ok(view);
    }
    let mut picks: Vec<Pick> = view.shape().iter().map(|_| Pick::Shifted(0)).collect();
    for (axis, list) in lists {
        picks[axis] = Pick::Listed(list);
    }
    view.selected(picks, Some(Cell::default()))
}

fn gather(view: &View, key: Array) -> Result<View> {
    let (count, boolean) = (view.count(), key.element() == Element::Bool);
    if boolean && key.count() != count {
        return Err(argument_error(format!("a boolean key needs the array's {count} cells, not {}", key.count())));
    }
    let gathered = grid(view.flattened()?, vec![(0, Axis { length: count as i128 }.listed(key)?)])?;
    if boolean { Ok(gathered) } else { gathered.reshaped(key.shape()) }
}

fn is_new_axis(key: Value) -> bool {
    Symbol::from_value(key).is_some_and(|symbol| symbol.name().is_ok_and(|name| name == "_"))
}

fn wrong_kind(key: Value) -> Error {
    index_error(format!("{} is not a key of an array", key.inspect()))
}

/// The ends of a Range or of a stepped one.
struct Span {
    first: Option<i128>,
    last: Option<i128>,
    exclusive: bool,
    step: Option<i128>,
}

impl Span {
    fn of(key: Value) -> Result<Span> {
        if key.is_nil() {
            return Ok(Span { first: None, last: None, exclusive: false, step: None });
        }
        let parts = vm::sequence(key)?.ok_or_else(|| wrong_kind(key))?;
        let end = |end: Value| vm::present(end).map(|end| integer(end).ok_or_else(|| wrong_kind(key))).transpose();
        let step = if key.is_kind_of(ruby().class_range()) { None } else { end(parts.step)? };
        Ok(Span { first: end(parts.begin)?, last: end(parts.end)?, exclusive: parts.exclusive, step })
    }
}

#[derive(Clone, Copy)]
struct Axis {
    length: i128,
}

impl Axis {
    fn whole(self) -> Run {
        Run::consecutive(0, self.length as usize)
    }

    fn absolute(self, index: i128) -> i128 {
        if index < 0 { index + self.length } else { index }
    }

    fn outside(self, index: i128) -> Error {
        index_error(format!("index {index} is outside an axis of {} cells", self.length))
    }

    fn within(self, index: i128) -> Result<i128> {
        if (0..self.length).contains(&index) { Ok(index) } else { Err(self.outside(index)) }
    }

    fn index(self, index: i128) -> Result<i128> {
        self.within(self.absolute(index)).map_err(|_| self.outside(index))
    }

    fn slice(self, key: Value) -> Result<Slice> {
        if let Some(index) = integer(key) {
            return Ok(Slice::At(self.index(index)? as usize));
        }
        let Some(list) = RArray::from_value(key) else { return self.span(Span::of(key)?).map(Slice::Along) };
        let parts: SmallVec<[Value; 4]> = items(list).take(4).collect();
        let number = |part| integer(part).ok_or_else(|| wrong_kind(key));
        let run = match (&parts[..], parts.first().copied().and_then(integer)) {
            ([_], Some(start)) => self.counted(start, 1, 1),
            ([_, count], Some(start)) => self.counted(start, number(*count)?, 1),
            ([_, count, step], Some(start)) => self.counted(start, number(*count)?, number(*step)?),
            ([span], None) => self.span(Span::of(*span)?),
            ([span, step], None) => self.span(Span { step: Some(number(*step)?), ..Span::of(*span)? }),
            _ => Err(wrong_kind(key)),
        };
        run.map(Slice::Along)
    }

    fn counted(self, start: i128, count: i128, step: i128) -> Result<Run> {
        self.run(self.absolute(start), count, nonzero(step)?)
    }

    fn run(self, start: i128, count: i128, step: i128) -> Result<Run> {
        match count {
            ..0 => Err(index_error(format!("a key cannot select {count} cells"))),
            0 if start == self.length => Ok(Run::consecutive(0, 0)),
            0 => self.within(start).map(|_| Run::consecutive(0, 0)),
            _ => {
                self.within(start).and(self.within(start + (count - 1) * step))?;
                Ok(Run {
                    start: start as isize,
                    step: if count == 1 { 1 } else { step as isize },
                    count: count as usize,
                })
            }
        }
    }

    fn span(self, span: Span) -> Result<Run> {
        let step = span.step.map(nonzero).transpose()?;
        let [low, high] = if step.is_some_and(|step| step < 0) { [self.length - 1, 0] } else { [0, self.length - 1] };
        let first = span.first.map_or(low, |first| self.absolute(first));
        let end = span.last.map(|last| self.absolute(last));
        if self.length == 0
            && [span.first, span.last].iter().all(|end| matches!(end, None | Some(-1 | 0)))
            && (span.exclusive || span.last != Some(0))
        {
            return Ok(self.whole());
        }
        let last = match end {
            None if first == self.length => return self.run(first, 0, 1),
            Some(end) if span.exclusive && end == first => return self.run(first, 0, 1),
            None => high,
            Some(end) if span.exclusive => end - (end - first).signum(),
            Some(end) => end,
        };
        self.within(first).and(self.within(last))?;
        let direction = (end.unwrap_or(last) - first).signum();
        let step = step.unwrap_or(if direction < 0 { -1 } else { 1 });
        self.run(first, if direction * step < 0 { 0 } else { (last - first) / step + 1 }, step)
    }

    fn grid_line(self, key: Array) -> Result<Vec<isize>> {
        if key.shape().len() != 1 || (key.element() == Element::Bool && key.count() as i128 != self.length) {
            return Err(index_error("an array key on an axis has one axis, and a boolean one is as long as that axis"));
        }
        self.listed(key)
    }

    /// The indices that an integer array holds, or at which a boolean one is true.
    fn listed(self, key: Array) -> Result<Vec<isize>> {
        if key.element() == Element::Bool {
            return key.nonzero_positions();
        }
        if !key.element().is_integer() {
            return Err(index_error(format!("an array key is of integers or booleans, not {}", key.element().name())));
        }
        let mut list = Vec::new();
        reserve(&mut list, key.count())?;
        key.each(|cell| match cell {
            Some(Number::Integer(index)) => self.index(index).map(|index| list.push(index as isize)),
            _ => Err(argument_error("an integer key cannot have missing cells")),
        })?;
        Ok(list)
    }
}

fn nonzero(step: i128) -> Result<i128> {
    if step == 0 { Err(argument_error("a step cannot be 0")) } else { Ok(step) }
}

//! A Ruby Array of numbers, or a rectangular nest of them, as a table that a kernel reads.

use carray_jit::frontend::{Datum, Part, TableKind, limits};
use magnus::{RArray, Value, prelude::*};
use smallvec::SmallVec;

use crate::numbers;
use crate::vm::{self, Result, Type};

/// Rows may be shared, so a small nest can stand for more cells than any memory holds.
const MOST_CELLS: usize = 1 << 32;

pub struct Table {
    root: RArray,
    pub shape: SmallVec<[usize; 4]>,
}

impl Table {
    /// The shape is that of the first member at each depth. `None` if it is past the limits.
    pub fn new(root: RArray) -> Option<Table> {
        let rows = std::iter::successors(Some(root), |&row| RArray::from_value(vm::item(row, 0)));
        let shape: SmallVec<[usize; 4]> = rows.take(limits::RANK + 1).map(RArray::len).collect();
        let cells = shape.iter().try_fold(1usize, |cells, &length| cells.checked_mul(length.max(1)))?;
        (shape.len() <= limits::RANK && cells <= MOST_CELLS).then_some(Table { root, shape })
    }

    /// `None` if the nest is ragged, or holds anything that a table cannot.
    pub fn kind(&self) -> Result<Option<TableKind>> {
        let mut kind = None;
        let whole = visit(self.root.as_value(), &self.shape, &mut |member| {
            let joined = kind_of(member).and_then(|own| join(kind.unwrap_or(own), own));
            kind = joined;
            Ok(joined.is_some())
        })?;
        Ok(whole.then(|| kind.unwrap_or(TableKind::Integer)))
    }

    /// One part of every member, in row-major order, a word to each.
    pub fn words(&self, part: Part) -> Result<Vec<u64>> {
        let cells = self.shape.iter().product();
        let mut words = Vec::new();
        words.try_reserve_exact(cells).map_err(|_| crate::errors::no_memory("a captured Array"))?;
        visit(self.root.as_value(), &self.shape, &mut |member| {
            words.push(part.bits(numbers::datum(member)?.unwrap_or(Datum::Nil)));
            Ok(true)
        })?;
        // Another thread may have changed the Array since its shape was taken.
        words.resize(cells, 0);
        Ok(words)
    }
}

/// Answers whether the nest had the shape, and `member` accepted every one.
fn visit(object: Value, shape: &[usize], member: &mut impl FnMut(Value) -> Result<bool>) -> Result<bool> {
    let Some((&length, inner)) = shape.split_first() else { return member(object) };
    let Some(row) = RArray::from_value(object).filter(|row| row.len() == length) else { return Ok(false) };
    for position in 0..length {
        let item = vm::item(row, position);
        if !(if inner.is_empty() { member(item)? } else { visit(item, inner, member)? }) {
            return Ok(false);
        }
    }
    Ok(true)
}

#[inline]
fn kind_of(member: Value) -> Option<TableKind> {
    match vm::type_of(member) {
        Type::RUBY_T_TRUE | Type::RUBY_T_FALSE => Some(TableKind::Boolean),
        Type::RUBY_T_FLOAT => Some(TableKind::Real),
        Type::RUBY_T_COMPLEX => Some(TableKind::Complex),
        _ => vm::integer(member).filter(|&number| i64::try_from(number).is_ok()).map(|_| TableKind::Integer),
    }
}

#[inline]
fn join(one: TableKind, other: TableKind) -> Option<TableKind> {
    match (one, other) {
        _ if one == other => Some(one),
        (TableKind::Boolean, _) | (_, TableKind::Boolean) => None,
        (TableKind::Complex, _) | (_, TableKind::Complex) => Some(TableKind::Complex),
        _ => Some(TableKind::Mixed),
    }
}

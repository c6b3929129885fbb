//! The cells whose contents are in registers at a point of the new function.

use carray_jit_ir::{Function, Value, Values};

use crate::analysis::aliasing::Aliasing;
use crate::analysis::linear::{Linear, Subscripts, are_apart};

/// Only the latest cells are remembered, which keeps each lookup short.
const MOST: usize = 80;

#[derive(Clone, Default)]
pub struct KnownCells(Vec<(Value, Subscripts, Values)>);

impl KnownCells {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, array: Value, cell: &[Linear]) -> Option<&Values> {
        self.0.iter().rev().find(|known| known.0 == array && known.1[..] == *cell).map(|known| &known.2)
    }

    /// Gives a known cell new contents, and answers whether it was known.
    pub fn replace(&mut self, array: Value, cell: &[Linear], parts: &[Value]) -> bool {
        let known = self.0.iter_mut().find(|known| known.0 == array && known.1[..] == *cell);
        known.map(|known| known.2 = Values::from_slice(parts)).is_some()
    }

    pub fn learn(&mut self, array: Value, cell: Subscripts, parts: Values) {
        if self.0.len() == MOST {
            self.0.drain(..MOST / 4);
        }
        self.0.push((array, cell, parts));
    }

    /// Forgets what a store to `cell`, or to any cell, of `array` may change.
    pub fn forget(&mut self, function: &Function, aliasing: &Aliasing, array: Value, cell: Option<&[Linear]>) {
        self.0.retain(|(other, other_cell, _)| {
            !aliasing.overlap(function, array, *other)
                && (*other != array || cell.is_some_and(|cell| are_apart(cell, other_cell)))
        });
    }
}

//! What memory an array may touch.

use magnus::prelude::*;

use super::{Array, Place, Probed};
use crate::vm::{self, Result, id};

pub enum Reach<'a> {
    Own(&'a Array),
    /// A view that no strides describe may show any cell of its root.
    Root(Box<Array>),
    /// Its root is no entity either.
    Anywhere,
}

impl Array {
    pub fn reach(&self) -> Result<Reach<'_>> {
        if self.is_in_place() {
            return Ok(Reach::Own(self));
        }
        let root = vm::call(self.object, id!("root_array"), &[])?;
        if !vm::call(root, id!("entity?"), &[])?.to_bool() {
            return Ok(Reach::Anywhere);
        }
        Ok(match Array::probe(root)? {
            Probed::Array(root) if root.is_in_place() => Reach::Root(Box::new(root)),
            _ => Reach::Anywhere,
        })
    }
}

impl Reach<'_> {
    /// Addresses are compared and not objects, since two roots may share memory and a mask may be an operand.
    pub fn overlaps(&self, other: &Reach) -> bool {
        match (self.array(), other.array()) {
            (Some(one), Some(other)) => {
                one.planes().any(|plane| other.planes().any(|theirs| plane.raw().overlaps(&theirs.raw())))
            }
            (Some(known), None) | (None, Some(known)) => known.planes().next().is_some(),
            (None, None) => true,
        }
    }

    fn array(&self) -> Option<&Array> {
        match self {
            Reach::Own(array) => Some(array),
            Reach::Root(root) => Some(root),
            Reach::Anywhere => None,
        }
    }
}

impl Array {
    /// The cells and the mask that it has in place.
    pub(super) fn planes(&self) -> impl Iterator<Item = &super::Strided> {
        (self.place == Place::Lent).then_some(&self.cells).into_iter().chain(self.mask.as_deref())
    }
}

//! The loops of an element-wise call: as few and as long as the strides allow, in the order of memory.

use std::cmp::Reverse;

use super::Kernel;
use crate::array::stretch;
use crate::{Error, MAX_RANK, RawArray};

/// The loops over the shape to which the walked operands broadcast, the outermost first. There is at least one.
pub(super) struct Walk {
    rank: usize,
    lengths: [usize; MAX_RANK],
    /// Each loop steps as the innermost of the axes that it stands for.
    axes: [u8; MAX_RANK],
}

impl Default for Walk {
    /// One pass.
    #[inline]
    fn default() -> Walk {
        Walk { rank: 1, lengths: [1; MAX_RANK], axes: std::array::from_fn(|axis| axis as u8) }
    }
}

impl Walk {
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lengths[..self.rank].contains(&0)
    }

    /// The length of one of the loops, and an operand's stride along it.
    #[inline]
    pub fn step(&self, position: usize, operand: &RawArray) -> (usize, isize) {
        (self.lengths[position], stride(operand, self.axes[position]))
    }
}

/// An operand's stride along an axis of the joint shape: 0 where it is stretched.
#[inline]
fn stride(operand: &RawArray, axis: u8) -> isize {
    let axis = usize::from(axis);
    if operand.lengths.get(axis).is_some_and(|&length| length != 1) { operand.strides[axis] } else { 0 }
}

impl Kernel {
    /// Gives a walk of one pass a loop for each axis of the joint shape, which a written operand has to have already.
    #[inline]
    pub(super) fn broadcast(&self, walk: &mut Walk, operands: &[RawArray]) -> Result<(), Error> {
        let mut shapes = self.walked.iter().map(|&slot| operands[slot].lengths).filter(|shape| !shape.is_empty());
        let Some(first) = shapes.next() else { return Ok(()) };
        walk.rank = first.len();
        let joint = &mut walk.lengths[..first.len()];
        stretch(joint, first)?;
        shapes.try_for_each(|shape| stretch(joint, shape))?;
        let is_stretched = |&&slot: &&usize| {
            let length = |axis| operands[slot].lengths.get(axis).unwrap_or(&1);
            self.function.operands[slot].walked && joint.iter().enumerate().any(|(axis, joint)| joint != length(axis))
        };
        self.written.iter().find(is_stretched).map_or(Ok(()), |&slot| Err(self.stretched(slot, operands, joint)))
    }

    #[cold]
    fn stretched(&self, slot: usize, operands: &[RawArray], joint: &[usize]) -> Error {
        let (name, own) = (&self.function.operands[slot].name, operands[slot].lengths);
        Error::refused(format!(
            "`{name}` has the shape {own:?}, so an expression of the shape {joint:?} cannot write it"
        ))
    }

    /// Reorders and merges the loops. `may_reorder` says that no written operand overlaps another.
    #[inline]
    pub(super) fn arrange(&self, walk: &mut Walk, operands: &[RawArray], may_reorder: bool) {
        if walk.rank > 1 {
            if may_reorder && self.is_order_free {
                self.follow_memory(walk, operands);
            }
            self.merge(walk, operands);
        }
    }

    fn follow_memory(&self, walk: &mut Walk, operands: &[RawArray]) {
        let reach = |&axis: &u8| {
            let strides = self.walked.iter().chain(&self.written).map(|&slot| stride(&operands[slot], axis));
            Reverse(strides.fold(0, |sum: usize, stride| sum.saturating_add(stride.unsigned_abs())))
        };
        let shows_a_cell_twice = |&slot: &usize| operands[slot].layout().overlaps_itself();
        let (shape, axes) = (walk.lengths, &mut walk.axes[..walk.rank]);
        if !axes.is_sorted_by_key(reach) && !self.written.iter().any(shows_a_cell_twice) {
            axes.sort_by_key(reach);
            walk.lengths.iter_mut().zip(axes).for_each(|(length, axis)| *length = shape[usize::from(*axis)]);
        }
    }

    /// Drops the loops of one pass, and joins each that continues the one around it.
    fn merge(&self, walk: &mut Walk, operands: &[RawArray]) {
        let mut last = 0;
        for position in 1..walk.rank {
            let (length, axis) = (walk.lengths[position], walk.axes[position]);
            if length == 1 {
                continue;
            }
            let continues = |&slot: &usize| {
                stride(&operands[slot], axis).checked_mul(length as isize) == Some(walk.step(last, &operands[slot]).1)
            };
            let joined = (walk.lengths[last] as isize).checked_mul(length as isize);
            let joined = joined.filter(|_| walk.lengths[last] == 1 || self.walked.iter().all(continues));
            last += usize::from(joined.is_none());
            (walk.lengths[last], walk.axes[last]) = (joined.map_or(length, |joined| joined as usize), axis);
        }
        walk.rank = last + 1;
    }
}

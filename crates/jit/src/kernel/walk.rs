//! The loops of an element-wise call: as few and as long as the strides allow, in the order of memory.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Kernel;
use crate::RawArray;

/// One loop. It steps as the innermost of the axes that it stands for.
#[derive(Clone, Copy)]
struct Run {
    length: usize,
    axis: usize,
}

/// The loops over a shape, the outermost first. There is at least one.
pub(super) struct Walk(SmallVec<[Run; 4]>);

impl Walk {
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|run| run.length)
    }

    pub fn strides(&self, operand: &RawArray) -> impl Iterator<Item = isize> {
        self.0.iter().map(|run| stride(operand, run.axis))
    }
}

/// An operand's stride along an axis of the joint shape: 0 where it is stretched.
#[inline]
fn stride(operand: &RawArray, axis: usize) -> isize {
    if operand.lengths.get(axis).is_some_and(|&length| length != 1) { operand.strides[axis] } else { 0 }
}

impl Kernel {
    /// `may_reorder` says that no written operand overlaps another.
    #[inline]
    pub(super) fn walk(&self, shape: &[usize], operands: &[RawArray], may_reorder: bool) -> Walk {
        let mut runs = SmallVec::new();
        for (axis, &length) in shape.iter().enumerate().filter(|&(_, &length)| length != 1) {
            runs.push(Run { length, axis });
        }
        match runs.len() {
            0 => runs.push(Run { length: 1, axis: 0 }),
            1 => {}
            _ => {
                if may_reorder && self.is_order_free {
                    self.follow_memory(&mut runs, operands);
                }
                self.merge(&mut runs, operands);
            }
        }
        Walk(runs)
    }

    fn follow_memory(&self, runs: &mut [Run], operands: &[RawArray]) {
        let reach = |run: &Run| {
            let strides = self.walked.iter().chain(&self.written).map(|&slot| stride(&operands[slot], run.axis));
            Reverse(strides.fold(0, |sum: usize, stride| sum.saturating_add(stride.unsigned_abs())))
        };
        let shows_a_cell_twice = |&slot: &usize| operands[slot].layout().overlaps_itself();
        if !runs.is_sorted_by_key(reach) && !self.written.iter().any(shows_a_cell_twice) {
            runs.sort_by_key(reach);
        }
    }

    fn merge(&self, runs: &mut SmallVec<[Run; 4]>, operands: &[RawArray]) {
        runs.dedup_by(|inner, outer| {
            let continues = |&slot: &usize| {
                let across = stride(&operands[slot], inner.axis).checked_mul(inner.length as isize);
                across == Some(stride(&operands[slot], outer.axis))
            };
            let length = (outer.length as isize).checked_mul(inner.length as isize);
            let length = length.filter(|_| self.walked.iter().all(continues));
            length.map(|length| *outer = Run { length: length as usize, axis: inner.axis }).is_some()
        });
    }
}

//! Which cell of its parent each cell of a gather, a grid, a shift or a roll shows.

use super::{Layout, Places, Run};
use crate::embedded::errors::Result;

/// In place of a position: the cell shows nothing.
const GAP: isize = -1;

/// How the indices along one axis reach the parent's.
pub enum Pick {
    /// Indices that are within the parent's axis.
    Listed(Vec<isize>),
    /// Index `i` shows `i - count`, if there is one. The count is at most the length, either way.
    Shifted(isize),
    /// Index `i` shows `i - count`, around the end. The count is within the axis.
    Rolled(isize),
}

struct Axis {
    pick: Pick,
    length: usize,
    /// Between the parent's flat positions.
    stride: isize,
}

impl Axis {
    fn index(&self, index: usize) -> Option<isize> {
        let length = self.length as isize;
        match self.pick {
            Pick::Listed(ref list) => Some(list[index]),
            Pick::Shifted(count) => Some(index as isize - count).filter(|index| (0..length).contains(index)),
            Pick::Rolled(count) => Some((index as isize - count).rem_euclid(length)),
        }
    }

    /// How many indices from this one on are all gaps or show consecutive cells.
    fn stretch(&self, index: usize) -> usize {
        let turn = match self.pick {
            Pick::Listed(_) => index + 1,
            Pick::Shifted(count) if count < 0 => self.length - count.unsigned_abs(),
            Pick::Shifted(count) | Pick::Rolled(count) => count as usize,
        };
        if index < turn { turn - index } else { self.length - index }
    }
}

pub struct Selection {
    axes: Vec<Axis>,
}

/// Is told the index and the count of each piece, and the parent's positions unless the piece is a gap.
pub type Visit<'a> = dyn FnMut(usize, usize, Option<Places>) -> Result<()> + 'a;

impl Selection {
    /// A pick for each axis of the parent.
    pub fn new(parent: &[usize], picks: Vec<Pick>) -> Selection {
        let layout = Layout::row_major(parent, 1);
        let axis = |(pick, (length, stride))| {
            let length = if let Pick::Listed(list) = &pick { list.len() } else { length };
            Axis { pick, length, stride }
        };
        Selection { axes: picks.into_iter().zip(layout.axes()).map(axis).collect() }
    }

    pub fn shape(&self) -> super::Shape {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    /// The count along each axis, if it is a shift.
    pub fn shifts(&self) -> Option<Vec<isize>> {
        self.axes.iter().map(|axis| if let Pick::Shifted(count) = axis.pick { Some(count) } else { None }).collect()
    }

    fn locate(axes: &[Axis], position: usize) -> Option<isize> {
        let (mut rest, mut place) = (position, 0);
        for axis in axes.iter().rev() {
            place += axis.index(rest % axis.length)? * axis.stride;
            rest /= axis.length;
        }
        Some(place)
    }

    /// Turns flat positions into the parent's, in order.
    pub fn translate(&self, positions: Places, visit: &mut Visit) -> Result<()> {
        match (positions, self.axes.split_last()) {
            (Places::Run(run), Some((last, outer))) if run.step == 1 => {
                run.rows(last.length).try_for_each(|(first, at, count)| {
                    let row = Selection::locate(outer, at as usize / last.length);
                    let indices = Run::consecutive(at as usize % last.length, count);
                    Selection::translate_row(last, row, indices, &mut |index, count, places| {
                        visit(first + index, count, places)
                    })
                })
            }
            _ => positions.map_batches(
                |at| Selection::locate(&self.axes, at as usize).unwrap_or(GAP),
                |mut first, list| {
                    for piece in list.chunk_by(|&a, &b| (a == GAP) == (b == GAP)) {
                        visit(first, piece.len(), (piece[0] != GAP).then_some(Places::List(piece)))?;
                        first += piece.len();
                    }
                    Ok(())
                },
            ),
        }
    }

    fn translate_row(axis: &Axis, row: Option<isize>, indices: Run, visit: &mut Visit) -> Result<()> {
        let Some(row) = row else { return visit(0, indices.count, None) };
        if let Pick::Listed(list) = &axis.pick {
            let picked = Places::List(&list[indices.start as usize..][..indices.count]);
            return picked.map_batches(|at| row + at, |first, list| visit(first, list.len(), Some(Places::List(list))));
        }
        let mut done = 0;
        while done < indices.count {
            let index = indices.start as usize + done;
            let count = axis.stretch(index).min(indices.count - done);
            visit(done, count, axis.index(index).map(|at| Places::consecutive((row + at) as usize, count)))?;
            done += count;
        }
        Ok(())
    }
}

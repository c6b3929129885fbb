//! Folds over a whole array or along some of its axes.

use carray_jit::Memory;
use carray_jit::expression::Fold;
use carray_jit::ir::Element;

use super::Source;
use crate::embedded::cells::{Number, Run, Shape, Slice, Start, View};
use crate::embedded::errors::{Result, data_type_error};
use crate::fuse::supervised;

/// A whole array is folded in blocks of this many cells, which threads share, and their results are joined in order.
const BLOCK: usize = 8192;

/// A new entity for the results of folding `cells`.
fn results(fold: Fold, cells: &View, shape: &[usize]) -> Result<View> {
    let element = fold.result(cells.element());
    let element = element.ok_or_else(|| data_type_error(format!("{} arrays have no order", cells.element().name())))?;
    let out = View::entity(element, shape, Start::Unspecified)?;
    if matches!(fold, Fold::Extreme(_)) && (cells.existing_mask().is_some() || cells.count() == 0) {
        out.made_mask()?;
    }
    Ok(out)
}

/// Folds the last axis. `out` has the other axes, or one cell if there are none.
fn fold_rows(fold: Fold, cells: &View, out: &View) -> Result<()> {
    let source = Source::of(cells)?;
    let cells = source.view().unwrap_or(cells).raw(Memory::Shared);
    let mut out = out.raw(Memory::Fresh);
    if cells.values.lengths.len() == 1 {
        out = out.single();
    }
    // SAFETY: the views keep their memory alive, and `out` is new.
    supervised(|options, host| unsafe { fold.run(cells, out, options, host) })
}

/// Booleans are ordered as the bytes that they are.
fn orderable(fold: Fold, cells: &View) -> View {
    let mut cells = cells.clone();
    if matches!(fold, Fold::Extreme(_)) && cells.element() == Element::Bool {
        cells.values.element = Element::U8;
    }
    cells
}

fn retyped(fold: Fold, cells: &View, mut out: View) -> View {
    if matches!(fold, Fold::Extreme(_)) {
        out.values.element = cells.element();
    }
    out
}

pub fn fold_all(fold: Fold, cells: &View) -> Result<Option<Number>> {
    let (mut flat, mut last_fold) = (orderable(fold, cells).flattened()?, fold);
    let (blocks, rest) = (cells.count() / BLOCK, cells.count() % BLOCK);
    if cells.count() > BLOCK {
        let part = |view: &View, first, count| view.sliced(&[Slice::Along(Run::consecutive(first, count))]);
        let partial = results(fold, &flat, &[cells.count().div_ceil(BLOCK)])?;
        fold_rows(fold, &part(&flat, 0, blocks * BLOCK)?.reshaped(&[blocks, BLOCK])?, &part(&partial, 0, blocks)?)?;
        if rest > 0 {
            fold_rows(fold, &part(&flat, blocks * BLOCK, rest)?, &part(&partial, blocks, 1)?)?;
        }
        (flat, last_fold) = (partial, fold.joining());
    }
    let out = results(last_fold, &flat, &[1])?;
    fold_rows(last_fold, &flat, &out)?;
    retyped(fold, cells, out).first()
}

/// Folds the axes in `folded`, which leave at least one other.
pub fn fold_axes(fold: Fold, cells: &View, folded: &[usize]) -> Result<View> {
    let shape = cells.shape();
    let (along, kept): (Shape, Shape) = (0..shape.len()).partition(|axis| folded.contains(axis));
    let lengths = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).collect::<Shape>();
    let rows = [&lengths(&kept)[..], &[lengths(&along).iter().product()]].concat();
    let turned = orderable(fold, cells).transposed(&[kept.clone(), along].concat())?.reshaped(&rows)?;
    let out = results(fold, &turned, &lengths(&kept))?;
    fold_rows(fold, &turned, &out).map(|()| retyped(fold, cells, out))
}

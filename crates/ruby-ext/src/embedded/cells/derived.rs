//! Cells that no strides can place: each access goes on to another plane, and costs the cells that it reaches.

use std::ops::Range;
use std::sync::Arc;

use carray_jit::ir::Element;
use smallvec::{SmallVec, smallvec};

use super::number::{conversion_can_fail, convert_cells};
use super::selection::Selection;
use super::{Cell, Places, Plane, Run, Transfer, View};
use crate::embedded::errors::{Result, argument_error};

/// How many derived views may lie on top of each other. An access recurses through them, perhaps on a Fiber's stack.
const MAX_DEPTH: usize = 100;
/// An expression takes as much stack as this many views.
const EXPRESSION_DEPTH: usize = 3;
/// Views of expressions within expressions multiply: this many may be computed for one read.
const MAX_EXPRESSIONS: usize = 10_000;

type Scratch = SmallVec<[u8; 32]>;

/// Where the cells of a view with another width lie in its parent's packed bytes.
#[derive(Clone, Copy)]
pub struct Overlay {
    pub offset: usize,
    pub width: usize,
    pub parent_width: usize,
}

impl Overlay {
    fn start(self, position: isize) -> usize {
        self.offset + position as usize * self.width
    }

    /// The parent's cells under `count` cells from `position`.
    fn covered(self, position: isize, count: usize) -> Range<usize> {
        let start = self.start(position);
        start / self.parent_width..(start + count * self.width).div_ceil(self.parent_width)
    }
}

/// What an access has to go through.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    depth: usize,
    expressions: usize,
}

impl Nesting {
    /// That of reading both.
    pub fn beside(self, other: Nesting) -> Nesting {
        Nesting { depth: self.depth.max(other.depth), expressions: self.expressions + other.expressions }
    }
}

/// Cells that are computed at each read.
pub trait Computed: Send + Sync {
    /// That of its operands.
    fn nesting(&self) -> Nesting;
    fn is_masked(&self) -> bool;
    /// A new flat entity with the cells at some positions.
    fn compute(&self, positions: Places) -> Result<View>;
}

pub enum Derivation {
    /// The parent's cells in row-major order.
    Flat(Plane),
    /// Some of the parent's cells, with `fill` in the gaps.
    Selected { parent: Plane, selection: Arc<Selection>, fill: Cell },
    /// The parent's cells as another type. One that is hidden by `mask` need not fit.
    Converted { parent: Plane, mask: Option<Plane>, element: Element },
    /// The parent's bytes.
    Bytes(Plane, Overlay),
    /// The mask of `Bytes`: a cell is missing if any under it is.
    Cover(Plane, Overlay),
    /// The values of an expression, or its mask. Nothing writes them.
    Computed { source: Arc<dyn Computed>, is_mask: bool },
}

impl Derivation {
    fn parent(&self) -> Option<&Plane> {
        match self {
            Derivation::Flat(parent) | Derivation::Bytes(parent, _) | Derivation::Cover(parent, _) => Some(parent),
            Derivation::Selected { parent, .. } | Derivation::Converted { parent, .. } => Some(parent),
            Derivation::Computed { .. } => None,
        }
    }

    fn nesting(&self) -> Nesting {
        if let Derivation::Computed { source, .. } = self {
            let Nesting { depth, expressions } = source.nesting();
            return Nesting { depth: depth + EXPRESSION_DEPTH, expressions: expressions + 1 };
        }
        let under = self.parent().map(Plane::nesting).unwrap_or_default();
        Nesting { depth: under.depth + 1, ..under }
    }
}

pub struct Derived {
    pub derivation: Derivation,
    pub nesting: Nesting,
    /// Whether a write can meet a conversion that fails.
    pub needs_check: bool,
}

impl Derived {
    pub fn new(derivation: Derivation) -> Result<Derived> {
        let nesting = derivation.nesting();
        if nesting.depth > MAX_DEPTH || nesting.expressions > MAX_EXPRESSIONS {
            return Err(argument_error(
                "too many gathers, shifts, conversions or expressions lie on top of each other: `copy` one of them",
            ));
        }
        let converts = match &derivation {
            Derivation::Converted { parent, element, .. } => conversion_can_fail(*element, parent.element),
            _ => false,
        };
        Ok(Derived {
            needs_check: converts || derivation.parent().is_some_and(Plane::needs_check),
            derivation,
            nesting,
        })
    }

    pub fn parent(&self) -> Option<&Plane> {
        self.derivation.parent()
    }

    /// Whether a mask has come to be.
    pub fn exists(&self) -> bool {
        match &self.derivation {
            Derivation::Selected { fill, .. } if fill[0] != 0 => true,
            Derivation::Computed { source, .. } => source.is_masked(),
            _ => self.parent().is_some_and(Plane::exists),
        }
    }

    pub fn transfer(&self, positions: Places, width: usize, mut transfer: Transfer) -> Result<()> {
        match &self.derivation {
            Derivation::Flat(parent) => parent.transfer(positions, transfer),
            Derivation::Computed { source, is_mask } => {
                let Transfer::Read(cells) = transfer else { return Ok(()) };
                let computed = source.compute(positions)?;
                computed.mask.as_ref().filter(|_| *is_mask).unwrap_or(&computed.values).read(0, cells)
            }
            Derivation::Selected { parent, selection, fill } => selection.translate(
                positions,
                &mut |first, count, places| match (places, transfer.part(first, count, width)) {
                    (Some(places), part) => parent.transfer(places, part),
                    (None, Transfer::Read(cells)) => {
                        cells.chunks_exact_mut(width).for_each(|cell| cell.copy_from_slice(&fill[..width]));
                        Ok(())
                    }
                    (None, _) => Ok(()),
                },
            ),
            Derivation::Converted { parent, mask, element } => {
                convert(parent, mask.as_ref(), *element, positions, transfer)
            }
            Derivation::Bytes(parent, overlay) => match positions {
                Places::Run(Run { start, step: 1, count }) => move_bytes(parent, *overlay, start, count, transfer),
                _ => (0..positions.count()).try_for_each(|index| {
                    move_bytes(parent, *overlay, positions.at(index), 1, transfer.part(index, 1, width))
                }),
            },
            Derivation::Cover(parent, overlay) => (0..positions.count()).try_for_each(|index| {
                move_flag(parent, overlay.covered(positions.at(index), 1), transfer.part(index, 1, 1))
            }),
        }
    }
}

fn convert(
    parent: &Plane,
    mask: Option<&Plane>,
    element: Element,
    positions: Places,
    transfer: Transfer,
) -> Result<()> {
    let mut theirs: Scratch = smallvec![0; positions.count() * parent.element.bytes()];
    let (mine, strict) = match transfer {
        Transfer::Write(mine) => (mine, false),
        Transfer::Check(mine) => (mine, true),
        Transfer::Read(mine) => {
            parent.transfer(positions, Transfer::Read(&mut theirs))?;
            return convert_cells((parent.element, &theirs), (element, mine), &mut |index, number| {
                let mut hidden = [0];
                mask.map_or(Ok(()), |mask| mask.read(positions.at(index) as usize, &mut hidden))?;
                if hidden == [0] { Err(number.inconvertible(element)) } else { Ok(()) }
            });
        }
    };
    convert_cells((element, mine), (parent.element, &mut theirs), &mut |_, number| {
        if strict { Err(number.inconvertible(parent.element)) } else { Ok(()) }
    })?;
    parent.transfer(positions, transfer.like(&mut theirs))
}

fn move_bytes(parent: &Plane, overlay: Overlay, position: isize, count: usize, transfer: Transfer) -> Result<()> {
    let covered = overlay.covered(position, count);
    let mut theirs: Scratch = smallvec![0; covered.len() * overlay.parent_width];
    parent.read(covered.start, &mut theirs)?;
    let shared = &mut theirs[overlay.start(position) % overlay.parent_width..][..count * overlay.width];
    match transfer {
        Transfer::Read(mine) => {
            mine.copy_from_slice(shared);
            Ok(())
        }
        Transfer::Write(mine) | Transfer::Check(mine) => {
            shared.copy_from_slice(mine);
            parent.transfer(Places::consecutive(covered.start, covered.len()), transfer.like(&mut theirs))
        }
    }
}

fn move_flag(parent: &Plane, covered: Range<usize>, transfer: Transfer) -> Result<()> {
    let mut flags = Cell::default();
    match transfer {
        Transfer::Read(flag) => {
            parent.read(covered.start, &mut flags[..covered.len()])?;
            flag[0] = u8::from(flags != Cell::default());
            Ok(())
        }
        Transfer::Write(flag) => parent.write(covered.start, &[flag[0]; 16][..covered.len()]),
        Transfer::Check(_) => Ok(()),
    }
}

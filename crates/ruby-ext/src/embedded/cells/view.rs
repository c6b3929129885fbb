//! An array's two planes, and the ways to look at them.

use std::sync::{Arc, OnceLock};

use carray_jit::ir::Element;

use super::buffer::{Buffer, Start};
use super::derived::{Computed, Derivation, Nesting, Overlay};
use super::plane::{Root, Store};
use super::selection::Selection;
use super::{Cell, Layout, Number, Pick, Plane, Run, cell_count, common_shape, show_shape};
use crate::embedded::errors::{Result, argument_error, type_error};

/// What a key does to an axis, with indices that are within it.
#[derive(Clone, Copy)]
pub enum Slice {
    /// Drops the axis.
    At(usize),
    Along(Run),
    /// Adds an axis of one cell, and uses none.
    NewAxis,
}

#[derive(Clone)]
pub struct View {
    pub values: Plane,
    /// `None` for `value` and `mask` and their views, which never have one.
    pub mask: Option<Plane>,
}

impl View {
    #[inline]
    pub fn entity(element: Element, shape: &[usize], start: Start) -> Result<View> {
        let values = Buffer::new(cell_count(shape, element)? * element.bytes(), start)?;
        Ok(View::rooted(values, element, Layout::row_major(shape, element.bytes())))
    }

    /// An entity over another object's memory.
    ///
    /// # Safety
    /// The layout's cells, counted from `first`, must stay allocated while any view of them is used.
    pub unsafe fn lent(first: *mut u8, element: Element, layout: Layout) -> View {
        View::rooted(Buffer::lent(first), element, layout)
    }

    #[inline]
    fn rooted(values: Buffer, element: Element, layout: Layout) -> View {
        let root = Arc::new(Root { values, mask: OnceLock::new(), cells: layout.count() });
        let flags = Layout::row_major(&layout.shape, 1);
        let mask = Plane { store: Store::Mask(root.clone()), element: Element::Bool, layout: flags };
        View { values: Plane { store: Store::Values(root), element, layout }, mask: Some(mask) }
    }

    pub fn computed(source: Arc<dyn Computed>, element: Element, shape: &[usize]) -> Result<View> {
        let plane =
            |is_mask, element| Plane::derived(Derivation::Computed { source: source.clone(), is_mask }, element, shape);
        Ok(View { values: plane(false, element)?, mask: Some(plane(true, Element::Bool)?) })
    }

    /// A new entity whose only cell is this one.
    pub fn single(element: Element, cell: Option<Number>) -> Result<View> {
        let view = View::entity(element, &[1], Start::Zeroed)?;
        view.set(|_| 0, cell).map(|()| view)
    }

    /// Takes away the mask of an entity that nothing else has seen.
    pub fn without_mask(self) -> View {
        let View { values: Plane { store, element, layout }, mask } = self;
        drop(mask);
        let Store::Values(root) = store else { unreachable!("an entity") };
        View::rooted(Arc::into_inner(root).expect("a new entity").values, element, layout)
    }

    /// A view of one plane, which has no mask.
    pub fn bare(plane: &Plane) -> View {
        View { values: plane.clone(), mask: None }
    }

    #[inline]
    pub fn element(&self) -> Element {
        self.values.element
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.values.layout.shape
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.values.layout.count()
    }

    /// The mask, once there is one.
    #[inline]
    pub fn existing_mask(&self) -> Option<&Plane> {
        self.mask.as_ref().filter(|mask| mask.exists())
    }

    pub fn nesting(&self) -> Nesting {
        self.values.nesting()
    }

    /// If this is a whole shift: its counts, and its fill unless that is missing.
    pub fn shift(&self) -> Option<(Vec<isize>, Option<Cell>)> {
        let selected = |plane: &Plane| match &plane.as_derived()?.derivation {
            Derivation::Selected { selection, fill, .. } => Some((selection.shifts()?, *fill)),
            _ => None,
        };
        let hides = self.mask.as_ref().and_then(selected).is_some_and(|(_, fill)| fill[0] != 0);
        selected(&self.values).map(|(counts, fill)| (counts, (!hides).then_some(fill)))
    }

    fn possible_mask(&self) -> Result<&Plane> {
        self.mask.as_ref().ok_or_else(|| type_error("the `value` or `mask` of an array cannot have a mask of its own"))
    }

    /// The mask, which the root gets if it has none.
    pub fn made_mask(&self) -> Result<&Plane> {
        let mask = self.possible_mask()?;
        mask.make().map(|()| mask)
    }

    fn map(&self, change: impl Fn(&Plane) -> Result<Plane>) -> Result<View> {
        Ok(View { values: change(&self.values)?, mask: self.mask.as_ref().map(change).transpose()? })
    }

    fn relaid(&self, change: impl Fn(&Layout) -> Layout) -> Result<View> {
        let view = self.map(|plane| Ok(plane.with(change(&plane.layout))))?;
        cell_count(view.shape(), view.element()).map(|_| view)
    }

    /// `slices` uses up every axis.
    pub fn sliced(&self, slices: &[Slice]) -> Result<View> {
        self.relaid(|layout| {
            let (mut strides, mut offset) = (layout.strides.iter(), layout.offset);
            let mut enter = |index: isize| strides.next().inspect(|&stride| offset += index * stride).map_or(0, |&s| s);
            let axes = slices.iter().filter_map(|&slice| match slice {
                Slice::NewAxis => Some((1, 0)),
                Slice::At(index) => {
                    enter(index as isize);
                    None
                }
                Slice::Along(run) => Some((run.count, enter(run.start) * run.step)),
            });
            let sliced = Layout::of(0, axes);
            Layout { offset, ..sliced }
        })
    }

    /// `order` names each axis once.
    pub fn transposed(&self, order: &[usize]) -> Result<View> {
        self.relaid(|layout| {
            Layout::of(layout.offset, order.iter().map(|&axis| (layout.shape[axis], layout.strides[axis])))
        })
    }

    pub fn reversed(&self) -> Result<View> {
        let backwards = |&count: &usize| Slice::Along(Run { start: count.saturating_sub(1) as isize, step: -1, count });
        self.sliced(&self.shape().iter().map(backwards).collect::<Vec<_>>())
    }

    pub fn stretched(&self, shape: &[usize]) -> Result<View> {
        if common_shape(self.shape(), shape)?[..] != *shape {
            let (mine, wanted) = (show_shape(self.shape()), show_shape(shape));
            return Err(argument_error(format!("the shape {mine} does not stretch to {wanted}")));
        }
        self.relaid(|layout| {
            let axes = layout.axes().zip(shape).map(|((was, stride), &now)| (now, if was == now { stride } else { 0 }));
            Layout::of(layout.offset, axes)
        })
    }

    /// A view of one cell, shown everywhere in a shape of any rank.
    pub fn repeated(&self, shape: &[usize]) -> Result<View> {
        self.relaid(|layout| Layout::of(layout.offset, shape.iter().map(|&length| (length, 0))))
    }

    pub fn reshaped(&self, shape: &[usize]) -> Result<View> {
        if cell_count(shape, self.element())? != self.count() {
            return Err(argument_error(format!("{} cells cannot take the shape {}", self.count(), show_shape(shape))));
        }
        self.map(|plane| plane.reshaped(shape))
    }

    pub fn flattened(&self) -> Result<View> {
        self.reshaped(&[self.count()])
    }

    /// A pick for each axis. Gaps show `fill`, or are missing if there is none.
    pub fn selected(&self, picks: Vec<Pick>, fill: Option<Cell>) -> Result<View> {
        if fill.is_none() {
            self.possible_mask()?;
        }
        let selection = Arc::new(Selection::new(self.shape(), picks));
        let shape = selection.shape();
        cell_count(&shape, self.element())?;
        let select = |parent: &Plane, fill| {
            let derivation = Derivation::Selected { parent: parent.clone(), selection: selection.clone(), fill };
            Plane::derived(derivation, parent.element, &shape)
        };
        let mask = self.mask.as_ref().map(|mask| select(mask, [fill.is_none().into(); 16])).transpose()?;
        Ok(View { values: select(&self.values, fill.unwrap_or_default())?, mask })
    }

    pub fn converted(&self, element: Element) -> Result<View> {
        cell_count(self.shape(), element)?;
        let derivation = Derivation::Converted { parent: self.values.clone(), mask: self.mask.clone(), element };
        Ok(View { values: Plane::derived(derivation, element, self.shape())?, mask: self.mask.clone() })
    }

    /// The same bytes as another type and shape, from the cell at flat position `first`.
    pub fn referred(&self, element: Element, shape: &[usize], first: usize) -> Result<View> {
        let (count, width, parent_width) = (cell_count(shape, element)?, element.bytes(), self.element().bytes());
        if self.count().checked_sub(first).is_none_or(|left| count * width > left * parent_width) {
            let (wanted, bytes) = (count * width, self.count() * parent_width);
            return Err(argument_error(format!("{wanted} bytes from cell {first} are more than the array's {bytes}")));
        }
        if width == parent_width {
            let mut view = self.flattened()?.sliced(&[Slice::Along(Run::consecutive(first, count))])?;
            view = if count == self.count() { self.reshaped(shape)? } else { view.reshaped(shape)? };
            view.values.element = element;
            return Ok(view);
        }
        let overlay = Overlay { offset: first * parent_width, width, parent_width };
        let values = if self.values.packed().is_some() {
            let offset = self.values.layout.offset + overlay.offset as isize;
            Plane { element, ..self.values.with(Layout { offset, ..Layout::row_major(shape, width) }) }
        } else {
            Plane::derived(Derivation::Bytes(self.values.clone(), overlay), element, shape)?
        };
        let cover = |mask: &Plane| Plane::derived(Derivation::Cover(mask.clone(), overlay), Element::Bool, shape);
        Ok(View { values, mask: self.mask.as_ref().map(cover).transpose()? })
    }

    /// The real (0) or imaginary (1) parts of complex cells.
    pub fn part(&self, which: usize) -> Result<View> {
        let element = Element::storing(self.element().scalar());
        let width = element.bytes();
        let values = if self.values.as_derived().is_some() {
            let overlay = Overlay { offset: 0, width, parent_width: 2 * width };
            let parts = Plane::derived(Derivation::Bytes(self.values.clone(), overlay), element, self.shape())?;
            parts.with(Layout { offset: which as isize, ..Layout::row_major(self.shape(), 2) })
        } else {
            let offset = self.values.layout.offset + (which * width) as isize;
            Plane { element, ..self.values.with(Layout { offset, ..self.values.layout.clone() }) }
        };
        Ok(View { values, mask: self.mask.clone() })
    }
}

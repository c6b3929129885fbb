//! Cells of arrays. A subscript says how long an array has to be, and one is found or made to fit.

use carray_jit::frontend::Entry;
use carray_jit::ir::Element;

use super::style::Feature::*;
use super::{Index, Writer};
use crate::program::{Array, Fill, Kind, Layout, Length, Node, Root};

const TABLE_LENGTHS: &[usize] = &[1, 3, 8, 13, 16];
const MOST_CELLS: usize = 600_000;

#[derive(Clone, PartialEq)]
pub(super) enum Use {
    Input,
    /// It is written at these subscripts, which no two cells share.
    Output(String),
    /// An element-wise pass reads it, or writes it.
    Walked {
        is_written: bool,
    },
    Other,
}

/// One subscript, and the length that it needs.
pub(super) type Subscript = (Node, Length);

/// A cell that can be read or assigned.
pub(super) struct Cell {
    /// Of the kind `Fixed`.
    pub place: Node,
    pub element: Element,
}

pub(super) fn fixed(text: impl AsRef<str>) -> Node {
    Node::leaf(Kind::Fixed, text)
}

impl Writer {
    pub(super) fn fill(&mut self) -> Fill {
        let n = self.program.sizes[0] as u32;
        let awkward = if self.style.has(AwkwardValues) { self.pick(&[0, n + 1, n / 3 + 1, 30, 4]) } else { 0 };
        Fill { seed: self.random.u64(..), awkward, is_rich: self.one_in(3) }
    }

    pub(super) fn new_array(&mut self, stem: &str, element: Element, lengths: Vec<Length>, using: Use) -> usize {
        let mut layout = Layout::CONTIGUOUS;
        let mut root = Root { guarded_below: self.one_in(3), ..Root::plain(element, Some(self.fill())) };
        root.fill.iter_mut().for_each(|fill| fill.is_rich |= !element.is_integer() && fill.seed % 2 == 0);
        if self.sometimes(Masks, 2) {
            root.mask = Some(self.pick(&[0, 3, 8, 100]));
        }
        if self.sometimes(Views, 2) {
            let step = self.pick(&[1, 1, -1, -1, 2, 2, 3, 4, -2, 11]);
            layout = Layout { shift: 0, step, gap: self.pick(&[0, 0, 1, 5]), is_transposed: self.one_in(3) };
            root.slack = self.pick(&[0, 0, 0, 1, 3]);
        }
        let alike: Vec<_> = (0..self.uses.len()).filter(|&other| self.element_of(other) == element).collect();
        let shared =
            self.pick_any(&alike).filter(|&other| self.uses[other] != Use::Other && self.sometimes(Overlap, 2));
        let position = match shared {
            Some(other) => {
                let base = if self.one_in(4) { layout } else { self.program.arrays[other].layout };
                layout = Layout { shift: self.pick(&[0, 0, 1, 1, 2, 7, 40]), ..base };
                self.program.arrays[other].root
            }
            None => {
                self.program.roots.push(root);
                self.program.roots.len() - 1
            }
        };
        let name = self.name(stem);
        self.program.arrays.push(Array { name, root: position, lengths, layout });
        self.uses.push(using);
        self.uses.len() - 1
    }

    pub(super) fn element_of(&self, array: usize) -> Element {
        self.program.roots[self.program.arrays[array].root].element
    }

    /// An array of one of some types, with room for these lengths. It is often one that the program has already.
    fn array(&mut self, elements: &[Element], lengths: Vec<Length>, using: Use) -> usize {
        let is_walked = matches!(using, Use::Walked { .. });
        let is_free = |other: &Use| matches!(other, Use::Input | Use::Output(_));
        let may_share = |other: &Use| match (other, &using) {
            (Use::Walked { is_written }, Use::Walked { is_written: writes }) => *is_written || !writes,
            _ => {
                *other == using || (self.style.has(Dependence) && is_free(other) && !is_walked && self.shape.is_empty())
            }
        };
        let fits = |&array: &usize| {
            let own = &self.program.arrays[array].lengths;
            let has_room =
                own.len() == lengths.len() && own.iter().zip(&lengths).all(|(own, &length)| own.covers(length));
            (has_room || is_walked) && elements.contains(&self.element_of(array)) && may_share(&self.uses[array])
        };
        let fitting: Vec<_> = (0..self.uses.len()).filter(fits).collect();
        let is_written = matches!(using, Use::Output(_) | Use::Walked { is_written: true });
        // A store that is overwritten tests nothing.
        let is_new =
            if is_written && self.scope.depth == 0 { !self.one_in(5) } else { fitting.len() < 3 && self.one_in(3) };
        self.pick_any(&fitting).filter(|_| !is_new).unwrap_or_else(|| {
            let element = self.pick(elements);
            self.new_array(if is_written { "out" } else { "x" }, element, lengths, using)
        })
    }

    pub(super) fn subscripted(&mut self, elements: &[Element], subscripts: Vec<Subscript>, using: Use) -> Cell {
        let (subscripts, lengths): (Vec<_>, Vec<_>) = subscripts.into_iter().unzip();
        let array = self.array(elements, lengths, using);
        let holes: Vec<_> = (0..subscripts.len()).map(|position| format!("${position}")).collect();
        let text = format!("{}[{}]", self.program.arrays[array].name, holes.join(", "));
        Cell { place: Node::new(Kind::Fixed, text, subscripts), element: self.element_of(array) }
    }

    pub(super) fn walked(&mut self, elements: &[Element], is_written: bool) -> Cell {
        let mut lengths = self.shape.clone();
        if !is_written && !self.uses.is_empty() && self.is_element_wise() && self.sometimes(Views, 4) {
            let axis = self.random.usize(..lengths.len());
            lengths[axis] = Length::fixed(1);
        }
        let array = self.array(elements, lengths, Use::Walked { is_written });
        let name = &self.program.arrays[array].name;
        Cell { place: fixed(name).in_ruby(format!("{name}.cell[*at]")), element: self.element_of(array) }
    }

    fn is_element_wise(&self) -> bool {
        matches!(self.program.entry, Entry::Each | Entry::Map)
    }

    /// A cell that is read as `kind`.
    pub(super) fn input(&mut self, kind: Kind) -> Cell {
        if let Some(cell) = self.window(kind) {
            return cell;
        }
        if !self.shape.is_empty() && (self.scope.indices.is_empty() || self.one_in(2)) && !self.sometimes(Gathers, 6) {
            return self.walked(kind.elements(), false);
        }
        if self.is_indexed().is_some() && !self.program.extents.is_empty() && self.one_in(25) {
            return self.output(kind.elements());
        }
        let subscripts = if self.one_in(30) { Vec::new() } else { self.free_subscripts() };
        self.subscripted(kind.elements(), subscripts, Use::Input)
    }

    /// A cell that this pass may write.
    pub(super) fn output(&mut self, elements: &[Element]) -> Cell {
        if !self.shape.is_empty() {
            return self.walked(elements, true);
        }
        let mut indices = self.scope.indices.clone();
        let kept = self.program.extents.len() + usize::from(!self.one_in(3));
        indices.truncate(kept);
        let mut subscripts: Vec<_> = indices.iter().map(|index| (fixed(&index.name), index.length)).collect();
        if self.sometimes(Dependence, 2) {
            subscripts = self.free_subscripts();
        } else if self.one_in(10) {
            subscripts[0] = self.along(&indices[0]);
        } else if subscripts.len() < 3 && self.one_in(8) {
            subscripts.push((fixed(self.random.usize(..3).to_string()), Length::fixed(3)));
        }
        let own: Vec<_> = subscripts.iter().map(|subscript| subscript.0.kernel_text()).collect();
        self.subscripted(elements, subscripts, Use::Output(own.join(", ")))
    }

    fn window(&mut self, kind: Kind) -> Option<Cell> {
        let Entry::Stencil { windows, .. } = self.program.entry else { return None };
        let fitting: Vec<_> =
            (0..windows.into()).filter(|&array| kind.elements().contains(&self.element_of(array))).collect();
        let array = self.pick_any(&fitting).filter(|_| !self.one_in(8))?;
        let offsets: Vec<_> =
            (0..self.shape.len()).map(|_| self.pick(&[0, 0, 0, 1, -1, 1, -1, 2, -3]).to_string()).collect();
        let place = fixed(format!("{}[{}]", self.program.arrays[array].name, offsets.join(", ")));
        Some(Cell { place, element: self.element_of(array) })
    }

    /// Subscripts over some of the indices in scope.
    fn free_subscripts(&mut self) -> Vec<Subscript> {
        let mut indices = self.scope.indices.clone();
        while indices.len() > 2 || (indices.len() == 2 && self.one_in(3)) {
            indices.remove(self.random.usize(..indices.len()));
        }
        let cells = indices.iter().map(|index| 2 * index.length.at(self.program.sizes)).product::<usize>();
        if indices.is_empty() || cells > MOST_CELLS || self.sometimes(Gathers, 4) {
            return vec![self.computed_subscript()];
        }
        if let [first, second] = &indices[..]
            && self.one_in(6)
        {
            return vec![(fixed(format!("{} + {}", first.name, second.name)), first.length.plus(second.length))];
        }
        let mut subscripts: Vec<_> = indices.iter().map(|index| self.along(index)).collect();
        if self.one_in(10) {
            subscripts.push((fixed(self.random.usize(..3).to_string()), Length::fixed(3)));
        }
        if self.one_in(6) {
            subscripts.reverse();
        }
        subscripts
    }

    fn along(&mut self, Index { name, low, length }: &Index) -> Subscript {
        let (end, ahead) = (length.text(), self.random.usize(1..4));
        match self.random.u8(..20) {
            0 | 1 => (fixed(format!("{name} + {ahead}")), length.plus(Length::fixed(ahead))),
            2..=5 if *low > 0 => (fixed(format!("{name} - {}", ahead.min(*low))), *length),
            6 => (fixed(format!("{end} - 1 - {name}")), *length),
            7 => (fixed(format!("2 * {name} + {}", ahead % 2)), length.plus(*length)),
            8 if self.style.has(Gathers) => {
                let forms = [
                    format!("[{name} + {ahead}, {end} - 1].min"),
                    format!("[{name} - {ahead}, 0].max"),
                    format!("({name} + {ahead}) % {end}"),
                    format!("{name} / 2"),
                ];
                (fixed(self.pick(&forms)), *length)
            }
            9 if self.style.has(Failure) && self.one_in(3) => (fixed(format!("{ahead} + {name}")), *length),
            _ => (fixed(name), *length),
        }
    }

    pub(super) fn computed_subscript(&mut self) -> Subscript {
        let length = self.pick(TABLE_LENGTHS);
        (self.position_within(length), Length::fixed(length))
    }

    /// A subscript that the data decides. Where the program may fail, it may miss.
    pub(super) fn position_within(&mut self, length: usize) -> Node {
        let value = self.nested(|writer| {
            if writer.scope.depth > 5 { writer.number(Kind::Integer) } else { writer.expression(Kind::Integer, 1) }
        });
        let text = if length > 12 && self.sometimes(Failure, 2) { "$0.abs".into() } else { format!("$0 % {length}") };
        Node::new(Kind::Fixed, &text, [value]).in_ruby(format!("i64({text})"))
    }

    /// `a[i] == UNDEF`, or its opposite.
    pub(super) fn is_missing(cell: &Cell, operator: &str) -> Node {
        Node::new(Kind::Boolean, format!("$0 {operator} UNDEF"), [cell.place.clone().probing()])
    }
}

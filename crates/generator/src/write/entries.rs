//! The entry points, each with the block that it takes.

use carray_jit::frontend::{Border, Entry, StencilOutput, Step};

use super::cells::Use;
use super::style::Feature::*;
use super::{Index, Writer};
use crate::program::{Extent, Kind, Length, Node};

impl Writer {
    pub(super) fn entry(&mut self) {
        self.program.block.body = self.choose(&[
            (&[], 13, |writer| Some(writer.jit_for())),
            (&[Tiles], 40, |writer| Some(writer.jit_for())),
            (&[Reductions], 40, |writer| Some(writer.jit_for())),
            (&[], 2, |writer| Some(writer.jit_init())),
            (&[], 2, |writer| Some(writer.element_wise(Entry::Each))),
            (&[], 2, |writer| Some(writer.element_wise(Entry::Map))),
            (&[], 2, |writer| Some(writer.jit_stencil())),
            (&[], 1, Writer::jit_contract),
        ]);
    }

    fn outer_shape(&mut self) -> Vec<Length> {
        let shape = self.weighted(&[
            (&[], 12, &[Length::N][..]),
            (&[], 3, &[Length::N, Length::M]),
            (&[], 3, &[Length::M, Length::N]),
            (&[Tiles], 60, &[Length::N, Length::M]),
            (&[Reductions], 40, &[Length::N]),
            (&[Loops], 2, &[Length::M]),
            (&[Loops], 1, const { &[Length::fixed(1)] }),
            (&[], 1, const { &[Length::fixed(2), Length::M, Length::N] }),
        ]);
        self.scope.passes = shape.iter().map(|length| length.at(self.program.sizes).max(1)).product();
        shape.into()
    }

    fn add_extent(&mut self, extent: Extent) {
        let name = ["i", "j", "h"][self.program.extents.len()].to_string();
        self.program.block.parameters.push(name.clone());
        self.program.extents.push(extent);
        self.scope.indices.push(Index { name, low: extent.low, length: extent.length });
    }

    fn jit_for(&mut self) -> Node {
        for length in self.outer_shape() {
            let (low, step) = (self.pick(&[0, 0, 0, 1, 1, 3]), self.pick(&[1, 1, 1, 1, 1, 1, 1, 1, -1, 2, -3]));
            self.add_extent(Extent { low, length, step });
        }
        let class = |extent: &Extent| match extent.step {
            1 => Step::Up,
            -1 => Step::Down,
            _ => Step::Other,
        };
        let steps = self.program.extents.iter().map(class).collect();
        self.program.entry = Entry::For { steps, reassociate: self.style.has(Reassociation) };
        self.statements_that_store()
    }

    fn opening(&mut self) -> Node {
        let first = match () {
            () if self.style.has(Tiles) => self.fold(),
            () if self.style.has(Reductions) => self.assign_variable(),
            () => (!self.one_in(3)).then(|| self.new_local()),
        };
        let first = Node::lines(Vec::from_iter(first));
        Node::lines([first, self.statements(&[0, 1, 1, 2, 2, 3, 4, 6])])
    }

    fn statements_that_store(&mut self) -> Node {
        let mut statements = vec![self.opening()];
        statements.extend(self.store());
        for local in self.scope.locals.clone().iter().rev().take(3) {
            statements.push(self.store_local(local));
        }
        Node::lines(statements)
    }

    fn statements_with_value(&mut self, kind: Kind) -> Node {
        let (opening, mut value) = (self.opening(), self.value(kind));
        for local in self.scope.locals.iter().rev().filter(|local| local.kind == kind).take(2) {
            value = Node::new(kind, "$0 + $1", [Node::leaf(kind, &local.name), value]);
        }
        Node::new(Kind::Fixed, "$0$1\n", [opening, value])
    }

    fn give(&mut self, stem: &str, kind: Kind, lengths: Vec<Length>, is_written: bool) -> String {
        let elements = if is_written { self.destinations(kind) } else { kind.elements() };
        let element = self.pick(elements);
        let array = self.new_array(stem, element, lengths, Use::Other);
        self.program.given.push(array);
        self.program.arrays[array].name.clone()
    }

    fn jit_init(&mut self) -> Node {
        let (shape, kind) = (self.outer_shape(), self.kind());
        shape.iter().for_each(|&length| self.add_extent(Extent { low: 0, length, step: 1 }));
        self.program.entry = Entry::Init { reassociate: self.style.has(Reassociation) };
        self.give("receiver", kind, shape, true);
        self.statements_with_value(kind)
    }

    fn element_wise(&mut self, entry: Entry) -> Node {
        (self.shape, self.program.entry) = (self.outer_shape(), entry);
        if self.program.entry == Entry::Each {
            return self.statements_that_store();
        }
        let kind = self.kind();
        let cell = self.walked(kind.elements(), false).place;
        let first = Node::line(format!("{} = $0", self.declare(kind).name), [cell]);
        Node::new(Kind::Fixed, "$*", [first, self.statements_with_value(kind)])
    }

    fn jit_stencil(&mut self) -> Node {
        let (shape, kind, windows) = (self.outer_shape(), self.kind(), self.pick(&[1, 1, 2, 3]));
        for window in 0..windows {
            let kind = if window == 0 { kind } else { self.kind() };
            let name = self.give("window", kind, shape.clone(), false);
            self.program.block.parameters.push(name);
        }
        let typed = StencilOutput::Typed(self.pick(kind.elements()));
        let inferred = if kind == Kind::Boolean { typed } else { StencilOutput::Inferred };
        let output = self.pick(&[inferred, typed, StencilOutput::Into]);
        if output == StencilOutput::Into {
            self.give("into", kind, shape.clone(), true);
        }
        let border = self.pick(&[Border::Mask, Border::Skip, Border::Zero, Border::Clamp, Border::Wrap]);
        (self.shape, self.program.entry) = (shape, Entry::Stencil { windows, border, output });
        self.statements_with_value(kind)
    }

    /// A product of two arrays, summed over `k`.
    fn jit_contract(&mut self) -> Option<Node> {
        let (kind, other) = (self.kind(), Length::fixed(self.pick(&[1, 3, 4, 9, 17])));
        (self.program.sizes[0] < 400).then_some(())?;
        let mut lengths = [Length::N, other, Length::M];
        self.random.shuffle(&mut lengths);
        let (parameters, factors) = self.pick(&[
            ("ijk", ["ik", "kj"]),
            ("ijk", ["ki", "kj"]),
            ("jik", ["ik", "jk"]),
            ("ik", ["ik", "k"]),
            ("k", ["k", "k"]),
        ]);
        self.program.entry = Entry::Contract { axes: Vec::new(), reassociate: self.style.has(Reassociation) };
        self.program.block.parameters = parameters.chars().map(String::from).collect();
        let cells = factors.map(|indices| {
            let own = indices.bytes().map(|index| lengths[usize::from(index - b'i')]).collect();
            let element = self.pick(kind.elements());
            let array = self.new_array("x", element, own, Use::Input);
            let subscripts: Vec<_> = indices.chars().map(String::from).collect();
            Node::leaf(kind, format!("{}[{}]", self.program.arrays[array].name, subscripts.join(", ")))
        });
        let extent = |index: u8| Extent { low: 0, length: lengths[usize::from(index - b'i')], step: 1 };
        self.program.extents = parameters.bytes().map(extent).collect();
        Some(Node::new(Kind::Fixed, "$0\n", [Node::new(kind, "$0 * $1", cells)]))
    }
}

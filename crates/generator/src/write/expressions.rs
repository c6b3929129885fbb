//! Expressions of a wanted kind: operations from the table, and their leaves.

use carray_jit::frontend::{Datum, Entry};
use carray_jit::ir::Element;

use super::cells::Use;
use super::style::Feature::*;
use super::{Local, Scope, Writer, operations};
use crate::program::{
    Array, Code, Fill, GENERATOR, Helper, HelperKind, Kind, Layout, Length, Node, Number, Root, literal,
};

const DIVISORS: &[i64] = &[2, 3, 4, 5, 7, 8, 10, 16, 100, 255, 256, 1000, 65_537, -2, -3, -8];
const SHIFT_COUNTS: &[i64] = &[1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 63, 64];
const REAL_LITERALS: &[f64] = &[0.5, 2.0, 0.1, 3.0, -1.5, 0.25, 1.0, 6.25, -0.3];

impl Writer {
    /// An expression whose operations lie at most `depth` deep.
    pub(super) fn expression(&mut self, kind: Kind, depth: u32) -> Node {
        if depth == 0 || (kind != Kind::Boolean && self.one_in(5)) {
            return self.leaf(kind);
        }
        let is_plain = matches!(kind, Kind::Integer | Kind::Real | Kind::Boolean) && !self.scope.is_in_helper;
        match () {
            () if is_plain && self.scope.depth < 3 && self.sometimes(Enumerables, 6) => {
                self.enumerable(kind, depth - 1)
            }
            () if is_plain && kind != Kind::Boolean && self.sometimes(Helpers, 4) => self.helper_call(kind, depth - 1),
            () => self.operation(kind, depth - 1),
        }
    }

    pub(super) fn value(&mut self, kind: Kind) -> Node {
        let depth = self.pick(&[1, 1, 2, 2, 3]);
        self.expression(kind, depth)
    }

    pub(super) fn condition(&mut self) -> Node {
        let depth = self.pick(&[1, 1, 2]);
        self.expression(Kind::Boolean, depth)
    }

    fn operation(&mut self, kind: Kind, depth: u32) -> Node {
        let rows = self.weighted(operations::rows(kind));
        let row = self.pick(rows);
        let (template, ruby) = row.split_once(" => ").map_or((row, None), |(template, ruby)| (template, Some(ruby)));
        if self.scope.is_in_helper && ["$s", "$u", "$y"].iter().any(|hole| template.contains(hole)) {
            return self.leaf(kind);
        }
        let (mut pieces, mut children) = (template.split('$'), Vec::new());
        let mut text = pieces.next().unwrap_or_default().to_string();
        for (hole, rest) in pieces.map(|piece| piece.split_at(1)) {
            text += &format!("${}{rest}", children.len());
            children.push(self.hole(hole, depth));
        }
        // Arithmetic on literals alone is exact, and would soon be too large for 64 bits, or a Rational.
        let deciding = &children[usize::from(template.contains("** (")).min(children.len() - 1)..];
        if kind == Kind::Integer && template.contains(['*', '<']) && !deciding.iter().any(mentions_variable) {
            return self.leaf(kind);
        }
        let node = Node::new(kind, text, children);
        match ruby {
            Some(ruby) => node.in_ruby(ruby),
            None => node,
        }
    }

    fn hole(&mut self, hole: &str, depth: u32) -> Node {
        let kind = match hole {
            "d" => return Node::leaf(Kind::Fixed, self.pick(DIVISORS).to_string()),
            "k" => return Node::leaf(Kind::Fixed, self.pick(SHIFT_COUNTS).to_string()),
            "l" => return Node::leaf(Kind::Fixed, format!("{:?}", self.pick(REAL_LITERALS))),
            "b" if depth == 0 && !self.one_in(3) => return self.operation(Kind::Boolean, 0),
            "b" => Kind::Boolean,
            "i" => Kind::Integer,
            "u" => Kind::Unsigned,
            "r" => Kind::Real,
            "s" => Kind::Single,
            "z" => Kind::Complex,
            _ => Kind::SingleComplex,
        };
        self.expression(kind, depth)
    }

    fn leaf(&mut self, kind: Kind) -> Node {
        let locals: Vec<_> = self.scope.locals.iter().filter(|local| local.kind == kind).cloned().collect();
        if let Some(local) =
            self.pick_any(&locals).filter(|_| self.random.u8(..10) < if self.scope.is_in_helper { 8 } else { 4 })
        {
            return Node::leaf(kind, local.name);
        }
        let has_literals = matches!(kind, Kind::Integer | Kind::Real);
        if self.scope.is_in_helper || (has_literals && self.one_in(6)) {
            return self.number(kind);
        }
        self.special_leaf(kind).unwrap_or_else(|| Node::new(kind, "$0", [self.input(kind).place]))
    }

    fn special_leaf(&mut self, kind: Kind) -> Option<Node> {
        let arrays: Vec<_> = self.scope.local_arrays.iter().filter(|(local, _)| local.kind == kind).cloned().collect();
        if let Some((local, length)) = self.pick_any(&arrays).filter(|_| self.one_in(2)) {
            return Some(self.read_local_array(&local, length));
        }
        match kind {
            Kind::Integer if self.one_in(6) => {
                self.pick_any(&self.scope.indices.clone()).map(|index| Node::leaf(kind, index.name))
            }
            Kind::Boolean if self.sometimes(Masks, 2) => {
                let (read, operator) = (self.kind(), self.pick(&["==", "!="]));
                Some(Writer::is_missing(&self.input(read), operator))
            }
            _ if self.sometimes(Branches, 14) => self.guarded_neighbour(kind),
            Kind::Real if self.sometimes(Draws, 3) => self.draw(),
            Kind::Real if self.sometimes(Enumerables, 8) => {
                let (name, length) = self.table();
                Some(Node::new(kind, format!("{name}[$0 % {length}]"), [self.number(Kind::Integer)]))
            }
            _ => None,
        }
    }

    fn read_local_array(&mut self, Local { name, kind }: &Local, length: usize) -> Node {
        match self.random.u8(..6) {
            0 if !self.style.has(Masks) && matches!(kind, Kind::Integer | Kind::Real | Kind::Single) => {
                Node::leaf(*kind, format!("{}({name})", self.pick(&["sum", "min", "max"])))
            }
            1 | 2 => Node::new(*kind, format!("{name}[$0]"), [self.position_within(length)]),
            _ => Node::leaf(*kind, format!("{name}[{}]", self.random.usize(..length))),
        }
    }

    /// A literal, or a captured number.
    pub(super) fn number(&mut self, kind: Kind) -> Node {
        let calm = Fill { seed: 0, awkward: 0, is_rich: false };
        let is_literal = self.scope.is_in_helper || self.one_in(2);
        let stem = self.pick(&["c", "c", "@c", "C"]);
        let fill = if is_literal || stem == "C" { calm } else { self.fill() };
        let value = self.datum(kind, fill);
        if is_literal {
            return Node::leaf(kind, literal(value));
        }
        let name = self.name(stem);
        self.program.numbers.push(Number { name: name.clone(), value });
        let node = Node::leaf(kind, name);
        if stem == "C" { node.in_ruby(literal(value)) } else { node }
    }

    pub(super) fn datum(&mut self, kind: Kind, fill: Fill) -> Datum {
        match kind {
            Kind::Integer => Datum::Integer(fill.integer(&mut self.random)),
            Kind::Boolean => Datum::Boolean(self.random.bool()),
            Kind::Complex => Datum::Complex(fill.real(&mut self.random), fill.real(&mut self.random)),
            _ => Datum::Real(fill.real(&mut self.random)),
        }
    }

    /// A captured Ruby Array, and its length.
    pub(super) fn table(&mut self) -> (String, usize) {
        let (name, length) = (self.name("table"), self.pick(&[1, 3, 5, 12]));
        self.program.tables.push((name.clone(), (0..length).map(|_| self.random.f64() * 4.0 - 1.0).collect()));
        (name, length)
    }

    fn draw(&mut self) -> Option<Node> {
        if matches!(self.program.entry, Entry::Stencil { .. } | Entry::Contract { .. }) {
            return None;
        }
        if self.program.arrays.iter().all(|array| array.name != GENERATOR) {
            let (root, fill) =
                (self.program.roots.len(), Fill { seed: self.random.u64(..), awkward: 0, is_rich: true });
            self.program.roots.push(Root::plain(Element::I64, Some(fill)));
            let lengths = vec![Length::fixed(4)];
            self.program.arrays.push(Array { name: GENERATOR.into(), root, lengths, layout: Layout::CONTIGUOUS });
            self.uses.push(Use::Other);
        }
        Some(Node::leaf(Kind::Real, format!("{GENERATOR}.{}", self.pick(&["random", "random", "randomn"]))))
    }

    /// A call of a new method, lambda or written function of an integer and a real.
    fn helper_call(&mut self, kind: Kind, depth: u32) -> Node {
        let prototype = format!("{} (*)(int64_t, double)", if kind == Kind::Real { "double" } else { "int64_t" });
        let helper_kind = self.pick(&[HelperKind::Method, HelperKind::Lambda, HelperKind::Function(prototype)]);
        let locals = [Kind::Integer, Kind::Real].map(|kind| Local { name: self.name("p"), kind });
        let parameters = locals.iter().map(|local| local.name.clone()).collect();
        let body = self.nested(|writer| {
            writer.scope = Scope { locals: locals.into(), is_in_helper: true, ..Scope::default() };
            let early = Node::line("return $0 if $1", [writer.value(kind), writer.condition()]);
            let early = if writer.one_in(2) { early } else { Node::lines([]) };
            Node::new(Kind::Fixed, "$0$1\n", [early, writer.value(kind)])
        });
        let name = self.name("helper");
        let call = if helper_kind == HelperKind::Method { "" } else { ".call" };
        let arguments = [Kind::Integer, Kind::Real].map(|kind| self.expression(kind, depth));
        let integer = if mentions_variable(&arguments[0]) { "$0" } else { "m" };
        let node = Node::new(kind, format!("{name}{call}({integer}, $1)"), arguments);
        self.program.helpers.push(Helper { name, kind: helper_kind, code: Code { parameters, body } });
        node
    }
}

/// Each name but an outer index's is lower-case letters and a number.
pub(super) fn mentions_variable(node: &Node) -> bool {
    let text = node.kernel_text();
    let mut words = text.split(|character: char| !character.is_alphanumeric());
    words.any(|word| word.starts_with(char::is_lowercase) && (word.len() == 1 || word.ends_with(char::is_numeric)))
}

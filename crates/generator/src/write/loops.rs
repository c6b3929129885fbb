//! Inner loops, and what is made of them: folds, enumerables and local arrays.

use super::style::Feature::*;
use super::{Index, Local, MOST_PASSES, Writer};
use crate::program::{Kind, Length, Node};

impl Writer {
    /// `m` or `n` where there is time for it, or else a small number.
    fn inner_length(&mut self) -> Length {
        let long = if self.one_in(if self.scope.passes < self.program.sizes[0] { 2 } else { 8 }) {
            Length::N
        } else {
            Length::M
        };
        let fits = self.scope.passes * long.at(self.program.sizes) <= MOST_PASSES.max(self.program.sizes[0] * 3);
        let small: &[usize] =
            if self.scope.passes > MOST_PASSES / 4 { &[1, 2, 3] } else { &[1, 2, 3, 4, 5, 8, 9, 12, 19] };
        if fits && !self.one_in(3) { long } else { Length::fixed(self.pick(small)) }
    }

    /// Writes the inside of a loop over `low...length`. Answers the index's name too.
    fn inside<T>(&mut self, low: usize, length: Length, write: impl FnOnce(&mut Writer) -> T) -> (String, T) {
        let name = format!("k{}", self.scope.indices.len());
        let written = self.nested(|writer| {
            writer.scope.indices.push(Index { name: name.clone(), low, length });
            writer.scope.passes *= length.at(writer.program.sizes).max(1);
            writer.scope.is_in_loop = true;
            write(writer)
        });
        (name, written)
    }

    /// The receiver and method of a loop, with its least index and what its indices stay below.
    fn range(&mut self) -> (Node, usize, Length) {
        let length = self.inner_length();
        let alike: Vec<_> = self.scope.indices.iter().filter(|index| index.length == length).cloned().collect();
        if let Some(Index { name, .. }) = self.pick_any(&alike).filter(|_| self.one_in(2)) {
            let triangle = self.pick(&["?.times", "(0..?).each", "(?...#).each", "((? + 1)...#).each", "?.downto(0)"]);
            return (Node::leaf(Kind::Fixed, triangle.replace('?', &name).replace('#', &length.text())), 0, length);
        }
        let (template, low) = self.weighted(&[
            (&[], 8, ("#.times", 0)),
            (&[], 4, ("(0...#).each", 0)),
            (&[], 2, ("(1...#).each", 1)),
            (&[], 1, ("2.upto(# - 1)", 2)),
            (&[], 1, ("(# - 1).downto(0)", 0)),
            (&[], 1, ("(0...#).step(2)", 0)),
            (&[], 1, ("(# - 1).step(1, -3)", 1)),
            (&[Rare], 1, ("(0...#).reverse_each", 0)),
            (&[], 4, ("($0 % (# + 1)).times", 0)),
            (&[], 2, ("(($0 % (# + 1))...#).each", 0)),
        ]);
        let bound = template.contains('$').then(|| self.expression(Kind::Integer, 1));
        (Node::new(Kind::Fixed, template.replace('#', &length.text()), Vec::from_iter(bound)), low, length)
    }

    pub(super) fn counted_loop(&mut self) -> Option<Node> {
        self.may_nest()?;
        let (range, low, length) = self.range();
        let (index, body) = self.inside(low, length, Writer::body);
        Some(Node::line(format!("$0 do |{index}|\n$1end"), [range, body]))
    }

    /// An accumulator, and a loop that only adds to it.
    pub(super) fn fold(&mut self) -> Option<Node> {
        self.may_nest()?;
        let (kind, (range, low, length)) = (self.kind(), self.range());
        let (first, operator) = (self.expression(kind, 0), self.pick(&["+", "+", "+", "+", "*"]));
        let (index, term) = self.inside(low, length, |writer| writer.value(kind));
        let name = self.declare(kind).name;
        let starts_as_integer = kind == Kind::Real && self.sometimes(Rare, 3);
        let (first, after) = if starts_as_integer {
            (Node::leaf(Kind::Fixed, "0"), format!("\n{name} = {name}.to_f"))
        } else {
            (first, String::new())
        };
        let step = Writer::accumulation(&name, operator, term);
        Some(Node::line(format!("{name} = $0\n$1 do |{index}|\n$2end{after}"), [first, range, step]))
    }

    /// A local, and a loop that keeps a count, a flag, an extreme or a last value in it.
    pub(super) fn search(&mut self) -> Option<Node> {
        self.may_nest()?;
        let (kind, (range, low, length)) = (if self.one_in(6) { Kind::Boolean } else { self.kind() }, self.range());
        let (name, first) = (self.name("v"), self.expression(kind, 0));
        let (index, step) = self.inside(low, length, |writer| writer.reduction(&name, kind));
        let text = format!("{name} = $0\n$1 do |{index}|\n$2end");
        self.scope.locals.push(Local { name, kind });
        Some(Node::line(text, [first, range, step]))
    }

    /// A loop that the data ends, or else a counter.
    pub(super) fn open_loop(&mut self) -> Option<Node> {
        self.may_nest()?;
        let (counter, length) = (self.name("pass"), self.inner_length());
        let most = length.at(self.program.sizes).min(20);
        let template = self.pick(&[
            "while # < ? && $0\n# += 1\n$1end",
            "while $0 && # < ?\n# += 1\n$1end",
            "until # >= ? || $0\n# += 1\n$1end",
            "loop do\n# += 1\nbreak if # > ?\n$1break if $0\nend",
        ]);
        let condition = self.condition();
        let body = self.nested(|writer| {
            (writer.scope.passes, writer.scope.is_in_loop) = (writer.scope.passes * most.max(1), true);
            writer.body()
        });
        let text = template.replace('#', &counter).replace('?', &most.to_string());
        let passes = self.declare(Kind::Integer).name;
        Some(Node::line(format!("{counter} = 0\n{text}\n{passes} = {counter}"), [condition, body]))
    }

    pub(super) fn enumerable(&mut self, kind: Kind, depth: u32) -> Node {
        if kind == Kind::Real && self.one_in(4) {
            return Node::leaf(kind, format!("{}.{}", self.table().0, self.pick(&["sum", "max", "inject(:+)"])));
        }
        let (template, term_kind) = self.pick(match kind {
            Kind::Real => &[
                ("(0...#).sum(0.0) { |?| $0 }", Kind::Real),
                ("(0...#).inject(1.0) { |s, ?| s * 0.5 + $0 }", Kind::Real),
            ][..],
            Kind::Boolean => &[("(0...#).any? { |?| $0 }", Kind::Boolean), ("#.times.all? { |?| $0 }", Kind::Boolean)],
            _ => &[
                ("(0...#).sum { |?| $0 }", Kind::Integer),
                ("(0...#).count { |?| $0 }", Kind::Boolean),
                ("(0..#).map { |?| $0 }.max", Kind::Integer),
                ("(0..#).min_by { |?| $0 }", Kind::Integer),
            ],
        });
        let length = self.inner_length();
        let reach =
            if template.contains("..#") && !template.contains("...#") { length.plus(Length::fixed(1)) } else { length };
        let (index, term) = self.inside(0, reach, |writer| writer.expression(term_kind, depth.max(1)));
        Node::new(kind, template.replace('#', &length.text()).replace("?|", &format!("{index}|")), [term])
    }

    pub(super) fn local_array(&mut self) -> Option<Node> {
        self.may_nest().filter(|()| self.scope.passes < MOST_PASSES / 4)?;
        let (kind, length) = (self.kind(), self.pick(&[1, 2, 3, 3, 5, 9, 9, 16, 40]));
        let (name, element) = (self.name("w"), self.pick(kind.elements()));
        let filling = if length < 6 && self.one_in(2) {
            let assign = |position| Node::line(format!("{name}[{position}] = $0"), [self.value(kind)]);
            Node::lines((0..length).map(assign).collect::<Vec<_>>())
        } else {
            let (index, value) = self.inside(0, Length::fixed(length), |writer| writer.value(kind));
            Node::line(format!("{length}.times {{ |{index}| {name}[{index}] = $0 }}"), [value])
        };
        let sorts = !element.is_complex() && !self.style.has(Masks) && self.one_in(2);
        let sorting = if sorts { Node::line(format!("sort({name})"), []) } else { Node::lines([]) };
        let extra = if self.one_in(6) { " + m" } else { "" };
        let text = format!("{name} = CArray.new(:{}, [{length}{extra}])\n$0$1", element.name());
        self.scope.local_arrays.push((Local { name, kind }, length));
        Some(Node::new(Kind::Statements, text, [filling, sorting]))
    }
}

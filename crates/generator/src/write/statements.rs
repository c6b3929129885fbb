//! Statements other than loops.

use carray_jit::frontend::Entry;
use carray_jit::ir::Element;

use super::cells::Use;
use super::expressions::mentions_variable;
use super::style::Feature::*;
use super::{Choice, Local, Writer};
use crate::program::{Kind, Length, Node, Number};

const DEEPEST: usize = 3;

const STATEMENTS: &[Choice] = &[
    (&[], 6, |writer| Some(writer.new_local())),
    (&[], 5, Writer::assign_local),
    (&[], 4, Writer::store),
    (&[Branches], 6, Writer::branch),
    (&[Branches, Rare], 1, Writer::case),
    (&[Jumps], 3, Writer::jump),
    (&[Failure], 1, |writer| {
        Some(Node::line("raise \"stopped\" if $0 && $1 % 13 == 0", [writer.condition(), writer.value(Kind::Integer)]))
    }),
    (&[Rare], 1, Writer::swap),
    (&[Masks], 2, Writer::masking),
    (&[Scatters], 4, Writer::scatter),
    (&[Recurrences], 5, Writer::recurrence),
    (&[Recurrences], 4, Writer::flat_cells),
    (&[Variables], 6, Writer::assign_variable),
    (&[Variables], 1, Writer::accumulate_in_cell),
    (&[Variables], 2, Writer::followed_extreme),
    (&[Reductions], 2, Writer::tally),
    (&[Loops], 2, Writer::search),
    (&[Loops], 5, Writer::counted_loop),
    (&[Loops], 4, Writer::fold),
    (&[Whiles], 5, Writer::open_loop),
    (&[LocalArrays], 5, Writer::local_array),
    (&[LocalArrays], 3, Writer::assign_local_cell),
];

impl Writer {
    pub(super) fn statements(&mut self, counts: &[usize]) -> Node {
        Node::lines((0..self.pick(counts)).map(|_| self.choose(STATEMENTS)).collect::<Vec<_>>())
    }

    /// The statements of a branch or a loop, which end in one that can be seen from outside it.
    pub(super) fn body(&mut self) -> Node {
        let outer = self.scope.locals.clone();
        let first = self.statements(&[0, 0, 1, 1, 2]);
        let local = self.pick_any(&outer).filter(|_| !self.one_in(4));
        let last = local.map(|local| self.update(&local)).or_else(|| self.store());
        Node::lines([first].into_iter().chain(last).collect::<Vec<_>>())
    }

    pub(super) fn may_nest(&self) -> Option<()> {
        (self.scope.depth < DEEPEST).then_some(())
    }

    pub(super) fn declare(&mut self, kind: Kind) -> Local {
        let local = Local { name: self.name("v"), kind };
        self.scope.locals.push(local.clone());
        local
    }

    pub(super) fn new_local(&mut self) -> Node {
        let kind = if self.one_in(8) { Kind::Boolean } else { self.kind() };
        let value = self.value(kind);
        Node::line(format!("{} = $0", self.declare(kind).name), [value])
    }

    fn assign_local(&mut self) -> Option<Node> {
        let local = self.pick_any(&self.scope.locals.clone())?;
        Some(self.update(&local))
    }

    fn update(&mut self, Local { name, kind }: &Local) -> Node {
        let operator = match kind {
            Kind::Boolean => self.pick(&["", "||", "&&"]),
            Kind::Integer => self.pick(&["", "+", "+", "-", "*", "^"]),
            _ => self.pick(&["", "+", "+", "-", "*"]),
        };
        let value = self.value(*kind);
        Writer::accumulation(name, operator, value)
    }

    /// `name += value` and the like. Plain Ruby has to narrow the local again.
    pub(super) fn accumulation(name: &str, operator: &str, value: Node) -> Node {
        let ruby = format!("{name} {operator}= $0; {name} = {}({name})", value.kind.narrowing());
        Node::line(format!("{name} {operator}= $0"), [value]).in_ruby(ruby)
    }

    /// `place = value`, or `place += value` and the like, where the place is read as the value's kind.
    pub(super) fn assignment(&mut self, place: Node, kind: Kind, operator: &str) -> Node {
        Node::line(format!("$0 {operator}= $1"), [place, self.value(kind)])
    }

    pub(super) fn may_store(&self) -> Option<()> {
        (!matches!(self.program.entry, Entry::Stencil { .. })).then_some(())
    }

    /// The types of the cells that take a value of a kind.
    pub(super) fn destinations(&mut self, kind: Kind) -> &'static [Element] {
        match kind {
            Kind::Real | Kind::Single if self.sometimes(Failure, 5) => Kind::Integer.elements(),
            Kind::Integer | Kind::Real | Kind::Single | Kind::Unsigned if self.one_in(6) => {
                &[Element::F32, Element::F64]
            }
            Kind::Complex | Kind::SingleComplex if self.one_in(6) => &[Element::C64, Element::C128],
            _ => kind.elements(),
        }
    }

    pub(super) fn store(&mut self) -> Option<Node> {
        self.may_store()?;
        let kind = if self.one_in(12) { Kind::Boolean } else { self.kind() };
        let elements = self.destinations(kind);
        let cell = self.output(elements);
        let accumulates = kind != Kind::Boolean && kind.elements().contains(&cell.element) && self.one_in(4);
        Some(self.assignment(cell.place, kind, if accumulates { "+" } else { "" }))
    }

    /// Stores a local, so that what made it is not dead.
    pub(super) fn store_local(&mut self, local: &Local) -> Node {
        let cell = self.output(local.kind.elements());
        Node::line("$0 = $1", [cell.place, Node::leaf(local.kind, &local.name)])
    }

    fn branch(&mut self) -> Option<Node> {
        self.may_nest()?;
        let (template, conditions, arms) = self.pick(&[
            ("if $0\n$1end", 1, 1),
            ("unless $0\n$1end", 1, 1),
            ("if $0\n$1else\n$2end", 1, 2),
            ("if $0\n$1else\n$2end", 1, 2),
            ("if $0\n$2elsif $1\n$3else\n$4end", 2, 3),
        ]);
        let mut children: Vec<_> = (0..conditions).map(|_| self.condition()).collect();
        children.extend((0..arms).map(|_| self.nested(Writer::body)));
        Some(Node::line(template, children))
    }

    fn case(&mut self) -> Option<Node> {
        self.may_nest()?;
        let subject = self.value(Kind::Integer);
        let [first, second, other] = [(); 3].map(|()| self.nested(Writer::body));
        Some(Node::line("case $0 % 7\nwhen 0, 5\n$1when 1..3\n$2else\n$3end", [subject, first, second, other]))
    }

    fn jump(&mut self) -> Option<Node> {
        let may_skip_cell = !matches!(self.program.entry, Entry::Map | Entry::Stencil { .. });
        let word = if self.scope.is_in_loop {
            self.pick(&["break", "break", "next"])
        } else {
            may_skip_cell.then_some("next")?
        };
        // What follows a jump that is always taken is dropped, and a block may be left with no array.
        let condition = Some(self.condition()).filter(mentions_variable)?;
        Some(Node::line(format!("{word} if $0"), [condition]))
    }

    fn swap(&mut self) -> Option<Node> {
        let first = self.pick_any(&self.scope.locals.clone())?;
        let others = self.scope.locals.iter().filter(|other| other.kind == first.kind && other.name != first.name);
        let second = self.pick_any(&others.cloned().collect::<Vec<_>>())?.name;
        Some(Node::line(format!("{}, {second} = {second}, $0", first.name), [self.value(first.kind)]))
    }

    fn masking(&mut self) -> Option<Node> {
        self.may_store()?;
        let kind = self.kind();
        let target = self.output(kind.elements()).place;
        if self.one_in(2) {
            return Some(Node::line("$0 = UNDEF if $1", [target, self.condition()]));
        }
        let source = self.input(kind);
        let children = [target, Writer::is_missing(&source, "=="), self.value(kind), source.place];
        Some(Node::line("$0 = $1 ? $2 : $3", children))
    }

    pub(super) fn is_indexed(&self) -> Option<()> {
        self.shape.is_empty().then_some(())
    }

    fn scatter(&mut self) -> Option<Node> {
        self.is_indexed()?;
        let (kind, subscript, operator) = (self.kind(), self.computed_subscript(), self.pick(&["", "+", "+"]));
        let cell = self.subscripted(kind.elements(), vec![subscript], Use::Output("anywhere".into()));
        Some(self.assignment(cell.place, kind, operator))
    }

    pub(super) fn assign_variable(&mut self) -> Option<Node> {
        self.is_indexed()?;
        let kinds: Vec<_> =
            self.style.kinds.iter().copied().filter(|kind| matches!(kind, Kind::Real | Kind::Complex)).collect();
        let kind = self
            .pick_any(&kinds)
            .filter(|_| self.one_in(2))
            .unwrap_or_else(|| self.pick(&[Kind::Integer, Kind::Integer, Kind::Boolean]));
        let (name, is_scratch) = (self.new_variable(kind), self.one_in(4));
        let line =
            if is_scratch { Writer::accumulation(&name, "", self.value(kind)) } else { self.reduction(&name, kind) };
        if is_scratch || self.sometimes(Dependence, 2) {
            self.scope.locals.push(Local { name, kind });
        }
        Some(line)
    }

    fn new_variable(&mut self, kind: Kind) -> String {
        let (stem, fill) = (self.pick(&["total", "@total"]), self.fill());
        let (name, value) = (self.name(stem), self.datum(kind, fill));
        self.program.numbers.push(Number { name: name.clone(), value });
        name
    }

    /// An extreme, and a value that is kept from the pass that gave it.
    fn followed_extreme(&mut self) -> Option<Node> {
        self.is_indexed()?;
        let kind = if self.style.kinds.contains(&Kind::Real) && self.one_in(2) { Kind::Real } else { Kind::Integer };
        let kept = self.pick(&[Kind::Integer, Kind::Boolean]);
        let (extreme, follower, order) =
            (self.new_variable(kind), self.new_variable(kept), self.pick(&["<", ">", ">="]));
        let (value, other) = (self.value(kind), self.value(kept));
        let local = self.declare(kind).name;
        Some(Node::line(
            format!("{local} = $0\n{extreme}, {follower} = {local}, $1 if {local} {order} {extreme}"),
            [value, other],
        ))
    }

    /// A histogram of integers.
    fn tally(&mut self) -> Option<Node> {
        self.is_indexed()?;
        let subscript = self.computed_subscript();
        let cell = self.subscripted(Kind::Integer.elements(), vec![subscript], Use::Output("tally".into()));
        Some(self.assignment(cell.place, Kind::Integer, "+"))
    }

    fn accumulate_in_cell(&mut self) -> Option<Node> {
        self.is_indexed()?;
        let kind = self.kind();
        let element = self.pick(kind.elements());
        let array = self.new_array("box", element, vec![Length::fixed(2)], Use::Other);
        Some(self.reduction(&format!("{}[1]", self.program.arrays[array].name), kind))
    }

    /// One or two updates of a sum, a flag, an extreme or a last value.
    pub(super) fn reduction(&mut self, place: &str, kind: Kind) -> Node {
        let forms: &[&str] = match kind {
            Kind::Boolean => &["# = true if $1", "# = false if $1", "# ||= $0", "# &&= $0", "# = $0"],
            Kind::Integer | Kind::Unsigned => &[
                "# += $0",
                "# += 1 if $1",
                "# -= $0",
                "# = [#, $0].max",
                "# = [$0, #].min",
                "# = $0 if $0 < #",
                "# = $0 if $1",
                "# ^= $0",
                "# |= $0",
                "# &= $0",
                "# = $0",
            ],
            Kind::Real | Kind::Single => &[
                "# += $0",
                "# += $0",
                "# -= $0 if $1",
                "# = $0 if $0 > #",
                "# = $0 if $0 < #",
                "# = $0 if $0 >= #",
                "# = $0 < # ? $0 : #",
                "# = # < $0 ? # : $0",
                "# = [#, $0].max",
                "# = $0 if $1",
                "# = $0",
                "# *= $0",
            ],
            _ => &["# += $0"],
        };
        let first = self.pick(forms);
        let forms = if self.one_in(4) { vec![first, self.pick(&[first, first, forms[0]])] } else { vec![first] };
        let update = |form: &str| {
            let text = form.replace('#', place);
            let narrowed =
                if place.contains('[') { String::new() } else { format!("\n{place} = {}({place})", kind.narrowing()) };
            Node::line(&text, [self.value(kind), self.condition()]).in_ruby(text + &narrowed)
        };
        Node::lines(forms.into_iter().map(update).collect::<Vec<_>>())
    }

    fn assign_local_cell(&mut self) -> Option<Node> {
        let (local, length) = self.pick_any(&self.scope.local_arrays.clone())?;
        let place = Node::new(Kind::Fixed, format!("{}[$0]", local.name), [self.position_within(length)]);
        let operator = self.pick(&["", "+"]);
        Some(self.assignment(place, local.kind, operator))
    }
}

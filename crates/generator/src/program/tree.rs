//! Ruby text as a tree of templates, so that it can be shrunk and can be spelt for plain Ruby too.

use std::rc::Rc;

use carray_jit::ir::Element;

/// What a piece of text is. One piece can stand for another of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Unsigned,
    Real,
    Single,
    Complex,
    SingleComplex,
    Boolean,
    /// Whole lines.
    Statements,
    /// Text that has to stay.
    Fixed,
}

impl Kind {
    /// The types of the cells that a kernel reads as this kind.
    pub fn elements(self) -> &'static [Element] {
        use Element::*;
        match self {
            Kind::Integer => &[I64, I32, U8, I64, I32, U8, I8, I16, U16, U32],
            Kind::Unsigned => &[U64],
            Kind::Real => &[F64],
            Kind::Single => &[F32],
            Kind::Complex => &[C128],
            Kind::SingleComplex => &[C64],
            Kind::Boolean | Kind::Statements | Kind::Fixed => &[Bool],
        }
    }

    /// The shortest text of the kind, where a literal has it.
    fn simplest(self) -> Option<&'static str> {
        match self {
            Kind::Integer => Some("1"),
            Kind::Real => Some("1.5"),
            Kind::Boolean => Some("true"),
            _ => None,
        }
    }

    /// The method of `oracle.rb` that gives a Ruby number the kind's width.
    pub fn narrowing(self) -> &'static str {
        match self {
            Kind::Integer => "i64",
            Kind::Unsigned => "u64",
            Kind::Single => "f32",
            Kind::SingleComplex => "c64",
            _ => "",
        }
    }
}

/// A template in which `$0` to `$9` stand for children, and `$*` for all of them.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    text: Rc<str>,
    /// The template for plain Ruby.
    ruby: Rc<str>,
    children: Vec<Node>,
}

impl Node {
    pub fn new(kind: Kind, text: impl AsRef<str>, children: impl Into<Vec<Node>>) -> Node {
        let text: Rc<str> = text.as_ref().into();
        Node { kind, ruby: text.clone(), text, children: children.into() }
    }

    pub fn leaf(kind: Kind, text: impl AsRef<str>) -> Node {
        Node::new(kind, text, [])
    }

    pub fn line(text: impl AsRef<str>, children: impl Into<Vec<Node>>) -> Node {
        Node::new(Kind::Statements, format!("{}\n", text.as_ref()), children)
    }

    pub fn lines(statements: impl Into<Vec<Node>>) -> Node {
        Node::new(Kind::Statements, "$*", statements)
    }

    pub fn in_ruby(self, ruby: impl AsRef<str>) -> Node {
        let end = if self.kind == Kind::Statements { "\n" } else { "" };
        Node { ruby: format!("{}{end}", ruby.as_ref()).into(), ..self }
    }

    /// A cell that plain Ruby may read even if it is missing.
    pub fn probing(self) -> Node {
        Node { ruby: self.ruby.replacen('[', ".probe[", 1).into(), ..self }
    }

    /// The text that is compiled.
    pub fn kernel_text(&self) -> String {
        let mut text = String::new();
        self.spell(false, &mut text);
        text
    }

    /// The same computation in plain Ruby, with the fixed widths made explicit.
    pub fn ruby_text(&self) -> String {
        let mut text = String::new();
        self.spell(true, &mut text);
        text
    }

    fn spell(&self, for_ruby: bool, text: &mut String) {
        let template = if for_ruby { &self.ruby } else { &self.text };
        let narrowing = if for_ruby { self.kind.narrowing() } else { "" };
        let is_expression = !matches!(self.kind, Kind::Statements | Kind::Fixed);
        let is_operation =
            template.starts_with(['-', '!', '~']) || (template.contains(' ') && !template.ends_with(']'));
        let is_enclosed = is_expression && (is_operation || !narrowing.is_empty());
        if is_enclosed {
            text.extend([narrowing, if narrowing.is_empty() { "(" } else { "((" }]);
        }
        let mut pieces = template.split('$');
        text.extend(pieces.next());
        for (marker, rest) in pieces.map(|piece| piece.split_at(1)) {
            let children =
                marker.parse().map_or(&self.children[..], |position: usize| &self.children[position..=position]);
            children.iter().for_each(|child| child.spell(for_ruby, text));
            text.push_str(rest);
        }
        if is_enclosed {
            text.push_str(if narrowing.is_empty() { ")" } else { "))" });
        }
    }

    /// Whether it is one statement, rather than a list of them.
    pub fn is_statement(&self) -> bool {
        self.kind == Kind::Statements && &*self.text != "$*"
    }

    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Node::size).sum::<usize>()
    }

    /// The node at a position in preorder.
    pub fn at(&mut self, mut position: usize) -> &mut Node {
        if position == 0 {
            return self;
        }
        position -= 1;
        for child in &mut self.children {
            match position.checked_sub(child.size()) {
                Some(rest) => position = rest,
                None => return child.at(position),
            }
        }
        panic!("a position within the tree")
    }

    /// Smaller nodes that could stand for this one.
    pub fn simpler(&self) -> Vec<Node> {
        let simplest = self.kind.simplest().filter(|&simplest| simplest != &*self.text);
        let mut simpler: Vec<_> = simplest.map(|text| Node::leaf(self.kind, text)).into_iter().collect();
        if self.kind != Kind::Fixed && &*self.text != "$*" {
            self.add_nearest(self.kind, &mut simpler);
        }
        simpler
    }

    fn add_nearest(&self, kind: Kind, found: &mut Vec<Node>) {
        for child in &self.children {
            if child.kind == kind { found.push(child.clone()) } else { child.add_nearest(kind, found) }
        }
    }
}

//! The syntax that the language has. Anything else is kept as [`Kind::Unsupported`], and refused if it is reached.

use std::ops::Range;
use std::sync::Arc;

use num_bigint::BigInt;

use crate::Name;
use crate::source::Span;

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug)]
pub enum Kind {
    Nil,
    Boolean(bool),
    Integer(BigInt),
    Rational(BigInt, BigInt),
    Float(f64),
    Imaginary(Box<Node>),
    Symbol(Name),
    String(Name),
    /// A string with `#{}` in it: its strings and expressions.
    Interpolation(Vec<Node>),
    List(Vec<Node>),
    /// `*list`, among arguments or in a list.
    Splat(Box<Node>),
    Range {
        from: Option<Box<Node>>,
        to: Option<Box<Node>>,
        exclusive: bool,
    },
    Lambda(Arc<Code>),

    Receiver,
    Variable(Variable),
    Constant(Name),
    /// `parent::name`, or `::name`.
    ConstantIn(Option<Box<Node>>, Name),

    Assign(Box<Target>, Box<Node>),
    /// `target op= value`.
    Update(Box<Target>, Update, Box<Node>),
    Call(Box<Call>),
    Yield(Vec<Node>),
    /// With its arguments, if they are written.
    Super(Option<Box<Call>>),

    Sequence(Vec<Node>),
    /// `unless` has its arms swapped.
    If {
        condition: Box<Node>,
        then: Option<Box<Node>>,
        otherwise: Option<Box<Node>>,
    },
    Case {
        subject: Option<Box<Node>>,
        arms: Vec<When>,
        otherwise: Option<Box<Node>>,
    },
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    /// The body runs while the condition's truth is `going`.
    While {
        condition: Box<Node>,
        going: bool,
        body: Box<Node>,
        does: Doings,
    },
    Break(Option<Box<Node>>),
    Next(Option<Box<Node>>),
    Return(Option<Box<Node>>),

    /// The reason to give.
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Variable {
    /// A position in [`Parsed::locals`](super::Parsed::locals).
    Local(usize),
    /// A local that the code closes over.
    Outer(Name),
    Instance(Name),
}

#[derive(Debug)]
pub enum Update {
    Operator(Name),
    Or,
    And,
}

#[derive(Debug)]
pub struct Target {
    pub kind: TargetKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TargetKind {
    Variable(Variable),
    Index(Node, Vec<Node>),
    /// `object.name = ...`; the name has no `=`.
    Attribute(Node, Name),
    Several(Vec<Target>),
    /// The reason to give.
    Unsupported(String),
}

#[derive(Debug)]
pub struct Call {
    pub receiver: Option<Node>,
    pub name: Name,
    /// Whether it is made with `&.`.
    pub is_safe: bool,
    pub arguments: Vec<Node>,
    pub keywords: Vec<(Name, Node)>,
    /// A block, as a `Lambda`, or what follows `&`.
    pub block: Option<Node>,
}

#[derive(Debug)]
pub struct When {
    pub patterns: Vec<Node>,
    pub body: Node,
}

/// A block, lambda or method.
#[derive(Debug)]
pub struct Code {
    pub form: Form,
    pub parameters: Parameters,
    pub body: Node,
    /// Its own locals, parameters included.
    pub locals: Range<usize>,
    pub does: Doings,
    pub span: Span,
}

/// What the text of a block or loop shows that it may do.
#[derive(Clone, Debug, Default)]
pub struct Doings {
    /// The part of [`Parsed::assigned`](super::Parsed::assigned) that lies in it.
    pub assigned: Range<usize>,
    pub jumps: Jumps<bool>,
}

/// Something for each way to leave early.
#[derive(Clone, Copy, Debug, Default)]
pub struct Jumps<T> {
    pub next: T,
    /// `break`.
    pub out: T,
    /// `return`.
    pub back: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Block,
    Lambda,
    Method,
}

#[derive(Debug, Default)]
pub struct Parameters {
    pub required: Vec<Target>,
    pub optional: Vec<(usize, Node)>,
    pub rest: Option<usize>,
    /// Each with its default, if it has one.
    pub keywords: Vec<(usize, Option<Node>)>,
    pub block: Option<usize>,
    /// Whether they are `_1` and the rest, or `it`.
    pub implicit: bool,
    /// A kind of parameter that the language lacks.
    pub unsupported: Option<Span>,
}

impl Parameters {
    pub fn are_all_required(&self) -> bool {
        self.optional.is_empty() && self.keywords.is_empty() && self.rest.or(self.block).is_none()
    }
}

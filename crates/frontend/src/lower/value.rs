//! What an expression gives. All but a [`Number`] exist only while compiling.

use std::rc::Rc;
use std::sync::Arc;

use carray_jit_ir::{Element, RegionId, Rounding, Value};
use num_rational::BigRational;

use super::context::{Context, Slot};
use super::number::{Layout, Number, Origin};
use super::sequences::Sequence;
use super::views::Taken;
use crate::syntax::Code;
use crate::{Answer, ArrayId, Module, Name, Ref, TableKind};

#[derive(Clone, Debug)]
pub enum Val {
    Number(Number),
    Nil,
    Undef,
    /// A Rational, or an Integer past 64 bits.
    Exact(Rc<Exact>),
    /// A number whose type depends on where it goes. It lasts no longer than the expression.
    Undecided(Rc<Undecided>),
    Symbol(Name),
    String(Name),
    /// A Ruby Array whose members are values, so that it needs no memory.
    List(Rc<List>),
    Array(Rc<Array>),
    Range(Rc<Range>),
    Sequence(Rc<Sequence>),
    Closure(Rc<Closure>),
    /// One of several things, by the path that led here.
    Choice(Rc<Choice>),
    /// Whether it is nil, and the thing that it is otherwise, which is no number.
    Optional(Value, Rc<Val>),
    Module(Module),
    /// Any other thing of the host's.
    Found(Ref, Answer),
    /// The function that is being compiled, by its own name.
    Itself,
    /// A local that nothing has assigned.
    Unassigned,
    /// Something that cannot be used, with the reason to give.
    Broken(Rc<str>),
}

#[derive(Debug)]
pub struct Exact {
    /// Known where it comes from literals.
    pub ratio: Option<BigRational>,
    pub is_rational: bool,
    /// The nearest double.
    pub real: Number,
}

#[derive(Debug)]
pub enum Undecided {
    /// A real that is to be rounded: to an Integer, or to a whole real of any size if it goes straight to a real.
    Rounded(Rounding, Number),
    /// A real power, which is Ruby's Complex for a negative base where it goes straight to a complex.
    Power { base: Number, exponent: Number, real: Number },
}

/// Where a Ruby Array is made: the place in the text, and the calls that led there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Birthplace(pub u64);

#[derive(Debug)]
pub struct List {
    pub items: Vec<Val>,
    /// Where it may have been made. If it turns out to be written, it is made in memory there instead.
    pub births: Vec<Birthplace>,
}

/// Anything that takes subscripts.
#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub storage: Storage,
    pub rank: usize,
    /// The subscripts that a row of a nest of Ruby Arrays has had already.
    pub row: Vec<Number>,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// An array of the caller's. A `CScalar` has rank 0.
    Shared { id: ArrayId, element: Element, masked: bool },
    /// A stencil's window on one.
    Window { id: ArrayId, element: Element, masked: bool },
    /// A part of one, or of a local array.
    View { whole: Rc<Array>, axes: Vec<Taken> },
    /// A captured Ruby Array.
    Table { table: Ref, kind: TableKind },
    /// Made by `CArray.double` and the like. It has a mask if anything that may be missing is stored in it.
    Local { cells: Value, mask: Option<Value>, element: Element, birth: Birthplace },
    /// A Ruby Array made in the block, with an IR array for each value of its layout. If its length varies, that is
    /// in the local `count`, and the IR arrays have room for more.
    Listed { cells: Vec<Value>, layout: Layout, birth: Birthplace, count: Option<Slot> },
    /// A pointer parameter. A `void *` has no element.
    Pointer { address: Value, element: Option<Element>, constant: bool, length: Option<u64> },
}

impl Array {
    pub fn new(name: impl Into<String>, storage: Storage, rank: usize) -> Rc<Array> {
        Rc::new(Array { name: name.into(), storage, rank, row: Vec::new() })
    }

    /// Whether it is one of Ruby's Arrays, which take their subscripts one at a time.
    pub fn is_ruby(&self) -> bool {
        matches!(self.storage, Storage::Table { .. } | Storage::Listed { .. })
    }

    /// The local that holds its length, if that varies.
    pub fn count(&self) -> Option<Slot> {
        if let Storage::Listed { count, .. } = self.storage { count } else { None }
    }

    /// Whether two are rows of one nest of Ruby Arrays, as deep in it.
    pub fn is_beside(&self, other: &Array) -> bool {
        let same = match (&self.storage, &other.storage) {
            (Storage::Table { table, .. }, Storage::Table { table: other, .. }) => table == other,
            (Storage::Listed { cells, .. }, Storage::Listed { cells: other, .. }) => cells == other,
            _ => false,
        };
        same && !self.row.is_empty() && self.row.len() == other.row.len()
    }

    /// The IR values that it is made of.
    pub fn values(&self) -> Vec<Value> {
        let own = match &self.storage {
            Storage::View { whole, axes } => {
                let numbers = axes.iter().flat_map(|taken| taken.numbers());
                return whole.values().into_iter().chain(numbers.flat_map(|number| number.values())).collect();
            }
            Storage::Local { cells, .. } => std::slice::from_ref(cells),
            Storage::Listed { cells, .. } => cells,
            _ => &[],
        };
        own.iter().copied().chain(self.row.iter().flat_map(Number::values)).collect()
    }
}

#[derive(Debug)]
pub struct Choice {
    pub which: Value,
    pub options: Vec<Val>,
}

#[derive(Debug)]
pub struct Range {
    pub from: Option<Number>,
    pub to: Option<Number>,
    pub exclusive: bool,
}

/// A block or lambda, with what it closes over.
#[derive(Debug)]
pub struct Closure {
    pub code: Arc<Code>,
    pub context: Context,
    /// The region that made it.
    pub home: RegionId,
}

impl From<Number> for Val {
    fn from(number: Number) -> Val {
        Val::Number(number)
    }
}

impl Val {
    pub fn broken(reason: impl Into<Rc<str>>) -> Val {
        Val::Broken(reason.into())
    }

    /// A list that cannot be written.
    pub fn tuple(items: Vec<Val>) -> Val {
        Val::List(Rc::new(List { items, births: Vec::new() }))
    }

    pub fn is_ruby_array(&self) -> bool {
        match self {
            Val::Array(array) => array.is_ruby(),
            Val::Sequence(sequence) => sequence.is_array,
            _ => matches!(self, Val::List(_)),
        }
    }

    /// Whether two are the very same thing.
    pub fn is(&self, other: &Val) -> bool {
        match (self, other) {
            (Val::Number(a), Val::Number(b)) => a == b,
            (Val::Nil, Val::Nil) | (Val::Undef, Val::Undef) => true,
            (Val::Itself, Val::Itself) | (Val::Unassigned, Val::Unassigned) => true,
            (Val::Symbol(a), Val::Symbol(b)) | (Val::String(a), Val::String(b)) => a == b,
            (Val::Exact(a), Val::Exact(b)) => Rc::ptr_eq(a, b),
            (Val::List(a), Val::List(b)) => Rc::ptr_eq(a, b),
            (Val::Array(a), Val::Array(b)) => Rc::ptr_eq(a, b),
            (Val::Range(a), Val::Range(b)) => Rc::ptr_eq(a, b),
            (Val::Sequence(a), Val::Sequence(b)) => Rc::ptr_eq(a, b),
            (Val::Closure(a), Val::Closure(b)) => Rc::ptr_eq(a, b),
            (Val::Choice(a), Val::Choice(b)) => Rc::ptr_eq(a, b),
            (Val::Optional(a, one), Val::Optional(b, other)) => a == b && one.is(other),
            (Val::Module(a), Val::Module(b)) => a == b,
            (Val::Found(a, _), Val::Found(b, _)) => a == b,
            _ => false,
        }
    }

    /// The same, but a nil in it raises where it is used, and is not refused.
    pub fn tested(self) -> Val {
        match self {
            Val::Number(number) => number.written(Origin { untested: false, ..number.origin }).into(),
            other => other,
        }
    }

    /// What is left of it in a local, or as the result of a call.
    pub fn kept(self) -> Val {
        match self {
            Val::Number(number) => number.written(number.origin.kept()).into(),
            other => other,
        }
    }
}

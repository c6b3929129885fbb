//! What the frontend hands back: an IR function, and what each call must supply to it.

use carray_jit_ir::{Element, Function};

use crate::{Answer, Datum, Name, Part, Question, Ref};

#[derive(Clone, Debug)]
pub struct Kernel {
    pub function: Function,
    /// In the order of asking, so that a position is a [`Ref`].
    pub questions: Vec<(Question, Answer)>,
    /// One for each of the function's arguments; none for a C function.
    pub arguments: Vec<Argument>,
    /// One for each of the function's operands.
    pub operands: Vec<Supply>,
    /// The caller's variables that the block assigns. They are to be written back after every call, a failed one too.
    pub variables: Vec<Variable>,
    /// The array to make for [`ArrayId::Result`].
    pub result: Option<NewArray>,
    /// Whether every array that is written by cell needs a mask.
    pub masked: bool,
    pub contraction: Option<Contraction>,
}

/// What a scalar argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// [`Part::bits`] of a captured number.
    Capture(Ref, Part),
    /// The address of a borrowed function.
    Address(Ref),
    /// A figure of the extent at this position.
    Extent(u8, Extent),
}

/// A figure of an extent whose indices are `start + k * step`, for `k` in `0...count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Start,
    /// `start + count`, for [`Step::Up`](crate::Step::Up) only.
    Stop,
    /// Never negative.
    Count,
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayId {
    Found(Ref),
    /// [`Kernel::result`].
    Result,
}

/// What an operand is. Its type, its rank and whether it is walked are in [`Function::operands`].
///
/// One array may be several operands: walked and subscripted, or under two names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Supply {
    /// The cells of an array.
    Cells { array: ArrayId, written: bool },
    /// Its mask, true where a cell is missing. If it is `written`, the array may have none yet.
    Mask { array: ArrayId, written: bool },
    /// An unmasked array behind a pointer parameter: all its cells in row-major order, contiguous, at rank 1.
    Packed { array: Ref, written: bool },
    /// [`Part::bits`] of each member of a table, at the table's rank. It is only read.
    Table(Ref, Part),
    /// The four `int64` words of a generator's state, at rank 1. They are read and written.
    State(Ref),
    /// A cell that starts as [`Part::bits`] of the variable that a `Local` or `InstanceVariable` question found.
    Variable(Ref, Part),
}

/// A variable of the caller's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its `Local` or `InstanceVariable` question.
    pub place: Ref,
    /// The position among the operands of each of its cells.
    pub cells: Vec<(Part, usize)>,
    /// Whether its Integer is a uint64.
    pub unsigned: bool,
}

impl Variable {
    /// Its value after a call. `cell` gives an operand's one cell in the low bytes of a word.
    pub fn value(&self, cell: impl Fn(usize) -> u64) -> Datum {
        let part = |wanted| self.cells.iter().find(|(part, _)| *part == wanted).map(|&(_, operand)| cell(operand));
        let flag = |wanted| part(wanted).map(|bits| bits & 1 == 1);
        let real = |wanted| part(wanted).filter(|_| flag(Part::IsInteger) != Some(true)).map(f64::from_bits);
        match (flag(Part::Truth), real(Part::Real), real(Part::Imaginary), part(Part::Integer)) {
            _ if flag(Part::IsNil) == Some(true) => Datum::Nil,
            _ if flag(Part::IsUndef) == Some(true) => Datum::Undef,
            (Some(truth), ..) => Datum::Boolean(truth),
            (_, Some(real), Some(imaginary), _) => Datum::Complex(real, imaginary),
            (_, Some(real), ..) => Datum::Real(real),
            (.., Some(bits)) if self.unsigned && (bits as i64) < 0 => Datum::Unsigned(bits),
            (.., Some(bits)) => Datum::Integer(bits as i64),
            _ => Datum::Nil,
        }
    }
}

/// An array that each call makes and returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewArray {
    pub element: Element,
    pub shape: Shape,
    /// Whether the kernel may leave cells as they are, so that the array and its mask have to start as zeros.
    pub zeroed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The shape to which the walked operands broadcast.
    Broadcast,
    /// These lengths; the shape `[1]` if there are none.
    Axes(Vec<Axis>),
}

/// One axis of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub array: Ref,
    pub axis: u8,
}

/// The structure of a contraction. Its function computes all of it, and refuses extents that disagree.
#[derive(Clone, Debug, PartialEq)]
pub struct Contraction {
    /// In the order of the result's axes.
    pub free: Vec<Index>,
    /// In the order of first use.
    pub summed: Vec<Index>,
    /// The array that is assigned. The caller is to refuse one that overlaps an operand.
    pub target: Option<Ref>,
    /// The names of the indices on the axes of the target or the result, if nothing else is on them.
    pub target_indices: Option<Vec<Name>>,
    /// The summand, if it is only a product of cells at bare indices and of numbers.
    pub product: Option<Product>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub name: Name,
    /// The axes that it addresses; never none.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Product {
    pub terms: Vec<Term>,
    pub scale: Vec<Scale>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub array: Ref,
    pub indices: Vec<Name>,
}

/// A number in a product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Literal(Datum),
    Captured(Ref),
}

//! The operations, with the one table of their effects.
//!
//! Every pure operation is total: none traps, whatever its arguments. Integers wrap.

use std::sync::Arc;

use crate::{Element, Fault, Function, Label, Libm, Print, RegionId};

/// One argument, and a result of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Integers and floats.
    Neg,
    /// Integers and floats.
    Abs,
    /// Integers and booleans.
    Not,
    /// Integers; the width for zero.
    LeadingZeros,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
}

/// Two arguments and a result of one type. Only a shift's count may have another integer type, and be scalar beside a
/// vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Integers and floats.
    Add,
    /// Integers and floats.
    Sub,
    /// Integers and floats.
    Mul,
    /// Floats.
    Div,
    /// The signed quotient, rounded down. MIN / -1 is MIN, and a zero divisor counts as 1. Typed IR only.
    FloorDiv,
    /// What `FloorDiv` leaves, with the divisor's sign. Typed IR only.
    FloorMod,
    /// The signed quotient, rounded toward zero. Scheduled IR only, where the divisor is never 0 or -1.
    DivSigned,
    /// A zero divisor counts as 1; in scheduled IR there is none.
    DivUnsigned,
    /// The upper half of the unsigned product.
    MulHigh,
    /// Integers and booleans.
    And,
    /// Integers and booleans.
    Or,
    /// Integers and booleans.
    Xor,
    /// The count is taken modulo the width, as in the other shifts.
    Shl,
    ShrSigned,
    ShrUnsigned,
    /// `a < b ? a : b`, for signed integers and floats: `b` where they are equal or either is NaN.
    Min,
    /// `a > b ? a : b`.
    Max,
    /// The magnitude of the first float with the sign of the second.
    CopySign,
}

impl Binary {
    /// Whether swapping the arguments changes nothing but a NaN's payload.
    pub const fn commutes(self) -> bool {
        matches!(self, Binary::Add | Binary::Mul | Binary::MulHigh | Binary::And | Binary::Or | Binary::Xor)
    }

    pub const fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::ShrSigned | Binary::ShrUnsigned)
    }
}

/// Two integers or floats of one type. Only `Ne` holds of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    LtUnsigned,
    LeUnsigned,
}

/// A change of type, lane by lane.
///
/// Integers extend or wrap, and reach floats rounded to nearest. Floats reach integers by truncation, and give an
/// unspecified number where that does not fit. A `Bool` becomes the integer 0 or 1; nothing becomes a `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// The integer side is signed. Also between the two floats.
    Signed,
    /// The integer side is unsigned.
    Unsigned,
    /// The same bytes as another type of that size. Between vectors, the lane counts may differ.
    Bits,
}

/// A rearrangement of lanes whose result has the type of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    /// The even lanes of the first argument, then those of the second.
    Evens,
    Odds,
    /// `a[0], b[0], a[1], b[1], ...` from the lower halves.
    ZipLow,
    ZipHigh,
    /// One argument, backwards.
    Reverse,
}

/// How two integer vectors become one with twice the lanes at half the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pack {
    Wrap,
    /// Every lane is known to fit the narrow type as a signed number.
    Fits,
}

/// What is known about the subscripts of a load or store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// A bit for each axis whose subscript, if it can leave the array, refuses the whole call. On the other axes a
    /// miss is an `Index` fault at the access.
    pub refusing_axes: u16,
    /// Set by the optimiser: the cell exists whatever the conditions around the access say.
    pub speculable: bool,
    /// Set by the optimiser: the load is speculable and nothing writes the array, so it is pure.
    pub frozen: bool,
}

/// The address `base + index * scale + offset`, where `index` is an optional argument after `base`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    pub offset: i32,
    /// 1, 2, 4 or 8; 0 where there is no index.
    pub scale: u8,
    /// The bytes are always readable and never change, so a read of them is pure.
    pub frozen: bool,
}

/// The C types of a foreign function. A pointer is a `U64`, and a complex number takes two values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<Element>,
    pub result: Option<Element>,
    /// It is total, touches no memory and has no state.
    pub pure: bool,
}

/// The function that a call reaches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// Typed IR: another function, which has no operands.
    Function(Arc<Function>),
    /// Typed IR: the function that holds the call.
    Itself,
    /// Scheduled IR: a position in [`Program::routines`](crate::Program::routines).
    Routine(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoopKind {
    /// The arguments are `start`, `stop` and the carried values. The index goes from `start` by `step` while it is
    /// below `stop`, and never overflows; the results are the carried values at the end. Typed IR steps by 1.
    Counted { step: u32 },
    /// The arguments are the carried values. Only a jump to an outer label ends it, so it has no results.
    Open,
}

/// A loop. Its body's parameters are the index, if it counts, and the carried values; a jump to its label starts the
/// next pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub label: Label,
    pub body: RegionId,
    pub kind: LoopKind,
    /// The loop is a fold that is to be summed in eight chains: each carried value is only added to (or only
    /// multiplied by) a term that does not depend on it, once a pass.
    pub licensed_fold: bool,
    /// The loop makes few passes, as along a stencil's border, and does not repay vectors.
    pub minor: bool,
    /// Set by the optimiser: which loop of the source this is.
    pub id: u32,
}

/// What an instruction does. Each variant's comment lists its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(Unary),
    Binary(Binary),
    /// The result is a `Bool`. In scheduled IR a vector's is a *mask*: an integer vector of the arguments' width, each
    /// lane all ones or zero.
    Compare(Compare),
    /// `condition, if_true, if_false`. The condition is a scalar `Bool`, or a mask of the other two's shape.
    Select,
    Cast(Cast),
    /// The parts of each argument; the results are the parts of the answer.
    Libm(Libm),

    /// `lengths...`: a private row-major array with unspecified cells. The lengths are the same throughout a call,
    /// and constant in a called function.
    Local(Element),
    /// `array`: its length along an axis.
    Dim(u8),
    /// `array`: the bytes from one cell to the next along an axis. Only the optimiser makes it, between its passes.
    Stride(u8),
    /// `array`: the address of its first cell, for a pointer parameter.
    AddressOf,
    /// `array, subscripts...`; the results are the parts of the cell.
    Load(Access),
    /// `array, subscripts..., parts...`.
    Store(Access),
    /// `condition, values...`: unless the condition holds, the call ends with this fault.
    Check(Arc<Fault>),
    /// `values...`, written to standard output.
    Print(Arc<Print>),

    /// `base[, index]`: unchecked and unaligned, and never a `Bool`. It touches exactly the bytes of its type.
    Read(Address),
    /// `value, base[, index]`.
    Write(Address),
    /// The callee's arguments. If the callee fails, so does the caller.
    Call(Callee),
    /// `address, parts of each argument...`: a C call. The results are the parts of its result.
    CallForeign(Arc<Signature>),

    /// `condition`. A jump to the label leaves it, and gives the results.
    If {
        label: Label,
        then: RegionId,
        otherwise: RegionId,
    },
    /// A jump to the label leaves it, and gives the results.
    Block {
        label: Label,
        body: RegionId,
    },
    Loop(Loop),

    /// A scalar in every lane.
    Splat,
    /// One scalar for each lane.
    Lanes,
    /// `vector`: one of its lanes.
    Lane(u8),
    /// `vector`: the result's number of lanes, from this one, which is a multiple of that number.
    Slice(u8),
    /// Two vectors of one type, end to end.
    Concat,
    Shuffle(Shuffle),
    Pack(Pack),
    /// `mask`: whether any lane is set.
    Any,
    /// `mask`: whether every lane is set.
    All,
    /// The address of this many bytes of the routine's frame, aligned to 16.
    Stack(u32),
    /// Lets the host stop the call: see [`Context::limit`](crate::abi::Context::limit).
    Poll,
}

/// What a pass has to respect about an instruction. Those of a construct's regions come on top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub reads: bool,
    pub writes: bool,
    pub fails: bool,
    /// The world outside can see it, so it happens once and in source order.
    pub ordered: bool,
}

/// Which IR may hold an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Typed,
    Scheduled,
    Both,
}

impl Op {
    pub fn effects(&self) -> Effects {
        let none = Effects::default();
        match self {
            Op::Load(access) => Effects { reads: !access.frozen, ..none },
            Op::Read(address) => Effects { reads: !address.frozen, ..none },
            Op::Store(_) | Op::Write(_) => Effects { writes: true, ..none },
            Op::Check(_) | Op::Poll => Effects { fails: true, ..none },
            Op::Print(_) => Effects { ordered: true, ..none },
            Op::CallForeign(signature) if signature.pure => none,
            Op::CallForeign(_) => Effects { reads: true, writes: true, ordered: true, ..none },
            Op::Call(Callee::Function(callee)) => callee.effects(),
            Op::Call(_) => Effects { reads: true, writes: true, fails: true, ..none },
            _ => none,
        }
    }

    /// Whether the results depend on the arguments alone, so that the instruction may be shared, moved or dropped.
    pub fn is_pure(&self) -> bool {
        let unique = matches!(self, Op::Local(_) | Op::Stack(_) | Op::Call(_));
        !unique && !self.is_construct() && self.effects() == Effects::default()
    }

    pub fn stage(&self) -> Stage {
        match self {
            Op::Binary(Binary::FloorDiv | Binary::FloorMod) | Op::Libm(_) => Stage::Typed,
            Op::Local(_) | Op::Dim(_) | Op::Stride(_) | Op::AddressOf | Op::Load(_) | Op::Store(_) => Stage::Typed,
            Op::Check(_) | Op::Print(_) | Op::Call(Callee::Function(_) | Callee::Itself) => Stage::Typed,
            Op::Binary(Binary::DivSigned) | Op::Call(Callee::Routine(_)) | Op::Stack(_) | Op::Poll => Stage::Scheduled,
            Op::Splat | Op::Lanes | Op::Lane(_) | Op::Slice(_) | Op::Concat => Stage::Scheduled,
            Op::Shuffle(_) | Op::Pack(_) | Op::Any | Op::All => Stage::Scheduled,
            _ => Stage::Both,
        }
    }

    pub fn is_construct(&self) -> bool {
        self.label().is_some()
    }

    pub fn label(&self) -> Option<Label> {
        match self {
            Op::If { label, .. } | Op::Block { label, .. } | Op::Loop(Loop { label, .. }) => Some(*label),
            _ => None,
        }
    }

    /// The regions that the instruction holds.
    pub fn regions(&self) -> impl DoubleEndedIterator<Item = RegionId> + use<> {
        let regions = match self {
            Op::If { then, otherwise, .. } => [Some(*then), Some(*otherwise)],
            Op::Block { body, .. } | Op::Loop(Loop { body, .. }) => [Some(*body), None],
            _ => [None, None],
        };
        regions.into_iter().flatten()
    }
}

impl std::ops::BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Effects) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.fails |= other.fails;
        self.ordered |= other.ordered;
    }
}

impl Loop {
    pub const fn is_counted(&self) -> bool {
        matches!(self.kind, LoopKind::Counted { .. })
    }

    /// How many of the instruction's arguments come before the carried values.
    pub const fn bounds(&self) -> usize {
        if self.is_counted() { 2 } else { 0 }
    }

    /// How many of the body's parameters come before the carried values.
    pub const fn indices(&self) -> usize {
        self.is_counted() as usize
    }
}

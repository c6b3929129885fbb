//! A host's numbers, and the words in which a kernel takes them.

use carray_jit_ir::Element;

/// A value that can be captured, held in a table, or held by a variable of the caller's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum {
    Nil,
    /// `UNDEF`, which a variable gets from a missing cell.
    Undef,
    Boolean(bool),
    Integer(i64),
    /// An Integer in `2**63...2**64`.
    Unsigned(u64),
    /// A Float; also the `to_f` of an [`Answer::Exact`](crate::Answer::Exact).
    Real(f64),
    Complex(f64, f64),
}

/// One word of a [`Datum`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Whether it is true.
    Truth,
    /// The bits of an Integer; 0 for anything else.
    Integer,
    /// The number as a double, an Integer converted; the real part of a Complex.
    Real,
    /// -0.0 for an Integer, so that adding it changes nothing.
    Imaginary,
    /// Whether it is an Integer.
    IsInteger,
    IsNil,
    IsUndef,
}

impl Part {
    /// The type of the argument or cell that holds the part.
    pub const fn element(self) -> Element {
        match self {
            Part::Truth | Part::IsInteger | Part::IsNil | Part::IsUndef => Element::Bool,
            Part::Integer => Element::I64,
            Part::Real | Part::Imaginary => Element::F64,
        }
    }

    /// This part of a datum, in the low bytes of a word.
    pub fn bits(self, datum: Datum) -> u64 {
        match (self, datum) {
            (Part::Truth, Datum::Boolean(truth)) => truth.into(),
            (Part::Integer, Datum::Integer(number)) => number as u64,
            (Part::Integer, Datum::Unsigned(number)) => number,
            (Part::Real, Datum::Integer(number)) => (number as f64).to_bits(),
            (Part::Real, Datum::Unsigned(number)) => (number as f64).to_bits(),
            (Part::Real, Datum::Real(number) | Datum::Complex(number, _)) => number.to_bits(),
            (Part::Imaginary, Datum::Complex(_, number)) => number.to_bits(),
            (Part::Imaginary, Datum::Integer(_) | Datum::Unsigned(_)) => (-0.0f64).to_bits(),
            (Part::IsInteger, Datum::Integer(_) | Datum::Unsigned(_)) => 1,
            (Part::IsNil, Datum::Nil) | (Part::IsUndef, Datum::Undef) => 1,
            _ => 0,
        }
    }
}

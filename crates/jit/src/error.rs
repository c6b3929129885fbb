//! Why a kernel was not made, or a call did not finish.

use std::fmt;
use std::sync::Arc;

use carray_jit_frontend::{Datum, Position, Refusal};
use carray_jit_ir::{Fault, FaultClass, Piece, Reading};
use carray_jit_optimiser::OutOfRange;

/// Why a kernel was not made, or a call did not finish.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The text or the call is outside what a kernel may do. Nothing has been written.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The shapes of an element-wise call do not broadcast. Nothing has been written.
    #[error("{0}")]
    Shapes(String),
    /// The arguments or operands are not those that the kernel declares. Nothing has been written.
    #[error("{0}")]
    Mismatch(String),
    /// A cell failed. Whatever the serial loop does before that point has been done, and nothing else.
    #[error(transparent)]
    Failed(#[from] Failure),
    /// Recursion went too deep.
    #[error("stack level too deep")]
    StackOverflow,
    /// The [`Host`](crate::Host) stopped the call. Which cells were written is unspecified.
    #[error("the call was stopped")]
    Stopped,
    /// Memory for code or for a temporary could not be had.
    #[error("{0}")]
    NoMemory(String),
    /// The IR is malformed, or the compiler has a bug.
    #[error("{0}")]
    Compile(String),
    /// There is no code generator for this processor or system.
    #[error("{0}")]
    Platform(String),
}

impl Error {
    #[cold]
    pub(crate) fn miscount(things: &str, given: usize, expected: usize) -> Error {
        Error::Mismatch(format!("wrong number of {things} (given {given}, expected {expected})"))
    }

    pub(crate) fn refused(reason: impl Into<String>) -> Error {
        Error::Refused(Refusal::new(reason))
    }
}

impl From<carray_jit_codegen_cranelift::Error> for Error {
    fn from(error: carray_jit_codegen_cranelift::Error) -> Error {
        use carray_jit_codegen_cranelift::Error::*;
        match error {
            Unsupported(_) => Error::Platform(error.to_string()),
            Memory(_) => Error::NoMemory(error.to_string()),
            Declined(_) | Compile(_) => Error::Compile(error.to_string()),
        }
    }
}

impl From<OutOfRange> for Error {
    fn from(range: OutOfRange) -> Error {
        let position = range.site.as_deref().map(|site| Position {
            file: site.file.clone(),
            line: site.line as i32,
            column: site.column,
            excerpt: site.text.clone(),
            marked: 0..site.text.chars().count(),
        });
        Error::Refused(Refusal { position: position.map(Box::new), ..Refusal::new(range.to_string()) })
    }
}

/// A check that did not hold, with the values that its message shows.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Failure {
    fault: Arc<Fault>,
    values: Vec<Datum>,
}

impl Failure {
    pub(crate) fn new(fault: Arc<Fault>, payload: &[u64]) -> Failure {
        let values = fault.readings().zip(payload).map(|(reading, &word)| match reading {
            Reading::Unsigned if (word as i64) < 0 => Datum::Unsigned(word),
            Reading::Signed | Reading::Unsigned => Datum::Integer(word as i64),
            Reading::Real => Datum::Real(f64::from_bits(word)),
            Reading::Boolean => Datum::Boolean(word & 1 == 1),
        });
        Failure { values: values.collect(), fault }
    }

    /// The exception that Ruby would raise. It is never [`FaultClass::Conversion`].
    pub fn class(&self) -> FaultClass {
        match (&self.fault.class, self.values.first()) {
            (FaultClass::Conversion, Some(Datum::Real(real))) if !real.is_finite() => FaultClass::FloatDomain,
            (FaultClass::Conversion, _) => FaultClass::Range,
            (class, _) => class.clone(),
        }
    }

    /// The values in the message, in order.
    pub fn values(&self) -> &[Datum] {
        &self.values
    }

    /// The message in [its encoding](Failure::encoding), with each value as Ruby's `to_s` gives it.
    pub fn message(&self) -> Vec<u8> {
        let mut values = self.values.iter();
        let bytes = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(_) => values.next().map(spell).unwrap_or_default().into_bytes(),
        };
        self.fault.message.iter().flat_map(bytes).collect()
    }

    /// The name of the message's encoding, where it is not UTF-8.
    pub fn encoding(&self) -> Option<&str> {
        self.fault.encoding.as_deref()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.message()))
    }
}

fn spell(value: &Datum) -> String {
    match *value {
        Datum::Boolean(truth) => truth.to_string(),
        Datum::Integer(number) => number.to_string(),
        Datum::Unsigned(number) => number.to_string(),
        Datum::Real(real) => spell_real(real),
        _ => String::new(),
    }
}

/// Rust's `Debug` picks the same digits as Ruby's `Float#to_s`, and turns to an exponent at the same sizes.
fn spell_real(real: f64) -> String {
    let text = format!("{real:?}").replace("inf", "Infinity");
    let Some((digits, exponent)) = text.split_once('e') else { return text };
    let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
    format!("{digits}{}e{sign}{exponent:0>2}", if digits.contains('.') { "" } else { ".0" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_are_spelt_as_in_ruby() {
        let spellings = [
            (1.0, "1.0"),
            (-0.0, "-0.0"),
            (0.0001, "0.0001"),
            (0.00001, "1.0e-05"),
            (9999999999999998.0, "9999999999999998.0"),
            (1e16, "1.0e+16"),
            (-1.25e300, "-1.25e+300"),
            (f64::NAN, "NaN"),
            (f64::NEG_INFINITY, "-Infinity"),
        ];
        for (real, text) in spellings {
            assert_eq!(spell_real(real), text);
        }
    }
}

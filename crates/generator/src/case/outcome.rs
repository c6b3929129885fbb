//! What a run leaves behind, and where two runs differ.

use carray_jit::frontend::Datum;
use carray_jit::ir::{Element, Scalar};

use super::{Case, RESULT};
use crate::program::literal;

pub struct Outcome {
    /// The name of its class.
    pub exception: Option<String>,
    /// The cells of each root, and then its mask.
    pub blocks: Vec<Vec<u8>>,
    /// Each of the caller's variables that the block assigns.
    pub variables: Vec<Datum>,
}

/// The value in a cell's bytes.
pub fn datum(element: Element, cell: &[u8]) -> Datum {
    let scalar = element.scalar();
    let word = |part: usize| {
        let bytes = &cell[part * scalar.bytes() as usize..][..scalar.bytes() as usize];
        bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
    let real = |part| {
        if scalar == Scalar::F32 { f32::from_bits(word(part) as u32).into() } else { f64::from_bits(word(part)) }
    };
    match element {
        Element::C64 | Element::C128 => Datum::Complex(real(0), real(1)),
        Element::F32 | Element::F64 => Datum::Real(real(0)),
        _ if element == Element::Bool || element.is_unsigned() => Datum::Unsigned(word(0)),
        _ => Datum::Integer(scalar.canonical(word(0)) as i64),
    }
}

impl Case {
    /// The first difference. A NaN's sign and payload, the bytes under a mask, and the new array of a call that failed
    /// are no part of an answer.
    pub fn difference(&self, expected: &Outcome, got: &Outcome) -> Option<String> {
        let differ = |what: &str, expected: String, got: String| {
            (expected != got).then(|| format!("{what} is {got}, where the scalar build has {expected}"))
        };
        let raised = |outcome: &Outcome| outcome.exception.clone().unwrap_or("nothing".into());
        let variables = || {
            let mut pairs = self.variable_names().zip(expected.variables.iter().zip(&got.variables));
            pairs.find_map(|(name, (&expected, &got))| differ(name, literal(expected), literal(got)))
        };
        let cells = |root: usize| {
            let (element, blocks) = (self.program.roots[root].element, 2 * root..2 * root + 2);
            let array = self.program.arrays.iter().find(|array| array.root == root)?;
            let is_discarded = array.name == RESULT && expected.exception.is_some();
            if is_discarded || expected.blocks[blocks.clone()] == got.blocks[blocks] {
                return None;
            }
            let show = |outcome: &Outcome, cell: usize| match outcome.blocks[2 * root + 1][cell] {
                0 => literal(datum(element, &outcome.blocks[2 * root][cell * element.bytes()..])),
                mask => format!("missing ({mask})"),
            };
            let bytes = |outcome: &Outcome, cell: usize| {
                (
                    outcome.blocks[2 * root][cell * element.bytes()..][..element.bytes()].to_vec(),
                    outcome.blocks[2 * root + 1][cell],
                )
            };
            let mut changed =
                (0..expected.blocks[2 * root + 1].len()).filter(|&cell| bytes(expected, cell) != bytes(got, cell));
            changed.find_map(|cell| {
                differ(&format!("cell {cell} of {}'s root", array.name), show(expected, cell), show(got, cell))
            })
        };
        differ("the exception", raised(expected), raised(got))
            .or_else(|| (0..self.program.roots.len()).find_map(cells))
            .or_else(variables)
    }
}

//! Finds a block in a source with Prism, and keeps it as a small tree of its own.

mod convert;
mod locate;
mod scopes;
mod tree;

use std::sync::Arc;

pub(crate) use tree::*;

use crate::source::{Span, Text};
use crate::{CodeLocation, Name, Position, Refusal, Source};

/// A parsed block, lambda or method. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Definition(pub(crate) Arc<Parsed>);

#[derive(Debug)]
pub(crate) struct Parsed {
    pub text: Text,
    /// The name of the source's encoding, where it is not UTF-8.
    pub encoding: Option<Arc<str>>,
    pub code: Arc<Code>,
    /// The name of each local of the code and of the blocks in it.
    pub locals: Vec<Name>,
    /// The variable of each assignment, in the order of the text.
    pub assigned: Vec<Variable>,
    pub nesting: Vec<String>,
}

impl Definition {
    /// The block, lambda or `def` that an instruction sequence was compiled from.
    pub fn locate(source: &Source, location: CodeLocation) -> Result<Definition, Refusal> {
        locate::in_program(source, location).map(|parsed| Definition(Arc::new(parsed)))
    }

    /// The one block that a text consists of: `{ |i| ... }`, `do ... end`, or a `->`, `proc` or `lambda` literal.
    pub fn from_text(source: &Source) -> Result<Definition, Refusal> {
        locate::alone(source).map(|parsed| Definition(Arc::new(parsed)))
    }

    /// Its text, braces included, in the source's encoding.
    pub fn text(&self) -> &[u8] {
        self.0.text.slice(self.span())
    }

    /// The name of the source's encoding, where it is not UTF-8.
    pub fn encoding(&self) -> Option<&str> {
        self.0.encoding.as_deref()
    }

    pub fn position(&self) -> Position {
        self.0.text.position(self.span())
    }

    /// The paths of the `class` and `module` statements around it as they were written, the outermost first: where a
    /// method looks for its constants. A `class << x` is given as `"<<"`.
    pub fn nesting(&self) -> &[String] {
        &self.0.nesting
    }

    fn span(&self) -> Span {
        self.0.code.span
    }
}

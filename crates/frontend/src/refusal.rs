//! Why a block is not compiled, and where.

use std::fmt;
use std::sync::Arc;

/// A place in a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: Arc<str>,
    pub line: i32,
    /// In bytes, from 0.
    pub column: u32,
    /// The text of the line, or the part of a long one that is near the place.
    pub excerpt: String,
    /// The characters of `excerpt` that the construct covers.
    pub marked: std::ops::Range<usize>,
}

/// Which exception a refusal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// `CArray::JIT::Unsupported`.
    Unsupported,
    /// `NoMemoryError`: a local array that no memory could hold.
    NoMemory,
}

/// A block that is outside the language. Its `Display` is the whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// The construct, what is wrong with it, and the spelling to use where there is one.
    pub reason: String,
    pub position: Option<Box<Position>>,
    /// The calls that led to a helper, the innermost first.
    pub calls: Vec<Position>,
}

impl Refusal {
    /// A refusal that has no place in the text.
    pub fn new(reason: impl Into<String>) -> Refusal {
        Refusal { kind: RefusalKind::Unsupported, reason: reason.into(), position: None, calls: Vec::new() }
    }

    pub(crate) fn at(position: Position, reason: impl Into<String>) -> Refusal {
        Refusal { position: Some(Box::new(position)), ..Refusal::new(reason) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.reason)?;
        let Some(Position { file, line, column, excerpt, marked }) = self.position.as_deref() else { return Ok(()) };
        write!(f, "\n  {excerpt}\n  {}{}", " ".repeat(marked.start), "^".repeat(marked.len().max(1)))?;
        for call in &self.calls {
            write!(f, "\n  called from {}:{}: {}", call.file, call.line, call.excerpt)?;
        }
        write!(f, "\n  in {file} (at line {line}, column {column})")
    }
}

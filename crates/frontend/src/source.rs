//! Ruby text, and places in it.

use std::sync::Arc;

use crate::{Name, Position};

/// The most bytes of a line that a message shows on either side of a place.
const EXCERPT_REACH: usize = 120;

/// A whole file, the chunk that was given to `eval`, or the text of one block.
#[derive(Clone, Debug)]
pub struct Source {
    /// For messages.
    pub file: Arc<str>,
    /// As they were saved: with their BOM, their line ends and their `coding:` comment.
    pub bytes: Arc<[u8]>,
    /// The number of the first line.
    pub first_line: i32,
    /// The name of the bytes' encoding, where it is not UTF-8 and no `coding:` comment gives it.
    pub encoding: Option<Arc<str>>,
    /// For text that is not a whole file, the local variables that are in scope around it.
    pub outer_locals: Vec<Name>,
}

impl Source {
    /// UTF-8 text that starts at line 1, with nothing around it.
    pub fn new(file: impl Into<Arc<str>>, bytes: impl Into<Arc<[u8]>>) -> Source {
        Source { file: file.into(), bytes: bytes.into(), first_line: 1, encoding: None, outer_locals: Vec::new() }
    }
}

/// The `code_location` of an instruction sequence. Columns are in bytes, and may or may not count a BOM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeLocation {
    pub first_line: i32,
    pub first_column: u32,
    pub last_line: i32,
    pub last_column: u32,
}

/// A run of a source's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

/// A source, with where its lines start.
#[derive(Debug)]
pub(crate) struct Text {
    pub source: Source,
    pub line_starts: Vec<u32>,
}

impl Text {
    pub fn slice(&self, span: Span) -> &[u8] {
        self.source.bytes.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// The start of a span's first line of text, for messages.
    pub fn quote(&self, span: Span) -> String {
        let bytes = self.slice(span);
        let line = bytes[..bytes.len().min(EXCERPT_REACH)].split(|byte| b"\r\n".contains(byte)).next();
        String::from_utf8_lossy(line.unwrap_or_default()).into_owned()
    }

    pub fn line_and_column(&self, offset: u32) -> (i32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset).saturating_sub(1);
        let start = self.line_starts.get(line).copied().unwrap_or(0);
        (self.source.first_line.saturating_add(line as i32), offset - start)
    }

    pub fn offset(&self, line: i32, column: u32) -> Option<u32> {
        let line = usize::try_from(line.checked_sub(self.source.first_line)?).ok()?;
        self.line_starts.get(line)?.checked_add(column)
    }

    pub fn position(&self, span: Span) -> Position {
        let (line, column) = self.line_and_column(span.start);
        let before = self.slice(Span { start: span.start - column.min(EXCERPT_REACH as u32), end: span.start });
        let before = String::from_utf8_lossy(before);
        let before = before.trim_start_matches([' ', '\t', '\u{feff}']).replace('\t', " ");
        let rest = self.quote(Span { start: span.start, end: self.source.bytes.len() as u32 });
        let start = before.chars().count();
        let marked = start..start + self.quote(span).chars().count();
        Position { file: self.source.file.clone(), line, column, excerpt: before + rest.trim_end(), marked }
    }
}

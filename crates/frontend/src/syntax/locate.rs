//! Parses a source, and finds the node that is wanted.

use std::sync::Arc;

use ruby_prism::{self as prism, Node, Options, ParseResult, Scope, Visit};

use super::Parsed;
use super::convert::{Converter, span};
use crate::source::{Span, Text};
use crate::{CodeLocation, Refusal, Source, limits};

const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Makes a bare block into a program.
const BLOCK_CALLER: &[u8] = b"proc ";

pub fn in_program(source: &Source, location: CodeLocation) -> Result<Parsed, Refusal> {
    parse(source, &source.bytes, |result| {
        let text = text_of(source, result, 0);
        let uncounted = |line| if line == source.first_line && source.bytes.starts_with(BOM) { BOM.len() } else { 0 };
        let found = [0, 1].into_iter().find_map(|counted| {
            let offset = |line, column: u32| text.offset(line, column.checked_add(counted * uncounted(line) as u32)?);
            let start = offset(location.first_line, location.first_column)?;
            let wanted = Span { start, end: offset(location.last_line, location.last_column)? };
            let mut search = Search { wanted, nesting: Vec::new(), found: None };
            search.visit(&result.node());
            search.found
        });
        let Some((node, nesting)) = found else {
            let place = format!("{}:{}", source.file, location.first_line);
            return Err(Refusal::new(format!(
                "the code at {place} is not in its file, which has changed since loading"
            )));
        };
        convert(text, result, &node, 0, nesting)
    })
}

pub fn alone(source: &Source) -> Result<Parsed, Refusal> {
    check_size(source.bytes.len())?;
    let trimmed = source.bytes.trim_ascii_start();
    let bare = trimmed.starts_with(b"{") || trimmed.starts_with(b"do");
    let prefix = if bare { BLOCK_CALLER } else { b"" };
    let program = [&source.bytes[..source.bytes.len() - trimmed.len()], prefix, trimmed].concat();
    parse(source, &program, |result| {
        let text = text_of(source, result, prefix.len() as u32);
        if let Some(error) = result.errors().next() {
            let reason = format!("the text is not Ruby: {}", String::from_utf8_lossy(error.message()));
            let offset = error.location().start().saturating_sub(prefix.len() as u32).min(source.bytes.len() as u32);
            return Err(Refusal::at(text.position(Span { start: offset, end: offset }), reason));
        }
        let node = only_block(result).ok_or_else(|| {
            Refusal::new("the text is not one block; write `{ |i| ... }`, or a `->`, `proc` or `lambda` literal")
        })?;
        convert(text, result, &node, prefix.len() as u32, Vec::new())
    })
}

fn parse<T>(
    source: &Source,
    program: &[u8],
    read: impl FnOnce(&ParseResult<'_>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    if u32::try_from(program.len()).is_err() {
        return Err(Refusal::new(format!("{} is too large to read", source.file)));
    }
    let mut options = Options::default().partial_script(true);
    if !source.outer_locals.is_empty() {
        let locals = source.outer_locals.iter().map(|name| name.bytes().to_vec()).collect();
        options = options.scope(Scope::default().locals(locals));
    }
    if let Some(encoding) = source.encoding.as_deref().filter(|name| !name.contains('\0')) {
        options = options.encoding(encoding);
    }
    read(&prism::parse_with_options(program, &options.build()))
}

/// `shift` is the number of bytes that were put before the source's first word.
fn text_of(source: &Source, result: &ParseResult<'_>, shift: u32) -> Text {
    let first_word = (source.bytes.len() - source.bytes.trim_ascii_start().len()) as u32;
    let unshifted = |&start: &u32| if start > first_word { start.saturating_sub(shift) } else { start };
    Text { source: source.clone(), line_starts: result.line_offsets().iter().map(unshifted).collect() }
}

fn check_size(bytes: usize) -> Result<(), Refusal> {
    if bytes > limits::TEXT_BYTES {
        return Err(Refusal::new(format!("the code is {bytes} bytes long, and the limit is {}", limits::TEXT_BYTES)));
    }
    Ok(())
}

fn only_block<'pr>(result: &'pr ParseResult<'_>) -> Option<Node<'pr>> {
    let statements = result.node().as_program_node()?.statements().body();
    let node = statements.first().filter(|_| statements.len() == 1)?;
    let Some(call) = node.as_call_node() else { return node.as_lambda_node().map(|lambda| lambda.as_node()) };
    let makes_proc = matches!(call.name().as_slice(), b"proc" | b"lambda") && call.receiver().is_none();
    call.block().filter(|block| makes_proc && call.arguments().is_none() && block.as_block_node().is_some())
}

fn convert(
    text: Text,
    result: &ParseResult<'_>,
    node: &Node<'_>,
    shift: u32,
    nesting: Vec<String>,
) -> Result<Parsed, Refusal> {
    check_size(node.location().as_slice().len())?;
    let encoding = declared_encoding(result).or_else(|| text.source.encoding.clone());
    let encoding = encoding.filter(|name| !name.eq_ignore_ascii_case("utf-8"));
    let mut converter = Converter::new(encoding.clone(), shift);
    let before = &result.source()[..node.location().start() as usize];
    let code = converter.code(node, before.trim_ascii_end().ends_with(b"lambda"));
    let inside = |error: &prism::Diagnostic<'_>| (code.span.start..code.span.end).contains(&error.location().start());
    if let Some(error) = result.errors().find(inside) {
        let reason = format!("the code cannot be read: {}", String::from_utf8_lossy(error.message()));
        return Err(Refusal::at(text.position(span(&error.location())), reason));
    }
    Ok(Parsed { text, encoding, code, locals: converter.locals, assigned: converter.assigned, nesting })
}

/// The encoding that a comment in the first line gives, or in the second after `#!`.
fn declared_encoding(result: &ParseResult<'_>) -> Option<Arc<str>> {
    let bytes = result.source().strip_prefix(BOM).unwrap_or(result.source());
    let line = bytes.split(|&byte| byte == b'\n').nth(bytes.starts_with(b"#!").into())?;
    let comment = String::from_utf8_lossy(line.trim_ascii_start().strip_prefix(b"#")?).to_ascii_lowercase();
    let name = comment.split_once("coding")?.1.trim_start().strip_prefix([':', '='])?.trim_start();
    let name = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next()?;
    Some(["-unix", "-dos", "-mac"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name).into())
}

/// Goes down only through the nodes that could hold the wanted span.
struct Search<'pr> {
    wanted: Span,
    nesting: Vec<String>,
    found: Option<(Node<'pr>, Vec<String>)>,
}

impl<'pr> Search<'pr> {
    /// Ruby starts a lambda at its arrow or its parameters, and a `def` at its keyword.
    fn consider(&mut self, node: Node<'pr>, body_start: u32) {
        let place = span(&node.location());
        if place.end == self.wanted.end && (place.start..=body_start).contains(&self.wanted.start) {
            self.found = Some((node, self.nesting.clone()));
        }
    }

    fn within(&mut self, path: &[u8], body: Option<Node<'pr>>) {
        let Some(body) = body.filter(|body| self.may_be_in(body)) else { return };
        self.nesting.push(String::from_utf8_lossy(path).into_owned());
        self.visit(&body);
        self.nesting.pop();
    }

    /// A heredoc's text lies after the end of its node.
    fn may_be_in(&self, node: &Node<'_>) -> bool {
        self.found.is_none() && node.location().start() <= self.wanted.start
    }
}

impl<'pr> Visit<'pr> for Search<'pr> {
    fn visit_statements_node(&mut self, node: &prism::StatementsNode<'pr>) {
        let earlier: Vec<_> = node.body().iter().take_while(|statement| self.may_be_in(statement)).collect();
        for statement in earlier.iter().rev() {
            if self.found.is_none() {
                self.visit(statement);
            }
        }
    }

    fn visit_block_node(&mut self, node: &prism::BlockNode<'pr>) {
        self.consider(node.as_node(), node.location().start());
        prism::visit_block_node(self, node);
    }

    fn visit_lambda_node(&mut self, node: &prism::LambdaNode<'pr>) {
        self.consider(node.as_node(), node.opening_loc().start());
        prism::visit_lambda_node(self, node);
    }

    fn visit_def_node(&mut self, node: &prism::DefNode<'pr>) {
        self.consider(node.as_node(), node.location().start());
        prism::visit_def_node(self, node);
    }

    fn visit_class_node(&mut self, node: &prism::ClassNode<'pr>) {
        node.superclass().iter().for_each(|superclass| self.visit(superclass));
        self.within(node.constant_path().location().as_slice(), node.body());
    }

    fn visit_module_node(&mut self, node: &prism::ModuleNode<'pr>) {
        self.within(node.constant_path().location().as_slice(), node.body());
    }

    fn visit_singleton_class_node(&mut self, node: &prism::SingletonClassNode<'pr>) {
        self.within(b"<<", node.body());
    }
}

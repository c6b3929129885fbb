//! A program as the world outside its block.

use std::sync::Arc;

use carray_jit::frontend::{
    self, Answer, CFunction, CodeLocation, Datum, Definition, Entry, Implementation, Part, Question, Ref, Refusal,
    Source, TableKind,
};
use carray_jit::ir::prototype::Prototype;

use crate::program::{GENERATOR, Helper, HelperKind, Program};

/// What a question found. A number is a position in one of the program's lists.
#[derive(Clone, Debug)]
pub enum Found {
    Array(usize),
    /// With its name.
    Number(String, Datum),
    Table(usize),
    Helper(usize),
    Other,
}

struct Host<'a> {
    program: &'a Program,
    found: Vec<Found>,
}

/// The kernel of a program's block, and what each of its questions found.
pub fn compile(program: &Program) -> Result<(frontend::Kernel, Vec<Found>), Refusal> {
    compile_text(program, &program.block.block_text(), &program.entry)
}

fn compile_text(program: &Program, text: &str, entry: &Entry) -> Result<(frontend::Kernel, Vec<Found>), Refusal> {
    let mut host = Host { program, found: Vec::new() };
    let kernel = frontend::compile(&Definition::from_text(&host.source(text))?, entry, &mut host)?;
    Ok((kernel, host.found))
}

impl Host<'_> {
    fn source(&self, text: &str) -> Source {
        let Program { arrays, numbers, tables, helpers, .. } = self.program;
        let callables = helpers.iter().filter(|helper| helper.kind != HelperKind::Method).map(|helper| &helper.name);
        let names = arrays.iter().map(|array| &array.name).chain(numbers.iter().map(|number| &number.name));
        let names =
            names.chain(tables.iter().map(|table| &table.0)).chain(callables).map(String::as_str).chain(["n", "m"]);
        let outer_locals = names.filter(|name| name.starts_with(char::is_lowercase)).map(Into::into).collect();
        Source { outer_locals, ..Source::new("generated.rb", text.as_bytes()) }
    }

    fn named(&self, name: &str) -> (Found, Answer) {
        let Program { arrays, tables, helpers, .. } = self.program;
        if let Some(value) = self.program.number(name) {
            let answer = match value {
                Datum::Integer(_) => Answer::Integer,
                Datum::Boolean(truth) => Answer::Boolean(truth),
                Datum::Complex(..) => Answer::Complex,
                _ => Answer::Real,
            };
            (Found::Number(name.into(), value), answer)
        } else if let Some(array) = arrays.iter().position(|array| array.name == name) {
            self.array(array)
        } else if let Some(table) = tables.iter().position(|table| table.0 == name) {
            (Found::Table(table), Answer::Table { kind: TableKind::Real, rank: 1 })
        } else if let Some(helper) = helpers.iter().position(|helper| helper.name == name) {
            let answer = match helpers[helper].kind {
                HelperKind::Method => Answer::Method,
                HelperKind::Lambda => Answer::Proc,
                HelperKind::Function(_) => Answer::Function,
            };
            (Found::Helper(helper), answer(helper as u64))
        } else {
            (Found::Other, Answer::Undefined)
        }
    }

    fn array(&self, position: usize) -> (Found, Answer) {
        let array = &self.program.arrays[position];
        let root = &self.program.roots[array.root];
        let answer =
            Answer::Array { element: root.element, rank: array.lengths.len() as u8, masked: root.mask.is_some() };
        (Found::Array(position), if array.name == GENERATOR { Answer::Generator } else { answer })
    }

    fn helper(&self, found: Ref) -> (&Helper, String) {
        let Found::Helper(position) = self.found[found.index()] else { panic!("{found:?} is no helper") };
        let helper = &self.program.helpers[position];
        (helper, helper.text(&helper.code.body.kernel_text()))
    }
}

impl frontend::Host for Host<'_> {
    fn ask(&mut self, question: &Question) -> Answer {
        let (found, answer) = match question {
            Question::Block | Question::Receiver { .. } => (Found::Other, Answer::Object),
            &Question::Given(position) => self.array(self.program.given[usize::from(position)]),
            Question::Local { name, .. }
            | Question::InstanceVariable { name, .. }
            | Question::Constant { name, .. }
            | Question::Method { name, .. } => self.named(name.as_str()),
            Question::SameVariable(..) => (Found::Other, Answer::Boolean(true)),
            Question::Value(number) => match self.found[number.index()] {
                Found::Number(_, Datum::Integer(integer)) => (Found::Other, Answer::Bits([integer as u64, 0])),
                Found::Number(_, value) => {
                    (Found::Other, Answer::Bits([Part::Real.bits(value), Part::Imaginary.bits(value)]))
                }
                _ => (Found::Other, Answer::Undefined),
            },
            _ => (Found::Other, Answer::Undefined),
        };
        self.found.push(found);
        answer
    }

    fn definition(&mut self, code: Ref) -> Result<Definition, String> {
        let (helper, text) = self.helper(code);
        let last_line = text.lines().count() as i32;
        let definition = match helper.kind {
            HelperKind::Method => {
                let whole = CodeLocation { first_line: 1, first_column: 0, last_line, last_column: "end".len() as u32 };
                Definition::locate(&Source::new("helpers.rb", text.as_bytes()), whole)
            }
            _ => Definition::from_text(&self.source(&text)),
        };
        definition.map_err(|refusal| refusal.to_string())
    }

    fn function(&mut self, function: Ref) -> Option<CFunction> {
        let (Helper { kind: HelperKind::Function(prototype), .. }, text) = self.helper(function) else { return None };
        let prototype = Arc::new(Prototype::parse(prototype).ok()?);
        let (kernel, _) = compile_text(self.program, &text, &Entry::Function(prototype.clone())).ok()?;
        Some(CFunction { prototype, implementation: Implementation::Written(Arc::new(kernel.function)) })
    }

    fn describe(&mut self, object: Ref) -> String {
        format!("{:?}", self.found[object.index()])
    }
}

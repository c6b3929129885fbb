//! A host with a few fixed locals.

use carray_jit_frontend::{Answer, CFunction, Definition, Entry, Host, Kernel, Question, Ref, Refusal, Source, Step};
use carray_jit_ir::{Element, Stage};

const fn array(element: Element, masked: bool) -> Answer {
    Answer::Array { element, rank: 1, masked }
}

const LOCALS: &[(&str, Answer)] = &[
    ("x", array(Element::F64, false)),
    ("out", array(Element::F64, false)),
    ("single", array(Element::F32, false)),
    ("holed", array(Element::F64, true)),
    ("n", Answer::Integer),
    ("total", Answer::Integer),
    ("rate", Answer::Real),
    ("limit", Answer::Nil),
];

struct Locals;

impl Host for Locals {
    fn ask(&mut self, question: &Question) -> Answer {
        match question {
            Question::Local { name, .. } => {
                LOCALS.iter().find(|(known, _)| *known == name.as_str()).map_or(Answer::Undefined, |local| local.1)
            }
            Question::Block | Question::Receiver { .. } => Answer::Object,
            _ => Answer::Undefined,
        }
    }

    fn definition(&mut self, _: Ref) -> Result<Definition, String> {
        Err("it has no text".into())
    }

    fn function(&mut self, _: Ref) -> Option<CFunction> {
        None
    }

    fn describe(&mut self, _: Ref) -> String {
        "an object".into()
    }
}

pub fn counting_up() -> Entry {
    Entry::For { steps: vec![Step::Up], reassociate: true }
}

/// Compiles a block, and verifies its IR.
pub fn compile(entry: &Entry, block: &str) -> Result<Kernel, Refusal> {
    let outer_locals = LOCALS.iter().map(|&(name, _)| name.into()).collect();
    let block = Definition::from_text(&Source { outer_locals, ..Source::new("test.rb", block.as_bytes()) })?;
    let kernel = carray_jit_frontend::compile(&block, entry, &mut Locals)?;
    carray_jit_ir::verify(&kernel.function, Stage::Typed).expect("valid IR");
    Ok(kernel)
}

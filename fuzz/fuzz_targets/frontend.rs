//! Any text is refused by each entry point, or becomes IR that verifies.
#![no_main]

use std::sync::Arc;

use carray_jit::frontend::{
    Answer, Border, CFunction, Definition, Entry, Host, Implementation, Question, Ref, Source, StencilOutput, Step,
    TableKind, compile,
};
use carray_jit::ir::{Element, Stage, verify};

const PROTOTYPE: &str = "double f(double x, const double *v, int n)";
const HELPER: &str = "->(p, q = 1) { p < q ? [p, q].max : p * q }";

/// The names that have a meaning. Any other means what its stem does, so `x12` is an array.
const NAMES: &[(&str, Answer)] = &[
    ("n", Answer::Integer),
    ("m", Answer::Integer),
    ("u", Answer::Unsigned),
    ("c", Answer::Real),
    ("z", Answer::Complex),
    ("total", Answer::Real),
    ("flag", Answer::Boolean(true)),
    ("none", Answer::Nil),
    ("x", Answer::Array { element: Element::F64, rank: 1, masked: false }),
    ("out", Answer::Array { element: Element::F64, rank: 1, masked: false }),
    ("grid", Answer::Array { element: Element::U8, rank: 2, masked: true }),
    ("gain", Answer::Array { element: Element::C64, rank: 0, masked: false }),
    ("table", Answer::Table { kind: TableKind::Mixed, rank: 1 }),
    ("list", Answer::List(2)),
    ("span", Answer::Range { exclusive: true }),
    ("options", Answer::Hash),
    ("mode", Answer::Symbol),
    ("rng", Answer::Generator),
    ("helper", Answer::Proc(0)),
    ("f", Answer::Function(0)),
];

struct World;

impl Host for World {
    fn ask(&mut self, question: &Question) -> Answer {
        match question {
            Question::Block | Question::Receiver { .. } => Answer::Object,
            Question::Given(_) => Answer::Array { element: Element::F32, rank: 1, masked: false },
            Question::Local { name, .. }
            | Question::InstanceVariable { name, .. }
            | Question::Constant { name, .. } => {
                let stem = name.as_str().trim_matches(|character: char| !character.is_alphabetic()).to_lowercase();
                NAMES.iter().find(|(known, _)| *known == stem).map_or(Answer::Undefined, |&(_, answer)| answer)
            }
            Question::Member { .. } | Question::Item { .. } | Question::Entry { .. } => Answer::Integer,
            Question::Equals { .. } | Question::SameVariable(..) => Answer::Boolean(true),
            Question::Value(_) | Question::Address(_) => Answer::Bits([3, 0]),
            Question::ConstantIn { .. } | Question::Method { .. } => Answer::Undefined,
        }
    }

    fn definition(&mut self, _: Ref) -> Result<Definition, String> {
        Definition::from_text(&Source::new("helper.rb", HELPER.as_bytes())).map_err(|refusal| refusal.to_string())
    }

    fn function(&mut self, _: Ref) -> Option<CFunction> {
        let prototype = Arc::new(PROTOTYPE.parse().ok()?);
        Some(CFunction { prototype, implementation: Implementation::Borrowed { pure: false } })
    }

    fn describe(&mut self, _: Ref) -> String {
        "a thing".into()
    }
}

fn entries() -> [Entry; 8] {
    [
        Entry::For { steps: vec![Step::Up], reassociate: true },
        Entry::For { steps: vec![Step::Down, Step::Other], reassociate: false },
        Entry::Init { reassociate: true },
        Entry::Each,
        Entry::Map,
        Entry::Stencil { windows: 1, border: Border::Wrap, output: StencilOutput::Inferred },
        Entry::Contract { axes: Vec::new(), reassociate: true },
        Entry::Function(Arc::new(PROTOTYPE.parse().expect("a valid prototype"))),
    ]
}

fn check(text: &[u8]) {
    let outer_locals = NAMES.iter().map(|&(name, _)| name.into()).collect();
    let definition = Definition::from_text(&Source { outer_locals, ..Source::new("fuzz.rb", text) });
    for entry in entries() {
        match definition.clone().and_then(|definition| compile(&definition, &entry, &mut World)) {
            Ok(kernel) => verify(&kernel.function, Stage::Typed).expect("valid IR"),
            Err(refusal) => assert!(!refusal.to_string().is_empty()),
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| carray_jit::on_large_stack(|| check(text)).expect("no panic"));

//! A generated program: a block, the way it is called, and what it captures.

mod arrays;
mod tree;

use std::fmt::{self, Display, Formatter};

pub use arrays::{Array, Fill, Layout, Length, Root, View};
use carray_jit::frontend::{Datum, Entry};
pub use tree::{Kind, Node};

/// A block with everything that a call of it needs. `Display` shows all of it.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) entry: Entry,
    /// The captures `n` and `m`.
    pub(crate) sizes: [usize; 2],
    /// The loops of `jit_for` and `jit_init`.
    pub(crate) extents: Vec<Extent>,
    /// The positions in `arrays` of those that are given to the entry point.
    pub(crate) given: Vec<usize>,
    pub(crate) block: Code,
    pub(crate) helpers: Vec<Helper>,
    pub(crate) numbers: Vec<Number>,
    /// Captured Ruby Arrays of Floats.
    pub(crate) tables: Vec<(String, Vec<f64>)>,
    pub(crate) arrays: Vec<Array>,
    pub(crate) roots: Vec<Root>,
}

/// The name of the array that is the state of a captured random generator, and of the generator.
pub const GENERATOR: &str = "rng";

/// The indices `low...length` by a step, or the same backwards.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub low: usize,
    pub length: Length,
    pub step: i64,
}

impl Extent {
    /// The first index, and how many there are.
    pub fn start_and_count(self, sizes: [usize; 2]) -> (i64, i64) {
        let length = self.length.at(sizes);
        let count = length.saturating_sub(self.low).div_ceil(self.step.unsigned_abs() as usize);
        (if self.step < 0 { length as i64 - 1 } else { self.low as i64 }, count as i64)
    }
}

#[derive(Clone, Debug)]
pub struct Code {
    pub parameters: Vec<String>,
    pub body: Node,
}

impl Code {
    pub fn block_text(&self) -> String {
        let parameters =
            if self.parameters.is_empty() { String::new() } else { format!(" |{}|", self.parameters.join(", ")) };
        format!("{{{parameters}\n{}}}", self.body.kernel_text())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HelperKind {
    Method,
    Lambda,
    /// A `jit_function` with this prototype.
    Function(String),
}

#[derive(Clone, Debug)]
pub struct Helper {
    pub name: String,
    pub kind: HelperKind,
    pub code: Code,
}

impl Helper {
    /// Its definition around a spelling of its body.
    pub fn text(&self, body: &str) -> String {
        let parameters = self.code.parameters.join(", ");
        match self.kind {
            HelperKind::Method => format!("def {}({parameters})\n{body}end", self.name),
            _ => format!("->({parameters}) {{\n{body}}}"),
        }
    }
}

/// A local, an instance variable or a constant, by the spelling of its name.
#[derive(Clone, Debug)]
pub struct Number {
    pub name: String,
    pub value: Datum,
}

/// A number as Ruby source.
pub fn literal(value: Datum) -> String {
    match value {
        Datum::Real(real) if real.is_nan() => "Float::NAN".into(),
        Datum::Real(real) if real.is_infinite() => format!("{}Float::INFINITY", if real < 0.0 { "-" } else { "" }),
        Datum::Real(real) => format!("{real:?}"),
        Datum::Complex(real, imaginary) => {
            format!("Complex({}, {})", literal(Datum::Real(real)), literal(Datum::Real(imaginary)))
        }
        Datum::Integer(integer) => integer.to_string(),
        Datum::Unsigned(integer) => integer.to_string(),
        Datum::Boolean(truth) => truth.to_string(),
        Datum::Nil => "nil".into(),
        Datum::Undef => "UNDEF".into(),
    }
}

impl Program {
    pub(crate) fn number(&self, name: &str) -> Option<Datum> {
        match name {
            "n" | "m" => Some(Datum::Integer(self.sizes[usize::from(name == "m")] as i64)),
            _ => self.numbers.iter().find(|number| number.name == name).map(|number| number.value),
        }
    }

    /// Whether two arrays show the same memory.
    pub(crate) fn shares_memory(&self) -> bool {
        let earlier = |position: usize| self.arrays[..position].iter().map(|array| array.root);
        self.arrays.iter().enumerate().any(|(position, array)| earlier(position).any(|root| root == array.root))
    }

    fn show_array(&self, f: &mut Formatter, array: &Array) -> fmt::Result {
        let (root, View { offset, lengths, strides, reach }) = (&self.roots[array.root], array.view(self.sizes));
        write!(f, "# {}: {}{lengths:?}, strides {strides:?} from cell {offset}", array.name, root.element.name())?;
        write!(f, " of root {}", array.root)?;
        if root.slack > 0 {
            write!(f, ", unaligned")?;
        }
        let (cells, mask) = (root.cells(reach.min(SHOWN_CELLS)), root.mask_cells(reach.min(SHOWN_CELLS)));
        let shown = cells.chunks(root.element.bytes()).zip(mask).map(|(cell, missing)| {
            format!(
                "{}{}",
                literal(crate::case::datum(root.element, cell)),
                if missing == 1 { " (missing)" } else { "" }
            )
        });
        let masked = if root.mask.is_some() { "masked " } else { "" };
        writeln!(f, ", which starts {masked}[{}]", shown.collect::<Vec<_>>().join(", "))
    }
}

const SHOWN_CELLS: usize = 6;

/// Lines, each as deep as the constructs around it.
fn indented(text: &str) -> String {
    let mut depth = 0;
    let mut indent = |line: &str| {
        let word = line.split(' ').next().unwrap_or_default();
        let continues = matches!(word, "else" | "elsif" | "when");
        depth -= usize::from(continues || matches!(word, "end" | "}")).min(depth);
        let shown = format!("{}{line}\n", "  ".repeat(depth));
        let opens = matches!(word, "if" | "unless" | "while" | "until" | "case" | "def") || line.ends_with(['|', '{']);
        depth += usize::from(continues || opens || line.ends_with(" do"));
        shown
    };
    text.lines().map(&mut indent).collect()
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut text = String::new();
        for helper in self.helpers.iter().filter(|helper| self.block.body.kernel_text().contains(&helper.name)) {
            let definition = helper.text(&helper.code.body.kernel_text());
            text += &match &helper.kind {
                HelperKind::Method => format!("{definition}\n"),
                HelperKind::Lambda => format!("{} = {definition}\n", helper.name),
                HelperKind::Function(prototype) => {
                    format!("{} = CArray.jit_function {prototype:?}, &{definition}\n", helper.name)
                }
            };
        }
        text += &self.block.block_text();
        let is_mentioned = |name: &str| text.split(|c: char| !c.is_alphanumeric() && c != '@').any(|word| word == name);
        let extents: Vec<_> = self.extents.iter().map(|extent| extent.start_and_count(self.sizes)).collect();
        writeln!(f, "# {:?}, over (start, count) {extents:?}\nn, m = {:?}", self.entry, self.sizes)?;
        for (position, array) in self.arrays.iter().enumerate() {
            if is_mentioned(&array.name) || self.given.contains(&position) {
                self.show_array(f, array)?;
            }
        }
        for Number { name, value } in self.numbers.iter().filter(|number| is_mentioned(&number.name)) {
            writeln!(f, "{name} = {}", literal(*value))?;
        }
        for (name, members) in self.tables.iter().filter(|(name, _)| is_mentioned(name)) {
            writeln!(f, "{name} = {members:?}")?;
        }
        f.write_str(&indented(&text))
    }
}

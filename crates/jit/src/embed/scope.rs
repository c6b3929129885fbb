//! Kernels from the text of a Ruby block, with no Ruby: names mean what a [`Scope`] declares.

use carray_jit_frontend::{
    self as frontend, Answer, Border, Definition, Entry, Question, Ref, Source, StencilOutput, Step,
};

use super::{Block, Cell};
use crate::{Error, Origin, on_large_stack};

/// What messages call a block's text.
const FILE: &str = "(block)";

/// The local variables that a block's text may use. Each call gives their values, in the order of declaration.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub(super) names: Vec<(String, Answer)>,
}

impl Scope {
    /// A scope with no names.
    pub fn new() -> Scope {
        Scope::default()
    }

    /// Declares an `i64`.
    pub fn integer(self, name: &str) -> Scope {
        self.declare(name, Answer::Integer)
    }

    /// Declares an `f64`.
    pub fn real(self, name: &str) -> Scope {
        self.declare(name, Answer::Real)
    }

    /// Declares an array. Where an element-wise block uses it without subscripts, a call may give it at any rank.
    pub fn array<T: Cell>(self, name: &str, rank: u8) -> Scope {
        self.declare(name, Answer::Array { element: T::ELEMENT, rank, masked: false })
    }

    fn declare(mut self, name: &str, answer: Answer) -> Scope {
        self.names.push((name.into(), answer));
        self
    }

    /// An element-wise block, as `CArray.jit_each` takes: an array's name is its cell, and shapes broadcast.
    ///
    /// ```
    /// let scope = carray_jit::Scope::new().real("a").array::<f64>("x", 1).array::<f64>("y", 1);
    /// let axpy = scope.each("{ y = a * x + y }")?;
    ///
    /// let (x, mut y) = ([1.0, 2.0, 3.0], [10.0; 3]);
    /// axpy.call(&mut [2.0.into(), (&x).into(), (&mut y).into()])?;
    /// assert_eq!(y, [12.0, 14.0, 16.0]);
    /// # Ok::<(), carray_jit::Error>(())
    /// ```
    pub fn each(&self, text: &str) -> Result<Block, Error> {
        self.compile(text, Entry::Each, &[], 0)
    }

    /// A block with an index for each of `loops` ranges, as `CArray.jit_for` takes. Each call gives the ranges first.
    /// With `reassociate`, float sums may be regrouped, in a way that no processor or thread count changes.
    ///
    /// ```
    /// use carray_jit::{Scope, frontend::Datum};
    ///
    /// let scope = Scope::new().array::<f32>("x", 1).real("total");
    /// let variation = scope.for_loops(1, false, "{ |i| total += (x[i] - x[i - 1]).abs }")?;
    ///
    /// let x = [1.0f32, 4.0, 2.0];
    /// let mut inputs = [(1..x.len()).into(), (&x).into(), 0.0.into()];
    /// variation.call(&mut inputs)?;
    /// assert_eq!(inputs[2].number(), Some(Datum::Real(5.0)));
    /// # Ok::<(), carray_jit::Error>(())
    /// ```
    pub fn for_loops(&self, loops: u8, reassociate: bool, text: &str) -> Result<Block, Error> {
        self.compile(text, Entry::For { steps: vec![Step::Up; loops.into()], reassociate }, &[], loops.into())
    }

    /// A block with a window on each of the arrays `windows`, as `CArray.jit_stencil` takes. Its value goes to `into`.
    ///
    /// ```
    /// use carray_jit::{Scope, frontend::Border};
    ///
    /// let scope = Scope::new().array::<i32>("line", 1).array::<i32>("sums", 1);
    /// let neighbours = scope.stencil(&["line"], "sums", Border::Wrap, "{ |w| w[-1] + w[1] }")?;
    ///
    /// let (line, mut sums) = ([1, 10, 100], [0; 3]);
    /// neighbours.call(&mut [(&line).into(), (&mut sums).into()])?;
    /// assert_eq!(sums, [110, 101, 11]);
    /// # Ok::<(), carray_jit::Error>(())
    /// ```
    pub fn stencil(&self, windows: &[&str], into: &str, border: Border, text: &str) -> Result<Block, Error> {
        let count = u8::try_from(windows.len()).ok().filter(|&count| count < u8::MAX);
        let count = count.ok_or_else(|| Error::refused("a stencil has at most 254 windows"))?;
        let entry = Entry::Stencil { windows: count, border, output: StencilOutput::Into };
        self.compile(text, entry, &[windows, &[into]].concat(), 0)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|(declared, _)| declared == name)
    }

    fn compile(&self, text: &str, entry: Entry, given: &[&str], ranges: usize) -> Result<Block, Error> {
        let names = self.names.iter().map(|(name, _)| name.as_str());
        if let Some((_, name)) =
            names.clone().enumerate().find(|&(position, name)| self.position(name) != Some(position))
        {
            return Err(Error::refused(format!("`{name}` is declared twice")));
        }
        let find = |name: &&str| self.position(name).ok_or_else(|| Error::refused(format!("`{name}` is not declared")));
        let given = given.iter().map(find).collect::<Result<_, _>>()?;
        let source = Source { outer_locals: names.map(Into::into).collect(), ..Source::new(FILE, text.as_bytes()) };
        let mut resolver = Resolver { scope: self, given, found: Vec::new() };
        let compiled = on_large_stack(|| frontend::compile(&Definition::from_text(&source)?, &entry, &mut resolver))??;
        Block::new(compiled, &resolver, ranges, Origin { place: format!("{FILE}:1"), source: text.into() })
    }
}

/// Answers the frontend from a scope.
pub(super) struct Resolver<'a> {
    pub scope: &'a Scope,
    /// The position in the scope of each array that is given to the entry point, and of what each question found.
    given: Vec<usize>,
    pub found: Vec<Option<usize>>,
}

impl Resolver<'_> {
    /// A stencil is given its windows, and then its output.
    pub fn is_window(&self, question: &Question) -> bool {
        matches!(*question, Question::Given(position) if usize::from(position) + 1 < self.given.len())
    }
}

impl frontend::Host for Resolver<'_> {
    fn ask(&mut self, question: &Question) -> Answer {
        let position = match question {
            Question::Local { name, .. } => self.scope.position(name.as_str()),
            Question::Given(given) => self.given.get(usize::from(*given)).copied(),
            _ => None,
        };
        self.found.push(position);
        match *question {
            Question::Block | Question::Receiver { .. } => Answer::Object,
            Question::SameVariable(first, second) => {
                Answer::Boolean(self.found[first.index()] == self.found[second.index()])
            }
            _ => position.map_or(Answer::Undefined, |position| self.scope.names[position].1),
        }
    }

    fn definition(&mut self, _: Ref) -> Result<Definition, String> {
        Err("a scope holds no code".into())
    }

    fn function(&mut self, _: Ref) -> Option<frontend::CFunction> {
        None
    }

    fn describe(&mut self, _: Ref) -> String {
        "an object that the scope does not declare".into()
    }
}

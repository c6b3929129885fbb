//! What outlasts one attempt at a kernel: the host's answers, and what the block has been found to do.
//!
//! Some code depends on what comes later in the text, as a read of an array does on whether the kernel is masked. An
//! attempt that learns such a fact too late is stale, and the block is compiled again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::number::Layout;
use super::value::Birthplace;
use crate::{Answer, ArrayId, Definition, Host, Name, Question, Ref};

pub struct World<'h> {
    pub host: &'h mut dyn Host,
    pub questions: Vec<(Question, Answer)>,
    asked: FxHashMap<Question, Ref>,
    pub definitions: FxHashMap<Ref, Definition>,
    pub facts: Facts,
    /// Whether this attempt has made code that a newer fact contradicts.
    pub stale: bool,
    /// Whether it has stood something in for an Array that is to be made again, so that its types teach nothing.
    pub pretends: bool,
    /// How many expressions have been compiled, in all attempts.
    pub expressions: usize,
}

#[derive(Default)]
pub struct Facts {
    pub masked: bool,
    /// The arrays that are written by cell.
    pub written: FxHashSet<ArrayId>,
    /// The caller's variables that are assigned, with their layouts.
    pub variables: FxHashMap<Ref, Layout>,
    /// Outer names that the block assigns as its own.
    pub own_names: Vec<Name>,
    /// The Ruby Arrays that have to be in memory, with their layouts once those are known.
    pub listed: FxHashMap<Birthplace, Option<Layout>>,
    /// Those of them whose lengths are changed.
    pub growing: FxHashSet<Birthplace>,
    /// For those that are rows of a pool, the Array that the pool is named after.
    pub founders: FxHashMap<Birthplace, Birthplace>,
    pub pool_rows: FxHashMap<Birthplace, usize>,
    /// The local CArrays that need masks.
    pub holed: FxHashSet<Birthplace>,
    /// The lazy `map`s that have to be computed whole before they are walked.
    pub eager: FxHashSet<Birthplace>,
    /// Whether an element-wise kernel has checks to make before its first statement.
    pub has_prologue: bool,
    /// For a stencil, how far its windows reach below and above the cell on each axis.
    pub radii: Vec<(i64, i64)>,
}

impl<'h> World<'h> {
    pub fn new(host: &'h mut dyn Host) -> World<'h> {
        let mut world = World {
            host,
            questions: Vec::new(),
            asked: FxHashMap::default(),
            definitions: FxHashMap::default(),
            facts: Facts::default(),
            stale: false,
            pretends: false,
            expressions: 0,
        };
        world.ask(Question::Block);
        world
    }

    pub fn ask(&mut self, question: Question) -> (Ref, Answer) {
        let found = *self.asked.entry(question).or_insert_with_key(|question| {
            self.questions.push((question.clone(), self.host.ask(question)));
            Ref(self.questions.len() as u32 - 1)
        });
        (found, self.answer(found))
    }

    pub fn answer(&self, found: Ref) -> Answer {
        self.questions[found.index()].1
    }

    pub fn question(&self, found: Ref) -> &Question {
        &self.questions[found.index()].0
    }

    /// Asks for a `Local` or `InstanceVariable`. A variable that two scopes reach has one `Ref`.
    pub fn variable(&mut self, question: Question) -> (Ref, Answer) {
        let (found, answer) = self.ask(question);
        let name = self.variable_name(found);
        let mut namesakes: Vec<Ref> = self.facts.variables.keys().copied().collect();
        namesakes.retain(|&other| other != found && self.variable_name(other) == name);
        namesakes.sort_unstable();
        let same = |&other: &Ref| self.ask(Question::SameVariable(other, found)).1 == Answer::Boolean(true);
        namesakes.into_iter().find(same).map_or((found, answer), |other| (other, self.answer(other)))
    }

    pub fn variable_name(&self, found: Ref) -> Option<&Name> {
        match self.question(found) {
            Question::Local { name, .. } | Question::InstanceVariable { name, .. } => Some(name),
            _ => None,
        }
    }

    /// Whether a thing is a constant, or was reached from one.
    pub fn is_from_constant(&self, found: Ref) -> bool {
        match *self.question(found) {
            Question::Constant { .. } | Question::ConstantIn { .. } => true,
            Question::InstanceVariable { object, .. } | Question::Member { object, .. } => {
                self.is_from_constant(object)
            }
            Question::Entry { hash: object, .. } | Question::Item { list: object, .. } => self.is_from_constant(object),
            _ => false,
        }
    }

    /// What the source calls a thing.
    pub fn name(&self, found: Ref) -> String {
        match self.question(found) {
            Question::Local { name, .. } | Question::InstanceVariable { name, .. } => name.to_string(),
            Question::Constant { name, .. } | Question::ConstantIn { name, .. } => name.to_string(),
            Question::Method { name, .. } | Question::Member { name, .. } => name.to_string(),
            Question::Entry { key: crate::Key::Symbol(name) | crate::Key::String(name), .. } => name.to_string(),
            Question::Entry { hash, .. } => self.name(*hash),
            Question::Item { list, position } => format!("{}_{position}", self.name(*list)),
            Question::Given(position) => format!("array{position}"),
            _ => "self".into(),
        }
    }

    pub fn note_masked(&mut self) {
        self.stale |= !std::mem::replace(&mut self.facts.masked, true);
    }
}

//! Answers the frontend's questions about the world outside a block, when compiling and again at every call.

mod constants;
mod host;
mod kinds;
mod table;

use carray_jit::frontend::{Answer, Datum, Key, Name, Part, Question, Ref};
pub use constants::Nesting;
pub use host::{Compiled, compile, definition, name, parse_text};
pub use kinds::instructions;
use magnus::{RArray, RHash, RString, Value, prelude::*};
use smallvec::SmallVec;
pub use table::Table;

use crate::arrays::{Arrays, Probed};
use crate::numbers;
use crate::vm::{self, Id, Result, Roots, id};

/// Where the names of the block that is being run are looked up.
#[derive(Clone, Copy)]
pub enum Scope {
    Block(Value),
    Binding(Value),
    /// The keywords of `CompiledKernel#call`.
    Named(RHash),
}

/// A question made ready for asking often, and the answer that a kernel was compiled for.
pub struct Step {
    question: Question,
    answer: Answer,
    /// The name in the question, or in its key.
    name: Id,
    /// For a constant in a helper, where to look. The block's own are looked up in [`Captures::nesting`].
    nesting: Option<Nesting>,
}

#[derive(Clone, Copy)]
struct Found {
    object: Value,
    answer: Answer,
    /// The object whose address is in the answer.
    identity: Option<Value>,
    /// For a scope, its Binding once that has been needed.
    binding: Option<Value>,
    /// For an array, its position in [`Captures::arrays`].
    array: usize,
}

/// What one call has found so far. It lives on the machine stack.
pub struct Captures<'a> {
    pub arrays: Arrays,
    pub roots: Roots,
    pub scope: Scope,
    nesting: Nesting,
    given: &'a [Value],
    found: SmallVec<[Found; 12]>,
}

impl Found {
    #[inline]
    fn plain(answer: Answer) -> Found {
        Found::object(vm::ruby().qnil().as_value(), (answer, None))
    }

    #[inline]
    fn object(object: Value, (answer, identity): (Answer, Option<Value>)) -> Found {
        Found { object, answer, identity, binding: None, array: 0 }
    }
}

impl<'a> Captures<'a> {
    #[inline]
    pub fn new(scope: Scope, nesting: Nesting, given: &'a [Value]) -> Captures<'a> {
        Captures { arrays: Arrays::default(), roots: Roots::default(), scope, nesting, given, found: SmallVec::new() }
    }

    /// Forgets every answer, and lets go of the arrays.
    pub fn reset(&mut self) {
        self.found.clear();
        self.arrays.clear();
    }

    /// Whether this call answers as the steps expect. Kernels of one block ask the same questions for as long as they
    /// get the same answers, so what was found for one is not looked for again.
    #[inline]
    pub fn replay(&mut self, steps: &[Step]) -> Result<bool> {
        if self.found.iter().zip(steps).any(|(found, step)| found.answer != step.answer) {
            return Ok(false);
        }
        for position in self.found.len()..steps.len() {
            self.ask(&steps[position], steps)?;
            if self.found[position].answer != steps[position].answer {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    pub fn object(&self, found: Ref) -> Value {
        self.found[found.index()].object
    }

    /// The position among [`Captures::arrays`] of an array that was found.
    #[inline]
    pub fn array(&self, found: Ref) -> usize {
        self.found[found.index()].array
    }

    #[inline]
    pub fn datum(&self, found: Ref) -> Result<Datum> {
        Ok(numbers::datum(self.object(found))?.unwrap_or(Datum::Nil))
    }

    /// A local variable of the block's binding. No step need have been replayed.
    pub fn caller_local(&mut self, name: Id) -> Result<Option<Value>> {
        if self.found.is_empty() {
            self.ask(&Step { question: Question::Block, answer: Answer::Object, name, nesting: None }, &[])?;
        }
        self.local(Ref::BLOCK, name)
    }

    /// Sets the variable that a `Local` or `InstanceVariable` step read.
    pub fn assign(&mut self, step: &Step, new: Value) -> Result<()> {
        match (&step.question, self.scope) {
            (Question::Local { scope: Ref::BLOCK, .. }, Scope::Named(names)) => names.aset(step.name.symbol(), new),
            (&Question::Local { scope, .. }, _) => {
                vm::call(self.binding(scope)?, id!("local_variable_set"), &[step.name.symbol(), new]).map(drop)
            }
            (&Question::InstanceVariable { object, .. }, _) => {
                vm::set_instance_variable(self.object(object), step.name, new).map(drop)
            }
            (question, _) => unreachable!("{question:?} is no variable"),
        }
    }

    /// The object that holds the instance variable that a step read.
    pub fn holder(&self, step: &Step) -> Option<Value> {
        let Question::InstanceVariable { object, .. } = step.question else { return None };
        Some(self.object(object))
    }

    /// Adds what the step finds to `found`.
    #[inline(always)]
    fn ask(&mut self, step: &Step, earlier: &[Step]) -> Result<()> {
        let object = match step.question {
            Question::Block => return self.add(Found::plain(Answer::Object)),
            Question::Given(position) => self.given.get(usize::from(position)).copied(),
            Question::Local { scope, .. } => self.local(scope, step.name)?,
            Question::InstanceVariable { object, .. } => Some(vm::instance_variable(self.object(object), step.name)?),
            _ => return self.ask_further(step, earlier),
        };
        self.classify(object)
    }

    /// The questions that take longer, kept out of the loop over the usual ones.
    #[inline(never)]
    fn ask_further(&mut self, step: &Step, earlier: &[Step]) -> Result<()> {
        let object = match step.question {
            Question::Receiver { scope } => Some(self.receiver(scope)?),
            Question::Constant { scope, .. } => self.nesting_for(scope, step.nesting)?.find(step.name)?,
            Question::ConstantIn { module, .. } => {
                let module = module.map_or_else(|| vm::ruby().class_object().as_value(), |found| self.object(found));
                vm::constant(module, step.name, true)?
            }
            Question::Member { object, .. } => Some(vm::call(self.object(object), step.name, &[])?),
            Question::Item { list, position } => {
                RArray::from_value(self.object(list)).map(|list| vm::item(list, position as usize))
            }
            Question::Method { object, .. } => return self.method(object, step),
            Question::Entry { hash, ref key } => return self.entry(hash, self.key(key, step.name)?),
            _ => return self.examine(step, earlier).and_then(|answer| self.add(Found::plain(answer))),
        };
        self.classify(object)
    }

    /// The questions about what has been found already.
    fn examine(&mut self, step: &Step, earlier: &[Step]) -> Result<Answer> {
        Ok(match step.question {
            Question::Equals { value, ref key } => Answer::Boolean(self.object(value).eql(self.key(key, step.name)?)?),
            Question::SameVariable(one, other) => Answer::Boolean(self.same_variable(one, other, earlier)?),
            Question::Value(number) => Answer::Bits(bits(self.datum(number)?)),
            Question::Address(function) => Answer::Bits([self.address(function), 0]),
            ref question => unreachable!("{question:?} finds an object"),
        })
    }

    #[inline(always)]
    fn add(&mut self, found: Found) -> Result<()> {
        self.found.push(found);
        Ok(())
    }

    #[inline(always)]
    fn classify(&mut self, object: Option<Value>) -> Result<()> {
        let Some(object) = object else { return self.add(Found::plain(Answer::Undefined)) };
        match self.arrays.probe(self.roots.keep(object))? {
            Probed::Array(array) => {
                self.add(Found { array, ..Found::object(object, (self.arrays[array].answer(), None)) })
            }
            Probed::NotNumeric => self.add(Found::object(object, (Answer::Opaque, None))),
            Probed::Other => self.add(Found::object(object, kinds::of_object(object)?)),
        }
    }

    /// The address of a C function that was found.
    pub fn address(&self, function: Ref) -> u64 {
        crate::c_function::CFunction::of(self.object(function)).map_or(0, |function| function.borrowed_address())
    }

    #[inline(always)]
    fn binding(&mut self, scope: Ref) -> Result<Value> {
        if let Some(binding) = self.found[scope.index()].binding {
            return Ok(binding);
        }
        let code = match (scope, self.scope) {
            (Ref::BLOCK, Scope::Binding(binding)) => return Ok(binding),
            (Ref::BLOCK, Scope::Block(block)) => block,
            _ => vm::call(self.object(scope), id!("to_proc"), &[])?,
        };
        let binding = self.roots.keep(vm::call(code, id!("binding"), &[])?);
        self.found[scope.index()].binding = Some(binding);
        Ok(binding)
    }

    fn receiver(&mut self, scope: Ref) -> Result<Value> {
        match (scope, self.scope, self.found[scope.index()].answer) {
            (Ref::BLOCK, Scope::Named(names), _) => {
                Ok(vm::entry(names, id!("self").symbol())?.unwrap_or(vm::ruby().qnil().as_value()))
            }
            (_, _, Answer::Method(_)) => vm::call(self.object(scope), id!("receiver"), &[]),
            _ => vm::call(self.binding(scope)?, id!("receiver"), &[]),
        }
    }

    #[inline(always)]
    fn local(&mut self, scope: Ref, name: Id) -> Result<Option<Value>> {
        if let (Ref::BLOCK, Scope::Named(names)) = (scope, self.scope) {
            return vm::entry(names, name.symbol());
        }
        match vm::call(self.binding(scope)?, id!("local_variable_get"), &[name.symbol()]) {
            Err(error) if error.is_kind_of(vm::ruby().exception_name_error()) => Ok(None),
            found => found.map(Some),
        }
    }

    fn nesting_for(&mut self, scope: Ref, own: Option<Nesting>) -> Result<Nesting> {
        let nesting = own.unwrap_or(self.nesting);
        let applies = match (nesting.only_for, scope, self.scope) {
            (_, Ref::BLOCK, Scope::Binding(_)) => false,
            (None, ..) | (_, Ref::BLOCK, Scope::Named(_)) => true,
            (Some(class), ..) => vm::method_class(self.receiver(scope)?).is_some_and(|own| vm::same(own, class)),
        };
        if applies { Ok(nesting) } else { Nesting::at(self.binding(scope)?) }
    }

    fn method(&mut self, object: Ref, step: &Step) -> Result<()> {
        let Some(method) = vm::method(self.object(object), step.name)? else { return self.classify(None) };
        let kind = kinds::of_method(self.roots.keep(method), step.name, step.answer)?;
        self.add(Found::object(method, kind))
    }

    fn key(&self, key: &Key, name: Id) -> Result<Value> {
        Ok(match key {
            Key::Symbol(_) => name.symbol(),
            Key::String(text) => vm::string(text.bytes(), text.encoding()).map(RString::as_value)?,
            Key::Integer(number) => vm::ruby().into_value(*number),
            Key::Captured(found) => self.object(*found),
        })
    }

    fn entry(&mut self, hash: Ref, key: Value) -> Result<()> {
        let hash = RHash::try_convert(self.object(hash))?;
        if let Some(object) = vm::entry(hash, key)? {
            return self.classify(Some(object));
        }
        let lacks = |what| vm::call(hash.as_value(), what, &[]).map(Value::is_nil);
        let plain = lacks(id!("default_proc"))? && lacks(id!("default"))?;
        self.add(Found::plain(if plain { Answer::Undefined } else { Answer::Opaque }))
    }

    /// Ruby gives a local variable no identity, so one is set for a moment to see whether the other follows.
    fn same_variable(&mut self, one: Ref, other: Ref, steps: &[Step]) -> Result<bool> {
        let (held, one, other) = (self.object(one), &steps[one.index()], &steps[other.index()]);
        let Question::Local { scope, .. } = other.question else {
            return Ok(self.holder(one).zip(self.holder(other)).is_some_and(|(one, other)| vm::same(one, other)));
        };
        let mark = vm::ruby().ary_new().as_value();
        let seen = self.assign(one, mark).and_then(|()| self.local(scope, other.name));
        vm::while_unwinding(|| self.assign(one, held))?;
        Ok(seen?.is_some_and(|seen| vm::same(seen, mark)))
    }
}

/// The name that a question holds, if it holds one.
fn name_in(question: &Question) -> Option<&Name> {
    match question {
        Question::Local { name, .. }
        | Question::InstanceVariable { name, .. }
        | Question::Constant { name, .. }
        | Question::ConstantIn { name, .. }
        | Question::Method { name, .. }
        | Question::Member { name, .. }
        | Question::Entry { key: Key::Symbol(name), .. }
        | Question::Equals { key: Key::Symbol(name), .. } => Some(name),
        _ => None,
    }
}

fn bits(number: Datum) -> [u64; 2] {
    match number {
        Datum::Integer(_) | Datum::Unsigned(_) => [Part::Integer.bits(number), 0],
        _ => [Part::Real.bits(number), Part::Imaginary.bits(number)],
    }
}

//! Compiles a block: runs the frontend on a stack of its own, and answers it from Ruby's.

use std::sync::Arc;

use carray_jit::frontend::{self, Answer, CodeLocation, Definition, Entry, Host, Kernel, Name, Question, Ref, Source};
use magnus::encoding::EncodingCapable;
use magnus::{Error, RArray, RString, Symbol, Value, prelude::*};

use super::{Captures, Found, Nesting, Step, name_in};
use crate::c_function::CFunction;
use crate::vm::{self, Id, OwnStack, Result, id};
use crate::{errors, known};

/// A kernel, with what later calls need to see whether it applies.
pub struct Compiled {
    pub kernel: Kernel,
    pub steps: Vec<Step>,
    /// The objects that the steps refer to, which must outlive them and not move.
    pub held: Vec<Value>,
    /// The class behind each name that a fault of the kernel may carry.
    pub exceptions: Vec<(String, Value)>,
}

/// Leaves `captures` as replaying the steps would.
pub fn compile(definition: &Definition, entry: &Entry, captures: &mut Captures) -> Result<Compiled> {
    captures.reset();
    let mut world = World { captures, steps: Vec::new(), held: Vec::new(), exceptions: Vec::new(), raised: None };
    let outcome =
        vm::on_own_stack(|stack| frontend::compile(definition, entry, &mut Bridge { world: &mut world, stack }))?;
    let World { steps, held, exceptions, raised, .. } = world;
    raised.map_or(Ok(()), Err)?;
    Ok(Compiled { kernel: outcome.map_err(errors::refusal)?, steps, held, exceptions })
}

/// Reads and parses a Proc or a Method.
pub fn definition(code: Value) -> Result<Definition> {
    let (source, location) = source_of(code)?;
    vm::on_own_stack(|_| Definition::locate(&source, location))?.map_err(errors::refusal)
}

/// Parses what was given as `source:`.
pub fn parse_text(text: RString, locals: RArray) -> Result<Definition> {
    let source = source("(source)", text, 1, locals)?;
    vm::on_own_stack(|_| Definition::from_text(&source))?.map_err(errors::refusal)
}

fn source_of(code: Value) -> Result<(Source, CodeLocation)> {
    let (path, text, first_line, locals, location): (RString, _, _, _, _) =
        magnus::TryConvert::try_convert(vm::call(known::source(), id!("of"), &[code])?)?;
    let path = vm::with_bytes(path, |path| String::from_utf8_lossy(path).into_owned());
    let (from_line, first_column, last_line, last_column) = location;
    let location = CodeLocation { first_line: from_line, first_column, last_line, last_column };
    Ok((source(&path, text, first_line, locals)?, location))
}

fn source(path: &str, text: RString, first_line: i32, locals: RArray) -> Result<Source> {
    let outer_locals = (0..locals.len()).map(|position| Symbol::try_convert(vm::item(locals, position)).and_then(name));
    let outer_locals = outer_locals.collect::<Result<_>>()?;
    Ok(Source {
        file: path.into(),
        bytes: vm::with_bytes(text, |bytes| bytes.into()),
        first_line,
        encoding: encoding(text),
        outer_locals,
    })
}

pub fn name(symbol: Symbol) -> Result<Name> {
    let text = RString::try_convert(vm::call(symbol.as_value(), id!("name"), &[])?)?;
    let encoding = encoding(text);
    Ok(vm::with_bytes(text, |bytes| Name::new(bytes, encoding.as_ref())))
}

/// The name of a String's encoding, where it is not UTF-8 or a part of that.
fn encoding(text: RString) -> Option<Arc<str>> {
    let name = magnus::encoding::RbEncoding::from(text.enc_get()).name().to_owned();
    (name != "UTF-8" && name != "US-ASCII").then(|| name.into())
}

/// The side of the host that calls Ruby.
struct World<'a, 'b> {
    captures: &'a mut Captures<'b>,
    steps: Vec<Step>,
    held: Vec<Value>,
    exceptions: Vec<(String, Value)>,
    /// What Ruby raised, such as an interrupt. The frontend is then told nothing more, and soon gives up.
    raised: Option<Error>,
}

impl World<'_, '_> {
    fn hold(&mut self, objects: impl IntoIterator<Item = Value>) {
        self.held.extend(objects.into_iter().map(|object| self.captures.roots.keep(object)));
    }

    fn ask(&mut self, question: &Question) -> Result<Answer> {
        let name = name_in(question).map(|name| Id::intern(name.bytes(), name.encoding())).transpose()?;
        let nesting = match *question {
            Question::Constant { scope, .. } if scope != Ref::BLOCK => {
                Some(Nesting::at(self.captures.binding(scope)?)?)
            }
            _ => None,
        };
        self.hold(nesting.into_iter().flat_map(Nesting::objects));
        let step =
            Step { question: question.clone(), answer: Answer::Undefined, name: name.unwrap_or_default(), nesting };
        self.captures.ask(&step, &self.steps)?;
        let Found { answer, identity, .. } = self.captures.found[self.steps.len()];
        self.hold(identity);
        self.steps.push(Step { answer, ..step });
        Ok(answer)
    }

    /// A source that cannot be had is the frontend's to report, with the place of the call.
    fn source(&mut self, code: Ref) -> Result<std::result::Result<(Source, CodeLocation), String>> {
        match source_of(self.captures.object(code)) {
            Err(error) if error.is_kind_of(errors::unsupported_class()) => Ok(Err(errors::message(&error)?)),
            found => found.map(Ok),
        }
    }

    /// What a function may raise, a kernel that calls it may raise too.
    fn function(&mut self, found: Ref) -> Option<frontend::CFunction> {
        let function = CFunction::of(self.captures.object(found))?;
        self.hold(function.exceptions().iter().map(|&(_, class)| class));
        self.exceptions.extend_from_slice(function.exceptions());
        Some(function.description())
    }

    fn describe(&mut self, found: Ref) -> Result<String> {
        let object = self.captures.object(found);
        let text = |object| String::try_convert(vm::call(object, id!("to_s"), &[])?);
        match self.steps[found.index()].answer {
            Answer::ExceptionClass(_) => {
                let name = text(object)?;
                self.exceptions.push((name.clone(), object));
                Ok(name)
            }
            Answer::Nil => Ok("nil".into()),
            Answer::Opaque if object.is_nil() => Ok("the default of a Hash".into()),
            Answer::Opaque if vm::is_a(object, known::array()) => {
                Ok(format!("{} array", with_article(&text(vm::call(object, id!("data_type"), &[])?)?)))
            }
            _ => Ok(with_article(&text(object.class().as_value())?)),
        }
    }

    fn is_standard(&mut self, scope: Ref, name: &str) -> Result<bool> {
        let nesting = if scope == Ref::BLOCK { None } else { Some(Nesting::at(self.captures.binding(scope)?)?) };
        let found = self.captures.nesting_for(scope, nesting)?.find(Id::intern(name.as_bytes(), None)?)?;
        let usual = known::at_path(name)?;
        Ok(found.zip(usual).is_some_and(|(found, usual)| vm::same(found, usual)))
    }
}

fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(|letter| "AEIOUaeio".contains(letter)) { "an" } else { "a" })
}

/// The side of the host that the frontend calls.
struct Bridge<'a, 'b, 'c> {
    world: &'a mut World<'b, 'c>,
    stack: &'a OwnStack<'a>,
}

impl<'b, 'c> Bridge<'_, 'b, 'c> {
    fn in_ruby<T>(&mut self, work: impl FnOnce(&mut World<'b, 'c>) -> Result<T>) -> Option<T> {
        if self.world.raised.is_some() {
            return None;
        }
        self.stack.back_in_ruby(|| work(self.world).map_err(|error| self.world.raised = Some(error)).ok())
    }
}

impl Host for Bridge<'_, '_, '_> {
    fn ask(&mut self, question: &Question) -> Answer {
        self.in_ruby(|world| world.ask(question)).unwrap_or(Answer::Opaque)
    }

    fn definition(&mut self, code: Ref) -> std::result::Result<Definition, String> {
        let (source, location) = self.in_ruby(|world| world.source(code)).ok_or_else(String::new)??;
        Definition::locate(&source, location).map_err(|refusal| refusal.to_string())
    }

    fn function(&mut self, function: Ref) -> Option<frontend::CFunction> {
        self.in_ruby(|world| Ok(world.function(function))).flatten()
    }

    fn describe(&mut self, object: Ref) -> String {
        self.in_ruby(|world| world.describe(object)).unwrap_or_default()
    }

    fn is_standard(&mut self, scope: Ref, name: &str) -> bool {
        self.in_ruby(|world| world.is_standard(scope, name)).unwrap_or(true)
    }
}

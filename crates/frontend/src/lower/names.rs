//! What names mean: locals, captures, instance variables and constants.

use std::rc::Rc;

use carray_jit_ir::{Element, Scalar};

use super::number::{Number, Origin};
use super::value::{Array, Exact, Range, Storage, Val};
use super::walks::Touch;
use super::{Flow, Lower, math};
use crate::syntax::{Node, Variable};
use crate::{Answer, Argument, ArrayId, Module, Name, Part, Question, Ref, limits};

const STANDARD: &[(&str, Option<Module>)] = &[
    ("Math", Some(Module::Math)),
    ("CArray", Some(Module::CArray)),
    ("Array", Some(Module::Array)),
    ("Complex", Some(Module::Complex)),
    ("Float", Some(Module::Float)),
    ("UNDEF", None),
];

impl Lower<'_, '_> {
    /// The question that finds `self`.
    pub fn receiver(&mut self) -> (Ref, Answer) {
        let frame = &self.context.frame;
        frame.receiver.unwrap_or_else(|| self.world.ask(Question::Receiver { scope: frame.scope }))
    }

    pub fn own_self(&mut self) -> Val {
        if let Some(number) = &self.context.frame.number {
            return number.clone();
        }
        let (found, answer) = self.receiver();
        self.found(found).unwrap_or(Val::Found(found, answer))
    }

    /// The slot of a local, or of an outer name that is the block's own.
    pub fn slot_of(&self, variable: &Variable) -> Option<super::context::Slot> {
        match variable {
            Variable::Local(local) => self.context.slot(*local),
            Variable::Outer(name) | Variable::Instance(name) => {
                self.own_slots.get(name).copied().filter(|_| self.context.frame.scope == Ref::BLOCK)
            }
        }
    }

    /// The question that finds a variable outside the block.
    pub fn outer_variable(&mut self, variable: &Variable) -> Flow<(Ref, Answer)> {
        let question = match variable {
            Variable::Instance(name) => Question::InstanceVariable { object: self.receiver().0, name: name.clone() },
            Variable::Outer(name) => Question::Local { scope: self.context.frame.scope, name: name.clone() },
            Variable::Local(_) => return self.refuse("this local is out of scope"),
        };
        Ok(self.world.variable(question))
    }

    pub fn variable(&mut self, variable: &Variable) -> Flow<Val> {
        match self.slot_of(variable) {
            Some(slot) => self.local(slot),
            None => self.outer_variable(variable).and_then(|(found, _)| self.found(found)),
        }
    }

    pub fn local(&mut self, slot: super::context::Slot) -> Flow<Val> {
        self.touch(Touch::Local(slot), false);
        match self.locals.read(slot) {
            Val::Unassigned if self.own_slots.values().any(|&own| own == slot) => {
                let (name, entry) = (self.locals.name(slot), self.entry.name());
                let advice = "only `jit_for` and `jit_init` assign the caller's variables";
                self.refuse(format!(
                    "`{name}` is read before it is assigned: in `{entry}` it is the block's own, and {advice}"
                ))
            }
            Val::Unassigned => self
                .refuse(format!("`{}` may not have been assigned here; give it a value first", self.locals.name(slot))),
            Val::Broken(reason) => self.refuse(&*reason),
            value => Ok(value),
        }
    }

    pub fn constant(&mut self, name: &Name) -> Flow<Val> {
        let scope = self.context.frame.scope;
        match STANDARD.iter().find(|(known, _)| *known == name.as_str() && self.world.host.is_standard(scope, known)) {
            Some((_, Some(module))) => Ok(Val::Module(*module)),
            Some((_, None)) => self.undef(),
            None => self.asked(Question::Constant { scope, name: name.clone() }),
        }
    }

    pub fn constant_in(&mut self, parent: Option<&Node>, name: &Name) -> Flow<Val> {
        let module = match parent.map(|parent| self.value(parent)).transpose()? {
            None => None,
            Some(Val::Found(module, _)) => Some(module),
            Some(Val::Module(module)) => {
                if let Some(value) = math::constant(module, name.as_str()) {
                    return Ok(self.real(value).written(Origin::CAPTURE).into());
                }
                Some(
                    self.world
                        .ask(Question::ConstantIn { module: None, name: format!("{module:?}").as_str().into() })
                        .0,
                )
            }
            Some(other) => return self.not_a(&other, "module"),
        };
        self.asked(Question::ConstantIn { module, name: name.clone() })
    }

    fn undef(&mut self) -> Flow<Val> {
        if self.entry.prototype().is_some() {
            return self.refuse("a C function has no masks, so it cannot use UNDEF");
        }
        self.world.note_masked();
        Ok(Val::Undef)
    }

    pub fn asked(&mut self, question: Question) -> Flow<Val> {
        let found = self.world.ask(question).0;
        self.found(found)
    }

    /// The value of something that the host found.
    pub fn found(&mut self, found: Ref) -> Flow<Val> {
        if self.world.facts.variables.contains_key(&found) {
            return Ok(self.load_variable(found));
        }
        if let Some(value) = self.captures.get(&found) {
            return Ok(value.clone());
        }
        self.spend(1)?;
        self.depth += 1;
        let value =
            if self.depth < limits::NESTING { self.capture(found) } else { self.refuse("this Array holds itself") };
        self.depth -= 1;
        Ok(self.captures.entry(found).insert_entry(value?).get().clone())
    }

    fn capture(&mut self, found: Ref) -> Flow<Val> {
        let (answer, in_function) = (self.world.answer(found), self.entry.prototype().is_some());
        if in_function {
            self.check_function_capture(found, answer)?;
        }
        let is_constant = matches!(self.world.question(found), Question::Constant { .. } | Question::ConstantIn { .. });
        let number =
            |this: &mut Self, element, parts| this.captured_number(found, element, parts, in_function || is_constant);
        Ok(match answer {
            Answer::Undefined => return self.refuse(format!("`{}` is not defined", self.world.name(found))),
            Answer::Nil => Val::Nil,
            Answer::Undef => self.undef()?,
            Answer::Boolean(truth) => self.truth(truth),
            Answer::Integer => number(self, Element::I64, &[Part::Integer]).into(),
            Answer::Unsigned => number(self, Element::U64, &[Part::Integer]).into(),
            Answer::Real => number(self, Element::F64, &[Part::Real]).into(),
            Answer::Complex => number(self, Element::C128, &[Part::Real, Part::Imaginary]).into(),
            Answer::Exact if !self.world.is_from_constant(found) => {
                let name = self.world.name(found);
                return self.refuse(format!("`{name}` is a Rational or an Integer past 64 bits; capture its `to_f`"));
            }
            Answer::Exact => Val::Exact(Rc::new(Exact {
                ratio: None,
                is_rational: false,
                real: number(self, Element::F64, &[Part::Real]),
            })),
            Answer::Array { rank, .. } | Answer::Table { rank, .. } if usize::from(rank) > limits::RANK => {
                return self.refuse(format!("an array has at most {} axes", limits::RANK));
            }
            Answer::Array { element, rank, masked } => {
                let storage = Storage::Shared { id: ArrayId::Found(found), element, masked };
                Val::Array(Array::new(self.world.name(found), storage, rank.into()))
            }
            Answer::Table { .. } if in_function => {
                let length = self.asked(Question::Member { object: found, name: "size".into() })?;
                let length = self.integer(length, "a length")?;
                self.captured_list(found, self.b.integer(length.re).unwrap_or(0) as u32)?
            }
            Answer::Table { kind, rank } => {
                Val::Array(Array::new(self.world.name(found), Storage::Table { table: found, kind }, rank.into()))
            }
            Answer::List(length) => self.captured_list(found, length)?,
            Answer::Range { exclusive } => {
                let (from, to) = (self.captured_end(found, "begin")?, self.captured_end(found, "end")?);
                Val::Range(Rc::new(Range { from, to, exclusive }))
            }
            Answer::Module(module) => Val::Module(module),
            _ => Val::Found(found, answer),
        })
    }

    /// A function is made once, so it takes from outside only code, and what constants hold.
    fn check_function_capture(&mut self, found: Ref, answer: Answer) -> Flow<()> {
        let allowed = match answer {
            Answer::Array { .. } | Answer::Generator => false,
            Answer::Function(_) | Answer::Proc(_) | Answer::Module(_) | Answer::ExceptionClass(_) => true,
            Answer::Object | Answer::Undefined => true,
            _ => self.world.is_from_constant(found),
        };
        if allowed {
            return Ok(());
        }
        self.refuse(format!("a C function cannot capture `{}`; pass it as a parameter", self.world.name(found)))
    }

    /// A number that each call supplies, or that is `pinned` into the code.
    fn captured_number(&mut self, found: Ref, element: Element, parts: &[Part], pinned: bool) -> Number {
        let bits = pinned.then(|| self.world.ask(Question::Value(found)).1);
        let scalar: Scalar = element.scalar();
        let mut part = |(position, &part): (usize, &Part)| match bits {
            Some(Answer::Bits(bits)) => self.b.bits(scalar, bits[position]),
            _ => self.argument(Argument::Capture(found, part), scalar, |this| {
                this.world.name(found) + if parts.len() == 1 { "" } else { ["_re", "_im"][position] }
            }),
        };
        let values: Vec<_> = parts.iter().enumerate().map(&mut part).collect();
        Number::from_parts(element, &values).written(Origin::CAPTURE)
    }

    fn captured_list(&mut self, list: Ref, length: u32) -> Flow<Val> {
        if length as usize > limits::LIST_MEMBERS {
            let (name, limit) = (self.world.name(list), limits::LIST_MEMBERS);
            return self.refuse(format!(
                "`{name}` has {length} members, and only a kernel's table of numbers may have over {limit}"
            ));
        }
        (0..length).map(|position| self.asked(Question::Item { list, position })).collect::<Flow<_>>().map(Val::tuple)
    }

    fn captured_end(&mut self, range: Ref, name: &str) -> Flow<Option<Number>> {
        match self.asked(Question::Member { object: range, name: name.into() })? {
            Val::Nil => Ok(None),
            end => self.number(end).map(Some),
        }
    }
}

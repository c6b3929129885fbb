//! Assignment in all its forms: plain, with an operator, and to several targets at once.

use std::rc::Rc;

use super::calls::Arguments;
use super::context::Slot;
use super::number::Number;
use super::value::{Array, Val};
use super::walks::Touch;
use super::{Flow, Lower, Want};
use crate::source::Span;
use crate::syntax::{Kind, Node, Target, TargetKind, Update, Variable};
use crate::{Answer, Entry, Name, Native, Question, Ref};

/// A target whose receiver and subscripts have been computed.
pub struct Place {
    kind: PlaceKind,
    span: Span,
}

enum PlaceKind {
    Local(Slot),
    Variable(Ref),
    Cell(Rc<Array>, Vec<Number>),
    /// A member of a list that has to be made again, in memory.
    Member(Val),
    /// A cell of one of several arrays.
    Chosen(Val, Vec<Number>),
    /// What an object's own reader and writer of this name reach, with these arguments.
    Sent((Ref, Answer), Name, Vec<Val>),
    Several(Vec<Place>),
}

impl Lower<'_, '_> {
    pub fn assign(&mut self, target: &Target, value: &Node, want: Want) -> Flow<Val> {
        let place = self.place(target)?;
        let value = match (&place.kind, &value.kind) {
            (PlaceKind::Several(places), Kind::List(members)) => match self.values(members, Self::decided)? {
                values if values.len() == places.len() => Val::tuple(values),
                values => {
                    return self.refuse(format!("there are {} targets and {} values", places.len(), values.len()));
                }
            },
            (_, Kind::If { then: None, .. } | Kind::If { otherwise: None, .. }) => match self.value(value)? {
                Val::Number(Number { nil: Some(_), .. }) => {
                    return self
                        .refuse("a conditional with no `else` has no value for the cells that skip it; add an `else`");
                }
                value => value,
            },
            _ => self.eval(value, Want::Value)?,
        };
        self.put_and_give(&place, value, want)
    }

    fn put_and_give(&mut self, place: &Place, value: Val, want: Want) -> Flow<Val> {
        let value = if want == Want::Value { self.decided(value)? } else { value };
        self.put(place, value.clone())?;
        Ok(if want == Want::Value { value.kept() } else { Val::Nil })
    }

    pub fn update(&mut self, target: &Target, update: &Update, value: &Node, want: Want) -> Flow<Val> {
        // A memo that has been filled is only read.
        if let (Update::Or, TargetKind::Variable(variable @ Variable::Instance(_))) = (update, &target.kind)
            && self.slot_of(variable).is_none()
        {
            let (found, answer) = self.outer_variable(variable)?;
            let is_set =
                !matches!(answer, Answer::Nil | Answer::Boolean(_)) && !self.world.facts.variables.contains_key(&found);
            if is_set {
                self.work += 1;
                return self.found(found);
            }
        }
        let place = self.place(target)?;
        let old = self.at(place.span, |this| this.fetch(&place))?;
        let Update::Operator(name) = update else {
            self.work += 1;
            let truth = self.at(place.span, |this| this.truthiness(&old))?;
            return self.decide(truth, |this, holds| match holds == matches!(update, Update::And) {
                true => this.eval(value, Want::Value).and_then(|value| this.put_and_give(&place, value, want)),
                false if want == Want::Value => Ok(this.knowing(&old, holds)),
                false => Ok(Val::Nil),
            });
        };
        let operand = self.eval(value, Want::Value)?;
        let new = self.send(old, name, Arguments::of(vec![operand]), Want::Value)?;
        self.put_and_give(&place, new, want)
    }

    pub fn place(&mut self, target: &Target) -> Flow<Place> {
        let kind = self.at(target.span, |this| match &target.kind {
            TargetKind::Variable(variable) => this.variable_place(variable),
            TargetKind::Index(receiver, subscripts) => this.cell_place(receiver, subscripts),
            TargetKind::Attribute(receiver, name) => this.attribute_place(receiver, name),
            TargetKind::Several(targets) if targets.iter().any(|it| matches!(it.kind, TargetKind::Several(_))) => {
                this.refuse("targets cannot be nested; write one assignment for each level")
            }
            TargetKind::Several(targets) => {
                targets.iter().map(|target| this.place(target)).collect::<Flow<_>>().map(PlaceKind::Several)
            }
            TargetKind::Unsupported(reason) => this.refuse(reason.as_str()),
        })?;
        Ok(Place { kind, span: target.span })
    }

    fn variable_place(&mut self, variable: &Variable) -> Flow<PlaceKind> {
        if let Some(slot) = self.slot_of(variable) {
            return match self.locals.fixed(slot) {
                Some(what) => self
                    .refuse(format!("`{}` is {what}, and cannot be assigned; use a new local", self.locals.name(slot))),
                None => Ok(PlaceKind::Local(slot)),
            };
        }
        let (place, _) = self.outer_variable(variable)?;
        self.outer_place(place)
    }

    fn outer_place(&mut self, place: Ref) -> Flow<PlaceKind> {
        let answer = self.world.answer(place);
        if matches!(self.entry, Entry::For { .. } | Entry::Init { .. }) {
            return self.claim_variable(place, answer).map(|()| PlaceKind::Variable(place));
        }
        if matches!(answer, Answer::Array { .. } | Answer::Opaque) && self.entry.prototype().is_none() {
            return match self.found(place)? {
                Val::Array(array) => Ok(PlaceKind::Cell(array, Vec::new())),
                other => self.not_a(&other, "numeric array"),
            };
        }
        let name = self.world.variable_name(place).filter(|_| self.context.frame.scope == Ref::BLOCK).cloned();
        let Some(name) = name.filter(|name| !self.own_slots.contains_key(name)) else {
            let (name, entry) = (self.world.name(place), self.entry.name());
            return self
                .refuse(format!("`{name}` cannot be assigned from `{entry}`; use `jit_for`, which assigns variables"));
        };
        let slot = self.locals.add(name.to_string(), Val::Unassigned);
        self.own_slots.insert(name.clone(), slot);
        self.world.facts.own_names.push(name);
        self.world.stale = true;
        Ok(PlaceKind::Local(slot))
    }

    fn attribute_place(&mut self, receiver: &Node, name: &Name) -> Flow<PlaceKind> {
        let (object, answer) = match self.value(receiver)? {
            Val::Found(object, answer) => (object, answer),
            other => return self.no_method(&other, name.between("", "=").as_str()),
        };
        let writer = self.world.ask(Question::Method { object, name: name.between("", "=") }).1;
        if writer == Answer::Native(Native::Writer) && matches!(self.entry, Entry::For { .. } | Entry::Init { .. }) {
            let place = self.world.variable(Question::InstanceVariable { object, name: name.between("@", "") }).0;
            return self.outer_place(place);
        }
        Ok(PlaceKind::Sent((object, answer), name.clone(), Vec::new()))
    }

    fn cell_place(&mut self, receiver: &Node, subscripts: &[Node]) -> Flow<PlaceKind> {
        let receiver = self.eval(receiver, Want::Value)?;
        let subscripts = self.values(subscripts, Self::decided)?;
        self.member_place(receiver, subscripts)
    }

    fn member_place(&mut self, receiver: Val, subscripts: Vec<Val>) -> Flow<PlaceKind> {
        match receiver {
            Val::Choice(_) | Val::Optional(..) => self.subscripts(subscripts).map(|it| PlaceKind::Chosen(receiver, it)),
            Val::Array(array) if subscripts.is_empty() && array.rank > 0 && self.entry.is_elementwise() => {
                self.refuse(format!("every name here is a cell; write `{} = ...`", array.name))
            }
            Val::Array(array) => self.subscripts(subscripts).map(|subscripts| PlaceKind::Cell(array, subscripts)),
            Val::List(list) => {
                self.move_to_memory(&list)?;
                Ok(PlaceKind::Member(list.items.first().cloned().unwrap_or(Val::Nil)))
            }
            Val::Found(_, Answer::Hash) => self.refuse("a captured Hash cannot be written; use an array"),
            Val::Found(object, answer @ Answer::Object) => {
                Ok(PlaceKind::Sent((object, answer), "[]".into(), subscripts))
            }
            other => self.not_a(&other, "CArray or a local Array"),
        }
    }

    fn fetch(&mut self, place: &Place) -> Flow<Val> {
        match &place.kind {
            PlaceKind::Local(slot) => self.local(*slot).and_then(|value| self.decided(value)),
            PlaceKind::Variable(variable) => self.found(*variable),
            PlaceKind::Cell(array, subscripts) => self.load(array, subscripts),
            PlaceKind::Chosen(choice, subscripts) => self.member(choice, subscripts),
            PlaceKind::Sent(object, name, keys) => {
                self.object_method(*object, name, Arguments::of(keys.clone()), Want::Value)
            }
            PlaceKind::Member(sample) => Ok(sample.clone()),
            PlaceKind::Several(_) => self.refuse("several targets cannot take an operator"),
        }
    }

    pub fn put(&mut self, place: &Place, value: Val) -> Flow<()> {
        self.work += 1;
        self.at(place.span, |this| match &place.kind {
            PlaceKind::Local(slot) => {
                let value = this.assigned(value)?;
                let value = this.named(value, &this.locals.name(*slot))?;
                this.touch(Touch::Local(*slot), true);
                this.locals.set(*slot, value);
                Ok(())
            }
            PlaceKind::Variable(variable) => {
                this.assigned(value).and_then(|value| this.store_variable(*variable, &value))
            }
            PlaceKind::Cell(array, subscripts) => this.store(array, subscripts, value),
            PlaceKind::Member(_) => Ok(()),
            PlaceKind::Sent(object, name, keys) => {
                let arguments = Arguments::of([&keys[..], &[value]].concat());
                this.object_method(*object, &name.between("", "="), arguments, Want::Nothing).map(drop)
            }
            PlaceKind::Chosen(choice, subscripts) => {
                let mut store = |this: &mut Self, array| {
                    let kind = this.member_place(array, subscripts.iter().map(|&it| it.into()).collect())?;
                    this.put(&Place { kind, span: place.span }, value.clone()).map(|()| Val::Nil)
                };
                this.each_option(choice.clone(), &mut store).map(drop)
            }
            PlaceKind::Several(places) => {
                let values = this.spread(value, places.len(), true)?;
                places.iter().zip(values).try_for_each(|(place, value)| this.put(place, value))
            }
        })
    }

    /// What a variable gets of a value: it is missing where a missing value decided on the assignment.
    pub fn assigned(&mut self, value: Val) -> Flow<Val> {
        let (value, control) = (self.decided(value)?, self.control_mask());
        match self.also_missing(value, control).kept() {
            Val::Broken(reason) => self.refuse(&*reason),
            value => Ok(value),
        }
    }

    /// Gives a value the name of the local that it goes to.
    pub fn named(&mut self, value: Val, name: &str) -> Flow<Val> {
        match value {
            Val::Number(number) => {
                self.name_number(&number, name);
                return Ok(value.tested());
            }
            Val::Array(mut array) if array.name.is_empty() => {
                array.values().into_iter().for_each(|cells| self.b.set_name(cells, name));
                Rc::make_mut(&mut array).name = name.into();
                return Ok(Val::Array(array));
            }
            Val::Sequence(sequence) if sequence.is_array => {
                return self.collect(&sequence).and_then(|whole| self.named(whole, name));
            }
            _ => {}
        }
        Ok(value)
    }
}

//! Blocks, lambdas and methods written in Ruby, compiled in where they are called.

use std::rc::Rc;
use std::sync::Arc;

use super::calls::Arguments;
use super::context::{Caller, Context, Frame, Scope, Slot};
use super::value::Val;
use super::{Flow, Lower, Want};
use crate::syntax::{Call, Code, Form, Node, Target, TargetKind, Variable};
use crate::{Answer, Definition, Key, Native, Question, Ref, limits};

impl Lower<'_, '_> {
    fn definition(&mut self, code: Ref) -> Flow<Definition> {
        if let Some(known) = self.world.definitions.get(&code) {
            return Ok(known.clone());
        }
        match self.world.host.definition(code) {
            Ok(definition) => Ok(self.world.definitions.entry(code).or_insert(definition).clone()),
            Err(reason) => self.refuse(format!("`{}` cannot be compiled in: {reason}", self.world.name(code))),
        }
    }

    /// Calls a method. A method of numbers has the `number` that is its `self`.
    pub fn call_method(
        &mut self,
        method: Ref,
        (receiver, number): ((Ref, Answer), Option<Val>),
        arguments: Arguments,
        want: Want,
    ) -> Flow<Val> {
        let definition = self.definition(method)?;
        let code = definition.0.code.clone();
        let frame =
            Frame { definition, scope: method, receiver: Some(receiver), number, block: arguments.block.clone() };
        self.work += 1;
        self.call_code(&code, Context::new(frame), arguments, want.of_helper())
    }

    /// A method that the program has added to Float or Integer, found through a constant of that class.
    pub fn added_method(&mut self, receiver: Val, name: &str, arguments: Arguments) -> Flow<Val> {
        let number = self.number(receiver)?;
        self.split(number, &mut |this, number| {
            let module = Some(this.world.ask(Question::ConstantIn { module: None, name: "Float".into() }).0);
            let sample = if number.element.is_integer() { "DIG" } else { "EPSILON" };
            let sample = this.world.ask(Question::ConstantIn { module, name: sample.into() });
            match this.world.ask(Question::Method { object: sample.0, name: name.into() }) {
                (method, Answer::Method(_)) if number.im.is_none() => {
                    this.call_method(method, (sample, Some(Val::from(number).kept())), arguments.clone(), Want::Value)
                }
                _ => this.no_method(&number.into(), name),
            }
        })
    }

    /// `super`. With no `call` it hands on the method's own parameters.
    pub fn call_super(&mut self, call: Option<&Call>, want: Want) -> Flow<Val> {
        let frame = self.context.frame.clone();
        let inherited = frame
            .receiver
            .map(|it| (it, self.world.ask(Question::Member { object: frame.scope, name: "super_method".into() })));
        let Some((receiver, (method, Answer::Method(_)))) = inherited else {
            return self
                .refuse("`super` can be compiled in only from a helper, and to a method that is written in Ruby");
        };
        let mut arguments = match call {
            Some(call) => self.arguments(call, None)?,
            None => self.own_arguments(&frame.definition)?,
        };
        arguments.block = arguments.block.or(frame.block.clone());
        self.call_method(method, (receiver, frame.number.clone()), arguments, want)
    }

    fn own_arguments(&mut self, method: &Definition) -> Flow<Arguments> {
        let (parameters, mut arguments) = (&method.0.code.parameters, Arguments::default());
        for target in &parameters.required {
            let TargetKind::Variable(variable) = &target.kind else {
                return self.refuse("give this `super` its arguments");
            };
            arguments.positional.push(self.variable(variable)?);
        }
        for &(local, _) in &parameters.optional {
            arguments.positional.push(self.variable(&Variable::Local(local))?);
        }
        if let Some(rest) = parameters.rest {
            arguments.positional.extend(self.variable(&Variable::Local(rest)).and_then(|rest| self.members(&rest))?);
        }
        for &(local, _) in &parameters.keywords {
            arguments.keywords.push((method.0.locals[local].clone(), self.variable(&Variable::Local(local))?));
        }
        Ok(arguments)
    }

    /// Calls a block, a lambda, or the Symbol of `&:name`.
    pub fn call_block(&mut self, block: &Val, mut arguments: Arguments, want: Want) -> Flow<Val> {
        match block {
            Val::Closure(closure) => self.call_code(&closure.code, closure.context.clone(), arguments, want),
            &Val::Found(scope, Answer::Proc(_)) => {
                let definition = self.definition(scope)?;
                let code = definition.0.code.clone();
                self.call_code(
                    &code,
                    Context::new(Frame { definition, scope, receiver: None, number: None, block: None }),
                    arguments,
                    want,
                )
            }
            &Val::Found(scope, Answer::Method(_)) => {
                let receiver = self.world.ask(Question::Receiver { scope });
                self.call_method(scope, (receiver, None), arguments, want)
            }
            &Val::Found(object, Answer::Native(Native::Math)) => {
                let value = self.world.ask(Question::Member { object, name: "name".into() }).0;
                let is_named = |name: &&str| {
                    self.world.ask(Question::Equals { value, key: Key::Symbol((*name).into()) }).1
                        == Answer::Boolean(true)
                };
                let Some(name) = super::math::names().find(is_named) else {
                    return self.not_a(block, "function that the language has");
                };
                self.plain(arguments).and_then(|values| self.math_function(name, values))
            }
            Val::Symbol(name) if !arguments.positional.is_empty() => {
                let receiver = arguments.positional.remove(0);
                self.send(receiver, name, arguments, want)
            }
            Val::Choice(_) | Val::Optional(..) => {
                self.each_option(block.clone(), &mut |this, block| this.call_block(&block, arguments.clone(), want))
            }
            other => self.not_a(other, "block"),
        }
    }

    pub fn yield_to_block(&mut self, arguments: &[Node], want: Want) -> Flow<Val> {
        let Some(block) = self.context.frame.block.clone() else {
            return self.refuse(
                "`yield` needs a block that the kernel gives to this method; name the block, as in `&f`, and call it",
            );
        };
        let arguments = Arguments::of(self.values(arguments, Self::passed)?);
        self.work += 1;
        self.call_block(&block, arguments, want.of_helper())
    }

    /// The locals in scope that a block's text assigns.
    pub fn assigned_by(&self, block: &Option<Val>) -> Vec<Slot> {
        match block {
            Some(Val::Closure(closure)) => self.assigned_slots(&closure.context, &closure.code.does),
            _ => Vec::new(),
        }
    }

    fn call_code(&mut self, code: &Arc<Code>, context: Context, mut arguments: Arguments, want: Want) -> Flow<Val> {
        for value in arguments.positional.iter_mut().chain(arguments.keywords.iter_mut().map(|(_, value)| value)) {
            *value = self.passed(value.clone())?;
        }
        if code.form == Form::Block
            && Rc::ptr_eq(&context.frame, &self.context.frame)
            && self.span.start <= code.span.start
        {
            return self.run(code, context, arguments, want);
        }
        let callee = (context.frame.scope, code.span);
        if self.callers.iter().filter(|caller| caller.callee == callee).count() == limits::REENTRIES {
            return self.refuse("this call leads back to itself, and only a `jit_function` can recurse");
        }
        if self.callers.len() == limits::CALL_NESTING {
            return self.refuse(format!("helpers call helpers more than {} deep", limits::CALL_NESTING));
        }
        self.callers.push(Caller { frame: self.context.frame.clone(), span: self.span, callee });
        let value = self.run(code, context, arguments, want);
        self.callers.pop();
        value
    }

    /// Compiles code with its parameters bound. Its value is that of its last statement, a `next` or a `return`.
    pub fn run(&mut self, code: &Code, context: Context, arguments: Arguments, want: Want) -> Flow<Val> {
        let jumps = code.does.jumps;
        let is_block = code.form == Form::Block;
        let has_skip = self.setting.skip.is_some_and(|(cell, _)| cell.is_none());
        let outer = std::mem::replace(&mut self.context, context);
        let value = self.at(code.span, |this| {
            this.landing_if(jumps.next || (jumps.back && !is_block), want, |this, end| {
                if let (true, Some((cell, _))) = (has_skip, &mut this.setting.skip) {
                    *cell = Some(end);
                }
                this.context.jumps.next = end;
                if !is_block {
                    (this.context.jumps.back, this.context.jumps.out) = (end, None);
                }
                this.enter(code);
                this.bind(code, arguments)?;
                this.eval(&code.body, want)
            })
        });
        self.context = outer;
        value.map(Val::kept)
    }

    pub fn enter(&mut self, code: &Code) {
        let scope =
            Scope { parent: self.context.scope.take(), locals: code.locals.clone(), first: self.locals.next_slot() };
        for name in &self.context.frame.definition.0.locals[code.locals.clone()] {
            self.locals.add(name.to_string(), Val::Unassigned);
        }
        self.context.scope = Some(Rc::new(scope));
    }

    fn bind(&mut self, code: &Code, arguments: Arguments) -> Flow<()> {
        let parameters = &code.parameters;
        if let Some(span) = parameters.unsupported {
            return self.at(span, |this| this.refuse("these parameters are not in the kernel language; name each one"));
        }
        let (least, most) = (parameters.required.len(), parameters.required.len() + parameters.optional.len());
        let mut values = arguments.positional;
        if code.form == Form::Block {
            if let ([only], true) = (&values[..], most > 1) {
                values = self.spread(only.clone(), most, false)?;
            }
            values.resize(values.len().max(least), Val::Nil);
        } else if values.len() < least || (values.len() > most && parameters.rest.is_none()) {
            return self.refuse(format!("this takes {least} arguments, and is given {}", values.len()));
        }
        let mut values = values.into_iter();
        for (target, value) in parameters.required.iter().zip(&mut values) {
            self.bind_target(code, target, value)?;
        }
        for (local, default) in &parameters.optional {
            let value = values.next().map_or_else(|| self.value(default), Ok)?;
            self.bind_local(code, *local, value)?;
        }
        let rest = parameters.rest.map(|local| (local, Val::tuple(values.map(Val::kept).collect())));
        let block = parameters.block.map(|local| (local, arguments.block.unwrap_or(Val::Nil)));
        rest.into_iter().chain(block).try_for_each(|(local, value)| self.bind_local(code, local, value))?;
        self.bind_keywords(code, arguments.keywords)
    }

    fn bind_keywords(&mut self, code: &Code, mut given: Vec<(crate::Name, Val)>) -> Flow<()> {
        for (local, default) in &code.parameters.keywords {
            let name = self.context.frame.definition.0.locals[*local].clone();
            let value = match (given.iter().rposition(|(keyword, _)| *keyword == name), default) {
                (Some(position), _) => given.remove(position).1,
                (None, Some(default)) => self.value(default)?,
                (None, None) => return self.refuse(format!("the keyword `{name}:` is not given")),
            };
            self.bind_local(code, *local, value)?;
        }
        self.without_keywords(&Arguments { keywords: given, ..Arguments::default() })
    }

    fn bind_target(&mut self, code: &Code, target: &Target, value: Val) -> Flow<()> {
        match &target.kind {
            TargetKind::Variable(Variable::Local(local)) => self.bind_local(code, *local, value),
            TargetKind::Several(targets) => {
                let values = self.spread(value, targets.len(), true)?;
                targets.iter().zip(values).try_for_each(|(target, value)| self.bind_target(code, target, value))
            }
            _ => self.at(target.span, |this| this.refuse("this parameter is not in the kernel language; name it")),
        }
    }

    /// An index stays one, and cannot be assigned. An array that stands for a cell stays whole unless it is assigned.
    fn bind_local(&mut self, code: &Code, local: usize, value: Val) -> Flow<()> {
        let Some(slot) = self.context.slot(local) else { return Ok(()) };
        let value = match value {
            Val::Number(index) if index.origin.is_index => {
                self.locals.fix(slot, "a loop's index");
                index.written(super::number::Origin { is_index: false, ..index.origin }).into()
            }
            Val::Array(_) if self.assigned_slots(&self.context, &code.does).contains(&slot) => self.decided(value)?,
            value => value.kept(),
        };
        let value = self.named(value, &self.locals.name(slot))?;
        self.locals.set(slot, value);
        Ok(())
    }
}

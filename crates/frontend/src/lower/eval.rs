//! Each kind of node, sent to where it is compiled.

use std::rc::Rc;

use carray_jit_ir::Element;
use num_rational::BigRational;

use super::number::{Number, Origin};
use super::value::{Closure, Range, Val};
use super::{Flow, Lower, Want};
use crate::limits;
use crate::syntax::{Kind, Node};

impl Lower<'_, '_> {
    /// Compiles an expression. What it gives may be [undecided](Lower::decided).
    pub fn eval(&mut self, node: &Node, want: Want) -> Flow<Val> {
        self.at(node.span, |this| {
            this.spend(1)?;
            if this.depth == limits::NESTING {
                return this.refuse(format!("the code is nested more than {} deep", limits::NESTING));
            }
            let work = this.work;
            this.depth += 1;
            let value = this.node(&node.kind, want);
            this.depth -= 1;
            let value = value?;
            if want == Want::Value {
                return Ok(value);
            }
            if let Val::Sequence(unwalked) = this.passed(value)?
                && unwalked.has_blocks()
            {
                this.walk(&unwalked, &[], &mut |_, _| Ok(()))?;
            }
            if want == Want::Effect && this.work == work && !holds_statements(&node.kind) {
                return this
                    .refuse(format!("nothing takes the value of {}; assign it, as in `out[i] = ...`", this.quoted()));
            }
            Ok(Val::Nil)
        })
    }

    /// Counts work against the limit on a kernel's size.
    pub fn spend(&mut self, expressions: usize) -> Flow<()> {
        self.world.expressions = self.world.expressions.saturating_add(expressions);
        if self.world.expressions > limits::EXPRESSIONS {
            self.world.stale = false;
            let limit = limits::EXPRESSIONS;
            return self.refuse(format!("the kernel is too large: with its helpers it is over {limit} expressions"));
        }
        Ok(())
    }

    /// An expression's value, where an array that stands for a cell is that cell.
    pub fn value(&mut self, node: &Node) -> Flow<Val> {
        let value = self.eval(node, Want::Value)?;
        self.at(node.span, |this| this.decided(value))
    }

    /// The values of arguments or of a list's members, each by `finish`, with splats spread.
    pub fn values(&mut self, nodes: &[Node], finish: fn(&mut Self, Val) -> Flow<Val>) -> Flow<Vec<Val>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            if let Kind::Splat(list) = &node.kind {
                let list = self.value(list)?;
                values.extend(self.at(node.span, |this| this.members(&list))?);
            } else {
                let value = self.eval(node, Want::Value)?;
                values.push(self.at(node.span, |this| finish(this, value))?);
            }
        }
        Ok(values)
    }

    fn node(&mut self, kind: &Kind, want: Want) -> Flow<Val> {
        match kind {
            Kind::Nil => Ok(Val::Nil),
            Kind::Boolean(truth) => Ok(self.truth(*truth)),
            Kind::Integer(value) => self.exact(BigRational::from_integer(value.clone()), false, Origin::LITERAL),
            Kind::Rational(top, bottom) => {
                self.exact(BigRational::new(top.clone(), bottom.clone()), true, Origin::LITERAL)
            }
            Kind::Float(value) => Ok(self.real(*value).written(Origin::LITERAL).into()),
            Kind::Imaginary(size) => self.imaginary(size),
            Kind::Symbol(name) => Ok(Val::Symbol(name.clone())),
            Kind::String(text) => Ok(Val::String(text.clone())),
            Kind::Interpolation(_) => {
                self.refuse("a String can only be the message of `raise` or the format of `printf`")
            }
            Kind::List(members) => self.values(members, Self::decided).and_then(|items| self.list(items)),
            Kind::Splat(_) => self.refuse("a splat can only be an argument or a member of a list"),
            Kind::Range { from, to, exclusive } => {
                let (from, to) = (self.end_of_range(from.as_deref())?, self.end_of_range(to.as_deref())?);
                Ok(Val::Range(Rc::new(Range { from, to, exclusive: *exclusive })))
            }
            Kind::Lambda(code) => {
                let (code, context) = (code.clone(), self.context.clone());
                Ok(Val::Closure(Rc::new(Closure { code, context, home: self.b.current() })))
            }
            Kind::Receiver => Ok(self.own_self()),
            Kind::Variable(variable) => self.variable(variable),
            Kind::Constant(name) => self.constant(name),
            Kind::ConstantIn(parent, name) => self.constant_in(parent.as_deref(), name),
            Kind::Assign(target, value) => self.assign(target, value, want),
            Kind::Update(target, update, value) => self.update(target, update, value, want),
            Kind::Call(call) => self.call(call, want),
            Kind::Super(call) => self.call_super(call.as_deref(), want),
            Kind::Yield(arguments) => self.yield_to_block(arguments, want),
            Kind::Sequence(statements) => self.statements(statements, want),
            Kind::If { condition, then, otherwise } => self.conditional(condition, [then, otherwise], want),
            Kind::Case { subject, arms, otherwise } => self.case(subject.as_deref(), arms, otherwise.as_deref(), want),
            Kind::And(left, right) => self.short_circuit(left, true, right, want),
            Kind::Or(left, right) => self.short_circuit(left, false, right, want),
            Kind::While { condition, going, body, does } => self.repeat_while(condition, *going, body, does),
            Kind::Break(value) => self.jump_out(value.as_deref()),
            Kind::Next(value) => self.jump_next(value.as_deref()),
            Kind::Return(value) => self.jump_back(value.as_deref()),
            Kind::Unsupported(reason) => self.refuse(reason.as_str()),
        }
    }

    fn statements(&mut self, statements: &[Node], want: Want) -> Flow<Val> {
        let Some((last, earlier)) = statements.split_last() else { return Ok(Val::Nil) };
        for statement in earlier {
            self.eval(statement, Want::Effect)?;
        }
        self.eval(last, want)
    }

    fn imaginary(&mut self, size: &Node) -> Flow<Val> {
        let size = self.value(size)?;
        let parts = [self.real(0.0).re, self.double(size)?.re];
        Ok(Number::from_parts(Element::C128, &parts).written(Origin::LITERAL).into())
    }

    fn end_of_range(&mut self, end: Option<&Node>) -> Flow<Option<Number>> {
        let Some(end) = end else { return Ok(None) };
        match self.value(end)? {
            Val::Nil => Ok(None),
            value => self.at(end.span, |this| this.number(value)).map(Some),
        }
    }
}

/// Whether a node leaves it to the statements in it to do something.
fn holds_statements(kind: &Kind) -> bool {
    use Kind::*;
    matches!(kind, Nil | Sequence(_) | If { .. } | Case { .. } | And(..) | Or(..) | While { .. })
}

//! Truth, `if`, `case`, `&&` and `||`, and the jumps.

use carray_jit_ir::Element;

use super::number::{Number, Origin};
use super::paths::Condition;
use super::value::{Array, Storage, Val};
use super::{Flow, Lower, Want};
use crate::syntax::{Kind, Node, When};

impl Lower<'_, '_> {
    /// An expression whose truth alone is wanted.
    pub fn condition(&mut self, node: &Node) -> Flow<Condition> {
        let value = match &node.kind {
            Kind::And(left, right) | Kind::Or(left, right) if self.depth < crate::limits::NESTING => {
                let going = matches!(node.kind, Kind::And(..));
                self.depth += 1;
                let value = self.condition(left).and_then(|first| {
                    self.decide(first, |this, holds| {
                        if holds == going { this.condition(right).map(Val::from) } else { Ok(this.truth(holds)) }
                    })
                });
                self.depth -= 1;
                value?
            }
            _ => self.value(node)?,
        };
        self.at(node.span, |this| this.truthiness(&value))
    }

    /// Ruby's truthiness. A number that can never be nil is refused, since a test of it is a mistake.
    pub fn truthiness(&mut self, value: &Val) -> Flow<Condition> {
        match value {
            Val::Number(number) => {
                let is_boolean = number.element == Element::Bool;
                if !is_boolean && number.nil.is_none() && !number.origin.setting {
                    let advice = "in Ruby every number is true, even 0; compare it, as in `x != 0`";
                    return self.refuse(format!("{} is a number, not a condition: {advice}", self.quoted()));
                }
                let truth = if is_boolean { number.re } else { self.b.boolean(true) };
                let present = number.nil.map(|nil| self.b.not(nil));
                Ok(Condition { holds: present.map_or(truth, |it| self.b.and(truth, it)), missing: number.missing })
            }
            Val::Nil => Ok(self.b.boolean(false).into()),
            Val::Broken(reason) => self.refuse(&**reason),
            Val::Undef => self.refuse("UNDEF is not a condition; write `x == UNDEF`"),
            _ => {
                let nil = self.is_nil(value);
                Ok(self.b.not(nil).into())
            }
        }
    }

    pub fn is_nil(&mut self, value: &Val) -> carray_jit_ir::Value {
        match value {
            Val::Number(Number { nil: Some(nil), .. }) | Val::Optional(nil, _) => *nil,
            Val::Array(array) => match **array {
                Array { storage: Storage::Pointer { address, .. }, .. } => self.b.is_zero(address),
                _ => self.b.boolean(false),
            },
            _ => self.b.boolean(matches!(value, Val::Nil)),
        }
    }

    /// A [branch](Lower::branch) that the source asks for.
    pub fn decide(&mut self, condition: Condition, arm: impl FnMut(&mut Self, bool) -> Flow<Val>) -> Flow<Val> {
        self.is_useful |= self.b.constant(condition.holds).is_some();
        self.branch(condition, arm)
    }

    pub fn conditional(
        &mut self,
        condition: &Node,
        [then, otherwise]: [&Option<Box<Node>>; 2],
        want: Want,
    ) -> Flow<Val> {
        let truth = self.condition(condition)?;
        self.decide(truth, |this, holds| this.arm(if holds { then } else { otherwise }.as_deref(), want))
    }

    /// An arm that may not have been written.
    fn arm(&mut self, arm: Option<&Node>, want: Want) -> Flow<Val> {
        let Some(arm) = arm else { return Ok(Val::Nil) };
        self.eval(arm, want).and_then(|value| self.at(arm.span, |this| this.decided(value)))
    }

    pub fn case(&mut self, subject: Option<&Node>, arms: &[When], otherwise: Option<&Node>, want: Want) -> Flow<Val> {
        let subject = subject.map(|subject| self.value(subject)).transpose()?;
        if arms.len() + self.depth > crate::limits::NESTING {
            return self.refuse(format!("a `case` has at most {} arms", crate::limits::NESTING));
        }
        self.first_match(subject.as_ref(), arms, otherwise, want)
    }

    fn first_match(&mut self, subject: Option<&Val>, arms: &[When], last: Option<&Node>, want: Want) -> Flow<Val> {
        let Some((arm, rest)) = arms.split_first() else { return self.arm(last, want) };
        let mut matched = Condition::from(self.b.boolean(false));
        for pattern in &arm.patterns {
            let either = self.branch(matched, |this, holds| match (holds, subject) {
                (true, _) => Ok(this.truth(true)),
                (false, None) => this.condition(pattern).map(Val::from),
                (false, Some(subject)) => {
                    let value = this.value(pattern)?;
                    this.at(pattern.span, |this| this.matches(value, subject.clone()))
                }
            })?;
            matched = self.truthiness(&either)?;
        }
        self.depth += 1;
        let value = self.decide(matched, |this, holds| {
            if holds { this.arm(Some(&arm.body), want) } else { this.first_match(subject, rest, last, want) }
        });
        self.depth -= 1;
        value
    }

    /// `left && right` if `going` is true, and otherwise `left || right`.
    pub fn short_circuit(&mut self, left: &Node, going: bool, right: &Node, want: Want) -> Flow<Val> {
        if want != Want::Value {
            let truth = self.condition(left)?;
            return self
                .decide(truth, |this, holds| if holds == going { this.eval(right, want) } else { Ok(Val::Nil) });
        }
        let first = match self.value(left)? {
            // A default is harmless where none turns out to be needed.
            Val::Number(number) if !going => number.written(Origin { setting: true, ..number.origin }).into(),
            first => first,
        };
        let truth = self.at(left.span, |this| this.truthiness(&first))?;
        self.decide(
            truth,
            |this, holds| if holds == going { this.value(right) } else { Ok(this.knowing(&first, holds)) },
        )
    }

    /// A value whose truth is known.
    pub fn knowing(&mut self, value: &Val, holds: bool) -> Val {
        match value {
            Val::Number(number) if number.element == Element::Bool => {
                Number { re: self.b.boolean(holds), nil: number.nil.filter(|_| !holds), ..*number }.into()
            }
            Val::Number(number) if holds => {
                Number { nil: None, origin: Origin { untested: false, ..number.origin }, ..*number }.into()
            }
            Val::Optional(_, value) if holds => (**value).clone(),
            _ if holds => value.clone(),
            _ => Val::Nil,
        }
    }

    pub fn jump_out(&mut self, value: Option<&Node>) -> Flow<Val> {
        if value.is_some() {
            return self.refuse("`break` cannot carry a value; assign it to a local, and then `break`");
        }
        match self.context.jumps.out.filter(|&out| self.open_landing(Some(out)).is_some()) {
            Some(out) => self.leave(out, Val::Nil),
            None => self.refuse("`break` can only leave an inner loop; to skip a cell, write `next`"),
        }
    }

    pub fn jump_next(&mut self, value: Option<&Node>) -> Flow<Val> {
        self.jump_with(self.context.jumps.next, value, "`next` has no block to leave here")
    }

    pub fn jump_back(&mut self, value: Option<&Node>) -> Flow<Val> {
        self.jump_with(self.context.jumps.back, value, "`return` cannot leave the method around a block; write `next`")
    }

    fn jump_with(&mut self, to: Option<super::context::LandingId>, value: Option<&Node>, nowhere: &str) -> Flow<Val> {
        let Some((to, want)) = to.zip(self.open_landing(to).map(|landing| landing.want)) else {
            return self.refuse(nowhere);
        };
        match (value, self.setting.skip) {
            (None, Some((cell, skip))) if cell == Some(Some(to)) => self.leave(skip, Val::Nil),
            (None, _) => self.leave(to, Val::Nil),
            (Some(_), _) if want == Want::Effect => {
                self.refuse("nothing takes the value that `next` carries here; write `next` alone")
            }
            (Some(value), _) => {
                let value = self.eval(value, want)?;
                self.leave(to, value)
            }
        }
    }
}

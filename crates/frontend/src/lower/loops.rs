//! Loops, and the types of the locals that go round them.
//!
//! A loop is compiled on a guess at those types. If its locals come round in a form that the guess does not hold, the
//! attempt is abandoned for a wider one. Settled guesses are remembered, so that nested loops do not multiply attempts.

use std::hash::{DefaultHasher, Hash, Hasher};

use carray_jit_ir::{Binary, Element, LoopKind, Op, OpenLoop, Scalar, Value, Values};
use rustc_hash::FxHashMap;

use super::context::{Changes, Context, LandingId, Slot};
use super::join::{Meeting, Plan};
use super::number::{Number, Whole};
use super::value::{Birthplace, Val};
use super::{Flow, Lower, Stop, Want};
use crate::limits;
use crate::syntax::{Doings, Kind, Node, Variable};

/// More attempts than any local has forms.
const ATTEMPTS: usize = 256;

type Guess = Vec<(Slot, Plan)>;

/// By a loop and the signature of the locals that its text assigns: the guess that it settled on, and the signature
/// of the locals in that.
pub type SettledLoops = FxHashMap<(Birthplace, u64), (Guess, u64)>;

#[derive(Clone, Default)]
pub struct Repetition {
    /// The `start..stop` of a loop that counts.
    pub bounds: Option<[Value; 2]>,
    /// Locals that the body is likely to assign.
    pub assigned: Vec<Slot>,
    /// A local that the body only adds to or multiplies, where that may be regrouped.
    pub fold: Option<Slot>,
    pub minor: bool,
}

impl Repetition {
    pub fn counted(start: Value, stop: Value) -> Repetition {
        Repetition { bounds: Some([start, stop]), ..Repetition::default() }
    }
}

/// One attempt at a loop, at the end of its body.
struct Attempt {
    open: OpenLoop,
    entering: Values,
    /// Each carried local as the body first sees it.
    heads: Vec<Val>,
    /// What the body changed; none if it never comes round.
    changes: Option<Changes>,
    reads_of_fold: u32,
}

pub type Body<'b, L> = &'b mut dyn FnMut(&mut L, Option<Value>) -> Flow<()>;

impl Lower<'_, '_> {
    /// The slots in scope that some text assigns.
    pub fn assigned_slots(&self, context: &Context, does: &Doings) -> Vec<Slot> {
        let slot = |variable: &Variable| match variable {
            Variable::Local(local) => context.slot(*local),
            Variable::Outer(name) | Variable::Instance(name) => self.own_slots.get(name).copied(),
        };
        context.frame.definition.0.assigned[does.assigned.clone()].iter().filter_map(slot).collect()
    }

    /// Compiles a loop. `body` gets the index, if the loop counts, and may be called more than once.
    pub fn repeat(&mut self, mut repetition: Repetition, body: Body<'_, Self>) -> Flow<()> {
        if self.loop_depth == limits::LOOP_NESTING {
            return self.refuse(format!("loops are nested more than {} deep", limits::LOOP_NESTING));
        }
        repetition.assigned.sort_unstable();
        repetition.assigned.dedup();
        let key = (self.birthplace(), self.signature(repetition.assigned.iter().copied()));
        let signature = |this: &Self, guess: &Guess| this.signature(guess.iter().map(|&(slot, _)| slot));
        let settled = self.settled_loops.get(&key).filter(|(guess, then)| signature(self, guess) == *then);
        let first = |&slot: &Slot| Some((slot, self.first_plan(self.locals.get(slot))?));
        let mut guess =
            settled.map_or_else(|| repetition.assigned.iter().filter_map(first).collect(), |it| it.0.clone());
        for _ in 0..ATTEMPTS {
            let (mark, deferred, raises) = (self.locals.mark(), self.deferred.clone(), self.raises);
            let jumps: Vec<usize> = self.landings.iter().map(|landing| landing.edges.len()).collect();
            let outer = self.b.current();
            let attempt = self.attempt(&repetition, &guess, body)?;
            self.locals.undo(mark);
            self.b.switch_to(outer);
            let better = self.better_guess(&guess, &attempt);
            if better == guess {
                if !guess.iter().any(|(_, plan)| plan.has_things()) {
                    self.settled_loops.insert(key, (better, signature(self, &guess)));
                }
                return self.close(&repetition, &guess, attempt);
            }
            guess = better;
            self.locals.abandon(mark);
            (self.deferred, self.raises) = (deferred, raises);
            self.landings.iter_mut().zip(jumps).for_each(|(landing, count)| landing.edges.truncate(count));
        }
        self.refuse("the locals of this loop never settle on their types")
    }

    /// A digest of all that decides which forms some locals can take.
    fn signature(&self, slots: impl Iterator<Item = Slot>) -> u64 {
        fn add(this: &Lower, value: &Val, hasher: &mut DefaultHasher) {
            std::mem::discriminant(value).hash(hasher);
            match value {
                Val::Number(number) => (number.layout(), this.b.real(number.re).map(f64::to_bits)).hash(hasher),
                Val::List(list) => {
                    list.items.len().hash(hasher);
                    list.items.iter().for_each(|item| add(this, item, hasher));
                }
                _ => {}
            }
        }
        let mut hasher = DefaultHasher::new();
        for slot in slots.filter(|&slot| slot < self.locals.next_slot()) {
            slot.hash(&mut hasher);
            add(self, self.locals.get(slot), &mut hasher);
        }
        hasher.finish()
    }

    /// The guess that a local keeps the form in which it enters. There is none for a real literal, which may yet take
    /// another width.
    fn first_plan(&self, value: &Val) -> Option<Plan> {
        match value {
            Val::Number(number) if self.b.real(number.re).is_none() => {
                Some(Plan::Number { layout: number.layout(), setting: false, untested: number.origin.untested })
            }
            _ => None,
        }
    }

    fn attempt(&mut self, repetition: &Repetition, guess: &Guess, body: Body<'_, Self>) -> Flow<Attempt> {
        let mut entering = Values::new();
        for (slot, plan) in guess {
            self.pass(plan, &self.locals.get(*slot).clone(), &mut entering);
        }
        self.mark_site();
        let mut open = match repetition.bounds {
            Some([start, stop]) => self.b.begin_for(start, stop, &entering),
            None => self.b.begin_loop(LoopKind::Open, &[], &entering),
        };
        open.header.minor = repetition.minor;
        let mut carried = open.carried.clone().into_iter();
        let heads: Vec<Val> = guess.iter().map(|(slot, plan)| self.take_up(*slot, plan, &mut carried)).collect();
        let mark = self.locals.mark();
        let reads = |this: &Self| repetition.fold.map_or(0, |slot| this.locals.reads(slot));
        let reads_before = reads(self);
        self.loop_depth += 1;
        let outcome = body(self, repetition.bounds.map(|_| open.index()));
        self.loop_depth -= 1;
        let changes = match outcome {
            Ok(()) => Some(self.locals.changes(mark)),
            Err(Stop::Left) => None,
            Err(refusal) => return Err(refusal),
        };
        Ok(Attempt { open, entering, heads, changes, reads_of_fold: reads(self) - reads_before })
    }

    /// Gives a local the form that it has in the loop and after it.
    fn take_up(&mut self, slot: Slot, plan: &Plan, values: &mut dyn Iterator<Item = Value>) -> Val {
        let name = self.locals.name(slot);
        let value = match plan {
            Plan::Broken(one, other) if one != other => Val::broken(format!(
                "`{name}` enters a loop as {one} and comes back round as {other}; give it one type"
            )),
            _ => self.received(plan, Some(&name), values),
        };
        self.locals.set(slot, value.clone());
        value
    }

    /// The guess that holds what entered the loop and what came round it.
    fn better_guess(&mut self, guess: &Guess, attempt: &Attempt) -> Guess {
        let mut better = guess.clone();
        for (slot, last) in attempt.changes.iter().flatten() {
            let known = guess.binary_search_by_key(slot, |&(slot, _)| slot).ok();
            let entering = self.locals.get(*slot).clone();
            let plan = self.plan(&[&entering, last], Meeting::Loop);
            match known {
                Some(position) => better[position].1 = wider(&guess[position].1, plan),
                None if matches!(plan, Plan::Same(_)) || matches!(entering, Val::Unassigned | Val::Broken(_)) => {}
                None => better.push((*slot, plan)),
            }
        }
        better.sort_by_key(|&(slot, _)| slot);
        better
    }

    fn close(&mut self, repetition: &Repetition, guess: &Guess, attempt: Attempt) -> Flow<()> {
        let Attempt { mut open, entering, heads, changes, reads_of_fold } = attempt;
        let mut next = Values::new();
        if let Some(changes) = &changes {
            self.b.switch_to(open.header.body);
            for ((slot, plan), head) in guess.iter().zip(&heads) {
                let changed = changes.binary_search_by_key(slot, |&(slot, _)| slot).ok();
                let last = changed.map_or(head, |position| &changes[position].1);
                self.pass(plan, last, &mut next);
                let alone = repetition.fold == Some(*slot) && changes.len() == 1 && reads_of_fold == 1;
                open.header.licensed_fold |= alone && self.is_fold(head, last);
            }
            self.b.jump(open.header.label, &next);
        }
        let results = self.b.end_loop(open);
        let Some([start, stop]) = repetition.bounds else { return self.unreachable() };
        let mut results = self.leaving(results, &entering, &next, [start, stop]).into_iter();
        for (slot, plan) in guess {
            let before = self.locals.get(*slot).clone();
            let after = self.take_up(*slot, plan, &mut results);
            self.keep_entering_integer(*slot, &before, after, changes.as_deref().unwrap_or_default());
        }
        Ok(())
    }

    /// A flag that every pass sets to one constant depends only on whether there was a pass, so the loop need not carry it.
    fn leaving(
        &mut self,
        mut results: Values,
        entering: &[Value],
        next: &[Value],
        [start, stop]: [Value; 2],
    ) -> Values {
        for ((result, &first), &last) in results.iter_mut().zip(entering).zip(next) {
            if self.b.scalar(last) == Scalar::Bool && self.b.constant(last).is_some() {
                let ran = self.b.lt(start, stop);
                *result = self.b.select(ran, last, first);
            }
        }
        results
    }

    /// A local that no pass leaves an Integer can only be the Integer that it entered as.
    fn keep_entering_integer(&mut self, slot: Slot, before: &Val, after: Val, changes: &[(Slot, Val)]) {
        let last = changes.binary_search_by_key(&slot, |&(slot, _)| slot).map(|position| &changes[position].1);
        if let (Val::Number(before), Val::Number(after), Ok(Val::Number(last))) = (before, after, last)
            && let Some(whole) = after.whole.filter(|_| last.whole.is_none() && last.element != Element::I64)
            && let Some(integer) =
                before.whole.map(|it| it.integer).or((before.element == Element::I64).then_some(before.re))
        {
            self.locals.set(slot, Number { whole: Some(Whole { integer, ..whole }), ..after }.into());
        }
    }

    /// Whether a pass does nothing to a present float but add a term to it, or multiply a real by one.
    fn is_fold(&self, head: &Val, last: &Val) -> bool {
        let (Val::Number(head), Val::Number(last)) = (head, last) else { return false };
        let by = |op, (from, to): (Value, Value)| {
            self.b.made_by::<2>(to, Op::Binary(op)).is_some_and(|operands| operands.contains(&from))
        };
        let mut parts = head.parts().into_iter().zip(last.parts());
        let added = parts.all(|part| by(Binary::Add, part) || (Some(part.0) == head.im && part.0 == part.1));
        let plain = last.whole.is_none() && last.missing.is_none() && head.missing.is_none() && head.nil.is_none();
        let multiplied = head.element.is_real() && by(Binary::Mul, (head.re, last.re));
        plain && head.element == last.element && head.element.scalar().is_float() && (added || multiplied)
    }

    /// `while` and `until`.
    pub fn repeat_while(&mut self, condition: &Node, going: bool, body: &Node, does: &Doings) -> Flow<Val> {
        let endless = matches!(condition.kind, Kind::Boolean(truth) if truth == going);
        let assigned = self.assigned_slots(&self.context, does);
        self.open_loop(assigned, endless.then_some(does), &mut |this, out| {
            let outer = this.context.jumps;
            this.context.jumps.out = Some(out);
            let pass = this.landing_if(does.jumps.next, Want::Effect, |this, next| {
                this.context.jumps.next = next;
                let truth = this.condition(condition)?;
                this.branch(
                    truth,
                    |this, holds| if holds == going { Ok(Val::Nil) } else { this.leave(out, Val::Nil) },
                )?;
                this.eval(body, Want::Effect)
            });
            this.context.jumps = outer;
            pass.map(drop)
        })
    }

    /// A loop that only a jump ends. If it is `endless`, what its text does has to include a way out.
    pub fn open_loop(
        &mut self,
        assigned: Vec<Slot>,
        endless: Option<&Doings>,
        pass: &mut dyn FnMut(&mut Self, LandingId) -> Flow<()>,
    ) -> Flow<Val> {
        let raises = self.raises;
        self.conditions += 1;
        let outcome = self.landing(Want::Effect, |this, out| {
            this.repeat(Repetition { assigned, ..Repetition::default() }, &mut |this, _| pass(this, out))?;
            Ok(Val::Nil)
        });
        self.conditions -= 1;
        let trapped = endless.is_some_and(|does| !does.jumps.out && !does.jumps.back) && self.raises == raises;
        if trapped && !matches!(outcome, Err(Stop::Refused(_))) {
            return self.refuse("this loop has no way out: it holds no `break` and no `raise`");
        }
        outcome
    }
}

/// Guesses only grow, so that they settle.
fn wider(old: &Plan, new: Plan) -> Plan {
    match (old, new) {
        (Plan::Broken(..) | Plan::Spoilt(_) | Plan::Unassigned, _) | (_, Plan::Same(_)) => old.clone(),
        (&Plan::Number { layout: old, untested: was_untested, .. }, Plan::Number { mut layout, untested, .. }) => {
            if old.whole && layout.element == Element::I64 {
                layout.element = old.element;
            }
            layout.whole |= old.whole;
            layout.nil |= old.nil;
            layout.missing |= old.missing;
            Plan::Number { layout, setting: false, untested: untested || was_untested }
        }
        (Plan::List(old, earlier), Plan::List(plans, mut births)) => {
            births.retain(|birth| !earlier.contains(birth));
            births.splice(0..0, earlier.iter().copied());
            Plan::List(old.iter().zip(plans).map(|(old, new)| wider(old, new)).collect(), births)
        }
        (Plan::Optional(old), Plan::Optional(new)) => Plan::Optional(Box::new(wider(old, *new))),
        (Plan::Choice(old), Plan::Choice(mut things)) => {
            things.retain(|thing| !old.contains(thing));
            Plan::Choice([&old[..], &things].concat())
        }
        (_, new) => new,
    }
}

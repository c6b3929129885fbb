//! The methods of `Enumerable` that make one sequence from another, and `each`.

use carray_jit_ir::{Fault, FaultClass};

use super::arithmetic::Operator;
use super::calls::Arguments;
use super::context::Slot;
use super::loops::Repetition;
use super::sequences::{Sequence, Source, Stage};
use super::value::{Closure, Range, Val};
use super::{Flow, Lower, Want};
use crate::syntax::{Kind, Node, Target, TargetKind, Update, Variable};

/// The methods that give another sequence, and walk it if they have a block.
const WALKS: &[&str] =
    &["each", "each_with_index", "with_index", "each_index", "reverse_each", "each_cons", "combination", "zip"];
/// The methods that give an Array.
const ARRAYS: &[&str] = &[
    "map",
    "collect",
    "flat_map",
    "filter_map",
    "select",
    "filter",
    "reject",
    "compact",
    "product",
    "to_a",
    "dup",
    "clone",
    "reverse",
    "take",
    "drop",
    "first",
    "last",
    "[]",
    "sort",
];

/// Whether a method of an array is about all of it, where its bare name is a cell.
pub fn is_enumerable(name: &str) -> bool {
    WALKS.contains(&name) || ARRAYS.contains(&name) || super::reductions::has(name)
}

impl Lower<'_, '_> {
    /// Calls a method of a Range, an Array or an enumerator.
    pub fn enumerable(&mut self, receiver: Val, name: &str, arguments: Arguments) -> Flow<Val> {
        self.without_keywords(&arguments)?;
        let values = arguments.positional.iter().map(|value| self.passed(value.clone())).collect::<Flow<Vec<_>>>()?;
        if let Val::Range(range) = &receiver
            && let Some(value) = self.range_method(range, name, &values, &arguments.block)?
        {
            return Ok(value);
        }
        if !is_enumerable(name) {
            if receiver.is_ruby_array() && matches!(receiver, Val::Sequence(_)) {
                return self.whole(receiver).and_then(|whole| self.array_method(whole, name, arguments));
            }
            return self.no_method(&receiver, name);
        }
        let mut sequence = self.sequence_of(receiver.clone())?;
        if sequence.has_blocks() && self.world.facts.eager.contains(&sequence.birth) && name != "with_index" {
            sequence = self.collect(&sequence).and_then(|whole| self.sequence_of(whole))?;
        }
        match (name, &values[..], arguments.block) {
            ("each", [], Some(block)) => {
                self.each(&sequence, &block)?;
                Ok(if sequence.has_blocks() {
                    Val::broken("`each` after `map` or `select` has no value here")
                } else {
                    receiver
                })
            }
            (_, _, block) if WALKS.contains(&name) => {
                let sequence =
                    Sequence { is_array: name == "zip", ..self.derived(&receiver, sequence, name, &values)? };
                self.walk_or_keep(sequence, Arguments { block, ..Arguments::default() })
            }
            (_, _, block) if ARRAYS.contains(&name) => self.array_from(receiver, sequence, name, &values, block),
            (_, _, block) => self.reduce(&sequence, name, &values, block),
        }
    }

    fn range_method(&mut self, range: &Range, name: &str, values: &[Val], block: &Option<Val>) -> Flow<Option<Val>> {
        Ok(Some(match (name, values) {
            ("cover?" | "include?" | "member?", [value]) => self.covers(range, value.clone())?,
            ("begin" | "first", []) => range.from.map_or(Val::Nil, Val::from).kept(),
            ("end" | "last", []) => range.to.map_or(Val::Nil, Val::from).kept(),
            ("step" | "%", [step]) => {
                let step = self.number(step.clone())?;
                let falls = self.b.is_below_zero(step.element, step.re);
                if self.b.integer(falls) == Some(1) {
                    return self.refuse("a Range does not step down; write `from.step(to, -1)` or `downto`");
                }
                let (rises, excuse) = (self.b.not(falls), self.excuse(step.missing));
                self.b.check_present(rises, excuse, Fault::plain(FaultClass::Argument, "step can't be negative"), &[]);
                let sequence = self.stepped(range.from, range.to, range.exclusive, step, false)?;
                self.walk_or_keep(sequence, Arguments { block: block.clone(), ..Arguments::default() })?
            }
            _ => return Ok(None),
        }))
    }

    fn each(&mut self, sequence: &Sequence, block: &Val) -> Flow<()> {
        let steps_by_one = matches!(&sequence.source, Source::Counted(it) if self.b.integer(it.step) == Some(1));
        if let (Val::Closure(closure), Source::Counted(_), []) = (block, &sequence.source, &sequence.stages[..]) {
            self.check_index(closure)?;
        }
        let licensed = self.entry.reassociates() && steps_by_one && sequence.stages.is_empty();
        let fold = if licensed { accumulator(block) } else { None };
        let repetition = Repetition { assigned: self.assigned_by(&Some(block.clone())), fold, ..Repetition::default() };
        let returns = usize::from(matches!(block, Val::Closure(closure) if closure.code.does.jumps.back));
        self.conditions += returns;
        let outcome = self.walk_as(sequence, repetition, &mut |this, item, _| {
            this.call_block(block, Arguments::of(vec![item]), Want::Effect).map(drop)
        });
        self.conditions -= returns;
        self.work += 1;
        outcome
    }

    /// The block of a counted loop names at most one index, which hides no other.
    fn check_index(&self, Closure { code, context, .. }: &Closure) -> Flow<()> {
        let names = &context.frame.definition.0.locals;
        let name = match &code.parameters.required[..] {
            _ if code.parameters.implicit => return Ok(()),
            [Target { kind: TargetKind::Variable(Variable::Local(local)), .. }] => &names[*local],
            [] | [_] => return Ok(()),
            _ => return self.refuse("this loop gives its block one index, so the block takes one parameter"),
        };
        let scopes = std::iter::successors(context.scope.as_deref(), |scope| scope.parent.as_deref());
        let namesakes = scopes.flat_map(|scope| scope.locals.clone()).filter(|&local| names[local] == *name);
        let mut slots = namesakes.filter_map(|local| context.slot(local));
        if !name.as_str().starts_with('_') && slots.any(|slot| self.locals.fixed(slot).is_some()) {
            return self.refuse(format!("`{name}` hides the index of a loop around this one; give it another name"));
        }
        Ok(())
    }

    fn derived(&mut self, receiver: &Val, sequence: Sequence, name: &str, values: &[Val]) -> Flow<Sequence> {
        Ok(match (name, values) {
            ("each", []) => sequence,
            ("each_with_index" | "with_index", []) => sequence.then(Stage::WithIndex(self.fixed(0))),
            ("with_index", [first]) => sequence.then(Stage::WithIndex(self.integer(first.clone(), "an index")?)),
            ("each_index", []) if !sequence.has_blocks() && !sequence.is_filtered() => {
                self.count(&sequence).map(|count| self.times(count))?
            }
            ("reverse_each", []) => self.reversed(sequence)?,
            ("zip", _) => {
                sequence.then(Stage::Zip(values.iter().map(|other| self.whole(other.clone())).collect::<Flow<_>>()?))
            }
            ("each_cons", [length]) => {
                let (length, array) = (self.integer(length.clone(), "a length")?, self.whole(receiver.clone())?);
                let sequence = self.sequence_of(array.clone())?;
                let Some(run @ 1..=64) = self.b.integer(length.re) else {
                    return self.refuse("the length of `each_cons` is written out, from 1 to 64");
                };
                let (count, spare) = (self.count(&sequence)?, self.fixed(run - 1));
                let starts = self.arithmetic(Operator::Subtract, count.into(), spare.into())?;
                self.number(starts).map(|starts| self.times(starts))?.then(Stage::Run(array, run as usize))
            }
            ("combination", [Val::Number(size)]) if self.b.integer(size.re) == Some(2) => {
                let array = self.whole(receiver.clone())?;
                let count = self.sequence_of(array.clone()).and_then(|members| self.count(&members))?;
                self.times(count).then(Stage::Later(array, count))
            }
            _ => return self.no_method(receiver, name),
        })
    }

    /// Something that takes subscripts.
    fn whole(&mut self, value: Val) -> Flow<Val> {
        match value {
            Val::Array(_) | Val::List(_) | Val::Choice(_) => Ok(value),
            _ => self.sequence_of(value).and_then(|sequence| self.collect(&sequence)),
        }
    }

    fn array_from(
        &mut self,
        receiver: Val,
        sequence: Sequence,
        name: &str,
        values: &[Val],
        block: Option<Val>,
    ) -> Flow<Val> {
        let zero = self.fixed(0);
        let lazy = match (name, values, block) {
            ("map" | "collect", [], Some(block)) => sequence.then(Stage::Map(block)),
            ("map" | "collect", [], None) => {
                return Ok(Val::Sequence(Sequence { awaits_block: true, ..sequence }.into()));
            }
            ("select" | "filter" | "reject", [], Some(block)) => sequence.then(Stage::Select(block, name != "reject")),
            ("to_a" | "dup" | "clone", [], None) if name == "to_a" || receiver.is_ruby_array() => {
                return self.collect(&sequence);
            }
            ("reverse", [], None) => self.reversed(sequence)?,
            ("first" | "last", [], None) => return self.reduce(&sequence, name, values, None),
            ("take" | "first", [count], None) => {
                let count = self.integer(count.clone(), "a count")?;
                self.sliced(sequence, zero, Some(count))?
            }
            ("drop", [count], None) => {
                self.integer(count.clone(), "a count").and_then(|from| self.sliced(sequence, from, None))?
            }
            ("[]", [Val::Range(range)], None) => self.slice(sequence, range)?,
            ("[]", [position], None) => {
                let (whole, position) = (self.collect(&sequence)?, self.integer(position.clone(), "a subscript")?);
                return self.member(&whole, &[position]);
            }
            ("[]", [from, count], None) => {
                let (from, count) =
                    (self.integer(from.clone(), "a subscript")?, self.integer(count.clone(), "a count")?);
                self.sliced(sequence, from, Some(count))?
            }
            ("last", [count], None) => {
                let (count, backward) = (self.integer(count.clone(), "a count")?, self.reversed(sequence)?);
                self.sliced(backward, zero, Some(count)).and_then(|taken| self.reversed(taken))?
            }
            ("sort", [], None) => return self.collect(&sequence).and_then(|whole| self.sorted(whole)),
            ("flat_map", [], Some(block)) => sequence.then(Stage::Map(block)).then(Stage::Flatten),
            ("filter_map", [], Some(block)) => sequence.then(Stage::Map(block)).then(Stage::Present { truthy: true }),
            ("compact", [], None) => sequence.then(Stage::Present { truthy: false }),
            ("product", [other], None) => sequence.then(Stage::Product(self.whole(other.clone())?)),
            _ => return self.no_method(&receiver, name),
        };
        match lazy.source {
            Source::Items(_) if !lazy.is_filtered() => self.collect(&lazy),
            _ => Ok(Val::Sequence(Sequence { is_array: true, ..lazy }.into())),
        }
    }

    /// `array[from..to]`, where a negative literal counts from the end.
    fn slice(&mut self, sequence: Sequence, range: &Range) -> Flow<Sequence> {
        let length = self.count(&sequence)?;
        let [from, stop] = self.bounds_in(range, length)?;
        let zero = self.fixed(0);
        let taken = self.sliced(sequence, zero, stop)?;
        self.sliced(taken, from.unwrap_or(zero), None)
    }
}

/// The local of `acc += term`, `acc = acc * term` and the like, if that is all that a block holds.
fn accumulator(block: &Val) -> Option<Slot> {
    let Val::Closure(closure) = block else { return None };
    let folds = |name: &crate::Name| matches!(name.as_str(), "+" | "*");
    let (target, operands): (_, Option<Vec<&Node>>) = match &closure.code.body.kind {
        Kind::Update(target, Update::Operator(name), _) if folds(name) => (target, None),
        Kind::Assign(target, value) => match &value.kind {
            Kind::Call(call) if folds(&call.name) => {
                (target, Some(call.receiver.iter().chain(&call.arguments).collect()))
            }
            _ => return None,
        },
        _ => return None,
    };
    let TargetKind::Variable(variable @ Variable::Local(local)) = &target.kind else { return None };
    let is_operand = |node: &&Node| matches!(&node.kind, Kind::Variable(read) if read == variable);
    closure.context.slot(*local).filter(|_| operands.is_none_or(|operands| operands.iter().any(is_operand)))
}

//! `jit_contract`: the block is compiled once to see which axes its indices address, and again inside its loops.

use carray_jit_ir::{Binary, Element, Fault, FaultClass, Op, Piece, Reading, Scalar, Value};

use crate::lower::arithmetic::Operator;
use crate::lower::assign::Place;
use crate::lower::context::Slot;
use crate::lower::loops::Repetition;
use crate::lower::number::{Number, NumberKind, Reach};
use crate::lower::sequences::Counted;
use crate::lower::value::{Array, Storage, Val};
use crate::lower::{Flow, Lower, Want};
use crate::syntax::{Code, Kind, Node, Target, TargetKind, Variable};
use crate::{ArrayId, Axis, Contraction, Datum, Index, Name, Product, Scale, Shape, Term, limits};

/// Below this many multiply-adds a sum is serial.
const FEWEST_REGROUPED: f64 = 4096.0;

/// One subscript of an array.
#[derive(Clone)]
pub struct AxisUse {
    array: Array,
    axis: usize,
    subscript: Number,
}

/// A name in the block that is an index.
struct Letter {
    name: Name,
    slot: Slot,
    /// What stands for it while the block is being looked at.
    token: Value,
}

/// Each use of a letter, with whether the letter is the whole subscript.
type Uses = Vec<(usize, AxisUse, bool)>;

/// What looking at the block shows.
struct Survey {
    right: Uses,
    left: Uses,
    target: Option<(crate::Ref, usize)>,
    element: Element,
    product: Option<Product>,
}

struct Sum<'c> {
    summand: &'c Node,
    element: Element,
    /// The slot and the range of each summed index.
    loops: Vec<(Slot, Counted)>,
}

fn axis_of(used: &AxisUse) -> Option<Axis> {
    let Storage::Shared { id: ArrayId::Found(array), .. } = used.array.storage else { return None };
    Some(Axis { array, axis: used.axis as u8 })
}

impl Lower<'_, '_> {
    pub fn note_axis(&mut self, array: &Array, axis: usize, subscript: &Number) {
        if let Some(uses) = &mut self.setting.uses {
            uses.push(AxisUse { array: array.clone(), axis, subscript: *subscript });
        }
    }

    pub(super) fn contraction_kernel(&mut self, code: &Code, axes: &[Name], reassociate: bool) -> Flow<()> {
        let (target, summand) = match &code.body.kind {
            Kind::Assign(target, summand) if matches!(target.kind, TargetKind::Index(..)) => {
                (Some(&**target), &**summand)
            }
            Kind::Sequence(_) | Kind::Assign(..) | Kind::Update(..) => {
                return self.refuse(
                    "a contraction is one expression, or one assignment to a cell; for statements use `jit_for`",
                );
            }
            _ => (None, &code.body),
        };
        let letters = self.letters(code, axes)?;
        let survey = self.abandoned(|this| this.survey(&letters, target, summand))?;
        let (free, summed) = self.sort_letters(&letters, axes.len(), &survey)?;
        let ranges =
            (0..letters.len()).map(|letter| self.range_of(&letters, letter, &survey)).collect::<Flow<Vec<_>>>()?;
        let structure = structure(&letters, &free, &survey);
        let shape = Shape::Axes(structure.free.iter().map(|index| index.axes[0]).collect());
        self.setting.contraction = Some(structure);
        let loops = summed.iter().map(|&letter| (letters[letter].slot, ranges[letter].clone())).collect();
        let sum = Sum { summand, element: survey.element, loops };
        let regroups = reassociate && free.is_empty() && survey.element.scalar().is_float();
        let outer: Vec<Counted> = free.iter().map(|&letter| ranges[letter].clone()).collect();
        self.nest(&outer, &mut Vec::new(), &mut |this, indices| {
            free.iter().zip(indices).for_each(|(&letter, &index)| this.set_letter(letters[letter].slot, index));
            let place: Option<Place> = target.map(|target| this.place(target)).transpose()?;
            let total = this.total(&sum, regroups)?;
            let only = [Lower::own_index(this.b.i64(0))];
            this.delivering(|this| match place {
                Some(place) => this.put(&place, total),
                None => this.deliver_new(total, if indices.is_empty() { &only } else { indices }, &shape, false),
            })?;
            letters.iter().for_each(|letter| this.locals.set(letter.slot, Val::Unassigned));
            Ok(())
        })
    }

    fn set_letter(&mut self, slot: Slot, index: Number) {
        self.b.set_name(index.re, self.locals.name(slot).to_string());
        self.locals.set(slot, Lower::own_index(index.re).into());
    }

    /// The named axes, and then the block's parameters.
    fn letters(&mut self, code: &Code, axes: &[Name]) -> Flow<Vec<Letter>> {
        let mut named: Vec<(Name, Slot)> =
            axes.iter().map(|name| (name.clone(), self.own_name(name.clone(), Val::Unassigned))).collect();
        self.enter(code);
        for parameter in &code.parameters.required {
            let TargetKind::Variable(variable @ Variable::Local(local)) = &parameter.kind else {
                return self.refuse("each parameter of a contraction is the name of an index");
            };
            named.extend(
                self.slot_of(variable).map(|slot| (self.context.frame.definition.0.locals[*local].clone(), slot)),
            );
        }
        if named.len() > limits::LOOP_NESTING || axes.len() > limits::RANK {
            return self.refuse(format!(
                "a contraction has at most {} indices and {} axes",
                limits::LOOP_NESTING,
                limits::RANK
            ));
        }
        let mut letters: Vec<Letter> = Vec::new();
        for (name, slot) in named {
            if letters.iter().any(|letter| letter.name == name) {
                return self.refuse(format!(
                    "`{name}` is named twice: an axis of the result is named once, and is not a parameter"
                ));
            }
            self.locals.fix(slot, "an index");
            let (here, zero) = (self.b.current(), self.b.i64(0));
            let token = self.b.begin_for(zero, zero, &[]).index();
            self.b.switch_to(here);
            letters.push(Letter { name, slot, token });
        }
        Ok(letters)
    }

    fn survey(&mut self, letters: &[Letter], target: Option<&Target>, summand: &Node) -> Flow<Survey> {
        letters.iter().for_each(|letter| self.set_letter(letter.slot, Number::integer(letter.token)));
        let (term, right) = self.uses_in(letters, |this| {
            this.value(summand).and_then(|term| this.at(summand.span, |this| this.number(term)))
        })?;
        let mut survey =
            Survey { right, left: Vec::new(), target: None, element: term.element, product: Some(Product::default()) };
        if let Some(target @ Target { kind: TargetKind::Index(array, _), .. }) = target {
            let Val::Array(array) = self.eval(array, Want::Value)? else {
                return self.refuse("a contraction is assigned to a CArray");
            };
            let Storage::Shared { id: id @ ArrayId::Found(found), .. } = array.storage else {
                return self.refuse("a contraction is assigned to a CArray");
            };
            if self.setting.read.contains(&id) {
                return self.refuse(format!(
                    "`{}` is both written and read, which is a recurrence; use `jit_for`",
                    array.name
                ));
            }
            survey.left = self
                .uses_in(letters, |this| {
                    this.place(target).and_then(|place| this.delivering(|this| this.put(&place, term.into())))
                })?
                .1;
            survey.target = Some((found, array.rank));
        }
        self.factors(letters, summand, &mut survey.product)?;
        Ok(survey)
    }

    fn uses_in<T>(&mut self, letters: &[Letter], compile: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(T, Uses)> {
        self.setting.uses = Some(Vec::new());
        let compiled = compile(self);
        let (uses, compiled) = (self.setting.uses.take().unwrap_or_default(), compiled?);
        let mut found = Vec::new();
        for used in uses {
            let mut base = used.subscript.re;
            let is_walked = matches!(used.subscript.origin.reach, Reach::Walked { .. });
            while let Some([a, b]) = [Binary::Add, Binary::Sub]
                .into_iter()
                .find_map(|op| self.b.made_by(base, Op::Binary(op)))
                .filter(|_| is_walked)
            {
                base = if self.hoisted(a).is_some() { b } else { a };
            }
            match letters.iter().position(|letter| letter.token == base) {
                Some(letter) => {
                    found.push((letter, used.clone(), base == used.subscript.re && axis_of(&used).is_some()))
                }
                None if is_walked || self.hoisted(used.subscript.re).is_some() => {}
                None => {
                    return self.refuse(format!(
                        "`{}` has a computed subscript, which a contraction cannot have; use `jit_for`",
                        used.array.name
                    ));
                }
            }
        }
        Ok((compiled, found))
    }

    /// Adds the factors of a product, or gives the product up.
    fn factors(&mut self, letters: &[Letter], node: &Node, product: &mut Option<Product>) -> Flow<()> {
        let call = if let Kind::Call(call) = &node.kind { Some((call, call.name.as_str())) } else { None };
        let (mut term, mut scale) = (None, None);
        match call {
            Some((call, "*")) => {
                return call
                    .receiver
                    .iter()
                    .chain(&call.arguments)
                    .try_for_each(|it| self.factors(letters, it, product));
            }
            Some((call, "[]"))
                if !call.arguments.is_empty()
                    && call.arguments.iter().all(|it| matches!(it.kind, Kind::Variable(_) | Kind::Call(_))) =>
            {
                let uses = self.uses_in(letters, |this| this.value(node))?.1;
                let is_plain = uses.len() == call.arguments.len()
                    && uses.iter().all(|(_, used, bare)| *bare && used.array.rank == uses.len());
                let indices = uses.iter().map(|&(letter, ..)| letters[letter].name.clone()).collect();
                term = uses
                    .first()
                    .filter(|_| is_plain)
                    .and_then(|(_, used, _)| axis_of(used))
                    .map(|it| Term { array: it.array, indices });
            }
            _ => scale = self.value(node).map(|value| self.scale_of(&value))?,
        }
        match (product.as_mut(), term, scale) {
            (Some(product), Some(term), _) => product.terms.push(term),
            (Some(product), _, Some(scale)) => product.scale.push(scale),
            _ => *product = None,
        }
        Ok(())
    }

    fn scale_of(&self, value: &Val) -> Option<Scale> {
        let Val::Number(number) = value else { return None };
        let captured = self.captures.iter().filter(|(_, capture)| capture.is(value)).map(|(&found, _)| found).min();
        let literal = match number.element {
            Element::I64 => self.b.integer(number.re).map(Datum::Integer),
            Element::F64 => self.b.real(number.re).map(Datum::Real),
            _ => None,
        };
        captured.map(Scale::Captured).or(literal.map(Scale::Literal)).filter(|_| number.origin.weak)
    }

    /// The free letters in the order of the result's axes, and the summed ones, outermost first.
    fn sort_letters(&self, letters: &[Letter], named: usize, survey: &Survey) -> Flow<(Vec<usize>, Vec<usize>)> {
        let uses = |letter: usize| survey.right.iter().filter(|(used, ..)| *used == letter).count();
        let is_free = |&letter: &usize| if named > 0 { letter < named } else { uses(letter) == 1 };
        let (mut free, summed): (Vec<usize>, Vec<usize>) = (0..letters.len()).partition(is_free);
        for (letter, Letter { name, .. }) in letters.iter().enumerate() {
            let on_left = survey.left.iter().any(|(used, ..)| *used == letter);
            let reason = match (is_free(&letter), on_left) {
                _ if uses(letter) == 0 => "addresses no axis of the summand, so it has no extent",
                (true, false) if survey.target.is_some() => {
                    "is free, so it must be on the left; to sum it, name the result's axes, as in `jit_contract(:i)`"
                }
                (false, true) => {
                    "is summed, so it cannot be on the left; to keep it, name it, as in `jit_contract(:i)`"
                }
                _ => continue,
            };
            return self.refuse(format!("`{name}` {reason}"));
        }
        free.sort_by_key(|&letter| survey.left.iter().position(|(used, ..)| *used == letter));
        if free.len() > limits::RANK {
            return self.refuse(format!("a result has at most {} axes", limits::RANK));
        }
        Ok((free, summed))
    }

    /// The range of a letter, with the checks that its axes agree.
    fn range_of(&mut self, letters: &[Letter], letter: usize, survey: &Survey) -> Flow<Counted> {
        let name = &letters[letter].name;
        let mut axes =
            survey.right.iter().chain(&survey.left).filter(|(used, _, bare)| *used == letter && *bare).map(|it| &it.1);
        let Some(first) = axes.next() else {
            return self.refuse(format!("`{name}` addresses no axis of a CArray by itself, so it has no extent"));
        };
        let (zero, length) = (self.b.i64(0), self.length(&first.array, first.axis)?.re);
        for other in axes {
            let own = self.length(&other.array, other.axis)?.re;
            let text = |lead: &str, used: &AxisUse| {
                Piece::from(format!("{lead}`{}` axis {} is ", used.array.name, used.axis).as_str())
            };
            let lead = format!("`{name}` addresses axes of different extents: ");
            let message =
                [text(&lead, first), Piece::Value(Reading::Signed), text(", ", other), Piece::Value(Reading::Signed)];
            let agree = self.b.eq(length, own);
            self.check_first(agree, Fault::new(FaultClass::Refused, message), &[length, own]);
        }
        Ok(self.span_of([zero, length]))
    }

    /// The sum for one cell. If it `regroups`, a long one is taken in eight chains.
    fn total(&mut self, sum: &Sum, regroups: bool) -> Flow<Val> {
        if sum.loops.is_empty() {
            return self.value(sum.summand);
        }
        let mut work = self.b.float(Scalar::F64, if regroups { 1.0 } else { 0.0 });
        for (_, range) in sum.loops.iter().filter(|_| regroups) {
            let length = self.b.convert(range.passes[1], Element::I64, Element::F64);
            work = self.b.mul(work, length);
        }
        let fewest = self.b.float(Scalar::F64, FEWEST_REGROUPED);
        let is_long = self.b.le(fewest, work);
        let conditions = self.conditions;
        self.branch(is_long.into(), |this, is_long| {
            let zero = this.zero(sum.element);
            let total = this.locals.add("sum", zero.into());
            // Both arms reach every cell, so this branch excuses no subscript.
            let within = std::mem::replace(&mut this.conditions, conditions);
            let added = this.add_terms(sum, &sum.loops, total, is_long);
            this.conditions = within;
            added.map(|()| this.locals.get(total).clone())
        })
    }

    fn add_terms(&mut self, sum: &Sum, loops: &[(Slot, Counted)], total: Slot, licensed: bool) -> Flow<()> {
        let Some(((slot, range), inner)) = loops.split_first() else {
            let term = self.value(sum.summand).and_then(|term| self.number(term))?;
            let term = if term.kind() > NumberKind::Integer { self.converted(term, sum.element) } else { term };
            let so_far = self.locals.read(total);
            let more = self.arithmetic(Operator::Add, so_far, Val::from(term).kept())?;
            return self.accumulate(total, more);
        };
        let (fold, [start, stop]) = ((licensed && inner.is_empty()).then_some(total), range.passes);
        self.repeat(
            Repetition { assigned: vec![total], fold, ..Repetition::counted(start, stop) },
            &mut |this, index| {
                let mark = this.locals.mark();
                this.set_letter(*slot, Number::integer(index.unwrap_or(start)));
                this.add_terms(sum, inner, total, licensed)?;
                let more = this.locals.get(total).clone();
                this.locals.undo(mark);
                this.locals.set(total, more);
                Ok(())
            },
        )
    }
}

fn structure(letters: &[Letter], free: &[usize], survey: &Survey) -> Contraction {
    let index = |&letter: &usize| {
        let uses = survey.right.iter().chain(&survey.left).filter(|(used, _, bare)| *used == letter && *bare);
        Index { name: letters[letter].name.clone(), axes: uses.filter_map(|(_, used, _)| axis_of(used)).collect() }
    };
    let mut summed: Vec<usize> = (0..letters.len()).filter(|letter| !free.contains(letter)).collect();
    summed.sort_by_key(|&letter| survey.right.iter().position(|(used, ..)| *used == letter));
    let is_plain = survey.target.is_none_or(|(_, rank)| {
        rank == free.len() && survey.left.iter().all(|&(.., bare)| bare) && survey.left.len() == rank
    });
    Contraction {
        free: free.iter().map(index).collect(),
        summed: summed.iter().map(index).collect(),
        target: survey.target.map(|(array, _)| array),
        target_indices: is_plain.then(|| free.iter().map(|&letter| letters[letter].name.clone()).collect()),
        product: survey.product.clone().filter(|product| !product.terms.is_empty()),
    }
}

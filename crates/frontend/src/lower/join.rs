//! What a value is where several paths meet, and how each path's value becomes that.

use std::rc::Rc;

use carray_jit_ir::{Element, Value, Values};

use super::Lower;
use super::number::{Layout, Number, NumberKind, Origin, Whole, kind_of, promoted};
use super::value::{Birthplace, List, Range, Val};

/// What is meeting itself, which decides how types that differ are settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    /// The arms of a conditional, which are promoted like the operands of a sum.
    Arms,
    /// A local after a branch.
    Local,
    /// A local as it enters a loop, and as it comes round.
    Loop,
}

/// The form that a value takes on every path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Plan {
    /// It is one thing on all of them, and needs no passing.
    Same,
    Number {
        layout: Layout,
        setting: bool,
        untested: bool,
    },
    List(Vec<Plan>, Vec<Birthplace>),
    Range {
        ends: Box<[Plan; 2]>,
        exclusive: bool,
    },
    Unassigned,
    /// With what the paths held.
    Broken(Rc<str>, Rc<str>),
    /// One path held something unusable already.
    Spoilt(Rc<str>),
}

impl Lower<'_, '_> {
    /// The form for `values`, as seen from the current region.
    pub fn plan(&mut self, values: &[&Val], meeting: Meeting) -> Plan {
        let first = values[0];
        if values.iter().all(|value| value.is(first)) && self.is_visible(first) {
            return Plan::Same;
        }
        if let Some(Val::Broken(reason)) = values.iter().find(|value| matches!(value, Val::Broken(_))) {
            return Plan::Spoilt(reason.clone());
        }
        if values.iter().any(|value| matches!(value, Val::Unassigned)) {
            return Plan::Unassigned;
        }
        let plan = match first {
            Val::List(list) => self.list_plan(values, list.items.len(), meeting),
            Val::Range(range) => self.range_plan(values, range, meeting),
            _ => self.number_plan(values, meeting),
        };
        plan.unwrap_or_else(|| {
            let name = self.describe(first);
            let other = values.iter().map(|value| self.describe(value)).find(|other| *other != name);
            Plan::Broken(name.into(), other.unwrap_or_else(|| "another".into()).into())
        })
    }

    /// Whether the current region can use a value as it stands.
    fn is_visible(&self, value: &Val) -> bool {
        let here = |values: &[Value]| values.iter().all(|&value| self.b.encloses(self.b.home(value), self.b.current()));
        match value {
            Val::Number(number) => here(&number.values()),
            Val::Exact(exact) => here(&exact.real.values()),
            Val::List(list) => list.items.iter().all(|item| self.is_visible(item)),
            Val::Array(array) => here(&array.values()),
            Val::Range(range) => range.from.iter().chain(&range.to).all(|end| here(&end.values())),
            Val::Closure(closure) => self.b.encloses(closure.home, self.b.current()),
            Val::Sequence(sequence) => self.b.encloses(sequence.home, self.b.current()),
            _ => true,
        }
    }

    fn list_plan(&mut self, values: &[&Val], length: usize, meeting: Meeting) -> Option<Plan> {
        let as_list = |value: &&Val| if let Val::List(list) = value { Some(list.clone()) } else { None };
        let lists: Vec<Rc<List>> = values.iter().map(as_list).collect::<Option<_>>()?;
        lists.iter().all(|list| list.items.len() == length).then_some(())?;
        let member = |position: usize| lists.iter().map(|list| &list.items[position]).collect::<Vec<_>>();
        let plans = (0..length).map(|position| self.plan(&member(position), meeting)).collect();
        let mut births: Vec<Birthplace> = lists.iter().flat_map(|list| list.births.iter().copied()).collect();
        births.sort_unstable_by_key(|birth| birth.0);
        births.dedup();
        Some(Plan::List(plans, births))
    }

    fn range_plan(&mut self, values: &[&Val], first: &Range, meeting: Meeting) -> Option<Plan> {
        let ends = |value: &&Val| match value {
            Val::Range(range) if range.exclusive == first.exclusive => Some([range.from?, range.to?].map(Val::from)),
            _ => None,
        };
        let ranges: Vec<[Val; 2]> = values.iter().map(ends).collect::<Option<_>>()?;
        let plans = [0, 1].map(|end| self.plan(&ranges.iter().map(|ends| &ends[end]).collect::<Vec<_>>(), meeting));
        Some(Plan::Range { ends: Box::new(plans), exclusive: first.exclusive })
    }

    fn number_plan(&mut self, values: &[&Val], meeting: Meeting) -> Option<Plan> {
        let mut numbers = Vec::new();
        let (mut nil, mut missing) = (false, false);
        for value in values {
            match value {
                Val::Number(number) => numbers.push(*number),
                Val::Nil => nil = true,
                Val::Undef => missing = true,
                _ => return None,
            }
        }
        let element = match meeting {
            Meeting::Arms => promoted_arms(&numbers)?,
            _ => self.local_element(&numbers, meeting)?,
        };
        let any = |test: fn(&Number) -> bool| numbers.iter().any(test);
        let whole = kind_of(element) > NumberKind::Integer && any(|n| n.whole.is_some() || n.element == Element::I64);
        let untested = meeting == Meeting::Arms && nil || any(|number| number.origin.untested);
        let (nil, missing) = (nil || any(|n| n.nil.is_some()), missing || any(|n| n.missing.is_some()));
        let setting =
            numbers.iter().all(|number| number.origin.setting) && !numbers.iter().all(|n| self.is_constant(n));
        Some(Plan::Number { layout: Layout { element, whole, nil, missing }, setting, untested })
    }

    /// The one type of a local, which Integers may have beside a real or complex type, and literals may take on.
    fn local_element(&self, numbers: &[Number], meeting: Meeting) -> Option<Element> {
        let firm = numbers.iter().filter(|number| !self.is_constant(number) && number.element != Element::I64);
        let element = firm.map(|number| number.element).next().or(numbers.iter().map(|number| number.element).max())?;
        let fits = |(position, number): (usize, &Number)| match (number.element, element) {
            (from, to) if from == to => true,
            (Element::I64, Element::U64) => {
                let enters_loop = meeting == Meeting::Loop && position == 0;
                !enters_loop && self.b.integer(number.re).is_some_and(|value| value >= 0)
            }
            (Element::I64, to) => kind_of(to) > NumberKind::Integer,
            (from, to) => kind_of(from) > NumberKind::Integer && self.holds_exactly(to, number),
        };
        numbers.iter().enumerate().all(fits).then_some(element)
    }

    pub fn is_constant(&self, number: &Number) -> bool {
        number.values().iter().all(|&value| self.b.constant(value).is_some())
    }

    pub fn holds_exactly(&self, element: Element, literal: &Number) -> bool {
        let narrow = matches!(element, Element::F32 | Element::C64);
        let exact = |part: f64| !narrow || f64::from(part as f32) == part;
        kind_of(element) >= literal.kind() && literal.parts().iter().all(|&part| self.b.real(part).is_some_and(exact))
    }

    /// Adds what `value` passes under a plan. Conversions go in the current region.
    pub fn pass(&mut self, plan: &Plan, value: &Val, passed: &mut Values) {
        match (plan, value) {
            (Plan::Number { layout, .. }, _) => passed.extend(self.laid_out(value, *layout).values()),
            (Plan::List(plans, _), Val::List(list)) => {
                plans.iter().zip(&list.items).for_each(|(plan, item)| self.pass(plan, item, passed));
            }
            (Plan::Range { ends, .. }, Val::Range(range)) => {
                let values = range.from.into_iter().chain(range.to);
                ends.iter().zip(values).for_each(|(plan, end)| self.pass(plan, &end.into(), passed));
            }
            _ => {}
        }
    }

    /// A number, nil or `UNDEF` with exactly the values of a layout that holds it.
    pub fn laid_out(&mut self, value: &Val, layout: Layout) -> Number {
        let (no, yes) = (self.b.boolean(false), self.b.boolean(true));
        let number = match value {
            Val::Number(number) => *number,
            Val::Exact(exact) => exact.real,
            Val::Nil => Number { nil: Some(yes), ..self.zero(layout.element) },
            _ => self.zero(layout.element).missing_where(Some(yes)),
        };
        let whole = layout.whole.then(|| match number.element {
            Element::I64 => Whole { is_integer: yes, integer: number.re },
            _ => number.whole.unwrap_or(Whole { is_integer: no, integer: self.b.i64(0) }),
        });
        let mut converted = self.converted(number, layout.element);
        if let (Some(whole), Some(im)) = (whole, converted.im) {
            let neutral = self.b.float(layout.element.scalar(), -0.0);
            converted.im = Some(self.b.select(whole.is_integer, neutral, im));
        }
        let flag = |wanted: bool, flag: Option<Value>| wanted.then_some(flag.unwrap_or(no));
        Number { whole, nil: flag(layout.nil, number.nil), missing: flag(layout.missing, number.missing), ..converted }
    }

    /// The value after the meeting. `sample` is that of any path, and `name` that of the local, if it is one.
    pub fn received(
        &mut self,
        plan: &Plan,
        sample: &Val,
        name: Option<&str>,
        from: &mut impl Iterator<Item = Value>,
    ) -> Val {
        match (plan, sample) {
            (&Plan::Number { layout, setting, untested }, _) => {
                let number = layout.read(from).written(Origin { setting, untested, ..Origin::default() });
                name.inspect(|name| self.name_number(&number, name));
                self.tidied(number).into()
            }
            (Plan::List(plans, births), Val::List(list)) => {
                let items = plans.iter().zip(&list.items).map(|(plan, item)| self.received(plan, item, name, from));
                Val::List(Rc::new(List { items: items.collect(), births: births.clone() }))
            }
            (Plan::Range { ends, exclusive }, Val::Range(range)) => {
                let [from, to] = [(&ends[0], range.from), (&ends[1], range.to)].map(|(plan, end)| {
                    match self.received(plan, &end?.into(), None, from) {
                        Val::Number(number) => Some(number),
                        _ => None,
                    }
                });
                let range = Val::Range(Rc::new(Range { from, to, exclusive: *exclusive }));
                from.and(to)
                    .map_or(Val::broken("the ends of this Range have different types on different paths"), |_| range)
            }
            (Plan::Unassigned, _) => Val::Unassigned,
            (Plan::Spoilt(reason), _) => Val::Broken(reason.clone()),
            (Plan::Broken(one, other), _) => Val::broken(match name {
                Some(name) => format!("`{name}` is {one} on one path to here and {other} on another; give it one type"),
                None => format!("this is {one} on one path and {other} on another; give them one type"),
            }),
            _ => sample.clone(),
        }
    }

    /// Drops the parts of a number that constants show it does not need.
    pub fn tidied(&self, mut number: Number) -> Number {
        let holds = |flag: Value| self.b.integer(flag) != Some(0);
        number.whole = number.whole.filter(|whole| holds(whole.is_integer));
        number.missing = number.missing.filter(|&missing| holds(missing));
        number.origin.setting |= number.nil.is_some();
        number.nil = number.nil.filter(|&nil| holds(nil));
        number
    }

    /// `condition ? then : otherwise`, of two values that have both been computed.
    pub fn chosen(&mut self, condition: Value, then: &Val, otherwise: &Val) -> Val {
        let plan = self.plan(&[then, otherwise], Meeting::Arms);
        let (mut first, mut second) = (Values::new(), Values::new());
        self.pass(&plan, then, &mut first);
        self.pass(&plan, otherwise, &mut second);
        let selected: Values = first.into_iter().zip(second).map(|(a, b)| self.b.select(condition, a, b)).collect();
        self.received(&plan, then, None, &mut selected.into_iter()).kept()
    }

    pub fn name_number(&mut self, number: &Number, name: &str) {
        let whole = [number.whole.map(|whole| whole.is_integer), number.whole.map(|whole| whole.integer)];
        let first = if number.im.is_some() { "_re" } else { "" };
        let parts = [Some(number.re), number.im, whole[0], whole[1], number.nil, number.missing];
        for (part, suffix) in parts.into_iter().zip([first, "_im", "_is_integer", "_integer", "_is_nil", "_missing"]) {
            if let Some(part) = part.filter(|&part| self.b[part].name.is_none() && !name.is_empty()) {
                self.b.set_name(part, format!("{name}{suffix}"));
            }
        }
    }
}

fn promoted_arms(numbers: &[Number]) -> Option<Element> {
    let is_boolean = |number: &Number| number.element == Element::Bool;
    if numbers.iter().any(is_boolean) && !numbers.iter().all(is_boolean) {
        return None;
    }
    let highest = |weak| numbers.iter().filter(|number| number.origin.weak == weak).map(|number| number.element).max();
    match (highest(true), highest(false)) {
        (Some(weak), Some(strong)) => Some(promoted((weak, true), (strong, false))),
        (weak, strong) => weak.or(strong),
    }
}

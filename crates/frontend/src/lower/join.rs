//! What a value is where several paths meet, and how each path's value becomes that.

use std::rc::Rc;

use carray_jit_ir::{Element, Value, Values};

use super::Lower;
use super::choices::{distinct, options_of};
use super::number::{Layout, Number, NumberKind, Origin, Whole, kind_of, promoted};
use super::value::{Array, Birthplace, Choice, List, Range, Val};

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

/// Something that every path can use as it stands.
#[derive(Clone, Debug)]
pub struct Thing(pub Val);

impl PartialEq for Thing {
    fn eq(&self, other: &Thing) -> bool {
        self.0.is(&other.0)
    }
}

/// A row, standing for all those beside it.
#[derive(Clone, Debug)]
pub struct Rows(Rc<Array>);

impl PartialEq for Rows {
    fn eq(&self, other: &Rows) -> bool {
        self.0.is_beside(&other.0)
    }
}

/// The form that a value takes on every path.
#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// It is one thing on all of them, and needs no passing.
    Same(Thing),
    Number {
        layout: Layout,
        setting: bool,
        untested: bool,
    },
    List(Vec<Plan>, Vec<Birthplace>),
    /// Its two ends.
    Range(Vec<Plan>, bool),
    /// A row beside this one, with its subscripts.
    Row(Vec<Plan>, Rows),
    Choice(Vec<Thing>),
    Optional(Box<Plan>),
    Unassigned,
    /// With what the paths held.
    Broken(Rc<str>, Rc<str>),
    /// One path held something unusable already.
    Spoilt(Rc<str>),
}

impl Plan {
    /// Whether it names things of one attempt at a kernel, so that no other attempt can use it.
    pub fn has_things(&self) -> bool {
        match self {
            Plan::Same(_) | Plan::Row(..) | Plan::Choice(_) => true,
            Plan::List(plans, _) | Plan::Range(plans, _) => plans.iter().any(Plan::has_things),
            Plan::Optional(plan) => plan.has_things(),
            _ => false,
        }
    }
}

/// The values that a value is made of, where a plan has one for each.
fn members_of(value: &Val) -> Vec<Val> {
    match value {
        Val::List(list) => list.items.clone(),
        Val::Range(range) => range.from.into_iter().chain(range.to).map(Val::from).collect(),
        Val::Array(array) => array.row.iter().map(|&subscript| subscript.into()).collect(),
        _ => Vec::new(),
    }
}

impl Lower<'_, '_> {
    /// The form for `values`, as seen from the current region.
    pub fn plan(&mut self, values: &[&Val], meeting: Meeting) -> Plan {
        let first = values[0];
        if values.iter().all(|value| value.is(first)) && self.is_visible(first) {
            return Plan::Same(Thing(first.clone()));
        }
        if let Some(Val::Broken(reason)) = values.iter().find(|value| matches!(value, Val::Broken(_))) {
            return Plan::Spoilt(reason.clone());
        }
        if values.iter().any(|value| matches!(value, Val::Unassigned)) {
            return Plan::Unassigned;
        }
        let plan = self.number_plan(values, meeting).or_else(|| self.optional_plan(values, meeting));
        plan.or_else(|| self.compound_plan(values, meeting))
            .or_else(|| self.choice_plan(values, meeting))
            .unwrap_or_else(|| {
                self.pool_together(values);
                let name = self.describe(first);
                let other = values.iter().map(|value| self.describe(value)).find(|other| *other != name);
                Plan::Broken(name.as_str().into(), other.unwrap_or(name).into())
            })
    }

    /// Whether the current region can use a value as it stands.
    fn is_visible(&self, value: &Val) -> bool {
        let here = |values: &[Value]| values.iter().all(|&value| self.b.encloses(self.b.home(value), self.b.current()));
        match value {
            Val::Number(number) => here(&number.values()),
            Val::Exact(exact) => here(&exact.real.values()),
            Val::Array(array) => here(&array.values()),
            Val::Choice(choice) => here(&[choice.which]) && choice.options.iter().all(|it| self.is_visible(it)),
            Val::Optional(nil, value) => here(&[*nil]) && self.is_visible(value),
            Val::Closure(closure) => self.b.encloses(closure.home, self.b.current()),
            Val::Sequence(sequence) => self.b.encloses(sequence.home, self.b.current()),
            _ => members_of(value).iter().all(|member| self.is_visible(member)),
        }
    }

    fn optional_plan(&mut self, values: &[&Val], meeting: Meeting) -> Option<Plan> {
        values.iter().any(|value| matches!(value, Val::Nil | Val::Optional(..))).then_some(())?;
        let present = values.iter().filter(|value| !matches!(value, Val::Nil));
        let present: Vec<&Val> =
            present.map(|&value| if let Val::Optional(_, it) = value { it } else { value }).collect();
        match self.plan(&present, meeting) {
            Plan::Broken(..) | Plan::Number { .. } | Plan::Same(Thing(Val::Undef | Val::Exact(_))) => None,
            plan => Some(Plan::Optional(Box::new(plan))),
        }
    }

    fn compound_plan(&mut self, values: &[&Val], meeting: Meeting) -> Option<Plan> {
        let members: Vec<Vec<Val>> = values.iter().map(|value| members_of(value)).collect();
        let is_alike = |(value, own): (&&Val, &Vec<Val>)| match (values[0], value) {
            (Val::List(_), Val::List(_)) => own.len() == members[0].len(),
            (Val::Range(a), Val::Range(b)) => a.exclusive == b.exclusive && own.len() == 2,
            (Val::Array(a), Val::Array(b)) => {
                a.is_beside(b) && self.is_visible(&Val::Array(Rc::new(Array { row: Vec::new(), ..(**a).clone() })))
            }
            _ => false,
        };
        values.iter().zip(&members).all(is_alike).then_some(())?;
        let column = |position: usize| members.iter().map(|own| &own[position]).collect::<Vec<_>>();
        let plans = (0..members[0].len()).map(|position| self.plan(&column(position), meeting)).collect();
        Some(match values[0] {
            Val::Range(range) => Plan::Range(plans, range.exclusive),
            Val::Array(array) => Plan::Row(plans, Rows(array.clone())),
            _ => {
                let lists =
                    values.iter().filter_map(|value| if let Val::List(list) = value { Some(list) } else { None });
                let mut births: Vec<Birthplace> = lists.flat_map(|list| list.births.iter().copied()).collect();
                births.sort_unstable_by_key(|birth| birth.0);
                births.dedup();
                Plan::List(plans, births)
            }
        })
    }

    /// A thing has no mask to say that a missing value chose it, so a masked kernel has no choices.
    fn choice_plan(&self, values: &[&Val], meeting: Meeting) -> Option<Plan> {
        let options =
            distinct(values.iter().flat_map(|value| options_of(value))).filter(|_| !self.world.facts.masked)?;
        let is_thing = |option: &Val| {
            !matches!(option, Val::Number(_) | Val::Exact(_) | Val::Nil | Val::Undef | Val::Optional(..))
        };
        let usable = options
            .iter()
            .all(|option| is_thing(option) && self.is_visible(option) && !self.belongs_in_pool(option, meeting));
        usable.then(|| Plan::Choice(options.into_iter().map(Thing).collect()))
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

    /// Adds what `value` passes under a plan; nil passes zeros for what it lacks. Conversions go in the current region.
    pub fn pass(&mut self, plan: &Plan, value: &Val, passed: &mut Values) {
        match plan {
            Plan::Number { layout, .. } => passed.extend(self.laid_out(value, *layout).values()),
            Plan::List(plans, _) | Plan::Range(plans, _) | Plan::Row(plans, _) => {
                let members = members_of(value).into_iter().chain(std::iter::repeat(Val::Nil));
                plans.iter().zip(members).for_each(|(plan, member)| self.pass(plan, &member, passed));
            }
            Plan::Choice(things) => {
                let options: Vec<Val> = things.iter().map(|thing| thing.0.clone()).collect();
                passed.push(self.position_among(value, &options));
            }
            Plan::Optional(plan) => {
                passed.push(self.is_nil(value));
                self.pass(plan, if let Val::Optional(_, value) = value { value } else { value }, passed);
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

    /// The value after the meeting. `name` is that of the local, if it is one.
    pub fn received(&mut self, plan: &Plan, name: Option<&str>, from: &mut dyn Iterator<Item = Value>) -> Val {
        let mut members = |plans: &[Plan]| plans.iter().map(|plan| self.received(plan, name, from)).collect::<Vec<_>>();
        let numbers = |members: Vec<Val>| {
            let number = |member| if let Val::Number(number) = member { Some(number) } else { None };
            members.into_iter().map(number).collect::<Option<Vec<_>>>()
        };
        match plan {
            Plan::Same(thing) => thing.0.clone(),
            Plan::List(plans, births) => Val::List(Rc::new(List { items: members(plans), births: births.clone() })),
            Plan::Range(plans, exclusive) => match numbers(members(plans)).as_deref() {
                Some(&[from, to]) => {
                    Val::Range(Rc::new(Range { from: Some(from), to: Some(to), exclusive: *exclusive }))
                }
                _ => Val::broken("the ends of this Range have different types on different paths"),
            },
            Plan::Row(plans, Rows(array)) => match numbers(members(plans)) {
                Some(row) => {
                    let row = Rc::new(Array { row, ..(**array).clone() });
                    self.note_row(&row);
                    Val::Array(row)
                }
                _ => Val::broken("this row has subscripts of different types on different paths"),
            },
            &Plan::Number { layout, setting, untested } => {
                let number = layout.read(from).written(Origin { setting, untested, ..Origin::default() });
                name.inspect(|name| self.name_number(&number, name));
                self.tidied(number).into()
            }
            Plan::Choice(things) => {
                let which = Layout::plain(Element::I64).read(from).re;
                Val::Choice(Rc::new(Choice { which, options: things.iter().map(|thing| thing.0.clone()).collect() }))
            }
            Plan::Optional(plan) => {
                let (nil, value) = (Layout::plain(Element::Bool).read(from).re, self.received(plan, name, from));
                if self.b.integer(nil) == Some(0) { value } else { Val::Optional(nil, Rc::new(value)) }
            }
            Plan::Unassigned => Val::Unassigned,
            Plan::Spoilt(reason) => Val::Broken(reason.clone()),
            Plan::Broken(one, other) if one == other => Val::broken(match name {
                Some(name) => format!("`{name}` is {one} that ends with its block or branch; make it before that"),
                None => format!("this is {one} that ends with its block or branch; make it before that"),
            }),
            Plan::Broken(one, other) => Val::broken(match name {
                Some(name) => format!("`{name}` is {one} on one path to here and {other} on another; give it one type"),
                None => format!("this is {one} on one path and {other} on another; give them one type"),
            }),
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
        self.received(&plan, None, &mut selected.into_iter()).kept()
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

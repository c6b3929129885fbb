//! The caller's variables that a block assigns. Each part of one is a cell, so it is right on every exit.

use carray_jit_ir::{Element, Fault, FaultClass, Operand, Scalar, Value};

use super::number::{Layout, Number, Origin, widest};
use super::value::Val;
use super::walks::Touch;
use super::{Flow, Lower};
use crate::{Answer, Argument, Part, Ref, Supply, Variable};

/// The part that each value of a layout is, in the order of [`Number::values`].
pub fn parts_of(layout: Layout) -> Vec<Part> {
    let first = match layout.element {
        Element::Bool => Part::Truth,
        Element::I64 | Element::U64 => Part::Integer,
        _ => Part::Real,
    };
    let rest = [
        (layout.element.is_complex(), Part::Imaginary),
        (layout.whole, Part::IsInteger),
        (layout.whole, Part::Integer),
        (layout.nil, Part::IsNil),
        (layout.missing, Part::IsUndef),
    ];
    std::iter::once(first).chain(rest.into_iter().filter_map(|(present, part)| present.then_some(part))).collect()
}

pub fn suffix_of(part: Part, layout: Layout) -> &'static str {
    match part {
        Part::Imaginary => "_im",
        Part::IsInteger => "_is_integer",
        Part::Integer if layout.whole => "_integer",
        Part::IsNil => "_is_nil",
        Part::IsUndef => "_missing",
        _ => "",
    }
}

impl Lower<'_, '_> {
    /// The layout that holds what `known` does and a value, in Ruby's own types.
    pub fn layout_holding(&mut self, known: Option<Layout>, value: &Val, name: &str) -> Flow<Layout> {
        let element = known.map_or(Element::I64, |layout| layout.element);
        let layout = match value {
            Val::Number(number) if element == Element::U64 && self.b.integer(number.re).is_some_and(|it| it >= 0) => {
                Layout { element, ..number.layout() }
            }
            Val::Number(number) => number.layout(),
            Val::Nil => Layout { nil: true, ..Layout::plain(element) },
            Val::Undef => Layout { missing: true, ..Layout::plain(element) },
            other => return self.not_a(other, "number or a boolean"),
        };
        known.map_or(Some(layout), |known| known.widened(layout)).map(Ok).unwrap_or_else(|| {
            let (one, other) = (super::number::described(element), self.describe(value));
            self.refuse(format!("`{name}` holds {one} and is given {other}; give it one type"))
        })
    }

    /// Makes a variable of the caller's one that the block assigns.
    pub fn claim_variable(&mut self, place: Ref, answer: Answer) -> Flow<()> {
        let element = match answer {
            Answer::Boolean(_) => Element::Bool,
            Answer::Integer => Element::I64,
            Answer::Unsigned => Element::U64,
            Answer::Real => Element::F64,
            Answer::Complex => Element::C128,
            Answer::Nil | Answer::Undef => return Ok(()),
            _ => {
                let (name, held) = (self.world.name(place), self.found(place)?);
                let advice = match &held {
                    Val::Array(array) if array.rank == 0 => format!("write `{name}[] = ...`"),
                    Val::Array(_) => format!("write `{name}[i] = ...`, or use `jit_each`"),
                    _ => "use another name".into(),
                };
                let held = self.describe(&held);
                return self
                    .refuse(format!("`{name}` holds {held} outside the block, so it cannot be assigned; {advice}"));
            }
        };
        if !self.world.facts.variables.contains_key(&place) {
            self.note_variable(place, Layout::plain(element));
        }
        Ok(())
    }

    fn note_variable(&mut self, place: Ref, layout: Layout) {
        let name = self.world.variable_name(place);
        let read_already = self.captures.keys().any(|&read| self.world.variable_name(read) == name);
        let earlier = self.world.facts.variables.insert(place, layout);
        self.world.stale |= read_already || earlier.is_some();
    }

    fn variable_cell(&mut self, place: Ref, part: Part, layout: Layout) -> Value {
        let licensed_sum = self.entry.reassociates() && part.element() == Element::F64;
        let name = self.world.name(place) + suffix_of(part, layout);
        self.operand(
            Supply::Variable(place, part),
            Operand { licensed_sum, ..Operand::indexed(name, part.element(), 0) },
        )
    }

    pub fn load_variable(&mut self, place: Ref) -> Val {
        let layout = self.world.facts.variables[&place];
        self.touch(Touch::Variable(place), false);
        self.mark_site();
        let mut load = |part| {
            let cell = self.variable_cell(place, part, layout);
            self.b.load(cell, &[])[0]
        };
        let values: Vec<Value> = parts_of(layout).into_iter().map(&mut load).collect();
        layout.read(&mut values.into_iter()).written(Origin::default()).into()
    }

    pub fn store_variable(&mut self, place: Ref, value: &Val) -> Flow<()> {
        let (known, answer) = (self.world.facts.variables.get(&place).copied(), self.world.answer(place));
        if self.world.pretends {
            return Ok(());
        }
        let turns_unsigned = matches!(value, Val::Number(number) if number.element == Element::U64)
            && known == Some(Layout::plain(Element::I64))
            && answer == Answer::Integer;
        let held = if turns_unsigned { Some(Layout::plain(Element::U64)) } else { known };
        let mut layout = self.layout_holding(held, value, &self.world.name(place))?;
        layout.element = widest(layout.element);
        layout.nil |= answer == Answer::Nil;
        layout.missing |= answer == Answer::Undef;
        if known != Some(layout) {
            self.note_variable(place, layout);
        }
        self.touch(Touch::Variable(place), true);
        self.mark_site();
        let number: Number = self.laid_out(value, layout);
        let never_integer = number.whole.is_some_and(|whole| self.b.integer(whole.is_integer) == Some(0));
        for (part, value) in parts_of(layout).into_iter().zip(number.values()) {
            let cell = self.variable_cell(place, part, layout);
            if !(part == Part::Integer && never_integer) {
                self.b.store(cell, &[], &[value]);
            }
        }
        self.is_useful = true;
        Ok(())
    }

    /// Refuses a call in which a variable that goes on as a uint64 starts below zero.
    pub fn check_unsigned_variables(&mut self) {
        let mut places: Vec<Ref> = self.world.facts.variables.keys().copied().collect();
        places.retain(|place| {
            self.world.facts.variables[place].element == Element::U64 && self.world.answer(*place) == Answer::Integer
        });
        places.sort_unstable();
        for place in places {
            let start = self.argument(Argument::Capture(place, Part::Integer), Scalar::I64, |this| {
                this.world.name(place) + "_start"
            });
            let negative = self.b.is_negative(start);
            let reason = format!("`{}` starts below zero, and is given a uint64", self.world.name(place));
            let usable = self.b.not(negative);
            self.check_first(usable, Fault::plain(FaultClass::Refused, &reason), &[]);
        }
    }

    /// The variables whose cells are operands.
    pub fn variables(&self) -> Vec<Variable> {
        let mut variables: Vec<Variable> = Vec::new();
        for (position, supply) in self.supplies.operands.iter().enumerate() {
            let &Supply::Variable(place, part) = supply else { continue };
            match variables.iter_mut().rfind(|variable| variable.place == place) {
                Some(variable) => variable.cells.push((part, position)),
                None => {
                    let unsigned = self.world.facts.variables[&place].element == Element::U64;
                    variables.push(Variable { place, cells: vec![(part, position)], unsigned });
                }
            }
        }
        variables
    }
}

//! Things that are not numbers, where which of them a value is depends on the path: arrays, objects, lambdas, Symbols.
//!
//! The value is the position of the thing among those that it can be, and a use of it is a branch for each.

use std::rc::Rc;

use carray_jit_ir::{Fault, FaultClass, Value};

use super::value::{Choice, Val};
use super::{Flow, Lower};

/// The most things that one value can be.
pub const MOST_OPTIONS: usize = 64;

/// The things that a value can be.
pub fn options_of(value: &Val) -> &[Val] {
    if let Val::Choice(choice) = value { &choice.options } else { std::slice::from_ref(value) }
}

/// Each of some things once, unless they are too many.
pub fn distinct<'v>(things: impl Iterator<Item = &'v Val>) -> Option<Vec<Val>> {
    let mut distinct: Vec<Val> = Vec::new();
    for thing in things {
        if !distinct.iter().any(|known| known.is(thing)) {
            (distinct.len() < MOST_OPTIONS).then(|| distinct.push(thing.clone()))?;
        }
    }
    Some(distinct)
}

impl Lower<'_, '_> {
    /// The position of a value among `options`, which hold all that it can be.
    pub fn position_among(&mut self, value: &Val, options: &[Val]) -> Value {
        let place = |option: &Val| options.iter().position(|known| known.is(option)).unwrap_or(0) as i64;
        let places: Vec<i64> = options_of(value).iter().map(place).collect();
        let Val::Choice(choice) = value else { return self.b.i64(places[0]) };
        (0..).zip(places).filter(|(old, new)| old != new).fold(choice.which, |so_far, (old, new)| {
            let (old, new) = (self.b.i64(old), self.b.i64(new));
            let is_it = self.b.eq(choice.which, old);
            self.b.select(is_it, new, so_far)
        })
    }

    /// Runs `with` on the thing that a value is. It raises where that is nil, if the value may be.
    pub fn each_option(&mut self, value: Val, with: &mut dyn FnMut(&mut Self, Val) -> Flow<Val>) -> Flow<Val> {
        match self.present(value) {
            Val::Choice(choice) => self.options_from(&choice, 0, with),
            value => with(self, value),
        }
    }

    fn options_from(
        &mut self,
        choice: &Rc<Choice>,
        position: usize,
        with: &mut dyn FnMut(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        self.spend(1)?;
        let here = self.b.i64(position as i64);
        let is_last = position + 1 == choice.options.len();
        let is_it = if is_last { self.b.boolean(true) } else { self.b.eq(choice.which, here) };
        self.branch(is_it.into(), |this, is_it| match is_it {
            true => with(this, choice.options[position].clone()),
            false => this.options_from(choice, position + 1, with),
        })
    }

    /// A value that may be nil, once it has been checked not to be.
    pub fn present(&mut self, value: Val) -> Val {
        let Val::Optional(nil, value) = value else { return value };
        let (present, excuse) = (self.b.not(nil), self.excuse(None));
        self.b.check_present(present, excuse, Fault::plain(FaultClass::Type, "nil has no such method"), &[]);
        (*value).clone()
    }
}

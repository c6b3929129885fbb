//! From what an expression gave to what its user needs: a number, another type, or the parts of a cell.

use carray_jit_ir::{Element, Fault, FaultClass, Rounding, Scalar, Value, Values};

use super::number::{Number, NumberKind, Origin, described, kind_of};
use super::value::{Storage, Undecided, Val};
use super::{Flow, Lower};
use crate::{Answer, Module};

impl Lower<'_, '_> {
    pub fn truth(&mut self, truth: bool) -> Val {
        Number::boolean(self.b.boolean(truth)).into()
    }

    pub fn real(&mut self, value: f64) -> Number {
        Number::new(Element::F64, self.b.float(Scalar::F64, value))
    }

    /// An Integer that is known before the first cell.
    pub fn fixed(&mut self, value: i64) -> Number {
        Number::integer(self.b.i64(value)).written(Origin::CAPTURE)
    }

    pub fn zero(&mut self, element: Element) -> Number {
        let zero = self.b.bits(element.scalar(), 0);
        Number::from_parts(element, &[zero, zero][..element.parts()])
    }

    /// The union of two masks.
    pub fn either(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        a.zip(b).map(|(a, b)| self.b.or(a, b)).or(a).or(b)
    }

    pub fn missing_of(&mut self, numbers: &[Number]) -> Option<Value> {
        numbers.iter().fold(None, |missing, number| self.either(missing, number.missing))
    }

    /// What excuses an operation on values with this mask from failing. The operation's site is marked too.
    pub fn excuse(&mut self, missing: Option<Value>) -> Option<Value> {
        self.mark_site();
        let control = self.control_mask();
        self.either(missing, control)
    }

    pub fn also_missing(&mut self, value: Val, missing: Option<Value>) -> Val {
        match value {
            _ if missing.is_none() => value,
            Val::Number(number) => number.missing_where(self.either(number.missing, missing)).into(),
            Val::List(list) => {
                let items = list.items.iter().map(|item| self.also_missing(item.clone(), missing)).collect();
                Val::List(super::value::List { items, births: list.births.clone() }.into())
            }
            other => other,
        }
    }

    /// Settles the type of a number that was waiting to see where it goes.
    pub fn passed(&mut self, value: Val) -> Flow<Val> {
        let Val::Undecided(undecided) = value else { return Ok(value) };
        Ok(Val::Number(match *undecided {
            Undecided::Power { real, .. } => real,
            Undecided::Rounded(rounding, real) => {
                let excuse = self.excuse(real.missing);
                Number::integer(self.b.round_to_integer(rounding, real.re, excuse)).missing_where(real.missing)
            }
        }))
    }

    /// As [`Lower::passed`], and an array that stands for a cell becomes that cell.
    pub fn decided(&mut self, value: Val) -> Flow<Val> {
        match value {
            Val::Array(array) if self.stands_for_cell(&array) => self.load(&array, &[]),
            Val::Choice(ref choice) if matches!(&choice.options[0], Val::Array(it) if self.stands_for_cell(it)) => {
                self.each_option(value, &mut Self::decided)
            }
            value => self.passed(value),
        }
    }

    /// As [`Lower::decided`], for a value that goes straight to a number of this kind.
    pub fn decided_for(&mut self, value: Val, element: Element) -> Flow<Val> {
        let Val::Undecided(undecided) = &value else { return self.decided(value) };
        match **undecided {
            Undecided::Rounded(rounding, real) if kind_of(element) > NumberKind::Integer => {
                let rounded = self.rounded_real(rounding, real);
                Ok(self.converted(rounded, Element::storing(element.scalar())).into())
            }
            Undecided::Power { base, exponent, real } if element.is_complex() => {
                let parts = self.b.real_power_as_complex(base.re, exponent.re);
                let element = if real.element == Element::F32 { Element::C64 } else { Element::C128 };
                Ok(Number::from_parts(element, &parts).missing_where(real.missing).into())
            }
            _ => self.passed(value),
        }
    }

    pub fn rounded_real(&mut self, rounding: Rounding, real: Number) -> Number {
        let excuse = self.excuse(real.missing);
        Number::new(real.element, self.b.round_to_real(rounding, real.re, excuse)).missing_where(real.missing)
    }

    /// A number or a boolean that is not nil.
    pub fn scalar(&mut self, value: Val) -> Flow<Number> {
        match self.decided(value)? {
            Val::Number(number) if number.origin.untested && number.nil.is_some() => self.refuse(
                "this may be nil, which is not a number; give its conditional an `else`, and a number in each arm",
            ),
            Val::Number(number) => {
                if let Some(nil) = number.nil {
                    let (present, excuse) = (self.b.not(nil), self.excuse(number.missing));
                    self.b.check_present(present, excuse, Fault::plain(FaultClass::Type, "nil is not a number"), &[]);
                }
                Ok(Number { nil: None, ..number })
            }
            Val::Nil if self.loop_depth > 0 => {
                self.deferred = self.deferred.take().or_else(|| Some(self.refusal("nil is not a number")));
                self.unreachable()
            }
            other => self.not_a(&other, "number"),
        }
    }

    pub fn number(&mut self, value: Val) -> Flow<Number> {
        let number = self.scalar(value)?;
        if number.element == Element::Bool {
            return self.refuse("a boolean is not a number; write `flag ? 1 : 0`");
        }
        Ok(number)
    }

    /// An int64, or a uint64 read as one. `role` is what to call it in a refusal.
    pub fn integer(&mut self, value: Val, role: &str) -> Flow<Number> {
        let number = self.number(value).map(|number| self.as_integer(number, role))?;
        if number.kind() != NumberKind::Integer {
            return self
                .refuse(format!("{role} has to be an Integer, and this is {}; write `.to_i`", number.described()));
        }
        Ok(Number { element: Element::I64, ..number })
    }

    /// The Integer of a number that may be one, which raises where it is not. Any other number is left as it is.
    pub fn as_integer(&mut self, number: Number, role: &str) -> Number {
        let Some(whole) = number.whole else { return number };
        let (fault, excuse) =
            (Fault::plain(FaultClass::Type, &format!("{role} has to be an Integer")), self.excuse(number.missing));
        self.b.check_present(whole.is_integer, excuse, fault, &[]);
        Number::integer(whole.integer).missing_where(number.missing)
    }

    /// A number, where an exact one may stand for its nearest double.
    pub fn inexact(&mut self, value: Val) -> Flow<Number> {
        if let Val::Exact(exact) = value { Ok(exact.real) } else { self.number(value) }
    }

    /// Ruby's `to_f`.
    pub fn double(&mut self, value: Val) -> Flow<Number> {
        let value = self.decided_for(value, Element::F64)?;
        let number = self.inexact(value)?;
        self.not_complex(&number)?;
        Ok(self.converted(number, Element::F64).written(Origin::default()))
    }

    pub fn not_complex(&self, number: &Number) -> Flow<()> {
        if number.kind() == NumberKind::Complex {
            return self
                .refuse(format!("{} needs a real number, not a Complex; take `.real` or `.abs`", self.quoted()));
        }
        Ok(())
    }

    /// A number as one of another type, with no check. One that may be an Integer is no longer.
    pub fn converted(&mut self, number: Number, to: Element) -> Number {
        let mut parts = self.b.convert_parts(&number.parts(), number.element, to);
        if let Some(whole) = number.whole.filter(|_| to != number.element || to.is_complex()) {
            let exact = self.b.convert_parts(&[whole.integer], Element::I64, to);
            parts = exact.into_iter().zip(parts).map(|(a, b)| self.b.select(whole.is_integer, a, b)).collect();
        }
        Number { element: to, re: parts[0], im: parts.get(1).copied(), whole: None, ..number }
    }

    /// Runs `with` on the Integer where a number is one, and on the real or complex where it is not.
    pub fn split(&mut self, number: Number, with: &mut dyn FnMut(&mut Self, Number) -> Flow<Val>) -> Flow<Val> {
        let Some(whole) = number.whole else { return with(self, number) };
        let (integer, other) = (Number::integer(whole.integer), Number { whole: None, ..number });
        self.branch(whole.is_integer.into(), |this, is_integer| {
            with(this, if is_integer { integer.missing_where(number.missing) } else { other })
        })
    }

    /// What a cell of this type holds of a value: a number of exactly that type. A real that an integer cannot hold
    /// raises if it is `checked`.
    pub fn for_cell(&mut self, value: Val, to: Element, checked: bool) -> Flow<Number> {
        let number = match self.decided_for(value, to)? {
            Val::Exact(exact) if kind_of(to) > NumberKind::Integer => exact.real,
            value => self.scalar(value)?,
        };
        let is_bit =
            number.origin.literal && number.element == Element::I64 && matches!(self.b.integer(number.re), Some(0 | 1));
        let advice = match (number.kind(), kind_of(to)) {
            (NumberKind::Boolean, NumberKind::Boolean) => None,
            (NumberKind::Boolean, _) => Some("write `flag ? 1 : 0`"),
            (_, NumberKind::Boolean) => (!is_bit).then_some("compare it, as in `x != 0`"),
            (NumberKind::Complex, NumberKind::Integer | NumberKind::Real) => Some("take `.real` or `.abs`"),
            (NumberKind::Real, NumberKind::Integer) => return Ok(self.truncated(number, to, checked)),
            _ => None,
        };
        match advice {
            Some(advice) => self.refuse(format!("{} cannot be stored as {}; {advice}", number.described(), to.name())),
            None => Ok(self.converted(number, to)),
        }
    }

    fn truncated(&mut self, real: Number, to: Element, checked: bool) -> Number {
        let mut value = if checked {
            let excuse = self.excuse(real.missing);
            let excuse = self.either(excuse, real.whole.map(|whole| whole.is_integer));
            self.b.to_integer(real.re, to, excuse)
        } else {
            let wide = self.b.convert(real.re, real.element, to.computed());
            self.b.convert(wide, to.computed(), to)
        };
        if let Some(whole) = real.whole {
            let wrapped = self.b.convert(whole.integer, Element::I64, to);
            value = self.b.select(whole.is_integer, wrapped, value);
        }
        Number::new(to, value).missing_where(real.missing)
    }

    /// The parts of a cell, as the number that they compute as.
    pub fn cell_number(&mut self, parts: &[Value], from: Element, to: Element) -> Number {
        let parts: Values = self.b.convert_parts(parts, from, to);
        Number::from_parts(to, &parts)
    }

    /// Refuses a value for not being what is needed.
    pub fn not_a<T>(&mut self, value: &Val, needed: &str) -> Flow<T> {
        let advice = match value {
            Val::Broken(reason) => return self.refuse(&**reason),
            Val::Array(array) => format!("; give `{}` a subscript for each axis", array.name),
            Val::Undef => "; it can be assigned, and asked about with `== UNDEF`".into(),
            Val::Exact(_) => "; it goes only beside a Float, so write `.to_f`".into(),
            _ => String::new(),
        };
        let what = self.describe(value);
        self.refuse(format!("{} needs a {needed}, and has {what}{advice}", self.quoted()))
    }

    /// What to call a value in a refusal.
    pub fn describe(&mut self, value: &Val) -> String {
        let name = match value {
            Val::Number(number) => return number.described(),
            Val::Found(found, Answer::Object | Answer::Opaque) => return self.world.host.describe(*found),
            Val::Array(array) => match array.storage {
                Storage::Pointer { .. } => "a pointer",
                _ if array.is_ruby() => "an Array",
                _ => "a whole array",
            },
            Val::List(list) => return format!("an Array of {}", list.items.len()),
            Val::Exact(exact) if exact.is_rational => "a Rational",
            Val::Exact(_) => "an Integer too large for 64 bits",
            Val::Undecided(_) => return described(Element::F64),
            Val::Nil | Val::Unassigned | Val::Broken(_) => "nil",
            Val::Undef => "UNDEF",
            Val::Symbol(_) | Val::Found(_, Answer::Symbol) => "a Symbol",
            Val::String(_) | Val::Found(_, Answer::String) => "a String",
            Val::Choice(choice) => return self.describe(&choice.options[0]),
            Val::Optional(_, value) => return self.describe(value) + " or nil",
            Val::Range(_) => "a Range",
            Val::Sequence(_) => "an enumerator",
            Val::Closure(_) | Val::Found(_, Answer::Proc(_)) => "a Proc",
            Val::Itself | Val::Found(_, Answer::Function(_)) => "a C function",
            Val::Found(_, Answer::Hash) => "a Hash",
            Val::Found(_, Answer::Generator) => "a generator",
            Val::Module(Module::Math) => "Math",
            Val::Module(_) | Val::Found(..) => "a class",
        };
        name.into()
    }
}

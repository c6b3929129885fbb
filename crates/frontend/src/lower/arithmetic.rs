//! The binary operators that give numbers, and the types in which they work.

use std::rc::Rc;

use carray_jit_ir::{Binary, Element, Fault, FaultClass, Piece, Reading, Value};
use num_traits::ToPrimitive;

use super::exact::Known;
use super::number::{Number, NumberKind, Origin, Reach, kind_of, promoted};
use super::value::{Exact, Undecided, Val};
use super::{Flow, Lower};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl Operator {
    pub fn named(name: &str) -> Option<Operator> {
        use Operator::*;
        Some(match name {
            "+" => Add,
            "-" => Subtract,
            "*" => Multiply,
            "/" => Divide,
            "%" | "modulo" => Modulo,
            "**" | "pow" => Power,
            "&" => And,
            "|" => Or,
            "^" => Xor,
            "<<" => ShiftLeft,
            ">>" => ShiftRight,
            _ => return None,
        })
    }

    fn bitwise(self) -> Option<Binary> {
        match self {
            Operator::And => Some(Binary::And),
            Operator::Or => Some(Binary::Or),
            Operator::Xor => Some(Binary::Xor),
            _ => None,
        }
    }

    fn is_shift(self) -> bool {
        matches!(self, Operator::ShiftLeft | Operator::ShiftRight)
    }
}

/// Whether a number is a real or a complex on every path.
fn is_inexact(number: &Number) -> bool {
    number.kind() > NumberKind::Integer && number.whole.is_none()
}

impl Lower<'_, '_> {
    pub fn arithmetic(&mut self, op: Operator, left: Val, right: Val) -> Flow<Val> {
        if let Some(exact) = self.exact_operation(op, &left, &right)? {
            return Ok(exact);
        }
        let is_word = |known: Known| {
            op == Operator::Modulo && !known.is_rational && known.ratio.numer().to_u128() == Some(1 << 64)
        };
        if matches!(&left, Val::Number(number) if number.kind() == NumberKind::Integer)
            && self.known(&right).is_some_and(is_word)
        {
            return self
                .number(left)
                .map(|number| Number::new(Element::U64, number.re).missing_where(number.missing).into());
        }
        let right = if op == Operator::Power { self.decided(right)? } else { right };
        let [left, right] = self.operands(left, right, op == Operator::Power)?;
        match (left.kind(), right.kind(), op.bitwise()) {
            (NumberKind::Boolean, NumberKind::Boolean, Some(op)) => {
                let value = self.b.binary(op, left.re, right.re);
                return Ok(Number::boolean(value).missing_where(self.missing_of(&[left, right])).into());
            }
            (NumberKind::Boolean, ..) | (_, NumberKind::Boolean, _) => {
                return self.refuse("a boolean does no arithmetic; write `flag ? 1 : 0` for its number");
            }
            _ => {}
        }
        let needs_integers = op.is_shift() || op.bitwise().is_some();
        let [left, right] = [left, right]
            .map(|it| if needs_integers { self.as_integer(it, "the operand of a bit operator") } else { it });
        let adds_complex = op == Operator::Add && [left, right].iter().any(|it| is_inexact(it) && it.im.is_some());
        if adds_complex && left.element == right.element {
            return self.plain_arithmetic(op, Number { whole: None, ..left }, Number { whole: None, ..right });
        }
        self.split_both([left, right], op != Operator::Power, &mut |this, a, b| this.plain_arithmetic(op, a, b))
    }

    /// Two operands as numbers or booleans, each decided by the other. An exact one has to be beside a real, unless
    /// the operation is `always_inexact` for it.
    pub fn operands(&mut self, left: Val, right: Val, always_inexact: bool) -> Flow<[Number; 2]> {
        let mut values = [left, right];
        for side in [0, 1] {
            if !matches!(values[side], Val::Undecided(_)) {
                values[side] = self.decided(values[side].clone())?;
            }
        }
        let beside = |value: &Val| match value {
            Val::Number(number) => is_inexact(number).then_some((number.element, number.origin.weak)),
            Val::Undecided(it) => {
                if let Undecided::Power { real, .. } = **it {
                    Some((real.element, false))
                } else {
                    None
                }
            }
            _ => None,
        };
        let others = [beside(&values[1]), beside(&values[0])];
        let mut operand = |value: Val, other: Option<(Element, bool)>| match (value, other) {
            (Val::Exact(exact), Some(_)) => Ok(exact.real),
            (Val::Exact(exact), None) if always_inexact && exact.ratio.as_ref().is_some_and(|it| !it.is_integer()) => {
                Ok(exact.real)
            }
            (value, Some((element, _))) => self.decided_for(value, element).and_then(|value| self.scalar(value)),
            (value, None) => self.scalar(value),
        };
        let [left, right] = values;
        Ok([operand(left, others[0])?, operand(right, others[1])?])
    }

    /// Runs `with` on two numbers, neither of which may be an Integer on one path and not on another. If the operation
    /// `converts` an Integer beside a real, the real part serves for both.
    pub fn split_both(
        &mut self,
        [left, right]: [Number; 2],
        converts: bool,
        with: &mut dyn FnMut(&mut Self, Number, Number) -> Flow<Val>,
    ) -> Flow<Val> {
        if converts && left.im.is_none() && right.im.is_none() && (left.whole.is_some() || right.whole.is_some()) {
            let element = promoted((left.element, left.origin.weak), (right.element, right.origin.weak));
            let as_integer = |number: Number| match number.whole {
                Some(whole) => (Some(whole.is_integer), Number::integer(whole.integer).missing_where(number.missing)),
                None => (None, number),
            };
            let ((first, a), (second, b)) = (as_integer(left), as_integer(right));
            let both = first.zip(second).map(|(first, second)| self.b.and(first, second)).or(first).or(second);
            let both = both.filter(|_| !is_inexact(&left) && !is_inexact(&right)).unwrap_or(self.b.boolean(false));
            return self.branch(both.into(), |this, integers| {
                let mut real =
                    |number: Number| if number.whole.is_some() { this.converted(number, element) } else { number };
                let (a, b) = if integers { (a, b) } else { (real(left), real(right)) };
                with(this, a, b)
            });
        }
        self.split(left, &mut |this, a| this.split(right, &mut |this, b| with(this, a, b)))
    }

    /// The type in which two numbers are combined.
    pub fn common_element(&mut self, left: &Number, right: &Number) -> Flow<Element> {
        let element = promoted((left.element, left.origin.weak), (right.element, right.origin.weak));
        let (signed, unsigned) = match (left.element, right.element) {
            (Element::I64, Element::U64) => (left, right),
            (Element::U64, Element::I64) => (right, left),
            _ => return Ok(element),
        };
        if unsigned.origin.reach == Reach::Fixed {
            return self
                .refuse("an Integer of 2**63 or more goes only with a uint64 or a real, and this meets an int64");
        }
        if signed.origin.literal && self.b.integer(signed.re).is_some_and(|value| value < 0) {
            return self.refuse("a uint64 cannot be combined with a negative literal; subtract a positive one");
        }
        if signed.origin.weak {
            let message = ["integer ".into(), Piece::Value(Reading::Signed), " is negative, and meets a uint64".into()];
            let negative = self.b.is_negative(signed.re);
            let fits = self.b.not(negative);
            self.check_early(fits, Fault::new(FaultClass::Range, message), &[signed.re]);
        }
        Ok(Element::U64)
    }

    /// The parts of a number at the width of `element`, with no imaginary part added.
    pub fn at_width(&mut self, number: Number, element: Element) -> Number {
        let to = if number.im.is_none() && element.is_complex() { Element::storing(element.scalar()) } else { element };
        self.converted(number, to)
    }

    fn plain_arithmetic(&mut self, op: Operator, left: Number, right: Number) -> Flow<Val> {
        let missing = self.missing_of(&[left, right]);
        let integers = left.kind() == NumberKind::Integer && right.kind() == NumberKind::Integer;
        if (op.is_shift() || op.bitwise().is_some()) && !integers {
            let other = if left.kind() == NumberKind::Integer { right } else { left };
            return self.refuse(format!("a bit operator needs Integers, and this has {}", other.described()));
        }
        let element = match op {
            _ if op.is_shift() => left.element,
            Operator::Power if integers => left.element.max(right.element),
            Operator::And if left.element.max(right.element) == Element::U64 && right.origin.reach == Reach::Fixed => {
                Element::U64
            }
            _ => self.common_element(&left, &right)?,
        };
        let (a, b) = (self.at_width(left, element), self.at_width(right, element));
        if kind_of(element) == NumberKind::Complex {
            // Ruby's Integer hands a product to the Complex, which scales each part.
            let (a, b) = if op == Operator::Multiply && left.kind() == NumberKind::Integer { (b, a) } else { (a, b) };
            return Ok(Number::from_parts(element, &self.complex_operation(op, a, b)?).missing_where(missing).into());
        }
        let value = match op {
            Operator::Add => self.b.add(a.re, b.re),
            Operator::Subtract => self.b.sub(a.re, b.re),
            Operator::Multiply => self.b.mul(a.re, b.re),
            Operator::Divide if !integers => self.b.div(a.re, b.re),
            Operator::Divide | Operator::Modulo => {
                let excuse = self.excuse(missing);
                let divide = if op == Operator::Divide {
                    carray_jit_ir::Builder::quotient
                } else {
                    carray_jit_ir::Builder::modulo
                };
                divide(&mut self.b, element, a.re, b.re, excuse)
            }
            Operator::Power => return self.power(a, right, b, missing),
            Operator::ShiftLeft => self.b.shift_left(element, a.re, right.re, right.element),
            Operator::ShiftRight => self.b.shift_right(element, a.re, right.re, right.element),
            Operator::And | Operator::Or | Operator::Xor => {
                self.b.binary(op.bitwise().unwrap_or(Binary::Xor), a.re, b.re)
            }
        };
        let reach = if integers { self.reach(op, &left, &right) } else { Reach::Computed };
        Ok(Number::new(element, value).missing_where(missing).written(Origin { reach, ..Origin::default() }).into())
    }

    fn complex_operation(&mut self, op: Operator, a: Number, b: Number) -> Flow<[Value; 2]> {
        let squares = a.element == Element::C128 && b.im.is_none() && self.b.real(b.re) == Some(2.0);
        let (a, b) = (a.parts(), b.parts());
        Ok(match op {
            Operator::Power if squares => self.b.complex_mul(&a, &a),
            Operator::Add => self.b.complex_add(&a, &b),
            Operator::Subtract => self.b.complex_sub(&a, &b),
            Operator::Multiply => self.b.complex_mul(&a, &b),
            Operator::Divide => self.b.complex_div(&a, &b),
            Operator::Power => self.b.complex_power(&a, &b),
            _ => return self.refuse("a Complex has no `%`, as in Ruby"),
        })
    }

    /// `exponent` is as it was written, and `converted` has the base's type.
    fn power(&mut self, base: Number, exponent: Number, converted: Number, missing: Option<Value>) -> Flow<Val> {
        let result = |value| Number::new(base.element, value).missing_where(missing);
        let integer = (exponent.re, exponent.element);
        if base.kind() == NumberKind::Real && exponent.kind() == NumberKind::Real {
            let real = result(self.b.real_power(base.re, converted.re));
            return Ok(Val::Undecided(Rc::new(Undecided::Power { base, exponent: converted, real })));
        }
        if base.kind() == NumberKind::Real {
            return Ok(result(self.b.real_to_integer_power(base.re, integer)).into());
        }
        let excuse = self.excuse(missing);
        match self.b.integer(exponent.re).filter(|_| exponent.origin.literal && exponent.element == Element::I64) {
            Some(negative @ ..0) => {
                self.b.check_divisor(base.re, excuse);
                let (base, size, one) =
                    (self.converted(base, Element::F64), self.real(-(negative as f64)), self.real(1.0));
                let below = self.b.real_power(base.re, size.re);
                let real = Number::new(Element::F64, self.b.div(one.re, below)).missing_where(missing);
                Ok(Val::Exact(Rc::new(Exact { ratio: None, is_rational: true, real })))
            }
            _ => Ok(result(self.b.integer_power(base.re, integer, excuse)).into()),
        }
    }

    fn reach(&self, op: Operator, left: &Number, right: &Number) -> Reach {
        match (left.origin.reach, op, right.origin.reach) {
            (Reach::Fixed, Operator::Add | Operator::Subtract | Operator::Multiply, Reach::Fixed) => Reach::Fixed,
            (Reach::Walked { span, .. }, Operator::Add | Operator::Subtract, Reach::Fixed) => {
                let shift = self.b.integer(right.re).filter(|_| right.origin.literal);
                let shift = if op == Operator::Add { shift } else { shift.and_then(i64::checked_neg) };
                let moved = |((low, high), by): ((i64, i64), i64)| low.checked_add(by).zip(high.checked_add(by));
                Reach::Walked { displaced: true, span: span.zip(shift).and_then(moved) }
            }
            _ => Reach::Computed,
        }
    }
}

//! Pure operations as C expressions.

use super::Writer;
use super::helpers::{element_type, scalar_type};
use super::liveness::{Need, is_offset};
use super::names::TEMPORARY;
use crate::{Binary, Cast, Compare, Element, Inst, Op, Scalar, Unary, Value};

/// An expression longer than this gets a name of its own.
const LONGEST: usize = 100;

/// How tightly an expression binds. Where C's order would surprise, or `-Wall` would ask, it is `Loose`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Binding {
    Loose,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

#[derive(Clone)]
pub(super) struct Expression {
    pub text: String,
    binding: Binding,
    /// It stands for a wider integer, but C would compute with it as an `int`.
    is_int: bool,
    /// Its negation, where that needs no `!`.
    opposite: Option<String>,
    reads_memory: bool,
}

impl Expression {
    pub(super) fn new(text: impl Into<String>, binding: Binding) -> Expression {
        Expression { text: text.into(), binding, is_int: false, opposite: None, reads_memory: false }
    }

    pub(super) fn atom(text: impl Into<String>) -> Expression {
        Expression::new(text, Binding::Atom)
    }

    pub(super) fn loaded(self) -> Expression {
        Expression { reads_memory: true, ..self }
    }

    /// The text, in parentheses unless it binds at least this tightly.
    pub(super) fn at(&self, binding: Binding) -> String {
        if self.binding >= binding { self.text.clone() } else { format!("({})", self.text) }
    }

    pub(super) fn cast(&self, ty: &str) -> Expression {
        Expression::new(format!("({ty}){}", self.at(Binding::Prefix)), Binding::Prefix)
    }

    pub(super) fn negated(&self) -> Expression {
        match &self.opposite {
            Some(opposite) => Expression::new(opposite, Binding::Comparison),
            None => Expression::new(format!("!{}", self.at(Binding::Prefix)), Binding::Comparison),
        }
    }

    fn widened(self) -> Expression {
        if self.is_int { self.cast("int64_t") } else { self }
    }

    fn unsigned(&self, scalar: Scalar) -> Expression {
        let is_digits = self.text.bytes().all(|byte| byte.is_ascii_digit());
        if is_digits {
            Expression::atom(format!("{}u", self.text))
        } else {
            self.cast(&format!("u{}", scalar_type(scalar)))
        }
    }

    /// The integer wrapped to a type that C would have promoted.
    fn narrowed(self, scalar: Scalar) -> Expression {
        if scalar.is_integer() && scalar != Scalar::I64 { self.cast(scalar_type(scalar)) } else { self }
    }

    fn infix(&self, operator: &str, right: &Expression, binding: Binding) -> Expression {
        let (left_needs, right_needs) = match binding {
            Binding::Sum => (Binding::Sum, Binding::Product),
            Binding::Product => (Binding::Product, Binding::Prefix),
            Binding::Comparison => (Binding::Sum, Binding::Sum),
            _ if operator.len() == 2 && operator.starts_with(['&', '|']) => (Binding::Comparison, Binding::Comparison),
            _ => (Binding::Prefix, Binding::Prefix),
        };
        Expression::new(format!("{} {operator} {}", self.at(left_needs), right.at(right_needs)), binding)
    }
}

impl Writer<'_> {
    /// What stands for a value.
    pub(super) fn get(&mut self, value: Value) -> Expression {
        if let Some(bits) = self.function.constant(value) {
            return self.constant(value, bits);
        }
        let slot = &mut self.expressions[value.index()];
        let is_last_use = self.liveness.need(value) != Need::Often && self.function.maker(value).is_some();
        let found = if is_last_use && slot.as_ref().is_some_and(|found| found.reads_memory) {
            slot.take()
        } else {
            slot.clone()
        };
        found.unwrap_or_else(|| Expression::atom("0"))
    }

    pub(super) fn texts(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.get(value).text).collect()
    }

    /// A new variable's name, which stands for `value` from now on.
    pub(super) fn name(&mut self, value: Value, otherwise: &str) -> String {
        let name = self.names.fresh(self.function[value].name.as_deref().unwrap_or(otherwise));
        self.expressions[value.index()] = Some(Expression::atom(&name));
        name
    }

    /// Declares a constant for a value, if the value is used.
    pub(super) fn declare(&mut self, value: Value, text: &str) {
        if self.liveness.is_used(value) {
            let name = self.name(value, TEMPORARY);
            self.line(format!("const {} {name} = {text};", scalar_type(self.function.scalar(value))));
        }
    }

    /// Gives one of an instruction's results its expression: to be inlined if it can be, and otherwise declared.
    pub(super) fn define(&mut self, inst: &Inst, value: Value, make: impl FnOnce(&mut Self) -> Expression) {
        let waits = |arg: &Value| self.expressions[arg.index()].as_ref().is_some_and(|found| found.reads_memory);
        let inlines_load = inst.args.iter().any(waits);
        let mut expression = make(self);
        expression.reads_memory |= inlines_load;
        let is_inlined = match self.liveness.need(value) {
            Need::Once => self.function[value].name.is_none(),
            need => need == Need::Assigned || is_offset(self.function, inst),
        };
        if !is_inlined || expression.text.len() > LONGEST {
            return self.declare(value, &expression.text);
        }
        if expression.reads_memory {
            self.waiting.push(value);
        }
        self.expressions[value.index()] = Some(expression);
    }

    /// Makes the loads that still wait, before memory changes.
    pub(super) fn settle_loads(&mut self) {
        for value in std::mem::take(&mut self.waiting) {
            if let Some(expression) = self.expressions[value.index()].take() {
                self.declare(value, &expression.text);
            }
        }
    }

    fn constant(&mut self, value: Value, bits: u64) -> Expression {
        let scalar = self.function.scalar(value);
        let text = match self.function.real(value) {
            Some(real) if !real.is_finite() => {
                let name = self.helper(if real.is_nan() { "NAN" } else { "INFINITY" });
                format!(
                    "{}{}{name}",
                    if real < 0.0 { "-" } else { "" },
                    if scalar == Scalar::F32 { "(float)" } else { "" }
                )
            }
            Some(real) if scalar == Scalar::F32 => format!("{:?}f", real as f32),
            Some(real) => format!("{real:?}"),
            None if scalar == Scalar::Bool => (bits != 0).to_string(),
            None if bits as i64 == i64::MIN => "INT64_MIN".into(),
            None => (bits as i64).to_string(),
        };
        let is_int = scalar == Scalar::I64 && i32::try_from(bits as i64).is_ok();
        Expression { is_int, ..Expression::new(text, Binding::Prefix) }
    }

    /// An operation on numbers alone.
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Expression {
        let args: Vec<Expression> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let (from, to) = (self.function.scalar(inst.args[0]), self.function.scalar(inst.results[0]));
        match (&inst.op, &args[..]) {
            (&Op::Unary(op), [a]) => self.unary(op, from, a),
            (&Op::Binary(op), [a, b]) if op.is_shift() => shift(op, from, a, b, self.function.constant(inst.args[1])),
            (&Op::Binary(op), [a, b]) => self.binary(op, from, a, b).narrowed(from),
            (&Op::Compare(op), [a, b]) => comparison(op, from, [a, b], self.function.constant(inst.args[0]).is_some()),
            (Op::Cast(Cast::Bits), [a]) => {
                self.call_helper("BITS", [scalar_type(to), scalar_type(from), a.text.as_str()])
            }
            (&Op::Cast(op), [a]) => conversion(op, from, to, a),
            (Op::Select, [condition, a, b]) => {
                let [condition, yes, no] = [condition, a, b].map(|part| part.at(Binding::Comparison));
                let chosen = Expression::new(format!("{condition} ? {yes} : {no}"), Binding::Loose);
                Expression { is_int: a.is_int && b.is_int, ..chosen }
            }
            (op, _) => Expression::atom(format!("/* {op} is not typed IR */")),
        }
    }

    pub(super) fn call_helper<const N: usize>(&mut self, name: &str, args: [&str; N]) -> Expression {
        Expression::atom(format!("{}({})", self.helper(name), args.join(", ")))
    }

    /// A helper that has a form for each float type and, with an `i`, for integers.
    fn call_typed<const N: usize>(&mut self, stem: &str, scalar: Scalar, args: [&Expression; N]) -> Expression {
        let name = match scalar {
            Scalar::F64 => stem.into(),
            Scalar::F32 => format!("{stem}f"),
            _ => format!("i{stem}"),
        };
        self.call_helper(&name, args.map(|arg| arg.text.as_str()))
    }

    fn unary(&mut self, op: Unary, scalar: Scalar, a: &Expression) -> Expression {
        let prefix =
            |operator| Expression::new(format!("{operator}{}", a.clone().widened().at(Binding::Atom)), Binding::Prefix);
        let expression = match op {
            Unary::Not if scalar == Scalar::Bool => {
                Expression { opposite: Some(a.at(Binding::Comparison)), ..a.negated() }
            }
            Unary::Not => prefix('~'),
            Unary::Neg => prefix('-'),
            Unary::Abs => self.call_typed(if scalar.is_float() { "fabs" } else { "abs" }, scalar, [a]),
            Unary::LeadingZeros => {
                let count = self.call_helper("leading_zeros", [&a.unsigned(scalar).text]);
                let extra = Expression::atom((64 - scalar.bits()).to_string());
                if scalar == Scalar::I64 { count } else { count.infix("-", &extra, Binding::Sum) }
            }
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc => {
                self.call_typed(&Op::Unary(op).to_string(), scalar, [a])
            }
        };
        expression.narrowed(scalar)
    }

    fn binary(&mut self, op: Binary, scalar: Scalar, a: &Expression, b: &Expression) -> Expression {
        let left = if b.is_int { a.clone().widened() } else { a.clone() };
        let subtracted = b.text.strip_prefix('-').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
        match (op, scalar, subtracted) {
            (Binary::Add, _, Some(digits)) => left.infix("-", &Expression::atom(digits), Binding::Sum),
            (Binary::Add, ..) => left.infix("+", b, Binding::Sum),
            (Binary::Sub, ..) => left.infix("-", b, Binding::Sum),
            (Binary::Mul, ..) => left.infix("*", b, Binding::Product),
            (Binary::Div | Binary::DivSigned, ..) => left.infix("/", b, Binding::Product),
            (Binary::And, Scalar::Bool, _) => a.infix("&&", b, Binding::Loose),
            (Binary::Or, Scalar::Bool, _) => a.infix("||", b, Binding::Loose),
            (Binary::Xor, Scalar::Bool, _) => a.infix("!=", b, Binding::Comparison),
            (Binary::And, ..) => left.infix("&", b, Binding::Loose),
            (Binary::Or, ..) => left.infix("|", b, Binding::Loose),
            (Binary::Xor, ..) => left.infix("^", b, Binding::Loose),
            (Binary::DivUnsigned, ..) => {
                self.call_helper("unsigned_div", [&a.unsigned(scalar).text, &b.unsigned(scalar).text]).cast("int64_t")
            }
            (Binary::MulHigh, ..) => {
                let product =
                    a.unsigned(scalar).cast("unsigned __int128").infix("*", &b.unsigned(scalar), Binding::Product);
                product.infix(">>", &Expression::atom(scalar.bits().to_string()), Binding::Loose).cast("int64_t")
            }
            (Binary::CopySign, ..) => self.call_typed("copysign", scalar, [a, b]),
            (Binary::Min | Binary::Max, ..) => self.call_typed(&Op::Binary(op).to_string(), scalar, [a, b]),
            _ => self.call_helper(&Op::Binary(op).to_string(), [&a.text, &b.text]),
        }
    }

    /// One of a C function's values, from its parts.
    pub(super) fn joined(&mut self, element: Element, parts: &[Value]) -> String {
        match &self.texts(parts)[..] {
            [real, imaginary] => self.call_helper("CMPLX", [scalar_type(element.scalar()), real, imaginary]).text,
            texts => texts.concat(),
        }
    }

    /// Gives a call's results the parts of the value that `call` answers.
    pub(super) fn declare_parts(&mut self, element: Element, results: &[Value], call: &str) {
        match results {
            _ if !results.iter().any(|&result| self.liveness.is_used(result)) => self.line(format!("{call};")),
            &[result] => self.declare(result, call),
            _ => {
                let name = self.names.fresh("z");
                self.line(format!("const {} {name} = {call};", element_type(element)));
                for (result, part) in results.iter().zip(["__real__", "__imag__"]) {
                    self.expressions[result.index()] = Some(Expression::new(format!("{part} {name}"), Binding::Prefix));
                }
            }
        }
    }
}

fn shift(op: Binary, scalar: Scalar, a: &Expression, count: &Expression, constant: Option<u64>) -> Expression {
    let last = u64::from(scalar.bits() - 1);
    let count = match constant {
        Some(bits) => Expression::atom((bits & last).to_string()),
        None => count.infix("&", &Expression::atom(last.to_string()), Binding::Loose),
    };
    if op == Binary::ShrSigned {
        return a.clone().widened().infix(">>", &count, Binding::Loose);
    }
    let bits = a.cast(&format!("u{}", scalar_type(scalar)));
    bits.infix(if op == Binary::Shl { "<<" } else { ">>" }, &count, Binding::Loose).cast(scalar_type(scalar))
}

/// A constant on the left reads better `turned` to the right.
fn comparison(op: Compare, scalar: Scalar, sides: [&Expression; 2], turned: bool) -> Expression {
    let is_unsigned = matches!(op, Compare::LtUnsigned | Compare::LeUnsigned);
    let side = |side: &Expression| if is_unsigned { side.unsigned(scalar) } else { side.clone() };
    let (a, b) = (side(sides[usize::from(turned)]), side(sides[usize::from(!turned)]));
    let (holds, fails) = match (op, turned) {
        (Compare::Eq, _) => ("==", "!="),
        (Compare::Ne, _) => ("!=", "=="),
        (Compare::Lt | Compare::LtUnsigned, false) => ("<", ">="),
        (Compare::Lt | Compare::LtUnsigned, true) => (">", "<="),
        (Compare::Le | Compare::LeUnsigned, false) => ("<=", ">"),
        (Compare::Le | Compare::LeUnsigned, true) => (">=", "<"),
    };
    let has_opposite = scalar.is_integer() || matches!(op, Compare::Eq | Compare::Ne);
    let opposite = has_opposite.then(|| a.infix(fails, &b, Binding::Comparison).text);
    Expression { opposite, ..a.infix(holds, &b, Binding::Comparison) }
}

fn conversion(op: Cast, from: Scalar, to: Scalar, a: &Expression) -> Expression {
    let through = match (op, from) {
        (Cast::Unsigned, Scalar::F32 | Scalar::F64) => a.cast(&format!("u{}", scalar_type(to))),
        (Cast::Unsigned, _) if from.is_integer() => a.unsigned(from),
        _ => a.clone(),
    };
    through.cast(scalar_type(to))
}

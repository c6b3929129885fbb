//! The functions of `Math` and `Complex`.

use carray_jit_ir::{Element, MathFunction};

use super::number::{Number, NumberKind};
use super::value::Val;
use super::{Flow, Lower};

/// What else a function of `Math` is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Also {
    Nothing,
    /// A method of a number, by `CArray::CoreExtensions`.
    Postfix,
    /// That, and defined on complex numbers.
    PostfixAndComplex,
}

const FUNCTIONS: &[(&str, MathFunction, Also)] = {
    use Also::{Nothing, Postfix, PostfixAndComplex as Both};
    use MathFunction::*;
    &[
        ("sqrt", Sqrt, Both),
        ("exp", Exp, Both),
        ("log", Log, Both),
        ("log10", Log10, Postfix),
        ("sin", Sin, Both),
        ("cos", Cos, Both),
        ("tan", Tan, Both),
        ("asin", Asin, Both),
        ("acos", Acos, Both),
        ("atan", Atan, Both),
        ("sinh", Sinh, Both),
        ("cosh", Cosh, Both),
        ("tanh", Tanh, Both),
        ("asinh", Asinh, Both),
        ("acosh", Acosh, Both),
        ("atanh", Atanh, Both),
        ("log2", Log2, Nothing),
        ("cbrt", Cbrt, Nothing),
        ("atan2", Atan2, Nothing),
        ("hypot", Hypot, Nothing),
        ("erf", Erf, Nothing),
        ("erfc", Erfc, Nothing),
        ("gamma", Tgamma, Nothing),
    ]
};

pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|row| row.0)
}

/// The function that a number's method of this name stands for.
pub fn postfix(name: &str) -> Option<MathFunction> {
    FUNCTIONS.iter().find(|row| row.0 == name && row.2 != Also::Nothing).map(|row| row.1)
}

/// The constants of `Math` and `Float`.
pub fn constant(module: crate::Module, name: &str) -> Option<f64> {
    use crate::Module::{Float, Math};
    Some(match (module, name) {
        (Math, "PI") => std::f64::consts::PI,
        (Math, "E") => std::f64::consts::E,
        (Float, "INFINITY") => f64::INFINITY,
        (Float, "NAN") => f64::NAN,
        (Float, "EPSILON") => f64::EPSILON,
        (Float, "MAX") => f64::MAX,
        (Float, "MIN") => f64::MIN_POSITIVE,
        _ => return None,
    })
}

impl Lower<'_, '_> {
    /// `Math.name(arguments)`.
    pub fn math_function(&mut self, name: &str, arguments: Vec<Val>) -> Flow<Val> {
        let Some(&(_, function, _)) = FUNCTIONS.iter().find(|row| row.0 == name) else {
            return self.refuse(format!("`Math.{name}` is not in the kernel language; borrow it with `jit_extern`"));
        };
        if arguments.len() != function.arity() && (function, arguments.len()) != (MathFunction::Log, 2) {
            return self.wrong_count(&format!("Math.{name}"), function.arity(), arguments.len());
        }
        self.math(function, arguments)
    }

    pub fn math(&mut self, function: MathFunction, arguments: Vec<Val>) -> Flow<Val> {
        let mut numbers = Vec::new();
        for argument in arguments {
            let argument = self.decided_for(argument, Element::F64)?;
            numbers.push(self.inexact(argument)?);
        }
        let highest = numbers.iter().map(|number| number.element).max().unwrap_or(Element::F64);
        let element = if highest.is_integer() { Element::F64 } else { highest };
        let missing = self.missing_of(&numbers);
        let parts: Vec<_> = numbers.iter().flat_map(|&number| self.converted(number, element).parts()).collect();
        if let (true, &[re, im]) = (element.is_complex(), &parts[..])
            && FUNCTIONS.iter().any(|row| row.1 == function && row.2 == Also::PostfixAndComplex)
        {
            return Ok(Number::from_parts(element, &self.b.complex_math(function, [re, im]))
                .missing_where(missing)
                .into());
        }
        numbers.iter().try_for_each(|number| self.not_complex(number))?;
        let excuse = self.excuse(missing);
        let value = match (function, &parts[..]) {
            (MathFunction::Log, &[x, base]) => self.b.log_base(x, base),
            _ => self.b.ruby_math(function, &parts, excuse),
        };
        Ok(Number::new(element, value).missing_where(missing).into())
    }

    /// `Complex(x, y)`, or `Complex.polar(length, angle)`. The second number is 0 if it is left out.
    pub fn complex(&mut self, polar: bool, arguments: Vec<Val>) -> Flow<Val> {
        let (first, second) = match &arguments[..] {
            [Val::Number(only)] if only.kind() == NumberKind::Complex && !polar => return Ok((*only).into()),
            [first] => (self.double(first.clone())?, self.real(0.0)),
            [first, second] => (self.double(first.clone())?, self.double(second.clone())?),
            _ => return self.wrong_count("Complex", 2, arguments.len()),
        };
        let parts = if polar { self.b.complex_polar(first.re, second.re) } else { [first.re, second.re] };
        Ok(Number::from_parts(Element::C128, &parts).missing_where(self.missing_of(&[first, second])).into())
    }
}

//! CArray's operations: one row each, with the types that it takes and what it computes at their own width.

use std::f64::consts::TAU;

use carray_jit_ir::{Builder, Compare, Element, Extreme, MathFunction, Rounding, Value, Values};
use smallvec::smallvec;

use super::meanings::*;

/// The groups into which CArray sorts its operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One operand, and a result of its type.
    Monop,
    /// Two operands, and a result of their type.
    Binop,
    /// Three operands, and a result of their type.
    Triop,
    /// One operand, and a boolean result.
    Moncmp,
    /// Two operands, and a boolean result.
    Bincmp,
}

impl Kind {
    /// The name that plans use.
    pub const fn name(self) -> &'static str {
        ["monop", "binop", "triop", "moncmp", "bincmp"][self as usize]
    }

    /// How many operands its operations take.
    pub const fn arity(self) -> usize {
        [1, 2, 3, 1, 2][self as usize]
    }

    /// Whether its operations answer booleans.
    pub const fn compares(self) -> bool {
        matches!(self, Kind::Moncmp | Kind::Bincmp)
    }
}

/// One of CArray's element-wise operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation(u8);

impl Operation {
    /// Every conversion, which plans call `cast_` and the name of a type.
    pub const CAST: Operation = Operation::named("cast");

    /// The operation with this name in plans.
    pub const fn find(name: &str) -> Option<Operation> {
        let mut position = 0;
        while position < ROWS.len() {
            if ROWS[position].name.eq_ignore_ascii_case(name) {
                return Some(Operation(position as u8));
            }
            position += 1;
        }
        None
    }

    /// [`find`](Operation::find) for a constant.
    ///
    /// # Panics
    /// If there is no such operation.
    pub const fn named(name: &str) -> Operation {
        Operation::find(name).expect("an operation's name")
    }

    /// Its name in plans.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its group in plans.
    pub fn kind(self) -> Kind {
        self.row().kind
    }

    /// Whether its operands may have this type.
    pub fn takes(self, element: Element) -> bool {
        let class = [element == Element::Bool, element.is_integer(), element.is_real(), element.is_complex()];
        class.iter().zip([B, I, R, C]).any(|(&is, class)| is && self.row().takes & class != 0)
    }

    /// The operand that it fails on if it is zero, where the type is an integer.
    pub fn divisor(self, element: Element) -> Option<usize> {
        match self.name() {
            "rcp" | "rcp_mul" | "power" => Some(0),
            "div" | "mod" | "fmod" => Some(1),
            _ => None,
        }
        .filter(|_| element.is_integer())
    }

    pub(super) fn compute(self, builder: &mut Builder, cells: &Cells) -> Values {
        (self.row().meaning)(builder, cells)
    }

    fn row(self) -> &'static Row {
        &ROWS[usize::from(self.0)]
    }
}

struct Row {
    kind: Kind,
    name: &'static str,
    takes: u8,
    meaning: fn(&mut Builder, &Cells) -> Values,
}

/// Booleans, integers, reals and complex numbers.
const B: u8 = 1;
const I: u8 = 2;
const R: u8 = 4;
const C: u8 = 8;

/// Lets a row answer one value or several.
trait Parts {
    fn parts(self) -> Values;
}

impl Parts for Value {
    fn parts(self) -> Values {
        smallvec![self]
    }
}

impl Parts for Values {
    fn parts(self) -> Values {
        self
    }
}

macro_rules! rows {
    ($b:ident, $c:ident; $($kind:ident { $($name:literal $takes:expr => $meaning:expr,)* })*) => {
        &[$($(Row { kind: Kind::$kind, name: $name, takes: $takes, meaning: |$b, $c| Parts::parts($meaning) },)*)*]
    };
}

const ROWS: &[Row] = rows! { b, c;
    Monop {
        "cast" B | I | R | C => b.convert_parts(c.parts(0), c.element(), c.result),
        "sqrt" R | C => if c.element().is_real() { b.sqrt(c.x()).parts() } else { libm(b, c, MathFunction::Sqrt) },
        "exp" R | C => libm(b, c, MathFunction::Exp),
        "exp2" R => libm(b, c, MathFunction::Exp2),
        "expm1" R => libm(b, c, MathFunction::Expm1),
        "log" R | C => libm(b, c, MathFunction::Log),
        "log2" R => libm(b, c, MathFunction::Log2),
        "log10" R => libm(b, c, MathFunction::Log10),
        "log1p" R => libm(b, c, MathFunction::Log1p),
        "logb" R => libm(b, c, MathFunction::Logb),
        "sin" R | C => libm(b, c, MathFunction::Sin),
        "cos" R | C => libm(b, c, MathFunction::Cos),
        "tan" R | C => libm(b, c, MathFunction::Tan),
        "asin" R | C => libm(b, c, MathFunction::Asin),
        "acos" R | C => libm(b, c, MathFunction::Acos),
        "atan" R | C => libm(b, c, MathFunction::Atan),
        "sinh" R | C => libm(b, c, MathFunction::Sinh),
        "cosh" R | C => libm(b, c, MathFunction::Cosh),
        "tanh" R | C => libm(b, c, MathFunction::Tanh),
        "asinh" R | C => libm(b, c, MathFunction::Asinh),
        "acosh" R | C => libm(b, c, MathFunction::Acosh),
        "atanh" R | C => libm(b, c, MathFunction::Atanh),
        "ceil" B | I | R => rounded(b, c, Rounding::Ceil),
        "floor" B | I | R => rounded(b, c, Rounding::Floor),
        "trunc" B | I | R => rounded(b, c, Rounding::Truncate),
        "round" B | I | R => rounded(b, c, Rounding::Nearest),
        "zero" B | I | R | C => number(b, c, 0.0),
        "one" B | I | R | C => number(b, c, 1.0),
        "imag_i" I | R => number(b, c, 0.0),
        "conj" I | R | C => conjugate(b, c),
        "neg" I | R | C => c.parts(0).iter().map(|&x| b.neg(x)).collect::<Values>(),
        "abs_i" B | I | R | C => magnitude(b, c),
        "square" I | R | C => product(b, c.parts(0), c.parts(0)),
        "frac" I | R => fraction(b, c),
        "sign" I | R => sign(b, c),
        "rcp" I | R | C => { let one = number(b, c, 1.0); quotient(b, c, &one, c.parts(0)) },
        "rsqrt" R => { let (one, root) = (b.number_like(c.x(), 1.0), b.sqrt(c.x())); b.div(one, root) },
        "exp10" R => { let ten = b.number_like(c.x(), 10.0); b.math(MathFunction::Pow, &[ten, c.x()]) },
        "rad" R => in_double(b, c, |b, x| scaled(b, x, RADIANS_PER_DEGREE)),
        "deg" R => in_double(b, c, |b, x| scaled(b, x, DEGREES_PER_RADIAN)),
        "deg_360" R => in_double(b, c, |b, x| angle_from_zero(b, x, 360.0)),
        "rad_2pi" R => in_double(b, c, |b, x| angle_from_zero(b, x, TAU)),
        "deg_180" R => in_double(b, c, |b, x| angle_about_zero(b, x, 360.0)),
        "rad_pi" R => in_double(b, c, |b, x| angle_about_zero(b, x, TAU)),
        "not" B => b.not(c.x()),
        "bit_neg" B | I => b.not(c.x()),
    }
    Binop {
        "add" I | R | C => partwise(b, c, Builder::add),
        "sub" I | R | C => partwise(b, c, Builder::sub),
        "mul" I | R | C => product(b, c.parts(0), c.parts(1)),
        "div" I | R | C => quotient(b, c, c.parts(0), c.parts(1)),
        "rcp_mul" I | R | C => quotient(b, c, c.parts(1), c.parts(0)),
        "mod" I | R => remainder(b, c, Builder::array_modulo, Builder::modulo),
        "fmod" I | R => remainder(b, c, Builder::fmod, Builder::remainder),
        "power" I | R | C => power(b, c),
        "ipow" R | C => b.array_repeated_power(c.parts(0), c.y()),
        "bit_and_i" B | I => b.and(c.x(), c.y()),
        "bit_or_i" B | I => b.or(c.x(), c.y()),
        "bit_xor_i" B | I => b.xor(c.x(), c.y()),
        "and" B => b.and(c.x(), c.y()),
        "or" B => b.or(c.x(), c.y()),
        "xor" B => b.xor(c.x(), c.y()),
        "bit_lshift" I => b.shift_left(c.element(), c.x(), c.y(), c.element()),
        "bit_rshift" I => b.shift_right(c.element(), c.x(), c.y(), c.element()),
        "maximum" B | I | R => extreme(b, c, Extreme::Max, true),
        "minimum" B | I | R => extreme(b, c, Extreme::Min, true),
        "pmax" B | I | R => extreme(b, c, Extreme::Max, false),
        "pmin" B | I | R => extreme(b, c, Extreme::Min, false),
        "atan2" R => libm(b, c, MathFunction::Atan2),
        "hypot" R => libm(b, c, MathFunction::Hypot),
        "nextafter" R => libm(b, c, MathFunction::Nextafter),
        "copysign" R => b.copy_sign(c.x(), c.y()),
        "logaddexp" R => log_add_exp(b, c),
    }
    Triop {
        "fma" I | R => multiply_add(b, c, c.z()),
        "fms" I | R => { let opposite = b.neg(c.z()); multiply_add(b, c, opposite) },
        "clip" I | R => clip(b, c),
        "select" B | I | R | C => {
            let picked = is_set(b, c.operands[0]);
            c.parts(1).iter().zip(c.parts(2)).map(|(&yes, &no)| b.select(picked, yes, no)).collect::<Values>()
        },
    }
    Bincmp {
        "lt" B | I | R => compare(b, Compare::Lt, c.operands[0], c.operands[1]),
        "le" B | I | R => compare(b, Compare::Le, c.operands[0], c.operands[1]),
        "gt" B | I | R => compare(b, Compare::Lt, c.operands[1], c.operands[0]),
        "ge" B | I | R => compare(b, Compare::Le, c.operands[1], c.operands[0]),
        "eq" B | I | R | C => compare(b, Compare::Eq, c.operands[0], c.operands[1]),
        "ne" B | I | R | C => { let same = compare(b, Compare::Eq, c.operands[0], c.operands[1]); b.not(same) },
    }
    Moncmp {
        "is_nan" I | R => b.is_nan(c.x()),
        "is_inf" I | R => b.is_infinite(c.x()),
        "is_finite" I | R => b.is_finite(c.x()),
        "is_invalid" I | R => { let finite = b.is_finite(c.x()); b.not(finite) },
        "signbit" I | R => if c.element().is_real() { b.sign_bit(c.x()) } else { b.is_below_zero(c.element(), c.x()) },
    }
};

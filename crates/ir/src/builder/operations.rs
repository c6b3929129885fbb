//! A method for each primitive on numbers. They take any lane count.

use super::Builder;
use crate::{Binary, Cast, Compare, Op, Scalar, Unary, Value};

macro_rules! shorthands {
    ($via:ident $kind:ident $args:tt: $($name:ident $variant:ident),*) => {
        $(shorthands!(@one $via $kind $args $name $variant);)*
    };
    (@one $via:ident $kind:ident ($($arg:ident),*) $name:ident $variant:ident) => {
        #[doc = concat!("[`", stringify!($kind), "::", stringify!($variant), "`].")]
        pub fn $name(&mut self, $($arg: Value),*) -> Value {
            self.$via($kind::$variant, $($arg),*)
        }
    };
}

impl Builder {
    shorthands!(unary Unary (a): neg Neg, abs Abs, not Not, sqrt Sqrt, floor Floor, ceil Ceil, trunc Trunc);
    shorthands!(binary Binary (a, b): add Add, sub Sub, mul Mul, div Div, floor_div FloorDiv, floor_mod FloorMod);
    shorthands!(binary Binary (a, b): and And, or Or, xor Xor, shl Shl, shr_signed ShrSigned, shr_unsigned ShrUnsigned);
    shorthands!(binary Binary (a, b): min Min, max Max, copy_sign CopySign, div_unsigned DivUnsigned);
    shorthands!(compare Compare (a, b): eq Eq, ne Ne, lt Lt, le Le, lt_unsigned LtUnsigned, le_unsigned LeUnsigned);

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.value(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), &[a, b], self.ty(a))
    }

    /// `a op constant`, where the constant has `a`'s integer type, or is a scalar count for a shift.
    pub fn with_int(&mut self, op: Binary, a: Value, constant: i64) -> Value {
        let constant = if op.is_shift() { self.i64(constant) } else { self.int(self.ty(a), constant) };
        self.binary(op, a, constant)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.value(Op::Compare(op), &[a, b], self.ty(a).with(Scalar::Bool))
    }

    pub fn gt(&mut self, a: Value, b: Value) -> Value {
        self.lt(b, a)
    }

    pub fn ge(&mut self, a: Value, b: Value) -> Value {
        self.le(b, a)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn cast(&mut self, op: Cast, a: Value, to: Scalar) -> Value {
        self.value(Op::Cast(op), &[a], self.ty(a).with(to))
    }

    pub fn splat(&mut self, a: Value, lanes: u32) -> Value {
        self.value(Op::Splat, &[a], self.scalar(a).lanes(lanes))
    }

    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        self.value(Op::Lane(lane as u8), &[vector], self.scalar(vector))
    }

    /// A vector of these scalars.
    pub fn lanes(&mut self, scalars: &[Value]) -> Value {
        self.value(Op::Lanes, scalars, self.scalar(scalars[0]).lanes(scalars.len() as u32))
    }
}

//! The value of one cell, and how a store converts it.

use carray_jit::ir::Element;
use magnus::Error;

use crate::embedded::errors::{Result, data_type_error, float_domain_error, range_error, type_error};

/// The bytes of a cell of any type, from the start.
pub type Cell = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Boolean(bool),
    Integer(i128),
    /// An Integer far beyond every integer type.
    Huge(f64),
    Real(f64),
    Complex(f64, f64),
}

/// The Rust type that holds the cells of an [`Element`]. Every bit pattern is one of its values.
trait Stored: Copy {
    fn number(self) -> Number;
    /// Integers wrap and a complex number drops its imaginary part; `None` for anything else that does not fit.
    fn converted(number: Number) -> Option<Self>;
}

#[derive(Clone, Copy)]
struct Flag(u8);

impl Stored for Flag {
    fn number(self) -> Number {
        Number::Boolean(self.0 != 0)
    }

    fn converted(number: Number) -> Option<Flag> {
        match number {
            Number::Boolean(flag) => Some(Flag(flag.into())),
            Number::Integer(bit @ 0..=1) => Some(Flag(bit as u8)),
            _ => None,
        }
    }
}

macro_rules! stored_integers {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn number(self) -> Number {
                Number::Integer(self.into())
            }

            fn converted(number: Number) -> Option<$type> {
                const LOW: f64 = <$type>::MIN as f64;
                const PAST: f64 = <$type>::MAX as f64 + 1.0;
                match number {
                    Number::Boolean(flag) => Some(flag.into()),
                    Number::Integer(integer) => Some(integer as $type),
                    Number::Huge(_) => None,
                    Number::Real(real) | Number::Complex(real, _) => {
                        (real - LOW > -1.0 && real < PAST).then_some(real as $type)
                    }
                }
            }
        }
    )*};
}

macro_rules! stored_floats {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn number(self) -> Number {
                Number::Real(self.into())
            }

            fn converted(number: Number) -> Option<$type> {
                Some(number.parts()[0] as $type)
            }
        }

        impl Stored for [$type; 2] {
            fn number(self) -> Number {
                Number::Complex(self[0].into(), self[1].into())
            }

            fn converted(number: Number) -> Option<[$type; 2]> {
                Some(number.parts().map(|part| part as $type))
            }
        }
    )*};
}

stored_integers!(i8, u8, i16, u16, i32, u32, i64, u64);
stored_floats!(f32, f64);

/// Evaluates `$body` with `$name` as the element's [`Stored`] type.
macro_rules! with_type {
    ($element:expr, $name:ident => $body:expr) => {
        with_type!($element, $name, $body; Bool Flag, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64,
            U64 u64, F32 f32, F64 f64, C64 [f32; 2], C128 [f64; 2])
    };
    ($element:expr, $name:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $element {
            $(Element::$variant => {
                type $name = $type;
                $body
            })*
        }
    };
}

fn load<T: Stored>(bytes: &[u8]) -> T {
    // SAFETY: the slice holds a whole `T`, for which any bits are valid.
    unsafe { bytes[..size_of::<T>()].as_ptr().cast::<T>().read_unaligned() }
}

fn save<T: Stored>(value: T, bytes: &mut [u8]) {
    // SAFETY: the slice has room for a `T`, which has no padding.
    unsafe { bytes[..size_of::<T>()].as_mut_ptr().cast::<T>().write_unaligned(value) }
}

impl Number {
    #[inline]
    pub fn decode(element: Element, bytes: &[u8]) -> Number {
        with_type!(element, T => load::<T>(bytes).number())
    }

    /// The real and the imaginary part.
    #[inline]
    pub fn parts(self) -> [f64; 2] {
        match self {
            Number::Boolean(flag) => [u8::from(flag).into(), 0.0],
            Number::Integer(integer) => [i64::try_from(integer).map_or_else(|_| integer as f64, |i| i as f64), 0.0],
            Number::Huge(real) | Number::Real(real) => [real, 0.0],
            Number::Complex(real, imaginary) => [real, imaginary],
        }
    }

    /// The cell that storing this number gives. Unlike a cell of an array, a number must fit.
    #[inline]
    pub fn encode(self, element: Element) -> Result<Cell> {
        let mut cell = Cell::default();
        let kept = with_type!(element, T => T::converted(self).map(|value| {
            save(value, &mut cell);
            value.number()
        }));
        let fits = match (self, kept) {
            (_, None) => false,
            (Number::Boolean(_), _) => element == Element::Bool,
            (Number::Integer(given), Some(Number::Integer(kept))) => given == kept,
            (Number::Complex(_, imaginary), _) => element.is_complex() || imaginary == 0.0,
            _ => true,
        };
        if fits { Ok(cell) } else { Err(self.misfit(element)) }
    }

    /// Whether two cells are the same to `==`, for which NaN equals NaN.
    pub fn same_as(self, other: Number) -> bool {
        let both_nan = |(a, b): (f64, f64)| a == b || (a.is_nan() && b.is_nan());
        match self {
            Number::Real(_) | Number::Complex(..) => self.parts().into_iter().zip(other.parts()).all(both_nan),
            _ => self == other,
        }
    }

    /// Why a cell of this type cannot take the number.
    #[cold]
    pub fn misfit(self, element: Element) -> Error {
        let name = element.name();
        match self {
            _ if element == Element::Bool => data_type_error("a boolean cell takes true, false, 1 or 0"),
            Number::Boolean(flag) => type_error(format!("{flag} cannot be stored in a cell of type {name}")),
            Number::Real(real) | Number::Complex(real, _) if !real.is_finite() && element.is_integer() => {
                float_domain_error(if real.is_nan() {
                    "NaN"
                } else {
                    ["Infinity", "-Infinity"][usize::from(real < 0.0)]
                })
            }
            Number::Integer(integer) => range_error(format!("{integer} is out of range for {name}")),
            Number::Huge(real) | Number::Real(real) => range_error(format!("{real:?} is out of range for {name}")),
            Number::Complex(real, imaginary) => range_error(format!("{real:?}{imaginary:+?}i does not fit {name}")),
        }
    }

    /// Why a cell of an array cannot be converted to this type.
    #[cold]
    pub fn inconvertible(self, element: Element) -> Error {
        match self {
            Number::Integer(integer) => range_error(format!("{integer} is out of range for boolean")),
            _ => self.misfit(element),
        }
    }
}

/// Converts packed cells. One that does not fit is passed to `misfit` with its position, and becomes zero unless that
/// raises.
pub fn convert_cells(
    (from, source): (Element, &[u8]),
    (to, target): (Element, &mut [u8]),
    misfit: &mut dyn FnMut(usize, Number) -> Result<()>,
) -> Result<()> {
    fn run<S: Stored, T: Stored>(
        source: &[u8],
        target: &mut [u8],
        misfit: &mut dyn FnMut(usize, Number) -> Result<()>,
    ) -> Result<()> {
        let pairs = source.chunks_exact(size_of::<S>()).zip(target.chunks_exact_mut(size_of::<T>()));
        for (position, (from, to)) in pairs.enumerate() {
            match T::converted(load::<S>(from).number()) {
                Some(value) => save(value, to),
                None => {
                    misfit(position, load::<S>(from).number())?;
                    to.fill(0);
                }
            }
        }
        Ok(())
    }
    with_type!(from, S => with_type!(to, T => run::<S, T>(source, target, misfit)))
}

/// Whether [`convert_cells`] can meet a cell that does not fit.
pub fn conversion_can_fail(from: Element, to: Element) -> bool {
    from != to && (to == Element::Bool || (to.is_integer() && from >= Element::F32))
}

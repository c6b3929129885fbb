//! What a safe call is given: numbers, ranges and borrowed arrays.

use std::marker::PhantomData;
use std::ops::Range;

use carray_jit_frontend::Datum;
use carray_jit_ir::Element;
use smallvec::SmallVec;

use crate::{Error, RawArray, Shape, Strides, row_major_strides};

pub(super) mod sealed {
    pub trait Sealed {}
}

/// A Rust type that is laid out as one of the IR's elements. A complex number is its real part and its imaginary part.
pub trait Cell: sealed::Sealed + Copy + Send + Sync {
    /// That element.
    const ELEMENT: Element;
}

macro_rules! cells {
    ($($type:ty => $element:ident),*) => {$(
        impl $crate::embed::input::sealed::Sealed for $type {}

        impl Cell for $type {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}
#[cfg(feature = "ndarray")]
pub(super) use cells;

cells!(bool => Bool, i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64);
cells!(f32 => F32, f64 => F64, [f32; 2] => C64, [f64; 2] => C128);

/// A number, a range or a borrowed array, made with `into()`.
///
/// Arrays come from references to slices, arrays and vectors of any [`Cell`], and with the feature `ndarray` from its
/// views. One that a kernel writes has to come from a mutable reference or view.
#[derive(Debug)]
pub struct Input<'a> {
    pub(super) kind: Kind,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Debug)]
pub(super) enum Kind {
    Number(Datum),
    Range(Range<i128>),
    Array(Array),
}

#[derive(Debug)]
pub(super) struct Array {
    address: *mut u8,
    element: Element,
    lengths: Shape,
    strides: Strides,
    pub is_writable: bool,
}

// SAFETY: it stands for a reference to cells that are `Send + Sync`, and is written through only when borrowed mutably.
unsafe impl Send for Array {}
// SAFETY: as for `Send`.
unsafe impl Sync for Array {}

impl Array {
    #[inline]
    pub fn raw(&self) -> RawArray<'_> {
        RawArray::new(self.address, self.element, &self.lengths, &self.strides)
    }
}

impl<'a> Input<'a> {
    #[inline]
    pub(super) fn new(kind: Kind) -> Input<'a> {
        Input { kind, borrow: PhantomData }
    }

    /// `steps` are in cells.
    ///
    /// # Safety
    /// The cells have to be borrowed for `'a`, and exclusively if they are writable.
    #[inline]
    pub(super) unsafe fn array<T: Cell>(
        first: *const T,
        lengths: &[usize],
        steps: &[isize],
        is_writable: bool,
    ) -> Input<'a> {
        let (address, lengths, mut strides) = (first.cast_mut().cast(), inline(lengths), inline(steps));
        strides.iter_mut().for_each(|step| *step = step.wrapping_mul(size_of::<T>() as isize));
        Input::new(Kind::Array(Array { address, element: T::ELEMENT, lengths, strides, is_writable }))
    }

    /// The same cells as a row-major array of this shape. With no lengths, one cell is an array of rank 0.
    ///
    /// ```
    /// let cells = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    /// assert!(carray_jit::Input::from(&cells).shaped(&[2, 3]).is_ok());
    /// assert!(carray_jit::Input::from(&cells).shaped(&[2, 4]).is_err());
    /// ```
    pub fn shaped(mut self, lengths: &[usize]) -> Result<Input<'a>, Error> {
        let is_contiguous = |array: &Array| array.strides == row_major_strides(&array.lengths, array.element);
        let array = match &mut self.kind {
            Kind::Array(array) if is_contiguous(array) => array,
            _ => return Err(Error::Mismatch("only a contiguous row-major array can be given a shape".into())),
        };
        let cells = array.lengths.iter().product::<usize>();
        let count = lengths.iter().try_fold(1isize, |count, &length| count.checked_mul(length.try_into().ok()?));
        if count != Some(cells as isize) {
            return Err(Error::Mismatch(format!("{cells} cells cannot have the shape {lengths:?}")));
        }
        (array.lengths, array.strides) = (Shape::from_slice(lengths), row_major_strides(lengths, array.element));
        Ok(self)
    }

    /// The number, if it is one. After a call, a number that the block assigns has its new value.
    pub fn number(&self) -> Option<Datum> {
        if let Kind::Number(number) = self.kind { Some(number) } else { None }
    }
}

/// `SmallVec::from_slice`, in a form that costs nothing where the length is known.
#[inline(always)]
fn inline<T: Copy + Default>(items: &[T]) -> SmallVec<[T; 4]> {
    match *items {
        [only] => SmallVec::from_buf_and_len([only, T::default(), T::default(), T::default()], 1),
        _ => SmallVec::from_slice(items),
    }
}

macro_rules! numbers {
    ($($type:ty => $datum:expr),*) => {$(
        impl From<$type> for Input<'_> {
            #[inline]
            fn from(number: $type) -> Self {
                Input::new(Kind::Number($datum(number)))
            }
        }
    )*};
}

fn unsigned(number: u64) -> Datum {
    i64::try_from(number).map_or(Datum::Unsigned(number), Datum::Integer)
}

numbers!(bool => Datum::Boolean, f64 => Datum::Real, f32 => |real: f32| Datum::Real(real.into()));
numbers!(i64 => Datum::Integer, i32 => |integer: i32| Datum::Integer(integer.into()));
numbers!(u64 => unsigned, usize => |count: usize| unsigned(count as u64));

macro_rules! ranges {
    ($($type:ty),*) => {$(
        impl From<Range<$type>> for Input<'_> {
            #[inline]
            fn from(range: Range<$type>) -> Self {
                Input::new(Kind::Range(range.start as i128..range.end as i128))
            }
        }
    )*};
}

ranges!(i32, i64, usize);

macro_rules! slices {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<'a, T: Cell, $($generics)*> From<&'a $type> for Input<'a> {
            #[inline]
            fn from(cells: &'a $type) -> Self {
                // SAFETY: the cells are borrowed for `'a`.
                unsafe { Input::array(cells.as_ptr(), &[cells.len()], &[1], false) }
            }
        }

        impl<'a, T: Cell, $($generics)*> From<&'a mut $type> for Input<'a> {
            #[inline]
            fn from(cells: &'a mut $type) -> Self {
                let length = cells.len();
                // SAFETY: the cells are borrowed exclusively for `'a`.
                unsafe { Input::array(cells.as_mut_ptr(), &[length], &[1], true) }
            }
        }
    )*};
}

slices!([] [T], [const N: usize] [T; N], [] Vec<T>);

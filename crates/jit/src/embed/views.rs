//! Inputs from `ndarray`'s views, at any strides.

use carray_jit_ir::Element;
use ndarray::{ArrayView, ArrayViewMut, Dimension};
use num_complex::Complex;

use super::input::{Cell, Input, cells};

cells!(Complex<f32> => C64, Complex<f64> => C128);

impl<'a, T: Cell, D: Dimension> From<ArrayView<'a, T, D>> for Input<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        // SAFETY: the view borrows its cells for `'a`.
        unsafe { Input::array(view.as_ptr(), view.shape(), view.strides(), false) }
    }
}

impl<'a, T: Cell, D: Dimension> From<ArrayViewMut<'a, T, D>> for Input<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        let first = view.as_mut_ptr();
        // SAFETY: the view borrows its cells exclusively for `'a`.
        unsafe { Input::array(first, view.shape(), view.strides(), true) }
    }
}

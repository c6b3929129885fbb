//! The embedded array's arithmetic, all of which is done by kernels.

mod apply;
mod call;
mod formula;
mod reduce;

pub use apply::{Source, apply};
pub use call::{Call, Term, Typing, result_type};
use carray_jit::expression::Masked;
use carray_jit::{Memory, RawArray};
pub use formula::{Formula, Step};
pub use reduce::{fold_all, fold_axes};

use super::cells::{Plane, View};

impl View {
    /// Whether a kernel can reach the cells where they are.
    fn is_in_memory(&self) -> bool {
        self.values.memory().is_some() && self.existing_mask().is_none_or(|mask| mask.memory().is_some())
    }

    /// The cells of a view that is in memory, as a kernel takes them.
    #[inline]
    fn raw(&self, memory: Memory) -> Masked<'_> {
        Masked { values: self.values.raw(memory), mask: self.existing_mask().map(|mask| mask.raw(memory)) }
    }
}

impl Plane {
    #[inline]
    fn raw(&self, memory: Memory) -> RawArray<'_> {
        let address = self.address().expect("a plane in memory");
        RawArray { memory, ..RawArray::new(address, self.element, &self.layout.shape, &self.layout.strides) }
    }
}

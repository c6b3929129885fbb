//! An array's cells, apart from the Ruby object that shows them.
//!
//! A [`View`] is two [`Plane`]s, its values and its mask. A plane is a strided [`Layout`] over memory, or over cells
//! that are derived from another plane at each access. Every kind of view does the same thing to both planes.

mod assign;
mod buffer;
mod bulk;
mod collector;
mod derived;
mod layout;
mod number;
mod plane;
mod selection;
mod view;

pub use assign::reserve;
pub use buffer::Start;
pub use collector::report_growth;
pub use derived::{Computed, Nesting};
pub use layout::{Layout, Places, Run, Shape, cell_count, common_shape, show_shape};
pub use number::{Cell, Number};
pub use plane::{Plane, Transfer};
pub use selection::Pick;
pub use view::{Slice, View};

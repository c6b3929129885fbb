//! IR for people to read: as a listing, which is what `Display` gives, and as C.

mod c;
mod text;

pub use c::CView;
pub(crate) use text::{ExitLine, InstLine};

//! IR for people to read: as a listing, which is what `Display` gives, and as C.

mod text;

pub(crate) use text::{ExitLine, InstLine};

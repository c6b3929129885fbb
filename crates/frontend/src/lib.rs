//! Ruby text to the typed IR of carray-jit.
//!
//! A [`Definition`] is a parsed block, lambda or method. [`compile`] turns one into a [`Kernel`] for an [`Entry`] point,
//! or gives a [`Refusal`]. The crate does not know the Ruby VM: it puts [`Question`]s about names to a [`Host`], and the
//! kernel lists them, so that a later call can ask them again to fetch its captures and see that the kernel still applies.
//!
//! Parsing and compiling recurse on the nesting of the text: run them on a stack of [`limits::STACK_BYTES`].
#![forbid(unsafe_code)]

mod datum;
mod entry;
mod host;
mod kernel;
pub mod limits;
mod lower;
mod name;
mod refusal;
mod source;
mod syntax;

pub use datum::{Datum, Part};
pub use entry::{Border, Entry, StencilOutput, Step};
pub use host::{Answer, CFunction, Host, Implementation, Key, Module, Native, Question, Ref, TableKind};
pub use kernel::{
    Argument, ArrayId, Axis, Contraction, Extent, Index, Kernel, NewArray, Product, Scale, Shape, Supply, Term,
    Variable,
};
pub use lower::compile;
pub use name::Name;
pub use refusal::{Position, Refusal, RefusalKind};
pub use source::{CodeLocation, Source};
pub use syntax::Definition;

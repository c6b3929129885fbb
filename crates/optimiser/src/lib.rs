//! The loop optimiser of carray-jit: typed IR to scheduled IR. It knows neither Ruby nor any code generator.
//!
//! A kernel is [studied](Study) once. Each call is then [planned](Study::plan) from its arguments and the layout of its
//! arrays, and each distinct [`Plan`] is [scheduled](Study::schedule) into a program. No schedule changes a bit of the
//! answer, a mask or an error.
#![forbid(unsafe_code)]

mod analysis;
mod explain;
mod legalise;
mod lower;
mod notes;
mod passes;
mod pipeline;
mod rewrite;
mod schedule;
mod study;
mod vector;

pub use explain::Explanation;
pub use passes::cells::over_cells;
pub use study::{Effort, Layout, Memory, OutOfRange, Plan, Study, Use, Work, uses};

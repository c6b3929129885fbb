//! Differential testing of carray-jit on generated Ruby blocks.
//!
//! A seed gives a [`Program`]: a block, its entry point, and the arrays and numbers that it captures. The scalar build's
//! values, masks, error and partial writes are the reference, and each [`Oracle`] has to agree with it. A [`Campaign`]
//! checks a range of seeds in child processes, so that a stray access or a hang is a finding too, and shrinks what fails.

mod campaign;
mod case;
mod isolate;
mod oracles;
mod program;
mod shrink;
mod write;

pub use campaign::{Campaign, Failure, Tally};
pub use oracles::{Finding, Oracle};
pub use program::Program;
pub use shrink::{shrink, smallest};

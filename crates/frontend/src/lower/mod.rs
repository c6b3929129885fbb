//! Turns the tree into typed IR.

use crate::{Definition, Entry, Host, Kernel, Refusal};

/// Compiles a block for an entry point.
pub fn compile(block: &Definition, _entry: &Entry, _host: &mut dyn Host) -> Result<Kernel, Refusal> {
    Err(Refusal::at(block.position(), "no entry point is compiled yet"))
}

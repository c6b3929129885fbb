//! A JIT for numerical loops over strided arrays: vectorised, threaded and exact.

mod array;
pub mod cache;
mod contract;
mod error;
mod function;
mod host;
mod kernel;
mod memory;
mod options;
mod output;
mod runtime;
mod stack;
mod symbols;

pub use array::{MAX_RANK, RawArray, Shape, Strides, broadcast, row_major_strides};
pub use carray_jit_frontend as frontend;
pub use carray_jit_ir as ir;
pub use carray_jit_optimiser::{Effort, Memory, Use};
pub use contract::{Factor, try_contract};
pub use error::{Error, Failure};
pub use function::{CFunction, Hook, Watch};
pub use host::{Host, Interrupter, NoHost};
pub use kernel::{Kernel, Origin};
pub use options::{MAX_THREADS, Options};
pub use runtime::Results;
pub use stack::on_large_stack;
pub use symbols::find_symbol;

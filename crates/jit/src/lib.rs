//! A JIT for numerical loops over strided arrays: vectorised, threaded and exact.
//!
//! A kernel is compiled in process, in about a millisecond, and gives the same bits and the same errors as its plain
//! serial loop, whatever the processor and the number of threads. It comes from the text of a Ruby block, for which no
//! Ruby is needed:
//!
//! ```
//! let scope = carray_jit::Scope::new().real("alpha").array::<f64>("price", 1).array::<f64>("mean", 1);
//! let smooth = scope.for_loops(1, false, "{ |i| mean[i] = alpha * price[i] + (1 - alpha) * mean[i - 1] }")?;
//!
//! let (price, mut mean) = (vec![8.0, 4.0, 2.0], vec![8.0; 3]);
//! smooth.call(&mut [(1..3).into(), 0.5.into(), (&price).into(), (&mut mean).into()])?;
//! assert_eq!(mean, [8.0, 6.0, 4.0]);
//! # Ok::<(), carray_jit::Error>(())
//! ```
//!
//! or from [`ir::Builder`], for a tool with its own syntax: see [`Kernel::call`]. Safe code cannot make either touch
//! memory outside the [`Input`]s of its call.
//!
//! An interpreter that has arrays of its own uses the unsafe layer under those: [`frontend`] to resolve names,
//! [`Kernel::run_raw`] on [`RawArray`]s, a [`Host`] for interrupts, [`CFunction`], [`try_contract`] and the [`cache`].
//!
//! # Features
//!
//! - `wide` (default): 256-bit vectors on x86_64, through a second code generator.
//! - `ndarray`: inputs from that crate's views.
#![warn(missing_docs)]

mod array;
pub mod cache;
mod contract;
mod embed;
mod error;
pub mod expression;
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
pub use embed::{Block, Cell, Input, Scope};
pub use error::{Error, Failure};
pub use function::{CFunction, Hook, Watch};
pub use host::{Host, Interrupter, NoHost};
pub use kernel::{Kernel, Origin};
pub use options::{MAX_THREADS, Options};
pub use runtime::Results;
pub use stack::on_large_stack;
pub use symbols::find_symbol;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
mod manual {}

//! Scheduled carray-jit IR to x86_64 and aarch64 code through Cranelift, and the memory that holds it.
//!
//! A [`Generator`] turns a program into an [`Image`], which is plain position-independent bytes. [`Code::load`] makes
//! an image runnable, whether it was just compiled or read from a cache. A [`Thunk`] lets C call into Rust.

mod c_abi;
mod code;
mod generator;
mod image;
mod legal;
mod lower;
mod poll;
mod thunk;

pub use code::Code;
pub use generator::Generator;
pub use image::Image;
pub use thunk::{Handler, Thunk};

/// Why there is no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The processor or the system, by name.
    #[error("carray-jit needs x86_64 (with SSE4.2) or aarch64, on Linux or macOS, and this is {0}")]
    Unsupported(String),
    /// The wide generator gave nothing for the routine at this position.
    #[error("the wide code generator declined routine {0}")]
    Declined(usize),
    /// The program was not valid scheduled IR, or Cranelift could not compile it.
    #[error("could not generate code: {0}")]
    Compile(String),
    #[error("could not get executable memory: {0}")]
    Memory(String),
}

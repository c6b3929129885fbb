//! The typed, structured kernel IR of carray-jit.
//!
//! A [`Function`] is structured SSA: regions nest, loops carry values, and every region ends in a jump to the label of
//! a construct around it. The same data structure holds two stages:
//!
//! - **Typed IR** is what a [`Builder`] makes for a frontend. It has one lane, and reaches memory through arrays
//!   whose subscripts are all checked. Masks and complex numbers are already plain values.
//! - **Scheduled IR** is a [`Program`], made by the optimiser. It has explicit addresses and vectors that fit its
//!   [`Target`], and talks to the engine through [`abi`].
#![forbid(unsafe_code)]

pub mod abi;
pub mod blocks;
mod builder;
mod evaluate;
mod fault;
mod function;
mod libm;
mod numeric;
mod op;
mod print;
mod program;
pub mod prototype;
mod target;
mod types;
mod verify;

pub use builder::{Builder, OpenLoop};
pub use fault::{Fault, FaultClass, Piece, Print, Reading};
pub use function::{
    Def, Exit, Function, Inst, InstId, Label, Operand, Region, RegionId, Site, Value, ValueData, Values,
};
pub use libm::{Libm, MathFunction};
pub use numeric::{Extreme, Rounding};
pub use op::{
    Access, Address, Binary, Callee, Cast, Compare, Effects, Loop, LoopKind, Op, Pack, Shuffle, Signature, Stage, Unary,
};
pub use print::CView;
pub use program::{Program, Routine};
pub use target::{Machine, Target};
pub use types::{Element, Scalar, Type};
pub use verify::{MAX_CALL_DEPTH, MAX_NESTING, MAX_RANK, VerifyError, Violation, verify, verify_program, verify_safe};

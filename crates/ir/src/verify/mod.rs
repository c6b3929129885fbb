//! The verifier. A function that passes keeps these rules:
//!
//! - **Regions** form a tree, at most [`MAX_NESTING`] deep, counting those of the functions that are called.
//! - **Values** are this function's own, and each is used after it is made, in its region or one inside it.
//! - **Jumps** go to the label of a construct around them, with the types that it expects. No two constructs share a
//!   label.
//! - **Operations** have the arguments and results that [`Op`] documents, and belong to the function's stage.
//! - **Arrays** are only subscripted or measured: never carried, selected, passed or returned. They have at most
//!   [`MAX_RANK`] axes.
//! - **Messages and results** have at most [`PAYLOAD`] values, and a `printf` has only directives that fit its values.
//! - **Called functions** keep the rules too, and have no operands.
//!
//! Typed IR keeps more:
//!
//! - It has no vectors, no context and none of the optimiser's marks, and its loops step by 1.
//! - A local array's lengths come by pure operations from constants, arguments and lengths; in a called function they
//!   are constants.
//! - Control never reaches an [`Exit::Fail`].
//!
//! In scheduled IR a vector of conditions is a mask. [`Stage::Both`] stands for IR between two passes, which may mix
//! the operations of both stages and hold vectors of `Bool`.

mod operations;
mod structure;

use rustc_hash::FxHashMap;

#[cfg(doc)]
use crate::{Exit, Op, abi::PAYLOAD};
use crate::{Function, Program, Stage};

/// How deep regions may lie in one another.
pub const MAX_NESTING: u32 = 4096;
/// How deep functions may call functions.
pub const MAX_CALL_DEPTH: u32 = 128;
/// The axes of an array.
pub const MAX_RANK: usize = 16;

/// The rule that a function breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("a region or instruction is not where it says it is, or is in two places")]
    Misplaced,
    #[error("regions or calls nest too deeply")]
    TooDeep,
    #[error("a value is used where it has not been made")]
    Undefined,
    #[error("a jump goes to no construct around it")]
    StrayJump,
    #[error("two constructs share a label")]
    SharedLabel,
    #[error("a jump's values are not those that its label expects")]
    JumpTypes,
    #[error("an operation has the wrong arguments or results")]
    Types,
    #[error("an operation, type or mark does not belong to this stage")]
    Stage,
    #[error("an argument, operand or result cannot have that type or rank")]
    Declaration,
    #[error("a message or result holds too many values")]
    Payload,
    #[error("a printf directive does not fit its value")]
    Directive,
    #[error("a called function has operands")]
    CalleeOperands,
    #[error("a local array's length can change during a call, or is not constant in a called function")]
    VaryingLength,
    #[error("control can reach the end of a region that has no jump")]
    FallsThrough,
    #[error("raw memory and foreign functions cannot be checked")]
    Unsafe,
}

/// A broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR in `{function}`: {violation}, at `{place}`")]
pub struct VerifyError {
    pub function: String,
    pub violation: Violation,
    /// The instruction or exit, as a listing shows it.
    pub place: String,
}

/// Checks a function against the rules of a stage.
pub fn verify(function: &Function, stage: Stage) -> Result<(), VerifyError> {
    Verifier::new(stage).function(function, 0).map(drop)
}

/// Checks typed IR, and that it reaches memory only through its arrays, so that running it is safe.
pub fn verify_safe(function: &Function) -> Result<(), VerifyError> {
    Verifier { arrays_only: true, ..Verifier::new(Stage::Typed) }.function(function, 0).map(drop)
}

/// Checks each routine as scheduled IR, and the calls between them.
pub fn verify_program(program: &Program) -> Result<(), VerifyError> {
    let mut verifier = Verifier { program: Some(program), ..Verifier::new(Stage::Scheduled) };
    program.routines.iter().try_for_each(|routine| verifier.function(&routine.function, 0).map(drop))
}

/// What holds across the functions that one check reaches.
struct Verifier<'a> {
    stage: Stage,
    arrays_only: bool,
    program: Option<&'a Program>,
    /// The height of each callee that has passed.
    callees: FxHashMap<*const Function, Height>,
}

/// How deep a function's regions and calls go.
#[derive(Clone, Copy, Default)]
struct Height {
    regions: u32,
    calls: u32,
}

impl Verifier<'_> {
    fn new(stage: Stage) -> Self {
        Verifier { stage, arrays_only: false, program: None, callees: FxHashMap::default() }
    }
}

fn require(holds: bool, violation: Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation) }
}

//! The sizes past which a block is refused. Each is far above real use.

/// The stack that parsing and compiling may need.
pub const STACK_BYTES: usize = 64 << 20;
/// The bytes of one block or method.
pub const TEXT_BYTES: usize = 1 << 20;
/// How deep expressions and statements may lie in one another, through helpers too.
pub const NESTING: usize = 2_000;
/// How deep loops may lie in one another.
pub const LOOP_NESTING: usize = 64;
/// How deep helpers may call helpers.
pub const CALL_NESTING: usize = 64;
/// How often one helper may be among the calls that lead to itself, as when it is given a block that calls it.
pub const REENTRIES: usize = 8;
/// The expressions compiled for one kernel, a helper's being counted at each call.
pub const EXPRESSIONS: usize = 400_000;
/// The members of a captured Ruby Array that is not a table of numbers.
pub const LIST_MEMBERS: usize = 4_096;
/// The members of a local Ruby Array whose length differs from cell to cell, or changes.
pub const VARYING_MEMBERS: i64 = 16_384;
/// The axes of an array.
pub const RANK: usize = 16;
/// The bytes of one local array in a function.
pub const FUNCTION_ARRAY_BYTES: u64 = 4 << 10;
/// The bytes of all the local arrays of a function.
pub const FUNCTION_FRAME_BYTES: u64 = 16 << 10;
/// The bits of a number made by arithmetic on literals.
pub const LITERAL_BITS: u64 = 1 << 14;

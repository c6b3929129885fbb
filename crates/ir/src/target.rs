//! What the optimiser knows about the code generator that will take its output.

use crate::{Op, Type};

/// One code generator on one processor.
///
/// A vector in scheduled IR has at most `vector_bytes` bytes, and may have fewer. Every target does these on any
/// such vector: `Read`, `Write`, `Splat`, `Lanes`, `Lane`, `Slice`, `Concat`, `Pack`, `Any`, `All`, `Select`, a `Bits`
/// cast, `Add`, `Sub`, `Not`, `And`, `Or`, `Xor`, the signed and float comparisons, a cast between integers that halves or
/// doubles the width, and a signed cast between any two of `I32`, `F32` and `F64`. `legal` is asked about the rest.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub vector_bytes: u32,
    pub vector_registers: u32,
    /// Whether it has an operation on vectors, given the types of the arguments and of the result. What it lacks is
    /// expanded, in the end lane by lane.
    pub legal: fn(&Op, &[Type], Type) -> bool,
}

/// The code generators at hand.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Takes every routine.
    pub complete: Target,
    /// Has wider vectors, and takes only tasks that make no call.
    pub wide: Option<Target>,
}

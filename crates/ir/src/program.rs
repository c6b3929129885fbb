//! A scheduled kernel: what a code generator takes, with the tables that the engine needs to run it.

use std::sync::Arc;

use crate::{Fault, Function, Libm, Print};

/// One machine function.
///
/// It takes the context and then [`Function::arguments`], and returns a status (0, or 1 after `Exit::Fail`, a failed
/// callee or a stopping `Poll`) and then [`Function::results`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    pub function: Function,
    /// The engine calls it, as an [`abi::Task`](crate::abi::Task). Others are reached only by `Op::Call`.
    pub is_task: bool,
    /// It was scheduled for [`Machine::wide`](crate::Machine::wide).
    pub is_wide: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The first is the entry: a task whose environment is the call's [frame](crate::abi::frame_slots).
    pub routines: Vec<Routine>,
    /// What [`Context::fault`](crate::abi::Context::fault) counts into.
    pub faults: Vec<Arc<Fault>>,
    /// What the `print` service counts into.
    pub prints: Vec<Arc<Print>>,
    /// The functions whose addresses [`Context::libm`](crate::abi::Context::libm) holds, in order.
    pub libm: Vec<Libm>,
}

//! Scheduled carray-jit IR to x86_64 code with vectors wider than 128 bits, which Cranelift cannot name.
//!
//! It takes whole tasks that make no call, in three steps: `select` picks instructions from the `table`, regalloc2
//! gives them registers in `allocate`, and `emit` encodes them with iced-x86. The result is position-independent bytes.
#![forbid(unsafe_code)]

mod allocate;
mod emit;
mod machine;
mod select;
mod table;

use carray_jit_ir::{Routine, Target};

/// The code generator for AVX2.
#[derive(Clone, Copy, Debug)]
pub struct Generator(());

/// Why a routine is left to the complete generator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the wide code generator declined {0}")]
pub struct Declined(String);

impl Generator {
    /// The generator, if this processor can run its code.
    pub fn host() -> Option<Generator> {
        #[cfg(all(target_arch = "x86_64", unix))]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("lzcnt") {
            return Some(Generator(()));
        }
        None
    }

    /// What the optimiser may ask of this generator.
    pub fn target(self) -> Target {
        Target { vector_bytes: table::VECTOR_BYTES, vector_registers: 16, legal: table::legal }
    }

    /// Everything about the processor that decides the code.
    pub fn features(self) -> &'static str {
        "avx2 bmi2 lzcnt"
    }

    /// The code of a task, which must be placed on a multiple of 64 bytes.
    pub fn compile(self, routine: &Routine) -> Result<Vec<u8>, Declined> {
        Ok(assemble(routine)?.bytes)
    }

    /// The instructions and constants of a task, as text.
    pub fn assembly(self, routine: &Routine) -> Result<String, Declined> {
        Ok(format!("; wide routine {:?}\n{}", routine.function.name, assemble(routine)?))
    }
}

fn assemble(routine: &Routine) -> Result<emit::Assembled, Declined> {
    let mut task = select::task(&routine.function)?;
    task.remove_dead_code();
    emit::task(&task, &allocate::registers(&task)?)
}

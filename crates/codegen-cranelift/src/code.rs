//! Executable memory.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use carray_jit_ir::abi::Task;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};

use crate::image::ALIGNMENT;
use crate::{Error, Generator, Image};

/// An image in memory that can be run and not written. Dropping it unmaps the memory.
pub struct Code {
    /// The lock is never taken; it makes the module `Sync`.
    module: Mutex<Option<JITModule>>,
    start: usize,
    routines: Vec<Range<u32>>,
}

impl Code {
    /// Loads an image that was compiled for this machine.
    pub fn load(image: &Image) -> Result<Code, Error> {
        if image.routines.iter().any(|extent| extent.is_empty() || extent.end as usize > image.bytes.len()) {
            return Err(Error::Compile("a routine lies outside its image".into()));
        }
        let builder = JITBuilder::with_isa(Generator::host()?.isa.clone(), default_libcall_names());
        let mut module = JITModule::new(builder);
        let start = define(&mut module, &image.bytes);
        let mut code = Code { module: Mutex::new(Some(module)), start: 0, routines: image.routines.clone() };
        code.start = start.map_err(|error| Error::Memory(error.to_string()))?;
        Ok(code)
    }

    /// A routine that is a task. It may be called for as long as `self` lives.
    ///
    /// # Panics
    /// If there is no such routine.
    pub fn task(&self, routine: usize) -> Task {
        // SAFETY: the address is not null, and whoever calls the function answers for its signature and lifetime.
        unsafe { std::mem::transmute::<usize, Task>(self.extent(routine).start) }
    }

    /// The addresses of a routine.
    ///
    /// # Panics
    /// If there is no such routine.
    pub fn extent(&self, routine: usize) -> Range<usize> {
        let extent = &self.routines[routine];
        self.start + extent.start as usize..self.start + extent.end as usize
    }
}

fn define(module: &mut JITModule, bytes: &[u8]) -> Result<usize, Box<ModuleError>> {
    let id = module.declare_anonymous_function(&module.make_signature())?;
    module.define_function_bytes(id, ALIGNMENT as u64, bytes, &[])?;
    module.finalize_definitions()?;
    Ok(module.get_finalized_function(id) as usize)
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            // SAFETY: `task` and `extent` give addresses that may be used only while `self` lives.
            unsafe { module.free_memory() };
        }
    }
}

impl std::fmt::Debug for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Code at {:#x}", self.start)
    }
}

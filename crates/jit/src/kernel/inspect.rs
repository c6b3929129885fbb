//! Listings of what ran. A variant keeps only its plan, from which they are made again when asked for.

use std::sync::atomic::Ordering;

use carray_jit_ir::prototype::Prototype;
use carray_jit_ir::{CView, Function, Program};
use carray_jit_optimiser::{Plan, Study};

use super::compile::Backend;
use super::form::Variant;
use super::{Kernel, Origin};
use crate::{Error, on_large_stack};

/// The name of the function in a kernel's C view.
const SYMBOL: &str = "carray_jit_kernel";
const NOT_RUN: &str = "not compiled: no call has had a cell to compute\n";

/// One variant, as the source of listings. Its methods need a large stack.
pub(super) struct Listing<'a> {
    pub study: &'a Study,
    pub plan: &'a Plan,
    pub origin: &'a Origin,
    pub backend: Backend,
}

impl Listing<'_> {
    fn program(&self) -> Program {
        self.backend.schedule(self.study, self.plan).0
    }

    pub fn explain(&self) -> String {
        self.backend.schedule(self.study, self.plan).1.to_string()
    }

    pub fn c_source(&self) -> String {
        self.origin.c_view(&self.study.as_run(self.plan), SYMBOL, None)
    }

    pub fn ir(&self, program: &Program) -> String {
        format!("; typed\n{}\n; scheduled\n{program}", self.study.as_run(self.plan))
    }

    pub fn assembly(&self, program: &Program) -> Result<String, Error> {
        let mut text = self.backend.complete.assembly(program)?;
        for (position, routine) in program.routines.iter().enumerate().filter(|(_, routine)| routine.is_wide) {
            text +=
                &format!("\n; routine {position}, wide\n{}", self.backend.wide_assembly(routine).unwrap_or_default());
        }
        Ok(text)
    }
}

impl Origin {
    pub(crate) fn c_view(&self, function: &Function, symbol: &str, prototype: Option<&Prototype>) -> String {
        CView { function, symbol, origin: &self.place, source: &self.source, prototype }.to_string()
    }
}

/// Each of these is about the variant that ran last, on any thread.
impl Kernel {
    /// Whether this process generated the code, rather than loading it from the [disk cache](crate::cache).
    pub fn is_compiled(&self) -> bool {
        self.last_variant().is_none_or(|variant| !variant.is_from_disk)
    }

    /// For each loop, whether it was vectorised, tiled or threaded, and if not, why.
    pub fn explain(&self) -> Result<String, Error> {
        self.list(|listing| listing.explain(), || NOT_RUN.into())
    }

    /// C that computes the same bits.
    pub fn c_source(&self) -> Result<String, Error> {
        self.list(|listing| listing.c_source(), || self.origin.c_view(&self.with_loops(1), SYMBOL, None))
    }

    /// The typed IR, and then the scheduled.
    pub fn ir(&self) -> Result<String, Error> {
        self.list(|listing| listing.ir(&listing.program()), || format!("; typed\n{}", self.function))
    }

    /// The machine code, as text.
    pub fn asm(&self) -> Result<String, Error> {
        self.list(|listing| listing.assembly(&listing.program()), || Ok(NOT_RUN.into()))?
    }

    fn last_variant(&self) -> Option<&Variant> {
        // SAFETY: a variant lives as long as its kernel.
        unsafe { self.last.load(Ordering::Acquire).as_ref() }
    }

    fn list<T>(&self, of_variant: impl FnOnce(&Listing) -> T, before_any: impl FnOnce() -> T) -> Result<T, Error> {
        let Some(Variant { plan, rank, backend, .. }) = self.last_variant() else { return on_large_stack(before_any) };
        let listing = Listing { study: &self.form(*rank)?.study, plan, origin: &self.origin, backend: *backend };
        on_large_stack(|| of_variant(&listing))
    }
}

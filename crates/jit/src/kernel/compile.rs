//! From a plan to loaded code: schedule, look on the disk, generate.

use carray_jit_codegen_cranelift::{self as cranelift, Image};
use carray_jit_ir::{Machine, Program, Routine};
use carray_jit_optimiser::{Explanation, Plan, Study};

use super::inspect::Listing;
use super::{Kernel, diagnostics};
use crate::Error;
use crate::cache::{Cache, Key, Record};
use crate::runtime::Executable;

#[cfg(feature = "wide")]
type Wide = carray_jit_codegen_wide::Generator;

/// The code generators that one variant uses.
#[derive(Clone, Copy)]
pub(super) struct Backend {
    pub complete: &'static cranelift::Generator,
    #[cfg(feature = "wide")]
    wide: Option<Wide>,
}

impl Backend {
    /// This processor's, with vectors of at most `vector_bits` (and at least 128).
    #[cfg_attr(not(feature = "wide"), expect(unused_variables))]
    pub fn host(vector_bits: u32) -> Result<Backend, Error> {
        Ok(Backend {
            complete: cranelift::Generator::host()?,
            #[cfg(feature = "wide")]
            wide: Wide::host().filter(|wide| 8 * wide.target().vector_bytes <= vector_bits),
        })
    }

    pub fn schedule(&self, study: &Study, plan: &Plan) -> (Program, Explanation) {
        study.schedule(plan, &self.machine())
    }

    fn generate(&self, program: &Program) -> Result<Image, cranelift::Error> {
        self.complete.compile(program, |routine| self.wide_code(routine))
    }
}

#[cfg(feature = "wide")]
impl Backend {
    fn machine(&self) -> Machine {
        Machine { complete: self.complete.target(), wide: self.wide.map(|wide| wide.target()) }
    }

    fn features(&self) -> [&str; 2] {
        [self.complete.features(), self.wide.map_or("", |wide| wide.features())]
    }

    fn wide_code(&self, routine: &Routine) -> Option<Vec<u8>> {
        self.wide?.compile(routine).ok()
    }

    pub fn wide_assembly(&self, routine: &Routine) -> Option<String> {
        self.wide?.assembly(routine).ok()
    }
}

#[cfg(not(feature = "wide"))]
impl Backend {
    fn machine(&self) -> Machine {
        Machine { complete: self.complete.target(), wide: None }
    }

    fn features(&self) -> [&str; 2] {
        [self.complete.features(), ""]
    }

    fn wide_code(&self, _: &Routine) -> Option<Vec<u8>> {
        None
    }

    pub fn wide_assembly(&self, _: &Routine) -> Option<String> {
        None
    }
}

pub(super) struct Built {
    pub backend: Backend,
    pub executable: Executable,
    pub is_from_disk: bool,
}

/// To be called on a large stack.
pub(super) fn build(study: &Study, plan: &Plan, vector_bits: u32, kernel: &Kernel) -> Result<Built, Error> {
    let (backend, origin) = (Backend::host(vector_bits)?, kernel.origin());
    let (program, _) = backend.schedule(study, plan);
    let listing = Listing { study, plan, origin, backend };
    let cache =
        kernel.is_listed.then(Cache::current).flatten().map(|cache| (cache, Key::of(&(backend.features(), &program))));
    let stored = cache.as_ref().and_then(|(cache, key)| cache.load(*key));
    let is_from_disk = stored.is_some();
    let generated = stored.map_or_else(|| backend.generate(&program), Ok);
    if matches!(generated, Err(cranelift::Error::Declined(_))) && backend.machine().wide.is_some() {
        return build(study, plan, 0, kernel);
    }
    if kernel.is_listed {
        diagnostics::dump(&listing, &program);
    }
    let image = generated?;
    let executable = Executable::load(&program, &image)?;
    diagnostics::note_for_profilers(&executable.code, &program, origin);
    if let Some((cache, key)) = cache.filter(|_| !is_from_disk) {
        cache.store(key, || Record { place: origin.place.clone(), c_source: listing.c_source(), image });
    }
    Ok(Built { backend, executable, is_from_disk })
}

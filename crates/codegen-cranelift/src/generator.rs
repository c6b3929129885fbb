//! Cranelift set up for one processor, and the way from a program to its image.

use std::cell::Cell;
use std::fmt::Write;
use std::sync::OnceLock;

use carray_jit_ir::{Program, Routine, Target};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context, ir};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use target_lexicon::{Aarch64Architecture, Architecture, OperatingSystem, Triple};

use crate::image::Part;
use crate::{Error, Image, legal, lower, poll};

const SETTINGS: [(&str, &str); 6] = [
    // The optimiser has shared, hoisted and interleaved already, and Cranelift's own pass would undo the last.
    ("opt_level", "none"),
    ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
    ("enable_multi_ret_implicit_sret", "true"),
    ("unwind_info", "false"),
];

/// Without these, Cranelift calls a library for rounding and shuffling.
const X86_BASELINE: [&str; 4] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Processor {
    X86,
    Arm,
}

/// The code generator for one processor and system.
pub struct Generator {
    pub(crate) isa: OwnedTargetIsa,
    pub(crate) processor: Processor,
    features: OnceLock<String>,
    poll_stub: OnceLock<Result<Part, Error>>,
}

/// Cranelift's buffers, which each thread keeps from one function to the next.
struct Workspace {
    context: Context,
    builder: FunctionBuilderContext,
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Generator {
    /// The generator for this machine, with every feature that its processor has.
    pub fn host() -> Result<&'static Generator, Error> {
        static HOST: OnceLock<Result<Generator, Error>> = OnceLock::new();
        let make = || {
            let processor = processor(&Triple::host())?;
            let builder = cranelift_native::builder().map_err(|why| Error::Unsupported(why.into()))?;
            Generator::new(processor, builder)
        };
        HOST.get_or_init(make).as_ref().map_err(Error::clone)
    }

    /// The generator for the least processor that is supported under a triple, such as `aarch64-apple-darwin`.
    pub fn named(triple: &str) -> Result<Generator, Error> {
        let triple: Triple = triple.parse().map_err(|_| Error::Unsupported(triple.into()))?;
        let processor = processor(&triple)?;
        let mut builder = isa::lookup(triple).map_err(failure)?;
        if processor == Processor::X86 {
            X86_BASELINE.into_iter().try_for_each(|feature| builder.enable(feature)).map_err(failure)?;
        }
        Generator::new(processor, builder)
    }

    fn new(processor: Processor, builder: isa::Builder) -> Result<Generator, Error> {
        let mut shared = settings::builder();
        SETTINGS.into_iter().try_for_each(|(name, value)| shared.set(name, value)).map_err(failure)?;
        let isa = builder.finish(settings::Flags::new(shared)).map_err(failure)?;
        if processor == Processor::X86 {
            let present = enabled_features(&isa);
            if let Some(missing) = X86_BASELINE.into_iter().find(|feature| !present.contains(feature)) {
                return Err(Error::Unsupported(format!("x86_64 without {}", missing.trim_start_matches("has_"))));
            }
        }
        Ok(Generator { isa, processor, features: OnceLock::new(), poll_stub: OnceLock::new() })
    }

    /// What the optimiser may ask of this generator.
    pub fn target(&self) -> Target {
        match self.processor {
            Processor::X86 => Target { vector_bytes: 16, vector_registers: 16, legal: legal::on_x86 },
            Processor::Arm => Target { vector_bytes: 16, vector_registers: 32, legal: legal::on_arm },
        }
    }

    /// The triple and the processor's features: everything about the machine that decides the code.
    pub fn features(&self) -> &str {
        self.features.get_or_init(|| format!("{} {}", self.isa.triple(), enabled_features(&self.isa).join(" ")))
    }

    /// Compiles a program. `wide` gives the position-independent code of each routine that was scheduled for wider
    /// vectors.
    pub fn compile(
        &self,
        program: &Program,
        mut wide: impl FnMut(&Routine) -> Option<Vec<u8>>,
    ) -> Result<Image, Error> {
        // The wide routines come first, so that no work is lost if one is declined.
        let mut parts = vec![Part::default(); program.routines.len()];
        for (position, routine) in program.routines.iter().enumerate().filter(|(_, routine)| routine.is_wide) {
            parts[position].bytes = wide(routine).ok_or(Error::Declined(position))?;
        }
        for (position, routine) in program.routines.iter().enumerate().filter(|(_, routine)| !routine.is_wide) {
            parts[position] = self.assemble(|builder| lower::routine(self, program, routine, builder))?;
        }
        if parts.iter().any(|part| part.calls(program.routines.len())) {
            parts.push(self.poll_stub.get_or_init(|| self.assemble(|builder| poll::stub(self, builder))).clone()?);
        }
        Image::link(&parts, program.routines.len(), self.processor)
    }

    /// Cranelift's IR for the routines that are not wide.
    pub fn clif(&self, program: &Program) -> Result<String, Error> {
        self.listing(program, |context| Ok(context.func.display().to_string()))
    }

    /// The instructions of the routines that are not wide.
    pub fn assembly(&self, program: &Program) -> Result<String, Error> {
        self.listing(program, |context| {
            context.set_disasm(true);
            Ok(self.run_cranelift(context)?.vcode.clone().unwrap_or_default())
        })
    }

    fn listing(
        &self,
        program: &Program,
        list: impl Fn(&mut Context) -> Result<String, Error>,
    ) -> Result<String, Error> {
        let mut text = String::new();
        for (position, routine) in program.routines.iter().enumerate().filter(|(_, routine)| !routine.is_wide) {
            let listed = self.with_function(|builder| lower::routine(self, program, routine, builder), &list)?;
            writeln!(text, "; routine {position}: {:?}\n{listed}", routine.function.name).map_err(failure)?;
        }
        Ok(text)
    }

    /// The convention of C functions, which routines have too.
    pub(crate) fn convention(&self) -> CallConv {
        self.isa.default_call_conv()
    }

    /// The machine code of the function that `build` writes.
    pub(crate) fn assemble(
        &self,
        build: impl FnOnce(&mut FunctionBuilder) -> Result<(), Error>,
    ) -> Result<Part, Error> {
        self.with_function(build, |context| {
            self.run_cranelift(context)?;
            Part::compiled_in(context)
        })
    }

    fn run_cranelift<'a>(&self, context: &'a mut Context) -> Result<&'a cranelift_codegen::CompiledCode, Error> {
        context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| match error.inner {
            CodegenError::Verifier(errors) => failure(errors),
            other => failure(other),
        })
    }

    fn with_function<T>(
        &self,
        build: impl FnOnce(&mut FunctionBuilder) -> Result<(), Error>,
        consume: impl FnOnce(&mut Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        // After an error the workspace is half filled, so it is dropped and not put back.
        let fresh = || Box::new(Workspace { context: Context::new(), builder: FunctionBuilderContext::new() });
        let mut workspace = WORKSPACE.take().unwrap_or_else(fresh);
        let mut builder = FunctionBuilder::new(&mut workspace.context.func, &mut workspace.builder);
        build(&mut builder)?;
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        let consumed = consume(&mut workspace.context)?;
        workspace.context.clear();
        WORKSPACE.set(Some(workspace));
        Ok(consumed)
    }
}

/// Gives the function a signature, opens its first block and answers its parameters.
pub(crate) fn begin(builder: &mut FunctionBuilder, signature: ir::Signature) -> Vec<ir::Value> {
    builder.func.signature = signature;
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.block_params(entry).to_vec()
}

pub(crate) fn failure(cause: impl ToString) -> Error {
    Error::Compile(cause.to_string())
}

fn processor(triple: &Triple) -> Result<Processor, Error> {
    let system = triple.operating_system;
    let known = matches!(system, OperatingSystem::Linux | OperatingSystem::Darwin(_) | OperatingSystem::MacOSX(_));
    match triple.architecture {
        Architecture::X86_64 if known => Ok(Processor::X86),
        Architecture::Aarch64(Aarch64Architecture::Aarch64) if known => Ok(Processor::Arm),
        _ => Err(Error::Unsupported(triple.to_string())),
    }
}

fn enabled_features(isa: &OwnedTargetIsa) -> Vec<&'static str> {
    isa.isa_flags().iter().filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name).collect()
}

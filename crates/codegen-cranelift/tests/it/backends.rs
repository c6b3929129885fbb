//! The generators under test, and running what they make.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;

use carray_jit_codegen_cranelift::{Code, Generator};
use carray_jit_ir::abi::Context;
use carray_jit_ir::{Address, Builder, Function, Program, Routine, Scalar, Target, Value};

pub struct Backend {
    pub name: &'static str,
    pub target: Target,
    complete: &'static Generator,
    wide: Option<carray_jit_codegen_wide::Generator>,
    runs_here: bool,
}

pub fn all() -> &'static [Backend] {
    static ALL: LazyLock<Vec<Backend>> = LazyLock::new(|| {
        let host = Generator::host().unwrap();
        let mut all =
            vec![Backend { name: "host", target: host.target(), complete: host, wide: None, runs_here: true }];
        for name in ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "aarch64-apple-darwin"] {
            let complete = Box::leak(Box::new(Generator::named(name).unwrap()));
            // This one has no AVX, so it differs from the host's.
            let runs_here = cfg!(target_arch = "x86_64") && name.starts_with("x86_64");
            all.push(Backend { name, target: complete.target(), complete, wide: None, runs_here });
        }
        if let Some(wide) = carray_jit_codegen_wide::Generator::host() {
            all.push(Backend {
                name: "wide",
                target: wide.target(),
                complete: host,
                wide: Some(wide),
                runs_here: true,
            });
        }
        all
    });
    &ALL
}

/// Those that can make calls.
pub fn complete() -> impl Iterator<Item = &'static Backend> {
    all().iter().filter(|backend| backend.wide.is_none())
}

impl Backend {
    /// Compiles a task and the routines that it calls, and loads them if they can run here.
    pub fn compile(&self, functions: impl IntoIterator<Item = Function>) -> Option<Code> {
        let routine = |(position, function)| Routine { function, is_task: position == 0, is_wide: self.wide.is_some() };
        let program =
            Program { routines: functions.into_iter().enumerate().map(routine).collect(), ..Program::default() };
        let name = format!("{} on {}", program.routines[0].function.name, self.name);
        let wide = |routine: &Routine| Some(self.wide?.compile(routine).unwrap_or_else(|why| panic!("{name}: {why}")));
        let image = self.complete.compile(&program, wide).unwrap_or_else(|why| panic!("{name}: {why}"));
        self.runs_here.then(|| Code::load(&image).unwrap())
    }
}

/// A task's builder, with its environment, start and stop.
pub fn task(name: impl Into<String>) -> (Builder, [Value; 3]) {
    let mut builder = Builder::new(name);
    let arguments = [(); 3].map(|()| builder.add_argument(Scalar::I64));
    (builder, arguments)
}

pub fn at(offset: usize) -> Address {
    Address { offset: offset as i32, ..Address::default() }
}

/// Runs the first routine with a poll that is never asked, and answers its status.
pub fn run(code: &Code, environment: &mut [u64], stop: i64) -> u64 {
    run_in(&mut context(0), code, environment, stop)
}

pub fn run_in(context: &mut Context, code: &Code, environment: &mut [u64], stop: i64) -> u64 {
    // SAFETY: each test gives its task the environment that it was built for.
    unsafe { code.task(0)(context, environment.as_mut_ptr(), 0, stop) }
}

/// A context whose poll counts itself in `worker`, and says to stop when that reaches `threads`.
pub fn context(limit: usize) -> Context {
    unsafe extern "C" fn poll(context: *mut Context) -> u64 {
        spoil_registers();
        // SAFETY: code passes on the context that it was given.
        let context = unsafe { &mut *context };
        context.worker += 1;
        u64::from(context.worker == context.threads) << 40
    }
    unsafe extern "C" fn print(_: *mut Context, _: u64, _: *const u64) {}
    unsafe extern "C" fn allocate(_: *mut Context, _: u64) -> *mut u8 {
        std::ptr::null_mut()
    }
    unsafe extern "C" fn spread(_: *mut Context, _: u64, _: *const u64, _: i64, _: i64, _: u64, _: u64) -> i64 {
        -1
    }
    let mut context = std::mem::MaybeUninit::<Context>::zeroed();
    let fields = context.as_mut_ptr();
    // SAFETY: zero is valid for every field but the functions, which are all set.
    unsafe {
        (&raw mut (*fields).limit).write(AtomicUsize::new(limit));
        (&raw mut (*fields).poll).write(poll);
        (&raw mut (*fields).print).write(print);
        (&raw mut (*fields).allocate).write(allocate);
        (&raw mut (*fields).spread).write(spread);
        context.assume_init()
    }
}

/// Overwrites the registers that a C function may.
fn spoil_registers() {
    // SAFETY: only registers that are declared as clobbered are written.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
            "mov \\r, -77",
            ".endr",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "pcmpeqd xmm\\n, xmm\\n",
            ".endr",
            clobber_abi("C")
        );
        if is_x86_feature_detected!("avx") {
            std::arch::asm!("vzeroupper", clobber_abi("C"));
        }
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17",
            "mov x\\n, #-77",
            ".endr",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "movi v\\n\\().16b, #77",
            ".endr",
            clobber_abi("C")
        );
    }
}

//! The C view as an oracle. The kernels of a batch become one library.

use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};
use std::process::Command;

use carray_jit::{Effort, find_symbol};

use super::planned::{Planned, frame};
use super::{Oracle, Trial};
use crate::case::Outcome;

#[repr(C)]
struct Fault {
    exception: *const c_char,
    message: [u8; 256],
}

type Kernel = unsafe extern "C" fn(frame: *const u64, results: *mut u64, fault: *mut Fault) -> c_int;

pub(super) fn check(trials: Vec<&mut Trial>) {
    let directory = tempfile::tempdir().expect("a temporary directory");
    let mut printed = Vec::new();
    for (position, trial) in trials.into_iter().filter(|trial| trial.is_plain_call()).enumerate() {
        let Ok(Some(planned)) = Planned::new(&mut trial.case, Effort::Natural) else { continue };
        let symbol = format!("kernel{position}");
        let file = directory.path().join(&symbol).with_extension("c");
        std::fs::write(&file, planned.c_source(&symbol, &trial.kernel.origin().source)).expect("room for a file");
        printed.push((trial, symbol, file));
    }
    let together = build(&printed.iter().map(|entry| &*entry.2).collect::<Vec<_>>(), &directory.path().join("all"));
    for (trial, symbol, file) in printed {
        let got = together.clone().or_else(|_| build(&[&file], &file)).and_then(|library| {
            let library = library.as_os_str().as_encoded_bytes();
            // SAFETY: the library runs nothing when it is opened.
            let address = unsafe { find_symbol(Some(library), &symbol) }.map_err(|error| error.to_string())?;
            // SAFETY: this is the signature of a kernel's C view.
            trial.run_c(unsafe { std::mem::transmute::<usize, Kernel>(address) })
        });
        trial.mark("run as C", got.is_ok());
        trial.compare(Oracle::C, "the C view", got);
    }
}

fn build(files: &[&Path], stem: &Path) -> Result<PathBuf, String> {
    let library = stem.with_extension("so");
    let compiler = std::env::var("TARGET_CC").unwrap_or("cc".into());
    let flags = ["-O1", "-Wall", "-Werror", "-fwrapv", "-pipe", "-shared", "-fPIC", "-o"];
    let output = Command::new(compiler).args(flags).arg(&library).args(files).arg("-lm").output();
    let output = output.map_err(|error| format!("the C compiler did not start: {error}"))?;
    if output.status.success() { Ok(library) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

impl Trial {
    fn run_c(&mut self, kernel: Kernel) -> Result<Outcome, String> {
        let declared = self.case.kernel.function.operands.clone();
        self.case.run(|arguments, operands| {
            let mut fault = Fault { exception: std::ptr::null(), message: [0; 256] };
            // SAFETY: the frame is the one that the kernel was planned for, and it has no results.
            let failed =
                unsafe { kernel(frame(&declared, arguments, operands).as_ptr(), std::ptr::null_mut(), &mut fault) }
                    != 0;
            // SAFETY: a kernel that fails names its exception with a literal.
            Ok(failed.then(|| unsafe { CStr::from_ptr(fault.exception) }.to_string_lossy().into()))
        })
    }
}

//! What the environment can ask to be told about each variant that is compiled.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use carray_jit_codegen_cranelift::Code;
use carray_jit_ir::Program;

use super::Origin;
use super::inspect::Listing;
use crate::output;

/// `CARRAY_JIT_DUMP` lists `explain`, `ir`, `clif` or `asm`, with commas between. Any other word stands for the C view.
pub(super) fn dump(listing: &Listing, program: &Program) {
    let Some(wanted) = env::var_os("CARRAY_JIT_DUMP") else { return };
    for word in wanted.to_string_lossy().split(',').map(str::trim) {
        let headed = |text: String| format!("; {word} of {}\n{text}", listing.origin.place.escape_debug());
        let text = match word {
            "explain" => Ok(headed(listing.explain())),
            "ir" => Ok(headed(listing.ir(program))),
            "clif" => listing.backend.complete.clif(program).map(headed).map_err(Into::into),
            "asm" => listing.assembly(program).map(headed),
            _ => Ok(listing.c_source()),
        };
        match text {
            Ok(text) => output::write(libc::STDERR_FILENO, (text + "\n").as_bytes()),
            Err(error) => output::warn(error),
        }
    }
}

/// With `CARRAY_JIT_PERF_MAP` set, names each routine in the file where `perf` looks for the symbols of a JIT.
pub(super) fn note_for_profilers(code: &Code, program: &Program, origin: &Origin) {
    if env::var_os("CARRAY_JIT_PERF_MAP").is_none() {
        return;
    }
    let line = |routine| {
        let extent = code.extent(routine);
        format!("{:x} {:x} carray-jit {} #{routine}\n", extent.start, extent.len(), origin.place.escape_debug())
    };
    let lines: String = (0..program.routines.len()).map(line).collect();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file = OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(lines.as_bytes())) {
        output::warn(format_args!("cannot write {path}: {error}"));
    }
}

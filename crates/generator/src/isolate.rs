//! Work in a child process, so that a crash or a hang is an answer.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use carray_jit::on_large_stack;

/// The text that `work` gives, on a large stack; or how the child ended, after at most `seconds`.
pub fn isolated(seconds: u32, work: impl FnOnce() -> String) -> Result<String, String> {
    let (mut reader, mut writer) = std::io::pipe().expect("a pipe");
    // SAFETY: the child goes on as this thread alone, and never returns from here.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "no process could be made");
    if child == 0 {
        // SAFETY: `alarm` has no precondition.
        unsafe { libc::alarm(seconds) };
        std::panic::set_hook(Box::new(|_| {}));
        let (text, status) = on_large_stack(work).map_or_else(|panic| (panic.to_string(), 1), |text| (text, 0));
        let _ = writer.write_all(text.as_bytes());
        // SAFETY: nothing of the parent's may be flushed or dropped here.
        unsafe { libc::_exit(status) };
    }
    drop(writer);
    let (mut text, mut status) = (String::new(), 0);
    reader.read_to_string(&mut text).expect("text from the child");
    // SAFETY: the child is ours, and `status` is a place for an int.
    unsafe { libc::waitpid(child, &mut status, 0) };
    let status = ExitStatus::from_raw(status);
    match status.signal() {
        None if status.success() => Ok(text),
        None => Err(text),
        Some(libc::SIGALRM) => Err(format!("it did not end in {seconds} seconds")),
        Some(_) => Err(status.to_string()),
    }
}

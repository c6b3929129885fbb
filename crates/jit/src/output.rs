//! The standard streams, without Rust's buffers and locks: text appears at once, and a fork finds no lock held.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};

/// Like `printf`, it does not report a stream that is closed or full.
pub(crate) fn write(stream: RawFd, bytes: &[u8]) {
    // SAFETY: the descriptor is only written to, and is never closed here.
    let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(stream) });
    let _ = file.write_all(bytes);
}

pub(crate) fn warn(message: impl Display) {
    write(libc::STDERR_FILENO, format!("carray-jit: warning: {message}\n").as_bytes());
}

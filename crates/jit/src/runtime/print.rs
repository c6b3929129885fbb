//! A kernel's `printf`, formatted by the C library.

use std::ffi::CString;

use carray_jit_ir::{Piece, Print, Reading};

use crate::output;

/// # Safety
/// The print has been verified, and `values` has a word for each of its directives.
pub(super) unsafe fn write(print: &Print, values: *const u64) {
    let mut text = Vec::new();
    let mut directives = print.directives.iter().enumerate();
    for piece in &print.pieces {
        match piece {
            Piece::Text(bytes) => text.extend_from_slice(bytes),
            Piece::Value(reading) => {
                let Some((position, directive)) = directives.next() else { break };
                // SAFETY: the caller answers for the word and for the directive.
                text.extend(unsafe { format(directive, *reading, values.add(position).read()) });
            }
        }
    }
    output::write(libc::STDOUT_FILENO, &text);
}

/// # Safety
/// The directive reads one value of this type.
unsafe fn format(directive: &str, reading: Reading, word: u64) -> Vec<u8> {
    let directive = CString::new(directive).unwrap_or_default();
    let fill = |buffer: &mut [u8]| {
        let (start, room, directive) = (buffer.as_mut_ptr().cast(), buffer.len(), directive.as_ptr());
        // SAFETY: `snprintf` writes at most `room` bytes, and the caller answers for the directive.
        let length = unsafe {
            match reading {
                Reading::Real => libc::snprintf(start, room, directive, f64::from_bits(word)),
                Reading::Boolean => libc::snprintf(start, room, directive, word & 1),
                Reading::Signed | Reading::Unsigned => libc::snprintf(start, room, directive, word),
            }
        };
        usize::try_from(length).unwrap_or(0)
    };
    let mut buffer = vec![0; fill(&mut []) + 1];
    let length = fill(&mut buffer);
    buffer.truncate(length);
    buffer
}

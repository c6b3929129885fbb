//! Memory that ends at a page which faults.

const BYTES: usize = 1 << 16;

pub struct Guarded(*mut u8);

impl Guarded {
    pub fn new() -> Guarded {
        // SAFETY: a fresh private mapping, of which only the first half is opened.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = libc::mmap(std::ptr::null_mut(), 2 * BYTES, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(start, BYTES, libc::PROT_READ | libc::PROT_WRITE), 0);
            Guarded(start.cast())
        }
    }

    /// Copies bytes to just before the guard, and answers their address.
    pub fn hold(&mut self, bytes: &[u8]) -> u64 {
        // SAFETY: the first half of the mapping is open, and ours.
        let open = unsafe { std::slice::from_raw_parts_mut(self.0, BYTES) };
        let end = &mut open[BYTES - bytes.len()..];
        end.copy_from_slice(bytes);
        end.as_ptr() as u64
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.0.cast(), 2 * BYTES) };
    }
}

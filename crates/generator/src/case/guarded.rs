//! Memory between two pages that cannot be touched.

use std::ptr;

const CANARY: u8 = 0xA5;

pub struct Guarded {
    mapping: *mut u8,
    page: usize,
    /// The bytes between the guard pages, and where the used ones lie among them.
    room: usize,
    start: usize,
    length: usize,
}

impl Guarded {
    /// `length` bytes that stop `slack` bytes short of the guard above, or start as far past the one below.
    pub fn new(length: usize, slack: usize, guarded_below: bool) -> Guarded {
        // SAFETY: `sysconf` has no precondition.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let room = (length + slack).next_multiple_of(page);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping, of which the pages between the first and the last are opened and filled.
        let mapping = unsafe {
            let mapping = libc::mmap(ptr::null_mut(), room + 2 * page, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED, "no memory for an array");
            // qemu refuses to protect no bytes.
            assert!(room == 0 || libc::mprotect(mapping.add(page), room, libc::PROT_READ | libc::PROT_WRITE) == 0);
            mapping.add(page).cast::<u8>().write_bytes(CANARY, room);
            mapping.cast()
        };
        Guarded { mapping, page, room, start: if guarded_below { slack } else { room - length - slack }, length }
    }

    pub fn address(&self) -> *mut u8 {
        self.mapping.wrapping_add(self.page + self.start)
    }

    pub fn fill(&mut self, bytes: &[u8]) {
        let (start, length) = (self.start, self.length);
        self.room()[start..start + length].copy_from_slice(bytes);
    }

    /// The bytes, unless something wrote beside them.
    pub fn read(&mut self) -> Option<Vec<u8>> {
        let (start, length) = (self.start, self.length);
        let (before, rest) = self.room().split_at(start);
        let (bytes, after) = rest.split_at(length);
        [before, after].iter().all(|margin| *margin == vec![CANARY; margin.len()]).then(|| bytes.into())
    }

    fn room(&mut self) -> &mut [u8] {
        // SAFETY: these pages are open, and no kernel is running.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.add(self.page), self.room) }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.mapping.cast(), self.room + 2 * self.page) };
    }
}

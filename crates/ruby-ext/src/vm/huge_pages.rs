//! Huge pages under a large new array, which make its first writes several times cheaper.

const HUGE_PAGE: usize = 2 << 20;

/// Asks for them where the system offers them. The contents do not change.
pub fn prefer_huge_pages(address: *mut u8, bytes: usize) {
    let (start, end) = (address.addr().next_multiple_of(HUGE_PAGE), (address.addr() + bytes) / HUGE_PAGE * HUGE_PAGE);
    if end > start {
        advise(address.with_addr(start), end - start);
    }
}

/// Ruby turns huge pages off for its process, to keep its own heap small. From Linux 6.18 that can be narrowed to memory
/// that has not asked for them; before, the request fails and nothing changes.
#[cfg(target_os = "linux")]
fn advise(start: *mut u8, bytes: usize) {
    static NARROWED: std::sync::Once = std::sync::Once::new();
    let [none, disable, except_advised]: [libc::c_ulong; 3] = [0, 1, 2];
    // SAFETY: none of these calls reads or changes any memory.
    unsafe {
        NARROWED.call_once(|| {
            if libc::prctl(libc::PR_GET_THP_DISABLE, none, none, none, none) == 1 {
                libc::prctl(libc::PR_SET_THP_DISABLE, disable, except_advised, none, none);
            }
        });
        libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE);
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_: *mut u8, _: usize) {}

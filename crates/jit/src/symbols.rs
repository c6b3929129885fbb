//! The addresses of C functions.

use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;

use crate::Error;

/// Math functions are looked up in this library by name, because Rust's own versions shadow some of them at link time,
/// and those need not give the bits that Ruby's `Math` gives.
const LIBM: &[u8] = if cfg!(target_os = "macos") { b"libSystem.B.dylib" } else { b"libm.so.6" };

/// The address of a C function in `library`, whose name goes to `dlopen` as it is; or with no library, in the
/// process or else in the platform's libm. A library stays loaded for good.
///
/// # Safety
/// Loading a library runs its initialisers.
pub unsafe fn find_symbol(library: Option<&[u8]>, name: &str) -> Result<usize, Error> {
    let address = match library {
        // SAFETY: the caller trusts the library.
        Some(library) => look_up(unsafe { open(library) }?, name),
        None => look_up(libc::RTLD_DEFAULT, name).or_else(|| in_libm(name)),
    };
    address.ok_or_else(|| {
        let place = library.map_or("this process; name its library with `from:`".into(), String::from_utf8_lossy);
        Error::refused(format!("there is no function `{name}` in {place}"))
    })
}

/// The address of a function of the platform's libm.
pub(crate) fn in_libm(name: &str) -> Option<usize> {
    // SAFETY: libm is a part of the platform.
    look_up(unsafe { open(LIBM) }.ok()?, name)
}

unsafe fn open(library: &[u8]) -> Result<*mut c_void, Error> {
    let refusal =
        |reason: &str| Error::refused(format!("cannot open {:?}: {reason}", String::from_utf8_lossy(library)));
    let path = CString::new(library).map_err(|_| refusal("its name holds a NUL"))?;
    // SAFETY: the path is a C string, and the caller trusts the library.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    if handle.is_null() {
        // SAFETY: after a failure, `dlerror` gives this thread a C string.
        return Err(refusal(&unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy()));
    }
    Ok(handle)
}

fn look_up(handle: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is `dlopen`'s or the default one, and the name is a C string.
    NonNull::new(unsafe { libc::dlsym(handle, name.as_ptr()) }).map(|address| address.as_ptr() as usize)
}

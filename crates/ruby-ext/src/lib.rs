//! The Ruby extension of the carray-jit gem.

mod embedded;

use magnus::{Error, Ruby, prelude::*};

#[magnus::init(name = "carray_jit_ext")]
fn init(ruby: &Ruby) -> Result<(), Error> {
    // SAFETY: called while the extension loads; its shared state is behind locks or local to a Ractor.
    unsafe { rb_sys::rb_ext_ractor_safe(true) };
    let jit = ruby.define_class("CArray", ruby.class_object())?.define_module("JIT")?;
    let native = jit.define_module("Native")?;
    native.define_singleton_method("define_embedded", magnus::function!(embedded::init, 0))?;
    Ok(())
}

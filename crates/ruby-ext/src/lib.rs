//! The Ruby extension of the carray-jit gem.

mod arrays;
mod c_function;
mod cache;
mod call;
mod captures;
mod compiled_kernel;
mod embedded;
mod entry_points;
mod errors;
mod fuse;
mod known;
mod numbers;
mod registry;
mod settings;
mod site;
mod vm;

use magnus::{Error, Ruby, prelude::*};

#[magnus::init(name = "carray_jit_ext")]
fn init(ruby: &Ruby) -> Result<(), Error> {
    // SAFETY: called while the extension loads; its shared state is behind locks or local to a Ractor.
    unsafe { rb_sys::rb_ext_ractor_safe(true) };
    let jit = ruby.define_class("CArray", ruby.class_object())?.define_module("JIT")?;
    let native = jit.define_module("Native")?;
    cache::init(native)?;
    fuse::init(native)?;
    native.define_singleton_method("define_embedded", magnus::function!(embedded::init, 0))?;
    native.define_singleton_method("define_entry_points", magnus::function!(define_entry_points, 0))?;
    Ok(())
}

/// What needs an array library, and so waits until one is loaded.
fn define_entry_points(ruby: &Ruby) -> Result<(), Error> {
    let array = ruby.define_class("CArray", ruby.class_object())?;
    let jit = array.define_module("JIT")?;
    let class = |under: magnus::RModule, name| {
        let class = under.define_class(name, ruby.class_object())?;
        class.undef_default_alloc_func();
        Ok::<_, Error>(class)
    };
    class(jit.define_module("Native")?, "Handle")?;
    compiled_kernel::define(class(jit, "CompiledKernel")?)?;
    c_function::define(class(jit, "CFunction")?)?;
    known::init(ruby)?;
    arrays::init()?;
    settings::define(jit)?;
    entry_points::define(array, jit)
}

//! The classes and objects that calls test for. None is ever collected or moved.

use std::sync::OnceLock;

use magnus::value::Opaque;
use magnus::{RModule, Ruby, Value, prelude::*};

use crate::vm::{self, Id, Result, Type};

pub struct Known([Opaque<Value>; PATHS.len()]);

macro_rules! known {
    ($($name:ident: $path:literal,)*) => {
        const PATHS: [&str; [$($path),*].len()] = [$($path),*];

        #[allow(non_camel_case_types)]
        enum Position { $($name),* }

        $(
            #[inline]
            pub fn $name() -> Value {
                vm::ruby().get_inner(KNOWN.get().expect("the entry points are defined").0[Position::$name as usize])
            }
        )*
    };
}

// One that this Ruby or this array library lacks is an empty module, of which nothing is an instance.
known! {
    array: "CArray",
    generator: "CArray::Rng",
    undef: "UNDEF",
    jit: "CArray::JIT",
    handle: "CArray::JIT::Native::Handle",
    compiled_kernel: "CArray::JIT::CompiledKernel",
    c_function: "CArray::JIT::CFunction",
    source: "CArray::JIT::Source",
    instruction_sequence: "RubyVM::InstructionSequence",
    data: "Data",
}

static KNOWN: OnceLock<Known> = OnceLock::new();

/// To be called once the array library is loaded.
pub fn init(ruby: &Ruby) -> Result<()> {
    let mut found = [Opaque::from(ruby.qnil().as_value()); PATHS.len()];
    for (slot, path) in found.iter_mut().zip(PATHS) {
        // Before Ruby 3.2, `Data` is a name that a program may use for anything.
        let is_module = |&object: &Value| matches!(vm::type_of(object), Type::RUBY_T_CLASS | Type::RUBY_T_MODULE);
        let object = at_path(path)?.filter(|object| path == "UNDEF" || is_module(object));
        let object = object.unwrap_or_else(|| RModule::as_value(ruby.module_new()));
        ruby.gc_register_mark_object(object);
        *slot = object.into();
    }
    KNOWN.get_or_init(|| Known(found));
    Ok(())
}

/// The constant at a path such as `Math::DomainError`.
pub fn at_path(path: &str) -> Result<Option<Value>> {
    let mut object = vm::ruby().class_object().as_value();
    for name in path.split("::") {
        let Some(inner) = vm::constant(object, Id::intern(name.as_bytes(), None)?, false)? else { return Ok(None) };
        object = inner;
    }
    Ok(Some(object))
}

//! The classes and Symbols that the methods need, made once and never collected or moved.

use std::sync::OnceLock;

use carray_jit::ir::Element;
use magnus::value::{Opaque, StaticSymbol};
use magnus::{ExceptionClass, RClass, Ruby, Value, prelude::*};

use super::errors::{Result, ruby};

pub struct Known {
    carray: Opaque<RClass>,
    cscalar: Opaque<RClass>,
    undef: Opaque<Value>,
    data_type_error: Opaque<ExceptionClass>,
    /// Every name of a type, beginning with `Element::ALL` in order.
    pub types: Vec<(Opaque<StaticSymbol>, Element)>,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

pub fn known() -> &'static Known {
    KNOWN.get().expect("the classes are defined before their methods")
}

/// Defines the classes and `UNDEF`.
pub fn define(ruby: &Ruby) -> Result<()> {
    let carray = ruby.define_class("CArray", ruby.class_object())?;
    let cscalar = ruby.define_class("CScalar", carray)?;
    let data_type_error = carray.define_error("DataTypeError", ruby.exception_type_error())?;
    let undef_class = ruby.define_class("UndefClass", ruby.class_object())?;
    let undef = undef_class.new_instance(())?;
    undef.freeze();
    undef_class.undef_default_alloc_func();
    ruby.class_object().const_set("UNDEF", undef)?;
    for object in [carray.as_value(), cscalar.as_value(), data_type_error.as_value(), undef] {
        ruby.gc_register_mark_object(object);
    }
    let names = Element::ALL.map(|element| (element.name(), element)).into_iter().chain(Element::ALIASES);
    let types = names.map(|(name, element)| (ruby.sym_new(name).into(), element)).collect();
    KNOWN.get_or_init(|| Known {
        carray: carray.into(),
        cscalar: cscalar.into(),
        undef: undef.into(),
        data_type_error: data_type_error.into(),
        types,
    });
    Ok(())
}

impl Known {
    pub fn carray(&self) -> RClass {
        ruby().get_inner(self.carray)
    }

    pub fn cscalar(&self) -> RClass {
        ruby().get_inner(self.cscalar)
    }

    pub fn undef(&self) -> Value {
        ruby().get_inner(self.undef)
    }

    pub fn data_type_error(&self) -> ExceptionClass {
        ruby().get_inner(self.data_type_error)
    }

    pub fn symbol(&self, element: Element) -> StaticSymbol {
        ruby().get_inner(self.types[element as usize].0)
    }
}

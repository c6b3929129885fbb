//! New arrays for results.

use std::sync::atomic::Ordering;

use carray_jit::Memory;
use carray_jit::ir::Element;
use magnus::{Value, prelude::*};

use super::{Array, OLD_LIBRARY};
use crate::vm::{self, Id, Result, id};
use crate::{errors, known};

static TYPE_NAMES: [vm::IdCache; Element::ALL.len()] = [const { vm::IdCache::new(0) }; Element::ALL.len()];

impl Array {
    /// A new entity. Unless it is `zeroed`, its cells hold anything.
    pub fn make(element: Element, lengths: &[usize], zeroed: bool, masked: bool) -> Result<Array> {
        let type_name = Id::cached(&TYPE_NAMES[element as usize], element.name()).symbol();
        let maker = if zeroed || OLD_LIBRARY.load(Ordering::Relaxed) { id!("new") } else { id!("empty") };
        let shape = vm::ruby().ary_new_capa(lengths.len());
        lengths.iter().try_for_each(|&length| shape.push(length))?;
        let object = vm::call(known::array(), maker, &[type_name, shape.as_value()])?;
        if masked {
            vm::call(object, id!("mask="), &[vm::ruby().into_value(0)])?;
        }
        let mut array = Array::of(object)?;
        array.memory = Memory::Fresh;
        vm::prefer_huge_pages(array.cells.address, array.cells.count() * element.bytes());
        Ok(array)
    }
}

/// The type that CArray means by a name or an alias.
pub fn element_named(name: Value) -> Result<Element> {
    if let Some(element) =
        magnus::Symbol::from_value(name).map(|name| name.name()).transpose()?.and_then(|name| Element::from_name(&name))
    {
        return Ok(element);
    }
    let sample = vm::call(known::array(), id!("new"), &[name, vm::ruby().ary_from_iter([1]).as_value()])?;
    match Array::probe(sample)? {
        super::Probed::Array(sample) => Ok(sample.cells.element),
        _ => Err(errors::unsupported(format!("a kernel cannot compute cells of type {}", name.inspect()))),
    }
}

//! New arrays for results.

use std::sync::atomic::{AtomicBool, Ordering};

use carray_jit::Memory;
use carray_jit::ir::Element;
use magnus::{Value, prelude::*};

use super::Array;
use crate::vm::{self, Id, Result, id};
use crate::{errors, known};

/// Cleared on meeting a carray gem too old to make an array without zeroing it.
static MAKES_EMPTY: AtomicBool = AtomicBool::new(true);
static TYPE_NAMES: [vm::IdCache; Element::ALL.len()] = [const { vm::IdCache::new(0) }; Element::ALL.len()];

impl Array {
    /// A new entity. Unless it is `zeroed`, its cells hold anything.
    pub fn make(element: Element, lengths: &[usize], zeroed: bool, masked: bool) -> Result<Array> {
        let type_name = Id::cached(&TYPE_NAMES[element as usize], element.name()).symbol();
        let object = allocate(&[type_name, vm::ruby().ary_from_iter(lengths.iter().copied()).as_value()], zeroed)?;
        if masked {
            vm::call(object, id!("mask="), &[vm::ruby().into_value(0)])?;
        }
        let array = Array { memory: Memory::Fresh, ..Array::of(object)? };
        vm::prefer_huge_pages(array.cells.address, array.cells.count() * element.bytes());
        Ok(array)
    }
}

fn allocate(arguments: &[Value], zeroed: bool) -> Result<Value> {
    if !zeroed && MAKES_EMPTY.load(Ordering::Relaxed) {
        match vm::call(known::array(), id!("empty"), arguments) {
            Err(error) if error.is_kind_of(vm::ruby().exception_type_error()) => {
                MAKES_EMPTY.store(false, Ordering::Relaxed)
            }
            made => return made,
        }
    }
    vm::call(known::array(), id!("new"), arguments)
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

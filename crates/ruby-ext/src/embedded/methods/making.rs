//! New arrays.

use magnus::{RClass, Value, function, method, prelude::*};

use crate::embedded::cells::{Start, View};
use crate::embedded::errors::{Result, ruby};
use crate::embedded::known::known;
use crate::embedded::object::{Array, Contents, Kind, Slot};
use crate::embedded::values::{self, DataType};

pub fn define(class: RClass) -> Result<()> {
    class.define_alloc_func::<Slot>();
    class.define_private_method("initialize_cells", method!(initialize_cells, 2))?;
    class.define_private_method("initialize_copy", method!(initialize_copy, 1))?;
    class.define_singleton_method("empty", function!(empty, 2))?;
    known().cscalar().define_private_method("initialize_cell", method!(initialize_cell, 1))?;

    let types = ruby().hash_new();
    known().types.iter().try_for_each(|&(name, element)| types.aset(name, DataType(element)))?;
    types.freeze();
    class.const_set("TYPES", types)
}

fn initialize_cells(object: Value, DataType(element): DataType, shape: Value) -> Result<()> {
    Slot::initialize(object, Contents::entity(View::entity(element, &values::shape(shape)?, Start::Zeroed)?))
}

fn initialize_cell(object: Value, DataType(element): DataType) -> Result<()> {
    Slot::initialize(object, Contents::new(View::entity(element, &[1], Start::Zeroed)?, Kind::Scalar))
}

/// `dup` copies an entity, and of a view makes another view of the same cells.
fn initialize_copy(object: Value, original: Array) -> Result<()> {
    let contents = original.contents;
    Slot::initialize(
        object,
        if original.is_entity() { Contents::new(original.copy()?, contents.kind) } else { contents.sibling() },
    )
}

fn empty(DataType(element): DataType, shape: Value) -> Result<Value> {
    let ruby = ruby();
    let array = ruby.into_value(Contents::entity(View::entity(element, &values::shape(shape)?, Start::Unspecified)?));
    if ruby.block_given() {
        array.funcall_with_block::<_, _, Value>("__send__", ("fill_from",), ruby.block_proc()?)?;
    }
    Ok(array)
}

//! Questions about an array.

use magnus::{RClass, Value, method, prelude::*};

use crate::embedded::errors::{Result, ruby};
use crate::embedded::object::Array;
use crate::embedded::values::{DataType, shape_value};

pub fn define(class: RClass) -> Result<()> {
    class.define_method("shape", method!(|array: Array| shape_value(array.shape()), 0))?;
    class.define_method("dim0", method!(dim::<0>, 0))?;
    class.define_method("dim1", method!(dim::<1>, 0))?;
    class.define_method("dim2", method!(dim::<2>, 0))?;
    class.define_method("dim3", method!(dim::<3>, 0))?;
    class.define_method("ndim", method!(|array: Array| array.shape().len(), 0))?;
    class.define_method("elements", method!(|array: Array| array.count(), 0))?;
    class.define_method("bytes", method!(|array: Array| array.element().bytes(), 0))?;
    class.define_method("data_type", method!(|array: Array| DataType(array.element()), 0))?;
    class.define_method("entity?", method!(Array::is_entity, 0))?;
    class.define_method("scalar?", method!(Array::is_scalar, 0))?;
    class.define_method("read_only?", method!(Array::is_read_only, 0))?;
    class.define_method("root_array", method!(Array::root, 0))?;
    class.define_method("has_mask?", method!(|array: Array| array.existing_mask().is_some(), 0))?;
    class.define_method("count_masked", method!(|array: Array| array.count_hidden(), 0))?;
    class.define_method("freeze", method!(freeze, 0))
}

fn dim<const AXIS: usize>(array: Array) -> Option<usize> {
    array.shape().get(AXIS).copied()
}

fn freeze(object: Value) -> Result<Value> {
    Array::of(object).into_iter().for_each(Array::note_frozen);
    ruby().call_super(())
}

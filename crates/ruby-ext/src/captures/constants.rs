//! Looks a constant up as code written at some place would, without the cost of `eval`.

use magnus::{RArray, Value, prelude::*};

use crate::vm::{self, Id, Result, id};

/// `Module.nesting` at a place.
#[derive(Clone, Copy)]
pub struct Nesting {
    pub modules: RArray,
    /// The body of a `class << object` can run for many objects. The code in it is then told apart by this class of
    /// its `self`.
    pub only_for: Option<Value>,
}

impl Nesting {
    pub fn at(binding: Value) -> Result<Nesting> {
        let text = vm::ruby().str_new("::Module.nesting").as_value();
        let modules = RArray::try_convert(vm::call(binding, id!("eval"), &[text])?)?;
        let mut only_for = None;
        for position in 0..modules.len() {
            if is_singleton(vm::item(modules, position))? {
                only_for = vm::method_class(vm::call(binding, id!("receiver"), &[])?);
            }
        }
        Ok(Nesting { modules, only_for })
    }

    /// What has to be kept alive with it.
    pub fn objects(self) -> impl Iterator<Item = Value> {
        [self.modules.as_value()].into_iter().chain(self.only_for)
    }

    pub fn find(self, name: Id) -> Result<Option<Value>> {
        let around = || (0..self.modules.len()).map(|position| vm::item(self.modules, position));
        for module in around() {
            if let Some(found) = vm::constant(module, name, false)? {
                return Ok(Some(found));
            }
        }
        // Code in `class << self` also sees what the class around it inherits.
        for module in around().chain([vm::ruby().class_object().as_value()]) {
            let found = vm::constant(module, name, true)?;
            if found.is_some() || !is_singleton(module)? {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

fn is_singleton(module: Value) -> Result<bool> {
    Ok(vm::call(module, id!("singleton_class?"), &[])?.to_bool())
}

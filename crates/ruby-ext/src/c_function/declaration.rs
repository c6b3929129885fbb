//! The prototype that a block is given, and `jit_call`.

use std::cell::Cell;
use std::sync::Arc;

use carray_jit::frontend::Entry;
use carray_jit::ir::prototype::Prototype;
use magnus::{RString, Value, prelude::*};
use smallvec::SmallVec;

use super::{calling, function_of, parse};
use crate::captures::{Captures, Scope};
use crate::errors;
use crate::registry::Registry;
use crate::site::Site;
use crate::vm::{self, Handle, Id, Result, id};

/// A prototype, parsed once for its site.
pub struct Declaration {
    pub text: String,
    pub prototype: Arc<Prototype>,
    /// The names of the parameters, if all have one.
    names: Option<Vec<Id>>,
    /// What the call provider answered, once it has been asked.
    provided: Cell<Option<Value>>,
}

impl Declaration {
    #[expect(clippy::arc_with_non_send_sync, reason = "a Ractor's threads share it under their GVL")]
    pub fn at(site: &Site, text: Value) -> Result<Arc<Declaration>> {
        let text = RString::try_convert(text)?;
        let known = site.declaration.borrow().clone();
        if let Some(known) = known.filter(|known| vm::with_bytes(text, |bytes| bytes == known.text.as_bytes())) {
            return Ok(known);
        }
        let text = text.to_string()?;
        let prototype = Arc::new(parse(&text)?);
        let names =
            prototype.parameters.iter().map(|parameter| Some(Id::intern(parameter.name.as_ref()?.as_bytes(), None)));
        let names = names.collect::<Option<Result<_>>>().transpose()?;
        let declaration = Arc::new(Declaration { text, prototype, names, provided: Cell::new(None) });
        site.declaration.replace(Some(declaration.clone()));
        Ok(declaration)
    }

    pub fn provided(&self) -> Option<Value> {
        self.provided.get()
    }

    /// What the call provider would have called in place of the body.
    fn substitute(&self, names: &[Id], block: Option<Value>) -> Result<Option<Value>> {
        if let (None, Some(provider)) = (self.provided.get(), Registry::current().call_provider.get()) {
            let ruby = vm::ruby();
            let names = ruby.ary_from_iter(names.iter().map(|name| name.symbol())).as_value();
            let question = [ruby.str_new(&self.text).as_value(), ruby.into_value(block), names];
            self.provided.set(Some(vm::call(provider, id!("call"), &question)?));
        }
        Ok(self.provided.get().filter(|provided| provided.to_bool()))
    }
}

/// `jit_call`: the block is a function, whose arguments are the caller's locals of its parameters' names.
pub fn call_site(text: Value, site: Handle<Site>, scope: Scope, block: Option<Value>) -> Result<Value> {
    let mut captures = Captures::new(scope, site.nesting, &[]);
    captures.roots.keep(site.object());
    let declaration = Declaration::at(&site, text)?;
    let Some(names) = &declaration.names else {
        return Err(errors::unsupported(format!(
            "`jit_call` needs a name for every parameter of `{}`",
            declaration.text
        )));
    };
    let mut arguments = SmallVec::<[Value; 8]>::new();
    for &name in names {
        let missing =
            || errors::unsupported(format!("`jit_call` finds no local variable for its parameter `{}`", name.symbol()));
        let argument = captures.caller_local(name)?.ok_or_else(missing)?;
        arguments.push(captures.roots.keep(argument));
    }
    if let Some(substitute) = declaration.substitute(names, block)? {
        return vm::call(substitute, id!("call"), &arguments);
    }
    let kernel = Site::kernel(site, &Entry::Call(declaration.prototype.clone()), &mut captures)?;
    calling::call(function_of(&kernel), &arguments, &kernel.exceptions)
}

//! `CArray::JIT::CFunction`: a function with a C prototype, written in Ruby or borrowed from a library.

mod calling;
mod declaration;
mod watching;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use carray_jit::frontend::{self, Entry};
use carray_jit::ir::prototype::{self, Prototype};
pub use declaration::{Declaration, call_site};
use magnus::{RClass, RString, Value, method, prelude::*};

use crate::captures::{Captures, Scope};
use crate::compiled_kernel::{Code, CompiledKernel};
use crate::errors::{self, guarded};
use crate::site::Site;
use crate::vm::{self, Handle, Result, id, wrapped};

pub struct CFunction {
    function: Arc<carray_jit::CFunction>,
    /// See [`frontend::Answer::Function`].
    identity: u64,
    /// The prototype as it was given.
    text: String,
    /// What a written function was compiled to.
    kernel: Option<Handle<CompiledKernel>>,
    /// The block of a written function, or the library of a borrowed one.
    from: Option<Value>,
}

wrapped!(CFunction, crate::known::c_function);

impl CFunction {
    #[inline]
    pub fn of(object: Value) -> Option<Handle<CFunction>> {
        Handle::of(object)
    }

    pub fn written(text: Value, site: Handle<Site>, scope: Scope, block: Option<Value>) -> Result<Value> {
        let mut captures = Captures::new(scope, site.nesting, &[]);
        captures.roots.keep(site.object());
        let block = block.map(|block| captures.roots.keep(block));
        let declaration = Declaration::at(&site, text)?;
        let kernel = Site::kernel(site, &Entry::Function(declaration.prototype.clone()), &mut captures)?;
        let (function, text) = (function_of(&kernel).clone(), declaration.text.clone());
        Ok(Handle::new(CFunction { function, identity: kernel.serial, text, kernel: Some(kernel), from: block })
            .object())
    }

    /// `library` is nil, a path, or a `Fiddle::Handle`.
    pub fn borrowed(text: String, library: Value) -> Result<Value> {
        let prototype = Arc::new(parse(&text)?);
        let Some(name) = &prototype.name else {
            return Err(errors::unsupported(format!("`{text}` names no function to look for")));
        };
        let function = carray_jit::CFunction::borrowed(find(name, library)?, prototype)
            .map_err(|error| errors::engine(error, &[]))?;
        let frontend::CFunction { prototype, implementation } = function.description();
        let types: Vec<_> =
            prototype.parameters.iter().map(|parameter| &parameter.ty).chain([&prototype.result]).collect();
        let pure = matches!(implementation, frontend::Implementation::Borrowed { pure: true });
        let identity = BuildHasherDefault::<DefaultHasher>::new().hash_one((types, pure)) | 1 << 63;
        Ok(Handle::new(CFunction { function: function.into(), identity, text, kernel: None, from: Some(library) })
            .object())
    }

    pub fn identity(&self) -> u64 {
        self.identity
    }

    pub fn description(&self) -> frontend::CFunction {
        self.function.description()
    }

    pub fn borrowed_address(&self) -> u64 {
        self.function.address().unwrap_or_default() as u64
    }

    pub fn exceptions(&self) -> &[(String, Value)] {
        self.kernel.as_deref().map_or(&[], |kernel| &kernel.exceptions)
    }

    fn trace(&self, mark: &mut dyn FnMut(Value)) {
        self.kernel.map(Handle::object).into_iter().chain(self.from).for_each(mark);
    }

    fn name(&self) -> Option<magnus::Symbol> {
        self.function.prototype().name.as_deref().map(|name| vm::ruby().to_symbol(name))
    }

    fn pointer(&self) -> Result<usize> {
        self.in_engine(|| self.function.pointer())
    }

    fn to_s(&self) -> String {
        match self.kernel {
            Some(kernel) => format!("{} at {}", self.function.prototype(), kernel.engine().origin().place),
            None => self.function.prototype().to_string(),
        }
    }

    fn c_source(&self) -> Result<Option<String>> {
        self.in_engine(|| self.function.c_source_as(&self.function.symbol()))
    }

    fn c_source_as(&self, symbol: Value) -> Result<String> {
        let symbol = String::try_convert(vm::call(symbol, id!("to_s"), &[])?)?;
        if !prototype::is_identifier(&symbol) || symbol.starts_with("carray_jit_") {
            return Err(errors::unsupported(format!(
                "{symbol:?} has to be a C identifier that does not start with `carray_jit_`"
            )));
        }
        let source = self.in_engine(|| self.function.c_source_as(&symbol))?;
        source.ok_or_else(|| errors::unsupported(format!("`{}` is borrowed, so it has no source", self.to_s())))
    }

    fn in_engine<T>(&self, work: impl FnOnce() -> std::result::Result<T, carray_jit::Error>) -> Result<T> {
        guarded(|| work().map_err(|error| errors::engine(error, self.exceptions())))
    }
}

fn function_of(kernel: &CompiledKernel) -> &Arc<carray_jit::CFunction> {
    match &kernel.code {
        Code::Function(function) => function,
        Code::Kernel(_) => unreachable!("the entry was a function's"),
    }
}

fn parse(text: &str) -> Result<Prototype> {
    Prototype::parse(text).map_err(|error| errors::unsupported(error.to_string()))
}

fn find(name: &str, library: Value) -> Result<usize> {
    let path = RString::from_value(library).map(|path| vm::with_bytes(path, <[u8]>::to_vec));
    if path.is_some() || library.is_nil() {
        // SAFETY: a library that the program names is trusted, as one that it requires is.
        return unsafe { carray_jit::find_symbol(path.as_deref(), name) }.map_err(|error| errors::engine(error, &[]));
    }
    let name = vm::ruby().str_new(name).as_value();
    usize::try_convert(vm::call(crate::known::jit(), id!("address_in"), &[library, name])?)
}

pub fn define(class: RClass) -> Result<()> {
    type Own = CFunction;
    fn call(own: Value, arguments: &[Value]) -> Result<Value> {
        let own = CFunction::of(own).expect("the class has no other instances");
        guarded(|| calling::call(&own.function, arguments, own.exceptions()))
    }
    class.define_method("call", method!(call, -1))?;
    class.define_method("[]", method!(call, -1))?;
    class.define_method("arity", method!(|own: &Own| own.function.prototype().parameters.len(), 0))?;
    class.define_method("block", method!(|own: &Own| own.kernel.and(own.from), 0))?;
    class.define_method("c_source", method!(Own::c_source, 0))?;
    class.define_method("c_source_as", method!(Own::c_source_as, 1))?;
    class.define_method("compiled?", method!(|own: &Own| own.kernel.is_some(), 0))?;
    class.define_method("name", method!(Own::name, 0))?;
    class.define_method("pointer", method!(Own::pointer, 0))?;
    class.define_method("prototype", method!(|own: &Own| own.text.clone(), 0))?;
    class.define_method("symbol", method!(|own: &Own| own.function.symbol(), 0))?;
    class.define_method("to_s", method!(Own::to_s, 0))?;
    watching::define(class)
}

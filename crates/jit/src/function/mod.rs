//! C functions: written ones, which can also be lent to C, and borrowed ones.

mod lend;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use carray_jit_frontend::{self as frontend, Implementation};
use carray_jit_ir::prototype::Prototype;
use carray_jit_ir::{Builder, Callee, Element, Function, Scalar, Value, Values};
pub use lend::{Hook, Watch};

use crate::cache::Key;
use crate::{Error, Host, Kernel, Options, Origin, Results, on_large_stack, symbols};

/// A function with a C prototype. Kernels inline a written one, and call a borrowed one at its address.
#[derive(Debug)]
pub struct CFunction {
    prototype: Arc<Prototype>,
    body: Body,
    /// Calls the body once.
    kernel: Kernel,
    /// What [`CFunction::pointer`] gave, or 0.
    lent: AtomicUsize,
}

#[derive(Debug)]
enum Body {
    Written(Arc<Function>),
    Borrowed { address: usize, pure: bool },
}

impl CFunction {
    /// A function whose arguments and results are the parts of the prototype's, as the frontend's `Entry::Function` makes.
    pub fn written(function: Arc<Function>, prototype: Arc<Prototype>, origin: Origin) -> Result<CFunction, Error> {
        let call =
            caller(&prototype, |b, arguments, results| b.call(Callee::Function(function.clone()), arguments, results));
        let kernel = Kernel::new(call, origin)?;
        Ok(CFunction { prototype, body: Body::Written(function), kernel, lent: AtomicUsize::new(0) })
    }

    /// Someone else's function, such as [`find_symbol`](crate::find_symbol) finds.
    pub fn borrowed(address: usize, prototype: Arc<Prototype>) -> Result<CFunction, Error> {
        let pure = prototype.names_pure_libm() && prototype.name.as_deref().and_then(symbols::in_libm) == Some(address);
        let kernel = Kernel::unlisted(caller(&prototype, |b, arguments, _| {
            let address = b.add_argument(Scalar::I64);
            b.call_foreign(prototype.signature(pure), address, arguments)
        }))?;
        Ok(CFunction { prototype, body: Body::Borrowed { address, pure }, kernel, lent: AtomicUsize::new(0) })
    }

    /// Its C type.
    pub fn prototype(&self) -> &Arc<Prototype> {
        &self.prototype
    }

    /// Where a borrowed function is.
    pub fn address(&self) -> Option<usize> {
        if let Body::Borrowed { address, .. } = self.body { Some(address) } else { None }
    }

    /// The kernel that [`CFunction::call`] runs, for its origin and its listings.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// What the frontend needs to compile a call of it.
    pub fn description(&self) -> frontend::CFunction {
        let implementation = match &self.body {
            Body::Written(function) => Implementation::Written(function.clone()),
            Body::Borrowed { pure, .. } => Implementation::Borrowed { pure: *pure },
        };
        frontend::CFunction { prototype: self.prototype.clone(), implementation }
    }

    /// A borrowed function's name, or for a written one `carray_jit_<name>_<digest>`.
    pub fn symbol(&self) -> String {
        let name = self.prototype.name.as_deref().unwrap_or("function");
        let Body::Written(function) = &self.body else { return name.into() };
        format!("carray_jit_{name}_{:.12}", Key::of(function).to_string())
    }

    /// A written function as C, under the name `symbol`, which has to be a C identifier.
    pub fn c_source_as(&self, symbol: &str) -> Result<Option<String>, Error> {
        let Body::Written(function) = &self.body else { return Ok(None) };
        on_large_stack(|| Some(self.kernel.origin().c_view(function, symbol, Some(&self.prototype))))
    }

    /// Calls it. There is a word for each argument (two for a complex one), with the value in its low bytes.
    ///
    /// # Safety
    /// As in C: pointers have to reach what the function touches, and a borrowed function has to have its prototype.
    pub unsafe fn call(&self, words: &[u64], host: &dyn Host) -> Result<Results, Error> {
        let with_address: Option<smallvec::SmallVec<[u64; 8]>> =
            self.address().map(|address| words.iter().copied().chain([address as u64]).collect());
        let arguments = with_address.as_deref().unwrap_or(words);
        // SAFETY: there are no operands, and the caller answers for the rest.
        unsafe { self.kernel.run_raw(arguments, &[], Options::current(), host) }
    }
}

fn parts(elements: impl IntoIterator<Item = Element>) -> Vec<Scalar> {
    elements.into_iter().flat_map(|element| std::iter::repeat_n(element.scalar(), element.parts())).collect()
}

/// A function that takes the prototype's arguments, and returns what `call` makes of them and of the types of the results.
fn caller(prototype: &Prototype, call: impl FnOnce(&mut Builder, &[Value], &[Scalar]) -> Values) -> Function {
    let signature = prototype.signature(false);
    let mut b = Builder::new(prototype.name.as_deref().unwrap_or("function"));
    let arguments: Vec<_> = parts(signature.parameters).into_iter().map(|scalar| b.add_argument(scalar)).collect();
    let results = parts(signature.result);
    let values = call(&mut b, &arguments, &results);
    b.jump(Function::RETURN, &values);
    b.finish(&results)
}

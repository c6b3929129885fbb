//! One block in a program, with the kernels that it has been compiled to.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use carray_jit::frontend::{Definition, Entry};
use magnus::encoding::EncodingCapable;
use magnus::{RArray, RString, Value, prelude::*};

use crate::c_function::Declaration;
use crate::captures::{self, Captures, Nesting, Scope};
use crate::compiled_kernel::CompiledKernel;
use crate::registry::{Key, Registry};
use crate::vm::{self, Handle, Id, Result, id, wrapped};
use crate::{errors, known};

/// The most kernels that one block keeps. Past it, the one used longest ago goes.
const MOST_KERNELS: usize = 64;

pub struct Site {
    pub nesting: Nesting,
    /// The block's instructions, whose address is the site's key.
    code: Option<Value>,
    /// Read once, so that a block keeps running after its file has changed.
    definition: OnceCell<Definition>,
    /// The most recently used first. It is never borrowed across a call into Ruby.
    kernels: RefCell<Vec<Handle<CompiledKernel>>>,
    /// The prototype that the block was last given, if it is a function.
    pub declaration: RefCell<Option<Arc<Declaration>>>,
}

wrapped!(Site, known::handle);

impl Site {
    #[inline]
    pub fn of_block(block: Value) -> Result<Handle<Site>> {
        let Some(code) = captures::instructions(block)? else {
            return Err(errors::unsupported(format!(
                "{} is not written in Ruby, so it has no text to compile",
                block.inspect()
            )));
        };
        Registry::current().site(Key::Code(vm::address(code)), || {
            Ok(Site::new(Nesting::at(vm::call(block, id!("binding"), &[])?)?, Some(code), OnceCell::new()))
        })
    }

    pub fn of_text(text: RString, binding: Value) -> Result<Handle<Site>> {
        let locals = RArray::try_convert(vm::call(binding, id!("local_variables"), &[])?)?;
        let mut key = (locals.len() as u64).to_ne_bytes().to_vec();
        for position in 0..locals.len() {
            key.extend(Id::of_symbol(vm::item(locals, position))?.to_bytes());
        }
        key.extend(magnus::encoding::RbEncoding::from(text.enc_get()).name().bytes().chain([0]));
        vm::with_bytes(text, |bytes| key.extend_from_slice(bytes));
        Registry::current().site(Key::Text(key), || {
            let definition = captures::parse_text(text, locals)?;
            Ok(Site::new(Nesting::at(binding)?, None, definition.into()))
        })
    }

    fn new(nesting: Nesting, code: Option<Value>, definition: OnceCell<Definition>) -> Handle<Site> {
        let site = Handle::new(Site {
            nesting,
            code,
            definition,
            kernels: RefCell::default(),
            declaration: RefCell::default(),
        });
        // Until the site is wrapped, only the stack holds these.
        std::hint::black_box((nesting, code));
        site
    }

    /// The kernel that applies to this call, which is compiled if there is none. `captures` is left with its answers.
    #[inline]
    pub fn kernel(site: Handle<Site>, entry: &Entry, captures: &mut Captures) -> Result<Handle<CompiledKernel>> {
        captures.roots.keep(site.object());
        let nth = |position| site.kernels.borrow().get(position).copied();
        let mut position = 0;
        while let Some(kernel) = nth(position) {
            if kernel.entry == *entry {
                captures.roots.keep(kernel.object());
                if captures.replay(&kernel.steps)? {
                    site.kernels.borrow_mut().get_mut(..=position).unwrap_or_default().rotate_right(position.min(1));
                    return Ok(kernel);
                }
            }
            position += 1;
        }
        Site::compile(site, entry, captures)
    }

    #[cold]
    fn compile(site: Handle<Site>, entry: &Entry, captures: &mut Captures) -> Result<Handle<CompiledKernel>> {
        if let (None, Scope::Block(block)) = (site.definition.get(), captures.scope) {
            let definition = captures::definition(block)?;
            site.definition.get_or_init(|| definition);
        }
        let kernel = CompiledKernel::compile(site, entry, captures)?;
        captures.roots.keep(kernel.object());
        if site.kernel_count() > 0 {
            Registry::current().make_room();
        }
        let mut kernels = site.kernels.borrow_mut();
        kernels.truncate(MOST_KERNELS - 1);
        kernels.insert(0, kernel);
        Ok(kernel)
    }

    pub fn definition(&self) -> &Definition {
        self.definition.get().expect("a site is read before its first kernel is compiled")
    }

    pub fn kernel_count(&self) -> usize {
        self.kernels.borrow().len()
    }

    fn trace(&self, mark: &mut dyn FnMut(Value)) {
        let provided = self.declaration.borrow().as_ref().and_then(|declaration| declaration.provided());
        let own = self.nesting.objects().chain(self.code).chain(provided);
        own.chain(self.kernels.borrow().iter().map(|kernel| kernel.object())).for_each(mark);
    }
}

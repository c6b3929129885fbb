//! `CArray::JIT::CompiledKernel`: a block, compiled for one kind of call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use carray_jit::frontend::{
    self, Answer, Argument, ArrayId, Contraction, Entry, NewArray, Question, Ref, Supply, Variable,
};
use carray_jit::{Kernel, Origin};
use magnus::{RClass, RHash, RString, Value, method, prelude::*};

use crate::call::{Call, Extent};
use crate::captures::{self, Captures, Compiled, Scope, Step};
use crate::errors::{self, guarded};
use crate::site::Site;
use crate::vm::{self, Handle, Result, wrapped};

/// About what a kernel's IR and code take, which the collector cannot see.
const TYPICAL_BYTES: isize = 32 << 10;

static SERIALS: AtomicU64 = AtomicU64::new(0);

pub struct CompiledKernel {
    pub entry: Entry,
    pub steps: Vec<Step>,
    pub arguments: Vec<Argument>,
    pub supplies: Vec<Supply>,
    pub variables: Vec<Variable>,
    pub result: Option<NewArray>,
    pub masked: bool,
    pub contraction: Option<Contraction>,
    pub exceptions: Vec<(String, Value)>,
    pub code: Code,
    /// No other kernel has it.
    pub serial: u64,
    rank: usize,
    site: Handle<Site>,
    held: Vec<Value>,
}

pub enum Code {
    Kernel(Box<Kernel>),
    Function(Arc<carray_jit::CFunction>),
}

wrapped!(CompiledKernel, crate::known::compiled_kernel);

impl CompiledKernel {
    pub fn compile(site: Handle<Site>, entry: &Entry, captures: &mut Captures) -> Result<Handle<CompiledKernel>> {
        let definition = site.definition();
        let Compiled { kernel, steps, held, exceptions } = captures::compile(definition, entry, captures)?;
        let (position, rank) = (definition.position(), rank(entry, &kernel));
        let source = String::from_utf8_lossy(definition.text()).into_owned();
        let origin = Origin { place: format!("{}:{}", position.file, position.line), source };
        let frontend::Kernel {
            function, arguments, operands: supplies, variables, result, masked, contraction, ..
        } = kernel;
        let code = match entry {
            Entry::Function(prototype) | Entry::Call(prototype) => {
                carray_jit::CFunction::written(function.into(), prototype.clone(), origin)
                    .map(|written| Code::Function(written.into()))
            }
            _ => Kernel::new(function, origin).map(|kernel| Code::Kernel(kernel.into())),
        };
        let (code, entry) = (code.map_err(|error| errors::engine(error, &[]))?, entry.clone());
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        vm::note_memory(TYPICAL_BYTES);
        Ok(Handle::new(CompiledKernel {
            entry,
            steps,
            arguments,
            supplies,
            variables,
            result,
            masked,
            contraction,
            exceptions,
            code,
            serial,
            rank,
            site,
            held,
        }))
    }

    #[inline]
    pub fn engine(&self) -> &Kernel {
        match &self.code {
            Code::Kernel(kernel) => kernel,
            Code::Function(function) => function.kernel(),
        }
    }

    /// Each operand's name in the block, and what it is.
    #[inline]
    pub fn supplies(&self) -> impl Iterator<Item = (&str, &Supply)> {
        self.engine().function().operands.iter().map(|operand| operand.name.as_str()).zip(&self.supplies)
    }

    /// The captured arrays that an element-wise pass walks.
    pub fn walked(&self) -> impl Iterator<Item = Ref> {
        walked(&self.engine().function().operands, &self.supplies)
    }

    fn trace(&self, mark: &mut dyn FnMut(Value)) {
        let exceptions = self.exceptions.iter().map(|&(_, class)| class);
        self.held.iter().copied().chain(exceptions).chain([self.site.object()]).for_each(mark);
    }

    fn source(&self) -> Result<RString> {
        vm::string(self.site.definition().text(), self.site.definition().encoding())
    }

    fn inspect(&self) -> String {
        format!("#<CArray::JIT::CompiledKernel {}>", self.engine().origin().place)
    }

    /// A listing of the form that ran last.
    fn listing(&self, list: fn(&Kernel) -> std::result::Result<String, carray_jit::Error>) -> Result<String> {
        guarded(|| list(self.engine()).map_err(|error| errors::engine(error, &[])))
    }

    /// `call(*extents, **names)`: runs the block again, with its variables taken from the keywords.
    fn call(&self, arguments: &[Value]) -> Result<RHash> {
        let (extents, names) = match arguments.split_last() {
            Some((&names, extents)) if vm::keywords_given() => {
                (extents, RHash::try_convert(names.funcall("dup", ())?)?)
            }
            _ => (arguments, vm::ruby().hash_new()),
        };
        let extents = Extent::all(extents)?;
        let entry = match self.entry {
            Entry::For { reassociate, .. } => {
                Entry::For { steps: extents.iter().map(|extent| extent.kind()).collect(), reassociate }
            }
            _ if extents.is_empty() => self.entry.clone(),
            _ => return Err(errors::argument("only a kernel of `jit_for` takes extents")),
        };
        Call { site: self.site, scope: Scope::Named(names), entry, given: &[], extents: &extents }.run()?;
        Ok(names)
    }
}

fn walked<'a>(operands: &'a [carray_jit::ir::Operand], supplies: &'a [Supply]) -> impl Iterator<Item = Ref> + 'a {
    operands.iter().zip(supplies).filter_map(|(operand, supply)| match *supply {
        Supply::Cells { array: ArrayId::Found(found), .. } | Supply::Mask { array: ArrayId::Found(found), .. }
            if operand.walked =>
        {
            Some(found)
        }
        _ => None,
    })
}

/// The number of loop axes.
fn rank(entry: &Entry, kernel: &frontend::Kernel) -> usize {
    let rank_of =
        |(_, answer): &(Question, Answer)| if let Answer::Array { rank, .. } = *answer { rank.into() } else { 0 };
    match (entry, &kernel.contraction) {
        (Entry::For { steps, .. }, _) => steps.len(),
        (_, Some(contraction)) => contraction.free.len().max(1),
        _ => walked(&kernel.function.operands, &kernel.operands)
            .map(|found| rank_of(&kernel.questions[found.index()]))
            .fold(1, usize::max),
    }
}

pub fn define(class: RClass) -> Result<()> {
    type Own = CompiledKernel;
    class.define_method("source", method!(Own::source, 0))?;
    class.define_method("rank", method!(|own: &Own| own.rank, 0))?;
    class.define_method("compiled", method!(|own: &Own| own.engine().is_compiled(), 0))?;
    class.define_method("c_source", method!(|own: &Own| own.listing(Kernel::c_source), 0))?;
    class.define_method("ir", method!(|own: &Own| own.listing(Kernel::ir), 0))?;
    class.define_method("asm", method!(|own: &Own| own.listing(Kernel::asm), 0))?;
    class.define_method("explain", method!(|own: &Own| own.listing(Kernel::explain), 0))?;
    class.define_method("inspect", method!(Own::inspect, 0))?;
    class.define_method("call", method!(|own: &Own, arguments: &[Value]| guarded(|| own.call(arguments)), -1))
}

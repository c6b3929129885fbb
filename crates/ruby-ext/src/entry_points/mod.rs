//! The `jit_` methods of CArray. Each reads its arguments into an [`Entry`], and makes a [`Call`] of it.

mod arguments;

use arguments::Arguments;
use carray_jit::frontend::{Border, Entry, Name, StencilOutput};
use magnus::{RClass, RModule, Symbol, Value, block::Proc, function, method, prelude::*};
use smallvec::SmallVec;

use crate::arrays::element_named;
use crate::c_function::{self, CFunction};
use crate::call::{self, Call, Extent};
use crate::captures::{self, Captures, Scope};
use crate::errors::{self, guarded};
use crate::settings;
use crate::site::Site;
use crate::vm::{self, Result, id};

const ANY: std::ops::RangeInclusive<usize> = 0..=usize::MAX;
/// The arrays of one stencil.
const MOST_WINDOWS: usize = 250;

impl<const N: usize> Arguments<'_, N> {
    #[inline]
    fn run(&self, entry: Entry, given: &[Value], extents: &[Extent]) -> Result<Value> {
        Call { site: self.site, scope: self.scope, entry, given, extents }.run()
    }
}

fn jit_for(_: Value, all: &[Value]) -> Result<Value> {
    let arguments = Arguments::read(all, ANY, [id!("reassociate")])?;
    let extents = Extent::all(arguments.positional)?;
    let steps = extents.iter().map(|extent| extent.kind()).collect();
    arguments.run(Entry::For { steps, reassociate: settings::reassociate(arguments.keywords[0]) }, &[], &extents)
}

fn jit_init(array: Value, all: &[Value]) -> Result<Value> {
    let arguments = Arguments::read(all, 0..=0, [id!("reassociate")])?;
    arguments.run(Entry::Init { reassociate: settings::reassociate(arguments.keywords[0]) }, &[array], &[])?;
    Ok(array)
}

fn jit_each(_: Value, all: &[Value]) -> Result<Value> {
    Arguments::read(all, 0..=0, [])?.run(Entry::Each, &[], &[])
}

fn jit_map(_: Value, all: &[Value]) -> Result<Value> {
    Arguments::read(all, 0..=0, [])?.run(Entry::Map, &[], &[])
}

fn jit_stencil(_: Value, all: &[Value]) -> Result<Value> {
    let arguments = Arguments::read(all, ANY, [id!("border"), id!("type"), id!("into")])?;
    let ([border, element, into], windows) = (arguments.keywords, arguments.positional.len());
    if !(1..=MOST_WINDOWS).contains(&windows) {
        return Err(errors::unsupported(format!(
            "`jit_stencil` takes the arrays that its windows show: 1 to {MOST_WINDOWS} of them"
        )));
    }
    let output = match (element, into) {
        (None, None) => StencilOutput::Inferred,
        (Some(name), None) => StencilOutput::Typed(element_named(name)?),
        (None, Some(_)) => StencilOutput::Into,
        (Some(_), Some(_)) => {
            return Err(errors::unsupported("`type:` does not go with `into:`, whose array has a type already"));
        }
    };
    let entry =
        Entry::Stencil { windows: windows as u8, border: border.map_or(Ok(Border::Mask), border_named)?, output };
    let given: SmallVec<[Value; 4]> = arguments.positional.iter().copied().chain(into).collect();
    arguments.run(entry, &given, &[]).map(|made| into.unwrap_or(made))
}

fn border_named(name: Value) -> Result<Border> {
    use Border::*;
    let borders =
        [(id!("mask"), Mask), (id!("skip"), Skip), (id!("zero"), Zero), (id!("clamp"), Clamp), (id!("wrap"), Wrap)];
    let found = borders.into_iter().find_map(|(id, border)| vm::same(id.symbol(), name).then_some(border));
    found.ok_or_else(|| {
        errors::unsupported(format!("{} is no border; use :mask, :skip, :zero, :clamp or :wrap", name.inspect()))
    })
}

fn jit_contract(_: Value, all: &[Value]) -> Result<Value> {
    let arguments = Arguments::read(all, ANY, [id!("reassociate")])?;
    let entry = Entry::Contract {
        axes: axes(arguments.positional)?,
        reassociate: settings::reassociate(arguments.keywords[0]),
    };
    arguments.run(entry, &[], &[])
}

fn axes(names: &[Value]) -> Result<Vec<Name>> {
    let wrong = |name: Value| {
        errors::unsupported(format!("the axes of a contraction are Symbols, and {} is not", name.inspect()))
    };
    names.iter().map(|&name| captures::name(Symbol::from_value(name).ok_or_else(|| wrong(name))?)).collect()
}

fn contraction_of(_: Value, all: &[Value]) -> Result<Value> {
    let (&block, names) = all.split_first().ok_or_else(|| errors::wrong_count(0, 1))?;
    let block = Proc::try_convert(block)?.as_value();
    let (site, entry) = (Site::of_block(block)?, Entry::Contract { axes: axes(names)?, reassociate: false });
    let mut captures = Captures::new(Scope::Block(block), site.nesting, &[]);
    let kernel = Site::kernel(site, &entry, &mut captures)?;
    call::describe_contraction(&kernel, &captures)
}

fn jit_function(_: Value, all: &[Value]) -> Result<Value> {
    let Arguments { positional, block, site, scope, .. } = Arguments::read(all, 1..=1, [])?;
    CFunction::written(positional[0], site, scope, block)
}

fn jit_call(_: Value, all: &[Value]) -> Result<Value> {
    let Arguments { positional, block, site, scope, .. } = Arguments::read(all, 1..=1, [])?;
    c_function::call_site(positional[0], site, scope, block)
}

pub fn define(array: RClass, jit: RModule) -> Result<()> {
    macro_rules! entry {
        ($name:ident) => {
            method!(|receiver: Value, all: &[Value]| guarded(|| $name(receiver, all)), -1)
        };
    }
    array.define_singleton_method("jit_for", entry!(jit_for))?;
    array.define_singleton_method("jit_each", entry!(jit_each))?;
    array.define_singleton_method("jit_map", entry!(jit_map))?;
    array.define_singleton_method("jit_stencil", entry!(jit_stencil))?;
    array.define_singleton_method("jit_contract", entry!(jit_contract))?;
    array.define_singleton_method("jit_function", entry!(jit_function))?;
    array.define_singleton_method("jit_call", entry!(jit_call))?;
    array.define_method("jit_init", entry!(jit_init))?;
    jit.define_singleton_method("contraction_of", entry!(contraction_of))?;

    jit.singleton_class()?.define_private_method(
        "borrow",
        function!(|prototype, library| guarded(|| CFunction::borrowed(prototype, library)), 2),
    )
}

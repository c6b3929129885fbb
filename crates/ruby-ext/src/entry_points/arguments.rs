//! The arguments that every entry point shares.

use magnus::{RHash, RString, Value, prelude::*};

use crate::captures::Scope;
use crate::errors;
use crate::site::Site;
use crate::vm::{self, Handle, Id, Result, id};

/// A call of an entry point. A keyword given as nil counts as not given.
pub struct Arguments<'a, const N: usize> {
    pub positional: &'a [Value],
    /// The entry point's own keywords.
    pub keywords: [Option<Value>; N],
    pub block: Option<Value>,
    pub site: Handle<Site>,
    pub scope: Scope,
}

impl<'a, const N: usize> Arguments<'a, N> {
    /// `counts` is how many positional arguments there may be.
    #[inline]
    pub fn read(all: &'a [Value], counts: std::ops::RangeInclusive<usize>, names: [Id; N]) -> Result<Self> {
        let (positional, hash) = match all.split_last() {
            Some((&last, rest)) if vm::keywords_given() => (rest, RHash::from_value(last)),
            _ => (all, None),
        };
        if !counts.contains(&positional.len()) {
            return Err(errors::wrong_count(positional.len(), *counts.end()));
        }
        let (mut keywords, mut text, mut binding) = ([None; N], None, None);
        if let Some(hash) = hash {
            let slots = names
                .into_iter()
                .zip(&mut keywords)
                .chain([(id!("source"), &mut text), (id!("binding"), &mut binding)]);
            take(hash, &mut slots.collect::<smallvec::SmallVec<[_; 5]>>())?;
        }
        let block = vm::block()?;
        let (site, scope) = match (text, binding, block) {
            (None, None, Some(block)) => (Site::of_block(block)?, Scope::Block(block)),
            _ => given_as_text(text, binding, block)?,
        };
        Ok(Arguments { positional, keywords, block, site, scope })
    }
}

fn take(hash: RHash, slots: &mut [(Id, &mut Option<Value>)]) -> Result<()> {
    hash.foreach(|key: Value, value: Value| {
        let slot = slots.iter_mut().find(|(name, _)| vm::same(name.symbol(), key));
        *slot.ok_or_else(|| errors::argument(format!("unknown keyword: {}", key.inspect())))?.1 = vm::present(value);
        Ok(magnus::r_hash::ForEach::Continue)
    })
}

fn given_as_text(text: Option<Value>, binding: Option<Value>, block: Option<Value>) -> Result<(Handle<Site>, Scope)> {
    let Some(text) = text else {
        return Err(errors::unsupported(match block {
            Some(_) => "`binding:` goes with `source:`; a block has a binding of its own",
            None => "there is nothing to compile: give a block, or its text as `source:`",
        }));
    };
    let binding = match (binding, block) {
        (Some(binding), _) if vm::is_a(binding, vm::ruby().class_binding()) => binding,
        (Some(other), _) => {
            return Err(errors::wrong_type(format!("`binding:` takes a Binding, and got {}", other.class())));
        }
        (None, Some(block)) => vm::call(block, id!("binding"), &[])?,
        (None, None) => vm::call(crate::known::jit(), id!("empty_binding"), &[])?,
    };
    Ok((Site::of_text(RString::try_convert(text)?, binding)?, Scope::Binding(binding)))
}

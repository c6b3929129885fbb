//! What a contraction needs beyond other kernels: its overlap rule, the way to GEMM, and `contraction_of`.

use carray_jit::frontend::{ArrayId, Contraction, Datum, Entry, Index, Name, Scale, Supply};
use carray_jit::{Factor, Host, Options, try_contract};
use magnus::{Value, prelude::*};
use smallvec::SmallVec;

use super::frame::Frame;
use crate::arrays::Arrays;
use crate::captures::Captures;
use crate::compiled_kernel::CompiledKernel;
use crate::vm::{self, Id, Result, id};
use crate::{errors, numbers};

/// Fewer multiply-adds than this are always the serial loop.
const LEAST_REGROUPED: usize = 4096;

#[inline]
pub fn refuse_overlap(frame: &Frame, captures: &Captures) -> Result<()> {
    let Some(target) = frame.kernel.contraction.as_ref().and_then(|contraction| contraction.target) else {
        return Ok(());
    };
    let reach = captures.arrays[captures.array(target)].reach()?;
    for (name, supply) in frame.kernel.supplies() {
        if let Supply::Cells { array: ArrayId::Found(array), written: false } | Supply::Packed { array, .. } = *supply
            && captures.arrays[captures.array(array)].reach()?.overlaps(&reach)
        {
            return Err(errors::unsupported(format!(
                "the contraction's target overlaps `{name}`; assign to another array, or write the recurrence with `jit_for`"
            )));
        }
    }
    Ok(())
}

/// A summand that the engine may regroup. Arrays are positions among the call's; the last is the target.
pub struct Product {
    factors: Vec<(usize, Vec<usize>)>,
    scale: Vec<Datum>,
}

impl Product {
    pub fn of(kernel: &CompiledKernel, captures: &Captures, result: Option<usize>) -> Result<Option<Box<Product>>> {
        let (Entry::Contract { reassociate: true, .. }, false, Some(contraction)) =
            (&kernel.entry, kernel.masked, &kernel.contraction)
        else {
            return Ok(None);
        };
        let Contraction { free, summed, target, target_indices: Some(target_indices), product: Some(product) } =
            contraction
        else {
            return Ok(None);
        };
        let indices = || free.iter().chain(summed);
        let length = |index: &Index| {
            let lengths = &captures.arrays[captures.array(index.axes[0].array)].cells.lengths;
            *lengths.get(usize::from(index.axes[0].axis)).unwrap_or(&1)
        };
        let Some(target) = target.map(|target| captures.array(target)).or(result) else { return Ok(None) };
        if indices().map(length).fold(1, usize::saturating_mul) < LEAST_REGROUPED {
            return Ok(None);
        }
        let numbered =
            |names: &[Name]| names.iter().filter_map(|name| indices().position(|index| index.name == *name)).collect();
        let terms = product.terms.iter().map(|term| (captures.array(term.array), numbered(&term.indices)));
        let scale = product.scale.iter().map(|number| match *number {
            Scale::Literal(datum) => Ok(datum),
            Scale::Captured(found) => captures.datum(found),
        });
        let factors = terms.chain([(target, numbered(target_indices))]).collect();
        Ok(Some(Box::new(Product { factors, scale: scale.collect::<Result<_>>()? })))
    }

    /// Answers false, having written nothing, if the engine would rather the kernel ran.
    ///
    /// # Safety
    /// The arrays must be lent, and the target writable and apart from the rest.
    pub unsafe fn try_run(
        &self,
        arrays: &Arrays,
        options: Options,
        host: &dyn Host,
    ) -> std::result::Result<bool, carray_jit::Error> {
        let factors: SmallVec<[_; 4]> =
            self.factors.iter().map(|(array, indices)| Factor { array: arrays[*array].raw(), indices }).collect();
        let (target, terms) = factors.split_last().expect("there is a target");
        // SAFETY: the caller's promise.
        unsafe { try_contract(terms, &self.scale, target, options, host) }
    }
}

/// What `contraction_of` answers for a kernel: a Hash, or nil if it is not just a product.
pub fn describe(kernel: &CompiledKernel, captures: &Captures) -> Result<Value> {
    let ruby = vm::ruby();
    let Some(Contraction { free, summed, target: None, product: Some(product), .. }) = &kernel.contraction else {
        return Ok(ruby.qnil().as_value());
    };
    let symbols = |names: &mut dyn Iterator<Item = &Name>| {
        ruby.ary_try_from_iter(names.map(|name| Id::intern(name.bytes(), name.encoding()).map(Id::symbol)))
    };
    let terms = product.terms.iter().map(|term| Ok((captures.object(term.array), symbols(&mut term.indices.iter())?)));
    let mut scale = numbers::object(Datum::Integer(1));
    for number in &product.scale {
        let number = match *number {
            Scale::Literal(datum) => numbers::object(datum),
            Scale::Captured(found) => captures.object(found),
        };
        scale = vm::call(scale, id!("*"), &[number])?;
    }
    let description = ruby.hash_new();
    description.aset(id!("terms").symbol(), ruby.ary_try_from_iter::<_, _, magnus::Error>(terms)?)?;
    description.aset(id!("free").symbol(), symbols(&mut free.iter().map(|index| &index.name))?)?;
    description.aset(id!("summed").symbol(), symbols(&mut summed.iter().map(|index| &index.name))?)?;
    description.aset(id!("scale").symbol(), scale)?;
    Ok(description.as_value())
}

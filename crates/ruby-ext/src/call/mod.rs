//! One call of a block: finds its kernel, gathers the operands, runs it, and hands back what it changed.

mod contraction;
mod extents;
mod frame;
mod moving;

use carray_jit::broadcast;
use carray_jit::frontend::{ArrayId, Entry, NewArray, Shape, Supply};
pub use contraction::describe as describe_contraction;
pub use extents::Extent;
use frame::Frame;
use magnus::{Value, prelude::*};

use crate::arrays::{Array, Lengths};
use crate::captures::{Captures, Scope};
use crate::compiled_kernel::CompiledKernel;
use crate::errors;
use crate::site::Site;
use crate::vm::{Handle, Result};

pub struct Call<'a> {
    pub site: Handle<Site>,
    pub scope: Scope,
    pub entry: Entry,
    pub given: &'a [Value],
    pub extents: &'a [Extent],
}

impl Call<'_> {
    /// Answers the new array if the kernel makes one, and otherwise the CompiledKernel.
    pub fn run(&self) -> Result<Value> {
        let mut captures = Captures::new(self.scope, self.site.nesting, self.given);
        let mut kernel = Site::kernel(self.site, &self.entry, &mut captures)?;
        check_targets(&kernel, &captures)?;
        // A new mask belongs to a root, so other operands may gain it too, and another kernel is then the one to run.
        if kernel.masked && self.give_masks(&kernel, &mut captures)? {
            captures.reset();
            kernel = Site::kernel(self.site, &self.entry, &mut captures)?;
            check_targets(&kernel, &captures)?;
            if maskless_targets(&kernel, &captures).next().is_some() {
                return Err(errors::unsupported("an array that is written needs a mask, and did not take one"));
            }
        }
        let result = make_result(&kernel, &mut captures)?;
        let frame = Frame::new(&kernel, &mut captures, self.extents, result)?;
        let outcome = moving::run(&frame, &mut captures);
        frame.assign_variables(&mut captures).and(outcome)?;
        Ok(result.map_or(kernel.object(), |result| captures.arrays[result].object))
    }

    /// Answers whether any array was given a mask. That is a write, so what can be refused is refused first.
    fn give_masks(&self, kernel: &CompiledKernel, captures: &mut Captures) -> Result<bool> {
        let Some(targets) = Some(maskless_targets(kernel, captures).collect::<Vec<_>>()).filter(|all| !all.is_empty())
        else {
            return Ok(false);
        };
        if let Some(&(name, _)) = targets.iter().find(|&&(_, array)| !captures.arrays[array].is_carray()) {
            return Err(errors::unsupported(format!(
                "`{name}` is no CArray, so it cannot take the mask that it needs"
            )));
        }
        let result = kernel.result.as_ref().map(|_| make_result(kernel, captures)).transpose()?.flatten();
        moving::rehearse(&Frame::new(kernel, captures, self.extents, result)?, captures)?;
        targets.iter().try_for_each(|&(_, array)| captures.arrays[array].give_mask())?;
        Ok(true)
    }
}

#[inline]
fn check_targets(kernel: &CompiledKernel, captures: &Captures) -> Result<()> {
    for (name, supply) in kernel.supplies() {
        match *supply {
            Supply::Cells { array: ArrayId::Found(array), written: true } | Supply::Packed { array, written: true }
                if captures.arrays[captures.array(array)].read_only =>
            {
                return Err(errors::read_only(name));
            }
            Supply::Variable(place, _) => {
                captures.holder(&kernel.steps[place.index()]).map_or(Ok(()), |holder| holder.check_frozen())?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The name and position of each array in place whose mask is written, and that has none.
fn maskless_targets<'a>(kernel: &'a CompiledKernel, captures: &Captures) -> impl Iterator<Item = (&'a str, usize)> {
    let targets = kernel.supplies().filter_map(|(name, supply)| match *supply {
        Supply::Mask { array: ArrayId::Found(array), written: true } => Some((name, captures.array(array))),
        _ => None,
    });
    targets.filter(|&(_, array)| captures.arrays[array].lacks_mask())
}

/// Adds the kernel's new array, if it has one, to the call's arrays.
#[inline]
fn make_result(kernel: &CompiledKernel, captures: &mut Captures) -> Result<Option<usize>> {
    let Some(NewArray { element, shape, zeroed }) = &kernel.result else { return Ok(None) };
    let lengths_of = |found| &captures.arrays[captures.array(found)].cells.lengths;
    let mut lengths: Lengths = match shape {
        Shape::Axes(axes) => {
            axes.iter().map(|at| *lengths_of(at.array).get(usize::from(at.axis)).unwrap_or(&1)).collect()
        }
        Shape::Broadcast => {
            let shape = broadcast(kernel.walked().map(|found| &lengths_of(found)[..]));
            Lengths::from_slice(&shape.map_err(|error| errors::engine(error, &[]))?)
        }
    };
    if lengths.is_empty() {
        lengths.push(1);
    }
    let masked = kernel.supplies.iter().any(|supply| matches!(supply, Supply::Mask { array: ArrayId::Result, .. }));
    let result = Array::make(*element, &lengths, *zeroed, masked)?;
    captures.roots.keep(result.object);
    Ok(Some(captures.arrays.push(result)))
}

//! Decides which of a call's arrays are moved, and how much of each at a time.

use std::ops::Range;

use carray_jit::broadcast;
use carray_jit::frontend::{Entry, Supply};

use super::contraction;
use super::frame::{Frame, Source};
use crate::arrays::{Arrays, Usage, is_chunked};
use crate::captures::Captures;
use crate::errors;
use crate::vm::Result;

#[inline]
pub fn run(frame: &Frame, captures: &mut Captures) -> Result<()> {
    contraction::refuse_overlap(frame, captures)?;
    let arrays = &mut captures.arrays;
    if !frame.sources.iter().any(|source| is_moved(source, arrays)) {
        return frame.run(arrays);
    }
    let usages = usages(frame, arrays)?;
    let Some(shape) = chunked_shape(frame, arrays, &usages)? else {
        return arrays.transfer(&usages, |arrays| frame.run(arrays));
    };
    let (walked, others): (Vec<_>, _) = usages.into_iter().partition(|usage| is_walked(frame, usage));
    arrays.transfer(&others, |arrays| arrays.transfer_chunks(&walked, &shape, |arrays| frame.run(arrays)))
}

/// Makes the refusals that need no cell, and runs nothing.
pub fn rehearse(frame: &Frame, captures: &Captures) -> Result<()> {
    contraction::refuse_overlap(frame, captures)?;
    let usages = usages(frame, &captures.arrays)?;
    let shape = walked_shape(frame, &captures.arrays, &usages)?;
    match usages.iter().find(|usage| is_stretched_target(frame, &captures.arrays, usage, &shape)) {
        Some(usage) => Err(errors::unsupported(format!("`{}` is written, and is smaller than {shape:?}", usage.name))),
        None => Ok(()),
    }
}

#[inline]
fn is_moved(source: &Source, arrays: &Arrays) -> bool {
    match *source {
        Source::Cells { array, .. } | Source::Mask { array, .. } => !arrays[array].is_in_place(),
        Source::Flat { array, .. } => !arrays[array].is_in_place() || !arrays[array].cells.is_row_major(),
        Source::Table(_) | Source::Variable { .. } => false,
    }
}

/// The positions of the operands that an array supplies.
fn operands_of(frame: &Frame, wanted: usize) -> impl Iterator<Item = usize> + Clone {
    (0..frame.sources.len()).filter(move |&operand| match frame.sources[operand] {
        Source::Cells { array, .. } | Source::Mask { array, .. } | Source::Flat { array, .. } => array == wanted,
        Source::Table(_) | Source::Variable { .. } => false,
    })
}

fn usages<'k>(frame: &Frame<'k>, arrays: &Arrays) -> Result<Vec<Usage<'k>>> {
    let footprint = frame.kernel.engine().footprint(&frame.arguments, &frame.operands(arrays));
    let footprint = footprint.map_err(|error| errors::engine(error, &[]))?;
    let usages: Vec<_> = (0..arrays.iter().len()).filter_map(|array| usage(frame, arrays, array, &footprint)).collect();
    if let Some(foreign) = usages.iter().find(|usage| usage.moved && !arrays[usage.array].is_carray()) {
        return Err(errors::not_contiguous(foreign.name));
    }
    if matches!(frame.kernel.entry, Entry::For { .. } | Entry::Init { .. }) {
        arrays.refuse_hidden_overlap(&usages)?;
    }
    Ok(usages)
}

fn usage<'k>(frame: &Frame<'k>, arrays: &Arrays, array: usize, footprint: &[Vec<Range<usize>>]) -> Option<Usage<'k>> {
    let operands = operands_of(frame, array);
    let name = &frame.kernel.engine().function().operands[operands.clone().next()?].name;
    let mut usage = Usage { array, name, ..Usage::default() };
    let (mut cells, mut masks, mut flat) = (0, 0, false);
    for operand in operands.clone() {
        usage.moved |= is_moved(&frame.sources[operand], arrays);
        match frame.kernel.supplies[operand] {
            Supply::Mask { written, .. } => {
                (masks, usage.purpose.masked) = (masks + 1, usage.purpose.masked || written)
            }
            Supply::Cells { written, .. } => {
                (cells, usage.purpose.written) = (cells + 1, usage.purpose.written || written)
            }
            Supply::Packed { written, .. } => {
                (cells, flat, usage.purpose.written) = (cells + 1, true, usage.purpose.written || written)
            }
            _ => usage.purpose.written = true,
        }
    }
    usage.purpose.written |= usage.purpose.masked;
    usage.repeated = cells > 1 || masks > 1;
    usage.ranges = match usage.repeated || flat {
        true => arrays[array].cells.whole(),
        false => operands.map(|operand| footprint[operand].clone()).reduce(hull)?,
    };
    Some(usage)
}

/// The least box around two.
fn hull(one: Vec<Range<usize>>, other: Vec<Range<usize>>) -> Vec<Range<usize>> {
    match [&one, &other].map(|ranges| ranges.iter().any(|range| range.is_empty())) {
        [true, _] => other,
        [_, true] => one,
        _ => one.iter().zip(other).map(|(one, other)| one.start.min(other.start)..one.end.max(other.end)).collect(),
    }
}

fn is_walked(frame: &Frame, usage: &Usage) -> bool {
    operands_of(frame, usage.array).any(|operand| frame.kernel.engine().function().operands[operand].walked)
}

fn walked_shape(frame: &Frame, arrays: &Arrays, usages: &[Usage]) -> Result<Vec<usize>> {
    let walked = usages.iter().filter(|usage| is_walked(frame, usage));
    let shape = broadcast(walked.map(|usage| &arrays[usage.array].cells.lengths[..]));
    shape.map(|shape| shape.to_vec()).map_err(|error| errors::engine(error, &[]))
}

fn is_stretched_target(frame: &Frame, arrays: &Arrays, usage: &Usage, shape: &[usize]) -> bool {
    usage.purpose.written && is_walked(frame, usage) && arrays[usage.array].cells.count() < shape.iter().product()
}

/// The shape of an element-wise pass that may go a chunk at a time: one where no chunk can change what a later one reads.
fn chunked_shape(frame: &Frame, arrays: &Arrays, usages: &[Usage]) -> Result<Option<Vec<usize>>> {
    let shape = walked_shape(frame, arrays, usages)?;
    let (declared, uses) = (&frame.kernel.engine().function().operands, frame.kernel.engine().uses());
    let prevents = |usage: &Usage| {
        let mut operands = operands_of(frame, usage.array);
        let also_subscripted = is_walked(frame, usage) && operands.clone().any(|operand| !declared[operand].walked);
        // A view that is moved may show one cell twice.
        let rereads =
            usage.moved && usage.purpose.written && (usage.repeated || operands.any(|operand| uses[operand].read));
        also_subscripted || rereads || is_stretched_target(frame, arrays, usage, &shape)
    };
    let gains = is_chunked(&shape) && usages.iter().any(|usage| usage.moved && is_walked(frame, usage));
    Ok((gains && !usages.iter().any(prevents) && arrays.find_overlap(usages, |_, _| true)?.is_none()).then_some(shape))
}

//! Contractions that are pure products, done faster than their plain nest of loops: two factors at a time, in a cheap
//! order, and through a matrix product wherever a pair has that shape.
//!
//! How the sums are grouped depends on the shapes and the processor, and never on the number of threads.

mod matrix;
mod nest;
mod order;

use carray_jit_frontend::Datum;
use carray_jit_ir::Element;
use carray_jit_optimiser::Memory;
use smallvec::SmallVec;

use crate::memory::Buffer;
use crate::{Error, Host, MAX_RANK, Options, RawArray, row_major_strides};

/// A contraction of fewer multiply-adds is always its serial loop.
const LEAST_WORK: f64 = 4096.0;

/// An array in a product, with the index on each of its axes. Any numbers may stand for the indices.
#[derive(Clone, Copy, Debug)]
pub struct Factor<'a> {
    /// The cells.
    pub array: RawArray<'a>,
    /// One for each axis. An array of one cell may have none.
    pub indices: &'a [usize],
}

/// Sets each cell of `target` to the product of `factors` and `scale`, summed over the indices that `target` lacks, if
/// that can be done faster than by the plain loops. Otherwise it answers `false`, having written nothing: the contraction
/// is small or has no better order, or its types or extents are for a kernel to deal with.
///
/// # Safety
/// Throughout the call every factor's cells have to be readable, and the target's writable.
pub unsafe fn try_contract(
    factors: &[Factor],
    scale: &[Datum],
    target: &Factor,
    options: Options,
    host: &dyn Host,
) -> Result<bool, Error> {
    let cells = |factor: &Factor| factor.array.lengths.iter().map(|&length| length as f64).product::<f64>();
    if factors.len() < 2 || factors.iter().map(cells).product::<f64>() < LEAST_WORK {
        return Ok(false);
    }
    let Some(mut product) = Product::new(factors, scale, target) else { return Ok(false) };
    let Some(steps) = order::cheapest(&product.factors, &product.target) else { return Ok(false) };
    let engine = Engine { element: product.target.element, options, host };
    let mut temporaries = Vec::new();
    for order::Step { pair, kept } in steps {
        let pair = [product.factors.remove(pair.1), product.factors.remove(pair.0)];
        let result = match kept {
            Some(kept) => Tensor::temporary(engine.element, &kept, &mut temporaries)?,
            None => product.target.clone(),
        };
        let scale = product.scale.filter(|_| product.factors.is_empty());
        // SAFETY: each tensor is the caller's or a temporary, and the result overlaps neither factor.
        unsafe { engine.multiply([&pair[1], &pair[0]], scale, &result) }?;
        product.factors.push(result);
    }
    Ok(true)
}

/// One index of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    index: usize,
    length: usize,
    /// In bytes.
    stride: isize,
}

/// A factor that has each index once, and no axis of one cell.
#[derive(Clone, Debug)]
struct Tensor {
    address: *mut u8,
    element: Element,
    axes: SmallVec<[Axis; 4]>,
}

impl Tensor {
    /// An index on several axes walks their diagonal.
    fn of(Factor { array, indices }: &Factor) -> Option<Tensor> {
        let is_one_cell = indices.is_empty() && array.lengths.iter().all(|&length| length == 1);
        (is_one_cell || indices.len() == array.lengths.len()).then_some(())?;
        (array.strides.len() == array.lengths.len()).then_some(())?;
        let mut axes = SmallVec::<[Axis; 4]>::new();
        for ((&index, &length), &stride) in indices.iter().zip(array.lengths).zip(array.strides) {
            match axes.iter_mut().find(|axis| axis.index == index) {
                Some(axis) => axis.stride = axis.stride.wrapping_add(stride),
                None if length == 1 => {}
                None => axes.push(Axis { index, length, stride }),
            }
        }
        Some(Tensor { address: array.address, element: array.element, axes })
    }

    /// Row-major cells for these axes, which last as long as `owner`.
    fn temporary(element: Element, axes: &[Axis], owner: &mut Vec<Buffer>) -> Result<Tensor, Error> {
        let lengths: Vec<_> = axes.iter().map(|axis| axis.length).collect();
        let buffer = Buffer::for_array(&lengths, element)?;
        let address = buffer.start();
        owner.push(buffer);
        let axes = axes.iter().zip(row_major_strides(&lengths, element)).map(|(&axis, stride)| Axis { stride, ..axis });
        Ok(Tensor { address, element, axes: axes.collect() })
    }

    fn axis(&self, index: usize) -> Option<&Axis> {
        self.axes.iter().find(|axis| axis.index == index)
    }

    fn has(&self, index: usize) -> bool {
        self.axis(index).is_some()
    }

    /// 0 along an index that it lacks.
    fn stride(&self, index: usize) -> isize {
        self.axis(index).map_or(0, |axis| axis.stride)
    }
}

/// The axes of all these tensors, each index once, in the order of first use.
fn joint_axes<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Vec<Axis> {
    let mut joint: Vec<Axis> = Vec::new();
    for axis in tensors.into_iter().flat_map(|tensor| &tensor.axes) {
        if joint.iter().all(|known| known.index != axis.index) {
            joint.push(*axis);
        }
    }
    joint
}

/// How many combinations of subscripts these axes have.
fn volume<'a>(axes: impl IntoIterator<Item = &'a Axis>) -> f64 {
    axes.into_iter().map(|axis| axis.length as f64).product()
}

/// A contraction that may be regrouped. The target's type is the one in which it computes.
struct Product {
    factors: Vec<Tensor>,
    /// An `Integer` for an integer target, and otherwise a `Real`.
    scale: Option<Datum>,
    target: Tensor,
}

impl Product {
    fn new(factors: &[Factor], scale: &[Datum], target: &Factor) -> Option<Product> {
        let element = target.array.element;
        let computed = || factors.iter().map(|factor| factor.array.element.computed());
        let suits = |other: Element| other != Element::Bool && other.is_complex() == element.is_complex();
        let is_apart = |factor: &Factor| target.array.memory != Memory::Shared || !factor.array.overlaps(&target.array);
        let is_sound = computed().max() == Some(element)
            && computed().all(suits)
            && extents_agree(factors, target)
            && factors.iter().all(is_apart)
            && !target.array.layout().overlaps_itself();
        is_sound.then_some(())?;
        let factors: Vec<_> = factors.iter().map(Tensor::of).collect::<Option<_>>()?;
        let (axes, target) = (joint_axes(&factors), Tensor::of(target)?);
        (axes.len() <= MAX_RANK && volume(&axes) >= LEAST_WORK).then_some(())?;
        let scale = if scale.is_empty() { None } else { Some(joint_scale(scale, element)?) };
        Some(Product { factors, scale, target })
    }
}

/// Whether each index has one length, and each of the target's is on one of its axes and in some factor.
fn extents_agree(factors: &[Factor], target: &Factor) -> bool {
    let axes = || factors.iter().flat_map(|factor| factor.indices.iter().zip(factor.array.lengths));
    let agrees = |(index, length)| axes().find(|axis| axis.0 == index).is_some_and(|first| first.1 == length);
    let is_repeated = |position: usize| target.indices[..position].contains(&target.indices[position]);
    axes().chain(target.indices.iter().zip(target.array.lengths)).all(agrees)
        && !(0..target.indices.len()).any(is_repeated)
}

fn joint_scale(numbers: &[Datum], element: Element) -> Option<Datum> {
    let one = if element.is_integer() { Datum::Integer(1) } else { Datum::Real(1.0) };
    numbers.iter().try_fold(one, |product, number| match (product, *number) {
        (Datum::Integer(product), Datum::Integer(number)) if element == Element::I64 => {
            Some(Datum::Integer(product.wrapping_mul(number)))
        }
        (Datum::Real(product), Datum::Integer(number)) => Some(Datum::Real(product * number as f64)),
        (Datum::Real(product), Datum::Real(number)) => Some(Datum::Real(product * number)),
        _ => None,
    })
}

/// What every step of one contraction shares.
struct Engine<'a> {
    element: Element,
    options: Options,
    host: &'a dyn Host,
}

impl Engine<'_> {
    /// # Safety
    /// The factors are readable, and the result is writable and apart from them.
    unsafe fn multiply(&self, pair: [&Tensor; 2], scale: Option<Datum>, result: &Tensor) -> Result<(), Error> {
        // SAFETY: the caller answers for the tensors.
        unsafe {
            match matrix::Split::of(pair, result) {
                Some(split) => self.multiply_matrices(pair, scale, result, &split),
                None => self.run_nest(&pair, scale, result),
            }
        }
    }
}

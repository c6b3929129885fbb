//! Sums, products and extremes along the last axis, which skip missing cells.

use std::sync::Arc;

use carray_jit_ir::{Builder, Element, Extreme, Function, Operand, Value, Values};

use super::Masked;
use super::meanings::product;
use super::shelf::Shelf;
use crate::{Error, Host, Kernel, Options, RawArray};

/// What becomes of the cells along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// Their sum, in eight chains. That of booleans is a count.
    Sum,
    /// Their sum from first to last, in their own type.
    OrderedSum,
    /// Their product.
    Product,
    /// The least, or the greatest: NaN only if there is nothing else, and missing if there is nothing.
    Extreme(Extreme),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    fold: Fold,
    element: Element,
    rank: u8,
    masked: bool,
    masked_result: bool,
}

static KERNELS: Shelf<Key, Kernel> = Shelf::new();

impl Fold {
    /// The type of the result, unless cells of this type have none.
    pub fn result(self, element: Element) -> Option<Element> {
        match (self, element) {
            (Fold::OrderedSum, Element::Bool) | (Fold::Extreme(_), Element::Bool | Element::C64 | Element::C128) => {
                None
            }
            (Fold::OrderedSum | Fold::Extreme(_), _) => Some(element),
            (Fold::Sum, Element::Bool) => Some(Element::U64),
            _ => Some(if element.is_complex() { Element::C128 } else { Element::F64 }),
        }
    }

    /// The fold that joins the results of this one over consecutive blocks.
    pub fn joining(self) -> Fold {
        if self == Fold::Sum { Fold::OrderedSum } else { self }
    }

    /// Folds the last axis of `cells` into `out`, which has the other axes and the [`result`](Fold::result)'s type.
    ///
    /// # Safety
    /// As for [`Kernel::run_raw`]: every array must describe live memory, and `out` must be writable.
    pub unsafe fn run(self, cells: Masked, out: Masked, options: Options, host: &dyn Host) -> Result<(), Error> {
        let (element, rank) = (cells.values.element, cells.values.lengths.len() as u8);
        let kernel = Key { fold: self, element, rank, masked: cells.mask.is_some(), masked_result: out.mask.is_some() }
            .kernel()?;
        let mut operands = smallvec::SmallVec::<[RawArray; 4]>::new();
        cells.planes().chain(out.planes()).for_each(|plane| operands.push(plane));
        // SAFETY: the caller's promise.
        unsafe { kernel.run_raw(&[], &operands, options, host) }.map(drop)
    }
}

/// The operands of a fold's function.
struct Arrays {
    values: Value,
    mask: Option<Value>,
    out: Value,
    out_mask: Option<Value>,
}

impl Key {
    fn kernel(self) -> Result<Arc<Kernel>, Error> {
        if let Some(kernel) = KERNELS.find(&[self]) {
            return Ok(kernel);
        }
        let result = self.fold.result(self.element).filter(|_| self.rank > 0);
        let result = result.ok_or_else(|| Error::Mismatch(format!("no {:?} of such an array", self.fold)))?;
        Ok(KERNELS.keep(&[self], Kernel::unlisted(self.function(result))?))
    }

    fn function(self, result: Element) -> Function {
        let mut b = Builder::new("fold");
        let mut add = |name, element, rank| b.add_operand(Operand::indexed(name, element, rank));
        let arrays = Arrays {
            values: add("cells", self.element, self.rank),
            mask: self.masked.then(|| add("mask", Element::Bool, self.rank)),
            out: add("out", result, self.rank - 1),
            out_mask: self.masked_result.then(|| add("out_mask", Element::Bool, self.rank - 1)),
        };
        self.nest(&mut b, &arrays, result, &[]);
        b.finish(&[])
    }

    /// The loops over the axes after those of `outer`.
    fn nest(self, b: &mut Builder, arrays: &Arrays, result: Element, outer: &[Value]) {
        let (zero, length) = (b.i64(0), b.dim(arrays.values, outer.len()));
        if outer.len() + 1 < usize::from(self.rank) {
            return b.for_each(zero, length, |b, index| self.nest(b, arrays, result, &[outer, &[index]].concat()));
        }
        let start = self.start(b, result);
        let mut open = b.begin_for(zero, length, &start);
        open.header.licensed_fold =
            result >= Element::F32 && (self.fold == Fold::Sum || (self.fold == Fold::Product && result.is_real()));
        let subscripts = [outer, &[open.index()]].concat();
        let (cell, missing) =
            (b.load(arrays.values, &subscripts), arrays.mask.map(|mask| b.load(mask, &subscripts)[0]));
        let term = b.convert_parts(&cell, self.element, result);
        let next = self.step(b, result, &open.carried, &term, missing);
        b.jump(open.header.label, &next);
        let carried = b.end_loop(open);
        let (parts, missing) = self.finish(b, result, &carried);
        b.store(arrays.out, outer, &parts);
        arrays.out_mask.into_iter().for_each(|mask| b.store(mask, outer, &[missing]));
    }

    /// An extreme carries two flags after its value: whether any cell was present, and whether any was a number.
    fn start(self, b: &mut Builder, result: Element) -> Values {
        let Fold::Extreme(extreme) = self.fold else {
            return constant(b, result, [if self.fold == Fold::Product { 1.0 } else { 0.0 }, 0.0]);
        };
        [farthest_from(b, result, extreme), b.boolean(false), b.boolean(false)][..].into()
    }

    fn step(
        self,
        b: &mut Builder,
        result: Element,
        carried: &[Value],
        term: &[Value],
        missing: Option<Value>,
    ) -> Values {
        let missing = missing.unwrap_or_else(|| b.boolean(false));
        let neutral = match self.fold {
            Fold::Sum | Fold::OrderedSum => constant(b, result, [-0.0; 2]),
            _ => self.start(b, result),
        };
        let term: Values = term.iter().zip(neutral).map(|(&part, neutral)| b.select(missing, neutral, part)).collect();
        match self.fold {
            Fold::Sum | Fold::OrderedSum => carried.iter().zip(term).map(|(&sum, part)| b.add(sum, part)).collect(),
            Fold::Product if result.is_complex() => {
                // Even 1 + 0i changes an infinite product.
                let next = product(b, carried, &term);
                carried.iter().zip(next).map(|(&old, new)| b.select(missing, old, new)).collect()
            }
            Fold::Product => product(b, carried, &term),
            Fold::Extreme(extreme) => {
                let (present, ordered) = (b.not(missing), b.eq(term[0], term[0]));
                let number = b.and(present, ordered);
                let value = b.extreme(result, extreme, carried[0], term[0]);
                [value, b.or(carried[1], present), b.or(carried[2], number)][..].into()
            }
        }
    }

    /// The parts of the result, and whether it is missing.
    fn finish(self, b: &mut Builder, result: Element, carried: &[Value]) -> (Values, Value) {
        let Fold::Extreme(_) = self.fold else { return (carried.into(), b.boolean(false)) };
        let otherwise = if result.is_real() { b.number_like(carried[0], f64::NAN) } else { carried[0] };
        ([b.select(carried[2], carried[0], otherwise)][..].into(), b.not(carried[1]))
    }
}

fn constant(b: &mut Builder, element: Element, parts: [f64; 2]) -> Values {
    let zero = b.bits(element.scalar(), 0);
    parts[..element.parts()].iter().map(|&part| b.number_like(zero, part)).collect()
}

/// The value that every other is at least as extreme as.
fn farthest_from(b: &mut Builder, element: Element, extreme: Extreme) -> Value {
    let is_min = extreme == Extreme::Min;
    if element.is_real() {
        return b.float(element.scalar(), if is_min { f64::INFINITY } else { f64::NEG_INFINITY });
    }
    let least = if element.is_unsigned() { 0 } else { 1 << (element.scalar().bits() - 1) };
    b.bits(element.scalar(), if is_min { !least } else { least })
}

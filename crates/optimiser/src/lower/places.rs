//! Turns an array and its subscripts into an address, and a store into a write that a speculative task can undo.

use carray_jit_ir::{Address, Binary, Builder, Cast, Def, Element, Function, Op, Scalar, Type, Value, Values};

use super::{locals, services};
use crate::analysis::aliasing::Touch;
use crate::analysis::linear::Linear;
use crate::analysis::shape::{Folded, Shapes};
use crate::study::{ANY_STRIDE, Plan};

/// What is known of one operand's memory.
#[derive(Clone, Debug)]
pub struct Place {
    /// In bytes, where they are constant.
    pub strides: Vec<Option<i64>>,
    /// Nobody sees it after a failure.
    pub is_fresh: bool,
    /// Each thread has its own. The frame holds the first's address, and their distance as the first length.
    pub is_slab: bool,
}

/// The operands of one function.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub operands: Vec<Place>,
    /// The function is a speculative task.
    pub logs: bool,
}

/// An address, as `Read` and `Write` take it.
#[derive(Clone)]
pub struct Location {
    pub address: Address,
    pub args: Values,
}

impl Location {
    pub fn at(base: Value) -> Location {
        Location { address: Address::default(), args: Values::from_slice(&[base]) }
    }

    pub fn shifted(&self, bytes: i32) -> Location {
        Location { address: Address { offset: self.address.offset + bytes, ..self.address }, args: self.args.clone() }
    }

    /// The address as one number.
    pub fn sum(&self, b: &mut Builder) -> Value {
        let mut sum = self.args[0];
        if let Some(&index) = self.args.get(1) {
            let scaled = b.with_int(Binary::Mul, index, self.address.scale.into());
            sum = b.add(sum, scaled);
        }
        b.with_int(Binary::Add, sum, self.address.offset.into())
    }

    /// Reads values of a type; a `Bool` is a byte that is not zero.
    pub fn read(&self, b: &mut Builder, ty: Type) -> Value {
        if ty.scalar != Scalar::Bool {
            return b.read(ty, self.address, &self.args);
        }
        let (bytes, zero) = (self.read(b, ty.with(Scalar::I8)), b.bits(ty.with(Scalar::I8), 0));
        b.ne(bytes, zero)
    }

    pub fn write(&self, b: &mut Builder, value: Value) {
        let stored = if b.scalar(value) == Scalar::Bool { b.cast(Cast::Unsigned, value, Scalar::I8) } else { value };
        b.write(stored, Address { frozen: false, ..self.address }, &self.args);
    }

    /// The location of one part of the cell that is here.
    pub fn part(&self, element: Element, part: usize) -> Location {
        self.shifted(part as i32 * element.scalar().bytes() as i32)
    }
}

impl Places {
    pub fn planned(function: &Function, plan: &Plan) -> Places {
        let mut strides = plan.strides.iter().copied();
        let place = |(slot, operand): (u32, &carray_jit_ir::Operand)| {
            let in_bytes = |cells: i8| (cells != ANY_STRIDE).then(|| i64::from(cells) * operand.element.bytes() as i64);
            let strides = (0..operand.rank).map(|_| strides.next().and_then(in_bytes)).collect();
            Place { strides, is_fresh: plan.fresh.contains(&slot), is_slab: false }
        };
        Places { operands: (0..).zip(&function.operands).map(place).collect(), logs: false }
    }

    /// Whether a speculative task would have to log its stores to the array.
    pub fn is_logged(&self, function: &Function, array: Value) -> bool {
        matches!(function[array].def, Def::Operand(slot) if !self.operands[slot as usize].is_fresh)
    }

    pub fn known_stride(&self, function: &Function, array: Value, axis: usize) -> Option<i64> {
        if let Def::Operand(slot) = function[array].def {
            return self.operands[slot as usize].strides[axis];
        }
        let mut inner = function.maker(array)?.args[axis + 1..].iter();
        inner.try_fold(function.array(array).0.bytes() as i64, |stride, &length| {
            stride.checked_mul(function.integer(length)?)
        })
    }

    pub fn stride(&self, b: &mut Builder, array: Value, axis: usize) -> Value {
        match (self.known_stride(b, array, axis), b.maker(array).map(|local| local.args.clone())) {
            (Some(known), _) => b.i64(known),
            (None, Some(lengths)) => locals::stride(b, b.array(array).0, &lengths, axis),
            (None, None) => b.value(Op::Stride(axis as u8), &[array], Scalar::I64),
        }
    }

    /// How many cells apart in memory the lanes' accesses are, if that is a constant.
    pub fn step_in_cells(&self, function: &Function, shapes: &Shapes, touch: &Touch) -> Option<i64> {
        if !shapes.is_uniform(touch.array) {
            return shapes.are_uniform(touch.subscripts).then_some(1);
        }
        let mut steps = touch.subscripts.iter().map(|&subscript| shapes.step(subscript)).enumerate();
        let bytes = steps.try_fold(0_i64, |sum, (axis, step)| match step? {
            0 => Some(sum),
            step => sum.checked_add(step.checked_mul(self.known_stride(function, touch.array, axis)?)?),
        })?;
        Some(bytes / function.array(touch.array).0.bytes() as i64)
    }

    /// The last subscript of a load, if it is folded and would otherwise walk along memory. It is in range in any lane.
    pub fn folded_run(&self, function: &Function, shapes: &Shapes, touch: &Touch) -> Option<Folded> {
        let (&last, others) = touch.subscripts.split_last()?;
        let is_dense = self.known_stride(function, touch.array, others.len())
            == Some(function.array(touch.array).0.bytes() as i64);
        let is_plain =
            touch.speculable && !touch.is_store() && shapes.is_uniform(touch.array) && shapes.are_uniform(others);
        shapes.folded(function, last).filter(|_| is_dense && is_plain)
    }

    /// Sums the parts of an address from the outermost loop's inward, so that the inner loop is left with one index.
    pub fn locate(&self, b: &mut Builder, array: Value, subscripts: &[Value], frozen: bool) -> Location {
        let mut sum = Linear::default();
        for (axis, &subscript) in subscripts.iter().enumerate() {
            let (linear, stride) = (Linear::of(b, subscript), self.stride(b, array, axis));
            if let Some(stride) = b.integer(stride) {
                sum = sum.plus(&linear, stride);
                continue;
            }
            for &(value, factor) in &linear.terms {
                let step = b.with_int(Binary::Mul, stride, factor);
                sum.add_term(b.mul(value, step), 1);
            }
            sum.add_term(stride, linear.constant);
        }
        let offset = if sum.constant.unsigned_abs() < 1 << 30 { std::mem::take(&mut sum.constant) as i32 } else { 0 };
        let depth = |b: &Builder, value| b[b.home(value)].depth;
        let deepest = sum.terms.iter().map(|term| depth(b, term.0)).max();
        let (inner, outer) = sum.terms.iter().copied().partition(|term| Some(depth(b, term.0)) == deepest);
        let (mut inner, mut outer) =
            (Linear { terms: inner, constant: 0 }, Linear { terms: outer, constant: sum.constant });
        outer.add_term(b.address_of(array), 1);
        let mut location =
            Location { address: Address { offset, scale: 0, frozen }, args: Values::from_slice(&[outer.emit(b)]) };
        if let Some(zeros) = inner.terms.iter().map(|term| term.1.trailing_zeros().min(3)).min() {
            inner.terms.iter_mut().for_each(|term| term.1 >>= zeros);
            location.address.scale = 1 << zeros;
            location.args.push(inner.emit(b));
        }
        location
    }

    /// Stores to an array, first logging what was there if this function's stores may have to be undone.
    pub fn write(&self, b: &mut Builder, array: Value, location: &Location, value: Value) {
        if self.logs && self.is_logged(b, array) {
            let ty = b.ty(value);
            services::log(b, location, if ty.scalar == Scalar::Bool { ty.with(Scalar::I8) } else { ty });
        }
        location.write(b, value);
    }
}

//! One step of a contraction as a kernel: the plain nest of loops, which the optimiser schedules like any other.

use carray_jit_frontend::{Datum, Part};
use carray_jit_ir::{Builder, Element, Function, Operand, Scalar, Value, Values};
use carray_jit_optimiser::Memory;
use once_cell::race::OnceBox;

use super::{Engine, Tensor, joint_axes};
use crate::{Error, Kernel, RawArray, Shape, Strides};

/// What decides a nest's code. Loops are numbered from the outermost; the result's axes are the first.
#[derive(Clone, PartialEq, Eq)]
struct Pattern {
    /// The type of each factor, and the loop of each of its axes.
    factors: Vec<(Element, Vec<usize>)>,
    element: Element,
    free: usize,
    loops: usize,
    is_scaled: bool,
}

/// A link in the list of the process's nests. A program has few patterns, so they are kept for good.
struct Known {
    pattern: Pattern,
    kernel: Kernel,
    next: OnceBox<Known>,
}

impl Engine<'_> {
    /// # Safety
    /// The factors are readable, and the result is writable and apart from them.
    pub(super) unsafe fn run_nest(
        &self,
        factors: &[&Tensor],
        scale: Option<Datum>,
        result: &Tensor,
    ) -> Result<(), Error> {
        let tensors = || [result].into_iter().chain(factors.iter().copied());
        let loops = joint_axes(tensors());
        let loops_of = |factor: &Tensor| {
            factor.axes.iter().filter_map(|axis| loops.iter().position(|other| other.index == axis.index)).collect()
        };
        let pattern = Pattern {
            factors: factors.iter().map(|factor| (factor.element, loops_of(factor))).collect(),
            element: self.element,
            free: result.axes.len(),
            loops: loops.len(),
            is_scaled: scale.is_some(),
        };
        let layouts: Vec<(Shape, Strides)> =
            tensors().map(|tensor| tensor.axes.iter().map(|axis| (axis.length, axis.stride)).unzip()).collect();
        let operands = tensors().zip(&layouts).map(|(tensor, (lengths, strides))| RawArray {
            memory: Memory::Private,
            ..RawArray::new(tensor.address, tensor.element, lengths, strides)
        });
        let scale = scale.map(|scale| pattern.scale_part().bits(scale));
        let arguments: Vec<_> = loops.iter().map(|axis| axis.length as u64).chain(scale).collect();
        let operands: Vec<_> = operands.collect();
        // SAFETY: the caller answers for the tensors, of which only the result is written.
        unsafe { pattern.kernel()?.run_raw(&arguments, &operands, self.options, self.host) }.map(drop)
    }
}

impl Pattern {
    fn kernel(&self) -> Result<&'static Kernel, Error> {
        static FIRST: OnceBox<Known> = OnceBox::new();
        let mut link = &FIRST;
        loop {
            let known = link.get_or_try_init(|| {
                let kernel = Kernel::unlisted(self.build())?;
                Ok::<_, Error>(Box::new(Known { pattern: self.clone(), kernel, next: OnceBox::new() }))
            })?;
            if known.pattern == *self {
                return Ok(&known.kernel);
            }
            link = &known.next;
        }
    }

    fn scale_part(&self) -> Part {
        if self.element.is_integer() { Part::Integer } else { Part::Real }
    }

    /// The arguments are the length of each loop, and then the scale. The operands are the result, and then the factors.
    fn build(&self) -> Function {
        let mut b = Builder::new("contraction");
        b.add_operand(Operand::indexed("result", self.element, self.free as u8));
        for (position, (element, loops)) in self.factors.iter().enumerate() {
            b.add_operand(Operand::indexed(format!("factor{position}"), *element, loops.len() as u8));
        }
        (0..self.loops).for_each(|_| _ = b.add_argument(Scalar::I64));
        if self.is_scaled {
            b.add_argument(self.scale_part().element().scalar());
        }
        self.fill(&mut b, &[]);
        b.finish(&[])
    }

    /// The free loops within those whose indices are `outer`.
    fn fill(&self, b: &mut Builder, outer: &[Value]) {
        if outer.len() < self.free {
            let (zero, length) = (b.i64(0), b.argument(outer.len()));
            return b.for_each(zero, length, |b, index| self.fill(b, &[outer, &[index]].concat()));
        }
        let zeros = Values::from_elem(b.bits(self.element.scalar(), 0), self.element.parts());
        let mut sum = if self.free == self.loops { self.term(b, outer) } else { self.sum(b, outer, &zeros) };
        if self.is_scaled {
            let scale = b.argument(self.loops);
            let scale = b.convert(scale, self.scale_part().element(), Element::storing(self.element.scalar()));
            sum.iter_mut().for_each(|part| *part = b.mul(*part, scale));
        }
        let result = b.operand(0);
        b.store(result, outer, &sum);
    }

    /// `total` plus the terms of the summed loops within those whose indices are `outer`.
    fn sum(&self, b: &mut Builder, outer: &[Value], total: &[Value]) -> Values {
        if outer.len() == self.loops {
            return self.term(b, outer).into_iter().zip(total).map(|(term, &total)| b.add(total, term)).collect();
        }
        let (zero, length) = (b.i64(0), b.argument(outer.len()));
        let mut open = b.begin_for(zero, length, total);
        open.header.licensed_fold = outer.len() + 1 == self.loops && !self.element.is_integer();
        let next = self.sum(b, &[outer, &[open.index()]].concat(), &open.carried.clone());
        b.jump(open.header.label, &next);
        b.end_loop(open)
    }

    fn term(&self, b: &mut Builder, indices: &[Value]) -> Values {
        let mut product = Values::new();
        for (position, (element, loops)) in self.factors.iter().enumerate() {
            let (array, subscripts) =
                (b.operand(1 + position), loops.iter().map(|&at| indices[at]).collect::<Values>());
            let cell = b.load(array, &subscripts);
            let cell = b.convert_parts(&cell, *element, self.element);
            product = match product[..] {
                [] => cell.into_iter().collect(),
                [real] => Values::from_slice(&[b.mul(real, cell[0])]),
                _ => Values::from_slice(&b.complex_mul(&product, &cell)),
            };
        }
        product
    }
}

//! The engine's own work: operands, threads, failure, interrupts, C functions, contractions, the cache and the safe API.

mod cache;
mod contractions;
mod element_wise;
mod embedding;
mod failures;
mod functions;
mod interrupts;
mod threads;

use carray_jit::ir::{Builder, Element, Operand, Value};
use carray_jit::{Effort, Error, Kernel, NoHost, Options, Origin, RawArray};

/// Every way to run a call that could change its code or its chunks.
fn schedules() -> impl Iterator<Item = Options> {
    let ways = [(Effort::Scalar, 1), (Effort::Natural, 1), (Effort::Natural, 2), (Effort::Full, 1), (Effort::Full, 3)];
    ways.into_iter().map(|(effort, threads)| Options { effort, threads, vector_bits: 512 })
}

fn forced(threads: usize) -> Options {
    Options { effort: Effort::Full, threads, vector_bits: 512 }
}

/// An element-wise kernel over `int64` operands with these names.
fn walking<const N: usize>(names: [&str; N], body: impl FnOnce(&mut Builder, [Value; N])) -> Kernel {
    let mut b = Builder::new("test");
    let operands = names.map(|name| b.add_operand(Operand::walked(name, Element::I64)));
    body(&mut b, operands);
    Kernel::new(b.finish(&[]), Origin::default()).unwrap()
}

fn get(b: &mut Builder, array: Value) -> Value {
    b.load(array, &[])[0]
}

/// Some of the cells of a vector, as an array.
#[derive(Clone, Debug)]
struct View {
    first: usize,
    lengths: Vec<usize>,
    /// In cells.
    steps: Vec<isize>,
}

impl View {
    fn new(first: usize, lengths: &[usize], steps: &[isize]) -> View {
        View { first, lengths: lengths.into(), steps: steps.into() }
    }

    /// The position in the vector of the cell at these subscripts. An axis of one cell stretches.
    fn position(&self, subscripts: &[usize]) -> usize {
        let axes = self.lengths.iter().zip(&self.steps).zip(subscripts);
        axes.fold(self.first, |at, ((&length, step), &subscript)| {
            at.strict_add_signed((subscript % length) as isize * step)
        })
    }

    fn strides<T>(&self) -> Vec<isize> {
        self.steps.iter().map(|step| step * size_of::<T>() as isize).collect()
    }

    /// The axes in a random order in memory, each either way round and perhaps with gaps, from `start` on. Also the
    /// position after the last cell.
    fn scattered(random: &mut fastrand::Rng, lengths: &[usize], start: usize) -> (View, usize) {
        let mut order: Vec<_> = (0..lengths.len()).rev().collect();
        if random.bool() {
            random.shuffle(&mut order);
        }
        let (mut view, mut span) = (View::new(start, lengths, &vec![0; lengths.len()]), 1);
        for axis in order {
            let (step, is_reversed) = (span * if random.u8(..6) == 0 { 2 } else { 1 }, random.u8(..6) == 0);
            view.steps[axis] = if is_reversed { -(step as isize) } else { step as isize };
            view.first += if is_reversed { step * (lengths[axis] - 1) } else { 0 };
            span = step * lengths[axis];
        }
        (view, start + span)
    }
}

/// Every combination of subscripts, in row-major order.
fn subscripts(shape: &[usize]) -> Vec<Vec<usize>> {
    let extend = |outer: Vec<Vec<usize>>, &length: &usize| {
        outer.iter().flat_map(|outer| (0..length).map(move |inner| [&outer[..], &[inner]].concat())).collect()
    };
    shape.iter().fold(vec![Vec::new()], extend)
}

/// Runs a kernel on views of one vector.
fn run_on(kernel: &Kernel, cells: &mut [i64], views: &[View], options: Options) -> Result<(), Error> {
    let strides: Vec<_> = views.iter().map(View::strides::<i64>).collect();
    let start = cells.as_mut_ptr();
    let array = |at: usize| {
        RawArray::new(start.wrapping_add(views[at].first).cast(), Element::I64, &views[at].lengths, &strides[at])
    };
    let arrays: Vec<_> = (0..views.len()).map(array).collect();
    // SAFETY: the tests' views lie within their vectors.
    unsafe { kernel.run_raw(&[], &arrays, options, &NoHost) }.map(drop)
}

/// Whether `check` holds in a forked child.
fn holds_in_a_child(check: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child runs only `check`, and leaves without unwinding into the harness. The alarm ends a hung one.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let holds = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)).unwrap_or(false);
            libc::_exit(i32::from(!holds));
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status == 0
    }
}

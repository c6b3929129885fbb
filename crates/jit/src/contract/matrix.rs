//! A pair of factors as a batch of matrix products, cut into tiles that threads take one at a time.

use carray_jit_frontend::{Datum, Part};
use carray_jit_ir::Element;
use matrixmultiply::CGemmOption::Standard;

use super::{Axis, Engine, Tensor, joint_axes, volume};
use crate::memory::Buffer;
use crate::{Error, runtime};

/// A product with fewer rows, columns or terms to a sum does not repay packing its matrices.
const LEAST_SIDE: f64 = 8.0;
/// Nor does one with fewer multiply-adds.
const LEAST_WORK: f64 = 4096.0;
/// A tile is at most this many cells each way, and is summed this many terms at a time: a few milliseconds' work.
const TILE_SIDE: usize = 512;
const TILE_DEPTH: usize = 256;
/// A tile's sides are multiples of this, which the crate's register tiles divide.
const TILE_STEP: usize = 16;
/// A tile that is smaller spends too much of its time packing.
const LEAST_TILE_SIDE: usize = 48;
/// A result with fewer cells has too few tiles to share, so a long sum is cut into at most `MOST_PARTS`.
const FEW_CELLS: f64 = 10_000.0;
const MOST_PARTS: usize = 16;
/// The width of the real multiply-adds that a core does in a cycle, for estimates.
const BYTES_A_CYCLE: f64 = 48.0;

/// The indices of a pair and its result, by the part that they play.
#[derive(Default)]
pub(super) struct Split {
    /// In all three.
    batch: Vec<Axis>,
    /// In the first factor and the result.
    rows: Vec<Axis>,
    /// In the second factor and the result.
    columns: Vec<Axis>,
    /// In both factors, and summed.
    depth: Vec<Axis>,
}

impl Split {
    /// `None` unless the pair is a matrix product that is worth doing as one.
    pub fn of(pair: [&Tensor; 2], result: &Tensor) -> Option<Split> {
        let mut split = Split::default();
        for axis in joint_axes([result, pair[0], pair[1]]) {
            match [pair[0], pair[1], result].map(|tensor| tensor.has(axis.index)) {
                [true, true, true] => split.batch.push(axis),
                [true, false, true] => split.rows.push(axis),
                [false, true, true] => split.columns.push(axis),
                [true, true, false] => split.depth.push(axis),
                _ => return None,
            }
        }
        let sides = [&split.rows, &split.columns, &split.depth].map(volume);
        let repays = sides.iter().all(|&side| side >= LEAST_SIDE) && sides.iter().product::<f64>() >= LEAST_WORK;
        (repays && !result.element.is_integer()).then_some(split)
    }

    /// How many terms each part of a sum has. Parts are summed apart and then added.
    fn part_depth(&self) -> usize {
        let has_few_cells = volume(self.batch.iter().chain(&self.rows).chain(&self.columns)) < FEW_CELLS;
        let parts = if has_few_cells { MOST_PARTS } else { 1 };
        (volume(&self.depth) as usize).div_ceil(parts).next_multiple_of(4 * TILE_DEPTH)
    }

    /// The batch, with an axis for the parts before it if there are several.
    fn batch_of_parts(&self) -> Vec<Axis> {
        let axes = || [&self.batch, &self.rows, &self.columns, &self.depth].into_iter().flatten();
        let length = (volume(&self.depth) as usize).div_ceil(self.part_depth());
        let unused = (0..).find(|&index| axes().all(|axis| axis.index != index)).filter(|_| length > 1);
        unused.map(|index| Axis { index, length, stride: 0 }).into_iter().chain(self.batch.clone()).collect()
    }
}

/// One of the three tensors, as a matrix for each cell of the batch.
struct Matrices {
    tensor: Tensor,
    /// The cells from one row to the next, and from one column to the next.
    steps: [isize; 2],
}

// SAFETY: threads only read the factors, and write different tiles of the result.
unsafe impl Sync for Matrices {}

impl Matrices {
    /// `None` unless the tensor has this type, is aligned, and can take each of `sides` as one axis.
    fn of(tensor: &Tensor, element: Element, sides: [&[Axis]; 2]) -> Option<Matrices> {
        let bytes = element.bytes() as isize;
        let is_aligned = tensor.address.addr().is_multiple_of(element.scalar().bytes() as usize)
            && tensor.axes.iter().all(|axis| axis.stride % bytes == 0);
        let step = |side: &[Axis]| {
            let continues = |[outer, inner]: &[Axis; 2]| {
                tensor.stride(inner.index).checked_mul(inner.length as isize) == Some(tensor.stride(outer.index))
            };
            Some(tensor.stride(side.last()?.index) / bytes).filter(|_| side.array_windows().all(continues))
        };
        let steps = [step(sides[0])?, step(sides[1])?];
        (tensor.element == element && is_aligned).then(|| Matrices { tensor: tensor.clone(), steps })
    }

    /// The address of a cell of the matrix at this position in the batch.
    fn at(&self, batch: &[Axis], mut position: usize, cell: [usize; 2]) -> *mut u8 {
        let cells = cell[0] as isize * self.steps[0] + cell[1] as isize * self.steps[1];
        let mut offset = cells * self.tensor.element.bytes() as isize;
        for axis in batch.iter().rev() {
            offset += (position % axis.length) as isize * self.tensor.stride(axis.index);
            position /= axis.length;
        }
        self.tensor.address.wrapping_offset(offset)
    }
}

impl Engine<'_> {
    /// # Safety
    /// The factors are readable, and the result is writable and apart from them.
    pub(super) unsafe fn multiply_matrices(
        &self,
        pair: [&Tensor; 2],
        scale: Option<Datum>,
        result: &Tensor,
        split: &Split,
    ) -> Result<(), Error> {
        let Split { batch, rows, columns, depth } = split;
        let mut temporaries = Vec::new();
        let parts = split.batch_of_parts();
        let mut arrange = |tensor, batch, sides| self.arrange(tensor, batch, sides, &mut temporaries);
        let [first, second] = [arrange(pair[0], batch, [rows, depth])?, arrange(pair[1], batch, [depth, columns])?];
        let product = arrange(result, &parts, [rows, columns])?;
        let copy = |from: &Tensor, to: &Tensor| match from.address == to.address {
            true => Ok(()),
            // SAFETY: one is the caller's, and the other a temporary of the same shape, but for parts to be added.
            false => unsafe { self.run_nest(&[from], None, to) },
        };
        copy(pair[0], &first.tensor)?;
        copy(pair[1], &second.tensor)?;
        let scale = scale.map_or(1.0, |scale| f64::from_bits(Part::Real.bits(scale)));
        // SAFETY: the matrices are the caller's or temporaries, and have the shapes that `split` gives.
        unsafe { self.run_tiles([&first, &second, &product], scale, split) }?;
        copy(&product.tensor, result)
    }

    /// The tensor as matrices; or if it cannot be that, a temporary that can.
    fn arrange(
        &self,
        tensor: &Tensor,
        batch: &[Axis],
        sides: [&[Axis]; 2],
        temporaries: &mut Vec<Buffer>,
    ) -> Result<Matrices, Error> {
        let has_batch = batch.iter().all(|axis| tensor.has(axis.index));
        if let Some(matrices) = Matrices::of(tensor, self.element, sides).filter(|_| has_batch) {
            return Ok(matrices);
        }
        let tensor = Tensor::temporary(self.element, &[batch, sides[0], sides[1]].concat(), temporaries)?;
        Ok(Matrices { tensor, steps: [volume(sides[1]) as isize, 1] })
    }

    /// Each cell's sum is grouped by its depth alone, so the tiles may follow the number of threads.
    unsafe fn run_tiles(
        &self,
        [first, second, product]: [&Matrices; 3],
        scale: f64,
        split: &Split,
    ) -> Result<(), Error> {
        let (element, batch, part_depth) = (self.element, split.batch_of_parts(), split.part_depth());
        let [batches, each_part, rows, columns, depth] =
            [&batch, &split.batch, &split.rows, &split.columns, &split.depth].map(|axes| volume(axes) as usize);
        let [height, width] = tile([rows, columns], self.options.threads.div_ceil(batches).max(1));
        let (down, across) = (rows.div_ceil(height), columns.div_ceil(width));
        let run_tile = |round: usize, piece: usize| {
            let position = piece / (down * across);
            let (row, column) = (piece / across % down * height, piece % across * width);
            let from = position / each_part * part_depth + round * TILE_DEPTH;
            if from < depth {
                let places = [(first, [row, from]), (second, [from, column]), (product, [row, column])];
                let corners = places.map(|(matrices, cell)| (matrices.at(&batch, position, cell), matrices.steps));
                let sides = [height.min(rows - row), TILE_DEPTH.min(depth - from), width.min(columns - column)];
                // SAFETY: the tile lies within each matrix, and no other piece of this round writes it.
                unsafe { gemm(element, sides, corners, scale, round > 0) }
            }
        };
        let bytes = height * width * TILE_DEPTH.min(depth) * element.bytes() * element.parts();
        let counts = [part_depth.min(depth).div_ceil(TILE_DEPTH), batches * down * across];
        runtime::in_rounds(counts, bytes as f64 / BYTES_A_CYCLE, self.options, self.host, &run_tile)
    }
}

/// The sides of tiles that cover a matrix evenly, and that `threads` can share evenly if it is large enough.
fn tile(sides: [usize; 2], threads: usize) -> [usize; 2] {
    let mut cuts = sides.map(|side| side.div_ceil(TILE_SIDE));
    while cuts[0] * cuts[1] < 8 * threads && !(cuts[0] * cuts[1]).is_multiple_of(threads) {
        let longer = usize::from(sides[1] / cuts[1] > sides[0] / cuts[0]);
        if sides[longer] / (cuts[longer] + 1) < LEAST_TILE_SIDE {
            break;
        }
        cuts[longer] += 1;
    }
    [0, 1].map(|axis| sides[axis].div_ceil(cuts[axis]).next_multiple_of(TILE_STEP).min(sides[axis]))
}

/// Sets the third matrix to `scale` times the product of the first two, or adds that to it. `sides` are the rows, the
/// terms and the columns; each matrix is its first cell and its steps.
unsafe fn gemm(element: Element, sides: [usize; 3], matrices: [(*mut u8, [isize; 2]); 3], scale: f64, adds: bool) {
    let ([m, k, n], [(a, [a0, a1]), (b, [b0, b1]), (c, [c0, c1])]) = (sides, matrices);
    let kept = f64::from(u8::from(adds));
    macro_rules! call {
        ($function:ident($($option:expr,)* ; $scale:expr, $kept:expr)) => {
            matrixmultiply::$function($($option,)* m, k, n, $scale, a.cast(), a0, a1, b.cast(), b0, b1, $kept, c.cast(), c0, c1)
        };
    }
    // SAFETY: the caller answers for the matrices, which have this element.
    unsafe {
        match element {
            Element::F32 => call!(sgemm(; scale as f32, kept as f32)),
            Element::C64 => call!(cgemm(Standard, Standard,; [scale as f32, 0.0], [kept as f32, 0.0])),
            Element::C128 => call!(zgemm(Standard, Standard,; [scale, 0.0], [kept, 0.0])),
            _ => call!(dgemm(; scale, kept)),
        }
    }
}

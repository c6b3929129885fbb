//! Recipes for arrays. They are in terms of the program's two sizes, so that shrinking those keeps the program whole.

use carray_jit::ir::{Element, Scalar};
use fastrand::Rng;

const AWKWARD_INTEGERS: [i64; 14] =
    [0, 0, -1, 1, 64, -64, 255, -128, (1 << 53) + 1, i32::MIN as i64, u32::MAX as i64, 1 << 62, i64::MIN, i64::MAX];
const AWKWARD_REALS: [f64; 18] = [
    0.0,
    -0.0,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    5e-324,
    -1e-200,
    1e30,
    -2.5,
    0.5,
    0.49999999999999994,
    4503599627370497.0,
    9223372036854775808.0,
    -9223372036854775808.0,
    2147483648.0,
    255.5,
    -1.0,
];

/// The coefficients of 1, `n`, `m` and `n * m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Length([usize; 4]);

impl Length {
    pub const N: Length = Length([0, 1, 0, 0]);
    pub const M: Length = Length([0, 0, 1, 0]);

    pub const fn fixed(cells: usize) -> Length {
        Length([cells, 0, 0, 0])
    }

    /// The product, unless it has a square in it.
    pub fn times(self, other: Length) -> Option<Length> {
        let mut product = Length::default();
        for (mine, theirs) in (0..4).flat_map(|mine| (0..4).map(move |theirs| (mine, theirs))) {
            let coefficient = self.0[mine] * other.0[theirs];
            (coefficient == 0 || mine & theirs == 0).then(|| product.0[mine | theirs] += coefficient)?;
        }
        Some(product)
    }

    pub fn plus(self, other: Length) -> Length {
        Length(std::array::from_fn(|term| self.0[term] + other.0[term]))
    }

    pub fn covers(self, other: Length) -> bool {
        self.0.iter().zip(other.0).all(|(&mine, theirs)| mine >= theirs)
    }

    pub fn at(self, [n, m]: [usize; 2]) -> usize {
        self.0[0] + self.0[1] * n + self.0[2] * m + self.0[3] * n * m
    }

    /// As an expression of the captures `n` and `m`.
    pub fn text(self) -> String {
        let named =
            ["n", "m", "n * m"].into_iter().zip(&self.0[1..]).flat_map(|(name, &times)| vec![name.to_string(); times]);
        let terms: Vec<_> = named.chain((self.0[0] > 0).then(|| self.0[0].to_string())).collect();
        if terms.len() == 1 { terms.concat() } else { format!("({})", terms.join(" + ")) }
    }
}

/// What cells hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fill {
    pub seed: u64,
    /// One cell in this many is awkward; none for 0.
    pub awkward: u32,
    /// Integers have all their bits, and reals are not round.
    pub is_rich: bool,
}

impl Fill {
    pub fn integer(self, random: &mut Rng) -> i64 {
        match () {
            () if self.is_awkward(random) => AWKWARD_INTEGERS[random.usize(..AWKWARD_INTEGERS.len())],
            () if self.is_rich => random.i64(..),
            () => random.i64(1..=12) * if random.u8(..4) == 0 { -1 } else { 1 },
        }
    }

    pub fn real(self, random: &mut Rng) -> f64 {
        match () {
            () if self.is_awkward(random) => AWKWARD_REALS[random.usize(..AWKWARD_REALS.len())],
            () if self.is_rich => random.f64() * 16.0 - 4.0,
            () => self.integer(random) as f64 / 4.0,
        }
    }

    fn is_awkward(self, random: &mut Rng) -> bool {
        self.awkward > 0 && random.u32(..self.awkward) == 0
    }
}

/// Memory that one array shows, or several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub element: Element,
    /// Zeros where there is none.
    pub fill: Option<Fill>,
    /// One cell in this many is missing; with 0 there is a mask and none is.
    pub mask: Option<u32>,
    /// The bytes between the cells and the guard page beside them.
    pub slack: usize,
    pub guarded_below: bool,
}

impl Root {
    pub fn plain(element: Element, fill: Option<Fill>) -> Root {
        Root { element, fill, mask: None, slack: 0, guarded_below: false }
    }

    pub fn cells(&self, count: usize) -> Vec<u8> {
        let Some(fill) = self.fill else { return vec![0; count * self.element.bytes()] };
        let (mut random, scalar) = (Rng::with_seed(fill.seed), self.element.scalar());
        let part = |_| {
            let word = match scalar {
                Scalar::Bool => random.bool().into(),
                Scalar::F32 => (fill.real(&mut random) as f32).to_bits().into(),
                Scalar::F64 => fill.real(&mut random).to_bits(),
                _ => fill.integer(&mut random) as u64,
            };
            word.to_le_bytes().into_iter().take(scalar.bytes() as usize)
        };
        (0..count * self.element.parts()).flat_map(part).collect()
    }

    pub fn mask_cells(&self, count: usize) -> Vec<u8> {
        let mut random = Rng::with_seed(self.fill.map_or(0, |fill| !fill.seed));
        (0..count).map(|_| self.mask.is_some_and(|rate| rate > 0 && random.u32(..rate) == 0).into()).collect()
    }
}

/// How an array lies in its root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The cells of the root before the lowest of the array's.
    pub shift: usize,
    /// How many cells apart neighbours are along the fastest axis. A negative step runs backwards.
    pub step: isize,
    /// The cells between rows.
    pub gap: usize,
    pub is_transposed: bool,
}

impl Layout {
    pub const CONTIGUOUS: Layout = Layout { shift: 0, step: 1, gap: 0, is_transposed: false };
}

#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub root: usize,
    pub lengths: Vec<Length>,
    pub layout: Layout,
}

/// An array at the program's sizes, in cells.
#[derive(Clone, Debug)]
pub struct View {
    /// Of the cell whose subscripts are all 0.
    pub offset: usize,
    pub lengths: Vec<usize>,
    pub strides: Vec<isize>,
    /// How many cells the root needs.
    pub reach: usize,
}

impl Array {
    pub fn view(&self, sizes: [usize; 2]) -> View {
        let Layout { shift, step, gap, is_transposed } = self.layout;
        let lengths: Vec<_> = self.lengths.iter().map(|length| length.at(sizes)).collect();
        let mut view = View { offset: shift, strides: vec![0; lengths.len()], lengths, reach: shift + 1 };
        let (rank, mut stride) = (view.lengths.len(), step);
        for axis in (0..rank).map(|order| if is_transposed { order } else { rank - 1 - order }) {
            let span = stride.unsigned_abs() * view.lengths[axis].saturating_sub(1);
            view.strides[axis] = stride;
            view.offset += if stride < 0 { span } else { 0 };
            view.reach += span;
            stride = (stride.unsigned_abs() * view.lengths[axis] + gap) as isize;
        }
        if view.lengths.contains(&0) { View { offset: 0, reach: 0, ..view } } else { view }
    }
}

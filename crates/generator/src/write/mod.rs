//! Writes the program of a seed. Most are loops whose cells are independent, since those are what the optimiser changes.

mod cells;
mod dependence;
mod entries;
mod expressions;
mod loops;
mod operations;
mod statements;
mod style;

use carray_jit::frontend::Entry;
use fastrand::Rng;
use style::{Feature, Style};

use crate::program::{Code, Kind, Length, Node, Program};

/// Either side of each width of vector, unrolling and chunk.
const OUTER_SIZES: &[usize] = &[
    0, 1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 37, 63, 64, 65, 100, 127, 128, 129, 130, 191, 255, 257, 300, 513,
    1025,
];
/// Past the size at which a call takes threads by itself.
const LARGE_SIZES: &[usize] = &[4097, 8200, 20_001, 66_000];
const TILED_SIZES: &[usize] = &[9, 11, 14, 16, 17, 18, 21, 33];
const INNER_SIZES: &[usize] = &[0, 1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 24, 33, 40, 65, 129, 200];
/// The most times that a statement runs, but in a large program.
const MOST_PASSES: usize = 12_000;

/// A loop index that is in `low...length`.
#[derive(Clone)]
struct Index {
    name: String,
    low: usize,
    length: Length,
}

#[derive(Clone)]
struct Local {
    name: String,
    kind: Kind,
}

/// What a statement can see.
#[derive(Clone, Default)]
struct Scope {
    indices: Vec<Index>,
    locals: Vec<Local>,
    /// Local arrays, with their lengths.
    local_arrays: Vec<(Local, usize)>,
    /// How many times it may run.
    passes: usize,
    /// How many branches and loops are around it.
    depth: usize,
    is_in_loop: bool,
    /// A helper sees its parameters alone.
    is_in_helper: bool,
}

struct Writer {
    random: Rng,
    style: Style,
    program: Program,
    scope: Scope,
    /// The shape of an element-wise pass or a stencil.
    shape: Vec<Length>,
    /// For each of the program's arrays.
    uses: Vec<cells::Use>,
    names: usize,
}

/// A way to write something, with how often it is taken. It gives `None` where it does not apply.
type Choice = (&'static [Feature], u32, fn(&mut Writer) -> Option<Node>);

impl Program {
    pub fn from_seed(seed: u64) -> Program {
        let mut random = Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let program = Program {
            entry: Entry::Each,
            sizes: [0; 2],
            extents: Vec::new(),
            given: Vec::new(),
            block: Code { parameters: Vec::new(), body: Node::lines([]) },
            helpers: Vec::new(),
            numbers: Vec::new(),
            tables: Vec::new(),
            arrays: Vec::new(),
            roots: Vec::new(),
        };
        let (style, scope) = (Style::new(&mut random), Scope { passes: 1, ..Scope::default() });
        let mut writer = Writer { random, style, program, scope, shape: Vec::new(), uses: Vec::new(), names: 0 };
        writer.choose_sizes();
        writer.entry();
        writer.program
    }
}

impl Writer {
    fn choose_sizes(&mut self) {
        if self.style.has(Feature::Tiles) {
            self.program.sizes = [(); 2].map(|()| self.pick(TILED_SIZES));
            return;
        }
        let shortest = if self.style.has(Feature::Reductions) { 128 } else { 0 };
        let usual = &OUTER_SIZES[OUTER_SIZES.partition_point(|&size| size < shortest)..];
        let sizes = if self.one_in(50) { LARGE_SIZES } else { usual };
        let (n, most) = (self.pick(sizes), MOST_PASSES.max(sizes[sizes.len() - 1] * 3));
        let fitting: Vec<_> = INNER_SIZES.iter().copied().filter(|m| m * n <= most).collect();
        self.program.sizes = [n, self.pick(&fitting)];
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    /// Whether the program has a feature, and is to use it this time.
    fn sometimes(&mut self, feature: Feature, times: u32) -> bool {
        self.style.has(feature) && self.one_in(times)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn pick_any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(choices))
    }

    /// One of the rows that the style allows, by weight.
    fn weighted<T: Copy>(&mut self, rows: &[(&[Feature], u32, T)]) -> T {
        let allowed = rows.iter().filter(|row| self.style.has_all(row.0));
        let tickets: Vec<T> = allowed.flat_map(|&(_, weight, row)| std::iter::repeat_n(row, weight as usize)).collect();
        self.pick(&tickets)
    }

    fn choose(&mut self, choices: &[Choice]) -> Node {
        loop {
            if let Some(node) = self.weighted(choices)(self) {
                return node;
            }
        }
    }

    fn kind(&mut self) -> Kind {
        let position = self.random.usize(..self.style.kinds.len());
        self.style.kinds[position]
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Writes something whose names end with it.
    fn nested<T>(&mut self, write: impl FnOnce(&mut Writer) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        let written = write(self);
        self.scope = outer;
        written
    }
}

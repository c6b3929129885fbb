//! What one program may use. Each takes a few features only, so that a rare one is not always hidden by a common one.

use fastrand::Rng;

use crate::program::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Integers,
    Reals,
    Singles,
    Unsigneds,
    Complexes,
    Bits,
    Libm,
    /// The less common methods.
    Rare,
    /// Operations that can raise.
    Failure,
    Branches,
    Loops,
    /// `next` and `break`.
    Jumps,
    Whiles,
    Enumerables,
    Gathers,
    Scatters,
    /// Cells that read what other cells write.
    Dependence,
    /// Cells near those that are written.
    Recurrences,
    LocalArrays,
    /// The caller's variables.
    Variables,
    Helpers,
    Draws,
    Masks,
    /// NaN, -0.0, MIN and the like.
    AwkwardValues,
    /// Strided, reversed, transposed and unaligned arrays.
    Views,
    Overlap,
    Reassociation,
    /// Two outer loops, long enough to be tiled, and a fold inside them.
    Tiles,
    /// One outer loop, long enough for its accumulators to be regrouped.
    Reductions,
}

/// Each feature, and in how many programs of a hundred it is.
const SHARES: [(Feature, u8); 27] = {
    use Feature::*;
    [
        (Integers, 60),
        (Reals, 60),
        (Singles, 22),
        (Unsigneds, 8),
        (Complexes, 10),
        (Bits, 40),
        (Libm, 12),
        (Rare, 30),
        (Failure, 30),
        (Branches, 60),
        (Loops, 55),
        (Jumps, 35),
        (Whiles, 25),
        (Enumerables, 15),
        (Gathers, 25),
        (Scatters, 8),
        (Dependence, 8),
        (Recurrences, 20),
        (LocalArrays, 12),
        (Variables, 22),
        (Helpers, 15),
        (Draws, 2),
        (Masks, 18),
        (AwkwardValues, 55),
        (Views, 40),
        (Overlap, 12),
        (Reassociation, 30),
    ]
};

pub struct Style {
    features: Vec<Feature>,
    /// The kinds of number that the program computes with.
    pub kinds: Vec<Kind>,
}

impl Style {
    pub fn new(random: &mut Rng) -> Style {
        use Feature::*;
        let mut features: Vec<_> =
            SHARES.iter().filter(|&&(_, share)| random.u8(..100) < share).map(|row| row.0).collect();
        if ![Integers, Reals, Singles].iter().any(|feature| features.contains(feature)) {
            features.push([Integers, Reals, Singles][random.usize(..3)]);
        }
        let families: [&[Feature]; 2] = [&[Tiles, Loops], &[Reductions, Variables]];
        if let Some(&family) = families.get(random.usize(..8)) {
            features
                .retain(|feature| ![Dependence, Recurrences, Scatters, Draws, Overlap, Variables].contains(feature));
            features.retain(|feature| family[0] != Tiles || ![Jumps, Whiles, Enumerables].contains(feature));
            features.extend(family);
        }
        let kinds: [(&[Feature], Kind); 6] = [
            (&[Integers], Kind::Integer),
            (&[Reals], Kind::Real),
            (&[Singles], Kind::Single),
            (&[Unsigneds], Kind::Unsigned),
            (&[Complexes], Kind::Complex),
            (&[Complexes, Singles], Kind::SingleComplex),
        ];
        let mut style = Style { features, kinds: Vec::new() };
        style.kinds = kinds.into_iter().filter(|(needs, _)| style.has_all(needs)).map(|row| row.1).collect();
        style
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn has_all(&self, features: &[Feature]) -> bool {
        features.iter().all(|&feature| self.has(feature))
    }
}

//! The passes over typed IR. Each keeps the meaning of its input, but for the licence to regroup sums.

pub mod bind;
pub mod bounds;
pub mod cells;
pub mod chains;
pub mod inline;
pub mod interchange;
pub mod jam;
pub mod narrow;
pub mod nest;
pub mod privatise;
pub mod regroup;
pub mod simplify;
pub mod tally;
pub mod unroll;

use carray_jit_ir::{Function, Loop};

use crate::rewrite::{Copier, Pass, copier_field, rewrite};

/// Gives each loop the `id` that `renumber` makes from its old one, outer loops first.
pub fn renumber_loops(function: &Function, renumber: impl FnMut(u32) -> u32) -> Function {
    struct Renumber<'a, F> {
        c: Copier<'a>,
        renumber: F,
    }

    impl<'a, F: FnMut(u32) -> u32> Pass<'a> for Renumber<'a, F> {
        copier_field!();

        fn loop_id(&mut self, header: &Loop) -> u32 {
            (self.renumber)(header.id)
        }
    }

    rewrite(function, |c| Renumber { c, renumber }.run())
}

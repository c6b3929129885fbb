//! The native methods of `CArray`, a file for each group. The rest are Ruby, in lib/carray/jit/embedded/.

mod asking;
mod copying;
mod lazy;
mod making;
mod memory_view;
mod operators;
mod random;
mod reductions;
mod storing;
mod views;

use super::errors::Result;
use super::known::known;

pub fn define() -> Result<()> {
    let groups = [
        making::define,
        asking::define,
        storing::define,
        views::define,
        copying::define,
        memory_view::define,
        random::define,
        operators::define,
        reductions::define,
        lazy::define,
    ];
    groups.into_iter().try_for_each(|define| define(known().carray()))
}

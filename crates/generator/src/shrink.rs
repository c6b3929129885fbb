//! Makes a failing program smaller and plainer for as long as it fails in the same way.

use crate::campaign::{Campaign, Failure};
use crate::program::{Layout, Node, Program, Root};

/// Tries at most `attempts` smaller programs.
pub fn shrink(campaign: &Campaign, mut failure: Failure, attempts: usize) -> Failure {
    let like = failure.finding.clone();
    failure.program = smallest(failure.program, attempts, |program| {
        campaign.finds(program, &like).map(|finding| failure.finding = finding).is_some()
    });
    failure
}

/// The smallest program found of which `fails` holds.
pub fn smallest(program: Program, attempts: usize, fails: impl FnMut(&Program) -> bool) -> Program {
    let mut search = Search { program, attempts, fails, has_shrunk: true };
    while std::mem::take(&mut search.has_shrunk) {
        (0..=search.program.helpers.len()).for_each(|code| search.shrink_text(code));
        search.shrink_sizes();
        search.shrink_arrays();
    }
    search.program
}

struct Search<F> {
    program: Program,
    attempts: usize,
    fails: F,
    has_shrunk: bool,
}

/// The block's body, or that of a helper counted from 1.
fn body(program: &mut Program, code: usize) -> &mut Node {
    &mut code.checked_sub(1).map_or(&mut program.block, |helper| &mut program.helpers[helper].code).body
}

impl<F: FnMut(&Program) -> bool> Search<F> {
    /// Keeps a change if it shows in the program, and the program still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Program)) -> bool {
        let mut changed = self.program.clone();
        change(&mut changed);
        if self.attempts == 0 || changed.to_string() == self.program.to_string() {
            return false;
        }
        self.attempts -= 1;
        let fails = (self.fails)(&changed);
        if fails {
            (self.program, self.has_shrunk) = (changed, true);
        }
        fails
    }

    fn shrink_text(&mut self, code: usize) {
        // Later statements use earlier ones, so those go first.
        for position in (0..body(&mut self.program, code).size()).rev() {
            if position < body(&mut self.program, code).size()
                && body(&mut self.program, code).at(position).is_statement()
            {
                self.attempt(|program| *body(program, code).at(position) = Node::lines([]));
            }
        }
        let mut position = 0;
        while position < body(&mut self.program, code).size() {
            let mut simpler = body(&mut self.program, code).at(position).simpler().into_iter();
            let is_replaced = simpler.any(|node| self.attempt(|program| *body(program, code).at(position) = node));
            position += usize::from(!is_replaced);
        }
    }

    fn shrink_sizes(&mut self) {
        for which in 0..2 {
            let size = self.program.sizes[which];
            let mut smaller =
                [1, 2, 4, 9, 17, 33, 65, 130, size / 2, size.saturating_sub(1)].into_iter().filter(|&new| new < size);
            smaller.any(|new| self.attempt(|program| program.sizes[which] = new));
        }
        for axis in 0..self.program.extents.len() {
            self.attempt(|program| program.extents[axis].low = 0);
        }
    }

    fn shrink_arrays(&mut self) {
        for array in 0..self.program.arrays.len() {
            self.attempt(|program| program.arrays[array].layout = Layout::CONTIGUOUS);
            let root = self.program.arrays[array].root;
            if self.program.arrays[..array].iter().any(|earlier| earlier.root == root) {
                self.attempt(|program| {
                    program.arrays[array].root = program.roots.len();
                    program.roots.push(program.roots[root].clone());
                });
            }
        }
        let plainer: [fn(&mut Root); 4] = [
            |root| root.mask = None,
            |root| root.slack = 0,
            |root| root.fill.iter_mut().for_each(|fill| fill.awkward = 0),
            |root| root.fill.iter_mut().for_each(|fill| fill.is_rich = false),
        ];
        for root in 0..self.program.roots.len() {
            plainer.iter().for_each(|change| _ = self.attempt(|program| change(&mut program.roots[root])));
        }
    }
}

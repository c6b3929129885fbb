//! Drops the spills and reloads that move nothing new.
//!
//! regalloc2 finds those within a block only, so it writes a loop's invariants back to their slots on every pass.

use regalloc2::{Block, Edit, Function, InstOrEdit, OperandKind, Output, PReg, SpillSlot};

use super::View;

/// For each register, a slot that is known to hold the same.
#[derive(Clone, Copy, PartialEq)]
struct Twins([Option<SpillSlot>; 32]);

impl Twins {
    const NONE: Twins = Twins([None; 32]);

    fn of(&mut self, register: PReg) -> &mut Option<SpillSlot> {
        &mut self.0[16 * register.class() as usize + register.hw_enc()]
    }

    /// Follows a move, and answers whether it changes anything.
    fn follow(&mut self, &Edit::Move { from, to }: &Edit) -> bool {
        match (from.as_reg(), to.as_reg()) {
            (Some(from), Some(to)) => *self.of(to) = *self.of(from),
            (None, Some(to)) => return std::mem::replace(self.of(to), from.as_stack()) != from.as_stack(),
            (Some(from), None) if *self.of(from) == to.as_stack() => return false,
            (from, None) => {
                self.0.iter_mut().filter(|twin| **twin == to.as_stack()).for_each(|twin| *twin = None);
                from.into_iter().for_each(|from| *self.of(from) = to.as_stack());
            }
        }
        true
    }

    fn common(self, other: Twins) -> Twins {
        Twins(std::array::from_fn(|register| self.0[register].filter(|_| self.0[register] == other.0[register])))
    }
}

pub fn drop_redundant(view: &View, output: &mut Output) {
    // What holds at the start of each block. It only shrinks, as more of the ways there are seen.
    let mut starts = vec![None; view.num_blocks()];
    starts[0] = Some(Twins::NONE);
    let (mut needed, mut is_settled) = (Vec::new(), false);
    while !is_settled {
        (needed, is_settled) = (Vec::with_capacity(output.edits.len()), true);
        for block in (0..view.num_blocks()).map(Block::new) {
            let end = follow_block(view, output, block, starts[block.index()].unwrap_or(Twins::NONE), &mut needed);
            for next in view.block_succs(block) {
                let start = Some(starts[next.index()].map_or(end, |start: Twins| start.common(end)));
                is_settled &= next.index() > block.index() || start == starts[next.index()];
                starts[next.index()] = start;
            }
        }
    }
    let mut needed = needed.into_iter();
    output.edits.retain(|_| needed.next() != Some(false));
}

fn follow_block(view: &View, output: &Output, block: Block, mut twins: Twins, needed: &mut Vec<bool>) -> Twins {
    for item in output.block_insts_and_edits(view, block) {
        match item {
            InstOrEdit::Edit(edit) => needed.push(twins.follow(edit)),
            InstOrEdit::Inst(inst) => {
                let operands = view.inst_operands(inst).iter().zip(output.inst_allocs(inst));
                let made = operands.filter(|(operand, _)| operand.kind() == OperandKind::Def);
                made.filter_map(|(_, place)| place.as_reg()).for_each(|register| *twins.of(register) = None);
            }
        }
    }
    twins
}

//! Putting runs of instructions in order, with as few and as short jumps between them as can be.

use iced_x86::{Code, Encoder, Instruction};
use smallvec::SmallVec;

use super::assembler::{Assembler, Span};
use crate::Declined;
use crate::table::{Condition, VECTOR_BYTES};

const LOOP_ALIGNMENT: usize = 32;

/// The instructions of each length that do nothing.
const NO_OPERATIONS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

/// A run of instructions, and where control goes after it.
#[derive(Clone, Default)]
pub struct Piece {
    pub span: Span,
    pub branch: Option<(Condition, usize)>,
    /// Where it goes unless it branches; nowhere if it returns.
    pub next: Option<usize>,
    /// It is the head of a loop, and whether that has no other inside it.
    pub heads: Option<bool>,
}

pub struct Pieces {
    pieces: Vec<Piece>,
    /// Those on the main path, then those set aside.
    orders: [Vec<usize>; 2],
}

struct Jump {
    condition: Option<Condition>,
    target: usize,
    is_near: bool,
}

impl Jump {
    fn code(&self) -> Code {
        let codes = self.condition.map_or([Code::Jmp_rel8_64, Code::Jmp_rel32_64], |condition| condition.row().jumps);
        codes[usize::from(self.is_near)]
    }

    fn length(&self) -> usize {
        if self.is_near { 5 + usize::from(self.condition.is_some()) } else { 2 }
    }
}

/// A piece that is in the code, with the jumps that end it.
type Placed = (usize, SmallVec<[Jump; 2]>);

pub fn pad(bytes: &mut Vec<u8>, alignment: usize) {
    while let missing @ 1.. = bytes.len().next_multiple_of(alignment) - bytes.len() {
        bytes.extend_from_slice(NO_OPERATIONS[missing.min(NO_OPERATIONS.len()) - 1]);
    }
}

impl Piece {
    fn alignment(&self) -> usize {
        if self.heads == Some(true) { LOOP_ALIGNMENT } else { 1 }
    }
}

impl Pieces {
    pub fn new(count: usize) -> Pieces {
        Pieces { pieces: vec![Piece::default(); count], orders: Default::default() }
    }

    pub fn reserve(&mut self) -> usize {
        self.pieces.push(Piece::default());
        self.pieces.len() - 1
    }

    /// The first to be defined is the entry.
    pub fn define(&mut self, id: usize, aside: bool, piece: Piece) {
        self.pieces[id] = piece;
        self.orders[usize::from(aside)].push(id);
    }

    /// Where a piece leads, if all that it does is go there.
    fn forwards(&self, id: usize) -> Option<usize> {
        let piece = &self.pieces[id];
        piece.next.filter(|_| {
            piece.span.bytes.is_empty() && piece.branch.is_none() && piece.heads.is_none() && id != self.orders[0][0]
        })
    }

    fn destination(&self, id: usize) -> usize {
        std::iter::successors(Some(id), |&id| self.forwards(id)).last().unwrap_or(id)
    }

    fn place(&self) -> Vec<Placed> {
        let order: Vec<usize> = self.orders.concat().into_iter().filter(|&id| self.forwards(id).is_none()).collect();
        let mut is_behind = vec![false; self.pieces.len()];
        let placed = order.iter().enumerate().map(|(position, &id)| {
            is_behind[id] = true;
            let (piece, following) = (&self.pieces[id], order.get(position + 1).copied());
            let mut next = piece.next.map(|next| self.destination(next));
            let mut jumps = SmallVec::new();
            if let (Some((mut condition, target)), Some(next)) = (piece.branch, &mut next) {
                let mut target = self.destination(target);
                // One jump should do for falling through, and for going round a loop.
                if Some(*next) != following && (Some(target) == following || is_behind[*next]) {
                    condition = condition.row().negated;
                    std::mem::swap(&mut target, next);
                }
                jumps.push(Jump { condition: Some(condition), target, is_near: false });
            }
            jumps.extend(next.filter(|_| next != following).map(|target| Jump {
                condition: None,
                target,
                is_near: false,
            }));
            (id, jumps)
        });
        placed.collect()
    }

    /// Lengthens the jumps that need it, and answers where each piece starts and then where the code ends.
    fn settle(&self, placed: &mut [Placed]) -> (Vec<usize>, usize) {
        let mut starts = vec![0; self.pieces.len()];
        loop {
            let mut end = 0usize;
            for (id, jumps) in placed.iter() {
                starts[*id] = end.next_multiple_of(self.pieces[*id].alignment());
                end = starts[*id] + self.pieces[*id].span.bytes.len() + jumps.iter().map(Jump::length).sum::<usize>();
            }
            let mut is_settled = true;
            for (id, jumps) in placed.iter_mut() {
                let mut after = starts[*id] + self.pieces[*id].span.bytes.len();
                for jump in jumps {
                    after += jump.length();
                    if !jump.is_near && i8::try_from(starts[jump.target] as i64 - after as i64).is_err() {
                        (jump.is_near, is_settled) = (true, false);
                    }
                }
            }
            if is_settled {
                return (starts, end);
            }
        }
    }

    /// The code, up to where the trailer is to start.
    pub fn lay_out(self, mut assembler: Assembler) -> Result<Vec<u8>, Declined> {
        let mut placed = self.place();
        let (starts, end) = self.settle(&mut placed);
        let (mut runs, mut encoder) = (assembler.take_bytes(), Encoder::new(64));
        let trailer = end.next_multiple_of(VECTOR_BYTES as usize);
        let mut bytes = Vec::with_capacity(trailer);
        for (id, jumps) in placed {
            let Span { bytes: run, references } = self.pieces[id].span.clone();
            let correction = (trailer + run.start - starts[id]) as u32;
            for &reference in &assembler.references[references] {
                if let Some(distance) = runs[reference..].first_chunk_mut() {
                    *distance = u32::from_le_bytes(*distance).wrapping_add(correction).to_le_bytes();
                }
            }
            pad(&mut bytes, self.pieces[id].alignment());
            bytes.extend_from_slice(&runs[run]);
            let mut address = bytes.len();
            encoder.set_buffer(bytes);
            for jump in jumps {
                address += encoder
                    .encode(&Instruction::with_branch(jump.code(), starts[jump.target] as u64)?, address as u64)?;
            }
            bytes = encoder.take_buffer();
        }
        pad(&mut bytes, VECTOR_BYTES as usize);
        Ok(bytes)
    }
}

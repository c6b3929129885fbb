//! What each pure operation should give. Arithmetic is the builder's constant folding, lane by lane.

use carray_jit_ir::{Builder, Cast, Op, Scalar, Shuffle, Type};

use crate::samples::{Lanes, as_real, from_bytes, to_bytes};

pub struct Oracle(Builder);

impl Oracle {
    pub fn new() -> Oracle {
        Oracle(Builder::new("oracle"))
    }

    pub fn apply(&mut self, op: &Op, types: &[Type], args: &[Lanes], result: Type) -> Lanes {
        let (count, both) = (result.lanes as usize, args.concat());
        let picked = |source: &dyn Fn(usize) -> usize| (0..count).map(|lane| both[source(lane)]).collect();
        match *op {
            Op::Cast(Cast::Bits) => from_bytes(result, &to_bytes(types[0].scalar, &args[0])),
            Op::Splat => picked(&|_| 0),
            Op::Lanes | Op::Concat | Op::Pack(_) => both.iter().map(|&lane| result.scalar.canonical(lane)).collect(),
            Op::Lane(start) | Op::Slice(start) => picked(&|lane| start as usize + lane),
            Op::Shuffle(Shuffle::Evens) => picked(&|lane| 2 * lane),
            Op::Shuffle(Shuffle::Odds) => picked(&|lane| 2 * lane + 1),
            Op::Shuffle(Shuffle::ZipLow) => picked(&|lane| lane % 2 * count + lane / 2),
            Op::Shuffle(Shuffle::ZipHigh) => picked(&|lane| lane % 2 * count + (count + lane) / 2),
            Op::Shuffle(Shuffle::Reverse) => picked(&|lane| count - 1 - lane),
            Op::Any => vec![both.iter().any(|&lane| lane != 0).into()],
            Op::All => vec![both.iter().all(|&lane| lane != 0).into()],
            _ => (0..count).map(|lane| self.fold(op, types, args, lane, result.scalar)).collect(),
        }
    }

    fn fold(&mut self, op: &Op, types: &[Type], args: &[Lanes], lane: usize, result: Scalar) -> u64 {
        let constant = |(ty, lanes): (&Type, &Lanes)| self.0.bits(ty.scalar, lanes[lane % lanes.len()]);
        let constants: Vec<_> = types.iter().zip(args).map(constant).collect();
        let folded = self.0.value(op.clone(), &constants, result);
        self.0.constant(folded).unwrap()
    }
}

/// Whether the IR says what a lane gives: it does not for a float that is cast to an integer too small for it.
pub fn is_specified(op: &Op, from: Scalar, bits: u64, to: Scalar) -> bool {
    let (whole, size) = (as_real(from, bits).trunc(), 2f64.powi(to.bits() as i32));
    match op {
        _ if !from.is_float() || to.is_float() => true,
        Op::Cast(Cast::Signed) => (-size / 2.0..size / 2.0).contains(&whole),
        Op::Cast(Cast::Unsigned) => (0.0..size).contains(&whole),
        _ => true,
    }
}

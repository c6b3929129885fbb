//! Which vector operations each processor does in a few instructions.

use carray_jit_ir::{Binary, Cast, Op, Scalar, Type, Unary};

pub(crate) fn on_arm(op: &Op, args: &[Type], result: Type) -> bool {
    match op {
        Op::Unary(Unary::LeadingZeros) => false,
        Op::Binary(Binary::FloorDiv | Binary::FloorMod | Binary::DivSigned | Binary::DivUnsigned) => false,
        Op::Binary(Binary::MulHigh) => result.scalar != Scalar::I64,
        Op::Binary(shift) if shift.is_shift() => !args[1].is_vector(),
        // By way of a double it would be rounded twice.
        Op::Cast(Cast::Signed | Cast::Unsigned) => (args[0].scalar, result.scalar) != (Scalar::I64, Scalar::F32),
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::Read(_) | Op::Write(_) => true,
        Op::Splat | Op::Lanes | Op::Lane(_) | Op::Slice(_) | Op::Concat => true,
        Op::Shuffle(_) | Op::Pack(_) | Op::Any | Op::All => true,
        _ => false,
    }
}

pub(crate) fn on_x86(op: &Op, args: &[Type], result: Type) -> bool {
    match op {
        Op::Binary(Binary::Mul) => result.scalar != Scalar::I8,
        Op::Cast(cast @ (Cast::Signed | Cast::Unsigned)) if args[0].scalar.is_float() && result.scalar.is_integer() => {
            result.scalar < Scalar::I32 || (result.scalar, *cast) == (Scalar::I32, Cast::Signed)
        }
        _ => on_arm(op, args, result),
    }
}

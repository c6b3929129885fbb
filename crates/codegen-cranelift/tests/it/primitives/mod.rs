//! Every primitive, at every type and lane count that a target takes.

mod trial;

use carray_jit_ir::{Binary, Cast, Compare, Op, Pack, Scalar, Shuffle, Type, Unary};

use crate::backends;
use crate::guarded::Guarded;
use crate::samples::{NUMBERS, types};

#[derive(Debug)]
struct Case {
    op: Op,
    args: Vec<Type>,
    result: Type,
    /// Every target has to do it, whatever `legal` says.
    is_required: bool,
}

fn case(op: Op, args: &[Type], result: Type, is_required: bool) -> Case {
    Case { op, args: args.to_vec(), result, is_required }
}

/// Tries the cases that `list` gives for each type, wherever they fit and are legal.
fn check(list: impl Fn(Type) -> Vec<Case>) {
    let all_types = NUMBERS.into_iter().flat_map(|scalar| types(scalar, 32)).chain([Scalar::Bool.into()]);
    let cases: Vec<Case> = all_types.flat_map(list).collect();
    let mut guarded = Guarded::new();
    for (seed, case) in (0..).zip(&cases) {
        let trial = trial::Trial::new(case, seed);
        let widest = case.args.iter().chain([&case.result]).filter(|ty| ty.is_vector()).map(|ty| ty.bytes()).max();
        for backend in backends::all().iter().filter(|backend| widest <= Some(backend.target.vector_bytes)) {
            if widest.is_none() || (backend.target.legal)(&case.op, &case.args, case.result) {
                trial.check(backend, &mut guarded);
            } else {
                assert!(!case.is_required, "{} lacks {case:?}", backend.name);
            }
        }
    }
}

fn mask(ty: Type) -> Type {
    ty.with(if ty.is_vector() { Scalar::integer_of(ty.scalar.bytes()) } else { Scalar::Bool })
}

#[test]
fn unary_operations() {
    use Unary::*;
    check(|ty| {
        let ops: &[Unary] = match ty.scalar {
            Scalar::Bool => &[Not],
            Scalar::F32 | Scalar::F64 => &[Neg, Abs, Sqrt, Floor, Ceil, Trunc],
            _ => &[Neg, Abs, Not, LeadingZeros],
        };
        ops.iter().map(|&op| case(Op::Unary(op), &[ty], ty, op == Not)).collect()
    });
}

#[test]
fn binary_operations() {
    use Binary::*;
    check(|ty| {
        let ops: &[Binary] = match ty.scalar {
            Scalar::Bool => &[And, Or, Xor],
            Scalar::F32 | Scalar::F64 => &[Add, Sub, Mul, Div, Min, Max, CopySign],
            _ => &[Add, Sub, Mul, MulHigh, DivSigned, DivUnsigned, And, Or, Xor, Min, Max],
        };
        ops.iter().map(|&op| case(Op::Binary(op), &[ty, ty], ty, matches!(op, Add | Sub | And | Or | Xor))).collect()
    });
}

#[test]
fn shifts() {
    check(|ty| {
        let counts = [Scalar::I64.into(), Scalar::I8.into(), ty];
        let ops = [Binary::Shl, Binary::ShrSigned, Binary::ShrUnsigned].into_iter().filter(|_| ty.scalar.is_integer());
        ops.flat_map(|op| counts.map(|count| case(Op::Binary(op), &[ty, count], ty, false))).collect()
    });
}

#[test]
fn comparisons() {
    use Compare::*;
    check(|ty| {
        let ops = [Eq, Ne, Lt, Le, LtUnsigned, LeUnsigned].into_iter().enumerate();
        let ops = ops.filter(|&(position, _)| ty.scalar.is_integer() || (ty.scalar.is_float() && position < 4));
        ops.map(|(position, op)| case(Op::Compare(op), &[ty, ty], mask(ty), position < 4)).collect()
    });
}

#[test]
fn selections() {
    check(|ty| [mask(ty), Scalar::Bool.into()].map(|by| case(Op::Select, &[by, ty, ty], ty, true)).into());
}

#[test]
fn conversions() {
    check(|ty| {
        let is_required = |op, to: Scalar| {
            let common = [ty.scalar, to].iter().all(|end| matches!(end, Scalar::I32 | Scalar::F32 | Scalar::F64));
            let one_step = ty.scalar.bytes().ilog2().abs_diff(to.bytes().ilog2()) == 1;
            (common && op == Cast::Signed) || (one_step && to.is_integer() && ty.scalar.is_integer())
        };
        let pairs = NUMBERS.into_iter().flat_map(|to| [(Cast::Signed, to), (Cast::Unsigned, to)]);
        let pairs = pairs.filter(|&(op, to)| op == Cast::Signed || !(to.is_float() && ty.scalar.is_float()));
        pairs.map(|(op, to)| case(Op::Cast(op), &[ty], ty.with(to), is_required(op, to))).collect()
    });
}

#[test]
fn the_same_bits_as_another_type() {
    check(|ty| {
        let others = NUMBERS.into_iter().flat_map(|scalar| types(scalar, 32));
        let others = others.filter(|other| other.bytes() == ty.bytes() && ty.scalar != Scalar::Bool);
        others.map(|other| case(Op::Cast(Cast::Bits), &[ty], other, true)).collect()
    });
}

#[test]
fn making_and_taking_lanes() {
    check(|ty| {
        let scalar: Type = ty.scalar.into();
        let mut cases = Vec::new();
        for part in types(ty.scalar, ty.bytes() / 2) {
            let take = |start| if part.is_vector() { Op::Slice(start as u8) } else { Op::Lane(start as u8) };
            cases.extend((0..ty.lanes).step_by(part.lanes as usize).map(|start| case(take(start), &[ty], part, true)));
        }
        if ty.is_vector() {
            cases.push(case(Op::Splat, &[scalar], ty, true));
            cases.push(case(Op::Lanes, &vec![scalar; ty.lanes as usize], ty, true));
            cases.push(case(Op::Concat, &[ty, ty], ty.scalar.lanes(2 * ty.lanes), true));
        }
        cases
    });
}

#[test]
fn shuffles_packs_and_masks() {
    use Shuffle::*;
    check(|ty| {
        let mut cases = Vec::new();
        if ty.is_vector() {
            cases.extend([Evens, Odds, ZipLow, ZipHigh].map(|op| case(Op::Shuffle(op), &[ty, ty], ty, false)));
            cases.push(case(Op::Shuffle(Reverse), &[ty], ty, false));
        }
        if ty.is_vector() && ty.scalar.is_integer() {
            cases.extend([Op::Any, Op::All].map(|op| case(op, &[ty], Scalar::Bool.into(), true)));
        }
        if ty.is_vector() && ty.scalar.is_integer() && ty.scalar != Scalar::I8 {
            let packed = Scalar::integer_of(ty.scalar.bytes() / 2).lanes(2 * ty.lanes);
            cases.extend([Pack::Wrap, Pack::Fits].map(|op| case(Op::Pack(op), &[ty, ty], packed, true)));
        }
        cases
    });
}

//! The rules about one instruction: its stage, and the types of its arguments and results.

use std::iter::repeat_n;

use smallvec::SmallVec;

use super::{MAX_RANK, Verifier, Violation, require};
use crate::abi::PAYLOAD;
use crate::{
    Address, Binary, Callee, Cast, Compare, Element, Function, Inst, Loop, LoopKind, Op, Piece, Print, Reading, Scalar,
    Shuffle, Signature, Stage, Type, Unary,
};

const BOOL: Type = Scalar::Bool.lanes(1);
const WORD: Type = Scalar::I64.lanes(1);
const ARRAY: Type = Scalar::Array.lanes(1);

impl Verifier<'_> {
    pub(super) fn operation(&self, function: &Function, inst: &Inst) -> Result<(), Violation> {
        let [args, results]: [SmallVec<[Type; 4]>; 2] =
            [&inst.args, &inst.results].map(|values| values.iter().map(|&value| function.ty(value)).collect());
        require(
            self.admits(&inst.op) && args.iter().chain(&results).all(|&ty| self.admits_type(ty)),
            Violation::Stage,
        )?;
        let is_raw = matches!(inst.op, Op::Read(_) | Op::Write(_) | Op::CallForeign(_) | Op::AddressOf);
        require(!(self.arrays_only && is_raw), Violation::Unsafe)?;
        match &inst.op {
            Op::Check(fault) => require(fault.readings().count() <= PAYLOAD, Violation::Payload)?,
            Op::Print(print) => require(directives_fit(print), Violation::Directive)?,
            Op::Call(Callee::Itself) => require(function.operands.is_empty(), Violation::CalleeOperands)?,
            _ => {}
        }
        let fits = match (&inst.op, &args[..]) {
            (Op::Local(_), _) => args.len() <= MAX_RANK && args.iter().all(|&ty| ty == WORD) && results[..] == [ARRAY],
            (op, [ARRAY, rest @ ..]) => fits_array(op, function.array(inst.args[0]), rest, &results),
            _ if args.iter().chain(&results).any(|ty| ty.scalar == Scalar::Array) => false,
            (op, _) => self.fits(function, op, &args, &results),
        };
        require(fits, Violation::Types)
    }

    fn admits(&self, op: &Op) -> bool {
        let is_optimisers = match op {
            Op::Load(access) | Op::Store(access) => access.speculable || access.frozen,
            Op::Loop(Loop { kind: LoopKind::Counted { step }, .. }) => *step != 1,
            _ => matches!(op, Op::Stride(_)),
        };
        match self.stage {
            Stage::Both => true,
            Stage::Typed => op.stage() != Stage::Scheduled && !is_optimisers,
            Stage::Scheduled => op.stage() != Stage::Typed,
        }
    }

    fn admits_type(&self, ty: Type) -> bool {
        let may_be_vector = match self.stage {
            Stage::Typed => false,
            Stage::Scheduled => ty.scalar != Scalar::Bool,
            Stage::Both => true,
        };
        ty.lanes == 1 || (may_be_vector && ty.lanes.is_power_of_two())
    }

    fn fits(&self, function: &Function, op: &Op, args: &[Type], results: &[Type]) -> bool {
        match (op, args, results) {
            (&Op::Unary(op), &[a], &[result]) => result == a && takes_unary(op, a.scalar),
            (&Op::Binary(op), &[a, b], &[result]) => {
                let is_count = op.is_shift() && b.scalar.is_integer() && (b.lanes == 1 || b.lanes == a.lanes);
                result == a && (a == b || is_count) && takes_binary(op, a.scalar)
            }
            (&Op::Compare(op), &[a, b], &[result]) => {
                let is_signless = !matches!(op, Compare::LtUnsigned | Compare::LeUnsigned);
                a == b && (a.scalar.is_integer() || (a.scalar.is_float() && is_signless)) && chooses(result, a)
            }
            (Op::Select, &[condition, a, b], &[result]) => {
                a == b && result == a && (condition == BOOL || chooses(condition, a))
            }
            (&Op::Cast(op), &[from], &[to]) => casts(op, from, to),
            (Op::Libm(libm), ..) => {
                (libm.element.is_real() || libm.element.is_complex()) && calls(&libm.signature(), args, results)
            }
            (Op::Check(fault), [BOOL, values @ ..], []) => are(values, fault.readings().map(read_from)),
            (Op::Print(print), _, []) => are(args, readings(print).map(read_from)),
            (Op::Read(address), place, [value]) | (Op::Write(address), [value, place @ ..], []) => {
                value.scalar != Scalar::Bool && is_place(*address, place)
            }
            (Op::Call(callee), ..) => self.calls_function(function, callee, args, results),
            (Op::CallForeign(signature), [WORD, parts @ ..], _) => calls(signature, parts, results),
            (Op::If { .. }, [BOOL], _)
            | (Op::Block { .. }, [], _)
            | (Op::Stack(_), [], [WORD])
            | (Op::Poll, [], []) => true,
            (Op::Loop(header), ..) => fits_loop(function, header, args, results),
            (_, _, &[result]) => fits_lanes(op, args, result),
            _ => false,
        }
    }

    fn calls_function(&self, function: &Function, callee: &Callee, args: &[Type], results: &[Type]) -> bool {
        let callee = match (callee, self.program) {
            (Callee::Function(callee), _) => Some(&**callee),
            (Callee::Itself, _) => Some(function),
            (&Callee::Routine(at), Some(program)) => program.routines.get(at as usize).map(|routine| &routine.function),
            (Callee::Routine(_), None) => return true,
        };
        callee.is_some_and(|callee| {
            are(args, callee.arguments.iter().copied()) && are(results, callee.results.iter().copied())
        })
    }
}

/// Whether `types` are these scalars, each in one lane.
fn are(types: &[Type], scalars: impl Iterator<Item = Scalar>) -> bool {
    types.iter().copied().eq(scalars.map(Type::from))
}

fn parts(element: Element) -> impl Iterator<Item = Scalar> {
    repeat_n(element.scalar(), element.parts())
}

fn calls(signature: &Signature, args: &[Type], results: &[Type]) -> bool {
    are(args, signature.parameters.iter().copied().flat_map(parts))
        && are(results, signature.result.into_iter().flat_map(parts))
}

fn takes_unary(op: Unary, scalar: Scalar) -> bool {
    match op {
        Unary::Neg | Unary::Abs => scalar != Scalar::Bool,
        Unary::Not => !scalar.is_float(),
        Unary::LeadingZeros => scalar.is_integer(),
        Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc => scalar.is_float(),
    }
}

fn takes_binary(op: Binary, scalar: Scalar) -> bool {
    match op {
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Min | Binary::Max => scalar != Scalar::Bool,
        Binary::Div | Binary::CopySign => scalar.is_float(),
        Binary::And | Binary::Or | Binary::Xor => !scalar.is_float(),
        Binary::FloorDiv | Binary::FloorMod | Binary::DivSigned | Binary::DivUnsigned | Binary::MulHigh => {
            scalar.is_integer()
        }
        Binary::Shl | Binary::ShrSigned | Binary::ShrUnsigned => scalar.is_integer(),
    }
}

/// Whether `condition` has a truth for each lane of `values`.
fn chooses(condition: Type, values: Type) -> bool {
    let mask = values.with(Scalar::integer_of(values.scalar.bytes()));
    condition == values.with(Scalar::Bool) || (values.is_vector() && condition == mask)
}

fn casts(op: Cast, from: Type, to: Type) -> bool {
    match op {
        _ if to.scalar == Scalar::Bool => false,
        Cast::Bits => from.scalar != Scalar::Bool && from.bytes() == to.bytes(),
        _ if from.lanes != to.lanes => false,
        _ if from.scalar == Scalar::Bool => to.scalar.is_integer(),
        Cast::Unsigned => from.scalar.is_integer() || to.scalar.is_integer(),
        Cast::Signed => true,
    }
}

fn is_place(address: Address, place: &[Type]) -> bool {
    matches!((address.scale, place), (0, [WORD]) | (1 | 2 | 4 | 8, [WORD, WORD]))
}

fn fits_array(op: &Op, (element, rank): (Element, usize), args: &[Type], results: &[Type]) -> bool {
    let subscripts = repeat_n(Scalar::I64, rank);
    match *op {
        Op::Dim(axis) | Op::Stride(axis) => usize::from(axis) < rank && args.is_empty() && results == [WORD],
        Op::AddressOf => args.is_empty() && results == [WORD],
        Op::Load(_) => are(args, subscripts) && are(results, parts(element)),
        Op::Store(_) => are(args, subscripts.chain(parts(element))) && results.is_empty(),
        _ => false,
    }
}

fn fits_loop(function: &Function, header: &Loop, args: &[Type], results: &[Type]) -> bool {
    let (parameters, leaves_with) = match (header.kind, args) {
        (LoopKind::Counted { step: 1.. }, [WORD, WORD, carried @ ..]) => (&args[1..], carried),
        (LoopKind::Open, _) => (args, &[][..]),
        _ => return false,
    };
    let declared = function[header.body].params.iter().map(|&parameter| function.ty(parameter));
    results == leaves_with && declared.eq(parameters.iter().copied())
}

fn fits_lanes(op: &Op, args: &[Type], result: Type) -> bool {
    match (op, args) {
        (Op::Splat, &[a]) => a == result.scalar.into(),
        (Op::Lanes, _) => are(args, repeat_n(result.scalar, result.lanes as usize)),
        (&Op::Lane(lane), &[a]) => u32::from(lane) < a.lanes && result == a.scalar.into(),
        (&Op::Slice(start), &[a]) => {
            let start = u32::from(start);
            result.scalar == a.scalar && start.is_multiple_of(result.lanes) && start + result.lanes <= a.lanes
        }
        (Op::Shuffle(Shuffle::Reverse), _) => args == [result],
        (Op::Shuffle(_), _) => args == [result, result],
        (Op::Concat, &[a, b]) => a == b && result == a.scalar.lanes(a.lanes * 2),
        (Op::Pack(_), &[a, b]) => {
            let are_integers = a.scalar.is_integer() && result.scalar.is_integer();
            a == b && are_integers && result.lanes == a.lanes * 2 && result.bytes() == a.bytes()
        }
        (Op::Any | Op::All, &[mask]) => mask.is_vector() && !mask.scalar.is_float() && result == BOOL,
        _ => false,
    }
}

fn read_from(reading: Reading) -> Scalar {
    match reading {
        Reading::Signed | Reading::Unsigned => Scalar::I64,
        Reading::Real => Scalar::F64,
        Reading::Boolean => Scalar::Bool,
    }
}

fn readings(print: &Print) -> impl Iterator<Item = Reading> {
    print.pieces.iter().filter_map(|piece| if let Piece::Value(reading) = piece { Some(*reading) } else { None })
}

/// A directive goes to C's `printf`, where one of another kind would read or write what it was not given.
fn directives_fit(print: &Print) -> bool {
    let fits = |(reading, directive): (Reading, &String)| {
        let digits = |character: char| character.is_ascii_digit();
        let Some(flags) = directive.strip_prefix('%') else { return false };
        let precision = flags.trim_start_matches(['-', '+', ' ', '0', '#']).trim_start_matches(digits);
        let conversion = precision.strip_prefix('.').map_or(precision, |rest| rest.trim_start_matches(digits));
        match reading {
            Reading::Real => matches!(conversion, "e" | "E" | "f" | "F" | "g" | "G" | "a" | "A"),
            _ => matches!(conversion, "lld" | "lli" | "llu" | "llx" | "llX" | "llo"),
        }
    };
    readings(print).count() == print.directives.len() && readings(print).zip(&print.directives).all(fits)
}

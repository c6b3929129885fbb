//! One primitive over many rounds of arguments, in each form that an emitter might treat apart.

use carray_jit_ir::{Address, Binary, Builder, Cast, Function, Op, Pack, Scalar, Type, Value, Values};
use fastrand::Rng;

use super::Case;
use crate::backends::{self, Backend, at};
use crate::guarded::Guarded;
use crate::oracle::{Oracle, is_specified};
use crate::samples::{Lanes, agree, from_bytes, sample, to_bytes};

/// The room for one value among noise, and for one result.
const CELL: usize = 40;
const UNTOUCHED: u8 = 0xa5;

#[derive(Clone, Copy, Debug)]
enum Form {
    /// The arguments are read just before, the last from the end of a page.
    Memory,
    /// They are in registers, whose other bits are noise.
    Registers,
    /// They are read just before, and have other uses.
    Shared,
    /// The one at this position is a constant.
    Constant(usize, u64),
    /// The result, a `Bool`, decides a branch.
    Branch,
    /// Unless the result holds, a loop is left.
    Leave,
    /// The result chooses between values of this type.
    Choose(Scalar),
}

pub struct Trial<'a> {
    case: &'a Case,
    /// The arguments of each round.
    rounds: Vec<Vec<Lanes>>,
    /// Each form, with the lanes that it should give in each round, where they are specified.
    forms: Vec<(Form, Vec<Vec<Option<u64>>>)>,
}

impl Trial<'_> {
    pub fn new(case: &Case, seed: u64) -> Trial<'_> {
        let rng = &mut Rng::with_seed(seed);
        let rounds: Vec<_> = (0..(128 / case.result.lanes).max(8)).map(|_| arguments(case, rng)).collect();
        let mut forms = vec![Form::Memory, Form::Registers, Form::Shared];
        if (2..=3).contains(&case.args.len()) {
            let positions = [0, 1, case.args.len() - 1, case.args.len() - 1];
            forms.extend(positions.map(|position| Form::Constant(position, arguments(case, rng)[position][0])));
        }
        if case.op == Op::Select {
            forms.extend([Form::Constant(1, 0), Form::Constant(2, 0)]);
        }
        if case.result.scalar == Scalar::Bool {
            forms.extend([Form::Branch, Form::Leave]);
            forms.extend([Scalar::I32, Scalar::F32, Scalar::F64].map(Form::Choose));
        }
        let oracle = &mut Oracle::new();
        let with_answers = |form| (form, rounds.iter().map(|args| expected(oracle, case, form, args)).collect());
        Trial { case, forms: forms.into_iter().map(with_answers).collect(), rounds }
    }

    pub fn check(&self, backend: &Backend, guarded: &mut Guarded) {
        let Some(code) = backend.compile([self.task()]) else { return };
        let (mut packed, mut noisy, mut rng) = (Vec::new(), Vec::new(), Rng::with_seed(1));
        for (position, ty) in self.case.args.iter().enumerate() {
            for bytes in self.rounds.iter().map(|args| to_bytes(ty.scalar, &args[position])) {
                packed.extend(&bytes);
                noisy.extend(bytes.into_iter().chain(std::iter::repeat_with(|| rng.u8(..))).take(CELL));
            }
        }
        let mut results = vec![UNTOUCHED; CELL * self.forms.len() * self.rounds.len()];
        let mut environment = [guarded.hold(&packed), noisy.as_ptr() as u64, results.as_mut_ptr() as u64];
        assert_eq!(backends::run(&code, &mut environment, self.rounds.len() as i64), 0);

        let (result, mut cells) = (self.case.result, results.chunks(CELL));
        for (form, answers) in &self.forms {
            for ((wanted, args), cell) in answers.iter().zip(&self.rounds).zip(&mut cells) {
                let got = from_bytes(result, cell);
                let right = wanted.iter().zip(&got).all(|(a, &b)| a.is_none_or(|a| agree(result.scalar, a, b)));
                let confined = cell[result.bytes() as usize..].iter().all(|&byte| byte == UNTOUCHED);
                let (name, case) = (backend.name, self.case);
                assert!(right && confined, "{name}: {case:?}, {form:x?} of {args:x?}: {got:x?}, not {wanted:x?}");
            }
        }
    }

    fn task(&self) -> Function {
        let (mut builder, [environment, start, stop]) = backends::task(format!("{:?}", self.case));
        let [packed, noisy, results] = [0, 8, 16].map(|offset| builder.read(Scalar::I64, at(offset), &[environment]));
        builder.for_each(start, stop, |b, round| {
            let cell = b.with_int(Binary::Mul, round, CELL as i64 / 8);
            let in_cells = |run: usize| Address { scale: 8, ..at(run * CELL * self.rounds.len()) };
            for (position, &(form, _)) in self.forms.iter().enumerate() {
                let mut before = 0;
                let mut args = Values::new();
                for (argument, &ty) in self.case.args.iter().enumerate() {
                    args.push(match form {
                        Form::Constant(chosen, bits) if chosen == argument => b.bits(ty, bits),
                        Form::Registers => among_noise(b, ty, in_cells(argument), [noisy, cell]),
                        _ => read_element(b, ty, before, [packed, round]),
                    });
                    before += ty.bytes() as usize * self.rounds.len();
                }
                let result = b.value(self.case.op.clone(), &args, self.case.result);
                if let Form::Shared = form {
                    b.block(|_, _| args);
                }
                let stored = storable(b, form, result);
                b.write(stored, in_cells(position), &[results, cell]);
            }
        });
        builder.finish(&[])
    }
}

fn arguments(case: &Case, rng: &mut Rng) -> Vec<Lanes> {
    let (set_in_eight, repeats) =
        ([0, 1, 4, 7, 8][rng.usize(..5)], case.args.len() == 2 && case.args[0] == case.args[1]);
    let mut args: Vec<Lanes> = Vec::new();
    for (position, ty) in case.args.iter().enumerate() {
        let lane = |lane: usize| {
            let bits =
                if repeats && position == 1 && rng.u8(..6) == 0 { args[0][lane] } else { sample(rng, ty.scalar) };
            match (&case.op, position) {
                (Op::Select | Op::Any | Op::All, 0) => {
                    ty.scalar.canonical(-i64::from(rng.u8(..8) < set_in_eight) as u64)
                }
                (Op::Binary(Binary::DivSigned), 1) if bits == u64::MAX => 7,
                (Op::Binary(Binary::DivSigned | Binary::DivUnsigned), 1) if bits == 0 => 3,
                (Op::Pack(Pack::Fits), _) => case.result.scalar.canonical(bits),
                _ => bits,
            }
        };
        let lanes = (0..ty.lanes as usize).map(lane).collect();
        args.push(lanes);
    }
    args
}

fn expected(oracle: &mut Oracle, case: &Case, form: Form, args: &[Lanes]) -> Vec<Option<u64>> {
    let mut args = args.to_vec();
    if let Form::Constant(position, bits) = form {
        args[position].fill(bits);
    }
    let specified =
        |lane: usize| is_specified(&case.op, case.args[0].scalar, args[0][lane % args[0].len()], case.result.scalar);
    let lanes = oracle.apply(&case.op, &case.args, &args, case.result);
    lanes.into_iter().enumerate().map(|(lane, bits)| specified(lane).then_some(bits)).collect()
}

fn read_element(b: &mut Builder, ty: Type, offset: usize, [base, index]: [Value; 2]) -> Value {
    let scale = ty.bytes().min(8);
    let index = b.with_int(Binary::Mul, index, (ty.bytes() / scale).into());
    let stored = if ty.scalar == Scalar::Bool { Scalar::I8.into() } else { ty };
    let value = b.read(stored, Address { scale: scale as u8, ..at(offset) }, &[base, index]);
    as_type(b, value, ty)
}

fn as_type(b: &mut Builder, value: Value, ty: Type) -> Value {
    let zero = b.bits(Scalar::I8, 0);
    if ty.scalar == Scalar::Bool { b.ne(value, zero) } else { value }
}

/// Reads more than a value, cuts that down, and hides where it came from.
fn among_noise(b: &mut Builder, ty: Type, address: Address, place: [Value; 2]) -> Value {
    let hidden = |b: &mut Builder, value: Value| b.block(|_, _| Values::from_slice(&[value]))[0];
    let value = if ty.is_vector() || ty.scalar.is_float() {
        let whole = b.read(ty.scalar.lanes(ty.bytes().max(16) / ty.scalar.bytes()), address, &place);
        let whole = hidden(b, whole);
        b.value(if ty.is_vector() { Op::Slice(0) } else { Op::Lane(0) }, &[whole], ty)
    } else {
        let word = b.read(Scalar::I64, address, &place);
        let word = hidden(b, word);
        let narrow = b.cast(Cast::Signed, word, Scalar::integer_of(ty.bytes()));
        as_type(b, narrow, ty)
    };
    hidden(b, value)
}

/// The result, or a byte that says what a `Bool` did in its form.
fn storable(b: &mut Builder, form: Form, result: Value) -> Value {
    let [no, yes] = [0, 1].map(|bits| Values::from_slice(&[b.bits(Scalar::I8, bits)]));
    match form {
        Form::Branch => b.if_else(result, |_| yes, |_| no)[0],
        Form::Leave => b.block(|b, left| {
            let (start, stop) = (b.i64(0), b.i64(1));
            b.for_each(start, stop, |b, _| {
                let failed = b.not(result);
                b.jump_if(failed, left, &no);
            });
            yes
        })[0],
        Form::Choose(scalar) => {
            let [no, yes] = [no[0], yes[0]].map(|byte| b.cast(Cast::Signed, byte, scalar));
            let chosen = b.select(result, yes, no);
            b.cast(Cast::Signed, chosen, Scalar::I8)
        }
        _ if b.scalar(result) == Scalar::Bool => b.cast(Cast::Unsigned, result, Scalar::I8),
        _ => result,
    }
}

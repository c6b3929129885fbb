//! The arithmetic, on constants: the builder folds each operation to its answer.

use carray_jit_ir::Element::{self, *};
use carray_jit_ir::{Builder, Compare, Extreme, FaultClass, Function, MathFunction, Op, Rounding, Scalar, Value};
use fastrand::Rng;

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
const INTEGERS: [Element; 8] = [I8, U8, I16, U16, I32, U32, I64, U64];

/// What `build` comes to, or the class of the first check that it fails.
fn folded<const N: usize>(build: impl FnOnce(&mut Builder) -> [Value; N]) -> Result<[u64; N], FaultClass> {
    let mut b = Builder::new("constant");
    let values = build(&mut b);
    let first_check = b[Function::BODY].insts.iter().find_map(|&id| match &b[id].op {
        Op::Check(fault) => Some(fault.class.clone()),
        _ => None,
    });
    first_check.map_or_else(|| Ok(values.map(|value| b.constant(value).expect("a constant"))), Err)
}

fn on_reals<const N: usize, const M: usize>(
    reals: [f64; N],
    build: impl FnOnce(&mut Builder, [Value; N]) -> [Value; M],
) -> Result<[u64; M], FaultClass> {
    folded(|b| {
        let values = reals.map(|real| b.float(Scalar::F64, real));
        build(b, values)
    })
}

fn assert_reals<const N: usize>(got: Result<[u64; N], FaultClass>, expected: [f64; N]) {
    assert_eq!(format!("{:?}", got.map(|words| words.map(f64::from_bits))), format!("Ok({expected:?})"));
}

/// The number that a word is, read as `element`.
fn value_of(element: Element, word: u64) -> i128 {
    let scalar = element.scalar();
    if element.is_unsigned() { scalar.unsigned(word).into() } else { (scalar.canonical(word) as i64).into() }
}

fn awkward_word(random: &mut Rng) -> u64 {
    let near_a_power = (1u64 << random.u32(..64)).wrapping_add_signed(random.i64(-1..=1));
    [random.u64(..), random.i64(-70..70) as u64, near_a_power, near_a_power.wrapping_neg()][random.usize(..4)]
}

#[test]
fn integers_of_every_width_divide_shift_and_raise_as_rubys_do() {
    let mut random = Rng::with_seed(1);
    for element in INTEGERS.repeat(400) {
        let words = [(); 2].map(|()| awkward_word(&mut random));
        let [x, y] = words.map(|word| value_of(element, word));
        let check =
            |name: &str, expected: Result<i128, FaultClass>, build: &dyn Fn(&mut Builder, Value, Value) -> Value| {
                let got = folded(|b| {
                    let [x, y] = words.map(|word| b.bits(element.scalar(), word));
                    [build(b, x, y)]
                });
                let wrapped = expected.map(|number| [element.scalar().canonical(number as u64)]);
                assert_eq!(got, wrapped, "{name} of the {element:?}s {x} and {y}");
            };
        let floored = (x * y.signum()).checked_div_euclid(y.abs()).ok_or(FaultClass::ZeroDivision);
        let shifted = |count: i128| if count < 0 { x >> (-count).min(64) } else { x << count.min(64) };
        check("/", floored.clone(), &|b, x, y| b.quotient(element, x, y, None));
        check("%", floored.clone().map(|quotient| x - quotient * y), &|b, x, y| b.modulo(element, x, y, None));
        check("remainder", floored.map(|_| x % y), &|b, x, y| b.remainder(element, x, y, None));
        check("<<", Ok(shifted(y)), &|b, x, y| b.shift_left(element, x, y, element));
        check(">>", Ok(shifted(-y)), &|b, x, y| b.shift_right(element, x, y, element));
        check("[]", Ok(if y < 0 { 0 } else { shifted(-y) & 1 }), &|b, x, y| b.bit(element, x, y, element));
        check("bit_length", Ok((128 - x.max(!x).leading_zeros()).into()), &|b, x, _| b.bit_length(element, x));
        check("min", Ok(x.min(y)), &|b, x, y| b.extreme(element, Extreme::Min, x, y));
        if y < 100 {
            let power = u32::try_from(y).map(|y| x.wrapping_pow(y)).map_err(|_| FaultClass::Range);
            check("**", power, &|b, x, y| b.integer_power(x, (y, element), None));
        }
    }
}

#[test]
fn integers_of_any_two_types_compare_by_value() {
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let sides = [(); 2].map(|()| (awkward_word(&mut random), INTEGERS[random.usize(..8)]));
        let [x, y] = sides.map(|(word, element)| value_of(element, word));
        let got = folded(|b| {
            let [x, y] = sides.map(|(word, element)| (b.bits(element.scalar(), word), element));
            [Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le].map(|op| b.compare_integers(op, x, y))
        });
        assert_eq!(got, Ok([x == y, x != y, x < y, x <= y].map(u64::from)), "{sides:?}");
    }
}

#[test]
fn a_real_goes_to_an_integer_exactly_when_its_whole_part_fits() {
    for (element, scalar) in INTEGERS.into_iter().flat_map(|element| [(element, Scalar::F32), (element, Scalar::F64)]) {
        let edges = (0..=64).flat_map(|power| [2f64.powi(power), -(2f64.powi(power))]);
        for real in
            edges.flat_map(|edge| [edge, edge - 1.0, edge - 0.5, edge.next_down(), (edge as f32).next_down().into()])
        {
            let real = if scalar == Scalar::F32 { f64::from(real as f32) } else { real };
            let fits = value_of(element, real as i128 as u64) == real as i128;
            let expected =
                if fits { Ok([element.scalar().canonical(real as i128 as u64)]) } else { Err(FaultClass::Conversion) };
            let got = folded(|b| {
                let real = b.float(scalar, real);
                [b.to_integer(real, element, None)]
            });
            assert_eq!(got, expected, "{real} to {element:?}");
        }
    }
}

#[test]
fn a_missing_cell_raises_nothing() {
    let got = on_reals([NAN], |b, [nan]| {
        let (missing, zero) = (Some(b.boolean(true)), b.i64(0));
        [b.to_integer(nan, I64, missing), b.quotient(I64, zero, zero, missing)]
    });
    assert_eq!(got, Ok([0, 0]));
}

#[test]
fn a_half_rounds_away_from_zero_and_nothing_below_it_does() {
    for half in [0.5f64, 1.5, 2.5, -0.5, -2.5, 4503599627370495.5, 4503599627370497.0] {
        for real in [half.next_down(), half, half.next_up()] {
            assert_reals(on_reals([real], |b, [x]| [b.whole(Rounding::Nearest, x)]), [real.round()]);
        }
    }
    assert_reals(on_reals([-0.25], |b, [x]| [b.round_to_real(Rounding::Nearest, x, None)]), [0.0]);
    assert_eq!(
        on_reals([INFINITY], |b, [x]| [b.round_to_real(Rounding::Floor, x, None)]),
        Err(FaultClass::FloatDomain)
    );
}

#[test]
fn fmod_is_exact_wherever_it_needs_no_call() {
    let (mut random, mut inline) = (Rng::with_seed(3), 0);
    for _ in 0..30_000 {
        let any = f64::from_bits(random.u64(..));
        let y = [any, f64::from_bits(random.u64(..1 << 53)), random.f64(), 1.0, -4.0][random.usize(..5)];
        let multiple = y * (random.u64(..1 << 27) >> random.u32(..27)) as f64;
        let x = [multiple, multiple.next_down(), multiple.next_up(), -multiple * random.f64(), any][random.usize(..5)];
        let mut b = Builder::new("fmod");
        let [dividend, divisor] = [x, y].map(|real| b.float(Scalar::F64, real));
        let rest = b.fmod(dividend, divisor);
        if let Some(rest) = b.real(rest) {
            assert_eq!(format!("{rest:?}"), format!("{:?}", x % y), "{x:?} % {y:?}");
            inline += 1;
        }
    }
    assert!(inline > 25_000, "{inline}");
}

#[test]
fn reals_take_remainders_as_rubys_do() {
    let modulo = |x, y| on_reals([x, y], |b, [x, y]| [b.modulo(F64, x, y, None)]);
    let remainder = |x, y| on_reals([x, y], |b, [x, y]| [b.remainder(F64, x, y, None)]);
    assert_reals(modulo(-9.0, 3.0), [-0.0]);
    assert_reals(modulo(5.5, -2.0), [-0.5]);
    assert_eq!(on_reals([1.0, -0.0], |b, [x, y]| [b.whole_quotient(F64, x, y, None)]), Err(FaultClass::ZeroDivision));
    assert_reals(remainder(-0.1, 3.0), [-0.10000000000000009]);
    assert_reals(on_reals([-9.0, 3.0], |b, [x, y]| [b.array_modulo(x, y)]), [0.0]);
    assert_eq!(on_reals([-7.5, 2.0], |b, [x, y]| b.divmod(F64, x, y, None)), Ok([-4i64 as u64, 0.5f64.to_bits()]));
}

#[test]
fn complex_numbers_keep_rubys_zeros_and_infinities() {
    assert_reals(on_reals([2.0, 1.0, -0.0], |b, parts| b.complex_add(&parts[..1], &parts[1..])), [3.0, -0.0]);
    assert_reals(on_reals([2.0, 1.0, -0.0], |b, parts| b.complex_mul(&parts[..1], &parts[1..])), [2.0, 0.0]);
    assert_reals(on_reals([1.0, -0.0, 2.0], |b, parts| b.complex_mul(&parts[..2], &parts[2..])), [2.0, -0.0]);
    assert_reals(
        on_reals([-2.0, -1.0, INFINITY], |b, parts| b.complex_mul(&parts[..1], &parts[1..])),
        [2.0, -INFINITY],
    );
    assert_reals(on_reals([-2.0, -1.0, 0.0], |b, parts| b.complex_div(&parts[..1], &parts[1..])), [2.0, -0.0]);
    assert_reals(on_reals([4e300, 0.0, 0.0, 2e300], |b, parts| b.complex_div(&parts[..2], &parts[2..])), [0.0, -2.0]);
}

#[test]
fn extremes_settle_ties_and_nan_by_their_own_rules() {
    let all = |x, y| {
        on_reals([x, y], |b, [x, y]| {
            let [loses, wins] = [false, true].map(|nan_wins| b.array_extreme(F64, Extreme::Min, nan_wins, x, y));
            [b.extreme_number(F64, Extreme::Min, x, y), loses, wins]
        })
    };
    assert_reals(all(0.0, -0.0), [0.0, -0.0, -0.0]);
    assert_reals(all(NAN, 1.0), [1.0, 1.0, NAN]);
    assert_reals(all(1.0, NAN), [1.0, 1.0, NAN]);
    for bad in [[NAN, 0.0, 1.0], [0.5, NAN, 1.0], [0.5, 0.0, NAN], [0.5, 1.0, 0.0]] {
        assert_eq!(on_reals(bad, |b, [x, low, high]| [b.clamp(F64, x, [low, high], None)]), Err(FaultClass::Argument));
    }
}

#[test]
fn gamma_has_poles_and_a_compensated_sum_keeps_small_terms() {
    assert_eq!(on_reals([-2.0], |b, x| [b.ruby_math(MathFunction::Tgamma, &x, None)]), Err(FaultClass::MathDomain));
    let sum = on_reals([0.0, 1.0, 1e100, 1.0, -1e100], |b, [zero, terms @ ..]| {
        let [sum, lost] = terms.into_iter().fold([zero, zero], |state, term| b.compensated_add(state, term));
        [b.add(sum, lost)]
    });
    assert_reals(sum, [2.0]);
}

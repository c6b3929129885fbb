//! A subscript as a constant plus multiples of other values, modulo 2^64.

use carray_jit_ir::{Binary, Builder, Function, Op, Unary, Value};
use smallvec::SmallVec;

/// Sums are taken apart to this depth, which keeps the work bounded.
const DEPTH: u32 = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// In order of value, with no zero coefficient.
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
}

pub type Subscripts = SmallVec<[Linear; 2]>;

impl Linear {
    pub fn of(function: &Function, value: Value) -> Linear {
        let mut linear = Linear::default();
        linear.add_value(function, value, 1, DEPTH);
        linear
    }

    pub fn all(function: &Function, values: &[Value]) -> Subscripts {
        values.iter().map(|&value| Linear::of(function, value)).collect()
    }

    fn add_value(&mut self, function: &Function, value: Value, factor: i64, depth: u32) {
        if let Some(constant) = function.integer(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
            return;
        }
        let Some(inst) = function.maker(value).filter(|_| depth > 0) else { return self.add_term(value, factor) };
        let by = inst.args.get(1).and_then(|&second| function.integer(second));
        let factors: &[i64] = match (&inst.op, by) {
            (Op::Binary(Binary::Add), _) => &[1, 1],
            (Op::Binary(Binary::Sub), _) => &[1, -1],
            (Op::Unary(Unary::Neg), _) => &[-1],
            (Op::Binary(Binary::Mul), Some(by)) => &[by],
            (Op::Binary(Binary::Shl), Some(by @ 0..63)) => &[1 << by],
            _ => return self.add_term(value, factor),
        };
        for (&arg, &inner) in inst.args.iter().zip(factors) {
            self.add_value(function, arg, factor.wrapping_mul(inner), depth - 1);
        }
    }

    pub fn add_term(&mut self, value: Value, factor: i64) {
        match self.terms.binary_search_by_key(&value, |term| term.0) {
            Ok(found) => self.terms[found].1 = self.terms[found].1.wrapping_add(factor),
            Err(place) => self.terms.insert(place, (value, factor)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// `self + other * factor`.
    pub fn plus(&self, other: &Linear, factor: i64) -> Linear {
        let mut sum = self.clone();
        other.terms.iter().for_each(|&(value, inner)| sum.add_term(value, inner.wrapping_mul(factor)));
        sum.constant = sum.constant.wrapping_add(other.constant.wrapping_mul(factor));
        sum
    }

    pub fn coefficient(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    /// `self - other`, if that is a constant.
    pub fn distance(&self, other: &Linear) -> Option<i64> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }

    /// The same with `value` replaced by `replacement`.
    pub fn substitute(&self, value: Value, replacement: &Linear) -> Linear {
        let factor = self.coefficient(value);
        let mut result = self.plus(replacement, factor);
        result.add_term(value, factor.wrapping_neg());
        result
    }

    /// Computes it, outermost terms first so that their sum leaves the inner loops.
    pub fn emit(&self, b: &mut Builder) -> Value {
        let mut terms = self.terms.clone();
        terms.sort_by_key(|&(value, _)| b[b.home(value)].depth);
        let mut sum = b.i64(0);
        for (value, factor) in terms {
            sum = if factor == -1 {
                b.sub(sum, value)
            } else {
                let term = b.with_int(Binary::Mul, value, factor);
                b.add(sum, term)
            };
        }
        b.with_int(Binary::Add, sum, self.constant)
    }
}

/// Whether two lists of subscripts into one array cannot name the same cell.
pub fn are_apart(first: &[Linear], second: &[Linear]) -> bool {
    first.iter().zip(second).any(|(a, b)| a.distance(b).is_some_and(|distance| distance != 0))
}

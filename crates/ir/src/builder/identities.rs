//! Constant folding and algebraic identities. Each keeps every bit but a NaN's sign and payload.

use super::Builder;
use crate::{Binary, Cast, Compare, Inst, Op, Scalar, Type, Unary, Value, evaluate};

impl Builder {
    /// A value that equals `op(args)` and is simpler to have.
    pub(super) fn simpler(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (&Op::Unary(op), &[a]) => self.simpler_unary(op, a),
            (&Op::Binary(op), &[a, b]) => self.simpler_binary(op, a, b),
            (&Op::Compare(op), &[a, b]) => self.simpler_compare(op, a, b, ty),
            (Op::Select, &[condition, a, b]) => self.simpler_select(condition, a, b),
            (&Op::Cast(op), &[a]) => self.simpler_cast(op, a, ty),
            (&Op::Dim(axis), &[array]) => self.maker(array).and_then(|local| local.args.get(axis as usize).copied()),
            (Op::Splat | Op::Lanes | Op::Lane(_) | Op::Slice(_), &[a, ..]) => self.simpler_lanes(op, args, a, ty),
            (Op::Any | Op::All, &[mask]) => self.constant(mask).map(|bits| self.boolean(bits != 0)),
            _ => None,
        }
    }

    /// The arguments of the instruction that makes `value`, if that does `op`.
    pub fn made_by<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.maker(value).filter(|inst| inst.op == op)?.args[..].try_into().ok()
    }

    fn simpler_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        if let Some(bits) = self.constant(a) {
            return Some(self.bits(self.ty(a), evaluate::unary(op, self.scalar(a), bits)));
        }
        let inner = self.maker(a)?;
        match (op, &inner.op, &inner.args[..]) {
            (Unary::Neg | Unary::Not, &Op::Unary(again), &[original]) if again == op => Some(original),
            (Unary::Floor | Unary::Ceil | Unary::Trunc, Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc), _) => {
                Some(a)
            }
            // Vectors invert a mask for free, where a second comparison would cost.
            (Unary::Not, &Op::Compare(compare), &[x, y]) if !self.ty(a).is_vector() => {
                let opposite = match compare {
                    Compare::Eq => Compare::Ne,
                    Compare::Ne => Compare::Eq,
                    _ if self.scalar(x).is_float() => return None,
                    Compare::Lt => Compare::Le,
                    Compare::Le => Compare::Lt,
                    Compare::LtUnsigned => Compare::LeUnsigned,
                    Compare::LeUnsigned => Compare::LtUnsigned,
                };
                Some(self.value(Op::Compare(opposite), &[y, x], self.ty(a)))
            }
            _ => None,
        }
    }

    fn simpler_binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        match (self.constant(a), self.constant(b)) {
            (Some(x), Some(y)) => Some(self.bits(ty, evaluate::binary(op, ty.scalar, x, y))),
            (Some(_), None) if op.commutes() => Some(self.binary(op, b, a)),
            (_, Some(_)) if ty.scalar.is_float() => self.real_by_constant(op, a, self.real(b)?),
            (_, Some(bits)) => self.integer_by_constant(op, a, b, bits as i64),
            (None, None) if op.commutes() && self.is_later(a, b) => Some(self.binary(op, b, a)),
            _ if a != b => None,
            _ => match op {
                Binary::And | Binary::Or | Binary::Min | Binary::Max => Some(a),
                Binary::Xor | Binary::Sub if !ty.scalar.is_float() => Some(self.bits(ty, 0)),
                _ => None,
            },
        }
    }

    /// Whether two arguments are to be swapped, so that `x * y` and `y * x` can be shared.
    fn is_later(&self, a: Value, b: Value) -> bool {
        self.shared.is_some()
            && self.scalar(a).is_float()
            && a > b
            && self.home(a) == self.home(b)
            && !self.ty(a).is_vector()
    }

    fn real_by_constant(&mut self, op: Binary, a: Value, constant: f64) -> Option<Value> {
        let has_exact_reciprocal = constant.to_bits() << 12 == 0 && (1e-30..1e30).contains(&constant.abs());
        match op {
            Binary::Mul | Binary::Div if constant == 1.0 => Some(a),
            Binary::Add if constant == 0.0 && constant.is_sign_negative() => Some(a),
            Binary::Sub if constant == 0.0 && constant.is_sign_positive() => Some(a),
            Binary::Div if has_exact_reciprocal => {
                let reciprocal = self.float(self.ty(a), 1.0 / constant);
                Some(self.mul(a, reciprocal))
            }
            _ => None,
        }
    }

    fn integer_by_constant(&mut self, op: Binary, a: Value, b: Value, constant: i64) -> Option<Value> {
        use Binary::*;
        let ones = self.scalar(a).canonical(u64::MAX) as i64;
        let power = (constant > 0 && constant.count_ones() == 1).then(|| i64::from(constant.trailing_zeros()));
        match (op, constant, power) {
            (Add | Or | Xor | Shl | ShrSigned | ShrUnsigned, 0, _) | (Mul, 1, _) => Some(a),
            (Mul | And, 0, _) => Some(b),
            (And, ..) if constant == ones => Some(a),
            (Or, ..) if constant == ones => Some(b),
            (Xor, ..) if constant == ones => Some(self.not(a)),
            (Sub, ..) => Some(self.with_int(Add, a, constant.wrapping_neg())),
            (Mul | FloorDiv, -1, _) => Some(self.neg(a)),
            (FloorDiv, _, Some(power)) => Some(self.with_int(ShrSigned, a, power)),
            (DivUnsigned, _, Some(power)) => Some(self.with_int(ShrUnsigned, a, power)),
            (FloorMod, _, Some(_)) => Some(self.with_int(And, a, constant - 1)),
            (Add | Mul | And, ..) => {
                let [original, first] = self.made_by(a, Op::Binary(op))?;
                self.constant(first)?;
                let both = self.binary(op, first, b);
                Some(self.binary(op, original, both))
            }
            _ => None,
        }
    }

    fn simpler_compare(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        let scalar = self.scalar(a);
        let holds = match (self.constant(a), self.constant(b)) {
            (Some(x), Some(y)) => evaluate::compare(op, scalar, x, y),
            _ if a == b && !scalar.is_float() => evaluate::compare(op, scalar, 0, 0),
            (Some(_), None) if matches!(op, Compare::Eq | Compare::Ne) => {
                return Some(self.value(Op::Compare(op), &[b, a], ty));
            }
            _ => return None,
        };
        Some(self.int(ty, -i64::from(holds)))
    }

    fn simpler_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.constant(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some([opposite]) = self.made_by(condition, Op::Unary(Unary::Not)) {
            return Some(self.select(opposite, b, a));
        }
        if self.scalar(a) == Scalar::Bool && self.ty(condition) == self.ty(a) {
            return self.boolean_select(condition, a, b);
        }
        if let Some([_, chosen, _]) = self.made_by(a, Op::Select).filter(|inner| inner[0] == condition) {
            return Some(self.select(condition, chosen, b));
        }
        if let Some([_, _, chosen]) = self.made_by(b, Op::Select).filter(|inner| inner[0] == condition) {
            return Some(self.select(condition, a, chosen));
        }
        if self.scalar(condition) != Scalar::Bool {
            // A mask means that the code is already legal for its target, which may lack `Min`.
            return None;
        }
        let or_equal = || self.made_by(condition, Op::Compare(Compare::Le)).filter(|_| self.scalar(a).is_integer());
        match self.made_by(condition, Op::Compare(Compare::Lt)).or_else(or_equal)? {
            [less, more] if [a, b] == [less, more] => Some(self.min(a, b)),
            [less, more] if [a, b] == [more, less] => Some(self.max(a, b)),
            _ => None,
        }
    }

    fn boolean_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (op, negated, other) = match (self.integer(a), self.integer(b)) {
            _ if a == condition => (Binary::Or, false, b),
            _ if b == condition => (Binary::And, false, a),
            (Some(1), _) => (Binary::Or, false, b),
            (_, Some(0)) => (Binary::And, false, a),
            (Some(_), _) => (Binary::And, true, b),
            (_, Some(_)) => (Binary::Or, true, a),
            _ => return None,
        };
        let condition = if negated { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    fn simpler_cast(&mut self, op: Cast, a: Value, to: Type) -> Option<Value> {
        let from = self.ty(a);
        if from == to {
            return Some(a);
        }
        if let Some(bits) = self.constant(a).filter(|_| from.lanes == to.lanes) {
            return Some(self.bits(to, evaluate::cast(op, from.scalar, to.scalar, bits)));
        }
        let &Inst { op: Op::Cast(first), ref args, .. } = self.maker(a)? else { return None };
        let (original, source) = (args[0], self.scalar(args[0]));
        if (op == Cast::Bits) != (first == Cast::Bits) {
            return None;
        }
        if let (Scalar::I64, Cast::Signed, Cast::Signed) = (from.scalar, first, op)
            && source == to.scalar
            && self
                .maker(original)
                .is_some_and(|inst| matches!(inst.op, Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc)))
        {
            // A whole number comes back as it was, but for the sign of a zero.
            let zero = self.float(to, 0.0);
            return Some(self.add(original, zero));
        }
        let widened = from.scalar.bytes() > source.bytes();
        let integers = source.is_integer() && from.scalar.is_integer() && to.scalar.is_integer();
        let direct = match () {
            () if op == Cast::Bits => op,
            () if source == Scalar::F32 && to.scalar == source && from.scalar == Scalar::F64 => op,
            () if integers && to.scalar.bytes() < from.scalar.bytes() => first,
            () if integers && widened && (first == op || first == Cast::Unsigned) => first,
            () if source == Scalar::Bool && to.scalar.is_integer() => first,
            () => return None,
        };
        // A wide target has every step between two widths, but not every leap.
        (!to.is_vector() || op == Cast::Bits || source == to.scalar)
            .then(|| self.value(Op::Cast(direct), &[original], to))
    }

    fn simpler_lanes(&mut self, op: &Op, args: &[Value], first: Value, ty: Type) -> Option<Value> {
        if args.len() > 1 {
            return args.iter().all(|&arg| arg == first).then(|| self.splat(first, ty.lanes));
        }
        if self.ty(first) == ty {
            return Some(first);
        }
        if let Some(bits) = self.constant(first) {
            return Some(self.bits(ty, bits));
        }
        let (&(Op::Lane(start) | Op::Slice(start)), inner) = (op, self.maker(first)?) else { return None };
        let (start, inner_args) = (start as usize, inner.args.clone());
        let half = self.ty(first).lanes as usize / 2;
        let from = |start: usize| if ty.is_vector() { Op::Slice(start as u8) } else { Op::Lane(start as u8) };
        match inner.op {
            Op::Splat => Some(self.splat(inner_args[0], ty.lanes)),
            Op::Lanes => Some(self.lanes(&inner_args[start..start + ty.lanes as usize])),
            Op::Binary(Binary::Add) if !ty.is_vector() && ty.scalar.is_integer() => {
                let (offset, lane) = (self.integer(inner_args[1])?, self.lane(inner_args[0], start as u32));
                Some(self.with_int(Binary::Add, lane, offset))
            }
            Op::Concat => Some(self.value(from(start % half), &[inner_args[start / half]], ty)),
            _ => None,
        }
    }
}

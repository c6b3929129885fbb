//! One operation on vectors that fit registers: as it is, from other operations, or in the end lane by lane.

use carray_jit_ir::{Binary, Cast, Compare, Op, Scalar, Shuffle, Type, Unary, Value, Values};

use super::Legalise;

/// What [`Target`](carray_jit_ir::Target) says that every target has.
fn is_always_legal(op: &Op, from: Scalar, to: Scalar) -> bool {
    let is_convertible = |scalar| matches!(scalar, Scalar::I32 | Scalar::F32 | Scalar::F64);
    match op {
        Op::Select | Op::Cast(Cast::Bits) | Op::Unary(Unary::Not) => true,
        Op::Binary(op) => matches!(op, Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor),
        Op::Compare(op) => !matches!(op, Compare::LtUnsigned | Compare::LeUnsigned),
        Op::Cast(_) if from.is_integer() && to.is_integer() => to.bytes() == 2 * from.bytes(),
        Op::Cast(cast) => *cast == Cast::Signed && is_convertible(from) && is_convertible(to),
        _ => false,
    }
}

impl Legalise<'_> {
    pub(super) fn emit(&mut self, op: &Op, args: &[Value], ty: Type) -> Value {
        if let Some(product) = self.by_shifts(op, args) {
            return product;
        }
        let types = self.c.b.types(args);
        if is_always_legal(op, types[0].scalar, ty.scalar) || (self.target.legal)(op, &types, ty) {
            return self.c.b.value(op.clone(), args, ty);
        }
        self.expand(op, args, ty).unwrap_or_else(|| self.by_lane(op, args, ty))
    }

    /// A product with a constant of one or two bits. Multiplying wide lanes takes several steps on every processor.
    fn by_shifts(&mut self, op: &Op, args: &[Value]) -> Option<Value> {
        let ty = self.c.b.ty(args[0]);
        let is_wide_product = *op == Op::Binary(Binary::Mul) && matches!(ty.scalar, Scalar::I32 | Scalar::I64);
        let factor = self
            .c
            .b
            .integer(*args.get(1)?)
            .filter(|&factor| is_wide_product && factor > 0 && factor.count_ones() <= 2)?;
        let [low, high] = [factor.trailing_zeros(), factor.ilog2()].map(|bit| {
            let count = self.c.b.i64(bit.into());
            self.emit(&Op::Binary(Binary::Shl), &[args[0], count], ty)
        });
        Some(if low == high { low } else { self.c.b.add(low, high) })
    }

    fn expand(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let (a, from) = (args[0], self.c.b.ty(args[0]));
        if !from.scalar.is_integer() || !ty.scalar.is_integer() {
            return None;
        }
        let b = &mut *self.c.b;
        let zero = b.bits(from, 0);
        Some(match *op {
            Op::Unary(Unary::Neg) => b.sub(zero, a),
            Op::Unary(Unary::Abs) => {
                let sign = b.value(Op::Compare(Compare::Lt), &[a, zero], ty);
                let flipped = b.xor(a, sign);
                b.sub(flipped, sign)
            }
            Op::Binary(op @ (Binary::Min | Binary::Max)) => {
                let sides = if op == Binary::Min { [a, args[1]] } else { [args[1], a] };
                let is_first = b.value(Op::Compare(Compare::Lt), &sides, ty);
                b.select(is_first, a, args[1])
            }
            Op::Compare(op) => {
                let sides = [a, args[1]].map(|side| b.with_int(Binary::Xor, side, 1 << (from.scalar.bits() - 1)));
                b.value(Op::Compare(if op == Compare::LtUnsigned { Compare::Lt } else { Compare::Le }), &sides, ty)
            }
            Op::Cast(cast) => {
                let wider = b.cast(cast, a, Scalar::integer_of(from.scalar.bytes() * 2));
                self.emit(op, &[wider], ty)
            }
            Op::Binary(op) if from.scalar == Scalar::I8 && (op == Binary::Mul || op.is_shift()) => {
                self.on_wider_lanes(op, args, ty)
            }
            _ => return None,
        })
    }

    /// A multiplication or shift of bytes, done on 16 bits.
    fn on_wider_lanes(&mut self, op: Binary, args: &[Value], ty: Type) -> Value {
        let extension = if op == Binary::ShrSigned { Cast::Signed } else { Cast::Unsigned };
        let second = if op.is_shift() { self.c.b.with_int(Binary::And, args[1], 7) } else { args[1] };
        let wide = [args[0], second].map(|arg| match self.c.b.ty(arg).is_vector() {
            true => self.resize(&[arg], extension, Scalar::I16, false),
            false => Values::from_slice(&[arg]),
        });
        let results = self.across(&Op::Binary(op), &wide, Scalar::I16);
        self.resize(&results, extension, ty.scalar, false)[0]
    }

    fn by_lane(&mut self, op: &Op, args: &[Value], ty: Type) -> Value {
        let (b, count) = (&mut *self.c.b, ty.lanes);
        let one = |lane: u32| {
            let Op::Shuffle(shuffle) = op else {
                let scalars: Values =
                    args.iter().map(|&arg| if b.ty(arg).is_vector() { b.lane(arg, lane) } else { arg }).collect();
                return b.value(op.clone(), &scalars, ty.scalar);
            };
            let source = match shuffle {
                Shuffle::Evens => 2 * lane,
                Shuffle::Odds => 2 * lane + 1,
                Shuffle::ZipLow => lane % 2 * count + lane / 2,
                Shuffle::ZipHigh => lane % 2 * count + (count + lane) / 2,
                Shuffle::Reverse => count - 1 - lane,
            };
            b.lane(args[(source / count) as usize], source % count)
        };
        let lanes: Vec<Value> = (0..count).map(one).collect();
        b.lanes(&lanes)
    }
}

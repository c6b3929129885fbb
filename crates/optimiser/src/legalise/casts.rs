//! Changes of type, which move lanes between registers.

use carray_jit_ir::{Binary, Cast, Op, Pack, Scalar, Value, Values};

use super::Legalise;

impl Legalise<'_> {
    pub(super) fn cast(&mut self, cast: Cast, old: Value, to: Scalar) -> Values {
        let from = self.c.old.scalar(old);
        if from == Scalar::Bool {
            let masks = self.registers_as(old, to);
            return masks.into_iter().map(|mask| self.c.b.with_int(Binary::And, mask, 1)).collect();
        }
        let parts = self.parts.get(&old).cloned().unwrap_or_else(|| self.registers(old));
        // The integer type that the processor converts to or from, with its sign.
        let through = |integer: Scalar| match (integer, cast) {
            (Scalar::I8 | Scalar::I16, _) => (Scalar::I32, Cast::Signed),
            (Scalar::I32, Cast::Unsigned) => (Scalar::I64, Cast::Signed),
            other => other,
        };
        match (from.is_integer(), to.is_integer()) {
            _ if cast == Cast::Bits => self.convert(&parts, cast, to),
            (true, true) => self.resize(&parts, cast, to, false),
            (true, false) => {
                let wide = self.resize(&parts, cast, through(from).0, false);
                self.convert(&wide, through(from).1, to)
            }
            (false, true) => {
                let wide = self.convert(&parts, through(to).1, through(to).0);
                self.resize(&wide, cast, to, false)
            }
            (false, false) => self.convert(&parts, cast, to),
        }
    }

    /// One cast for each piece that fits a register before and after.
    fn convert(&mut self, parts: &[Value], cast: Cast, to: Scalar) -> Values {
        let ty = self.c.b.ty(parts[0]);
        let all = ty.lanes * parts.len() as u32;
        let pieces =
            self.regroup(parts, self.register(ty.scalar.lanes(all)).lanes.min(self.register(to.lanes(all)).lanes));
        self.across(&Op::Cast(cast), &[pieces], to)
    }

    /// Integers at another width. Narrowing is cheaper where every lane `fits` the narrow type, as a mask's does.
    pub(super) fn resize(&mut self, parts: &[Value], cast: Cast, to: Scalar, fits: bool) -> Values {
        let ty = self.c.b.ty(parts[0]);
        if ty.scalar <= to {
            return if ty.scalar == to { Values::from_slice(parts) } else { self.convert(parts, cast, to) };
        }
        let half = Scalar::integer_of(ty.scalar.bytes() / 2);
        let pack = Op::Pack(if fits { Pack::Fits } else { Pack::Wrap });
        let narrower: Values =
            match self.regroup(parts, self.register(ty.scalar.lanes(ty.lanes * parts.len() as u32)).lanes)[..] {
                [only] => Values::from_slice(&[self.c.b.cast(Cast::Signed, only, half)]),
                ref full => full
                    .chunks(2)
                    .map(|pair| self.c.b.value(pack.clone(), pair, half.lanes(self.c.b.ty(pair[0]).lanes * 2)))
                    .collect(),
            };
        self.resize(&narrower, cast, to, fits)
    }
}

//! Ruby's shifts, and the bits of an integer. A count is an integer of any type, read as `count_element`.

use crate::{Binary, Builder, Element, Unary, Value};

impl Builder {
    /// Ruby's `<<`, wrapped to the type: a negative count shifts right, and a long shift leaves 0 or -1.
    pub fn shift_left(&mut self, element: Element, a: Value, count: Value, count_element: Element) -> Value {
        self.shift([Binary::Shl, rightward(element)], a, count, count_element)
    }

    /// Ruby's `>>`.
    pub fn shift_right(&mut self, element: Element, a: Value, count: Value, count_element: Element) -> Value {
        self.shift([rightward(element), Binary::Shl], a, count, count_element)
    }

    /// Ruby's `a[position]`, in `a`'s type: 0 below bit 0, and the sign above the last.
    pub fn bit(&mut self, element: Element, a: Value, position: Value, position_element: Element) -> Value {
        let shifted = self.shift_out(rightward(element), a, position);
        let bit = self.with_int(Binary::And, shifted, 1);
        let (negative, zero) = (self.is_below_zero(position_element, position), self.number_like(a, 0.0));
        self.select(negative, zero, bit)
    }

    /// Ruby's `bit_length`, in `a`'s type.
    pub fn bit_length(&mut self, element: Element, a: Value) -> Value {
        let width = element.scalar().bits();
        let significant = if element.is_unsigned() {
            a
        } else {
            let sign = self.with_int(Binary::ShrSigned, a, i64::from(width - 1));
            self.xor(a, sign)
        };
        let (all, unused) = (self.number_like(a, width.into()), self.unary(Unary::LeadingZeros, significant));
        self.sub(all, unused)
    }

    fn shift(&mut self, [forward, backward]: [Binary; 2], a: Value, count: Value, count_element: Element) -> Value {
        let reversed = self.is_below_zero(count_element, count);
        if self.integer(reversed) == Some(0) {
            return self.shift_out(forward, a, count);
        }
        let opposite = self.neg(count);
        let (back, forth) = (self.shift_out(backward, a, opposite), self.shift_out(forward, a, count));
        self.select(reversed, back, forth)
    }

    /// A shift by an unsigned count that may pass the width.
    pub(super) fn shift_out(&mut self, op: Binary, a: Value, count: Value) -> Value {
        let last = self.number_like(count, f64::from(self.scalar(a).bits() - 1));
        let within = self.le_unsigned(count, last);
        if op == Binary::ShrSigned {
            let count = self.select(within, count, last);
            return self.binary(op, a, count);
        }
        let (shifted, zero) = (self.binary(op, a, count), self.number_like(a, 0.0));
        self.select(within, shifted, zero)
    }
}

fn rightward(element: Element) -> Binary {
    if element.is_unsigned() { Binary::ShrUnsigned } else { Binary::ShrSigned }
}

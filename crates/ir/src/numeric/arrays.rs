//! The sum, extremes and sorting of an array of one axis and at least one cell.
//!
//! A short array of constant length is worked without loops or computed subscripts, so that it can live in registers.

use smallvec::smallvec;

use super::Extreme;
use crate::{Binary, Builder, Compare, Element, LoopKind, Value, Values};

const LONGEST_UNROLLED: i64 = 32;

impl Builder {
    /// The parts of the sum, added from zero in order, in the cells' [computed](Element::computed) type.
    pub fn sum_cells(&mut self, array: Value) -> Values {
        let element = self.array(array).0;
        let zero = smallvec![self.bits(element.computed().scalar(), 0); element.parts()];
        self.fold_cells(array, 0, zero, |b, sum, cell| {
            let term = b.convert_parts(cell, element, element.computed());
            sum.iter().zip(term).map(|(&sum, term)| b.add(sum, term)).collect()
        })
    }

    /// The first least or greatest cell, in its computed type. It is NaN only if they all are.
    pub fn extreme_cell(&mut self, extreme: Extreme, array: Value) -> Value {
        let (element, start) = (self.array(array).0, self.i64(0));
        let first = self.load(array, &[start]);
        let found = self.fold_cells(array, 1, first, |b, best, cell| {
            smallvec![b.extreme_number(element, extreme, best[0], cell[0])]
        });
        self.convert(found[0], element, element.computed())
    }

    /// Sorts integers or reals in place, ascending, with NaN last.
    pub fn sort_cells(&mut self, array: Value) {
        let Some(positions) = self.short_positions(array) else { return self.heap_sort(array) };
        let element = self.array(array).0;
        let cells: Vec<Value> = positions.iter().map(|&position| self.load(array, &[position])[0]).collect();
        let sorted = if element.is_real() { self.sorted_reals(cells) } else { self.sorted_integers(element, cells) };
        for (position, cell) in positions.into_iter().zip(sorted) {
            self.store(array, &[position], &[cell]);
        }
    }

    fn short_positions(&mut self, array: Value) -> Option<Vec<Value>> {
        let length = self.dim(array, 0);
        let length = self.integer(length).filter(|&length| length <= LONGEST_UNROLLED)?;
        Some((0..length).map(|position| self.i64(position)).collect())
    }

    fn fold_cells(
        &mut self,
        array: Value,
        start: usize,
        initial: Values,
        combine: impl Fn(&mut Builder, &[Value], &[Value]) -> Values,
    ) -> Values {
        let step = |b: &mut Builder, position: Value, carried: &[Value]| {
            let cell = b.load(array, &[position]);
            combine(b, carried, &cell)
        };
        if let Some(positions) = self.short_positions(array) {
            return positions.into_iter().skip(start).fold(initial, |carried, position| step(self, position, &carried));
        }
        let (start, length) = (self.i64(start as i64), self.dim(array, 0));
        self.for_range(start, length, &initial, step)
    }

    fn sorted_integers(&mut self, element: Element, cells: Vec<Value>) -> Vec<Value> {
        // With its top bit flipped, an unsigned number has its place in the signed order.
        let top = if element.is_unsigned() { 1 << (element.scalar().bits() - 1) } else { 0 };
        let flip = |b: &mut Builder, cells: Vec<Value>| -> Vec<Value> {
            cells.into_iter().map(|cell| b.with_int(Binary::Xor, cell, top)).collect()
        };
        let signed = flip(self, cells);
        let sorted = self.through_network(signed);
        flip(self, sorted)
    }

    /// Each NaN is sorted as an infinity, and as many of the last cells become NaN again.
    fn sorted_reals(&mut self, cells: Vec<Value>) -> Vec<Value> {
        let Some(&like) = cells.first() else { return cells };
        let [mut numbers, infinity, nan] = [-0.0, f64::INFINITY, f64::NAN].map(|real| self.number_like(like, real));
        let mut keys = Vec::new();
        for cell in cells {
            let is_number = self.eq(cell, cell);
            let counted = self.convert(is_number, Element::Bool, Element::storing(self.scalar(like)));
            numbers = self.add(numbers, counted);
            keys.push(self.min(cell, infinity));
        }
        let sorted = self.through_network(keys);
        let restore = |(position, key): (u32, Value)| {
            let position = self.number_like(like, position.into());
            let is_number = self.lt(position, numbers);
            self.select(is_number, key, nan)
        };
        (0..).zip(sorted).map(restore).collect()
    }

    /// Batcher's odd-even merge sort.
    fn through_network(&mut self, mut cells: Vec<Value>) -> Vec<Value> {
        let length = cells.len();
        for merged in (0..).map(|level| 2usize << level).take_while(|merged| merged / 2 < length) {
            for gap in std::iter::successors(Some(merged / 2), |&gap| (gap > 1).then_some(gap / 2)) {
                for low in 0..length - gap {
                    let in_step = (low / gap).is_multiple_of(2) == (gap == merged / 2);
                    if in_step && low / merged == (low + gap) / merged {
                        let (a, b) = (cells[low], cells[low + gap]);
                        // These orders of arguments choose different cells at a tie, so neither zero is lost.
                        (cells[low], cells[low + gap]) = (self.min(a, b), self.max(b, a));
                    }
                }
            }
        }
        cells
    }

    fn heap_sort(&mut self, array: Value) {
        let (zero, one, length) = (self.i64(0), self.i64(1), self.dim(array, 0));
        let parents = self.with_int(Binary::ShrSigned, length, 1);
        self.for_each(zero, parents, |b, done| {
            let last = b.sub(parents, one);
            let root = b.sub(last, done);
            let cell = b.load(array, &[root])[0];
            b.sift_down(array, cell, root, length);
        });
        self.for_each(one, length, |b, done| {
            let end = b.sub(length, done);
            let (cell, greatest) = (b.load(array, &[end])[0], b.load(array, &[zero]));
            b.store(array, &[end], &greatest);
            b.sift_down(array, cell, zero, end);
        });
    }

    /// Puts `cell` into the heap that has a hole at `root` and stops before `end`.
    fn sift_down(&mut self, array: Value, cell: Value, root: Value, end: Value) {
        let element = self.array(array).0;
        let (settled, region) = (self.new_label(), self.new_region());
        self.within(region, |b| {
            let descent = b.begin_loop(LoopKind::Open, &[], &[root]);
            let hole = descent.carried[0];
            let twice = b.add(hole, hole);
            let [left, after_left] = [1, 2].map(|offset| b.with_int(Binary::Add, twice, offset));
            let childless = b.ge(left, end);
            b.jump_if(childless, settled, &[hole]);
            let last = b.with_int(Binary::Add, end, -1);
            let right = b.min(after_left, last);
            let [left_cell, right_cell] = [left, right].map(|child| b.load(array, &[child])[0]);
            let goes_right = b.sorts_before(element, left_cell, right_cell);
            let [child, greater] = b.select_each(goes_right, [right, right_cell], [left, left_cell]);
            let sinks = b.sorts_before(element, cell, greater);
            let rests = b.not(sinks);
            b.jump_if(rests, settled, &[hole]);
            b.store(array, &[hole], &[greater]);
            b.jump(descent.header.label, &[child]);
            b.end_loop(descent);
        });
        let hole = self.push_block(settled, region, &[self.ty(root)]);
        self.store(array, &hole, &[cell]);
    }

    fn sorts_before(&mut self, element: Element, a: Value, b: Value) -> Value {
        let (not_before, is_number) = (self.compare_as(element, Compare::Le, b, a), self.eq(a, a));
        let before = self.not(not_before);
        self.and(before, is_number)
    }
}

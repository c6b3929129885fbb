//! An operand's place in memory, and whether two of them share any.

/// An operand as a call's frame gives it.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// The address of the cell whose subscripts are all 0.
    pub address: u64,
    pub lengths: &'a [u64],
    /// Signed bytes.
    pub strides: &'a [u64],
    pub cell_bytes: u64,
}

impl Layout<'_> {
    /// The length and stride of each axis of more than one cell.
    fn axes(&self) -> impl Iterator<Item = (u64, i64)> {
        self.lengths
            .iter()
            .zip(self.strides)
            .filter(|axis| *axis.0 > 1)
            .map(|(&length, &stride)| (length, stride as i64))
    }

    /// The first byte, and the one after the last.
    #[inline]
    fn span(&self) -> (u64, u64) {
        self.axes().fold((self.address, self.address.wrapping_add(self.cell_bytes)), |(low, high), (length, stride)| {
            let reach = stride.wrapping_mul(length as i64 - 1);
            (low.wrapping_add_signed(reach.min(0)), high.wrapping_add_signed(reach.max(0)))
        })
    }

    /// Whether the same subscripts always name the same cell.
    pub fn is_twin_of(&self, other: &Layout) -> bool {
        self.address == other.address && self.lengths == other.lengths && self.axes().eq(other.axes())
    }

    /// Whether a byte may belong to both. Interleaved arrays, such as two columns of a matrix, do not overlap.
    #[inline]
    pub fn overlaps(&self, other: &Layout) -> bool {
        let ((low, high), (other_low, other_high)) = (self.span(), other.span());
        if high <= other_low || other_high <= low || self.lengths.contains(&0) || other.lengths.contains(&0) {
            return false;
        }
        let strides = || self.axes().chain(other.axes()).map(|(_, stride)| stride.unsigned_abs());
        let is_apart_modulo = |period: u64| {
            let (Some(width), Some(other_width)) = (self.width_modulo(period), other.width_modulo(period)) else {
                return false;
            };
            let gap = (i128::from(other_low) - i128::from(low)).rem_euclid(period.into()) as u64;
            gap >= width && period - gap >= other_width
        };
        !strides().filter(|&period| period > 0).any(is_apart_modulo)
    }

    /// How many bytes it covers once the axes whose strides are multiples of `period` are left out.
    fn width_modulo(&self, period: u64) -> Option<u64> {
        let mut rest = self.axes().filter(|(_, stride)| stride.unsigned_abs() % period != 0);
        rest.try_fold(self.cell_bytes, |width, (length, stride)| {
            width.checked_add(stride.unsigned_abs().checked_mul(length - 1)?)
        })
    }

    /// Whether different subscripts may reach the same byte.
    pub fn overlaps_itself(&self) -> bool {
        let ranked = || self.axes().enumerate().map(|(axis, (length, stride))| ((stride.unsigned_abs(), axis), length));
        ranked().any(|(rank, _)| {
            let finer = ranked().filter(|other| other.0 < rank);
            rank.0
                < finer.fold(self.cell_bytes, |width, ((stride, _), length)| {
                    width.saturating_add(stride.saturating_mul(length - 1))
                })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn bytes(layout: &Layout) -> Vec<u64> {
        let mut starts = vec![layout.address];
        for (&length, &stride) in layout.lengths.iter().zip(layout.strides) {
            let along = |start: u64| (0..length).map(move |step| start.wrapping_add(stride.wrapping_mul(step)));
            starts = starts.into_iter().flat_map(along).collect();
        }
        starts.into_iter().flat_map(|start| start..start + layout.cell_bytes).collect()
    }

    #[test]
    fn no_shared_byte_is_missed() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let axes = [(); 2]
                .map(|()| ([(); 2].map(|()| random.u64(0..5)), [(); 2].map(|()| (random.i64(-6..7) * 4) as u64)));
            let [first, second] = axes.each_ref().map(|(lengths, strides)| Layout {
                address: 1000 + random.u64(0..24),
                lengths,
                strides,
                cell_bytes: 1 << random.u32(0..4),
            });
            let distinct: HashSet<u64> = bytes(&first).into_iter().collect();
            assert!(first.overlaps(&second) || !bytes(&second).iter().any(|byte| distinct.contains(byte)));
            assert!(first.overlaps_itself() || distinct.len() == bytes(&first).len());
        }
    }

    #[test]
    fn columns_and_halves_of_a_matrix_are_apart() {
        let block = |address, lengths| Layout { address, lengths, strides: &[80, 8], cell_bytes: 8 };
        assert!(!block(1000, &[9, 1]).overlaps(&block(1008, &[9, 1])));
        assert!(!block(1000, &[9, 5]).overlaps(&block(1040, &[9, 5])));
        assert!(block(1000, &[9, 6]).overlaps(&block(1040, &[9, 5])));
        assert!(!block(1000, &[9, 10]).overlaps_itself());
    }
}

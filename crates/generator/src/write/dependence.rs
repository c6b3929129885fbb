//! Statements that read an array near where they write it. Whether such cells are independent hangs on one constant, so
//! these fall on both sides of each rule of the dependence analysis.

use super::cells::{Use, fixed};
use super::{Index, Writer};
use crate::program::{Kind, Length, Node};

impl Writer {
    /// `place = other + value`, and perhaps a second store, where each is a cell of one new array.
    fn chain(&mut self, lengths: Vec<Length>, mut subscripts: impl FnMut(&mut Writer) -> String) -> Node {
        let kind = self.kind();
        let element = self.pick(kind.elements());
        let array = self.new_array("out", element, lengths, Use::Other);
        let name = self.program.arrays[array].name.clone();
        let stores = (0..self.pick(&[1, 1, 2])).map(|_| {
            let [place, read] = [(); 2].map(|()| format!("{name}[{}]", subscripts(self)));
            let operator = self.pick(&["+", "-", "*"]);
            let value =
                Node::new(kind, format!("$0 {operator} $1"), [Node::leaf(kind, read), self.expression(kind, 1)]);
            match self.one_in(4) {
                true => Node::line("$0 = $1 if $2", [fixed(place), value, self.condition()]),
                false => Node::line("$0 = $1", [fixed(place), value]),
            }
        });
        Node::lines(stores.collect::<Vec<_>>())
    }

    /// The innermost index, and at most one other, the outer first.
    fn some_indices(&mut self) -> Option<Vec<Index>> {
        self.is_indexed()?;
        let (last, outer) = self.scope.indices.split_last().map(|(last, outer)| (last.clone(), outer.to_vec()))?;
        Some(self.pick_any(&outer).into_iter().chain([last]).collect())
    }

    /// Cells a few passes apart along one axis, or a fixed cell on it.
    pub(super) fn recurrence(&mut self) -> Option<Node> {
        let indices = self.some_indices()?;
        let (axis, reach) = (self.random.usize(..indices.len()), self.pick(&[1, 1, 2, 5, 9]));
        let lengths = indices.iter().map(|index| index.length.plus(Length::fixed(reach))).collect();
        Some(self.chain(lengths, |writer| {
            let mut subscripts: Vec<_> = indices.iter().map(|index| index.name.clone()).collect();
            let Index { name, length, .. } = &indices[if writer.one_in(6) { 0 } else { axis }];
            let position = subscripts.iter().position(|subscript| subscript == name).unwrap_or(axis);
            subscripts[position] = match writer.random.u8(..10) {
                0 => writer.random.usize(..reach).to_string(),
                1 => format!("{} + {}", length.text(), writer.random.usize(..reach)),
                2..=4 => name.clone(),
                _ => format!("{name} + {}", writer.pick(&[1, reach])),
            };
            subscripts.join(", ")
        }))
    }

    /// Cells of a flat array, as `step * i + c` or `i * width + k + c`.
    pub(super) fn flat_cells(&mut self) -> Option<Node> {
        let indices = self.some_indices()?;
        let (step, row) = (self.random.usize(2..5), &indices[0]);
        let rows = indices.get(1).filter(|_| !self.one_in(4)).and_then(|column| {
            let width = column.length.plus(Length::fixed(self.random.usize(..2)));
            Some((format!("{} * {} + {}", row.name, width.text(), column.name), row.length.times(width)?, 1))
        });
        let strided =
            || (format!("{step} * {}", row.name), row.length.times(Length::fixed(step)).unwrap_or_default(), step);
        let (first, length, reach) = rows.unwrap_or_else(strided);
        let lengths = vec![length.plus(Length::fixed(reach + 1))];
        Some(
            self.chain(lengths, |writer| {
                format!("{first} + {}", writer.random.usize(..=reach) * writer.random.usize(..2))
            }),
        )
    }

    /// A neighbour that is read only where it exists.
    pub(super) fn guarded_neighbour(&mut self, kind: Kind) -> Option<Node> {
        let Index { name, length, .. } = self.pick_any(&self.scope.indices.clone())?;
        let (end, distance) = (length.text(), self.random.usize(1..4));
        let (guard, subscript) = self.pick(&[
            (format!("{name} >= {distance}"), format!("{name} - {distance}")),
            (format!("{name} + {distance} < {end}"), format!("{name} + {distance}")),
            (format!("{name} < {end} - {distance}"), format!("{name} + {distance}")),
            (format!("{name} != 0"), format!("{name} - 1")),
        ]);
        let cell = self.subscripted(kind.elements(), vec![(fixed(subscript), length)], Use::Input);
        Some(Node::new(kind, format!("{guard} ? $0 : $1"), [cell.place, self.expression(kind, 0)]))
    }
}

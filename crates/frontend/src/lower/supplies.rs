//! The kernel's arguments and operands, each declared once.

use carray_jit_ir::{Element, Operand, Scalar, Value};
use rustc_hash::FxHashMap;

use super::Lower;
use crate::{Argument, Supply};

#[derive(Default)]
pub struct Supplies {
    pub arguments: Vec<Argument>,
    pub operands: Vec<Supply>,
    argument_values: FxHashMap<Argument, Value>,
    /// By whether it is walked, and the supply as if it were not written.
    positions: FxHashMap<(bool, Supply), usize>,
}

fn unwritten(supply: Supply) -> Supply {
    match supply {
        Supply::Cells { array, .. } => Supply::Cells { array, written: false },
        Supply::Mask { array, .. } => Supply::Mask { array, written: false },
        Supply::Packed { array, .. } => Supply::Packed { array, written: false },
        other => other,
    }
}

impl Lower<'_, '_> {
    pub fn argument(&mut self, argument: Argument, scalar: Scalar, name: impl FnOnce(&Self) -> String) -> Value {
        if let Some(&value) = self.supplies.argument_values.get(&argument) {
            return value;
        }
        let (value, name) = (self.b.add_argument(scalar), name(self));
        self.b.set_name(value, name);
        self.supplies.arguments.push(argument);
        self.supplies.argument_values.insert(argument, value);
        value
    }

    /// The operand for a supply. Once it is asked for as written, it stays so.
    pub fn operand(&mut self, supply: Supply, operand: Operand) -> Value {
        let Supplies { positions, operands, .. } = &mut self.supplies;
        let position = *positions.entry((operand.walked, unwritten(supply))).or_insert_with(|| {
            let name = operand.name.clone();
            let value = self.b.add_operand(operand);
            self.b.set_name(value, name);
            operands.push(supply);
            operands.len() - 1
        });
        if supply != unwritten(supply) {
            operands[position] = supply;
        }
        self.b.operand(position)
    }

    /// An operand that is walked if it has no `rank`.
    pub fn array_operand(&mut self, supply: Supply, name: String, element: Element, rank: Option<usize>) -> Value {
        self.operand(
            supply,
            Operand { walked: rank.is_none(), ..Operand::indexed(name, element, rank.unwrap_or(0) as u8) },
        )
    }
}

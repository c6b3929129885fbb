//! Reads and writes of cells, with their masks.

use carray_jit_ir::{Access, Address, Binary, Element, Operand, Value, Values};

use super::number::{Layout, Number, Origin, Reach, widest};
use super::value::{Array, Storage, Val};
use super::variables::{parts_of, suffix_of};
use super::walks::Touch;
use super::{Flow, Lower};
use crate::{ArrayId, Entry, Supply, TableKind};

/// The IR arrays that hold a cell, and where it is in them.
pub struct Cell {
    /// One that holds whole cells, or one for each value of a layout.
    pub arrays: Vec<Value>,
    pub mask: Option<Value>,
    pub subscripts: Values,
    pub access: Access,
    /// Whether the access is left out, where a missing value has a say in it.
    pub skipped: Option<Value>,
}

pub fn table_layout(kind: TableKind) -> Layout {
    match kind {
        TableKind::Boolean => Layout::plain(Element::Bool),
        TableKind::Integer => Layout::plain(Element::I64),
        TableKind::Real => Layout::plain(Element::F64),
        TableKind::Mixed => Layout { whole: true, ..Layout::plain(Element::F64) },
        TableKind::Complex => Layout { whole: true, ..Layout::plain(Element::C128) },
    }
}

impl Lower<'_, '_> {
    /// Whether an array's bare name means one of its cells.
    pub fn stands_for_cell(&self, array: &Array) -> bool {
        let is_implied = self.entry.is_elementwise() || matches!(self.entry, Entry::Stencil { .. });
        match array.storage {
            Storage::Shared { .. } => array.rank == 0 || is_implied,
            Storage::Window { .. } => true,
            _ => false,
        }
    }

    pub fn subscripts(&mut self, values: Vec<Val>) -> Flow<Vec<Number>> {
        values.into_iter().map(|value| self.integer(value, "a subscript")).collect()
    }

    /// The IR arrays of an array's cells, walked or with subscripts.
    pub fn cell_arrays(&mut self, array: &Array, walked: bool, written: bool) -> Vec<Value> {
        match array.storage {
            Storage::Shared { id, element, .. } | Storage::Window { id, element, .. } => {
                let supply = Supply::Cells { array: id, written };
                vec![self.array_operand(supply, array.name.clone(), element, (!walked).then_some(array.rank))]
            }
            Storage::Table { table, kind } => {
                let layout = table_layout(kind);
                let operand = |part: crate::Part| {
                    let name = array.name.clone() + suffix_of(part, layout);
                    self.operand(Supply::Table(table, part), Operand::indexed(name, part.element(), array.rank as u8))
                };
                parts_of(layout).into_iter().map(operand).collect()
            }
            Storage::Local { cells, .. } => vec![cells],
            Storage::Listed { ref cells, .. } => cells.clone(),
            Storage::Pointer { .. } | Storage::View { .. } => Vec::new(),
        }
    }

    /// The mask of an array, if it has one or the kernel gives it one.
    pub fn mask_array(&mut self, array: &Array, walked: bool, written: bool) -> Option<Value> {
        let (id, masked) = match array.storage {
            Storage::Shared { id, masked, .. } | Storage::Window { id, masked, .. } => (id, masked),
            Storage::Local { mask, .. } => return mask,
            _ => return None,
        };
        if masked {
            self.world.note_masked();
        }
        if written && self.world.facts.written.insert(id) {
            self.world.stale |= self.world.facts.masked && !masked && self.setting.read.contains(&id);
        }
        if !written {
            self.setting.read.insert(id);
        }
        let has_mask = masked || (self.world.facts.masked && self.world.facts.written.contains(&id));
        let (supply, rank) = (Supply::Mask { array: id, written }, (!walked).then_some(array.rank));
        has_mask.then(|| self.array_operand(supply, format!("{}_mask", array.name), Element::Bool, rank))
    }

    fn cell(&mut self, array: &Array, given: &[Number], written: bool) -> Flow<Cell> {
        let is_first = |subscript: &Number| matches!(self.b.integer(subscript.re), Some(0 | -1));
        let given = if array.rank == 0 && given.len() == 1 && is_first(&given[0]) { &[] } else { given };
        let implied = given.is_empty() && self.stands_for_cell(array);
        let walked = implied && self.entry.is_elementwise();
        let mut subscripts = [&array.row, given].concat();
        if implied && !walked && array.rank > 0 {
            subscripts = self.stencil_cell(array)?;
        } else if !implied && subscripts.len() != array.rank {
            let (name, rank, count) = (&array.name, array.rank, subscripts.len());
            return self.refuse(match rank {
                0 => format!("`{name}` is a CScalar; write `{name}[]`"),
                _ if array.is_ruby() => format!("`{name}` is a Ruby Array, which takes one subscript at a time"),
                _ => format!("`{name}` has {rank} axes, and is given {count} subscripts"),
            });
        }
        let touch = match array.storage {
            Storage::Local { .. } | Storage::Listed { .. } => Touch::Cells(array.values()[0]),
            _ => Touch::Memory,
        };
        self.touch(touch, written);
        let (arrays, mask) = (self.cell_arrays(array, walked, written), self.mask_array(array, walked, written));
        let mut cell = Cell { arrays, mask, subscripts: Values::new(), access: Access::default(), skipped: None };
        for (axis, subscript) in subscripts.into_iter().enumerate() {
            self.note_axis(array, axis, &subscript);
            self.add_subscript(&mut cell, array, subscript)?;
        }
        Ok(cell)
    }

    fn add_subscript(&mut self, cell: &mut Cell, array: &Array, subscript: Number) -> Flow<()> {
        let (axis, reach) = (cell.subscripts.len(), subscript.origin.reach);
        let literal = self.b.integer(subscript.re).filter(|_| subscript.origin.literal);
        let mut position = subscript.re;
        let count =
            array.count().filter(|_| axis == 0).map(|count| self.number(self.locals.get(count).clone())).transpose()?;
        if let Some(negative @ ..0) = literal {
            let length = count.map_or_else(|| self.b.dim(cell.arrays[0], axis), |count| count.re);
            position = self.b.with_int(Binary::Add, length, negative);
        }
        if let Some(count) = count {
            self.check_place(Number { re: position, ..subscript }, count);
        }
        if reach != Reach::Computed && !self.is_guarded() {
            match array.storage {
                Storage::Local { cells, .. } => {
                    let span = if let Reach::Walked { span, .. } = reach { span } else { None };
                    let only = literal.and(self.b.integer(position)).map(|position| (position, position));
                    let length = self.b.dim(cells, axis);
                    if let Some(((low, high), length)) = span.or(only).zip(self.b.integer(length))
                        && (low < 0 || high >= length)
                    {
                        return self.refuse(format!(
                            "{} leaves `{}`, whose axis {axis} has {length} cells",
                            self.quoted(),
                            array.name
                        ));
                    }
                }
                Storage::Listed { .. } => {}
                _ => cell.access.refusing_axes |= 1 << axis,
            }
        }
        let strays = !matches!(reach, Reach::Fixed | Reach::Walked { displaced: false, .. });
        let undecided = if strays { self.control_mask() } else { None };
        let outside = undecided.map(|undecided| {
            let length = self.b.dim(cell.arrays[0], axis);
            let outside = self.b.le_unsigned(length, position);
            self.b.and(undecided, outside)
        });
        let skipped = self.either(outside, subscript.missing);
        cell.skipped = self.either(cell.skipped, skipped);
        cell.subscripts.push(position);
        Ok(())
    }

    pub fn load(&mut self, array: &Array, subscripts: &[Number]) -> Flow<Val> {
        match array.storage {
            Storage::Window { .. } => return self.load_window(array, subscripts),
            Storage::View { ref whole, ref axes } => {
                return self.whole_subscripts(array, axes, subscripts).and_then(|it| self.load(whole, &it));
            }
            Storage::Pointer { .. } => return self.load_pointer(array, subscripts),
            _ if array.is_ruby() && subscripts.len() == 1 && array.row.len() + 1 < array.rank => {
                return Ok(Val::Array(Array { row: [&array.row, subscripts].concat(), ..array.clone() }.into()));
            }
            _ if array.is_ruby() && subscripts.len() > 1 => {
                return self.refuse(format!("`{0}` is a Ruby Array; write `{0}[i][j]`", array.name));
            }
            _ => {}
        }
        let cell = self.cell(array, subscripts, false)?;
        let number = self.read(array, &cell);
        Ok(number.missing_where(self.either(number.missing, cell.skipped)).into())
    }

    /// The number in a cell, or zero where it is skipped.
    pub fn read(&mut self, array: &Array, cell: &Cell) -> Number {
        self.mark_site();
        let arrays: Values = cell.arrays.iter().copied().chain(cell.mask).collect();
        let never = self.b.boolean(false);
        let zeros = |b: &mut carray_jit_ir::Builder| {
            let elements: Vec<Element> = arrays.iter().map(|&array| b.array(array).0).collect();
            elements.iter().flat_map(|element| vec![b.bits(element.scalar(), 0); element.parts()]).collect()
        };
        let mut values = self.b.if_else(cell.skipped.unwrap_or(never), zeros, |b| {
            arrays.iter().flat_map(|&array| b.load_with(cell.access, array, &cell.subscripts)).collect()
        });
        match array.storage {
            Storage::Table { kind, .. } => table_layout(kind).read(&mut values.into_iter()),
            Storage::Listed { layout, .. } => layout.read(&mut values.into_iter()),
            _ => {
                let (missing, element) = (cell.mask.and_then(|_| values.pop()), self.b.array(cell.arrays[0]).0);
                self.cell_number(&values, element, element.computed()).missing_where(missing)
            }
        }
    }

    pub fn store(&mut self, array: &Array, subscripts: &[Number], value: Val) -> Flow<()> {
        let element = match array.storage {
            Storage::View { ref whole, ref axes } => {
                return self.whole_subscripts(array, axes, subscripts).and_then(|it| self.store(whole, &it, value));
            }
            Storage::Pointer { .. } => return self.store_pointer(array, subscripts, value),
            Storage::Listed { .. } => return self.store_member(array, subscripts, value),
            Storage::Table { .. } => {
                return self.refuse(format!("`{}` is a captured Array, which is read only; use a CArray", array.name));
            }
            Storage::Window { .. } => {
                return self.refuse("a window cannot be written: the block's value is what the cell gets");
            }
            Storage::Shared { .. } if !self.setting.may_write(self.entry) => {
                return self.refuse(format!(
                    "`{}` gives a value and writes no other array; use `jit_for` or `jit_each`",
                    self.entry.name()
                ));
            }
            Storage::Shared { element, .. } | Storage::Local { element, .. } => element,
        };
        self.is_useful |= matches!(array.storage, Storage::Shared { .. });
        let number = if matches!(value, Val::Undef) { None } else { Some(self.for_cell(value, element, true)?) };
        let mut cell = self.cell(array, subscripts, true)?;
        let control = self.control_mask();
        let missing = match number {
            Some(number) => self.either(number.missing, control).unwrap_or(self.b.boolean(false)),
            None => self.b.boolean(true),
        };
        let is_present = self.b.integer(missing) == Some(0);
        match array.storage {
            Storage::Local { birth, .. } if !is_present => self.world.stale |= self.world.facts.holed.insert(birth),
            Storage::Shared { id: ArrayId::Result, .. } if is_present && self.setting.starts_zeroed() => {
                cell.mask = None
            }
            _ => {}
        }
        let data = number.map(|number| (cell.arrays[0], number.parts()));
        self.write(&cell, data.into_iter().chain(cell.mask.map(|mask| (mask, Values::from_slice(&[missing])))));
        Ok(())
    }

    /// Stores in one cell of several arrays, unless it is skipped.
    fn write(&mut self, cell: &Cell, parts: impl Iterator<Item = (Value, Values)>) {
        self.mark_site();
        let wanted = cell.skipped.map(|skipped| self.b.not(skipped)).unwrap_or(self.b.boolean(true));
        self.b.when(wanted, |b| {
            parts.for_each(|(array, parts)| b.store_with(cell.access, array, &cell.subscripts, &parts))
        });
    }

    /// Stores a number in a Ruby Array that is in memory.
    pub fn write_member(&mut self, array: &Array, subscripts: &[Number], number: Number) -> Flow<()> {
        let cell = self.cell(array, subscripts, true)?;
        self.write(
            &cell,
            cell.arrays.iter().zip(number.values()).map(|(&array, value)| (array, Values::from_slice(&[value]))),
        );
        Ok(())
    }

    /// The element of a pointer, and the address and place of each part of one of its cells.
    fn pointer_cell(&mut self, array: &Array, subscripts: &[Number]) -> Flow<(Element, Vec<Address>, [Value; 2])> {
        let (&Storage::Pointer { address, element: Some(element), length, .. }, [subscript]) =
            (&array.storage, subscripts)
        else {
            return self.refuse(match subscripts.len() {
                1 => format!(
                    "`{}` points at nothing in particular, so it cannot be read or written; declare its type",
                    array.name
                ),
                _ => format!("`{}` is a pointer, which takes one subscript", array.name),
            });
        };
        let literal = self.b.integer(subscript.re).filter(|_| subscript.origin.literal);
        if literal.is_some_and(|position| position < 0 || length.is_some_and(|length| position as u64 >= length)) {
            return self.refuse(format!(
                "{} is outside what the declaration of `{}` promises",
                self.quoted(),
                array.name
            ));
        }
        self.mark_site();
        let bytes = element.scalar().bytes();
        let index = self.b.with_int(Binary::Mul, subscript.re, element.parts() as i64);
        let part = |part| Address { offset: part as i32 * bytes as i32, scale: bytes as u8, frozen: false };
        Ok((element, (0..element.parts()).map(part).collect(), [address, index]))
    }

    fn load_pointer(&mut self, array: &Array, subscripts: &[Number]) -> Flow<Val> {
        let (element, addresses, place) = self.pointer_cell(array, subscripts)?;
        self.touch(Touch::Memory, false);
        let parts: Values =
            addresses.into_iter().map(|address| self.b.read(element.scalar(), address, &place)).collect();
        Ok(self.cell_number(&parts, element, widest(element)).into())
    }

    fn store_pointer(&mut self, array: &Array, subscripts: &[Number], value: Val) -> Flow<()> {
        if matches!(array.storage, Storage::Pointer { constant: true, .. }) {
            return self.refuse(format!("`{}` is declared const, so it cannot be written", array.name));
        }
        let (element, addresses, place) = self.pointer_cell(array, subscripts)?;
        self.touch(Touch::Memory, true);
        let number = self.for_cell(value, element, false)?;
        addresses.into_iter().zip(number.parts()).for_each(|(address, part)| self.b.write(part, address, &place));
        Ok(())
    }

    /// An index that walks an array's own extent.
    pub fn own_index(value: Value) -> Number {
        let reach = Reach::Walked { displaced: false, span: None };
        Number::integer(value).written(Origin { reach, ..Origin::default() })
    }

    /// The new array that an entry point returns.
    pub fn result_array(element: Element, rank: usize) -> std::rc::Rc<Array> {
        Array::new("result", Storage::Shared { id: ArrayId::Result, element, masked: false }, rank)
    }
}

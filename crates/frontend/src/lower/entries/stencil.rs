//! `jit_stencil`: windows, and the loops that keep the border out of the interior.
//!
//! Cells go in row-major order, and only the last axis is split: each row has a border, an interior and a border.

use std::rc::Rc;

use carray_jit_ir::{Access, Binary, Fault, FaultClass, Function, Value};

use crate::lower::cells::Cell;
use crate::lower::loops::Repetition;
use crate::lower::number::Number;
use crate::lower::value::{Array, Storage, Val};
use crate::lower::{Flow, Lower};
use crate::syntax::Code;
use crate::{ArrayId, Axis, Border, NewArray, Shape, StencilOutput};

/// The furthest that a window may reach.
const FURTHEST: i64 = 1 << 31;

/// The cell that the block is being compiled for.
#[derive(Clone)]
pub struct StencilCell {
    indices: Vec<Number>,
    lengths: Vec<Value>,
    border: Border,
    /// Whether the window is inside the array along the last axis; and along all, unless the border moves its reads.
    is_interior: bool,
}

struct Stencil<'c> {
    code: &'c Code,
    windows: Vec<Val>,
    into: Option<Array>,
    shape: Shape,
    lengths: Vec<Value>,
    border: Border,
    zeroed: bool,
}

impl Lower<'_, '_> {
    pub(super) fn stencil_kernel(
        &mut self,
        code: &Code,
        windows: u8,
        border: Border,
        output: StencilOutput,
    ) -> Flow<()> {
        self.expect_parameters(code, windows.into(), "a window for each array", false)?;
        let arrays = (0..windows).map(|position| self.given(position, self.parameter_name(code, position.into())));
        let arrays = arrays.collect::<Flow<Vec<_>>>()?;
        let Some(first @ &Array { storage: Storage::Shared { id: ArrayId::Found(array), .. }, rank: 1.., .. }) =
            arrays.first()
        else {
            return self.refuse("`jit_stencil` takes the arrays that its windows are on, each with at least one axis");
        };
        let lengths = (0..first.rank).map(|axis| self.length(first, axis).map(|it| it.re)).collect::<Flow<Vec<_>>>()?;
        let into = (output == StencilOutput::Into).then(|| self.given(windows, Some("into".into()))).transpose()?;
        arrays[1..].iter().chain(&into).try_for_each(|other| self.check_shape(other, &lengths))?;
        let shape = Shape::Axes((0..first.rank as u8).map(|axis| Axis { array, axis }).collect());
        let zeroed = matches!(border, Border::Skip | Border::Mask) || code.does.jumps.next || code.does.jumps.back;
        if let StencilOutput::Typed(element) = output {
            self.setting.result = Some(NewArray { element, shape: shape.clone(), zeroed });
        }
        if border == Border::Mask {
            self.world.note_masked();
        }
        self.world.facts.radii.resize(first.rank, (0, 0));
        self.is_useful = true;
        let stencil =
            Stencil { code, windows: arrays.iter().map(window).collect(), into, shape, lengths, border, zeroed };
        let zero = self.b.i64(0);
        let rows: Vec<_> =
            stencil.lengths[..first.rank - 1].iter().map(|&length| self.span_of([zero, length])).collect();
        self.nest(&rows, &mut Vec::new(), &mut |this, row| this.row(&stencil, row))?;
        if stencil.into.is_some() { Ok(()) } else { self.settle_result(stencil.shape) }
    }

    fn check_shape(&mut self, array: &Array, lengths: &[Value]) -> Flow<()> {
        let reason = format!("`{}` does not have the shape of the stencil's first array", array.name);
        if array.rank != lengths.len() {
            return self.refuse(reason);
        }
        let here = self.b.switch_to(Function::BODY);
        for (axis, &length) in lengths.iter().enumerate() {
            let own = self.length(array, axis)?;
            let agree = self.b.eq(own.re, length);
            self.check_first(agree, Fault::plain(FaultClass::Refused, &reason), &[]);
        }
        self.b.switch_to(here);
        Ok(())
    }

    fn row(&mut self, stencil: &Stencil, row: &[Number]) -> Flow<()> {
        let radii = self.world.facts.radii.clone();
        let mut inside = self.b.boolean(true);
        if !matches!(stencil.border, Border::Clamp | Border::Wrap) {
            for ((index, &length), &(below, above)) in row.iter().zip(&stencil.lengths).zip(&radii) {
                for within in [-below, above].map(|offset| self.is_within(index.re, offset, length)) {
                    inside = self.b.and(inside, within);
                }
            }
        }
        let (length, (below, above)) = (stencil.lengths[row.len()], radii[row.len()]);
        let (zero, start, stop) = (self.b.i64(0), self.b.i64(below), self.b.with_int(Binary::Sub, length, above));
        let has_border = stencil.border != Border::Skip;
        if has_border && (below > 0 || self.b.constant(inside).is_none()) {
            let short = self.b.min(start, length);
            let end = self.b.select(inside, short, length);
            self.stretch(stencil, row, [zero, end], false)?;
        }
        self.when(inside.into(), |this| {
            this.stretch(stencil, row, [start, stop], true)?;
            let resume = this.b.max(stop, start);
            if has_border && above > 0 { this.stretch(stencil, row, [resume, length], false) } else { Ok(()) }
        })
    }

    /// Whether `index + offset` is on an axis that `index` is on.
    fn is_within(&mut self, index: Value, offset: i64, length: Value) -> Value {
        let (least, limit) = (self.b.i64(-offset), self.b.with_int(Binary::Sub, length, offset));
        match offset {
            0 => self.b.boolean(true),
            ..0 => self.b.le(least, index),
            _ => self.b.lt(index, limit),
        }
    }

    /// Some cells of a row.
    fn stretch(&mut self, stencil: &Stencil, row: &[Number], [start, stop]: [Value; 2], is_interior: bool) -> Flow<()> {
        self.conditions += 1;
        let outcome =
            self.repeat(Repetition { minor: !is_interior, ..Repetition::counted(start, stop) }, &mut |this, index| {
                let indices = [row, &[Lower::own_index(index.unwrap_or(start))]].concat();
                if !is_interior && stencil.border == Border::Mask {
                    this.mark_missing(stencil, &indices);
                    return Ok(());
                }
                let (lengths, border) = (stencil.lengths.clone(), stencil.border);
                this.setting.stencil = Some(StencilCell { indices: indices.clone(), lengths, border, is_interior });
                this.cell_value(stencil.code, stencil.windows.clone(), |this, value| match &stencil.into {
                    Some(into) => this.store(into, &indices, value),
                    None => this.deliver_new(value, &indices, &stencil.shape, stencil.zeroed),
                })
            });
        self.conditions -= 1;
        outcome
    }

    /// The result's type may not be known yet, and its mask does not need it.
    fn mark_missing(&mut self, stencil: &Stencil, indices: &[Number]) {
        let result = Lower::result_array(carray_jit_ir::Element::Bool, indices.len());
        let (missing, subscripts): (_, Vec<Value>) =
            (self.b.boolean(true), indices.iter().map(|index| index.re).collect());
        if let Some(mask) = self.mask_array(stencil.into.as_ref().unwrap_or(&result), false, true) {
            self.b.store(mask, &subscripts, &[missing]);
        }
    }

    /// The subscripts of the cell that a captured array's bare name means.
    pub fn stencil_cell(&mut self, array: &Array) -> Flow<Vec<Number>> {
        let Some(cell) = self.setting.stencil.clone() else { return self.refuse("there is no cell here") };
        self.check_shape(array, &cell.lengths)?;
        Ok(cell.indices)
    }

    pub fn load_window(&mut self, window: &Array, offsets: &[Number]) -> Flow<Val> {
        let Some(here) = self.setting.stencil.clone() else { return self.refuse("there is no cell here") };
        let literal = |offset: &Number| {
            self.b.integer(offset.re).filter(|it| offset.origin.literal && it.unsigned_abs() < FURTHEST as u64)
        };
        let Some(mut offsets) = offsets.iter().map(literal).collect::<Option<Vec<i64>>>() else {
            return self
                .refuse("a window's offsets are written out, as in `w[-1, 0]`; for a computed one use `jit_for`");
        };
        if offsets.is_empty() {
            offsets.resize(window.rank, 0);
        }
        if offsets.len() != window.rank {
            return self.refuse(format!(
                "`{}` has {} axes, and is given {} offsets",
                window.name,
                window.rank,
                offsets.len()
            ));
        }
        let (arrays, mask) = (self.cell_arrays(window, false, false), self.mask_array(window, false, false));
        let mut cell = Cell { arrays, mask, subscripts: Default::default(), access: Access::default(), skipped: None };
        for (axis, offset) in offsets.into_iter().enumerate() {
            let (below, above) = self.world.facts.radii[axis];
            self.world.stale |= !(-below..=above).contains(&offset);
            self.world.facts.radii[axis] = (below.max(-offset), above.max(offset));
            self.add_offset(&mut cell, &here, offset);
        }
        Ok(self.read(window, &cell).into())
    }

    fn add_offset(&mut self, cell: &mut Cell, here: &StencilCell, offset: i64) {
        let axis = cell.subscripts.len();
        let (index, length) = (here.indices[axis].re, here.lengths[axis]);
        let moved = self.b.with_int(Binary::Add, index, offset);
        let is_inside =
            offset == 0 || (here.is_interior && (axis + 1 == here.indices.len() || here.border == Border::Zero));
        let subscript = match here.border {
            _ if is_inside => moved,
            Border::Mask | Border::Skip => moved,
            Border::Wrap => self.b.floor_mod(moved, length),
            Border::Clamp if offset < 0 => self.b.with_int(Binary::Max, moved, 0),
            Border::Clamp => {
                let last = self.b.with_int(Binary::Sub, length, 1);
                self.b.min(moved, last)
            }
            Border::Zero => {
                let within = self.is_within(index, offset, length);
                let outside = self.b.not(within);
                cell.skipped = self.either(cell.skipped, Some(outside));
                moved
            }
        };
        cell.subscripts.push(subscript);
    }
}

fn window(array: &Array) -> Val {
    let storage = match array.storage {
        Storage::Shared { id, element, masked } => Storage::Window { id, element, masked },
        ref other => other.clone(),
    };
    Val::Array(Rc::new(Array { storage, ..array.clone() }))
}

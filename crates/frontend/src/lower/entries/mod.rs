//! What each entry point puts round the block.

mod contraction;
mod function;
mod indexed;
mod stencil;

use carray_jit_ir::{Builder, Element, Function, RegionId, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use self::contraction::AxisUse;
use self::stencil::StencilCell;
use super::calls::Arguments;
use super::context::LandingId;
use super::number::Number;
use super::value::{Array, Birthplace, Val};
use super::{Flow, Lower, Stop, Want};
use crate::syntax::Code;
use crate::{ArrayId, Contraction, Entry, Kernel, NewArray, Question, Refusal, Shape};

/// What the entry point has the block's code know, and what it learns from it.
#[derive(Default)]
pub struct Setting {
    /// Where a bare `next` goes, which leaves the cell as it is; and where the block's other jumps go, once it is open.
    pub skip: Option<(Option<Option<LandingId>>, LandingId)>,
    /// The arrays that have been read by cell.
    pub read: FxHashSet<ArrayId>,
    /// The bytes of each local array of a function.
    pub frame_bytes: FxHashMap<Birthplace, u64>,
    cell_region: Option<RegionId>,
    /// Whether the entry point itself is storing.
    is_delivering: bool,
    result: Option<NewArray>,
    results: Vec<Scalar>,
    stencil: Option<StencilCell>,
    /// For a contraction, each subscript that has been met.
    uses: Option<Vec<AxisUse>>,
    contraction: Option<Contraction>,
}

impl Setting {
    /// The region that holds all of one cell's work.
    pub fn cell_region(&self) -> RegionId {
        self.cell_region.unwrap_or(Function::BODY)
    }

    /// Whether the new array and its mask start as zeros.
    pub fn starts_zeroed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.zeroed)
    }

    /// Whether an array of the caller's may be written.
    pub fn may_write(&self, entry: &Entry) -> bool {
        self.is_delivering || !matches!(entry, Entry::Stencil { .. } | Entry::Contract { .. })
    }
}

impl Lower<'_, '_> {
    /// The kernel, but for its questions.
    pub fn kernel(mut self) -> Result<Kernel, Refusal> {
        if let Err(Stop::Refused(refusal)) = self.entry_point() {
            return Err(*self.deferred.unwrap_or(refusal));
        }
        if let Some(refusal) = self.deferred {
            return Err(*refusal);
        }
        let variables = self.variables();
        Ok(Kernel {
            function: Builder::finish(self.b, &self.setting.results),
            questions: Vec::new(),
            arguments: self.supplies.arguments,
            operands: self.supplies.operands,
            variables,
            result: self.setting.result,
            masked: self.world.facts.masked,
            contraction: self.setting.contraction,
        })
    }

    fn entry_point(&mut self) -> Flow<()> {
        let code = self.context.frame.definition.0.code.clone();
        if !code.parameters.are_all_required() || code.parameters.unsupported.is_some() {
            return self.refuse("a kernel's block takes only plain parameters: none optional, splatted or by keyword");
        }
        for name in self.world.facts.own_names.clone() {
            self.own_name(name, Val::Unassigned);
        }
        self.check_unsigned_variables();
        let outcome = match self.entry {
            Entry::For { steps, .. } => self.indexed_kernel(&code, steps),
            Entry::Init { .. } => self.initialising_kernel(&code),
            Entry::Each | Entry::Map => self.elementwise_kernel(&code),
            &Entry::Stencil { windows, border, output } => self.stencil_kernel(&code, windows, border, output),
            Entry::Contract { axes, reassociate } => self.contraction_kernel(&code, axes, *reassociate),
            Entry::Function(prototype) | Entry::Call(prototype) => return self.function(&code, prototype),
        };
        if !self.is_useful && !matches!(outcome, Err(Stop::Refused(_))) {
            return self.refuse("the kernel writes to no array; assign a cell, as in `out[i] = ...`");
        }
        outcome
    }

    fn own_name(&mut self, name: crate::Name, value: Val) -> super::context::Slot {
        let slot = self.locals.add(name.to_string(), value);
        self.own_slots.insert(name, slot);
        slot
    }

    /// Refuses a block that does not take `count` parameters, which are `what`. It may name none if they are `optional`.
    fn expect_parameters(&self, code: &Code, count: usize, what: &str, optional: bool) -> Flow<()> {
        let named = code.parameters.required.len();
        if named == count || (optional && named == 0) || (code.parameters.implicit && named > 1 && named < count) {
            return Ok(());
        }
        self.refuse(format!(
            "the block of `{}` takes {count} parameters, {what}, and this takes {named}",
            self.entry.name()
        ))
    }

    /// An array that was given to the entry point.
    fn given(&mut self, position: u8, name: Option<String>) -> Flow<Array> {
        match self.asked(Question::Given(position))? {
            Val::Array(array) if !array.is_ruby() => {
                Ok(Array { name: name.unwrap_or(array.name.clone()), ..(*array).clone() })
            }
            other => {
                let what = self.describe(&other);
                self.refuse(format!("`{}` takes numeric and boolean arrays, and is given {what}", self.entry.name()))
            }
        }
    }

    /// Compiles the block for one cell.
    fn cell_work(&mut self, code: &Code, values: Vec<Val>, want: Want) -> Flow<Val> {
        let values = if code.parameters.required.is_empty() { Vec::new() } else { values };
        self.setting.cell_region = Some(self.b.current());
        self.run(code, self.context.clone(), Arguments::of(values), want)
    }

    /// Compiles the block for one cell and gives its value to `deliver`, unless a bare `next` skips the cell.
    fn cell_value(
        &mut self,
        code: &Code,
        values: Vec<Val>,
        deliver: impl FnOnce(&mut Self, Val) -> Flow<()>,
    ) -> Flow<()> {
        self.landing_if(code.does.jumps.next || code.does.jumps.back, Want::Effect, |this, skip| {
            this.setting.skip = skip.map(|skip| (None, skip));
            let value = this.cell_work(code, values, Want::Value);
            this.setting.skip = None;
            let last =
                if let crate::syntax::Kind::Sequence(statements) = &code.body.kind { statements.last() } else { None };
            this.at(last.unwrap_or(&code.body).span, |this| this.delivering(|this| deliver(this, value?)))?;
            Ok(Val::Nil)
        })?;
        Ok(())
    }

    fn delivering(&mut self, store: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        self.setting.is_delivering = true;
        let stored = store(self);
        self.setting.is_delivering = false;
        stored
    }

    /// Stores a value in the new array, which has the value's type unless one has been settled.
    fn deliver_new(&mut self, value: Val, subscripts: &[Number], shape: &Shape, zeroed: bool) -> Flow<()> {
        let (element, value) = match (&self.setting.result, value) {
            (Some(result), value) => (result.element, value),
            (None, Val::Undef) => (Element::F64, Val::Undef),
            (None, value) => self.scalar(value).map(|number| (number.element, number.into()))?,
        };
        if element == Element::Bool && self.setting.result.is_none() && matches!(self.entry, Entry::Stencil { .. }) {
            return self.refuse("a stencil's boolean needs somewhere to go; give `type: :boolean` or `into:`");
        }
        self.setting.result = Some(NewArray { element, shape: shape.clone(), zeroed });
        let rank = if *shape == Shape::Broadcast { 1 } else { subscripts.len() };
        self.store(&Lower::result_array(element, rank), subscripts, value)
    }

    fn elementwise_kernel(&mut self, code: &Code) -> Flow<()> {
        if !code.parameters.required.is_empty() {
            let entry = self.entry.name();
            return self.refuse(format!(
                "the block of `{entry}` takes no parameters, since every name in it is a cell; use `jit_for`"
            ));
        }
        let outcome = self.landing_if(self.world.facts.has_prologue, Want::Effect, |this, _| match this.entry {
            Entry::Each => this.cell_work(code, Vec::new(), Want::Effect),
            _ => {
                let zeroed = code.does.jumps.next || code.does.jumps.back;
                this.cell_value(code, Vec::new(), |this, value| {
                    this.deliver_new(value, &[], &Shape::Broadcast, zeroed)
                })?;
                Ok(Val::Nil)
            }
        });
        if let Err(refusal @ Stop::Refused(_)) = outcome {
            return Err(refusal);
        }
        let is_callers = |supply: &crate::Supply| {
            !matches!(
                supply,
                crate::Supply::Cells { array: ArrayId::Result, .. }
                    | crate::Supply::Mask { array: ArrayId::Result, .. }
            )
        };
        let has_shape = self
            .b
            .operands
            .iter()
            .zip(&self.supplies.operands)
            .any(|(operand, supply)| operand.walked && is_callers(supply));
        let does_nothing = *self.entry == Entry::Each && self.b[Function::BODY].insts.is_empty();
        if !has_shape && !does_nothing {
            return self.refuse("the block reaches no array by cell, so it has no shape; name an array in it");
        }
        self.settle_result(Shape::Broadcast)
    }

    /// A block that never gives a value still returns an array.
    fn settle_result(&mut self, shape: Shape) -> Flow<()> {
        if self.setting.result.is_none() && *self.entry != Entry::Each {
            self.setting.result = Some(NewArray { element: Element::F64, shape, zeroed: true });
        }
        Ok(())
    }
}

//! `jit_for` and `jit_init`: a nest of loops whose indices the block names.

use carray_jit_ir::Scalar;

use crate::lower::loops::Repetition;
use crate::lower::number::{Number, Reach};
use crate::lower::sequences::Counted;
use crate::lower::value::Val;
use crate::lower::{Flow, Lower, Want};
use crate::syntax::{Code, TargetKind, Variable};
use crate::{Argument, Extent, Step, limits};

pub type Innermost<'i, L> = &'i mut dyn FnMut(&mut L, &[Number]) -> Flow<()>;

impl Lower<'_, '_> {
    pub(super) fn indexed_kernel(&mut self, code: &Code, steps: &[Step]) -> Flow<()> {
        if steps.len() > limits::LOOP_NESTING {
            return self.refuse(format!("`jit_for` takes at most {} extents", limits::LOOP_NESTING));
        }
        self.expect_parameters(code, steps.len(), "one for each extent", true)?;
        let axes: Vec<Counted> = (0..).zip(steps).map(|(axis, &step)| self.extent(code, axis, step)).collect();
        self.nest(&axes, &mut Vec::new(), &mut |this, indices| {
            this.cell_work(code, as_values(indices), Want::Effect).map(drop)
        })
    }

    fn extent(&mut self, code: &Code, axis: u8, step: Step) -> Counted {
        let index = self.parameter_name(code, axis.into()).unwrap_or(format!("index{axis}"));
        let mut figure = |figure: Extent| {
            self.argument(Argument::Extent(axis, figure), Scalar::I64, |_| format!("{index}_{figure:?}").to_lowercase())
        };
        let start = figure(Extent::Start);
        if step == Step::Up {
            let stop = figure(Extent::Stop);
            return self.span_of([start, stop]);
        }
        let (count, by) = (figure(Extent::Count), (step == Step::Other).then(|| figure(Extent::Step)));
        let (zero, down) = (self.b.i64(0), self.b.i64(-1));
        Counted { first: start, step: by.unwrap_or(down), ..self.span_of([zero, count]) }
    }

    /// The indices `start..stop`, which are known before the first cell.
    pub(super) fn span_of(&mut self, passes: [carray_jit_ir::Value; 2]) -> Counted {
        let reach = Reach::Walked { displaced: false, span: None };
        Counted { passes, first: self.b.i64(0), step: self.b.i64(1), reach, missing: None }
    }

    pub(super) fn parameter_name(&self, code: &Code, position: usize) -> Option<String> {
        match code.parameters.required.get(position)?.kind {
            TargetKind::Variable(Variable::Local(local)) => {
                Some(self.context.frame.definition.0.locals[local].to_string())
            }
            _ => None,
        }
    }

    pub(super) fn initialising_kernel(&mut self, code: &Code) -> Flow<()> {
        let receiver = self.given(0, Some("receiver".into()))?;
        let rank = receiver.rank.max(1);
        self.expect_parameters(code, rank, "one for each axis", true)?;
        let zero = self.b.i64(0);
        let axes = (0..rank).map(|axis| self.length(&receiver, axis).map(|length| self.span_of([zero, length.re])));
        let axes = axes.collect::<Flow<Vec<_>>>()?;
        self.is_useful = true;
        self.nest(&axes, &mut Vec::new(), &mut |this, indices| {
            this.cell_value(code, as_values(indices), |this, value| {
                this.store(&receiver, &indices[..receiver.rank], value)
            })
        })
    }

    /// A loop for each axis after those that `indices` has. The block's own names start afresh in each cell.
    pub(super) fn nest(
        &mut self,
        axes: &[Counted],
        indices: &mut Vec<Number>,
        innermost: Innermost<'_, Self>,
    ) -> Flow<()> {
        let Some((axis, inner)) = axes.split_first() else { return innermost(self, indices) };
        self.repeat(Repetition::counted(axis.passes[0], axis.passes[1]), &mut |this, pass| {
            indices.push(this.index_at(axis, pass.unwrap_or(axis.first)));
            let outcome = this.nest(inner, indices, innermost);
            indices.pop();
            outcome
        })
    }
}

pub fn as_values(indices: &[Number]) -> Vec<Val> {
    indices.iter().map(|&index| index.into()).collect()
}

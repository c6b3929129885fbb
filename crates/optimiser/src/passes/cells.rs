//! Puts the loops of an element-wise pass around the work of one cell.

use std::ops::ControlFlow;

use carray_jit_ir::{Builder, Def, Function, Inst, Operand, Value, Values};

use crate::analysis::aliasing::Touch;
use crate::analysis::facts::Facts;
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, finish};

/// Gives the walked operands `rank` axes, and runs the function on each cell in row-major order. The lengths are those
/// of the first walked operand.
///
/// # Panics
/// If no operand is walked.
pub fn over_cells(function: &Function, rank: usize) -> Function {
    let mut b = Builder::new(function.name.clone());
    let arguments: Vec<_> = function.arguments.iter().map(|&scalar| b.add_argument(scalar)).collect();
    let at_rank = |operand: &Operand| match operand.walked {
        true => Operand { rank: rank as u8, walked: false, ..operand.clone() },
        false => operand.clone(),
    };
    let operands: Vec<_> = function.operands.iter().map(|operand| b.add_operand(at_rank(operand))).collect();
    let first = operands[function.operands.iter().position(|operand| operand.walked).expect("a walked operand")];
    let facts = Facts::with_accesses(function);
    let mut c = Copier::new(function, &facts, &mut b);
    c.set_inputs(&arguments, &operands);
    let _ = Cells { c, subscripts: Values::new() }.nest(first, rank);
    finish(b, &function.results)
}

struct Cells<'a> {
    c: Copier<'a>,
    subscripts: Values,
}

impl Cells<'_> {
    fn nest(&mut self, first: Value, rank: usize) -> ControlFlow<(), Values> {
        let axis = self.subscripts.len();
        if axis == rank {
            return self.splice(Function::BODY, Function::RETURN);
        }
        let bounds = [self.c.b.i64(0), self.c.b.dim(first, axis)];
        ControlFlow::Continue(self.repeat(0, 1, bounds, &[], |pass, index, _| {
            pass.c.b.set_name(index, if rank == 1 { "cell".into() } else { format!("axis{axis}") });
            pass.subscripts.push(index);
            pass.nest(first, rank)
        }))
    }
}

impl<'a> Pass<'a> for Cells<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        let old = self.c.old;
        let is_walked =
            |touch: &Touch| matches!(old[touch.array].def, Def::Operand(slot) if old.operands[slot as usize].walked);
        if Touch::of(old, inst).filter(is_walked).is_none() {
            return self.copy(inst);
        }
        let mut args = self.c.all(&inst.args);
        args.insert_from_slice(1, &self.subscripts);
        let results = self.c.push_like(inst, &args);
        self.c.set_all(&inst.results, &results);
        GO_ON
    }
}

//! Blocks, and the ways in which they end.

use carray_jit_ir::blocks::{self, Repeat, Test};
use carray_jit_ir::{Binary, Compare, Value};
use iced_x86::Code;
use regalloc2::{Operand as Constraint, RegClass, VReg};

use super::integers::Right;
use super::{Selector, class};
use crate::Declined;
use crate::machine::{ARGUMENTS, Block, End, Operand, Role};
use crate::table::Condition;

impl Selector<'_> {
    pub(super) fn blocks(&mut self) -> Result<(), Declined> {
        let (graph, function) = (self.graph, self.function);
        self.task.blocks = graph.blocks.iter().map(|block| Block { aside: block.aside, ..Block::default() }).collect();
        self.take_arguments();
        for &id in &graph.order {
            self.enter(id);
            graph.blocks[id].insts.iter().try_for_each(|&inst| self.instruction(&function[inst]))?;
            self.task.blocks[id].end = self.end(&graph.blocks[id].end);
        }
        Ok(())
    }

    fn take_arguments(&mut self) {
        self.arguments = ARGUMENTS.map(|_| self.fresh(RegClass::Int)).into();
        let arrives = |position: usize| Constraint::reg_fixed_def(self.arguments[position], ARGUMENTS[position]);
        self.push(Role::Plain, Code::Zero_bytes, &[0, 1, 2, 3].map(arrives).map(Operand::Implied));
    }

    fn enter(&mut self, id: usize) {
        let block = &self.graph.blocks[id];
        (self.block, self.cycle) = (id, block.cycle);
        self.era += 1;
        self.shared.clear();
        self.task.order.push(id);
        if let Some(cycle) = block.cycle.filter(|&cycle| self.graph.cycles[cycle].head == id) {
            self.first_registers[cycle] = self.task.registers;
            self.task.blocks[id].heads = Some(self.graph.cycles[cycle].is_innermost);
        }
        for &param in &block.params {
            let register = self.fresh(class(self.ty(param)));
            self.values[param.index()].register = Some(register);
            self.task.blocks[id].params.push(register);
        }
    }

    fn end(&mut self, end: &blocks::End) -> End {
        match end {
            blocks::End::Jump(target, values) => {
                let loop_there = self.graph.blocks[*target].cycle.map(|cycle| &self.graph.cycles[cycle]);
                let enters_loop = loop_there.is_some_and(|cycle| cycle.preheader == self.block);
                End::Jump(*target, values.iter().map(|&value| self.passed(value, enters_loop)).collect())
            }
            &blocks::End::Branch { test, then, otherwise } => {
                let condition = match test {
                    Test::Holds(condition) => self.flags(condition),
                    Test::Less(a, b) => self.compare_integers(Compare::Lt, a, b),
                };
                End::Branch(condition, [then, otherwise])
            }
            blocks::End::Repeat(repeat) => self.repeat(repeat),
            blocks::End::Return(_) => End::Return,
            blocks::End::Fail => End::Fail,
        }
    }

    /// A loop's first values get registers of their own. The allocator can then give each carried value one register
    /// throughout, whatever else the first value is used for.
    fn passed(&mut self, value: Value, enters_loop: bool) -> VReg {
        if let Some(pattern) = self.pattern(value.into()).filter(|_| class(self.ty(value)) == RegClass::Float) {
            return self.new_constant(pattern);
        }
        let register = self.register(value);
        if enters_loop && self.function.constant(value).is_none() { self.copy(register) } else { register }
    }

    fn repeat(&mut self, repeat: &Repeat) -> End {
        let carried: Vec<VReg> = repeat.carried.iter().map(|&value| self.passed(value, false)).collect();
        let (index, stop) = (self.register(repeat.index), self.right(repeat.stop, 8));
        let next = self.in_place(Binary::Add, 8, index, Right::Immediate(repeat.step as i32));
        self.compare_with(8, next, stop);
        let again = std::iter::once(next).chain(carried.iter().copied()).collect();
        let edges = [End::Jump(repeat.head, again), End::Jump(repeat.done, carried)].map(|end| {
            self.task.blocks.push(Block { end, aside: self.task.blocks[self.block].aside, ..Block::default() });
            self.task.order.push(self.task.blocks.len() - 1);
            self.task.blocks.len() - 1
        });
        End::Branch(Condition::Less, edges)
    }
}

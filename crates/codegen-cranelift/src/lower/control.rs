//! Blocks, and the ways in which they end.

use carray_jit_ir::blocks::{End, Repeat, Test};
use carray_jit_ir::{Op, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, types};
use smallvec::SmallVec;

use super::{Lowering, Values, register_type};
use crate::Error;

impl Lowering<'_, '_> {
    pub(super) fn blocks(&mut self) -> Result<(), Error> {
        let (graph, function) = (self.graph, self.function);
        self.blocks.extend(self.builder.current_block());
        for block in &graph.blocks[1..] {
            let lowered = self.builder.create_block();
            for &param in &block.params {
                let ty = register_type(function.ty(param));
                self.values[param.index()] = Some(self.builder.append_block_param(lowered, ty));
            }
            self.blocks.push(lowered);
        }
        for &id in &graph.order {
            let block = &graph.blocks[id];
            if id != graph.order[0] {
                self.enter(self.blocks[id], block.aside);
            }
            self.cycle = block.cycle;
            self.addresses.clear();
            block.insts.iter().try_for_each(|&inst| self.instruction(&function[inst]))?;
            self.ends[id] = Some(self.end(&block.end));
        }
        self.fill_failure();
        Ok(())
    }

    pub(super) fn enter(&mut self, block: clif::Block, is_cold: bool) {
        self.builder.switch_to_block(block);
        if is_cold {
            self.builder.set_cold_block(block);
        }
    }

    /// The block that returns failure.
    pub(super) fn failure(&mut self) -> clif::Block {
        *self.failure.get_or_insert_with(|| self.builder.create_block())
    }

    fn fill_failure(&mut self) {
        let Some(block) = self.failure else { return };
        self.enter(block, true);
        self.cycle = None;
        let results = self.function.results.iter().map(|&scalar| self.constant(scalar.into(), 0)).collect();
        self.finish(1, results);
    }

    fn finish(&mut self, status: i64, mut results: Values) -> clif::Inst {
        results.insert(0, self.builder.ins().iconst(types::I64, status));
        self.builder.ins().return_(&results)
    }

    fn passed(&mut self, values: &[Value]) -> SmallVec<[BlockArg; 8]> {
        // Each parameter gets a constant of its own, made here. Sharing one would tie their registers together.
        let cycle = self.cycle.take();
        let passed = values.iter().map(|&value| self.get(value).into()).collect();
        self.cycle = cycle;
        passed
    }

    fn end(&mut self, end: &End) -> clif::Inst {
        match end {
            End::Jump(target, values) => {
                let passed = self.passed(values);
                self.builder.ins().jump(self.blocks[*target], &passed)
            }
            &End::Branch { test, then, otherwise } => {
                // Cranelift puts a branch's first target after all that its second reaches, which is the place for a
                // way out.
                let negated = self.graph.blocks[otherwise].aside;
                let (far, near) = if negated { (otherwise, then) } else { (then, otherwise) };
                let condition = self.test(test, negated);
                self.builder.ins().brif(condition, self.blocks[far], &[], self.blocks[near], &[])
            }
            End::Repeat(repeat) => self.repeat(repeat),
            End::Return(values) => {
                let results = self.get_all(values);
                self.finish(0, results)
            }
            End::Fail => {
                let failure = self.failure();
                self.builder.ins().jump(failure, &[])
            }
        }
    }

    fn test(&mut self, test: Test, negated: bool) -> clif::Value {
        let condition = match test {
            Test::Less(a, b) => return self.compare(carray_jit_ir::Compare::Lt, a, b, negated),
            Test::Holds(condition) if !negated => return self.get(condition),
            Test::Holds(condition) => condition,
        };
        if let Some(inst) = self.function.maker(condition)
            && let Op::Compare(op) = inst.op
        {
            return self.compare(op, inst.args[0], inst.args[1], true);
        }
        let condition = self.get(condition);
        self.builder.ins().icmp_imm_u(IntCC::Equal, condition, 0)
    }

    fn repeat(&mut self, repeat: &Repeat) -> clif::Inst {
        let mut passed = self.passed(&repeat.carried);
        let (index, stop) = (self.get(repeat.index), self.get(repeat.stop));
        let next = self.builder.ins().iadd_imm_s(index, i64::from(repeat.step));
        passed.insert(0, next.into());
        let again = self.builder.ins().icmp(IntCC::SignedLessThan, next, stop);
        self.builder.ins().brif(again, self.blocks[repeat.head], &passed, self.blocks[repeat.done], &passed[1..])
    }
}

//! Puts off cheap values until they are needed, so that fewer are live at once.
//!
//! Only shallow trees are moved. Long chains stay interleaved with their neighbours, which is what hides their latency.

use carray_jit_ir::{Function, Inst, Op, Value};

use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};

pub fn order(function: &Function) -> Function {
    rewrite(function, |c| {
        let (mut uses_at_home, mut put_off) = (vec![0; function.value_count()], vec![None; function.value_count()]);
        c.facts.walk(function, Function::BODY, &mut |inst| {
            let at_home = inst.args.iter().filter(|&&arg| !inst.op.is_construct() && function.home(arg) == inst.region);
            at_home.for_each(|arg| uses_at_home[arg.index()] += 1);
        });
        c.facts.walk(function, Function::BODY, &mut |inst| {
            let &[result] = &inst.results[..] else { return };
            if inst.op.is_pure() && uses_at_home[result.index()] == c.facts.uses(result) {
                put_off[result.index()] = depth(function, inst, &put_off, c.facts.uses(result));
            }
        });
        Order { c, put_off }.run();
    })
}

/// How many arithmetic operations deep the tree of a value is, if it is to be put off.
fn depth(function: &Function, inst: &Inst, put_off: &[Option<u8>], uses: u32) -> Option<u8> {
    let below = inst.args.iter().filter_map(|arg| put_off[arg.index()]).max().unwrap_or(0);
    let is_vector = function.ty(inst.results[0]).is_vector();
    match inst.op {
        Op::CallForeign(_) => None,
        Op::Read(_) | Op::Splat | Op::Lanes | Op::Lane(_) | Op::Slice(_) | Op::Cast(_) => {
            (below < 8).then_some(below + u8::from(below > 0))
        }
        _ if is_vector => (uses == 1 && below == 0).then_some(1),
        _ => None,
    }
}

struct Order<'a> {
    c: Copier<'a>,
    put_off: Vec<Option<u8>>,
}

impl<'a> Order<'a> {
    fn copy_after_args(&mut self, inst: &'a Inst) -> Flow {
        for &arg in &inst.args {
            self.need(arg)?;
        }
        self.c.b.set_site(inst.site.clone());
        self.copy(inst)
    }

    fn need(&mut self, value: Value) -> Flow {
        match self.c.old.maker(value).filter(|_| self.put_off[value.index()].is_some() && self.c.find(value).is_none())
        {
            Some(inst) => self.copy_after_args(inst),
            None => GO_ON,
        }
    }
}

impl<'a> Pass<'a> for Order<'a> {
    copier_field!();

    fn inst(&mut self, inst: &'a Inst) -> Flow {
        if inst.results.first().is_some_and(|result| self.put_off[result.index()].is_some()) {
            GO_ON
        } else {
            self.copy_after_args(inst)
        }
    }
}

//! Gives each pass its own copy of a caller's variable that it sets before it reads it, as `sum = 0.0` before an inner
//! loop does. The variable itself is then only stored to, which leaves the passes independent.

use carray_jit_ir::{Def, Function, Inst, Op, RegionId, Value, Values};
use rustc_hash::FxHashSet;

use super::bounds::name_of;
use super::chains::IN_RANGE;
use crate::analysis::aliasing::{Aliasing, Touch};
use crate::rewrite::{Copier, Flow, GO_ON, Pass, copier_field, rewrite};
use crate::study::Use;

pub fn privatise(function: &Function, aliasing: &Aliasing) -> Function {
    rewrite(function, |c| Privatise { c, aliasing, loaded: FxHashSet::default(), copies: Vec::new() }.run())
}

/// Whether any single cell is both read and written.
pub fn may_apply(function: &Function, uses: &[Use]) -> bool {
    function.operands.iter().zip(uses).any(|(operand, used)| operand.rank == 0 && used.read && used.written)
}

struct Privatise<'a> {
    c: Copier<'a>,
    aliasing: &'a Aliasing,
    /// The old arrays whose own cell has been read so far.
    loaded: FxHashSet<Value>,
    copies: Vec<Private>,
}

#[derive(Clone, Copy)]
struct Private {
    variable: Value,
    /// A new local array.
    copy: Value,
    /// The region may end early, so each store goes to the variable too.
    writes_through: bool,
}

impl<'a> Privatise<'a> {
    /// A copy for the variable that `store` sets, if a construct in the rest of its region reads it.
    fn copy_for(&mut self, store: &Touch, rest: &[&Inst]) -> Option<Private> {
        let (Copier { old, facts, .. }, variable) = (&self.c, store.array);
        let is_variable =
            store.is_store() && store.subscripts.is_empty() && matches!(old[variable].def, Def::Operand(_));
        if !is_variable || self.loaded.contains(&variable) || self.copies.iter().any(|known| known.variable == variable)
        {
            return None;
        }
        let any = |test: &dyn Fn(&Inst) -> bool| {
            rest.iter().any(|inst| test(inst) || inst.op.regions().any(|inner| facts.any(old, inner, &test)))
        };
        let reads = |inst: &Inst| matches!(inst.op, Op::Load(_)) && inst.args[0] == variable;
        let reaches_otherwise = |inst: &Inst| match Touch::of(old, inst) {
            Some(touch) => self.aliasing.overlap(old, variable, touch.array),
            None => inst.op.effects().reads || inst.op.effects().writes,
        };
        if !any(&reads) || any(&reaches_otherwise) {
            return None;
        }
        let escapes = |inst: &&Inst| inst.op.label().is_some_and(|label| !facts.escapes(label).is_empty());
        let writes_through = any(&|inst| inst.op.effects().fails) || rest.iter().any(escapes);
        let copy = self.c.b.local(self.c.old.array(variable).0, &[]);
        self.c.b.set_name(copy, name_of(self.c.old, variable));
        Some(Private { variable, copy, writes_through })
    }

    fn access(&mut self, inst: &Inst, touch: &Touch, private: Private) {
        let stored: Values = self.c.all(touch.stored);
        if !touch.is_store() {
            let parts = self.c.b.load_with(IN_RANGE, private.copy, &[]);
            return self.c.set_all(&inst.results, &parts);
        }
        self.c.b.store_with(IN_RANGE, private.copy, &[], &stored);
        if private.writes_through {
            self.c.b.store_with(IN_RANGE, self.c.get(private.variable), &[], &stored);
        }
    }

    fn each(&mut self, insts: &[&'a Inst], is_nested: bool) -> Flow {
        for (position, &inst) in insts.iter().enumerate() {
            self.c.b.set_site(inst.site.clone());
            let Some(touch) = Touch::of(self.c.old, inst) else {
                self.copy(inst)?;
                continue;
            };
            let new = if is_nested { self.copy_for(&touch, &insts[position + 1..]) } else { None };
            self.copies.extend(new);
            match self.copies.iter().find(|private| private.variable == touch.array) {
                Some(&private) => self.access(inst, &touch, private),
                None => {
                    self.loaded.extend((!touch.is_store()).then_some(touch.array));
                    self.copy(inst)?;
                }
            }
        }
        GO_ON
    }
}

impl<'a> Pass<'a> for Privatise<'a> {
    copier_field!();

    fn insts(&mut self, region: RegionId) -> Flow {
        let (insts, outer): (Vec<_>, _) = (self.c.facts.insts(self.c.old, region).collect(), self.copies.len());
        let flow = self.each(&insts, region != Function::BODY);
        for private in
            self.copies.split_off(outer).into_iter().filter(|private| !private.writes_through && flow.is_continue())
        {
            let parts = self.c.b.load_with(IN_RANGE, private.copy, &[]);
            self.c.b.store_with(IN_RANGE, self.c.get(private.variable), &[], &parts);
        }
        flow
    }
}

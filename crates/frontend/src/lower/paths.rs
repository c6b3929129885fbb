//! Paths that part and meet: two-way branches, and constructs that jumps leave.
//!
//! A path that reaches a meeting is kept as an [`Edge`]. Once all are known, so are the types, and each edge's region is
//! opened again to convert its values and jump.

use carray_jit_ir::{Exit, Label, RegionId, Type, Value, Values};

use super::context::{Changes, LandingId, Mark, Slot};
use super::join::{Meeting, Plan};
use super::number::Number;
use super::value::Val;
use super::{Flow, Lower, Stop, Want};

pub struct Edge {
    region: RegionId,
    changes: Changes,
    value: Val,
}

/// A construct that is open to jumps.
pub struct Landing {
    id: LandingId,
    pub want: Want,
    mark: Mark,
    pub edges: Vec<Edge>,
    /// In a masked kernel, holds whether a missing value has decided not to jump, so that all that follows is under it.
    doubt: Option<Slot>,
}

/// What the paths to a meeting pass.
struct Agreement {
    locals: Vec<(Slot, Plan)>,
    value: Plan,
    types: Vec<Type>,
}

/// A truth that chooses a path.
#[derive(Clone, Copy)]
pub struct Condition {
    pub holds: Value,
    pub missing: Option<Value>,
}

impl From<Value> for Condition {
    fn from(holds: Value) -> Condition {
        Condition { holds, missing: None }
    }
}

impl From<Condition> for Val {
    fn from(condition: Condition) -> Val {
        Number::boolean(condition.holds).missing_where(condition.missing).into()
    }
}

impl Lower<'_, '_> {
    /// Runs `arm(true)` where the condition holds and `arm(false)` where it does not. An arm that a constant rules out
    /// is not compiled.
    pub fn branch(&mut self, condition: Condition, mut arm: impl FnMut(&mut Self, bool) -> Flow<Val>) -> Flow<Val> {
        let outer = self.control;
        self.control = self.either(outer, condition.missing);
        let jumps: Vec<usize> = self.landings.iter().map(|landing| landing.edges.len()).collect();
        let value = match self.b.integer(condition.holds) {
            Some(truth) => arm(self, truth != 0),
            None => self.fork(condition.holds, &mut arm),
        };
        self.control = outer;
        let value = value?;
        if condition.missing.is_none() {
            return Ok(value.kept());
        }
        for (position, before) in jumps.into_iter().enumerate() {
            if let Landing { doubt: Some(doubt), ref edges, .. } = self.landings[position]
                && edges.len() > before
            {
                let earlier = self.doubt(doubt);
                let both = self.either(earlier, condition.missing);
                both.inspect(|&both| self.locals.set(doubt, Number::boolean(both).into()));
            }
        }
        Ok(self.also_missing(value, condition.missing).kept())
    }

    /// Runs `work` where the condition holds.
    pub fn when(&mut self, condition: Condition, mut work: impl FnMut(&mut Self) -> Flow<()>) -> Flow<()> {
        self.branch(condition, |this, holds| if holds { work(this).map(|()| Val::Nil) } else { Ok(Val::Nil) })?;
        Ok(())
    }

    fn fork(&mut self, condition: Value, arm: &mut dyn FnMut(&mut Self, bool) -> Flow<Val>) -> Flow<Val> {
        let (label, mark) = (self.b.new_label(), self.locals.mark());
        let regions = [self.b.new_region(), self.b.new_region()];
        let mut edges = Vec::new();
        for (region, holds) in regions.into_iter().zip([true, false]) {
            self.conditions += 1;
            let edge = self.path(region, mark, |this| arm(this, holds));
            self.conditions -= 1;
            edges.extend(edge?);
        }
        let agreement = self.agree(label, &edges);
        let results = self.b.push_if(condition, label, regions, agreement.as_ref().map_or(&[], |it| &it.types));
        self.resume(agreement, results)
    }

    /// Compiles a region, and answers the edge from its end if control gets there. The locals are put back.
    fn path(&mut self, region: RegionId, mark: Mark, body: impl FnOnce(&mut Self) -> Flow<Val>) -> Flow<Option<Edge>> {
        let outer = self.b.switch_to(region);
        let edge = match body(self).and_then(|value| self.decided(value)) {
            Ok(value) => Some(Edge { region, changes: self.locals.changes(mark), value }),
            Err(Stop::Left) => None,
            Err(refusal) => return Err(refusal),
        };
        self.b.switch_to(outer);
        self.locals.undo(mark);
        Ok(edge)
    }

    /// Runs `body` in a construct that it may [leave](Lower::leave), with a value if one is wanted.
    pub fn landing(&mut self, want: Want, body: impl FnOnce(&mut Self, LandingId) -> Flow<Val>) -> Flow<Val> {
        let (label, region, mark) = (self.b.new_label(), self.b.new_region(), self.locals.mark());
        let certain = Number::boolean(self.b.boolean(false));
        let doubt = self.world.facts.masked.then(|| self.locals.add("undecided", certain.into()));
        self.landing_count += 1;
        let id = LandingId(self.landing_count);
        self.landings.push(Landing { id, want, mark, edges: Vec::new(), doubt });
        let end = self.path(region, mark, |this| body(this, id).and_then(|value| this.carried(want, value)))?;
        let mut edges = self.landings.pop().map(|landing| landing.edges).unwrap_or_default();
        edges.extend(end);
        let agreement = self.agree(label, &edges);
        let results = self.b.push_block(label, region, agreement.as_ref().map_or(&[], |it| &it.types));
        self.resume(agreement, results).map(Val::kept)
    }

    /// As [`Lower::landing`], where the text shows that there is a jump.
    pub fn landing_if(
        &mut self,
        needed: bool,
        want: Want,
        body: impl FnOnce(&mut Self, Option<LandingId>) -> Flow<Val>,
    ) -> Flow<Val> {
        if needed { self.landing(want, |this, id| body(this, Some(id))) } else { body(self, None) }
    }

    pub fn open_landing(&self, id: Option<LandingId>) -> Option<&Landing> {
        self.landings.iter().rev().find(|landing| Some(landing.id) == id)
    }

    /// Jumps out of an open construct.
    pub fn leave<T>(&mut self, id: LandingId, value: Val) -> Flow<T> {
        let position = self.landings.iter().rposition(|landing| landing.id == id).expect("an open construct");
        let Landing { want, mark, .. } = self.landings[position];
        let value = self.carried(want, value)?;
        let edge = Edge { region: self.b.current(), changes: self.locals.changes(mark), value };
        self.landings[position].edges.push(edge);
        self.work += 1;
        Err(Stop::Left)
    }

    fn carried(&mut self, want: Want, value: Val) -> Flow<Val> {
        if want != Want::Value {
            return Ok(Val::Nil);
        }
        let (value, control) = (self.decided(value)?, self.control_mask());
        Ok(self.also_missing(value, control))
    }

    /// Ends each edge's region with its jump.
    fn agree(&mut self, label: Label, edges: &[Edge]) -> Option<Agreement> {
        edges.first()?;
        let mut slots: Vec<Slot> = edges.iter().flat_map(|edge| edge.changes.iter().map(|&(slot, _)| slot)).collect();
        slots.sort_unstable();
        slots.dedup();
        let mut passed = vec![Values::new(); edges.len()];
        let mut meet = |this: &mut Self, values: &[&Val], meeting| {
            let (plan, here) = (this.plan(values, meeting), this.b.current());
            for ((edge, value), passed) in edges.iter().zip(values).zip(&mut passed) {
                this.b.switch_to(edge.region);
                this.pass(&plan, value, passed);
            }
            this.b.switch_to(here);
            plan
        };
        let mut locals = Vec::new();
        for slot in slots {
            let before = self.locals.get(slot).clone();
            let values: Vec<&Val> = edges.iter().map(|edge| edge.value_of(slot).unwrap_or(&before)).collect();
            locals.push((slot, meet(self, &values, Meeting::Local)));
        }
        let value = meet(self, &edges.iter().map(|edge| &edge.value).collect::<Vec<_>>(), Meeting::Arms);
        for (edge, passed) in edges.iter().zip(&passed) {
            self.b.within(edge.region, |b| b.jump(label, passed));
        }
        Some(Agreement { locals, value, types: self.b.types(&passed[0]).to_vec() })
    }

    fn resume(&mut self, agreement: Option<Agreement>, results: Values) -> Flow<Val> {
        let Some(Agreement { locals, value, .. }) = agreement else { return self.unreachable() };
        let mut results = results.into_iter();
        for (slot, plan) in locals {
            let value = self.received(&plan, Some(&self.locals.name(slot)), &mut results);
            self.locals.set(slot, value);
        }
        Ok(self.received(&value, None, &mut results))
    }

    /// Ends a region whose end control never reaches.
    pub fn unreachable<T>(&mut self) -> Flow<T> {
        self.b.exit(Exit::Fail);
        Err(Stop::Left)
    }

    fn doubt(&self, slot: Slot) -> Option<Value> {
        let Val::Number(doubt) = self.locals.get(slot) else { return None };
        Some(doubt.re).filter(|&doubt| self.b.integer(doubt) != Some(0))
    }

    /// Whether a missing value has decided that this code runs.
    pub fn control_mask(&mut self) -> Option<Value> {
        let doubts: Values = self.landings.iter().filter_map(|landing| self.doubt(landing.doubt?)).collect();
        doubts.into_iter().fold(self.control, |mask, doubt| self.either(mask, Some(doubt)))
    }

    /// Whether the code here may be skipped for some cells.
    pub fn is_guarded(&self) -> bool {
        self.conditions > 0 || self.raises > 0 || self.landings.iter().any(|landing| !landing.edges.is_empty())
    }
}

impl Edge {
    fn value_of(&self, slot: Slot) -> Option<&Val> {
        self.changes.binary_search_by_key(&slot, |&(slot, _)| slot).ok().map(|position| &self.changes[position].1)
    }
}

//! One walk over a kernel that lists what each call has to settle: its checks, its accesses and its loops.

use std::sync::Arc;

use carray_jit_ir::{
    Binary, Callee, Def, Exit, FaultClass, Function, Inst, InstId, Label, Loop, Op, RegionId, Site, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ranges::{Evaluation, Guards, NodeId, Ranges, RangesBuilder};
use crate::analysis::aliasing::Touch;
use crate::analysis::cost;
use crate::analysis::facts::Facts;
use crate::analysis::linear::Linear;
use crate::passes::bounds::Subscript;

/// Something that intervals may prove for a whole call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claim {
    True(NodeId),
    InRange { subscript: NodeId, length: NodeId },
}

impl Claim {
    #[inline]
    pub fn holds(self, at: &Evaluation) -> bool {
        match self {
            Claim::True(condition) => at[condition].low > 0 || at[condition].is_empty(),
            Claim::InRange { subscript, length } => {
                at[subscript].is_empty() || (at[subscript].low >= 0 && at[subscript].high < at[length].low)
            }
        }
    }
}

/// A check of a subscript that refuses the call unless its claim holds.
pub struct Demand {
    pub claim: usize,
    /// The innermost loop around it.
    pub within: Option<usize>,
    pub subscript: Subscript,
    pub site: Option<Arc<Site>>,
}

pub struct SurveyedLoop {
    pub parent: Option<usize>,
    /// An open loop has none.
    pub bounds: Option<[NodeId; 2]>,
    /// The cycles of one pass, without the loops inside it.
    pub cycles: f64,
    pub index: Option<Arc<str>>,
    /// The index is the column of a flat subscript, `row * width + column`: that width, and the claim that the index
    /// stays within it.
    pub width: Option<(Value, usize)>,
    pub site: Option<Arc<Site>>,
}

/// The subscripts of one access to an operand, whatever the conditions around it say.
pub struct Reach {
    pub slot: usize,
    /// None where the operand's address is handed on.
    pub subscripts: Option<SmallVec<[NodeId; 2]>>,
}

#[derive(Default)]
pub struct Survey {
    pub ranges: Ranges,
    pub claims: Vec<Claim>,
    /// For a check, the claim that makes it needless. For a load or a store, those that make it speculable.
    pub claims_of: FxHashMap<InstId, SmallVec<[usize; 2]>>,
    pub demands: Vec<Demand>,
    /// Outer loops first.
    pub loops: Vec<SurveyedLoop>,
    /// Where each loop is in `loops`, which becomes its `id`.
    pub positions: FxHashMap<Label, u32>,
    /// Where a loop with each start and stop is in `loops`.
    pub by_bounds: FxHashMap<[Value; 2], usize>,
    pub reaches: Vec<Reach>,
    /// The cycles spent outside every loop.
    pub cycles: f64,
}

struct Surveyor<'f> {
    function: &'f Function,
    facts: &'f Facts,
    ranges: RangesBuilder<'f>,
    unguarded: Guards,
    claimed: FxHashMap<Claim, usize>,
    survey: Survey,
}

impl Survey {
    pub fn of(function: &Function, facts: &Facts) -> Survey {
        let mut surveyor = Surveyor {
            function,
            facts,
            ranges: RangesBuilder::new(function, facts),
            unguarded: Guards::default(),
            claimed: FxHashMap::default(),
            survey: Survey::default(),
        };
        surveyor.region(Function::BODY, None, &mut Guards::default());
        Survey { ranges: surveyor.ranges.finish(), ..surveyor.survey }
    }
}

impl Surveyor<'_> {
    fn region(&mut self, region: RegionId, within: Option<usize>, outer: &mut Guards) {
        // After `next if c`, the rest of the region knows that `c` is false.
        let mut later: Option<Guards> = None;
        for &id in self.function[region].insts.iter().filter(|&&id| self.facts.is_kept(id)) {
            let inst = &self.function[id];
            let guards = later.as_mut().unwrap_or(outer);
            *within.map_or(&mut self.survey.cycles, |position| &mut self.survey.loops[position].cycles) += match inst.op
            {
                Op::Call(Callee::Function(_) | Callee::Itself) => f64::INFINITY,
                _ => cost::cycles(self.function, inst),
            };
            match inst.op {
                Op::If { label, then, otherwise } => {
                    let leaves = |arm: RegionId| !matches!(self.function[arm].exit, Exit::Jump(to, _) if to == label);
                    let survivor = [leaves(otherwise), leaves(then)].iter().position(|&other_leaves| other_leaves);
                    let mut arms = [true, false].map(|holds| self.ranges.assuming(inst.args[0], holds, guards));
                    self.region(then, within, &mut arms[0]);
                    self.region(otherwise, within, &mut arms[1]);
                    if let Some(arm) = survivor.filter(|_| !self.facts.is_reached_early(label)) {
                        later = Some(std::mem::take(&mut arms[arm]));
                    }
                }
                Op::Block { body, .. } => self.region(body, within, guards),
                Op::Loop(header) => {
                    let bounds = header
                        .is_counted()
                        .then(|| [0, 1].map(|end| self.ranges.bound(inst.args[end], &mut self.unguarded)));
                    let index = self.index_name(&header);
                    let position = self.survey.loops.len();
                    self.survey.positions.insert(header.label, position as u32);
                    self.survey.by_bounds.extend(header.is_counted().then(|| ([inst.args[0], inst.args[1]], position)));
                    self.survey.loops.push(SurveyedLoop {
                        parent: within,
                        bounds,
                        cycles: 0.5,
                        index,
                        width: None,
                        site: inst.site.clone(),
                    });
                    self.region(header.body, Some(position), guards);
                }
                Op::Check(_) => self.check(id, inst, within, guards),
                Op::Load(_) | Op::Store(_) | Op::AddressOf => self.access(id, inst),
                _ => {}
            }
        }
    }

    /// The name of a loop's index, or of the first sum made from it, which is the index as the source counts it.
    fn index_name(&self, header: &Loop) -> Option<Arc<str>> {
        let function = self.function;
        let index = *function[header.body].params[..header.indices()].first()?;
        let sums = self.facts.insts(function, header.body).take(3).flat_map(|inst| inst.results.iter().copied());
        let mut candidates =
            std::iter::once(index).chain(sums.filter(|&sum| Linear::of(function, sum).coefficient(index) != 0));
        candidates.find_map(|value| function[value].name.clone())
    }

    fn note_width(&mut self, subscript: &Linear) -> Option<()> {
        let function = self.function;
        let is_argument = |&value: &Value| matches!(function[value].def, Def::Argument(_));
        let mut products = subscript
            .terms
            .iter()
            .filter_map(|term| function.maker(term.0).filter(|inst| inst.op == Op::Binary(Binary::Mul)));
        let width = products.find_map(|product| product.args.iter().copied().find(is_argument))?;
        let (column, header) = subscript.terms.iter().find_map(|&(column, step)| {
            let (Def::Param(body, 0), 1) = (function[column].def, step) else { return None };
            let Op::Loop(header) = function[self.facts.owner(body)?].op else { return None };
            header.is_counted().then_some((column, header))
        })?;
        let [subscript, length] = [column, width].map(|value| self.ranges.bound(value, &mut self.unguarded));
        let claim = self.claim(Claim::InRange { subscript, length });
        self.survey.loops[self.survey.positions[&header.label] as usize].width = Some((width, claim));
        Some(())
    }

    fn claim(&mut self, claim: Claim) -> usize {
        *self.claimed.entry(claim).or_insert_with(|| {
            self.survey.claims.push(claim);
            self.survey.claims.len() - 1
        })
    }

    fn check(&mut self, id: InstId, inst: &Inst, within: Option<usize>, guards: &mut Guards) {
        let Some(subscript) = Subscript::checked_by(self.function, inst) else {
            let condition = self.ranges.bound(inst.args[0], guards);
            let claim = self.claim(Claim::True(condition));
            self.survey.claims_of.insert(id, [claim].into_iter().collect());
            return;
        };
        let [position, length] = [subscript.position, subscript.length].map(|value| self.ranges.bound(value, guards));
        let claim = self.claim(Claim::InRange { subscript: position, length });
        self.survey.claims_of.insert(id, [claim].into_iter().collect());
        let refuses = matches!(&inst.op, Op::Check(fault) if fault.class == FaultClass::Refused);
        if refuses
            && !self.survey.demands.iter().rev().take(64).any(|other| (other.claim, other.within) == (claim, within))
        {
            self.survey.demands.push(Demand { claim, within, subscript, site: inst.site.clone() });
        }
    }

    fn access(&mut self, id: InstId, inst: &Inst) {
        let array = inst.args[0];
        let subscripts: Option<SmallVec<_>> = Touch::of(self.function, inst)
            .map(|touch| touch.subscripts.iter().map(|&value| self.ranges.bound(value, &mut self.unguarded)).collect());
        let claims = subscripts.iter().flatten().enumerate().map(|(axis, &subscript)| {
            let length = self.ranges.length(array, axis, &mut self.unguarded);
            self.claim(Claim::InRange { subscript, length })
        });
        let claims = claims.collect();
        if let Some(&Touch { subscripts: &[flat], stored: &[_, ..], .. }) = Touch::of(self.function, inst).as_ref() {
            self.note_width(&Linear::of(self.function, flat));
        }
        self.survey.claims_of.insert(id, claims);
        if let Def::Operand(slot) = self.function[array].def {
            self.survey.reaches.push(Reach { slot: slot as usize, subscripts });
        }
    }
}

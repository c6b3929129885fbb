//! What every pass needs to know: which values and instructions matter, and where jumps go.

use carray_jit_ir::{Callee, Def, Exit, Function, Inst, InstId, Label, LoopKind, Op, RegionId, Value};

pub struct Facts {
    live: Vec<bool>,
    kept: Vec<bool>,
    uses: Vec<u32>,
    /// The construct that holds each region.
    owners: Vec<Option<InstId>>,
    labels: Vec<LabelFacts>,
}

#[derive(Clone, Default)]
struct LabelFacts {
    construct: Option<InstId>,
    /// The regions that end in a jump to the label.
    sources: Vec<RegionId>,
    early: bool,
    /// The outer labels that are jumped to from inside the construct.
    escapes: Vec<Label>,
}

impl Facts {
    pub fn of(function: &Function) -> Facts {
        Facts::find(function, false)
    }

    /// For a function whose subscripts have no checks of their own yet, so that even an unused access can fail.
    pub fn with_accesses(function: &Function) -> Facts {
        Facts::find(function, true)
    }

    fn find(function: &Function, keeps_accesses: bool) -> Facts {
        let mut facts = Facts {
            live: vec![false; function.value_count()],
            kept: vec![false; function.inst_count()],
            uses: vec![0; function.value_count()],
            owners: vec![None; function.region_count()],
            labels: vec![LabelFacts::default(); function.label_count()],
        };
        let mut marker = Marker { function, values: Vec::new(), insts: Vec::new(), local_stores: Vec::new() };
        facts.survey(&mut marker, Function::BODY);
        if keeps_accesses {
            let is_access = |inst: &Inst| matches!(inst.op, Op::Load(_) | Op::Store(_));
            function.walk(Function::BODY, &mut |id, inst| marker.insts.extend(is_access(inst).then_some(id)));
        }
        marker.local_stores.sort_unstable();
        marker.spread(&mut facts);
        facts
    }

    pub fn is_live(&self, value: Value) -> bool {
        self.live[value.index()]
    }

    /// Whether the instruction has an effect or a live result.
    pub fn is_kept(&self, inst: InstId) -> bool {
        self.kept[inst.index()]
    }

    /// How many live instructions and jumps use the value.
    pub fn uses(&self, value: Value) -> u32 {
        self.uses[value.index()]
    }

    pub fn owner(&self, region: RegionId) -> Option<InstId> {
        self.owners[region.index()]
    }

    /// The regions that end in a jump to the label.
    pub fn sources(&self, label: Label) -> &[RegionId] {
        &self.labels[label.index()].sources
    }

    /// What each jump to the label brings for one of its receivers, and the region that it ends.
    pub fn arrivals(
        &self,
        function: &Function,
        label: Label,
        position: usize,
    ) -> impl Iterator<Item = (Value, RegionId)> {
        self.sources(label).iter().filter_map(move |&source| match &function[source].exit {
            Exit::Jump(_, values) => Some((values[position], source)),
            Exit::Fail => None,
        })
    }

    /// Whether the label is jumped to from elsewhere than the end of its construct's own regions.
    pub fn is_reached_early(&self, label: Label) -> bool {
        self.labels[label.index()].early
    }

    /// The outer labels that are jumped to from inside the label's construct.
    pub fn escapes(&self, label: Label) -> &[Label] {
        &self.labels[label.index()].escapes
    }

    /// Whether control leaves the label's construct only at the ends of its own regions.
    pub fn is_plain(&self, label: Label) -> bool {
        !self.is_reached_early(label) && self.escapes(label).is_empty()
    }

    /// The values that a jump to the label sets: a loop's carried parameters, or else the construct's results. The
    /// function's return has none.
    pub fn receivers<'f>(&self, function: &'f Function, label: Label) -> &'f [Value] {
        match self.labels[label.index()].construct.map(|id| &function[id]) {
            Some(Inst { op: Op::Loop(header), .. }) => &function[header.body].params[header.indices()..],
            Some(inst) => &inst.results,
            None => &[],
        }
    }

    /// The kept instructions of a region, without those nested in them.
    pub fn insts<'f>(&self, function: &'f Function, region: RegionId) -> impl Iterator<Item = &'f Inst> {
        function[region].insts.iter().filter(|&&id| self.is_kept(id)).map(|&id| &function[id])
    }

    /// Calls `visit` on each kept instruction in a region, however deep.
    pub fn walk<'f>(&self, function: &'f Function, region: RegionId, visit: &mut impl FnMut(&'f Inst)) {
        for inst in self.insts(function, region) {
            visit(inst);
            inst.op.regions().for_each(|inner| self.walk(function, inner, visit));
        }
    }

    /// Whether `test` holds of any kept instruction in a region, however deep.
    pub fn any(&self, function: &Function, region: RegionId, test: &impl Fn(&Inst) -> bool) -> bool {
        self.insts(function, region)
            .any(|inst| test(inst) || inst.op.regions().any(|inner| self.any(function, inner, test)))
    }

    pub fn size(&self, function: &Function, region: RegionId) -> usize {
        let mut size = 0;
        self.walk(function, region, &mut |_| size += 1);
        size
    }

    /// Notes the structure, and gives the marker everything that matters in itself.
    fn survey(&mut self, marker: &mut Marker, region: RegionId) {
        let function = marker.function;
        for &id in &function[region].insts {
            let inst = &function[id];
            if let Some(label) = inst.op.label() {
                self.labels[label.index()].construct = Some(id);
            }
            let effects = inst.op.effects();
            match &inst.op {
                Op::Store(_) if function.maker(inst.args[0]).is_some() => marker.local_stores.push((inst.args[0], id)),
                Op::Loop(header) if header.kind == LoopKind::Open => marker.insts.push(id),
                // It may never return.
                Op::Call(Callee::Function(_)) => marker.insts.push(id),
                _ if effects.writes || effects.fails || effects.ordered => marker.insts.push(id),
                _ => {}
            }
            for inner in inst.op.regions() {
                self.owners[inner.index()] = Some(id);
                self.survey(marker, inner);
            }
        }
        match &function[region].exit {
            Exit::Jump(label, values) => self.note_jump(marker, region, *label, values),
            Exit::Fail => marker.insts.extend(self.owner(region)),
        }
    }

    fn note_jump(&mut self, marker: &mut Marker, source: RegionId, target: Label, values: &[Value]) {
        self.labels[target.index()].sources.push(source);
        if target == Function::RETURN {
            marker.values.extend(values);
        }
        let mut region = source;
        while let Some(id) = self.owner(region) {
            let construct = &marker.function[id];
            let Some(label) = construct.op.label().filter(|&label| label != target) else { break };
            self.labels[target.index()].early = true;
            let escapes = &mut self.labels[label.index()].escapes;
            if escapes.contains(&target) {
                break;
            }
            escapes.push(target);
            marker.insts.push(id);
            region = construct.region;
        }
    }
}

/// Follows liveness from what matters in itself back to all that it needs.
struct Marker<'f> {
    function: &'f Function,
    values: Vec<Value>,
    insts: Vec<InstId>,
    /// A store to a local array matters only if something else uses the array.
    local_stores: Vec<(Value, InstId)>,
}

impl Marker<'_> {
    fn spread(&mut self, facts: &mut Facts) {
        loop {
            if let Some(id) = self.insts.pop() {
                if !std::mem::replace(&mut facts.kept[id.index()], true) {
                    self.keep(facts, &self.function[id]);
                }
            } else if let Some(value) = self.values.pop() {
                facts.uses[value.index()] += 1;
                if !std::mem::replace(&mut facts.live[value.index()], true) {
                    self.enliven(facts, value);
                }
            } else {
                return;
            }
        }
    }

    fn keep(&mut self, facts: &Facts, inst: &Inst) {
        self.insts.extend(facts.owner(inst.region));
        match &inst.op {
            Op::Loop(header) => self.values.extend(&inst.args[..header.bounds()]),
            _ => self.values.extend(&inst.args),
        }
    }

    fn enliven(&mut self, facts: &Facts, value: Value) {
        let function = self.function;
        match function[value].def {
            Def::Result(id, position) => {
                self.insts.push(id);
                match &function[id].op {
                    Op::Loop(header) => self.values.push(function[header.body].params[1 + position as usize]),
                    Op::If { label, .. } | Op::Block { label, .. } => {
                        self.follow_jumps(facts, *label, position as usize)
                    }
                    Op::Local(_) => {
                        let first = self.local_stores.partition_point(|&(array, _)| array < value);
                        let stores = self.local_stores[first..].iter().take_while(|&&(array, _)| array == value);
                        self.insts.extend(stores.map(|&(_, store)| store));
                    }
                    _ => {}
                }
            }
            Def::Param(body, position) => {
                let Some(inst @ Inst { op: Op::Loop(header), .. }) = facts.owner(body).map(|id| &function[id]) else {
                    return;
                };
                if let Some(carried) = (position as usize).checked_sub(header.indices()) {
                    self.values.push(inst.args[header.bounds() + carried]);
                    self.follow_jumps(facts, header.label, carried);
                }
            }
            _ => {}
        }
    }

    fn follow_jumps(&mut self, facts: &Facts, label: Label, position: usize) {
        self.values.extend(facts.arrivals(self.function, label, position).map(|arrival| arrival.0));
    }
}

//! Which values the C needs, and which are used just once where they are made, and so need no name.

use crate::{Binary, Def, Exit, Function, Inst, InstId, Label, Op, RegionId, Value, Values};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Unused,
    /// By one instruction of its own region.
    Once,
    /// As what one variable is set to, in its own region.
    Assigned,
    Often,
}

pub(super) struct Liveness {
    needs: Vec<Need>,
    kept: Vec<bool>,
    /// For each label, the variables that a jump to it sets.
    receivers: Vec<Values>,
    /// For each variable, what it is set to, and where.
    sources: Vec<Vec<(Value, RegionId)>>,
    found: Vec<Value>,
    checks_subscripts: bool,
}

/// The subscripts of a load or store that nothing is known of, each with its axis.
pub(super) fn doubtful_subscripts<'a>(function: &'a Function, inst: &'a Inst) -> impl Iterator<Item = (usize, Value)> {
    let lengths = match &inst.op {
        Op::Load(access) | Op::Store(access) if !access.speculable => {
            function.maker(inst.args[0]).map(|local| &local.args)
        }
        _ => None,
    };
    let axes = lengths.into_iter().flatten().zip(inst.args.iter().skip(1)).enumerate();
    axes.filter(|&(_, (&length, &at))| {
        function.constant(at).zip(function.constant(length)).is_none_or(|(at, length)| at >= length)
    })
    .map(|(axis, (_, &at))| (axis, at))
}

/// Whether an instruction is `variable + constant`, which reads better repeated than named.
pub(super) fn is_offset(function: &Function, inst: &Inst) -> bool {
    inst.op == Op::Binary(Binary::Add)
        && function.integer(inst.args[1]).is_some()
        && function[inst.results[0]].name.is_none()
        && function.maker(inst.args[0]).is_none()
}

impl Liveness {
    pub(super) fn of(function: &Function, checks_subscripts: bool) -> Liveness {
        let mut liveness = Liveness {
            needs: vec![Need::Unused; function.value_count()],
            kept: vec![false; function.inst_count()],
            receivers: vec![Values::new(); function.label_count()],
            sources: vec![Vec::new(); function.value_count()],
            found: Vec::new(),
            checks_subscripts,
        };
        liveness.survey(function, Function::BODY);
        while let Some(value) = liveness.found.pop() {
            for (source, region) in std::mem::take(&mut liveness.sources[value.index()]) {
                liveness.count(function, source, region, Need::Assigned);
            }
            if let Def::Result(id, position) = function[value].def {
                match function[id].op {
                    Op::Loop(header) => liveness.count_often(function[header.body].params[1 + position as usize]),
                    _ => liveness.keep(function, id),
                }
            }
        }
        liveness
    }

    pub(super) fn need(&self, value: Value) -> Need {
        self.needs[value.index()]
    }

    pub(super) fn is_used(&self, value: Value) -> bool {
        self.need(value) != Need::Unused
    }

    pub(super) fn is_kept(&self, id: InstId) -> bool {
        self.kept[id.index()]
    }

    pub(super) fn receivers(&self, label: Label) -> Values {
        self.receivers[label.index()].clone()
    }

    fn survey(&mut self, function: &Function, region: RegionId) {
        for &id in &function[region].insts {
            let inst = &function[id];
            if let Op::Loop(header) = inst.op {
                self.receivers[header.label.index()] = function[header.body].params[header.indices()..].into();
                self.assign(header.label, &inst.args[header.bounds()..], region);
            } else if let Some(label) = inst.op.label() {
                self.receivers[label.index()] = inst.results.clone();
            }
            let (effects, is_checked) = (inst.op.effects(), self.is_checked(function, inst));
            if effects.writes
                || effects.fails
                || effects.ordered
                || is_checked
                || inst.op.is_construct()
                || matches!(inst.op, Op::Call(_))
            {
                self.keep(function, id);
            }
            inst.op.regions().for_each(|inner| self.survey(function, inner));
        }
        match &function[region].exit {
            Exit::Jump(Function::RETURN, values) => {
                values.iter().for_each(|&value| self.count(function, value, region, Need::Once));
            }
            Exit::Jump(label, values) => self.assign(*label, values, region),
            Exit::Fail => {}
        }
    }

    fn is_checked(&self, function: &Function, inst: &Inst) -> bool {
        self.checks_subscripts && doubtful_subscripts(function, inst).next().is_some()
    }

    fn assign(&mut self, label: Label, values: &[Value], region: RegionId) {
        for (receiver, &value) in self.receivers[label.index()].iter().zip(values) {
            self.sources[receiver.index()].push((value, region));
        }
    }

    fn keep(&mut self, function: &Function, id: InstId) {
        if std::mem::replace(&mut self.kept[id.index()], true) {
            return;
        }
        let inst = &function[id];
        let (args, repeated) = match &inst.op {
            Op::Loop(header) => (&inst.args[..header.bounds()], 1..2),
            Op::Load(_) | Op::Store(_) => {
                let (element, rank) = function.array(inst.args[0]);
                (
                    &inst.args[..],
                    if element.is_complex() || self.is_checked(function, inst) { 0..1 + rank } else { 0..1 },
                )
            }
            Op::Check(_) | Op::Local(_) => (&inst.args[..], usize::from(inst.results.is_empty())..inst.args.len()),
            _ => (&inst.args[..], 0..0),
        };
        for (position, &arg) in args.iter().enumerate() {
            self.count(function, arg, inst.region, if repeated.contains(&position) { Need::Often } else { Need::Once });
        }
    }

    fn count_often(&mut self, value: Value) {
        if std::mem::replace(&mut self.needs[value.index()], Need::Often) == Need::Unused {
            self.found.push(value);
        }
    }

    fn count(&mut self, function: &Function, value: Value, region: RegionId, need: Need) {
        let is_first_at_home = !self.is_used(value) && function.home(value) == region;
        self.count_often(value);
        if is_first_at_home {
            self.needs[value.index()] = need;
        }
    }
}

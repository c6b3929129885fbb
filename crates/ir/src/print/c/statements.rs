//! Regions as C statements. A label's values are variables that each jump to it sets.

use rustc_hash::FxHashSet;

use super::expressions::{Binding, Expression};
use super::helpers::scalar_type;
use super::names::TEMPORARY;
use super::{Writer, quoting};
use crate::{Exit, Fault, FaultClass, Function, Inst, Label, Loop, LoopKind, Op, Piece, Reading, RegionId, Value};

impl FaultClass {
    /// The name of Ruby's exception. A `Conversion` is a `RangeError` unless its real is not finite.
    pub fn exception_name(&self) -> &str {
        match self {
            FaultClass::Runtime => "RuntimeError",
            FaultClass::ZeroDivision => "ZeroDivisionError",
            FaultClass::Index => "IndexError",
            FaultClass::Range | FaultClass::Conversion => "RangeError",
            FaultClass::FloatDomain => "FloatDomainError",
            FaultClass::Argument => "ArgumentError",
            FaultClass::MathDomain => "Math::DomainError",
            FaultClass::Type => "TypeError",
            FaultClass::NoMemory => "NoMemoryError",
            FaultClass::Refused => "CArray::JIT::Unsupported",
            FaultClass::Named(name) => name,
        }
    }
}

impl Writer<'_> {
    /// `own` is the label that control reaches by running off the region's end.
    pub(super) fn region(&mut self, region: RegionId, own: Label) {
        let function = self.function;
        for &id in &function[region].insts {
            let is_last = function[region].insts.last() == Some(&id);
            let is_block_end = is_last && !function[region].is_loop_body && own != Function::RETURN;
            if self.liveness.is_kept(id) {
                self.statement(&function[id], is_block_end.then_some(own));
            }
        }
        match &function[region].exit {
            Exit::Jump(Function::RETURN, values) => self.leave(values),
            Exit::Jump(label, values) => self.jump(*label, values, own),
            Exit::Fail if region == Function::BODY => self.line("__builtin_unreachable();"),
            Exit::Fail => {}
        }
    }

    /// `after` is the label whose region ends with this instruction.
    fn statement(&mut self, inst: &Inst, after: Option<Label>) {
        match &inst.op {
            &Op::Local(element) => self.local(inst, element),
            Op::Dim(_) | Op::AddressOf => self.measure(inst),
            Op::Load(_) | Op::Store(_) => self.access(inst),
            &Op::Read(address) => {
                let scalar = self.function.scalar(inst.results[0]);
                self.define(inst, inst.results[0], |writer| writer.pointed_at(scalar, address, &inst.args).loaded());
            }
            &Op::Write(address) => {
                let place = self.pointed_at(self.function.scalar(inst.args[0]), address, &inst.args[1..]);
                let value = self.get(inst.args[0]);
                self.settle_loads();
                self.line(format!("{} = {};", place.text, value.text));
            }
            Op::Check(fault) => self.check(fault, inst.args[0], &inst.args[1..]),
            Op::Print(print) => {
                let message = self.formatted(&print.pieces, &print.directives, &inst.args);
                let call = self.call_helper("dprintf", ["1", &message]);
                self.line(call.text + ";");
            }
            Op::Libm(_) | Op::Call(_) | Op::CallForeign(_) => self.call(inst),
            &Op::If { label, then, otherwise } => self.branch(inst, label, [then, otherwise]),
            &Op::Block { label, body } => {
                self.begin_construct(&inst.results);
                self.region(body, label);
                self.place(label);
            }
            Op::Loop(header) => self.repeat(inst, header, after),
            _ => inst.results.iter().for_each(|&result| self.define(inst, result, |writer| writer.arithmetic(inst))),
        }
    }

    fn begin_construct(&mut self, results: &[Value]) {
        self.settle_loads();
        for &result in results {
            self.variable(result, "0");
        }
    }

    fn variable(&mut self, value: Value, initial: &str) {
        if self.liveness.is_used(value) {
            let name = self.name(value, TEMPORARY);
            self.line(format!("{} {name} = {initial};", scalar_type(self.function.scalar(value))));
        }
    }

    /// The text of a region, one level further in.
    fn inner(&mut self, region: RegionId, own: Label) -> String {
        let outer = std::mem::take(&mut self.text);
        self.depth += 1;
        self.region(region, own);
        self.depth -= 1;
        std::mem::replace(&mut self.text, outer)
    }

    fn place(&mut self, label: Label) {
        if self.jumped_to[label.index()] {
            self.line(format!("{label}:;"));
        }
    }

    fn branch(&mut self, inst: &Inst, label: Label, arms: [RegionId; 2]) {
        let mut condition = self.get(inst.args[0]);
        self.begin_construct(&inst.results);
        let [mut then, mut otherwise] = arms.map(|arm| self.inner(arm, label));
        if then.is_empty() {
            (condition, then, otherwise) = (condition.negated(), otherwise, then);
        }
        self.line(format!("if ({}) {{", condition.text));
        self.text += &then;
        if !otherwise.is_empty() {
            self.line("} else {");
            self.text += &otherwise;
        }
        self.line("}");
        self.place(label);
    }

    fn repeat(&mut self, inst: &Inst, header: &Loop, after: Option<Label>) {
        let parameters = &self.function[header.body].params;
        let (bounds, carried) = (&inst.args[..header.bounds()], &parameters[header.indices()..]);
        let bounds: Vec<_> = bounds.iter().map(|&bound| self.get(bound)).collect();
        for (&variable, initial) in self.assignments(carried, &inst.args[header.bounds()..]) {
            self.variable(variable, &initial);
        }
        self.settle_loads();
        for (result, variable) in inst.results.iter().zip(carried) {
            self.expressions[result.index()] = self.expressions[variable.index()].clone();
        }
        if let LoopKind::Counted { step } = header.kind {
            let (index, start, stop) = (self.name(parameters[0], "pass"), &bounds[0].text, bounds[1].at(Binding::Sum));
            let advance = if step == 1 { "++".into() } else { format!(" += {step}") };
            self.line(format!("for (int64_t {index} = {start}; {index} < {stop}; {index}{advance}) {{"));
        } else {
            self.line("for (;;) {");
        }
        let exit = &self.function[inst.region].exit;
        let only_leaves = |label: &Label| *exit == Exit::Fail || *exit == Exit::Jump(*label, Default::default());
        self.loops.push((header.label, after.filter(only_leaves)));
        self.depth += 1;
        self.region(header.body, header.label);
        self.place(header.label);
        self.depth -= 1;
        self.loops.pop();
        self.line("}");
    }

    /// The variables that are used, each with the text of its new value.
    fn assignments<'v>(&mut self, variables: &'v [Value], values: &[Value]) -> Vec<(&'v Value, String)> {
        let changes = |&(&variable, &value): &(&Value, &Value)| variable != value && self.liveness.is_used(variable);
        let changed: Vec<_> = variables.iter().zip(values).filter(changes).collect();
        changed.into_iter().map(|(variable, &value)| (variable, self.get(value).text)).collect()
    }

    fn jump(&mut self, label: Label, values: &[Value], own: Label) {
        self.assign_together(&self.liveness.receivers(label), values);
        match self.loops.last() {
            _ if label == own => {}
            Some(&(next_pass, _)) if next_pass == label => self.line("continue;"),
            Some(&(_, after)) if after == Some(label) => self.line("break;"),
            _ => {
                self.jumped_to[label.index()] = true;
                self.line(format!("goto {label};"));
            }
        }
    }

    /// A value that mentions a variable set before it is computed first.
    fn assign_together(&mut self, variables: &[Value], values: &[Value]) {
        let (mut set, mut lines) = (FxHashSet::default(), Vec::new());
        for (&variable, mut text) in self.assignments(variables, values) {
            let name = self.get(variable).text;
            if text
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .any(|word| set.contains(word))
            {
                let next = self.names.fresh(&format!("next_{name}"));
                self.line(format!("const {} {next} = {text};", scalar_type(self.function.scalar(variable))));
                text = next;
            }
            lines.push(format!("{name} = {text};"));
            set.insert(name);
        }
        lines.into_iter().for_each(|line| self.line(line));
    }

    fn check(&mut self, fault: &Fault, condition: Value, values: &[Value]) {
        let violated = self.function.constant(condition).is_none().then(|| self.get(condition).negated().text);
        let directive = |reading| match reading {
            Reading::Signed | Reading::Boolean => "%lld".into(),
            Reading::Unsigned => "%llu".into(),
            Reading::Real => "%.17g".into(),
        };
        let message = self.formatted(&fault.message, &fault.readings().map(directive).collect::<Vec<_>>(), values);
        let exception = |class: &FaultClass| quoting::string(class.exception_name().as_bytes());
        let exception = match (&fault.class, values.first()) {
            (FaultClass::Conversion, Some(&real)) => {
                let [finite, other] = [FaultClass::Range, FaultClass::FloatDomain].each_ref().map(exception);
                format!("__builtin_isfinite({}) ? {finite} : {other}", self.get(real).text)
            }
            (class, _) => exception(class),
        };
        self.raise_if(violated, &exception, &message);
    }

    /// `message` is a format and its arguments. With no condition it always fails.
    pub(super) fn fail_if(&mut self, condition: Option<String>, class: &FaultClass, message: &str) {
        self.raise_if(condition, &quoting::string(class.exception_name().as_bytes()), message);
    }

    fn raise_if(&mut self, condition: Option<String>, exception: &str, message: &str) {
        let indent = if condition.is_some() { "  " } else { "" };
        if let Some(condition) = condition {
            self.line(format!("if ({condition})"));
        }
        let call = self.call_helper("fail", ["fault", exception, message]);
        self.line(format!("{indent}return {};", call.text));
    }

    /// A `printf` format and its arguments.
    fn formatted(&mut self, pieces: &[Piece], directives: &[String], values: &[Value]) -> String {
        let (mut format, mut arguments) = (Vec::new(), Vec::new());
        let mut values = directives.iter().zip(values);
        for piece in pieces {
            match piece {
                Piece::Text(bytes) => bytes.iter().for_each(|&byte| match byte {
                    // A NUL would end the format.
                    0 => {
                        format.extend(b"%c");
                        arguments.push(Expression::atom("0"));
                    }
                    b'%' => format.extend(b"%%"),
                    _ => format.push(byte),
                }),
                Piece::Value(reading) => {
                    let Some((directive, &value)) = values.next() else { continue };
                    format.extend(directive.bytes());
                    let value = self.get(value);
                    arguments.push(if *reading == Reading::Real { value } else { value.cast("long long") });
                }
            }
        }
        arguments.iter().fold(quoting::string(&format), |text, argument| format!("{text}, {}", argument.text))
    }
}

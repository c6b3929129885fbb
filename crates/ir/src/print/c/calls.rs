//! C functions: the static ones, calls, and the one that a file exports.

use std::sync::Arc;

use super::arrays::is_allocated;
use super::expressions::Expression;
use super::helpers::{element_type, scalar_type};
use super::liveness::doubtful_subscripts;
use super::names::TEMPORARY;
use super::{File, Routine, Writer};
use crate::prototype::{CType, Prototype};
use crate::{Builder, Callee, Def, Element, Function, Inst, Op, Signature, Value, Values};

impl File {
    pub(super) fn kernel(&mut self, function: &Function, symbol: &str) {
        if holds(function, |inst| inst.op == Op::Call(Callee::Itself)) {
            return self.kernel(&caller_of(function), symbol);
        }
        self.define_callees(function);
        self.helpers.require("carray_jit_fault");
        let mut writer = Writer::new(self, function, None);
        let macros = writer.unpack_frame();
        for (position, &scalar) in function.results.iter().enumerate() {
            let cell = writer.file.helpers.cell(Element::storing(scalar));
            writer.line(format!("results[{position}] = 0;"));
            writer.outputs.push(format!("*({cell} *)&results[{position}]"));
        }
        let gap = if macros.is_empty() { "" } else { "\n" };
        writer.finish(&format!(
            "{macros}{gap}int {symbol}(const uint64_t *frame, uint64_t *results, carray_jit_fault *fault)"
        ));
    }

    pub(super) fn written_function(&mut self, function: &Function, symbol: &str, prototype: &Prototype) {
        let fault = format!("{symbol}_fault");
        self.names.reserve(&fault);
        let Routine { name: body, has_status } = self.routine(function, "body");
        let mut names = self.names.clone();
        let (mut declared, mut passed) = (Vec::new(), Vec::new());
        for parameter in &prototype.parameters {
            let name = names.fresh(parameter.name.as_deref().unwrap_or("x"));
            declared.push(declaration(&parameter.ty, &name));
            passed.extend(match parameter.ty.passed_as() {
                _ if parameter.ty.is_pointer => vec![format!("(intptr_t){name}")],
                Some(element) if element.is_complex() => vec![format!("__real__ {name}"), format!("__imag__ {name}")],
                _ => vec![name],
            });
        }
        let results: Vec<_> = function.results.iter().map(|_| names.fresh("result")).collect();
        let lines = match &results[..] {
            [] | [_] if !has_status => format!("  {}{body}({});\n", "return ".repeat(results.len()), passed.join(", ")),
            _ => {
                self.text += &format!("\n_Thread_local carray_jit_fault {fault};\n");
                passed.insert(0, format!("&{fault}"));
                File::through_addresses(function, &body, &passed, &results)
            }
        };
        let parameters = if declared.is_empty() { "void".into() } else { declared.join(", ") };
        self.text += &format!("\n{}({parameters})\n{{\n{lines}}}\n", declaration(&prototype.result, symbol));
    }

    /// The statements that call a routine with a status, and return what it left in `results`.
    fn through_addresses(function: &Function, body: &str, passed: &[String], results: &[String]) -> String {
        let declare = |(&scalar, name)| format!("  {} {name} = 0;\n", scalar_type(scalar));
        let declarations: String = function.results.iter().zip(results).map(declare).collect();
        let addresses: String = results.iter().map(|name| format!(", &{name}")).collect();
        let answer = match results {
            [] => String::new(),
            [real, imaginary] => format!("  return __builtin_complex({real}, {imaginary});\n"),
            _ => format!("  return {};\n", results[0]),
        };
        format!("{declarations}  {body}({}{addresses});\n{answer}", passed.join(", "))
    }

    fn define_callees(&mut self, function: &Function) {
        function.walk(Function::BODY, &mut |_, inst| {
            if let Op::Call(Callee::Function(callee)) = &inst.op
                && !self.routines.contains_key(&Arc::as_ptr(callee))
            {
                self.routine(callee, &format!("{}_body", callee.name));
            }
        });
    }

    /// Defines a static function, after those that it calls.
    fn routine(&mut self, function: &Function, wanted: &str) -> Routine {
        self.define_callees(function);
        let can_fail = holds(function, |inst| match &inst.op {
            Op::Check(_) => true,
            Op::Call(Callee::Function(callee)) => self.routines[&Arc::as_ptr(callee)].has_status,
            _ => is_allocated(function, inst) || doubtful_subscripts(function, inst).next().is_some(),
        });
        let routine = Routine { name: self.names.fresh(wanted), has_status: can_fail || function.results.len() > 1 };
        self.routines.insert(function, routine.clone());
        let mut writer = Writer::new(self, function, Some(routine.clone()));
        let heading = writer.heading(&routine);
        writer.finish(&heading);
        routine
    }
}

fn holds(function: &Function, test: impl Fn(&Inst) -> bool) -> bool {
    let mut found = false;
    function.walk(Function::BODY, &mut |_, inst| found |= test(inst));
    found
}

/// A kernel that only calls `function`.
fn caller_of(function: &Function) -> Function {
    let mut b = Builder::new(function.name.clone());
    let arguments: Values = function.arguments.iter().map(|&scalar| b.add_argument(scalar)).collect();
    let results = b.call(Callee::Function(Arc::new(function.clone())), &arguments, &function.results);
    b.jump(Function::RETURN, &results);
    b.finish(&function.results)
}

/// As the prototype has it, but for the words that need a header of their own.
fn declaration(ty: &CType, name: &str) -> String {
    let spelling = ty.spelling.replace("complex", "_Complex").replace("ssize_t", "ptrdiff_t");
    CType { spelling, ..ty.clone() }.declare(name)
}

impl Writer<'_> {
    fn heading(&mut self, routine: &Routine) -> String {
        let function = self.function;
        let mut names = vec![String::new(); function.arguments.len()];
        for value in function.values() {
            if let Def::Argument(position) = function[value].def {
                names[position as usize] = self.name(value, "x");
            }
        }
        let declare = |(&scalar, name)| format!("{} {name}", scalar_type(scalar));
        let mut parameters: Vec<_> = function.arguments.iter().zip(names).map(declare).collect();
        let mut result = function.results.first().map_or("void", |&scalar| scalar_type(scalar));
        if routine.has_status {
            parameters.insert(0, format!("{} *fault", self.helper("carray_jit_fault")));
            for &scalar in &function.results {
                let output = format!("*{}", self.names.fresh("result"));
                parameters.push(format!("{} {output}", scalar_type(scalar)));
                self.outputs.push(output);
            }
            result = "int";
        }
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        format!("static {result} {}({parameters})", routine.name)
    }

    /// Returns from the function.
    pub(super) fn leave(&mut self, values: &[Value]) {
        let texts = self.texts(values);
        if self.routine.as_ref().is_some_and(|routine| !routine.has_status) {
            return self.line(format!("return{}{};", " ".repeat(texts.len()), texts.concat()));
        }
        for (output, text) in self.outputs.clone().into_iter().zip(texts) {
            self.line(format!("{output} = {text};"));
        }
        self.line("return 0;");
    }

    pub(super) fn call(&mut self, inst: &Inst) {
        match &inst.op {
            Op::Libm(libm) => {
                let name = self.file.helpers.libm(*libm);
                self.call_c(inst, &libm.signature(), &inst.args, |_| name);
            }
            Op::CallForeign(signature) => self.call_c(inst, signature, &inst.args[1..], |writer| {
                let types: Vec<_> = signature.parameters.iter().map(|&element| element_type(element)).collect();
                let parameters = if types.is_empty() { "void".into() } else { types.join(", ") };
                let pointer = format!("{} (*)({parameters})", signature.result.map_or("void", element_type));
                format!("({})", writer.get(inst.args[0]).cast("intptr_t").cast(&pointer).text)
            }),
            Op::Call(Callee::Function(callee)) => {
                self.call_routine(inst, self.file.routines[&Arc::as_ptr(callee)].clone())
            }
            _ => self.routine.clone().into_iter().for_each(|itself| self.call_routine(inst, itself)),
        }
    }

    fn call_c(
        &mut self,
        inst: &Inst,
        signature: &Signature,
        mut parts: &[Value],
        callee: impl FnOnce(&mut Self) -> String,
    ) {
        let call = |writer: &mut Self| {
            let mut argument = |element: &Element| {
                let own = parts.split_off(..element.parts()).unwrap_or_default();
                writer.joined(*element, own)
            };
            let arguments = signature.parameters.iter().map(&mut argument).collect::<Vec<_>>().join(", ");
            Expression::atom(format!("{}({arguments})", callee(writer)))
        };
        match (signature.result, &inst.results[..]) {
            (Some(element), &[result]) if signature.pure && !element.is_unsigned() => self.define(inst, result, call),
            (element, results) => {
                let call = call(self).text;
                self.settle_loads();
                self.declare_parts(element.unwrap_or(Element::I32), results, &call);
            }
        }
    }

    fn call_routine(&mut self, inst: &Inst, Routine { name, has_status }: Routine) {
        let mut arguments = self.texts(&inst.args);
        self.settle_loads();
        if !has_status {
            return self.declare_parts(Element::I32, &inst.results, &format!("{name}({})", arguments.join(", ")));
        }
        arguments.insert(0, "fault".into());
        for &result in &inst.results {
            let variable = self.name(result, TEMPORARY);
            self.line(format!("{} {variable};", scalar_type(self.function.scalar(result))));
            arguments.push(format!("&{variable}"));
        }
        self.line(format!("if ({name}({})) return 1;", arguments.join(", ")));
    }
}

//! Arrays in C: an operand is a macro that names a cell, `x(i, j)`, and a local array is a C array.

use super::Writer;
use super::expressions::{Binding, Expression};
use super::helpers::{element_type, scalar_type};
use super::liveness::doubtful_subscripts;
use crate::{Address, Def, Element, FaultClass, Function, Inst, Op, Scalar, Value, abi};

const LARGEST_ON_STACK: i64 = 1 << 16;

/// Whether a local array is too large for the stack, or its size is not known.
pub(super) fn is_allocated(function: &Function, local: &Inst) -> bool {
    let Op::Local(element) = local.op else { return false };
    let bytes = local
        .args
        .iter()
        .try_fold(element.bytes() as i64, |bytes, &length| bytes.checked_mul(function.integer(length)?));
    bytes.is_none_or(|bytes| !(1..=LARGEST_ON_STACK).contains(&bytes))
}

impl Writer<'_> {
    /// Names the scalars and operands of a kernel's frame. Answers the macros of the operands.
    pub(super) fn unpack_frame(&mut self) -> String {
        let (function, mut macros) = (self.function, String::new());
        let slots = abi::frame_slots(function);
        for value in function.values().filter(|&value| self.liveness.is_used(value)).collect::<Vec<_>>() {
            match function[value].def {
                Def::Argument(position) => {
                    let (scalar, word) = (function.scalar(value), format!("frame[{position}]"));
                    let text = match scalar {
                        Scalar::Bool => format!("{word} & 1"),
                        Scalar::F32 => self.call_helper("BITS", ["float", "uint32_t", &word]).text,
                        Scalar::F64 => self.call_helper("BITS", ["double", "uint64_t", &word]).text,
                        _ => word,
                    };
                    let name = self.name(value, "argument");
                    self.line(format!("const {} {name} = {text};", scalar_type(scalar)));
                }
                Def::Operand(slot) => macros += &self.operand_macro(value, slot as usize, slots[slot as usize]),
                _ => {}
            }
        }
        macros
    }

    fn operand_macro(&mut self, array: Value, slot: usize, first_word: usize) -> String {
        let operand = &self.function.operands[slot];
        let (name, rank) = (self.names.fresh(&operand.name), usize::from(operand.rank));
        let subscripts: Vec<_> = (0..rank).map(|axis| format!("i{axis}")).collect();
        let stride = |axis| format!(" + (i{axis}) * (int64_t)frame[{}]", first_word + 1 + rank + axis);
        let (cell, offset) = (self.file.helpers.cell(operand.element), (0..rank).map(stride).collect::<String>());
        self.expressions[array.index()] = Some(Expression::atom(&name));
        format!("#define {name}({}) (*({cell} *)((char *)frame[{first_word}]{offset}))\n", subscripts.join(", "))
    }

    pub(super) fn local(&mut self, inst: &Inst, element: Element) {
        let ty = if element.is_complex() { self.file.helpers.cell(element) } else { element_type(element).into() };
        let (name, lengths) = (self.name(inst.results[0], "cells"), self.texts(&inst.args));
        if !is_allocated(self.function, inst) {
            let axes: String = lengths.iter().map(|length| format!("[{length}]")).collect();
            return self.line(format!("{ty} {name}{axes} = {{{}}};", if axes.is_empty() { "0" } else { "" }));
        }
        self.declarations += &format!("  {ty} *{name} __attribute__((cleanup(release))) = NULL;\n");
        let cells: String =
            inst.args.iter().map(|&length| format!(" * {}", self.get(length).at(Binding::Prefix))).collect();
        let memory = self.call_helper("reserve", [&name, &format!("(double)sizeof *{name}{cells}")]).text;
        self.fail_if(Some(format!("!({name} = {memory})")), &FaultClass::NoMemory, "\"no memory for a local array\"");
    }

    pub(super) fn measure(&mut self, inst: &Inst) {
        let (function, array) = (self.function, inst.args[0]);
        let rank = function.array(array).1;
        let text = match (&inst.op, function[array].def, function.maker(array)) {
            (&Op::Dim(axis), Def::Operand(slot), _) => {
                let name = format!("{}_length{axis}", function.operands[slot as usize].name);
                let name = self.name(inst.results[0], &name);
                let word = abi::frame_slots(function)[slot as usize] + 1 + usize::from(axis);
                return self.line(format!("const int64_t {name} = frame[{word}];"));
            }
            (&Op::Dim(axis), _, Some(local)) => self.get(local.args[usize::from(axis)]).text,
            _ => format!("(intptr_t)&{}", self.cell(array, &vec![Expression::atom("0"); rank])),
        };
        self.declare(inst.results[0], &text);
    }

    /// A load or a store.
    pub(super) fn access(&mut self, inst: &Inst) {
        let (array, function) = (inst.args[0], self.function);
        let (element, rank) = function.array(array);
        if self.routine.is_some() {
            doubtful_subscripts(function, inst)
                .for_each(|(axis, subscript)| self.check_subscript(array, axis, subscript));
        }
        let subscripts: Vec<_> = inst.args[1..=rank].iter().map(|&subscript| self.get(subscript)).collect();
        let cell = self.cell(array, &subscripts);
        let members: &[&str] = if element.is_complex() { &[".re", ".im"] } else { &[""] };
        for (&result, member) in inst.results.iter().zip(members) {
            let part = Expression::atom(format!("{cell}{member}"));
            let part = if element.is_unsigned() { part.cast(scalar_type(element.scalar())) } else { part };
            self.define(inst, result, |_| part.loaded());
        }
        if matches!(inst.op, Op::Store(_)) {
            let parts = self.texts(&inst.args[1 + rank..]).join(", ");
            let value = if element.is_complex() {
                format!("({}){{ {parts} }}", self.file.helpers.cell(element))
            } else {
                parts
            };
            self.settle_loads();
            self.line(format!("{cell} = {value};"));
        }
    }

    /// The memory at an address, as a value of a type.
    pub(super) fn pointed_at(&mut self, scalar: Scalar, address: Address, place: &[Value]) -> Expression {
        let cell = self.file.helpers.cell(Element::storing(scalar));
        let base = self.get(place[0]).cast("intptr_t").text;
        let index = place.get(1).map(|&index| self.get(index));
        let offset = if address.offset == 0 { String::new() } else { format!(" + {}", address.offset) };
        Expression::atom(match index {
            Some(index) if u32::from(address.scale) == scalar.bytes() => {
                format!("(({cell} *)({base}{offset}))[{}]", index.text)
            }
            Some(index) => {
                format!("(*({cell} *)({base} + {} * INT64_C({}){offset}))", index.at(Binding::Product), address.scale)
            }
            None => format!("(*({cell} *)({base}{offset}))"),
        })
    }

    fn check_subscript(&mut self, array: Value, axis: usize, subscript: Value) {
        let Some(local) = self.function.maker(array) else { return };
        let [at, length] = [subscript, local.args[axis]].map(|value| self.get(value));
        let outside = format!("{} >= {}", at.cast("uint64_t").text, length.cast("uint64_t").text);
        let message = format!("\"index %lld is outside a local array\", {}", at.cast("long long").text);
        self.fail_if(Some(outside), &FaultClass::Index, &message);
    }

    fn cell(&mut self, array: Value, subscripts: &[Expression]) -> String {
        let name = self.get(array).text;
        let texts = || subscripts.iter().map(|subscript| subscript.text.as_str());
        match self.function.maker(array) {
            None => format!("{name}({})", texts().collect::<Vec<_>>().join(", ")),
            Some(local) if is_allocated(self.function, local) => {
                let mut flat = subscripts[0].text.clone();
                for (subscript, &length) in subscripts.iter().zip(&local.args).skip(1) {
                    flat = format!(
                        "({flat}) * {} + {}",
                        self.get(length).at(Binding::Prefix),
                        subscript.at(Binding::Product)
                    );
                }
                format!("{name}[{flat}]")
            }
            Some(_) => texts().fold(name, |cell, subscript| format!("{cell}[{subscript}]")),
        }
    }
}

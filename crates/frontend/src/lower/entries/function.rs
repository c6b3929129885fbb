//! `jit_function` and `jit_call`: the block as the body of a C function.

use carray_jit_ir::prototype::{Parameter, Prototype};
use carray_jit_ir::{Function, Values};

use crate::Entry;
use crate::lower::functions::scalars;
use crate::lower::number::widest;
use crate::lower::value::{Array, Storage, Val};
use crate::lower::{Flow, Lower, Want};
use crate::syntax::{Code, Kind};

impl Lower<'_, '_> {
    pub(super) fn function(&mut self, code: &Code, prototype: &Prototype) -> Flow<()> {
        let is_call = matches!(self.entry, Entry::Call(_));
        let count = if is_call { 0 } else { prototype.parameters.len() };
        let what = if is_call { "since its prototype names them" } else { "as its prototype does" };
        self.expect_parameters(code, count, what, false)?;
        if prototype.result.is_pointer {
            return self.refuse("a written function cannot return a pointer; write through a pointer parameter");
        }
        if matches!(&code.body.kind, Kind::Sequence(statements) if statements.is_empty()) {
            return self.refuse("the function's block is empty");
        }
        if let Some(name) = &prototype.name {
            let slot = self.own_name(name.as_str().into(), Val::Itself);
            self.locals.fix(slot, "the function's own name");
        }
        let mut values = Vec::new();
        for (position, parameter) in prototype.parameters.iter().enumerate() {
            let Some(name) = self.parameter_name(code, position).or(parameter.name.clone()) else {
                return self.refuse("each parameter of a `jit_call` needs a name, which is that of a local");
            };
            values.push(self.parameter(parameter, &name));
            if is_call {
                let slot = self.own_name(name.as_str().into(), values.remove(0));
                self.locals.fix(slot, "a parameter of `jit_call`");
            }
        }
        self.setting.results = scalars(&prototype.result);
        let want = if prototype.result.element.is_some() { Want::Value } else { Want::Effect };
        let value = self.landing_if(code.does.jumps.back, want, |this, back| {
            this.context.jumps.back = back;
            this.cell_work(code, values, want)
        })?;
        let result = prototype.result.element.map(|element| self.for_cell(value, element, true)).transpose()?;
        self.b.jump(Function::RETURN, &result.map(|result| result.parts()).unwrap_or_default());
        Ok(())
    }

    fn parameter(&mut self, parameter: &Parameter, name: &str) -> Val {
        let ty = &parameter.ty;
        let parts: Values = scalars(ty).into_iter().map(|scalar| self.b.add_argument(scalar)).collect();
        for (&part, suffix) in parts.iter().zip(if parts.len() == 1 { ["", ""] } else { ["_re", "_im"] }) {
            self.b.set_name(part, format!("{name}{suffix}"));
        }
        match ty.element {
            Some(element) if !ty.is_pointer => self.cell_number(&parts, element, widest(element)).into(),
            element => {
                let storage = Storage::Pointer { address: parts[0], element, constant: ty.is_const, length: ty.length };
                Val::Array(Array::new(name, storage, 1))
            }
        }
    }
}

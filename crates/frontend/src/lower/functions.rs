//! Calls of C functions, written and borrowed.

use carray_jit_ir::prototype::{CType, Prototype};
use carray_jit_ir::{Callee, Element, Fault, FaultClass, Operand, Piece, Reading, Scalar, Value, Values};

use super::number::{Number, widest};
use super::paths::Condition;
use super::value::{Array, Storage, Val};
use super::walks::Touch;
use super::{Flow, Lower, Want};
use crate::{Answer, Argument, ArrayId, Implementation, Question, Ref, Supply};

enum Reached {
    Written(Callee),
    Borrowed { address: Value, pure: bool },
}

/// The types of the values that carry a parameter or a result.
pub fn scalars(ty: &CType) -> Vec<Scalar> {
    ty.passed_as().map(|element| vec![element.scalar(); element.parts()]).unwrap_or_default()
}

impl Lower<'_, '_> {
    pub fn call_function(&mut self, function: &Val, arguments: Vec<Val>, want: Want) -> Flow<Val> {
        let (prototype, reached) = self.reached(function)?;
        if arguments.len() != prototype.parameters.len() {
            return self.wrong_count(&prototype.to_string(), prototype.parameters.len(), arguments.len());
        }
        let result = prototype.result.element.filter(|_| want == Want::Value && !prototype.result.is_pointer);
        if result.is_none() && want == Want::Value {
            let what = if prototype.result.is_pointer { "a pointer, which no cell can hold" } else { "void" };
            return self
                .refuse(format!("`{prototype}` returns {what}, so its call has no value; write it as a statement"));
        }
        let (mut values, mut missing) = (Values::new(), None);
        for (parameter, argument) in prototype.parameters.iter().zip(arguments) {
            let number = match parameter.ty.element {
                Some(element) if !parameter.ty.is_pointer => self.for_cell(argument, element, false)?,
                _ => Number::integer(self.pointer_argument(argument, &parameter.ty)?),
            };
            values.extend(number.parts());
            missing = self.either(missing, number.missing);
        }
        let can_fail = match &reached {
            Reached::Written(Callee::Function(callee)) => callee.effects().fails,
            _ => false,
        };
        let excuse = self.excuse(missing).filter(|_| can_fail || want != Want::Value);
        let skipped = Condition::from(excuse.unwrap_or(self.b.boolean(false)));
        let acts = prototype.parameters.iter().any(|parameter| parameter.ty.is_pointer);
        self.touch(Touch::Memory, acts);
        self.touch(Touch::World, matches!(reached, Reached::Borrowed { pure: false, .. }));
        (self.work, self.is_useful) = (self.work + 1, true);
        let value = self.branch(skipped, |this, skipped| {
            let parts = (!skipped).then(|| this.emit_call(&prototype, &reached, &values));
            Ok(match (result, parts) {
                (Some(element), Some(parts)) => this.cell_number(&parts, element, widest(element)).into(),
                (Some(element), None) => this.zero(widest(element)).into(),
                (None, _) => Val::Nil,
            })
        })?;
        Ok(self.also_missing(value, excuse.or(missing)))
    }

    fn emit_call(&mut self, prototype: &Prototype, reached: &Reached, values: &[Value]) -> Values {
        match *reached {
            Reached::Written(ref callee) => self.b.call(callee.clone(), values, &scalars(&prototype.result)),
            Reached::Borrowed { address, pure } => self.b.call_foreign(prototype.signature(pure), address, values),
        }
    }

    fn reached(&mut self, function: &Val) -> Flow<(std::sync::Arc<Prototype>, Reached)> {
        let found = match (function, self.entry.prototype()) {
            (Val::Itself, Some(prototype)) => return Ok((prototype.clone(), Reached::Written(Callee::Itself))),
            (&Val::Found(found, _), _) => self.world.host.function(found).map(|function| (found, function)),
            _ => None,
        };
        let Some((found, function)) = found else { return self.not_a(function, "C function") };
        let reached = match function.implementation {
            Implementation::Written(body) => Reached::Written(Callee::Function(body)),
            Implementation::Borrowed { pure } => Reached::Borrowed { address: self.address(found)?, pure },
        };
        Ok((function.prototype, reached))
    }

    fn address(&mut self, function: Ref) -> Flow<Value> {
        if self.entry.prototype().is_none() {
            return Ok(self.argument(Argument::Address(function), Scalar::I64, |this| this.world.name(function)));
        }
        match self.world.ask(Question::Address(function)).1 {
            Answer::Bits([address, _]) => Ok(self.b.bits(Scalar::I64, address)),
            _ => self.refuse(format!("`{}` has no address", self.world.name(function))),
        }
    }

    /// The address for a pointer parameter, once what its declaration promises has been checked.
    fn pointer_argument(&mut self, argument: Val, ty: &CType) -> Flow<Value> {
        let array = match argument {
            Val::Nil => return Ok(self.b.i64(0)),
            Val::Array(array) => array,
            other => return self.not_a(&other, &format!("whole array for `{ty}`")),
        };
        let (element, masked) = match array.storage {
            Storage::Shared { element, masked, .. } => (Some(element), masked),
            Storage::Local { element, mask, .. } => (Some(element), mask.is_some()),
            Storage::Pointer { element, .. } => (element, false),
            _ => return self.refuse(format!("`{ty}` takes a CArray; make one with `CArray.double(n)` or the like")),
        };
        if let Some(wanted) = ty.element.filter(|&wanted| element != Some(wanted)) {
            let held = element.map_or("void", Element::name);
            return self.refuse(format!(
                "`{ty}` takes an array of {}, and `{}` is of {held}",
                wanted.name(),
                array.name
            ));
        }
        if masked {
            let advice = "a C function has no mask to consult; pass `strip_mask(value)` of an array";
            return self.refuse(format!("`{}` carries a mask, and {advice}", array.name));
        }
        self.array_address(&array, ty)
    }

    fn array_address(&mut self, array: &Array, ty: &CType) -> Flow<Value> {
        let too_short =
            format!("`{}` has too few cells for `{ty}`, which takes {}", array.name, ty.length.unwrap_or(0));
        let holds = |length: Option<u64>| ty.length.is_none_or(|least| length.is_some_and(|length| length >= least));
        match array.storage {
            Storage::Pointer { constant: true, .. } if !ty.is_const => {
                self.refuse(format!("`{}` is const, and `{ty}` may be written through", array.name))
            }
            Storage::Pointer { address, length, .. } if length.is_none() || holds(length) => Ok(address),
            Storage::Local { cells, .. } => {
                let size = self.size(array)?;
                if !holds(self.b.integer(size.re).map(|size| size as u64)) {
                    return self.refuse(format!("{too_short}, by the lengths that are written out"));
                }
                self.touch(Touch::Cells(cells), !ty.is_const);
                Ok(self.b.address_of(cells))
            }
            Storage::Shared { id: ArrayId::Found(found), element, .. } => {
                let supply = Supply::Packed { array: found, written: !ty.is_const };
                let cells = self.operand(supply, Operand::indexed(&array.name, element, 1));
                if let Some(least) = ty.length {
                    let here = self.b.switch_to(carray_jit_ir::Function::BODY);
                    let (least, length) = (self.b.i64(least.min(i64::MAX as u64) as i64), self.b.dim(cells, 0));
                    let enough = self.b.le(least, length);
                    self.b.switch_to(here);
                    let message = [format!("{too_short}: it has ").as_str().into(), Piece::Value(Reading::Signed)];
                    self.mark_site();
                    self.check_first(enough, Fault::new(FaultClass::Refused, message), &[length]);
                }
                Ok(self.b.address_of(cells))
            }
            _ => self.refuse(too_short),
        }
    }
}

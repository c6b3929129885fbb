//! Calls with no receiver: the language's own functions, and the methods of `self`.

use carray_jit_ir::{Element, Extreme, Operand};

use super::calls::Arguments;
use super::context::LandingId;
use super::number::{Number, NumberKind, kind_of};
use super::value::{Storage, Val};
use super::walks::Touch;
use super::{Flow, Lower, Want};
use crate::syntax::{Call, Variable};
use crate::{Answer, Entry, Native, Question, Ref, Supply};

impl Lower<'_, '_> {
    pub fn bare_call(&mut self, call: &Call, out: Option<LandingId>, want: Want) -> Flow<Val> {
        let name = call.name.as_str();
        let is_word = call.arguments.is_empty() && call.keywords.is_empty() && call.block.is_none();
        match (name, self.slot_of(&Variable::Outer(call.name.clone()))) {
            (_, Some(slot)) if is_word => return self.local(slot),
            (_, Some(slot)) if matches!(self.locals.get(slot), Val::Itself) => {
                return self
                    .refuse(format!("a function calls itself as any C function is called; write `{name}.call(...)`"));
            }
            ("raise" | "fail", _) => return self.raise(call),
            _ => {}
        }
        let arguments = self.arguments(call, out)?;
        match (name, &arguments.positional[..], &arguments.block) {
            ("printf", ..) => self.plain(arguments).and_then(|values| self.printf(values)),
            ("loop", [], Some(Val::Closure(block))) => {
                let (assigned, body) = (self.assigned_by(&arguments.block), Val::Closure(block.clone()));
                self.open_loop(assigned, Some(&block.code.does), &mut |this, _| {
                    this.call_block(&body, Arguments::default(), Want::Effect).map(drop)
                })
            }
            ("lambda" | "proc", [], Some(block)) => Ok(block.clone()),
            ("block_given?", [], None) if self.context.frame.receiver.is_none() => {
                self.refuse("a kernel cannot see the block of the method around it; name it, as in `&f`, and test `f`")
            }
            ("block_given?", [], None) => Ok(self.truth(self.context.frame.block.is_some())),
            ("Complex", ..) => self.plain(arguments).and_then(|values| self.complex(false, values)),
            ("Rational", [top, bottom], None) if self.known(top).and(self.known(bottom)).is_some() => {
                let one = self.exact(
                    num_rational::BigRational::from_integer(1.into()),
                    true,
                    super::number::Origin::LITERAL,
                )?;
                let top = self.arithmetic(super::arithmetic::Operator::Multiply, top.clone(), one)?;
                self.arithmetic(super::arithmetic::Operator::Divide, top, bottom.clone())
            }
            ("Float", [number], None) => self.double(number.clone()).map(Val::from),
            ("Integer", [number], None) => self.number_method(number.clone(), "to_i", Arguments::default()),
            _ => self.own_method(call, arguments, want),
        }
    }

    /// A method that `self` has in Ruby comes before an intrinsic of its name.
    fn own_method(&mut self, call: &Call, arguments: Arguments, want: Want) -> Flow<Val> {
        if let Some(number) = self.context.frame.number.clone() {
            return self.send(number, &call.name, arguments, want);
        }
        let (receiver, name) = (self.receiver(), call.name.as_str());
        let method = self.world.ask(Question::Method { object: receiver.0, name: call.name.clone() }).1;
        let is_own = matches!(method, Answer::Method(_) | Answer::Native(Native::Reader | Native::Getter));
        match (name, &arguments.positional[..], &arguments.keywords[..]) {
            _ if is_own => {}
            ("sum" | "min" | "max" | "sort", [array], []) => return self.intrinsic(name, array, want),
            ("random" | "randomn", [], [(keyword, Val::Found(generator, Answer::Generator))])
                if keyword.as_str() == "rng" =>
            {
                return self.draw(*generator, name, &[]);
            }
            _ => {}
        }
        match receiver.1 {
            Answer::Array { .. } | Answer::Table { .. } | Answer::Integer | Answer::Real if !is_own => {
                self.found(receiver.0).and_then(|own| self.send(own, &call.name, arguments, want))
            }
            _ => self.object_method(receiver, &call.name, arguments, want),
        }
    }

    fn intrinsic(&mut self, name: &str, argument: &Val, want: Want) -> Flow<Val> {
        let storage = if let Val::Array(array) = argument { Some((&array.storage, array.rank)) } else { None };
        let Some((&Storage::Local { cells, mask, element, .. }, 1)) = storage else {
            return self.refuse(format!(
                "`{name}(w)` takes a local array of one axis, such as `w = CArray.double(9)`; write `w.{name}`"
            ));
        };
        if mask.is_some() {
            return self.refuse(format!(
                "`{name}(w)` cannot take an array whose cells may be missing, as in this masked kernel"
            ));
        }
        if element == Element::Bool || (kind_of(element) == NumberKind::Complex && name != "sum") {
            return self.refuse(format!("`{name}(w)` cannot take a {} array", element.name()));
        }
        self.mark_site();
        self.touch(Touch::Cells(cells), name == "sort");
        let parts = match name {
            "sum" => self.b.sum_cells(cells).to_vec(),
            "min" => vec![self.b.extreme_cell(Extreme::Min, cells)],
            "max" => vec![self.b.extreme_cell(Extreme::Max, cells)],
            _ if want == Want::Value => {
                return self.refuse("`sort(w)` sorts in place and has no value; write it as a statement");
            }
            _ => {
                self.b.sort_cells(cells);
                self.work += 1;
                return Ok(Val::Nil);
            }
        };
        Ok(Number::from_parts(element.computed(), &parts).into())
    }

    pub fn draw(&mut self, generator: Ref, name: &str, arguments: &[Val]) -> Flow<Val> {
        if matches!(self.entry, Entry::Stencil { .. } | Entry::Contract { .. }) {
            let entry = self.entry.name();
            return self.refuse(format!(
                "`{entry}` takes its cells in no fixed order, so it cannot draw; fill an array first"
            ));
        }
        let state =
            self.operand(Supply::State(generator), Operand::indexed(self.world.name(generator), Element::I64, 1));
        self.mark_site();
        self.touch(Touch::World, true);
        (self.work, self.is_useful) = (self.work + 1, true);
        Ok(Val::Number(match (name, arguments) {
            ("random", []) => Number::new(Element::F64, self.b.random_uniform(state)),
            ("randomn", []) => Number::new(Element::F64, self.b.random_normal(state)),
            ("bits", []) => Number::new(Element::U64, self.b.random_bits(state)),
            _ => return self.no_method(&Val::Found(generator, Answer::Generator), name),
        }))
    }
}

//! The methods of arrays that do not walk them: subscripts, and questions about their shapes.

use std::rc::Rc;

use super::arithmetic::Operator;
use super::calls::Arguments;
use super::number::{Number, Origin};
use super::paths::Condition;
use super::value::{Array, Storage, Val};
use super::{Flow, Lower};

impl Lower<'_, '_> {
    /// Calls a method of an array or a list.
    pub fn array_method(&mut self, receiver: Val, name: &str, arguments: Arguments) -> Flow<Val> {
        if let (Some(value), None) = (self.shape_method(&receiver, name, &arguments.positional)?, &arguments.block) {
            return self.without_keywords(&arguments).map(|()| value);
        }
        if receiver.is_ruby_array()
            && let Some(value) = self.list_method(&receiver, name, &arguments)?
        {
            return self.without_keywords(&arguments).map(|()| value);
        }
        match &receiver {
            Val::Array(array) if self.stands_for_cell(array) && !super::enumerable::is_enumerable(name) => {
                self.decided(receiver).and_then(|cell| self.number_method(cell, name, arguments))
            }
            Val::Array(array) if !name.starts_with(char::is_alphabetic) && !array.is_ruby() => {
                self.not_a(&receiver, "number")
            }
            _ => self.enumerable(receiver, name, arguments),
        }
    }

    fn shape_method(&mut self, receiver: &Val, name: &str, arguments: &[Val]) -> Flow<Option<Val>> {
        let has_shape = match receiver {
            Val::Array(array) => {
                matches!(array.storage, Storage::Shared { .. } | Storage::Local { .. } | Storage::View { .. })
            }
            _ => false,
        };
        let is_line = !has_shape || matches!(receiver, Val::Array(array) if array.rank == 1);
        Ok(Some(match (name, arguments, receiver) {
            ("[]", _, Val::Array(array))
                if has_shape && arguments.iter().any(|it| matches!(it, Val::Range(_) | Val::Nil)) =>
            {
                self.view(array, arguments.to_vec())?
            }
            ("[]", [Val::Range(_)], _) => return Ok(None),
            ("[]", [_, _], _) if receiver.is_ruby_array() => return Ok(None),
            ("first" | "last", [], Val::Array(array)) if array.count().is_some() => return Ok(None),
            ("[]" | "at", _, _) | ("fetch", [_], _) => {
                let values = arguments.iter().map(|value| self.decided(value.clone())).collect::<Flow<_>>()?;
                self.subscripts(values).and_then(|subscripts| self.member(receiver, &subscripts))?
            }
            ("first" | "last", [], _) if is_line => {
                let end = self.fixed(-i64::from(name == "last")).written(Origin::LITERAL);
                self.member(receiver, &[end])?
            }
            ("size" | "length", [], Val::List(list)) => self.fixed(list.items.len() as i64).into(),
            ("empty?", [], Val::List(list)) => self.truth(list.items.is_empty()),
            ("size" | "length" | "elements", [], Val::Array(array)) => self.size(array)?.into(),
            ("empty?", [], Val::Array(array)) => {
                self.size(array).map(|size| Condition::from(self.b.is_zero(size.re)))?.into()
            }
            ("ndim" | "rank", [], Val::Array(array)) if has_shape => self.fixed(array.rank.max(1) as i64).into(),
            ("shape" | "dim", [], Val::Array(array)) if has_shape => Val::tuple(
                (0..array.rank.max(1)).map(|axis| self.length(array, axis).map(Val::from)).collect::<Flow<_>>()?,
            ),
            ("dim0" | "dim1" | "dim2" | "dim3", [], Val::Array(array)) if has_shape => {
                let axis = usize::from(name.as_bytes()[3] - b'0');
                if axis < array.rank.max(1) { self.length(array, axis)?.into() } else { Val::Nil }
            }
            _ => return Ok(None),
        }))
    }

    /// `receiver[subscripts]`.
    pub fn member(&mut self, receiver: &Val, subscripts: &[Number]) -> Flow<Val> {
        match (receiver, subscripts) {
            (Val::Array(array), _) => self.load(array, subscripts),
            (Val::List(list), [subscript]) => self.list_member(list, *subscript),
            (Val::Choice(_) | Val::Optional(..), _) => {
                self.each_option(receiver.clone(), &mut |this, option| this.member(&option, subscripts))
            }
            (Val::List(_), _) => self.refuse("a Ruby Array takes one subscript at a time; write `list[i][j]`"),
            _ => self.not_a(receiver, "array"),
        }
    }

    /// The length of an axis, counted after a row's own subscripts.
    pub fn length(&mut self, array: &Array, axis: usize) -> Flow<Number> {
        if matches!(array.storage, Storage::Pointer { .. } | Storage::Window { .. }) {
            return self.refuse(format!("`{}` has no length that a kernel can ask for", array.name));
        }
        if let Storage::View { whole, axes } = &array.storage {
            return self.view_length(whole, axes, axis);
        }
        if array.rank == 0 {
            return Ok(self.fixed(1));
        }
        if let Some(count) = array.count().filter(|_| array.row.len() + axis == 0) {
            self.touch(super::walks::Touch::Cells(array.values()[0]), false);
            return self.number(self.locals.get(count).clone().kept());
        }
        let cells = self.cell_arrays(array, false, false)[0];
        Ok(Number::integer(self.b.dim(cells, array.row.len() + axis)).written(Origin::CAPTURE))
    }

    /// How many cells a CArray has, or how many members a Ruby Array.
    pub fn size(&mut self, array: &Array) -> Flow<Number> {
        let mut size = self.length(array, 0)?;
        for axis in 1..if array.is_ruby() { 1 } else { array.rank } {
            let length = self.length(array, axis)?;
            size = self.arithmetic(Operator::Multiply, size.into(), length.into()).and_then(|it| self.number(it))?;
        }
        Ok(size)
    }

    /// The members of an Array whose length is known now.
    pub fn members(&mut self, value: &Val) -> Flow<Vec<Val>> {
        match value {
            Val::List(list) => Ok(list.items.clone()),
            Val::Array(array) if array.is_ruby() => {
                let length = self.known_length(array)?;
                (0..length).map(|position| self.member_at(array, position)).collect()
            }
            Val::Range(_) | Val::Sequence(_) => {
                let whole = self.sequence_of(value.clone()).and_then(|sequence| self.collect(&sequence))?;
                self.members(&whole)
            }
            other => self.not_a(other, "list"),
        }
    }

    fn known_length(&mut self, array: &Array) -> Flow<usize> {
        let length = match array.storage {
            Storage::Table { table, .. } => {
                let first = |list, _| self.world.ask(crate::Question::Item { list, position: 0 }).0;
                let table = array.row.iter().fold(table, first);
                let size = self.world.ask(crate::Question::Member { object: table, name: "size".into() }).0;
                match self.world.ask(crate::Question::Value(size)).1 {
                    crate::Answer::Bits([length, _]) => Some(length as i64),
                    _ => None,
                }
            }
            _ => self.length(array, 0).map(|length| self.b.integer(length.re))?,
        };
        match length.and_then(|length| usize::try_from(length).ok()).filter(|&it| it <= crate::limits::LIST_MEMBERS) {
            Some(length) => Ok(length),
            None => self
                .refuse(format!("`{}` has no short, fixed length, so it cannot be spread; subscript it", array.name)),
        }
    }

    fn member_at(&mut self, array: &Rc<Array>, position: usize) -> Flow<Val> {
        let position = Number::integer(self.b.i64(position as i64));
        self.load(array, &[position])
    }

    /// The values that `count` targets get of one. Unless it is `strict`, a value that is no list goes to the first.
    pub fn spread(&mut self, value: Val, count: usize, strict: bool) -> Flow<Vec<Val>> {
        if let Val::Optional(nil, list) = &value {
            let items = self.spread((**list).clone(), count, strict)?;
            return Ok(items.iter().map(|item| self.chosen(*nil, &Val::Nil, item).tested()).collect());
        }
        let items = match &value {
            Val::Array(array) if array.is_ruby() => {
                return (0..count).map(|position| self.member_at(array, position)).collect();
            }
            Val::Nil => vec![Val::Nil; count],
            _ if value.is_ruby_array() => self.members(&value)?,
            _ if strict => return self.not_a(&value, "value for each target"),
            _ => vec![value],
        };
        if strict && items.len() < count {
            return self.refuse(format!("there are {count} targets and {} values", items.len()));
        }
        Ok(items)
    }
}

//! Arrays that a block makes with `CArray.double` and the like, and the memory of any local array.

use carray_jit_ir::{Element, Fault, FaultClass, Function, Piece, Reading, Value};

use super::number::{Number, Reach};
use super::value::{Array, Storage, Val};
use super::{Flow, Lower, Stop};
use crate::{Entry, Module, RefusalKind, limits};

/// More than any machine can address.
const IMPOSSIBLE_BYTES: u64 = 1 << 48;

fn element_named(name: &str) -> Option<Element> {
    Element::from_name(name).or(Element::ALIASES.iter().find(|(alias, _)| *alias == name).map(|&(_, element)| element))
}

impl Lower<'_, '_> {
    /// `CArray.name(arguments)`.
    pub fn new_local_array(&mut self, name: &str, arguments: Vec<Val>) -> Flow<Val> {
        let (element, lengths) = match (name, &arguments[..], element_named(name)) {
            (_, _, Some(element)) => (element, arguments),
            ("new" | "empty", [ty, lengths], _) => (self.element_given(ty)?, self.members(lengths)?),
            ("new" | "empty", ..) => return self.refuse(format!("write `CArray.{name}(:float64, [rows, columns])`")),
            _ => return self.no_method(&Val::Module(Module::CArray), name),
        };
        if !(1..=limits::RANK).contains(&lengths.len()) {
            return self.refuse(format!("a local array has from 1 to {} axes", limits::RANK));
        }
        let lengths = lengths.into_iter().map(|length| self.local_length(length)).collect::<Flow<Vec<_>>>()?;
        let cells = self.allocate(element, &lengths, 1)?;
        let birth = self.birthplace();
        let mask = self.world.facts.holed.contains(&birth).then(|| self.b.local(Element::Bool, &lengths));
        for array in (name != "empty").then_some(cells).into_iter().chain(mask) {
            self.clear(array, &lengths, &mut Vec::new());
        }
        Ok(Val::Array(Array::new("", Storage::Local { cells, mask, element, birth }, lengths.len())))
    }

    fn element_given(&mut self, ty: &Val) -> Flow<Element> {
        let equals = |this: &mut Self, found, name: &str| {
            let key = crate::Key::Symbol(name.into());
            this.world.ask(crate::Question::Equals { value: found, key }).1 == crate::Answer::Boolean(true)
        };
        let element = match *ty {
            Val::Symbol(ref name) => element_named(name.as_str()),
            Val::Found(found, crate::Answer::Symbol) => {
                Element::ALL.into_iter().find(|it| equals(self, found, it.name()))
            }
            _ => None,
        };
        element.map_or_else(|| self.refuse("the type of a local array is a Symbol such as `:float64`"), Ok)
    }

    fn local_length(&mut self, length: Val) -> Flow<Value> {
        let length = self.integer(length, "a length")?;
        if length.origin.literal && self.b.integer(length.re).is_some_and(|length| length < 1) {
            return self.refuse("a local array needs at least one cell on each axis");
        }
        let fixed = if length.origin.reach == Reach::Fixed { self.hoisted(length.re) } else { None };
        fixed.map_or_else(
            || self.refuse("the length of a local array is `+ - *` over literals and captured integers"),
            Ok,
        )
    }

    /// The length of a row of a Ruby Array, computed before the first cell.
    pub fn list_length(&mut self, length: Number) -> Flow<Value> {
        let reason = "the length of this row varies from cell to cell; make it at its greatest length";
        self.hoisted(length.re).filter(|_| length.missing.is_none()).map_or_else(|| self.refuse(reason), Ok)
    }

    /// A private array whose `lengths` are values of the function's own region, each of which has to be `least` or more.
    pub fn allocate(&mut self, element: Element, lengths: &[Value], least: i64) -> Flow<Value> {
        if matches!(self.entry, Entry::Contract { .. }) {
            return self.refuse("a contraction has no local arrays; use `jit_for`");
        }
        let known: Option<Vec<i64>> = lengths.iter().map(|&length| self.b.integer(length)).collect();
        let bytes = known
            .map(|known| known.iter().fold(element.bytes() as u64, |all, &it| all.saturating_mul(it.max(0) as u64)));
        if self.entry.prototype().is_some() {
            self.count_frame_bytes(bytes)?;
        }
        if let Some(bytes @ IMPOSSIBLE_BYTES..0x8000_0000_0000_0000) = bytes {
            let mut refusal = self.refusal(format!("a local array of {bytes} bytes is more than any memory holds"));
            refusal.kind = RefusalKind::NoMemory;
            return Err(Stop::Refused(refusal));
        }
        self.mark_site();
        self.check_lengths(element, lengths, least);
        Ok(self.b.local(element, lengths))
    }

    fn count_frame_bytes(&mut self, bytes: Option<u64>) -> Flow<()> {
        let (each, all) = (limits::FUNCTION_ARRAY_BYTES, limits::FUNCTION_FRAME_BYTES);
        let birth = self.birthplace();
        self.setting.frame_bytes.insert(birth, bytes.unwrap_or(u64::MAX).min(all + 1));
        if bytes.is_none_or(|bytes| bytes > each) || self.setting.frame_bytes.values().sum::<u64>() > all {
            return self.refuse(format!(
                "a function's local arrays have fixed lengths, of {each} bytes each and {all} in all"
            ));
        }
        Ok(())
    }

    fn check_lengths(&mut self, element: Element, lengths: &[Value], least: i64) {
        let here = self.b.switch_to(Function::BODY);
        let (least, mut room) = (self.b.i64(least), self.b.i64(i64::MAX / element.bytes() as i64));
        for &length in lengths {
            let (enough, fits) = (self.b.le(least, length), self.b.le(length, room));
            let usable = self.b.and(enough, fits);
            let message = ["a local array cannot have a length of ".into(), Piece::Value(Reading::Signed)];
            self.check_first(usable, Fault::new(FaultClass::Argument, message), &[length]);
            room = self.b.div_unsigned(room, length);
        }
        self.b.switch_to(here);
    }

    fn clear(&mut self, array: Value, lengths: &[Value], subscripts: &mut Vec<Value>) {
        let Some(&length) = lengths.get(subscripts.len()) else {
            let zero = self.zero(self.b.array(array).0);
            return self.b.store(array, subscripts, &zero.parts());
        };
        let start = self.b.i64(0);
        let open = self.b.begin_for(start, length, &[]);
        subscripts.push(open.index());
        self.clear(array, lengths, subscripts);
        subscripts.pop();
        self.b.jump(open.header.label, &[]);
        self.b.end_loop(open);
    }
}

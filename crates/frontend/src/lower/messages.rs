//! `raise` and `printf`.

use std::sync::Arc;

use carray_jit_ir::abi::PAYLOAD;
use carray_jit_ir::{Element, Fault, FaultClass, Op, Piece, Print, Reading, Value};

use super::number::{Number, NumberKind};
use super::value::Val;
use super::walks::Touch;
use super::{Flow, Lower};
use crate::syntax::{Call, Kind, Node};
use crate::{Answer, Name};

/// The most digits of a directive's width or precision.
const WIDTH_DIGITS: usize = 4;

#[derive(Clone)]
enum Phrase {
    Text(Name),
    Number(Number),
}

/// A message so far.
#[derive(Clone)]
struct Draft {
    fault: Fault,
    values: Vec<Value>,
}

impl Lower<'_, '_> {
    pub fn raise(&mut self, call: &Call) -> Flow<Val> {
        let (class, message) = match &call.arguments[..] {
            [Node { kind: Kind::Call(new), .. }] if new.name.as_str() == "new" && new.arguments.len() < 2 => {
                (new.receiver.as_ref(), new.arguments.first())
            }
            [message @ Node { kind: Kind::String(_) | Kind::Interpolation(_), .. }] => (None, Some(message)),
            [class] => (Some(class), None),
            [class, message] => (Some(class), Some(message)),
            _ => return self.refuse("write `raise \"text\"` or `raise SomeError, \"text\"`"),
        };
        let class = match class.map(|class| self.value(class)).transpose()? {
            Some(Val::Found(class, Answer::ExceptionClass(_))) => FaultClass::Named(self.world.host.describe(class)),
            Some(other) => return self.not_a(&other, "message that is written out, or an exception class"),
            None => FaultClass::Runtime,
        };
        let mut phrases = Vec::new();
        match (message, &class) {
            (Some(message), _) => self.phrases(message, &mut phrases)?,
            (None, FaultClass::Named(name)) => phrases.push(Phrase::Text(name.as_str().into())),
            (None, _) => {}
        }
        if phrases.iter().filter(|phrase| matches!(phrase, Phrase::Number(_))).count() > PAYLOAD {
            return self.refuse(format!("a message holds at most {PAYLOAD} numbers"));
        }
        (self.work, self.raises, self.is_useful) = (self.work + 1, self.raises + 1, true);
        self.say(Draft { fault: Fault::new(class, []), values: Vec::new() }, &phrases)
    }

    fn phrases(&mut self, message: &Node, phrases: &mut Vec<Phrase>) -> Flow<()> {
        if let Kind::Interpolation(parts) = &message.kind {
            return parts.iter().try_for_each(|part| self.phrases(part, phrases));
        }
        phrases.push(match self.value(message)? {
            Val::String(text) | Val::Symbol(text) => Phrase::Text(text),
            Val::Nil => Phrase::Text("".into()),
            Val::Number(number) if number.kind() != NumberKind::Complex => Phrase::Number(number),
            other => {
                return self.at(message.span, |this| this.not_a(&other, "real number or text that is written out"));
            }
        });
        Ok(())
    }

    /// Adds phrases to a message, and raises it. A number that may be an Integer or nil is shown as what it is.
    fn say(&mut self, mut draft: Draft, phrases: &[Phrase]) -> Flow<Val> {
        self.spend(phrases.len())?;
        for (position, phrase) in phrases.iter().enumerate() {
            let rest = &phrases[position + 1..];
            let again = |number| [&[Phrase::Number(number)], rest].concat();
            match *phrase {
                Phrase::Text(ref text) => {
                    draft.fault.encoding = draft.fault.encoding.or(text.encoding().map(String::from));
                    draft.fault.message.push(Piece::Text(text.bytes().into()));
                }
                Phrase::Number(number @ Number { nil: Some(nil), .. }) => {
                    let present = again(Number { nil: None, ..number });
                    return self
                        .branch(nil.into(), |this, nil| this.say(draft.clone(), if nil { rest } else { &present }));
                }
                Phrase::Number(number) if number.whole.is_some() => {
                    return self.split(number, &mut |this, number| this.say(draft.clone(), &again(number)));
                }
                Phrase::Number(number) => {
                    let (reading, value) = self.reading(number);
                    draft.fault.message.push(Piece::Value(reading));
                    draft.values.push(value);
                }
            }
        }
        let (never, excuse) = (self.b.boolean(false), self.excuse(None));
        self.b.check_present(never, excuse, draft.fault, &draft.values);
        if excuse.is_some() { Ok(Val::Undef) } else { self.unreachable() }
    }

    fn reading(&mut self, number: Number) -> (Reading, Value) {
        match number.element {
            Element::Bool => (Reading::Boolean, number.re),
            Element::I64 => (Reading::Signed, number.re),
            Element::U64 => (Reading::Unsigned, number.re),
            _ => (Reading::Real, self.converted(number, Element::F64).re),
        }
    }

    pub fn printf(&mut self, arguments: Vec<Val>) -> Flow<Val> {
        let mut arguments = arguments.into_iter();
        let Some(Val::String(format)) = arguments.next() else {
            return self.refuse("the format of `printf` has to be written out");
        };
        let (mut print, mut values) = (Print { pieces: Vec::new(), directives: Vec::new() }, Vec::new());
        let mut rest = format.bytes();
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            let escaped = rest.get(start + 1) == Some(&b'%');
            print.pieces.push(Piece::Text(rest[..start + usize::from(escaped)].into()));
            if escaped {
                rest = &rest[start + 2..];
                continue;
            }
            let Some((options, letter, after)) = directive(&rest[start + 1..]) else {
                return self
                    .refuse("a directive of `printf` is `%`, flags, a width, a precision and one of `diuxXoeEfFgGaA`");
            };
            let Some(value) = arguments.next() else { return self.refuse("`printf` has more directives than values") };
            self.print_value(value, options, letter, &mut print, &mut values)?;
            rest = after;
        }
        if arguments.next().is_some() {
            return self.refuse("`printf` has more values than directives");
        }
        print.pieces.push(Piece::Text(rest.into()));
        print.pieces.retain(|piece| *piece != Piece::Text(Vec::new()));
        self.mark_site();
        self.touch(Touch::World, true);
        (self.work, self.is_useful) = (self.work + 1, true);
        self.b.push(Op::Print(Arc::new(print)), &values, &[]);
        Ok(Val::Nil)
    }

    fn print_value(
        &mut self,
        value: Val,
        options: &str,
        letter: char,
        print: &mut Print,
        values: &mut Vec<Value>,
    ) -> Flow<()> {
        let number = self.scalar(value)?;
        let wants_integer = "diuxXo".contains(letter);
        if wants_integer != (number.kind() <= NumberKind::Integer) {
            let needed = if wants_integer { "an Integer; write `%g`" } else { "a real; write `%d`" };
            return self.refuse(format!("`%{options}{letter}` is given {}, and prints {needed}", number.described()));
        }
        let mut add = |reading, directive: String, value| {
            print.pieces.push(Piece::Value(reading));
            print.directives.push(directive);
            values.push(value);
        };
        if wants_integer {
            let unsigned = number.element == Element::U64;
            let letter = if unsigned && "di".contains(letter) { 'u' } else { letter };
            let value = self.b.convert(number.re, number.element, Element::I64);
            add(if unsigned { Reading::Unsigned } else { Reading::Signed }, format!("%{options}ll{letter}"), value);
            return Ok(());
        }
        let wide = self.converted(number, super::number::widest(number.element));
        add(Reading::Real, format!("%{options}{letter}"), wide.re);
        if let Some(im) = wide.im {
            add(Reading::Real, format!("%+{}{letter}", options.replace('+', "")), im);
            print.pieces.push("i".into());
        }
        Ok(())
    }
}

/// What follows a `%`: its flags, width and precision, its letter, and the text after it.
fn directive(text: &[u8]) -> Option<(&str, char, &[u8])> {
    let digits = |from: usize| {
        Some(text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count())
            .filter(|&count| count <= WIDTH_DIGITS)
    };
    let mut end = text.iter().take_while(|byte| b"-+ 0#".contains(byte)).count();
    end += digits(end)?;
    if text.get(end) == Some(&b'.') {
        end += 1 + digits(end + 1)?;
    }
    let letter = text.get(end).filter(|letter| b"diuxXoeEfFgGaA".contains(letter))?;
    Some((std::str::from_utf8(&text[..end]).ok()?, char::from(*letter), &text[end + 1..]))
}

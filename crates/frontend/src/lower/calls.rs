//! Calls, sent on by what their receiver is.

use super::compare::key_of;
use super::context::LandingId;
use super::number::Number;
use super::paths::Condition;
use super::value::{Undecided, Val};
use super::{Flow, Lower, Want};
use crate::syntax::{Call, Kind, Node};
use crate::{Answer, Key, Module, Name, Native, Question, Ref};

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// They may be [undecided](Lower::decided).
    pub positional: Vec<Val>,
    pub keywords: Vec<(Name, Val)>,
    pub block: Option<Val>,
}

impl Arguments {
    pub fn of(positional: Vec<Val>) -> Arguments {
        Arguments { positional, ..Arguments::default() }
    }
}

/// Whether computing a node can do nothing that shows.
fn is_quiet(node: &Node) -> bool {
    matches!(node.kind, Kind::Integer(_) | Kind::Float(_) | Kind::Variable(_) | Kind::Constant(_))
}

impl Lower<'_, '_> {
    pub fn call(&mut self, call: &Call, want: Want) -> Flow<Val> {
        let breaks = matches!(&call.block, Some(Node { kind: Kind::Lambda(code), .. }) if code.does.jumps.out);
        let receiver = call.receiver.as_ref().map(|receiver| self.receiver_of(call, receiver)).transpose()?;
        if let (true, Some(receiver)) = (call.is_safe, &receiver) {
            let (receiver, is_nil) = self.passed(receiver.clone()).map(|it| (it.clone(), self.is_nil(&it)))?;
            self.work += 1;
            return self.decide(is_nil.into(), |this, is_nil| {
                let present = match receiver {
                    Val::Number(number) => Number { nil: None, ..number }.into(),
                    _ => this.knowing(&receiver, true),
                };
                if is_nil { Ok(Val::Nil) } else { this.call_on(Some(present), call, breaks, want) }
            });
        }
        self.call_on(receiver, call, breaks, want)
    }

    fn call_on(&mut self, receiver: Option<Val>, call: &Call, breaks: bool, want: Want) -> Flow<Val> {
        self.conditions += usize::from(breaks);
        let value = self.landing_if(breaks, want, |this, out| match receiver {
            Some(receiver) => {
                this.arguments(call, out).and_then(|arguments| this.send(receiver, &call.name, arguments, want))
            }
            None => this.bare_call(call, out, want),
        });
        self.conditions -= usize::from(breaks);
        value
    }

    /// A receiver is read, and can fail, before the arguments are computed.
    fn receiver_of(&mut self, call: &Call, node: &Node) -> Flow<Val> {
        let receiver = self.eval(node, Want::Value)?;
        let name = call.name.as_str();
        let is_operator = name != "[]" && !name.starts_with(char::is_alphabetic);
        match &receiver {
            Val::Array(_) if is_operator => self.at(node.span, |this| this.decided(receiver)),
            Val::Undecided(undecided) if !call.arguments.iter().all(is_quiet) => {
                if let Undecided::Rounded(rounding, real) = **undecided {
                    self.at(node.span, |this| this.rounded_real(rounding, real));
                }
                Ok(receiver)
            }
            _ => Ok(receiver),
        }
    }

    /// `out` is where a `break` in the call's block goes.
    pub fn arguments(&mut self, call: &Call, out: Option<LandingId>) -> Flow<Arguments> {
        let positional = self.values(&call.arguments, |_, value| Ok(value))?;
        let mut keywords = Vec::new();
        for (name, node) in &call.keywords {
            keywords.push((name.clone(), self.eval(node, Want::Value)?));
        }
        let outer = std::mem::replace(&mut self.context.jumps.out, out);
        let block = call.block.as_ref().map(|block| self.value(block)).transpose();
        self.context.jumps.out = outer;
        Ok(Arguments { positional, keywords, block: block?.filter(|block| !matches!(block, Val::Nil)) })
    }

    /// The arguments of a method that takes no keywords and no block.
    pub fn plain(&mut self, arguments: Arguments) -> Flow<Vec<Val>> {
        if arguments.block.is_some() {
            return self.refuse(format!("{} takes no block", self.quoted()));
        }
        self.without_keywords(&arguments)?;
        Ok(arguments.positional)
    }

    pub fn without_keywords(&self, arguments: &Arguments) -> Flow<()> {
        match arguments.keywords.first() {
            Some((name, _)) => self.refuse(format!("`{name}:` is not a keyword of this method in a kernel")),
            None => Ok(()),
        }
    }

    pub fn wrong_count<T>(&self, what: &str, expected: usize, given: usize) -> Flow<T> {
        let plural = if expected == 1 { "" } else { "s" };
        self.refuse(format!("`{what}` takes {expected} argument{plural}, and is given {given}"))
    }

    pub fn no_method<T>(&mut self, receiver: &Val, name: &str) -> Flow<T> {
        let advice = match name {
            _ if matches!(receiver, Val::Broken(_)) => return self.not_a(receiver, "value"),
            "expm1" => "; Ruby computes it as `Math.exp(x) - 1`, so write that, or borrow C's with `jit_extern`",
            "log1p" => "; Ruby computes it as `Math.log(1 + x)`, so write that, or borrow C's with `jit_extern`",
            "log2" | "cbrt" | "atan2" | "hypot" | "erf" | "erfc" | "gamma" => "; call it on `Math`",
            "rand" | "srand" => "; capture a `CArray::Rng` and call its `random`",
            "puts" | "print" | "p" | "pp" => "; write `printf`",
            _ => "",
        };
        let what = match *receiver {
            Val::Found(found, Answer::Object) if self.world.name(found) == "self" => format!("`{name}`"),
            Val::Found(found, Answer::Object) => format!("`{}.{name}`", self.world.name(found)),
            Val::Module(module) => format!("`{module:?}.{name}`"),
            _ => format!("`{name}` of {}", self.describe(receiver)),
        };
        self.refuse(format!("{what} is not in the kernel language{advice}"))
    }

    pub fn send(&mut self, receiver: Val, name: &Name, arguments: Arguments, want: Want) -> Flow<Val> {
        let text = name.as_str();
        if let Some(value) = self.common_method(&receiver, text, &arguments)? {
            return Ok(value);
        }
        match receiver {
            Val::Number(_) | Val::Exact(_) | Val::Undecided(_) => self.number_method(receiver, text, arguments),
            Val::Array(_) | Val::List(_) => self.array_method(receiver, text, arguments),
            Val::Range(_) | Val::Sequence(_) => self.enumerable(receiver, text, arguments),
            Val::Closure(_) | Val::Found(_, Answer::Proc(_) | Answer::Method(_) | Answer::Native(Native::Math))
                if matches!(text, "call" | "[]" | "yield") =>
            {
                self.work += 1;
                self.call_block(&receiver, arguments, want.of_helper())
            }
            Val::Itself | Val::Found(_, Answer::Function(_)) if matches!(text, "call" | "[]") => {
                self.plain(arguments).and_then(|values| self.call_function(&receiver, values, want))
            }
            Val::Choice(_) | Val::Optional(..) => {
                self.each_option(receiver, &mut |this, option| this.send(option, name, arguments.clone(), want))
            }
            Val::String(ref word) if text == "ord" && word.as_str().chars().count() == 1 => {
                Ok(self.fixed(word.as_str().chars().map(|only| i64::from(u32::from(only))).sum()).into())
            }
            Val::Module(module) => self.module_method(module, text, arguments),
            Val::Found(generator, Answer::Generator) => {
                self.plain(arguments).and_then(|it| self.draw(generator, text, &it))
            }
            Val::Found(hash, Answer::Hash) => self.plain(arguments).and_then(|it| self.hash_method(hash, text, it)),
            Val::Found(object, answer @ Answer::Object) => self.object_method((object, answer), name, arguments, want),
            Val::Nil if self.loop_depth > 0 => self.scalar(receiver).map(Val::from),
            _ => self.no_method(&receiver, text),
        }
    }

    /// The methods that everything has.
    fn common_method(&mut self, receiver: &Val, name: &str, arguments: &Arguments) -> Flow<Option<Val>> {
        Ok(Some(match (name, &arguments.positional[..], &arguments.block) {
            ("==", [other], None) => self.equal(receiver.clone(), other.clone())?.into(),
            ("equal?", [Val::Undef], None) => self.equal(receiver.clone(), Val::Undef)?.into(),
            ("!=", [other], None) => self.equal(receiver.clone(), other.clone()).map(|same| self.negated(same))?.into(),
            ("===", [other], None) => self.matches(receiver.clone(), other.clone())?,
            ("!", [], None) => {
                let value = self.decided(receiver.clone())?;
                self.truthiness(&value).map(|truth| self.negated(truth))?.into()
            }
            ("nil?", [], None) => match self.passed(receiver.clone())? {
                Val::Broken(reason) => return self.refuse(&*reason),
                value => Condition::from(self.is_nil(&value)).into(),
            },
            ("then" | "yield_self", [], Some(block)) => {
                self.call_block(block, Arguments::of(vec![receiver.clone()]), Want::Value)?
            }
            ("tap", [], Some(block)) => {
                let value = self.passed(receiver.clone())?;
                self.call_block(block, Arguments::of(vec![value.clone()]), Want::Effect).map(|_| value)?
            }
            _ => return Ok(None),
        }))
    }

    fn module_method(&mut self, module: Module, name: &str, arguments: Arguments) -> Flow<Val> {
        match (module, name) {
            (Module::Array, "new") => self.new_list(arguments),
            (Module::Math, _) => self.plain(arguments).and_then(|values| self.math_function(name, values)),
            (Module::CArray, _) => self.plain(arguments).and_then(|values| self.new_local_array(name, values)),
            (Module::Complex, "polar" | "rect" | "rectangular") => {
                self.plain(arguments).and_then(|values| self.complex(name == "polar", values))
            }
            _ => self.no_method(&Val::Module(module), name),
        }
    }

    /// A method of something that the host has.
    pub fn object_method(
        &mut self,
        receiver: (Ref, Answer),
        name: &Name,
        arguments: Arguments,
        want: Want,
    ) -> Flow<Val> {
        let object = receiver.0;
        let (method, answer) = self.world.ask(Question::Method { object, name: name.clone() });
        let is_bare = arguments.positional.is_empty() && arguments.keywords.is_empty();
        match answer {
            Answer::Method(_) => self.call_method(method, (receiver, None), arguments, want),
            Answer::Native(Native::Math) => self.module_method(Module::Math, name.as_str(), arguments),
            Answer::Native(Native::Reader) if is_bare => {
                let found = self.world.variable(Question::InstanceVariable { object, name: name.between("@", "") }).0;
                match self.own_slots.get(&name.between("@", "")) {
                    Some(_) => self.refuse(format!("`@{name}` is the block's own here, so `{name}` would not see it")),
                    None => self.found(found),
                }
            }
            Answer::Native(Native::Getter) if is_bare => self.asked(Question::Member { object, name: name.clone() }),
            Answer::Native(Native::Other) if is_bare && name.as_str() == "class" => {
                self.asked(Question::Member { object, name: name.clone() })
            }
            Answer::Native(_)
                if name.as_str() == "sqrt"
                    && self.world.name(object) == "Integer"
                    && arguments.positional.len() == 1 =>
            {
                self.plain(arguments).and_then(|mut values| self.integer_root(values.remove(0)))
            }
            Answer::Native(_) if name.as_str() == "method" => match &arguments.positional[..] {
                [Val::Symbol(name)] => self.asked(Question::Method { object, name: name.clone() }),
                _ => self.refuse("`method` takes a Symbol that is written out"),
            },
            Answer::Native(Native::Other) if name.as_str() == "[]" => match &arguments.positional[..] {
                [Val::Symbol(name)]
                    if self.world.ask(Question::Method { object, name: name.clone() }).1
                        == Answer::Native(Native::Getter) =>
                {
                    self.asked(Question::Member { object, name: name.clone() })
                }
                _ => self.refuse("a Struct's subscript is the Symbol of a member, written out"),
            },
            Answer::Undefined => self.refuse(format!("`{name}` is not defined")),
            _ => self.no_method(&Val::Found(object, receiver.1), name.as_str()),
        }
    }

    fn hash_method(&mut self, hash: Ref, name: &str, arguments: Vec<Val>) -> Flow<Val> {
        match (name, &arguments[..]) {
            ("values_at", keys) => {
                let entries = keys.iter().map(|key| self.hash_method(hash, "[]", vec![key.clone()]));
                return entries.collect::<Flow<_>>().map(Val::tuple);
            }
            ("dig", keys @ [_, ..]) => {
                return keys.iter().try_fold(Val::Found(hash, Answer::Hash), |holder, key| match holder {
                    Val::Nil => Ok(Val::Nil),
                    Val::Number(_) => self.no_method(&holder, name),
                    _ => self.send(holder, &"[]".into(), Arguments::of(vec![key.clone()]), Want::Value),
                });
            }
            _ => {}
        }
        let (Some(key), "[]" | "fetch" | "key?" | "has_key?" | "include?") = (arguments.first(), name) else {
            return self.no_method(&Val::Found(hash, Answer::Hash), name);
        };
        if matches!(key, Val::Choice(_)) {
            return self.each_option(key.clone(), &mut |this, key| {
                this.hash_method(hash, name, [&[key], &arguments[1..]].concat())
            });
        }
        let integer = self.known(key).filter(|it| !it.is_rational).and_then(|it| it.ratio.numer().try_into().ok());
        let Some(key) = key_of(key).or(integer.map(Key::Integer)) else {
            return self.refuse(
                "a Hash is read once a call, so its key has to be a literal or a captured Symbol; use an Array",
            );
        };
        let (entry, answer) = self.world.ask(Question::Entry { hash, key });
        match (name, answer, &arguments[1..]) {
            (_, Answer::Opaque, _) => self.refuse("this Hash has no such entry that a kernel can read"),
            ("[]", Answer::Undefined, []) => Ok(Val::Nil),
            ("fetch", Answer::Undefined, [default]) => Ok(default.clone()),
            ("fetch", Answer::Undefined, []) => self.refuse("this Hash has no such key"),
            ("[]", _, []) | ("fetch", _, [] | [_]) => self.found(entry),
            (_, _, []) => Ok(self.truth(answer != Answer::Undefined)),
            _ => self.wrong_count(name, 1, arguments.len()),
        }
    }
}

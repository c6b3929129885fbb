//! A number or a boolean, as the plain IR values that carry it.

use carray_jit_ir::{Element, Value, Values};

/// Its `element` is a type that values compute in: never a narrow integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub element: Element,
    /// The value; of a complex number, its real part.
    pub re: Value,
    pub im: Option<Value>,
    /// Where it may be an Integer instead. `re` then holds that Integer converted, and `im` holds -0.0.
    pub whole: Option<Whole>,
    /// Where it may be nil: whether it is.
    pub nil: Option<Value>,
    /// Where it may be missing: whether it is.
    pub missing: Option<Value>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Whole {
    pub is_integer: Value,
    pub integer: Value,
}

/// How a number was written, where that has a meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    /// It is itself a literal, a capture or a constant, and takes the width of what it meets.
    pub weak: bool,
    /// It is a literal, or arithmetic over literals.
    pub literal: bool,
    /// It may be tested as a condition: it is a setting, which is read once a call and could have been nil.
    pub setting: bool,
    /// A conditional gave it `nil` in so many words, so that it has to be tested before it is used.
    pub untested: bool,
    /// It is the index of a loop, on its way to the parameter that names it.
    pub is_index: bool,
    pub reach: Reach,
}

/// What is known before the first cell about a number as a subscript.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    #[default]
    Computed,
    /// `+ - *` over literals and captured integers.
    Fixed,
    /// An index whose range is fixed, plus or minus fixed numbers; with its least and greatest, if literals give them.
    Walked { displaced: bool, span: Option<(i64, i64)> },
}

impl Origin {
    pub const LITERAL: Origin =
        Origin { weak: true, literal: true, setting: true, untested: false, is_index: false, reach: Reach::Fixed };
    pub const CAPTURE: Origin = Origin { literal: false, ..Origin::LITERAL };

    /// What is left once the number has been through a local, a call or a conditional.
    pub fn kept(self) -> Origin {
        Origin { setting: self.setting, untested: self.untested, ..Origin::default() }
    }
}

/// The order of CArray's promotion holds within each kind, and between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NumberKind {
    Boolean,
    Integer,
    Real,
    Complex,
}

pub fn kind_of(element: Element) -> NumberKind {
    match element {
        Element::Bool => NumberKind::Boolean,
        Element::F32 | Element::F64 => NumberKind::Real,
        Element::C64 | Element::C128 => NumberKind::Complex,
        _ => NumberKind::Integer,
    }
}

/// The type of Ruby's own number of that kind.
pub fn widest(element: Element) -> Element {
    match element {
        Element::F32 => Element::F64,
        Element::C64 => Element::C128,
        _ => element.computed(),
    }
}

/// What to call a type in a refusal.
pub fn described(element: Element) -> String {
    match element {
        Element::I64 => "an Integer".into(),
        Element::F64 => "a Float".into(),
        Element::C128 => "a Complex".into(),
        Element::I8 | Element::I16 | Element::I32 => format!("an {}", element.name()),
        _ => format!("a {}", element.name()),
    }
}

/// The type of a sum of two operands, each given with whether it is weak.
pub fn promoted(left: (Element, bool), right: (Element, bool)) -> Element {
    match (left, right) {
        ((weak, true), (strong, false)) | ((strong, false), (weak, true)) => {
            if kind_of(weak) > kind_of(strong) {
                weak
            } else {
                strong
            }
        }
        _ => left.0.max(right.0),
    }
}

/// Which values a [`Number`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub element: Element,
    pub whole: bool,
    pub nil: bool,
    pub missing: bool,
}

impl Layout {
    pub fn plain(element: Element) -> Layout {
        Layout { element, whole: false, nil: false, missing: false }
    }

    /// The type of each value, in the order of [`Number::values`].
    pub fn elements(self) -> impl Iterator<Item = Element> {
        let part = Element::storing(self.element.scalar());
        let flags = [(self.whole, Element::Bool), (self.whole, Element::I64), (self.nil, Element::Bool)];
        let all = [(true, part), (self.element.is_complex(), part)].into_iter().chain(flags);
        all.chain([(self.missing, Element::Bool)]).filter_map(|(present, element)| present.then_some(element))
    }

    /// Takes a number's values from `values`.
    pub fn read(self, values: &mut dyn Iterator<Item = Value>) -> Number {
        let mut take = |present: bool| present.then(|| values.next().expect("a value for each part of a layout"));
        let re = take(true).expect("a first part");
        let im = take(self.element.is_complex());
        let whole = take(self.whole).zip(take(self.whole)).map(|(is_integer, integer)| Whole { is_integer, integer });
        let (nil, missing) = (take(self.nil), take(self.missing));
        Number { element: self.element, re, im, whole, nil, missing, origin: Origin::default() }
    }

    /// The layout that holds both, in Ruby's own types. There is none for a boolean and a number, or for an Integer and
    /// a uint64.
    pub fn widened(self, other: Layout) -> Option<Layout> {
        let (low, high) = (self.element.min(other.element), self.element.max(other.element));
        let whole = self.whole || other.whole || (low == Element::I64 && high > Element::U64);
        let clash = low != high && (low == Element::Bool || high == Element::U64);
        let (nil, missing) = (self.nil || other.nil, self.missing || other.missing);
        (!clash).then_some(Layout { element: if low == high { high } else { widest(high) }, whole, nil, missing })
    }
}

impl Number {
    /// A strong number that is present.
    pub fn new(element: Element, re: Value) -> Number {
        Number { element, re, im: None, whole: None, nil: None, missing: None, origin: Origin::default() }
    }

    pub fn from_parts(element: Element, parts: &[Value]) -> Number {
        Number { im: parts.get(1).copied(), ..Number::new(element, parts[0]) }
    }

    pub fn integer(value: Value) -> Number {
        Number::new(Element::I64, value)
    }

    pub fn boolean(value: Value) -> Number {
        Number::new(Element::Bool, value)
    }

    pub fn missing_where(self, missing: Option<Value>) -> Number {
        Number { missing, ..self }
    }

    pub fn written(self, origin: Origin) -> Number {
        Number { origin, ..self }
    }

    pub fn kind(&self) -> NumberKind {
        kind_of(self.element)
    }

    pub fn layout(&self) -> Layout {
        Layout {
            element: self.element,
            whole: self.whole.is_some(),
            nil: self.nil.is_some(),
            missing: self.missing.is_some(),
        }
    }

    /// The real part, and the imaginary if there is one.
    pub fn parts(&self) -> Values {
        std::iter::once(self.re).chain(self.im).collect()
    }

    pub fn values(&self) -> Values {
        let whole = self.whole.into_iter().flat_map(|whole| [whole.is_integer, whole.integer]);
        self.parts().into_iter().chain(whole).chain(self.nil).chain(self.missing).collect()
    }

    pub fn described(&self) -> String {
        if self.whole.is_some() {
            format!("an Integer or {}", described(self.element))
        } else {
            described(self.element)
        }
    }
}

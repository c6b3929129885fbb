//! C prototypes, as one would copy them from a header: `double j0(double)` or `int (*)(const double y[2], void *)`.

use std::fmt;
use std::str::FromStr;

use crate::{Element, MathFunction, Signature};

/// The most parameters that a prototype may have: what C itself promises.
pub const MAX_PARAMETERS: usize = 127;

/// Each arithmetic type, by its words in alphabetical order and without an `int` or `signed` that adds nothing.
const TYPES: &[(&[&str], Element)] = &[
    (&["char", "int8_t"], Element::I8),
    (&["char unsigned", "uint8_t"], Element::U8),
    (&["short", "int16_t"], Element::I16),
    (&["short unsigned", "uint16_t"], Element::U16),
    (&["int", "signed", "int32_t"], Element::I32),
    (&["unsigned", "uint32_t"], Element::U32),
    (&["long", "long long", "int64_t", "ssize_t", "ptrdiff_t", "intptr_t"], Element::I64),
    (&["long unsigned", "long long unsigned", "uint64_t", "size_t", "uintptr_t"], Element::U64),
    (&["float"], Element::F32),
    (&["double"], Element::F64),
    (&["_Complex float", "complex float"], Element::C64),
    (&["_Complex double", "complex double"], Element::C128),
];

/// The functions of libm, beyond [`MathFunction`], that touch no state but `errno`.
const OTHER_PURE: &[&str] = &[
    "fabs",
    "fdim",
    "fmax",
    "fmin",
    "floor",
    "ceil",
    "trunc",
    "round",
    "rint",
    "nearbyint",
    "lround",
    "llround",
    "lrint",
    "llrint",
    "copysign",
    "remainder",
    "ldexp",
    "scalbn",
    "ilogb",
    "exp10",
    "j0",
    "j1",
    "jn",
    "y0",
    "y1",
    "yn",
    "cabs",
    "carg",
    "creal",
    "cimag",
    "conj",
    "cproj",
];

/// A function's declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prototype {
    /// `None` for `(*)`.
    pub name: Option<String>,
    pub result: CType,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: Option<String>,
    pub ty: CType,
}

/// The type of a parameter or result. It displays as C writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CType {
    /// The number's type, or that of the cells pointed at. `None` is `void`, or a pointer to pointers.
    pub element: Option<Element>,
    pub is_pointer: bool,
    /// What it points at is not written.
    pub is_const: bool,
    /// The `N` of `p[N]`.
    pub length: Option<u64>,
    /// What C writes before a name, such as `const double *`.
    pub spelling: String,
}

/// Why a text is not a prototype that can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PrototypeError {
    #[error(
        "expected {expected} but found {found} in the prototype; write it as `double name(double)` or `double (*)(double)`"
    )]
    Syntax { expected: &'static str, found: String },
    #[error(
        "`{0}` is not a type that a prototype can use; use void, C's integer types, float, double or their complex forms"
    )]
    Type(String),
    #[error("a prototype cannot end in `...`; declare the parameters that are passed")]
    Variadic,
    #[error("the prototype names `{0}` twice")]
    Repeated(String),
    #[error("a prototype has at most {MAX_PARAMETERS} parameters")]
    TooManyParameters,
}

impl Prototype {
    pub fn parse(text: &str) -> Result<Prototype, PrototypeError> {
        Parser { rest: text }.prototype()
    }

    /// How it is called. `pure` is the caller's word: see [`Prototype::names_pure_libm`].
    pub fn signature(&self, pure: bool) -> Signature {
        let parameters = self.parameters.iter().filter_map(|parameter| parameter.ty.passed_as()).collect();
        Signature { parameters, result: self.result.passed_as(), pure }
    }

    /// Whether libm's function of this name is pure. Another library's may not be.
    pub fn names_pure_libm(&self) -> bool {
        let is_listed = |name: &str| {
            let real = name.strip_prefix('c').unwrap_or(name);
            OTHER_PURE.contains(&name) || MathFunction::ALL.iter().any(|known| [name, real].contains(&known.name()))
        };
        let by_value = self.parameters.iter().all(|parameter| !parameter.ty.is_pointer);
        by_value
            && self.name.as_deref().is_some_and(|name| is_listed(name) || name.strip_suffix('f').is_some_and(is_listed))
    }
}

impl CType {
    /// The type of the value that is passed: `U64` for a pointer, and `None` for `void`.
    pub fn passed_as(&self) -> Option<Element> {
        if self.is_pointer { Some(Element::U64) } else { self.element }
    }

    /// The C that declares `name`, which may be empty, with this type.
    pub fn declare(&self, name: &str) -> String {
        let space = if name.is_empty() || self.spelling.ends_with('*') { "" } else { " " };
        let length = self.length.map(|length| format!("[{length}]")).unwrap_or_default();
        format!("{}{space}{name}{length}", self.spelling)
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.declare(""))
    }
}

/// The declaration without its parameters' names.
impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let types: Vec<_> = self.parameters.iter().map(|parameter| parameter.ty.to_string()).collect();
        let list = if types.is_empty() { "void".into() } else { types.join(", ") };
        write!(f, "{}({list})", self.result.declare(self.name.as_deref().unwrap_or("(*)")))
    }
}

impl FromStr for Prototype {
    type Err = PrototypeError;

    fn from_str(text: &str) -> Result<Prototype, PrototypeError> {
        Prototype::parse(text)
    }
}

/// Whether `name` is spelt as a C identifier and is no keyword.
pub fn is_identifier(name: &str) -> bool {
    const KEYWORDS: &str = "_Bool _Complex alignas alignof asm auto bool break case char const constexpr continue default \
        do double else enum extern false float for goto if inline int long nullptr register restrict return short \
        signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned \
        void volatile while";
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(is_word_character)
        && !KEYWORDS.split(' ').any(|keyword| keyword == name)
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_type_word(word: &str) -> bool {
    let mut words = TYPES.iter().flat_map(|(spellings, _)| *spellings).flat_map(|spelling| spelling.split(' '));
    matches!(word, "const" | "void") || words.any(|known| known == word)
}

/// The type that some words name in any order; `None` inside for `void`.
fn named_type(words: &[&str]) -> Option<Option<Element>> {
    let mut words: Vec<&str> = words.iter().copied().filter(|&word| word != "const").collect();
    words.sort_unstable();
    let has = |word| words.contains(&word);
    let repeats = words.windows(2).any(|pair| pair[0] == pair[1] && pair[0] != "long");
    if repeats || (has("signed") && has("unsigned")) || (has("char") && has("int")) {
        return None;
    }
    let sized = has("short") || has("long") || has("char");
    let idle_int = sized || has("signed") || has("unsigned");
    words.retain(|&word| !(word == "int" && idle_int || word == "signed" && sized));
    let key = words.join(" ");
    let listed = TYPES.iter().find(|(spellings, _)| spellings.contains(&key.as_str()));
    if key == "void" { Some(None) } else { listed.map(|&(_, element)| Some(element)) }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn prototype(mut self) -> Result<Prototype, PrototypeError> {
        let result = self.ty()?;
        let name = if self.take("(") {
            self.expect("*", "a name or `(*)`")?;
            let name = self.name();
            self.expect(")", "`)`")?;
            name
        } else {
            Some(self.name().ok_or_else(|| self.unexpected("a name or `(*)`"))?)
        };
        self.expect("(", "`(`")?;
        let parameters = if self.take(")") { Vec::new() } else { self.parameters()? };
        self.take(";");
        self.expect("", "the end")?;
        Ok(Prototype { name, result, parameters })
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>, PrototypeError> {
        let mut parameters: Vec<Parameter> = Vec::new();
        loop {
            if self.peek() == "." {
                return Err(PrototypeError::Variadic);
            }
            let parameter = self.parameter()?;
            if parameter.ty.passed_as().is_none() {
                let stands_alone = parameters.is_empty() && parameter.name.is_none() && self.take(")");
                return if stands_alone { Ok(parameters) } else { Err(self.unexpected("`(void)` or `void *`")) };
            }
            if let Some(name) = &parameter.name
                && parameters.iter().any(|earlier| earlier.name == parameter.name)
            {
                return Err(PrototypeError::Repeated(name.clone()));
            }
            if parameters.len() == MAX_PARAMETERS {
                return Err(PrototypeError::TooManyParameters);
            }
            parameters.push(parameter);
            if !self.take(",") {
                return self.expect(")", "`,` or `)`").map(|()| parameters);
            }
        }
    }

    fn parameter(&mut self) -> Result<Parameter, PrototypeError> {
        let (mut ty, name) = (self.ty()?, self.name());
        if self.take("[") {
            ty.length = self.peek().parse().ok().filter(|&length| length > 0 && ty.element.is_some());
            match ty.length {
                Some(_) => _ = self.next(),
                None => ty.spelling.push_str(" *"),
            }
            self.expect("]", "a length of 1 or more, or `]`")?;
            ty.element = ty.element.filter(|_| !ty.is_pointer);
            ty.is_pointer = true;
        }
        Ok(Parameter { name, ty })
    }

    fn ty(&mut self) -> Result<CType, PrototypeError> {
        let mut words = Vec::new();
        while is_type_word(self.peek()) {
            words.push(self.next());
        }
        if words.iter().all(|&word| word == "const") {
            let is_word = self.peek().starts_with(is_word_character);
            return Err(if is_word { PrototypeError::Type(self.peek().into()) } else { self.unexpected("a type") });
        }
        let mut spelling = words.join(" ");
        let element = named_type(&words).ok_or_else(|| PrototypeError::Type(spelling.clone()))?;
        let mut stars = 0;
        while self.take("*") {
            spelling.push_str(if stars == 0 { " *" } else { "*" });
            stars += 1;
            self.take("const");
        }
        let is_const = words.contains(&"const");
        Ok(CType { element: element.filter(|_| stars < 2), is_pointer: stars > 0, is_const, length: None, spelling })
    }

    fn name(&mut self) -> Option<String> {
        (is_identifier(self.peek()) && !is_type_word(self.peek())).then(|| self.next().into())
    }

    /// A word, one other character, or nothing at the end.
    fn peek(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let word = rest.find(|character| !is_word_character(character)).unwrap_or(rest.len());
        &rest[..word.max(rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest.trim_start()[token.len()..];
        token
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str, expected: &'static str) -> Result<(), PrototypeError> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn unexpected(&self, expected: &'static str) -> PrototypeError {
        let found = if self.peek().is_empty() { "the end".into() } else { format!("`{}`", self.peek().escape_debug()) };
        PrototypeError::Syntax { expected, found }
    }
}

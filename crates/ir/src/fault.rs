//! What a kernel says when it fails or prints.

/// Which exception a failed check stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FaultClass {
    Runtime,
    ZeroDivision,
    Index,
    Range,
    FloatDomain,
    /// A real that no integer holds: `FloatDomain` if the first value is NaN or infinite, and otherwise `Range`.
    Conversion,
    Argument,
    MathDomain,
    Type,
    NoMemory,
    /// A refusal that only the call could show, made before the first cell.
    Refused,
    /// An exception class of the host's, by its full name.
    Named(String),
}

/// How to read the 64 bits of a value that goes into a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    /// An `I64`.
    Signed,
    /// An `I64`.
    Unsigned,
    /// An `F64`.
    Real,
    /// A `Bool`.
    Boolean,
}

/// A part of a message. Each `Value` takes the instruction's next argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// Bytes in the encoding of the source.
    Text(Vec<u8>),
    Value(Reading),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Piece {
        Piece::Text(text.into())
    }
}

/// The exception that a check raises.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub class: FaultClass,
    pub message: Vec<Piece>,
    /// The name of the message's encoding, where it is not UTF-8.
    pub encoding: Option<String>,
}

impl Fault {
    pub fn new(class: FaultClass, message: impl IntoIterator<Item = Piece>) -> Fault {
        Fault { class, message: message.into_iter().collect(), encoding: None }
    }

    /// A fault whose message holds no value.
    pub fn plain(class: FaultClass, message: &str) -> Fault {
        Fault::new(class, [message.into()])
    }

    /// How each value of the message is read, in order.
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        self.message.iter().filter_map(|piece| match piece {
            Piece::Value(reading) => Some(*reading),
            Piece::Text(_) => None,
        })
    }
}

/// One `printf`: text as it stands, and C directives that each take the instruction's next argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Print {
    /// Each `Value` is formatted by the next of `directives`.
    pub pieces: Vec<Piece>,
    /// Whole C directives, such as `%08.3f` for a real and `%5lld` for an integer.
    pub directives: Vec<String>,
}

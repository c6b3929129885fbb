//! What the frontend asks about the world outside a block.
//!
//! Each question is asked once and gets a [`Ref`]: its position in the order of asking. The host keeps the object that
//! each question found, and later questions name it by that `Ref`. Answers give types and never values, but for
//! [`Question::Value`]. A kernel applies to any call that gives the same answers to [its questions](crate::Kernel::questions).

use std::sync::Arc;

use carray_jit_ir::prototype::Prototype;
use carray_jit_ir::{Element, Function};

use crate::{Definition, Name};

/// The object that a question found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ref(pub u32);

impl Ref {
    /// The block that is being compiled: the first question is always [`Question::Block`].
    pub const BLOCK: Ref = Ref(0);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A *scope* is the `Ref` of [`Ref::BLOCK`], of an [`Answer::Proc`] or of an [`Answer::Method`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// The block itself, or the binding given with its text. The answer is not looked at, but must not vary.
    Block,
    /// An array given to the entry point: see [`Entry`](crate::Entry).
    Given(u8),
    /// The `self` of a block or Proc.
    Receiver { scope: Ref },
    /// A local variable that a block or Proc closes over.
    Local { scope: Ref, name: Name },
    /// `name` has its `@`. One that was never set is `Nil`.
    InstanceVariable { object: Ref, name: Name },
    /// A bare constant, looked up where the scope's code was written.
    Constant { scope: Ref, name: Name },
    /// `module::name`, or `::name`.
    ConstantIn { module: Option<Ref>, name: Name },
    /// The method that a call would reach, private ones included: `Method`, `Native` or `Undefined`.
    Method { object: Ref, name: Name },
    /// What a [`Native::Getter`] gives; also `class` of an object, `begin` and `end` of a `Range`, `size` of a
    /// `Table`, and `name` and `super_method` of a method.
    Member { object: Ref, name: Name },
    /// An entry of a `Hash`. A missing one is `Undefined`, or `Opaque` if the Hash has a default value or block.
    Entry { hash: Ref, key: Key },
    /// A member of a `List` or a `Table`.
    Item { list: Ref, position: u32 },
    /// Whether a `Symbol` or `String` equals the key: `Boolean`.
    Equals { value: Ref, key: Key },
    /// Whether two `Local` questions, or two `InstanceVariable` questions, of one name reach the same variable: `Boolean`.
    SameVariable(Ref, Ref),
    /// The value of an `Integer`, `Unsigned`, `Exact`, `Real` or `Complex`, which becomes a part of the code: `Bits`.
    Value(Ref),
    /// The address of a borrowed function, which becomes a part of a written one: `Bits([address, 0])`.
    Address(Ref),
}

/// A Hash's key, or what a Symbol or String is compared with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Symbol(Name),
    String(Name),
    Integer(i64),
    /// A captured `Symbol` or `String`.
    Captured(Ref),
}

/// What kind of thing a question found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// There is no such variable, constant, method or entry.
    Undefined,
    Nil,
    Boolean(bool),
    /// An Integer that int64 holds.
    Integer,
    /// An Integer in `2**63...2**64`.
    Unsigned,
    /// Any other Integer, or a Rational. It is supplied as its `to_f`.
    Exact,
    Real,
    Complex,
    /// To [`Question::Value`]: [`Part::Integer`](crate::Part::Integer) and 0 for an `Integer` or `Unsigned`, and otherwise
    /// [`Part::Real`](crate::Part::Real) and [`Part::Imaginary`](crate::Part::Imaginary).
    Bits([u64; 2]),
    Symbol,
    String,
    /// A numeric or boolean array. A `CScalar` has rank 0.
    Array {
        element: Element,
        rank: u8,
        masked: bool,
    },
    /// A Ruby Array of numbers, or of booleans, or a rectangular nest of them. An empty one is of `Integer`s, at rank 1.
    Table {
        kind: TableKind,
        rank: u8,
    },
    /// Any other Ruby Array, with its length.
    List(u32),
    Hash,
    Range {
        exclusive: bool,
    },
    /// A `CArray::Rng`.
    Generator,
    /// A C function. The number is the same for borrowed functions that differ only in address, and is otherwise
    /// different for different functions.
    Function(u64),
    /// A Proc. The number stands for its code: closures of one block share it.
    Proc(u64),
    /// A method written in Ruby. The number stands for its code, and changes when the method is redefined.
    Method(u64),
    /// A method with no Ruby source.
    Native(Native),
    Module(Module),
    /// A subclass of `Exception`. The number stands for the class.
    ExceptionClass(u64),
    /// `UNDEF`.
    Undef,
    /// Any other object. Its methods, instance variables and constants may be asked for.
    Object,
    /// Something that a kernel cannot use, such as an object array.
    Opaque,
}

/// What the cells of a table are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableKind {
    Boolean,
    /// Integers that int64 holds.
    Integer,
    Real,
    /// Integers and Floats.
    Mixed,
    /// Complex numbers, alone or among other numbers.
    Complex,
}

/// A method with no Ruby source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Native {
    /// An `attr_reader` of the instance variable of its own name.
    Reader,
    /// An `attr_writer` of the instance variable of its own name.
    Writer,
    /// A member of a Struct or Data, or an alias of an `attr_reader`: [`Question::Member`] reads it.
    Getter,
    /// A function of `Math`, under its own name.
    Math,
    Other,
}

/// A module whose functions the language has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Module {
    Math,
    CArray,
    Array,
    Complex,
    Float,
}

/// A function that a kernel may call.
#[derive(Clone, Debug)]
pub struct CFunction {
    pub prototype: Arc<Prototype>,
    pub implementation: Implementation,
}

#[derive(Clone, Debug)]
pub enum Implementation {
    /// The [`Kernel::function`](crate::Kernel::function) of an [`Entry::Function`](crate::Entry::Function).
    Written(Arc<Function>),
    /// Someone else's code. It is `pure` if it is known to be total, touch no memory and have no state.
    Borrowed { pure: bool },
}

/// The world outside a block. Only [`Host::ask`] is repeated at later calls: the rest depend on its answers alone.
pub trait Host {
    /// Answers the next question, and keeps what it found under the next [`Ref`].
    fn ask(&mut self, question: &Question) -> Answer;

    /// The text of an [`Answer::Proc`] or [`Answer::Method`], or why it cannot be had.
    fn definition(&mut self, code: Ref) -> Result<Definition, String>;

    /// The function behind an [`Answer::Function`].
    fn function(&mut self, function: Ref) -> Option<CFunction>;

    /// For an [`Answer::ExceptionClass`], the name that [`FaultClass::Named`](carray_jit_ir::FaultClass::Named) is to
    /// carry. For anything else, what to call it in a refusal, such as "a Time" or "an object array".
    fn describe(&mut self, object: Ref) -> String;

    /// Whether `Math`, `Float`, `Complex`, `Array`, `CArray` or `UNDEF` has its usual meaning in a scope. If it has, it
    /// is not looked up at each call.
    fn is_standard(&mut self, _scope: Ref, _name: &str) -> bool {
        true
    }
}

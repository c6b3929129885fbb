//! The types of values, and of the cells that arrays store.

/// The type of one lane. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// True or false; in a vector, a lane mask.
    Bool,
    I8,
    I16,
    I32,
    /// Also the type of subscripts and addresses.
    I64,
    F32,
    F64,
    /// An operand or a local array. It is never carried, selected or passed.
    Array,
}

impl Scalar {
    pub const INTEGERS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];

    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Scalar::Bool | Scalar::I8 => 1,
            Scalar::I16 => 2,
            Scalar::I32 | Scalar::F32 => 4,
            Scalar::I64 | Scalar::F64 | Scalar::Array => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    /// The integer type of `bytes` bytes, which is 1, 2, 4 or 8.
    pub const fn integer_of(bytes: u32) -> Scalar {
        Scalar::INTEGERS[bytes.trailing_zeros() as usize]
    }

    /// The one spelling of a constant: integers sign-extended, floats zero-extended, booleans 0 or 1.
    pub const fn canonical(self, bits: u64) -> u64 {
        match self {
            Scalar::Bool => bits & 1,
            Scalar::F32 => bits as u32 as u64,
            _ => ((bits << (64 - self.bits())) as i64 >> (64 - self.bits())) as u64,
        }
    }

    /// The low bits of a canonical integer, read as unsigned.
    pub const fn unsigned(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }

    pub const fn lanes(self, lanes: u32) -> Type {
        Type { scalar: self, lanes }
    }
}

/// A scalar type in one lane or several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// A power of two.
    pub lanes: u32,
}

impl Type {
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes
    }

    /// As many lanes, of another scalar.
    pub const fn with(self, scalar: Scalar) -> Type {
        scalar.lanes(self.lanes)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        scalar.lanes(1)
    }
}

/// What a cell of an array, or a parameter of a C function, holds. The order is CArray's order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    /// One byte, 0 or 1.
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// Two `F32`: the real part, then the imaginary.
    C64,
    /// Two `F64`.
    C128,
}

impl Element {
    pub const ALL: [Element; 13] = {
        use Element::*;
        [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, C64, C128]
    };

    /// CArray's other names for some types.
    pub const ALIASES: [(&str, Element); 7] = {
        use Element::*;
        [
            ("byte", U8),
            ("short", I16),
            ("int", I32),
            ("float", F32),
            ("double", F64),
            ("complex", C64),
            ("dcomplex", C128),
        ]
    };

    /// CArray's name for the type.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; 13] = [
            "boolean", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64",
            "cmplx64", "cmplx128",
        ];
        NAMES[self as usize]
    }

    pub fn from_name(name: &str) -> Option<Element> {
        Element::ALL.into_iter().find(|element| element.name() == name)
    }

    /// The type of each value that a load gives and a store takes.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        match self {
            Element::Bool => Scalar::Bool,
            Element::I8 | Element::U8 => Scalar::I8,
            Element::I16 | Element::U16 => Scalar::I16,
            Element::I32 | Element::U32 => Scalar::I32,
            Element::I64 | Element::U64 => Scalar::I64,
            Element::F32 | Element::C64 => Scalar::F32,
            Element::F64 | Element::C128 => Scalar::F64,
        }
    }

    /// How many values make a cell: two for a complex one.
    #[inline]
    pub const fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        self.scalar().bytes() as usize * self.parts()
    }

    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Element::C64 | Element::C128)
    }

    pub const fn is_real(self) -> bool {
        matches!(self, Element::F32 | Element::F64)
    }

    pub const fn is_integer(self) -> bool {
        self.scalar().is_integer()
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, Element::U8 | Element::U16 | Element::U32 | Element::U64)
    }

    /// The signed element that stores a value of type `scalar`.
    pub const fn storing(scalar: Scalar) -> Element {
        match scalar {
            Scalar::Bool => Element::Bool,
            Scalar::I8 => Element::I8,
            Scalar::I16 => Element::I16,
            Scalar::I32 => Element::I32,
            Scalar::I64 | Scalar::Array => Element::I64,
            Scalar::F32 => Element::F32,
            Scalar::F64 => Element::F64,
        }
    }
}

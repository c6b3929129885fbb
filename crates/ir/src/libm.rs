//! The functions of the platform's libm that code may call.

use crate::{Element, Signature};

macro_rules! math_functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        /// A pure function of `math.h` or `complex.h`, named by its `double` form.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MathFunction { $($variant,)* }

        impl MathFunction {
            pub const ALL: &[MathFunction] = &[$(MathFunction::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(MathFunction::$variant => $name,)* }
            }

            pub const fn arity(self) -> usize {
                match self { $(MathFunction::$variant => $arity,)* }
            }
        }
    };
}

math_functions! {
    Sqrt "sqrt" 1, Cbrt "cbrt" 1, Hypot "hypot" 2, Pow "pow" 2,
    Exp "exp" 1, Exp2 "exp2" 1, Expm1 "expm1" 1,
    Log "log" 1, Log2 "log2" 1, Log10 "log10" 1, Log1p "log1p" 1, Logb "logb" 1,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1, Atan2 "atan2" 2,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1,
    Erf "erf" 1, Erfc "erfc" 1, Tgamma "tgamma" 1,
    Fmod "fmod" 2, Fma "fma" 3, Nextafter "nextafter" 2,
}

/// A math function at one width. Its arguments and its result all have the type `element`, real or complex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Libm {
    pub function: MathFunction,
    pub element: Element,
}

impl Libm {
    /// The C name: `sinf`, `sin`, `csinf` or `csin`.
    pub fn symbol(self) -> String {
        let prefix = if self.element.is_complex() { "c" } else { "" };
        let suffix = if matches!(self.element, Element::F32 | Element::C64) { "f" } else { "" };
        format!("{prefix}{}{suffix}", self.function.name())
    }

    pub fn signature(self) -> Signature {
        Signature { parameters: vec![self.element; self.function.arity()], result: Some(self.element), pure: true }
    }
}

//! The ways to call a block. Everything in an [`Entry`] decides the code, so it is a part of a kernel's key.

use std::sync::Arc;

use carray_jit_ir::Element;
use carray_jit_ir::prototype::Prototype;

use crate::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// `jit_for`, with the step of each extent.
    For {
        steps: Vec<Step>,
        reassociate: bool,
    },
    /// `jit_init`. `Given(0)` is the receiver.
    Init {
        reassociate: bool,
    },
    Each,
    Map,
    /// `jit_stencil`. `Given(0..windows)` are its arrays.
    Stencil {
        windows: u8,
        border: Border,
        output: StencilOutput,
    },
    /// `jit_contract` and `contraction_of`. `axes` are the Symbols given, if any.
    Contract {
        axes: Vec<Name>,
        reassociate: bool,
    },
    /// `jit_function`. The IR function has the prototype's parameters and result, in C's types, with a pointer as an
    /// `I64` and a complex number as two values. It has no operands, and nothing supplies its arguments.
    Function(Arc<Prototype>),
    /// `jit_call`: a function whose parameters are named by its prototype.
    Call(Arc<Prototype>),
}

impl Entry {
    /// The method's name.
    pub fn name(&self) -> &'static str {
        match self {
            Entry::For { .. } => "jit_for",
            Entry::Init { .. } => "jit_init",
            Entry::Each => "jit_each",
            Entry::Map => "jit_map",
            Entry::Stencil { .. } => "jit_stencil",
            Entry::Contract { .. } => "jit_contract",
            Entry::Function(_) => "jit_function",
            Entry::Call(_) => "jit_call",
        }
    }

    pub(crate) fn prototype(&self) -> Option<&Arc<Prototype>> {
        if let Entry::Function(prototype) | Entry::Call(prototype) = self { Some(prototype) } else { None }
    }

    pub(crate) fn is_elementwise(&self) -> bool {
        matches!(self, Entry::Each | Entry::Map)
    }

    /// Whether the block's own sums may be regrouped.
    pub(crate) fn reassociates(&self) -> bool {
        matches!(self, Entry::For { reassociate: true, .. } | Entry::Init { reassociate: true })
    }
}

/// How an extent goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// By 1.
    Up,
    /// By -1.
    Down,
    Other,
}

/// What a stencil does where its window leaves the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Border {
    Mask,
    Skip,
    Zero,
    Clamp,
    Wrap,
}

/// Where a stencil's values go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StencilOutput {
    /// A new array of the value's type.
    Inferred,
    /// A new array of this type.
    Typed(Element),
    /// `Given(windows)`.
    Into,
}

//! A kernel: a verified function, and what has been made of it so far.

mod call;
mod compile;
mod diagnostics;
mod form;
mod inspect;
mod precedent;
mod snapshot;
mod walk;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use carray_jit_ir::{self as ir, Function, Op, Stage};
use carray_jit_optimiser::{Use, over_cells, uses};
use form::{Form, Variant};
use once_cell::race::OnceBox;
use precedent::Precedent;

use crate::{Error, MAX_RANK, on_large_stack};

/// Where a kernel was written, for listings and the disk cache.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Such as `smooth.rb:42`.
    pub place: String,
    /// The block's text.
    pub source: String,
}

/// A function in typed IR, with the machine code that its calls have needed so far.
///
/// Code is specialised to what a call shows (strides, overlap, small extents), compiled at first need, and freed with the
/// kernel. Any number of threads may call one kernel at once.
///
/// A kernel with [walked](ir::Operand::walked) operands is *element-wise*: its function is the work of one cell, and each
/// call broadcasts those operands and visits every cell.
pub struct Kernel {
    function: Arc<Function>,
    origin: Origin,
    /// Whether it goes to the disk cache and the dump.
    is_listed: bool,
    uses: Vec<Use>,
    /// The positions of the walked operands, and of the written ones.
    walked: Vec<usize>,
    written: Vec<usize>,
    /// Whether nothing could tell in which order an element-wise call visits its cells.
    is_order_free: bool,
    /// Set once it is known to touch nothing but its operands.
    is_safe: AtomicBool,
    /// One form; or for an element-wise kernel, one for each rank from 1.
    forms: Vec<OnceBox<Form>>,
    /// The variant that ran last, which one of `forms` owns.
    last: AtomicPtr<Variant>,
    precedent: Precedent,
}

impl Kernel {
    /// Verifies a function. Nothing is compiled until it is called.
    pub fn new(function: impl Into<Arc<Function>>, origin: Origin) -> Result<Kernel, Error> {
        let function = function.into();
        on_large_stack(|| {
            verify(&function)?;
            let uses = uses(&function);
            let slots = || 0..function.operands.len();
            let walked: Vec<_> = slots().filter(|&slot| function.operands[slot].walked).collect();
            let written: Vec<_> = slots().filter(|&slot| uses[slot].written).collect();
            let is_order_free = written.iter().all(|slot| walked.contains(slot)) && is_silent(&function);
            Ok(Kernel {
                forms: (0..if walked.is_empty() { 1 } else { MAX_RANK }).map(|_| OnceBox::new()).collect(),
                precedent: Precedent::new(&function),
                is_listed: true,
                is_safe: AtomicBool::new(false),
                last: AtomicPtr::default(),
                function,
                origin,
                uses,
                walked,
                written,
                is_order_free,
            })
        })?
    }

    /// A kernel that no user wrote, and that is therefore left out of the disk cache and the dump.
    pub fn unlisted(function: Function) -> Result<Kernel, Error> {
        let origin = Origin { place: format!("({})", function.name), source: String::new() };
        Ok(Kernel { is_listed: false, ..Kernel::new(function, origin)? })
    }

    /// The function as it was given.
    pub fn function(&self) -> &Arc<Function> {
        &self.function
    }

    /// Where it was written.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// What it does to each operand.
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// Whether it has walked operands.
    pub fn is_element_wise(&self) -> bool {
        !self.walked.is_empty()
    }

    /// Refuses a function that could reach memory outside its operands.
    #[inline]
    pub(crate) fn require_safe(&self) -> Result<(), Error> {
        if !self.is_safe.load(Ordering::Relaxed) {
            let refusal = |error| Error::refused(format!("only `run_raw` runs this kernel: {error}"));
            on_large_stack(|| ir::verify_safe(&self.function))?.map_err(refusal)?;
            self.is_safe.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// The form whose walked operands have this rank.
    #[inline]
    fn form(&self, rank: usize) -> Result<&Form, Error> {
        self.forms[rank - 1].get_or_try_init(|| on_large_stack(|| Box::new(Form::new(self.with_loops(rank), rank))))
    }

    /// The function, with the loops over its walked operands if it has any.
    fn with_loops(&self, rank: usize) -> Arc<Function> {
        if self.is_element_wise() { Arc::new(over_cells(&self.function, rank)) } else { self.function.clone() }
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kernel").field("name", &self.function.name).field("place", &self.origin.place).finish()
    }
}

fn verify(function: &Function) -> Result<(), Error> {
    let malformed = |reason: &dyn std::fmt::Display| Error::Compile(format!("the IR is malformed: {reason}"));
    ir::verify(function, Stage::Typed).map_err(|error| malformed(&error))?;
    if function.operands.iter().any(|operand| operand.walked) && !function.results.is_empty() {
        return Err(malformed(&"an element-wise function has results"));
    }
    Ok(())
}

/// Whether a function can neither fail nor be seen from outside. Any subscript may miss.
fn is_silent(function: &Function) -> bool {
    let effects = function.effects();
    let mut is_silent = !effects.fails && !effects.ordered && function.operands.iter().all(|operand| operand.rank == 0);
    function.walk(Function::BODY, &mut |_, inst| {
        let effects = inst.op.effects();
        let is_access = matches!(inst.op, Op::Load(_) | Op::Store(_));
        is_silent &= !matches!(inst.op, Op::Local(_)) && (is_access || !(effects.reads || effects.writes));
    });
    is_silent
}

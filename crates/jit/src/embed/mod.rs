//! The safe way in, for Rust tools: borrowed arrays, and kernels that can touch nothing else.

mod block;
mod input;
mod scope;
#[cfg(feature = "ndarray")]
mod views;

pub use block::Block;
use carray_jit_frontend::Datum;
use carray_jit_ir::Scalar;
use carray_jit_optimiser::Memory;
use input::Kind;
pub use input::{Cell, Input};
pub use scope::Scope;
use smallvec::SmallVec;

use crate::{Error, Host, Kernel, NoHost, Options, RawArray, Results};

impl Kernel {
    /// Calls the kernel. The numbers among `inputs` are its arguments, in order, and the arrays its operands.
    ///
    /// A function that reaches memory by address, or calls foreign code, is refused: only [`Kernel::run_raw`] runs those.
    ///
    /// ```
    /// use carray_jit::ir::{Builder, Element, Operand, Scalar};
    /// use carray_jit::{Kernel, Origin};
    ///
    /// let mut b = Builder::new("scale");
    /// let factor = b.add_argument(Scalar::F64);
    /// let x = b.add_operand(Operand::walked("x", Element::F64));
    /// let cell = b.load(x, &[])[0];
    /// let scaled = b.mul(cell, factor);
    /// b.store(x, &[], &[scaled]);
    /// let scale = Kernel::new(b.finish(&[]), Origin::default())?;
    ///
    /// let mut x = [1.0, 2.0, 3.0];
    /// scale.call(&mut [0.5.into(), (&mut x).into()])?;
    /// assert_eq!(x, [0.5, 1.0, 1.5]);
    /// # Ok::<(), carray_jit::Error>(())
    /// ```
    pub fn call(&self, inputs: &mut [Input]) -> Result<Results, Error> {
        self.call_with(inputs, Options::current(), &NoHost)
    }

    /// [`Kernel::call`], with its own options and with a host that may stop it.
    pub fn call_with(&self, inputs: &mut [Input], options: Options, host: &dyn Host) -> Result<Results, Error> {
        let (mut arguments, mut operands) = (SmallVec::<[u64; 8]>::new(), SmallVec::<[RawArray; 8]>::new());
        for input in inputs.iter() {
            match &input.kind {
                Kind::Number(number) => arguments.push(self.argument(arguments.len(), *number)?),
                Kind::Range(_) => return Err(Error::Mismatch("a kernel built from IR takes no range".into())),
                Kind::Array(array) => operands.push(self.operand(operands.len(), array)?),
            }
        }
        self.require_safe()?;
        // SAFETY: the function touches only its operands, which are borrowed, and exclusively so if it writes them.
        unsafe { self.run_raw(&arguments, &operands, options, host) }
    }

    /// The word for a number. One past the last argument is left for `run_raw` to count.
    #[inline]
    fn argument(&self, position: usize, number: Datum) -> Result<u64, Error> {
        let Some(&scalar) = self.function().arguments.get(position) else { return Ok(0) };
        let fits = |integer: i64| {
            [scalar.canonical(integer as u64), scalar.unsigned(integer as u64)].contains(&(integer as u64))
        };
        match (scalar, number) {
            (Scalar::Bool, Datum::Boolean(truth)) => Ok(truth.into()),
            (Scalar::F64, Datum::Real(real)) => Ok(real.to_bits()),
            (Scalar::F32, Datum::Real(real)) => Ok((real as f32).to_bits().into()),
            (Scalar::I64, Datum::Unsigned(integer)) => Ok(integer),
            (_, Datum::Integer(integer)) if scalar.is_integer() && fits(integer) => Ok(integer as u64),
            _ => {
                Err(Error::Mismatch(format!("argument {position} is declared as {scalar:?}, and was given {number:?}")))
            }
        }
    }

    #[inline]
    fn operand<'a>(&self, slot: usize, array: &'a input::Array) -> Result<RawArray<'a>, Error> {
        if !array.is_writable && self.uses().get(slot).is_some_and(|used| used.written) {
            return Err(not_writable(&self.function().operands[slot].name));
        }
        Ok(RawArray { memory: Memory::Private, ..array.raw() })
    }
}

#[cold]
fn not_writable(name: &str) -> Error {
    Error::Mismatch(format!("the kernel writes `{name}`, which was given by a shared reference"))
}

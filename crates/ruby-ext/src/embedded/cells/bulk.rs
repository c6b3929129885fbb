//! Copies bytes. A large copy is a kernel, so that it has the engine's threads.

use carray_jit::ir::{Builder, Element, Operand};
use carray_jit::{Error, Kernel, Memory, NoHost, Options, RawArray};
use once_cell::race::OnceBox;

/// Below this, one core copies faster than the work can be shared.
const LEAST_SHARED_BYTES: usize = 2 << 20;

#[inline]
pub fn copy_bytes(target: &mut [u8], source: &[u8]) {
    let is_shared = source.len() >= LEAST_SHARED_BYTES && Options::current().threads > 1;
    // The array's core works even where no kernel can be compiled.
    if !is_shared || copy_on_threads(target, source).is_err() {
        target.copy_from_slice(source);
    }
}

fn copy_on_threads(target: &mut [u8], source: &[u8]) -> Result<(), Error> {
    static KERNEL: OnceBox<Kernel> = OnceBox::new();
    let kernel = KERNEL.get_or_try_init(|| {
        let mut b = Builder::new("copy");
        let [target, source] = ["target", "source"].map(|name| b.add_operand(Operand::walked(name, Element::U8)));
        let byte = b.load(source, &[]);
        b.store(target, &[], &byte);
        Kernel::unlisted(b.finish(&[])).map(Box::new)
    })?;
    let lengths = [[target.len()], [source.len()]];
    let bytes =
        |address, lengths| RawArray { memory: Memory::Private, ..RawArray::new(address, Element::U8, lengths, &[1]) };
    let operands = [bytes(target.as_mut_ptr(), &lengths[0]), bytes(source.as_ptr().cast_mut(), &lengths[1])];
    // SAFETY: both slices are borrowed for the call, and the kernel writes only the first.
    unsafe { kernel.run_raw(&[], &operands, Options::current(), &NoHost) }.map(drop)
}

//! Joining compiled functions into one run of bytes, with the calls between them resolved.

use std::ops::Range;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::{Context, FinalizedRelocTarget};

use crate::Error;
use crate::generator::{Processor, failure};

/// Every routine starts on a cache line, so that the alignment of its loops and constants holds.
pub(crate) const ALIGNMENT: usize = 64;

/// How far a call reaches on aarch64.
const MOST_BYTES: usize = 1 << 27;

/// A program's machine code, which runs at any address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// Where each routine lies in `bytes`.
    pub routines: Vec<Range<u32>>,
}

/// One compiled function.
#[derive(Clone, Default)]
pub(crate) struct Part {
    pub bytes: Vec<u8>,
    calls: Vec<Call>,
}

#[derive(Clone)]
struct Call {
    /// Where the four bytes that name the callee are.
    offset: usize,
    /// A position among the parts.
    callee: usize,
    addend: i64,
}

impl Part {
    pub fn compiled_in(context: &Context) -> Result<Part, Error> {
        let code = context.compiled_code().ok_or_else(|| failure("nothing was compiled"))?;
        let calls = code.buffer.relocs().iter().map(|reloc| match (reloc.kind, &reloc.target) {
            (Reloc::X86CallPCRel4 | Reloc::Arm64Call, FinalizedRelocTarget::ExternalName(ExternalName::User(name))) => {
                let callee = context.func.params.user_named_funcs()[*name].index as usize;
                Ok(Call { offset: reloc.offset as usize, callee, addend: reloc.addend })
            }
            _ => Err(failure(format!("the code would depend on its address, by {reloc:?}"))),
        });
        Ok(Part { bytes: code.code_buffer().to_vec(), calls: calls.collect::<Result<_, _>>()? })
    }

    pub fn calls(&self, callee: usize) -> bool {
        self.calls.iter().any(|call| call.callee == callee)
    }
}

impl Image {
    /// Joins `parts`, of which the first `routines` are the program's own.
    pub(crate) fn link(parts: &[Part], routines: usize, processor: Processor) -> Result<Image, Error> {
        let mut image = Image::default();
        for part in parts {
            let start = image.bytes.len().next_multiple_of(ALIGNMENT);
            image.bytes.resize(start, 0);
            image.bytes.extend_from_slice(&part.bytes);
            image.routines.push(start as u32..image.bytes.len() as u32);
        }
        if image.bytes.len() > MOST_BYTES {
            return Err(failure(format!("the code takes more than {MOST_BYTES} bytes")));
        }
        for (part, extent) in parts.iter().zip(&image.routines) {
            for call in &part.calls {
                let place = extent.start as usize + call.offset;
                let distance = i64::from(image.routines[call.callee].start) + call.addend - place as i64;
                let field = match processor {
                    Processor::X86 => distance as u32,
                    Processor::Arm => (distance >> 2) as u32 & 0x03ff_ffff,
                };
                image.bytes[place..].iter_mut().zip(field.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
            }
        }
        image.routines.truncate(routines);
        Ok(image)
    }
}

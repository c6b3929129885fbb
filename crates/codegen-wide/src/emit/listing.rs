//! Machine code as text.

use std::fmt;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use super::Assembled;
use crate::table::VECTOR_BYTES;

impl fmt::Display for Assembled {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_show_branch_size(false);
        options.set_space_after_operand_separator(true);

        let (code, pool) = self.bytes.split_at(self.pool_start);
        for instruction in Decoder::new(64, code, DecoderOptions::NONE) {
            let mut text = String::new();
            formatter.format(&instruction, &mut text);
            writeln!(out, "{:6x}  {text}", instruction.ip())?;
        }
        for (address, constant) in (code.len()..).step_by(VECTOR_BYTES as usize).zip(pool.chunks(VECTOR_BYTES as usize))
        {
            let words = constant.as_chunks().0.iter().map(|&word| format!("{:#x}", u64::from_le_bytes(word)));
            writeln!(out, "{address:6x}  dq {}", words.collect::<Vec<_>>().join(", "))?;
        }
        Ok(())
    }
}

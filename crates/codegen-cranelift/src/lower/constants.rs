//! Constants. An integer is made where it is used, and mostly becomes an immediate; the rest are made ahead of the
//! loop.

use carray_jit_ir::Type;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use super::{Lowering, register_type};

impl Lowering<'_, '_> {
    /// `bits` in every lane.
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> clif::Value {
        let lane = ty.scalar.unsigned(bits);
        if !ty.is_vector() && !ty.scalar.is_float() {
            return self.builder.ins().iconst(register_type(ty), lane as i64);
        }
        let ones_apart = if ty.is_vector() { u128::MAX / u128::from(ty.scalar.unsigned(u64::MAX)) } else { 1 };
        self.pattern(register_type(ty), u128::from(lane) * ones_apart)
    }

    /// A float or a vector with these bits.
    pub(super) fn pattern(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        let Some(cycle) = self.cycle else {
            self.builder.ensure_inserted_block();
            return make(self.builder.cursor(), ty, bits);
        };
        *self.hoisted.entry((cycle, ty, bits)).or_insert_with(|| {
            let entering = self.ends[self.graph.cycles[cycle].preheader].expect("a loop comes after its preheader");
            make(FuncCursor::new(self.builder.func).at_inst(entering), ty, bits)
        })
    }
}

fn make(mut cursor: FuncCursor, ty: clif::Type, bits: u128) -> clif::Value {
    match ty {
        types::F32 => cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
        types::F64 => cursor.ins().f64const(Ieee64::with_bits(bits as u64)),
        _ => {
            let constant = cursor.func.dfg.constants.insert(bits.to_le_bytes()[..].into());
            cursor.ins().vconst(ty, constant)
        }
    }
}

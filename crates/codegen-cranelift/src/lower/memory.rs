//! Reads, writes and the frame.

use carray_jit_ir::{Address, Scalar, Type, Value};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind};

use super::{Lowering, lane_type, register_type, vector_type};

/// The scalar that carries a vector of fewer than 16 bytes to and from memory. A float goes straight to a vector
/// register.
fn carrier(ty: Type) -> Option<Scalar> {
    match ty.bytes() {
        _ if !ty.is_vector() => None,
        2 => Some(Scalar::I16),
        4 => Some(Scalar::F32),
        8 => Some(Scalar::F64),
        _ => None,
    }
}

fn unaligned() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Lowering<'_, '_> {
    pub(super) fn read(&mut self, address: Address, place: &[Value], ty: Type) -> clif::Value {
        let pointer = self.pointer(address, place, ty);
        let Some(carrier) = carrier(ty) else {
            return self.builder.ins().load(register_type(ty), unaligned(), pointer, address.offset);
        };
        let bytes = self.builder.ins().load(lane_type(carrier), unaligned(), pointer, address.offset);
        let vector = self.builder.ins().scalar_to_vector(vector_type(carrier), bytes);
        self.reinterpret(vector, register_type(ty))
    }

    pub(super) fn write(&mut self, value: Value, address: Address, place: &[Value]) {
        let ty = self.function.ty(value);
        let (pointer, mut value) = (self.pointer(address, place, ty), self.get(value));
        if let Some(carrier) = carrier(ty) {
            let vector = self.reinterpret(value, vector_type(carrier));
            value = self.builder.ins().extractlane(vector, 0);
        }
        self.builder.ins().store(unaligned(), value, pointer, address.offset);
    }

    pub(super) fn stack(&mut self, pointer: Value, bytes: u32) {
        let slot = self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 4));
        self.slots.insert(pointer, slot);
    }

    /// An address without its offset, in a form that Cranelift folds into the access.
    fn pointer(&mut self, address: Address, place: &[Value], ty: Type) -> clif::Value {
        let &[base, index] = place else { return self.get(place[0]) };
        let key = (base, index, address.scale);
        if let Some(&pointer) = self.addresses.get(&key) {
            return pointer;
        }
        let (base, mut index) = (self.get(base), self.get(index));
        if address.scale > 1 {
            index = self.builder.ins().ishl_imm_u(index, i64::from(address.scale.ilog2()));
        }
        let mut pointer = self.builder.ins().iadd(base, index);
        if !self.is_x86() && (ty.is_vector() || address.offset != 0) {
            // aarch64 has an index or an offset, not both. Hiding the sum makes neighbouring accesses share it.
            pointer = self.builder.ins().bitcast(I64, MemFlagsData::new(), pointer);
        }
        self.addresses.insert(key, pointer);
        pointer
    }
}

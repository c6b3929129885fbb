//! Arrays, raw memory and calls.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Builder;
use crate::{Access, Address, Callee, Element, Libm, MathFunction, Op, Scalar, Signature, Type, Value, Values};

fn part_types(element: Element) -> SmallVec<[Type; 2]> {
    smallvec![element.scalar().into(); element.parts()]
}

fn joined(first: Value, rest: &[&[Value]]) -> Values {
    std::iter::once(first).chain(rest.iter().flat_map(|values| values.iter().copied())).collect()
}

impl Builder {
    /// A private array with unspecified cells.
    pub fn local(&mut self, element: Element, lengths: &[Value]) -> Value {
        self.value(Op::Local(element), lengths, Scalar::Array)
    }

    pub fn dim(&mut self, array: Value, axis: usize) -> Value {
        self.value(Op::Dim(axis as u8), &[array], Scalar::I64)
    }

    pub fn address_of(&mut self, array: Value) -> Value {
        self.value(Op::AddressOf, &[array], Scalar::I64)
    }

    /// The parts of a cell, in the type that stores them.
    pub fn load(&mut self, array: Value, subscripts: &[Value]) -> Values {
        self.load_with(Access::default(), array, subscripts)
    }

    pub fn load_with(&mut self, access: Access, array: Value, subscripts: &[Value]) -> Values {
        self.push(Op::Load(access), &joined(array, &[subscripts]), &part_types(self.array(array).0))
    }

    pub fn store(&mut self, array: Value, subscripts: &[Value], parts: &[Value]) {
        self.store_with(Access::default(), array, subscripts, parts);
    }

    pub fn store_with(&mut self, access: Access, array: Value, subscripts: &[Value], parts: &[Value]) {
        self.push(Op::Store(access), &joined(array, &[subscripts, parts]), &[]);
    }

    /// Reads at an address whose arguments are `place`: the base, and the index if it has a scale.
    pub fn read(&mut self, ty: impl Into<Type>, address: Address, place: &[Value]) -> Value {
        self.value(Op::Read(address), place, ty)
    }

    pub fn write(&mut self, value: Value, address: Address, place: &[Value]) {
        self.push(Op::Write(address), &joined(value, &[place]), &[]);
    }

    /// A libm function of real arguments of one type.
    pub fn math(&mut self, function: MathFunction, args: &[Value]) -> Value {
        self.libm(Libm { function, element: Element::storing(self.scalar(args[0])) }, args)[0]
    }

    pub fn libm(&mut self, libm: Libm, parts: &[Value]) -> Values {
        self.push(Op::Libm(libm), parts, &part_types(libm.element))
    }

    pub fn call(&mut self, callee: Callee, args: &[Value], results: &[Scalar]) -> Values {
        let types: SmallVec<[Type; 2]> = results.iter().map(|&scalar| scalar.into()).collect();
        self.push(Op::Call(callee), args, &types)
    }

    pub fn call_foreign(&mut self, signature: impl Into<Arc<Signature>>, address: Value, parts: &[Value]) -> Values {
        let signature = signature.into();
        let types = signature.result.map(part_types).unwrap_or_default();
        self.push(Op::CallForeign(signature), &joined(address, &[parts]), &types)
    }
}

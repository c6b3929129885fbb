//! Rust values that Ruby objects own.

use std::ops::Deref;

use magnus::rb_sys::AsRawValue;
use magnus::{TypedData, Value, prelude::*};

use super::{Type, ruby, type_of};

/// Lets a type be owned by an object of the class that a function gives. The type needs a method
/// `trace(&self, &mut dyn FnMut(Value))` that names every object it holds; they are then kept alive and in place.
macro_rules! wrapped {
    ($type:ty, $class:path) => {
        // SAFETY: only the threads of one Ractor reach the value, and only while they hold its GVL.
        unsafe impl Send for $type {}

        impl magnus::DataTypeFunctions for $type {
            fn mark(&self, marker: &magnus::gc::Marker) {
                self.trace(&mut |object| marker.mark(object));
            }
        }

        // SAFETY: the data type is this type's alone, and the class has no allocator.
        unsafe impl magnus::TypedData for $type {
            fn class(_: &magnus::Ruby) -> magnus::RClass {
                magnus::RClass::from_value($class()).expect("the extension defines the class")
            }

            fn data_type() -> &'static magnus::DataType {
                static DATA_TYPE: magnus::DataType =
                    magnus::DataType::builder::<$type>(c"carray-jit").mark().free_immediately().build();
                &DATA_TYPE
            }
        }
    };
}
pub(crate) use wrapped;

/// An object that owns a `T`. Whoever uses one across a call into Ruby has to keep [`Handle::object`] alive.
pub struct Handle<T> {
    object: Value,
    data: *const T,
}

impl<T: TypedData> Handle<T> {
    pub fn new(data: T) -> Handle<T> {
        Handle::of(ruby().wrap(data).as_value()).expect("it was just wrapped")
    }

    /// `None` if the object does not own a `T`.
    #[inline]
    pub fn of(object: Value) -> Option<Handle<T>> {
        let (raw, wanted) = (object.as_raw(), std::ptr::from_ref(T::data_type()).cast());
        // SAFETY: each test is made only of an object that passed the one before.
        unsafe {
            let owns = type_of(object) == Type::RUBY_T_DATA
                && rb_sys::RTYPEDDATA_P(raw)
                && rb_sys::RTYPEDDATA_TYPE(raw) == wanted;
            owns.then(|| Handle { object, data: rb_sys::RTYPEDDATA_GET_DATA(raw).cast_const().cast() })
        }
    }
}

impl<T> Handle<T> {
    #[inline]
    pub fn object(self) -> Value {
        self.object
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Deref for Handle<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the data is boxed, and lives as long as its object, which the holder keeps alive.
        unsafe { &*self.data }
    }
}

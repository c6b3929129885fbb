//! An object for each Ractor, whose threads take turns at it under their GVL.

use std::marker::PhantomData;
use std::sync::OnceLock;

use magnus::TypedData;
use magnus::rb_sys::AsRawValue;

use super::{Handle, value};

pub struct RactorLocal<T> {
    key: OnceLock<usize>,
    holds: PhantomData<fn() -> T>,
}

impl<T: TypedData + Default> RactorLocal<T> {
    pub const fn new() -> Self {
        RactorLocal { key: OnceLock::new(), holds: PhantomData }
    }

    /// The object lives as long as its Ractor.
    #[inline]
    pub fn get(&self) -> Handle<T> {
        // SAFETY: the key is one that Ruby made.
        let stored = unsafe {
            let key = *self.key.get_or_init(|| rb_sys::rb_ractor_local_storage_value_newkey() as usize) as _;
            let mut stored = 0;
            if !rb_sys::rb_ractor_local_storage_value_lookup(key, &mut stored) {
                stored = Handle::new(T::default()).object().as_raw();
                rb_sys::rb_ractor_local_storage_value_set(key, stored);
            }
            stored
        };
        Handle::of(value(stored)).expect("nothing else is stored under the key")
    }
}

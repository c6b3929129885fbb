//! Keeps objects alive and in place for the length of a call.

use std::cell::RefCell;

use magnus::Value;
use magnus::rb_sys::AsRawValue;
use rb_sys::VALUE;

use super::{Handle, wrapped};

const ON_STACK: usize = 24;

/// It must itself be on the machine stack, where the collector looks. What it keeps may then be held anywhere.
#[derive(Default)]
pub struct Roots {
    first: [VALUE; ON_STACK],
    count: usize,
    rest: Option<Handle<Kept>>,
}

impl Roots {
    #[inline(always)]
    pub fn keep(&mut self, object: Value) -> Value {
        if rb_sys::SPECIAL_CONST_P(object.as_raw()) {
            return object;
        }
        if let Some(slot) = self.first.get_mut(self.count) {
            *slot = object.as_raw();
            self.count += 1;
        } else {
            self.spill(object);
        }
        // Nothing reads the slots, so the compiler would otherwise be free to write them late or never.
        std::hint::black_box(self);
        object
    }

    #[cold]
    fn spill(&mut self, object: Value) {
        self.rest.get_or_insert_with(|| Handle::new(Kept::default())).0.borrow_mut().push(object);
    }
}

impl Drop for Roots {
    fn drop(&mut self) {
        std::hint::black_box(self);
    }
}

#[derive(Default)]
struct Kept(RefCell<Vec<Value>>);

wrapped!(Kept, crate::known::handle);

impl Kept {
    fn trace(&self, mark: &mut dyn FnMut(Value)) {
        self.0.borrow().iter().copied().for_each(mark);
    }
}

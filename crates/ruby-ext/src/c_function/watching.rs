//! How a failure under a C caller gets back to Ruby. The state is each thread's own.

use carray_jit::{Hook, Watch};
use magnus::{RClass, Value, method, prelude::*};

use super::{CFunction, calling};
use crate::errors;
use crate::vm::{self, Handle, Result, wrapped};

/// A function's state when a window was opened.
struct Saved(Watch);

wrapped!(Saved, crate::known::handle);

impl Saved {
    fn trace(&self, _: &mut dyn FnMut(Value)) {}
}

impl CFunction {
    fn change_watch(&self, change: impl FnOnce(&mut Watch)) {
        let mut watch = self.function.watch();
        change(&mut watch);
        self.function.set_watch(watch);
    }

    fn report_error(&self) -> Result<()> {
        self.function.watch().failure.map_or(Ok(()), |failure| Err(errors::engine(failure, self.exceptions())))
    }

    fn clear_error(&self) {
        self.change_watch(|watch| watch.failure = None);
    }

    fn set_hook(&self, hook: Value, data: Value) -> Result<()> {
        let address = |object: Value| {
            let wrong = || errors::wrong_type(format!("expected an address, and got {}", object.class()));
            calling::address(object)?.ok_or_else(wrong).map(|address| address as usize)
        };
        let (hook, data) = (address(hook)?, address(data)?);
        // SAFETY: the address is trusted to be a `void (*)(void *)`, as in C.
        self.change_watch(|watch| watch.hook = (hook != 0).then(|| unsafe { Hook::new(hook, data) }));
        Ok(())
    }

    fn open_window(&self, stand_in: Option<magnus::Integer>) -> Value {
        let saved = Handle::new(Saved(self.function.watch())).object();
        let stand_in = stand_in.map(|number| vm::low_bits(number.as_value()) as i64);
        self.change_watch(|watch| (watch.failure, watch.stand_in) = (None, stand_in.unwrap_or(watch.stand_in)));
        saved
    }

    fn close_window(&self, saved: &Saved, with_hook: bool) {
        self.change_watch(|watch| {
            *watch = Watch { hook: if with_hook { saved.0.hook } else { watch.hook }, ..saved.0.clone() }
        });
    }
}

pub fn define(class: RClass) -> Result<()> {
    class.define_method("report_error", method!(CFunction::report_error, 0))?;
    class.define_method("clear_error", method!(CFunction::clear_error, 0))?;
    class.define_private_method("set_hook", method!(CFunction::set_hook, 2))?;
    class.define_private_method("open_window", method!(CFunction::open_window, 1))?;
    class.define_private_method("close_window", method!(CFunction::close_window, 2))
}

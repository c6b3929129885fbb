//! The settings of `CArray::JIT`.

use std::sync::atomic::{AtomicBool, Ordering};

use carray_jit::{MAX_THREADS, Options};
use magnus::{RModule, Value, function, prelude::*};

use crate::errors;
use crate::registry::Registry;
use crate::vm::{self, Result, id};

static REASSOCIATE: AtomicBool = AtomicBool::new(true);

/// Whether sums may be regrouped: what the call says, or else the process's setting.
#[inline]
pub fn reassociate(keyword: Option<Value>) -> bool {
    keyword.map_or_else(|| REASSOCIATE.load(Ordering::Relaxed), Value::to_bool)
}

/// nil stands for the default.
fn set_threads(count: Value) -> Result<()> {
    let valid = vm::integer(count).filter(|count| (1..=MAX_THREADS as i128).contains(count));
    let Some(threads) = valid.or(count.is_nil().then_some(0)) else {
        return Err(errors::argument(format!(
            "threads is nil or an Integer from 1 to {MAX_THREADS}, not {}",
            count.inspect()
        )));
    };
    Options { threads: threads as usize, ..Options::current() }.make_current();
    Ok(())
}

fn set_call_provider(provider: Value) -> Result<()> {
    if !provider.is_nil() && !vm::call(provider, id!("respond_to?"), &[id!("call").symbol()])?.to_bool() {
        return Err(errors::argument(format!("a call provider answers `call`, and {} does not", provider.inspect())));
    }
    Registry::current().call_provider.set(vm::present(provider));
    Ok(())
}

pub fn define(jit: RModule) -> Result<()> {
    REASSOCIATE.store(std::env::var_os("CARRAY_JIT_REASSOCIATE").is_none_or(|value| value != "0"), Ordering::Relaxed);
    jit.define_singleton_method("reassociate", function!(|| reassociate(None), 0))?;
    jit.define_singleton_method("reassociate=", function!(|on: bool| REASSOCIATE.store(on, Ordering::Relaxed), 1))?;
    jit.define_singleton_method("threads", function!(|| Options::current().threads, 0))?;
    jit.define_singleton_method("threads=", function!(set_threads, 1))?;
    jit.define_singleton_method("call_provider", function!(|| Registry::current().call_provider.get(), 0))?;
    jit.define_singleton_method("call_provider=", function!(set_call_provider, 1))?;
    jit.define_singleton_method("clear_registry", function!(|| Registry::current().clear(), 0))
}

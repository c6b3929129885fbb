//! Where the gem keeps machine code, and what `lib/carray/jit/cache.rb` needs to look after it.
//!
//! The engine asks for the place on any thread, so none of this state is Ruby's.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use carray_jit::cache::{self, Cache, Entry};
use magnus::{Error, RModule, Ruby, function, prelude::*};

const DEFAULT_LIMIT: u64 = 2000;
const DEFAULT_MAX_AGE_DAYS: u64 = 30;

struct Settings {
    /// `None` until the array library is known.
    environment: Option<String>,
    /// What `cache_root=` was given.
    root: Option<PathBuf>,
}

fn settings() -> MutexGuard<'static, Settings> {
    static SETTINGS: Mutex<Settings> = Mutex::new(Settings { environment: None, root: None });
    SETTINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn init(native: RModule) -> Result<(), Error> {
    cache::set_provider(current);
    let cache = native.define_module("Cache")?;
    cache.define_singleton_method("environment", function!(|| settings().environment.clone(), 0))?;
    cache.define_singleton_method("environment=", function!(|name: String| settings().environment = Some(name), 1))?;
    cache.define_singleton_method("root", function!(root, 0))?;
    cache.define_singleton_method("root=", function!(|root: Option<PathBuf>| settings().root = root, 1))?;
    cache.define_singleton_method("limit", function!(limit, 0))?;
    cache.define_singleton_method("other_environments", function!(other_environments, 0))?;
    cache.define_singleton_method("entries", function!(entries, 1))?;
    cache.define_singleton_method("records", function!(records, 0))?;
    cache.define_singleton_method("clear", function!(clear, 1))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn count(name: &str, default: u64) -> u64 {
    variable(name).and_then(|value| value.to_str()?.trim().parse().ok()).unwrap_or(default)
}

fn limit() -> usize {
    count("CARRAY_JIT_CACHE_LIMIT", DEFAULT_LIMIT) as usize
}

/// `None` when the cache is off.
fn root() -> Option<PathBuf> {
    let named = variable("CARRAY_JIT_CACHE");
    if env::var_os("CARRAY_JIT_NO_CACHE").is_some() || named.as_ref().is_some_and(|name| name == "none") {
        return None;
    }
    let usual = || {
        let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).filter(|caches| caches.is_absolute());
        Some(caches.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("carray-jit"))
    };
    let chosen = settings().root.clone();
    path::absolute(named.map(PathBuf::from).or(chosen).or_else(usual)?).ok()
}

fn current() -> Option<Cache> {
    let days = count("CARRAY_JIT_CACHE_MAX_AGE_DAYS", DEFAULT_MAX_AGE_DAYS);
    let max_age = (days > 0).then(|| Duration::from_secs(days.saturating_mul(86_400)));
    let environment = settings().environment.clone()?;
    Some(Cache { root: root()?, environment, limit: limit(), max_age })
}

fn named(environment: String) -> Option<Cache> {
    current().map(|cache| Cache { environment, ..cache })
}

fn other_environments() -> Vec<String> {
    current().iter().flat_map(Cache::other_environments).map(|other| other.environment).collect()
}

/// An entry's name, its bytes and when it was used.
type Summary = (String, u64, f64);

fn summary(entry: &Entry) -> Summary {
    let used = entry.used.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (entry.name.clone(), entry.bytes, used.as_secs_f64())
}

fn entries(environment: String) -> Vec<Summary> {
    named(environment).iter().flat_map(Cache::entries).map(|entry| summary(&entry)).collect()
}

/// This environment's entries, each with its place and its C view unless it is damaged.
fn records() -> Vec<(Summary, Option<(String, String)>)> {
    let with_record = |entry: Entry| (summary(&entry), entry.read().map(|record| (record.place, record.c_source)));
    current().iter().flat_map(Cache::entries).map(with_record).collect()
}

fn clear(ruby: &Ruby, environment: String) -> Result<usize, Error> {
    let removed = named(environment).map_or(Ok(0), |cache| cache.clear());
    removed.map_err(|error| Error::new(ruby.exception_io_error(), error.to_string()))
}

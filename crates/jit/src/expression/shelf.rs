//! What has been made for each list of keys, up to a limit.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

const CAPACITY: usize = 1024;

type Entries<K, V> = FxHashMap<Box<[K]>, Arc<V>>;

pub struct Shelf<K, V>(Mutex<Entries<K, V>>);

impl<K: Copy + Eq + Hash, V> Shelf<K, V> {
    pub const fn new() -> Self {
        Shelf(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub fn find(&self, key: &[K]) -> Option<Arc<V>> {
        self.entries().get(key).cloned()
    }

    /// A full shelf is emptied: what is still in use is soon made again.
    pub fn keep(&self, key: &[K], value: V) -> Arc<V> {
        let mut entries = self.entries();
        if entries.len() >= CAPACITY {
            entries.clear();
        }
        entries.entry(key.into()).or_insert_with(|| Arc::new(value)).clone()
    }

    fn entries(&self) -> MutexGuard<'_, Entries<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

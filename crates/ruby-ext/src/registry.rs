//! The sites that each Ractor has met. It forgets those that were used longest ago.

use std::cell::{Cell, RefCell};

use magnus::Value;
use rustc_hash::FxHashMap;

use crate::site::Site;
use crate::vm::{Handle, RactorLocal, Result, wrapped};

/// The most kernels that are kept when nothing else refers to them.
const MOST_KERNELS: usize = 2000;

static REGISTRY: RactorLocal<Registry> = RactorLocal::new();

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    /// The address of a block's instructions, which its site keeps in place.
    Code(u64),
    /// What was given as `source:`, with all else that decides how it parses.
    Text(Vec<u8>),
}

#[derive(Default)]
pub struct Registry {
    /// Each with the time of its last use. It is never borrowed across a call into Ruby.
    sites: RefCell<FxHashMap<Key, (Handle<Site>, u64)>>,
    clock: Cell<u64>,
    /// At least the number of kernels in the sites, an empty site counting as one.
    load: Cell<usize>,
    pub call_provider: Cell<Option<Value>>,
}

wrapped!(Registry, crate::known::handle);

impl Registry {
    #[inline]
    pub fn current() -> Handle<Registry> {
        REGISTRY.get()
    }

    #[inline]
    pub fn site(&self, key: Key, make: impl FnOnce() -> Result<Handle<Site>>) -> Result<Handle<Site>> {
        let now = self.clock.replace(self.clock.get() + 1);
        if let Some((site, used)) = self.sites.borrow_mut().get_mut(&key) {
            *used = now;
            return Ok(*site);
        }
        let site = make()?;
        self.make_room();
        Ok(self.sites.borrow_mut().entry(key).or_insert((site, now)).0)
    }

    /// To be called before a site or a kernel is added. It frees a tenth at a time, so that it seldom has to look.
    pub fn make_room(&self) {
        if self.load.get() >= MOST_KERNELS {
            let mut sites = self.sites.borrow_mut();
            let mut uses: Vec<_> = sites.values().map(|&(site, used)| (used, site.kernel_count().max(1))).collect();
            uses.sort_unstable();
            let (mut load, mut oldest) = (uses.iter().map(|&(_, kernels)| kernels).sum::<usize>(), 0);
            for (used, kernels) in uses {
                if load > MOST_KERNELS - MOST_KERNELS / 10 {
                    (load, oldest) = (load - kernels, used + 1);
                }
            }
            sites.retain(|_, &mut (_, used)| used >= oldest);
            self.load.set(load);
        }
        self.load.set(self.load.get() + 1);
    }

    pub fn clear(&self) {
        self.sites.borrow_mut().clear();
        self.load.set(0);
    }

    fn trace(&self, mark: &mut dyn FnMut(Value)) {
        self.sites.borrow().values().map(|(site, _)| site.object()).chain(self.call_provider.get()).for_each(mark);
    }
}

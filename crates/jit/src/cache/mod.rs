//! The disk cache, which keeps machine code from one process to the next. It is off until [`set_provider`] is called.
//!
//! It can never cost an answer. An entry is one file, written atomically and checksummed; one that is damaged is compiled
//! again. A directory that cannot be written, or that other users own or can write to, is not used.

mod record;
mod upkeep;

use std::fs::{self, DirBuilder, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use carray_jit_codegen_cranelift::Image;
pub(crate) use record::Key;
pub use record::Record;
pub use upkeep::Entry;
use upkeep::{ENTRY, STAGING};

use crate::output;

/// A larger file is no entry.
const MOST_ENTRY_BYTES: u64 = 1 << 28;

/// The address of the provider, or 0.
static PROVIDER: AtomicUsize = AtomicUsize::new(0);

/// Sets the function that says where to keep code, or `None` for nowhere. It is asked before each compile, on any thread
/// and on [the compiler's stack](crate::on_large_stack).
pub fn set_provider(provider: fn() -> Option<Cache>) {
    PROVIDER.store(provider as usize, Ordering::Release);
}

/// A place for machine code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    /// It may hold other things, which are left alone.
    pub root: PathBuf,
    /// The name of the directory under the root. Each version of a host on each platform should have its own.
    pub environment: String,
    /// The most entries to keep in that directory. The least recently used go first.
    pub limit: usize,
    /// Another environment is removed once it has not been used for this long.
    pub max_age: Option<Duration>,
}

impl Cache {
    /// What the provider says now.
    pub fn current() -> Option<Cache> {
        // SAFETY: the word is 0 or a provider's address.
        unsafe { std::mem::transmute::<usize, Option<fn() -> Option<Cache>>>(PROVIDER.load(Ordering::Acquire)) }?()
    }

    /// Where the entries are.
    pub fn directory(&self) -> PathBuf {
        self.root.join(&self.environment)
    }

    pub(crate) fn load(&self, key: Key) -> Option<Image> {
        let (directory, name) = (self.directory(), key.to_string());
        if !self.is_usable() {
            return None;
        }
        let (file, bytes) = read_entry(&directory.join(name.clone() + ENTRY)).ok()?;
        let record = Record::decode(&name, &bytes)?;
        // An entry that keeps its old time is only evicted sooner.
        let _ = file.set_modified(SystemTime::now());
        Some(record.image)
    }

    /// A failure, such as a full disk, only means that the next process compiles the kernel again.
    pub(crate) fn store(&self, key: Key, record: impl FnOnce() -> Record) {
        let create = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path).is_ok();
        let has_directory =
            || create(&self.root) && is_usable(&self.root) && create(&self.directory()) && self.is_usable();
        if self.limit > 0 && (self.is_usable() || has_directory()) {
            let bytes = record().encode(key);
            // The tally has up to a byte for each entry.
            if bytes.len().max(self.limit) < file_size_limit() {
                let _ = self.write(key, &bytes);
                self.note_store();
            }
        }
    }

    fn write(&self, key: Key, bytes: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let (process, write) = (std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed));
        let staging = self.directory().join(format!("{key}.{process}-{write}{STAGING}"));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&staging)?;
        // The system's own stamp is too coarse to order a write and a use.
        let written = file.write_all(bytes).and_then(|()| file.set_modified(SystemTime::now()));
        written.and_then(|()| fs::rename(&staging, self.directory().join(format!("{key}{ENTRY}")))).inspect_err(|_| {
            let _ = fs::remove_file(&staging);
        })
    }

    fn is_usable(&self) -> bool {
        is_usable(&self.root) && is_usable(&self.directory())
    }
}

/// Whether a directory is there, is this user's alone, and may be written. Another's is warned of, once.
fn is_usable(directory: &Path) -> bool {
    static WARNED_OF: AtomicU64 = AtomicU64::new(0);
    let Some(metadata) = fs::metadata(directory).ok().filter(Metadata::is_dir) else { return false };
    let Some(danger) = danger(&metadata) else { return metadata.mode() & 0o200 != 0 };
    let identity = xxhash_rust::xxh3::xxh3_64(directory.as_os_str().as_encoded_bytes());
    if WARNED_OF.swap(identity, Ordering::Relaxed) != identity {
        output::warn(format_args!("not using {} as a kernel cache, because {danger}", directory.display()));
    }
    false
}

/// Writing past this would kill the process.
fn file_size_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur as usize
}

/// How someone else could have put code there.
fn danger(metadata: &Metadata) -> Option<&'static str> {
    // SAFETY: `geteuid` has no preconditions.
    if metadata.uid() != unsafe { libc::geteuid() } {
        return Some("another user owns it");
    }
    (metadata.mode() & 0o022 != 0).then_some("other users can write to it")
}

/// The file is checked once it is open, so that swapping the directory meanwhile gains nothing.
fn read_entry(path: &Path) -> io::Result<(fs::File, Vec<u8>)> {
    let mut file = OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > MOST_ENTRY_BYTES || danger(&metadata).is_some() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

//! Listing, evicting and clearing. Only files with the cache's own names are ever touched.

use std::cmp::Reverse;
use std::fs::{self, DirEntry, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use super::{Cache, Key, Record, read_entry};

/// What follows the key in the name of an entry, and of one that is being written.
pub(super) const ENTRY: &str = ".carray-jit";
pub(super) const STAGING: &str = ".carray-jit-staging";
/// A file with a byte for each entry, so that a store need not list the directory to know whether it is full.
const TALLY: &str = "carray-jit.tally";
/// Nobody is still writing a staging file this old.
const ABANDONED: Duration = Duration::from_secs(3600);
/// A full directory gives up one entry in this many, so that it is seldom listed.
const SLACK: usize = 32;

/// One file of the cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its key, in hexadecimal.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// When it was last written or loaded.
    pub used: SystemTime,
}

impl Entry {
    /// What it holds, unless it is damaged or gone.
    pub fn read(&self) -> Option<Record> {
        Record::decode(&self.name, &read_entry(&self.path).ok()?.1)
    }

    fn is_older_than(&self, age: Duration) -> bool {
        self.used.elapsed().is_ok_and(|elapsed| elapsed > age)
    }
}

impl Cache {
    /// This environment's entries, the most recently used first.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries: Vec<_> = files(&self.directory(), ENTRY).collect();
        entries.sort_by_key(|entry| Reverse(entry.used));
        entries
    }

    /// The other directories under the root that hold entries, in the order of their names.
    pub fn other_environments(&self) -> Vec<Cache> {
        let directories = children(&self.root).filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut names: Vec<_> = directories.filter_map(|child| child.file_name().into_string().ok()).collect();
        names.sort();
        let others = names.into_iter().filter(|name| *name != self.environment);
        let others = others.map(|environment| Cache { environment, ..self.clone() });
        others.filter(|other| files(&other.directory(), ENTRY).next().is_some()).collect()
    }

    /// Removes this environment's entries, and answers how many there were. Code that is loaded keeps working.
    pub fn clear(&self) -> io::Result<usize> {
        let directory = self.directory();
        let mut removed = 0;
        for entry in files(&directory, ENTRY) {
            removed += usize::from(remove(&entry.path)?);
        }
        for path in files(&directory, STAGING).map(|staging| staging.path).chain([directory.join(TALLY)]) {
            remove(&path)?;
        }
        // It stays if it holds anything else.
        let _ = fs::remove_dir(directory);
        Ok(removed)
    }

    /// Upkeep after a store. What fails here is tried again by a later one.
    pub(super) fn note_store(&self) {
        static SWEPT: AtomicU64 = AtomicU64::new(0);
        let _ = self.keep_to_limit();
        let root = xxhash_rust::xxh3::xxh3_64(self.root.as_os_str().as_encoded_bytes());
        if let Some(age) = self.max_age.filter(|_| SWEPT.swap(root, Ordering::Relaxed) != root) {
            let is_stale = |other: &&Cache| files(&other.directory(), ENTRY).all(|entry| entry.is_older_than(age));
            self.other_environments().iter().filter(is_stale).for_each(|other| _ = other.clear());
        }
    }

    fn keep_to_limit(&self) -> io::Result<()> {
        let mut options = OpenOptions::new();
        options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let mut tally = options.open(self.directory().join(TALLY))?;
        // A tally that is new, or that a full disk keeps from growing, says nothing.
        let count = tally.write_all(&[0]).and_then(|()| tally.stream_position()).unwrap_or(0);
        if (2..=self.limit as u64).contains(&count) {
            return Ok(());
        }
        let entries = self.entries();
        let kept = if entries.len() > self.limit { self.limit - self.limit / SLACK } else { entries.len() };
        let abandoned: Vec<_> =
            files(&self.directory(), STAGING).filter(|file| file.is_older_than(ABANDONED)).collect();
        for file in entries[kept..].iter().chain(&abandoned) {
            remove(&file.path)?;
        }
        tally.set_len(kept as u64)
    }
}

fn children(directory: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

/// The regular files whose names are a key, perhaps a dot and more, and `suffix`.
fn files(directory: &Path, suffix: &'static str) -> impl Iterator<Item = Entry> + use<> {
    children(directory).filter_map(move |child| {
        let file_name = child.file_name();
        let stem = file_name.to_str()?.strip_suffix(suffix)?;
        let name = if suffix == STAGING { stem.split_once('.')?.0 } else { stem };
        Key::parse(name)?;
        let metadata = child.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Entry { name: name.into(), path: child.path(), bytes: metadata.len(), used: metadata.modified().ok()? })
    })
}

/// Answers whether the file was there: another process may have removed it first.
fn remove(path: &Path) -> io::Result<bool> {
    match fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(false),
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot remove {}: {error}", path.display()))),
    }
}

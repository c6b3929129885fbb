//! The disk cache can save a compile, and can cost nothing.

use std::cell::RefCell;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use carray_jit::cache::{self, Cache};
use carray_jit::ir::Binary;
use carray_jit::{NoHost, Options};

use super::*;

const DAY: Duration = Duration::from_secs(86_400);

thread_local!(static CACHE: RefCell<Option<Cache>> = const { RefCell::new(None) });

/// Gives this test's thread a cache.
fn open(root: &Path, environment: &str, limit: usize) -> Cache {
    cache::set_provider(|| CACHE.with_borrow(Clone::clone));
    CACHE.set(Some(Cache { root: root.into(), environment: environment.into(), limit, max_age: Some(30 * DAY) }));
    Cache::current().unwrap()
}

/// Runs a new kernel that adds `addend`, and answers whether it had to be compiled.
fn compiles_with(addend: i64, options: Options) -> bool {
    let kernel = walking(["x"], |b, [x]| {
        let cell = get(b, x);
        let sum = b.with_int(Binary::Add, cell, addend);
        b.store(x, &[], &[sum]);
    });
    let mut x = [1i64; 300];
    kernel.call_with(&mut [(&mut x).into()], options, &NoHost).unwrap();
    assert_eq!(x, [1 + addend; 300]);
    kernel.is_compiled()
}

fn compiles(addend: i64) -> bool {
    compiles_with(addend, Options { effort: Effort::Scalar, ..Options::current() })
}

#[test]
fn a_kernel_is_compiled_once_and_its_entry_says_what_it_is() {
    let root = tempfile::tempdir().unwrap();
    let cache = open(&root.path().join("new/root"), "here", 10);
    assert_eq!([1, 1, 2, 1].map(compiles), [true, false, true, false]);
    assert_eq!([compiles_with(1, forced(2)), compiles_with(1, forced(2))], [true, false]);
    assert_eq!(cache.entries().len(), 3);
    assert!(cache.entries()[0].read().unwrap().c_source.contains("carray_jit_kernel"));
    assert_eq!(fs::metadata(cache.directory()).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!((cache.clear().unwrap(), compiles(1)), (3, true));
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let root = tempfile::tempdir().unwrap();
    let cache = open(root.path(), "here", 10);
    compiles(2);
    let other = fs::read(&cache.entries()[0].path).unwrap();
    compiles(1);
    let path = cache.entries().remove(0).path;
    let sound = fs::read(&path).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() - 9] ^= 4;
    for damaged in [&[][..], &sound[..sound.len() / 2], &flipped, &other] {
        fs::write(&path, damaged).unwrap();
        assert_eq!([1, 1].map(compiles), [true, false]);
    }
}

#[test]
fn the_least_recently_used_entry_goes_first() {
    let root = tempfile::tempdir().unwrap();
    let cache = open(root.path(), "here", 2);
    assert_eq!([1, 2, 1, 3, 1, 2].map(compiles), [true, true, false, true, false, true]);
    assert_eq!(cache.entries().len(), 2);
}

#[test]
fn a_directory_that_is_shared_or_cannot_be_written_is_not_used() {
    for (place, mode) in [("", 0o777), ("here", 0o770), ("here", 0o500)] {
        let root = tempfile::tempdir().unwrap();
        let cache = open(root.path(), "here", 10);
        compiles(1);
        fs::set_permissions(root.path().join(place), Permissions::from_mode(mode)).unwrap();
        assert_eq!([1, 2, 2].map(compiles), [true; 3]);
        assert_eq!(cache.entries().len(), 1);
        fs::set_permissions(cache.directory(), Permissions::from_mode(0o700)).unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    open(&file.path().join("under-a-file"), "here", 10);
    assert_eq!([1, 1].map(compiles), [true; 2]);
}

#[test]
fn old_environments_go_and_other_files_stay() {
    let root = tempfile::tempdir().unwrap();
    let [old, recent] = [("old", 31), ("recent", 29)].map(|(name, days)| {
        let cache = Cache { max_age: None, ..open(root.path(), name, 10) };
        CACHE.set(Some(cache.clone()));
        compiles(1);
        File::open(&cache.entries()[0].path).unwrap().set_modified(SystemTime::now() - days * DAY).unwrap();
        cache
    });
    fs::create_dir(root.path().join("papers")).unwrap();
    let strangers = [root.path().join("papers/a.carray-jit"), old.directory().join("notes.txt")];
    strangers.iter().for_each(|path| fs::write(path, "mine").unwrap());
    let cache = open(root.path(), "here", 10);
    assert_eq!(cache.other_environments().len(), 2);
    compiles(1);
    assert_eq!(cache.other_environments().iter().map(Cache::directory).collect::<Vec<_>>(), [recent.directory()]);
    assert!(strangers.iter().all(|path| path.exists()));
}

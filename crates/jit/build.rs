//! Names this build of the engine, so that the disk cache never gives it another's code.
//!
//! A published crate has no neighbours to read, and its version says as much.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs};

/// What decides the machine code of a scheduled program.
const INPUTS: [&str; 3] = ["../ir/src", "../codegen-cranelift/src", "../codegen-wide/src"];

fn main() {
    let mut hasher = DefaultHasher::new();
    env::var("CARGO_PKG_VERSION").ok().hash(&mut hasher);
    println!("cargo::rerun-if-changed=build.rs");
    for sources in INPUTS.map(Path::new).into_iter().filter(|sources| sources.exists()) {
        println!("cargo::rerun-if-changed={}", sources.display());
        hash_tree(sources, &mut hasher);
    }
    println!("cargo::rustc-env=CARRAY_JIT_BUILD={:016x}", hasher.finish());
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return fs::read(path).ok().hash(hasher) };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_tree(path, hasher));
}

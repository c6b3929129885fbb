//! Distinct C identifiers that stay as close to the source's names as C allows.

use rustc_hash::FxHashMap;

use super::helpers;
use crate::prototype::is_identifier;

/// The stem of a value that the source did not name.
pub(super) const TEMPORARY: &str = "tmp";

/// Macros of the compiler and the headers, and names that every function may use.
const TAKEN: &[&str] =
    &["NULL", "fault", "frame", "results", "defined", "i386", "linux", "main", "offsetof", "unix", "unreachable"];
const TAKEN_PREFIXES: &[&str] =
    &["_", "INT", "UINT", "PTRDIFF_", "SIG_", "SIZE_", "WCHAR_", "WINT_", "libm_", "carray_jit_"];

/// Each name in use, with the last number tried after it.
#[derive(Clone, Default)]
pub(super) struct Names(FxHashMap<String, u32>);

impl Names {
    pub(super) fn reserve(&mut self, name: &str) {
        self.0.insert(name.into(), 1);
    }

    pub(super) fn fresh(&mut self, wanted: &str) -> String {
        let stem = spelt_in_c(wanted);
        let mut name = stem.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry(stem.clone()).and_modify(|number| *number += 1).or_default();
            name = format!("{stem}{}{number}", if stem == TEMPORARY { "" } else { "_" });
        }
        self.reserve(&name);
        name
    }
}

fn spelt_in_c(wanted: &str) -> String {
    let mut name = String::new();
    for character in wanted.chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => name.push(character),
            _ if !character.is_ascii() => name.push_str(&format!("u{:04x}", u32::from(character))),
            _ if name.is_empty() || name.ends_with('_') => {}
            _ => name.push('_'),
        }
    }
    if !name.starts_with(|first: char| !first.is_ascii_digit()) || TAKEN_PREFIXES.iter().any(|&p| name.starts_with(p)) {
        name.insert(0, 'v');
    }
    let is_type = name.ends_with("_t") || name.ends_with("_cell");
    if is_type || !is_identifier(&name) || TAKEN.contains(&name.as_str()) || helpers::is_helper(&name) {
        name.push('_');
    }
    name
}

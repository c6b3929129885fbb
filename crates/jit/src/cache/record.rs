//! An entry's name and its bytes.
//!
//! The bytes are a mark, a checksum of the key and of all that follows, and four fields, each after its length.

use std::fmt;
use std::hash::Hash;

use carray_jit_codegen_cranelift::Image;
use xxhash_rust::xxh3::Xxh3;

const MARK: &[u8; 8] = b"CAJIT\0\0\x01";

/// A digest of everything that decides an entry's code, this build of the engine included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(u128);

impl Key {
    const DIGITS: usize = 32;

    pub fn of(contents: &impl Hash) -> Key {
        let mut hasher = Xxh3::new();
        (env!("CARRAY_JIT_BUILD"), contents).hash(&mut hasher);
        Key(hasher.digest128())
    }

    /// The key that displays as `digits`.
    pub fn parse(digits: &str) -> Option<Key> {
        let is_hex =
            digits.len() == Key::DIGITS && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        u128::from_str_radix(digits, 16).ok().filter(|_| is_hex).map(Key)
    }

    fn checksum(self, fields: &[u8]) -> [u8; 16] {
        let mut hasher = Xxh3::new();
        hasher.update(&self.0.to_le_bytes());
        hasher.update(fields);
        hasher.digest128().to_le_bytes()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:01$x}", self.0, Key::DIGITS)
    }
}

/// What an entry holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Where the kernel was written that first needed this code.
    pub place: String,
    /// That kernel's C view.
    pub c_source: String,
    pub(crate) image: Image,
}

impl Record {
    pub(super) fn encode(&self, key: Key) -> Vec<u8> {
        let bounds = self.image.routines.iter().flat_map(|extent| [extent.start, extent.end]);
        let routines: Vec<u8> = bounds.flat_map(u32::to_le_bytes).collect();
        let mut fields = Vec::new();
        for field in [self.place.as_bytes(), self.c_source.as_bytes(), &routines, &self.image.bytes] {
            fields.extend((field.len() as u64).to_le_bytes());
            fields.extend_from_slice(field);
        }
        [&MARK[..], &key.checksum(&fields), &fields].concat()
    }

    /// The record in the file of the entry that has this name, unless the file is damaged or is another entry's.
    pub fn decode(name: &str, file: &[u8]) -> Option<Record> {
        let (checksum, mut fields) = file.strip_prefix(MARK)?.split_first_chunk()?;
        if Key::parse(name)?.checksum(fields) != *checksum {
            return None;
        }
        let mut field = || {
            let (length, rest) = fields.split_first_chunk()?;
            let (field, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
            fields = rest;
            Some(field)
        };
        let mut text = || String::from_utf8(field()?.to_vec()).ok();
        let (place, c_source) = (text()?, text()?);
        let bounds: Vec<_> = field()?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let routines = bounds.as_chunks().0.iter().map(|&[start, end]| start..end).collect();
        Some(Record { place, c_source, image: Image { routines, bytes: field()?.to_vec() } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_very_bytes_under_their_own_name_decode() {
        let image = Image { bytes: (0..70).collect(), routines: vec![0..6, 64..70] };
        let record = Record { place: "é.rb:3".into(), c_source: "int f;".into(), image };
        let (key, other) = (Key::of(&1), Key::of(&2));
        let (name, file) = (key.to_string(), record.encode(key));
        assert_eq!(Record::decode(&name, &file), Some(record));
        assert_eq!(Record::decode(&other.to_string(), &file), None);
        for position in 0..file.len() {
            let mut flipped = file.clone();
            flipped[position] ^= 1 << (position % 8);
            assert_eq!(Record::decode(&name, &flipped), None);
            assert_eq!(Record::decode(&name, &file[..position]), None);
        }
    }
}

//! Any bytes are rejected or decoded as an entry of the disk cache, never a panic.
#![no_main]

use carray_jit::cache::Record;
use xxhash_rust::xxh3::xxh3_128;

const MARK: &[u8] = b"CAJIT\0\0\x01";
const KEY: u128 = 1;

/// A file whose checksum is right, so that its fields are read.
fn decode_sealed(fields: &[u8]) -> Option<Record> {
    let checksum = xxh3_128(&[&KEY.to_le_bytes(), fields].concat());
    Record::decode(&format!("{KEY:032x}"), &[MARK, &checksum.to_le_bytes(), fields].concat())
}

libfuzzer_sys::fuzz_target!(init: assert!(decode_sealed(&[0; 32]).is_some(), "the format has changed"), |bytes: &[u8]| {
    decode_sealed(bytes);
    let (name, file) = bytes.split_at(bytes.len().min(32));
    Record::decode(&String::from_utf8_lossy(name), file);
});

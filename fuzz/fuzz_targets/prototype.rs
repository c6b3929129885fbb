//! Any text is refused, or is a prototype that reads back as itself.
#![no_main]

use carray_jit::ir::prototype::Prototype;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Prototype::parse(text) {
        Ok(prototype) => {
            let again = Prototype::parse(&prototype.to_string()).expect("a printed prototype parses");
            assert_eq!(again.signature(false), prototype.signature(false));
            assert_eq!(again.names_pure_libm(), prototype.names_pure_libm());
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});

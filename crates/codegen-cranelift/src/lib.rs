//! Scheduled carray-jit IR to x86_64 and aarch64 code through Cranelift.

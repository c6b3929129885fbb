//! Scheduled carray-jit IR to x86_64 code with vectors wider than 128 bits.

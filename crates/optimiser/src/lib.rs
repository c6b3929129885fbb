//! The loop optimiser of carray-jit.

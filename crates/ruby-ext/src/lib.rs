//! The Ruby extension of the carray-jit gem.

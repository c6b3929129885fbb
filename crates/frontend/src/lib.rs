//! Ruby text to the kernel IR of carray-jit.

//! A JIT for numerical loops over strided arrays: vectorised, threaded and exact.

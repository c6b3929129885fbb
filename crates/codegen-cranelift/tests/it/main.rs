//! The conformance suite of both code generators.
//!
//! Everything is compiled for x86_64 and aarch64, on Linux and macOS, and run wherever this machine can run it.

mod backends;
mod calls;
mod control;
mod foreign;
mod guarded;
mod loading;
mod oracle;
mod primitives;
mod samples;

//! The frontend by itself: a line of Ruby, and the IR or the refusal that it gives.

mod host;
mod listings;
mod sources;

//! The native half of the embedded `CArray`, which stands in for the carray gem where that is not installed.

mod cells;
mod compute;
mod errors;
mod keys;
mod known;
mod methods;
mod object;
mod values;

use magnus::{Error, Ruby};

pub fn init(ruby: &Ruby) -> Result<(), Error> {
    known::define(ruby)?;
    methods::define()
}

//! Tests of the IR.

mod c_view;
mod numeric;
mod prototype;
mod verify;

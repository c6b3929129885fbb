//! The exceptions that the embedded array raises.

use std::borrow::Cow;

use magnus::Error;

use super::known::known;
pub use crate::vm::{Result, ruby};

macro_rules! errors {
    ($($name:ident $class:expr;)*) => {$(
        #[cold]
        pub fn $name(message: impl Into<Cow<'static, str>>) -> Error {
            Error::new($class, message)
        }
    )*};
}

errors! {
    argument_error ruby().exception_arg_error();
    data_type_error known().data_type_error();
    float_domain_error ruby().exception_float_domain_error();
    frozen_error ruby().exception_frozen_error();
    index_error ruby().exception_index_error();
    memory_error ruby().exception_no_mem_error();
    range_error ruby().exception_range_error();
    runtime_error ruby().exception_runtime_error();
    type_error ruby().exception_type_error();
}

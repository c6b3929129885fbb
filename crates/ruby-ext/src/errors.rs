//! The exceptions that the extension raises.

use std::panic::{AssertUnwindSafe, catch_unwind};

use carray_jit::Failure;
use carray_jit::frontend::{Refusal, RefusalKind};
use magnus::{Error, Exception, ExceptionClass, Value, prelude::*};

use crate::known;
use crate::vm::{self, Result, id};

/// The exception class at a path that always has one.
fn class(path: &str) -> ExceptionClass {
    let found = known::at_path(path).ok().flatten().and_then(ExceptionClass::from_value);
    found.unwrap_or_else(|| vm::ruby().exception_runtime_error())
}

pub fn unsupported_class() -> ExceptionClass {
    class("CArray::JIT::Unsupported")
}

pub fn unsupported(message: impl Into<String>) -> Error {
    Error::new(unsupported_class(), message.into())
}

pub fn argument(message: impl Into<String>) -> Error {
    Error::new(vm::ruby().exception_arg_error(), message.into())
}

pub fn wrong_type(message: impl Into<String>) -> Error {
    Error::new(vm::ruby().exception_type_error(), message.into())
}

pub fn read_only(name: &str) -> Error {
    Error::new(vm::ruby().exception_runtime_error(), format!("`{name}` is read-only, and would be written"))
}

pub fn wrong_count(given: usize, expected: usize) -> Error {
    argument(format!("wrong number of arguments (given {given}, expected {expected})"))
}

pub fn not_contiguous(name: &str) -> Error {
    unsupported(format!("`{name}` goes to a pointer, and is neither contiguous nor a CArray that could be packed"))
}

pub fn no_memory(what: &str) -> Error {
    Error::new(vm::ruby().exception_no_mem_error(), format!("failed to allocate memory for {what}"))
}

fn compilation(message: String) -> Error {
    Error::new(class("CArray::JIT::CompilationError"), message)
}

pub fn refusal(refusal: Refusal) -> Error {
    let message = refusal.to_string();
    match (refusal.kind, refusal.position) {
        (RefusalKind::NoMemory, _) => Error::new(vm::ruby().exception_no_mem_error(), message),
        (RefusalKind::Unsupported, None) => unsupported(message),
        (RefusalKind::Unsupported, Some(at)) => raised(unsupported_at(message, &at.file, at.line, at.column)),
    }
}

fn unsupported_at(message: String, file: &str, line: i32, column: u32) -> Result<Exception> {
    let location: Value =
        unsupported_class().const_get::<_, Value>("Location")?.funcall("new", (file, line, column))?;
    unsupported_class().new_instance((message, location))
}

/// An exception that was made, or else what making it raised.
fn raised(made: Result<Exception>) -> Error {
    made.map_or_else(|error| error, Error::from)
}

pub fn message(error: &Error) -> Result<String> {
    let Some(exception) = error.value() else { return Ok(String::new()) };
    let text = magnus::RString::try_convert(vm::call(exception, id!("message"), &[])?)?;
    Ok(vm::with_bytes(text, |bytes| String::from_utf8_lossy(bytes).into_owned()))
}

/// The exception for an error of the engine's. `named` has the classes that the kernel's own `raise`s name.
pub fn engine(error: carray_jit::Error, named: &[(String, Value)]) -> Error {
    use carray_jit::Error::*;
    let ruby = vm::ruby();
    let message = error.to_string();
    match error {
        Refused(reason) => refusal(reason),
        Failed(failure) => raised(failed(&failure, named)),
        Shapes(_) => argument(message),
        Platform(_) => unsupported(message),
        StackOverflow => Error::new(ruby.exception_sys_stack_error(), "stack level too deep"),
        NoMemory(_) => Error::new(ruby.exception_no_mem_error(), message),
        Mismatch(_) | Compile(_) | Stopped => compilation(message),
    }
}

fn failed(failure: &Failure, named: &[(String, Value)]) -> Result<Exception> {
    let fault = failure.class();
    let path = fault.exception_name();
    let own = named.iter().find(|(name, _)| name == path).map(|&(_, class)| class);
    let message = vm::string(&failure.message(), failure.encoding())?;
    Exception::try_convert(vm::call(
        own.unwrap_or_else(|| class(path).as_value()),
        id!("exception"),
        &[message.as_value()],
    )?)
}

/// Turns a panic into a `CompilationError`. magnus would make it fatal to the process.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(compilation(format!("carray-jit has a bug: {}", reason.unwrap_or("it panicked"))))
    })
}

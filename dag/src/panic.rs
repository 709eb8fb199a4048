//! Turns what unwinds out of users' code into errors.

use std::panic::AssertUnwindSafe;

use windrow_kernel::Fault;
use windrow_kernel::lang::blame;
use windrow_reduction::host::room::NoRoom;
use windrow_reduction::host::share::Overflow;

use crate::error::{Error, ErrorKind, error, failure};

pub(crate) fn panic_error(payload: Box<dyn std::any::Any + Send>) -> Error {
    if let Some(NoRoom(bytes)) = payload.downcast_ref() {
        return error(
            ErrorKind::OutOfMemory,
            format_args!("the host has no {bytes} bytes of working memory: use fewer bins or lines, or work in chunks"),
        );
    }
    if let Some(overflow) = payload.downcast_ref::<Overflow>() {
        return error(ErrorKind::InvalidArgument, overflow);
    }
    match payload.downcast::<Fault>() {
        Ok(fault) => failure(*fault, blame::take()),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
            let text = text.unwrap_or("with a payload that is no text");
            let panicked = error(ErrorKind::Panic, format_args!("panicked: {text}"));
            // The payload's own `drop` may panic, which would end a worker.
            std::panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(std::mem::forget);
            panicked
        }
    }
}

/// Runs user code, and turns its panic or fault into an error.
pub fn catch<T>(run: impl FnOnce() -> T) -> Result<T, Error> {
    std::panic::catch_unwind(AssertUnwindSafe(run)).map_err(panic_error)
}

/// Drops users' values or closures, whose panic must not stop the DAG.
pub fn discard<T>(value: T) {
    drop(catch(|| drop(value)));
}

//! The ways in which a work-item fails.

use super::blame::{self, FaultSite};
use super::launch::is_in_kernel;
use crate::ir::{Check, Origin};

/// Why a work-item stopped. If several items fail, the event reports one of them.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// use windrow::Fault;
///
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(4, sum::<usize>(), kernel!(|i, total| total.combine(12 / i)))
/// })?;
/// assert_eq!(event.wait().unwrap_err().fault(), Some(&Fault::DivisionByZero));
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// An index was past the end of a buffer, an array or one axis of either.
    #[error("index {index} is out of bounds for length {len}")]
    #[non_exhaustive]
    Index {
        /// The index.
        index: usize,
        /// The length that it was checked against.
        len: usize,
    },
    /// A reduction was given a bin that it does not have.
    #[error("bin {bin} is out of range for {bins} bins")]
    #[non_exhaustive]
    Bin {
        /// The bin.
        bin: usize,
        /// The number of bins.
        bins: usize,
    },
    /// An integer was divided by zero.
    #[error("integer division by zero")]
    DivisionByZero,
    /// An `assert!` failed, or a `panic!` was reached.
    #[error("assertion failed: {0}")]
    Assertion(&'static str),
}

/// The fault of a check that failed on these values.
pub fn fault_of(check: Check, index: usize, len: usize) -> Fault {
    match check {
        Check::Index => Fault::Index { index, len },
        Check::Bin => Fault::Bin { bin: index, bins: len },
        Check::Divisor => Fault::DivisionByZero,
        Check::Assertion(message) => Fault::Assertion(message),
    }
}

/// What happened, with the values that an assertion's message shows.
pub fn message_of(fault: &Fault, site: &FaultSite) -> String {
    blame::text_of(site).map_or_else(|| fault.to_string(), |text| format!("assertion failed: {text}"))
}

/// Stops the running work-item. A device function that ordinary Rust called panics in the usual way.
#[cold]
#[inline(never)]
pub fn raise(check: Check, index: usize, len: usize, origin: &'static Origin) -> ! {
    raise_with_text(fault_of(check, index, len), origin, None)
}

/// The same, with the text that an assertion's message has become.
#[cold]
pub fn raise_with_text(fault: Fault, origin: &'static Origin, text: Option<String>) -> ! {
    blame::begin(origin, text);
    // Under `panic = "abort"` nothing catches the fault, so it must be printed.
    if cfg!(panic = "unwind") && is_in_kernel() {
        std::panic::resume_unwind(Box::new(fault))
    } else {
        let site = blame::take();
        let message = message_of(&fault, &site);
        if site.source().is_some() { panic!("{message} ({site})") } else { panic!("{message}") }
    }
}

/// Stops the work-item with [`Fault::Index`] unless `index < len`.
#[inline(always)]
pub fn check_index(index: usize, len: usize, origin: &'static Origin) {
    if index >= len {
        raise(Check::Index, index, len, origin);
    }
}

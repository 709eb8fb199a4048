//! Failure as a value.

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, Location};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use windrow::Fault;
use windrow_reduction::__private::NoRoomForBins;

/// Any error of yours, as a host task returns it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, for code to match on. An [`Error`]'s text has the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A work-item failed: see [`Error::fault`].
    Fault,
    /// A host task or a host kernel panicked.
    Panic,
    /// A host task or a command-group closure returned an error of yours, which is the `source`. The text
    /// repeats it, so that it is whole without the chain.
    User,
    /// The command was cancelled before it started.
    Cancelled,
    /// The tokio runtime of an async host task shut down.
    ShutDown,
    /// `try_submit` found the queue at its in-flight limit.
    Full,
    /// A range, a shape, a length or a setting is not valid.
    InvalidArgument,
    /// A command's accessors could race, or belong to another command group.
    AccessConflict,
    /// A stated limit was passed.
    LimitExceeded,
    /// The device cannot run this command, or its options exclude each other.
    Unsupported,
    /// The host or a device has too little memory.
    OutOfMemory,
    /// The device, its driver or its compiler is missing.
    Unavailable,
    /// The device's compiler refused a kernel.
    Compilation,
    /// The device or its driver failed. After a fault on a GPU, only a new process can use it again.
    Device,
}

/// Which command something is about.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Origin {
    pub label: Option<Cow<'static, str>>,
    pub location: &'static Location<'static>,
}

impl Origin {
    #[track_caller]
    pub fn here() -> Self {
        Self { label: None, location: Location::caller() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = &self.label {
            write!(f, "`{label}` ")?;
        }
        write!(f, "at {}:{}", self.location.file(), self.location.line())
    }
}

/// Why a command failed or was refused. A command that depends on a failed one gives the root cause.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    fault: Option<Fault>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    origin: Option<Origin>,
    /// Shared by all who inherit the failure, so that a queue reports it only if none of them was awaited.
    observed: AtomicBool,
    /// Whether a queue's command has taken on reporting it. A transfer or a `modify` has no queue to do so.
    claimed: AtomicBool,
}

impl Error {
    fn new(
        kind: ErrorKind,
        message: String,
        fault: Option<Fault>,
        source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let (observed, claimed) = Default::default();
        Self(Arc::new(Details { kind, message, fault, source, origin: None, observed, claimed }))
    }

    /// The same cause as a failure of its own, which nobody has seen.
    fn renewed(&self, origin: Option<Origin>) -> Self {
        let Details { kind, message, fault, source, .. } = &*self.0;
        let (message, fault, source) = (message.clone(), fault.clone(), source.clone());
        let (observed, claimed) = Default::default();
        Self(Arc::new(Details { kind: *kind, message, fault, source, origin, observed, claimed }))
    }

    /// Names the command, unless the error already names the one that caused it.
    pub(crate) fn at(self, origin: &Origin) -> Self {
        if self.0.origin.is_some() { self } else { self.renewed(Some(origin.clone())) }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Why a work-item stopped, with the index and the length for a bad index.
    pub fn fault(&self) -> Option<&Fault> {
        self.0.fault.as_ref()
    }

    /// The label of the command that failed first, if it was given one.
    pub fn label(&self) -> Option<&str> {
        self.0.origin.as_ref()?.label.as_deref()
    }

    /// Where the command that failed first was recorded.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        Some(self.0.origin.as_ref()?.location)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.0.origin {
            write!(f, "command {origin}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form, so it reads as a sentence too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Why a command-group closure gave up. `?` makes one of any error, and `submit` returns it as an [`Error`].
pub struct RecordError(Error);

impl RecordError {
    /// For what `?` does not take: a message, a boxed error, or an `anyhow::Error`.
    pub fn new(error: impl Into<BoxError>) -> Self {
        Self(user_error(error.into()))
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for RecordError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl From<RecordError> for Error {
    fn from(RecordError(error): RecordError) -> Self {
        error
    }
}

impl fmt::Debug for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

#[doc(hidden)]
pub fn error(kind: ErrorKind, message: impl fmt::Display) -> Error {
    Error::new(kind, message.to_string(), None, None)
}

#[doc(hidden)]
pub fn failure(fault: Fault) -> Error {
    Error::new(ErrorKind::Fault, fault.to_string(), Some(fault), None)
}

#[doc(hidden)]
pub fn user_error(error: BoxError) -> Error {
    match error.downcast::<Error>() {
        // A task that passes on a failure has seen it, but nobody has seen the task fail.
        Ok(ours) => ours.renewed(ours.0.origin.clone()),
        Err(theirs) => Error::new(ErrorKind::User, theirs.to_string(), None, Some(theirs.into())),
    }
}

pub(crate) fn panic_error(payload: Box<dyn std::any::Any + Send>) -> Error {
    if let Some(NoRoomForBins(bytes)) = payload.downcast_ref() {
        return error(
            ErrorKind::OutOfMemory,
            format_args!("the host has no {bytes} bytes for a reduction's bins: use fewer"),
        );
    }
    match payload.downcast::<Fault>() {
        Ok(fault) => failure(*fault),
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
#[doc(hidden)]
pub fn catch<T>(run: impl FnOnce() -> T) -> Result<T, Error> {
    std::panic::catch_unwind(AssertUnwindSafe(run)).map_err(panic_error)
}

/// Notes that the user has been given this failure, and says whether that is news.
#[doc(hidden)]
pub fn mark_observed(error: &Error) -> bool {
    !error.0.observed.swap(true, Ordering::Relaxed)
}

/// Says whether the caller is the first to take on reporting this failure.
pub(crate) fn claim(error: &Error) -> bool {
    !error.0.claimed.swap(true, Ordering::Relaxed)
}

#[doc(hidden)]
pub fn was_observed(error: &Error) -> bool {
    error.0.observed.load(Ordering::Relaxed)
}

/// Whether both are the one failure, which dependents inherit.
#[doc(hidden)]
pub fn is_same(one: &Error, other: &Error) -> bool {
    Arc::ptr_eq(&one.0, &other.0)
}

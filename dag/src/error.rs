//! Failure as a value.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use windrow_kernel::lang::fault::message_of;
use windrow_kernel::{Fault, FaultSite};

/// Any error of yours, as a host task returns it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, for code to match on. An [`Error`]'s text has the details.
///
/// ```
/// # use windrow::prelude::*;
/// let error = Buffer::<f32>::zeros(6).reshape([4, 2]).unwrap_err();
/// assert_eq!(error.kind(), windrow::ErrorKind::InvalidArgument);
/// ```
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
#[derive(Clone, Debug)]
pub struct Origin {
    /// What the user called it.
    pub label: Option<Cow<'static, str>>,
    /// Where it was recorded.
    pub location: &'static Location<'static>,
}

impl Origin {
    /// Names this command in an error, unless that already names the one that caused it.
    pub fn blame(&self, error: Error) -> Error {
        if error.0.origin.is_some() { error } else { error.renewed(Some(self.clone())) }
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
///
/// `{}` shows the command and the cause. `{:#}` and `{:?}` add a fault's line and work-item.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = Buffer::<u32>::zeros(4);
/// queue.submit_blocking(|mut h| {
///     h.label("too long");
///     let x = h.write(&x);
///     h.parallel_for(5, (), kernel!(|i| x[i] = 1))
/// })?;
///
/// let error = x.read().wait().unwrap_err();
/// assert_eq!(error.kind(), windrow::ErrorKind::Fault);
/// assert_eq!(error.label(), Some("too long"));
/// assert!(error.to_string().ends_with("index 4 is out of bounds for length 4"));
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Cause {
    kind: ErrorKind,
    message: String,
    fault: Option<Box<(Fault, FaultSite)>>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    stage: Option<usize>,
    round: Option<usize>,
}

struct Details {
    cause: Cause,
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
        fault: Option<Box<(Fault, FaultSite)>>,
        source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self::unseen(Cause { kind, message, fault, source, stage: None, round: None }, None)
    }

    fn unseen(cause: Cause, origin: Option<Origin>) -> Self {
        Self(Arc::new(Details { cause, origin, observed: AtomicBool::new(false), claimed: AtomicBool::new(false) }))
    }

    /// The same cause as a failure of its own, which nobody has seen.
    fn renewed(&self, origin: Option<Origin>) -> Self {
        Self::unseen(self.0.cause.clone(), origin)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.cause.kind
    }

    /// Why a work-item stopped, with the index and the length for a bad index.
    pub fn fault(&self) -> Option<&Fault> {
        self.0.cause.fault.as_deref().map(|(fault, _)| fault)
    }

    /// Where that happened: the line, the work-item, and what was indexed.
    pub fn fault_site(&self) -> Option<&FaultSite> {
        self.0.cause.fault.as_deref().map(|(_, site)| site)
    }

    /// Which stage failed, in a replay or in a group with loops. Each call that adds one counts once, from 0.
    pub fn stage(&self) -> Option<usize> {
        self.0.cause.stage
    }

    /// In which round of the innermost loop around that stage, from 0. The text names the rounds of all its loops.
    pub fn round(&self) -> Option<usize> {
        self.0.cause.round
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
        f.write_str(&self.0.cause.message)?;
        self.fault_site().filter(|_| f.alternate()).map_or(Ok(()), |site| write!(f, " ({site})"))
    }
}

// `main` and `unwrap` print this form, so it reads as a sentence too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self:#}", self.0.cause.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source.as_deref().map(|source| source as _)
    }
}

/// Why a command-group closure gave up. `?` makes one of any error, and `submit` returns it as an [`Error`].
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// use std::error::Error as _;
///
/// let submitted = queue.submit_blocking(|h| h.fill(&Buffer::zeros(3), "ten".parse::<u32>()?));
/// let error = submitted.unwrap_err();
/// assert_eq!(error.kind(), windrow::ErrorKind::User);
/// assert!(error.source().is_some_and(|source| source.is::<std::num::ParseIntError>()));
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct RecordError(Error);

impl RecordError {
    /// For what `?` does not take: a message, a boxed error, or an `anyhow::Error`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::<f32>::zeros(0);
    /// let submitted = queue.submit_blocking(|h| {
    ///     if x.is_empty() {
    ///         return Err(windrow::RecordError::new("there is no data"));
    ///     }
    ///     h.fill(&x, 1.0)
    /// });
    /// assert_eq!(submitted.unwrap_err().to_string(), "there is no data");
    /// # Ok::<(), windrow::Error>(())
    /// ```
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

/// An error of Windrow's own.
pub fn error(kind: ErrorKind, message: impl fmt::Display) -> Error {
    Error::new(kind, message.to_string(), None, None)
}

/// The error of a work-item that stopped.
pub fn failure(fault: Fault, site: FaultSite) -> Error {
    Error::new(ErrorKind::Fault, message_of(&fault, &site), Some(Box::new((fault, site))), None)
}

/// The same failure, which nobody has seen yet, with its stage and the round of each loop around that, the outermost first.
pub(crate) fn in_stage(failure: &Error, stage: usize, name: impl fmt::Display, rounds: &[usize]) -> Error {
    let of_loops = Vec::from_iter(rounds.iter().rev().map(|round| format!("round {round}"))).join(" of ");
    let separator = if rounds.is_empty() { "" } else { ", " };
    let message = format!("stage {stage} ({name}){separator}{of_loops}: {}", failure.0.cause.message);
    let cause = Cause { message, stage: Some(stage), round: rounds.last().copied(), ..failure.0.cause.clone() };
    Error::unseen(cause, failure.0.origin.clone())
}

/// The error of a task or a closure that returned one.
pub fn user_error(error: BoxError) -> Error {
    match error.downcast::<Error>() {
        // A task that passes on a failure has seen it, but nobody has seen the task fail.
        Ok(ours) => ours.renewed(ours.0.origin.clone()),
        Err(theirs) => Error::new(ErrorKind::User, theirs.to_string(), None, Some(theirs.into())),
    }
}

/// Notes that the user has been given this failure, and says whether that is news.
pub fn mark_observed(error: &Error) -> bool {
    !error.0.observed.swap(true, Ordering::Relaxed)
}

/// Says whether the caller is the first to take on reporting this failure.
pub(crate) fn claim(error: &Error) -> bool {
    !error.0.claimed.swap(true, Ordering::Relaxed)
}

/// Whether the user has been given this failure.
pub fn was_observed(error: &Error) -> bool {
    error.0.observed.load(Ordering::Relaxed)
}

/// Whether both are the one failure, which dependents inherit.
pub fn is_same(one: &Error, other: &Error) -> bool {
    Arc::ptr_eq(&one.0, &other.0)
}

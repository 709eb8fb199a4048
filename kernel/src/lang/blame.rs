//! Where a fault happened, and to which work-item.
//!
//! On the host nothing is kept up to date while a kernel runs. The check that fails begins a record, and guards add to it
//! as the fault unwinds past them. A guard is forgotten on the usual way out, so only the way of unwinding has its code.

use std::cell::RefCell;
use std::fmt;

use crate::ir::Origin;

/// Where in a kernel a [`Fault`](crate::Fault) happened. An error shows it under `{:#}` and `{:?}`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let prices = Buffer::<f32>::zeros(9);
/// let event = queue.submit_blocking(|mut h| {
///     let prices = h.read(&prices);
///     h.parallel_for(5, sum::<f32>(), kernel!(|i, total| total += prices[2 * i + 1]))
/// })?;
/// let error = event.wait().unwrap_err();
/// let site = error.fault_site().unwrap();
/// assert_eq!((site.item(), site.indexed()), (Some(&[4][..]), Some("prices")));
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct FaultSite {
    origin: Option<Origin>,
    item: Option<Vec<usize>>,
    text: Option<String>,
}

impl FaultSite {
    /// The file and the line. A failure inside a method such as `unwrap` has those of its call.
    pub fn source(&self) -> Option<(&'static str, u32)> {
        self.origin.map(|Origin { source: (file, line, _), .. }| (file, line))
    }

    /// The work-item's id, with one number for each axis. Between a group's phases, it is one of that group's items.
    ///
    /// There is none in a single task, nor where a reduction's operator failed on the contributions of several items.
    pub fn item(&self) -> Option<&[usize]> {
        self.item.as_deref()
    }

    /// For a bad index, the name that the buffer or the array has at that place in the source.
    pub fn indexed(&self) -> Option<&'static str> {
        self.origin.map(|origin| origin.indexed).filter(|name| !name.is_empty())
    }
}

impl fmt::Display for FaultSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.source().map(|(file, line)| format!("at {file}:{line}"));
        let item = self.item().map(|id| match id {
            [only] => format!("in work-item {only}"),
            axes => format!("in work-item {axes:?}"),
        });
        let indexed = self.indexed().map(|name| format!("indexing `{name}`"));
        let known = Vec::from_iter([source, item, indexed].into_iter().flatten());
        if known.is_empty() { f.write_str("in a kernel") } else { f.write_str(&known.join(", ")) }
    }
}

/// A site as a device has reported it. The id is on three axes, of which the last `rank` count.
pub fn site_of(origin: &Origin, id: Option<[usize; 3]>, rank: usize, text: Option<String>) -> FaultSite {
    let item = id.filter(|_| rank > 0).map(|id| id[3 - rank..].to_vec());
    FaultSite { origin: origin.is_users().then_some(*origin), item, text }
}

/// What an assertion's message has become, if it shows values.
pub fn text_of(site: &FaultSite) -> Option<&str> {
    site.text.as_deref()
}

thread_local! {
    static UNWINDING: RefCell<FaultSite> = RefCell::default();
}

pub(super) fn begin(origin: &Origin, text: Option<String>) {
    UNWINDING.set(site_of(origin, None, 0, text));
}

/// The site of the fault that has just unwound on this thread.
pub fn take() -> FaultSite {
    UNWINDING.take()
}

/// A guard that blames a user's call for a fault inside the language's own code.
#[derive(Debug)]
pub struct Caller(pub &'static Origin);

impl Drop for Caller {
    #[inline(always)]
    fn drop(&mut self) {
        note_caller(self.0);
    }
}

#[cold]
#[inline(never)]
fn note_caller(origin: &Origin) {
    UNWINDING.with_borrow_mut(|site| site.origin = site.origin.or(origin.is_users().then_some(*origin)));
}

/// A guard that names the running work-item: its id on three axes, and its rank.
#[derive(Debug)]
pub struct Running(pub(crate) [usize; 3], pub(crate) usize);

impl Drop for Running {
    #[inline(always)]
    fn drop(&mut self) {
        let Self([plane, row, column], rank) = *self;
        note_item(plane, row, column, rank);
    }
}

/// The axes come apart, so that no loop has to keep them in memory.
#[cold]
#[inline(never)]
fn note_item(plane: usize, row: usize, column: usize, rank: usize) {
    // A `return` can drop a guard too.
    if std::thread::panicking() {
        let item = site_of(Origin::NONE, Some([plane, row, column]), rank, None).item;
        UNWINDING.with_borrow_mut(|site| site.item = site.item.take().or(item));
    }
}

/// Forgets a guard once the value that it watched over has been computed.
#[inline(always)]
pub fn guarded<Guard, T>(guard: Guard, value: T) -> T {
    std::mem::forget(guard);
    value
}

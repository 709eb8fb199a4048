//! Values that a kernel captures before they are known.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::element::Element;

/// A value that is set for each replay of a recording. A kernel that names it gets a `T`.
///
/// Copies are the same parameter, and any number of recordings may use it. Nothing is proven of its value, so an index that
/// depends on it keeps its check.
///
/// `settings.rate` would capture a field of the parameter, which has none. So for a struct, start the kernel with
/// `let own = settings;`, and use `own.rate`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = Buffer::from_vec(vec![1.0_f32, 2.0]);
/// let factor = Parameter::<f32>::new();
/// let scale = Recording::new(|group| {
///     let x = group.write(&x);
///     group.parallel_for(x.len(), (), kernel!(|i| x[i] *= factor))
/// })?;
///
/// for value in [2.0, 5.0] {
///     queue.submit_blocking(|h| h.replay(scale.with(factor, value)))?;
/// }
/// assert_eq!(*x.read().wait()?, [10.0, 20.0]);
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct Parameter<T> {
    id: ParameterId,
    value: PhantomData<fn(T) -> T>,
}

/// Stands for one parameter, and so for one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ParameterId(u64);

impl<T: Element> Parameter<T> {
    /// A parameter that is unlike every other.
    #[must_use]
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: ParameterId(NEXT.fetch_add(1, Ordering::Relaxed)), value: PhantomData }
    }
}

/// Which parameter it is.
pub fn id_of<T>(parameter: Parameter<T>) -> ParameterId {
    parameter.id
}

impl<T: Element> Default for Parameter<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Parameter<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Parameter<T> {}

impl<T> fmt::Debug for Parameter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parameter").finish_non_exhaustive()
    }
}

/// Where a parameter lies among the values of a replay.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The parameter.
    pub id: ParameterId,
    /// What the first kernel to capture it calls it.
    pub name: &'static str,
    /// A multiple of its alignment.
    pub offset: usize,
    /// Its size.
    pub size: usize,
}

/// The position of a parameter among places that are in the order of their ids, or where it would go.
#[inline]
pub fn position_of(places: &[Place], id: ParameterId) -> Result<usize, usize> {
    places.binary_search_by_key(&id, |place| place.id)
}

/// The values of a recording's parameters in one replay.
#[derive(Debug)]
pub struct Settings {
    /// In the order of their ids.
    pub places: Arc<[Place]>,
    /// A value of each parameter's type, at its place.
    pub bytes: Box<[MaybeUninit<u8>]>,
}

impl Settings {
    /// Where the value of one of the recording's parameters starts.
    #[inline]
    pub fn offset_of(&self, id: ParameterId) -> usize {
        self.places[position_of(&self.places, id).expect("recording has placed every parameter")].offset
    }
}

//! Accessors: inert tokens that become views only inside a kernel of their own command group.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::element::Element;
use super::parameter::ParameterId;
use super::range::Axes;
use crate::extents::saturating_product;
use crate::seal::SEAL;

/// One access of one command group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The id of the group, by which another group refuses the accessor.
    pub group: u64,
    /// The position among that group's accesses.
    pub index: usize,
    /// Padded in front with ones.
    pub shape: [usize; 3],
}

impl Slot {
    /// The group of an accessor whose name may have meant another, which no command group has.
    pub const AMBIGUOUS: u64 = u64::MAX;
}

/// How a command uses an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Any element is read, and none is written.
    Read,
    /// Each item reads and writes the element at its own id.
    Owned,
    /// Each item reads and writes its own run of this many elements.
    Chunks(usize),
    /// Any element is written, which only a lone work-item may do.
    Exclusive,
    /// Any element is written. The user, or a reduction's back end, rules out races.
    Scatter,
    /// Any element is updated, by atomic operations only.
    Atomic,
}

/// How many chunks of `chunk_len` cover `len` elements.
pub fn chunk_count(len: usize, chunk_len: usize) -> usize {
    if chunk_len == 0 { 0 } else { len.div_ceil(chunk_len) }
}

/// What a kernel, a reduction or a host task says that it does with an access. Recording checks all of it.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// The access, and the shape that it is taken to have.
    pub slot: Slot,
    /// How it is used.
    pub usage: Usage,
    /// The type that its elements are taken to have.
    pub element: TypeId,
}

/// Something that a kernel captured.
#[derive(Clone, Copy, Debug)]
pub enum Captured<'a> {
    /// The bytes of an element.
    Value(&'a [MaybeUninit<u8>]),
    /// An accessor.
    Access(Claim),
    /// A value that each replay sets.
    Late(ParameterId),
}

/// An accessor, as Windrow's own crates see it. No public trait has it as a supertrait.
pub trait Token: Copy + Send + Sync + 'static {
    /// The type of the elements.
    type Element: Element;

    /// Makes the accessor of a slot.
    ///
    /// # Safety
    /// The slot must be an access of at least this token's rights.
    unsafe fn new(slot: Slot) -> Self;

    /// The access that it stands for.
    fn slot(&self) -> Slot;

    /// The claim of one use of it.
    fn claim(&self, usage: Usage) -> Claim {
        Claim { slot: self.slot(), usage, element: TypeId::of::<Self::Element>() }
    }
}

/// Nothing implements it. Its message is what indexing an accessor in ordinary Rust gives.
#[diagnostic::on_unimplemented(
    message = "an accessor can be indexed only inside a kernel",
    note = "write the closure as `kernel!(|i| ..)`; on the host, use `buffer.read()` or a host task"
)]
pub trait OutsideKernel {}

macro_rules! accessors {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<T, const D: usize = 1> {
            slot: Slot,
            element: PhantomData<T>,
        }

        impl<T: Element, const D: usize> Token for $name<T, D> {
            type Element = T;

            unsafe fn new(slot: Slot) -> Self {
                Self { slot, element: PhantomData }
            }

            fn slot(&self) -> Slot {
                self.slot
            }
        }

        impl<T, const D: usize> $name<T, D> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                saturating_product(&self.slot.shape)
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The extent of each axis.
            pub fn shape(&self) -> [usize; D] {
                Axes::from_axes(self.slot.shape, SEAL)
            }
        }

        /// Never applies: it is here for its bound's message.
        #[doc(hidden)]
        impl<T, I: OutsideKernel, const D: usize> std::ops::Index<I> for $name<T, D> {
            type Output = T;

            fn index(&self, _: I) -> &T {
                unreachable!("nothing implements `OutsideKernel`")
            }
        }

        impl<T, const D: usize> fmt::Debug for $name<T, D> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("shape", &self.shape()).finish_non_exhaustive()
            }
        }
    )*};
}

accessors! {
    /// Lets a kernel read a buffer at any index.
    Read;
    /// Lets each work-item read and write its own element, `y[i]`. A single task or a host task reaches every element.
    Write;
    /// Lets every work-item update any element, through `fetch_add` and its kin. The operations are relaxed.
    ///
    /// Each operation but `store` gives the old value.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (slots, next) = (Buffer::<u32>::zeros(4), Buffer::<u32>::zeros(1));
    /// queue.submit_blocking(|mut h| {
    ///     let (slots, next) = (h.write(&slots), h.atomic(&next));
    ///     h.parallel_for(4, (), kernel!(|i| slots[i] = next[0].fetch_add(1)))
    /// })?;
    ///
    /// // Each item got another ticket, in any order.
    /// let mut tickets = slots.into_vec().wait()?;
    /// tickets.sort();
    /// assert_eq!(tickets, [0, 1, 2, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    Atomic;
    /// Lets a kernel read and write any element. Whoever made it promised that no two items race.
    Scatter;
}

/// Lets each work-item of a one-dimensional range read and write its own run of elements, `y[i][k]`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let y = Buffer::<usize>::zeros(5);
/// queue.submit_blocking(|mut h| {
///     let y = h.write(&y).chunks(2);
///     h.parallel_for(y.len(), (), kernel!(|i| {
///         for k in 0..y[i].len() {
///             y[i][k] = 10 * i + k;
///         }
///     }))
/// })?;
/// assert_eq!(*y.read().wait()?, [0, 1, 10, 11, 20]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Chunks<T> {
    pub(crate) whole: Write<T>,
    pub(crate) chunk_len: usize,
}

impl<T> Chunks<T> {
    /// The number of chunks, and so of work-items that have one.
    pub fn len(&self) -> usize {
        chunk_count(self.whole.len(), self.chunk_len)
    }

    /// Whether there are no chunks.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T> fmt::Debug for Chunks<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunks").field("len", &self.len()).field("chunk_len", &self.chunk_len).finish_non_exhaustive()
    }
}

impl<T: Element, const D: usize> Write<T, D> {
    /// Gives item `i` the `i`-th run of `len` elements. The last may be shorter, and a `len` of zero gives none.
    #[must_use]
    pub fn chunks(self, len: usize) -> Chunks<T> {
        let slot = Slot { shape: [1, 1, self.len()], ..self.slot };
        Chunks { whole: Write { slot, element: PhantomData }, chunk_len: len }
    }

    /// Gives item `i` everything under index `i` of the first axis: for a matrix, its row.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let matrix = Buffer::from_iter(1..=6_u32).reshape([2, 3])?;
    /// queue.submit_blocking(|mut h| {
    ///     let rows = h.write(&matrix).rows();
    ///     h.parallel_for(rows.len(), (), kernel!(|i| {
    ///         for k in 1..3 {
    ///             rows[i][k] += rows[i][k - 1];
    ///         }
    ///     }))
    /// })?;
    /// assert_eq!(*matrix.read().wait()?, [1, 3, 6, 4, 9, 15]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    #[must_use]
    pub fn rows(self) -> Chunks<T> {
        self.chunks(saturating_product(&self.shape()[1..]))
    }
}

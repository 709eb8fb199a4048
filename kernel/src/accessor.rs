//! Accessors: inert tokens that become views only inside a kernel of their own command group.

use std::fmt;
use std::marker::PhantomData;

use crate::Element;
use crate::argument::Usage;

/// One access of one command group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub group: u64,
    pub index: usize,
    /// Padded in front with ones.
    pub shape: [usize; 3],
}

pub trait Token: Copy + Send + Sync + 'static {
    /// # Safety
    /// The slot must be an access of at least this token's rights, to `shape` elements of its type.
    unsafe fn new(slot: Slot) -> Self;
    fn slot(&self) -> Slot;
}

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
                self.slot.shape.into_iter().fold(1, usize::saturating_mul)
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The extent of each axis.
            pub fn shape(&self) -> [usize; D] {
                crate::range::Axes::from_axes(self.slot.shape)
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
    Atomic;
    /// Lets a kernel read and write any element. Whoever made it promised that no two items race.
    Scatter;
}

/// Lets each work-item of a one-dimensional range read and write its own run of elements, `y[i][k]`.
#[derive(Clone, Copy)]
pub struct Chunks<T> {
    pub(crate) whole: Write<T>,
    pub(crate) chunk_len: usize,
}

impl<T> Chunks<T> {
    /// The number of chunks, and so of work-items that have one.
    pub fn len(&self) -> usize {
        Usage::chunk_count(self.whole.len(), self.chunk_len)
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
    #[must_use]
    pub fn rows(self) -> Chunks<T> {
        self.chunks(self.shape()[1..].iter().copied().fold(1, usize::saturating_mul))
    }
}

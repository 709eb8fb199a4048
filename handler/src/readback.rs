//! Reading a buffer on the host, without a queue.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use windrow::Element;
use windrow_dag::error::Error;
use windrow_dag::graph::node::Runner;
use windrow_dag::memory::access::{Access, Mode};
use windrow_dag::memory::block::{Frozen, HostBlock, out_of_host_memory};
use windrow_dag::memory::storage::Intent;
use windrow_dag::runners::as_chore;
use windrow_dag::sync::Mutex;

use crate::buffer::Buffer;
use crate::event::Event;
use crate::record::draft::Draft;

/// A buffer's elements at one point of the DAG, row-major. Later writers work on a copy, so it never blocks them.
///
/// ```
/// # use windrow::prelude::*;
/// let x = Buffer::from_vec(vec![1_u32, 2, 3]);
/// let snapshot = x.read().wait()?;
/// x.modify(|elements| elements.fill(0)).wait()?;
/// assert_eq!(snapshot.iter().sum::<u32>(), 6);
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct Snapshot<T> {
    block: Frozen,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Deref for Snapshot<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block has `len` valid elements, and is frozen.
        unsafe { std::slice::from_raw_parts(self.block.start().cast(), self.len) }
    }
}

impl<T> AsRef<[T]> for Snapshot<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<'a, T> IntoIterator for &'a Snapshot<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T> Clone for Snapshot<T> {
    fn clone(&self) -> Self {
        Self { block: self.block.clone(), ..*self }
    }
}

impl<T: fmt::Debug> fmt::Debug for Snapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// The future of a buffer's contents. It fails with the root cause if a command that wrote them failed.
///
/// ```
/// # use windrow::prelude::*;
/// # futures::executor::block_on(async {
/// let x = Buffer::from_vec(vec![1_u32, 2]);
/// assert_eq!(*x.read().await?, [1, 2]);
/// # Ok::<(), windrow::Error>(()) })?;
/// # Ok::<(), windrow::Error>(())
/// ```
///
/// # Cancel safety
/// The read took its place in the DAG when it was made. Dropping it loses only the result.
///
/// # Panics
/// If it is polled again after it has given the contents.
#[must_use = "await it, or call `wait`"]
pub struct Readback<T>(Event<Arc<Mutex<Option<T>>>>);

impl<T: Send + 'static> Readback<T> {
    /// Blocks until the contents are there. In async code, await instead.
    ///
    /// # Errors
    /// The failure of a command that wrote them, or of the download.
    ///
    /// # Panics
    /// If it was polled before, and gave the contents then.
    pub fn wait(self) -> Result<T, Error> {
        self.0.wait().map(Self::take)
    }

    fn take(contents: Arc<Mutex<Option<T>>>) -> T {
        contents.lock().take().expect("a `Readback` was polled after it had finished")
    }
}

impl<T: Send + 'static> Future for Readback<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(ready!(Pin::new(&mut self.0).poll(context)).map(Self::take))
    }
}

impl<T> fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Readback").field(&self.0.status()).finish()
    }
}

/// Copying this much takes less time than handing the job to a thread.
const INLINE_COPY_BYTES: usize = 16 << 10;

fn copy_of<T: Element>(access: &Access, block: &HostBlock) -> Result<Vec<T>, Error> {
    let mut copy = Vec::new();
    let len = access.elements.len();
    copy.try_reserve_exact(len).map_err(|_| out_of_host_memory(access.bytes().len()))?;
    // SAFETY: the access lies in the block, whose elements are valid, and the DAG keeps writers away from it.
    copy.extend_from_slice(unsafe {
        std::slice::from_raw_parts(block.start().cast::<T>().add(access.elements.start), len)
    });
    Ok(copy)
}

/// Takes the memory over if nothing else has the buffer, and otherwise copies.
pub(crate) fn vec_of<T: Element>(access: &Access) -> Result<Vec<T>, Error> {
    let block = access.storage.on_host(Intent::Read)?;
    if !access.is_whole() || Arc::strong_count(&access.storage) > 1 {
        return copy_of(access, &block);
    }
    drop(access.storage.take_host());
    match Arc::try_unwrap(block) {
        // SAFETY: the block was made for the whole buffer.
        Ok(block) => Ok(unsafe { block.into_vec(access.elements.len()) }),
        Err(block) => copy_of(access, &block),
    }
}

impl<T: Element, const D: usize> Buffer<T, D> {
    /// The elements as they are after the commands submitted so far. Those submitted after this call do not show.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_u32, 2]);
    /// let before = x.read();
    /// queue.submit_blocking(|h| h.fill(&x, 7))?;
    /// assert_eq!(*x.read().wait()?, [7, 7]);
    /// assert_eq!(*before.wait()?, [1, 2]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Cancel safety
    /// Dropping the [`Readback`] loses only the result.
    #[track_caller]
    pub fn read(&self) -> Readback<Snapshot<T>> {
        // A part is copied, since commands on the rest of the block may be running.
        let shares = self.is_whole();
        self.clone().read_back(shares, move |access| {
            let block = access.storage.on_host(Intent::Read)?;
            let block = if shares { block } else { Arc::new(HostBlock::from_vec(copy_of::<T>(access, &block)?)) };
            // SAFETY: this command reads the whole block, or has just made it.
            let block = unsafe { Frozen::new(block) };
            Ok(Snapshot { block, len: access.elements.len(), element: PhantomData })
        })
    }

    /// The elements as a vector, row-major. They are copied only if another handle, snapshot or command still has them.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let matrix = Buffer::from_iter(0..4_u32).reshape([2, 2])?;
    /// assert_eq!(matrix.into_vec().wait()?, vec![0, 1, 2, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Cancel safety
    /// Dropping the [`Readback`] drops the vector. Other handles keep their elements.
    #[track_caller]
    pub fn into_vec(self) -> Readback<Vec<T>> {
        self.read_back(false, vec_of)
    }

    #[track_caller]
    pub(crate) fn read_back<R: Send + 'static>(
        self,
        is_quick: bool,
        read: impl FnOnce(&Access) -> Result<R, Error> + Send + 'static,
    ) -> Readback<R> {
        let mut draft = Draft::new();
        self.add_to(&mut draft, Mode::Read);
        let is_small = self.len().saturating_mul(size_of::<T>()) <= INLINE_COPY_BYTES;
        drop(self);
        let runner = if is_quick || is_small { Runner::Inline } else { as_chore() };
        let recorded = draft.for_call(runner, |accesses| Ok(Arc::new(Mutex::new(Some(read(&accesses[0])?)))));
        Readback(Event::alone(recorded))
    }
}

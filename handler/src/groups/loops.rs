//! Stages that repeat without a trip to the host.

use windrow_dag::error::{ErrorKind, RecordError, error};
use windrow_dag::memory::access::Mode;

use super::multi_kernel::MultiKernel;
use super::results::{Source, StageResult, StageResults};
use crate::buffer::Buffer;

impl MultiKernel {
    /// Repeats the stages that `body` adds. That is called once, and what it returns is passed on.
    ///
    /// The result of such a stage is that of the last round. An `overwrite` accessor or a [`scratch`](Self::scratch) buffer that
    /// is made in the body starts each round from zeros. Loops can nest.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_u32, 3]);
    /// let event = queue.submit_blocking(|h| {
    ///     let mut group = h.multi_kernel();
    ///     let x = group.write(&x);
    ///     let total = group.repeat(10, |group| {
    ///         group.parallel_for(x.len(), sum::<u32>(), kernel!(|i, total| {
    ///             x[i] *= 2;
    ///             total += x[i];
    ///         }))
    ///     })?;
    ///     group.finish(total)
    /// })?;
    /// assert_eq!(event.wait()?, 4096);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// The body's error, or if it adds no stage, or loops nest more than eight deep. After the first two, the whole group is
    /// refused.
    #[track_caller]
    pub fn repeat<R>(
        &mut self,
        rounds: usize,
        body: impl FnOnce(&mut Self) -> Result<R, RecordError>,
    ) -> Result<R, RecordError> {
        // SAFETY: there is no flag.
        let opened = unsafe { self.draft().open_loop(rounds, |_| None) }?;
        let made = body(self)?;
        self.draft().close_loop(opened)?;
        Ok(made)
    }

    /// Repeats the stages that `body` adds while the one element of `flag` is true, and at most `bound` times. The flag is read
    /// before each round, the first too. Gives the number of rounds that ran, which in another loop is their total.
    ///
    /// Since no round may run, the body gives no result: reduce into a buffer instead. For the same reason, a buffer that the
    /// body overwrites counts as written with `write`: it keeps its contents until then, and an earlier failure.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![100.0_f32, 3.0]);
    /// let event = queue.submit_blocking(|h| {
    ///     let mut group = h.multi_kernel();
    ///     let is_large = group.scratch(1);
    ///     group.fill(&is_large, true)?;
    ///     let rounds = group.repeat_while(&is_large, 1000, |group| {
    ///         let x = group.write(&x);
    ///         let target = any().into_buffer(&is_large).initialize_to_identity();
    ///         group.parallel_for(x.len(), target, kernel!(|i, is_large| {
    ///             x[i] /= 2.0;
    ///             is_large.combine(x[i] > 1.0);
    ///         }))
    ///     })?;
    ///     group.finish(rounds)
    /// })?;
    /// assert_eq!(event.wait()?, 7);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the flag is not one element, and those of [`repeat`](Self::repeat).
    #[track_caller]
    pub fn repeat_while<R: StageResults<Output = ()>>(
        &mut self,
        flag: &Buffer<bool>,
        bound: usize,
        body: impl FnOnce(&mut Self) -> Result<R, RecordError>,
    ) -> Result<StageResult<usize>, RecordError> {
        if flag.len() != 1 {
            let message = format!("a loop's flag must be one element, not {}: take a `slice`", flag.len());
            return Err(self.draft().refusal(error(ErrorKind::InvalidArgument, message)).into());
        }
        // SAFETY: the access is of that one `bool`.
        let opened = unsafe { self.draft().open_loop(bound, |draft| Some(flag.add_to(draft, Mode::Read))) }?;
        body(self)?;
        self.draft().close_loop(opened)?;
        Ok(StageResult::new(self.draft().id, Source::Rounds(opened.number)))
    }
}

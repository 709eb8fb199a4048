//! Multi-kernel groups that are kept, and their replays.

use std::fmt;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use windrow::lang::element::bytes_of;
use windrow::lang::parameter::{Settings, id_of, position_of};
use windrow::{Element, Parameter};
use windrow_dag::error::{Error, ErrorKind, RecordError, error};

use super::multi_kernel::MultiKernel;
use super::results::{Gather, StageResults, delivery};
use crate::group::CommandGroup;
use crate::handler::{Handler, new_handler};
use crate::record::kept::Kept;

/// A multi-kernel group that is validated and planned once, and then replayed with [`Handler::replay`].
///
/// A replay is one command, whose event gives a `T`. It has the bits of the same stages submitted one by one. The recording
/// keeps its buffers alive, and each replay finds in them what earlier commands have left, on whichever device.
///
/// Clones are cheap, and any number of tasks, queues and devices can replay one recording. They all share its buffers.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = Buffer::from_vec(vec![1.0_f32, 2.0]);
/// let square_norm = Recording::new(|group| {
///     let x = group.read(&x);
///     group.parallel_for(x.len(), sum::<f32>(), kernel!(|i, total| total += x[i] * x[i]))
/// })?;
///
/// assert_eq!(queue.submit_blocking(|h| h.replay(&square_norm))?.wait()?, 5.0);
/// queue.submit_blocking(|h| h.fill(&x, 3.0))?;
/// assert_eq!(queue.submit_blocking(|h| h.replay(&square_norm))?.wait()?, 18.0);
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct Recording<T = ()> {
    kept: Arc<Kept>,
    wanted: Arc<dyn Gather<Values = T>>,
}

impl<T: Clone + Send + Sync + 'static> Recording<T> {
    /// Keeps the stages that `record` adds, none of which runs yet. Each replay's event gives the results that it returns.
    ///
    /// # Errors
    /// The closure's error, and those of [`MultiKernel::finish`]. Also if it calls `depends_on` or `label`, which belong on the
    /// handler of a replay.
    #[track_caller]
    pub fn new<R: StageResults<Output = T>>(
        record: impl FnOnce(&mut MultiKernel) -> Result<R, RecordError>,
    ) -> Result<Self, Error> {
        let mut group = MultiKernel(new_handler());
        group.draft().begin_group(true);
        let id = group.draft().id;
        let results = record(&mut group)?;
        if group.draft().id != id {
            let swapped = error(ErrorKind::InvalidArgument, "the recording's group was swapped for another");
            return Err(group.draft().refusal(swapped));
        }
        group.check_results(&results)?;
        group.draft().check_recordable()?;
        Ok(Self { kept: Arc::new(group.draft().keep()?), wanted: Arc::new(results) })
    }
}

impl<T> Recording<T> {
    /// A replay with a value for one parameter. See [`Replay::with`].
    pub fn with<V: Element>(&self, parameter: Parameter<V>, value: V) -> Replay<'_, T> {
        Replay::from(self).with(parameter, value)
    }
}

impl<T> Clone for Recording<T> {
    fn clone(&self) -> Self {
        Self { kept: self.kept.clone(), wanted: self.wanted.clone() }
    }
}

impl<T> fmt::Debug for Recording<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = Vec::from_iter(self.kept.places.iter().map(|place| place.name));
        f.debug_struct("Recording")
            .field("stages", &self.kept.script.outline.steps.len())
            .field("parameters", &parameters)
            .finish_non_exhaustive()
    }
}

/// A recording with the values of its parameters, for one call of [`Handler::replay`].
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let (first, step) = (Parameter::<u64>::new(), Parameter::<u64>::new());
/// let series = Recording::new(|group| {
///     group.parallel_for(4, sum::<u64>(), kernel!(|i, total| total += first + step * i as u64))
/// })?;
/// let event = queue.submit_blocking(|h| h.replay(series.with(first, 100).with(step, 2)))?;
/// assert_eq!(event.wait()?, 412);
/// # Ok::<(), windrow::Error>(())
/// ```
#[must_use = "give it to `Handler::replay`"]
pub struct Replay<'a, T> {
    recording: &'a Recording<T>,
    settings: Settings,
    /// By the position of their places.
    is_set: SmallVec<[bool; 16]>,
    /// The type of a parameter that was set, and is not the recording's.
    stranger: Option<&'static str>,
}

impl<'a, T> From<&'a Recording<T>> for Replay<'a, T> {
    fn from(recording: &'a Recording<T>) -> Self {
        let is_set = smallvec![false; recording.kept.places.len()];
        Self { recording, settings: recording.kept.blank_settings(), is_set, stranger: None }
    }
}

impl<T> Replay<'_, T> {
    /// Sets a parameter for this replay alone. The last value counts.
    pub fn with<V: Element>(mut self, parameter: Parameter<V>, value: V) -> Self {
        let Settings { places, bytes } = &mut self.settings;
        match position_of(places, id_of(parameter)) {
            Ok(position) => {
                let place = places[position];
                bytes[place.offset..][..place.size].copy_from_slice(bytes_of(&value));
                self.is_set[position] = true;
            }
            Err(_) => self.stranger = Some(std::any::type_name::<V>()),
        }
        self
    }

    fn check(&self) -> Result<(), Error> {
        let unset = self.is_set.iter().position(|is_set| !is_set);
        let message = match unset.map(|position| self.settings.places[position].name) {
            Some(name) => format!("the parameter `{name}` has no value: replay `recording.with({name}, value)`"),
            None if let Some(ty) = self.stranger => {
                format!("a value is given for a `Parameter<{ty}>` that no stage captures")
            }
            None => return Ok(()),
        };
        Err(error(ErrorKind::InvalidArgument, message))
    }
}

impl<T> fmt::Debug for Replay<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("recording", self.recording).finish_non_exhaustive()
    }
}

impl Handler {
    /// Runs the stages of a [`Recording`], after this handler's dependencies and the earlier users of its buffers.
    ///
    /// Give it `&recording`, or `recording.with(parameter, value)` if that has parameters.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::<u32>::zeros(2);
    /// let tick = Recording::new(|group| {
    ///     let x = group.write(&x);
    ///     group.parallel_for(x.len(), (), kernel!(|i| x[i] += 1))
    /// })?;
    /// for _ in 0..3 {
    ///     queue.submit_blocking(|mut h| {
    ///         h.label("tick");
    ///         h.replay(&tick)
    ///     })?;
    /// }
    /// assert_eq!(*x.read().wait()?, [3, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a parameter has no value or is not the recording's, or this handler has made an `overwrite` accessor.
    #[track_caller]
    pub fn replay<'a, T: Send + Sync + 'static>(
        self,
        replay: impl Into<Replay<'a, T>>,
    ) -> Result<CommandGroup<T>, RecordError> {
        let replay = replay.into();
        if let Err(problem) = replay.check() {
            return Err(self.0.refusal(problem).into());
        }
        let Replay { recording, settings, .. } = replay;
        let (action, outcome) = delivery(recording.wanted.clone());
        // SAFETY: the settings were made for this recording, and have just been checked.
        Ok(CommandGroup(unsafe { self.0.for_replay(&recording.kept, settings, action, outcome) }?))
    }
}

//! What the streams need of a GPU.

use windrow_dag::error::Error;

/// A GPU with numbered streams, each of which runs its work in order.
pub trait Driver: Sync {
    /// A point on a stream.
    type Event: Send + Sync + 'static;
    /// A command with all that must live while the device runs it.
    type Command: Send;
    /// What a launched command leaves for its successors.
    type Note: Default + Send + Sync + 'static;

    /// The device's name, for errors.
    fn name(&self) -> &str;

    /// Enqueues a command's work. After an error, part of it may run.
    ///
    /// If it `may_wait`, more like it are expected, and the device need not get it before the stream's next `record`.
    ///
    /// # Safety
    /// Nothing else may be enqueued on this stream meanwhile, and the command must be kept until it is retired.
    unsafe fn enqueue(&self, stream: usize, command: &mut Self::Command, may_wait: bool) -> Result<Self::Note, Error>;

    /// Marks the work on a stream so far. An error means that the device is lost.
    fn record(&self, stream: usize, timed: bool) -> Result<Self::Event, Error>;

    /// Holds back what is enqueued on a stream from now on.
    fn hold_back(&self, stream: usize, until: &Self::Event) -> Result<(), Error>;

    /// Whether the work before an event is over. An error means that the device is lost.
    fn has_passed(&self, event: &Self::Event) -> Result<bool, Error>;

    /// Finishes a command that the device is done with. An error says why not all of it has run.
    fn retire(&self, command: Self::Command, end: Result<Passed<'_, Self::Event>, Error>);
}

/// Proof that the device has run the whole of the command that comes with it, and of its predecessors.
pub struct Passed<'a, Event>(pub(super) &'a Event);

impl<Event> Passed<'_, Event> {
    /// The event after the command.
    pub fn event(&self) -> &Event {
        self.0
    }
}

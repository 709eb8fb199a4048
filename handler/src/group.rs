//! A recorded command group.

use std::fmt;

use windrow_dag::submission::{Command, OnQueue, Submission};

use crate::event::Event;
use crate::record::draft::Recorded;

/// One recorded action with its accessors and dependencies. Return it from the closure given to `submit`.
///
/// `T` is what its event will give.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// use windrow::{CommandGroup, RecordError};
///
/// fn total(mut h: Handler, x: &Buffer<u32>) -> Result<CommandGroup<u32>, RecordError> {
///     let x = h.read(x);
///     h.parallel_for(x.len(), sum::<u32>(), kernel!(|i, total| total.combine(x[i])))
/// }
///
/// let x = Buffer::from_iter(1..=4);
/// assert_eq!(queue.submit_blocking(|h| total(h, &x))?.wait()?, 10);
/// # Ok::<(), windrow::Error>(())
/// ```
#[must_use = "a command group runs only if the closure given to `submit` returns it"]
pub struct CommandGroup<T = ()>(pub(crate) Recorded<T>);

impl<T> fmt::Debug for CommandGroup<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Command { origin, work, .. } = command_of(self);
        f.debug_struct("CommandGroup")
            .field("command", &origin.to_string())
            .field("kernels", &work.kernels().count())
            .finish_non_exhaustive()
    }
}

/// What the group does.
pub fn command_of<T>(group: &CommandGroup<T>) -> &Command {
    &group.0.command
}

/// Makes the group's node and event. The submission must then be linked and released.
pub fn submission_of<T>(group: CommandGroup<T>, queue: OnQueue) -> (Submission, Event<T>) {
    let Recorded { command, outcome } = group.0;
    let submission = Submission::new(command, Some(queue));
    let event = Event::new(submission.node(), outcome);
    (submission, event)
}

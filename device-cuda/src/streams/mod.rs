//! How commands are ordered on a GPU's streams, and how they are found to have finished.
//!
//! It knows the GPU only as a [`Driver`], so loom runs this very code over a fake one.
//!
//! A callback per command would cost ten launches, and never fires after a fault. So events are polled: by a thread
//! that waits for a command, and otherwise by the device's [`Poller`].
//!
//! - A stream's `batch` is locked while a command is enqueued and listed, so the list has the device's order. No thread
//!   holds two such locks, and nothing is retired under one.
//! - A command's event is recorded after its work, at once or when its batch ends. Whoever needs an event that is not
//!   there ends the batch: a launch on another stream, or a thread that polls.
//! - After a long batch the stream is *flooded*, and the next batch may wait on the host until it ends. A thread that polls ends
//!   that only once it has seen it twice at one length.
//! - Whoever pops a command from the list retires it, and pops it only after its event or a later one has passed, or the
//!   device is lost. So each is retired once, and never while the device uses its memory.
//! - `load` counts a command from before the poller is unparked until it has been popped, and the poller parks for good
//!   only at zero. It leaves a stream alone only while a waiting thread polls that.
#![allow(missing_debug_implementations, reason = "it is generic over a driver's handles and users' closures")]

mod choice;
mod driver;
mod poller;
mod set;

pub use self::choice::{Class, EXPRESS_STREAMS, ORDINARY_STREAMS};
pub use self::driver::{Driver, Passed};
pub use self::poller::Poller;
pub use self::set::{BATCH_LEN, Mark, Pending, Refused, Streams};

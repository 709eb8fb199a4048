//! What a host thread knows of the launch that it works for: that there is one, and how much it may still print.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::ir::Stream;

/// How often one launch of a kernel may print.
pub const MAX_PRINTS: usize = 1024;

/// Counts the prints of one launch, on all its threads.
#[derive(Debug, Default)]
pub struct Prints(AtomicUsize);

thread_local! {
    static CURRENT: Cell<*const Prints> = const { Cell::new(std::ptr::null()) };
}

/// Runs kernel code, in which faults unwind silently, with a [`Fault`](crate::Fault) as their payload.
pub fn in_kernel<R>(prints: &Prints, run: impl FnOnce() -> R) -> R {
    struct Restore(*const Prints);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(prints));
    run()
}

pub(super) fn is_in_kernel() -> bool {
    !CURRENT.get().is_null()
}

/// Prints, unless the launch has printed enough. A device function that ordinary Rust called has no limit.
pub fn print_within_limit(stream: Stream, text: impl FnOnce() -> String) {
    // SAFETY: the pointer is set only while `in_kernel` borrows what it points to.
    let prints = unsafe { CURRENT.get().as_ref() };
    let count = |Prints(count): &Prints| {
        count.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| (count <= MAX_PRINTS).then_some(count + 1))
    };
    match (prints.map_or(Ok(0), count), stream) {
        (Ok(..MAX_PRINTS), Stream::Out) => print!("{}", text()),
        (Ok(..MAX_PRINTS), Stream::Error) => eprint!("{}", text()),
        (Ok(_), _) => note_too_many_prints(),
        (Err(_), _) => {}
    }
}

/// Tells the user that a launch has passed its limit.
pub fn note_too_many_prints() {
    eprintln!("windrow: a kernel printed more than {MAX_PRINTS} times in one launch, and the rest is not shown");
}

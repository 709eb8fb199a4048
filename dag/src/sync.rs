//! The primitives of every modelled protocol: the real ones, or loom's under `--cfg windrow_loom`.

#[cfg(not(windrow_loom))]
mod primitives {
    pub use std::sync::atomic;
    pub use std::thread;
    use std::time::{Duration, Instant};

    pub use futures_lite::future::block_on;
    pub use parking_lot::{Condvar, Mutex, MutexGuard};

    /// A value that one thread sets, once, and any may read.
    pub struct Once<T>(std::sync::OnceLock<T>);

    impl<T> Once<T> {
        /// One that is not set.
        #[allow(clippy::new_without_default)]
        pub fn new() -> Self {
            Self(std::sync::OnceLock::new())
        }

        /// The value, if it has been set.
        pub fn get(&self) -> Option<&T> {
            self.0.get()
        }

        /// Sets the value, unless it has been.
        pub fn set(&self, value: T) {
            drop(self.0.set(value));
        }
    }

    /// Times a wait.
    pub struct Stopwatch(Instant);

    impl Stopwatch {
        /// Starts from now.
        pub fn start() -> Self {
            Self(Instant::now())
        }

        /// The time since the start.
        pub fn elapsed(&self) -> Duration {
            self.0.elapsed()
        }
    }

    /// Sleeps for this long at most, or until the thread is unparked.
    pub fn nap(duration: Duration) {
        thread::park_timeout(duration);
    }

    /// Sleeps until notified.
    pub fn wait<'a, T>(condvar: &Condvar, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        condvar.wait(&mut guard);
        guard
    }

    /// Sleeps until notified, or for this long. The guard is that of the mutex.
    pub fn wait_at_most<'a, T>(
        condvar: &Condvar,
        _: &'a Mutex<T>,
        mut guard: MutexGuard<'a, T>,
        limit: Duration,
    ) -> MutexGuard<'a, T> {
        condvar.wait_for(&mut guard, limit);
        guard
    }

    /// A builder of threads with the usual stack.
    pub fn thread_builder() -> thread::Builder {
        thread::Builder::new()
    }

    macro_rules! lazy_static {
        ($(static ref $name:ident: $ty:ty = $value:expr;)*) => {$(
            static $name: std::sync::LazyLock<$ty> = std::sync::LazyLock::new(|| $value);
        )*};
    }
    pub(crate) use lazy_static;

    /// Polls until `done` or for `limit`, and says which. Soon it yields, in case the awaited thread needs this core.
    pub fn spin_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
        const BEFORE_YIELDING: Duration = Duration::from_micros(4);
        if done() {
            return true;
        }
        let start = Instant::now();
        loop {
            for _ in 0..4 {
                std::hint::spin_loop();
                if done() {
                    return true;
                }
            }
            match start.elapsed() {
                spent if spent >= limit => return false,
                spent if spent >= BEFORE_YIELDING => thread::yield_now(),
                _ => {}
            }
        }
    }
}

#[cfg(windrow_loom)]
#[doc(hidden)]
mod primitives {
    use std::time::Duration;

    pub use loom::future::block_on;
    pub(crate) use loom::lazy_static;
    pub use loom::sync::{Condvar, MutexGuard, atomic};
    pub use loom::thread;

    #[derive(Debug, Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }

        pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            self.0.try_lock().ok()
        }

        pub fn try_lock_for(&self, _: Duration) -> Option<MutexGuard<'_, T>> {
            self.try_lock()
        }

        /// Only ever a hint, so no protocol may need the truth.
        pub fn is_locked(&self) -> bool {
            false
        }
    }

    /// Loom sees the flag, which orders what the cell would.
    pub struct Once<T>(atomic::AtomicBool, std::sync::OnceLock<T>);

    impl<T> Once<T> {
        pub fn new() -> Self {
            Self(atomic::AtomicBool::new(false), std::sync::OnceLock::new())
        }

        pub fn get(&self) -> Option<&T> {
            self.0.load(atomic::Ordering::Acquire).then(|| self.1.get())?
        }

        pub fn set(&self, value: T) {
            drop(self.1.set(value));
            self.0.store(true, atomic::Ordering::Release);
        }
    }

    /// Every wait has run out, so a thread sleeps as early as it ever could.
    pub struct Stopwatch;

    impl Stopwatch {
        pub fn start() -> Self {
            Self
        }

        pub fn elapsed(&self) -> Duration {
            Duration::MAX
        }
    }

    pub fn nap(_: Duration) {
        thread::yield_now();
    }

    pub fn wait<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        condvar.wait(guard).unwrap()
    }

    /// The time runs out at once, but others may get the lock first.
    pub fn wait_at_most<'a, T>(
        _: &Condvar,
        mutex: &'a Mutex<T>,
        guard: MutexGuard<'a, T>,
        _: Duration,
    ) -> MutexGuard<'a, T> {
        drop(guard);
        mutex.lock()
    }

    pub fn thread_builder() -> thread::Builder {
        thread::Builder::new().stack_size(1 << 15)
    }

    /// One look stands for any number: loom tries it both before and after the other thread's store.
    pub fn spin_until(_: Duration, mut done: impl FnMut() -> bool) -> bool {
        done()
    }
}

pub use futures_lite::future::yield_now;
pub use primitives::*;

/// Locks a mutex that many threads want at once, each for a moment. Its own `lock` would soon put most of them to sleep, and
/// waking each takes far longer than all their turns.
#[inline]
pub fn lock_eagerly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    const PATIENCE: std::time::Duration = std::time::Duration::from_micros(30);
    const MOST_PAUSES: u32 = 16;
    let mut guard = None;
    let mut pauses = 0;
    spin_until(PATIENCE, || {
        // Each try takes the cache line from the holder, so they grow rarer.
        (0..pauses).for_each(|_| std::hint::spin_loop());
        pauses = (2 * pauses + 1).min(MOST_PAUSES);
        guard = mutex.try_lock();
        guard.is_some()
    });
    guard.unwrap_or_else(|| mutex.lock())
}

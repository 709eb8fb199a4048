//! The primitives of every modelled protocol: the real ones, or loom's under `--cfg windrow_loom`.

#[cfg(not(windrow_loom))]
mod primitives {
    pub use std::sync::atomic;
    pub use std::thread;
    use std::time::{Duration, Instant};

    pub use futures_lite::future::block_on;
    pub use parking_lot::{Condvar, Mutex, MutexGuard};

    pub fn wait<'a, T>(condvar: &Condvar, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        condvar.wait(&mut guard);
        guard
    }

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
mod primitives {
    pub use loom::future::block_on;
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
    }

    pub fn wait<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        condvar.wait(guard).unwrap()
    }

    /// One look stands for any number: loom tries it both before and after the other thread's store.
    pub fn spin_until(_: std::time::Duration, mut done: impl FnMut() -> bool) -> bool {
        done()
    }
}

pub use primitives::*;

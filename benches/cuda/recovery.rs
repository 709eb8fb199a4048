//! Keeps a case that panics, hangs or loses the GPU context from stopping the others.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::support::Result;

const RESUME: &str = "WINDROW_BENCH_RESUME";
const PATIENCE: Duration = Duration::from_secs(15);

/// The row to start at, which is 0 unless an earlier process gave up.
pub fn resumed_row() -> usize {
    env::var(RESUME).ok().and_then(|row| row.parse().ok()).unwrap_or(0)
}

/// Hands the rows from this one on to a new process, since only that gets a new context.
pub fn resume_at(row: usize) -> ! {
    let resume = |program| {
        let mut command = Command::new(program);
        command.args(env::args_os().skip(1)).env(RESUME, row.to_string());
        // Replacing this process also ends whatever it has left running on the GPU.
        cfg_select! {
            unix => Err::<(), _>(std::os::unix::process::CommandExt::exec(&mut command)),
            _ => command.status(),
        }
    };
    if let Err(cause) = env::current_exe().and_then(resume) {
        eprintln!("error: cannot run the remaining cases: {cause}");
    }
    std::process::exit(1)
}

/// Runs a piece of Windrow's side of a row. A panic becomes an error, and a hang skips to the next row.
pub fn watched<T>(row: usize, case: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (_working, finished) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if finished.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            eprintln!("{case} windrow FAILED: no result within {PATIENCE:?}, so a new process runs the rest");
            resume_at(row + 1);
        }
    });
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("it panicked".into()))
}

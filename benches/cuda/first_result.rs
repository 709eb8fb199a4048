//! The time from a new context to the first result, with a cold and then a warm kernel cache, each in a new process.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use windrow::{Buffer, Device, Queue};

use crate::support::cases::record_sum;
use crate::support::program::Process;
use crate::support::report::{Report, time};
use crate::support::{Result, reference};

pub const NAME: &str = "first_result";
const CHILD: &str = "WINDROW_BENCH_FIRST_RESULT";

/// Uploads and sums a small vector on a new queue, and gives the time that took.
pub fn small_sum(device: &Device) -> Result<Duration> {
    let data = Vec::from_iter((0..1024).map(reference::x));
    let want = reference::tree(0..1024, &reference::x);
    let start = Instant::now();
    let queue = Queue::new(device);
    let x = Buffer::from_vec(data);
    let got = queue.submit_blocking(|h| record_sum(h, &x))?.wait()?;
    if got == want { Ok(start.elapsed()) } else { Err(format!("wrong result: {got}, not {want}").into()) }
}

pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

pub fn child() -> Result<bool> {
    let start = Instant::now();
    let device = Device::cuda(0)?;
    let context = start.elapsed();
    println!("ok {} {}", small_sum(&device)?.as_nanos(), context.as_nanos());
    Ok(true)
}

fn in_new_process(caches: &Path) -> Result<String> {
    let mut command = Command::new(env::current_exe()?);
    // NVRTC keeps results in the driver's cache too, which must be as cold as Windrow's.
    for (variable, folder) in [("WINDROW_CACHE_DIR", "windrow"), ("CUDA_CACHE_PATH", "driver")] {
        fs::create_dir_all(caches.join(folder))?;
        command.env(variable, caches.join(folder));
    }
    let mut process = Process::start(command.arg(NAME).env(CHILD, "1"))?;
    let turn = process.answer(Duration::from_secs(20))?;
    // It may still be writing its cache, so wait for its output to end.
    let _ = process.answer(Duration::from_secs(5));
    Ok(format!("{}, after {} in Device::cuda", time(turn.ns), time(*turn.values.first().ok_or("a short answer")?)))
}

pub fn measure(report: &mut Report) {
    let caches = env::temp_dir().join(format!("windrow-bench-cache-{}", std::process::id()));
    for state in ["cold", "warm"] {
        let outcome = in_new_process(&caches);
        report.all_right &= outcome.is_ok();
        report.note(format!("{NAME}, {state} cache: {}", outcome.unwrap_or_else(|cause| format!("FAILED: {cause}"))));
    }
    if let Err(cause) = fs::remove_dir_all(&caches) {
        report.note(format!("cannot remove {}: {cause}", caches.display()));
    }
}

//! Every test is written once, and runs on the device that `WINDROW_DEVICE` names. If that is missing, it fails.
#![allow(dead_code)]

use windrow::{Buffer, CommandGroup, Device, Element, Error, Handler, Queue, RecordError};

pub fn device() -> Device {
    Device::best().expect("the device under test")
}

/// Whether that runs generated code, in memory of its own.
pub fn is_accelerator() -> bool {
    device().kind() != windrow::DeviceKind::Host
}

/// Whether host kernels may use neither AVX2 nor FMA, and so have no proven forms.
pub fn is_held_to_baseline() -> bool {
    std::env::var_os("WINDROW_SIMD").is_some_and(|simd| simd == "baseline")
}

pub fn queue() -> Queue {
    Queue::new(device())
}

/// Submits one command group, and waits for its result.
pub fn run<T: Clone + Send + Sync + 'static>(
    queue: &Queue,
    record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>,
) -> Result<T, Error> {
    queue.submit_blocking(record)?.wait()
}

pub fn contents<T: Element, const D: usize>(buffer: &Buffer<T, D>) -> Vec<T> {
    buffer.read().wait().expect("readable contents").to_vec()
}

/// Non-zero values of both signs and of mixed magnitudes, so that any change of order shows in a sum's bits.
pub fn random_f32(seed: u64, len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut value = || (1.0 + random.f32()) * 2_f32.powi(random.i32(-8..8)) * if random.bool() { 1.0 } else { -1.0 };
    (0..len).map(|_| value()).collect()
}

/// The deterministic order, straight from its definition. `None` is a hole.
pub fn tree<T: Copy>(leaves: &[Option<T>], combine: &impl Fn(T, T) -> T) -> Option<T> {
    if leaves.len() < 2 {
        return *leaves.first()?;
    }
    let (left, right) = leaves.split_at(1 << (leaves.len() - 1).ilog2());
    match (tree(left, combine), tree(right, combine)) {
        (Some(left), Some(right)) => Some(combine(left, right)),
        (left, right) => left.or(right),
    }
}

/// Runs `check` in a new process that runs only the test `name`, with these variables. Empty ones count as unset.
pub fn in_own_process(name: &str, variables: &[(&str, &str)], check: impl FnOnce()) {
    let case = format!("{variables:?}");
    match std::env::var("WINDROW_TEST_CASE") {
        Ok(chosen) if chosen == case => check(),
        Ok(_) => {}
        Err(_) => {
            let mut command = std::process::Command::new(std::env::current_exe().expect("the test binary"));
            command.args(["--exact", name]).envs(variables.iter().copied()).env("WINDROW_TEST_CASE", &case);
            let output = command.output().expect("a child process");
            let text = String::from_utf8_lossy(&output.stdout);
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && text.contains(" 1 passed"), "with {case}:\n{text}{errors}");
        }
    }
}

/// Leaves this process only so many more bytes of address space.
#[cfg(target_os = "linux")]
pub fn limit_address_space(room: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
    let current = Some(pages * rustix::param::page_size() as u64 + room);
    setrlimit(Resource::As, Rlimit { current, ..getrlimit(Resource::As) }).unwrap();
}

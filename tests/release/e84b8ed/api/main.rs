//! Uses every public item of the release. The argument names the part to run.
//!
//! It prints only what is the same on every device.

/// `forbid` reaches into what the macros expand to.
#[forbid(unsafe_code)]
mod safe {
    pub mod buffers;
    pub mod commands;
    pub mod device_functions;
    pub mod errors;
    pub mod language;
    pub mod reductions;
    pub mod signatures;
}
#[cfg(feature = "cuda")]
mod native;
mod scatter;

use windrow::{BoxError, Buffer, Device, Element, Queue};

type Outcome = Result<(), BoxError>;

/// Prints a name and a value.
#[macro_export]
macro_rules! show {
    ($name:literal, $value:expr) => {
        println!("{}: {:?}", $name, $value)
    };
}

fn contents<T: Element, const D: usize>(buffer: &Buffer<T, D>) -> Vec<T> {
    buffer.read().wait().expect("readable contents").to_vec()
}

fn main() -> Outcome {
    let queue = Queue::new(Device::best()?);
    match std::env::args().nth(1).as_deref() {
        Some("buffers") => safe::buffers::run(&queue),
        Some("commands") => safe::commands::run(&queue),
        Some("device_functions") => safe::device_functions::run(&queue),
        Some("errors") => safe::errors::run(&queue),
        Some("language") => safe::language::run(&queue),
        Some("reductions") => safe::reductions::run(&queue),
        Some("scatter") => scatter::run(&queue),
        #[cfg(feature = "cuda")]
        Some("native") => native::run(),
        #[cfg(feature = "cuda")]
        Some("native_on_the_host") => native::run_on_the_host(),
        other => Err(format!("there is no part {other:?}").into()),
    }
}

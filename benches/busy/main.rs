//! What a busy service needs: `cargo bench --bench busy -- --help`.

mod growth;
mod latency;
mod rounding;

use std::time::Duration;

use clap::{Parser, ValueEnum};
use windrow::{BoxError, Device};

type Result<T = ()> = std::result::Result<T, BoxError>;

type Report = fn(&Device) -> Result;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// What ten times the job costs
    Growth,
    /// How long small commands and calls take beside large work
    Latency,
    /// The speed of sums that must not drift
    Rounding,
}

/// Times Windrow under stress, on the device that WINDROW_DEVICE names.
#[derive(Parser)]
struct Arguments {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The time that this share of the others does not exceed.
fn quantile(times: &mut [Duration], share: f64) -> Duration {
    times.sort();
    times[((times.len() - 1) as f64 * share).round() as usize]
}

fn main() -> Result {
    // `cargo test --all-targets` starts an unoptimised build without arguments.
    if cfg!(debug_assertions) && std::env::args().len() == 1 {
        return Ok(());
    }
    let parts = Arguments::parse().parts;
    let device = Device::best()?;
    println!("Windrow on {device}");
    let all: [(Part, Report); 3] =
        [(Part::Growth, growth::report), (Part::Latency, latency::report), (Part::Rounding, rounding::report)];
    all.iter().filter(|(part, _)| parts.is_empty() || parts.contains(part)).try_for_each(|(_, report)| report(&device))
}

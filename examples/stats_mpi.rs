//! The sum of a NumPy file over MPI ranks, with the bits that `stats` prints, for any number of ranks.
//!
//! `cargo build --release --features mpi --example stats_mpi`, and then
//! `mpirun -n 3 target/release/examples/stats_mpi FILE.npy`

#[path = "common/mod.rs"]
mod common;
mod npy;
#[path = "stats/source.rs"]
mod source;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mpi::traits::Communicator;
use windrow::mpi::{AbortOnPanic, all_reduce};
use windrow::prelude::*;
use windrow::reduction::{Partial, Sum};

use self::common::{DeviceOptions, Result};
use self::source::{Sample, Source};

/// Sums a float32 or float64 array, of which each rank reads only its own part.
#[derive(Parser)]
#[command(name = "stats_mpi")]
struct Options {
    /// A .npy file [default: a million generated values]
    file: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
}

pub(crate) fn main() -> ExitCode {
    let options = Options::parse();
    // Windrow has threads of its own, but only this one calls MPI.
    let universe = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts only here").0;
    let _guard = AbortOnPanic::new(&universe);
    let world = universe.world();
    let report = match Source::open(options.file.as_deref()) {
        Ok(source) if source.is_f64 => report::<f64>(&world, &options, Ok(source)),
        source => report::<f32>(&world, &options, source),
    };
    // Every rank has the same outcome, so one speaks for all.
    match &report {
        Ok(lines) if world.rank() == 0 => println!("{lines}"),
        Err(error) if world.rank() == 0 => eprintln!("error: {error}"),
        _ => {}
    }
    if report.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn report<T: Sample>(world: &impl Communicator, options: &Options, source: Result<Source>) -> Result<String> {
    // No `?` before this call: a rank that failed must take part too, or the others would wait for it.
    let whole = all_reduce(world, source.and_then(|source| own_share::<T>(world, options, &source)))?;
    let ranks = world.size();
    let count = whole.items().len();
    let total = whole.finish()?;
    Ok(format!("ranks: {ranks}\ncount: {count}\nsum: {total}\nsum_bits: {}", total.hex()))
}

fn own_share<T: Sample>(world: &impl Communicator, options: &Options, source: &Source) -> Result<Partial<Sum<T>>> {
    // Uneven on purpose: the shares grow as 1, 3, 5 and so on.
    let cut = |rank: i32| (source.len as u128 * (rank as u128).pow(2) / (world.size() as u128).pow(2)) as usize;
    let items = cut(world.rank())..cut(world.rank() + 1);
    let x = Buffer::from_vec(source.read::<T>(items.clone())?);
    let event = Queue::new(options.device.open()?).submit_blocking(|mut h| {
        let x = h.read(&x);
        h.parallel_for(x.len(), sum::<T>().deterministic().shard(items.start), kernel!(|i, total| total.combine(x[i])))
    })?;
    Ok(event.wait()?)
}

//! Statistics of a NumPy file, with the same bits on any device, in any chunks, and split over several devices.
//!
//! `cargo run --release --example stats -- [FILE.npy] [--device host|cuda|opencl|all] [--threads N] [--chunk N]`

#[path = "../common/mod.rs"]
mod common;
mod histogram;
#[path = "../npy/mod.rs"]
mod npy;
mod source;
mod summary;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish};
use windrow::prelude::*;

use crate::common::{DeviceOptions, Result};
use crate::histogram::Histogram;
use crate::source::{Sample, Source};
use crate::summary::Summary;

/// Prints statistics of a float32 or float64 array, taking its elements in the order stored.
#[derive(clap::Parser)]
#[command(name = "stats")]
#[command(mut_arg("device", |arg| arg.help("Where to run: host, cuda, cuda:N, opencl, opencl:N or all [default: the best device]")))]
struct Options {
    /// A .npy file [default: a million generated values]
    file: Option<PathBuf>,
    #[command(flatten)]
    devices: DeviceOptions,
    /// Hold only this many elements in memory at a time
    #[arg(long, value_name = "N")]
    chunk: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    common::main(|options: Options| match io::stdout().write_all(run(&options)?.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    })
}

fn run(options: &Options) -> Result<String> {
    let source = Source::open(options.file.as_deref())?;
    let devices = if options.devices.device.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("all")) {
        let host = DeviceOptions { device: Some("host".into()), ..options.devices.clone() }.open()?;
        Device::all()?
            .into_iter()
            .map(|device| if device.kind() == windrow::DeviceKind::Host { host.clone() } else { device })
            .collect()
    } else {
        vec![options.devices.open()?]
    };
    let names = Vec::from_iter(devices.iter().map(Device::name)).join(" + ");
    Ok(format!("device: {names}\n{}", report(&source, &devices, options.chunk)?))
}

fn report(source: &Source, devices: &[Device], chunk: Option<NonZeroUsize>) -> Result<String> {
    let queues = Vec::from_iter(devices.iter().cloned().map(Queue::new));
    if source.is_f64 { report_of::<f64>(source, &queues, chunk) } else { report_of::<f32>(source, &queues, chunk) }
}

/// One device's share of a chunk.
struct Part<'a, T> {
    queue: &'a Queue,
    offset: usize,
    values: Buffer<T>,
}

fn load<'a, T: Sample>(source: &Source, queues: &'a [Queue], items: Range<usize>) -> Result<Vec<Part<'a, T>>> {
    let cut = |k: usize| items.start + items.len() * k / queues.len();
    let part = |(k, queue)| Ok(Part { queue, offset: cut(k), values: source.read(cut(k)..cut(k + 1))?.into() });
    queues.iter().enumerate().map(part).collect()
}

fn report_of<T: Sample>(source: &Source, queues: &[Queue], chunk: Option<NonZeroUsize>) -> Result<String> {
    // The bar draws only on a terminal.
    let progress = if chunk.is_some() { ProgressBar::new(2 * source.len as u64) } else { ProgressBar::hidden() };
    let progress = progress.with_finish(ProgressFinish::AndClear);

    // The histogram needs the range of the values first, so there are two passes. A single chunk is read only once.
    let step = chunk.map_or(usize::MAX, NonZeroUsize::get);
    let resident = (source.len <= step).then(|| load::<T>(source, queues, 0..source.len)).transpose()?;
    let for_each_chunk = |visit: &mut dyn FnMut(&[Part<'_, T>]) -> Result| match &resident {
        Some(parts) => visit(parts),
        None => (0..source.len).step_by(step).try_for_each(|start| {
            let items = start..source.len.min(start + step);
            progress.inc(items.len() as u64);
            visit(&load(source, queues, items)?)
        }),
    };

    let mut summary = Summary(Summary::<T>::submit(&queues[0], &Buffer::zeros(0), 0)?.wait()?);
    for_each_chunk(&mut |parts| {
        let events = Vec::from_iter(parts.iter().map(|part| Summary::submit(part.queue, &part.values, part.offset)));
        events.into_iter().try_for_each(|event| Ok(summary.merge(&Summary(event?.wait()?))?))
    })?;

    let Some(range) = summary.finite_range()? else { return Ok(summary.report()?) };
    let mut histogram = Histogram::new(range);
    for_each_chunk(&mut |parts| {
        let counts = Vec::from_iter(parts.iter().map(|part| histogram.submit(part.queue, &part.values)));
        counts.into_iter().try_for_each(|counts| Ok(histogram.add(&counts?)?))
    })?;
    Ok(summary.report()? + &histogram.draw())
}

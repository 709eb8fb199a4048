//! Scans, segments, selection, sorts and matrix products beside their peers, on the device that WINDROW_DEVICE names:
//! `cargo bench --bench algorithms -- --help`.

mod bench;
mod products;
mod scans;
mod sorts;
mod streams;
#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use bench::Bench;
use clap::Parser;
use support::Result;
use support::options::Options;
use support::report::Report;
use windrow::Device;

/// Times each algorithm beside its peers. A ratio is the peer's time over Windrow's.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

/// A name, what runs it, and its sizes on the host and on a GPU as powers of two. That of a product is its longest edge.
type Case = (&'static str, fn(&mut Bench, &str, usize) -> Result, &'static [u32], &'static [u32]);

const CASES: &[Case] = &[
    ("scan", scans::scan, &[12, 20, 26], &[12, 20, 28]),
    ("select", scans::selection, &[12, 26], &[12, 20, 28]),
    ("segments_16", scans::segments, &[26], &[28]),
    ("segments_4096", scans::segments, &[26], &[28]),
    ("segments_uneven", scans::segments, &[26], &[28]),
    ("segments_one", scans::segments, &[26], &[24]),
    ("sort_u32", sorts::keys, &[10, 16, 24], &[12, 20, 28]),
    ("sort_f32", sorts::floats, &[24], &[28]),
    ("sort_sorted", sorts::keys, &[24], &[28]),
    ("sort_equal", sorts::keys, &[24], &[28]),
    ("sort_pairs", sorts::pairs, &[24], &[28]),
    ("top_100", sorts::top, &[24], &[20, 28]),
    ("matmul", products::product::<f32>, &[8, 11], &[8, 10, 12]),
    ("matmul_f64", products::product::<f64>, &[11], &[12]),
    ("matmul_thin", products::product::<f32>, &[12], &[13]),
    ("matmul_vector", products::product::<f32>, &[12], &[13]),
];

/// These have no peer but Windrow on CUDA.
const BESIDE_CUDA: &[Case] = &[("sum_f32", streams::sum_f32, &[], &[28]), ("triad", streams::triad, &[], &[28])];

fn run(Arguments { options }: Arguments) -> Result<bool> {
    let device = Device::best()?;
    let mut bench = Bench::new(&device, options.rounds, Report::new(&options, false)?);
    let cases = [if bench.twin.is_some() { BESIDE_CUDA } else { &[] }, CASES].concat();
    let chosen = options.choose(&Vec::from_iter(cases.iter().map(|(name, ..)| *name)))?;
    bench.report.heading(&device);
    for (name, case, on_host, on_gpu) in cases.iter().filter(|(name, ..)| chosen.contains(name)) {
        for size in if bench.is_on_gpu { on_gpu } else { on_host }.iter() {
            case(&mut bench, name, 1 << size)?;
        }
    }
    Ok(bench.report.all_right)
}

fn main() -> ExitCode {
    if Options::is_test_run() { ExitCode::SUCCESS } else { support::exit_code(run(Arguments::parse())) }
}

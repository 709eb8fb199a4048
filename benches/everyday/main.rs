//! Everyday kernels beside rayon or plain CUDA, on the device that WINDROW_DEVICE names:
//! `cargo bench --bench everyday -- --help`.

mod bench;
mod idioms;
mod kernels;
mod others;
mod regrouping;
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

/// Times obvious kernels beside their peers. A ratio is the peer's time over Windrow's.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Also print what becomes of each kernel
    #[arg(long)]
    explain: bool,
}

type Case = (&'static str, fn(&mut Bench) -> Result);

macro_rules! cases {
    ($module:ident: $($name:ident),*) => { &[$((stringify!($name), $module::$name)),*] };
}

/// Each has a geometric mean of its own. `matmul` runs `matmul_tiled` too.
const SETS: &[&[Case]] = &[
    cases!(kernels: stencil2, stencil3, transpose, nbody, spmv, matmul, softmax, gemv, mandelbrot, scatter_add),
    cases!(others: blur, resize, neighbours, shortest_paths, discount, convolution),
    cases!(regrouping: row_dot),
    cases!(idioms: idiomatic_nbody, idiomatic_stencil),
];

fn run(Arguments { options, explain }: Arguments) -> Result<bool> {
    let chosen = options.choose(&Vec::from_iter(SETS.concat().iter().map(|(name, _)| *name)))?;
    let device = Device::best()?;
    let mut bench = Bench::new(&device, options.rounds, explain, Report::new(&options, false)?);
    bench.report.heading(&device);
    for set in SETS {
        set.iter().filter(|(name, _)| chosen.contains(name)).try_for_each(|(_, case)| case(&mut bench))?;
        let ratios = std::mem::take(&mut bench.ratios);
        if ratios.len() > 1 {
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            bench.report.note(format_args!("The geometric mean of these {} is {mean:.3}.", ratios.len()));
        }
    }
    Ok(bench.report.all_right)
}

fn main() -> ExitCode {
    if Options::is_test_run() { ExitCode::SUCCESS } else { support::exit_code(run(Arguments::parse())) }
}

//! Windrow's thread pool beside OpenMP, oneTBB, rayon, DPC++ and tokio: `cargo bench --bench host -- --help`.
//!
//! The C++ peers need `g++` and oneTBB. For DPC++, see `peers/setup-dpcpp.sh`.

mod cases;
mod maths;
mod rust_peers;
#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Parser;
use windrow::{Device, Queue};

use cases::CASES;
use support::Result;
use support::cases::Case;
use support::contest::{Contest, Entry};
use support::data::Rig;
use support::options::Options;
use support::program::{Missing, Program, built};
use support::report::{Report, size, time};
use support::timing::median;

const TURN: Duration = Duration::from_millis(80);
const PATIENCE: Duration = Duration::from_secs(120);

/// Times Windrow on the host beside its peers. A ratio is the peer's time over Windrow's.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Time Windrow alone, at each case's largest size, on 1, 2, 4, 8 and 16 threads, as far as there are cores
    #[arg(long, conflicts_with_all = ["tsv", "times", "peers"])]
    scaling: bool,
}

const THREADS_CPP: &str = include_str!("../peers/threads.cpp");

fn openmp() -> Result<Command> {
    built("openmp", "threads.cpp", THREADS_CPP, "g++ -std=c++17 -O3 -march=native -fopenmp", "")
}

fn tbb() -> Result<Command> {
    built("tbb", "threads.cpp", THREADS_CPP, "g++ -std=c++17 -O3 -march=native -fopenmp -DUSE_TBB", "-ltbb")
}

fn dpcpp() -> Result<Command> {
    let unset = |_| Missing("DPCPP_CXX is not set: see benches/peers/setup-dpcpp.sh".into());
    let compiler = std::env::var("DPCPP_CXX").map_err(unset)? + " -O3 -march=native";
    built("dpcpp", "dpcpp.cpp", include_str!("../peers/dpcpp.cpp"), &compiler, "")
}

fn rig(device: &Device) -> Rig {
    Rig { queue: Queue::new(device), pool_bytes: 0 }
}

fn compare(options: &Options, rows: &[(&Case, usize)], contest: &Contest, report: &mut Report) -> Result<()> {
    let device = Device::host()?;
    let [openmp, tbb, dpcpp] = [openmp, tbb, dpcpp].map(|command| Program::new(command, PATIENCE));
    if rows.iter().any(|(case, n)| case.is_large(*n)) {
        report.bandwidth = Some(rust_peers::read_bandwidth());
    }
    report.heading(&device);
    for &(case, n) in rows {
        let contestant = |peer| match peer {
            "openmp" => Ok(openmp.contestant(peer, case.name, n)),
            "tbb" => Ok(tbb.contestant(peer, case.name, n)),
            "dpcpp" => Ok(dpcpp.contestant(peer, case.name, n)),
            "std" => maths::with_std(case.name, rig(&device), n),
            _ => rust_peers::contestant_for(peer, case.name, n),
        };
        let mut entries = vec![Entry::windrow("windrow", (case.windrow)(rig(&device), n))];
        entries.extend(options.peers_of(case).map(|peer| Entry::peer(peer, contestant(peer))));
        contest.run(&mut entries, &(case.reference)(n));
        report.row(case, n, &entries)?;
    }
    Ok(())
}

fn scale(rows: &[(&Case, usize)], contest: &Contest, report: &mut Report) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    let counts = [1, 2, 4, 8, 16].into_iter().filter(|&threads| threads <= cores);
    let devices = counts.map(|threads| Ok(Device::host_with_threads(threads)?)).collect::<Result<Vec<_>>>()?;
    report.note(format_args!("{cores} cores, whose memory reads at {:.1} GB/s", rust_peers::read_bandwidth()));
    report.note(format_args!("{:<20} {:>6}  {:<18} {:>10} {:>7} speed-up", "case", "n", "device", "time", "GB/s"));
    let by_case = rows.chunk_by(|left, right| left.0.name == right.0.name);
    let largest = by_case.filter_map(|sizes| sizes.iter().max_by_key(|(_, n)| n));
    for &(case, n) in largest.filter(|(case, _)| case.item_bytes > 0) {
        let mut entries = Vec::from_iter(devices.iter().map(|on| Entry::windrow(on, (case.windrow)(rig(on), n))));
        contest.run(&mut entries, &(case.reference)(n));
        for entry in &entries {
            let (Some(times), Ok(serial)) = (report.times_of(case.name, n, entry), &entries[0].times) else { continue };
            let gain = median(serial.iter().zip(times).map(|(serial, ns)| serial / ns).collect());
            let ns = median(times.to_vec());
            let name = case.name;
            let speed = (case.item_bytes * n) as f64 / ns;
            let n = size(n);
            let time = time(ns);
            report.note(format_args!("{name:<20} {n:>6}  {:<18} {time:>10} {speed:>7.1} {gain:>8.2}", entry.name));
        }
    }
    Ok(())
}

fn run(Arguments { options, scaling }: Arguments) -> Result<bool> {
    let rows = options.rows(CASES, &options.choose(&Vec::from_iter(CASES.iter().map(|case| case.name)))?)?;
    let contest = Contest { rounds: options.rounds, turn: TURN, shares_cores: true };
    let mut report = Report::new(&options, false)?;
    if scaling { scale(&rows, &contest, &mut report) } else { compare(&options, &rows, &contest, &mut report) }?;
    Ok(report.all_right)
}

fn main() -> ExitCode {
    if Options::is_test_run() { ExitCode::SUCCESS } else { support::exit_code(run(Arguments::parse())) }
}

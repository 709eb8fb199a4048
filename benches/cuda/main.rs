//! Windrow on a GPU beside CUB, hand-written CUDA, the bare driver and PyTorch:
//! `cargo bench --features cuda --bench cuda -- --help`.
//!
//! The peers need `nvcc` (or see `peers/build-cuda.sh`), and `python3` with PyTorch. All times are on the host's clock.

mod cases;
mod first_result;
mod recovery;
#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Parser;
use windrow::{Device, Queue};

use cases::CASES;
use recovery::{resume_at, resumed_row, watched};
use support::Result;
use support::contest::{Contest, Entry};
use support::data::Rig;
use support::options::Options;
use support::program::{Program, built};
use support::report::Report;
use support::timing::Contestant;

const TURN: Duration = Duration::from_millis(20);
/// The peers' pools have this size too.
const POOL_BYTES: usize = 4 << 30;

/// Times Windrow on the first GPU beside its peers. A ratio is the peer's time over Windrow's.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

fn cuda_peers() -> Result<Command> {
    let compiler = std::env::var("NVCC").unwrap_or("nvcc".into()) + " -std=c++17 -O3 -arch=native";
    built("cuda", "cuda.cu", include_str!("../peers/cuda.cu"), &compiler, "-lcuda")
}

fn pytorch() -> Result<Command> {
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("../peers/pytorch_peer.py")]);
    Ok(command)
}

/// The speed, in GB/s, of a kernel that only reads a whole pool.
fn read_bandwidth(cuda: &Program) -> Result<f64> {
    Ok(POOL_BYTES as f64 / cuda.contestant("cuda", "bandwidth", POOL_BYTES / size_of::<f32>())(TURN)?.ns)
}

fn run(options: &Options) -> Result<bool> {
    let names = Vec::from_iter(CASES.iter().map(|case| case.name).chain([first_result::NAME]));
    let chosen = options.choose(&names)?;
    let rows = options.rows(CASES, &chosen)?;
    let first_row = resumed_row();
    let device = Device::cuda(0)?;
    let rig = || Rig { queue: Queue::new(&device), pool_bytes: POOL_BYTES };
    let contest = Contest { rounds: options.rounds, turn: TURN, shares_cores: false };
    let cuda = Program::new(cuda_peers, Duration::from_secs(20));
    let pytorch = Program::new(pytorch, Duration::from_secs(60));

    let mut report = Report::new(options, first_row > 0)?;
    if rows.iter().skip(first_row).any(|(case, n)| case.is_large(*n)) {
        report.bandwidth =
            read_bandwidth(&cuda).inspect_err(|cause| report.note(format!("no bandwidth: {cause}"))).ok();
    }
    report.heading(&device);
    for (row, &(case, n)) in rows.iter().enumerate().skip(first_row) {
        let ours = watched(row, case.name, || (case.windrow)(rig(), n));
        let name = case.name;
        let ours = ours.map(|mut ours| Box::new(move |turn| watched(row, name, || ours(turn))) as Contestant);
        let mut entries = vec![Entry::windrow("windrow", ours)];
        for peer in options.peers_of(case) {
            let program = if peer == "pytorch" { &pytorch } else { &cuda };
            entries.push(Entry::peer(peer, Ok(program.contestant(peer, name, n))));
        }
        contest.run(&mut entries, &(case.reference)(n));
        report.row(case, n, &entries)?;
        if entries[0].times.is_err() && watched(row, name, || first_result::small_sum(&device)).is_err() {
            report.note("The GPU context is lost, so a new process runs the rest.");
            drop((cuda, pytorch));
            resume_at(row + 1);
        }
    }
    drop((cuda, pytorch));
    if chosen.contains(&first_result::NAME) {
        first_result::measure(&mut report);
    }
    Ok(report.all_right)
}

fn main() -> ExitCode {
    if Options::is_test_run() {
        return ExitCode::SUCCESS;
    }
    support::exit_code(if first_result::is_child() { first_result::child() } else { run(&Arguments::parse().options) })
}

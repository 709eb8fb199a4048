//! Runs one case beside its peers, whose result it must have too.

use std::cell::RefCell;
use std::process::Command;
use std::time::Duration;

use windrow::prelude::*;

use crate::support::Result;
use crate::support::cases::Recorded;
use crate::support::contest::{Contest, Entry};
use crate::support::data::{Rig, value, weight};
use crate::support::program::{Program, built};
use crate::support::reference::Want;
use crate::support::report::Report;
use crate::support::timing::{Borrowing, contestant};
use crate::support::twin;

/// Either sign, so that a serial running sum does not stall. `peers/algorithms.cu` has the same.
#[device]
pub fn centred(index: usize) -> f32 {
    value(index) as f32 - 0.5
}

fn cuda_peer(name: &str, source: &str, libraries: &str) -> Result<Command> {
    let compiler = std::env::var("NVCC").unwrap_or("nvcc".into()) + " -std=c++17 -O3 -arch=native";
    built(name, &format!("{name}.cu"), source, &compiler, libraries)
}

fn cub() -> Result<Command> {
    cuda_peer("algorithms", include_str!("../peers/algorithms.cu"), "")
}

fn cublas() -> Result<Command> {
    cuda_peer("cublas", include_str!("../peers/blas.cpp"), "-lcublas")
}

fn openblas() -> Result<Command> {
    built("openblas", "blas.cpp", include_str!("../peers/blas.cpp"), "g++ -std=c++17 -O2", "-lopenblas")
}

fn faer() -> Result<Command> {
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--release", "--target-dir", "target/bench-peers/faer", "--manifest-path"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/faer/Cargo.toml"));
    Ok(command)
}

/// A contestant with its name.
pub type Peer<'a> = (&'static str, Borrowing<'a>);

pub struct Bench {
    pub rig: Rig,
    pub is_on_gpu: bool,
    /// It takes the place of all other peers.
    pub twin: Option<Queue>,
    pub report: Report,
    contest: Contest,
    cub: Program,
    blas: Vec<(&'static str, Program)>,
}

/// A peer in this process. `run` is given what it left before, at first nothing.
pub fn in_rust<'a, T: Copy + Into<f64> + 'a>(name: &'static str, run: impl Fn(&mut Vec<T>) + 'a) -> Peer<'a> {
    let output = std::rc::Rc::new(RefCell::new(Vec::new()));
    let result = output.clone();
    let timed = move |_| {
        run(&mut output.borrow_mut());
        Ok(())
    };
    (name, contestant(timed, move |()| Ok(checksum(result.borrow().iter().copied()))))
}

pub fn checksum(values: impl Iterator<Item = impl Into<f64>>) -> Vec<f64> {
    vec![values.enumerate().map(|(k, value)| value.into().abs() * weight(k)).sum()]
}

impl Bench {
    pub fn new(device: &Device, rounds: u16, report: Report) -> Self {
        let twin = twin::cuda_twin(device);
        let is_on_gpu = device.cuda_ordinal().is_some() || twin.is_some();
        let turn = Duration::from_millis(if is_on_gpu { 20 } else { 80 });
        let program = |command| Program::new(command, Duration::from_secs(600));
        let blas = if is_on_gpu {
            vec![("cublas", program(cublas))]
        } else {
            vec![("openblas", program(openblas)), ("faer", program(faer))]
        };
        Self {
            rig: Rig { queue: Queue::new(device), pool_bytes: 0 },
            is_on_gpu,
            twin,
            report,
            contest: Contest { rounds, turn, shares_cores: !is_on_gpu },
            cub: program(cub),
            blas,
        }
    }

    /// A buffer of [`centred`] values, from that at `seed` on.
    pub fn centred<T: Float>(&self, n: usize, seed: usize) -> Result<Buffer<T>> {
        let values = Buffer::<T>::zeros(n);
        self.rig.run(|mut h| {
            let x = h.overwrite(&values);
            h.parallel_for(n, (), kernel!(|i| x[i] = centred(seed + i) as T))
        })?;
        Ok(values)
    }

    /// On a GPU, CUB. Otherwise the peer that `on_host` makes.
    pub fn cub_or<'a>(
        &self,
        case: &str,
        n: usize,
        on_host: impl FnOnce() -> Result<Peer<'a>>,
    ) -> Result<Vec<Peer<'a>>> {
        Ok(vec![if self.is_on_gpu { ("cub", self.cub.contestant("cub", case, n)) } else { on_host()? }])
    }

    pub fn blas(&self, case: &str, n: usize) -> Vec<Peer<'static>> {
        self.blas.iter().map(|(name, program)| (*name, program.contestant(name, case, n))).collect()
    }

    /// Times a command that fills `output`. Every contestant's checksum must be within `tolerance` of Windrow's first.
    pub fn compare<'a, T: Number, R: Clone + Send + Sync + 'static>(
        &mut self,
        (case, n): (&str, usize),
        (output, tolerance): (&'a Buffer<T>, f64),
        record: impl Fn(Handler) -> Recorded<R> + 'a,
        peers: Vec<Peer<'a>>,
    ) -> Result {
        let record = &record;
        let on = |rig: Rig| {
            let checker = rig.clone();
            let checksum = move |_| {
                let total = checker.run(|mut h| {
                    let x = h.read(output);
                    h.parallel_for(x.len(), sum::<f64>(), kernel!(|i, total| total += (x[i] as f64).abs() * weight(i)))
                });
                Ok(vec![total?])
            };
            contestant(move |_| rig.run(record), checksum)
        };
        let mut ours = on(self.rig.clone());
        let peers = match self.twin.clone() {
            Some(queue) => vec![(twin::NAME, on(Rig { queue, ..self.rig }))],
            None => peers,
        };
        let wants = [Want::within(ours(Duration::ZERO)?.values[0], tolerance)];
        let mut entries = vec![Entry::windrow("windrow", Ok(ours))];
        entries.extend(peers.into_iter().map(|(name, peer)| Entry::peer(name, Ok(peer))));
        self.contest.run(&mut entries, &wants);
        self.report.plain_row(case, n, &entries).map(drop)
    }
}

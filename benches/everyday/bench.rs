//! Runs one kernel beside its peer, and keeps the ratios.

use std::cell::RefCell;
use std::process::Command;
use std::time::Duration;

use rayon::prelude::*;
use windrow::prelude::*;

use crate::support::Result;
use crate::support::cases::Recorded;
use crate::support::contest::{Contest, Entry};
use crate::support::data::weight;
use crate::support::program::{Program, built};
use crate::support::reference::Want;
use crate::support::report::Report;
use crate::support::timing::{Borrowing, contestant};
use crate::support::twin;

/// Sums in another order, and the platform's `exp`, are this far out.
const TOLERANCE: f64 = 1e-4;

pub fn noise(n: usize) -> Vec<f32> {
    (0..n as u32).into_par_iter().map(|i| (i.wrapping_mul(2654435761) >> 8) as f32 / (1 << 24) as f32).collect()
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
unsafe fn tuned(body: impl FnOnce()) {
    body()
}

/// Runs `body(row, out_row)` on rayon, compiled on x86-64 for AVX2.
pub fn rows(out: &mut [f32], len: usize, body: impl Fn(usize, &mut [f32]) + Sync) {
    #[cfg(target_arch = "x86_64")]
    assert!(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"), "the peers need AVX2");
    // SAFETY: the features were detected above.
    out.par_chunks_mut(len).enumerate().for_each(|(r, out)| unsafe {
        tuned(
            #[inline(always)]
            || body(r, out),
        )
    });
}

fn cuda_peer() -> Result<Command> {
    let compiler = std::env::var("NVCC").unwrap_or("nvcc".into()) + " -std=c++17 -O3 -arch=native -fmad=false";
    built("everyday", "everyday.cu", include_str!("../peers/everyday.cu"), &compiler, "")
}

pub struct Bench {
    queue: Queue,
    contest: Contest,
    /// The peer on CUDA, and that on OpenCL.
    cuda: Option<Program>,
    twin: Option<Queue>,
    explains: bool,
    pub report: Report,
    /// The peer's time over Windrow's, for each case since this was last taken.
    pub ratios: Vec<f64>,
}

impl Bench {
    pub fn new(device: &Device, rounds: u16, explains: bool, report: Report) -> Self {
        let cuda = device.cuda_ordinal().map(|_| Program::new(cuda_peer, Duration::from_secs(60)));
        let twin = twin::cuda_twin(device);
        let is_on_gpu = cuda.is_some() || twin.is_some();
        let turn = Duration::from_millis(if is_on_gpu { 20 } else { 80 });
        let contest = Contest { rounds, turn, shares_cores: !is_on_gpu };
        Self { queue: Queue::new(device), contest, cuda, twin, explains, report, ratios: Vec::new() }
    }

    pub fn size(&self, host: usize, gpu: usize) -> usize {
        if self.contest.shares_cores { host } else { gpu }
    }

    /// Times a kernel that fills `out`, beside `on_host`, the CUDA peer of this name, or itself on CUDA.
    pub fn case<const D: usize>(
        &mut self,
        name: &str,
        out: &Buffer<f32, D>,
        ours: impl Fn(Handler) -> Recorded,
        on_host: impl Fn(&mut [f32]),
    ) -> Result {
        let expected = RefCell::new(vec![0.0; self.size(out.len(), 0)]);
        let run = |_| {
            on_host(&mut expected.borrow_mut());
            Ok(())
        };
        let checksum =
            |()| Ok(vec![expected.borrow().iter().enumerate().map(|(k, x)| f64::from(x.abs()) * weight(k)).sum()]);
        match (&self.cuda, &self.twin) {
            (_, Some(twin)) => self.compare(name, out, &ours, twin::NAME, Self::windrow(twin, out, &ours)),
            (Some(cuda), _) => self.compare(name, out, &ours, "cuda", cuda.contestant("cuda", name, out.len())),
            _ => self.compare(name, out, &ours, "rayon", contestant(run, checksum)),
        }
    }

    /// Times a kernel beside another way to write it.
    pub fn beside<const D: usize>(
        &mut self,
        [name, other_name]: [&str; 2],
        out: &Buffer<f32, D>,
        ours: impl Fn(Handler) -> Recorded,
        other: impl Fn(Handler) -> Recorded,
    ) -> Result {
        self.compare(name, out, &ours, other_name, Self::windrow(&self.queue, out, &other))
    }

    fn windrow<'a, const D: usize>(
        queue: &Queue,
        out: &Buffer<f32, D>,
        record: &'a dyn Fn(Handler) -> Recorded,
    ) -> Borrowing<'a> {
        let [queue, checker] = [(); 2].map(|()| queue.clone());
        let out = out.flatten();
        let checksum = move |()| {
            let total = checker.submit_blocking(|mut h| {
                let x = h.read(&out);
                h.parallel_for(x.len(), sum::<f64>(), kernel!(|i, total| total.combine(x[i].abs() as f64 * weight(i))))
            });
            Ok(vec![total?.wait()?])
        };
        contestant(move |_| Ok(queue.submit_blocking(record)?.wait()?), checksum)
    }

    fn compare<'a, const D: usize>(
        &mut self,
        name: &str,
        out: &Buffer<f32, D>,
        ours: &'a dyn Fn(Handler) -> Recorded,
        peer_name: &str,
        mut peer: Borrowing<'a>,
    ) -> Result {
        if self.explains {
            self.queue
                .explain(ours)?
                .iter()
                .for_each(|explanation| self.report.note(format_args!("{name}: {explanation}")));
        }
        let wants =
            Vec::from_iter(peer(Duration::ZERO)?.values.into_iter().map(|value| Want::within(value, TOLERANCE)));
        let mut entries =
            [Entry::windrow("windrow", Ok(Self::windrow(&self.queue, out, ours))), Entry::peer(peer_name, Ok(peer))];
        self.contest.run(&mut entries, &wants);
        self.ratios.extend(self.report.plain_row(name, out.len(), &entries)?);
        Ok(())
    }
}

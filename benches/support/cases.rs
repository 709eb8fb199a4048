//! What a case is, and Windrow's side of the cases that both devices run.

use windrow::prelude::*;
use windrow::{CommandGroup, Handler, RecordError};

use super::Result;
use super::data::{BINS, Rig, SCALAR, SEED_A, SEED_B, SEED_X};
use super::reference::Want;
use super::timing::{Contestant, contestant, scalar};

pub type Recorded<T = ()> = std::result::Result<CommandGroup<T>, RecordError>;

pub enum Sizes {
    /// Numbers of items, as powers of two.
    Log2(&'static [u32]),
    /// A number of commands. Times are given per command.
    Commands(usize),
}

pub struct Case {
    pub name: &'static str,
    pub sizes: Sizes,
    pub peers: &'static [&'static str],
    /// The bytes that an item reads and writes.
    pub item_bytes: usize,
    /// Whether those bytes are all in the device's own memory.
    pub is_resident: bool,
    pub windrow: fn(Rig, usize) -> Result<Contestant>,
    pub reference: fn(usize) -> Vec<Want>,
}

impl Case {
    pub const fn new(
        name: &'static str,
        sizes: Sizes,
        peers: &'static [&'static str],
        item_bytes: usize,
        windrow: fn(Rig, usize) -> Result<Contestant>,
        reference: fn(usize) -> Vec<Want>,
    ) -> Self {
        Self { name, sizes, peers, item_bytes, is_resident: true, windrow, reference }
    }

    /// Whether no cache holds the data, so that the memory's bandwidth is the limit.
    pub fn is_large(&self, n: usize) -> bool {
        self.is_resident && self.item_bytes * n >= 256 << 20
    }
}

/// A case that reduces the input `x` to a value.
pub fn reduction_of_x<T: Clone + Send + Sync + 'static>(
    rig: Rig,
    n: usize,
    record: impl Fn(Handler, &Buffer<f32>) -> Recorded<T> + 'static,
    result: fn(T) -> Result<Vec<f64>>,
) -> Result<Contestant> {
    let x = rig.input(n, SEED_X)?;
    Ok(contestant(move |k| x.window(k).and_then(|x| rig.run(|h| record(h, &x))), result))
}

/// A case that computes an array from the inputs `a` and `b`. It ends when the command does, with no download.
pub fn map_of_a_b(
    rig: Rig,
    n: usize,
    record: impl Fn(Handler, &Buffer<f64>, &Buffer<f64>, &Buffer<f64>) -> Recorded + 'static,
) -> Result<Contestant> {
    let a = rig.input(n, SEED_A)?;
    let b = rig.input(n, SEED_B)?;
    let out = Buffer::zeros(n);
    let checker = rig.clone();
    let run = move |k| {
        let a = a.window(k)?;
        let b = b.window(k)?;
        rig.run(|h| record(h, &a, &b, &out)).map(|()| out.clone())
    };
    Ok(contestant(run, move |out| checker.checksum(&out)))
}

pub fn record_sum(mut h: Handler, x: &Buffer<f32>) -> Recorded<f32> {
    let x = h.read(x);
    h.parallel_for(x.len(), sum::<f32>().deterministic(), kernel!(|i, total| total.combine(x[i])))
}

pub fn sum_f32(rig: Rig, n: usize) -> Result<Contestant> {
    reduction_of_x(rig, n, record_sum, scalar)
}

pub fn dot_f64(rig: Rig, n: usize) -> Result<Contestant> {
    let a = rig.input::<f64>(n, SEED_A)?;
    let b = rig.input::<f64>(n, SEED_B)?;
    let run = move |k| {
        let a = a.window(k)?;
        let b = b.window(k)?;
        rig.run(|mut h| {
            let (a, b) = (h.read(&a), h.read(&b));
            h.parallel_for(n, sum::<f64>().deterministic(), kernel!(|i, total| total.combine(a[i] * b[i])))
        })
    };
    Ok(contestant(run, scalar))
}

pub fn sum_min_max(rig: Rig, n: usize) -> Result<Contestant> {
    let record = move |mut h: Handler, x: &Buffer<f32>| {
        let x = h.read(x);
        h.parallel_for(
            n,
            (sum::<f32>().deterministic(), min::<f32>().deterministic(), max::<f32>().deterministic()),
            kernel!(|i, total, low, high| {
                total.combine(x[i]);
                low.combine(x[i]);
                high.combine(x[i]);
            }),
        )
    };
    reduction_of_x(rig, n, record, |(total, low, high)| Ok(vec![total.into(), low.into(), high.into()]))
}

pub fn histogram(rig: Rig, n: usize) -> Result<Contestant> {
    let x = rig.input::<f32>(n, SEED_X)?;
    let bins = Buffer::<u32>::zeros(BINS);
    let run = move |k| {
        let x = x.window(k)?;
        rig.queue.submit_blocking(|mut h| {
            let x = h.read(&x);
            let counts = sum::<u32>().deterministic().into_bins(&bins).initialize_to_identity();
            h.parallel_for(n, counts, kernel!(|i, counts| counts[(x[i] * 256.0) as usize].combine(1)))
        })?;
        Ok(bins.read().wait()?)
    };
    Ok(contestant(run, |counts| Ok(counts.iter().map(|&count| count.into()).collect())))
}

pub fn triad(rig: Rig, n: usize) -> Result<Contestant> {
    map_of_a_b(rig, n, move |mut h, a, b, out| {
        let a = h.read(a);
        let b = h.read(b);
        let out = h.write(out);
        h.parallel_for(n, (), kernel!(|i| out[i] = a[i] + SCALAR * b[i]))
    })
}

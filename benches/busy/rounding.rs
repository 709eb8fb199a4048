//! The speed of float reductions in any order, which must carry or widen so as not to drift.

use std::time::Instant;

use windrow::prelude::*;
use windrow::reduction::Moments;
use windrow::{CommandGroup, Handler, RecordError};

use crate::{Result, quantile};

const LEN: usize = 1 << 24;

fn row<T: Clone + Send + Sync + 'static>(
    queue: &Queue,
    name: &str,
    record: impl Fn(Handler) -> std::result::Result<CommandGroup<T>, RecordError>,
) -> Result {
    let time = |_| {
        let start = Instant::now();
        queue.submit_blocking(&record)?.wait()?;
        Ok(start.elapsed())
    };
    let mut times = (0..15).map(time).collect::<Result<Vec<_>>>()?;
    println!("{name:<42} {:>10.1?}", quantile(&mut times, 0.5));
    Ok(())
}

pub fn report(device: &Device) -> Result {
    let queue = Queue::new(device);
    let mut random = fastrand::Rng::with_seed(1);
    let x = Buffer::from_iter((0..LEN).map(|_| random.f32()));
    println!("\n{:<42} {:>10}", "2^24 values of f32, in any order", "time");
    row(&queue, "sum", |mut h| {
        let x = h.read(&x);
        h.parallel_for(LEN, sum::<f32>(), kernel!(|i, total| total.combine(x[i])))
    })?;
    row(&queue, "mean and variance", |mut h| {
        let x = h.read(&x);
        h.parallel_for(LEN, mean_variance::<f32>(), kernel!(|i, moments| moments.combine(x[i])))
    })?;
    for len in [16, 256, 4096, 1 << 20] {
        let scale = len as f32;
        let sums = Buffer::<f32>::zeros(len);
        row(&queue, &format!("sums into {len} bins"), |mut h| {
            let x = h.read(&x);
            let bins = sum::<f32>().into_bins(&sums);
            h.parallel_for(LEN, bins, kernel!(|i, bins| bins[(x[i] * scale) as u32 as usize].combine(x[i])))
        })?;
        let moments = Buffer::<Moments<f32>>::zeros(len);
        row(&queue, &format!("mean and variance into {len} bins"), |mut h| {
            let x = h.read(&x);
            let bins = mean_variance::<f32>().into_bins(&moments);
            h.parallel_for(LEN, bins, kernel!(|i, bins| bins[(x[i] * scale) as u32 as usize].combine(x[i])))
        })?;
    }
    Ok(())
}

//! A histogram of the finite values, in bins of equal width.

use windrow::Error;
use windrow::prelude::*;

use crate::source::Sample;

const BINS: usize = 20;
const BAR_WIDTH: u64 = 50;

pub struct Histogram {
    least: f64,
    greatest: f64,
    counts: Vec<u64>,
}

impl Histogram {
    pub fn new((least, greatest): (f64, f64)) -> Self {
        Self { least, greatest, counts: vec![0; if least == greatest { 1 } else { BINS }] }
    }

    /// Starts counting one part, into a buffer for [`add`](Self::add).
    pub fn submit<T: Sample>(&self, queue: &Queue, x: &Buffer<T>) -> Result<Buffer<u64>, Error> {
        // Halving keeps the width finite for values near both ends of `f64`.
        let scale = if (self.greatest - self.least).is_finite() { 1.0_f64 } else { 0.5 };
        let (low, width, bins) = (scale * self.least, scale * self.greatest - scale * self.least, self.counts.len());
        let counts = Buffer::<u64>::zeros(bins);
        queue.submit_blocking(|mut h| {
            let x = h.read(x);
            h.parallel_for(
                x.len(),
                count().into_bins(&counts),
                kernel!(|i, counts| {
                    let value = x[i] as f64;
                    let bin = ((scale * value - low) / width * bins as f64) as usize;
                    counts[bin.min(bins - 1)].combine(value.is_finite());
                }),
            )
        })?;
        Ok(counts)
    }

    pub fn add(&mut self, part: &Buffer<u64>) -> Result<(), Error> {
        self.counts.iter_mut().zip(part.read().wait()?.iter()).for_each(|(total, count)| *total += count);
        Ok(())
    }

    /// One row for each bin: its lower edge, its count and its bar.
    pub fn draw(&self) -> String {
        let tallest = self.counts.iter().copied().fold(1, u64::max);
        let rows = self.counts.iter().enumerate().map(|(bin, count)| {
            let share = bin as f64 / self.counts.len() as f64;
            let edge = self.least * (1.0 - share) + self.greatest * share;
            let bar = "█".repeat((count * BAR_WIDTH).div_ceil(tallest) as usize);
            format!("{edge:>13.4e} {count:>12} │{bar}\n")
        });
        format!("histogram: {} finite values\n{}", self.counts.iter().sum::<u64>(), String::from_iter(rows))
    }
}

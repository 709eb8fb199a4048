//! Random inputs, made on the device. Every contestant computes the same values.

use windrow::prelude::*;
use windrow::{CommandGroup, Handler, RecordError};

use super::Result;

pub const SEED_X: usize = 0;
pub const SEED_A: usize = 1 << 32;
pub const SEED_B: usize = 2 << 32;
pub const BINS: usize = 256;
pub const SCALAR: f64 = 3.0;

/// A multiple of 2^-24 in (0, 1): exact in `f32`, and a sum of 2^28 of them is exact in `f64`.
#[device]
pub fn value(index: usize) -> f64 {
    let mut z = (index as u64 + 1) * 0x9E37_79B9_7F4A_7C15_u64;
    z = (z ^ (z >> 32)) * 0xD6E8_FEB8_6659_FD93_u64;
    z = (z ^ (z >> 32)) * 0xD6E8_FEB8_6659_FD93_u64;
    (z >> 40).max(1) as f64 / 16_777_216.0
}

/// An element's weight in the checksum of an array, so that a misplaced element shows.
#[device]
pub fn weight(index: usize) -> f64 {
    (1 + index % 251) as f64
}

/// Where Windrow's side of a case runs.
#[derive(Clone)]
pub struct Rig {
    pub queue: Queue,
    /// The least size of an input's pool. With a large one, successive runs do not find their window in a cache.
    pub pool_bytes: usize,
}

impl Rig {
    /// Submits a command group, and waits for its result.
    pub fn run<T: Clone + Send + Sync + 'static>(
        &self,
        record: impl FnOnce(Handler) -> std::result::Result<CommandGroup<T>, RecordError>,
    ) -> Result<T> {
        Ok(self.queue.submit_blocking(record)?.wait()?)
    }

    pub fn input<T: Float>(&self, n: usize, seed: usize) -> Result<Input<T>> {
        let pool = Buffer::<T>::zeros(n.max(self.pool_bytes / size_of::<T>()));
        self.run(|mut h| {
            let x = h.overwrite(&pool);
            h.parallel_for(x.len(), (), kernel!(|i| x[i] = value(seed + i) as T))
        })?;
        Ok(Input { pool, n })
    }

    pub fn checksum<T: Float>(&self, buffer: &Buffer<T>) -> Result<Vec<f64>> {
        let total = self.run(|mut h| {
            let x = h.read(buffer);
            h.parallel_for(x.len(), sum::<f64>(), kernel!(|i, total| total.combine(x[i] as f64 * weight(i))))
        })?;
        Ok(vec![total])
    }
}

/// Windows of `n` elements, which runs take in turn.
pub struct Input<T> {
    pub pool: Buffer<T>,
    pub n: usize,
}

impl<T: Element> Input<T> {
    pub fn window(&self, k: usize) -> Result<Buffer<T>> {
        let first = k * self.n % self.pool.len();
        Ok(self.pool.slice(first..first + self.n)?)
    }
}

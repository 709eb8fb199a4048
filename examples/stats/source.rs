//! Where the values come from: a NumPy file, or a seeded generator. Either gives any range of them.

use std::fmt::LowerExp;
use std::ops::Range;
use std::path::Path;

use windrow::{BoxError, Float};

use super::npy::{NpyFile, Wanted};

const FLOATS: Wanted = Wanted { takes: |code| matches!(code, ('f', 4 | 8)), names: "float32 or float64" };

/// `f32` or `f64`.
pub trait Sample: Float + npyz::Deserialize + LowerExp + Into<f64> {
    fn nearest(value: f64) -> Self;

    /// The bits in hex. Every NaN gives the same, since devices differ in a NaN's payload.
    fn hex(self) -> String;
}

impl Sample for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn hex(self) -> String {
        format!("{:#010x}", if self.is_nan() { Self::NAN } else { self }.to_bits())
    }
}

impl Sample for f64 {
    fn nearest(value: f64) -> Self {
        value
    }

    fn hex(self) -> String {
        format!("{:#018x}", if self.is_nan() { Self::NAN } else { self }.to_bits())
    }
}

pub struct Source {
    pub len: usize,
    pub is_f64: bool,
    file: Option<NpyFile>,
}

impl Source {
    /// Without a path, a million bell-shaped values.
    pub fn open(path: Option<&Path>) -> Result<Self, BoxError> {
        let Some(path) = path else { return Ok(Self { len: 1_000_000, is_f64: false, file: None }) };
        let file = NpyFile::open(path, &FLOATS)?;
        Ok(Self { len: file.len, is_f64: file.header.code == ('f', 8), file: Some(file) })
    }

    /// The elements at these positions, in the order stored.
    pub fn read<T: Sample>(&self, items: Range<usize>) -> Result<Vec<T>, BoxError> {
        match &self.file {
            Some(file) => file.read(items),
            None => Ok(items.map(|index| T::nearest(generated(index))).collect()),
        }
    }
}

fn generated(index: usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(index as u64);
    (0..4).map(|_| random.f64() - 0.5).sum()
}

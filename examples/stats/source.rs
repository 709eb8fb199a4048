//! Where the values come from: a NumPy file, or a seeded generator. Either gives any range of them.

// `stats_mpi` includes this file by its path, and only this form finds the header from both programs.
#[path = "header.rs"]
mod header;

use std::fmt::{Display, LowerExp};
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use npyz::{DType, TypeRead};
use windrow::{BoxError, Float};

use self::header::Header;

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
    file: Option<Array>,
}

struct Array {
    path: PathBuf,
    file: File,
    dtype: DType,
    data_start: u64,
}

impl Source {
    /// Without a path, a million bell-shaped values.
    pub fn open(path: Option<&Path>) -> Result<Self, BoxError> {
        match path {
            Some(path) => Self::open_file(path).map_err(|cause| about(path, cause)),
            None => Ok(Self { len: 1_000_000, is_f64: false, file: None }),
        }
    }

    fn open_file(path: &Path) -> Result<Self, BoxError> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err("not a regular file".into());
        }
        let mut file = File::open(path)?;
        let Header { dtype, element_size, shape } = Header::read(&mut file)?;
        let data_start = file.stream_position()?;
        let needed = shape.into_iter().fold(element_size, u64::saturating_mul);
        let present = metadata.len().saturating_sub(data_start);
        if present < needed {
            return Err(format!("truncated: its shape needs {needed} bytes of data, but it has {present}").into());
        }
        let file = Some(Array { path: path.into(), file, dtype, data_start });
        Ok(Self { len: (needed / element_size) as usize, is_f64: element_size == 8, file })
    }

    /// The elements at these positions, in the order stored.
    pub fn read<T: Sample>(&self, items: Range<usize>) -> Result<Vec<T>, BoxError> {
        match &self.file {
            Some(array) => array.read(items).map_err(|cause| about(&array.path, cause)),
            None => Ok(items.map(|index| T::nearest(generated(index))).collect()),
        }
    }
}

impl Array {
    fn read<T: Sample>(&self, items: Range<usize>) -> Result<Vec<T>, BoxError> {
        let mut values = Vec::new();
        values.try_reserve_exact(items.len()).map_err(|_| "too large for memory: read it in smaller parts")?;
        let mut file = BufReader::with_capacity((items.len() * size_of::<T>()).min(1 << 20), &self.file);
        file.seek(SeekFrom::Start(self.data_start + (items.start * size_of::<T>()) as u64))?;
        let reader = T::reader(&self.dtype)?;
        for _ in items {
            values.push(reader.read_one(&mut file)?);
        }
        Ok(values)
    }
}

fn generated(index: usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(index as u64);
    (0..4).map(|_| random.f64() - 0.5).sum()
}

/// A message that quotes a header can span lines.
fn about(path: &Path, cause: impl Display) -> BoxError {
    format!("{}: {}", path.display(), Vec::from_iter(cause.to_string().split_whitespace()).join(" ")).into()
}

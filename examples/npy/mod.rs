//! Reads NumPy's `.npy` files, for the programs that take them.
#![allow(dead_code, reason = "each program uses a part")]

mod header;

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use npyz::TypeRead;
use windrow::BoxError;

use self::header::Header;
pub use self::header::Wanted;

/// An open file that has all the data that its header promises.
pub struct NpyFile {
    pub header: Header,
    /// The number of elements.
    pub len: usize,
    path: PathBuf,
    file: File,
    data_start: u64,
}

impl NpyFile {
    pub fn open(path: &Path, wanted: &Wanted) -> Result<Self, BoxError> {
        Self::check(path, wanted).map_err(|cause| about(path, cause))
    }

    fn check(path: &Path, wanted: &Wanted) -> Result<Self, BoxError> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err("not a regular file".into());
        }
        let mut file = File::open(path)?;
        let header = Header::read(&mut file, wanted)?;
        let data_start = file.stream_position()?;
        let (_, element_size) = header.code;
        let needed = header.shape.iter().copied().fold(element_size, u64::saturating_mul);
        let present = metadata.len().saturating_sub(data_start);
        if present < needed {
            return Err(format!("truncated: its shape needs {needed} bytes of data, but it has {present}").into());
        }
        Ok(Self { header, len: (needed / element_size) as usize, path: path.into(), file, data_start })
    }

    /// The elements at these positions, in the order stored.
    pub fn read<T: npyz::Deserialize>(&self, items: Range<usize>) -> Result<Vec<T>, BoxError> {
        self.decode(items).map_err(|cause| about(&self.path, cause))
    }

    fn decode<T: npyz::Deserialize>(&self, items: Range<usize>) -> Result<Vec<T>, BoxError> {
        let mut values = Vec::new();
        values.try_reserve_exact(items.len()).map_err(|_| "too large for memory: read it in smaller parts")?;
        let mut file = BufReader::with_capacity((items.len() * size_of::<T>()).min(1 << 20), &self.file);
        file.seek(SeekFrom::Start(self.data_start + (items.start * size_of::<T>()) as u64))?;
        let reader = T::reader(&self.header.dtype)?;
        for _ in items {
            values.push(reader.read_one(&mut file)?);
        }
        Ok(values)
    }
}

/// A message that quotes a header can span lines.
pub fn about(path: &Path, cause: impl Display) -> BoxError {
    format!("{}: {}", path.display(), Vec::from_iter(cause.to_string().split_whitespace()).join(" ")).into()
}

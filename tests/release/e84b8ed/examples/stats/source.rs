//! Where the values come from: a NumPy file, or a seeded generator. Either gives any range of them.

use std::fmt::{Display, LowerExp};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use npyz::{DType, NpyFile, NpyHeader, TypeChar};
use windrow::{BoxError, Float};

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
    header: NpyHeader,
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
        let header = NpyHeader::from_reader(&mut file).map_err(|cause| explain_header(&mut file, &cause))?;
        let size = match header.dtype() {
            DType::Plain(plain) if plain.type_char() == TypeChar::Float && matches!(plain.size_field(), 4 | 8) => {
                plain.size_field()
            }
            other => {
                let dtype = other.descr();
                return Err(format!("unsupported dtype {dtype}: save the array as float32 or float64").into());
            }
        };
        let data_start = file.stream_position()?;
        let needed = header.shape().iter().copied().fold(size, u64::saturating_mul);
        let present = metadata.len().saturating_sub(data_start);
        if present < needed {
            return Err(format!("truncated: its shape needs {needed} bytes of data, but it has {present}").into());
        }
        let file = Some(Array { path: path.into(), file, header, data_start });
        Ok(Self { len: (needed / size) as usize, is_f64: size == 8, file })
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
        for value in NpyFile::with_header(self.header.clone(), file).data::<T>()?.take(items.len()) {
            values.push(value?);
        }
        Ok(values)
    }
}

fn generated(index: usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(index as u64);
    (0..4).map(|_| random.f64() - 0.5).sum()
}

/// The parser's own messages can span lines.
fn about(path: &Path, cause: impl Display) -> BoxError {
    format!("{}: {}", path.display(), Vec::from_iter(cause.to_string().split_whitespace()).join(" ")).into()
}

fn explain_header(file: &mut File, cause: &io::Error) -> String {
    let mut magic = [0; 2];
    if file.rewind().and_then(|()| file.read_exact(&mut magic)).is_ok() && &magic == b"PK" {
        "unsupported: this is a zip archive such as .npz; unzip it, and give one of its .npy files".into()
    } else if cause.kind() == ErrorKind::UnexpectedEof {
        "truncated: it ends inside its header".into()
    } else {
        format!("not a valid .npy file: {cause}")
    }
}

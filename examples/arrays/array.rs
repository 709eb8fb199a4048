//! An array of any rank, from a file or for one.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use npyz::{AutoSerialize, Deserialize, WriteOptions, WriterBuilder};
use windrow::prelude::*;

use crate::common::Result;
use crate::npy::{NpyFile, about};

pub struct Array<T> {
    /// Row-major.
    pub values: Buffer<T>,
    pub shape: Vec<usize>,
}

impl<T: Element> Array<T> {
    pub fn flat(values: Buffer<T>) -> Self {
        Self { shape: vec![values.len()], values }
    }

    fn of_stored(stored: Vec<T>, file: &NpyFile) -> Self {
        let shape = Vec::from_iter(file.header.shape.iter().map(|&len| len as usize));
        let in_fortran_order = |mut position: usize| {
            shape.iter().rev().fold(0, |found, len| {
                let index = position % len;
                position /= len;
                found * len + index
            })
        };
        let values = if file.header.is_fortran {
            (0..stored.len()).map(|position| stored[in_fortran_order(position)]).collect()
        } else {
            Buffer::from_vec(stored)
        };
        Self { values, shape }
    }

    pub fn read(file: &NpyFile) -> Result<Self>
    where
        T: Deserialize,
    {
        Ok(Self::of_stored(file.read(0..file.len)?, file))
    }

    /// The length of the last axis. A scalar is one row of one.
    pub fn row_len(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub fn write(&self, path: &Path) -> Result
    where
        T: AutoSerialize,
    {
        // A failure must come before an old file is lost.
        let values = self.values.read().wait()?;
        let shape = Vec::from_iter(self.shape.iter().map(|&len| len as u64));
        let write = || {
            let mut file = BufWriter::new(File::create(path)?);
            let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
            writer.extend(values.iter().copied())?;
            writer.finish()?;
            file.flush()
        };
        write().map_err(|cause| about(path, format_args!("cannot write it: {cause}")))
    }
}

impl Array<f64> {
    /// Of a file of `f32` or `f64`.
    pub fn read_widened(file: &NpyFile) -> Result<Self> {
        if file.header.code == ('f', 8) {
            return Self::read(file);
        }
        Ok(Self::of_stored(file.read::<f32>(0..file.len)?.into_iter().map(f64::from).collect(), file))
    }
}

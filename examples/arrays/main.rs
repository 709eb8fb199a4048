//! NumPy's everyday operations on `.npy` files, with the same bits on any device.
//!
//! `cargo run --release --example arrays -- OPERATION INPUT.npy [INPUT2.npy] OUTPUT.npy [--device host|cuda|opencl] [--threads N]`

mod array;
#[path = "../common/mod.rs"]
mod common;
#[path = "../npy/mod.rs"]
mod npy;
mod operations;
mod product;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use windrow::f16;
use windrow::prelude::*;

use crate::array::Array;
use crate::common::{DeviceOptions, Result};
use crate::npy::{NpyFile, Wanted};

const NUMBERS: Wanted = Wanted { takes: |_| true, names: "integers or floats of up to 64 bits" };
const SUMMABLE: Wanted = Wanted { takes: |code| code != ('f', 2), names: "integers, float32 or float64" };
const FACTORS: Wanted = Wanted { takes: |code| matches!(code, ('f', 4 | 8)), names: "float32 or float64" };

/// Does to a .npy file what NumPy's function of that name does by default. Sorts are stable, with -0 before +0 and NaN last.
#[derive(clap::Parser)]
#[command(name = "arrays")]
#[command(mut_arg("device", |arg| arg.global(true)), mut_arg("threads", |arg| arg.global(true)))]
struct Options {
    #[command(subcommand)]
    operation: Operation,
    #[command(flatten)]
    device: DeviceOptions,
}

#[derive(clap::Args)]
struct Files {
    /// The .npy file to read
    input: PathBuf,
    /// The .npy file to write
    output: PathBuf,
}

#[derive(clap::Subcommand)]
enum Operation {
    /// The running sums of all elements, in the deterministic order. Integers are summed in 64 bits
    Cumsum(Files),
    /// The elements in ascending order along the last axis
    Sort(Files),
    /// The indices that sort along the last axis
    Argsort(Files),
    /// The distinct elements, in ascending order
    Unique(Files),
    /// The indices of the greatest elements along the last axis, greatest first
    Top {
        /// How many
        #[arg(short)]
        k: usize,
        #[command(flatten)]
        files: Files,
    },
    /// The product of two float matrices, vectors or stacks of matrices
    Matmul {
        /// The left factor's .npy file
        left: PathBuf,
        /// The right factor's .npy file
        right: PathBuf,
        /// The .npy file to write
        output: PathBuf,
    },
}

/// Reads a file as an array of its own type, which must be among those listed, and evaluates an expression of that.
macro_rules! with_array {
    ($file:expr, [$($kind:literal $type:ty),*], |$array:ident| $body:expr) => {{
        let file = $file;
        match file.header.code {
            $(($kind, size) if size as usize == size_of::<$type>() => {
                let $array = Array::<$type>::read(&file)?;
                $body
            })*
            other => unreachable!("the file was not opened for {other:?}"),
        }
    }};
    ($files:expr, |$array:ident| $body:expr) => {
        with_array!(
            NpyFile::open(&$files.input, &NUMBERS)?,
            ['f' f16, 'f' f32, 'f' f64, 'i' i8, 'i' i16, 'i' i32, 'i' i64, 'u' u8, 'u' u16, 'u' u32, 'u' u64],
            |$array| $body.write(&$files.output)
        )
    };
}

fn run(options: &Options) -> Result {
    let queue = &Queue::new(options.device.open()?);
    match &options.operation {
        Operation::Cumsum(files) => with_array!(
            NpyFile::open(&files.input, &SUMMABLE)?,
            ['f' f32, 'f' f64, 'i' i8, 'i' i16, 'i' i32, 'i' i64, 'u' u8, 'u' u16, 'u' u32, 'u' u64],
            |array| operations::cumsum(queue, &array)?.write(&files.output)
        ),
        Operation::Sort(files) => with_array!(files, |array| operations::sort(queue, array)?),
        Operation::Argsort(files) => with_array!(files, |array| operations::argsort(queue, &array)?),
        Operation::Unique(files) => with_array!(files, |array| operations::unique(queue, &array)?),
        Operation::Top { k, files } => with_array!(files, |array| operations::top(queue, &array, *k)?),
        Operation::Matmul { left, right, output } => {
            let (left, right) = (NpyFile::open(left, &FACTORS)?, NpyFile::open(right, &FACTORS)?);
            if [left.header.code, right.header.code] == [('f', 4); 2] {
                product::matmul::<f32>(queue, &Array::read(&left)?, &Array::read(&right)?)?.write(output)
            } else {
                product::matmul(queue, &Array::read_widened(&left)?, &Array::read_widened(&right)?)?.write(output)
            }
        }
    }
}

fn main() -> ExitCode {
    common::main(|options: Options| run(&options))
}

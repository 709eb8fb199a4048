//! What the example programs share: the choice of device, the digest, and how they end.
#![allow(dead_code, reason = "each program uses a part")]

use std::fmt;
use std::process::ExitCode;

use windrow::{BoxError, Device};

pub type Result<T = ()> = std::result::Result<T, BoxError>;

// Add it to a program's options with `#[command(flatten)]`.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct DeviceOptions {
    /// Where to run: host, cuda, cuda:N, opencl or opencl:N [default: the best device]
    #[arg(long)]
    pub device: Option<String>,
    /// Run on this many host threads, unless --device names another device
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

impl DeviceOptions {
    pub fn open(&self) -> Result<Device> {
        let named = self.device.as_deref().map(str::parse::<Device>).transpose()?;
        Ok(match (named, self.threads) {
            (Some(other), _) if other.kind() != windrow::DeviceKind::Host => other,
            (_, Some(threads)) => Device::host_with_threads(threads)?,
            (Some(host), None) => host,
            (None, None) => Device::best()?,
        })
    }
}

/// A fingerprint of a result's bits (64-bit FNV-1a), which prints as 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(u64);

impl Digest {
    /// Takes integers, or the `to_bits()` of floats.
    pub fn of(words: impl IntoIterator<Item = impl Into<u64>>) -> Self {
        let bytes = words.into_iter().flat_map(|word| word.into().to_le_bytes());
        Self(bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Parses the command line and runs the program. An error becomes one line on stderr, and exit status 1.
pub fn main<O: clap::Parser>(program: impl FnOnce(O) -> Result) -> ExitCode {
    match program(O::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The device under test, and then the host with 1, 2 and 7 threads: a digest must be the same on all of them.
#[cfg(test)]
pub fn test_devices() -> Result<Vec<Device>> {
    let pools = [1, 2, 7].into_iter().map(Device::host_with_threads);
    Ok([Device::best()].into_iter().chain(pools).collect::<std::result::Result<_, _>>()?)
}

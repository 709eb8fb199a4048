//! Listing and choosing devices.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use windrow_dag::backend::{AsBackend, Backend};
use windrow_dag::device::DeviceKind;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_device_host::HostBackend;
use windrow_kernel::seal::Seal;

use crate::backends::{cuda, opencl};
use crate::dump::Dumping;

/// The host's thread pool, a CUDA GPU or an OpenCL device. Clones are the same device, and equal to no other.
///
/// It parses from `host`, `cuda`, `cuda:N`, `opencl` or `opencl:N`, which opens it as [`host`](Self::host),
/// [`cuda`](Self::cuda) and [`opencl`](Self::opencl) do.
///
/// ```
/// use windrow::prelude::*;
///
/// let device: Device = "host".parse()?;
/// assert_eq!(device, Device::host()?);
/// assert!("abacus".parse::<Device>().is_err());
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    backend: Arc<dyn Backend>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

fn from_variable(name: &str, cause: &Error) -> Error {
    error(cause.kind(), format_args!("{name}: {cause}"))
}

impl Device {
    fn new(backend: Arc<dyn Backend>) -> Self {
        let backend = match std::env::var_os("WINDROW_DUMP_CUDA").filter(|folder| !folder.is_empty()) {
            Some(folder) => Arc::new(Dumping::new(backend, folder.into())),
            None => backend,
        };
        Self { backend }
    }

    /// The device of a queue.
    pub(crate) fn of_backend(backend: Arc<dyn Backend>) -> Self {
        Self { backend }
    }

    /// The device that `WINDROW_DEVICE` names, or else the first of these that this build can use: a CUDA GPU, an OpenCL GPU,
    /// the host.
    ///
    /// It passes over an OpenCL GPU whose driver is broken, or whose arithmetic would refuse some kernels.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let device = Device::best()?;
    /// let queue = Queue::new(device.clone());
    /// assert_eq!(queue.device(), device);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the named device, or a CUDA GPU or driver that is there, cannot be used.
    pub fn best() -> Result<Self, Error> {
        match variable("WINDROW_DEVICE") {
            Some(name) => name.parse().map_err(|cause| from_variable("WINDROW_DEVICE", &cause)),
            None if cuda::count()? > 0 => Self::cuda(0),
            None => opencl::best_gpu().map_or_else(Self::host, |backend| Ok(Self::new(backend))),
        }
    }

    /// The process's shared pool, with `WINDROW_THREADS` threads, or else one for each core.
    ///
    /// # Errors
    /// If that variable is not a number from 1 to 1024, or the threads cannot be started.
    pub fn host() -> Result<Self, Error> {
        static HOST: OnceLock<Result<Device, Error>> = OnceLock::new();
        let start = || match variable("WINDROW_THREADS") {
            Some(text) => (text.trim().parse())
                .map_err(|_| error(ErrorKind::InvalidArgument, format_args!("`{text}` is not a number of threads")))
                .and_then(Self::host_with_threads)
                .map_err(|cause| from_variable("WINDROW_THREADS", &cause)),
            None => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                Self::host_with_threads(cores.min(windrow_device_host::MAX_THREADS))
            }
        };
        HOST.get_or_init(start).clone()
    }

    /// A new pool of its own. Its threads end once the device, its queues and the buffers that they used are gone.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let pool = Device::host_with_threads(2)?;
    /// assert_eq!(pool.name(), "host (2 threads)");
    /// assert_ne!(pool, Device::host()?);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `threads` is not from 1 to 1024, or they cannot be started.
    pub fn host_with_threads(threads: usize) -> Result<Self, Error> {
        Ok(Self::new(Arc::new(HostBackend::new(threads)?)))
    }

    /// The GPU with this CUDA ordinal. The first call for each creates its context, which can block for a second.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// match Device::cuda(0) {
    ///     Ok(gpu) => assert_eq!(gpu.cuda_ordinal(), Some(0)),
    ///     Err(error) => println!("no GPU: {error}"),
    /// }
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If this build lacks the `cuda` feature, or the driver, the GPU or NVRTC is missing.
    pub fn cuda(ordinal: usize) -> Result<Self, Error> {
        Ok(Self::new(cuda::open(ordinal)?))
    }

    /// The OpenCL device with this number, among those of all drivers. GPUs come first.
    ///
    /// The first call for each tests its arithmetic, which can block for a second or two. What it cannot compute exactly is then
    /// refused at submit, as [`ErrorKind::Unsupported`].
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// match Device::opencl(0) {
    ///     Ok(device) => assert_eq!(device.kind(), windrow::DeviceKind::OpenCl),
    ///     Err(error) => println!("no OpenCL: {error}"),
    /// }
    /// ```
    ///
    /// # Errors
    /// If this build lacks the `opencl` feature, or the loader, a driver or the device is missing or broken. The message says what
    /// to install.
    pub fn opencl(ordinal: usize) -> Result<Self, Error> {
        Ok(Self::new(opencl::open(ordinal)?))
    }

    /// The host, every CUDA GPU that this build can use, and every OpenCL device whose driver works.
    ///
    /// An NVIDIA GPU can be there twice, once for each back end.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let mut bits = Vec::new();
    /// for device in Device::all()? {
    ///     let total = Queue::new(device).submit_blocking(|h| {
    ///         h.parallel_for(1000, sum::<f32>().deterministic(), kernel!(|i, total| total.combine(0.1 * i as f32)))
    ///     })?;
    ///     bits.push(total.wait()?.to_bits());
    /// }
    /// assert!(bits.iter().all(|&other| other == bits[0]));
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the host or a CUDA GPU is there but cannot be used.
    pub fn all() -> Result<Vec<Self>, Error> {
        let of_opencl = (0..opencl::count()).map(Self::opencl).filter(Result::is_ok);
        [Self::host()].into_iter().chain((0..cuda::count()?).map(Self::cuda)).chain(of_opencl).collect()
    }

    /// A name for people, such as `host (8 threads)` or `cuda:0 (NVIDIA H100)`.
    pub fn name(&self) -> &str {
        self.backend.name()
    }

    /// Which back end runs its commands.
    pub fn kind(&self) -> DeviceKind {
        self.backend.kind()
    }

    /// The CUDA ordinal, or `None` for a device of another kind.
    pub fn cuda_ordinal(&self) -> Option<usize> {
        self.backend.ordinal().filter(|_| self.kind() == DeviceKind::Cuda)
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let spelling = name.trim().to_ascii_lowercase();
        let (kind, ordinal) = spelling.split_once(':').unwrap_or((&spelling, "0"));
        match (kind, ordinal.parse()) {
            _ if spelling == "host" => Self::host(),
            ("cuda", Ok(ordinal)) => Self::cuda(ordinal),
            ("opencl", Ok(ordinal)) => Self::opencl(ordinal),
            _ => {
                // The release guard pins the second list, so the first is for what looks like `opencl`, `ocl` or `pocl`.
                let names = if kind.contains("cl") { "`opencl` or `opencl:N`" } else { "`host`, `cuda` or `cuda:N`" };
                Err(error(ErrorKind::InvalidArgument, format_args!("`{name}` is not a device: give {names}")))
            }
        }
    }
}

impl AsBackend for Device {
    fn backend(&self, _: Seal) -> Arc<dyn Backend> {
        self.backend.clone()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.backend.id() == other.backend.id()
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.backend.id().hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}

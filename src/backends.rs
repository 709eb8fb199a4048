//! The back ends that are behind features, each with what stands in for it without its feature.

use std::sync::Arc;

use windrow_dag::backend::Backend;
use windrow_dag::error::Error;

type Opened = Result<Arc<dyn Backend>, Error>;

#[cfg(not(all(feature = "cuda", feature = "opencl")))]
fn not_built(name: &str, feature: &str) -> Opened {
    let message = format!(
        "this build cannot use {name}: enable the `{feature}` feature of `windrow`, or choose the device `host`"
    );
    Err(windrow_dag::error::error(windrow_dag::error::ErrorKind::Unavailable, message))
}

#[cfg(feature = "cuda")]
pub mod cuda {
    pub use windrow_device_cuda::device_count as count;

    use super::*;

    pub fn open(ordinal: usize) -> Opened {
        Ok(Arc::new(windrow_device_cuda::CudaBackend::open(ordinal)?))
    }
}

#[cfg(not(feature = "cuda"))]
pub mod cuda {
    use super::*;

    pub fn count() -> Result<usize, Error> {
        Ok(0)
    }

    pub fn open(_: usize) -> Opened {
        not_built("CUDA", "cuda")
    }
}

#[cfg(feature = "opencl")]
pub mod opencl {
    pub use windrow_device_opencl::device_count as count;
    use windrow_device_opencl::{OpenClBackend, is_gpu};

    use super::*;

    pub fn open(ordinal: usize) -> Opened {
        Ok(Arc::new(OpenClBackend::open(ordinal)?))
    }

    /// The first GPU that can run every kernel.
    pub fn best_gpu() -> Option<Arc<dyn Backend>> {
        let gpus = (0..count()).filter(|&ordinal| is_gpu(ordinal));
        let best = gpus.filter_map(|ordinal| OpenClBackend::open(ordinal).ok()).find(OpenClBackend::is_complete)?;
        Some(Arc::new(best))
    }
}

#[cfg(not(feature = "opencl"))]
pub mod opencl {
    use super::*;

    pub fn count() -> usize {
        0
    }

    pub fn open(_: usize) -> Opened {
        not_built("OpenCL", "opencl")
    }

    pub fn best_gpu() -> Option<Arc<dyn Backend>> {
        None
    }
}

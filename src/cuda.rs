//! What is particular to CUDA: generated source, and with the `cuda` feature, native commands and foreign memory.

#[cfg(feature = "cuda")]
pub use windrow_device_cuda::{NativeContext, import, native_command};
use windrow_handler::__private::parts_of;

use crate::CommandGroup;

/// The CUDA C++ of each kernel of a group, with your variable names. It needs neither a GPU nor the `cuda` feature.
///
/// The text is for reading, and changes between releases. A `host_kernel!` has none.
pub fn source<T>(group: &CommandGroup<T>) -> Vec<String> {
    let kernels = parts_of(group, None).into_iter().flat_map(|work| work.kernels());
    kernels
        .map(|kernel| kernel.program())
        .filter(|program| !program.host_only)
        .map(windrow_device_cuda::source)
        .collect()
}

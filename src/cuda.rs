//! What is particular to CUDA: generated source, and with the `cuda` feature, native commands and foreign memory.

#[cfg(feature = "cuda")]
pub use windrow_device_cuda::{NativeContext, cust, enqueue, import, import_buffer, native_command};
use windrow_handler::CommandGroup;
use windrow_handler::internal::command_of;

/// The CUDA C++ of each kernel of a group, with your variable names. It needs neither a GPU nor the `cuda` feature.
///
/// It is that of the form which would run. The text is for reading, and changes between releases. A `host_kernel!` has none.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let y = Buffer::<f32>::zeros(4);
/// queue.submit_blocking(|mut h| {
///     let heights = h.write(&y);
///     let group = h.parallel_for(4, (), kernel!(|i| heights[i] += 1.0))?;
///     let sources = windrow::cuda::source(&group);
///     assert!(sources.len() == 1 && sources[0].contains("heights"));
///     Ok(group)
/// })?;
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn source<T>(group: &CommandGroup<T>) -> Vec<String> {
    let jobs = command_of(group).work.kernels().filter(|job| !job.program().host_only);
    jobs.map(|job| windrow_device_cuda::source(&windrow_device_cuda::Code::of_job(job))).collect()
}

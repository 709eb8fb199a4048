//! The peer of an OpenCL GPU: the same commands through Windrow's CUDA back end.

use windrow::{Device, DeviceKind, Queue};

pub const NAME: &str = "windrow_cuda";

/// `None` unless the device is OpenCL's and this build has a CUDA GPU too.
pub fn cuda_twin(device: &Device) -> Option<Queue> {
    (device.kind() == DeviceKind::OpenCl).then(|| Device::cuda(0).ok().map(Queue::new))?
}

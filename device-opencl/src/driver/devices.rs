//! Which devices there are, and what each says of itself.

use std::sync::LazyLock;

use cl3::device::{self, get_device_info};
use cl3::error_codes::{DLOPEN_RUNTIME_LOAD_FAILED, error_text};
use cl3::info_type::InfoType;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_device_gpu::plan::layout::THREADS;

use super::api::{Handle, checked};
use crate::address::MAX_BYTES;
use crate::code::Limits;

const DRIVERS: &str = "install your GPU's OpenCL driver, or PoCL for the processor (on Debian, `pocl-opencl-icd`)";
/// The least that OpenCL's full profile allows.
const LEAST_LOCAL_BYTES: usize = 32 << 10;

struct Listed {
    device: Handle,
    is_gpu: bool,
}

/// Those of all platforms, GPUs first, or why there are none. Some loaders cannot be asked by two threads at first.
static DEVICES: LazyLock<Result<Vec<Listed>, String>> = LazyLock::new(list);

fn list() -> Result<Vec<Listed>, String> {
    let platforms = cl3::platform::get_platform_ids().map_err(|code| match code {
        DLOPEN_RUNTIME_LOAD_FAILED => {
            format!(
                "the OpenCL loader was not found: install one (on Debian, `ocl-icd-libopencl1`), and then {DRIVERS}"
            )
        }
        code => {
            let folder = std::env::var("OCL_ICD_VENDORS").unwrap_or_default();
            let place = if folder.is_empty() { folder } else { format!(" in OCL_ICD_VENDORS={folder}") };
            format!("the OpenCL loader has no driver that works{place} ({}): {DRIVERS}", error_text(code))
        }
    })?;
    // One broken driver must not hide the others.
    let of_platform = |platform| device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL).unwrap_or_default();
    let describe = |device| {
        let kind = get_device_info(device, device::CL_DEVICE_TYPE).map_or(0, u64::from);
        Listed { device: Handle(device), is_gpu: kind & device::CL_DEVICE_TYPE_GPU != 0 }
    };
    let mut devices = Vec::from_iter(platforms.into_iter().flat_map(of_platform).map(describe));
    devices.sort_by_key(|listed| !listed.is_gpu);
    if devices.is_empty() { Err(format!("no OpenCL driver has a device: {DRIVERS}")) } else { Ok(devices) }
}

/// It is zero without a loader or a driver.
pub fn device_count() -> usize {
    DEVICES.as_ref().map_or(0, Vec::len)
}

/// Whether the device with this number is a GPU. Those come first.
pub fn is_gpu(ordinal: usize) -> bool {
    DEVICES.iter().flatten().nth(ordinal).is_some_and(|listed| listed.is_gpu)
}

/// What a device says of itself.
pub struct Described {
    pub raw: Handle,
    pub name: String,
    /// All that can change the code that its driver makes.
    pub compiler: String,
    pub is_gpu: bool,
    pub limits: Limits,
    pub most_threads: usize,
    pub largest_allocation: usize,
    pub memory_bytes: usize,
    pub extensions: String,
    pub can_divide_exactly: bool,
}

impl Described {
    /// It fails for a device that could not run every kind of kernel.
    pub fn of(ordinal: usize) -> Result<Self, Error> {
        let devices = DEVICES.as_ref().map_err(|cause| error(ErrorKind::Unavailable, cause))?;
        let missing = || {
            let message = format_args!("there is no device opencl:{ordinal}: the last is opencl:{}", devices.len() - 1);
            error(ErrorKind::Unavailable, message)
        };
        let &Listed { device: raw, is_gpu } = devices.get(ordinal).ok_or_else(missing)?;
        let ask = |what| -> Result<InfoType, Error> { checked("asking about a device", get_device_info(raw.0, what)) };
        let text = |what| ask(what).map(|text| String::from(text).trim().to_owned());
        let bytes = |what| ask(what).map(|bytes| u64::from(bytes) as usize);
        let number = |what| ask(what).map(u32::from);

        let (model, version) = (text(device::CL_DEVICE_NAME)?, text(device::CL_DEVICE_VERSION)?);
        let limits = Limits {
            compute_units: number(device::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize,
            local_bytes: bytes(device::CL_DEVICE_LOCAL_MEM_SIZE)?,
            parameter_bytes: ask(device::CL_DEVICE_MAX_PARAMETER_SIZE)?.into(),
        };
        let widest = Vec::<usize>::from(ask(device::CL_DEVICE_MAX_WORK_ITEM_SIZES)?).first().copied().unwrap_or(0);
        let most_threads = widest.min(ask(device::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.into());
        let name = format!("opencl:{ordinal} ({model})");
        let requirements = [
            (!version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1"), "OpenCL 1.2"),
            (text(device::CL_DEVICE_PROFILE)? == "FULL_PROFILE", "the full profile"),
            (number(device::CL_DEVICE_COMPILER_AVAILABLE)? != 0, "a compiler"),
            (number(device::CL_DEVICE_ENDIAN_LITTLE)? != 0, "little-endian memory"),
            (most_threads >= THREADS, "work-groups of 256 items"),
            (limits.local_bytes >= LEAST_LOCAL_BYTES, "32 KiB of local memory"),
        ];
        if let Some((_, lacking)) = requirements.iter().find(|(is_met, _)| !is_met) {
            return Err(error(ErrorKind::Unavailable, format_args!("{name} cannot be used, since it lacks {lacking}")));
        }
        let single = u64::from(ask(device::CL_DEVICE_SINGLE_FP_CONFIG)?);
        Ok(Self {
            raw,
            name,
            compiler: format!("{model} {version} {}", text(device::CL_DRIVER_VERSION)?),
            is_gpu,
            limits,
            most_threads,
            largest_allocation: bytes(device::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.min(MAX_BYTES - 1),
            memory_bytes: bytes(device::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            extensions: text(device::CL_DEVICE_EXTENSIONS)?,
            can_divide_exactly: single & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        })
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|extension| extension == name)
    }
}

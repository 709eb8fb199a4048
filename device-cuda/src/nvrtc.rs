//! NVRTC, loaded at run time so that its absence is an error and not a failure to start.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

use libloading::Library;
use windrow_dag::error::{Error, ErrorKind, error};

pub const HEADERS: [(&CStr, &str); 17] = [
    (c"windrow.cuh", include_str!("../include/windrow.cuh")),
    (c"arithmetic.cuh", include_str!("../include/arithmetic.cuh")),
    (c"atomics.cuh", include_str!("../include/atomics.cuh")),
    (c"launch.cuh", include_str!("../include/launch.cuh")),
    (c"tree.cuh", include_str!("../include/tree.cuh")),
    (c"blocks.cuh", include_str!("../include/blocks.cuh")),
    (c"groups.cuh", include_str!("../include/groups.cuh")),
    (c"bands.cuh", include_str!("../include/bands.cuh")),
    (c"bins.cuh", include_str!("../include/bins.cuh")),
    (c"board.cuh", include_str!("../include/board.cuh")),
    (c"stretch.cuh", include_str!("../include/stretch.cuh")),
    (c"lines.cuh", include_str!("../include/lines.cuh")),
    (c"selection.cuh", include_str!("../include/selection.cuh")),
    (c"sort.cuh", include_str!("../include/sort.cuh")),
    (c"product.cuh", include_str!("../include/product.cuh")),
    (c"replay.cuh", include_str!("../include/replay.cuh")),
    (c"loops.cuh", include_str!("../include/loops.cuh")),
];

/// `--fmad=false` is what keeps the device's bits equal to the host's. Without the last option, NVRTC would raise the
/// stack limit of the whole process, which its children inherit.
pub const OPTIONS: [&CStr; 5] = [
    c"--std=c++17",
    c"--fmad=false",
    c"--device-as-default-execution-space",
    c"--disable-warnings",
    c"--modify-stack-limit=false",
];

/// Kernel parameters above 4 KiB need this version.
const OLDEST: (c_int, c_int) = (12, 1);

type Handle = *mut c_void;
type Texts = *const *const c_char;
type GetInts = unsafe extern "C" fn(*mut c_int) -> c_int;
type GetTwoInts = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// The loaded compiler.
#[derive(Debug)]
pub struct Nvrtc {
    version: (c_int, c_int),
    architectures: Vec<c_int>,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, Get),
    cubin: (GetSize, Get),
    _library: Library,
    _builtins: Option<Library>,
}

/// Says why a version of NVRTC, with its architectures, is of no use for a GPU and its driver.
fn check_fit(version: (c_int, c_int), known: &[c_int], architecture: u32, driver_version: i32) -> Result<(), String> {
    // Machine code loads under any driver of its major version, or a later one.
    if version.0 > driver_version / 1000 {
        Err(format!("needs a driver for CUDA {}, and this one is for CUDA {}", version.0, driver_version / 1000))
    } else if !known.contains(&(architecture as c_int)) {
        Err(format!("cannot compile for sm_{architecture}"))
    } else {
        Ok(())
    }
}

impl Nvrtc {
    /// Looks on the loader's path, then in the toolkit that `CUDA_PATH` names, then in `/usr/local/cuda`.
    ///
    /// # Errors
    /// If no recent enough NVRTC is there.
    pub fn load() -> Result<Self, Error> {
        Self::find(|_| Ok(()))
    }

    /// The first of those that can compile for this GPU, such as 90 for `sm_90`, and this driver, such as 12040 for 12.4.
    ///
    /// # Errors
    /// If none can. It says why, for each.
    pub fn load_for(architecture: u32, driver_version: i32) -> Result<Self, Error> {
        Self::find(|nvrtc| check_fit(nvrtc.version, &nvrtc.architectures, architecture, driver_version))
    }

    fn find(check: impl Fn(&Self) -> Result<(), String>) -> Result<Self, Error> {
        let roots =
            std::env::var_os("CUDA_PATH").map(PathBuf::from).into_iter().chain([PathBuf::from("/usr/local/cuda")]);
        let folders = [PathBuf::new()].into_iter().chain(roots.flat_map(|root| [root.join("lib64"), root.join("lib")]));
        let paths = folders.flat_map(|folder| ["libnvrtc.so.13", "libnvrtc.so.12"].map(|name| folder.join(name)));
        let mut misfits = BTreeSet::new();
        for nvrtc in paths.filter_map(|path| Self::open(&path).ok()) {
            let (major, minor) = nvrtc.version;
            match if nvrtc.version < OLDEST { Err("is too old".to_owned()) } else { check(&nvrtc) } {
                Ok(()) => return Ok(nvrtc),
                Err(reason) => misfits.insert(format!(" (NVRTC {major}.{minor} {reason})")),
            };
        }
        let message = format!(
            "CUDA kernels need NVRTC 12.1 or later (libnvrtc.so.12 or .13), which was not found{}: \
             install the CUDA toolkit or its `cuda-nvrtc` package, and add its library folder to LD_LIBRARY_PATH",
            String::from_iter(misfits)
        );
        Err(error(ErrorKind::Unavailable, message))
    }

    fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: a library of this name is NVRTC, the types are those of `nvrtc.h`, the list has the length just asked
        // for, and the struct keeps the library loaded.
        unsafe {
            let library = Library::new(path)?;
            let mut version = (0, 0);
            library.get::<GetTwoInts>(b"nvrtcVersion")?(&mut version.0, &mut version.1);
            let mut count = 0;
            library.get::<GetInts>(b"nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<GetInts>(b"nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            // NVRTC asks the loader for this by name alone. In NVIDIA's wheels nothing tells that to look beside it.
            let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{}.{}", version.0, version.1));
            Ok(Self {
                version,
                architectures,
                create: *library.get(b"nvrtcCreateProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                log: (*library.get(b"nvrtcGetProgramLogSize")?, *library.get(b"nvrtcGetProgramLog")?),
                cubin: (*library.get(b"nvrtcGetCUBINSize")?, *library.get(b"nvrtcGetCUBIN")?),
                _library: library,
                _builtins: Library::new(builtins).ok(),
            })
        }
    }

    /// The major and minor version.
    pub fn version(&self) -> (i32, i32) {
        self.version
    }

    /// Compiles generated source to machine code for an architecture, such as 90 for `sm_90`.
    ///
    /// # Errors
    /// With the compiler's log, if it refuses.
    pub fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>, Error> {
        self.run(source, architecture, &[])
    }

    /// Runs only the front end, with its templates and static assertions, in a twentieth of the time.
    ///
    /// # Errors
    /// With the compiler's log, if it refuses.
    pub fn check(&self, source: &str, architecture: u32) -> Result<(), Error> {
        self.run(source, architecture, &[c"--fdevice-syntax-only"]).map(drop)
    }

    fn run(&self, source: &str, architecture: u32, more_options: &[&CStr]) -> Result<Vec<u8>, Error> {
        let text = |text: &str| CString::new(text).map_err(|cause| error(ErrorKind::Compilation, cause));
        let source = text(source)?;
        let target = text(&format!("--gpu-architecture=sm_{architecture}"))?;
        let headers = HEADERS.iter().map(|(_, header)| text(header)).collect::<Result<Vec<_>, _>>()?;
        let contents = Vec::from_iter(headers.iter().map(|header| header.as_ptr()));
        let names = HEADERS.map(|(name, _)| name.as_ptr());
        let options = OPTIONS.iter().chain(more_options).map(|option| option.as_ptr());
        let options = Vec::from_iter(options.chain([target.as_ptr()]));
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the calls, each count is its array's, and each output has the size just asked for.
        let (status, output) = unsafe {
            let mut status = (self.create)(
                &mut program,
                source.as_ptr(),
                c"kernel.cu".as_ptr(),
                names.len() as c_int,
                contents.as_ptr(),
                names.as_ptr(),
            );
            if status == 0 {
                status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            }
            let (get_size, get) = if status == 0 { self.cubin } else { self.log };
            let mut size = 0;
            get_size(program, &mut size);
            let mut output = vec![0; size];
            if size > 0 {
                get(program, output.as_mut_ptr());
            }
            (self.destroy)(&mut program);
            (status, output)
        };
        if status == 0 {
            return Ok(output);
        }
        let log = String::from_utf8_lossy(&output);
        let (major, minor) = self.version;
        let log = log.trim_end_matches(['\0', '\n']);
        Err(error(
            ErrorKind::Compilation,
            format_args!(
                "NVRTC {major}.{minor} cannot compile the kernel for sm_{architecture} (status {status}):\n{log}"
            ),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_must_fit_the_driver_and_the_gpu() {
        assert_eq!(check_fit((12, 9), &[70, 90], 70, 12010), Ok(()));
        assert_eq!(check_fit((12, 1), &[70, 90], 90, 13000), Ok(()));
        assert!(check_fit((13, 0), &[75, 90], 90, 12080).unwrap_err().contains("needs a driver for CUDA 13"));
        assert!(check_fit((13, 0), &[75, 90], 70, 13000).unwrap_err().contains("sm_70"));
    }

    #[test]
    fn a_misfit_is_named_in_the_error() {
        let message = Nvrtc::load_for(35, 13000).unwrap_err().to_string();
        assert!(message.contains("cannot compile for sm_35"), "{message}");
    }

    #[test]
    fn checking_finds_mistakes_in_templates() {
        let nvrtc = Nvrtc::load().unwrap();
        let source =
            |n| format!("template <int N> void f() {{ static_assert(N > 0); }} __global__ void k() {{ f<{n}>(); }}");
        nvrtc.check(&source(1), 90).unwrap();
        assert_eq!(nvrtc.check(&source(0), 90).unwrap_err().kind(), ErrorKind::Compilation);
    }

    #[test]
    fn compiling_leaves_the_stack_limit_alone() {
        let limits = || std::fs::read_to_string("/proc/self/limits").unwrap();
        let before = limits();
        let nvrtc = Nvrtc::load().unwrap();
        assert!(!nvrtc.compile("extern \"C\" __global__ void empty() {}", 90).unwrap().is_empty());
        assert_eq!(limits(), before);
    }
}

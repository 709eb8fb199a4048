//! NVRTC, loaded at run time so that its absence is an error and not a failure to start.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr;

use libloading::Library;
use windrow_dag::error::{Error, ErrorKind, error};

pub const HEADERS: [(&CStr, &str); 6] = [
    (c"windrow.cuh", include_str!("../include/windrow.cuh")),
    (c"arithmetic.cuh", include_str!("../include/arithmetic.cuh")),
    (c"atomics.cuh", include_str!("../include/atomics.cuh")),
    (c"launch.cuh", include_str!("../include/launch.cuh")),
    (c"tree.cuh", include_str!("../include/tree.cuh")),
    (c"bins.cuh", include_str!("../include/bins.cuh")),
];

/// `--fmad=false` is what keeps the device's bits equal to the host's.
pub const OPTIONS: [&CStr; 4] =
    [c"--std=c++17", c"--fmad=false", c"--device-as-default-execution-space", c"--disable-warnings"];

/// Kernel parameters above 4 KiB need this version.
const OLDEST: (c_int, c_int) = (12, 1);

type Handle = *mut c_void;
type Texts = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

/// The loaded compiler.
#[derive(Debug)]
pub struct Nvrtc {
    version: (c_int, c_int),
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, Get),
    cubin: (GetSize, Get),
    _library: Library,
}

impl Nvrtc {
    /// Looks on the loader's path, then in the toolkit that `CUDA_PATH` names, then in `/usr/local/cuda`.
    ///
    /// # Errors
    /// If no recent enough NVRTC is there.
    pub fn load() -> Result<Self, Error> {
        let roots =
            std::env::var_os("CUDA_PATH").map(PathBuf::from).into_iter().chain([PathBuf::from("/usr/local/cuda")]);
        let folders = [PathBuf::new()].into_iter().chain(roots.flat_map(|root| [root.join("lib64"), root.join("lib")]));
        let paths = folders.flat_map(|folder| ["libnvrtc.so.13", "libnvrtc.so.12"].map(|name| folder.join(name)));
        paths.filter_map(|path| Self::open(path).ok()).find(|nvrtc| nvrtc.version >= OLDEST).ok_or_else(|| {
            let message = "CUDA kernels need NVRTC 12.1 or later (libnvrtc.so.12 or .13), which was not found: \
                install the CUDA toolkit or its `cuda-nvrtc` package, and add its library folder to LD_LIBRARY_PATH";
            error(ErrorKind::Unavailable, message)
        })
    }

    fn open(path: PathBuf) -> Result<Self, libloading::Error> {
        // SAFETY: a library of this name is NVRTC, the types are those of `nvrtc.h`, and the struct keeps it loaded.
        unsafe {
            let library = Library::new(path)?;
            let mut version = (0, 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>(b"nvrtcVersion")?(
                &mut version.0,
                &mut version.1,
            );
            Ok(Self {
                version,
                create: *library.get(b"nvrtcCreateProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                log: (*library.get(b"nvrtcGetProgramLogSize")?, *library.get(b"nvrtcGetProgramLog")?),
                cubin: (*library.get(b"nvrtcGetCUBINSize")?, *library.get(b"nvrtcGetCUBIN")?),
                _library: library,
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
        let text = |text: &str| CString::new(text).map_err(|cause| error(ErrorKind::Compilation, cause));
        let source = text(source)?;
        let target = text(&format!("--gpu-architecture=sm_{architecture}"))?;
        let headers = HEADERS.iter().map(|(_, header)| text(header)).collect::<Result<Vec<_>, _>>()?;
        let contents = Vec::from_iter(headers.iter().map(|header| header.as_ptr()));
        let names = HEADERS.map(|(name, _)| name.as_ptr());
        let options = Vec::from_iter(OPTIONS.iter().map(|option| option.as_ptr()).chain([target.as_ptr()]));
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

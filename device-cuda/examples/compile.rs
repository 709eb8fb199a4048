//! Compiles the `.cu` files that `WINDROW_DUMP_CUDA` left in a folder, on a machine with NVRTC and no GPU.
//!
//! `compile FOLDER [ARCHITECTURE [N]]` writes a `.cubin` beside each, and fails if one does not compile or there is none.
//! With `N`, only one in so many becomes machine code, and the others go through the front end alone.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use windrow_dag::error::BoxError;
use windrow_device_cuda::Nvrtc;

fn main() -> Result<(), BoxError> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().ok_or("usage: compile FOLDER [ARCHITECTURE [N]]")?;
    let architecture = arguments.next().map_or(Ok(90), |text| text.parse())?;
    let one_in = arguments.next().map_or(Ok(NonZeroUsize::MIN), |text| text.parse())?;
    let mut paths = std::fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, BoxError>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cu"));
    paths.sort();
    let nvrtc = Nvrtc::load()?;
    let total = paths.len();
    let paths = Mutex::new(paths.into_iter().enumerate());

    let compile_some = || {
        let mut failures = 0;
        while let Some((number, path)) = { paths.lock().expect("no thread panics").next() } {
            let compile = || -> Result<(), BoxError> {
                let source = std::fs::read_to_string(&path)?;
                if number % one_in != 0 {
                    return Ok(nvrtc.check(&source, architecture)?);
                }
                let code = nvrtc.compile(&source, architecture)?;
                Ok(std::fs::write(path.with_extension("cubin"), code)?)
            };
            if let Err(cause) = compile() {
                eprintln!("{}: {cause}", path.display());
                failures += 1;
            }
        }
        failures
    };
    let threads = std::thread::available_parallelism()?.get();
    let failures: usize = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|_| scope.spawn(compile_some)));
        workers.into_iter().map(|worker| worker.join().expect("no thread panics")).sum()
    });
    println!("kernels: {} passed, {failures} failed", total - failures);
    if failures > 0 || total == 0 {
        Err(format!("not every kernel in {folder} compiles, or there are none").into())
    } else {
        Ok(())
    }
}

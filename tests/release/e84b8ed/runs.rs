//! Every run of this release's programs. The test `NAME` must print `expected/NAME.txt`.

use windrow_guard::Run;
use windrow_guard::Varying::{self, Between, Everything};

const ON_DEVICE: Varying = Between(" on ", "\n");
const DEVICE_LINE: Varying = Between("device: ", "\n");
const ITERATION_RATE: Varying = Between("iterations per second: ", "\n");

macro_rules! run {
    ($program:ident $arguments:expr) => {
        Run::new(env!("CARGO_MANIFEST_DIR"), env!(concat!("CARGO_BIN_EXE_e84b8ed-", stringify!($program))), $arguments)
    };
}

macro_rules! tests {
    ($($name:ident: $program:ident $arguments:literal $(without $($varying:expr),+)?;)*) => {$(
        #[test]
        fn $name() {
            run!($program $arguments).prints(stringify!($name), &[$($($varying),+)?]);
        }
    )*};
}

tests! {
    pricer: pricer "--paths=30001" without ON_DEVICE;
    pricer_with_options: pricer "--paths=5000 --strike=90 --rate=-0.01 --years=2 --seed=7 --threads=3" without ON_DEVICE;
    heat: heat "--side=203 --steps=4" without ON_DEVICE;
    kmeans: kmeans "--points=2003 --dimensions=3 --clusters=5" without ON_DEVICE;
    matmul: matmul "--size=50" without DEVICE_LINE, Between("50 x 50: ", " ms"), Between(" ms, ", " GFLOP/s");
    cg: cg "--poisson=33" without ON_DEVICE, ITERATION_RATE;
    cg_of_a_file: cg "inputs/small.mtx" without ON_DEVICE, ITERATION_RATE;
    stats: stats "inputs/singles.npy" without DEVICE_LINE;
    stats_in_parts: stats "inputs/singles.npy --device=all --chunk=777" without DEVICE_LINE;
    stats_of_doubles: stats "inputs/doubles.npy" without DEVICE_LINE;
    stats_not_finite: stats "inputs/not_finite.npy" without DEVICE_LINE;
    service: service "" without Between("127.0.0.1:", "/price"), ON_DEVICE, Between("after ", " more 503s");

    partials_written: partials "write";
    partials_read: partials "read expected/partials_written.txt";

    api_buffers: api "buffers";
    api_commands: api "commands";
    api_device_functions: api "device_functions";
    api_errors: api "errors";
    api_language: api "language";
    api_reductions: api "reductions";
    api_scatter: api "scatter";

    // The generated CUDA is documented to change between releases.
    manual_cuda_1: manual "cuda_1" without Everything;
    manual_failure_1: manual "failure_1";
    manual_failure_2: manual "failure_2";
    manual_failure_3: manual "failure_3";
    manual_guide_1: manual "guide_1";
    manual_guide_2: manual "guide_2";
    manual_guide_3: manual "guide_3";
    manual_guide_4: manual "guide_4";
    manual_guide_5: manual "guide_5";
    manual_guide_6: manual "guide_6";
    manual_guide_7: manual "guide_7";
    manual_guide_8: manual "guide_8" without Between("took ", "\n");
    manual_kernel_language_1: manual "kernel_language_1";
    manual_kernel_language_2: manual "kernel_language_2";
    manual_maths_1: manual "maths_1";
    manual_philox_1: manual "philox_1";
    manual_readme_1: manual "readme_1";
    manual_reductions_1: manual "reductions_1";
    manual_reductions_2: manual "reductions_2";
    manual_reductions_3: manual "reductions_3";
}

#[test]
fn service_answers() {
    let targets = ["/price?paths=5000", "/price?strike=110&paths=777&seed=3", "/price?paths=1"];
    run!(service "--port=0 --timeout=100000").answers("service_answers", &targets);
}

#[cfg(feature = "mpi")]
#[test]
fn stats_mpi() {
    run!(stats_mpi "inputs/singles.npy").prints_with_ranks("stats_mpi", 3);
}

#[cfg(feature = "cuda")]
#[test]
fn api_native_on_the_host() {
    run!(api "native_on_the_host").prints("api_native_on_the_host", &[]);
}

#[cfg(feature = "cuda")]
#[test]
fn needs_gpu_api_native() {
    run!(api "native").succeeds();
}

#[cfg(feature = "cuda")]
#[test]
fn needs_gpu_native_cuda() {
    run!(native_cuda "").succeeds();
}

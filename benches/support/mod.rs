//! What the `host`, `cuda`, `everyday` and `algorithms` benchmarks share.
//!
//! Windrow and the peers of a case take turns, round after round. In its turn a contestant warms up, repeats the case
//! for a fixed time, and gives its median time and its last result, which is checked against an independent reference.
//! A ratio is the median over the rounds of the peer's time over Windrow's.

pub mod cases;
pub mod contest;
pub mod data;
pub mod options;
pub mod program;
pub mod reference;
pub mod report;
pub mod timing;
#[allow(dead_code, reason = "not every benchmark runs on OpenCL")]
pub mod twin;

pub type Result<T = ()> = std::result::Result<T, windrow::BoxError>;

/// Reports a failure of the whole run, and gives the exit code for whether every case ran and was right.
pub fn exit_code(all_right: Result<bool>) -> std::process::ExitCode {
    u8::from(!all_right.inspect_err(|cause| eprintln!("error: {cause}")).unwrap_or(false)).into()
}

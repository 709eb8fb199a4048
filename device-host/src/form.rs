//! Which of a kernel's forms runs a launch.

use windrow_dag::backend::Fallback;
use windrow_dag::job::Job;
use windrow_kernel::analysis::{Unmet, VERIFIES};
use windrow_kernel::host::body::HostForm;
use windrow_kernel::host::lanes::MAX_CARRIED_BYTES;
use windrow_kernel::host::simd::has_fast_forms;
use windrow_kernel::ir::Cost;

/// Fewer neighbours than this fill no vector.
const LEAST_LANES: usize = 8;

pub fn choose(job: &dyn Job) -> HostForm {
    fastest(job).unwrap_or(HostForm::Checked)
}

pub fn fastest(job: &dyn Job) -> Result<HostForm, Fallback> {
    let program = job.program();
    let form = match () {
        () if program.has_lanes && obstacle_to_lanes(job).is_none() => HostForm::Lanes,
        () if program.has_proven_host_form => HostForm::Proven,
        () => return Ok(HostForm::Checked),
    };
    let Some(condition) = &program.proof.host_condition else {
        let is_unproven = |&check: &usize| program.checks[check].is_omitted_on_host && !program.proof.removes(check);
        let check = (0..program.checks.len()).find(is_unproven);
        return Err(check.map_or(Fallback::Other("nothing is proven of the kernel"), |check| {
            Fallback::Unmet(Unmet { check: Some(check), values: None })
        }));
    };
    if Cost::of(program).is_light(job.space().count(), 0) && !*VERIFIES {
        return Err(Fallback::Other(
            "the launch is so small that its checks cost less than the test for omitting them",
        ));
    }
    if !has_fast_forms() {
        return Err(Fallback::Other("the proven one needs AVX2"));
    }
    job.unmet(condition).map_or(Ok(form), |unmet| Err(Fallback::Unmet(unmet)))
}

pub fn obstacle_to_lanes(job: &dyn Job) -> Option<&'static str> {
    let program = job.program();
    let uniformity = &program.proof.uniformity;
    let repeated = || uniformity.gathers.iter().filter(|gather| gather.is_repeated);
    let mut variables = program.variables.iter().zip(&uniformity.variables);
    if job.space().shape[2] < LEAST_LANES {
        Some("the last axis is too short")
    } else if repeated().any(|gather| gather.jumps_along(2)) && !repeated().any(|gather| gather.steps_along(2)) {
        Some("neighbouring items read far apart")
    } else if variables.any(|(variable, pace)| pace.varies != 0 && variable.ty.size() > MAX_CARRIED_BYTES) {
        Some("a variable has over 64 bytes")
    } else if cfg!(debug_assertions) && !*VERIFIES {
        // Unoptimised, they are dozens of times slower than one item after another.
        Some("this is a debug build")
    } else {
        None
    }
}

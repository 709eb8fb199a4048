//! Which of a kernel's forms runs a launch.

use windrow_dag::backend::{Fallback, Treatment};
use windrow_dag::job::Job;
use windrow_kernel::analysis::{LAST_AXIS, Unmet, VERIFIES};
use windrow_kernel::host::body::HostForm;
use windrow_kernel::host::lanes::MAX_CARRIED_BYTES;
use windrow_kernel::host::simd::has_fast_forms;
use windrow_kernel::ir::Cost;

/// Fewer neighbours than this fill no vector.
const LEAST_LANES: usize = 8;

pub fn choose(job: &dyn Job) -> HostForm {
    fastest(job).unwrap_or(HostForm::Checked)
}

fn fastest(job: &dyn Job) -> Result<HostForm, Fallback> {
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

fn obstacle_to_lanes(job: &dyn Job) -> Option<&'static str> {
    let program = job.program();
    let uniformity = &program.proof.uniformity;
    let mut variables = program.variables.iter().zip(&uniformity.variables);
    if job.space().shape[2] < LEAST_LANES {
        Some("the last axis is too short")
    } else if uniformity.gathers.iter().any(|gather| gather.is_repeated && gather.pace.jumps & LAST_AXIS != 0) {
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

pub fn treatment(job: &dyn Job) -> Treatment {
    let program = job.program();
    let form = fastest(job);
    let mapping = match (form, obstacle_to_lanes(job).filter(|_| program.has_lanes)) {
        _ if program.grouped => "a thread to a group, with each phase a loop over its items".to_owned(),
        (Ok(HostForm::Lanes), _) => "neighbouring items in lanes that share its loops".to_owned(),
        (_, Some(obstacle)) => format!("one item after another, and not in lanes since {obstacle}"),
        _ if program.has_loops => "one item after another, unless the compiler unrolls every loop".to_owned(),
        _ => "a loop over neighbouring items, which the compiler may vectorise".to_owned(),
    };
    let omits = matches!(form, Ok(HostForm::Proven | HostForm::Lanes));
    let omitted = program.checks.iter().map(|check| omits && check.is_omitted_on_host).collect();
    Treatment { mapping, omitted, fallback: form.err() }
}

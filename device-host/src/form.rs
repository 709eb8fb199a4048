//! Which of a kernel's forms runs a launch, and in what order.

use windrow_dag::backend::{Fallback, Treatment};
use windrow_dag::job::Job;
use windrow_kernel::analysis::{Unmet, VERIFIES};
use windrow_kernel::host::body::HostForm;
use windrow_kernel::host::lanes::MAX_CARRIED_BYTES;
use windrow_kernel::host::simd::has_fast_forms;
use windrow_kernel::ir::Cost;
use windrow_reduction::host::fold::BLOCK;
use windrow_reduction::placement::Geometry;

/// Fewer neighbours than this fill no vector.
const LEAST_LANES: usize = 8;
/// What fewer items read stays in cache in any order.
const LEAST_FOR_STRIPS: usize = 1 << 18;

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

/// The lines along which a transposing kernel reads neighbouring elements, if it should run down strips of them.
pub fn transposed_lines(job: &dyn Job) -> Option<Geometry> {
    let (program, space) = (job.program(), job.space());
    let is_plain = !program.grouped && !program.has_loops && program.reductions.is_empty() && space.counter.is_none();
    if !is_plain || space.count() < LEAST_FOR_STRIPS {
        return None;
    }
    let shape = space.shape;
    let gathers = &program.proof.uniformity.gathers;
    let is_transposed = |&axis: &usize| shape[axis] > 1 && gathers.iter().any(|gather| gather.transposes(axis));
    let axis = [1, 0].into_iter().find(is_transposed)?;
    let outer = shape[..axis].iter().product();
    let inner = shape[axis + 1..].iter().product();
    (inner > BLOCK).then_some(Geometry { outer, len: shape[axis], inner })
}

pub fn treatment(job: &dyn Job) -> Treatment {
    let program = job.program();
    let form = fastest(job);
    let mapping = match (form, obstacle_to_lanes(job).filter(|_| program.has_lanes)) {
        _ if program.grouped => "a thread to a group, with each phase a loop over its items".to_owned(),
        (Ok(HostForm::Lanes), _) => "neighbouring items in lanes that share its loops".to_owned(),
        (_, Some(obstacle)) => format!("one item after another, and not in lanes since {obstacle}"),
        _ if program.has_loops => "one item after another, unless the compiler unrolls every loop".to_owned(),
        _ if transposed_lines(job).is_some() => "down strips of columns, whose reads stay in cache".to_owned(),
        _ => "a loop over neighbouring items, which the compiler may vectorise".to_owned(),
    };
    let omits = matches!(form, Ok(HostForm::Proven | HostForm::Lanes));
    let omitted = program.checks.iter().map(|check| omits && check.is_omitted_on_host).collect();
    Treatment { mapping, omitted, fallback: form.err() }
}

//! Which of a kernel's forms runs a launch.

use windrow_dag::backend::{Fallback, Treatment};
use windrow_dag::job::Job;
use windrow_kernel::analysis::LAST_AXIS;
use windrow_kernel::host::body::HostForm;
use windrow_kernel::host::lanes::MAX_CARRIED_BYTES;
use windrow_kernel::host::simd::has_fast_forms;
use windrow_kernel::ir::{Cost, Program};

/// Fewer neighbours than this fill no vector.
const LEAST_LANES: usize = 8;

pub fn choose(job: &dyn Job) -> HostForm {
    try_fast(job).unwrap_or(HostForm::Checked)
}

fn try_fast(job: &dyn Job) -> Result<HostForm, Fallback> {
    let program = job.program();
    let form = match () {
        () if program.has_lanes && job.space().shape[2] >= LEAST_LANES && suits_lanes(program) => HostForm::Lanes,
        () if program.has_proven_host_form => HostForm::Proven,
        () => return Err(Fallback::Other("no index is made of ids, sizes, captures and loop counters alone")),
    };
    if Cost::of(program).is_light(job.space().count(), 0) {
        return Err(Fallback::Other("so few checks cost less than a test of the launch"));
    }
    if !has_fast_forms() {
        return Err(Fallback::Other("the faster ones need AVX2"));
    }
    let condition = program
        .proof
        .host_condition
        .as_ref()
        .ok_or(Fallback::Other("a check that the faster ones omit is not proven"))?;
    job.unmet(condition).map_or(Ok(form), |unmet| Err(Fallback::Unmet(unmet)))
}

pub fn treatment(job: &dyn Job) -> Treatment {
    let program = job.program();
    let form = try_fast(job);
    let mapping = match form {
        _ if program.grouped => "a thread to a group, with each phase a loop over its items",
        Ok(HostForm::Lanes) => "neighbouring items in lanes that share its loops",
        _ if program.has_loops => "one item after another",
        _ => "a loop over neighbouring items, which the compiler may vectorise",
    };
    let omitted = program.checks.iter().map(|check| form.is_ok() && check.is_omitted_on_host).collect();
    Treatment { mapping: mapping.to_owned(), omitted, fallback: form.err() }
}

/// Where each item walks along a row of its own, lanes would read across the rows, a cache line for each.
fn suits_lanes(program: &Program) -> bool {
    let uniformity = &program.proof.uniformity;
    let reads_across = uniformity.gathers.iter().any(|gather| gather.is_repeated && gather.pace.jumps & LAST_AXIS != 0);
    let mut variables = program.variables.iter().zip(&uniformity.variables);
    let is_bulky = variables.any(|(variable, pace)| pace.varies != 0 && variable.ty.size() > MAX_CARRIED_BYTES);
    !reads_across && !is_bulky
}

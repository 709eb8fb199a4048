//! What `explain` says of a kernel on the host.

use windrow_dag::backend::Treatment;
use windrow_dag::job::Job;
use windrow_kernel::host::body::HostForm;

use crate::form::{fastest, obstacle_to_lanes};
use crate::tiling::transposed_lines;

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

//! Which of a kernel's forms runs a launch.

use smallvec::{SmallVec, smallvec};
use windrow_dag::job::Job;
use windrow_kernel::analysis::{Unmet, covers, indexed_shape};
use windrow_kernel::extents::saturating_product;
use windrow_kernel::ir::{Expr, ExprKind, Form, ParameterKind, Program, Query, Spread, Type};
use windrow_kernel::lang::accessor::Captured;
use windrow_kernel::lang::space::Space;

use super::layout::Layout;
use crate::dialect::Dialect;

/// A proven form keeps ids and positions in an `i32`.
const NARROW_END: usize = 1 << 31;
/// With one item to a thread, a GPU runs so many at once, and folds their blocks' roots in one step.
const SHORT_ITEMS: usize = 1 << 16;

/// Why a launch runs the checked form.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// It only streams its own elements, which that form does at full speed.
    NothingToGain,
    /// The range or a buffer is empty, or has 2^31 elements or more.
    Size,
    /// Some item has no own element in a buffer.
    Uncovered,
    Unmet(Unmet),
    /// A proven form may do once what several items would each do, and a fused launch has no log.
    Prints,
}

fn proven_form(program: &Program, space: &Space) -> Option<Form> {
    let is_id = |expr: &Expr| matches!(*expr.kind, ExprKind::Query(Query::Id(_)));
    let divides = || {
        program.rank > 1
            && program
                .body
                .body
                .iter()
                .any(|outer| outer.any(&|inner| inner.expressions().any(|expr| expr.any(&is_id))))
    };
    // A launch that cannot fail needs no guard, which is much of what a single task costs.
    let sheds_guard = program.rank == 0 && !program.checks.is_empty();
    let gains = program.grouped || program.gathers || (program.fast_math && program.has_loops) || divides();
    let local = if program.grouped { space.local } else { [1; 3] };
    let form = if space.counter.is_some() { Form::Counted { is_proven: true } } else { Form::Proven { local } };
    ((gains || sheds_guard) && program.prints.is_empty()).then_some(form)
}

/// The form that keeps every check.
pub fn checked_form(space: &Space) -> Form {
    if space.counter.is_some() { Form::Counted { is_proven: false } } else { Form::Checked }
}

/// Whether a stage of a recording has a form for short ranges. Only there is a launch so cheap that a second form pays.
fn has_short_form(program: &Program, space: &Space) -> bool {
    let is_flat = program.reductions.iter().all(|reduction| reduction.spread == Spread::Whole);
    is_flat && space.counter.is_none() && Layout::new(program, Form::Checked, Dialect::Cuda).streams
}

/// The forms that launches with this local size can ask for.
pub fn forms_of(program: &Program, space: &Space, is_replayed: bool) -> SmallVec<[Form; 2]> {
    let mut forms = smallvec![checked_form(space)];
    forms.extend(proven_form(program, space));
    forms.extend((is_replayed && has_short_form(program, space)).then_some(Form::Short));
    forms
}

/// The fastest form that can run a job, if its buffers are aligned as allocations are.
pub fn form_of(job: &dyn Job) -> Form {
    try_proven(job).unwrap_or_else(|_| checked_form(job.space()))
}

/// The same, for a stage of a recording.
pub fn replayed_form_of(job: &dyn Job) -> Form {
    let is_short = job.space().count() <= SHORT_ITEMS && has_short_form(job.program(), job.space());
    match form_of(job) {
        Form::Checked if is_short => Form::Short,
        form => form,
    }
}

/// The proven form, or why the job cannot have it.
pub fn try_proven(job: &dyn Job) -> Result<Form, Obstacle> {
    let form = proven_form(job.program(), job.space()).ok_or(Obstacle::NothingToGain)?;
    check_provable(job).map(|()| form)
}

/// Whether a job meets all that proven code takes for granted.
pub fn check_provable(job: &dyn Job) -> Result<(), Obstacle> {
    let program = job.program();
    let space = job.space();
    let is_narrow = |len: usize| (1..NARROW_END).contains(&len);
    let mut fits = is_narrow(space.count()) && (0..3).all(|axis| is_narrow(space.offset[axis] + space.shape[axis]));
    let mut is_covered = true;
    let mut parameters = program.parameters.iter();
    job.captures(&mut |capture| {
        if let (Some(parameter), Captured::Access(claim)) = (parameters.next(), capture) {
            fits &= is_narrow(saturating_product(&claim.slot.shape));
            let is_own = parameter.own_indexed || parameter.kind == ParameterKind::Owned;
            // The last groups often reach past the buffers, so a group kernel checks its own elements in every form.
            is_covered &= !is_own || program.grouped || covers(parameter, space, indexed_shape(&claim));
        }
    });
    match () {
        () if !program.prints.is_empty() => Err(Obstacle::Prints),
        () if !fits => Err(Obstacle::Size),
        () if !is_covered => Err(Obstacle::Uncovered),
        () => job.unmet(&program.proof.condition).map_or(Ok(()), |unmet| Err(Obstacle::Unmet(unmet))),
    }
}

/// What a proven form takes each element of an accessor to be aligned to, so that it loads one whole.
pub fn element_alignment(view: &Type) -> usize {
    let element = view.element();
    (1 << element.size().trailing_zeros().min(4)).max(element.align())
}

//! The twins of reducers. A handle holds its reduction's position, and for one bin the checked bin too.

use super::handle::{Erased, Val};
use super::tracer::{index_constant, with};
use crate::host::reducers::OneReducer;
use crate::ir::{Check, Expr, ExprKind, Reduction, Statement, Type};
use crate::seal::{SEAL, Seal};

/// The reductions of a kernel, as its twin sees them.
pub trait TracedReducers {
    /// A tuple with one handle for each reduction.
    type Twin;

    /// Adds the reductions to the program being traced.
    fn twin(_: Seal) -> Self::Twin;
}

/// A single reduction, which can be a member of a tuple.
pub trait TracedReducer: OneReducer {
    /// Adds the reduction to the program being traced.
    fn one_twin(_: Seal) -> Val<Self::Leaves>;
}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        #[allow(clippy::unused_unit)]
        impl<$($member: TracedReducer),*> TracedReducers for ($($member,)*) {
            type Twin = ($(Val<$member::Leaves>,)*);

            fn twin(_: Seal) -> Self::Twin {
                ($($member::one_twin(SEAL),)*)
            }
        }
    )*};
}

crate::for_each_tuple!(tuples);

/// Adds a reduction to the program, and gives the handle of its reducer.
pub fn reducer<R>(reduction: Reduction) -> Val<R> {
    with(|tracer| {
        tracer.program.reductions.push(reduction);
        let position = index_constant(tracer.program.reductions.len() - 1);
        tracer.place(Expr::new(Type::Unit, ExprKind::Aggregate(vec![position])), true).typed()
    })
}

fn parts(reducer: &Expr) -> (usize, Option<Expr>) {
    let ExprKind::Aggregate(parts) = &*reducer.kind else { unreachable!("a reducer cannot be copied") };
    let ExprKind::Constant(position) = *parts[0].kind else { unreachable!("a reducer cannot be copied") };
    (position as usize, parts.get(1).cloned())
}

/// Records the check of `bins[bin]`, and gives that bin's reducer.
pub fn select_bin(bins: Erased, bin: Erased) -> Erased {
    with(|tracer| {
        let (position, _) = parts(&tracer.take(bins).expr);
        let bin = tracer.take(bin);
        let bin = tracer.pin(bin);
        tracer.check_below(Check::Bin, &bin, Expr::new(Type::INDEX, ExprKind::BinCount(position)));
        tracer.place(Expr::new(Type::Unit, ExprKind::Aggregate(vec![index_constant(position), bin])), true)
    })
}

/// Records `reducer.combine(value)`.
pub fn contribute(reducer: Erased, value: Erased) -> Val<()> {
    with(|tracer| {
        let (reduction, bin) = parts(&tracer.take(reducer).expr);
        let value = tracer.take(value).expr;
        tracer.push(Statement::Combine { reduction, bin, value });
        tracer.unit().typed()
    })
}

/// Traces functions that run once per result, and so say nothing about the weight of a work-item.
pub fn beside_kernel<T>(trace: impl FnOnce() -> T) -> T {
    let before = with(|tracer| (tracer.program.has_loops, tracer.program.operations));
    let traced = trace();
    with(|tracer| (tracer.program.has_loops, tracer.program.operations) = before);
    traced
}

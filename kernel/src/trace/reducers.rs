//! The twins of reducers. A handle holds its reduction's position, and for one bin the checked bin too.

use super::handle::{Erased, Val};
use super::tracer::{index_constant, with};
use crate::ir::{Check, Expr, ExprKind, Reduction, Statement, Type};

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

pub fn select_bin(bins: Erased, bin: Erased) -> Erased {
    with(|tracer| {
        let ((position, _), bin) = (parts(&tracer.take(bins).expr), tracer.take(bin));
        let bin = tracer.pin(bin);
        tracer.check_below(Check::Bin, &bin, Expr::new(Type::INDEX, ExprKind::BinCount(position)));
        tracer.place(Expr::new(Type::Unit, ExprKind::Aggregate(vec![index_constant(position), bin])), true)
    })
}

pub fn contribute(reducer: Erased, value: Erased) -> Val<()> {
    with(|tracer| {
        let ((reduction, bin), value) = (parts(&tracer.take(reducer).expr), tracer.take(value).expr);
        tracer.push(Statement::Combine { reduction, bin, value });
        tracer.unit().typed()
    })
}

/// Traces functions that run once per result, and so say nothing about the weight of a work-item.
pub fn beside_kernel<T>(trace: impl FnOnce() -> T) -> T {
    let before = with(|tracer| (tracer.program.has_loops, tracer.program.cost));
    let traced = trace();
    with(|tracer| (tracer.program.has_loops, tracer.program.cost) = before);
    traced
}

//! The twins of indexing, with its checks, and of asking for a size.

use super::handle::{Erased, Val};
use super::tracer::{Node, Tracer, index_constant, operation, product, row_major, with};
use crate::host::local::{Local, LocalPosition};
use crate::host::position::{OwnPosition, Position};
use crate::host::view::{AnywhereView, ChunkView, OwnedView, View};
use crate::ir::{Check, Expr, ExprKind, Operation, ParameterKind, Query, Source, Statement, Type};

pub(crate) fn extent(base: Erased, axis: usize) -> Val<usize> {
    with(|tracer| {
        let base = tracer.take(base);
        tracer.value(tracer.extents(&base.expr).swap_remove(axis), base.stable).typed()
    })
}

pub(crate) fn len(base: Erased) -> Val<usize> {
    with(|tracer| {
        let base = tracer.take(base);
        tracer.value(product(tracer.extents(&base.expr)), base.stable).typed()
    })
}

#[derive(Clone, Copy, PartialEq)]
enum IndexKind {
    Axes,
    Own,
    Linear,
}

/// The twin of `Index`. It takes the same indices as the host's views do.
#[diagnostic::on_unimplemented(message = "a kernel cannot index a `{Self}` with a `{I}`")]
pub trait Indexable<I> {
    /// An element, or a slice for a chunk.
    type Output: ?Sized;

    /// Whether the host's proven forms omit the check of an index that the macro has foreseen.
    const CAN_OMIT: bool = false;

    /// Records the bounds check, and gives the element.
    fn index(base: Erased, at: Erased) -> Erased;
}

/// Records `base[at]`, with its bounds check.
pub fn index<B: Indexable<I> + ?Sized, I>(
    base: Val<B>,
    at: Val<I>,
    is_foreseen: bool,
    source: Source,
) -> Val<B::Output> {
    index_erased(B::index, [base.erase(), at.erase()], is_foreseen && B::CAN_OMIT, source).typed()
}

fn index_erased(
    index: fn(Erased, Erased) -> Erased,
    [base, at]: [Erased; 2],
    host_omits: bool,
    source: Source,
) -> Erased {
    with(|tracer| tracer.source = source);
    with(|tracer| tracer.host_omits = host_omits);
    let element = index(base, at);
    with(|tracer| tracer.host_omits = false);
    element
}

macro_rules! indexable {
    ($([$($generics:tt)*] $ty:ty => $output:ty, $can_omit:literal, $kind:expr;)*) => {$(
        impl<$($generics)*> Indexable<I> for $ty {
            type Output = $output;
            const CAN_OMIT: bool = $can_omit;

            fn index(base: Erased, at: Erased) -> Erased {
                with(|tracer| tracer.index(base, at, $kind))
            }
        }
    )*};
}

indexable! {
    [T, I: Position<1>] [T] => T, false, IndexKind::Axes;
    [T, I: Position<1>, const N: usize] [T; N] => T, false, IndexKind::Axes;
    [T, I: OwnPosition<1>] ChunkView<T> => [T], false, IndexKind::Own;
    [T, I: OwnPosition<D>, const D: usize] OwnedView<T, D> => T, false, IndexKind::Own;
    [T, I: Position<D>, const D: usize] AnywhereView<T, D> => T, true, IndexKind::Axes;
    [T, I: Position<D>, const D: usize] View<'_, T, D> => T, true, if I::IS_OWN { IndexKind::Own } else { IndexKind::Axes };
    [T, I: LocalPosition<R>, R] Local<T, R> => T, true,
        if I::IS_OWN { IndexKind::Own } else if I::IS_LINEAR { IndexKind::Linear } else { IndexKind::Axes };
}

impl Tracer {
    fn extents(&self, base: &Expr) -> Vec<Expr> {
        let index = |kind| Expr::new(Type::INDEX, kind);
        match base.ty {
            Type::Array(_, len) => vec![index_constant(len)],
            Type::View(_, rank) => (0..rank).map(|axis| index(ExprKind::Extent(base.clone(), axis))).collect(),
            _ => (3 - self.program.rank..3).map(|axis| index(ExprKind::Query(Query::LocalRange(axis)))).collect(),
        }
    }

    fn index(&mut self, base: Erased, at: Erased, kind: IndexKind) -> Erased {
        let base = self.base(base);
        let at = self.take(at);
        let element = base.expr.ty.element().clone();
        self.program.operations += 1;
        let parameter = if let ExprKind::Parameter(position) = *base.expr.kind { Some(position) } else { None };
        let parameter_kind = parameter.map(|position| self.program.parameters[position].kind);
        let is_local = matches!(base.expr.ty, Type::Local(_));
        let is_place = base.is_place || !matches!(base.expr.ty, Type::Array(..));
        // Memory behind a view can change under a stable view, unless that is known to be a read accessor.
        let stable =
            base.stable && (!matches!(base.expr.ty, Type::View(..)) || parameter_kind == Some(ParameterKind::Read));

        if kind == IndexKind::Own && (is_local || parameter.is_some()) {
            if let Some(position) = parameter {
                self.program.parameters[position].own_indexed = true;
                self.push(Statement::CheckOwn(position));
            }
            let is_chunk = parameter_kind == Some(ParameterKind::Chunks);
            let own = Expr::new(if is_chunk { base.expr.ty.clone() } else { element }, ExprKind::Own(base.expr));
            return self.place(own, stable || is_chunk);
        }

        let base = match (&base.expr.ty, &*base.expr.kind) {
            (Type::View(..), _) if !base.stable => self.pin(base),
            (Type::Local(_), &ExprKind::Variable(variable)) => {
                self.program.variables[variable].shared = true;
                self.program.variables[variable].is_indexed |= kind != IndexKind::Linear;
                base.expr
            }
            _ => base.expr,
        };
        if kind == IndexKind::Linear {
            let operands = Vec::from_iter([&base].into_iter().chain(at.expr.operands()).cloned());
            let value = self.define("", false, operation(element, Operation::Exchange, operands));
            return self.value(value, true);
        }
        self.program.gathers |= matches!(base.ty, Type::View(..)) && !at.expr.is_constant();
        let extents = self.extents(&base);
        let axes = match (&at.expr.ty, &*at.expr.kind) {
            (Type::Array(..), ExprKind::Aggregate(parts)) => parts.clone(),
            (&Type::Array(_, rank), _) => {
                let at = self.pin(at.clone());
                (0..rank)
                    .map(|axis| Expr::new(Type::INDEX, ExprKind::Element(at.clone(), index_constant(axis))))
                    .collect()
            }
            _ => vec![at.expr.clone()],
        };
        let axes: Vec<_> = axes.into_iter().map(|expr| self.pin(Node { expr, ..at.clone() })).collect();
        for (axis, extent) in axes.iter().zip(&extents) {
            self.check_below(Check::Index, axis, extent.clone());
        }
        let position = row_major(axes.into_iter().zip(extents));
        let expr = match (&*base.kind, &*position.kind) {
            (ExprKind::Aggregate(parts), &ExprKind::Constant(k)) if (k as usize) < parts.len() => {
                parts[k as usize].clone()
            }
            _ => Expr::new(element, ExprKind::Element(base, position)),
        };
        self.part(is_place, expr, stable)
    }
}

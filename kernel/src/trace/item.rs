//! The twin of the running work-item.

use std::marker::PhantomData;
use std::sync::Arc;

use super::control::Exit;
use super::handle::Val;
use super::tracer::{Tracer, operation, product, row_major, with};
use crate::host::item::{Own, OwnGroup};
use crate::host::local::Local;
use crate::ir::{Expr, ExprKind, Operation, Query, Statement, Type};
use crate::lang::element::{Element, layout_of};
use crate::lang::range::Id;

/// Records the questions to a work-item, and the phases of its group.
#[derive(Clone, Copy)]
pub struct ItemTwin<I>(PhantomData<I>);

fn ask(query: Query) -> Expr {
    Expr::new(Type::INDEX, ExprKind::Query(query))
}

fn group_count(axis: usize) -> Expr {
    operation(Type::INDEX, Operation::Div, [ask(Query::Range(axis)), ask(Query::LocalRange(axis))])
}

fn stable<T>(expr: Expr) -> Val<T> {
    with(|tracer| tracer.value(expr, true)).typed()
}

impl<I: Id> ItemTwin<I> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    fn axes(axis: impl Fn(usize) -> Expr) -> Vec<Expr> {
        (3 - I::RANK..3).map(axis).collect()
    }

    fn per_axis<T>(axis: impl Fn(usize) -> Expr) -> Val<T> {
        stable(if I::RANK == 1 { axis(2) } else { Expr::new(layout_of::<I>(), ExprKind::Aggregate(Self::axes(axis))) })
    }

    /// The item's id.
    pub fn id(self) -> Val<I> {
        Self::per_axis(|axis| ask(Query::Id(axis)))
    }

    /// The range's extents.
    pub fn range(self) -> Val<I> {
        Self::per_axis(|axis| ask(Query::Range(axis)))
    }

    /// The range's first id.
    pub fn offset(self) -> Val<I> {
        Self::per_axis(|axis| ask(Query::Offset(axis)))
    }

    /// The row-major position in the range.
    pub fn linear(self) -> Val<usize> {
        stable(ask(Query::Linear))
    }

    /// The position in the work-group.
    pub fn local(self) -> Val<I> {
        Self::per_axis(|axis| ask(Query::Local(axis)))
    }

    /// The work-group's extents.
    pub fn local_range(self) -> Val<I> {
        Self::per_axis(|axis| ask(Query::LocalRange(axis)))
    }

    /// The number of items in the work-group.
    pub fn local_len(self) -> Val<usize> {
        stable(product(Self::axes(|axis| ask(Query::LocalRange(axis)))))
    }

    /// The row-major position in the work-group.
    pub fn local_linear(self) -> Val<usize> {
        stable(ask(Query::LocalLinear))
    }

    /// The work-group's id.
    pub fn group(self) -> Val<I> {
        Self::per_axis(|axis| ask(Query::Group(axis)))
    }

    /// The number of work-groups along each axis.
    pub fn group_range(self) -> Val<I> {
        Self::per_axis(group_count)
    }

    /// The work-group's row-major position.
    pub fn group_linear(self) -> Val<usize> {
        stable(row_major(Self::axes(|axis| ask(Query::Group(axis))).into_iter().zip(Self::axes(group_count))))
    }

    /// The index that opens the item's own element.
    pub fn own(self) -> Val<Own<I>> {
        self.id().erase().typed()
    }

    /// The index that opens the group's own element.
    pub fn own_group(self) -> Val<OwnGroup<I>> {
        self.group().erase().typed()
    }

    /// Opens the body of a phase, and gives its item and its way out.
    pub fn begin_phase<T>(self) -> (Self, Exit<T>) {
        with(Tracer::open_block);
        (self, Exit::new())
    }

    /// Closes the body, and gives the items' values as local memory.
    pub fn end_phase<T: Element>(self, _: Exit<T>) -> Val<Local<T, I>> {
        with(|tracer| {
            let body = tracer.close_block();
            let result = tracer.variable("", Type::Local(Arc::new(layout_of::<T>())), false);
            tracer.push(Statement::Phase { result, body });
            tracer.value(tracer.variable_expr(result), true).typed()
        })
    }
}

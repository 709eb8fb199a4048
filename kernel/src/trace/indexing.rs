//! The twins of indexing, with its checks, and of asking for a size.

use super::handle::{Erased, Val};
use super::tracer::{Node, Tracer, index_constant, operation, product, row_major, with};
use crate::host::atomic::AtomicCell;
use crate::host::local::{Local, LocalPosition};
use crate::host::position::{OwnPosition, Position};
use crate::host::tile::AtomicTile;
use crate::host::view::{AnywhereView, ChunkView, OwnedView, View};
use crate::ir::{Check, Expr, ExprKind, Operation, Origin, ParameterKind, Query, Statement, Type};
use crate::lang::atomic::Word;
use crate::lang::steps::{Span, SpanFrom};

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

/// The twin of `IndexMut`. Only the host's form refuses to change what a read accessor holds.
#[diagnostic::on_unimplemented(message = "a kernel cannot change what a `{Self}` has at a `{I}`")]
pub trait IndexableMut<I>: Indexable<I> {
    /// Records the bounds check, and gives the element.
    fn index_mut(base: Erased, at: Erased) -> Erased {
        Self::index(base, at)
    }
}

/// Records `base[at]`, with its bounds check.
pub fn index<B: Indexable<I> + ?Sized, I>(
    base: Val<B>,
    at: Val<I>,
    is_foreseen: bool,
    origin: &Origin,
) -> Val<B::Output> {
    index_erased(B::index, [base.erase(), at.erase()], is_foreseen && B::CAN_OMIT, origin).typed()
}

/// The same for a place that is assigned or borrowed mutably.
pub fn index_mut<B: IndexableMut<I> + ?Sized, I>(
    base: Val<B>,
    at: Val<I>,
    is_foreseen: bool,
    origin: &Origin,
) -> Val<B::Output> {
    index_erased(B::index_mut, [base.erase(), at.erase()], is_foreseen && B::CAN_OMIT, origin).typed()
}

/// Records a call of the twin of a user's `index` or `index_mut`, and gives the place that it returns.
pub fn overloaded_index<Base, I, R>(
    [base, at]: [Erased; 2],
    is_mutable: bool,
    twin: impl FnOnce((Val<Base>, Val<I>)) -> Val<R>,
) -> Erased {
    let base = with(|tracer| tracer.borrow(base, false, is_mutable));
    let reference = twin((base.typed(), at.typed()));
    with(|tracer| tracer.deref(reference.erase()))
}

fn index_erased(
    index: fn(Erased, Erased) -> Erased,
    [base, at]: [Erased; 2],
    host_omits: bool,
    origin: &Origin,
) -> Erased {
    with(|tracer| tracer.locate(origin));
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

        impl<$($generics)*> IndexableMut<I> for $ty {}
    )*};
}

indexable! {
    [T, I: Position<1>] [T] => T, false, IndexKind::Axes;
    [T, I: Position<1>, const N: usize] [T; N] => T, false, IndexKind::Axes;
    [T, I: OwnPosition<1>] ChunkView<T> => [T], false, IndexKind::Own;
    [T, I: OwnPosition<D>, const D: usize] OwnedView<T, D> => T, false, IndexKind::Own;
    [T, I: Position<D>, const D: usize] AnywhereView<T, D> => T, true, IndexKind::Axes;
    [T, I: Position<D>, const D: usize] View<'_, T, D> => T, true, if I::IS_OWN { IndexKind::Own } else { IndexKind::Axes };
    [T: Word, I: Position<D>, const D: usize] AtomicTile<T, D> => AtomicCell<T>, true, IndexKind::Axes;
    [T, I: LocalPosition<R>, R] Local<T, R> => T, true,
        if I::IS_OWN { IndexKind::Own } else if I::IS_LINEAR { IndexKind::Linear } else { IndexKind::Axes };
}

macro_rules! sliceable {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        sliceable!([$($generics)*] $ty, Span);
        sliceable!([$($generics)*] $ty, SpanFrom);
    )*};
    ([$($generics:tt)*] $ty:ty, $span:ident) => {
        impl<$($generics)*> Indexable<$span> for $ty {
            type Output = [T];

            fn index(base: Erased, span: Erased) -> Erased {
                with(|tracer| tracer.slice(base, span, false))
            }
        }

        impl<$($generics)*> IndexableMut<$span> for $ty {
            fn index_mut(base: Erased, span: Erased) -> Erased {
                with(|tracer| tracer.slice(base, span, true))
            }
        }
    };
}

sliceable! {
    [T] [T];
    [T, const N: usize] [T; N];
    [T] View<'_, T>;
}

fn is_zero(index: &Expr) -> bool {
    matches!(*index.kind, ExprKind::Constant(0))
}

/// `a + b` or `a - b`, for positions in a slice.
fn shifted(a: &Expr, by: Operation, b: &Expr) -> Expr {
    match (&*a.kind, &*b.kind, by) {
        _ if is_zero(b) => a.clone(),
        (ExprKind::Constant(0), _, Operation::Add) => b.clone(),
        (&ExprKind::Constant(a), &ExprKind::Constant(b), Operation::Sub) => index_constant(a.wrapping_sub(b) as usize),
        _ => operation(Type::INDEX, by, [a.clone(), b.clone()]),
    }
}

impl Tracer {
    /// Records the checks of `base[span]`, and gives that slice.
    fn slice(&mut self, base: Erased, span: Erased, is_mutable: bool) -> Erased {
        let span = self.take(span).expr;
        let span = self.alias("", span);
        let Type::Record(record) = &span.ty else { unreachable!("a span is a struct") };
        let bound = |k: usize| match &*span.kind {
            ExprKind::Aggregate(bounds) => bounds[k].clone(),
            _ => Expr::new(Type::INDEX, ExprKind::Field(span.clone(), k)),
        };
        let whole = self.whole_slice(base, is_mutable);
        let len = self.extents(&whole).swap_remove(0);
        let start = bound(0);
        let has_end = record.fields.len() > 1;
        if !has_end && is_zero(&start) {
            return self.place(whole, true);
        }
        let end = if has_end { bound(1) } else { len.clone() };
        if has_end {
            self.check(Check::Index, Operation::Gt, [end.clone(), len]);
        }
        if !is_zero(&start) {
            self.check(Check::Index, Operation::Gt, [start.clone(), end.clone()]);
        }
        let len = shifted(&end, Operation::Sub, &start);
        self.subslice(whole, start, len)
    }

    /// Part of a slice, which is known to lie within it.
    pub(crate) fn subslice(&mut self, whole: Expr, start: Expr, len: Expr) -> Erased {
        let (root, start) = match &*whole.kind {
            ExprKind::Operation(Operation::Slice, outer) => {
                (outer[0].clone(), shifted(&outer[1], Operation::Add, &start))
            }
            _ => (whole.clone(), start),
        };
        let [start, len] = [start, len].map(|bound| self.alias("", bound));
        self.place(operation(whole.ty, Operation::Slice, [root, start, len]), true)
    }

    /// The element at a position that is known to exist. That of a slice is one of what it was cut from.
    pub(crate) fn element(&mut self, base: Erased, position: Expr) -> Erased {
        let mut base = self.base(base);
        if matches!(base.expr.ty, Type::View(..)) && !base.stable {
            base.expr = self.pin(base.clone());
        }
        let (whole, position) = match &*base.expr.kind {
            ExprKind::Operation(Operation::Slice, parts) => {
                let whole = if let ExprKind::AddressOf(array) = &*parts[0].kind { array } else { &parts[0] };
                (whole.clone(), shifted(&parts[1], Operation::Add, &position))
            }
            _ => (base.expr.clone(), position),
        };
        self.program.gathers |= matches!(whole.ty, Type::View(..)) && !is_constant_position(&position);
        let expr = match (&*whole.kind, &*position.kind) {
            (ExprKind::Aggregate(parts), &ExprKind::Constant(k)) if (k as usize) < parts.len() => {
                parts[k as usize].clone()
            }
            _ => Expr::new(whole.ty.element().clone(), ExprKind::Element(whole, position)),
        };
        match base.expr.ty {
            Type::Array(..) => self.part(base.is_place, expr, base.stable),
            // Memory behind a view can change, even if the view cannot.
            Type::View(..) => self.place(expr.clone(), self.never_changes(&expr)),
            _ => self.place(expr, base.stable),
        }
    }

    pub(crate) fn extents(&self, base: &Expr) -> Vec<Expr> {
        if let ExprKind::Operation(Operation::Slice, parts) = &*base.kind {
            return vec![parts[2].clone()];
        }
        if let ExprKind::Tile(tile) = *base.kind {
            return self.program.tiles[tile].extents.iter().copied().map(index_constant).collect();
        }
        let index = |kind| Expr::new(Type::INDEX, kind);
        match base.ty {
            Type::Array(_, len) => vec![index_constant(len)],
            Type::View(_, rank) => (0..rank).map(|axis| index(ExprKind::Extent(base.clone(), axis))).collect(),
            _ => (3 - self.program.rank..3).map(|axis| index(ExprKind::Query(Query::LocalRange(axis)))).collect(),
        }
    }

    fn index(&mut self, base: Erased, at: Erased, kind: IndexKind) -> Erased {
        let mut base = self.base(base);
        let at = self.take(at);
        self.program.operations += 1;
        match (&base.expr.ty, &*base.expr.kind) {
            (Type::Local(_), _) if kind == IndexKind::Own => return self.own(base),
            (Type::View(..), _) if kind == IndexKind::Own && base.is_capture => return self.own(base),
            (Type::View(..), _) if !base.stable => base = Node { expr: self.pin(base.clone()), stable: true, ..base },
            (Type::Local(_), &ExprKind::Variable(variable)) => {
                self.program.variables[variable].shared = true;
                self.program.variables[variable].is_indexed |= kind != IndexKind::Linear;
            }
            _ => {}
        }
        if kind == IndexKind::Linear {
            let operands = Vec::from_iter([&base.expr].into_iter().chain(at.expr.operands()).cloned());
            let value = operation(base.expr.ty.element().clone(), Operation::Exchange, operands);
            let value = self.define("", false, value);
            return self.value(value, true);
        }
        let extents = self.extents(&base.expr);
        let axes = self.axes(at);
        for (axis, extent) in axes.iter().zip(&extents) {
            self.check_below(Check::Index, axis, extent.clone());
        }
        let base = self.part(base.is_place, base.expr, base.stable);
        self.element(base, row_major(axes.into_iter().zip(extents)))
    }

    /// The running item's own element of a capture or of local memory.
    fn own(&mut self, base: Node) -> Erased {
        let mut ty = base.expr.ty.element().clone();
        let mut stable = base.stable;
        if let ExprKind::Parameter(position) = *base.expr.kind {
            self.program.parameters[position].own_indexed = true;
            self.program.own_checks.push(self.origin);
            self.push(Statement::CheckOwn { parameter: position, check: self.program.own_checks.len() - 1 });
            match self.program.parameters[position].kind {
                ParameterKind::Chunks => ty = base.expr.ty.clone(),
                kind => stable = kind == ParameterKind::Read,
            }
        }
        self.place(Expr::new(ty, ExprKind::Own(base.expr)), stable)
    }

    /// An index along each axis, as expressions that can be used more than once.
    fn axes(&mut self, at: Node) -> Vec<Expr> {
        let axes = match (&at.expr.ty, &*at.expr.kind) {
            (Type::Array(..), ExprKind::Aggregate(parts)) => parts.clone(),
            (&Type::Array(_, rank), _) => {
                let at = self.pin(at.clone());
                let along = |axis| Expr::new(Type::INDEX, ExprKind::Element(at.clone(), index_constant(axis)));
                (0..rank).map(along).collect()
            }
            _ => vec![at.expr.clone()],
        };
        axes.into_iter().map(|expr| self.pin(Node { expr, ..at.clone() })).collect()
    }
}

/// Whether it is the same for every item, since it is made of constants and extents.
fn is_constant_position(position: &Expr) -> bool {
    match &*position.kind {
        ExprKind::Operation(_, operands) => operands.iter().all(is_constant_position),
        kind => matches!(kind, ExprKind::Constant(_) | ExprKind::Extent(..)),
    }
}

//! The twins of making tiles. The group's items fill one together, in a phase, each taking every so many elements.

use std::sync::Arc;

use windrow_macros::device;

use crate::host::tile::{AtomicTile, Tile};
use crate::host::view::View;
use crate::ir::{self, Expr, ExprKind, Operation, Statement, Type};
use crate::lang::atomic::AtomicElement;
use crate::lang::element::{Element, layout_of};
use crate::lang::range::{Id, Shape};
use crate::trace::constants::constant;
use crate::trace::handle::{Erased, Val};
use crate::trace::item::ItemTwin;
use crate::trace::places::discard;
use crate::trace::tracer::{index_constant, operation, with};

/// Gives the element at a position.
type Filler<'a, S, T> = &'a dyn Fn((Val<S>,)) -> Val<T>;

/// Records `g.tile(extents, element)`. The extents are a constant.
pub fn tile<T: Element, S: Shape<D> + Element, const D: usize>(
    group: ItemTwin<impl Id>,
    extents: Val<S>,
    element: Filler<'_, S, T>,
) -> Val<Tile<T, D>> {
    let (view, count) = declare(layout_of::<T>(), extents.erase());
    let store = |(position,): (Val<usize>,)| {
        let position = with(|tracer| {
            let position = tracer.take(position.erase());
            tracer.pin(position)
        });
        let value = element((id_at(&view, &position, layout_of::<S>()).typed(),));
        with(|tracer| {
            let place = Expr::new(layout_of::<T>(), ExprKind::Element(view.clone(), position));
            let value = tracer.take(value.erase()).expr;
            tracer.effect(Statement::Assign(place, value));
            tracer.unit().typed()
        })
    };
    let (item, exit) = group.begin_phase::<()>();
    discard(in_strides::trace((), (item.local_linear(), item.local_len(), constant(count), &store)));
    group.end_phase(exit);
    with(|tracer| tracer.value(view, true)).typed()
}

/// Records `g.atomic_tile(extents, element)`.
pub fn atomic_tile<T: AtomicElement, S: Shape<D> + Element, const D: usize>(
    group: ItemTwin<impl Id>,
    extents: Val<S>,
    element: Filler<'_, S, T>,
) -> Val<AtomicTile<T, D>> {
    tile::<T, S, D>(group, extents, element).erase().typed()
}

/// Records nothing: in the IR, a tile is a view already.
pub fn lend<'a, T, const D: usize>(tile: Val<&'a Tile<T, D>>) -> Val<View<'a, T, D>> {
    tile.erase().typed()
}

#[device]
#[allow(dead_code, reason = "only its twin is called")]
fn in_strides(first: usize, stride: usize, end: usize, visit: impl Fn(usize)) {
    let mut next = first;
    while next < end {
        let position = next;
        next += stride;
        visit(position);
    }
}

/// Adds a tile to the program, and gives its view and the number of its elements.
fn declare(element: Type, extents: Erased) -> (Expr, usize) {
    with(|tracer| {
        let mut tile = ir::Tile { element, extents: Vec::new() };
        tracer.take(extents).expr.visit(&mut |part| {
            if let ExprKind::Constant(extent) = *part.kind {
                tile.extents.push(extent as usize);
            }
        });
        let ty = Type::View(Arc::new(tile.element.clone()), tile.extents.len());
        let count = tile.count();
        tracer.program.tiles.push(tile);
        (Expr::new(ty, ExprKind::Tile(tracer.program.tiles.len() - 1)), count)
    })
}

/// The id, of this type, of the element at a row-major position.
fn id_at(view: &Expr, position: &Expr, ty: Type) -> Erased {
    let ExprKind::Tile(tile) = *view.kind else { unreachable!("it was just declared") };
    with(|tracer| {
        let by = |kind, value, extent: usize| operation(Type::INDEX, kind, [value, index_constant(extent.max(1))]);
        let mut outer = position.clone();
        let mut axes = Vec::new();
        for &extent in tracer.program.tiles[tile].extents[1..].iter().rev() {
            axes.insert(0, by(Operation::Rem, outer.clone(), extent));
            outer = by(Operation::Div, outer, extent);
        }
        axes.insert(0, outer);
        let id = if ty == Type::INDEX { axes.remove(0) } else { Expr::new(ty, ExprKind::Aggregate(axes)) };
        tracer.value(id, true)
    })
}

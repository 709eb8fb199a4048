//! Phases and local memory.

use windrow_kernel::ir::{Expr, ExprKind, Operation, ParameterKind, Statement, Type};

use super::generator::{Exit, Generator};
use crate::dialect::Dialect;
use crate::plan::layout::is_empty;

/// The largest value that local memory keeps in planes.
const PLANAR_BYTES: usize = 32;

fn has(body: &[Statement], test: impl Fn(&Statement) -> bool) -> bool {
    body.iter().any(|statement| statement.any(&test))
}

fn is_in_tile(place: &Expr) -> bool {
    matches!(&*place.kind, ExprKind::Element(view, _) if matches!(*view.kind, ExprKind::Tile(_)))
}

fn is_atomic_on_tile(value: &Expr) -> bool {
    matches!(&*value.kind, ExprKind::Operation(Operation::Atomic(_), operands) if operands[0].any(&is_in_tile))
}

impl Generator<'_> {
    /// The most aligned first, so that no padding is needed for any group size.
    pub fn local_memory(&mut self) {
        let variables = &self.program.variables;
        let mut shared =
            Vec::from_iter((0..variables.len()).filter(|&k| variables[k].shared && !is_empty(&variables[k].ty)));
        shared.sort_by_key(|&k| std::cmp::Reverse(variables[k].ty.element().align()));
        let known_len = self.group_shape.map(|shape| shape.iter().product::<usize>());
        let len = known_len.map_or("it.launch.group_len".to_owned(), |len| len.to_string());
        let mut bytes_before = 0;
        for k in shared {
            let ty = self.types.name(&variables[k].ty);
            let name = self.variable(k);
            let start = format!("(dynamic_memory + {bytes_before} * {len})");
            self.line(match self.dialect {
                Dialect::Cuda if known_len.is_some() && self.is_planar(k) => {
                    format!("const Planes<{ty}, {len}> {name}shared{{(Planes<{ty}, {len}>::Part *){start}}};")
                }
                Dialect::Cuda => format!("{ty} *{name}shared = ({ty} *){start};"),
                Dialect::OpenCl => {
                    let start = format!("context->room + {} + {bytes_before} * {len}", self.program.tile_bytes());
                    format!("__local {ty} *const {name}shared = (__local {ty} *)({start});")
                }
            });
            bytes_before += variables[k].ty.element().size();
        }
    }

    pub fn tiles(&mut self) {
        let mut end = 0_usize;
        for (k, tile) in self.program.tiles.iter().enumerate() {
            let ty = self.types.name(&tile.element);
            let bytes = (tile.count() * tile.element.size()).max(1);
            let align = tile.element.align().max(16);
            let extents = Vec::from_iter(tile.extents.iter().map(usize::to_string)).join(", ");
            if self.dialect == Dialect::Cuda {
                self.line(format!("__shared__ __align__({align}) char room{k}[{bytes}];"));
                self.line(format!(
                    "const View<{ty}, {}> tile{k}{{({ty} *)room{k}, {{{extents}}}}};",
                    tile.extents.len()
                ));
            } else {
                let start = end.next_multiple_of(align);
                self.line(format!("__local {ty} *const room{k} = (__local {ty} *)(context->room + {start});"));
                self.line(format!("const View tile{k} = {{local_ref(room{k}), {{{extents}}}}};"));
                end = start + bytes;
            }
        }
    }

    /// A value in planes has no address.
    fn is_planar(&self, variable: usize) -> bool {
        let ty = self.program.variables[variable].ty.element();
        let mut is_borrowed = false;
        for statement in &self.program.body.body {
            statement.visit_expressions(&mut |expr| {
                is_borrowed |= matches!(&*expr.kind, ExprKind::AddressOf(place) if place.holder() == Some(variable));
            });
        }
        matches!(ty, Type::Record(_)) && ty.align() >= 4 && ty.size() <= PLANAR_BYTES && !is_borrowed
    }

    /// Follows each store to a variable.
    pub(super) fn share(&mut self, variable: usize) {
        if self.program.variables[variable].is_indexed {
            let name = self.variable(variable);
            let sharing = match self.dialect {
                Dialect::Cuda => format!("share(it, {name}shared, {name})"),
                Dialect::OpenCl => self.sharing(variable),
            };
            self.line(sharing + ";");
        }
    }

    pub(super) fn exchange(&mut self, operands: &[Expr]) -> String {
        let [local, position, is_near] = [0, 1, 2].map(|k| self.whole(&operands[k]));
        if self.dialect == Dialect::Cuda {
            return format!("exchange(it, {local}shared, {local}, {position}, {is_near})");
        }
        let variable = operands[0].as_variable().expect("local memory is a variable");
        let value = self.read_planes(variable, &position).unwrap_or_else(|| format!("{local}shared[{position}]"));
        format!("({}, {value})", self.sharing(variable))
    }

    /// In OpenCL, what makes each item's value of local memory visible to the group.
    fn sharing(&mut self, variable: usize) -> String {
        let name = self.variable(variable);
        let store = match self.in_planes(variable) {
            Some((ty, len)) => format!("{ty}to_planes({name}shared, {len}, item->member, {name})"),
            None => format!("{name}shared[item->member] = {name}"),
        };
        format!("sync_local(), {store}, sync_local()")
    }

    /// In OpenCL, an element of local memory, if that is in planes.
    pub(super) fn read_planes(&mut self, variable: usize, position: &str) -> Option<String> {
        let (ty, len) = self.in_planes(variable)?;
        Some(format!("{ty}from_planes({}shared, {len}, {position})", self.variable(variable)))
    }

    /// The type of its elements, and their number.
    fn in_planes(&mut self, variable: usize) -> Option<(String, usize)> {
        let len = self.group_shape.filter(|_| self.is_planar(variable))?.iter().product();
        Some((self.types.planar(self.program.variables[variable].ty.element()), len))
    }

    pub(super) fn phase(&mut self, result: usize, mut body: &[Statement]) {
        // The threads that stand for no item take part too.
        if let [first @ Statement::Let(_, Some(value)), rest @ ..] = body
            && matches!(*value.kind, ExprKind::Operation(Operation::Exchange, _))
        {
            self.statement(first);
            body = rest;
        }
        let ty = &self.program.variables[result].ty;
        let name = self.variable(result);
        let result_name = self.result_name(ty);
        let target = if is_empty(ty) { String::new() } else { format!("{name} = ") };
        if !is_empty(ty) {
            self.line(format!("{result_name} {name} = {};", self.dialect.blank(&result_name)));
        }
        let fills_tile = has(body, |statement| matches!(statement, Statement::Assign(place, _) if is_in_tile(place)));
        if fills_tile && self.scopes.iter().any(|scope| scope.repeats) {
            // Some may still read what the turn before has left there.
            self.line(self.dialect.barrier());
        }
        let prints = !self.program.prints.is_empty();
        let is_silent = self.dialect.status("is_silent");
        if prints {
            self.line(format!("{is_silent} = false;"));
        }
        if self.dialect == Dialect::Cuda {
            self.line(format!("if (it.active) {target}[&]() -> {result_name} {{"));
            self.body(body, ty);
            self.line("}();");
        } else {
            self.line("{");
            self.block_with_exit(body, Exit::Phase(result));
            self.line(format!("}} phase{result}:;"));
        }
        if prints {
            self.line(format!("{is_silent} = {} != 0;", self.dialect.pick("threadIdx.x", "THREAD")));
        }
        // Local memory has barriers of its own. Items can also meet in a tile, or in a scatter or an atomic accessor.
        let checks_own = has(body, |statement| matches!(statement, Statement::CheckOwn { .. }));
        let updates_tile = has(body, |statement| statement.expressions().any(is_atomic_on_tile));
        let may_meet = self.program.parameters.iter().any(|parameter| parameter.kind == ParameterKind::Anywhere);
        if checks_own || self.layout.can_fail(self.program, body) {
            let any_failed = self.dialect.pick("__syncthreads_or(it.failed)", "any_in_group(context, status->failed)");
            self.line(format!("if ({any_failed}) return;"));
        } else if may_meet || fills_tile || updates_tile {
            self.line(self.dialect.barrier());
        }
        if !is_empty(ty) {
            self.share(result);
        }
    }
}

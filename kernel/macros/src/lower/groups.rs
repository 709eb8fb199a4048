//! What only a work-group has: phases, tiles and sub-groups.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Pat, Result};

use super::{Binding, Lowering, into_block, refuse};
use crate::desugar::unwrapped;
use crate::group;
use crate::tree::{Kind, Node, Origin, Statement, hidden};

/// A device trait's method of the same name, on the group's id, takes no closure.
fn ends_in_closure(call: &ExprMethodCall) -> bool {
    matches!(call.args.last().map(unwrapped), Some(Expr::Closure(_)))
}

pub fn is_tile(call: &ExprMethodCall) -> bool {
    (call.method == "tile" || call.method == "atomic_tile") && call.args.len() == 2 && ends_in_closure(call)
}

impl Lowering {
    fn is_group(&mut self, receiver: &Expr) -> bool {
        matches!(self.binding(receiver), Some(Binding::Id { is_group: true, .. }))
    }

    /// `None` unless the value is `g.tile(..)` or `g.atomic_tile(..)`.
    pub(super) fn declare_tile(&mut self, pattern: &Pat, value: &Expr) -> Option<Result<Vec<Statement>>> {
        let Expr::MethodCall(call) = unwrapped(value) else { return None };
        (is_tile(call) && self.is_group(&call.receiver)).then(|| self.tile(pattern, call))
    }

    fn tile(&mut self, pattern: &Pat, call: &ExprMethodCall) -> Result<Vec<Statement>> {
        if !self.group_scope {
            return refuse(call, "the whole group fills a tile together: make it before this `each`");
        }
        if matches!(pattern, Pat::Ident(name) if name.mutability.is_some()) {
            return refuse(pattern, "a tile is filled once: drop `mut`, and make another for new values");
        }
        let span = call.span();
        let extents = &call.args[0];
        let mut statements = Vec::new();
        let mut operands = vec![Node { span: extents.span(), kind: Kind::Constant(quote!(const { #extents })) }];
        operands.extend(self.arguments([&call.args[1]], Some(1), &mut statements)?);
        if call.method == "atomic_tile" {
            let declared =
                self.bind(pattern, None, Some(Node { span, kind: Kind::Operator("atomic_tile", operands) }))?;
            self.atomic_tiles.extend(declared.iter().filter_map(Statement::declared).map(Origin::Local));
            statements.extend(declared);
            return Ok(statements);
        }
        // The user's name is a view of a hidden one, so that it cannot outlive this turn of a loop, which the next refills.
        let room = self.fresh.name("room", span);
        let filled = Node { span, kind: Kind::Operator("tile", operands) };
        statements.extend(self.bind(&syn::parse_quote!(#room), None, Some(filled))?);
        let view = Node { span, kind: Kind::Operator("lend", vec![self.operand(&syn::parse_quote!(&#room))?]) };
        statements.extend(self.bind(pattern, None, Some(view))?);
        Ok(statements)
    }

    /// `None` unless the call is on `g.sub_groups()`.
    pub(super) fn sub_group_algorithm(&mut self, call: &ExprMethodCall) -> Option<Result<Expr>> {
        let Expr::MethodCall(inner) = unwrapped(&call.receiver) else { return None };
        let is_of_sub_groups = inner.method == "sub_groups" && inner.args.is_empty() && ends_in_closure(call);
        (is_of_sub_groups && self.is_group(&inner.receiver)).then(|| group::sub_group_algorithm(&inner.receiver, call))
    }

    pub(super) fn phase(&mut self, call: &syn::ExprMethodCall) -> Result<Node> {
        if !self.group_scope {
            return refuse(call, "the whole group enters a phase together: end this `each` before starting another");
        }
        let closure = match Vec::from_iter(call.args.iter().map(unwrapped))[..] {
            [Expr::Closure(closure)] if closure.inputs.len() == 1 => closure,
            _ => return refuse(call, "write `g.each(|i| ..)`"),
        };
        let item = hidden("phase_item", call.span());
        let span = call.span();
        let names = self.names.len();
        let labels = std::mem::take(&mut self.labels);
        let exit = self.exit.take();
        self.group_scope = false;
        self.group_names = names;
        let prelude = self.declare_id(&closure.inputs[0], &item, false)?;
        let body = into_block(prelude, self.expression(&closure.body)?);
        self.names.truncate(names);
        self.labels = labels;
        self.exit = exit;
        self.group_scope = true;
        self.group_names = 0;
        Ok(Node { span, kind: Kind::Phase { item, body: Box::new(body) } })
    }
}

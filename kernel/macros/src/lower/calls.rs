//! Calls of functions and methods, questions to the work-item, and phases.

use syn::spanned::Spanned;
use syn::{Expr, Ident, Result};

use super::{Binding, Lowering, NO_ENUMS, into_block, query, refuse};
use crate::desugar::unwrapped;
use crate::tree::{Kind, Node, hidden, is_capitalised, spelling};
use crate::{builtin, group};

/// The operator that desugared code asks for by calling this name.
fn desugaring_operator(name: &Ident) -> Option<&'static str> {
    let text = spelling(name);
    let wanted = text.strip_prefix("__windrow_")?;
    ["array_len", "element", "linear", "within"].into_iter().find(|&operator| operator == wanted)
}

impl Lowering {
    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<Kind> {
        let (Expr::Path(function), None) = (unwrapped(&call.func), self.binding(&call.func)) else {
            return refuse(&call.func, "a kernel calls functions by name: use a `#[device] fn`");
        };
        let Some(name) = function.path.segments.last().map(|segment| &segment.ident) else { unreachable!() };
        let arguments = self.operands(&call.args)?;
        if let Some(operator) = desugaring_operator(name) {
            return Ok(Kind::Operator(operator, arguments));
        }
        if matches!(spelling(name).as_str(), "Some" | "Ok" | "Err") {
            return refuse(call, NO_ENUMS);
        }
        if is_capitalised(name) {
            let fields = arguments.into_iter().enumerate().map(|(position, value)| (position.into(), value)).collect();
            return Ok(Kind::Struct { path: function.path.clone(), fields, base: None });
        }
        let path = function.path.segments.iter().map(|segment| spelling(&segment.ident)).collect::<Vec<_>>().join("::");
        if function.qself.is_none() && self.function.as_ref() == Some(&path) {
            return refuse(call, "a device function cannot call itself: write a loop");
        }
        if builtin::is_associated(function) && function.qself.is_none() {
            self.note_method(name);
        }
        Ok(Kind::Call(function.clone(), arguments))
    }

    fn note_method(&mut self, name: &Ident) {
        let is_noted = self.methods.iter().any(|noted| spelling(noted) == spelling(name));
        if !builtin::is_builtin(name) && !is_noted {
            self.methods.push(name.clone());
        }
    }

    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Node> {
        let name = spelling(&call.method);
        let span = call.span();
        match (self.binding(&call.receiver), name.as_str()) {
            (Some(Binding::Id { is_group: true, .. }), "each") => return self.phase(call),
            (Some(Binding::Id { .. }), "each") => {
                return refuse(
                    call,
                    "only a work-group has phases: write `group_kernel!(|g| ..)`, and call `g.each(..)`",
                );
            }
            (Some(Binding::Id { item, is_group: true }), "range" | "linear") if call.args.is_empty() => {
                return Ok(query(&item, &format!("group_{name}"), span));
            }
            (Some(Binding::Id { item, .. }), "local_range" | "local_len")
            | (
                Some(Binding::Id { item, is_group: false }),
                "range" | "linear" | "offset" | "local" | "local_linear" | "group" | "group_range" | "group_linear",
            ) if call.args.is_empty() => return Ok(query(&item, &name, span)),
            (Some(Binding::Id { is_group: true, .. }), _) => {
                if let Some(expanded) = group::algorithm(call) {
                    return self.expression(&expanded?);
                }
            }
            // Asking for a size must not count as a second use of an accessor that a phase writes.
            (None, "len" | "is_empty" | "shape")
                if self.group_scope && call.args.is_empty() && matches!(unwrapped(&call.receiver), Expr::Path(_)) =>
            {
                return Ok(self.capture(&call.clone().into(), false));
            }
            _ => {}
        }
        let is_self = matches!(unwrapped(&call.receiver), Expr::Path(receiver) if receiver.path.is_ident("self"));
        if is_self && self.function == Some(format!("Self::{name}")) {
            return refuse(call, "a device function cannot call itself: write a loop");
        }
        self.note_method(&call.method);
        let receiver = self.boxed(&call.receiver)?;
        let arguments = self.operands(&call.args)?;
        let kind = Kind::Method { receiver, name: call.method.clone(), generics: call.turbofish.clone(), arguments };
        Ok(Node { span, kind })
    }

    fn phase(&mut self, call: &syn::ExprMethodCall) -> Result<Node> {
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
        self.group_scope = false;
        self.group_names = names;
        let prelude = self.declare_id(&closure.inputs[0], &item, false)?;
        let body = into_block(prelude, self.expression(&closure.body)?);
        self.names.truncate(names);
        self.labels = labels;
        self.group_scope = true;
        self.group_names = 0;
        Ok(Node { span, kind: Kind::Phase { item, body: Box::new(body) } })
    }
}

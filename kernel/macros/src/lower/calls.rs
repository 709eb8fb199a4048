//! Calls of functions and methods, and questions to the work-item.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, Result};

use super::{Binding, Lowering, groups, into_block, query, refuse};
use crate::desugar::loops::FEW;
use crate::desugar::{self, unwrapped};
use crate::tree::{Kind, Node, Statement, generated, is_capitalised, private, spelling};
use crate::{builtin, group};

/// The operator that desugared code asks for by calling this name.
fn desugaring_operator(name: &Ident) -> Option<&'static str> {
    let text = spelling(name);
    let wanted = text.strip_prefix("__windrow_")?;
    let operators = ["count", "item", "linear", "option_like", "plain", "slice_len", "term", "tie", "token", "within"];
    operators.into_iter().find(|&operator| operator == wanted)
}

fn spelled(path: &ExprPath) -> String {
    Vec::from_iter(path.path.segments.iter().map(|segment| spelling(&segment.ident))).join("::")
}

/// The function of the standard library that a path names, if kernels have it.
fn standard_function(path: &ExprPath) -> Option<&'static str> {
    let text = spelled(path);
    let within = text.strip_prefix("std::").or_else(|| text.strip_prefix("core::")).unwrap_or(&text);
    let known = [
        "array::from_fn",
        "mem::swap",
        "mem::replace",
        "cmp::min",
        "cmp::max",
        "Default::default",
        "default::Default::default",
    ];
    known.into_iter().find(|known| *known == within).and_then(|known| known.rsplit("::").next())
}

/// The node, after statements that must run first.
fn after(before: Vec<Statement>, node: Node) -> Node {
    if before.is_empty() { node } else { into_block(before, node) }
}

impl Lowering {
    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<Node> {
        let span = call.span();
        let mut before = Vec::new();
        let kind = match (unwrapped(&call.func), self.binding(&call.func)) {
            (_, Some(Binding::Closure(closure))) => {
                let arguments = self.operands(&call.args)?;
                return self.inline(&closure, arguments, call);
            }
            (_, Some(Binding::Callback(name))) => Kind::Invoke(name, self.operands(&call.args)?),
            (Expr::Path(function), None) => self.named_call(function, call, &mut before)?,
            _ => return refuse(&call.func, "a kernel calls a `#[device] fn`, or a closure that a `let` gave its name"),
        };
        Ok(after(before, Node { span, kind }))
    }

    fn named_call(&mut self, function: &ExprPath, call: &syn::ExprCall, before: &mut Vec<Statement>) -> Result<Kind> {
        let Some(name) = function.path.segments.last().map(|segment| &segment.ident) else { unreachable!() };
        if name == FEW {
            return Ok(self.operand(&call.args[0])?.kind);
        }
        if let Some(operator) = desugaring_operator(name) {
            return Ok(Kind::Operator(operator, self.operands(&call.args)?));
        }
        if is_capitalised(name) {
            let fields = (0..).map(syn::Member::from).zip(self.operands(&call.args)?).collect();
            return Ok(Kind::Struct { path: function.path.clone(), fields, base: None });
        }
        if let Some(standard) = standard_function(function).filter(|_| function.qself.is_none()) {
            return self.standard_call(standard, function, call, before);
        }
        if function.qself.is_none() && self.function == Some(spelled(function)) {
            return refuse(call, "a device function cannot call itself: write a loop");
        }
        Ok(Kind::Call(function.clone(), self.arguments(&call.args, None, before)?))
    }

    fn standard_call(
        &mut self,
        name: &str,
        written: &ExprPath,
        call: &syn::ExprCall,
        before: &mut Vec<Statement>,
    ) -> Result<Kind> {
        let at = generated(written.span());
        let private = private(at);
        let mut module = written.path.clone();
        let generics = module.segments.pop().map(|last| last.into_value().arguments);
        module.segments.pop_punct();
        if module.get_ident().is_some() && name != "default" {
            // The user's import would seem unused.
            before.push(Statement::Item(quote!(#[allow(unused_imports)] use #module as _;)));
        }
        let arguments = self.arguments(&call.args, Some(1), before)?;
        let function: TokenStream = match name {
            "from_fn" => {
                let made = Node { span: call.span(), kind: Kind::Operator("from_fn", arguments) };
                return self.with_named_length(made, generics, before);
            }
            "default" => quote_spanned!(at=> <_>::default),
            _ => {
                let name = Ident::new(name, at);
                quote_spanned!(at=> #private::library::#name #generics)
            }
        };
        Ok(Kind::Call(syn::parse2(function)?, arguments))
    }

    /// Gives an array the type that `from_fn::<T, N, _>` names.
    fn with_named_length(
        &mut self,
        array: Node,
        generics: Option<syn::PathArguments>,
        before: &mut Vec<Statement>,
    ) -> Result<Kind> {
        let Some(syn::PathArguments::AngleBracketed(given)) = generics else { return Ok(array.kind) };
        let [element, len, _] = Vec::from_iter(&given.args)[..] else { return refuse(given, "write `::<T, N, _>`") };
        let name = self.fresh.passing(array.span);
        before.extend(self.bind(&syn::parse_quote!(#name), Some(syn::parse_quote!([#element; #len])), Some(array))?);
        Ok(self.operand(&syn::parse_quote!(#name))?.kind)
    }

    fn note_method(&mut self, name: &Ident) {
        let is_noted = self.methods.iter().any(|noted| spelling(noted) == spelling(name));
        if !builtin::is_builtin(name) && !builtin::is_of_library(name) && !is_noted {
            self.methods.push(name.clone());
        }
    }

    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Node> {
        let name = spelling(&call.method);
        let span = call.span();
        match (self.binding(&call.receiver), name.as_str()) {
            (Some(Binding::Id { is_group: true, .. }), "each") => return self.phase(call),
            (Some(Binding::Id { is_group: true, .. }), _) if groups::is_tile(call) => {
                return refuse(
                    call,
                    format!("give a tile a name of its own: `let tile = g.{name}(extents, |at| ..);`"),
                );
            }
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
        if let Some(expanded) = self.sub_group_algorithm(call) {
            return self.expression(&expanded?);
        }
        if let Some(consumed) = self.iterator_method(call) {
            return consumed;
        }
        if let ("expect", [Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(message), .. })]) =
            (name.as_str(), &Vec::from_iter(call.args.iter().map(unwrapped))[..])
        {
            return self.expression(&desugar::expect(&call.receiver, message, &self.fresh)?);
        }
        let is_self = matches!(unwrapped(&call.receiver), Expr::Path(receiver) if receiver.path.is_ident("self"));
        if is_self && self.function == Some(format!("Self::{name}")) {
            return refuse(call, "a device function cannot call itself: write a loop");
        }
        self.note_method(&call.method);
        let receiver = self.boxed(&call.receiver)?;
        let mut before = Vec::new();
        let arguments = self.arguments(&call.args, builtin::arity_of_argument(&call.method), &mut before)?;
        let kind = Kind::Method {
            receiver,
            name: call.method.clone(),
            is_numeric: builtin::is_builtin(&call.method),
            generics: call.turbofish.clone(),
            arguments,
        };
        Ok(after(before, Node { span, kind }))
    }
}

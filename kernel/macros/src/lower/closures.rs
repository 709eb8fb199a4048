//! Closures. One that the kernel calls itself is inlined at each call, so every later pass sees plain code.
//!
//! Only one that is passed to a function is printed as a closure. Its body is inlined into that.

use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Pat, Result, ReturnType};

use super::{Binding, Closure, Label, Lowering, into_block, refuse};
use crate::desugar::chain::as_closure;
use crate::desugar::{patterns, unwrapped};
use crate::tree::{Kind, Node, Origin, Statement, Turns, is_capitalised, is_unique, spelling};

/// What inlining a closure sets aside.
pub struct Caller {
    names: Vec<(Ident, Binding)>,
    labels: Vec<Label>,
    group_names: usize,
    exit: Option<usize>,
    was_inlining: bool,
}

fn names_in(tokens: TokenStream, names: &mut Vec<Ident>) {
    let mut follows_dot = false;
    for token in tokens {
        match &token {
            TokenTree::Ident(name) if !follows_dot && !names.contains(name) => names.push(name.clone()),
            TokenTree::Group(group) => names_in(group.stream(), names),
            _ => {}
        }
        let is_dot = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.');
        // The second dot of `..` is none.
        follows_dot = is_dot && !follows_dot;
    }
}

impl Lowering {
    /// Makes a closure, and gives the statements that creating it runs.
    fn closure(&mut self, syntax: &ExprClosure, may_be_called_twice: bool) -> Result<(Closure, Vec<Statement>)> {
        if syntax.asyncness.is_some() {
            return refuse(syntax, "a kernel cannot make an `async` closure");
        }
        let outer = self.names.len();
        let was_inlining = std::mem::replace(&mut self.is_inlining, true);
        let mut statements = Vec::new();
        if syntax.capture.is_some() {
            for name in self.changeable_names_in(syntax) {
                let copy = self.statement(&syn::parse_quote!(#[allow(unused)] let mut #name = #name;))?;
                self.moved.extend(copy.iter().filter_map(|copy| copy.node()?.as_local()));
                statements.extend(copy);
            }
        }
        let has_types = syntax.inputs.iter().map(|input| matches!(input, Pat::Type(_)));
        let mut ties = Vec::new();
        for has_type in has_types.chain([matches!(syntax.output, ReturnType::Type(..))]) {
            let token = (may_be_called_twice && !has_type).then(|| self.fresh.name("type", syntax.span()));
            if let Some(token) = &token {
                statements.extend(self.statement(&syn::parse_quote!(let #token = __windrow_token();))?);
            }
            ties.push(token);
        }
        self.is_inlining = was_inlining;
        let scope = self.names.clone();
        self.names.truncate(outer);
        Ok((Closure { syntax: syntax.clone(), scope, is_of_group: self.group_scope, ties }, statements))
    }

    /// The variables of which a `move` closure needs copies of its own.
    fn changeable_names_in(&mut self, closure: &ExprClosure) -> Vec<Ident> {
        let mut names = Vec::new();
        names_in(closure.body.to_token_stream(), &mut names);
        let parameters = Vec::from_iter(closure.inputs.iter().flat_map(patterns::bindings));
        names.retain(|name| {
            let path = Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: None, path: name.clone().into() });
            let is_changeable = matches!(self.binding(&path), Some(Binding::Variable { is_mutable: true, .. }));
            is_changeable && name != "self" && parameters.iter().all(|parameter| parameter.ident != *name)
        });
        names
    }

    /// `let name = |..| ..;`.
    pub(super) fn declare_closure(&mut self, name: &Ident, syntax: &ExprClosure) -> Result<Vec<Statement>> {
        let (closure, statements) = self.closure(syntax, !is_unique(name))?;
        self.names.push((name.clone(), Binding::Closure(Rc::new(closure))));
        Ok(statements)
    }

    /// Enters a closure's scope, and binds its parameters.
    pub(super) fn enter(&mut self, closure: &Closure, arguments: Vec<Node>) -> Result<(Caller, Vec<Statement>)> {
        let is_in_later_phase = closure.is_of_group && !self.group_scope;
        let group_names = if is_in_later_phase { closure.scope.len() } else { self.group_names };
        let caller = Caller {
            names: std::mem::replace(&mut self.names, closure.scope.clone()),
            labels: std::mem::take(&mut self.labels),
            group_names: std::mem::replace(&mut self.group_names, group_names),
            exit: self.exit.take(),
            was_inlining: std::mem::replace(&mut self.is_inlining, true),
        };
        let mut statements = Vec::new();
        for ((parameter, tie), argument) in closure.syntax.inputs.iter().zip(&closure.ties).zip(arguments) {
            let argument = self.tied(tie, argument)?;
            statements.extend(self.bind(parameter, None, Some(argument))?);
        }
        Ok((caller, statements))
    }

    /// Goes back to the caller's scope, and gives the names that the closure's has by now.
    pub(super) fn leave(&mut self, caller: Caller) -> Vec<(Ident, Binding)> {
        self.labels = caller.labels;
        self.group_names = caller.group_names;
        self.exit = caller.exit;
        self.is_inlining = caller.was_inlining;
        std::mem::replace(&mut self.names, caller.names)
    }

    fn tied(&mut self, token: &Option<Ident>, value: Node) -> Result<Node> {
        let Some(token) = token.as_ref().filter(|_| !value.diverges()) else { return Ok(value) };
        let token = self.operand(&syn::parse_quote!(#token))?;
        Ok(Node { span: value.span, kind: Kind::Operator("tie", vec![token, value]) })
    }

    pub(super) fn inline(&mut self, closure: &Closure, arguments: Vec<Node>, call: &dyn ToTokens) -> Result<Node> {
        let syntax = &closure.syntax;
        if arguments.len() != syntax.inputs.len() {
            return refuse(call, format!("this closure takes {} argument(s)", syntax.inputs.len()));
        }
        let (caller, mut statements) = self.enter(closure, arguments)?;
        let label = self.open_label(None, false);
        self.exit = Some(0);
        let mut body = self.expression(&syntax.body)?;
        if self.labels[0].has_break {
            let kind =
                Kind::Labelled { label, repeats: false, turns: Turns::default(), has_break: true, body: body.into() };
            body = Node { span: syntax.body.span(), kind };
        }
        if let (ReturnType::Type(_, ty), false) = (&syntax.output, body.diverges()) {
            let result = self.fresh.passing(ty.span());
            statements.extend(self.bind(&syn::parse_quote!(#result), Some(ty.clone()), Some(body))?);
            body = self.operand(&syn::parse_quote!(#result))?;
        }
        let body = self.tied(&closure.ties[syntax.inputs.len()], body)?;
        self.leave(caller);
        Ok(into_block(statements, body))
    }

    /// Lowers a call's arguments. `arity` is that of a function among them, where that is known.
    pub(super) fn arguments<'a>(
        &mut self,
        written: impl IntoIterator<Item = &'a Expr>,
        arity: Option<usize>,
        before: &mut Vec<Statement>,
    ) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for argument in written {
            let kind = self.function_argument(argument, arity, before)?;
            nodes.push(kind.map_or_else(|| self.operand(argument), |kind| Ok(Node { span: argument.span(), kind }))?);
        }
        Ok(nodes)
    }

    /// `None` for an argument that is a value.
    fn function_argument(
        &mut self,
        written: &Expr,
        arity: Option<usize>,
        before: &mut Vec<Statement>,
    ) -> Result<Option<Kind>> {
        let (borrow, function) = match unwrapped(written) {
            Expr::Reference(syn::ExprReference { and_token, mutability, expr, .. }) => {
                (quote!(#and_token #mutability), unwrapped(expr))
            }
            function => (quote!(), function),
        };
        let closure = match (function, self.binding(function)) {
            (Expr::Closure(syntax), _) => {
                let (closure, statements) = self.closure(syntax, false)?;
                before.extend(statements);
                Rc::new(closure)
            }
            (_, Some(Binding::Closure(closure))) => closure,
            (_, Some(Binding::Callback(name))) => return Ok(Some(Kind::Callback { borrow, name })),
            (Expr::Path(path), None) if borrow.is_empty() => return self.named_function(path, arity, before),
            _ => return Ok(None),
        };
        let at = function.span();
        let parameters = Vec::from_iter(closure.syntax.inputs.iter().map(|_| self.fresh.name("argument", at)));
        let arguments = parameters.iter().map(|name| Node::variable(name.clone(), Origin::Unknown, true, at));
        let body = Box::new(self.inline(&closure, arguments.collect(), written)?);
        Ok(Some(Kind::Closure { borrow, parameters, body }))
    }

    /// An argument that the kernel does not define. By Rust's conventions, only a constant or a variant has a capital.
    fn named_function(
        &mut self,
        path: &syn::ExprPath,
        arity: Option<usize>,
        before: &mut Vec<Statement>,
    ) -> Result<Option<Kind>> {
        let last = &path.path.segments.last().expect("a path has a name").ident;
        let is_constructor = matches!(spelling(last).as_str(), "Some" | "Ok" | "Err");
        let is_associated = crate::builtin::is_associated(path) && !is_capitalised(last);
        let may_be_free = self.captures.is_none() && !is_capitalised(last) && !self.is_generic_parameter(last);
        match arity {
            Some(arity) if is_constructor || is_associated => {
                let closure = syn::parse2(as_closure(&path.clone().into(), arity, &self.fresh))?;
                self.function_argument(&closure, None, before)
            }
            _ if may_be_free && !crate::builtin::is_associated(path) => Ok(Some(Kind::Function(path.clone()))),
            _ => Ok(None),
        }
    }

    fn is_generic_parameter(&self, name: &Ident) -> bool {
        self.generic_parameters.contains(name)
    }
}

//! Finds iterators among the names in scope, and hands them to `desugar`.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Expr, ExprForLoop, ExprMethodCall, Ident, Lifetime, Result, Stmt, Token};

use super::{Binding, Label, Lowering, into_block, refuse};
use crate::desugar::chain::{self, Chain, Scope};
use crate::desugar::{consumers, loops, unwrapped};
use crate::tree::{Kind, Node, Reference, Statement, is_unique, spelling};

const NOT_CONSUMED: &str =
    "a kernel cannot keep or pass on an iterator: end it here, with `for`, `sum`, `fold` or their like";

impl Scope for Lowering {
    fn iterator(&mut self, name: &Expr) -> Option<Chain> {
        if let Binding::Iterator(chain) = self.binding(name)? { Some((*chain).clone()) } else { None }
    }

    fn is_own_value(&mut self, name: &Expr) -> bool {
        matches!(self.binding(name), Some(Binding::Variable { variable, .. }) if variable.reference.is_none())
    }

    fn reference(&mut self, name: &Expr) -> Option<bool> {
        let Binding::Variable { variable, .. } = self.binding(name)? else { return None };
        Some(self.halves.contains(&variable.origin) || variable.reference? == Reference::Mutable)
    }
}

impl Lowering {
    /// The iterator that an expression is, if it cannot be anything else.
    pub(super) fn certain_iterator(&mut self, expr: &Expr) -> Option<Chain> {
        Chain::parse(expr, self).filter(|chain| !chain.is_ambiguous())
    }

    pub(super) fn refuse_iterator<T>(&self, expr: impl quote::ToTokens) -> Result<T> {
        refuse(expr, NOT_CONSUMED)
    }

    /// `let name = iterator;` evaluates the operands. The loops come where the name is used.
    pub(super) fn declare_iterator(&mut self, name: &Ident, mut chain: Chain) -> Result<Vec<Statement>> {
        let mut setup = TokenStream::new();
        chain.freeze(&mut setup, &self.fresh);
        let statements = self.statements(&syn::parse2::<syn::Block>(quote!({ #setup }))?.stmts)?;
        self.names.push((name.clone(), Binding::Iterator(Rc::new(chain))));
        Ok(statements)
    }

    /// `None` unless the call is on an iterator.
    pub(super) fn iterator_method(&mut self, call: &ExprMethodCall) -> Option<Result<Node>> {
        let chain = Chain::parse(&call.receiver, self)?;
        let roles = consumers::roles_of(&spelling(&call.method));
        let Some(arguments) = roles.and_then(|roles| chain::arguments(call, roles, self)) else {
            if Chain::parse(&call.clone().into(), self).is_some() {
                return Some(self.refuse_iterator(call));
            }
            let may_be_users = chain.is_ambiguous() && !crate::builtin::is_of_iterators(&call.method);
            return (!may_be_users).then(|| Err(consumers::unknown(call)));
        };
        Some(consumers::method(call, chain, arguments, &self.fresh).and_then(|code| self.expression(&code)))
    }

    pub(super) fn for_loop(&mut self, written: &ExprForLoop) -> Result<Node> {
        if let Some(code) = loops::over_range(written) {
            let mut node = self.expression(&code?)?;
            if let Some(Kind::Labelled { turns, .. }) = node.children_mut().pop().map(|last| &mut last.kind) {
                *turns = loops::turns_of(&written.expr);
            }
            return Ok(node);
        }
        let outer = self.names.len();
        let (statements, chain) = match self.iterator_of_closure(&written.expr)? {
            Some(found) => found,
            None => (Vec::new(), Chain::over(&written.expr, self)),
        };
        let code = consumers::for_loop(written, chain, &self.fresh)?;
        let node = self.expression(&code)?;
        self.names.truncate(outer);
        Ok(into_block(statements, node))
    }

    /// For a call of a closure that gives an iterator, as `flat_map`'s do: what runs first, and that iterator.
    fn iterator_of_closure(&mut self, source: &Expr) -> Result<Option<(Vec<Statement>, Chain)>> {
        let Expr::Call(call) = unwrapped(source) else { return Ok(None) };
        let Some(Binding::Closure(closure)) = self.binding(&call.func) else { return Ok(None) };
        let (before, tail) = match unwrapped(&closure.syntax.body) {
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => match &block.stmts[..] {
                [before @ .., Stmt::Expr(tail, None)] => (before, tail),
                _ => return Ok(None),
            },
            tail => (&[][..], tail),
        };
        if call.args.len() != closure.syntax.inputs.len() || has_return(&closure.syntax.body) {
            return Ok(None);
        }
        let arguments = self.operands(&call.args)?;
        let (caller, mut statements) = self.enter(&closure, arguments)?;
        statements.extend(self.statements(before)?);
        let name = self.fresh.name("iterator", tail.span());
        let chain = Chain::over(tail, self);
        statements.extend(self.declare_iterator(&name, chain)?);
        let Some((_, Binding::Iterator(chain))) = self.names.pop() else { unreachable!("it was just declared") };
        // The frozen chain names only these.
        let names = self.leave(caller);
        self.names.extend(names.into_iter().filter(|(name, _)| is_unique(name)));
        Ok(Some((statements, (*chain).clone())))
    }

    /// See [`consumers::TURN`].
    pub(super) fn turn(&mut self, input: ParseStream) -> Result<Node> {
        let all: Lifetime = input.parse()?;
        input.parse::<Token![,]>()?;
        let written: Option<Lifetime> = input.parse()?;
        input.parse::<Token![,]>()?;
        let body: syn::Block = input.parse()?;
        let left = self.labels.iter().rposition(|label| label.written.as_ref() == Some(&all));
        let continued = self.labels.iter().rposition(|label| label.repeats);
        let targets = left.zip(continued).expect("the loops are open");
        self.labels.push(Label { written, unique: all, repeats: true, has_break: false, stands_for: Some(targets) });
        let node = self.block(&body);
        self.labels.pop();
        node
    }
}

fn has_return(body: &Expr) -> bool {
    fn is_among(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            proc_macro2::TokenTree::Group(group) => is_among(group.stream()),
            other => matches!(other.to_string().as_str(), "return" | "?"),
        })
    }
    is_among(quote!(#body))
}

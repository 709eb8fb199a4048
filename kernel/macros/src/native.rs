//! Prints the tree as the code that runs on the host.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, Lifetime};

use crate::tree::{Kind, Local, Node, Statement, Variable, generated, hidden, private};
use crate::walk::Counted;
use crate::{builtin, regroup};

#[derive(Default)]
pub struct Native {
    /// The patterns that bind a phase's views and reducers.
    pub phase_parameters: TokenStream,
    /// Whether to split the sums and products of loops, as `fast_math` allows.
    pub regroups: bool,
    /// The local memory that lies in planes.
    pub planar: HashSet<Local>,
    /// What `return` becomes, in lanes.
    pub on_return: Option<TokenStream>,
    /// What `continue` of one loop becomes, in lanes.
    pub on_continue: Option<(Lifetime, TokenStream)>,
}

impl Native {
    fn all(&self, nodes: &[Node]) -> Vec<TokenStream> {
        nodes.iter().map(|node| self.print(node)).collect()
    }

    fn optional(&self, node: &Option<Box<Node>>) -> Option<TokenStream> {
        node.as_ref().map(|node| self.print(node))
    }

    pub fn statement(&self, statement: &Statement) -> TokenStream {
        match statement {
            Statement::Let { name, local, mutable, may_be_unused, ty, value } => {
                let is_planar = local.is_some_and(|local| self.planar.contains(&local));
                let allow = may_be_unused.then(|| quote!(#[allow(unused)]));
                let mutable = mutable.then(|| quote_spanned!(name.span()=> mut));
                let ty = ty.as_ref().map(|ty| quote!(: #ty));
                let value = value
                    .as_ref()
                    .map(|value| if is_planar { self.phase(value, "each_in_planes") } else { self.print(value) });
                let value = value.map(|value| quote!(= #value));
                quote!(#allow let #mutable #name #ty #value;)
            }
            Statement::Run(node) => {
                let node = self.print(node);
                quote!(#node;)
            }
            Statement::Item(code) | Statement::PatternCheck { code, .. } => code.clone(),
        }
    }

    /// Prints `receiver.call`, and has rustc confirm the kind of reference by which the twin ranks the methods.
    fn method_call(&self, receiver: &Node, call: TokenStream, at: Span) -> TokenStream {
        let printed = self.print(receiver);
        match (&receiver.kind, receiver.reference()) {
            (_, None) | (Kind::Borrow { .. }, _) => quote_spanned!(at=> #printed.#call),
            // The call must reborrow a variable, not move it.
            (Kind::Variable(Variable { name, .. }), Some(reference)) => {
                let confirmation = reference.confirmation(name, at);
                quote_spanned!(at=> ({ #confirmation #name.#call }))
            }
            (_, Some(reference)) => {
                let name = hidden("receiver", at);
                let confirmation = reference.confirmation(&name, at);
                quote_spanned!(at=> (match #printed { #name => { #confirmation #name.#call } }))
            }
        }
    }

    /// Takes a loop's turns many at a time, each with its own part of every accumulator, and leaves the rest to the loop.
    fn split(&self, counted: &Counted<'_>, at: Span) -> Option<TokenStream> {
        let accumulators = regroup::accumulators(counted);
        let [Statement::Let { name: next, .. }, Statement::Let { name: end, .. }] = counted.bounds else { return None };
        let private = private(at);
        let names = Vec::from_iter(accumulators.iter().map(|accumulator| accumulator.name));
        let are_products = accumulators.iter().map(|accumulator| accumulator.is_product);
        let parts = Vec::from_iter((0..names.len()).map(|k| hidden(&format!("parts{k}"), at)));
        let part = hidden("part", at);
        let bounds = counted.bounds.iter().map(|bound| self.statement(bound));
        let turn = self.print(counted.turn);
        let whole_loop = self.print(counted.whole_loop);
        (!names.is_empty()).then(|| {
            quote_spanned!(at=> ({
                #(#bounds)*
                if #private::parts::has_turns(#next, #end) #(&& #private::parts::can_split(#names))* {
                    #(let mut #parts = #private::parts::Parts::new(#names, #are_products);)*
                    while #private::parts::has_turns(#next, #end) {
                        for #part in 0..#private::parts::PARTS {
                            #(let mut #names = #parts.values[#part];)*
                            #turn;
                            #(#parts.values[#part] = #names;)*
                        }
                    }
                    #(#names = #private::parts::Parts::join(#parts);)*
                }
                #whole_loop
            }))
        })
    }

    pub fn print(&self, node: &Node) -> TokenStream {
        let at = generated(node.span);
        let private = private(at);
        let call = |operator: &str, operands: Vec<TokenStream>| {
            let item = hidden("item", at);
            let fuses = operator.contains("product").then(|| quote_spanned!(at=> #private::Item::has_fma(&#item),));
            let operator = Ident::new(operator, at);
            quote_spanned!(at=> #private::native::#operator(#fuses #(#operands),*))
        };
        match &node.kind {
            Kind::Constant(value) => quote_spanned!(at=> (#value)),
            Kind::Variable(variable) => variable.name.to_token_stream(),
            Kind::Query { item, query } => quote_spanned!(at=> #private::Item::#query(&#item)),
            Kind::Operator(operator, operands) => call(operator, self.all(operands)),
            Kind::Cast(value, ty) => {
                let value = self.print(value);
                quote_spanned!(at=> #private::native::cast::<_, #ty>(#value))
            }
            Kind::Field(base, member) => {
                let base = self.print(base);
                quote_spanned!(at=> #base.#member)
            }
            Kind::Index { base, index, is_foreseen }
                if base.as_local().is_some_and(|base| self.planar.contains(&base)) =>
            {
                let base = self.print(base);
                let index = self.print(index);
                // Behind a reference, the copy can no more be changed than the value itself.
                quote_spanned!(at=> (*&#private::Planes::get(&#base, #private::At(#index, #is_foreseen))))
            }
            Kind::Index { base, index, is_foreseen } => {
                let base = self.print(base);
                let index = self.print(index);
                quote_spanned!(at=> #base[#private::At(#index, #is_foreseen)])
            }
            Kind::Deref(pointer) => {
                let pointer = self.print(pointer);
                quote_spanned!(at=> (*#pointer))
            }
            Kind::Borrow { mutable, place } => {
                let mutable = mutable.then(|| quote!(mut));
                let place = self.print(place);
                quote_spanned!(at=> (&#mutable #place))
            }
            Kind::Assign(place, value) => {
                let place = self.print(place);
                let value = self.print(value);
                quote_spanned!(at=> (#place = #value))
            }
            Kind::Update { operator, place, operands } => {
                let names: Vec<_> = (0..operands.len()).map(|k| hidden(&format!("operand{k}"), at)).collect();
                let target = hidden("target", at);
                let place = self.print(place);
                let operands = self.all(operands);
                let old = quote_spanned!(at=> *#target);
                let new = call(operator, [old].into_iter().chain(names.iter().map(Ident::to_token_stream)).collect());
                quote_spanned!(at=> ({ #(let #names = #operands;)* let #target = &mut #place; *#target = #new; }))
            }
            Kind::Tuple(values) => {
                let values = self.all(values);
                quote_spanned!(at=> (#(#values,)*))
            }
            Kind::Array(values) => {
                let values = self.all(values);
                quote_spanned!(at=> [#(#values),*])
            }
            Kind::Repeat(value, len) => {
                let value = self.print(value);
                quote_spanned!(at=> [#value; #len])
            }
            Kind::Struct { path, fields, base } => {
                let (members, values): (Vec<_>, Vec<_>) =
                    fields.iter().map(|(m, value)| (m, self.print(value))).unzip();
                let base = self.optional(base).map(|base| quote!(..#base));
                quote_spanned!(at=> (#path { #(#members: #values,)* #base }))
            }
            Kind::Call(function, arguments) => {
                let mut function = function.clone();
                let arguments = self.all(arguments);
                if builtin::is_associated(&function)
                    && let Some(last) = function.path.segments.last_mut()
                {
                    last.ident = builtin::native_function(&last.ident);
                }
                quote_spanned!(at=> #function(#(#arguments),*))
            }
            Kind::Method { receiver, name, generics, arguments } => {
                let name = builtin::native_method(name);
                let arguments = self.all(arguments);
                self.method_call(receiver, quote_spanned!(at=> #name #generics(#(#arguments),*)), at)
            }
            Kind::Block(statements, tail) => {
                if let Some(split) =
                    node.as_counted().filter(|_| self.regroups).and_then(|counted| self.split(&counted, at))
                {
                    return split;
                }
                let statements = statements.iter().map(|s| self.statement(s));
                let tail = self.optional(tail);
                quote_spanned!(at=> ({ #(#statements)* #tail }))
            }
            Kind::If(condition, then, otherwise) => {
                let condition = self.print(condition);
                let then = self.print(then);
                let otherwise = self.optional(otherwise).map(|otherwise| quote!(else { #otherwise }));
                quote_spanned!(at=> (if #condition { #then } #otherwise))
            }
            Kind::Labelled { label, repeats, body, .. } => {
                let keyword = repeats.then(|| quote!(loop));
                let body = self.print(body);
                quote_spanned!(at=> (#label: #keyword { #body }))
            }
            Kind::Break(label, value) => {
                let value = self.optional(value);
                quote_spanned!(at=> (break #label #value))
            }
            Kind::Continue(label) => match &self.on_continue {
                Some((shared, instead)) if shared == label => instead.clone(),
                _ => quote_spanned!(at=> (continue #label)),
            },
            Kind::Return(value) => {
                let value = self.optional(value);
                match &self.on_return {
                    Some(instead) => quote_spanned!(at=> ({ #value; #instead })),
                    None => quote_spanned!(at=> (return #value)),
                }
            }
            Kind::Fail(message) => quote_spanned!(at=> #private::native::fail(#message)),
            Kind::Phase { .. } => self.phase(node, "each"),
        }
    }

    fn phase(&self, node: &Node, method: &str) -> TokenStream {
        let Kind::Phase { item, body } = &node.kind else { unreachable!("it is a phase") };
        let at = generated(node.span);
        let private = private(at);
        let method = Ident::new(method, at);
        let group = hidden("group", at);
        let parameters = &self.phase_parameters;
        let body = self.print(body);
        let phase = quote_spanned!(at=> #[inline(always)] |#[allow(unused)] #item, #parameters| #body);
        quote_spanned!(at=> #private::Phases::#method(#group, #phase))
    }
}

/// Lints that only the rewriting sets off.
pub fn allowed_lints() -> TokenStream {
    quote!(#[allow(unused_parens, unused_braces, unused_labels, clippy::all, clippy::pedantic, clippy::nursery)])
}

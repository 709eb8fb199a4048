//! Prints the tree as the code that runs on the host.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, Lifetime};

use crate::tree::{Family, Kind, Local, Node, Statement, Text, generated, hidden, origin, private};
use crate::walk::Counted;
use crate::{builtin, level, regroup};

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
            Statement::Item(code) => code.clone(),
        }
    }

    /// Applies an operator. If it assigns, the first operand is a `&mut`.
    fn operate(operator: &str, assigns: bool, operands: Vec<TokenStream>, at: Span) -> TokenStream {
        let private = private(at);
        let method = builtin::operator_method(operator, assigns, at);
        let function = Ident::new(operator, at);
        let item = hidden("item", at);
        match Family::of(operator) {
            Family::Unary => quote_spanned!(at=> #private::native::Operands(#(#operands,)* ()).#method()),
            Family::Binary => quote_spanned!(at=> #private::native::Operands(#(#operands),*).#method()),
            Family::Contracted => {
                quote_spanned!(at=> #private::native::Contracted(#(#operands),*).#method(#private::Item::has_fma(&#item)))
            }
            Family::Function if matches!(operator, "tile" | "atomic_tile") => {
                let group = hidden("group", at);
                quote_spanned!(at=> #private::Phases::#function(#group, #(#operands),*))
            }
            Family::Function => quote_spanned!(at=> #private::native::#function(#(#operands),*)),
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
        let printed = self.print_unguarded(node);
        let Some(call) = node.blamed() else { return printed };
        let at = generated(node.span);
        let private = private(at);
        let origin = origin(call, "");
        quote_spanned!(at=> #private::guarded(#private::Caller(#origin), #printed))
    }

    fn print_unguarded(&self, node: &Node) -> TokenStream {
        let at = generated(node.span);
        let private = private(at);
        match &node.kind {
            Kind::Constant(value) => quote_spanned!(at=> (#value)),
            Kind::Variable(variable) => variable.name.to_token_stream(),
            Kind::Query { item, query } => quote_spanned!(at=> #private::Item::#query(&#item)),
            Kind::Operator(operator, operands) => Self::operate(operator, false, self.all(operands), at),
            Kind::Cast(value, ty) => {
                let value = self.print(value);
                quote_spanned!(at=> #private::native::cast::<_, #ty>(#value))
            }
            Kind::Field(base, member) => {
                let base = self.print(base);
                quote_spanned!(at=> #base.#member)
            }
            Kind::Index { base, index, name, is_foreseen, .. }
                if base.as_local().is_some_and(|base| self.planar.contains(&base)) =>
            {
                let base = self.print(base);
                let origin = origin(index.span, name);
                let index = self.print(index);
                // Behind a reference, the copy can no more be changed than the value itself.
                quote_spanned!(at=> (*&#private::Planes::get(&#base, #private::At(#index, #is_foreseen, #origin))))
            }
            Kind::Index { base, index, name, is_foreseen, is_mutable } => {
                let base = self.print(base);
                let origin = origin(index.span, name);
                let index = self.print(index);
                quote_spanned!(at=> #base[#private::At::<_, #is_mutable>(#index, #is_foreseen, #origin)])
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
                let place = self.print(place);
                let all =
                    [quote_spanned!(at=> &mut #place)].into_iter().chain(names.iter().map(Ident::to_token_stream));
                let update = Self::operate(operator, true, all.collect(), at);
                let operands = self.all(operands);
                quote_spanned!(at=> (match (#(#operands,)*) { (#(#names,)*) => #update }))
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
            Kind::Method { receiver, name, generics, arguments, .. } => {
                let receiver = self.print(receiver);
                let name = builtin::native_method(name);
                let arguments = self.all(arguments);
                quote_spanned!(at=> #receiver.#name #generics(#(#arguments),*))
            }
            Kind::Closure { borrow, parameters, body } => {
                // Rust allows an attribute on an argument, but not inside one.
                let inline = borrow.is_empty().then(|| quote!(#[inline(always)]));
                let body = self.print(body);
                quote_spanned!(at=> #inline #borrow |#(#parameters),*| #body)
            }
            Kind::Callback { borrow, name } => quote!(#borrow #name),
            Kind::Invoke(callback, arguments) => {
                let arguments = self.all(arguments);
                quote_spanned!(at=> #callback(#(#arguments),*))
            }
            Kind::Function(function) => function.to_token_stream(),
            Kind::Matches(place, pattern) => {
                let place = self.print(place);
                quote_spanned!(at=> (match #place { #pattern => true, _ => false }))
            }
            Kind::Parts(place, pattern) => {
                let place = self.print(place);
                let list = level::list(pattern);
                quote_spanned!(at=> (match #place { #pattern => #list, _ => #private::native::never() }))
            }
            Kind::Check(place, patterns) => {
                let check = patterns.applied_to(self.print(place), at);
                // What the patterns move is not missed, since that way has no end.
                quote_spanned!(at=> (if false { #check #private::native::never() }))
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
            Kind::Fail(message, None) => {
                let origin = origin(node.span, "");
                quote_spanned!(at=> #private::native::fail(#message, #origin))
            }
            Kind::Fail(message, Some(Text { values, format })) => {
                let origin = origin(node.span, "");
                let values = self.print(values);
                quote_spanned!(at=> #private::native::fail_showing(#values, #format, #message, #origin))
            }
            Kind::Print(stream, Text { values, format }) => {
                let values = self.print(values);
                quote_spanned!(at=> #private::native::print(#values, #format, #private::Stream::#stream))
            }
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
    quote!(#[allow(unused_parens, unused_braces, unused_labels, unreachable_patterns, clippy::all, clippy::pedantic, clippy::nursery)])
}

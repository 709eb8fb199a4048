//! Prints the tree as straight-line code over IR handles. Running it once records every branch.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Lifetime, Type};

use crate::builtin;
use crate::lower::Lowering;
use crate::tree::{Kind, Node, Reference, Statement, field_name, generated, hidden, private};

/// The handle type that stands for `ty`. Native code checks mutability, so both kinds of reference are one here.
pub fn handle(ty: &Type) -> TokenStream {
    struct References;
    impl VisitMut for References {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            visit_mut::visit_type_mut(self, ty);
            if let Type::Reference(syn::TypeReference { elem, .. }) = ty {
                *ty = syn::parse_quote!(::windrow::__private::Ref<#elem>);
            }
        }
    }
    let mut ty = ty.clone();
    References.visit_type_mut(&mut ty);
    quote!(::windrow::__private::Val<#ty>)
}

/// What stands before a stand-in, and before `Self` in a twin's receiver, for a receiver of this kind on the host.
///
/// It is the host's kind around `&Self`. So rustc tries the methods in the same order as on the host, and a fallback
/// that takes `Self` comes after them all.
pub fn stand_in_borrows(reference: Option<Reference>, at: Span) -> TokenStream {
    match reference {
        None => quote_spanned!(at=> &),
        Some(Reference::Shared) => quote_spanned!(at=> & &),
        Some(Reference::Mutable) => quote_spanned!(at=> &mut &),
    }
}

/// A closure that calls a function with a tuple of `count` arguments, only for rustc to type it.
pub fn call_witness(count: usize, at: Span) -> TokenStream {
    let function = hidden("function", at);
    let names = numbered(count, at);
    quote_spanned!(generated(at)=> |#function, (#(#names,)*)| #function(#(#names),*))
}

fn numbered(count: usize, at: Span) -> Vec<Ident> {
    (0..count).map(|k| hidden(&format!("operand{k}"), at)).collect()
}

pub fn variable(name: &Ident) -> Ident {
    if name == "self" { hidden("self", name.span()) } else { name.clone() }
}

/// The name that generated device code shows.
pub fn display_name(name: impl ToTokens) -> String {
    let text = name.to_token_stream().to_string().replace("r#", "");
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

fn label_handle(label: &Lifetime) -> Ident {
    Ident::new(&label.ident.to_string(), label.span())
}

/// Records a function's body, whose value leaves through the handle `__exit`.
pub fn returning(body: &Node) -> TokenStream {
    let exit = hidden("exit", body.span);
    deliver(body, |value| quote!(::windrow::__private::twin::Exit::give(&#exit, #value);))
}

/// Records `node`, and hands its value to `consume` if it has one.
fn deliver(node: &Node, consume: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
    if node.diverges() {
        let node = print(node);
        return quote!(#node;);
    }
    consume(value(node))
}

fn run(node: &Node) -> TokenStream {
    deliver(node, |value| quote!(::windrow::__private::twin::discard(#value);))
}

fn value(node: &Node) -> TokenStream {
    let at = generated(node.span);
    let printed = print(node);
    if node.is_place() { quote_spanned!(at=> ::windrow::__private::twin::read(#printed)) } else { printed }
}

fn values(nodes: &[Node]) -> Vec<TokenStream> {
    nodes.iter().map(value).collect()
}

fn value_or_unit(node: &Option<Box<Node>>) -> TokenStream {
    node.as_deref().map_or_else(|| quote!(::windrow::__private::twin::constant(())), value)
}

fn statement(statement: &Statement) -> TokenStream {
    match statement {
        Statement::Let { name, mutable, ty, value: initial, .. } => {
            let at = generated(name.span());
            let text = display_name(name);
            let ty = ty.as_deref().map(handle).map(|ty| quote!(: #ty));
            match initial.as_ref().map(value) {
                Some(initial) => {
                    quote_spanned!(at=> let #name #ty = ::windrow::__private::twin::bind(#text, #mutable, #initial);)
                }
                None => quote_spanned!(at=> let #name #ty = ::windrow::__private::twin::declare(#text);),
            }
        }
        Statement::Run(node) => run(node),
        Statement::Item(code) => code.clone(),
        Statement::PatternCheck { value, code } => {
            quote!(let _ = || { let #value = ::windrow::__private::Val::witness(#value); #code };)
        }
    }
}

/// The place of a check, for the user to be told of.
fn source(at: Span) -> TokenStream {
    let file = at.unwrap().file();
    let line = at.unwrap().line() as u32;
    let column = at.unwrap().column() as u32;
    quote!((#file, #line, #column))
}

fn source_of_check(operator: &str, operands: &[Node]) -> Option<TokenStream> {
    operands.last().filter(|_| matches!(operator, "div" | "rem")).map(|divisor| source(divisor.span))
}

/// Gives a place for a node that is one, nothing of use for a node that diverges, and a value otherwise.
fn print(node: &Node) -> TokenStream {
    let at = generated(node.span);
    let private = private(at);
    let twin = quote_spanned!(at=> #private::twin);
    let result = hidden("result", at);
    match &node.kind {
        Kind::Constant(constant) => quote_spanned!(at=> #twin::constant(#constant)),
        Kind::Variable(used) => variable(&used.name).to_token_stream(),
        Kind::Query { item, query } => quote_spanned!(at=> #twin::ItemTwin::#query(#item)),
        Kind::Operator(operator, operands) => {
            let source = source_of_check(operator, operands);
            let operator = Ident::new(operator, at);
            let operands = values(operands);
            quote_spanned!(at=> #twin::#operator(#(#operands,)* #source))
        }
        Kind::Cast(operand, ty) => {
            let operand = value(operand);
            quote_spanned!(at=> #twin::cast::<_, #ty>(#operand))
        }
        Kind::Field(base, member) => {
            let base = print(base);
            let text = field_name(member);
            quote_spanned!(at=> #twin::field(#twin::peel(#base), #text, |#result| &#result.#member))
        }
        Kind::Index { base, index, is_foreseen } => {
            let source = source(index.span);
            let base = print(base);
            let index = value(index);
            quote_spanned!(at=> #twin::index(#twin::peel(#base), #index, #is_foreseen, #source))
        }
        Kind::Deref(pointer) => {
            let pointer = value(pointer);
            quote_spanned!(at=> #twin::deref(#pointer))
        }
        Kind::Borrow { place, .. } => {
            let place = print(place);
            quote_spanned!(at=> #twin::borrow(#place))
        }
        Kind::Assign(place, new) => {
            let place = print(place);
            let new = value(new);
            quote_spanned!(at=> #twin::assign(#new, #place))
        }
        Kind::Update { operator, place, operands } => {
            let source = source_of_check(operator, operands);
            let operator = Ident::new(operator, at);
            let names = numbered(operands.len(), at);
            let place = print(place);
            let operands = values(operands);
            quote_spanned!(at=> ({
                #(let #names = #operands;)*
                let #result = #place;
                #twin::assign(#twin::#operator(#twin::read(#result), #(#names,)* #source), #result)
            }))
        }
        Kind::Tuple(parts) => {
            let names = numbered(parts.len(), at);
            let parts = values(parts);
            let texts = (0..parts.len()).map(|k| k.to_string());
            quote_spanned!(at=> (match (#(#parts,)*) {
                (#(#names,)*) => #twin::record(
                    || (#(#private::Val::witness(#names),)*),
                    &[#((#texts, #private::Val::erase(#names))),*],
                    ::core::option::Option::None,
                ),
            }))
        }
        Kind::Array(elements) => {
            let elements = values(elements);
            quote_spanned!(at=> #twin::array([#(#elements),*]))
        }
        Kind::Repeat(element, len) => {
            let element = value(element);
            quote_spanned!(at=> #twin::repeat(#element, [(); #len]))
        }
        Kind::Struct { path, fields, base } => {
            let names = numbered(fields.len(), at);
            let (members, parts): (Vec<_>, Vec<_>) = fields.iter().map(|(member, part)| (member, value(part))).unzip();
            let texts = members.iter().map(|member| field_name(member));
            let (base, rest, given) = match base.as_deref().map(value) {
                Some(base) => (base, Some(quote!(..#private::Val::witness(#result))), quote!(Some(#result))),
                None => (quote!(()), None, quote!(None)),
            };
            quote_spanned!(at=> (match (#(#parts,)* #base,) {
                (#(#names,)* #result,) => #twin::record(
                    || #path { #(#members: #private::Val::witness(#names),)* #rest },
                    &[#((#texts, #private::Val::erase(#names))),*],
                    ::core::option::Option::#given,
                ),
            }))
        }
        Kind::Call(function, arguments) => {
            let mut function = function.clone();
            let arguments = values(arguments);
            let is_associated = builtin::is_associated(&function);
            let Some(last) = function.path.segments.last_mut() else { unreachable!() };
            if is_associated {
                last.ident = builtin::twin_function(&last.ident);
                return quote_spanned!(at=> #function((#(#arguments,)*)));
            }
            // `#[device]` adds a type named like the function. The inner `use` shadows the outer only if it exists.
            let generics = std::mem::take(&mut last.arguments);
            let callee = Ident::new("__Callee", at);
            let trace = quote_spanned!(at=> ({
                use #private::PlainFunction as #callee;
                { use #function as #callee; #callee::__windrow_trace #generics }
            }));
            // The twin also gets the function that the host calls, to confirm that it is its own.
            let witness = call_witness(arguments.len(), at);
            let request = quote_spanned!(at=> #twin::Request::new(#function #generics, #witness, (#(#arguments,)*)));
            quote_spanned!(at=> #twin::Confirmed::result(#trace(#request)))
        }
        Kind::Method { receiver, name, generics, arguments } => {
            let name = builtin::twin_method(name);
            let arguments = values(arguments);
            let mut place = print(receiver);
            if receiver.reference().is_some() {
                place = quote_spanned!(at=> #twin::peel(#place));
            }
            let borrows = stand_in_borrows(receiver.reference(), at);
            quote_spanned!(at=> (match #twin::hold(#place) {
                #result => (#borrows #twin::receiver(#result)).#name #generics(#result, (#(#arguments,)*)),
            }))
        }
        Kind::Block(statements, tail) => {
            let statements = statements.iter().map(statement);
            let tail = if node.diverges() { tail.as_deref().map(run) } else { Some(value_or_unit(tail)) };
            quote_spanned!(at=> ({ #(#statements)* #tail }))
        }
        Kind::If(condition, then, otherwise) => {
            let store = |branch| quote_spanned!(at=> #twin::Branch::set(&#result, #branch););
            let condition = value(condition);
            let then = deliver(then, store);
            let otherwise =
                otherwise.as_deref().map_or_else(|| store(value_or_unit(&None)), |other| deliver(other, store));
            let ty = node.diverges().then(|| quote!(::<()>));
            quote_spanned!(at=> ({
                let #result = #twin::Branch #ty::begin(#condition);
                #then
                #twin::Branch::otherwise(&#result);
                #otherwise
                #twin::Branch::end(#result)
            }))
        }
        Kind::Labelled { label, repeats, body, .. } => {
            let label = label_handle(label);
            let leave = |last| quote_spanned!(at=> #twin::Label::leave(&#label, #last););
            let body = if *repeats { run(body) } else { deliver(body, leave) };
            let ty = node.diverges().then(|| quote!(::<()>));
            quote_spanned!(at=> ({ let #label = #twin::Label #ty::begin(#repeats); #body #twin::Label::end(#label) }))
        }
        Kind::Break(label, last) => {
            let label = label_handle(label);
            let last = value_or_unit(last);
            quote_spanned!(at=> #twin::Label::leave(&#label, #last))
        }
        Kind::Continue(label) => {
            let label = label_handle(label);
            quote_spanned!(at=> #twin::Label::again(&#label))
        }
        Kind::Return(last) => {
            let exit = hidden("exit", at);
            let last = value_or_unit(last);
            quote_spanned!(at=> #twin::Exit::give(&#exit, #last))
        }
        Kind::Fail(message) => {
            let source = source(node.span);
            quote_spanned!(at=> #twin::fail(#message, #source))
        }
        Kind::Phase { item, body } => {
            let group = hidden("item", at);
            let exit = hidden("exit", at);
            let body = returning(body);
            quote_spanned!(at=> ({
                let (#item, #exit) = #twin::ItemTwin::begin_phase(#group);
                #body
                #twin::ItemTwin::end_phase(#group, #exit)
            }))
        }
    }
}

/// What a twin needs in scope, and the checks of how its names were resolved.
pub fn preamble(lowering: &Lowering) -> TokenStream {
    let fallbacks = lowering.methods.iter().map(builtin::fallback);
    let checks = lowering.hygiene.checks();
    quote!(use ::windrow::__private::methods::*; #(#fallbacks)* #checks)
}

/// Whether a constant or a type in this native code has a macro, which may expand to something else in the twin.
pub fn has_macros(native: &TokenStream) -> bool {
    let tokens = Vec::from_iter(native.clone());
    tokens.iter().enumerate().any(|(position, token)| match (token, &tokens[..position]) {
        (TokenTree::Group(_), [.., TokenTree::Ident(_), TokenTree::Punct(mark)]) if mark.as_char() == '!' => true,
        (TokenTree::Group(group), _) => has_macros(&group.stream()),
        _ => false,
    })
}

/// Keeps the analysis from proving anything of code that [`has_macros`].
pub fn warn_of_macros(native: &TokenStream) -> Option<TokenStream> {
    has_macros(native).then(|| quote!(::windrow::__private::twin::note_unsure_constants();))
}

/// The native code reports each lint already.
pub fn allowed_lints() -> TokenStream {
    quote!(#[allow(unused, deprecated, non_camel_case_types, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery)])
}

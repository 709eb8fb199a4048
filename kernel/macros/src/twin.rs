//! Prints the tree as straight-line code over IR handles. Running it once records every branch.
//!
//! A *witness* is a closure that never runs. It has a piece of the host's code, from which rustc infers the same types as
//! there. Its code follows a call of `never`, so lifetimes in it are not checked.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, Lifetime, Member, Pat, Type};

use crate::builtin;
use crate::level::{self, Part};
use crate::lower::Lowering;
use crate::tree::{
    Family, Kind, Node, Reference, Statement, Text, field_name, generated, hidden, is_unique, origin, private,
};

/// The handle type that stands for `ty`.
pub fn handle(ty: &Type) -> TokenStream {
    quote!(::windrow::__private::Val<#ty>)
}

/// What stands before `Self` in a twin's receiver, for a receiver of this kind on the host.
///
/// It is the host's kind around `&Self`. So rustc tries the methods in the same order as on the host, and a fallback
/// that takes `Self` comes after them all.
pub fn stand_in_borrows(reference: Option<Reference>) -> TokenStream {
    match reference {
        None => quote!(&),
        Some(Reference::Shared) => quote!(& &),
        Some(Reference::Mutable) => quote!(&mut &),
    }
}

/// A closure that calls a function with a tuple of `count` arguments, only for rustc to type it.
pub fn call_witness(count: usize, at: Span) -> TokenStream {
    let function = hidden("function", at);
    let names = numbered("operand", count, at);
    let never = never(at);
    quote_spanned!(generated(at)=> |#function, (#(#names,)*)| { #never #function(#(#names),*) })
}

fn never(at: Span) -> TokenStream {
    let private = private(at);
    quote_spanned!(generated(at)=> #private::native::never();)
}

fn numbered(stem: &str, count: usize, at: Span) -> Vec<Ident> {
    (0..count).map(|k| hidden(&format!("{stem}{k}"), at)).collect()
}

pub fn variable(name: &Ident) -> Ident {
    if name == "self" { hidden("self", name.span()) } else { name.clone() }
}

/// The name that generated device code shows.
pub fn display_name(name: impl ToTokens) -> String {
    let text = name.to_token_stream().to_string().replace("r#", "");
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.skip(usize::from(text.starts_with(crate::tree::UNIQUE))).collect::<Vec<_>>().join("_")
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
    if node.diverges() { run(node) } else { consume(coerced(node)) }
}

fn run(node: &Node) -> TokenStream {
    if node.diverges() {
        let node = print(node);
        return quote!(#node;);
    }
    let value = value(node);
    quote!(::windrow::__private::twin::discard(#value);)
}

fn value(node: &Node) -> TokenStream {
    let at = generated(node.span);
    let printed = print(node);
    if node.is_place() { quote_spanned!(at=> ::windrow::__private::twin::read(#printed)) } else { printed }
}

/// The witness of what rustc does to a value that is passed or stored.
fn coercion(at: Span) -> TokenStream {
    let operand = hidden("operand", at);
    let never = never(at);
    quote_spanned!(at=> |#operand| { #never #operand })
}

/// A value where Rust would convert a reference to the type that is expected.
fn coerced(node: &Node) -> TokenStream {
    let at = generated(node.span);
    let value = value(node);
    let witness = coercion(at);
    if node.may_be_reference() {
        quote_spanned!(at=> ::windrow::__private::twin::coerce(#value, #witness))
    } else {
        value
    }
}

fn values(nodes: &[Node]) -> Vec<TokenStream> {
    nodes.iter().map(value).collect()
}

fn value_or_unit(node: &Option<Box<Node>>, value: fn(&Node) -> TokenStream) -> TokenStream {
    node.as_deref().map_or_else(|| quote!(::windrow::__private::twin::constant(())), value)
}

fn statement(statement: &Statement) -> TokenStream {
    match statement {
        Statement::Let { name, mutable, ty, value: initial, .. } => {
            let at = generated(name.span());
            let twin = quote_spanned!(at=> ::windrow::__private::twin);
            let text = display_name(name);
            let initial = initial.as_ref().map(if ty.is_some() { coerced } else { value });
            let ty = ty.as_deref().map(handle).map(|ty| quote!(: #ty));
            match initial {
                Some(initial) if is_unique(name) && !mutable => {
                    quote_spanned!(at=> let #name #ty = #twin::pass(#text, #initial);)
                }
                Some(initial) => quote_spanned!(at=> let #name #ty = #twin::bind(#text, #mutable, #initial);),
                None => quote_spanned!(at=> let #name #ty = #twin::declare(#text);),
            }
        }
        Statement::Run(node) => run(node),
        Statement::Item(code) => code.clone(),
    }
}

/// Applies an operator to these handles. If it assigns, the first is a place.
fn operate(operator: &str, assigns: bool, operands: Vec<TokenStream>, last: Option<&Node>, at: Span) -> TokenStream {
    let twin = quote_spanned!(at=> ::windrow::__private::twin);
    let method = builtin::operator_method(operator, assigns, at);
    let holder = match Family::of(operator) {
        Family::Unary => quote_spanned!(at=> #twin::Operands(#(#operands,)* #twin::constant(()))),
        Family::Binary => quote_spanned!(at=> #twin::Operands(#(#operands),*)),
        Family::Contracted => quote_spanned!(at=> #twin::Contracted(#(#operands),*)),
        Family::Function => {
            let function = Ident::new(operator, at);
            let group = matches!(operator, "tile" | "atomic_tile").then(|| hidden("item", at)).into_iter();
            return quote_spanned!(at=> #twin::#function(#(#group,)* #(#operands),*));
        }
    };
    match last.filter(|_| matches!(operator, "div" | "rem")).map(|divisor| origin(divisor.span, "")) {
        Some(origin) => quote_spanned!(at=> #twin::at(#origin, #holder).#method()),
        None => quote_spanned!(at=> #holder.#method()),
    }
}

/// Prints a call, given its arguments. rustc must see the call before the closures in it, to know their parameters.
fn call(
    arguments: &[Node],
    may_coerce: bool,
    at: Span,
    print_call: impl FnOnce(Vec<TokenStream>) -> TokenStream,
) -> TokenStream {
    let mut names = Vec::new();
    let mut closures = Vec::new();
    let printed = arguments.iter().map(|argument| match &argument.kind {
        Kind::Closure { .. } => {
            names.push(hidden(&format!("closure{}", names.len()), at));
            closures.push(print(argument));
            names.last().to_token_stream()
        }
        _ if may_coerce => coerced(argument),
        _ => value(argument),
    });
    let call = print_call(printed.collect());
    let run = hidden("run", at);
    if closures.is_empty() {
        call
    } else {
        quote_spanned!(at=> ({ let #run = |#(#names),*| #call; #run(#(#closures),*) }))
    }
}

/// An item of the type that `#[device]` names like a function. The inner `use` shadows the outer only if that exists.
fn beside(function: &syn::ExprPath, item: TokenStream, at: Span) -> TokenStream {
    let private = private(at);
    let callee = Ident::new("__Callee", at);
    quote_spanned!(at=> ({ use #private::PlainFunction as #callee; { use #function as #callee; #callee::#item } }))
}

/// The tuple of a call's arguments.
fn tuple_for(call: &Node, arguments: &[TokenStream], at: Span) -> TokenStream {
    let tuple = quote_spanned!(at=> (#(#arguments,)*));
    match call.blamed().map(|call| origin(call, "")) {
        Some(origin) => quote_spanned!(at=> ::windrow::__private::twin::called_at(#origin, #tuple)),
        None => tuple,
    }
}

fn function_call(call: &Node, function: &syn::ExprPath, arguments: Vec<TokenStream>, at: Span) -> TokenStream {
    let twin = quote_spanned!(at=> ::windrow::__private::twin);
    let tuple = tuple_for(call, &arguments, at);
    let mut function = function.clone();
    let is_associated = builtin::is_associated(&function);
    let Some(last) = function.path.segments.last_mut() else { unreachable!() };
    if is_associated {
        last.ident = builtin::twin_function(&last.ident);
        return quote_spanned!(at=> #function(#tuple));
    }
    let generics = std::mem::take(&mut last.arguments);
    let trace = beside(&function, quote_spanned!(at=> __windrow_trace #generics), at);
    // The twin also gets the function that the host calls, to confirm that it is its own.
    let witness = call_witness(arguments.len(), at);
    let request = quote_spanned!(at=> #twin::Request::new(#function #generics, #witness, #tuple));
    quote_spanned!(at=> #twin::Confirmed::result(#trace(#request)))
}

/// The position of the variant that a path names in the type of a handle, or `None` for a struct.
fn variant(like: &Ident, path: Option<TokenStream>, at: Span) -> TokenStream {
    let Some(path) = path else { return quote!(::core::option::Option::None) };
    let sample = hidden("sample", at);
    let test = quote_spanned!(at=> |#sample| match *#sample { #path { .. } => true, _ => false });
    quote_spanned!(at=> ::windrow::__private::twin::variant_like(#like, #test))
}

/// A struct, a variant, or without a path a tuple.
fn record(path: Option<&syn::Path>, fields: &[(Member, &Node)], base: Option<&Node>, at: Span) -> TokenStream {
    let private = private(at);
    let twin = quote_spanned!(at=> #private::twin);
    let [like, rest] = ["like", "rest"].map(|name| hidden(name, at));
    let names = numbered("operand", fields.len(), at);
    let mut destinations = Vec::new();
    let mut in_witness = Vec::new();
    let mut given = Vec::new();
    for (name, (member, part)) in names.iter().zip(fields) {
        let mut typed = name.clone();
        let mut converted = name.to_token_stream();
        if path.is_some() && part.may_be_reference() {
            typed = hidden(&format!("destination{}", destinations.len()), at);
            destinations.push(typed.clone());
            let witness = coercion(at);
            converted = quote_spanned!(at=> #twin::coerce_like(#typed, #name, #witness));
        }
        let text = field_name(member);
        let member = path.map(|_| quote!(#member:));
        in_witness.push(quote_spanned!(at=> #member #private::Val::moved(#typed)));
        given.push(quote_spanned!(at=> (#text, #private::Val::erase(#converted))));
    }
    let parts = fields.iter().map(|(_, part)| value(part));
    let (base, from_base, base_given) = match base.map(value) {
        Some(base) => (base, Some(quote!(..#private::Val::moved(#rest))), quote!(Some(#rest))),
        None => (quote!(()), None, quote!(None)),
    };
    let literal = match path {
        Some(path) => quote_spanned!(at=> #path { #(#in_witness,)* #from_base }),
        None => quote_spanned!(at=> (#(#in_witness,)*)),
    };
    let never = never(at);
    let variant = variant(&like, path.map(ToTokens::to_token_stream), at);
    // A base that is `Default::default()` gets its type from the witness.
    quote_spanned!(at=> (match (#(#parts,)* #base,) {
        (#(#names,)* #rest,) => {
            #(let #destinations = #twin::destination();)*
            let #like = #twin::like(|| { #never #literal });
            #twin::record(#like, #variant, &[#(#given),*], ::core::option::Option::#base_given)
        }
    }))
}

fn matches(scrutinee: &Node, pattern: &Pat, at: Span) -> TokenStream {
    let twin = quote_spanned!(at=> ::windrow::__private::twin);
    let whole = hidden("whole", at);
    let scrutinee = print(scrutinee);
    let target = quote_spanned!(at=> #scrutinee.__windrow_receiver().1);
    let constant = |written: &dyn ToTokens| quote_spanned!(at=> #twin::constant(#written));
    match pattern {
        Pat::Range(syn::PatRange { start, limits, end, .. }) => {
            let order = match limits {
                _ if start.is_some() => quote!(ge),
                syn::RangeLimits::HalfOpen(_) => quote!(lt),
                syn::RangeLimits::Closed(_) => quote!(le),
            };
            let limit = constant(&start.as_ref().or(end.as_ref()));
            quote_spanned!(at=> #twin::#order(#target, #limit))
        }
        Pat::Slice(_) => {
            let (len, or_more) = level::len(pattern);
            quote_spanned!(at=> #twin::has_len(#scrutinee, #len, #or_more))
        }
        Pat::Struct(_) | Pat::TupleStruct(_) => {
            let variant = variant(&whole, level::path(pattern), at);
            quote_spanned!(at=> (match #scrutinee { #whole => #twin::is_variant(#whole, #variant) }))
        }
        _ => {
            let constant = constant(pattern);
            quote_spanned!(at=> #twin::equals(#target, #constant))
        }
    }
}

fn parts(scrutinee: &Node, pattern: &Pat, at: Span) -> TokenStream {
    let private = private(at);
    let twin = quote_spanned!(at=> #private::twin);
    let [whole, sample] = ["whole", "sample"].map(|name| hidden(name, at));
    let wanted = level::bound(pattern).into_iter().map(|(_, part)| match part {
        Part::Named(name) => quote!(#twin::Part::Named(#name)),
        Part::Front(before) => quote!(#twin::Part::Front(#before)),
        Part::Back(after) => quote!(#twin::Part::Back(#after)),
        Part::Between(before, after) => quote!(#twin::Part::Between(#before, #after)),
    });
    let scrutinee = print(scrutinee);
    let list = level::list(pattern);
    let never = never(at);
    let witness =
        quote_spanned!(at=> |#sample| { #never match *#sample { #pattern => #list, _ => #private::native::never() } });
    let variant = variant(&whole, level::path(pattern), at);
    quote_spanned!(at=> (match #scrutinee { #whole => #twin::parts(#whole, #witness, #variant, &[#(#wanted),*]) }))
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
            call(operands, false, at, |handles| operate(operator, false, handles, operands.last(), at))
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
        Kind::Index { base, index, name, is_foreseen, is_mutable } => {
            let function = Ident::new(if *is_mutable { "index_mut" } else { "index" }, at);
            let origin = origin(index.span, name);
            let base = print(base);
            let index = value(index);
            quote_spanned!(at=> #twin::#function(#twin::peel(#base), #index, #is_foreseen, #origin))
        }
        Kind::Deref(pointer) => {
            let pointer = value(pointer);
            quote_spanned!(at=> #twin::deref(#pointer))
        }
        Kind::Borrow { mutable, place } => {
            let function = Ident::new(if *mutable { "borrow_mut" } else { "borrow" }, at);
            let place = print(place);
            quote_spanned!(at=> #twin::#function(#place))
        }
        Kind::Assign(place, new) if new.may_be_reference() => {
            let operand = hidden("operand", at);
            let witness = coercion(at);
            let place = print(place);
            let new = value(new);
            quote_spanned!(at=> (match (#new, #place) {
                (#operand, #result) => #twin::assign(#twin::coerce_like(#result, #operand, #witness), #result),
            }))
        }
        Kind::Assign(place, new) => {
            let place = print(place);
            let new = value(new);
            quote_spanned!(at=> #twin::assign(#new, #place))
        }
        Kind::Update { operator, place, operands } => {
            let names = numbered("operand", operands.len(), at);
            let handles = [print(place)].into_iter().chain(names.iter().map(Ident::to_token_stream));
            let update = operate(operator, true, handles.collect(), operands.last(), at);
            let operands = values(operands);
            quote_spanned!(at=> (match (#(#operands,)*) { (#(#names,)*) => #update }))
        }
        Kind::Tuple(parts) if parts.is_empty() => quote_spanned!(at=> #twin::constant(())),
        Kind::Tuple(parts) => record(None, &Vec::from_iter((0..).map(Member::from).zip(parts)), None, at),
        Kind::Array(elements) => {
            let elements = values(elements);
            quote_spanned!(at=> #twin::array([#(#elements),*]))
        }
        Kind::Repeat(element, len) => {
            let element = value(element);
            quote_spanned!(at=> #twin::repeat(#element, [(); #len]))
        }
        Kind::Struct { path, fields, base } => {
            let fields = Vec::from_iter(fields.iter().map(|(member, part)| (member.clone(), part)));
            record(Some(path), &fields, base.as_deref(), at)
        }
        Kind::Call(function, arguments) => {
            call(arguments, true, at, |handles| function_call(node, function, handles, at))
        }
        Kind::Method { receiver, name, generics, arguments, .. } => {
            let stand_in = hidden("stand_in", at);
            let receiver = print(receiver);
            let method = builtin::twin_method(name);
            call(arguments, true, at, |handles| {
                let tuple = tuple_for(node, &handles, at);
                quote_spanned!(at=> (match #receiver.__windrow_receiver() {
                    (mut #stand_in, #result) => #stand_in.#method #generics(#result, #tuple),
                }))
            })
        }
        Kind::Closure { parameters, body, .. } => {
            let body = if body.diverges() {
                let body = run(body);
                quote_spanned!(at=> #body #twin::read(#twin::declare("")))
            } else {
                coerced(body)
            };
            quote_spanned!(at=> &|(#(#parameters,)*)| { #body })
        }
        Kind::Callback { name, .. } => name.to_token_stream(),
        Kind::Function(function) => {
            let pass = beside(function, quote_spanned!(at=> __windrow_argument), at);
            quote_spanned!(at=> #pass(#function))
        }
        Kind::Invoke(callback, arguments) => {
            call(arguments, true, at, |handles| quote_spanned!(at=> #callback((#(#handles,)*))))
        }
        Kind::Matches(scrutinee, pattern) => matches(scrutinee, pattern, at),
        Kind::Parts(scrutinee, pattern) => parts(scrutinee, pattern, at),
        Kind::Check(scrutinee, patterns) => {
            let scrutinee = print(scrutinee);
            let check = patterns.applied_to(quote_spanned!(at=> *#private::Val::witness(#scrutinee)), at);
            let never = never(at);
            quote_spanned!(at=> ({ let _ = || { #never #check }; #twin::constant(()) }))
        }
        Kind::Block(statements, tail) => {
            let statements = statements.iter().map(statement);
            let tail = if node.diverges() { tail.as_deref().map(run) } else { Some(value_or_unit(tail, value)) };
            quote_spanned!(at=> ({ #(#statements)* #tail }))
        }
        Kind::If(condition, then, otherwise) => {
            let store = |branch| quote_spanned!(at=> #twin::Branch::set(&#result, #branch););
            let condition = value(condition);
            let then = deliver(then, store);
            let otherwise =
                otherwise.as_deref().map_or_else(|| store(value_or_unit(&None, value)), |other| deliver(other, store));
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
            let last = value_or_unit(last, coerced);
            quote_spanned!(at=> #twin::Label::leave(&#label, #last))
        }
        Kind::Continue(label) => {
            let label = label_handle(label);
            quote_spanned!(at=> #twin::Label::again(&#label))
        }
        Kind::Return(last) => {
            let exit = hidden("exit", at);
            let last = value_or_unit(last, coerced);
            quote_spanned!(at=> #twin::Exit::give(&#exit, #last))
        }
        Kind::Fail(message, None) => {
            let origin = origin(node.span, "");
            quote_spanned!(at=> #twin::fail(#message, #origin))
        }
        Kind::Fail(message, Some(Text { values, format })) => {
            let origin = origin(node.span, "");
            let values = value(values);
            quote_spanned!(at=> #twin::fail_showing(#values, #format, #message, #origin))
        }
        Kind::Print(stream, Text { values, format }) => {
            let values = value(values);
            quote_spanned!(at=> #twin::print(#values, #format, #private::Stream::#stream))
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
        (TokenTree::Group(_), [.., TokenTree::Ident(name), TokenTree::Punct(mark)]) if mark.as_char() == '!' => {
            // Only the host formats.
            name != "__windrow_format"
        }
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

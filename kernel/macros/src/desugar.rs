//! Rewrites `for`, `while`, `match`, patterns and macros into simpler Rust, which is then lowered in turn.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprForLoop, ExprMatch, ExprWhile, Ident, Macro, Pat, RangeLimits, Result, Token};

use crate::tree::{NO_ATTRIBUTES, Turns, generated, hidden, is_capitalised, private, spelling};

/// A macro call that lowering turns into a `Statement::PatternCheck`.
pub const PATTERN_CHECK: &str = "__windrow_pattern_check";

fn pattern_check(value: &Ident, code: TokenStream) -> TokenStream {
    let name = Ident::new(PATTERN_CHECK, proc_macro2::Span::call_site());
    quote!(#name!(#value #code);)
}

pub fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(syn::ExprParen { expr: inner, .. }) | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr {
        expr = inner;
    }
    expr
}

pub fn while_loop(ExprWhile { label, cond, body, while_token, .. }: &ExprWhile) -> Result<Expr> {
    syn::parse2(quote_spanned!(generated(while_token.span)=> #label loop { if !(#cond) { break; } #body; }))
}

pub fn for_loop(ExprForLoop { label, pat, expr, body, .. }: &ExprForLoop) -> Result<Expr> {
    let at = generated(expr.span());
    let [next, end, steps, position] = ["next", "end", "steps", "position"].map(|name| hidden(name, at));
    let private = private(at);
    let mut adapters = Vec::new();
    let mut source = unwrapped(expr);
    while let Expr::MethodCall(call) = source {
        let arguments = &call.args;
        adapters.push(match (spelling(&call.method).as_str(), arguments.len()) {
            ("rev", 0) => quote_spanned!(at=> #steps = #private::steps::rev(#steps);),
            ("step_by", 1) => quote_spanned!(at=> #steps = #private::steps::step_by(#steps, #arguments);),
            _ => return Err(unsupported_iterator(&call.method)),
        });
        source = unwrapped(&call.receiver);
    }
    adapters.reverse();
    syn::parse2(match source {
        Expr::Range(syn::ExprRange { start: Some(start), end: Some(stop), limits, .. }) => {
            let inclusive = matches!(limits, RangeLimits::Closed(_));
            if adapters.is_empty() && !inclusive {
                quote_spanned!(at=> {
                    let mut #next = #start;
                    let #end = #stop;
                    #label while #next < #end { let #pat = #next; #next += 1; #body; }
                })
            } else {
                quote_spanned!(at=> {
                    let #next = #start;
                    let #end = #stop;
                    let mut #steps = #private::steps::range(#next, #end, #inclusive);
                    #(#adapters)*
                    #label while #steps.more {
                        let #pat = __windrow_within(#private::steps::advance(&mut #steps, #next), #next, #end, #inclusive);
                        #body;
                    }
                })
            }
        }
        Expr::Range(_) => return Err(Error::new_spanned(source, "give the range both ends, or write a `loop`")),
        Expr::Reference(_) => return Err(unsupported_iterator(source)),
        _ if !adapters.is_empty() => return Err(unsupported_iterator(source)),
        array => quote_spanned!(at=> {
            let #steps = #private::steps::array(#array);
            #label for #position in 0..__windrow_array_len(#steps) { let #pat = #steps[#position]; #body; }
        }),
    })
}

/// What a `for` over this source says about its turns. One over an array has become another, which found `inner`.
pub fn turns_of(source: &Expr, inner: Turns) -> Turns {
    const FEW: i128 = 16;
    fn literal(expr: &Expr) -> Option<i128> {
        match unwrapped(expr) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(value), .. }) => value.base10_parse().ok(),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => literal(expr)?.checked_neg(),
            _ => None,
        }
    }
    match unwrapped(source) {
        Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => Turns {
            are_counted: matches!(limits, RangeLimits::HalfOpen(_)),
            are_few: literal(start).zip(literal(end)).is_some_and(|(start, end)| end.saturating_sub(start) <= FEW),
        },
        Expr::MethodCall(adapter) => Turns { are_counted: false, ..turns_of(&adapter.receiver, inner) },
        _ => Turns { are_few: true, ..inner },
    }
}

fn unsupported_iterator(at: impl ToTokens) -> Error {
    let message =
        "a kernel's `for` takes an array, or a range with `.rev()` and `.step_by(..)`: loop over `0..x.len()`";
    Error::new_spanned(at, message)
}

/// What a pattern demands of a value, and the `let`s that bind its names.
#[derive(Default)]
struct Matcher {
    conditions: Vec<TokenStream>,
    bindings: Vec<TokenStream>,
}

impl Matcher {
    fn new(pattern: &Pat, value: &Ident) -> Result<Self> {
        let mut matcher = Self::default();
        matcher.add(pattern, value.to_token_stream())?;
        Ok(matcher)
    }

    fn condition(&self) -> TokenStream {
        let conditions = &self.conditions;
        if conditions.is_empty() { quote!(true) } else { quote!(#(#conditions)&&*) }
    }

    fn add(&mut self, pattern: &Pat, value: TokenStream) -> Result<()> {
        let at = generated(pattern.span());
        match pattern {
            Pat::Wild(_) => {}
            Pat::Paren(inner) => self.add(&inner.pat, value)?,
            Pat::Ident(name) if is_capitalised(&name.ident) => self.conditions.push(quote!(#value == #name)),
            Pat::Lit(_) | Pat::Path(_) => self.conditions.push(quote_spanned!(at=> #value == #pattern)),
            Pat::Ident(syn::PatIdent { by_ref: None, mutability, ident, subpat, .. }) => {
                self.bindings.push(quote_spanned!(at=> let #mutability #ident = #value;));
                if let Some((_, inner)) = subpat {
                    self.add(inner, value)?;
                }
            }
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { quote!(<=) } else { quote!(<) };
                self.conditions.extend(range.start.iter().map(|start| quote_spanned!(at=> #value >= #start)));
                self.conditions.extend(range.end.iter().map(|end| quote_spanned!(at=> #value #below #end)));
            }
            Pat::Or(or) => {
                let mut cases = Vec::new();
                for case in &or.cases {
                    let mut matcher = Self::default();
                    matcher.add(case, value.clone())?;
                    if !matcher.bindings.is_empty() {
                        return Err(Error::new_spanned(case, "bind the whole value instead: `name @ (a | b)`"));
                    }
                    cases.push(matcher.condition());
                }
                self.conditions.push(quote!((#(#cases)||*)));
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                for (position, element) in elems.iter().enumerate() {
                    let position = syn::Index::from(position);
                    self.add(element, quote!((#value).#position))?;
                }
            }
            Pat::Slice(slice) => {
                for (position, element) in slice.elems.iter().enumerate() {
                    self.add(element, quote!(#value[#position]))?;
                }
            }
            Pat::Struct(fields) => {
                for syn::FieldPat { member, pat, .. } in &fields.fields {
                    self.add(pat, quote!((#value).#member))?;
                }
            }
            _ => {
                let message = "a kernel's patterns are names, `_`, constants, ranges, tuples, arrays and structs";
                return Err(Error::new_spanned(pattern, message));
            }
        }
        Ok(())
    }
}

/// The statements that take `value` apart.
pub fn destructure(pattern: &Pat, value: &Ident) -> Result<Vec<syn::Stmt>> {
    let bindings = Matcher::new(pattern, value)?.bindings;
    let check = pattern_check(value, quote!({ #[allow(unused)] let #pattern = #value; }));
    Ok(syn::parse2::<syn::Block>(quote!({ #check #(#bindings)* }))?.stmts)
}

pub fn match_expression(ExprMatch { expr, arms, match_token, .. }: &ExprMatch) -> Result<Expr> {
    let at = generated(match_token.span);
    let value = hidden("matched", expr.span());
    let mut chain = quote_spanned!(at=> { unreachable!() });
    for (position, arm) in arms.iter().enumerate().rev() {
        if let Some(attribute) = arm.attrs.first() {
            return Err(Error::new_spanned(attribute, NO_ATTRIBUTES));
        }
        let matcher = Matcher::new(&arm.pat, &value)?;
        let condition = matcher.condition();
        let bindings = &matcher.bindings;
        let body = &arm.body;
        let allowed: Vec<_> = bindings.iter().map(|binding| quote!(#[allow(unused)] #binding)).collect();
        chain = match &arm.guard {
            Some((_, guard)) => {
                quote_spanned!(at=> { if #condition && { #(#allowed)* #guard } { #(#allowed)* #body } else #chain })
            }
            None if position + 1 == arms.len() => quote_spanned!(at=> { #(#bindings)* #body }),
            None => quote_spanned!(at=> { if #condition { #(#bindings)* #body } else #chain }),
        };
    }
    let patterns = arms.iter().map(|syn::Arm { pat, guard, .. }| {
        let guard = guard.as_ref().map(|_| quote!(if true));
        quote!(#[allow(unused_variables, unused_mut)] #pat #guard => {})
    });
    let check = pattern_check(&value, quote_spanned!(at=> match #value { #(#patterns)* }));
    syn::parse2(quote_spanned!(at=> { let #value = __windrow_element(#expr); #check #chain }))
}

/// `(a, b) = value`, as one assignment per part.
pub fn assign_parts(left: &Expr, right: &Expr) -> Option<Result<Expr>> {
    let parts = hidden("parts", right.span());
    let (places, is_tuple) = match unwrapped(left) {
        Expr::Tuple(tuple) => (&tuple.elems, true),
        Expr::Array(array) => (&array.elems, false),
        Expr::Infer(_) => return Some(syn::parse2(quote!({ #right; }))),
        _ => return None,
    };
    let names: Vec<_> = (0..places.len()).map(|k| quote::format_ident!("{parts}{k}", span = parts.span())).collect();
    let pattern = if is_tuple { quote!((#(#names,)*)) } else { quote!([#(#names),*]) };
    let places = places.iter();
    Some(syn::parse2(quote!({ let #pattern = #right; #(#places = #names;)* })))
}

pub enum Expanded {
    Code(Box<Expr>),
    Fail(String),
}

pub fn macro_call(call: &Macro) -> Result<Expanded> {
    let name = call.path.segments.last().map(|segment| spelling(&segment.ident)).unwrap_or_default();
    let at = generated(call.span());
    let code = |tokens| syn::parse2(tokens).map(Expanded::Code);
    let operands = match name.as_str() {
        "panic" | "unreachable" => 0,
        "assert" => 1,
        "assert_eq" | "assert_ne" => 2,
        "matches" => {
            return call.parse_body_with(|input: ParseStream| {
                let (value, _, arm): (Expr, Token![,], TokenStream) = (input.parse()?, input.parse()?, input.parse()?);
                code(quote_spanned!(at=> match #value { #arm => true, _ => false }))
            });
        }
        _ => {
            let advice = match name.as_str() {
                "print" | "println" | "eprint" | "eprintln" | "dbg" => "write the value to a buffer, and print that",
                "vec" => "use an array, such as `[0.0; 8]`",
                _ if name.starts_with("debug_assert") => "use `assert!`, which acts alike in every build profile",
                _ => {
                    "use a `#[device] fn`; the macros are `assert!`, `assert_eq!`, `assert_ne!`, `panic!`, `unreachable!` and `matches!`"
                }
            };
            return Err(Error::new_spanned(call, format!("a kernel cannot use `{name}!`: {advice}")));
        }
    };
    let arguments = Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    let Some((operands, message)) = arguments.split_at_checked(operands) else {
        return Err(Error::new_spanned(call, format!("`{name}!` is missing an argument")));
    };
    let message = match message {
        [] => format!("{name}!({})", call.tokens),
        [Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })] if !text.value().contains('{') => text.value(),
        _ => return Err(Error::new_spanned(call, "a kernel cannot format text: give a plain string as the message")),
    };
    let message = message.replace('{', "(").replace('}', ")");
    match operands {
        [holds] => code(quote_spanned!(at=> if !(#holds) { panic!(#message) })),
        [a, b] if name == "assert_eq" => code(quote_spanned!(at=> if (#a) != (#b) { panic!(#message) })),
        [a, b] => code(quote_spanned!(at=> if (#a) == (#b) { panic!(#message) })),
        _ => Ok(Expanded::Fail(message)),
    }
}

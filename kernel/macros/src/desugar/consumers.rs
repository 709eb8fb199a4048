//! What ends an iterator: a `for`, or a method such as `sum`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Expr, ExprForLoop, ExprMethodCall, Ident, RangeLimits, Result};

use super::chain::{Argument, Chain, Role, Source};
use super::indexed::steps;
use super::pipeline::{Pipeline, Setup};
use crate::tree::{Fresh, generated, spelling};

/// `name!('all, 'written?, { .. })`: a `for`'s body inside several loops. Its `break` leaves `'all`, and its `continue`
/// goes on with the innermost.
pub const TURN: &str = "__windrow_turn";

pub fn roles_of(consumer: &str) -> Option<&'static [Role]> {
    Some(match consumer {
        "sum" | "product" | "count" | "last" | "next" | "min" | "max" | "len" | "is_empty" => &[],
        "nth" | "contains" => &[Role::Value],
        "for_each" | "any" | "all" | "position" | "find" | "find_map" | "min_by_key" | "max_by_key" => {
            &[Role::Function(1)]
        }
        "reduce" | "min_by" | "max_by" => &[Role::Function(2)],
        "fold" => &[Role::Value, Role::Function(2)],
        _ => return None,
    })
}

pub fn unknown(call: &ExprMethodCall) -> Error {
    let name = spelling(&call.method);
    let advice = match name.as_str() {
        "collect" | "unzip" | "partition" => "a kernel cannot allocate, so fill an array with `std::array::from_fn`",
        _ => "write a `for` loop over it",
    };
    Error::new_spanned(&call.method, format!("a kernel's iterators have no `{name}`: {advice}"))
}

fn prepared<'a>(chain: &mut Chain, arguments: &mut [Argument], fresh: &'a Fresh) -> Setup<'a> {
    let mut statements = TokenStream::new();
    chain.freeze(&mut statements, fresh);
    arguments.iter_mut().for_each(|argument| argument.freeze(&mut statements, fresh));
    Setup { fresh, at: chain.at, statements: statements.into() }
}

pub fn for_loop(ExprForLoop { label, pat, body, .. }: &ExprForLoop, mut chain: Chain, fresh: &Fresh) -> Result<Expr> {
    let at = chain.at;
    let setup = prepared(&mut chain, &mut [], fresh);
    let pipeline = Pipeline::new(&chain, &setup)?;
    let written = label.as_ref().map(|label| &label.name);
    let loops = if pipeline.is_one_loop() {
        pipeline.loops(written, &setup, &|item| quote_spanned!(at=> let #pat = #item; #body;))
    } else {
        let all = fresh.label(at);
        let turn = Ident::new(TURN, at);
        pipeline.loops(
            Some(&all),
            &setup,
            &|item| quote_spanned!(at=> let #pat = #item; #turn!(#all, #written, #body);),
        )
    };
    let statements = setup.statements.take();
    syn::parse2(quote_spanned!(at=> { #statements #loops }))
}

/// The arguments must fit [`roles_of`] the call.
pub fn method(call: &ExprMethodCall, mut chain: Chain, mut arguments: Vec<Argument>, fresh: &Fresh) -> Result<Expr> {
    let setup = Setup { at: generated(call.method.span()), ..prepared(&mut chain, &mut arguments, fresh) };
    let consumer = Consumer { call, arguments: &arguments, setup: &setup, stop: fresh.label(setup.at) };
    let code = match (spelling(&call.method).as_str(), &chain.source, chain.adapters.is_empty()) {
        ("contains", Source::Range(range), true) => consumer.contains(range),
        ("contains", ..) => return Err(unknown(call)),
        (name, ..) => consumer.consume(name, &Pipeline::new(&chain, &setup)?)?,
    };
    let statements = setup.statements.take();
    syn::parse2(quote_spanned!(setup.at=> { #statements #code }))
}

struct Consumer<'a> {
    call: &'a ExprMethodCall,
    arguments: &'a [Argument],
    setup: &'a Setup<'a>,
    /// The label of the loops.
    stop: syn::Lifetime,
}

impl Consumer<'_> {
    fn contains(&self, range: &syn::ExprRange) -> TokenStream {
        let at = self.setup.at;
        let value = &self.arguments[0];
        let below = if matches!(range.limits, RangeLimits::Closed(_)) { quote!(<=) } else { quote!(<) };
        let from = range.start.iter().map(|start| quote_spanned!(at=> &#start <= #value));
        let to = range.end.iter().map(|end| quote_spanned!(at=> #value #below &#end));
        quote_spanned!(at=> true #(&& #from)* #(&& #to)*)
    }

    /// The loops, and then the result.
    fn consume(&self, name: &str, pipeline: &Pipeline) -> Result<TokenStream> {
        let Self { setup, stop, .. } = self;
        let at = setup.at;
        let function = self.arguments.last();
        let some = quote_spanned!(at=> ::core::option::Option::Some);
        let none = quote_spanned!(at=> ::core::option::Option::None);
        // Each gives its result's first value, and what one item does to that.
        let fold = |first: TokenStream, turn: &dyn Fn(&Ident, &Ident) -> TokenStream| {
            let result = setup.variable(name, first);
            let loops = pipeline.loops(Some(stop), setup, &|item| turn(&result, item));
            quote!(#loops #result)
        };
        Ok(match name {
            "for_each" => pipeline.loops(None, setup, &|item| quote_spanned!(at=> #function(#item);)),
            "len" | "is_empty" => {
                let len = pipeline.indexed(setup).ok_or_else(|| unknown(self.call))?.len;
                if name == "len" { len.into_token_stream() } else { quote_spanned!(at=> #len == 0) }
            }
            "sum" => fold(self.empty("EMPTY_SUM"), &|sum, item| quote_spanned!(at=> #sum += __windrow_term(#item);)),
            "product" => fold(
                self.empty("EMPTY_PRODUCT"),
                &|product, item| quote_spanned!(at=> #product *= __windrow_term(#item);),
            ),
            "count" => fold(quote!(0_usize), &|count, _| quote_spanned!(at=> #count += 1;)),
            "fold" => {
                let first = self.arguments[0].to_token_stream();
                fold(first, &|state, item| quote_spanned!(at=> #state = #function(#state, #item);))
            }
            "any" => {
                fold(quote!(false), &|any, item| quote_spanned!(at=> if #function(#item) { #any = true; break #stop; }))
            }
            "all" => fold(
                quote!(true),
                &|all, item| quote_spanned!(at=> if !#function(#item) { #all = false; break #stop; }),
            ),
            "last" => fold(none, &|last, item| quote_spanned!(at=> #last = #some(#item);)),
            "next" => fold(none, &|next, item| quote_spanned!(at=> #next = #some(#item); break #stop;)),
            "nth" => {
                let left = setup.variable("left", setup.size(function).into_token_stream());
                fold(
                    none,
                    &|nth, item| quote_spanned!(at=> if #left == 0 { #nth = #some(#item); break #stop; } #left -= 1;),
                )
            }
            "position" => {
                let count = setup.variable("count", quote!(0_usize));
                fold(
                    none,
                    &|found, item| quote_spanned!(at=> if #function(#item) { #found = #some(#count); break #stop; } #count += 1;),
                )
            }
            "find" => fold(
                none,
                &|found, item| quote_spanned!(at=> if #function(&#item) { #found = #some(#item); break #stop; }),
            ),
            "find_map" => fold(
                none,
                &|found, item| quote_spanned!(at=> #found = #function(#item); if let #some(_) = #found { break #stop; }),
            ),
            "min_by_key" | "max_by_key" => self.by_key(name, pipeline),
            _ => fold(none, &|best, item| self.reduce_into(best, item, |old| self.choice(name, old, item))),
        })
    }

    /// The sum or the product of nothing, in the type that the call names.
    fn empty(&self, constant: &str) -> TokenStream {
        let at = self.setup.at;
        let steps = steps(at);
        let ty = self.call.turbofish.as_ref().map_or(quote!(_), |given| given.args.to_token_stream());
        let constant = Ident::new(constant, at);
        quote_spanned!(at=> <#ty as #steps::Summable>::#constant)
    }

    /// Keeps the first item in an `Option`, and then what `join` makes of the old value.
    fn reduce_into(&self, kept: &Ident, item: &Ident, join: impl FnOnce(&Ident) -> TokenStream) -> TokenStream {
        let at = self.setup.at;
        let old = self.setup.fresh.passing(at);
        let joined = join(&old);
        quote_spanned!(at=> #kept = ::core::option::Option::Some(match __windrow_option_like(#kept, &#item) {
            ::core::option::Option::Some(#old) => #joined,
            ::core::option::Option::None => #item,
        });)
    }

    /// Of equal items, the least is the first and the greatest the last.
    fn choice(&self, name: &str, old: &Ident, item: &Ident) -> TokenStream {
        let at = self.setup.at;
        let function = self.arguments.last();
        let is_greater = match name {
            "reduce" => return quote_spanned!(at=> #function(#old, #item)),
            "min" | "max" => quote_spanned!(at=> &#old > &#item),
            _ => quote_spanned!(at=> matches!(#function(&#old, &#item), ::core::cmp::Ordering::Greater)),
        };
        let [then, otherwise] = if name.starts_with("max") { [old, item] } else { [item, old] };
        quote_spanned!(at=> if #is_greater { #then } else { #otherwise })
    }

    fn by_key(&self, name: &str, pipeline: &Pipeline) -> TokenStream {
        let Self { setup, .. } = self;
        let at = setup.at;
        let key = &self.arguments[0];
        let best = setup.variable("best", quote_spanned!(at=> ::core::option::Option::None));
        let pair = setup.fresh.passing(at);
        let loops = pipeline.loops(None, setup, &|item| {
            let kept = self.reduce_into(&best, &pair, |old| {
                let [then, otherwise] = if name == "max_by_key" { [old, &pair] } else { [&pair, old] };
                quote_spanned!(at=> if &#old.0 > &#pair.0 { #then } else { #otherwise })
            });
            quote_spanned!(at=> let #pair = (#key(&#item), #item); #kept)
        });
        quote_spanned!(at=> #loops #best.map(|#pair| #pair.1))
    }
}

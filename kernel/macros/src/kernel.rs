//! `kernel!` and `group_kernel!`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprClosure, Ident, Pat, Result, Token};

use crate::desugar::unwrapped;
use crate::lower::{Capture, Lowering, ambiguous_writes, into_block, list};
use crate::native::{self, Native};
use crate::tree::{Kind, Node, generated, hidden};
use crate::{foresee, hoist, lanes, planar, regroup, twin};

fn parse(input: ParseStream) -> Result<(bool, ExprClosure)> {
    let fast_math = input.peek(Ident) && input.peek2(Token![,]);
    if fast_math {
        let (option, _): (Ident, Token![,]) = (input.parse()?, input.parse()?);
        if option != "fast_math" {
            return Err(Error::new_spanned(option, "the only option is `fast_math`"));
        }
    }
    let closure: Expr = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    match unwrapped(&closure) {
        Expr::Closure(closure) if closure.asyncness.is_none() => Ok((fast_math, closure.clone())),
        other => Err(Error::new_spanned(other, "a kernel is a plain closure, written in place: `kernel!(|i| ..)`")),
    }
}

/// The three lists that describe some captures: their values, the pattern that binds them, and their names.
fn lists(captures: &[&Capture], single: bool) -> (TokenStream, TokenStream, Vec<String>) {
    let values = list(captures.iter().map(|Capture { path, own_indexed, assigned, group_scope, aliases, .. }| {
        let scope = match (single, group_scope) {
            (true, _) => quote!(SingleScope),
            (_, true) => quote!(GroupScope),
            _ => quote!(ItemScope<#own_indexed>),
        };
        let at = generated(path.span());
        let mut value = quote_spanned!(at=> &#path);
        for alias in aliases {
            value = quote_spanned!(generated(alias.span())=> &::windrow::__private::same_accessor(#value, &#alias));
        }
        if *assigned {
            value = quote_spanned!(at=> ::windrow::__private::assignable(#value));
        }
        quote_spanned!(at=> ::windrow::__private::capture::<::windrow::__private::#scope, _>(#value))
    }));
    let pattern = list(captures.iter().map(|capture| capture.name.to_token_stream()));
    (values, pattern, captures.iter().map(|capture| twin::display_name(&capture.path)).collect())
}

pub fn expand(input: TokenStream, grouped: bool) -> Result<TokenStream> {
    let (fast_math, closure) = parse.parse2(input)?;
    expand_closure(&closure, fast_math, grouped, Vec::new())
}

fn expand_closure(closure: &ExprClosure, fast_math: bool, grouped: bool, written: Vec<String>) -> Result<TokenStream> {
    let mut lowering = Lowering::default();
    lowering.written = written;
    lowering.captures = Some(Vec::new());
    lowering.fast_math = fast_math;
    lowering.group_scope = grouped;
    let [item, group, exit, all_lanes] = ["item", "group", "exit", "lanes"].map(|name| hidden(name, Span::call_site()));

    let mut parameters = closure.inputs.iter();
    let single = closure.inputs.is_empty();
    let prelude = match parameters.next() {
        Some(id) => lowering.declare_id(id, &item, grouped)?,
        None if grouped => return Err(Error::new_spanned(closure, "name the group: `group_kernel!(|g| ..)`")),
        None => Vec::new(),
    };
    let reducers: Vec<_> = parameters.collect();
    for reducer in &reducers {
        match reducer {
            Pat::Ident(syn::PatIdent { mutability: None, by_ref: None, ident, .. }) => lowering.declare_reducer(ident),
            Pat::Wild(_) => {}
            _ => return Err(Error::new_spanned(reducer, "give each reducer a plain name, with no type and no `mut`")),
        }
    }
    let mut body = lowering.expression(&closure.body)?;
    if !body.diverges() {
        body = Node { span: body.span, kind: Kind::Operator("nothing", vec![body]) };
    }
    let mut body = into_block(prelude, body);
    hoist::loops(&mut body, &lowering.fresh);
    if fast_math {
        regroup::cancel(&mut body);
    }
    foresee::mark_indices(&mut body);

    let captures = lowering.captures.take().unwrap_or_default();
    let ambiguous = ambiguous_writes(&captures);
    if lowering.written.is_empty() && !ambiguous.is_empty() {
        return expand_closure(closure, fast_math, grouped, ambiguous);
    }
    let (of_group, of_item): (Vec<_>, Vec<_>) = captures.iter().partition(|capture| capture.group_scope);
    let (item_values, item_views, item_names) = lists(&of_item, single);
    let (group_values, group_views, group_names) = lists(&of_group, single);
    let reducer_count = reducers.len();
    let reducer_patterns = reducers;
    let reducers = quote!((#(#reducer_patterns,)*));

    let phase_parameters = quote!(#[allow(unused)] #item_views, #[allow(unused)] #reducers);
    let native_body =
        Native { phase_parameters, regroups: fast_math, planar: planar::locals(&body), ..Native::default() }
            .print(&body);
    let warning = twin::warn_of_macros(&native_body);
    let twin_body = twin::returning(&body);
    let preamble = twin::preamble(&lowering);
    let native_lints = native::allowed_lints();
    let twin_lints = twin::allowed_lints();
    let has_fast_forms = !single && warning.is_none();
    let omits_checks = has_fast_forms && foresee::may_omit_checks(&body);
    let in_lanes = (has_fast_forms && !grouped).then(|| lanes::body(&body, &captures, &reducer_patterns)).flatten();
    let has_lanes = in_lanes.is_some();
    let lanes_closure = match in_lanes {
        _ if grouped => quote!(),
        Some(body) => quote!(#twin_lints #[inline(always)] |#item, #item_views, #all_lanes| #body,),
        None => quote!(|_, _, _| false,),
    };
    let (build, values, native_parameters, twin_views) = if grouped {
        let values = quote!((#group_values, #item_values));
        (
            quote!(group_kernel),
            values,
            quote!(#group_views, #[allow(unused)] #group),
            quote!((#group_views, #item_views)),
        )
    } else {
        (quote!(kernel), item_values, quote!(#item_views, #reducers), item_views)
    };
    let signature = if single { quote!(SINGLE) } else { quote!(RANGE) };
    Ok(quote!({
        #[allow(unused_imports)]
        use ::windrow::__private::methods::*;
        static __SITE: ::windrow::__private::Site =
            ::windrow::__private::Site::new(#fast_math, &[#(#group_names,)* #(#item_names),*]);
        ::windrow::__private::#build(
            ::windrow::__private::Signature::<_, _, #reducer_count>::#signature,
            unsafe { ::windrow::__private::OneSource::vouch() },
            ::windrow::__private::FastForms::<#omits_checks, #has_lanes>,
            &__SITE,
            #values,
            #native_lints #[inline(always)] |#[allow(unused)] #item, #native_parameters| #native_body,
            #lanes_closure
            #twin_lints |#item, #twin_views, #reducers, #exit| { #preamble #warning #twin_body },
        )
    }))
}

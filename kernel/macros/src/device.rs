//! `#[device]`: gives functions their twins.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, Ident, ImplItem, Item, Pat, Result, Signature, TraitItem, Type, Visibility};

use crate::lower::{Lowering, into_block};
use crate::native::{self, Native};
use crate::tree::{Kind, Node, hidden};
use crate::{builtin, twin};

/// Where a function is defined.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Module,
    Inherent,
    Trait,
    TraitImpl,
}

struct Function<'a> {
    attributes: &'a [Attribute],
    visibility: &'a Visibility,
    signature: &'a Signature,
    body: Option<&'a Block>,
    home: Home,
    /// A method of the language itself, which ordinary Rust never calls by its plain name.
    builtin: bool,
}

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let builtin = options.to_string() == "builtin";
    if !builtin && !options.is_empty() {
        return Err(Error::new_spanned(options, "`#[device]` takes no options"));
    }
    let function = |attributes, visibility, signature, body, home| {
        Function { attributes, visibility, signature, body, home, builtin }.expand()
    };
    match &syn::parse2(item)? {
        Item::Fn(f) => function(&f.attrs, &f.vis, &f.sig, Some(&f.block), Home::Module),
        Item::Impl(block) => {
            let home = if block.trait_.is_some() { Home::TraitImpl } else { Home::Inherent };
            let mut expanded = block.clone();
            for (item, new) in block.items.iter().zip(&mut expanded.items) {
                if let ImplItem::Fn(f) = item {
                    *new = ImplItem::Verbatim(function(&f.attrs, &f.vis, &f.sig, Some(&f.block), home)?);
                }
            }
            Ok(expanded.into_token_stream())
        }
        Item::Trait(block) => {
            let mut expanded = block.clone();
            for (item, new) in block.items.iter().zip(&mut expanded.items) {
                if let TraitItem::Fn(f) = item {
                    check_trait_function(block, f)?;
                    *new = TraitItem::Verbatim(function(&f.attrs, &Visibility::Inherited, &f.sig, None, Home::Trait)?);
                }
            }
            Ok(expanded.into_token_stream())
        }
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a `fn`, an `impl` or a `trait`; a struct takes `#[derive(Element)]`",
        )),
    }
}

fn check_trait_function(owner: &syn::ItemTrait, function: &syn::TraitItemFn) -> Result<()> {
    let name = &function.sig.ident;
    // An `impl` without `#[device]` could replace the default on the host alone.
    let message = if function.default.is_some() {
        "a device trait has no default bodies: write this in each `impl`, or as a generic `#[device] fn`".into()
    } else if builtin::is_shadowed(name) {
        format!(
            "on a number or an array, Rust's own `{name}` would run instead: choose another name, or write a `#[device] fn`"
        )
    } else if function.sig.receiver().is_some() && owner.supertraits.is_empty() {
        format!("a kernel calls methods only on elements: write `trait {}: Element`", owner.ident)
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(name, message))
}

impl Function<'_> {
    fn expand(&self) -> Result<TokenStream> {
        let Function { visibility, signature, .. } = self;
        if signature.asyncness.is_some() || signature.unsafety.is_some() || signature.constness.is_some() {
            return Err(Error::new_spanned(
                signature,
                "a device function is a plain `fn`: not `async`, `const` or `unsafe`",
            ));
        }
        let name = &signature.ident;
        if self.builtin && !builtin::is_builtin(name) {
            return Err(Error::new_spanned(name, "add this name to the list of built-in methods"));
        }
        // `#[intrinsic(Operation)]` keeps the body as it is, and makes the twin that one IR operation.
        let (intrinsic, attributes): (Vec<_>, Vec<_>) =
            self.attributes.iter().partition(|a| a.path().is_ident("intrinsic"));
        let attributes: Vec<_> = attributes.into_iter().filter(|a| !a.path().is_ident("inline")).collect();
        let conditions: Vec<_> = attributes.iter().filter(|a| a.path().is_ident("cfg")).collect();
        let (names, types) = self.parameters();

        let mut native_signature = (*signature).clone();
        let (native_body, twin_body) = match (self.body, intrinsic.first()) {
            (None, _) => (quote!(;), quote!(;)),
            (Some(body), Some(intrinsic)) => {
                let operation: TokenStream = intrinsic.parse_args()?;
                let operation = quote!(::windrow::__private::Operation::#operation);
                let traced = quote!({ let (#(#names,)*) = __arguments; ::windrow::__private::twin::intrinsic(#operation, &[#(#names.erase()),*]) });
                (body.to_token_stream(), traced)
            }
            (Some(body), None) => self.bodies(body, &mut native_signature, &names)?,
        };
        if self.builtin {
            native_signature.ident = builtin::native_name(name);
        }
        let inline = self.body.map(|_| quote!(#[inline(always)]));
        let (native_lints, twin_lints) = (native::allowed_lints(), twin::allowed_lints());
        let mut items = quote!(#(#attributes)* #inline #native_lints #visibility #native_signature #native_body);

        let (generics, bounds) = (&signature.generics, &signature.generics.where_clause);
        let handles: Vec<_> = types.iter().map(twin::handle).collect();
        let output = match &signature.output {
            syn::ReturnType::Default => quote!(::windrow::__private::Val<()>),
            syn::ReturnType::Type(_, ty) => twin::handle(ty),
        };
        let added = quote!(#(#conditions)* #[doc(hidden)] #twin_lints);
        let twin_signature = quote!(#generics(__arguments: (#(#handles,)*)) -> #output #bounds);
        if self.home == Home::Module {
            items.extend(quote! {
                #added #[allow(missing_debug_implementations)] #visibility enum #name {}
                #added impl #name { #visibility fn trace #twin_signature #twin_body }
            });
            return Ok(items);
        }
        let twin_function = builtin::twin_function(name);
        items.extend(quote!(#added #visibility fn #twin_function #twin_signature #twin_body));
        if self.home == Home::TraitImpl {
            return Ok(items);
        }

        let given = signature.generics.params.iter().filter_map(|parameter| match parameter {
            syn::GenericParam::Type(ty) => Some(&ty.ident),
            syn::GenericParam::Const(constant) => Some(&constant.ident),
            syn::GenericParam::Lifetime(_) => None,
        });
        let given = quote!(::<#(#given),*>);
        if let Some(receiver) = signature.receiver() {
            let this = if receiver.reference.is_some() {
                quote!(::windrow::__private::twin::borrow(__this))
            } else {
                quote!(__this)
            };
            let (method, names, handles) = (builtin::twin_method(name), &names[1..], &handles[1..]);
            items.extend(quote! {
                #added #visibility fn #method #generics(self, __this: ::windrow::__private::Val<Self>, (#(#names,)*): (#(#handles,)*)) -> #output #bounds {
                    Self::#twin_function #given((#this, #(#names,)*))
                }
            });
        }
        if !self.builtin && builtin::is_builtin(name) {
            let (alias, output) = (builtin::native_name(name), &signature.output);
            let mut names = names;
            if signature.receiver().is_some() {
                names[0] = Ident::new("self", Span::call_site());
            }
            items.extend(quote! {
                #added #[inline(always)] #visibility fn #alias #generics(#(#names: #types),*) #output #bounds {
                    Self::#name #given(#(#names),*)
                }
            });
        }
        Ok(items)
    }

    fn parameters(&self) -> (Vec<Ident>, Vec<Type>) {
        let parameter = |(position, input): (usize, &FnArg)| {
            let (FnArg::Receiver(syn::Receiver { ty, .. }) | FnArg::Typed(syn::PatType { ty, .. })) = input;
            (hidden(&format!("argument{position}"), input.span()), (**ty).clone())
        };
        self.signature.inputs.iter().enumerate().map(parameter).unzip()
    }

    /// Lowers the body, and replaces each parameter pattern in `signature` by a name that the body takes apart.
    fn bodies(&self, body: &Block, signature: &mut Signature, names: &[Ident]) -> Result<(TokenStream, TokenStream)> {
        let mut lowering = Lowering::default();
        let name = signature.ident.to_string();
        lowering.function = Some(if self.home == Home::Module { name.clone() } else { format!("Self::{name}") });
        let [call, exit] = ["call", "exit"].map(|name| hidden(name, Span::call_site()));
        let (mut prelude, mut parameters) = (Vec::new(), Vec::new());
        for (input, argument) in signature.inputs.iter_mut().zip(names) {
            let (bound, mutable) = match input {
                FnArg::Receiver(receiver) => (
                    Ident::new("self", receiver.self_token.span),
                    receiver.reference.is_none() && receiver.mutability.is_some(),
                ),
                FnArg::Typed(typed) => match &*typed.pat {
                    Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, ident, mutability, .. }) => {
                        (ident.clone(), mutability.is_some())
                    }
                    pattern => {
                        let whole = Node { span: pattern.span(), kind: Kind::Variable(argument.clone()) };
                        prelude.extend(lowering.bind(pattern, None, Some(whole))?);
                        *typed.pat = syn::parse_quote!(#argument);
                        (argument.clone(), false)
                    }
                },
            };
            lowering.declare_variable(&bound);
            let (text, bound) = (twin::display_name(&bound), twin::variable(&bound));
            parameters.push(quote!(let #bound = #call.parameter(#text, #mutable, #argument);));
        }
        let body = into_block(prelude, lowering.block(body)?);
        let (native, traced) = (Native::default().print(&body), twin::returning(&body));
        let (preamble, builtin) = (twin::preamble(&lowering.methods), self.builtin);
        let native = quote!({ #[allow(unused_imports)] use ::windrow::__private::methods::*; #native });
        let traced = quote!({
            #preamble
            let (#(#names,)*) = __arguments;
            let #call = ::windrow::__private::twin::Call::new(|| {}, #name, #builtin, &[#(#names.erase()),*]);
            if let Some(#exit) = #call.first_time() { #(#parameters)* #traced }
            #call.finish()
        });
        Ok((native, traced))
    }
}

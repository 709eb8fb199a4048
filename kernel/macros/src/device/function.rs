//! One device function, and its two forms.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, GenericParam, Ident, ItemTrait, Pat, Result, Signature, Visibility};

use super::attributes;
use super::signature::{Callable, type_of};
use crate::lower::{Lowering, into_block};
use crate::native::{self, Native};
use crate::tree::{Kind, Node, Origin, hidden, spelling};
use crate::{builtin, foresee, hoist, twin};

/// Where a function is defined.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    Module,
    Inherent,
    Trait(&'a ItemTrait),
    TraitImpl,
    /// The `impl` of a standard trait's namesake.
    Namesake,
}

pub struct Function<'a> {
    pub attributes: &'a [Attribute],
    pub visibility: &'a Visibility,
    pub signature: &'a Signature,
    pub body: Option<&'a Block>,
    pub home: Home<'a>,
    /// A method of the language itself, which ordinary Rust never calls by its plain name.
    pub builtin: bool,
}

/// A slice of these handles, without their types.
fn erased(handles: &[Ident]) -> TokenStream {
    quote!(&[#(::windrow::__private::Val::erase(#handles)),*])
}

impl Function<'_> {
    /// The function for the host, whole, and the body of its twin, whose parameter is the tuple `__arguments`.
    pub fn forms(&self) -> Result<(TokenStream, TokenStream)> {
        let Function { visibility, signature, .. } = self;
        let is_free_const = signature.constness.is_some() && !matches!(self.home, Home::Inherent);
        if signature.asyncness.is_some() || signature.unsafety.is_some() || is_free_const {
            let message = "a device function is neither `async` nor `unsafe`, and only one in an `impl` can be `const`";
            return Err(Error::new_spanned(signature, message));
        }
        let name = &signature.ident;
        if self.builtin && !builtin::is_builtin(name) && !builtin::is_of_library(name) {
            return Err(Error::new_spanned(name, "add this name to the list of built-in methods"));
        }
        // `#[intrinsic(Operation)]` keeps the body as it is, and makes the twin that one IR operation.
        let (intrinsic, attributes): (Vec<_>, Vec<_>) =
            self.attributes.iter().partition(|a| a.path().is_ident("intrinsic"));
        let attributes: Vec<_> = attributes.into_iter().filter(|a| !a.path().is_ident("inline")).collect();
        let names = self.parameter_names();

        let mut native_signature = (*signature).clone();
        let (native_body, twin_body) = match (self.body, intrinsic.first()) {
            (None, _) => (quote!(;), quote!(;)),
            (Some(body), Some(intrinsic)) => {
                // Nothing checks the body against the operation, so these paths exist only inside Windrow.
                let operation: TokenStream = intrinsic.parse_args()?;
                let erased = erased(&names);
                let traced = quote!({
                    let (#(#names,)*) = __arguments;
                    ::windrow::trace::operators::intrinsic(::windrow::ir::Operation::#operation, #erased)
                });
                (body.to_token_stream(), traced)
            }
            (Some(body), None) => self.bodies(body, &mut native_signature, &names)?,
        };
        native_signature.ident = self.native_name();
        let inline = self.body.map(|_| quote!(#[inline(always)]));
        let lints = native::allowed_lints();
        // Kernel code cannot be `const`, so ordinary Rust keeps such a function as it is written.
        let (as_written, hidden) = match native_signature.constness.take() {
            Some(_) => {
                let Function { attributes, body, .. } = self;
                (quote!(#(#attributes)* #[allow(dead_code)] #visibility #signature #body), quote!(#[doc(hidden)]))
            }
            None => Default::default(),
        };
        let native =
            quote!(#as_written #(#attributes)* #hidden #inline #lints #visibility #native_signature #native_body);
        Ok((native, twin_body))
    }

    /// The name under which the function itself is defined for the host.
    pub fn native_name(&self) -> Ident {
        let name = &self.signature.ident;
        match self.home {
            Home::Namesake => Ident::new("__windrow_operate", name.span()),
            _ if self.builtin => builtin::native_method(name),
            _ if self.signature.constness.is_some() => quote::format_ident!("__windrow_const_{name}"),
            _ => name.clone(),
        }
    }

    /// The attributes of each item that is added beside the function.
    pub fn hidden_attributes(&self) -> TokenStream {
        let existence = attributes::existence(self.attributes);
        let lints = twin::allowed_lints();
        quote!(#existence #[doc(hidden)] #lints)
    }

    pub fn parameter_names(&self) -> Vec<Ident> {
        let inputs = self.signature.inputs.iter().enumerate();
        inputs.map(|(position, input)| hidden(&format!("argument{position}"), input.span())).collect()
    }

    /// The function's own generic parameters, as the arguments of a call.
    pub fn turbofish(&self) -> TokenStream {
        let given = self.signature.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(ty) => Some(&ty.ident),
            GenericParam::Const(constant) => Some(&constant.ident),
            GenericParam::Lifetime(_) => None,
        });
        quote!(::<#(#given),*>)
    }

    /// Lowers the body, and replaces each parameter pattern in `signature` by a name that the body takes apart.
    fn bodies(&self, body: &Block, signature: &mut Signature, names: &[Ident]) -> Result<(TokenStream, TokenStream)> {
        let mut lowering = Lowering::default();
        let name = spelling(&signature.ident);
        lowering.function = match self.home {
            Home::Module => Some(name.clone()),
            Home::Namesake => None,
            _ => Some(format!("Self::{name}")),
        };
        lowering.generic_parameters =
            signature.generics.const_params().map(|constant| constant.ident.clone()).collect();
        let [call, exit] = ["call", "exit"].map(|name| hidden(name, Span::call_site()));
        let twin = quote!(::windrow::__private::twin);
        let mut prelude = Vec::new();
        let mut parameters = Vec::new();
        let mut values = Vec::new();
        for (input, argument) in signature.inputs.iter_mut().zip(names) {
            let ty = type_of(input).clone();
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
                        let whole = Node::variable(argument.clone(), Origin::Unknown, false, pattern.span());
                        if !matches!(pattern, Pat::Wild(_)) {
                            prelude.extend(lowering.bind(pattern, None, Some(whole))?);
                        }
                        *typed.pat = syn::parse_quote!(#argument);
                        (argument.clone(), false)
                    }
                },
            };
            if Callable::of(&ty, &self.signature.generics).is_some() {
                lowering.declare_callback(&bound);
                parameters.push(quote!(let #bound = #argument;));
                continue;
            }
            lowering.declare_parameter(&bound, mutable, &ty);
            values.push(argument.clone());
            let text = twin::display_name(&bound);
            let bound = twin::variable(&bound);
            parameters.push(quote!(let #bound = #twin::Call::parameter(&#call, #text, #mutable, #argument);));
        }
        let mut body = into_block(prelude, lowering.block(body)?);
        hoist::loops(&mut body, &lowering.fresh);
        foresee::mark_indices(&mut body);
        let native = Native::default().print(&body);
        let traced = twin::returning(&body);
        let preamble = twin::preamble(&lowering);
        let warning = twin::warn_of_macros(&native);
        let builtin = self.builtin;
        let takes_closures = values.len() < names.len();
        let ends_otherwise = body.diverges() || body.all().iter().any(|node| matches!(node.kind, Kind::Return(_)));
        let callee = quote!(#twin::Callee { name: #name, builtin: #builtin, takes_closures: #takes_closures, ends_otherwise: #ends_otherwise });
        let erased = erased(&values);
        let native = quote!({ #[allow(unused_imports)] use ::windrow::__private::methods::*; #native });
        let traced = quote!({
            #preamble
            let (#(#names,)*) = __arguments;
            let #call = #twin::Call::new(|| {}, #callee, #erased);
            if let ::core::option::Option::Some(#exit) = #twin::Call::exit(&#call) { #warning #(#parameters)* #traced }
            #twin::Call::finish(#call)
        });
        Ok((native, traced))
    }
}

//! One device function, and its two forms.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Ident, ItemTrait, Pat, Result, ReturnType, Signature, Type,
    Visibility,
};

use super::attributes;
use crate::lower::{Lowering, into_block};
use crate::native::{self, Native};
use crate::tree::{Node, Origin, Reference, hidden, spelling};
use crate::{builtin, foresee, twin};

/// Where a function is defined.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    Module,
    Inherent,
    Trait(&'a ItemTrait),
    TraitImpl,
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

fn type_of(input: &FnArg) -> &Type {
    let (FnArg::Receiver(syn::Receiver { ty, .. }) | FnArg::Typed(syn::PatType { ty, .. })) = input;
    ty
}

/// A slice of these handles, without their types.
fn erased(handles: &[Ident]) -> TokenStream {
    quote!(&[#(::windrow::__private::Val::erase(#handles)),*])
}

impl Function<'_> {
    /// The function for the host, whole, and the body of its twin, whose parameter is the tuple `__arguments`.
    pub fn forms(&self) -> Result<(TokenStream, TokenStream)> {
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
        Ok((quote!(#(#attributes)* #inline #lints #visibility #native_signature #native_body), twin_body))
    }

    /// The name under which the function itself is defined for the host.
    pub fn native_name(&self) -> Ident {
        let name = &self.signature.ident;
        if self.builtin { builtin::native_method(name) } else { name.clone() }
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

    pub fn parameter_types(&self) -> Vec<Type> {
        self.signature.inputs.iter().map(type_of).cloned().collect()
    }

    pub fn output_type(&self) -> Type {
        match &self.signature.output {
            ReturnType::Default => syn::parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        }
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
        lowering.function =
            Some(if matches!(self.home, Home::Module) { name.clone() } else { format!("Self::{name}") });
        let [call, exit] = ["call", "exit"].map(|name| hidden(name, Span::call_site()));
        let twin = quote!(::windrow::__private::twin);
        let mut prelude = Vec::new();
        let mut parameters = Vec::new();
        for (input, argument) in signature.inputs.iter_mut().zip(names) {
            let reference = Reference::of_type(type_of(input));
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
                        let whole = Node::variable(argument.clone(), Origin::Unknown, pattern.span());
                        prelude.extend(lowering.bind(pattern, None, Some(whole))?);
                        *typed.pat = syn::parse_quote!(#argument);
                        (argument.clone(), false)
                    }
                },
            };
            lowering.declare_variable(&bound, reference);
            let text = twin::display_name(&bound);
            let bound = twin::variable(&bound);
            parameters.push(quote!(let #bound = #twin::Call::parameter(&#call, #text, #mutable, #argument);));
        }
        let mut body = into_block(prelude, lowering.block(body)?);
        foresee::mark_indices(&mut body);
        let native = Native::default().print(&body);
        let traced = twin::returning(&body);
        let preamble = twin::preamble(&lowering);
        let warning = twin::warn_of_macros(&native);
        let builtin = self.builtin;
        let erased = erased(names);
        let native = quote!({ #[allow(unused_imports)] use ::windrow::__private::methods::*; #native });
        let traced = quote!({
            #preamble
            let (#(#names,)*) = __arguments;
            let #call = #twin::Call::new(|| {}, #name, #builtin, #erased);
            if let ::core::option::Option::Some(#exit) = #twin::Call::first_time(&#call) { #warning #(#parameters)* #traced }
            #twin::Call::finish(#call)
        });
        Ok((native, traced))
    }
}

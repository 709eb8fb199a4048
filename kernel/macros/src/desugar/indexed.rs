//! An iterator whose length is known, and whose items can be had by their positions.
//!
//! Such an iterator is one counted loop, however it was zipped, skipped or reversed. That is what the optimiser looks for.

use std::cell::RefCell;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{ExprRange, Ident, RangeLimits};

use super::chain::{Cut, Slice};
use super::loops;
use crate::tree::{Fresh, private};

/// The statements that run before an iterator's loops.
pub struct Setup<'a> {
    pub fresh: &'a Fresh,
    pub at: Span,
    pub statements: RefCell<TokenStream>,
}

impl Setup<'_> {
    fn declare(&self, mutability: Option<TokenStream>, stem: &str, value: TokenStream) -> Ident {
        let name = self.fresh.name(stem, self.at);
        self.statements.borrow_mut().extend(quote_spanned!(self.at=> let #mutability #name = #value;));
        name
    }

    pub fn constant(&self, stem: &str, value: TokenStream) -> Ident {
        self.declare(None, stem, value)
    }

    pub fn variable(&self, stem: &str, value: TokenStream) -> Ident {
        self.declare(Some(quote!(mut)), stem, value)
    }

    /// The same value, which must be a `usize`.
    pub fn size(&self, value: impl ToTokens) -> Ident {
        let name = self.fresh.name("size", self.at);
        self.statements.borrow_mut().extend(quote_spanned!(self.at=> let #name: usize = #value;));
        name
    }
}

#[derive(Clone)]
pub struct Indexed {
    pub len: Ident,
    item: Rc<dyn Fn(TokenStream) -> TokenStream>,
    pub is_short: bool,
    /// Whether getting an item runs a closure, so that none may be passed over.
    pub has_effects: bool,
}

impl Indexed {
    fn new(len: Ident, is_short: bool, item: impl Fn(TokenStream) -> TokenStream + 'static) -> Self {
        Self { len, item: Rc::new(item), is_short, has_effects: false }
    }

    pub fn item(&self, position: TokenStream) -> TokenStream {
        (self.item)(position)
    }

    /// The range must have a start.
    pub fn of_range(range: &ExprRange, setup: &Setup<'_>) -> Self {
        let at = setup.at;
        let steps = steps(at);
        let start = setup.constant("start", range.start.to_token_stream());
        let Some(end) = &range.end else {
            let len = setup.size(quote_spanned!(at=> usize::MAX));
            return Self::new(len, false, move |k| quote_spanned!(at=> #steps::nth(#start, #k)));
        };
        let is_short = range.start.as_ref().is_some_and(|start| loops::is_short(start, end));
        let end = setup.constant("end", end.to_token_stream());
        let inclusive = matches!(range.limits, RangeLimits::Closed(_));
        let len = setup.size(quote_spanned!(at=> #steps::count(#start, #end, #inclusive)));
        Self::new(
            len,
            is_short,
            move |k| quote_spanned!(at=> __windrow_within(#steps::nth(#start, #k), #start, #end, #inclusive)),
        )
    }

    pub fn of_values(whole: &syn::Expr, is_short: bool, setup: &Setup<'_>) -> Self {
        let at = setup.at;
        let whole = whole.clone();
        let len = setup.size(quote_spanned!(at=> __windrow_count(&#whole)));
        Self::new(len, is_short, move |k| quote_spanned!(at=> __windrow_item(&#whole, &#whole[#k])))
    }

    pub fn of_slice(Slice { base, is_mutable, is_short, cut }: &Slice, setup: &Setup<'_>) -> Self {
        let at = setup.at;
        let steps = steps(at);
        let mutability = is_mutable.then(|| quote!(mut));
        let borrowed = quote_spanned!(at=> &#mutability #base);
        let whole_len = setup.size(quote_spanned!(at=> __windrow_slice_len(&*#base)));
        let Some((cut, size)) = cut else {
            return Self::new(whole_len, *is_short, move |k| quote_spanned!(at=> #borrowed[#k]));
        };
        let size = setup.size(size);
        let are_exact = *cut == Cut::ExactChunks;
        let len = setup.size(match cut {
            Cut::Windows => quote_spanned!(at=> #steps::windows(#whole_len, #size)),
            _ => quote_spanned!(at=> #steps::chunks(#whole_len, #size, #are_exact)),
        });
        let cut = *cut;
        Self::new(len, *is_short, move |k| match cut {
            Cut::Windows => quote_spanned!(at=> #borrowed[#k..][..#size]),
            Cut::ExactChunks => quote_spanned!(at=> #borrowed[#k * #size..][..#size]),
            Cut::Chunks => quote_spanned!(at=> #borrowed[#k * #size..][..#size.min(#whole_len - #k * #size)]),
        })
    }

    /// Makes each item another, given its position and the item itself.
    pub fn with_items(self, change: impl Fn(&TokenStream, TokenStream) -> TokenStream + 'static) -> Self {
        let old = self.item.clone();
        Self { item: Rc::new(move |k| change(&k, old(k.clone()))), ..self }
    }

    /// Has so many items, each of which is the old one at the position that `position` gives.
    fn selected(self, len: Ident, position: impl Fn(TokenStream) -> TokenStream + 'static) -> Self {
        let old = self.item.clone();
        Self { len, item: Rc::new(move |k| old(position(k))), ..self }
    }

    pub fn rev(self, at: Span) -> Self {
        let len = self.len.clone();
        self.selected(len.clone(), move |k| quote_spanned!(at=> (#len - 1 - #k)))
    }

    pub fn skip(self, count: Ident, setup: &Setup<'_>) -> Self {
        let (at, old) = (setup.at, &self.len);
        let len = setup.size(quote_spanned!(at=> #old - #old.min(#count)));
        self.selected(len, move |k| quote_spanned!(at=> (#count + #k)))
    }

    pub fn take(self, count: &Ident, setup: &Setup<'_>) -> Self {
        let old = &self.len;
        Self { len: setup.size(quote_spanned!(setup.at=> #old.min(#count))), ..self }
    }

    pub fn step_by(self, step: Ident, setup: &Setup<'_>) -> Self {
        let (at, old) = (setup.at, &self.len);
        let steps = steps(at);
        let len = setup.size(quote_spanned!(at=> #steps::stepped(#old, #step)));
        self.selected(len, move |k| quote_spanned!(at=> (#k * #step)))
    }

    pub fn zip(self, other: Self, setup: &Setup<'_>) -> Self {
        let at = setup.at;
        let is_short = self.is_short || other.is_short;
        let has_effects = self.has_effects || other.has_effects;
        let zipped = self.take(&other.len, setup).with_items(move |k, left| {
            let right = other.item(k.clone());
            quote_spanned!(at=> (#left, #right))
        });
        Self { is_short, has_effects, ..zipped }
    }
}

pub fn steps(at: Span) -> TokenStream {
    let private = private(at);
    quote_spanned!(at=> #private::steps)
}

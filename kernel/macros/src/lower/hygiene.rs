//! Whether two names of one spelling are one name. One that a `macro_rules!` wrote is not its caller's.
//!
//! Stable Rust lets no macro ask. So this guesses from the spans, and prints a check with which rustc confirms each
//! guess. A wrong one is a compile error.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::{Ident, Lifetime};

use crate::tree::{generated, spelling};

/// Compares names, and collects the checks that its answers need.
#[derive(Default)]
pub struct Hygiene {
    checks: TokenStream,
}

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    Same,
    Different,
    ProbablySame,
    ProbablyDifferent,
}

impl Hygiene {
    /// Items that compile only if every answer so far was right.
    pub fn checks(&self) -> &TokenStream {
        &self.checks
    }

    /// Whether `used` means the variable that the kernel declares as `declared`.
    pub fn same_variable(&mut self, declared: &Ident, used: &Ident) -> bool {
        let probe = || quote_spanned!(generated(used.span())=> { let #used = false; let #declared = true; #used });
        self.confirmed(compare(declared, used), used, probe)
    }

    /// Whether two variables from outside the kernel can share a capture. Keeping them apart needs no check.
    pub fn same_capture(&mut self, known: &Ident, used: &Ident) -> bool {
        compare(known, used) != Comparison::ProbablyDifferent && self.same_variable(known, used)
    }

    /// Whether `used` means the label that the kernel declares as `declared`.
    pub fn same_label(&mut self, declared: &Lifetime, used: &Lifetime) -> bool {
        let probe = || quote_spanned!(generated(used.span())=> #used: { #declared: { break #used false }; true });
        self.confirmed(compare(&declared.ident, &used.ident), &used.ident, probe)
    }

    /// `probe` gives a constant expression that is true if the names are one.
    fn confirmed(&mut self, comparison: Comparison, used: &Ident, probe: impl FnOnce() -> TokenStream) -> bool {
        let is_same = matches!(comparison, Comparison::Same | Comparison::ProbablySame);
        if matches!(comparison, Comparison::ProbablySame | Comparison::ProbablyDifferent) {
            let probe = probe();
            let message =
                format!("a macro also uses the name `{used}`, and the kernel cannot tell them apart: rename one");
            self.checks
                .extend(quote_spanned!(used.span()=> const _: () = ::core::assert!((#probe) == #is_same, #message);));
        }
        is_same
    }
}

fn compare(one: &Ident, other: &Ident) -> Comparison {
    if spelling(one) != spelling(other) {
        return Comparison::Different;
    }
    // No scope has two of them.
    if one == "self" {
        return Comparison::Same;
    }
    if context(one.span()) == context(other.span()) {
        let shows_contexts = context(Span::call_site()) != context(Span::mixed_site());
        return if shows_contexts { Comparison::Same } else { Comparison::ProbablySame };
    }
    // A procedural macro's name has a context of its own, yet most often resolves as its caller's would.
    if is_made_up(one) || is_made_up(other) { Comparison::ProbablySame } else { Comparison::ProbablyDifferent }
}

/// Stands for the expansion that a token comes from. rustc shows it when it prints a span, but does not promise to.
fn context(span: Span) -> String {
    format!("{:?}", span.located_at(Span::call_site()))
}

/// Whether a procedural macro made the name: the source at its span is neither the name nor a `$fragment`.
fn is_made_up(name: &Ident) -> bool {
    let is_written = |source: &str| source.starts_with('$') || *name == source.trim_start_matches('\'');
    name.span().source_text().is_some_and(|source| !is_written(&source))
}

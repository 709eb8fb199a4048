//! An iterator as loops.
//!
//! Each `chain` adds a segment. A segment is a loop over its base, whose turn pushes one item through its stages. Every
//! closure runs when, and as often as, it does in Rust: a stage that has had enough stops the loop before the next item
//! is made, and a base passes over items only if making them has no effects.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, ExprRange, Ident, Lifetime, Result};

use super::chain::{Adapter, Argument, Chain, Source};
pub use super::indexed::Setup;
use super::indexed::{Indexed, steps};
use super::loops::FEW;
use crate::tree::spelling;

#[derive(Clone)]
enum Base {
    /// With `None` for each `.rev()`, and the step of each `.step_by(..)`. A `for` takes that as it is.
    Range(ExprRange, Vec<Option<Ident>>),
    Indexed(Indexed),
}

/// Each holds the names of its closure and its state.
#[derive(Clone)]
enum Stage {
    Map(TokenStream),
    Copied,
    /// Gives the items of all segments one type.
    Tie(Ident),
    Inspect(TokenStream),
    Filter(TokenStream),
    FilterMap(TokenStream),
    Flatten(Option<TokenStream>),
    Enumerate {
        count: Ident,
    },
    Zip {
        other: Indexed,
        count: Ident,
    },
    Skip {
        left: Ident,
    },
    Take {
        left: Ident,
    },
    StepBy {
        step: Ident,
        left: Ident,
    },
    SkipWhile {
        test: TokenStream,
        is_done: Ident,
    },
    TakeWhile {
        test: TokenStream,
        is_done: Ident,
    },
    /// `map_while`, and `scan` with its state.
    MapWhile {
        change: TokenStream,
        state: Option<Ident>,
        is_done: Ident,
    },
}

#[derive(Clone)]
struct Segment {
    base: Base,
    stages: Vec<Stage>,
}

pub struct Pipeline(Vec<Segment>);

impl Pipeline {
    /// The chain must be frozen.
    pub fn new(chain: &Chain, setup: &Setup<'_>) -> Result<Self> {
        let base = match &chain.source {
            Source::Range(range) if range.start.is_none() => {
                return Err(Error::new_spanned(range, "a range without a start is no iterator"));
            }
            Source::Range(range) if range.end.is_some() => Base::Range(range.clone(), Vec::new()),
            Source::Range(range) => Base::Indexed(Indexed::of_range(range, setup)),
            Source::Slice(slice) => Base::Indexed(Indexed::of_slice(slice, setup)),
            Source::Values { whole, is_short } => Base::Indexed(Indexed::of_values(whole, *is_short, setup)),
        };
        let start = Self(vec![Segment { base, stages: Vec::new() }]);
        chain.adapters.iter().try_fold(start, |pipeline, adapter| pipeline.adapted(adapter, setup))
    }

    fn of(indexed: Indexed) -> Self {
        Self(vec![Segment { base: Base::Indexed(indexed), stages: Vec::new() }])
    }

    fn then(mut self, stage: Stage) -> Self {
        self.0.iter_mut().for_each(|segment| segment.stages.push(stage.clone()));
        self
    }

    /// Whether it can be [`Indexed`], and if so, whether getting an item has effects.
    fn effects_of_indexing(&self) -> Option<bool> {
        let [Segment { base, stages }] = &self.0[..] else { return None };
        let maps = stages.iter().any(|stage| matches!(stage, Stage::Map(_)));
        let can_index = stages.iter().all(|stage| matches!(stage, Stage::Map(_) | Stage::Copied));
        can_index.then_some(maps || matches!(base, Base::Indexed(indexed) if indexed.has_effects))
    }

    pub fn indexed(&self, setup: &Setup<'_>) -> Option<Indexed> {
        let has_effects = self.effects_of_indexing()?;
        let at = setup.at;
        let mut indexed = match &self.0[0].base {
            Base::Indexed(indexed) => indexed.clone(),
            Base::Range(range, steps) => steps.iter().fold(Indexed::of_range(range, setup), |whole, step| match step {
                Some(step) => whole.step_by(step.clone(), setup),
                None => whole.rev(at),
            }),
        };
        for stage in self.0[0].stages.clone() {
            indexed = indexed.with_items(move |_, item| match &stage {
                Stage::Map(change) => quote_spanned!(at=> #change(#item)),
                _ => quote_spanned!(at=> *(#item)),
            });
        }
        indexed.has_effects = has_effects;
        Some(indexed)
    }

    fn adapted(mut self, adapter: &Adapter, setup: &Setup<'_>) -> Result<Self> {
        let at = setup.at;
        let name = spelling(&adapter.name);
        let first = || adapter.arguments[0].to_token_stream();
        let flag = || setup.variable("is_done", quote!(false));
        let counter = || setup.variable("count", quote!(0_usize));
        Ok(match name.as_str() {
            "clone" | "into_iter" => self,
            "map" => self.then(Stage::Map(first())),
            "copied" | "cloned" => self.then(Stage::Copied),
            "inspect" => self.then(Stage::Inspect(first())),
            "filter" => self.then(Stage::Filter(first())),
            "filter_map" => self.then(Stage::FilterMap(first())),
            "flatten" => self.then(Stage::Flatten(None)),
            "flat_map" => self.then(Stage::Flatten(Some(first()))),
            "skip_while" => self.then(Stage::SkipWhile { test: first(), is_done: flag() }),
            "take_while" => self.then(Stage::TakeWhile { test: first(), is_done: flag() }),
            "map_while" => self.then(Stage::MapWhile { change: first(), state: None, is_done: flag() }),
            "scan" => {
                let state = Some(setup.variable("state", first()));
                self.then(Stage::MapWhile { change: adapter.arguments[1].to_token_stream(), state, is_done: flag() })
            }
            "enumerate" => match self.indexed(setup) {
                Some(indexed) => Self::of(indexed.with_items(move |k, item| quote_spanned!(at=> (#k, #item)))),
                None => self.then(Stage::Enumerate { count: counter() }),
            },
            "rev" => {
                self.0.reverse();
                Self(self.0.into_iter().map(|segment| segment.reversed(&adapter.name, setup)).collect::<Result<_>>()?)
            }
            "skip" | "take" | "step_by" => self.thinned(&name, setup.size(first()), setup),
            _ => {
                let Argument::Chain(other) = &adapter.arguments[0] else { unreachable!("`zip` and `chain` are left") };
                let other = Self::new(other, setup)?;
                if name == "chain" {
                    self.0.extend(other.0);
                    return Ok(self.then(Stage::Tie(setup.constant("item", quote_spanned!(at=> __windrow_token())))));
                }
                let message = "a kernel can `zip` only with what has a known length: put the filtered iterator first";
                let other = other.indexed(setup).ok_or_else(|| Error::new_spanned(&adapter.name, message))?;
                match self.indexed(setup) {
                    Some(indexed) => Self::of(indexed.zip(other, setup)),
                    None => self.then(Stage::Zip { other, count: counter() }),
                }
            }
        })
    }

    /// `skip`, `take` or `step_by`.
    fn thinned(mut self, name: &str, count: Ident, setup: &Setup<'_>) -> Self {
        let at = setup.at;
        let is_pure = self.effects_of_indexing() == Some(false);
        if let (true, "step_by", Base::Range(_, steps)) = (is_pure, name, &mut self.0[0].base) {
            steps.push(Some(count));
            return self;
        }
        let left = || setup.variable("left", count.to_token_stream());
        match (is_pure.then(|| self.indexed(setup)).flatten(), name) {
            (Some(indexed), "skip") => Self::of(indexed.skip(count, setup)),
            (Some(indexed), "take") => Self::of(indexed.take(&count, setup)),
            (Some(indexed), _) => Self::of(indexed.step_by(count, setup)),
            (None, "skip") => self.then(Stage::Skip { left: left() }),
            (None, "take") => self.then(Stage::Take { left: left() }),
            (None, _) => {
                let steps = steps(at);
                // This is zero, and checks the step.
                let left = setup.variable("left", quote_spanned!(at=> #steps::stepped(0, #count)));
                self.then(Stage::StepBy { step: count, left })
            }
        }
    }

    /// Whether it is a single loop, which `break` and `continue` can name as it is.
    pub fn is_one_loop(&self) -> bool {
        matches!(&self.0[..], [only] if !only.stages.iter().any(|stage| matches!(stage, Stage::Flatten(_))))
    }

    /// The loops, which run `consume` on each item. Breaking the label leaves them all.
    pub fn loops(
        &self,
        label: Option<&Lifetime>,
        setup: &Setup<'_>,
        consume: &dyn Fn(&Ident) -> TokenStream,
    ) -> TokenStream {
        let at = setup.at;
        let label = label.map(|label| quote!(#label:));
        let loops = self.0.iter().map(|Segment { base, stages }| {
            let position = setup.fresh.passing(at);
            let (range, item) = base.range_and_item(&position, setup);
            let stops = stops(stages, setup);
            let turn = push(item, stages, setup, consume);
            quote_spanned!(at=> for #position in #range { #stops #turn })
        });
        if self.0.len() == 1 { quote!(#label #(#loops)*;) } else { quote_spanned!(at=> #label { #(#loops;)* };) }
    }
}

impl Base {
    fn range_and_item(&self, position: &Ident, setup: &Setup<'_>) -> (TokenStream, TokenStream) {
        let at = setup.at;
        match self {
            Self::Range(range, steps) => {
                let steps =
                    steps.iter().map(|step| step.as_ref().map_or(quote!(.rev()), |step| quote!(.step_by(#step))));
                (quote_spanned!(at=> (#range) #(#steps)*), position.to_token_stream())
            }
            Self::Indexed(indexed @ Indexed { len, .. }) => {
                let few = Ident::new(FEW, at);
                let end = if indexed.is_short { quote_spanned!(at=> #few(#len)) } else { quote!(#len) };
                (quote_spanned!(at=> 0..#end), indexed.item(position.to_token_stream()))
            }
        }
    }
}

impl Segment {
    fn reversed(self, written: &Ident, setup: &Setup<'_>) -> Result<Self> {
        use Stage::*;
        if !self
            .stages
            .iter()
            .all(|stage| matches!(stage, Map(_) | Copied | Tie(_) | Inspect(_) | Filter(_) | FilterMap(_)))
        {
            let message = "a kernel cannot reverse this iterator: put `rev`, or `skip`, `take` and `step_by`, before \
                the adapters that have closures";
            return Err(Error::new_spanned(written, message));
        }
        let base = match self.base {
            Base::Range(range, steps) => Base::Range(range, [steps, vec![None]].concat()),
            Base::Indexed(indexed) => Base::Indexed(indexed.rev(setup.at)),
        };
        Ok(Self { base, ..self })
    }
}

/// Leaves the innermost loop if any of these stages wants no more items.
fn stops(stages: &[Stage], setup: &Setup<'_>) -> TokenStream {
    let at = setup.at;
    let conditions = stages.iter().filter_map(|stage| match stage {
        Stage::Take { left } => Some(quote_spanned!(at=> #left == 0)),
        Stage::Zip { other: Indexed { len, .. }, count } => Some(quote_spanned!(at=> #count == #len)),
        Stage::TakeWhile { is_done, .. } | Stage::MapWhile { is_done, .. } => Some(is_done.to_token_stream()),
        _ => None,
    });
    quote_spanned!(at=> #(if #conditions { break; })*)
}

/// The statements that take one item through the stages.
fn push(
    value: TokenStream,
    stages: &[Stage],
    setup: &Setup<'_>,
    consume: &dyn Fn(&Ident) -> TokenStream,
) -> TokenStream {
    let at = setup.at;
    let item = setup.fresh.passing(at);
    let Some((stage, later)) = stages.split_first() else {
        let consumed = consume(&item);
        return quote_spanned!(at=> let #item = #value; #consumed);
    };
    let made = setup.fresh.passing(at);
    let some = quote_spanned!(at=> ::core::option::Option::Some(#made));
    let passed_on = match stage {
        Stage::Map(change) => quote_spanned!(at=> #change(#item)),
        Stage::Copied => quote_spanned!(at=> *#item),
        Stage::Tie(token) => quote_spanned!(at=> __windrow_tie(#token, #item)),
        Stage::Enumerate { count } => quote_spanned!(at=> (#count - 1, #item)),
        Stage::Zip { other, count } => {
            let right = other.item(quote_spanned!(at=> (#count - 1)));
            quote_spanned!(at=> (#item, #right))
        }
        Stage::FilterMap(_) | Stage::Flatten(_) | Stage::MapWhile { .. } => made.to_token_stream(),
        _ => item.to_token_stream(),
    };
    let rest = push(passed_on, later, setup, consume);
    let code = match stage {
        Stage::Map(_) | Stage::Copied | Stage::Tie(_) => rest,
        Stage::Inspect(look) => quote_spanned!(at=> #look(&#item); #rest),
        Stage::Filter(test) => quote_spanned!(at=> if #test(&#item) { #rest }),
        Stage::FilterMap(change) => quote_spanned!(at=> if let #some = #change(#item) { #rest }),
        Stage::Flatten(change) => {
            let stops = stops(later, setup);
            quote_spanned!(at=> for #made in #change(#item) { #stops #rest #stops })
        }
        Stage::Enumerate { count } | Stage::Zip { count, .. } => quote_spanned!(at=> #count += 1; #rest),
        Stage::Skip { left } => quote_spanned!(at=> if #left != 0 { #left -= 1; } else { #rest }),
        Stage::Take { left } => quote_spanned!(at=> #left -= 1; #rest),
        Stage::StepBy { step, left } => {
            quote_spanned!(at=> if #left != 0 { #left -= 1; } else { #left = #step - 1; #rest })
        }
        Stage::SkipWhile { test, is_done } => {
            quote_spanned!(at=> #is_done = #is_done || !#test(&#item); if #is_done { #rest })
        }
        Stage::TakeWhile { test, is_done } => quote_spanned!(at=> if #test(&#item) { #rest } else { #is_done = true; }),
        Stage::MapWhile { change, state, is_done } => {
            let state = state.iter();
            quote_spanned!(at=> if let #some = #change(#(&mut #state,)* #item) { #rest } else { #is_done = true; })
        }
    };
    quote_spanned!(at=> let #item = #value; #code;)
}

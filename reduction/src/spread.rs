//! What follows from where a reduction's results go: the reducer that its kernel gets, and what its event gives.

use windrow::ir::Spread;
use windrow::seal::SEAL;

use crate::host::reducer::{Bins, Reducer, Wraps};
use crate::kind::Kind;
use crate::operators::algebra::Rules;
use crate::order::harvest::Harvest;
use crate::property::{AlongAxis, ByValue, Identity, Sharded, ToBins, ToElement};
use crate::shard::partial::Partial;

pub trait Spreads: Send + Sync + 'static {
    const SPREAD: Spread;
    type Reducer<K: Kind>: Wraps<K>;
    type Output<A: Rules, I: Identity>: Clone + Send + Sync + 'static;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> Self::Output<A, I>;
}

#[diagnostic::on_unimplemented(
    message = "only a reduction into a buffer has an old value to drop",
    note = "call `.into_buffer(..)`, `.into_bins(..)` or `.along(..)` first; a result by value always starts from the identity"
)]
pub trait Stored: Spreads {}

impl Spreads for ByValue {
    const SPREAD: Spread = Spread::Whole;
    type Reducer<K: Kind> = Reducer<K>;
    type Output<A: Rules, I: Identity> = I::Output<A::Value>;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> I::Output<A::Value> {
        I::output::<A>(harvest.total(), SEAL)
    }
}

impl Spreads for Sharded {
    const SPREAD: Spread = Spread::Shard;
    type Reducer<K: Kind> = Reducer<K>;
    type Output<A: Rules, I: Identity> = Partial<A, I>;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> Partial<A, I> {
        Partial::new(harvest)
    }
}

macro_rules! stored {
    ($($name:ident $spread:ident $reducer:ident),*) => {$(
        impl Stored for $name {}

        impl Spreads for $name {
            const SPREAD: Spread = Spread::$spread;
            type Reducer<K: Kind> = $reducer<K>;
            type Output<A: Rules, I: Identity> = ();

            fn output<A: Rules, I: Identity>(_: Harvest<A>) {}
        }
    )*};
}

stored!(ToElement Whole Reducer, ToBins Bins Bins, AlongAxis Axis Reducer);

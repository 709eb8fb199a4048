//! What follows from where a reduction's results go: the reducer that its kernel gets, and what its event gives.

use windrow::ir::{Lines, Spread};
use windrow::seal::SEAL;

use crate::host::collector::Collector;
use crate::host::reducer::{Bins, Reducer, Wraps};
use crate::host::scan::ScanSink;
use crate::host::segments::SegmentSink;
use crate::host::selection::SelectionSink;
use crate::host::sink::Sink;
use crate::kind::Kind;
use crate::operators::algebra::Rules;
use crate::order::harvest::Harvest;
use crate::property::{
    AlongAxis, ByValue, Identity, Scanned, ScannedAlongAxis, ScannedInSegments, Selected, Sharded, ToBins, ToElement,
    ToSegments,
};
use crate::shard::partial::Partial;

pub trait Spreads: Send + Sync + 'static {
    const SPREAD: Spread;
    type Reducer<K: Kind>: Wraps<K>;
    type Collector<K: Kind>: Collector<K>;
    type Output<A: Rules, I: Identity>: Clone + Send + Sync + 'static;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> Self::Output<A, I>;
}

#[diagnostic::on_unimplemented(
    message = "only a reduction into a buffer has an old value to drop",
    note = "call `.into_buffer(..)`, `.into_bins(..)`, `.into_segments(..)` or `.along(..)` first; a scan or a result by value always starts from the identity"
)]
pub trait Stored: Spreads {}

impl Spreads for ByValue {
    const SPREAD: Spread = Spread::Whole;
    type Reducer<K: Kind> = Reducer<K>;
    type Collector<K: Kind> = Sink<K::Algebra>;
    type Output<A: Rules, I: Identity> = I::Output<A::Value>;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> I::Output<A::Value> {
        I::output::<A>(harvest.total(), SEAL)
    }
}

impl Spreads for Sharded {
    const SPREAD: Spread = Spread::Shard;
    type Reducer<K: Kind> = Reducer<K>;
    type Collector<K: Kind> = Sink<K::Algebra>;
    type Output<A: Rules, I: Identity> = Partial<A, I>;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> Partial<A, I> {
        Partial::new(harvest)
    }
}

impl Spreads for Selected {
    const SPREAD: Spread = Spread::Selection;
    type Reducer<K: Kind> = Reducer<K>;
    type Collector<K: Kind> = SelectionSink<K::Algebra>;
    type Output<A: Rules, I: Identity> = usize;

    fn output<A: Rules, I: Identity>(harvest: Harvest<A>) -> usize {
        harvest.items.len()
    }
}

macro_rules! in_buffers {
    ($($name:ident: $spread:expr, $reducer:ident, $collector:ident;)*) => {$(
        impl Spreads for $name {
            const SPREAD: Spread = $spread;
            type Reducer<K: Kind> = $reducer<K>;
            type Collector<K: Kind> = $collector<K::Algebra>;
            type Output<A: Rules, I: Identity> = ();

            fn output<A: Rules, I: Identity>(_: Harvest<A>) {}
        }
    )*};
}

in_buffers! {
    ToElement: Spread::Whole, Reducer, Sink;
    ToBins: Spread::Bins, Bins, Sink;
    AlongAxis: Spread::Axis, Reducer, Sink;
    ToSegments: Spread::Segments, Reducer, SegmentSink;
    Scanned: Spread::Scan(Lines::Whole), Reducer, ScanSink;
    ScannedAlongAxis: Spread::Scan(Lines::Axis), Reducer, ScanSink;
    ScannedInSegments: Spread::Scan(Lines::Segments), Reducer, ScanSink;
}

impl Stored for ToElement {}
impl Stored for ToBins {}
impl Stored for AlongAxis {}
impl Stored for ToSegments {}

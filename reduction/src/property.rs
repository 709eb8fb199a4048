//! The compile-time properties of a [`Reduction`](crate::Reduction). They are named only to write its type.

pub use sealed::Identity;
pub(crate) use sealed::{HasIdentity, Order};
use windrow::seal::Seal;

use crate::operators::algebra::{Rules, to_value};

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name {}
    )*};
}

markers! {
    /// There is an identity, which is the result of no contributions.
    Known;
    /// There is an identity for buffers, but the event gives `None` for no contributions.
    Optional;
    /// There is no identity: the event gives `None` for no contributions.
    Unknown;
    /// The device may combine a commutative operator's contributions in any order.
    AnyOrder;
    /// The result has the same bits everywhere.
    Deterministic;
    /// The result is the correctly rounded sum.
    Exact;
    /// The event gives the result.
    ByValue;
    /// The result goes to one element of a buffer.
    ToElement;
    /// Each element of a buffer is a bin.
    ToBins;
    /// Each line along an axis goes to one element of a buffer.
    AlongAxis;
    /// The event gives a [`Partial`](crate::Partial).
    Sharded;
    /// Each segment goes to one element of a buffer.
    ToSegments;
    /// Each item's running result goes to one element of a buffer.
    Scanned;
    /// The same, starting afresh with each line along an axis.
    ScannedAlongAxis;
    /// The same, starting afresh with each segment.
    ScannedInSegments;
    /// What the items keep goes to a buffer, and the event gives how many they are.
    Selected;
}

mod sealed {
    use super::*;

    pub trait Sealed {}

    impl Sealed for Known {}
    impl Sealed for Optional {}
    impl Sealed for Unknown {}

    /// [`Known`], [`Optional`] or [`Unknown`]: the bound for code that is generic over partials. The trait is sealed.
    pub trait Identity: Sealed + Send + Sync + Sized + 'static {
        /// `V`, or `Option<V>`.
        type Output<V: Clone + Send + Sync + 'static>: Clone + Send + Sync + 'static;

        #[doc(hidden)]
        const IS_KNOWN: bool = false;

        #[doc(hidden)]
        fn output<A: Rules>(total: A::Accumulator, _: Seal) -> Self::Output<A::Value>;
    }

    #[diagnostic::on_unimplemented(
        message = "this reduction has no identity to initialise to",
        note = "give one with `.identity(value)`, or let the target's old value take part"
    )]
    pub trait HasIdentity: Identity {}

    pub trait Order: Send + Sync + 'static {
        const DETERMINISTIC: bool;
        const EXACT: bool = false;
    }
}

impl Identity for Known {
    type Output<V: Clone + Send + Sync + 'static> = V;

    const IS_KNOWN: bool = true;

    fn output<A: Rules>(total: A::Accumulator, _: Seal) -> A::Value {
        to_value::<A>(total)
    }
}

macro_rules! optional {
    ($($name:ident),*) => {$(
        impl Identity for $name {
            type Output<V: Clone + Send + Sync + 'static> = Option<V>;

            fn output<A: Rules>(total: A::Accumulator, _: Seal) -> Option<A::Value> {
                (!A::IS_EMPTY(&total)).then(|| to_value::<A>(total))
            }
        }
    )*};
}

optional!(Optional, Unknown);

impl HasIdentity for Known {}
impl HasIdentity for Optional {}

impl Order for AnyOrder {
    const DETERMINISTIC: bool = false;
}

impl Order for Deterministic {
    const DETERMINISTIC: bool = true;
}

impl Order for Exact {
    const DETERMINISTIC: bool = true;
    const EXACT: bool = true;
}

//! What the macros' output names. Code that names it by hand is outside Windrow's promises, those of safety included.

pub use crate::capture::{GroupScope, ItemScope, SingleScope, assignable, capture, same_accessor};
pub use crate::host::body::FastForms;
pub use crate::host::group::Phases;
pub use crate::host::item::{Item, Own};
pub use crate::host::local::Planes;
pub use crate::host::position::{At, Zero};
pub use crate::host::{lanes, parts};
pub use crate::host_kernel::host_kernel;
pub use crate::ir::{Origin, Stream, Type};
pub use crate::kernel::{OneSource, group_kernel, kernel};
pub use crate::lang::blame::{Caller, guarded};
pub use crate::lang::element::Plain;
pub use crate::lang::layout::{Direct, Layout, Object, Operand, Samples, field_of, record_of};
pub use crate::lang::steps;
pub use crate::lang::variants::{Description, enum_of, field_at};
pub use crate::library::traits;
pub use crate::seal::Seal;
pub use crate::signature::Signature;
pub use crate::trace::calls::{Is, PlainFunction};
pub use crate::trace::handle::{Erased, StandIn, Val};
pub use crate::trace::site::Site;
pub use std::format as __windrow_format;
pub use windrow_macros::DeviceType;

/// The traits of the built-in methods, which the macros' output imports with a glob.
pub mod methods {
    pub use crate::host::shape::ShapeMethods as _;
    pub use crate::lang::methods::{FloatMethods as _, HalfMethods as _, IntegerMethods as _, NumberMethods as _};
    pub use crate::library::arrays::ArrayMethods as _;
    pub use crate::library::comparisons::{
        OrdMethods as _, OrderingMethods as _, PartialOrdMethods as _, TotalOrderMethods as _,
    };
    #[cfg(feature = "num-complex")]
    pub use crate::library::complex::ComplexMethods as _;
    pub use crate::library::conversions::{
        CloneMethod as _, DefaultCall as _, FromCall as _, IntoMethod as _, ShownMethod as _,
    };
    pub use crate::library::integers::{CheckedMethods as _, UnsignedMethods as _};
    pub use crate::library::options::{
        BoolMethods as _, NestedOptionMethods as _, OptionMethods as _, ReferenceOptionMethods as _, ResultMethods as _,
    };
    pub use crate::library::overloads::{
        OperatorTwins as _, Operators as _, Uncontracted as _, UncontractedTwins as _, Updates as _,
    };
    pub use crate::library::slices::{SliceMethods as _, SliceTwins as _};
    pub use crate::trace::methods::{ArrayTwins as _, AtomicBitTwins as _, AtomicTwins as _, ShapeTwins as _};
    pub use crate::trace::references::Receiver as _;
}

/// The device functions that stand for the standard library's.
pub mod library {
    pub use crate::library::comparisons::{max, min};
    pub use crate::library::conversions::{replace, swap};
    pub use crate::library::options::{FromFailure, Outcome};
}

/// What a kernel's form for the host calls.
pub mod native {
    pub use crate::host::operators::*;
    pub use crate::host::tile::lend;
    pub use crate::library::arrays::from_fn;
    pub use crate::library::comparisons::host::*;
    pub use crate::library::conversions::cast;
}

/// What a kernel's twin calls to record IR.
pub mod twin {
    pub use crate::library::arrays::record_from_fn as from_fn;
    pub use crate::library::comparisons::twin::*;
    pub use crate::library::conversions::{discriminant, record_cast as cast};
    pub use crate::library::tiles::{atomic_tile, lend, tile};
    pub use crate::trace::calls::{Call, Callee, Confirmed, Request, confirm_argument, confirm_callee};
    pub use crate::trace::constants::constant;
    pub use crate::trace::control::{Branch, Exit, Label};
    pub use crate::trace::indexing::{Indexable, IndexableMut, index, index_mut, overloaded_index};
    pub use crate::trace::item::ItemTwin;
    pub use crate::trace::operators::*;
    pub use crate::trace::patterns::*;
    pub use crate::trace::places::*;
    pub use crate::trace::references::*;
    pub use crate::trace::text::{fail, fail_showing, print};
}

//! What the macros' output names. Code that names it by hand is outside Windrow's promises, those of safety included.

pub use crate::capture::{GroupScope, ItemScope, SingleScope, assignable, capture, same_accessor};
pub use crate::host::body::FastForms;
pub use crate::host::group::Phases;
pub use crate::host::item::Item;
pub use crate::host::local::Planes;
pub use crate::host::operators as native;
pub use crate::host::position::At;
pub use crate::host::{lanes, parts};
pub use crate::host_kernel::host_kernel;
pub use crate::ir::Type;
pub use crate::kernel::{OneSource, group_kernel, kernel};
pub use crate::lang::element::{Layout, field_of, record_of};
pub use crate::lang::steps;
pub use crate::seal::Seal;
pub use crate::signature::Signature;
pub use crate::trace::calls::PlainFunction;
pub use crate::trace::handle::{Ref, StandIn, Val};
pub use crate::trace::site::Site;

/// The traits of the built-in methods, which the macros' output imports with a glob.
pub mod methods {
    pub use crate::host::shape::ShapeMethods as _;
    pub use crate::lang::methods::{FloatMethods as _, HalfMethods as _, IntegerMethods as _, NumberMethods as _};
    pub use crate::trace::methods::{ArrayTwins as _, AtomicBitTwins as _, AtomicTwins as _, ShapeTwins as _};
}

/// What a kernel's twin calls to record IR.
pub mod twin {
    pub use crate::trace::calls::{Call, Confirmed, Request, confirm_callee};
    pub use crate::trace::control::{Branch, Exit, Label, fail};
    pub use crate::trace::indexing::index;
    pub use crate::trace::item::ItemTwin;
    pub use crate::trace::operators::*;
    pub use crate::trace::places::*;
}

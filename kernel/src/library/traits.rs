//! The standard traits that kernels use, as kernels know them.
//!
//! `#[device]` on an `impl` of one of those implements its namesake here, whose two functions are the two forms of the
//! user's method. The standard trait's method then calls the first. A bound on one of those gets its namesake added.

use std::cmp::Ordering;
use std::ops;

use crate::ir::Operation;
use crate::lang::number::Primitive;
use crate::trace::handle::Val;

macro_rules! traits {
    ($(
        $(#[$attribute:meta])*
        $name:ident[$($generics:tt)*] $(: [$($supertraits:tt)*])? fn[$($lifetime:lifetime)?]($this:ty $(, $parameter:ty)*) -> $result:ty;
    )*) => {$(
        #[doc = concat!("`", stringify!($name), "` in a kernel.")]
        $(#[$attribute])*
        pub trait $name<$($generics)*> $(: $($supertraits)*)? {
            /// The form for the host.
            fn __windrow_operate<$($lifetime)?>(self: $this $(, _: $parameter)*) -> $result;
            /// The twin.
            fn __windrow_record<$($lifetime)?>(arguments: (Val<$this>, $(Val<$parameter>,)*)) -> Val<$result>;
        }
    )*};
}

macro_rules! binary {
    ($($name:ident $message:literal $assign:ident $assign_message:literal;)*) => {$(
        traits! {
            #[diagnostic::on_unimplemented(
                message = $message,
                note = "numbers must have one type: convert with `as`, and widen `f16` and `bf16` with `.to_f32()`",
                note = "for a type of your own, put `#[device]` on the `impl` of the operator"
            )]
            $name[Rhs = Self]: [ops::$name<Rhs> + Sized] fn[](Self, Rhs) -> Self::Output;

            #[diagnostic::on_unimplemented(
                message = $assign_message,
                note = "numbers must have one type: convert with `as`, and widen `f16` and `bf16` with `.to_f32()`",
                note = "for a type of your own, put `#[device]` on the `impl` of the operator"
            )]
            $assign[Rhs = Self] fn[](&mut Self, Rhs) -> ();
        }
    )*};
}

binary! {
    Add "a kernel has no `{Self} + {Rhs}`" AddAssign "a kernel has no `{Self} += {Rhs}`";
    Sub "a kernel has no `{Self} - {Rhs}`" SubAssign "a kernel has no `{Self} -= {Rhs}`";
    Mul "a kernel has no `{Self} * {Rhs}`" MulAssign "a kernel has no `{Self} *= {Rhs}`";
    Div "a kernel has no `{Self} / {Rhs}`" DivAssign "a kernel has no `{Self} /= {Rhs}`";
    Rem "a kernel has no `{Self} % {Rhs}`" RemAssign "a kernel has no `{Self} %= {Rhs}`";
    BitAnd "a kernel has no `{Self} & {Rhs}`" BitAndAssign "a kernel has no `{Self} &= {Rhs}`";
    BitOr "a kernel has no `{Self} | {Rhs}`" BitOrAssign "a kernel has no `{Self} |= {Rhs}`";
    BitXor "a kernel has no `{Self} ^ {Rhs}`" BitXorAssign "a kernel has no `{Self} ^= {Rhs}`";
    Shl "a kernel has no `{Self} << {Rhs}`" ShlAssign "a kernel has no `{Self} <<= {Rhs}`";
    Shr "a kernel has no `{Self} >> {Rhs}`" ShrAssign "a kernel has no `{Self} >>= {Rhs}`";
}

traits! {
    #[diagnostic::on_unimplemented(
        message = "a kernel has no `-{Self}`",
        note = "for an unsigned integer, write `x.wrapping_neg()`; for a type of your own, put `#[device]` on its `impl Neg`"
    )]
    Neg[]: [ops::Neg + Sized] fn[](Self) -> Self::Output;

    #[diagnostic::on_unimplemented(
        message = "a kernel has no `!{Self}`",
        note = "for a float, use `.to_bits()`; for a type of your own, put `#[device]` on its `impl Not`"
    )]
    Not[]: [ops::Not + Sized] fn[](Self) -> Self::Output;

    Index[I]: [ops::Index<I>] fn['a](&'a Self, I) -> &'a Self::Output;

    IndexMut[I]: [ops::IndexMut<I>] fn['a](&'a mut Self, I) -> &'a mut Self::Output;

    #[diagnostic::on_unimplemented(
        message = "a kernel cannot compare `{Self}` with `==`",
        note = "for a type of your own, put `#[device]` above its `#[derive(PartialEq)]`, or on its `impl PartialEq`",
        note = "widen `f16` and `bf16` with `.to_f32()`"
    )]
    PartialEq[Rhs: ?Sized = Self] fn[](&Self, &Rhs) -> bool;
}

/// `Default` in a kernel.
#[diagnostic::on_unimplemented(
    message = "a kernel has no default for `{Self}`",
    note = "put `#[device]` above the type's `#[derive(Default)]`, or on its `impl Default`"
)]
pub trait Default: Sized {
    /// The form for the host.
    fn __windrow_operate() -> Self;
    /// The twin.
    fn __windrow_record(arguments: ()) -> Val<Self>;
}

/// `From` in a kernel.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert `{T}` into `{Self}`",
    note = "convert a number with `as`; for a type of your own, put `#[device]` on its `impl From`"
)]
pub trait From<T>: Sized {
    /// The form for the host.
    fn __windrow_operate(value: T) -> Self;
    /// The twin.
    fn __windrow_record(arguments: (Val<T>,)) -> Val<Self>;
}

/// What can stand before `as`: a number, a `bool`, or an enum without fields.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot cast `{Self}`",
    note = "dereference a reference with `*`, and widen `f16` and `bf16` with `.to_f32()`"
)]
pub trait Cast: Sized {
    /// What it is cast from.
    type Number: Primitive;

    /// The form for the host of getting that.
    fn __windrow_operate(value: Self) -> Self::Number;
    /// The twin.
    fn __windrow_record(value: Val<Self>) -> Val<Self::Number>;
}

/// `PartialOrd` in a kernel.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order `{Self}`",
    note = "compare numbers, field by field, or put `#[device]` on an `impl PartialOrd`",
    note = "widen `f16` and `bf16` with `.to_f32()`"
)]
pub trait PartialOrd<Rhs: ?Sized = Self> {
    /// The form for the host of `partial_cmp`.
    fn __windrow_operate(&self, other: &Rhs) -> Option<Ordering>;
    /// Its twin.
    fn __windrow_record(arguments: (Val<&Self>, Val<&Rhs>)) -> Val<Option<Ordering>>;

    /// Whether the two stand in this order, on the host. Numbers have a quicker way.
    #[inline(always)]
    fn __windrow_are(a: &Self, order: Operation, b: &Rhs) -> bool {
        Self::__windrow_operate(a, b).is_some_and(|found| accepted(order)[(found as i8 + 1) as usize])
    }
}

/// Whether a comparison holds for what is less, equal and greater.
#[inline(always)]
pub(super) fn accepted(order: Operation) -> [bool; 3] {
    use Operation::*;
    [matches!(order, Lt | Le), matches!(order, Le | Ge), matches!(order, Gt | Ge)]
}

//! The names under which methods are reached, and what to say about those that kernels lack.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{ExprPath, Ident};

use crate::tree::{is_capitalised, spelling};

/// These exist only under their hidden names, since the standard library's versions differ between platforms or
/// panic. `#[device(builtin)]` refuses a method that is missing here.
const METHODS: &str = "abs abs_diff acos acosh asin asinh atan atan2 atanh cbrt ceil clamp combine combine_as \
    compare_exchange copysign cos cosh count_ones count_zeros div_ceil div_euclid erf exp exp2 exp_m1 fetch_add \
    fetch_and fetch_max fetch_min fetch_or fetch_sub fetch_xor floor fract from_bits from_f32 from_f64 hypot is_empty \
    is_finite is_infinite is_nan is_sign_negative is_sign_positive leading_zeros len ln ln_1p load log log10 log2 max \
    maximum min minimum mul_add mul_high pow powf powi recip rem_euclid reverse_bits rotate_left rotate_right round \
    round_ties_even saturating_add saturating_sub shape signum sin sin_cos sinh sqrt store swap swap_bytes tan tanh \
    to_bits to_degrees to_f32 to_f64 to_radians trailing_zeros trunc unsigned_abs wrapping_add wrapping_mul \
    wrapping_neg wrapping_shl wrapping_shr wrapping_sub";

/// The same for the methods of `Option`, slices and the rest of the standard library. Some take or give references.
const LIBRARY: &str = "and and_then as_mut as_mut_slice as_ref as_slice checked_abs checked_add checked_add_signed \
    checked_div checked_div_euclid checked_ilog2 checked_mul checked_neg checked_next_power_of_two checked_pow checked_rem \
    checked_rem_euclid checked_shl checked_shr checked_sub clone cloned cmp contains copied copy_from_slice default err fill \
    filter first flatten from get get_mut ilog2 into is_eq is_err is_ge is_gt is_le is_lt is_multiple_of is_ne is_negative \
    is_none is_none_or is_ok is_positive is_power_of_two is_some is_some_and isqrt last map map_or map_or_else \
    next_multiple_of next_power_of_two ok ok_or or or_else overflowing_add overflowing_mul overflowing_sub partial_cmp \
    partition_point replace reverse shown_by_windrow saturating_add_signed saturating_mul sort sort_by sort_unstable sort_unstable_by \
    split_at split_at_mut split_first split_last take then then_some total_cmp unwrap unwrap_or unwrap_or_default \
    unwrap_or_else wrapping_add_signed xor zip";

/// What iterators have, and kernels' lack.
const OF_ITERATORS: &str =
    "by_ref collect cycle eq fuse partition peekable rfind rposition try_fold try_for_each unzip";

/// Rust's own methods on numbers and arrays that kernels lack. Outside kernels they would win over a trait's.
const SHADOWING: &str = "abs_sub cast_signed cast_unsigned classify div_floor erfc exp10 gamma ilog ilog10 ilog2 \
    is_multiple_of is_negative is_normal is_positive is_power_of_two is_subnormal isqrt leading_ones ln_gamma map \
    midpoint next_down next_multiple_of next_power_of_two next_up then then_some to_be to_be_bytes to_le to_le_bytes \
    to_ne_bytes total_cmp trailing_ones";
const SHADOWING_PREFIXES: &str =
    "carrying_ checked_ is_ascii overflowing_ saturating_ strict_ to_ascii unbounded_ wrapping_";

/// The language's own functions that can fail. Their caller gets the blame.
const FALLIBLE: &str = "chunks clamp copy_from_slice div_ceil div_euclid ilog2 isqrt next_multiple_of rem_euclid \
    split_at split_at_mut step_by stepped swap unwrap windows";

const PRIMITIVES: &str = "i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64";

pub fn is_builtin(name: &Ident) -> bool {
    let text = spelling(name);
    METHODS.split_whitespace().any(|method| text == method)
}

pub fn is_of_library(name: &Ident) -> bool {
    let text = spelling(name);
    LIBRARY.split_whitespace().any(|method| text == method)
}

pub fn can_fail(name: &Ident) -> bool {
    let text = spelling(name);
    FALLIBLE.split_whitespace().any(|function| text == function)
}

pub fn is_of_iterators(name: &Ident) -> bool {
    let text = spelling(name);
    OF_ITERATORS.split_whitespace().any(|method| text == method)
}

/// The number of arguments of the function that a library method takes, if it takes one.
pub fn arity_of_argument(method: &Ident) -> Option<usize> {
    match spelling(method).as_str() {
        "unwrap_or_else" | "or_else" | "then" => Some(0),
        "map" | "map_or" | "and_then" | "filter" | "is_some_and" | "is_none_or" | "partition_point" => Some(1),
        "sort_by" | "sort_unstable_by" => Some(2),
        _ => None,
    }
}

/// The name of an operator's method, in both forms.
pub fn operator_method(operator: &str, assigns: bool, at: Span) -> Ident {
    Ident::new(&format!("__windrow_{operator}{}", if assigns { "_assign" } else { "" }), at)
}

pub fn is_shadowed(name: &Ident) -> bool {
    let text = spelling(name);
    let is_listed = SHADOWING.split_whitespace().any(|method| text == method);
    !is_builtin(name) && (is_listed || SHADOWING_PREFIXES.split(' ').any(|prefix| text.starts_with(prefix)))
}

pub fn is_primitive(name: &Ident) -> bool {
    let text = spelling(name);
    PRIMITIVES.split(' ').any(|primitive| text == primitive)
}

pub fn is_integer(ty: &syn::Type) -> bool {
    let text = quote!(#ty).to_string();
    !text.starts_with('f') && PRIMITIVES.split(' ').any(|primitive| text == primitive)
}

/// Whether a path names a type's function. Types and modules are told apart by Rust's naming convention.
pub fn is_associated(function: &ExprPath) -> bool {
    let owner = function.path.segments.iter().rev().nth(1).map(|segment| &segment.ident);
    let is_half = |owner| matches!(spelling(owner).as_str(), "f16" | "bf16");
    function.qself.is_some()
        || owner.is_some_and(|owner| is_capitalised(owner) || is_primitive(owner) || is_half(owner))
}

/// The name under which a kernel calls a method on the host. Only `#[device]` defines it, and always with the twins,
/// so no plain method can come between the two forms.
pub fn native_method(name: &Ident) -> Ident {
    prefixed("__windrow_host_", name)
}

/// The name under which a kernel calls `Type::name(..)` on the host. It exists wherever `twin_function` does.
pub fn native_function(name: &Ident) -> Ident {
    prefixed("__windrow_call_", name)
}

pub fn twin_method(name: &Ident) -> Ident {
    prefixed("__windrow_method_", name)
}

pub fn twin_function(name: &Ident) -> Ident {
    prefixed("__windrow_fn_", name)
}

fn prefixed(prefix: &str, name: &Ident) -> Ident {
    Ident::new(&format!("{prefix}{}", spelling(name)), name.span())
}

fn advice(name: &str) -> &'static str {
    match name {
        "iter" | "iter_mut" | "into_iter" | "windows" | "chunks" | "chunks_exact" => {
            "write its adapters, or what consumes it, in the same expression"
        }
        "sum" | "fold" | "next" => "an iterator must be made where it is used, from a range or with `.iter()`",
        "get_unchecked" | "get_unchecked_mut" => "index with `[]`: checks that cannot fail are left out",
        "try_into" | "try_from" => "compare with the limits, and convert with `as`",
        "to_vec" | "to_owned" | "to_string" => "a kernel cannot allocate: copy into an array",
        _ => "put `#[device]` on the `impl` block that defines it, or compute the value before the kernel",
    }
}

/// Items that a method call resolves to only if the name has no twin, and whose bound then fails with a useful message.
///
/// `Type::name(..)` can have none: rustc would rank it beside a trait's function, and call that ambiguous.
pub fn fallback(name: &Ident) -> TokenStream {
    let method = twin_method(name);
    let name = spelling(name);
    let missing = format_ident!("DeviceMethod_{name}");
    let of_method = format_ident!("MethodFallback_{name}");
    let message = format!("a kernel cannot call `{name}` on `{{Self}}`");
    let note = advice(&name);
    quote! {
        #[diagnostic::on_unimplemented(message = #message, label = "not a device function", note = #note)]
        trait #missing {}
        trait #of_method: Sized {
            fn #method<S, A, R>(self, _: S, _: A) -> ::windrow::__private::Val<R> where Self: #missing { loop {} }
        }
        impl<T: ::windrow::__private::StandIn> #of_method for T {}
    }
}

//! The names under which methods are reached, and what to say about those that kernels lack.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ExprPath, Ident};

use crate::tree::{is_capitalised, spelling};

/// These exist only under their hidden names, since the standard library's versions differ between platforms or
/// panic. `#[device(builtin)]` refuses a method that is missing here.
const METHODS: &str = "abs ceil clamp combine compare_exchange copysign cos count_ones count_zeros div_ceil div_euclid \
    erf exp exp2 exp_m1 fetch_add fetch_and fetch_max fetch_min fetch_or fetch_sub fetch_xor floor fract from_bits \
    from_f32 is_empty is_finite is_infinite is_nan is_sign_negative is_sign_positive leading_zeros len ln ln_1p load \
    log2 max maximum min minimum mul_add mul_high pow powf powi recip rem_euclid reverse_bits rotate_left rotate_right \
    round round_ties_even saturating_add saturating_sub shape signum sin sqrt store swap swap_bytes tanh to_bits to_f32 \
    trailing_zeros trunc unsigned_abs abs_diff wrapping_add wrapping_mul wrapping_neg wrapping_shl wrapping_shr \
    wrapping_sub";

/// Rust's own methods on numbers and arrays that kernels lack. Outside kernels they would win over a trait's.
const SHADOWING: &str = "abs_sub acos acosh asin asinh atan atan2 atanh cast_signed cast_unsigned cbrt classify cosh \
    div_floor erfc exp10 gamma hypot ilog ilog10 ilog2 is_multiple_of is_negative is_normal is_positive \
    is_power_of_two is_subnormal isqrt leading_ones ln_gamma log log10 map midpoint next_down next_multiple_of \
    next_power_of_two next_up sin_cos sinh tan then then_some to_be to_be_bytes to_degrees to_le to_le_bytes \
    to_ne_bytes to_radians total_cmp trailing_ones";
const SHADOWING_PREFIXES: &str =
    "carrying_ checked_ is_ascii overflowing_ saturating_ strict_ to_ascii unbounded_ wrapping_";

const PRIMITIVES: &str = "i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64";

pub fn is_builtin(name: &Ident) -> bool {
    let text = spelling(name);
    METHODS.split_whitespace().any(|method| text == method)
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
        "iter" | "iter_mut" | "into_iter" | "map" | "sum" | "fold" => "write a `for` loop over a range of indices",
        "get" | "get_mut" | "get_unchecked" => "compare the index with `.len()`, then index with `[]`",
        "into" | "from" | "try_into" | "try_from" => "convert with `as`",
        "clone" => "kernel values are `Copy`: use the value itself",
        "default" => "write the value out, or use a `const`",
        "tan" => "write `x.sin() / x.cos()`",
        "log" | "log10" => "divide `x.ln()` by the logarithm of the base",
        "hypot" => "write `(x * x + y * y).sqrt()`",
        "cbrt" => "write `x.abs().powf(1.0 / 3.0).copysign(x)`",
        "sin_cos" => "write `(x.sin(), x.cos())`",
        _ if name.starts_with("checked_") || name.starts_with("overflowing_") => {
            "integers wrap in kernels: compare the operands first, or use `saturating_add` or `saturating_sub`"
        }
        _ => "put `#[device]` on the `impl` block that defines it, or compute the value before the kernel",
    }
}

/// Items that a call resolves to only if the name has no twin, and whose bound then fails with a useful message.
pub fn fallback(name: &Ident) -> TokenStream {
    let method = twin_method(name);
    let function = twin_function(name);
    let name = spelling(name);
    let missing = format_ident!("DeviceMethod_{name}");
    let of_method = format_ident!("MethodFallback_{name}");
    let of_function = format_ident!("FunctionFallback_{name}");
    let message = format!("a kernel cannot call `{name}` on `{{Self}}`");
    let note = advice(&name);
    quote! {
        #[diagnostic::on_unimplemented(message = #message, label = "not a device function", note = #note)]
        trait #missing {}
        trait #of_method: Sized {
            fn #method<S, A, R>(self, _: S, _: A) -> ::windrow::__private::Val<R> where Self: #missing { loop {} }
        }
        impl<T: ::windrow::__private::StandIn> #of_method for T {}
        trait #of_function {
            fn #function<A, R>(_: A) -> ::windrow::__private::Val<R> where Self: #missing { loop {} }
        }
        impl<T: ?Sized> #of_function for T {}
    }
}

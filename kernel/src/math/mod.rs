//! Portable maths, written once in the kernel language so that every device gives the same bits.
//!
//! Nothing here indexes at run time, and each `if` can become a select, so a host loop over these
//! functions vectorises, and none of them makes a kernel fallible. `docs/maths.md` has the errors.

mod arc;
mod area;
mod clamp;
mod coefficients;
mod erf;
mod exact;
mod exp;
mod half;
mod hyperbolic;
mod log;
mod methods;
mod payne_hanek;
mod pow;
mod random;
mod roots;
mod trig;

pub use self::arc::{acos_f32, acos_f64, asin_f32, asin_f64, atan_f32, atan_f64, atan2_f32, atan2_f64};
pub use self::area::{acosh_f32, acosh_f64, asinh_f32, asinh_f64, atanh_f32, atanh_f64};
pub use self::erf::{erf_f32, erf_f64};
pub use self::exp::{exp_f32, exp_f64, exp_m1_f32, exp_m1_f64, exp2_f32, exp2_f64};
pub use self::half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
pub use self::hyperbolic::{cosh_f32, cosh_f64, sinh_f32, sinh_f64, tanh_f32, tanh_f64};
pub use self::log::{ln_1p_f32, ln_1p_f64, ln_f32, ln_f64, log2_f32, log2_f64, log10_f32, log10_f64};
pub use self::pow::{powf_f32, powf_f64, powi_f32, powi_f64};
pub use self::random::{Philox, philox4x32};
pub use self::roots::{cbrt_f32, cbrt_f64, hypot_f32, hypot_f64};
pub use self::trig::{cos_f32, cos_f64, sin_cos_f32, sin_cos_f64, sin_f32, sin_f64, tan_f32, tan_f64};

//! Portable maths, written once in the kernel language so that every device gives the same bits.
//!
//! Nothing here indexes at run time, and each `if` can become a select, so a host loop over these
//! functions vectorises, and none of them makes a kernel fallible. `docs/maths.md` has the errors.

mod clamp;
mod coefficients;
mod erf;
mod exact;
mod exp;
mod half;
mod log;
mod methods;
mod payne_hanek;
mod pow;
mod random;
mod tanh;
mod trig;

pub use self::erf::{erf_f32, erf_f64};
pub use self::exp::{exp_f32, exp_f64, exp_m1_f32, exp_m1_f64, exp2_f32, exp2_f64};
pub use self::half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
pub use self::log::{ln_1p_f32, ln_1p_f64, ln_f32, ln_f64, log2_f32, log2_f64};
pub use self::pow::{powf_f32, powf_f64, powi_f32, powi_f64};
pub use self::random::{Philox, philox4x32};
pub use self::tanh::{tanh_f32, tanh_f64};
pub use self::trig::{cos_f32, cos_f64, sin_f32, sin_f64};

//! Measures the error of the portable maths, and fails if any result is more than 2 ulp out.
//!
//! `cargo run --release -p windrow-kernel --example ulp_table -- [--stride N] [--samples N] [NAME]...`
//!
//! A name is `exp` or `exp_f32`; with none, every function is measured. `tests/math.rs` runs the
//! same checks on fewer inputs.

mod reference;

use std::num::NonZeroU64;
use std::process::ExitCode;
use std::thread;

use windrow_kernel::math::{self, Philox};

use reference::Exact;

/// The promised bound, in ulp.
pub(crate) const LIMIT: f64 = 2.0;

/// A float type's precision, and its range of exponents as in `f32::MIN_EXP`.
struct Format {
    bits: i32,
    min_exp: i32,
    max_exp: i32,
}

const F32: Format = Format { bits: 24, min_exp: f32::MIN_EXP, max_exp: f32::MAX_EXP };
const F64: Format = Format { bits: 53, min_exp: f64::MIN_EXP, max_exp: f64::MAX_EXP };

impl Format {
    /// The error of `got`, in ulp of the true value. `usual` is libm's result: it stands in where
    /// there is no true value, and gives the sign of a zero.
    #[inline(always)]
    fn error(&self, got: f64, usual: f64, exact: Option<Exact>) -> f64 {
        if got.is_nan() && usual.is_nan() {
            return 0.0;
        }
        if got.is_nan() || usual.is_nan() || got.is_sign_negative() != usual.is_sign_negative() {
            return f64::INFINITY;
        }
        let Some((value, scale)) = exact.filter(|(value, _)| value.0 != 0.0) else {
            return if got == usual { 0.0 } else { f64::INFINITY };
        };
        let (fraction, exponent) = libm::frexp(value.0);
        let just_below = fraction.abs() == 0.5 && value.1 * fraction < 0.0;
        let exponent = exponent + scale - i32::from(just_below);
        if exponent > self.max_exp && got.is_infinite() {
            return 0.0;
        }
        let ulp = exponent.max(self.min_exp) - self.bits;
        // Infinity counts as the value after the largest finite one.
        let got =
            if got.is_infinite() { libm::scalbn(got.signum(), self.max_exp - ulp) } else { libm::scalbn(got, -ulp) };
        (got - libm::scalbn(value.0, scale - ulp) - libm::scalbn(value.1, scale - ulp)).abs()
    }

    fn error_against_libm(&self, got: f32, usual: f64) -> f64 {
        self.error(got.into(), usual, usual.is_finite().then_some((reference::wide(usual), 0)))
    }
}

/// A function of one argument, in both types.
pub(crate) struct Unary {
    pub(crate) name: &'static str,
    pub(crate) single: fn(f32) -> f32,
    pub(crate) double: fn(f64) -> f64,
    pub(crate) libm: fn(f64) -> f64,
    exact: fn(f64) -> Exact,
    /// Where uniform samples are drawn.
    range: (f64, f64),
}

/// Runs `f` with FMA inlined where the CPU has it: the same bits, without a call per `mul_add`.
fn with_fma<T>(f: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn run<T>(f: impl FnOnce() -> T) -> T {
            f()
        }
        // SAFETY: the CPU has FMA.
        return unsafe { run(f) };
    }
    f()
}

macro_rules! unary {
    ($name:literal, $single:ident, $double:ident, $libm:ident, $exact:expr, $range:expr) => {
        Unary {
            name: $name,
            single: |x| with_fma(|| math::$single(x)),
            double: |x| with_fma(|| math::$double(x)),
            libm: libm::$libm,
            exact: $exact,
            range: $range,
        }
    };
}

/// Every function of one argument.
#[rustfmt::skip]
pub(crate) const UNARY: [Unary; 21] = {
    use reference::*;
    [
        unary!("exp", exp_f32, exp_f64, exp, |x| exp(wide(x)), (-750.0, 715.0)),
        unary!("exp2", exp2_f32, exp2_f64, exp2, exp2, (-1080.0, 1030.0)),
        unary!("exp_m1", exp_m1_f32, exp_m1_f64, expm1, exp_m1, (-45.0, 715.0)),
        unary!("ln", ln_f32, ln_f64, log, |x| (ln(wide(x)), 0), (0.0, 4.0)),
        unary!("log2", log2_f32, log2_f64, log2, log2, (0.0, 4.0)),
        unary!("log10", log10_f32, log10_f64, log10, |x| (ln(wide(x)) / ln(wide(10.0)), 0), (0.0, 4.0)),
        unary!("ln_1p", ln_1p_f32, ln_1p_f64, log1p, ln_1p, (-1.0, 3.0)),
        unary!("sin", sin_f32, sin_f64, sin, |x| sin(x, 0), (-10.0, 10.0)),
        unary!("cos", cos_f32, cos_f64, cos, |x| sin(x, 1), (-10.0, 10.0)),
        unary!("tan", tan_f32, tan_f64, tan, tan, (-10.0, 10.0)),
        unary!("asin", asin_f32, asin_f64, asin, asin, (-1.0, 1.0)),
        unary!("acos", acos_f32, acos_f64, acos, acos, (-1.0, 1.0)),
        unary!("atan", atan_f32, atan_f64, atan, |x| atan2(x, 1.0), (-10.0, 10.0)),
        unary!("sinh", sinh_f32, sinh_f64, sinh, sinh, (-715.0, 715.0)),
        unary!("cosh", cosh_f32, cosh_f64, cosh, |x| mean_of_exps(x.abs(), 1.0), (-715.0, 715.0)),
        unary!("cbrt", cbrt_f32, cbrt_f64, cbrt, cbrt, (-8.0, 8.0)),
        unary!("tanh", tanh_f32, tanh_f64, tanh, tanh, (-21.0, 21.0)),
        unary!("asinh", asinh_f32, asinh_f64, asinh, asinh, (-10.0, 10.0)),
        Unary {
            // libm's own gives a number for some large negative arguments.
            libm: |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
            ..unary!("acosh", acosh_f32, acosh_f64, acosh, |x| (area(x, -1.0), 0), (1.0, 10.0))
        },
        unary!("atanh", atanh_f32, atanh_f64, atanh, any_atanh, (-1.0, 1.0)),
        unary!("erf", erf_f32, erf_f64, erf, erf, (-6.5, 6.5)),
    ]
};

impl Unary {
    /// The f32 function's error at `x`, in ulp.
    pub(crate) fn error_f32(&self, x: f32) -> f64 {
        F32.error_against_libm((self.single)(x), (self.libm)(x.into()))
    }

    /// The f64 function's error at `x`, in ulp.
    pub(crate) fn error_f64(&self, x: f64) -> f64 {
        let usual = (self.libm)(x);
        let in_domain = x.is_finite() && usual > f64::NEG_INFINITY;
        F64.error((self.double)(x), usual, in_domain.then(|| (self.exact)(x)))
    }

    fn sample(&self, random: &mut Philox) -> f64 {
        match random.next_u32() % 6 {
            0 => f64::from_bits(random.next_u64()),
            1 => between(random, self.range.0, self.range.1),
            2 => between(random, -2.0, 2.0),
            3 => any_size(random, -60.0, 60.0),
            4 => 1_f64.copysign(random.uniform_f64() - 0.5) + any_size(random, -54.0, 0.0),
            _ => any_size(random, 0.0, 53.0).round() * std::f64::consts::FRAC_PI_2,
        }
    }
}

/// A function of a point of the plane, in both types.
pub(crate) struct Planar {
    pub(crate) name: &'static str,
    single: fn(f32, f32) -> f32,
    double: fn(f64, f64) -> f64,
    libm: fn(f64, f64) -> f64,
    exact: fn(f64, f64) -> Exact,
}

/// Every function of a point.
#[rustfmt::skip]
pub(crate) const PLANAR: [Planar; 2] = [
    Planar { name: "atan2", single: math::atan2_f32, double: math::atan2_f64, libm: libm::atan2, exact: reference::atan2 },
    Planar { name: "hypot", single: math::hypot_f32, double: math::hypot_f64, libm: libm::hypot, exact: reference::hypot },
];

impl Planar {
    /// The f32 function's error, in ulp.
    pub(crate) fn error_f32(&self, a: f32, b: f32) -> f64 {
        F32.error_against_libm((self.single)(a, b), (self.libm)(a.into(), b.into()))
    }

    /// The f64 function's error, in ulp.
    pub(crate) fn error_f64(&self, a: f64, b: f64) -> f64 {
        let in_domain = a.is_finite() && b.is_finite() && (a, b) != (0.0, 0.0);
        F64.error((self.double)(a, b), (self.libm)(a, b), in_domain.then(|| (self.exact)(a, b)))
    }
}

/// A point of any size. Most have coordinates of like size, where both count.
fn sample_point(random: &mut Philox, format: &Format) -> (f64, f64) {
    let low = f64::from(format.min_exp - format.bits);
    let high = f64::from(format.max_exp);
    let a = any_size(random, low, high);
    match random.next_u32() % 4 {
        0 => (a, any_size(random, low, high)),
        1 => (a, a * any_size(random, -60.0, 60.0)),
        _ => (a, a * any_size(random, -2.0, 2.0)),
    }
}

fn between(random: &mut Philox, low: f64, high: f64) -> f64 {
    low + (high - low) * random.uniform_f64()
}

/// A value of either sign, with a uniform exponent.
fn any_size(random: &mut Philox, low: f64, high: f64) -> f64 {
    let size = libm::exp2(between(random, low, high).floor()) * between(random, 1.0, 2.0);
    size.copysign(random.uniform_f64() - 0.5)
}

/// The error in ulp of `got` as `x^y`.
pub(crate) fn pow_error_f32(got: f32, x: f32, y: f64) -> f64 {
    F32.error_against_libm(got, libm::pow(x.into(), y))
}

/// The error in ulp of `got` as `x^y`.
pub(crate) fn pow_error_f64(got: f64, x: f64, y: f64) -> f64 {
    let usual = libm::pow(x, y);
    let in_domain = x.is_finite() && x != 0.0 && y.is_finite() && !usual.is_nan();
    F64.error(got, usual, in_domain.then(|| reference::pow(x, y)))
}

/// A base and an exponent. Most powers fall evenly over the format's range, and just past its ends.
fn sample_power(random: &mut Philox, format: &Format) -> (f64, f64) {
    let low = f64::from(format.min_exp - format.bits);
    let high = f64::from(format.max_exp);
    let x = match random.next_u32() % 3 {
        0 => any_size(random, low, high),
        1 => between(random, 0.5, 2.0),
        _ => 1.0 + any_size(random, f64::from(-format.bits), 1.0),
    };
    let y = between(random, low - 4.0, high + 4.0) / libm::log2(x.abs());
    match random.next_u32() % 8 {
        0 => (-x, y.round()),
        1 => (x, any_size(random, low, high)),
        2 => (x, between(random, -20.0, 20.0)),
        _ => (x.abs(), y),
    }
}

/// The largest error found, and its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Worst {
    pub(crate) ulp: f64,
    pub(crate) x: f64,
    pub(crate) y: Option<f64>,
}

/// The worst of `count` cases, on all cores. The result does not depend on how many there are.
fn search(count: u64, case: impl Fn(u64) -> Worst + Sync) -> Worst {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let worse = |a: (u64, Worst), b: (u64, Worst)| {
        // A NaN would be a fault in the reference: `abs` sorts it above all, so that it shows.
        let order = a.1.ulp.abs().total_cmp(&b.1.ulp.abs()).then(b.0.cmp(&a.0));
        if order.is_lt() { b } else { a }
    };
    let part = |first| (first..count).step_by(threads).map(|i| (i, case(i))).reduce(worse);
    thread::scope(|scope| {
        let parts: Vec<_> = (0..threads as u64).map(|i| scope.spawn(move || part(i))).collect();
        let results = parts.into_iter().filter_map(|part| part.join().unwrap());
        results.reduce(worse).unwrap_or_default().1
    })
}

/// Measures a function such as `exp_f32`: on every `stride`th input if it takes one f32, and
/// otherwise on seeded samples.
pub(crate) fn measure(function: &str, stride: u64, samples: u64) -> Worst {
    let (name, ty) = function.rsplit_once('_').expect("a type suffix");
    if let Some(planar) = PLANAR.iter().find(|planar| planar.name == name) {
        return search(samples, |i| {
            let (x, y) = sample_point(&mut Philox::new(4, i), if ty == "f32" { &F32 } else { &F64 });
            let ulp = if ty == "f32" { planar.error_f32(x as f32, y as f32) } else { planar.error_f64(x, y) };
            Worst { ulp, x, y: Some(y) }
        });
    }
    let unary = UNARY.iter().find(|unary| unary.name == name);
    match (unary, ty) {
        (Some(unary), "f32") => search((1_u64 << 32).div_ceil(stride), |i| {
            let x = f32::from_bits((i * stride) as u32);
            Worst { ulp: unary.error_f32(x), x: x.into(), y: None }
        }),
        (Some(unary), _) => search(samples, |i| {
            let x = unary.sample(&mut Philox::new(1, i));
            Worst { ulp: unary.error_f64(x), x, y: None }
        }),
        (None, "f32") => search(samples, |i| {
            let (x, y) = sample_power(&mut Philox::new(2, i), &F32);
            let x = x as f32;
            let (got, y) = match name {
                "powi" => (math::powi_f32(x, y as i32), f64::from(y as i32)),
                _ => (math::powf_f32(x, y as f32), f64::from(y as f32)),
            };
            Worst { ulp: pow_error_f32(got, x, y), x: x.into(), y: Some(y) }
        }),
        (None, _) => search(samples, |i| {
            let (x, y) = sample_power(&mut Philox::new(3, i), &F64);
            let (got, y) = match name {
                "powi" => (math::powi_f64(x, y as i32), f64::from(y as i32)),
                _ => (math::powf_f64(x, y), y),
            };
            Worst { ulp: pow_error_f64(got, x, y), x, y: Some(y) }
        }),
    }
}

/// Every name that `measure` takes.
pub(crate) fn functions() -> Vec<String> {
    let names = UNARY.iter().map(|unary| unary.name).chain(PLANAR.map(|planar| planar.name)).chain(["powf", "powi"]);
    names.flat_map(|name| [format!("{name}_f32"), format!("{name}_f64")]).collect()
}

fn parse_arguments() -> Result<(Vec<String>, u64, u64), String> {
    let mut chosen = Vec::new();
    let mut stride = 1;
    let mut samples = 10_000_000;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut count = || {
            let count = arguments.next().and_then(|text| text.parse().ok());
            count.map(NonZeroU64::get).ok_or(format!("{argument} needs a positive integer"))
        };
        match argument.as_str() {
            "--stride" => stride = count()?,
            "--samples" => samples = count()?,
            name => {
                let mut named = functions();
                named.retain(|full| full == name || full[..full.len() - "_f32".len()] == *name);
                if named.is_empty() {
                    return Err(format!("no function is called {name}"));
                }
                chosen.append(&mut named);
            }
        }
    }
    Ok((if chosen.is_empty() { functions() } else { chosen }, stride, samples))
}

fn main() -> ExitCode {
    let (chosen, stride, samples) = match parse_arguments() {
        Ok(options) => options,
        Err(message) => {
            eprintln!("{message}\nusage: ulp_table [--stride N] [--samples N] [NAME]...");
            return ExitCode::from(2);
        }
    };
    println!("stride {stride}, {samples} samples\n\n| Function | Error (ulp) | At |\n|---|---|---|");
    let mut passed = true;
    for function in chosen {
        let Worst { ulp, x, y } = measure(&function, stride, samples);
        let y = y.map_or(String::new(), |y| format!(", {y:e}"));
        println!("| `{function}` | {:.2} | {x:e}{y} |", (ulp * 100.0).ceil() / 100.0);
        passed &= ulp <= LIMIT;
    }
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

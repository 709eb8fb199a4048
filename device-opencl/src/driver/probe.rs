//! Finds out what a device's arithmetic keeps, by trying it. Drivers misreport that.

use std::ops::{Add, Div, Mul, Sub};

use windrow_dag::error::Error;

use super::api::{Argument, Context};
use super::devices::Described;
use super::lane::Lane;
use super::modules::Modules;
use crate::abilities::Ability;
use crate::codegen::probe;

const CASES: usize = 1024;
/// See `probe.cl`.
const OPERANDS: usize = 3;
const RESULTS: usize = 6;
const FIRST_DIVISION: usize = 4;

trait Real: Copy + PartialEq + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    const NAME: &str;
    const LEAST_NORMAL: Self;

    fn of(wide: f64) -> Self;
    fn fused(self, b: Self, c: Self) -> Self;
    fn root_of_magnitude(self) -> Self;
    fn is_subnormal(self) -> bool;
    /// Any NaN is the same as another.
    fn is_same(self, other: Self) -> bool;
}

macro_rules! real {
    ($($ty:ident)*) => {$(
        impl Real for $ty {
            const NAME: &str = stringify!($ty);
            const LEAST_NORMAL: Self = Self::MIN_POSITIVE;

            fn of(wide: f64) -> Self {
                wide as Self
            }

            fn fused(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }

            fn root_of_magnitude(self) -> Self {
                self.abs().sqrt()
            }

            fn is_subnormal(self) -> bool {
                Self::is_subnormal(self)
            }

            fn is_same(self, other: Self) -> bool {
                self.to_bits() == other.to_bits() || (self.is_nan() && other.is_nan())
            }
        }
    )*};
}

real!(f32 f64);

/// What a device lacks.
pub fn lacking(device: &Described, context: &Context, modules: &Modules, lane: &Lane) -> Result<Vec<Ability>, Error> {
    let bench = Bench { context, modules, lane };
    let mut lacking = bench.wrong::<f32>()?;
    // Without the promise, no number of cases would be enough.
    lacking.extend((!device.can_divide_exactly).then_some(Ability::SingleDivision));
    if !device.has_extension("cl_khr_fp64") || !bench.wrong::<f64>()?.is_empty() {
        lacking.push(Ability::Double);
    }
    lacking.extend((!device.has_extension("cl_khr_int64_base_atomics")).then_some(Ability::WideAtomics));
    lacking.sort_by_key(|&ability| ability as u8);
    lacking.dedup();
    Ok(lacking)
}

struct Bench<'a> {
    context: &'a Context,
    modules: &'a Modules,
    lane: &'a Lane,
}

/// Mostly ordinary numbers of both signs, with full mantissas. Some cases lead to subnormals, zeros, infinities and NaN.
fn operands<T: Real>(case: usize) -> [T; OPERANDS] {
    let [a, b, c] = [1, 2, 3].map(|k| {
        let mixed = ((3 * case + k) as u64).pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        T::of(mixed.cast_signed() as f64 / 2_f64.powi(62))
    });
    let special = [0.0, -0.0, f64::INFINITY, f64::NAN].map(T::of);
    match case % 16 {
        0 => [a * T::LEAST_NORMAL, b * T::LEAST_NORMAL, c],
        1 => [a * T::LEAST_NORMAL, b, c * T::LEAST_NORMAL],
        2 => [special[case / 16 % 4], special[case / 64 % 4], c],
        3 => [a, b, T::of(-1.0) * (a * b)],
        _ => [a, b, c],
    }
}

impl Bench<'_> {
    /// For each wrong result, what that would show to be lacking if the type were `f32`.
    fn wrong<T: Real>(&self) -> Result<Vec<Ability>, Error> {
        let mut cases = vec![[T::of(0.0); OPERANDS + RESULTS]; CASES];
        for (number, case) in cases.iter_mut().enumerate() {
            case[..OPERANDS].copy_from_slice(&operands(number));
        }
        self.run(&mut cases)?;
        let mut lacking = Vec::new();
        for [a, b, c, found @ ..] in cases {
            let expected = [a + b, a * b, a * c - b, a.fused(b, c), a / b, a.root_of_magnitude()];
            let has_subnormals = [a, b, c, a * c].into_iter().chain(expected).any(T::is_subnormal);
            let wrong = (0..RESULTS).filter(|&k| !found[k].is_same(expected[k]));
            lacking.extend(wrong.map(|k| match k {
                _ if has_subnormals && k < FIRST_DIVISION => Ability::SingleSubnormals,
                FIRST_DIVISION.. => Ability::SingleDivision,
                _ => Ability::SingleArithmetic,
            }));
        }
        Ok(lacking)
    }

    fn run<T: Real>(&self, cases: &mut [[T; OPERANDS + RESULTS]]) -> Result<(), Error> {
        let mut kernel = self.modules.compile_afresh(&probe(T::NAME))?;
        let bytes = size_of_val(cases);
        let buffer = self.context.buffer(bytes)?;
        let queue = &self.lane.queue;
        // SAFETY: the kernel takes one buffer, with a case for each thread, and any bits are a float. Nothing else has the buffer.
        unsafe {
            queue.write(&buffer, 0, cases.as_ptr().cast(), bytes)?;
            kernel.set(0, Argument::Buffer(Some(&buffer)))?;
            queue.launch(&mut kernel, cases.len() / 64, 64)?;
            queue.read(&buffer, 0, cases.as_mut_ptr().cast(), bytes)?;
        }
        queue.finish()
    }
}

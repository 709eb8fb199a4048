//! The numbers of the `num-complex` crate. Its operators have the same formulas here, and so the same bits.

use std::ops::Neg;

use num_complex::Complex;
use num_traits::Num;
use windrow_macros::device;

use super::components::Components;
use crate::lang::number::{Float, Number};

// This describes that crate's type, and defines nothing.
#[device(builtin)]
struct Complex<T> {
    re: T,
    im: T,
}

#[device]
impl<T: Number> Components for Complex<T> {
    type Component = T;

    fn joined_by_components(a: Self, b: Self, join: impl Fn(T, T) -> T) -> Self {
        Complex { re: join(a.re, b.re), im: join(a.im, b.im) }
    }
}

macro_rules! operators {
    ($(
        $name:ident $method:ident $assign:ident $assign_method:ident $symbol:tt |$a:ident, $b:ident|
        $of_two:expr, $real_right:expr, $real_left:expr;
    )*) => {$(
        operators!(@right Complex<T>, $name $method $assign $assign_method $symbol |$a, $b| $of_two);
        operators!(@right T, $name $method $assign $assign_method $symbol |$a, $b| $real_right);
        operators!(@left f32, $name $method |$a, $b| $real_left);
        operators!(@left f64, $name $method |$a, $b| $real_left);
    )*};
    (@right $right:ty, $name:ident $method:ident $assign:ident $assign_method:ident $symbol:tt |$a:ident, $b:ident| $body:expr) => {
        #[device(builtin)]
        impl<T: Float + Num> $name<$right> for Complex<T> {
            type Output = Complex<T>;

            fn $method(self, $b: $right) -> Complex<T> {
                let $a = self;
                $body
            }
        }

        #[device(builtin)]
        impl<T: Float + Num> $assign<$right> for Complex<T> {
            fn $assign_method(&mut self, other: $right) {
                *self = *self $symbol other;
            }
        }
    };
    (@left $left:ty, $name:ident $method:ident |$a:ident, $b:ident| $body:expr) => {
        #[device(builtin)]
        impl $name<Complex<$left>> for $left {
            type Output = Complex<$left>;

            fn $method(self, $b: Complex<$left>) -> Complex<$left> {
                let $a = self;
                $body
            }
        }
    };
}

operators! {
    Add add AddAssign add_assign + |a, b|
        Complex { re: a.re + b.re, im: a.im + b.im },
        Complex { re: a.re + b, im: a.im },
        Complex { re: a + b.re, im: b.im };
    Sub sub SubAssign sub_assign - |a, b|
        Complex { re: a.re - b.re, im: a.im - b.im },
        Complex { re: a.re - b, im: a.im },
        Complex { re: a - b.re, im: 0.0 - b.im };
    Mul mul MulAssign mul_assign * |a, b|
        Complex { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re },
        Complex { re: a.re * b, im: a.im * b },
        Complex { re: a * b.re, im: a * b.im };
    Div div DivAssign div_assign / |a, b|
        Complex { re: (a.re * b.re + a.im * b.im) / square(b), im: (a.im * b.re - a.re * b.im) / square(b) },
        Complex { re: a.re / b, im: a.im / b },
        Complex { re: a * b.re / square(b), im: 0.0 - a * b.im / square(b) };
}

#[device]
fn square<T: Float>(z: Complex<T>) -> T {
    z.re * z.re + z.im * z.im
}

#[device(builtin)]
impl<T: Float + Num + Neg<Output = T>> Neg for Complex<T> {
    type Output = Complex<T>;

    fn neg(self) -> Complex<T> {
        Complex { re: -self.re, im: -self.im }
    }
}

#[device(builtin)]
impl<T: Float> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re && self.im == other.im
    }
}

#[device(builtin)]
impl<T: Float> Default for Complex<T> {
    fn default() -> Self {
        Complex { re: T::ZERO, im: T::ZERO }
    }
}

#[device(builtin)]
impl<T: Float> From<T> for Complex<T> {
    fn from(re: T) -> Self {
        Complex { re, im: T::ZERO }
    }
}

macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty { $($body:tt)* })*) => {
        /// The functions of `Complex` that kernels have.
        #[device]
        pub trait ComplexMethods<T>: Sized {$(
            #[doc = concat!("`", stringify!($name), "`, with Windrow's maths.")]
            fn $name($($parameters)*) -> $result;
        )*}

        #[device]
        impl<T: Float> ComplexMethods<T> for Complex<T> {$(
            fn $name($($parameters)*) -> $result { $($body)* }
        )*}
    };
}

methods! {
    fn new(re: T, im: T) -> Self { Complex { re, im } }
    fn i() -> Self { Complex { re: T::ZERO, im: T::ONE } }
    fn cis(angle: T) -> Self { polar(T::ONE, angle) }
    fn from_polar(length: T, angle: T) -> Self { polar(length, angle) }
    fn to_polar(self) -> (T, T) { (self.re.hypot(self.im), self.im.atan2(self.re)) }
    fn conj(&self) -> Self { Complex { re: self.re, im: -self.im } }
    fn inv(&self) -> Self { Complex { re: self.re / square(*self), im: -self.im / square(*self) } }
    fn scale(&self, factor: T) -> Self { Complex { re: self.re * factor, im: self.im * factor } }
    fn unscale(&self, divisor: T) -> Self { Complex { re: self.re / divisor, im: self.im / divisor } }
    fn norm_sqr(&self) -> T { square(*self) }
    fn l1_norm(&self) -> T { self.re.abs() + self.im.abs() }
    fn norm(self) -> T { self.re.hypot(self.im) }
    fn arg(self) -> T { self.im.atan2(self.re) }
    fn is_nan(self) -> bool { self.re.is_nan() || self.im.is_nan() }
    fn is_finite(self) -> bool { self.re.is_finite() && self.im.is_finite() }
    fn ln(self) -> Self { Complex { re: self.re.hypot(self.im).ln(), im: self.im.atan2(self.re) } }
    fn exp(self) -> Self {
        let z = polar(self.re.exp(), self.im);
        // An infinite length must not spoil an imaginary part of zero.
        Complex { re: z.re, im: if self.im == T::ZERO { self.im } else { z.im } }
    }
    fn sqrt(self) -> Self {
        let half = 0.5 as T;
        let larger = (half * self.re.abs() + (half * self.re).hypot(half * self.im)).sqrt();
        let smaller = if larger == T::ZERO { larger } else { half * self.im.abs() / larger };
        let (re, im) = if self.re < T::ZERO { (smaller, larger) } else { (larger, smaller) };
        Complex { re, im: im.copysign(self.im) }
    }
}

#[device]
fn polar<T: Float>(length: T, angle: T) -> Complex<T> {
    let (sin, cos) = angle.sin_cos();
    Complex { re: length * cos, im: length * sin }
}

//! Finds the dominant tone in 16 samples with a window and an in-place radix-2 FFT.

use super::device;
use std::array;
use std::f32::consts::TAU;
use std::ops::{Add, Mul, MulAssign, Sub};

const SIZE: usize = 16;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Complex { re: f32, im: f32 }

#[device]
impl Complex {
    const ONE: Self = Self::new(1.0, 0.0);
    const fn new(re: f32, im: f32) -> Self { Self { re, im } }
    fn cis(angle: f32) -> Self { Self::new(angle.cos(), angle.sin()) }
    fn norm(self) -> f32 { self.re.hypot(self.im) }
    fn arg(self) -> f32 { self.im.atan2(self.re) }
}
#[device]
impl Add for Complex {
    type Output = Self;
    fn add(self, o: Self) -> Self { Self::new(self.re + o.re, self.im + o.im) }
}
#[device]
impl Sub for Complex {
    type Output = Self;
    fn sub(self, o: Self) -> Self { Self::new(self.re - o.re, self.im - o.im) }
}
#[device]
impl Mul for Complex {
    type Output = Self;
    fn mul(self, o: Self) -> Self { Self::new(self.re * o.re - self.im * o.im, self.re * o.im + self.im * o.re) }
}
#[device]
impl MulAssign for Complex {
    fn mul_assign(&mut self, o: Self) { *self = *self * o; }
}

#[device]
#[derive(Clone, Copy)]
enum Window { Hann, Hamming, Blackman }

#[device]
impl Window {
    fn weight(self, i: usize, len: usize) -> f32 {
        let x = TAU * i as f32 / len as f32;
        match self {
            Self::Hann => 0.5 - 0.5 * x.cos(),
            Self::Hamming => 0.54 - 0.46 * x.cos(),
            Self::Blackman => 0.42 - 0.5 * x.cos() + 0.08 * (2.0 * x).cos(),
        }
    }
}

#[device]
fn fft(data: &mut [Complex]) {
    assert!(data.len() > 1 && data.len().is_power_of_two(), "length must be a power of two");
    let bits = data.len().trailing_zeros();
    for i in 0..data.len() {
        let j = i.reverse_bits() >> (usize::BITS - bits);
        if i < j { data.swap(i, j); }
    }
    for len in (1..=bits).map(|stage| 1usize << stage) {
        let step = Complex::cis(-TAU / len as f32);
        for block in data.chunks_exact_mut(len) {
            let (evens, odds) = block.split_at_mut(len / 2);
            let mut twiddle = Complex::ONE;
            for (even, odd) in evens.iter_mut().zip(odds) {
                let t = *odd * twiddle;
                (*even, *odd) = (*even + t, *even - t);
                twiddle *= step;
            }
        }
    }
}

/// The strongest interior bin, and the peak's offset from it by log-parabolic interpolation.
#[device]
fn find_peak(magnitudes: &[f32]) -> Option<(usize, f32)> {
    let (i, around) = magnitudes.windows(3).enumerate().max_by(|(_, a), (_, b)| a[1].total_cmp(&b[1]))?;
    let [left, mid, right] = [around[0], around[1], around[2]].map(|m| m.max(1e-9).ln());
    Some((i + 1, 0.5 * (left - right) / (left - 2.0 * mid + right)))
}

#[device]
pub fn run(seed: u32) -> [f32; 4] {
    let window = [Window::Hann, Window::Hamming, Window::Blackman][seed as usize % 3];
    let (frequency, phase) = (2.1 + 0.23 * (seed % 17) as f32, 0.3 * (seed % 7) as f32);
    let mut data: [Complex; SIZE] = array::from_fn(|i| {
        let x = TAU * i as f32 / SIZE as f32;
        Complex::new(((frequency * x + phase).cos() + 0.1 * (7.0 * x).sin()) * window.weight(i, SIZE), 0.0)
    });
    fft(&mut data);
    let magnitudes = data.map(Complex::norm);
    let energy = magnitudes.iter().map(|m| m * m).sum::<f32>() / SIZE as f32;
    let Some((bin, offset)) = find_peak(&magnitudes[..=SIZE / 2]) else { return [f32::NAN; 4] };
    [bin as f32 + offset, magnitudes[bin], data[bin].arg(), energy]
}

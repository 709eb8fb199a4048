//! Philox 4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011).

use super::coefficients::{HALF_PI_HI_F32, HALF_PI_HI_F64};
use super::exact::small_to_f64;
use super::log::{ln_f32, ln_f64};
use super::trig::{reduced_sin_f32, reduced_sin_f64};
use windrow_macros::{Element, device};

const TWO_TO_MINUS_24: f32 = 1.0 / (1_u64 << 24) as f32;
const TWO_TO_MINUS_32: f32 = 1.0 / (1_u64 << 32) as f32;
const TWO_TO_MINUS_53: f64 = 1.0 / (1_u64 << 53) as f64;

/// Round number `index`, from 0.
#[device]
fn philox_round(words: [u32; 4], key: [u32; 2], index: u32) -> [u32; 4] {
    let first = words[0] as u64 * 0xd251_1f53;
    let second = words[2] as u64 * 0xcd9e_8d57;
    [
        (second >> 32) as u32 ^ words[1] ^ key[0].wrapping_add(index.wrapping_mul(0x9e37_79b9)),
        second as u32,
        (first >> 32) as u32 ^ words[3] ^ key[1].wrapping_add(index.wrapping_mul(0xbb67_ae85)),
        first as u32,
    ]
}

/// The 128 random bits that Philox 4x32-10 gives for `counter` under `key`.
#[device]
pub fn philox4x32(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let mut words = counter;
    for index in 0..10_u32 {
        words = philox_round(words, key, index);
    }
    words
}

/// A random number generator that gives the same draws on every device.
///
/// Each pair of seed and stream is its own sequence, and starting one costs nothing, so make a
/// generator in each work-item with the item's index as the stream. It is not for cryptography.
///
/// ```
/// # use windrow::prelude::*;
/// let mut random = Philox::new(42, 0);
/// let (x, y) = (random.uniform_f32(), random.uniform_f32());
/// assert!(x != y && x < 1.0);
/// assert_eq!(Philox::new(42, 0).uniform_f32(), x);
/// ```
#[derive(Clone, Copy, Debug, Element)]
pub struct Philox {
    seed: u64,
    stream: u64,
    /// How many words have been drawn.
    position: u64,
    /// The current block of four, rotated so that the next word is first.
    words: [u32; 4],
}

#[device]
impl Philox {
    /// The start of the sequence for `seed` and `stream`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let draws = Buffer::<f32>::zeros(4);
    /// queue.submit_blocking(|mut h| {
    ///     let draws = h.write(&draws);
    ///     h.parallel_for(4, (), kernel!(|i| {
    ///         let mut random = Philox::new(42, i as u64);
    ///         draws[i] = random.normal_f32();
    ///     }))
    /// })?;
    /// assert_eq!(draws.read().wait()?[3], Philox::new(42, 3).normal_f32());
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn new(seed: u64, stream: u64) -> Philox {
        Philox { seed, stream, position: 0, words: [0, 0, 0, 0] }
    }

    /// 32 random bits.
    pub fn next_u32(&mut self) -> u32 {
        if self.position & 3 == 0 {
            let block = self.position >> 2;
            let stream = self.stream;
            let seed = self.seed;
            self.words = philox4x32(
                [block as u32, (block >> 32) as u32, stream as u32, (stream >> 32) as u32],
                [seed as u32, (seed >> 32) as u32],
            );
        }
        let words = self.words;
        self.words = [words[1], words[2], words[3], words[0]];
        self.position = self.position.wrapping_add(1);
        words[0]
    }

    /// 64 random bits: two words, the low one first.
    pub fn next_u64(&mut self) -> u64 {
        let low = self.next_u32() as u64;
        let high = self.next_u32() as u64;
        (high << 32) | low
    }

    /// A uniform multiple of 2^-24 in `[0, 1)`. Uses one word.
    pub fn uniform_f32(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * TWO_TO_MINUS_24
    }

    /// A uniform multiple of 2^-53 in `[0, 1)`. Uses two words.
    pub fn uniform_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 * TWO_TO_MINUS_53
    }

    /// A standard normal draw, by the Box-Muller method; always within ±6.8. Uses two words.
    pub fn normal_f32(&mut self) -> f32 {
        // The added half keeps the logarithm finite.
        let uniform = (self.next_u32() as f32 + 0.5) * TWO_TO_MINUS_32;
        // Drawn as a quadrant and an offset, the angle needs no reduction.
        let bits = self.next_u32();
        let offset = ((bits >> 8) as f32).mul_add(TWO_TO_MINUS_24, -0.5) * HALF_PI_HI_F32;
        (-2.0 * ln_f32(uniform)).sqrt() * reduced_sin_f32(bits, offset, 0.0)
    }

    /// A standard normal draw, by the Box-Muller method; always within ±8.6. Uses four words.
    pub fn normal_f64(&mut self) -> f64 {
        let uniform = 1.0 - self.uniform_f64();
        let bits = self.next_u64();
        let offset = small_to_f64(bits >> 12).mul_add(f64::EPSILON, -0.5) * HALF_PI_HI_F64;
        (-2.0 * ln_f64(uniform)).sqrt() * reduced_sin_f64(bits, offset, 0.0)
    }
}

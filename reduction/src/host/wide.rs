//! Many exact sums of `f32`, whose limbs would not fit the cache.
//!
//! Each sum is an `f64` plus its limbs. A value goes to the `f64` if that takes it without rounding, which with 29 bits to
//! spare it nearly always does. So most limbs are never touched, and the system never has to provide them.
//!
//! Where the `f64`s do not fit either, values wait in a short ring while their sums are fetched. Testing each at once would
//! stall on every miss of the cache.

use windrow::host::prefetch::{Cache, prefetch};

use super::room;
use crate::order::exact;

/// The limbs of so many sums fit the second-level cache.
const MANY: usize = 2048;
/// So many `f64`s do.
const MOST_IN_CACHE: usize = 1 << 16;
pub(super) const WORDS: usize = exact::words_for(4);
const WAITING: usize = 64;
/// What fills a place in the ring at which nothing waits.
const NOTHING: (usize, f32) = (0, 0.0);

/// Whether exact sums of floats of this size are kept so.
pub fn is_used(size: usize, outputs: usize) -> bool {
    size == 4 && outputs > MANY
}

/// The bytes of each sum that are always in use.
pub const BYTES: usize = size_of::<f64>() + size_of::<bool>();

/// Adds a value if that is exact, and says whether it was.
#[inline(always)]
fn try_add(sum: &mut f64, value: f64) -> bool {
    let total = *sum + value;
    // Taking away the larger operand does not round. An infinity or a NaN fails too.
    let is_exact = (total - *sum == value) & (total - value == *sum);
    if is_exact {
        *sum = total;
    }
    is_exact
}

/// The part of each sum that is not in its limbs.
pub struct WideSums {
    sums: Vec<f64>,
    /// Whether a sum's limbs may be other than zero.
    has_limbs: Vec<bool>,
    /// Values that have yet to be added, each after its output.
    waiting: Box<[(usize, f32); WAITING]>,
    oldest: usize,
}

impl WideSums {
    /// So many sums, each of zero.
    pub fn new(len: usize) -> Self {
        let mut sums = room::zeroed_for_dense_use(len);
        // Reading a new page before writing it would take two faults, the second of which interrupts every core.
        sums.iter_mut().step_by(512).for_each(|sum| *sum = std::hint::black_box(0.0));
        Self { sums, has_limbs: room::zeroed(len), waiting: Box::new([NOTHING; WAITING]), oldest: 0 }
    }

    /// Adds a value to one sum, by the next `settle` at the latest. The words are the limbs of all.
    #[inline(always)]
    pub fn add(&mut self, words: &mut [i64], output: usize, value: f32) {
        if self.sums.len() <= MOST_IN_CACHE {
            return self.add_now(words, (output, value));
        }
        prefetch(self.sums.as_ptr().wrapping_add(output), 1, Cache::Near);
        let place = self.oldest % WAITING;
        self.oldest = place + 1;
        let due = std::mem::replace(&mut self.waiting[place], (output, value));
        self.add_now(words, due);
    }

    /// Adds the values that wait.
    pub fn settle(&mut self, words: &mut [i64]) {
        for due in std::mem::replace(&mut *self.waiting, [NOTHING; WAITING]) {
            self.add_now(words, due);
        }
    }

    #[inline(always)]
    fn add_now(&mut self, words: &mut [i64], (output, value): (usize, f32)) {
        if !try_add(&mut self.sums[output], value.into()) {
            self.has_limbs[output] = true;
            exact::deposit(&mut words[output * WORDS..][..WORDS], value);
        }
    }

    /// Takes in another thread's settled sums. The words are the limbs of each.
    pub fn absorb(&mut self, words: &mut [i64], other: &Self, other_words: &[i64]) {
        for (output, (sum, &more)) in self.sums.iter_mut().zip(&other.sums).enumerate() {
            let limbs = output * WORDS..(output + 1) * WORDS;
            if !try_add(sum, more) {
                exact::deposit_wide(&mut words[limbs.clone()], more);
                self.has_limbs[output] = true;
            }
            if other.has_limbs[output] {
                exact::merge(&mut words[limbs.clone()], &other_words[limbs]);
                self.has_limbs[output] = true;
            }
        }
    }

    /// One sum plus `start`, rounded once.
    #[inline(always)]
    pub fn rounded(&self, words: &[i64], output: usize, start: f32) -> f32 {
        let mut sum = self.sums[output];
        if !self.has_limbs[output] && try_add(&mut sum, start.into()) {
            return sum as f32;
        }
        rounded_with_limbs(&words[output * WORDS..][..WORDS], sum, start)
    }
}

fn rounded_with_limbs(words: &[i64], sum: f64, start: f32) -> f32 {
    let mut limbs: [i64; WORDS] = words.try_into().expect("they are those of one sum");
    exact::deposit_wide(&mut limbs, sum);
    exact::rounded(&limbs, start)
}

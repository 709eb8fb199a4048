//! Intervals of integers that wrap.
//!
//! An interval stands for every value that is *congruent* to one of its members, modulo the width of the value's type.
//! So `[-1, 7]` describes a `usize` that is `usize::MAX` or at most 7, and sums and products need no care. A rule that
//! depends on order first makes its operands *exact*: within the type's own range. An empty interval says that the code
//! is not reached.

use super::types::{Scalar, Type};

/// An integer type. A `bool` is an unsigned one of one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integers {
    /// From 1 to 64.
    pub bits: u8,
    /// Whether it is in two's complement.
    pub is_signed: bool,
}

impl Integers {
    /// `bool`.
    pub const BOOL: Self = Self { bits: 1, is_signed: false };
    /// `i32`.
    pub const NARROW: Self = Self { bits: 32, is_signed: true };
    /// `usize`.
    pub const INDEX: Self = Self { bits: 64, is_signed: false };

    /// `None` for any other type.
    pub fn of(ty: &Type) -> Option<Self> {
        match *ty {
            Type::Scalar(Scalar::Bool) => Some(Self::BOOL),
            Type::Scalar(Scalar::Signed(bits)) => Some(Self { bits, is_signed: true }),
            Type::Scalar(Scalar::Unsigned(bits)) => Some(Self { bits, is_signed: false }),
            _ => None,
        }
    }

    /// Every value of the type.
    #[inline]
    pub fn all(self) -> Interval {
        let low = if self.is_signed { -(1 << (self.bits - 1)) } else { 0 };
        Interval { low, high: low + (1 << self.bits) - 1 }
    }

    /// The same values, within the type's range.
    #[inline]
    pub fn exact(self, values: Interval) -> Interval {
        let all = self.all();
        if all.contains(values) {
            return values;
        }
        let shift = (values.low - all.low) >> self.bits << self.bits;
        let shifted = Interval { low: values.low - shift, high: values.high - shift };
        if all.contains(shifted) { shifted } else { all }
    }

    /// The one value that has these bits. The last few of an unsigned type are taken as negative, as they are meant.
    pub fn of_bits(self, bits: u64) -> Interval {
        let value = if self.bits == 64 { i128::from(bits as i64) } else { i128::from(bits) };
        if self.bits == 64 { Interval::point(value) } else { self.exact(Interval::point(value)) }
    }
}

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    /// The least.
    pub low: i128,
    /// The greatest.
    pub high: i128,
}

impl Interval {
    /// No value.
    pub const EMPTY: Self = Self { low: 1, high: 0 };

    /// One value.
    pub const fn point(value: i128) -> Self {
        Self { low: value, high: value }
    }

    /// The `len` values from `start` on.
    pub fn span(start: usize, len: usize) -> Self {
        Self { low: start as i128, high: start as i128 + len as i128 - 1 }
    }

    /// Whether it has no value.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    /// Whether it has every member of the other.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        other.is_empty() || (self.low <= other.low && other.high <= self.high)
    }

    fn is_point(self) -> bool {
        self.low == self.high
    }

    /// The least interval around `combine` of the ends, which must be monotonic in each operand.
    fn corners(self, other: Self, combine: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let [a, b] = [combine(self.low, other.low)?, combine(self.low, other.high)?];
        let [c, d] = [combine(self.high, other.low)?, combine(self.high, other.high)?];
        Some(Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) })
    }

    /// A `bool` of which this much is known.
    fn truth(is_certain: bool, is_impossible: bool) -> Self {
        Self { low: is_certain.into(), high: (!is_impossible).into() }
    }
}

/// How an interval follows from two others, `a` and `b`, of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a - b`, where `a >= b` is known.
    Excess,
    /// `a * b`.
    Mul,
    /// `a / b`, where `b` is not zero.
    Div,
    /// `a % b`, where `b` is not zero.
    Rem,
    /// `a & b`.
    And,
    /// `a | b` or `a ^ b`.
    Or,
    /// `a << b`, where `b` is not masked yet.
    Shl,
    /// `a >> b`, where `b` is not masked yet.
    Shr,
    /// The lesser.
    Min,
    /// The greater.
    Max,
    /// `a`, as it is after widening. It ignores `b`.
    Exact,
    /// Either `a` or `b`.
    Either,
    /// `a`, where `a < b` is known.
    Below,
    /// `a`, where `a <= b` is known.
    AtMost,
    /// `a`, where `a > b` is known.
    Above,
    /// `a`, where `a >= b` is known.
    AtLeast,
    /// `a`, where `a != b` is known.
    Unequal,
    /// The `bool` `a < b`.
    IsLess,
    /// The `bool` `a == b`.
    IsEqual,
    /// The `bool` that says whether `a` stands for an `i32`, extended with its sign. It ignores `b`.
    IsNarrow,
    /// How far a counter in `a` gets with one more step of `b`. It is past the type's end if the counter may fall.
    Reach,
    /// A counter that starts in `a`, and has the reach `b`.
    Rising,
}

impl Rule {
    /// Holds every result that operands in these intervals can give.
    pub fn apply(self, ty: Integers, a: Interval, b: Interval) -> Interval {
        match self {
            Self::Either | Self::Rising if b.is_empty() => a,
            Self::Either if a.is_empty() => b,
            _ if a.is_empty() || b.is_empty() => Interval::EMPTY,
            _ => self.on_values(ty, a, b).unwrap_or_else(|| ty.all()),
        }
    }

    /// `None` if nothing is known.
    fn on_values(self, ty: Integers, a: Interval, b: Interval) -> Option<Interval> {
        // Far from zero an interval is of no use, and the next product could overflow.
        let near = |values: Interval| (values.low > -1 << 66 && values.high < 1 << 66).then_some(values);
        match self {
            Self::Add => near(Interval { low: a.low + b.low, high: a.high + b.high }),
            Self::Sub => near(Interval { low: a.low - b.high, high: a.high - b.low }),
            Self::Mul => near(a.corners(b, i128::checked_mul)?),
            Self::Shl => near(a.corners(shift_amounts(ty, b), |value, by| value.checked_mul(1 << by))?),
            Self::Shr => ty.exact(a).corners(shift_amounts(ty, b), |value, by| Some(value >> by)),
            Self::Either => Some(Interval { low: a.low.min(b.low), high: a.high.max(b.high) }),
            Self::IsNarrow => Some(Interval::truth(Integers::NARROW.all().contains(a), false)),
            Self::Rising if b.high > ty.all().high => None,
            Self::Rising => Some(Interval { high: ty.exact(a).high.max(b.high), ..ty.exact(a) }),
            _ => self.on_exact_values(ty, ty.exact(a), ty.exact(b)),
        }
    }

    fn on_exact_values(self, ty: Integers, a: Interval, b: Interval) -> Option<Interval> {
        let from_zero = |high| Interval { low: 0, high };
        Some(match self {
            Self::Excess => Interval { low: (a.low - b.high).max(0), high: a.high - b.low },
            Self::Div if b.low >= 0 && b.high > 0 => {
                a.corners(Interval { low: b.low.max(1), ..b }, i128::checked_div)?
            }
            Self::Rem if a.low >= 0 && a.high < b.low => a,
            Self::Rem => {
                let most = b.low.abs().max(b.high.abs()).max(1) - 1;
                Interval { low: a.low.clamp(-most, 0), high: a.high.clamp(0, most) }
            }
            Self::And if a.is_point() && b.is_point() => Interval::point(a.low & b.low),
            Self::And => from_zero([a, b].iter().filter(|side| side.low >= 0).map(|side| side.high).min()?),
            Self::Or if a.low >= 0 && b.low >= 0 => from_zero((1 << (128 - (a.high | b.high).leading_zeros())) - 1),
            Self::Min => Interval { low: a.low.min(b.low), high: a.high.min(b.high) },
            Self::Max => Interval { low: a.low.max(b.low), high: a.high.max(b.high) },
            Self::Exact => a,
            Self::Below => Interval { high: a.high.min(b.high - 1), ..a },
            Self::AtMost => Interval { high: a.high.min(b.high), ..a },
            Self::Above => Interval { low: a.low.max(b.low + 1), ..a },
            Self::AtLeast => Interval { low: a.low.max(b.low), ..a },
            Self::Unequal if b == Interval::point(a.low) => Interval { low: a.low + 1, ..a },
            Self::Unequal if b == Interval::point(a.high) => Interval { high: a.high - 1, ..a },
            Self::Unequal => a,
            Self::IsLess => Interval::truth(a.high < b.low, a.low >= b.high),
            Self::IsEqual => Interval::truth(a.is_point() && a == b, a.high < b.low || b.high < a.low),
            Self::Reach if b.low < 0 => Interval::point(ty.all().high + 1),
            Self::Reach => Interval::point(a.high + b.high),
            _ => return None,
        })
    }
}

/// A shift takes its amount modulo the width, which divides the period of every type.
fn shift_amounts(ty: Integers, amounts: Interval) -> Interval {
    Integers { bits: ty.bits.ilog2() as u8, is_signed: false }.exact(amounts)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the rule stands for, on two values in the type's range, or `None` where its premise fails.
    fn result(rule: Rule, ty: Integers, a: i128, b: i128) -> Option<i128> {
        let by = b.rem_euclid(ty.bits.into());
        match rule {
            Rule::Add => Some(a + b),
            Rule::Sub => Some(a - b),
            Rule::Excess => (a >= b).then(|| a - b),
            Rule::Mul => Some(a.wrapping_mul(b)),
            Rule::Div => a.checked_div(b),
            Rule::Rem => a.checked_rem(b),
            Rule::And => Some(a & b),
            Rule::Or => Some(if a % 2 == 0 { a | b } else { a ^ b }),
            Rule::Shl => Some(a << by),
            Rule::Shr => Some(a >> by),
            Rule::Min => Some(a.min(b)),
            Rule::Max => Some(a.max(b)),
            Rule::Exact => Some(a),
            Rule::Either => Some(if a % 2 == 0 { a } else { b }),
            Rule::Below => (a < b).then_some(a),
            Rule::AtMost => (a <= b).then_some(a),
            Rule::Above => (a > b).then_some(a),
            Rule::AtLeast => (a >= b).then_some(a),
            Rule::Unequal => (a != b).then_some(a),
            Rule::IsLess => Some((a < b).into()),
            Rule::IsEqual => Some((a == b).into()),
            Rule::IsNarrow | Rule::Reach | Rule::Rising => unreachable!("these are no operations"),
        }
    }

    fn wrapped(ty: Integers, value: i128) -> i128 {
        value.wrapping_sub(ty.all().low).rem_euclid(1 << ty.bits) + ty.all().low
    }

    fn stands_for(ty: Integers, values: Interval, value: i128) -> bool {
        !values.is_empty() && value.wrapping_sub(values.low).rem_euclid(1 << ty.bits) <= values.high - values.low
    }

    /// An interval near a place where some type wraps, and one value that it stands for.
    fn sample(random: &mut fastrand::Rng, ty: Integers) -> (Interval, i128) {
        let edge = [0, 0, 1 << (ty.bits - 1), 1 << ty.bits, -1 << (ty.bits - 1), 1 << (ty.bits / 2)][random.usize(..6)];
        let low = edge + random.i128(-9..9);
        let high = low + [0, random.i128(0..9), random.i128(0..1 << ty.bits)][random.usize(..3)];
        let value = [low, high, random.i128(low..=high)][random.usize(..3)];
        (Interval { low, high }, wrapped(ty, value))
    }

    fn types() -> impl Iterator<Item = Integers> {
        [8, 16, 32, 64].into_iter().flat_map(|bits| [false, true].map(|is_signed| Integers { bits, is_signed }))
    }

    #[test]
    fn each_rule_holds_every_result() {
        use Rule::*;
        let arithmetic = [Add, Sub, Excess, Mul, Div, Rem, And, Or, Shl, Shr, Min, Max, Exact];
        let rules = arithmetic.into_iter().chain([Either, Below, AtMost, Above, AtLeast, Unequal, IsLess, IsEqual]);
        let mut random = fastrand::Rng::with_seed(1);
        for (rule, ty) in rules.flat_map(|rule| types().map(move |ty| (rule, ty))) {
            for _ in 0..3000 {
                let [(a, x), (b, y)] = [(); 2].map(|()| sample(&mut random, ty));
                let Some(expected) = result(rule, ty, x, y) else { continue };
                let found = rule.apply(ty, a, b);
                assert!(stands_for(ty, found, expected), "{rule:?} on {ty:?}: {x} of {a:?}, {y} of {b:?}: {found:?}");
                assert!(rule != Exact || found.contains(Interval::point(x)));
            }
        }
    }

    #[test]
    fn a_rising_counter_stays_in_its_interval() {
        let mut random = fastrand::Rng::with_seed(2);
        for ty in types().flat_map(|ty| [ty; 3000]) {
            let [(starts, mut counter), (ends, end), (steps, step)] = [(); 3].map(|()| sample(&mut random, ty));
            let reach = Rule::Reach.apply(ty, Rule::Below.apply(ty, ty.all(), ends), steps);
            let found = Rule::Rising.apply(ty, starts, reach);
            for _ in 0..40 {
                assert!(stands_for(ty, found, counter), "{counter} from {starts:?} to {end} by {step}: {found:?}");
                counter = if counter < end { wrapped(ty, counter + step) } else { counter };
            }
        }
    }
}

//! Enums, `Option` and the patterns that take them apart.

use std::fmt::Debug;

use windrow::prelude::*;
use windrow::{Error, Fault};

use crate::common::{contents, queue, run};
use crate::differential::{small_pairs, triples};

twice! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Shape { Point, Circle(f32), Rectangle { width: u32, height: u32 }, Nested(Option<u8>, bool) }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub enum Side { Left = -3, #[default] Middle = 0, Right = 1000 }

    impl Shape {
        pub const UNIT: Self = Self::Rectangle { width: 1, height: 1 };

        pub fn of(a: u32, b: u32) -> Self {
            match a % 5 {
                0 => Self::Point,
                1 => Shape::Circle(b as f32),
                2 | 3 => Self::Rectangle { height: b, width: a % 3 },
                _ => Self::Nested((b % 2 == 0).then_some(b as u8), b > 10),
            }
        }

        pub fn measure(&self) -> f32 {
            match self {
                Self::Point => -1.0,
                Self::Circle(radius) if *radius > 50.0 => 50.0,
                Self::Circle(radius) => 3.0 * radius * radius,
                &Self::UNIT => 0.25,
                Self::Rectangle { width: 0, .. } | Self::Rectangle { height: 0..=2, .. } => 0.0,
                Self::Rectangle { width, height } => (width * height) as f32,
                Self::Nested(Some(n @ (0 | 2..9)), _) => *n as f32,
                Self::Nested(_, flag) => 100.0 + *flag as u8 as f32,
            }
        }

        pub fn grow(&mut self) {
            match self {
                Self::Circle(radius) => *radius += 1.0,
                Self::Rectangle { width, height } => std::mem::swap(width, height),
                Self::Nested(Some(n), flag) => (*n, *flag) = (*n / 2, !*flag),
                _ => *self = Self::UNIT,
            }
        }
    }

    pub fn matching(a: u32, b: u32) -> ([f32; 2], [bool; 3], i32) {
        let mut shape = Shape::of(a, b);
        let before = shape.measure();
        shape.grow();
        let side = if a < b { Side::Left } else if a == b { Side::default() } else { Side::Right };
        let tests = [shape == Shape::of(b, a), side == Side::Left, matches!(shape, Shape::Circle(r) if r < 9.0)];
        ([before, shape.measure()], tests, side as i32)
    }

    pub fn patterns(a: u32, b: u32) -> [u32; 8] {
        let mut tries = 0;
        let either = match (a, b) {
            (x, _) | (_, x) if { tries += 1; x % 2 == 1 } => x,
            (0, y) | (y, 0) => y + 1,
            whole @ (_, 5..) => whole.0,
            _ => 7,
        };
        let (first, .., last) = (a, 1.5, true, b);
        let [head, middle @ .., _] = [a, b, a + b, 4];
        let mut pair = (a, Some(b));
        if let (ref mut left, Some(ref mut right)) = pair {
            *left += *right;
            *right = 1;
        }
        let &(ref borrowed, copied) = &(a, b);
        let (Ok(either_way) | Err(either_way)) = if a > b { Ok(a) } else { Err(b + 1) };
        [either, tries, first + last, head + middle[1], pair.0, pair.1.unwrap(), borrowed + copied, either_way]
    }

    pub fn half(x: u32) -> Option<u32> { if x % 2 == 0 { Some(x / 2) } else { None } }

    pub fn quarters(a: u32, b: u32) -> Option<u32> { Some(half(half(a)?)? + half(b)?) }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Trouble { Odd, TooLarge(u32) }

    pub fn checked(x: u32) -> Result<u32, Trouble> {
        let halved = half(x).ok_or(Trouble::Odd)?;
        if halved > 50 { Err(Trouble::TooLarge(halved)) } else { Ok(halved) }
    }

    pub fn conditions(a: u32, b: u32) -> [u32; 5] {
        let chained = if let Some(x) = half(a) && x > 1 && let Some(y) = half(b + x) { x + y } else { 99 };
        let mut steps = 0;
        let mut rest = a;
        while let Some(next) = half(rest) && next > 0 {
            rest = next;
            steps += 1;
        }
        let mut skipped = 0;
        for k in 0..b % 7 {
            let Some(halved) = half(k + a) else { skipped += 1; continue };
            skipped += 10 * halved;
        }
        let outcome = match checked(a).and_then(|x| checked(x + b)) {
            Ok(x) => x,
            Err(Trouble::Odd) => 1000,
            Err(Trouble::TooLarge(x)) => 2000 + x,
        };
        let Shape::Rectangle { height, .. } = Shape::of(a, b) else { return [chained, steps, skipped, outcome, 0] };
        [chained, steps, skipped, outcome, height + 1]
    }

    pub struct Stack { values: [u32; 4], len: usize }

    impl Stack {
        pub fn push(&mut self, value: u32) { self.values[self.len] = value; self.len += 1; }
        pub fn pop(&mut self) -> Option<u32> { self.len = self.len.checked_sub(1)?; Some(self.values[self.len]) }
        pub fn top(&self) -> Option<&u32> { self.values[..self.len].last() }
    }

    pub fn without_copy(a: u32, b: u32) -> (u32, bool) {
        let mut stack = Stack { values: [0; 4], len: 0 };
        (0..a % 5).for_each(|k| stack.push(k + b));
        let mut digits = stack.top().copied().unwrap_or(1);
        while let Some(value) = stack.pop() {
            digits = digits * 3 + value;
        }
        (digits, stack.top().is_none())
    }
}

#[test]
fn enums_are_matched_as_in_rust() {
    compare_twice!(matching, patterns);
}

#[test]
fn conditions_bind_names() {
    compare_twice!(quarters, conditions, without_copy);
}

#[test]
fn options_have_their_methods() {
    let inputs = small_pairs().into_iter().map(|(a, b)| (plain::half(a), plain::half(b), a));
    compare!(inputs, |(x, y, n)|
        [x.map(|v| v + n), x.and(y), x.or(y), x.xor(y), x.and_then(|v| v.checked_sub(2)), x.filter(|&v| v > 2),
            x.or_else(|| Some(n)), Some(x).flatten(), x.as_ref().copied(), { let mut x = x; x.take().or(x) },
            { let mut x = x; x.replace(n); x }, { let mut x = x; if let Some(v) = x.as_mut() { *v += 1 } x },
            x.map(u32::count_ones), (n > 3).then(|| n - 4)]
        [x.unwrap_or(n), x.unwrap_or_else(|| n + 1), x.unwrap_or_default(), x.map_or(5, |v| 2 * v),
            x.map_or_else(|| n, |v| v + 1), x.or(Some(1)).expect("there is one"), x.ok_or(0_u8).unwrap_or(3)]
        [x.is_some(), x.is_none(), x == y, x != Some(1), x.is_some_and(|v| v > 1), x.is_none_or(|v| v > 1)]
        [x.zip(y)]
    );
}

macro_rules! checked_methods {
    ($($name:ident $ty:ident),*) => {$(
        #[test]
        fn $name() {
            let edges = [0, 1, 2, 3, 7, 15, 16, 64, $ty::MAX, $ty::MAX - 1, $ty::MAX / 2, $ty::MIN, $ty::MIN + 1, !0];
            compare!(triples(&edges, |random| random.$ty(..) >> random.u32(..$ty::BITS)), |(a, b, c)|
                [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b), a.checked_neg(),
                    a.checked_div_euclid(b), a.checked_rem_euclid(b), a.checked_shl(c as u32), a.checked_shr(c as u32),
                    a.checked_pow(c as u32 % 9)]
                [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b)]
                [a.saturating_mul(b), a.max(0).isqrt(), std::cmp::min(a, b), std::cmp::max(a, b)]
                [a.checked_ilog2()]
                [a.cmp(&b), a.cmp(&b).then(b.cmp(&c)).reverse()]
            );
        }
    )*};
}

checked_methods!(checked_i8 i8, checked_u16 u16, checked_i32 i32, checked_i64 i64, checked_u64 u64);

#[test]
fn unsigned_integers_take_signed_steps_and_round_up() {
    compare!(triples(&[0, 1, 2, 3, 64, 127, 128, 129, 255], |random| random.u8(..)), |(a, b, _)|
        [a.checked_add_signed(b as i8), a.checked_next_power_of_two(), (a as i8).checked_abs().map(|v| v as u8)]
        [a.wrapping_add_signed(b as i8), a.saturating_add_signed(b as i8), (a / 4).next_multiple_of(b / 4 + 1)]
        [a.is_power_of_two(), a.is_multiple_of(b), (a as i8).is_negative(), (a as i8).is_positive()]
    );
}

#[test]
fn floats_are_ordered() {
    let edges = [0.0, -0.0, 1.0, -1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN, 1e-45];
    compare!(triples(&edges, |random| random.f32() - 0.5), |(a, b, _)| [a.partial_cmp(&b), Some(a.total_cmp(&b))]);
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u16)]
enum Wide {
    Far(u8) = 0x1234,
    Near { x: f64 } = 0,
    Next,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Niched {
    Small(u8),
    Large(bool, [u16; 3], bool),
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Single {
    Only(u16, f32),
}

/// A kernel turns each value into the one that `next` gives, which the host then reads as its own.
macro_rules! round_trip {
    ($values:expr, |$value:ident| $next:expr) => {{
        let values = $values.repeat(40);
        let expected = Vec::from_iter(values.iter().map(|&$value| $next));
        let x = Buffer::from_vec(values);
        run(&queue(), |mut h| {
            let x = h.write(&x);
            h.parallel_for(
                x.len(),
                (),
                kernel!(|i| {
                    let $value = x[i];
                    x[i] = $next
                }),
            )
        })
        .unwrap();
        assert_eq!(contents(&x), expected);
    }};
}

#[test]
fn enums_keep_rustcs_layout_in_buffers() {
    use on_device::{Shape, Side};
    round_trip!([Some(1.5_f32), None], |x| if x.is_some() { None } else { Some(2.5) });
    round_trip!([Some(true), Some(false), None], |x| x.map_or(Some(true), |flag| flag.then_some(false)));
    round_trip!([Some(Some(1_u64)), Some(None), None], |x| x.map_or(Some(Some(7)), |inner| inner.map(|_| None)));
    round_trip!([Some(Side::Left), Some(Side::Right), None], |x| match x {
        Some(Side::Left) => None,
        Some(_) => Some(Side::Left),
        None => Some(Side::Right),
    });
    round_trip!([Wide::Far(3), Wide::Near { x: 0.5 }, Wide::Next], |x| match x {
        Wide::Far(n) => Wide::Near { x: n as f64 },
        Wide::Near { .. } => Wide::Next,
        Wide::Next => Wide::Far(9),
    });
    let niched = [Some(Niched::Small(2)), Some(Niched::Large(true, [1, 2, 3], false)), Some(Niched::Empty), None];
    round_trip!(niched, |x| match x {
        Some(Niched::Small(n)) => Some(Niched::Large(false, [n as u16; 3], true)),
        Some(Niched::Large(true, [_, _, n], false)) => Some(Niched::Small(n as u8)),
        Some(_) => None,
        None => Some(Niched::Empty),
    });
    round_trip!([Single::Only(3, 0.5)], |x| {
        let Single::Only(n, value) = x;
        Single::Only(n + 1, -value)
    });
    round_trip!([0, 1, 2, 4, 9].map(|a| (a as u8, Shape::of(a, a + 4))), |x| {
        let mut next = x;
        next.1.grow();
        next
    });
}

#[test]
fn an_enum_can_be_captured_and_reduced() {
    #[derive(Clone, Copy)]
    struct First;

    #[device]
    impl Operator for First {
        type Value = Option<(u32, bool)>;

        const NAME: &'static str = "first";

        fn combine(a: Self::Value, b: Self::Value) -> Self::Value {
            a.or(b)
        }
    }

    let from = Some(700_usize);
    let first = run(&queue(), |h| {
        let first = reduce(First).deterministic();
        h.parallel_for(
            5000,
            first,
            kernel!(|i, first| first.combine(from.filter(|&from| i > from).map(|_| (i as u32, true)))),
        )
    });
    assert_eq!(first.unwrap(), Some(Some((701, true))));
}

#[test]
fn a_renamed_variant_is_the_one_that_rust_means() {
    use Niched::{Large as Small, Small as Large};
    compare!(small_pairs(), |(a, b)| [match if a < b { Large(a as u8) } else { Small(true, [0; 3], false) } {
        Niched::Small(n) => n,
        Small(flag, ..) => 100 + flag as u8,
        _ => 200,
    }]);
}

#[test]
fn unwrapping_nothing_fails_with_the_message() {
    fn fault(outcome: Result<impl Debug, Error>) -> Fault {
        outcome.unwrap_err().fault().unwrap().clone()
    }
    let queue = queue();
    let unwrapped =
        run(&queue, |h| h.parallel_for(4, sum::<usize>(), kernel!(|i, total| total += i.checked_sub(1).unwrap())));
    assert_eq!(fault(unwrapped), Fault::Assertion("called `Option::unwrap()` on a `None` value"));
    let expected = run(&queue, |h| {
        h.parallel_for(4, sum::<usize>(), kernel!(|i, total| total += i.checked_sub(1).expect("an earlier one")))
    });
    assert_eq!(fault(expected), Fault::Assertion("an earlier one"));
}

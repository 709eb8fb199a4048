//! Atomic accessors.

use windrow::prelude::*;
use windrow::{AtomicElement, Error, ErrorKind};

use crate::common::{contents, queue, random_f32, run};

const ITEMS: usize = 5000;

/// Contended results of `fetch_add`, `fetch_sub`, `fetch_min` and `fetch_max`, and each item's uncontended sequence.
fn arithmetic<T: AtomicElement>(data: &[T], start: [T; 4]) -> Result<Vec<T>, Error> {
    let (x, shared) = (Buffer::from_vec(data.to_vec()), Buffer::from_vec(start.to_vec()));
    let (own, seen) = (Buffer::from_vec(data.to_vec()), Buffer::<[T; 7]>::zeros(data.len()));
    run(&queue(), |mut h| {
        let (x, shared, own, seen) = (h.read(&x), h.atomic(&shared), h.atomic(&own), h.write(&seen));
        h.parallel_for(
            x.len(),
            (),
            kernel!(|i| {
                shared[0].fetch_add(x[i]);
                shared[1].fetch_sub(x[i]);
                shared[2].fetch_min(x[i]);
                shared[3].fetch_max(x[i]);
                seen[i] = [
                    own[i].swap(5 as T),
                    own[i].fetch_add(3 as T),
                    own[i].fetch_sub(T::ONE),
                    own[i].fetch_min(2 as T),
                    own[i].fetch_max(4 as T),
                    own[i].load(),
                    {
                        own[i].store(9 as T);
                        own[i].load()
                    },
                ];
            }),
        )
    })?;
    for (first, seen) in data.iter().zip(contents(&seen)) {
        assert_eq!(seen[0], *first);
        assert_eq!(Vec::from_iter(seen[1..].iter().map(T::to_string)), ["5", "8", "7", "2", "4", "9"]);
    }
    Ok(contents(&shared))
}

macro_rules! integers {
    ($($test:ident: $ty:ident;)*) => {$(
        #[test]
        fn $test() -> Result<(), Error> {
            let mut random = fastrand::Rng::with_seed(1);
            let data = Vec::from_iter((0..ITEMS).map(|_| random.$ty(..)));
            let fold = |start, step: fn($ty, $ty) -> $ty| data.iter().copied().fold(start, step);
            let expected = [fold(3, $ty::wrapping_add), fold(3, $ty::wrapping_sub), fold(99, $ty::min), fold(3, $ty::max)];
            assert_eq!(arithmetic(&data, [3, 3, 99, 3])?, expected);

            let (x, cells) = (Buffer::from_vec(data.clone()), Buffer::<$ty>::from_vec(vec![!0, 0, 0, 1]).reshape([2, 2])?);
            run(&queue(), |mut h| {
                let (x, cells) = (h.read(&x), h.atomic(&cells));
                h.parallel_for(ITEMS, (), kernel!(|i| {
                    cells[[0, 0]].fetch_and(x[i] | !0 << 9 | 5);
                    cells[[0, 1]].fetch_or(x[i] & !77);
                    cells[[1, 0]].fetch_xor(x[i]);
                    let mut old = cells[[1, 1]].load();
                    while i < 300 {
                        let found = cells[[1, 1]].compare_exchange(old, old * 3);
                        if found == old {
                            break;
                        }
                        old = found;
                    }
                }))
            })?;
            assert_eq!(contents(&cells), [!0 << 9 | 5, !77, fold(0, |a, b| a ^ b), $ty::wrapping_pow(3, 300)]);
            Ok(())
        }
    )*};
}

integers! {
    i32_atomics: i32;
    u32_atomics: u32;
    i64_atomics: i64;
    u64_atomics: u64;
    usize_atomics: usize;
}

macro_rules! floats {
    ($($test:ident: $ty:ident;)*) => {$(
        #[test]
        fn $test() -> Result<(), Error> {
            let text = |values: &[$ty]| format!("{values:?}");
            // Whole numbers add up exactly in any order.
            let data = Vec::from_iter(random_f32(2, ITEMS).into_iter().map(|value| value.round() as $ty));
            let fold = |step: fn($ty, $ty) -> $ty| data.iter().copied().fold(3.0, step);
            assert_eq!(arithmetic(&data, [3.0; 4])?, [fold(|a, b| a + b), fold(|a, b| a - b), fold($ty::min), fold($ty::max)]);
            assert_eq!(text(&arithmetic(&[0.0, -0.0], [-0.0, -0.0, 0.0, -0.0])?), text(&[0.0, 0.0, -0.0, 0.0]));
            assert_eq!(text(&arithmetic(&[1.0, -1.0], [$ty::NAN; 4])?), text(&[$ty::NAN; 4]));
            // A GPU's own f32 atomic add flushes subnormals to zero.
            let least = $ty::from_bits(1);
            assert_eq!(arithmetic(&[least; 3], [0.0, 0.0, 1.0, 0.0])?, [3.0 * least, -3.0 * least, least, least]);
            Ok(())
        }
    )*};
}

floats! {
    f32_atomics: f32;
    f64_atomics: f64;
}

#[test]
fn a_ticket_from_an_atomic_makes_a_scatter_safe() -> Result<(), Error> {
    let data = random_f32(3, ITEMS);
    let (x, kept, count) = (Buffer::from_vec(data.clone()), Buffer::<f32>::zeros(ITEMS), Buffer::<u32>::zeros(1));
    let total = run(&queue(), |mut h| {
        let (x, count) = (h.read(&x), h.atomic(&count));
        // SAFETY: no two items get the same ticket.
        let kept = unsafe { h.scatter(&kept) };
        h.parallel_for(
            ITEMS,
            sum::<f32>().deterministic(),
            kernel!(|i, total| if x[i] > 0.0 {
                kept[count[0].fetch_add(1) as usize] = x[i];
                total.combine(1.0);
            }),
        )
    })?;
    let mut expected = Vec::from_iter(data.into_iter().filter(|&value| value > 0.0));
    let mut kept = contents(&kept)[..contents(&count)[0] as usize].to_vec();
    kept.sort_by(f32::total_cmp);
    expected.sort_by(f32::total_cmp);
    assert_eq!((total, kept), (expected.len() as f32, expected));
    Ok(())
}

#[test]
fn a_float_atomic_add_is_refused_with_a_deterministic_reduction() {
    let cell = Buffer::<f32>::zeros(1);
    let result = run(&queue(), |mut h| {
        let cell = h.atomic(&cell);
        h.parallel_for(4, sum::<f32>().deterministic(), kernel!(|_, total| total.combine(cell[0].fetch_sub(1.0))))
    });
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Unsupported);
}

//! The built-in operators on arrays, against each component's own reduction.

use windrow::prelude::*;
use windrow::reduction::{Partial, Sum};

use crate::common::{contents, queue, random_f32, run, tree};

const LEN: usize = 6007;

fn triples() -> Vec<[f32; 3]> {
    random_f32(1, 3 * LEN).as_chunks().0.to_vec()
}

fn tree_sums<'a>(values: impl Iterator<Item = Option<&'a [f32; 3]>> + Clone) -> [f32; 3] {
    [0, 1, 2].map(|k| tree(&Vec::from_iter(values.clone().map(|value| Some(value?[k]))), &|a, b| a + b).unwrap())
}

#[test]
fn each_component_is_reduced_by_itself() {
    let values = triples();
    let x = Buffer::from_vec(values.clone());
    let results = run(&queue(), |mut h| {
        let x = h.read(&x);
        let reductions = (
            sum::<[f32; 3]>().deterministic(),
            min::<[f32; 3]>(),
            nan_max::<[[f32; 2]; 2]>(),
            product::<[u32; 2]>(),
            bit_xor::<[u8; 3]>(),
        );
        h.parallel_for(
            LEN,
            reductions,
            kernel!(|i, total, least, peak, odd, parity| {
                let [a, b, c] = x[i];
                total += x[i];
                least.combine(x[i]);
                peak.combine([[a, f32::NAN], [if b > 0.0 { f32::NAN } else { b }, c]]);
                odd *= [a.to_bits() | 1, b.to_bits() | 1];
                parity ^= x[i].map(|value| value.to_bits() as u8);
            }),
        )
    });
    let (total, least, [[a, none], [b, c]], odd, parity) = results.unwrap();
    let column = |k: usize| values.iter().map(move |value| value[k]);
    assert_eq!(total, tree_sums(values.iter().map(Some)));
    assert_eq!(least, [0, 1, 2].map(|k| column(k).fold(f32::INFINITY, f32::min)));
    let peak = |k, limit| column(k).filter(|&value| value <= limit).fold(f32::MIN, f32::max);
    assert_eq!([a, b, c], [peak(0, f32::MAX), peak(1, 0.0), peak(2, f32::MAX)]);
    assert!(none.is_nan());
    assert_eq!(odd, [0, 1].map(|k| column(k).fold(1_u32, |all, value| all.wrapping_mul(value.to_bits() | 1))));
    assert_eq!(parity, [0, 1, 2].map(|k| column(k).fold(0, |all, value| all ^ value.to_bits() as u8)));
}

#[test]
fn arrays_sum_into_bins_and_shards() {
    let values = triples();
    let x = Buffer::from_vec(values.clone());
    let (ordered, counts) = (Buffer::<[f32; 3]>::zeros(5), Buffer::<[u32; 2]>::zeros(5));
    let partial = run(&queue(), |mut h| {
        let x = h.read(&x);
        let reductions =
            (sum().deterministic().into_bins(&ordered), sum().into_bins(&counts), sum::<[f32; 3]>().shard(0));
        h.parallel_for(
            LEN,
            reductions,
            kernel!(|i, ordered, counts, shard| {
                ordered[i % 5] += x[i];
                counts[i % 5] += [1, i as u32];
                shard += x[i];
            }),
        )
    });
    let in_bin = |bin| (0..LEN).filter(move |i| i % 5 == bin);
    let of_bin = |bin| tree_sums(values.iter().enumerate().map(move |(i, value)| (i % 5 == bin).then_some(value)));
    assert_eq!(contents(&ordered), Vec::from_iter((0..5).map(of_bin)));
    let counted = |bin| [in_bin(bin).count() as u32, in_bin(bin).sum::<usize>() as u32];
    assert_eq!(contents(&counts), Vec::from_iter((0..5).map(counted)));
    let stored = Partial::<Sum<[f32; 3]>>::from_bytes(&partial.unwrap().2.to_bytes()).unwrap();
    assert_eq!(stored.finish().unwrap(), tree_sums(values.iter().map(Some)));
}

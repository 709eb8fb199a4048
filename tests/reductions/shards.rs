//! Shards merge into the bits of the whole, wherever the cuts are.

use std::ops::Range;

use windrow::ErrorKind;
use windrow::prelude::*;
use windrow::reduction::property::{Optional, Unknown};
use windrow::reduction::{ArgMin, Count, Custom, MeanVariance, Partial, PartialError, Sum};

use crate::common::{queue, random_f32, run, tree};
use crate::reference::{
    Affine, Compose, add, after, assert_compose_roots, assert_same, assert_sum_roots, compose, exact_sum, queues,
};

type Partials = (
    Partial<Sum<f32>>,
    Partial<Sum<f32>>,
    Partial<Custom<Compose>, Unknown>,
    Partial<ArgMin<f32>, Optional>,
    Partial<Count>,
    Partial<MeanVariance<f32>>,
);

fn leaves(data: &[f32]) -> (Vec<Option<f32>>, Vec<Option<Affine>>) {
    let values = Vec::from_iter(data.iter().map(|&value| Some(value).filter(|value| value.to_bits() % 4 != 0)));
    let maps = values.iter().map(|leaf| leaf.map(|value| Affine::of(value.to_bits()))).collect();
    (values, maps)
}

fn shard(queue: &Queue, data: &[f32], offset: usize) -> Partials {
    let x = Buffer::from_vec(data.to_vec());
    let partials = run(queue, |mut h| {
        let x = h.read(&x);
        h.parallel_for(
            x.len(),
            (
                sum::<f32>().deterministic().shard(offset),
                sum::<f32>().exact().shard(offset),
                reduce(Compose).shard(offset),
                argmin::<f32>().shard(offset),
                count().shard(offset),
                mean_variance::<f32>().shard(offset),
            ),
            kernel!(|i, total, exact, composed, least, items, moments| {
                if x[i].to_bits() % 4 != 0 {
                    total.combine(x[i]);
                    exact.combine(x[i]);
                    composed.combine(Affine::of(x[i].to_bits()));
                    least.combine((x[i], offset + i));
                    items.combine(true);
                    moments.combine(x[i]);
                }
            }),
        )
    });
    partials.unwrap()
}

/// Merges by way of the byte form.
fn merge(into: &mut Partials, other: &Partials) -> Result<(), PartialError> {
    into.0.merge(&Partial::from_bytes(&other.0.to_bytes())?)?;
    into.1.merge(&Partial::from_bytes(&other.1.to_bytes())?)?;
    into.2.merge(&Partial::from_bytes(&other.2.to_bytes())?)?;
    into.3.merge(&Partial::from_bytes(&other.3.to_bytes())?)?;
    into.4.merge(&Partial::from_bytes(&other.4.to_bytes())?)?;
    into.5.merge(&Partial::from_bytes(&other.5.to_bytes())?)
}

#[test]
fn random_cuts_on_any_devices_give_the_whole() -> Result<(), PartialError> {
    let queues = queues();
    let mut random = fastrand::Rng::with_seed(1);
    for n in [0, 1, 2, 3, 17, 64, 300, 513, 1000, 4096, 4099, 20_001, 70_000] {
        let data = random_f32(n as u64, n);
        let (values, maps) = leaves(&data);
        let kept = || values.iter().enumerate().filter_map(|(i, leaf)| Some(((*leaf)?, i)));
        let whole = shard(&queues[0], &data, 0);
        for _ in 0..if n < 5000 { 6 } else { 1 } {
            let mut cuts = Vec::from_iter((0..random.usize(1..8)).map(|_| random.usize(..=n)).chain([0, n]));
            cuts.sort_unstable();
            let on_any =
                |cut: &[usize]| shard(&queues[random.usize(..6).saturating_sub(2)], &data[cut[0]..cut[1]], cut[0]);
            let mut parts = Vec::from_iter(cuts.windows(2).map(on_any));
            let mut exact_parts = Vec::from_iter(parts.iter().map(|part| part.1.clone()));
            while parts.len() > 1 {
                let left = random.usize(..parts.len() - 1);
                let other = parts.remove(left + random.usize(..2));
                merge(&mut parts[left], &other)?;
            }
            let (total, exact, composed, least, items, moments) = &parts[0];
            assert_eq!(total.items(), 0..n);
            assert_same(total.finish()?, after(0.0, values.clone(), add), &cuts);
            assert_same(exact.finish()?, exact_sum(0.0, kept().map(|(value, _)| value)), &cuts);
            assert_same(composed.finish()?, tree(&maps, &compose), &cuts);
            assert_same(least.finish()?, kept().min_by(|a, b| a.0.total_cmp(&b.0)), &cuts);
            assert_same(items.finish()?, kept().count() as u64, &cuts);
            assert_eq!(moments.to_bytes(), whole.5.to_bytes(), "{cuts:?}");

            random.shuffle(&mut exact_parts);
            let mut shuffled = exact_parts.pop().unwrap();
            for part in &exact_parts {
                shuffled.merge(part)?;
                shuffled = Partial::from_bytes(&shuffled.to_bytes())?;
            }
            assert_eq!(shuffled.to_bytes(), whole.1.to_bytes(), "{cuts:?}");
        }
    }
    Ok(())
}

fn check_roots(offsets: &[usize], lengths: &[usize]) {
    let queue = queue();
    let data = random_f32(2, *lengths.iter().max().unwrap());
    let (values, maps) = leaves(&data);
    for (&offset, &n) in offsets.iter().flat_map(|offset| lengths.iter().map(move |n| (offset, n))) {
        let (total, _, composed, ..) = shard(&queue, &data[..n], offset);
        assert_eq!(total.items(), offset..offset + n);
        assert_sum_roots(&total.to_bytes(), offset, &values[..n], (offset, n));
        assert_compose_roots(&composed.to_bytes(), offset, &maps[..n], (offset, n));
    }
}

#[test]
fn a_shard_holds_the_aligned_subtrees_at_any_offset() {
    let offsets = [0, 1, 2, 3, 4, 31, 127, 128, 511, 1021, 4095, 4096, 16383, (1 << 32) - 77, (1 << 62) - 2500];
    check_roots(&offsets, &[1, 2, 5, 130, 1024, 5003]);
    check_roots(&[12_345, (1 << 40) - 16_384], &[40_001]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_shards_at_any_offset() {
    check_roots(&[1, 4096, (1 << 22) - 3, (1 << 45) - 1_234_567], &[(1 << 20) + 1, (1 << 24) + 4321]);
}

#[test]
fn gaps_overlaps_and_other_reductions_are_errors() {
    let queue = queue();
    let data = random_f32(3, 40);
    let of = |items: Range<usize>| shard(&queue, &data[items.clone()], items.start);
    let mut first = of(0..10);
    let far = of(15..20);
    let across = of(7..12);
    let before = (first.0.to_bytes(), first.1.to_bytes());
    assert_eq!(first.0.merge(&far.0), Err(PartialError::Gap(10..15)));
    assert_eq!(far.4.clone().merge(&first.4), Err(PartialError::Gap(10..15)));
    assert_eq!(first.0.merge(&across.0), Err(PartialError::Overlap(7..10)));
    assert_eq!(first.1.merge(&across.1), Err(PartialError::Overlap(7..10)));
    assert_eq!(first.4.merge(&first.4.clone()), Err(PartialError::Overlap(0..10)));
    assert!(matches!(first.0.merge(&of(10..15).1), Err(PartialError::DifferentReduction { .. })));
    assert_eq!((first.0.to_bytes(), first.1.to_bytes()), before);
    assert_eq!(far.0.finish(), Err(PartialError::Gap(0..15)));
    first.1.merge(&far.1).unwrap();
    assert_eq!(first.1.finish(), Err(PartialError::Gap(10..15)));

    let empty = |identity, offset, n: usize| {
        run(&queue, |h| h.parallel_for(n, reduce(Compose).identity(identity).shard(offset), kernel!(|_i, _r| {})))
    };
    let mut one = empty(Affine::of(1), 0, 5).unwrap();
    let other = empty(Affine::of(2), 5, 5).unwrap();
    assert!(matches!(one.merge(&other), Err(PartialError::DifferentReduction { .. })));
    assert_eq!(one.finish(), Ok(Affine::of(1)));
    assert_eq!(empty(Affine::of(1), usize::MAX - 2, 5).unwrap_err().kind(), ErrorKind::LimitExceeded);
}

use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run, tree};
use crate::model::{LENGTHS, Span, add, assert_refused, assert_same, bits, scan, with_holes};

fn running_sums(queue: &Queue, values: &[f32], is_exclusive: bool) -> Vec<f32> {
    let x = Buffer::from_vec(values.to_vec());
    let sums = Buffer::from_vec(vec![f32::NAN; values.len()]);
    let total = sum::<f32>().deterministic();
    let target = if is_exclusive { total.exclusive_scan(&sums) } else { total.inclusive_scan(&sums) };
    run(queue, |mut h| {
        let x = h.read(&x);
        h.parallel_for(
            x.len(),
            target,
            kernel!(|i, total| if x[i] > -1.0 {
                total += x[i]
            }),
        )
    })
    .unwrap();
    contents(&sums)
}

#[test]
fn the_model_gives_the_tree_of_every_prefix() {
    let leaves = with_holes(&random_f32(1, 300));
    let of_trees = Vec::from_iter((1..=300).map(|len| 0.0 + tree(&leaves[..len], &add).unwrap_or(0.0)));
    assert_eq!(bits(&scan(&leaves, 0.0, false, &add)), bits(&of_trees));
}

#[test]
fn each_output_is_the_tree_over_its_prefix() {
    let queue = queue();
    for len in LENGTHS.into_iter().chain([300_000]) {
        let values = random_f32(len as u64, len);
        for is_exclusive in [false, true] {
            let expected = scan(&with_holes(&values), 0.0, is_exclusive, &add);
            assert_same(&bits(&running_sums(&queue, &values, is_exclusive)), &bits(&expected), (len, is_exclusive));
        }
    }
}

#[test]
fn each_f64_output_is_the_tree_over_its_prefix() {
    let queue = queue();
    let values = Vec::from_iter(random_f32(7, 40_100).into_iter().map(|value| f64::from(value) / 3.0));
    let leaves = Vec::from_iter(values.iter().copied().map(Some));
    let (x, sums) = (Buffer::from_vec(values), Buffer::<f64>::zeros(leaves.len()));
    for is_exclusive in [false, true] {
        let total = sum::<f64>().deterministic();
        let target = if is_exclusive { total.exclusive_scan(&sums) } else { total.inclusive_scan(&sums) };
        run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(x.len(), target, kernel!(|i, total| total += x[i]))
        })
        .unwrap();
        let expected = scan(&leaves, 0.0, is_exclusive, &|left, right| left + right);
        assert_same(&contents(&sums), &expected, is_exclusive);
    }
}

#[test]
fn no_thread_count_shows() {
    let values = random_f32(2, 200_003);
    let expected = bits(&running_sums(&queue(), &values, false));
    for threads in [1, 3, 8] {
        let queue = Queue::new(Device::host_with_threads(threads).unwrap());
        assert_same(&bits(&running_sums(&queue, &values, false)), &expected, threads);
    }
}

#[test]
fn huge_running_sums_never_step_back_and_end_in_the_reduction() {
    let len = 9_000_011;
    let sums = Buffer::<f32>::zeros(len);
    let reductions = (sum::<f32>().deterministic().inclusive_scan(&sums), sum::<f32>().deterministic());
    let ((), total) = run(&queue(), |h| {
        h.parallel_for(
            len,
            reductions,
            kernel!(|i, running, total| {
                let value = (i * 7919 % 1000) as f32 / 7.0;
                running += value;
                total += value;
            }),
        )
    })
    .unwrap();
    let sums = contents(&sums);
    assert!(sums.is_sorted());
    assert_eq!(sums[len - 1].to_bits(), total.to_bits());
    let leaves = Vec::from_iter((0..5_000_001_usize).map(|i| Some((i * 7919 % 1000) as f32 / 7.0)));
    assert_eq!(Some(sums[5_000_000]), tree(&leaves, &add));
}

#[test]
fn infinities_nans_and_zeros_go_as_in_a_sum() {
    let sums = running_sums(&queue(), &[-0.0, -0.0, f32::INFINITY, 1.0], false);
    assert_eq!(bits(&sums), bits(&[0.0, 0.0, f32::INFINITY, f32::INFINITY]));

    let x = Buffer::from_vec(vec![0.0, -0.0, 2.0, f32::NAN, -5.0]);
    let least = Buffer::<f32>::zeros(5);
    run(&queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(5, min::<f32>().exclusive_scan(&least), kernel!(|i, least| least.combine(x[i])))
    })
    .unwrap();
    let least = contents(&least);
    assert_eq!(bits(&least[..4]), bits(&[f32::INFINITY, 0.0, -0.0, -0.0]));
    assert!(least[4].is_nan());
}

#[test]
fn an_operator_sees_only_neighbours_in_order() {
    let queue = queue();
    for len in [1, 5, 300, 20_000, 300_001] {
        let spans = Buffer::zeros(len);
        run(&queue, |h| {
            h.parallel_for(len, reduce(Span).inclusive_scan(&spans), kernel!(|i, s| s.combine((i, i + 1))))
        })
        .unwrap();
        assert_same(&contents(&spans), &Vec::from_iter((1..=len).map(|end| (0, end))), len);
    }
}

#[test]
fn an_operator_that_fails_fails_the_event() {
    let spans = Buffer::zeros(40_000);
    let failed = run(&queue(), |h| {
        h.parallel_for(
            40_000,
            reduce(Span).inclusive_scan(&spans),
            kernel!(|i, s| if i != 32_768 {
                s.combine((i, i + 1))
            }),
        )
    });
    assert_refused(failed, ErrorKind::Fault, "no neighbours");
}

#[test]
fn each_line_along_an_axis_is_scanned_alone() {
    let queue = queue();
    let shapes = [[3, 5, 7], [2, 70, 33], [1, 20_001, 3], [2, 2, 17_000], [40, 1, 130], [1, 0, 4], [1100, 1, 20]];
    for (shape, axis) in shapes.into_iter().flat_map(|shape| [0, 1, 2].map(|axis| (shape, axis))) {
        let values = random_f32(3, shape.iter().product());
        let is_exclusive = (axis + shape[0]) % 2 == 0;
        let x = Buffer::from_vec(values.clone()).reshape(shape).unwrap();
        let sums = Buffer::<f32, 3>::zeros(shape);
        let total = sum::<f32>().deterministic();
        let target = if is_exclusive { total.exclusive_scan(&sums) } else { total.inclusive_scan(&sums) };
        run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                shape,
                target.along(axis),
                kernel!(|i, total| if x[i] > -1.0 {
                    total += x[i]
                }),
            )
        })
        .unwrap();

        let stride: usize = shape[axis + 1..].iter().product();
        let leaves = with_holes(&values);
        let mut expected = vec![0.0; values.len()];
        for first in (0..values.len()).filter(|item| (item / stride).is_multiple_of(shape[axis])) {
            let items = || (first..).step_by(stride).take(shape[axis]);
            let line = Vec::from_iter(items().map(|item| leaves[item]));
            items().zip(scan(&line, 0.0, is_exclusive, &add)).for_each(|(item, sum)| expected[item] = sum);
        }
        assert_same(&bits(&contents(&sums)), &bits(&expected), (shape, axis));
    }
}

#[test]
fn an_empty_range_can_have_any_number_of_lines() {
    let shape = [1 << 50, 0];
    let sums = Buffer::<i32, 2>::zeros(shape);
    for axis in [0, 1] {
        let target = sum::<i32>().inclusive_scan(&sums).along(axis);
        run(&queue(), |h| h.parallel_for(shape, target, kernel!(|_, total| total += 1))).unwrap();
    }
    assert!(contents(&sums).is_empty());
}

#[test]
fn scans_fuse_with_a_kernels_other_work() {
    let len = 30_011;
    let values = Vec::from_iter((0..len).map(|i| (i * 2_654_435_761 % 1009) as i32 - 500));
    let x = Buffer::from_vec(values.clone());
    let (doubled, peaks, totals) = (Buffer::<i32>::zeros(len), Buffer::<i32>::zeros(len), Buffer::<i64>::zeros(len));
    let signs = Buffer::<u64>::zeros(2);
    let reductions = (
        max::<i32>().inclusive_scan(&peaks),
        sum_wide::<i32>().exclusive_scan(&totals),
        count().into_bins(&signs),
        min::<i32>(),
    );
    let results = run(&queue(), |mut h| {
        let (x, doubled) = (h.read(&x), h.overwrite(&doubled));
        h.parallel_for(
            len,
            reductions,
            kernel!(|i, peak, total, signs, least| {
                let mirrored = x[len - 1 - i];
                doubled[i] = 2 * x[i];
                peak.combine(mirrored);
                total += x[i];
                total += 1;
                signs[(x[i] < 0) as usize] += true;
                least.combine(x[i]);
            }),
        )
    });
    assert_eq!(results.unwrap().3, -500);
    let negative = values.iter().filter(|&&value| value < 0).count();
    assert_eq!(contents(&signs), [(len - negative) as u64, negative as u64]);
    assert_same(&contents(&doubled), &Vec::from_iter(values.iter().map(|value| 2 * value)), "doubled");
    let mirrored = Vec::from_iter(values.iter().rev().map(|&value| Some(value)));
    assert_same(&contents(&peaks), &scan(&mirrored, i32::MIN, false, &i32::max), "peaks");
    let widened = Vec::from_iter(values.iter().map(|&value| Some(i64::from(value) + 1)));
    assert_same(&contents(&totals), &scan(&widened, 0, true, &|a, b| a + b), "totals");
}

#[test]
fn a_group_kernel_scans_in_the_order_of_global_ids() {
    let shape = [96, 200];
    let values = random_f32(4, 96 * 200);
    let x = Buffer::from_vec(values.clone()).reshape(shape).unwrap();
    let sums = Buffer::<f32, 2>::zeros(shape);
    run(&queue(), |mut h| {
        let x = h.read(&x);
        let target = sum::<f32>().deterministic().inclusive_scan(&sums);
        h.parallel_for(
            NdRange::new(shape, [8, 10]),
            target,
            group_kernel!(|g, total| {
                g.each(|i| {
                    if x[i] > -1.0 {
                        total += x[i]
                    }
                });
            }),
        )
    })
    .unwrap();
    assert_same(&bits(&contents(&sums)), &bits(&scan(&with_holes(&values), 0.0, false, &add)), "groups");
}

#[test]
fn a_slice_at_any_offset_can_be_the_target() {
    let all = Buffer::from_vec(vec![7_u32; 10_003]);
    let middle = all.slice(1..10_001).unwrap();
    run(&queue(), |h| h.parallel_for(5..10_005, sum::<u32>().inclusive_scan(&middle), kernel!(|_, total| total += 1)))
        .unwrap();
    assert_same(&contents(&all), &Vec::from_iter([7].into_iter().chain(1..=10_000).chain([7, 7])), "slice");
}

#[test]
fn a_scan_that_does_not_fit_is_refused() {
    let queue = queue();
    let sums = Buffer::<f32>::zeros(9);
    let target = || sum::<f32>().inclusive_scan(&sums);
    let short = run(&queue, |h| h.parallel_for(10, target(), kernel!(|_, total| total += 1.0)));
    assert_refused(short, ErrorKind::InvalidArgument, "has 10 result(s), but its buffer has 9");
    let no_axis = run(&queue, |h| h.parallel_for([3, 3], target().along(2), kernel!(|_, total| total += 1.0)));
    assert_refused(no_axis, ErrorKind::InvalidArgument, "has no axis 2");
    let exact = run(&queue, |h| h.parallel_for(9, target().exact(), kernel!(|_, total| total += 1.0)));
    assert_refused(exact, ErrorKind::InvalidArgument, "cannot be `exact`");
    let in_place = run(&queue, |mut h| {
        let x = h.read(&sums);
        h.parallel_for(9, target(), kernel!(|i, total| total += x[i]))
    });
    assert_refused(in_place, ErrorKind::AccessConflict, "the same elements");
}

//! Eight kinds of reduction in one kernel. A device may traverse each style of kernel differently.

use std::ops::Range;

use windrow::prelude::*;

use crate::common::{queue, random_f32, run, tree};
use crate::reference::{
    Affine, Compose, add, after, assert_compose_roots, assert_holds, assert_same, assert_sum_roots, compose, exact_sum,
    lines, queues, random_u32,
};

#[derive(Clone, Copy, Debug)]
enum Style {
    Light,
    Gathering,
    Looping,
    Grouped,
}

const STYLES: [Style; 4] = [Style::Light, Style::Gathering, Style::Looping, Style::Grouped];

#[derive(Clone, Copy, Debug)]
struct Case<const D: usize> {
    shape: [usize; D],
    local: [usize; D],
    /// The first id.
    start: [usize; D],
    /// How far into their memory the buffers begin.
    skip: usize,
}

struct Input<const D: usize> {
    ranges: [Range<usize>; D],
    x: Buffer<f32, D>,
    keys: Buffer<u32, D>,
    /// `reversed[sources[i]]` is `x[i]`.
    sources: Buffer<usize, D>,
    reversed: Buffer<f32>,
    /// The value and the key of each contribution of each item.
    items: Vec<Vec<(f32, u32)>>,
}

impl<const D: usize> Input<D> {
    fn new(Case { shape, start, skip, .. }: Case<D>, style: Style) -> Self {
        let ranges = std::array::from_fn(|axis| start[axis]..start[axis] + shape[axis]);
        let extents = ranges.clone().map(|range| range.end);
        let len = extents.iter().product::<usize>() + skip;
        let x = random_f32(len as u64, len);
        let keys = random_u32(len as u64 + 1, len);
        let most_rounds = match style {
            Style::Light | Style::Gathering => 1,
            Style::Grouped => 2,
            Style::Looping => 3,
        };
        let positions = (0..D).fold(vec![0], |rows, axis| {
            rows.iter().flat_map(|row| ranges[axis].clone().map(move |at| row * extents[axis] + at)).collect()
        });
        let contributions = |k: usize| {
            let rounds = 0..(keys[k] & 3).min(most_rounds);
            rounds.map(|round| (x[k] * (round + 1) as f32, keys[k].rotate_left(round))).collect()
        };
        Self {
            items: positions.into_iter().map(|position| contributions(skip + position)).collect(),
            ranges,
            reversed: x.iter().rev().copied().collect(),
            sources: Buffer::from_iter((0..len).rev()).slice(skip..).unwrap().reshape(extents).unwrap(),
            x: Buffer::from_vec(x).slice(skip..).unwrap().reshape(extents).unwrap(),
            keys: Buffer::from_vec(keys).slice(skip..).unwrap().reshape(extents).unwrap(),
        }
    }

    fn all(&self) -> impl Iterator<Item = (f32, u32)> {
        self.items.iter().flatten().copied()
    }

    fn sums(&self) -> Vec<Option<f32>> {
        self.items.iter().map(|item| item.iter().map(|&(value, _)| value).reduce(add)).collect()
    }

    fn maps(&self, keep: impl Fn(u32) -> bool) -> Vec<Option<Affine>> {
        let leaf = |item: &Vec<(f32, u32)>| {
            item.iter().filter(|&&(_, key)| keep(key)).map(|&(_, key)| Affine::of(key)).reduce(compose)
        };
        self.items.iter().map(leaf).collect()
    }
}

/// Runs the statements once for each contribution of each item, in a kernel of the given style.
macro_rules! run_in_style {
    ($queue:expr, $style:expr, $input:expr, $range:expr, $local:expr, $reductions:expr,
     |$value:ident, $key:ident, $($reducer:ident),*| { $($body:tt)* }) => {
        run($queue, |mut h| {
            let (x, keys) = (h.read(&$input.x), h.read(&$input.keys));
            let (sources, reversed) = (h.read(&$input.sources), h.read(&$input.reversed));
            let range = $range;
            let reductions = $reductions;
            match $style {
                Style::Light => h.parallel_for(range, reductions, kernel!(|i, $($reducer),*| {
                    let $value = x[i];
                    let $key = keys[i];
                    if $key & 3 != 0 { $($body)* }
                })),
                Style::Gathering => h.parallel_for(range, reductions, kernel!(|i, $($reducer),*| {
                    let $value = reversed[sources[i]];
                    let $key = keys[i];
                    if $key & 3 == 0 {
                        return;
                    }
                    $($body)*
                })),
                Style::Looping => h.parallel_for(range, reductions, kernel!(|i, $($reducer),*| {
                    for round in 0..keys[i] & 3 {
                        let $value = x[i] * (round + 1) as f32;
                        let $key = keys[i].rotate_left(round);
                        $($body)*
                    }
                })),
                Style::Grouped => h.parallel_for(NdRange::new(range, $local), reductions, group_kernel!(|g, $($reducer),*| {
                    let doubled = g.each(|i| {
                        let $value = x[i];
                        let $key = keys[i];
                        if $key & 3 > 0 { $($body)* }
                        2.0 * x[i]
                    });
                    g.each(|i| {
                        let $value = doubled[i];
                        let $key = keys[i].rotate_left(1);
                        if keys[i] & 3 > 1 { $($body)* }
                    });
                })),
            }
        })
        .unwrap()
    };
}

fn check_flat(queues: &[Queue], case: Case<1>, style: Style, offsets: [usize; 2]) {
    let input = Input::new(case, style);
    let sums = input.sums();
    let maps = input.maps(|_| true);
    for queue in queues {
        let stored = Buffer::from_vec(vec![1.5, 2.5]);
        let counts = Buffer::from_vec(vec![9; 37]);
        let reductions = (
            sum::<f32>().shard(offsets[0]),
            reduce(Compose).shard(offsets[1]),
            sum::<f32>().deterministic(),
            reduce(Compose),
            sum::<f32>().exact(),
            argmax::<f32>(),
            count().into_bins(&counts),
            sum::<f32>().deterministic().into_element(&stored, 1),
        );
        let (sum_shard, map_shard, total, composed, exact, best, (), ()) = run_in_style!(
            queue,
            style,
            input,
            input.ranges[0].clone(),
            case.local[0],
            reductions,
            |value, key, sum_shard, map_shard, total, composed, exact, best, histogram, element| {
                sum_shard.combine(value);
                map_shard.combine(Affine::of(key));
                total.combine(value);
                composed.combine(Affine::of(key));
                exact.combine(value);
                best.combine((value.floor(), key as usize));
                histogram[key as usize % 37].combine(true);
                element.combine(value);
            }
        );
        let case = (case, style, offsets, queue.device_name());
        assert_sum_roots(&sum_shard.to_bytes(), offsets[0], &sums, case);
        assert_compose_roots(&map_shard.to_bytes(), offsets[1], &maps, case);
        assert_same(total, after(0.0, sums.clone(), add), case);
        assert_same(composed, tree(&maps, &compose), case);
        assert_same(exact, exact_sum(0.0, input.all().map(|(value, _)| value)), case);
        let candidates = input.all().map(|(value, key)| (value.floor(), key as usize));
        assert_same(best, candidates.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))), case);
        let mut histogram = [9; 37];
        input.all().for_each(|(_, key)| histogram[key as usize % 37] += 1);
        assert_holds(&counts, histogram, case);
        assert_holds(&stored, [1.5, after(2.5, sums.clone(), add)], case);
    }
}

fn check_cube(queues: &[Queue], case: Case<3>, style: Style, axes: [usize; 2]) {
    let input = Input::new(case, style);
    let sums = input.sums();
    let maps = input.maps(|_| true);
    let offset = 4093 * axes[0];
    let [first, second] = axes.map(|axis| lines(&case.shape, axis));
    let old = Affine::of(0xdead_beef);
    for queue in queues {
        let line_sums = Buffer::from_vec(vec![0.75; first.len()]);
        let line_maps = Buffer::from_vec(vec![old; second.len()]);
        let exact_lines = Buffer::from_vec(vec![f32::NAN; second.len()]);
        let bin_maps = Buffer::from_vec(vec![old; 3]);
        let bin_sums = Buffer::from_vec(vec![0.75; 5]);
        let reductions = (
            sum::<f32>().deterministic().along(axes[0], &line_sums),
            reduce(Compose).along(axes[1], &line_maps),
            sum::<f32>().deterministic(),
            sum::<f32>().shard(offset),
            sum::<f32>().exact().along(axes[1], &exact_lines).initialize_to_identity(),
            sum::<u32>(),
            reduce(Compose).into_bins(&bin_maps),
            sum::<f32>().deterministic().into_bins(&bin_sums),
        );
        let ((), (), total, shard, (), key_total, (), ()) = run_in_style!(
            queue,
            style,
            input,
            input.ranges.clone(),
            case.local,
            reductions,
            |value, key, line_sum, line_map, total, shard, exact_line, key_total, bin_map, bin_sum| {
                line_sum.combine(value);
                line_map.combine(Affine::of(key));
                total.combine(value);
                shard.combine(value);
                exact_line.combine(value);
                key_total.combine(key);
                bin_map[key as usize % 3].combine(Affine::of(key));
                bin_sum[key as usize % 5].combine(value);
            }
        );
        let case = (case, style, axes, queue.device_name());
        assert_holds(&line_sums, first.iter().map(|line| after(0.75, line.iter().map(|&k| sums[k]), add)), case);
        assert_holds(&line_maps, second.iter().map(|line| after(old, line.iter().map(|&k| maps[k]), compose)), case);
        assert_same(total, after(0.0, sums.clone(), add), case);
        assert_sum_roots(&shard.to_bytes(), offset, &sums, case);
        let exact = |line: &Vec<usize>| exact_sum(0.0, line.iter().flat_map(|&k| &input.items[k]).map(|item| item.0));
        assert_holds(&exact_lines, second.iter().map(exact), case);
        assert_same(key_total, input.all().map(|(_, key)| key).fold(0, u32::wrapping_add), case);
        assert_holds(&bin_maps, (0..3).map(|bin| after(old, input.maps(|key| key % 3 == bin), compose)), case);
        let in_bin = |bin| exact_sum(0.75, input.all().filter(|item| item.1 % 5 == bin).map(|item| item.0));
        assert_holds(&bin_sums, (0..5).map(in_bin), case);
    }
}

fn flat(len: usize, local: usize, start: usize, skip: usize) -> Case<1> {
    Case { shape: [len], local: [local], start: [start], skip }
}

fn cube(shape: [usize; 3], local: [usize; 3], start: [usize; 3], skip: usize) -> Case<3> {
    Case { shape, local, start, skip }
}

#[test]
fn in_one_dimension() {
    let cases = [
        (flat(0, 1, 3, 0), [0, 5]),
        (flat(1, 1, 0, 1), [7, 0]),
        (flat(255, 51, 2, 0), [1, 130]),
        (flat(1024, 1024, 0, 0), [0, 0]),
        (flat(4097, 17, 0, 3), [0, 4095]),
        (flat(5000, 100, 5, 2), [(1 << 33) - 1001, 0]),
        (flat(8192, 256, 4, 4), [4096, 12]),
    ];
    for style in STYLES {
        cases.into_iter().for_each(|(case, offsets)| check_flat(&[queue()], case, style, offsets));
        check_flat(&queues(), flat(17_010, 90, 1, 0), style, [333, 16_383]);
    }
}

#[test]
fn in_three_dimensions() {
    let cases = [
        (cube([3, 0, 5], [1, 1, 1], [0, 1, 0], 0), [1, 2]),
        (cube([1, 1, 1], [1, 1, 1], [1, 2, 3], 1), [2, 0]),
        (cube([6, 10, 14], [3, 5, 2], [0, 0, 0], 0), [0, 1]),
        (cube([6, 10, 14], [2, 2, 7], [1, 2, 3], 1), [1, 2]),
        (cube([4, 8, 64], [2, 8, 64], [0, 0, 0], 0), [2, 2]),
        (cube([2, 3, 700], [1, 3, 100], [0, 1, 0], 3), [2, 1]),
        (cube([2, 550, 3], [2, 55, 1], [0, 0, 1], 0), [1, 0]),
        (cube([130, 2, 9], [13, 1, 9], [2, 0, 0], 2), [0, 0]),
    ];
    for style in STYLES {
        cases.into_iter().for_each(|(case, axes)| check_cube(&[queue()], case, style, axes));
        check_cube(&queues(), cube([9, 33, 35], [3, 11, 5], [0, 0, 0], 0), style, [2, 0]);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_mixes() {
    for style in STYLES {
        check_flat(&[queue()], flat(4_200_000, 210, 3, 1), style, [(1 << 22) - 5, 77]);
        check_flat(&[queue()], flat((1 << 20) + 512, 512, 0, 0), style, [0, 1 << 19]);
        for axes in [[0, 2], [1, 0], [2, 1]] {
            check_cube(&[queue()], cube([70, 129, 150], [7, 3, 10], [0, 1, 0], 0), style, axes);
        }
    }
}

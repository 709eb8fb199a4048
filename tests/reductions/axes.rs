//! Along an axis, each line gives what it would give alone.

use windrow::prelude::*;

use crate::common::{queue, random_f32, run};
use crate::reference::{Affine, Compose, after, assert_holds, compose, exact_sum, lines, queues, tree_sum};

/// Checks every axis: a lone sum, and then several operators with holes. A kernel's rank is part of its type.
macro_rules! checker {
    ($name:ident, $rank:literal) => {
        fn $name(queues: &[Queue], shape: [usize; $rank]) {
            let data = random_f32(shape[0] as u64, shape.iter().product());
            let x = Buffer::from_vec(data.clone()).reshape(shape).unwrap();
            for axis in 0..$rank {
                let expected = Expected::new(&data, &lines(&shape, axis));
                for queue in queues {
                    let targets = Targets::new(expected.sums.len());
                    let lone = run(queue, |mut h| {
                        let x = h.read(&x);
                        let sums = sum::<f32>().deterministic().along(axis, &targets.sums);
                        h.parallel_for(shape, sums, kernel!(|i, line| line.combine(x[i])))
                    });
                    let several = run(queue, |mut h| {
                        let x = h.read(&x);
                        h.parallel_for(
                            shape,
                            (
                                reduce(Compose).along(axis, &targets.maps),
                                argmin::<f32>().along(axis, &targets.least).initialize_to_identity(),
                                sum::<u8>().along(axis, &targets.bytes).initialize_to_identity(),
                                sum::<f32>().exact().along(axis, &targets.exact),
                            ),
                            kernel!(|i, composed, least, bytes, exact| {
                                if x[i] < 1.0 {
                                    composed.combine(Affine::of(x[i].to_bits()));
                                    least.combine((x[i], i.linear()));
                                    bytes.combine(x[i].to_bits() as u8);
                                    exact.combine(x[i]);
                                }
                            }),
                        )
                    });
                    lone.and(several).unwrap();
                    targets.check(&expected, &format!("axis {axis} of {shape:?} on {}", queue.device_name()));
                }
            }
        }
    };
}

checker!(check_matrix, 2);
checker!(check_cube, 3);

fn old_sum(line: usize) -> f32 {
    line as f32 + 0.5
}

#[derive(Default)]
struct Expected {
    sums: Vec<f32>,
    maps: Vec<Affine>,
    least: Vec<(f32, usize)>,
    bytes: Vec<u8>,
    exact: Vec<f32>,
}

impl Expected {
    fn new(data: &[f32], lines: &[Vec<usize>]) -> Self {
        let mut expected = Self::default();
        for (number, line) in lines.iter().enumerate() {
            let kept = || line.iter().map(|&k| (data[k], k)).filter(|(value, _)| *value < 1.0);
            let maps = line.iter().map(|&k| (data[k] < 1.0).then(|| Affine::of(data[k].to_bits())));
            expected.sums.push(tree_sum(old_sum(number), &Vec::from_iter(line.iter().map(|&k| data[k]))));
            expected.maps.push(after(Affine::of(number as u32), maps, compose));
            expected.least.push(kept().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f32::INFINITY, usize::MAX)));
            expected.bytes.push(kept().map(|(value, _)| value.to_bits() as u8).fold(0, u8::wrapping_add));
            expected.exact.push(exact_sum(old_sum(number), kept().map(|(value, _)| value)));
        }
        expected
    }
}

struct Targets {
    sums: Buffer<f32>,
    maps: Buffer<Affine>,
    least: Buffer<(f32, usize)>,
    bytes: Buffer<u8>,
    exact: Buffer<f32>,
}

impl Targets {
    fn new(lines: usize) -> Self {
        Self {
            sums: (0..lines).map(old_sum).collect(),
            maps: (0..lines as u32).map(Affine::of).collect(),
            least: vec![(-1e9, 5); lines].into(),
            bytes: vec![77; lines].into(),
            exact: (0..lines).map(old_sum).collect(),
        }
    }

    fn check(&self, expected: &Expected, case: &str) {
        assert_holds(&self.sums, expected.sums.clone(), case);
        assert_holds(&self.maps, expected.maps.clone(), case);
        assert_holds(&self.least, expected.least.clone(), case);
        assert_holds(&self.bytes, expected.bytes.clone(), case);
        assert_holds(&self.exact, expected.exact.clone(), case);
    }
}

#[test]
fn rows_and_columns_of_every_length() {
    for len in [0, 1, 2, 3, 4, 5, 31, 32, 33, 64, 100, 128, 129, 512, 513, 1001, 1024] {
        for other in if len < 200 { [1, 4, 37] } else { [1, 2, 9] } {
            check_matrix(&[queue()], [other, len]);
            check_matrix(&[queue()], [len, other]);
        }
    }
}

#[test]
fn few_long_lines_and_many_short_ones() {
    for shape in [[2, 16_385], [9001, 3], [130, 260], [4096, 8]] {
        check_matrix(&[queue()], shape);
    }
}

#[test]
fn lines_that_several_threads_share() {
    check_matrix(&queues(), [67, 1030]);
}

#[test]
fn every_axis_of_a_cube() {
    for shape in [[1, 1, 1], [2, 0, 3], [2, 3, 5], [4, 8, 16], [3, 129, 2], [100, 3, 7], [2, 5, 600], [17, 33, 20]] {
        check_cube(&[queue()], shape);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_shapes() {
    let matrices = [[3, (1 << 22) + 5], [(1 << 21) + 1, 2], [70_001, 100], [1 << 16, 64], [2049, 4100], [512, 8192]];
    for shape in matrices {
        check_matrix(&queues(), shape);
    }
    for shape in [[129, 200, 301], [3, 300_000, 5], [2000, 3, 1001]] {
        check_cube(&queues(), shape);
    }
}

//! Local memory with extents of its own, and atomics on it.

use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};

#[device]
fn around(tile: View<f32, 2>, [row, column]: [usize; 2]) -> f32 {
    tile[[row, column + 1]] + tile[[row + 2, column + 1]] + tile[[row + 1, column]] + tile[[row + 1, column + 2]]
}

#[test]
fn a_stencil_reads_its_halo_from_a_tile() {
    const GROUP: [usize; 2] = [5, 9];
    let [rows, columns] = [35, 63];
    let values = random_f32(1, rows * columns);
    let x = Buffer::from_vec(values.clone()).reshape([rows, columns]).unwrap();
    let y = Buffer::<f32, 2>::zeros([rows, columns]);
    let ran = run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(
            NdRange::new([rows, columns], GROUP),
            (),
            group_kernel!(|g| {
                let tile = g.tile([GROUP[0] + 2, GROUP[1] + 2], |[r, c]| {
                    // Above and to the left, the index wraps to beyond the end.
                    let (row, column) = (g[0] * GROUP[0] + r - 1, g[1] * GROUP[1] + c - 1);
                    if row < rows && column < columns { x[[row, column]] } else { 0.0 }
                });
                g.each(|i| y[i] = around(tile, i.local()));
            }),
        )
    });
    ran.unwrap();
    let at = |r: usize, c: usize| if r < rows && c < columns { values[r * columns + c] } else { 0.0 };
    let sum = |r: usize, c: usize| at(r.wrapping_sub(1), c) + at(r + 1, c) + at(r, c.wrapping_sub(1)) + at(r, c + 1);
    assert_eq!(contents(&y), Vec::from_iter((0..rows * columns).map(|k| sum(k / columns, k % columns))));
}

#[test]
fn a_loop_refills_a_tile_that_phases_and_the_group_read() {
    const TILE: usize = 300;
    let mut random = fastrand::Rng::with_seed(2);
    let values = Vec::from_iter((0..7 * TILE).map(|_| random.u32(..1000)));
    let (x, y, totals) = (Buffer::from_vec(values.clone()), Buffer::<u32>::zeros(1280), Buffer::<u32>::zeros(10));
    let ran = run(&queue(), |mut h| {
        let (x, y, totals) = (h.read(&x), h.write(&y), h.write(&totals));
        h.parallel_for(
            NdRange::new(1280, 128),
            (),
            group_kernel!(|g| {
                for start in (0..x.len()).step_by(TILE) {
                    let tile = g.tile(TILE, |k| x[start + k] + g as u32);
                    let few = g.tile([2, 1, 3], |[plane, _, column]| (tile[plane], tile[column] as u8));
                    g.each(|i| y[i] += tile[TILE - 1 - i.local()] + few[[1, 0, 2]].1 as u32);
                    totals[g] += tile.iter().sum::<u32>() + few[[1, 0, 0]].0;
                }
            }),
        )
    });
    ran.unwrap();
    let over_tiles = |g: usize, part: &dyn Fn(&[u32]) -> u32| -> u32 {
        values.chunks(TILE).map(|tile| part(&Vec::from_iter(tile.iter().map(|value| value + g as u32)))).sum()
    };
    let of_item = |i: usize| over_tiles(i / 128, &|tile| tile[TILE - 1 - i % 128] + tile[2] % 256);
    let of_group = |g| over_tiles(g, &|tile| tile.iter().sum::<u32>() + tile[1]);
    assert_eq!(contents(&y), Vec::from_iter((0..1280).map(of_item)));
    assert_eq!(contents(&totals), Vec::from_iter((0..10).map(of_group)));
}

#[test]
fn items_update_an_atomic_tile_together() {
    const BINS: usize = 7;
    let mut random = fastrand::Rng::with_seed(3);
    let values = Vec::from_iter((0..6000).map(|_| random.u32(..1000)));
    let (x, y) = (Buffer::from_vec(values.clone()), Buffer::<(u32, f64)>::zeros(6000));
    let ran = run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(
            NdRange::new(6000, 200),
            (),
            group_kernel!(|g| {
                let sums = g.atomic_tile(BINS, |bin| bin as u32);
                let peaks = g.atomic_tile([BINS, 2], |_| -1.0_f64);
                g.each(|i| {
                    let bin = x[i] as usize % BINS;
                    sums[bin].fetch_add(x[i]);
                    peaks[[bin, 1]].fetch_max(x[i] as f64);
                });
                g.each(|i| y[i] = (sums[i % BINS].load(), peaks[[i % BINS, 1]].load()));
            }),
        )
    });
    ran.unwrap();
    let expected = (0..6000).map(|i| {
        let in_bin = values[i / 200 * 200..][..200].iter().filter(|&&value| value as usize % BINS == i % BINS);
        (in_bin.clone().sum::<u32>() + (i % BINS) as u32, in_bin.map(|&value| f64::from(value)).fold(-1.0, f64::max))
    });
    assert_eq!(contents(&y), Vec::from_iter(expected));
}

#[test]
fn a_bad_index_fails_in_a_tile_and_while_filling_one() {
    let x = Buffer::<u32>::zeros(69);
    for (len, name) in [(70, "x"), (69, "tile")] {
        let failed = run(&queue(), |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                NdRange::new(64, 64),
                (),
                group_kernel!(|g| {
                    let tile = g.tile(70, |k| x[k % len]);
                    g.each(|i| tile[i + 7]);
                }),
            )
        });
        assert_eq!(failed.unwrap_err().fault_site().and_then(|site| site.indexed()), Some(name));
    }
}

#[test]
fn tiles_count_towards_the_limit_of_local_memory() {
    macro_rules! with_tile {
        ($extents:expr) => {
            run(&queue(), |h| {
                h.parallel_for(
                    NdRange::new(64, 64),
                    sum::<usize>(),
                    group_kernel!(|g, total| {
                        let ids = g.each(|i| i as u32);
                        let tile = g.tile($extents, |[r, c]| r as u32 + ids[c % 64]);
                        g.each(|i| total += tile.len() + tile[[0, i]] as usize);
                    }),
                )
            })
        };
    }
    assert_eq!(with_tile!([2, 6112]).unwrap(), 64 * 12_224 + 63 * 32);
    assert_eq!(with_tile!([2, 6113]).unwrap_err().kind(), ErrorKind::LimitExceeded);
    assert_eq!(with_tile!([1 << 40, 0]).unwrap_err().kind(), ErrorKind::LimitExceeded);
    assert_eq!(with_tile!([1 << 40, 1 << 40]).unwrap_err().kind(), ErrorKind::LimitExceeded);
}

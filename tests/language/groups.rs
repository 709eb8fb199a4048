//! Work-groups: phases, local memory, group algorithms and reductions.

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, queue, random_f32, run, tree};

const LOCAL_SIZES: [usize; 8] = [1, 2, 7, 32, 49, 255, 256, 1024];

fn tree_sum(values: &[f32]) -> f32 {
    tree(&Vec::from_iter(values.iter().copied().map(Some)), &|a, b| a + b).unwrap()
}

/// Composes two affine maps, which does not commute.
#[device]
fn compose(first: (u32, u32), second: (u32, u32)) -> (u32, u32) {
    (first.0 * second.0, first.1 * second.0 + second.1)
}

#[test]
fn algorithms_combine_in_the_tree_order() -> Result<(), Error> {
    for local in LOCAL_SIZES {
        let data = random_f32(local as u64, 3 * local);
        let (x, y, totals) = (Buffer::from_vec(data.clone()), Buffer::zeros(data.len()), Buffer::zeros(3));
        run(&queue(), |mut h| {
            let (x, y, totals) = (h.read(&x), h.write(&y), h.write(&totals));
            h.parallel_for(
                NdRange::new(x.len(), local),
                (),
                group_kernel!(|g| {
                    let tile = g.each(|i| x[i]);
                    let maps = g.each(|i| (x[i].to_bits() | 1, i as u32));
                    let through = g.inclusive_scan(&tile, |a, b| a + b);
                    let before = g.exclusive_scan(&tile, 0.5, |a, b| a + b);
                    let middle = g.broadcast(&tile, g.local_len() / 2);
                    totals[g] = (g.reduce(&tile, |a, b| a + b), g.reduce(&maps, |a, b| compose(a, b)));
                    g.each(|i| y[i] = [through[i], before[i], middle]);
                }),
            )
        })?;
        let (y, totals) = (contents(&y), contents(&totals));
        for (group, tile) in data.chunks(local).enumerate() {
            let maps = tile.iter().zip(group * local..).map(|(value, i)| (value.to_bits() | 1, i as u32));
            assert_eq!(totals[group], (tree_sum(tile), maps.reduce(compose).unwrap()), "local size {local}");
            let mut before = 0.5;
            for k in 0..local {
                let through = tree_sum(&tile[..=k]);
                assert_eq!(y[group * local + k], [through, before, tile[local / 2]], "item {k} of {local}");
                before = 0.5 + through;
            }
        }
    }
    Ok(())
}

#[test]
fn local_memory_is_replaced_whole_in_a_loop() -> Result<(), Error> {
    for local in LOCAL_SIZES {
        let y = Buffer::from_iter(0..5 * local as u64);
        run(&queue(), |mut h| {
            let y = h.write(&y);
            h.parallel_for(
                NdRange::new(y.len(), local),
                (),
                group_kernel!(|g| {
                    if g == 3 {
                        return;
                    }
                    let mut ring = g.each(|i| y[i]);
                    // Each group takes another number of rounds, and one of two kinds of phase in each.
                    for round in 0..g + 2 {
                        let old = ring;
                        let first = old[0];
                        ring = if round % 2 == 0 {
                            g.each(|i| old[(i.local() + 1) % local] * 3 + old[i])
                        } else {
                            g.each(|i| {
                                if i.local() % 3 == 0 {
                                    return first;
                                }
                                old[local - 1 - i.local()]
                            })
                        };
                        ring = g.each(|i| ring[(i.local() + 33) % local] + first);
                    }
                    g.each(|i| y[i] += ring[i]);
                }),
            )
        })?;
        let mut expected = Vec::from_iter(0..5 * local as u64);
        for (group, tile) in expected.chunks_mut(local).enumerate().filter(|(group, _)| *group != 3) {
            let mut ring = tile.to_vec();
            for round in 0..group + 2 {
                let next = |k: usize| match (round % 2, k % 3) {
                    (0, _) => ring[(k + 1) % local] * 3 + ring[k],
                    (_, 0) => ring[0],
                    _ => ring[local - 1 - k],
                };
                ring = (0..local).map(|k| next((k + 33) % local) + ring[0]).collect();
            }
            tile.iter_mut().zip(ring).for_each(|(value, last)| *value += last);
        }
        assert_eq!(contents(&y), expected, "local size {local}");
    }
    Ok(())
}

#[test]
fn groups_of_rank_two_transpose_their_tiles() -> Result<(), Error> {
    let data = random_f32(1, 14 * 21);
    let (x, y) = (Buffer::from_vec(data.clone()).reshape([14, 21])?, Buffer::<f32, 2>::zeros([14, 21]));
    let corners = Buffer::<(f32, usize, [usize; 2]), 2>::zeros([2, 3]);
    let total = run(&queue(), |mut h| {
        let (x, y, corners) = (h.read(&x), h.write(&y), h.write(&corners));
        h.parallel_for(
            NdRange::new([14, 21], [7, 7]),
            sum::<f32>().deterministic(),
            group_kernel!(|g, total| {
                let tile = g.each(|i| x[i]);
                corners[g] = (g.broadcast(&tile, [0, 6]), g.linear(), g.range());
                g.each(|i| {
                    let [r, c] = i.local();
                    y[i] = tile[[c, r]];
                    total.combine(tile[i]);
                });
            }),
        )
    })?;
    let transposed = (0..14).flat_map(|r| (0..21).map(move |c| (r / 7 * 7 + c % 7) * 21 + c / 7 * 7 + r % 7));
    assert_eq!(contents(&y), Vec::from_iter(transposed.map(|k| data[k])));
    assert_eq!(contents(&corners), Vec::from_iter((0..6).map(|g| (data[g / 3 * 147 + g % 3 * 7 + 6], g, [2, 3]))));
    assert_eq!(total, tree_sum(&data));
    Ok(())
}

#[test]
fn groups_of_rank_three_scan_in_row_major_order() -> Result<(), Error> {
    let (y, totals) = (Buffer::<usize, 3>::zeros([7, 10, 35]), Buffer::<usize, 3>::zeros([2, 2, 2]));
    run(&queue(), |mut h| {
        let (y, totals) = (h.write(&y), h.write(&totals));
        h.parallel_for(
            NdRange::new([1..7, 0..10, 1..35], [3, 5, 17]),
            (),
            group_kernel!(|[p, r, c]| {
                totals[[p, r, c]] = p * 4 + r * 2 + c + y.len();
            }),
        )
    })?;
    assert_eq!(contents(&totals), Vec::from_iter(2450..2458));
    run(&queue(), |mut h| {
        let (y, totals) = (h.write(&y), h.read(&totals));
        h.parallel_for(
            NdRange::new([1..7, 0..10, 1..35], [3, 5, 17]),
            (),
            group_kernel!(|g| {
                let ones = g.each(|_| 1);
                let ranks = g.exclusive_scan(&ones, totals[g] - y.len(), |a, b| a + b);
                g.each(|i| y[i] = ranks[i] + 1000 * ranks[[2, 4, 16]]);
            }),
        )
    })?;
    for (k, actual) in contents(&y).into_iter().enumerate() {
        let expected = (k / 350).checked_sub(1).zip((k % 35).checked_sub(1)).map_or(0, |(p, c)| {
            let r = k / 35 % 10;
            let group = p / 3 * 4 + r / 5 * 2 + c / 17;
            group + (p % 3 * 5 + r % 5) * 17 + c % 17 + 1000 * (group + 254)
        });
        assert_eq!(actual, expected, "element {k}");
    }
    Ok(())
}

#[test]
fn reductions_ignore_the_local_size() -> Result<(), Error> {
    for local in LOCAL_SIZES {
        let data = random_f32(9, 9 * local);
        let (x, bins) = (Buffer::from_vec(data.clone()), Buffer::<u32>::zeros(3));
        let (total, peak, ()) = run(&queue(), |mut h| {
            let x = h.read(&x);
            let reductions = (sum::<f32>().deterministic(), max::<f32>(), sum::<u32>().into_bins(&bins));
            h.parallel_for(
                NdRange::new(x.len(), local),
                reductions,
                group_kernel!(|g, total, peak, bins| {
                    g.each(|i| {
                        peak.combine(x[i]);
                        bins[i % 3].combine(2);
                    });
                    if g == 4 {
                        return;
                    }
                    // An item's contributions from all phases make one leaf.
                    for round in 1..4 {
                        g.each(|i| {
                            if x[i] > -1.0 {
                                total.combine(x[i] / round as f32)
                            }
                        });
                    }
                }),
            )
        })?;
        let leaf = |(i, &x): (usize, &f32)| (i / local != 4 && x > -1.0).then_some(x + x / 2.0 + x / 3.0);
        let leaves = Vec::from_iter(data.iter().enumerate().map(leaf));
        assert_eq!(Some(total), tree(&leaves, &|a, b| a + b), "local size {local}");
        assert_eq!(peak, data.iter().copied().fold(f32::MIN, f32::max));
        assert_eq!(contents(&bins), [6 * local as u32; 3]);
    }
    Ok(())
}

#[device]
fn double(value: &mut u32) -> u32 {
    *value *= 2;
    *value
}

#[test]
fn code_between_phases_acts_once_for_the_group() -> Result<(), Error> {
    let (totals, y) = (Buffer::from_iter(1..=4_u32), Buffer::<u32>::zeros(4 * 200));
    run(&queue(), |mut h| {
        let (totals, y) = (h.write(&totals), h.write(&y));
        h.parallel_for(
            NdRange::new(y.len(), 200),
            (),
            group_kernel!(|g| {
                totals[g] += 10;
                let mut seen = double(&mut totals[g]);
                g.each(|i| y[i] = seen);
                totals[g] += 1;
                seen += totals[g];
                g.each(|i| y[i] += seen);
            }),
        )
    })?;
    assert_eq!(contents(&totals), [23, 25, 27, 29]);
    assert_eq!(contents(&y), [67, 73, 79, 85].map(|value| [value; 200]).concat());
    Ok(())
}

#[test]
fn a_phase_sees_what_the_last_one_wrote_to_buffers() -> Result<(), Error> {
    let (scratch, counts, y) =
        (Buffer::<usize>::zeros(765), Buffer::<usize>::zeros(3), Buffer::<usize>::zeros(2 * 765));
    run(&queue(), |mut h| {
        // SAFETY: an element is written by one item, and read by another of its group in a later phase.
        let (scratch, counts, y) = (unsafe { h.scatter(&scratch) }, h.atomic(&counts), h.write(&y).chunks(2));
        h.parallel_for(
            NdRange::new(765, 255),
            (),
            group_kernel!(|g| {
                g.each(|i| {
                    scratch[g * 255 + 254 - i.local()] = i;
                    counts[g].fetch_add(1);
                });
                g.each(|i| (y[i][0], y[i][1]) = (scratch[i], counts[g].load()));
            }),
        )
    })?;
    assert_eq!(contents(&y), Vec::from_iter((0..765).flat_map(|i| [i / 255 * 255 + 254 - i % 255, 255])));
    Ok(())
}

#[test]
fn sizes_are_checked_at_submit() {
    let queue = queue();
    let attempt = |global: usize, local: usize| {
        run(&queue, |h| {
            h.parallel_for(
                NdRange::new(global, local),
                sum::<u64>(),
                group_kernel!(|g, total| {
                    let wide = g.each(|i| [i as u64; 8]);
                    g.each(|i| total.combine(wide[local - 1 - i.local()][i % 8]));
                }),
            )
        })
    };
    let refused = |result: Result<u64, Error>, kind, text: &str| {
        let error = result.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
    };
    refused(attempt(100, 7), ErrorKind::InvalidArgument, "local size 7 does not divide the global size 100");
    refused(attempt(100, 0), ErrorKind::InvalidArgument, "local size 0 does not divide");
    refused(attempt(1025, 1025), ErrorKind::LimitExceeded, "at most 1024 items");
    refused(attempt(769, 769), ErrorKind::LimitExceeded, "49216 bytes of local memory");
    assert_eq!(attempt(768, 768).unwrap(), 767 * 768 / 2, "all of the local memory, beside a reduction");
    assert_eq!(attempt(0, 64).unwrap(), 0);
    let ungrouped = run(&queue, |h| {
        h.parallel_for(
            8,
            sum::<u64>(),
            group_kernel!(|g, total| {
                g.each(|_| total.combine(1));
            }),
        )
    });
    refused(ungrouped, ErrorKind::InvalidArgument, "NdRange::new");
}

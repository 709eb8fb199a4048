//! Each way of sharing out items gives each item's own bits, on ranges with ragged edges.

use windrow::prelude::*;
use windrow::{CommandGroup, Error, RecordError};

use crate::common::{contents, is_accelerator, queue, random_f32, run, tree};

/// A GPU gives a thread several items only in a large range, which a debug build of the host would take long over.
fn size(host: usize, gpu: usize) -> usize {
    if is_accelerator() { gpu } else { host }
}

/// Runs one kernel, whose mapping must have these words on the host and on a GPU.
fn run_as<T: Clone + Send + Sync + 'static>(
    words: [&str; 2],
    record: impl Fn(Handler) -> Result<CommandGroup<T>, RecordError>,
) -> Result<T, Error> {
    let queue = queue();
    let explanation = queue.explain(&record)?.remove(0);
    let is_baseline = explanation.fallback().is_some_and(|cause| cause.contains("AVX2"));
    let is_in_debug = explanation.mapping().contains("debug build");
    let has_words = explanation.mapping().contains(words[size(0, 1)]);
    let is_as_expected = explanation.fallback().is_none() && (has_words || is_in_debug);
    assert!(is_as_expected || is_baseline, "{explanation}");
    run(&queue, record)
}

fn matrix(seed: u64, shape: [usize; 2]) -> (Vec<f32>, Buffer<f32, 2>) {
    let values = random_f32(seed, shape[0] * shape[1]);
    (values.clone(), Buffer::from_vec(values).reshape(shape).unwrap())
}

fn each_id([rows, columns]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..rows).flat_map(move |r| (0..columns).map(move |c| [r, c]))
}

#[test]
fn a_stencil_leaves_the_border_alone() -> Result<(), Error> {
    for shape @ [rows, columns] in
        [[size(41, 1031), size(150, 1101)], [size(3000, 300_001), 5], [6, size(3001, 300_001)]]
    {
        let (u, old) = matrix(1, shape);
        let (before, new) = matrix(2, shape);
        run_as(["vectorise", "blocks of rank 2"], |mut h| {
            let (old, new) = (h.read(&old), h.write(&new));
            let inner = [1..rows - 1, 2..columns - 1];
            h.parallel_for(inner, (), kernel!(|i @ [r, c]| new[i] += old[[r - 1, c]] * old[[r + 1, c - 2]] - old[i]))
        })?;
        let at = |r: usize, c: usize| u[r * columns + c];
        let expected = each_id(shape).zip(before).map(|([r, c], before)| {
            let is_inner = (1..rows - 1).contains(&r) && (2..columns - 1).contains(&c);
            if is_inner { before + (at(r - 1, c) * at(r + 1, c - 2) - at(r, c)) } else { before }
        });
        assert!(contents(&new).into_iter().eq(expected), "{shape:?}");
    }
    Ok(())
}

#[test]
fn every_item_of_rank_three_runs_once_and_knows_its_place() -> Result<(), Error> {
    let shape @ [planes, rows, columns] = [size(7, 67), size(9, 70), size(45, 131)];
    let x = Buffer::from_iter(0..planes as u32 + 3);
    let y = Buffer::<[u32; 4], 3>::zeros([planes + 2, rows + 1, columns + 3]);
    run_as(["vectorise", "4 by 1"], |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        let range = [2..planes + 2, 1..rows + 1, 3..columns + 3];
        h.parallel_for(
            range,
            (),
            kernel!(|i @ [p, r, c]| y[i] = [y[i][0] + x[p + 1], r as u32, c as u32, i.linear() as u32]),
        )
    })?;
    let inner = contents(&y).into_iter().filter(|element| element[0] != 0);
    let expected = (0..shape.iter().product())
        .map(|k: usize| [k / columns / rows + 3, k / columns % rows + 1, k % columns + 3, k]);
    assert!(inner.eq(expected.map(|element| element.map(|value| value as u32))));
    Ok(())
}

#[test]
fn a_transposition_reaches_each_item_of_its_range_once() -> Result<(), Error> {
    for shape @ [rows, columns] in [[263, 1031], [4, 90_001], [530, 516]] {
        let (u, old) = matrix(1, [columns, rows]);
        let (before, new) = matrix(2, shape);
        run_as(["strips", "blocks of rank 2"], |mut h| {
            let (old, new) = (h.read(&old), h.write(&new));
            h.parallel_for([1..rows, 3..columns], (), kernel!(|i @ [r, c]| new[i] += old[[c, r]]))
        })?;
        let expected = each_id(shape)
            .zip(before)
            .map(|([r, c], before)| if r >= 1 && c >= 3 { before + u[c * rows + r] } else { before });
        assert!(contents(&new).into_iter().eq(expected), "{shape:?}");
    }
    Ok(())
}

#[test]
fn axes_of_rank_three_change_places() -> Result<(), Error> {
    let shape @ [planes, rows, columns] = [23, 21, 600];
    let u = random_f32(1, planes * rows * columns);
    let source = |shape| Buffer::from_vec(u.clone()).reshape(shape);
    let (reversed, swapped) = (source([columns, rows, planes])?, source([planes, columns, rows])?);
    let y = Buffer::<f32, 3>::zeros(shape);
    run_as(["strips", "blocks of rank 3"], |mut h| {
        let (x, y) = (h.read(&reversed), h.write(&y));
        h.parallel_for(shape, (), kernel!(|i @ [p, r, c]| y[i] += x[[c, r, p]]))
    })?;
    run_as(["strips", "blocks of rank 3"], |mut h| {
        let (x, y) = (h.read(&swapped), h.write(&y));
        h.parallel_for(shape, (), kernel!(|i @ [p, r, c]| y[i] -= x[[p, c, r]]))
    })?;
    let expected = each_id([planes * rows, columns]).map(|[row, c]| {
        let (p, r) = (row / rows, row % rows);
        u[(c * rows + r) * planes + p] - u[(p * columns + c) * rows + r]
    });
    assert!(contents(&y).into_iter().eq(expected));
    Ok(())
}

#[test]
fn a_matrix_product_shares_its_loop() -> Result<(), Error> {
    let [m, k, n] = [size(19, 1031), 7, size(300, 1101)];
    let [(a, left), (b, right), (before, product)] =
        [(1, [m, k]), (2, [k, n]), (3, [m, n])].map(|(seed, shape)| matrix(seed, shape));
    run_as(["in lanes that", "share its loops"], |mut h| {
        let (left, right, product) = (h.read(&left), h.read(&right), h.write(&product));
        h.parallel_for(
            [m, n],
            (),
            kernel!(|i @ [r, c]| {
                if (r + c) % 11 == 0 {
                    return;
                }
                let mut total = product[i];
                for j in 0..k {
                    total = left[[r, j]].mul_add(right[[j, c]], total);
                }
                product[i] = total;
            }),
        )
    })?;
    let expected = each_id([m, n]).zip(before).map(|([r, c], before)| {
        let turns = if (r + c) % 11 == 0 { 0 } else { k };
        (0..turns).fold(before, |total, j| a[r * k + j].mul_add(b[j * n + c], total))
    });
    assert!(contents(&product).into_iter().eq(expected));
    Ok(())
}

#[test]
fn lanes_keep_each_items_own_element_and_leaf() -> Result<(), Error> {
    let len = 1000;
    let values = random_f32(1, len + 20);
    let (x, y) = (Buffer::from_vec(values.clone()), Buffer::from_vec(vec![7.0_f32; len]));
    let total = run_as(["in lanes that", "one item"], |mut h| {
        let (x, y, taps) = (h.read(&x), h.overwrite(&y), 20);
        h.parallel_for(
            len,
            sum::<f32>().deterministic(),
            kernel!(|i, total| {
                if i % 3 != 1 {
                    for k in 0..taps {
                        y[i] += x[i + k];
                        if x[i + k] < 0.0 {
                            continue;
                        }
                        total.combine(y[i]);
                    }
                } else {
                    y[i] -= 1.0;
                }
            }),
        )
    })?;
    let item = |i: usize| {
        let step = |(sum, leaf): (f32, Option<f32>), &value: &f32| {
            let sum = sum + value;
            (sum, if value < 0.0 { leaf } else { Some(leaf.map_or(sum, |leaf| leaf + sum)) })
        };
        if i % 3 == 1 { (-1.0, None) } else { values[i..i + 20].iter().fold((0.0, None), step) }
    };
    let (sums, leaves): (Vec<_>, Vec<_>) = (0..len).map(item).unzip();
    assert_eq!((contents(&y), Some(total)), (sums, tree(&leaves, &|a, b| a + b)));
    Ok(())
}

#[test]
fn what_lanes_cannot_carry_runs_item_by_item() -> Result<(), Error> {
    let (x, y) = (Buffer::from_iter(0..400_u64), Buffer::<u64>::zeros(300));
    run(&queue(), |mut h| {
        let (x, y, turns) = (h.read(&x), h.write(&y), 50);
        h.parallel_for(
            300,
            (),
            kernel!(|i| {
                let mut large = [i as u64; 20];
                for k in 0..turns {
                    large[k % 20] += x[i + k];
                }
                y[i] = large[3];
            }),
        )
    })?;
    assert!(contents(&y).into_iter().eq((0..300).map(|i| 4 * i + 3 + 23 + 43)));
    Ok(())
}

#[test]
fn rows_of_any_length_have_the_trees_bits() -> Result<(), Error> {
    for shape @ [rows, columns] in [[70, 384], [300, 48], [200, 125], [40, 1000], [3, 8208], [90, 130], [5000, 3]] {
        let (a, matrix) = matrix(1, shape);
        let u = random_f32(2, columns);
        let (vector, y) = (Buffer::from_vec(u.clone()), Buffer::<f32>::zeros(rows));
        run_as(["vectorise", "16 items"], |mut h| {
            let (matrix, vector) = (h.read(&matrix), h.read(&vector));
            let into = sum::<f32>().deterministic().along(1, &y);
            h.parallel_for(shape, into, kernel!(|i @ [_, c], total| total.combine(matrix[i] * vector[c])))
        })?;
        let row =
            |row: &[f32]| tree(&Vec::from_iter(row.iter().zip(&u).map(|(a, u)| Some(a * u))), &|a, b| a + b).unwrap();
        assert!(contents(&y).into_iter().eq(a.chunks(columns).map(row)), "{shape:?}");
    }
    Ok(())
}

#[test]
fn tuples_in_local_memory_keep_their_fields() -> Result<(), Error> {
    for local @ [height, width] in [[16, 16], [3, 5], [2, 40]] {
        let shape = [4 * height, 6 * width];
        let (values, x) = matrix(1, shape);
        let y = Buffer::<f64, 2>::zeros(shape);
        run_as(["group", "compiled for its size"], |mut h| {
            let (x, y) = (h.read(&x), h.write(&y));
            h.parallel_for(
                NdRange::new(shape, local),
                (),
                group_kernel!(|g| {
                    let tile = g.each(|i @ [r, c]| (x[i], (r + c) as u8, c as f64));
                    g.each(|i| {
                        let [r, c] = i.local();
                        let (value, sum, _) = tile[[height - 1 - r, c]];
                        y[i] = value as f64 + sum as f64 * tile[[r, (c + 1) % width]].2;
                    });
                }),
            )
        })?;
        let expected = each_id(shape).map(|[r, c]| {
            let mirrored = r / height * height + height - 1 - r % height;
            let next = c / width * width + (c + 1) % width;
            f64::from(values[mirrored * shape[1] + c]) + f64::from((mirrored + c) as u8) * next as f64
        });
        assert!(contents(&y).into_iter().eq(expected), "{local:?}");
    }
    Ok(())
}

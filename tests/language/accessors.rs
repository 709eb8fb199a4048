//! Ids, and what each kind of accessor lets a kernel reach.

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, queue, random_f32, run};

#[test]
fn an_item_knows_its_place_in_a_range_with_an_offset() -> Result<(), Error> {
    let y = Buffer::<[[usize; 3]; 8], 3>::zeros([5, 8, 9]);
    run(&queue(), |mut h| {
        let y = h.write(&y);
        h.parallel_for(
            NdRange::new([1..5, 2..8, 3..8], [2, 3, 5]),
            (),
            kernel!(|i @ [p, r, c]| {
                let counts = [i.linear(), i.local_linear(), i.group_linear()];
                y[[p, r, c]] =
                    [i, i.range(), i.offset(), i.local(), i.local_range(), i.group(), i.group_range(), counts];
            }),
        )
    })?;
    for (k, actual) in contents(&y).into_iter().enumerate() {
        let id @ [p, r, c] = [k / 72, k / 9 % 8, k % 9];
        if p < 1 || r < 2 || !(3..8).contains(&c) {
            assert_eq!(actual, [[0; 3]; 8]);
            continue;
        }
        let [p, r, c] = [p - 1, r - 2, c - 3];
        let counts = [p * 30 + r * 5 + c, p % 2 * 15 + r % 3 * 5 + c, p / 2 * 2 + r / 3];
        assert_eq!(
            actual,
            [id, [4, 6, 5], [1, 2, 3], [p % 2, r % 3, c], [2, 3, 5], [p / 2, r / 3, 0], [2, 2, 1], counts]
        );
    }
    Ok(())
}

#[test]
fn a_stencil_reads_anywhere_and_leaves_the_border() -> Result<(), Error> {
    let (rows, columns) = (37, 71);
    let data = random_f32(1, rows * columns);
    let [x, y] = [(); 2].map(|()| Buffer::from_vec(data.clone()).reshape([rows, columns]).unwrap());
    run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(
            [1..rows - 1, 1..columns - 1],
            (),
            kernel!(|i @ [r, c]| {
                let above = [i[0] - 1, i[1]];
                y[i] -= x[above] + x[[r + 1, c]] * x[[r, c - 1]] + x[[y.shape()[0] - 1, x.len() / rows - 1]];
            }),
        )
    })?;
    let mut expected = data.clone();
    for k in (1..rows - 1).flat_map(|r| r * columns + 1..(r + 1) * columns - 1) {
        expected[k] -= data[k - columns] + data[k + columns] * data[k - 1] + data[data.len() - 1];
    }
    assert_eq!(contents(&y), expected);
    Ok(())
}

#[test]
fn a_view_is_a_value() -> Result<(), Error> {
    let (short, long, y) = (Buffer::from_iter(0..50_u64), Buffer::from_iter(100..200_u64), Buffer::zeros(100));
    run(&queue(), |mut h| {
        let (short, long, y) = (h.read(&short), h.read(&long), h.write(&y));
        h.parallel_for(
            100,
            (),
            kernel!(|i| {
                let mut source = if i < short.len() { short } else { long };
                y[i] = (
                    source[i],
                    source.len(),
                    {
                        source = long;
                        source[i]
                    },
                    source.is_empty(),
                );
            }),
        )
    })?;
    let expected = (0..100).map(|i| if i < 50 { (i, 50, i + 100, false) } else { (i + 100, 100, i + 100, false) });
    assert_eq!(contents(&y), Vec::from_iter(expected));
    Ok(())
}

#[test]
fn the_first_element_is_read_whatever_its_size() -> Result<(), Error> {
    let (byte, pair) = (Buffer::from_iter(1..9_u8).slice(3..)?, Buffer::from_vec(vec![(2.5_f32, true)]));
    let (wide, none) = (Buffer::from_vec(vec![[7_u64, 8, 9]; 2]), Buffer::<f64>::zeros(0));
    let attempt = |len: usize| {
        let y = Buffer::zeros(len);
        let ran = run(&queue(), |mut h| {
            let (byte, pair, wide, none, y) = (h.read(&byte), h.read(&pair), h.read(&wide), h.read(&none), h.write(&y));
            h.parallel_for(
                len,
                (),
                kernel!(|i| y[i] = (byte[0], pair[0], wide[0][2], if i < 70 { 1.0 } else { none[0] })),
            )
        });
        ran.map(|()| contents(&y))
    };
    assert_eq!(attempt(70)?, [(4, (2.5, true), 9, 1.0); 70]);
    assert!(attempt(71).unwrap_err().to_string().ends_with("index 0 is out of bounds for length 0"));
    Ok(())
}

#[device]
fn running_total(values: &mut [f32]) {
    for k in 1..values.len() {
        values[k] += values[k - 1];
    }
}

#[test]
fn an_item_owns_its_chunk_or_its_row() -> Result<(), Error> {
    let data = random_f32(2, 1001);
    let (flat, matrix) = (Buffer::from_vec(data.clone()), Buffer::from_vec(data.clone()).reshape([77, 13])?);
    run(&queue(), |mut h| {
        let (chunks, rows) = (h.write(&flat).chunks(8), h.write(&matrix).rows());
        assert_eq!((chunks.len(), rows.len()), (126, 77));
        h.parallel_for(
            200,
            (),
            kernel!(|i| {
                if i < chunks.len() {
                    running_total(&mut chunks[i]);
                    chunks[i][chunks[i].len() - 1] *= 2.0;
                }
                if i < rows.len() {
                    let row = &mut rows[i];
                    running_total(row);
                    row[row.len() - 1] *= 2.0;
                }
            }),
        )
    })?;
    for (actual, len) in [(contents(&flat), 8), (contents(&matrix), 13)] {
        let mut expected = data.clone();
        for chunk in expected.chunks_mut(len) {
            (1..chunk.len()).for_each(|k| chunk[k] += chunk[k - 1]);
            chunk[chunk.len() - 1] *= 2.0;
        }
        assert_eq!(actual, expected);
    }
    Ok(())
}

#[test]
fn a_scatter_transposes() -> Result<(), Error> {
    let (x, y) = (Buffer::from_iter(1..=35_u8).reshape([5, 7])?, Buffer::<u8, 2>::zeros([7, 5]));
    run(&queue(), |mut h| {
        // SAFETY: transposing gives each item another element.
        let (x, y) = (h.read(&x), unsafe { h.scatter(&y) });
        h.parallel_for([5, 7], (), kernel!(|[r, c]| y[[c, r]] += x[[r, c]]))
    })?;
    assert_eq!(contents(&y), Vec::from_iter((0..35).map(|k| k % 5 * 7 + k / 5 + 1)));
    Ok(())
}

#[test]
fn a_single_task_sorts_in_place() -> Result<(), Error> {
    let mut data = random_f32(3, 60);
    let y = Buffer::from_vec(data.clone());
    run(&queue(), |mut h| {
        let y = h.write(&y);
        h.single_task(kernel!(|| for end in 1..y.len() {
            let mut k = end;
            while k > 0 && y[k - 1] > y[k] {
                (y[k - 1], y[k]) = (y[k], y[k - 1]);
                k -= 1;
            }
        }))
    })?;
    data.sort_by(f32::total_cmp);
    assert_eq!(contents(&y), data);
    Ok(())
}

#[test]
fn a_second_name_for_a_writer_is_refused() {
    let y = Buffer::<u32>::zeros(4);
    let result = run(&queue(), |mut h| {
        let y = h.write(&y);
        let pairs = y.chunks(2);
        h.parallel_for(2, (), kernel!(|i| y[i] = pairs[i][1]))
    });
    assert_eq!(result.unwrap_err().kind(), ErrorKind::AccessConflict);
}

//! Ranges, parts of buffers, and the actions that move or set contents.

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, queue, run};
use crate::support::{Gate, add, after, assert_held, host_queue, plus, random_u32, total};

#[test]
fn an_offset_range_covers_a_stencils_interior() -> Result<(), Error> {
    let rows = 9;
    let columns = 13;
    let data = random_u32(1, rows * columns);
    let old = random_u32(2, rows * columns);
    let x = Buffer::from_vec(data.clone()).reshape([rows, columns])?;
    let kept = Buffer::from_vec(old.clone());
    let cleared = Buffer::from_vec(old.clone());
    run(&queue(), |mut h| {
        let (x, kept) = (h.read(&x), h.write(&kept.reshape([rows, columns])?));
        let cleared = h.overwrite(&cleared.reshape([rows, columns])?);
        h.parallel_for(
            [1..rows - 1, 1..columns - 1],
            (),
            kernel!(|i @ [r, c]| {
                kept[i] = x[[r - 1, c]] + x[[r + 1, c]] + x[[r, c - 1]] + x[[r, c + 1]];
                cleared[i] = kept[i];
            }),
        )
    })?;
    let is_inside = |k: usize| (1..rows - 1).contains(&(k / columns)) && (1..columns - 1).contains(&(k % columns));
    let stencil = |k: usize| is_inside(k).then(|| data[k - columns] + data[k + columns] + data[k - 1] + data[k + 1]);
    assert_eq!(contents(&kept), Vec::from_iter((0..data.len()).map(|k| stencil(k).unwrap_or(old[k]))));
    assert_eq!(contents(&cleared), Vec::from_iter((0..data.len()).map(|k| stencil(k).unwrap_or(0))));
    Ok(())
}

#[test]
fn rank_three_is_row_major_with_slices_and_work_groups() -> Result<(), Error> {
    let data = random_u32(3, 5 * 4 * 6);
    let cube = Buffer::from_vec(data.clone()).reshape([5, 4, 6])?;
    let sum = run(&queue(), |mut h| {
        let x = h.write(&cube.slice(1..3)?);
        h.parallel_for(
            NdRange::new([2, 4, 6], [1, 2, 3]),
            sum::<u32>(),
            kernel!(|i @ [p, r, c], total| {
                total.combine(x[i]);
                x[i] += (100 * p + 10 * r + c) as u32;
            }),
        )
    })?;
    assert_eq!(sum, data[24..72].iter().sum::<u32>());
    let mut expected = data;
    (0..48).for_each(|k| expected[24 + k] += (100 * (k / 24) + 10 * (k / 6 % 4) + k % 6) as u32);
    assert_eq!(contents(&cube), expected);
    Ok(())
}

#[test]
fn an_item_owns_a_chunk_or_a_row() -> Result<(), Error> {
    let data = random_u32(4, 35);
    let chunked = Buffer::from_vec(data[..18].to_vec());
    let matrix = Buffer::from_vec(data.clone()).reshape([5, 7])?;
    run(&queue(), |mut h| {
        let (chunks, rows) = (h.write(&chunked).chunks(4), h.write(&matrix).rows());
        h.parallel_for(
            5,
            (),
            kernel!(|i| {
                for k in 1..chunks[i].len() {
                    chunks[i][k] += chunks[i][k - 1];
                }
                for k in 1..rows[i].len() {
                    rows[i][k] += rows[i][k - 1];
                }
            }),
        )
    })?;
    let scans = |len: usize, step: usize| Vec::from_iter((0..len).map(|k| data[k - k % step..=k].iter().sum::<u32>()));
    assert_eq!((contents(&chunked), contents(&matrix)), (scans(18, 4), scans(35, 7)));
    Ok(())
}

#[test]
fn an_empty_range_skips_the_body_and_nothing_else() -> Result<(), Error> {
    let queue = queue();
    for range in [[0, 0], [4, 0]] {
        let gate = Gate::new();
        let start = Buffer::from_vec(vec![7_u32]);
        let reset = Buffer::from_vec(vec![7_u32]);
        let event = queue.submit_blocking(|h| {
            let sums = (sum().into_buffer(&start), sum().into_buffer(&reset).initialize_to_identity(), sum::<u32>());
            after(h, &gate.event).parallel_for(
                range,
                sums,
                kernel!(|_i, start, reset, value| {
                    start.combine(1_u32);
                    reset.combine(1_u32);
                    value.combine(1);
                }),
            )
        })?;
        assert_held(&event);
        gate.open();
        assert_eq!((event.wait()?.2, contents(&start), contents(&reset)), (0, vec![7], vec![0]));
    }
    Ok(())
}

#[test]
fn empty_buffers_and_slices_work_everywhere() -> Result<(), Error> {
    let queue = queue();
    let whole = Buffer::from_vec(vec![5_u32, 6]);
    for empty in [Buffer::from_vec(Vec::new()), Buffer::zeros(0), whole.slice(1..1)?, whole.slice(2..)?] {
        run(&queue, |h| h.fill(&empty, 1))?;
        run(&queue, |h| h.copy(&Buffer::<u32>::zeros(0), &empty))?;
        assert_eq!(run(&queue, |h| total(h, &empty))?, 0);
        assert_eq!(empty.modify(|elements| elements.len()).wait()?, 0);
        assert_eq!((contents(&empty), empty.into_vec().wait()?), (vec![], vec![]));
    }
    assert_eq!(contents(&whole), [5, 6]);
    Ok(())
}

#[tokio::test]
async fn the_queues_shortcuts_copy_fill_and_reduce() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(5, 24);
    let x = Buffer::from_vec(data.clone());
    let y = Buffer::<u32, 2>::zeros([4, 6]);
    queue.copy(&x, &y).await?;
    queue.fill(&y.slice(1..2)?, 9).await?;
    queue.copy(&x.slice(..5)?, &x.slice(19..)?).await?;
    assert_eq!(*y.read().await?, [&data[..6], &[9; 6], &data[12..]].concat());
    assert_eq!(x.into_vec().await?, [&data[..19], &data[..5]].concat());
    let sum = queue.parallel_for(1000, sum::<usize>(), kernel!(|i, total| total.combine(i))).await?;
    assert_eq!(sum.await?, 499_500);
    Ok(())
}

#[test]
fn bad_shapes_ranges_and_overlaps_are_refused() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(6, 10);
    let x = Buffer::from_vec(data.clone());
    let start = 7;
    let end = 3;
    for refused in [x.slice(start..end), x.slice(..11), x.slice(..=usize::MAX), x.reshape(9)] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
    let copy = |from, to| queue.submit_blocking(|h| h.copy(&x.slice(from)?, &x.slice(to)?)).unwrap_err().kind();
    assert_eq!(copy(0..2, 5..8), ErrorKind::InvalidArgument);
    assert_eq!(copy(0..6, 4..10), ErrorKind::AccessConflict);
    assert_eq!(contents(&x), data);
    Ok(())
}

#[test]
fn overwrite_shows_none_of_the_old_contents() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(7, 30);
    let x = Buffer::from_vec(data.clone());
    run(&queue, |h| add(h, &x, 1))?;
    for (part, items) in [(0..10, 10), (10..20, 4)] {
        run(&queue, |mut h| {
            let x = h.overwrite(&x.slice(part)?);
            h.parallel_for(items, (), kernel!(|i| x[i] += 3))
        })?;
    }
    run(&queue, |mut h| {
        h.overwrite(&x.slice(20..25)?);
        h.empty()
    })?;
    assert_eq!(contents(&x), [&[3; 14][..], &[0; 11], &plus(&data[25..], 1)].concat());
    Ok(())
}

#[test]
fn modify_takes_its_place_between_commands() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(8, 100);
    let x = Buffer::from_vec(data.clone());
    let gate = Gate::writing(&x);
    queue.submit_blocking(|h| add(h, &x, 1))?;
    let seen = x.slice(50..)?.modify(|elements| std::mem::replace(&mut elements[0], 40));
    queue.submit_blocking(|h| add(h, &x, 2))?;
    gate.open();
    let mut expected = plus(&data, 3);
    expected[50] = 42;
    assert_eq!((seen.wait()?, contents(&x)), (data[50] + 1, expected));
    Ok(())
}

#[test]
fn a_snapshot_is_ordered_when_asked_for_and_blocks_no_writer() -> Result<(), Error> {
    let data = random_u32(9, 10_000);
    for queue in [queue(), host_queue()] {
        let x = Buffer::from_vec(data.clone());
        let gate = Gate::writing(&x);
        queue.submit_blocking(|h| add(h, &x, 1))?;
        let whole = x.read();
        let part = x.slice(100..)?.read();
        queue.submit_blocking(|h| add(h, &x.slice(..5000)?, 10))?;
        gate.open();
        let first = whole.wait()?;
        let second = x.read().wait()?;
        run(&queue, |h| h.fill(&x, 7))?;
        assert_eq!(contents(&x), [7; 10_000]);
        assert_eq!((&*first, &*part.wait()?), (&*plus(&data, 1), &*plus(&data[100..], 1)));
        assert_eq!(*second, [plus(&data[..5000], 11), plus(&data[5000..], 1)].concat());
    }
    Ok(())
}

#[test]
fn into_vec_copies_only_what_is_shared() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(10, 10_000);
    let owned = data.clone();
    let address = owned.as_ptr();
    let x = Buffer::from_vec(owned);
    run(&queue, |h| add(h, &x, 1))?;
    let copy = x.clone().into_vec().wait()?;
    let moved = x.into_vec().wait()?;
    assert_eq!((&copy, &moved), (&plus(&data, 1), &plus(&data, 1)));
    assert!(copy.as_ptr() != address && moved.as_ptr() == address);

    let x = Buffer::from_vec(moved);
    let snapshot = x.read().wait()?;
    x.into_vec().wait()?.fill(0);
    assert_eq!(*snapshot, copy);
    Ok(())
}

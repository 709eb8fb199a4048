//! Buffers with long histories of pending commands on parts of them, where joins stand in for direct edges.

use std::ops::Range;

use fastrand::Rng;
use windrow::prelude::*;
use windrow::{Error, Status};

use crate::common::{contents, queue, run};
use crate::fake_accelerator::FakeAccelerator;
use crate::support::{Gate, add, after, assert_caused_by, bad_index, host_queue, labelled, random_u32, total};

const ROWS: usize = 300;

fn wrapping_sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, value| sum.wrapping_add(*value))
}

fn random_part(random: &mut Rng, longest: usize) -> Range<usize> {
    let len = random.usize(1..=longest);
    let start = random.usize(..=ROWS - len);
    start..start + len
}

/// Against a plain vector, on which `None` is what a failed command has left.
#[test]
fn every_reader_sees_exactly_the_writers_before_it() -> Result<(), Error> {
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let queues = [queue(), host_queue(), Queue::new(FakeAccelerator::new())];
        let data = random_u32(seed, ROWS);
        let x = Buffer::from_vec(data.clone());
        let mut model = Vec::from_iter(data.into_iter().map(Some));
        // Several gates, so that commands become ready in another order than that of submission.
        let mut gates = Vec::from_iter((0..8).map(|_| Gate::new()));
        let mut reads = Vec::new();
        // Phases of mostly writers, and of mostly readers.
        for step in 0..800 {
            let queue = &queues[random.usize(..if seed % 2 == 0 { 1 } else { 3 })];
            let gate = &gates[random.usize(..gates.len())].event;
            if random.usize(..10) < if step / 100 % 2 == 0 { 1 } else { 9 } {
                let part = if random.bool() { 0..ROWS } else { random_part(random, ROWS) };
                let expected = Option::<Vec<_>>::from_iter(model[part.clone()].iter().copied());
                reads.push((queue.submit_blocking(|h| total(after(h, gate), &x.slice(part)?))?, expected));
                continue;
            }
            let longest = if random.usize(..40) == 0 { ROWS } else { 3 };
            let part = random_part(random, longest);
            let (slice, cells) = (x.slice(part.clone())?, &mut model[part]);
            match random.usize(..200) {
                0 if seed % 3 == 0 => {
                    queue.submit_blocking(|h| bad_index(after(h, gate), &slice))?;
                    cells.fill(None);
                }
                0..60 => {
                    queue.submit_blocking(|h| after(h, gate).fill(&slice, step))?;
                    cells.fill(Some(step));
                }
                _ => {
                    queue.submit_blocking(|h| add(after(h, gate), &slice, step))?;
                    let is_sound = cells.iter().all(Option::is_some);
                    cells.iter_mut().for_each(|cell| *cell = cell.filter(|_| is_sound).map(|value| value + step));
                }
            }
        }
        random.shuffle(&mut gates);
        drop(gates);
        for (event, expected) in reads {
            assert_eq!(event.wait().ok(), expected.as_deref().map(wrapping_sum), "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn a_row_waits_for_no_other_though_the_whole_is_read() -> Result<(), Error> {
    let (queue, x) = (queue(), Buffer::<u32>::zeros(ROWS));
    let (gate, last_gate) = (Gate::new(), Gate::new());
    for row in 0..ROWS - 1 {
        queue.submit_blocking(|h| add(after(h, &gate.event), &x.slice(row..=row)?, 2))?;
    }
    queue.submit_blocking(|h| bad_index(after(labelled(h, "last"), &last_gate.event), &x.slice(ROWS - 1..)?))?;
    let whole = queue.submit_blocking(|h| total(h, &x))?;
    let most = queue.submit_blocking(|h| total(h, &x.slice(..ROWS - 1)?))?;
    gate.open();
    assert_eq!(most.wait()?, 2 * (ROWS as u32 - 1));
    assert_eq!(whole.status(), Status::Submitted);
    last_gate.open();
    assert_caused_by(whole.wait(), "last");
    Ok(())
}

#[test]
fn a_group_that_writes_rows_and_reads_the_whole_does_not_wait_for_itself() -> Result<(), Error> {
    let (queue, x, copy) = (queue(), Buffer::<u32>::zeros(ROWS), Buffer::<u32>::zeros(ROWS));
    let gate = Gate::new();
    for row in 0..ROWS {
        queue.submit_blocking(|h| add(after(h, &gate.event), &x.slice(row..=row)?, 1))?;
    }
    (0..100).try_for_each(|_| queue.submit_blocking(|h| total(h, &x)).map(drop))?;
    queue.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        for row in (0..ROWS).step_by(3) {
            group.fill(&x.slice(row..=row)?, 7)?;
            group.copy(&x, &copy)?;
        }
        group.finish(())
    })?;
    gate.open();
    assert_eq!(contents(&copy), [7, 1, 1].repeat(ROWS / 3));
    Ok(())
}

#[test]
fn a_failed_transfer_of_one_row_among_many_is_tried_again() -> Result<(), Error> {
    let device = FakeAccelerator::new();
    let (queue, x) = (Queue::new(&device), Buffer::<u32>::zeros(ROWS));
    let gate = Gate::new();
    for row in 0..ROWS {
        host_queue().submit_blocking(|h| add(after(h, &gate.event), &x.slice(row..=row)?, 1))?;
    }
    device.fail_next_transfer();
    let first = queue.submit_blocking(|h| total(h, &x))?;
    gate.open();
    assert!(first.wait().is_err());
    assert_eq!(run(&queue, |h| total(h, &x))?, ROWS as u32);
    Ok(())
}

#[test]
fn a_failure_reaches_a_crowd_of_dependents() -> Result<(), Error> {
    let (queue, gate) = (queue(), Gate::new());
    let root = queue.submit_blocking(|h| after(labelled(h, "root"), &gate.event).empty())?;
    let crowd = Vec::from_iter((0..20_000).map(|_| queue.submit_blocking(|h| after(h, &root).empty()).unwrap()));
    assert!(root.cancel());
    gate.open();
    queue.wait_blocking()?;
    crowd.iter().for_each(|event| assert_caused_by(event.wait(), "root"));
    Ok(())
}

#[test]
fn the_graph_still_leads_from_each_reader_to_the_next_writer() -> Result<(), Error> {
    let queue = Queue::builder(crate::common::device()).timeline().build()?;
    let (x, gate) = (Buffer::<u32>::zeros(4), Gate::new());
    (0..ROWS).try_for_each(|_| queue.submit_blocking(|h| total(after(h, &gate.event), &x)).map(drop))?;
    queue.submit_blocking(|h| add(labelled(h, "writer"), &x, 1))?;
    let dot = queue.timeline().expect("the queue keeps one").to_graphviz();
    let name = |line: &str| line.split_whitespace().next().unwrap().to_owned();
    let edges = Vec::from_iter(dot.lines().filter_map(|line| line.trim().strip_suffix(';')?.split_once(" -> ")));
    let writer = name(dot.lines().find(|line| line.contains(r#""writer""#)).unwrap());
    let mut readers = 0;
    for mut at in dot.lines().filter(|line| line.contains("label=")).map(name).filter(|name| *name != writer) {
        while at != writer {
            at = edges.iter().find(|(from, _)| *from == at).expect("a way on").1.to_owned();
        }
        readers += 1;
    }
    assert_eq!(readers, ROWS);
    Ok(())
}

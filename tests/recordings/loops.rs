use windrow::prelude::*;
use windrow::{Error, ErrorKind, MultiKernel, RecordError};

use crate::common::{contents, queue, run};
use crate::support::bad_index;
use crate::{add_stage, assert_refused, replay, total_stage};

/// Sets the flag if the first element is below a limit.
fn compare(group: &mut MultiKernel, x: &Buffer<u32>, limit: u32, flag: &Buffer<bool>) -> Result<(), RecordError> {
    let (x, flag) = (group.read(x), group.overwrite(flag));
    group.single_task(kernel!(|| flag[0] = x[0] < limit))
}

#[test]
fn a_fixed_loop_runs_each_round() -> Result<(), Error> {
    let queue = queue();
    for rounds in [1, 2, 511, 512, 513, 1000, 5003] {
        let x = Buffer::from_vec(vec![1, 10]);
        let recording = Recording::new(|group| {
            group.repeat(rounds, |group| add_stage(group, &x, 1).and_then(|()| total_stage(group, &x)))
        })?;
        assert_eq!(replay(&queue, &recording)?, 11 + 2 * rounds as u32);
        assert_eq!(replay(&queue, &recording)?, 11 + 4 * rounds as u32);
    }
    Ok(())
}

#[test]
fn a_flag_or_the_bound_ends_a_loop() -> Result<(), Error> {
    let queue = queue();
    let (x, flags) = (Buffer::<u32>::zeros(1), Buffer::<bool>::zeros(3));
    let flag = flags.slice(1..2)?;
    let recording = Recording::new(|group| {
        compare(group, &x, 100, &flag)?;
        let rounds = group
            .repeat_while(&flag, 60, |group| add_stage(group, &x, 1).and_then(|()| compare(group, &x, 100, &flag)))?;
        Ok((rounds, total_stage(group, &x)?))
    })?;
    for expected in [(60, 60), (40, 100), (0, 100)] {
        assert_eq!(replay(&queue, &recording)?, expected);
    }
    Ok(())
}

#[test]
fn loops_nest_and_an_inner_one_gives_its_total() -> Result<(), Error> {
    let queue = queue();
    for outer in [3, 700] {
        let (x, all) = (Buffer::<u32>::zeros(1), Buffer::<u32>::zeros(1));
        let recording = Recording::new(|group| {
            group.repeat(outer, |group| {
                let flag = group.scratch(1);
                group.fill(&x, 0)?;
                compare(group, &x, 4, &flag)?;
                group.repeat_while(&flag, 100, |group| {
                    group.repeat(2, |group| add_stage(group, &all, 1))?;
                    add_stage(group, &x, 1)?;
                    compare(group, &x, 4, &flag)
                })
            })
        })?;
        for replays in 1..=2 {
            assert_eq!(replay(&queue, &recording)?, 4 * outer);
            assert_eq!(contents(&all), [8 * outer as u32 * replays]);
        }
    }
    Ok(())
}

#[test]
fn a_loop_that_runs_no_round_leaves_its_buffers_as_they_were() -> Result<(), Error> {
    let queue = queue();
    let (x, untouched, flag) = (Buffer::from_vec(vec![3_u32, 4]), Buffer::<u32>::zeros(1000), Buffer::zeros(1));
    let snapshot = x.read().wait()?;
    let overwrite = |group: &mut MultiKernel| group.fill(&x, 9).and_then(|()| group.fill(&untouched, 9));
    let recording = Recording::new(|group| {
        group.repeat(0, overwrite)?;
        group.repeat_while(&flag, 5, overwrite)
    })?;
    assert_eq!(replay(&queue, &recording)?, 0);
    assert_eq!((contents(&x), contents(&untouched)), (snapshot.to_vec(), vec![0; 1000]));
    Ok(())
}

#[test]
fn what_is_made_in_a_loop_starts_each_round_from_zeros() -> Result<(), Error> {
    let queue = queue();
    let (x, seen, flag) = (Buffer::<u32>::zeros(5), Buffer::<u32>::zeros(1), Buffer::from_vec(vec![true]));
    let rounds = run(&queue, |h| {
        let mut group = h.multi_kernel();
        let rounds = group.repeat_while(&flag, 3, |group| {
            let own = group.scratch(5);
            add_stage(group, &own, 2)?;
            let (own, x) = (group.read(&own), group.overwrite(&x));
            let target = sum::<u32>().into_buffer(&seen);
            group.parallel_for(
                5,
                target,
                kernel!(|i, total| {
                    x[i] += own[i];
                    total += x[i];
                }),
            )
        })?;
        group.finish(rounds)
    })?;
    assert_eq!((rounds, contents(&x), contents(&seen)), (3, vec![2; 5], vec![30]));
    Ok(())
}

#[test]
fn a_loop_inherits_the_failure_of_its_flag_and_of_what_it_may_not_overwrite() -> Result<(), Error> {
    let queue = queue();
    let (x, flag) = (Buffer::<u32>::zeros(4), Buffer::<bool>::zeros(1));
    let certain = Recording::new(|group| group.repeat(2, |group| group.fill(&x, 1)))?;
    let uncertain = Recording::new(|group| group.repeat_while(&flag, 2, |group| group.fill(&x, 1)))?;
    run(&queue, |h| bad_index(h, &x)).unwrap_err();
    assert_refused(replay(&queue, &uncertain), ErrorKind::Fault, "index 6");
    replay(&queue, &certain)?;
    assert_eq!(replay(&queue, &uncertain)?, 0);

    queue.submit_blocking(|mut h| {
        let flag = h.write(&flag);
        h.parallel_for(2, (), kernel!(|i| flag[i] = true))
    })?;
    assert_refused(replay(&queue, &uncertain), ErrorKind::Fault, "index 1");
    Ok(())
}

#[test]
fn what_a_loop_cannot_do_is_refused_by_name() {
    let (x, flag) = (Buffer::<u32>::zeros(4), Buffer::<bool>::zeros(1));
    let invalid = ErrorKind::InvalidArgument;
    let two_flags = Recording::new(|group| group.repeat_while(&Buffer::zeros(2), 5, |group| add_stage(group, &x, 1)));
    assert_refused(two_flags, invalid, "one element, not 2");
    assert_refused(Recording::new(|group| group.repeat(5, |_| Ok(()))), invalid, "adds no stage");
    assert_refused(
        Recording::new(|group| group.repeat(0, |group| total_stage(group, &x))),
        invalid,
        "may run no round",
    );
    let of_nothing = Recording::new(|group| group.repeat(usize::MAX, |group| group.top_k(&x, &Buffer::zeros(0))));
    assert_refused(of_nothing, invalid, "adds no stage");
    let smuggled = Recording::new(|group| {
        let mut inner = None;
        group.repeat_while(&flag, 5, |group| total_stage(group, &x).map(|total| inner = Some(total)))?;
        Ok(inner.unwrap())
    });
    assert_refused(smuggled, invalid, "may run no round");
    let ambiguous = Recording::new(|group| {
        let early = group.overwrite(&x);
        group.repeat(2, |group| group.parallel_for(4, (), kernel!(|i| early[i] += 1)))
    });
    assert_refused(ambiguous, invalid, "`early` was made with `overwrite` before the loop");
    let ignored = Recording::new(|group| {
        group.repeat(2, |group| add_stage(group, &x, 1).and_then(|()| group.copy(&x, &Buffer::zeros(3)))).unwrap_err();
        Ok(())
    });
    assert_refused(ignored, invalid, "the group is incomplete");

    fn nest(group: &mut MultiKernel, depth: usize, x: &Buffer<u32>) -> Result<(), RecordError> {
        if depth == 0 { add_stage(group, x, 1) } else { group.repeat(2, |group| nest(group, depth - 1, x)) }
    }
    assert_refused(Recording::new(|group| nest(group, 9, &x)), ErrorKind::LimitExceeded, "more than 8 deep");
    replay(&queue(), &Recording::new(|group| nest(group, 8, &x)).unwrap()).unwrap();
    assert_eq!(contents(&x), [256; 4]);
}

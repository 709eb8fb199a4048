//! Groups of several stages.

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Fault};

use crate::common::{contents, queue, run};
use crate::support::{Gate, after, assert_caused_by, assert_held, bad_index, labelled, random_u32};

#[test]
fn stages_run_in_order_and_read_earlier_reductions() -> Result<(), Error> {
    // Long enough for several host threads to share each stage.
    let data = random_u32(1, 70_001);
    let x = Buffer::from_vec(data.clone());
    let y = Buffer::<u32>::zeros(data.len() + 3);
    let (least, spread) = run(&queue(), |h| {
        let mut group = h.multi_kernel();
        let peak = group.scratch::<u32, 1>(1);
        let gaps = group.scratch::<u32, 1>(x.len());
        let input = group.read(&x);
        let least = group.parallel_for(
            x.len(),
            (max::<u32>().into_buffer(&peak), min::<u32>()),
            kernel!(|i, peak, least| {
                peak.combine(input[i]);
                least.combine(input[i]);
            }),
        )?;
        let (top, gap) = (group.read(&peak), group.overwrite(&gaps));
        let spread = group.parallel_for(
            x.len(),
            max::<u32>(),
            kernel!(|i, spread| {
                gap[i] = top[0] - input[i];
                spread.combine(gap[i]);
            }),
        )?;
        group.fill(&y, 5)?;
        group.copy(&gaps, &y.slice(3..)?)?;
        let output = group.write(&y);
        group.single_task(kernel!(|| output[1] += top[0]))?;
        group.finish((least, spread))
    })?;
    let low = *data.iter().min().unwrap();
    let high = *data.iter().max().unwrap();
    assert_eq!((least.1, spread), (low, high - low));
    assert_eq!(contents(&y), Vec::from_iter([5, 5 + high, 5].into_iter().chain(data.iter().map(|x| high - x))));
    Ok(())
}

#[test]
fn a_stage_sees_old_contents_only_before_they_are_overwritten() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(2, 50);
    let x = Buffer::from_vec(data.clone());
    let before = Buffer::<u32>::zeros(50);
    let later = Buffer::<u32>::zeros(50);
    let overwrite = |save: bool| {
        run(&queue, |h| {
            let mut group = h.multi_kernel();
            if save {
                group.copy(&x, &before)?;
            }
            group.fill(&x, 9)?;
            group.copy(&x, &later)?;
            group.finish(())
        })
    };
    overwrite(true)?;
    assert_eq!((contents(&before), contents(&later)), (data, vec![9; 50]));

    run(&queue, |h| bad_index(labelled(h, "root"), &x)).unwrap_err();
    assert_caused_by(overwrite(true), "root");
    overwrite(false)?;
    assert_eq!(contents(&later), [9; 50]);
    Ok(())
}

#[test]
fn the_first_stage_to_fail_fails_the_group() {
    let x = Buffer::from_vec(random_u32(3, 4));
    let y = Buffer::<u32>::zeros(4);
    let outcome = run(&queue(), |h| {
        let mut group = labelled(h, "stages").multi_kernel();
        group.fill(&y, 1)?;
        let x = group.write(&x);
        for index in [3, 8, 9] {
            group.single_task(kernel!(|| x[index] = 1))?;
        }
        group.finish(())
    });
    assert!(matches!(outcome.unwrap_err().fault(), Some(Fault::Index { index: 8, len: 4, .. })));
    assert_caused_by(y.read().wait(), "stages");
}

#[test]
fn a_refused_stage_leaves_the_group_as_it_was() -> Result<(), Error> {
    let data = random_u32(4, 8);
    let x = Buffer::from_vec(data.clone());
    let y = Buffer::<u32>::zeros(8);
    run(&queue(), |h| {
        let mut group = h.multi_kernel();
        assert_eq!(Error::from(group.copy(&x, &x).unwrap_err()).kind(), ErrorKind::AccessConflict);
        group.copy(&x, &y)?;
        group.finish(())
    })?;
    assert_eq!((&contents(&x), &contents(&y)), (&data, &data));
    Ok(())
}

#[test]
fn a_group_without_stages_waits_and_takes_no_foreign_result() -> Result<(), Error> {
    let queue = queue();
    let gate = Gate::new();
    let mut foreign = None;
    let event = queue.submit_blocking(|h| after(h, &gate.event).multi_kernel().finish(()))?;
    assert_held(&event);
    gate.open();
    event.wait()?;

    run(&queue, |h| {
        let mut group = h.multi_kernel();
        foreign = Some(group.parallel_for(3, sum::<usize>(), kernel!(|i, total| total.combine(i)))?);
        group.finish(())
    })?;
    let refused = queue.submit_blocking(|h| h.multi_kernel().finish(foreign.unwrap()));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    Ok(())
}

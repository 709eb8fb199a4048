//! Only what is stale is moved.

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Status};

use crate::common::{contents, queue, run};
use crate::fake_accelerator::FakeAccelerator;
use crate::support::{
    Gate, add, assert_caused_by, bad_index, eventually, host_queue, labelled, plus, random_u32, total,
};
use crate::unobserved::with_handler;

fn set_up() -> (FakeAccelerator, Queue, Vec<u32>, Buffer<u32>) {
    let device = FakeAccelerator::new();
    let data = random_u32(1, 100);
    (device.clone(), Queue::new(device), data.clone(), Buffer::from_vec(data))
}

#[test]
fn contents_move_once_in_each_direction() -> Result<(), Error> {
    let (device, queue, data, x) = set_up();
    let gate = Gate::writing(&x);
    let readers = [&queue, &Queue::new(&device)].map(|queue| queue.submit_blocking(|h| total(h, &x)).unwrap());
    gate.open();
    assert_eq!(Event::join(readers).wait()?, [data.iter().sum::<u32>(); 2]);
    assert_eq!((contents(&x), device.moved()), (data.clone(), (400, 0)));

    run(&queue, |h| add(h, &x, 1))?;
    run(&queue, |h| add(h, &x, 2))?;
    assert_eq!(device.moved(), (0, 0));
    assert_eq!(contents(&x), plus(&data, 3));
    assert_eq!(run(&host_queue(), |h| total(h, &x))?, run(&queue, |h| total(h, &x))?);
    assert_eq!(device.moved(), (0, 400));
    Ok(())
}

#[test]
fn only_the_stale_part_moves() -> Result<(), Error> {
    let (device, queue, mut data, x) = set_up();
    run(&queue, |h| add(h, &x.slice(10..30)?, 1))?;
    data[10..30].iter_mut().for_each(|value| *value += 1);
    assert_eq!(device.moved(), (80, 0));
    x.slice(25..40)?.modify(|elements| elements.reverse()).wait()?;
    data[25..40].reverse();
    assert_eq!(device.moved(), (0, 20));
    assert_eq!((run(&queue, |h| total(h, &x))?, device.moved()), (data.iter().sum::<u32>(), (340, 0)));
    assert_eq!((contents(&x), device.moved()), (data, (0, 60)));
    Ok(())
}

#[test]
fn zeros_dead_contents_and_reduced_values_do_not_move() -> Result<(), Error> {
    let (device, queue, _, x) = set_up();
    let zeros = Buffer::<u32>::zeros(100);
    let target = Buffer::from_vec(vec![9_u32]);
    run(&queue, |h| add(h, &zeros, 2))?;
    run(&queue, |h| h.copy(&zeros, &x))?;
    run(&queue, |mut h| {
        let x = h.read(&x);
        let sum = sum().into_buffer(&target).initialize_to_identity();
        h.parallel_for(100, sum, kernel!(|i, total| total.combine(x[i])))
    })?;
    assert_eq!(run(&queue, |h| total(h, &target))?, 200);
    run(&host_queue(), |h| h.fill(&x, 1))?;
    assert_eq!((contents(&x), device.moved()), (vec![1; 100], (0, 0)));
    Ok(())
}

#[test]
fn contents_pass_between_accelerators_through_the_host() -> Result<(), Error> {
    let (first, on_first, data, x) = set_up();
    let (second, on_second, ..) = set_up();
    on_first.submit_blocking(|h| add(h, &x, 1))?;
    assert_eq!(run(&on_second, |h| total(h, &x))?, plus(&data, 1).iter().sum::<u32>());
    assert_eq!((contents(&x), first.moved(), second.moved()), (plus(&data, 1), (400, 400), (400, 0)));
    on_second.submit_blocking(|h| add(h, &x, 2))?;
    queue().submit_blocking(|h| add(h, &x, 4))?;
    on_first.submit_blocking(|h| add(h, &x, 8))?;
    assert_eq!((contents(&x), first.moved(), second.moved()), (plus(&data, 15), (400, 400), (0, 400)));
    Ok(())
}

#[test]
fn a_download_leaves_snapshots_alone() -> Result<(), Error> {
    let (_, queue, data, x) = set_up();
    let old = x.read().wait()?;
    run(&queue, |h| add(h, &x.slice(50..)?, 1))?;
    let newer = x.read().wait()?;
    run(&queue, |h| h.fill(&x, 3))?;
    assert_eq!(contents(&x), [3; 100]);
    assert_eq!((&*old, &*newer), (&*data, &*[&data[..50], &plus(&data[50..], 1)].concat()));
    Ok(())
}

#[test]
fn a_failed_transfer_fails_its_user_and_is_tried_again() -> Result<(), Error> {
    let (device, queue, data, x) = set_up();
    let (_, on_second, ..) = set_up();
    device.fail_next_transfer();
    assert_caused_by(run(&queue, |h| total(labelled(h, "needs an upload"), &x)), "needs an upload");
    run(&queue, |h| add(h, &x, 1))?;
    device.fail_next_transfer();
    assert_eq!(x.read().wait().unwrap_err().kind(), ErrorKind::Device);
    device.fail_next_transfer();
    assert_caused_by(run(&on_second, |h| total(labelled(h, "needs both"), &x)), "needs both");
    assert_eq!(run(&on_second, |h| total(h, &x))?, plus(&data, 1).iter().sum::<u32>());
    assert_eq!((contents(&x), device.moved()), (plus(&data, 1), (400, 400)));
    Ok(())
}

#[test]
fn a_failed_transfer_reaches_the_error_handler() -> Result<(), Error> {
    let (device, _, _, x) = set_up();
    let (queue, reports) = with_handler(Queue::builder(&device));
    device.fail_next_transfer();
    let event = queue.submit_blocking(|h| add(labelled(h, "writer"), &x, 1))?;
    eventually(|| event.status() == Status::Failed);
    drop(event);
    assert_eq!(reports.try_recv().unwrap().label(), Some("writer"));
    assert_caused_by(x.read().wait(), "writer");
    Ok(())
}

#[test]
fn the_output_of_a_failed_command_does_not_move() {
    let (device, queue, _, x) = set_up();
    queue.submit_blocking(|h| bad_index(labelled(h, "root"), &x)).unwrap();
    assert_caused_by(x.read().wait(), "root");
    assert_eq!(device.moved(), (400, 0));
}

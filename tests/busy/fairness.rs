//! One queue's work does not hold up another's. Nothing is timed: what is in the way never ends by itself.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Status};

use crate::common::{contents, device, is_accelerator, random_f32, run, tree};
use crate::support::{add, eventually, plus, random_u32, total};
use crate::{alone, endless};

/// A pool of its own stands for the host, so that other tests are not in the way.
fn own_device(threads: usize) -> Device {
    if is_accelerator() { device() } else { Device::host_with_threads(threads).unwrap() }
}

#[test]
fn small_commands_pass_another_queues_backlog() -> Result<(), Error> {
    let _alone = alone();
    for threads in [1, 3] {
        let device = own_device(threads);
        let (busy, other) = (Queue::new(&device), Queue::new(&device));
        let data = random_u32(1, 1000);
        let small_job = || {
            let x = Buffer::from_vec(data.clone());
            other.submit_blocking(|h| add(h, &x, 3))?;
            assert_eq!(run(&other, |h| total(h, &x))?, plus(&data, 3).iter().sum::<u32>());
            assert_eq!(contents(&x), plus(&data, 3));
            Ok::<_, Error>(())
        };
        // Loading a kernel waits for those that are running.
        small_job()?;
        busy.precompile(endless)?.wait()?;

        let backlog = Vec::from_iter((0..600).map(|_| busy.submit_blocking(endless).unwrap()));
        eventually(|| backlog[0].status() == Status::Running);
        (0..20).try_for_each(|_| small_job())?;
        assert!(backlog.iter().all(|event| matches!(event.status(), Status::Running | Status::Submitted)));
        backlog.iter().rev().for_each(Event::stop);
        assert!(backlog.iter().all(|event| event.wait().unwrap_err().kind() == ErrorKind::Cancelled));
    }
    Ok(())
}

#[test]
fn a_small_command_passes_work_items_that_hold_every_thread() -> Result<(), Error> {
    let _alone = alone();
    let pool = Device::host_with_threads(2)?;
    let (held, entered) = (Arc::new(Barrier::new(3)), Arc::new(AtomicUsize::new(0)));
    let (inside, count) = (held.clone(), entered.clone());
    let stuck = Queue::new(&pool).submit_blocking(|h| {
        h.parallel_for(
            2,
            (),
            host_kernel!([], |_i| {
                count.fetch_add(1, SeqCst);
                inside.wait();
            }),
        )
    })?;
    eventually(|| entered.load(SeqCst) == 2);
    let data = random_u32(2, 100_000);
    let x = Buffer::from_vec(data.clone());
    let sum = data.iter().fold(0_u32, |sum, value| sum.wrapping_add(*value));
    (0..3).for_each(|_| assert_eq!(run(&Queue::new(&pool), |h| total(h, &x)).unwrap(), sum));
    held.wait();
    stuck.wait()
}

#[test]
fn kernels_that_take_turns_keep_their_bits() -> Result<(), Error> {
    let _alone = alone();
    let pool = Device::host_with_threads(2)?;
    let [rows, columns] = [150, 700];
    let data = random_f32(3, rows * columns);
    let x = Buffer::from_vec(data.clone()).reshape([rows, columns])?;
    let jobs = Vec::from_iter((0..4).map(|_| {
        let lines = Buffer::<f32>::zeros(columns);
        let event = Queue::new(&pool).submit_blocking(|mut h| {
            let x = h.read(&x);
            let reductions = (sum::<f32>().deterministic(), sum::<f32>().along(0, &lines));
            h.parallel_for(
                x.shape(),
                reductions,
                // The loop makes its cost unknown, so that pieces are cut too.
                kernel!(|i, whole, line| {
                    for _ in 0..2 {
                        whole.combine(x[i]);
                    }
                    line.combine(x[i]);
                }),
            )
        });
        (event.unwrap(), lines)
    }));
    let sum_of = |leaves: Vec<f32>| tree(&Vec::from_iter(leaves.into_iter().map(Some)), &|a, b| a + b).unwrap();
    let whole = sum_of(data.iter().map(|x| x + x).collect());
    let lines = Vec::from_iter((0..columns).map(|k| sum_of(data[k..].iter().step_by(columns).copied().collect())));
    for (event, found) in jobs {
        assert_eq!(event.wait()?.0, whole);
        assert_eq!(contents(&found), lines);
    }
    Ok(())
}

#[test]
fn a_long_chain_and_a_long_group_give_way() -> Result<(), Error> {
    let _alone = alone();
    let pool = Device::host_with_threads(1)?;
    let (busy, other) = (Queue::new(&pool), Queue::new(&pool));
    let is_served = Arc::new(AtomicBool::new(false));
    let dawdle = || {
        let is_served = is_served.clone();
        move || (!is_served.load(SeqCst)).then(|| std::thread::sleep(std::time::Duration::from_micros(100)))
    };
    let mut last = busy.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        for _ in 0..5000 {
            let dawdle = dawdle();
            group.parallel_for(1, (), host_kernel!([], |_i| _ = dawdle()))?;
        }
        group.finish(())
    })?;
    for _ in 0..5000 {
        let dawdle = dawdle();
        last = busy.submit_blocking(|mut h| {
            h.depends_on(&last);
            h.parallel_for(1, (), host_kernel!([], |_i| _ = dawdle()))
        })?;
    }
    assert_eq!(run(&other, |h| total(h, &Buffer::from_vec(vec![2, 3])))?, 5);
    assert_eq!(last.status(), Status::Submitted);
    is_served.store(true, SeqCst);
    last.wait()
}

//! Host tasks and host-only kernels.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use tokio::runtime;
use windrow::prelude::*;
use windrow::{Error, ErrorKind, Status};

use crate::common::{contents, is_accelerator, queue, run};
use crate::fake_accelerator::FakeAccelerator;
use crate::support::{Gate, Recorded, add, after, eventually, host_queue, plus, random_u32, total};

#[test]
fn a_host_task_gets_slices_between_kernels() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(1, 30);
    let x = Buffer::from_vec(data.clone());
    queue.submit_blocking(|h| add(h, &x, 1))?;
    let task = queue.submit_blocking(|mut h| {
        let parts = (h.read(&x.slice(..10)?), h.write(&x.slice(10..20)?), h.overwrite(&x.slice(20..)?));
        h.host_task(parts, |(read, kept, cleared)| {
            kept.reverse();
            cleared[0] += read[9];
            Ok(format!("{read:?}"))
        })
    })?;
    queue.submit_blocking(|h| add(h, &x, 2))?;
    assert_eq!(task.wait()?, format!("{:?}", plus(&data[..10], 1)));
    let mut expected = plus(&data, 3);
    expected[10..20].reverse();
    expected[20..].fill(2);
    expected[20] = data[9] + 3;
    assert_eq!(contents(&x), expected);
    Ok(())
}

#[test]
fn a_host_task_cannot_alias_or_borrow_accessors() {
    let queue = queue();
    let x = Buffer::<u32>::zeros(4);
    let mut foreign = None;
    let twice = queue.submit_blocking(|mut h| {
        let x = *foreign.insert(h.write(&x));
        h.host_task((x, x), |_| Ok(()))
    });
    let beside = queue.submit_blocking(|mut h| {
        let parts = (h.read(&x.slice(..3)?), h.write(&x.slice(2..)?));
        h.async_host_task(parts, |_| Box::pin(async { Ok(()) }))
    });
    let borrowed = queue.submit_blocking(|h| h.host_task(foreign.unwrap(), |_| Ok(())));
    assert_eq!([twice, beside, borrowed].map(|refused| refused.unwrap_err().kind()), [ErrorKind::AccessConflict; 3]);
}

#[test]
fn blocked_host_tasks_take_no_compute_worker() -> Result<(), Error> {
    for queue in [queue(), Queue::new(Device::host_with_threads(1)?)] {
        let meeting = Arc::new(Barrier::new(9));
        let meet = |meeting: Arc<Barrier>| {
            queue.submit_blocking(|h| h.host_task((), move |()| Ok(meeting.wait().is_leader()))).unwrap()
        };
        let tasks = Vec::from_iter((0..8).map(|_| meet(meeting.clone())));
        eventually(|| tasks.iter().all(|task| task.status() == Status::Running));
        let kernel = queue.submit_blocking(|h| total(h, &Buffer::from_vec(vec![1, 2])))?;
        // Not `wait`, which would lend this thread.
        eventually(|| kernel.status() == Status::Complete);
        meeting.wait();
        queue.wait_blocking()?;
        assert_eq!(kernel.wait()?, 3);
    }
    Ok(())
}

#[test]
fn a_host_task_may_submit_and_wait() -> Result<(), Error> {
    let queue = queue();
    let inner = queue.clone();
    let nested = move |()| Ok(run(&inner, |h| total(h, &Buffer::from_vec(vec![4, 5])))?);
    assert_eq!(run(&queue, |h| h.host_task((), nested))?, 9);
    Ok(())
}

#[tokio::test]
async fn an_async_host_task_awaits_on_tokio_with_its_slices() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(2, 20);
    let x = Buffer::from_vec(data.clone());
    let y = Buffer::from_vec(data.clone());
    queue.submit_blocking(|h| add(h, &x, 1))?;
    let task = queue.submit(async |mut h| {
        let accessors = (h.read(&x), h.overwrite(&y));
        h.async_host_task(accessors, |lent| {
            Box::pin(async move {
                let (x, y) = lent.slices();
                tokio::time::sleep(Duration::from_millis(2)).await;
                y[..10].copy_from_slice(&x[10..]);
                Ok(std::thread::current().id())
            })
        })
    });
    let task = task.await?;
    let sum = queue.submit_blocking(|h| total(h, &y))?;
    assert_eq!((sum.await?, task.await?), (plus(&data[10..], 1).iter().sum::<u32>(), std::thread::current().id()));
    Ok(())
}

fn never_ends(mut h: windrow::Handler, buffer: &Buffer<u32>) -> Recorded {
    let x = h.write(buffer);
    h.async_host_task(x, |_| Box::pin(std::future::pending()))
}

#[test]
fn a_runtime_that_shuts_down_fails_its_tasks() -> Result<(), Error> {
    for mut builder in [runtime::Builder::new_current_thread(), runtime::Builder::new_multi_thread()] {
        let runtime = builder.worker_threads(1).build().unwrap();
        let queue = queue();
        let gate = Gate::new();
        let x = Buffer::<u32>::zeros(2);
        let y = Buffer::<u32>::zeros(2);
        let running = runtime.block_on(queue.submit(async |h| never_ends(h, &x)))?;
        let not_started = runtime.block_on(queue.submit(async |h| never_ends(after(h, &gate.event), &y)))?;
        let dependent = queue.submit_blocking(|h| add(h, &x, 1))?;
        eventually(|| running.status() == Status::Running);
        drop(runtime);
        gate.open();
        for event in [running, not_started, dependent] {
            assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::ShutDown);
        }
    }
    Ok(())
}

#[test]
fn a_host_kernel_calls_any_rust_and_an_accelerator_refuses_it() -> Result<(), Error> {
    let data = random_u32(3, 5000);
    let x = Buffer::from_vec(data.clone());
    let digits = Buffer::<u32>::zeros(data.len());
    let count_digits = |mut h: windrow::Handler| {
        let (x, digits) = (h.read(&x), h.overwrite(&digits));
        h.parallel_for(
            data.len(),
            max::<u32>(),
            host_kernel!([x, digits], |i, longest| {
                *digits = x[i].to_string().len() as u32;
                longest.combine(*digits);
            }),
        )
    };
    let gpu = is_accelerator().then(queue);
    for accelerated in gpu.into_iter().chain([Queue::new(FakeAccelerator::new())]) {
        let refusal = accelerated.submit_blocking(count_digits).unwrap_err();
        assert!(refusal.kind() == ErrorKind::Unsupported && refusal.to_string().contains("host queue"), "{refusal}");
    }
    queue().submit_blocking(|h| add(h, &x, 9))?;
    assert_eq!(run(&host_queue(), count_digits)?, 7);
    assert_eq!(contents(&digits), Vec::from_iter(data.iter().map(|x| (x + 9).ilog10() + 1)));
    Ok(())
}

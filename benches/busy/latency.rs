//! How long small commands and single calls take beside large work, and what sharing a device costs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::executor::block_on;
use windrow::prelude::*;
use windrow::{CommandGroup, Handler, RecordError};

use crate::{Result, quantile};

type Recorded<T> = std::result::Result<CommandGroup<T>, RecordError>;

fn churn(h: Handler, items: usize, rounds: u32) -> Recorded<u32> {
    h.parallel_for(
        items,
        bit_xor::<u32>(),
        kernel!(|i, all| {
            let mut state = i as u32;
            for _ in 0..rounds {
                state = (state ^ (state >> 13)) * 1_664_525 + 1;
            }
            all.combine(state);
        }),
    )
}

fn timed<T>(run: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = run();
    (start.elapsed(), result)
}

/// Times small jobs of another queue, with an upload and a result each, while `commands` large ones are pending.
fn beside(device: &Device, name: &str, commands: usize, items: usize, rounds: u32) -> Result {
    let (busy, other) = (Queue::new(device), Queue::new(device));
    let small_job = || -> Result {
        let x = Buffer::from_vec(vec![1_u32; 1000]);
        let total = other.submit_blocking(|mut h| {
            let x = h.read(&x);
            h.parallel_for(x.len(), sum::<u32>(), kernel!(|i, total| total.combine(x[i])))
        });
        if block_on(total?)? == 1000 { Ok(()) } else { Err("a wrong sum".into()) }
    };
    small_job()?;
    let backlog = (0..commands).map(|_| busy.submit_blocking(|h| churn(h, items, rounds)));
    let backlog = backlog.collect::<std::result::Result<Vec<_>, _>>()?;
    let mut times = Vec::new();
    for _ in 0..200 {
        sleep(Duration::from_millis(2));
        let (spent, outcome) = timed(small_job);
        times.push(outcome.map(|()| spent)?);
    }
    if backlog.last().is_some_and(|last| last.status() == windrow::Status::Complete) {
        return Err(format!("{name}: the large work ended too soon").into());
    }
    backlog.iter().rev().for_each(Event::stop);
    let (stopping, stopped) = timed(|| busy.wait_blocking());
    let [median, slow] = [0.5, 0.99].map(|share| quantile(&mut times, share));
    println!("{name:<42} {median:>10.1?} {slow:>10.1?} {stopping:>10.1?}");
    Ok(stopped?)
}

/// The time of the same kernels on one queue, over that with a queue for each.
fn throughput_when_shared(device: &Device, items: usize) -> Result<f64> {
    let run = |queues: &[Queue]| -> Result<Duration> {
        let submit = |k: usize| queues[k % queues.len()].submit_blocking(|h| churn(h, items, 1000));
        let start = Instant::now();
        Event::join((0..8).map(submit).collect::<std::result::Result<Vec<_>, _>>()?).wait()?;
        Ok(start.elapsed())
    };
    let queues = [(); 8].map(|()| Queue::new(device));
    let mut ratios =
        (0..5).map(|_| Ok(run(&queues[..1])?.div_duration_f64(run(&queues)?))).collect::<Result<Vec<_>>>()?;
    ratios.sort_by(f64::total_cmp);
    Ok(ratios[2])
}

fn read_during_copy_on_write() -> Result<Duration> {
    let x = Buffer::from_vec(vec![1_u8; 1 << 30]);
    let _snapshot = x.read().wait()?;
    let write = x.slice(..16)?.modify(|x| x[0] = 2);
    sleep(Duration::from_millis(20));
    let part = x.slice(16..32)?;
    let (spent, read) = timed(|| part.read().now_or_never());
    write.wait()?;
    read.ok_or("the read was not done at once")?.map(|_| spent).map_err(Into::into)
}

/// Gives the times of the call that fails the root, and of the first poll of the queue's `wait`.
fn failure_with_a_crowd(device: &Device) -> Result<[Duration; 2]> {
    let queue = Queue::new(device);
    let (_closed, gate) = oneshot::channel::<()>();
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let _inside = runtime.enter();
    let root = Event::from_future(gate);
    for _ in 0..300_000 {
        queue.submit_blocking(|mut h| {
            h.depends_on(&root);
            h.empty()
        })?;
    }
    let (waiting, _) = timed(|| queue.wait().now_or_never());
    root.stop();
    // The root fails on this thread, the runtime's only one.
    let (failing, _) = timed(|| runtime.block_on(root));
    queue.wait_blocking()?;
    Ok([failing, waiting])
}

pub fn report(device: &Device) -> Result {
    Queue::new(device).precompile(|h| churn(h, 0, 0))?.wait()?;
    let is_gpu = device.kind() != windrow::DeviceKind::Host;
    // About a millisecond's worth.
    let items = if is_gpu { 1 << 23 } else { 1 << 11 };
    println!("\n{:<42} {:>10} {:>10} {:>10}", "a small job", "median", "99%", "stopping");
    beside(device, "alone", 0, 0, 0)?;
    beside(device, "beside one endless kernel", 1, 1 << 40, 1000)?;
    beside(device, "beside a backlog of 20,000 kernels", 20_000, items, 1000)?;
    if !is_gpu {
        beside(device, "beside items of a second each", 1, 1 << 10, 500_000_000)?;
    }
    println!("\nthroughput of eight queues, over that of one: {:.2}", throughput_when_shared(device, 32 * items)?);
    println!("reading 16 elements while 1 GiB is copied on write: {:.1?}", read_during_copy_on_write()?);
    let [failing, waiting] = failure_with_a_crowd(device)?;
    println!("with 300,000 dependents, a failure holds its thread {failing:.1?}, and the queue's `wait` {waiting:.1?}");
    Ok(())
}

//! What ten times the job costs. Commands are submitted behind a closed gate, so that they are all pending at once.

use std::ops::Range;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use windrow::prelude::*;

use crate::{Result, quantile};

const ROW: usize = 12;

/// Each range of rows, and whether it is written.
type Accesses = Vec<(Range<usize>, bool)>;

fn rows(order: impl Iterator<Item = usize>, writes: bool) -> Accesses {
    order.map(|row| (row..row + 1, writes)).collect()
}

fn shuffled(n: usize) -> impl Iterator<Item = usize> {
    let mut order = Vec::from_iter(0..n);
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    order.into_iter()
}

fn whole_readers(n: usize) -> Accesses {
    vec![(0..n, false); n]
}

fn prefix_readers(n: usize) -> Accesses {
    (1..=n).map(|end| (0..end, false)).collect()
}

type Pattern = fn(usize) -> Accesses;

const PATTERNS: [(&str, Pattern); 9] = [
    ("row writers in reverse", |n| rows((0..n).rev(), true)),
    ("row writers at random", |n| rows(shuffled(n), true)),
    ("then writers of two rows", |n| {
        [rows(0..n, true), (0..n / 2).map(|k| (2 * k..2 * k + 2, true)).collect()].concat()
    }),
    ("then readers of one row", |n| [rows(0..n, true), vec![(0..1, false); n]].concat()),
    ("then readers of the whole", |n| [rows(0..n, true), whole_readers(n)].concat()),
    ("then readers of each prefix", |n| [rows(0..n, true), prefix_readers(n)].concat()),
    ("readers of the whole, then row writers", |n| [whole_readers(n), rows(0..n, true)].concat()),
    ("readers of each prefix, then row writers", |n| [prefix_readers(n), rows(0..n, true)].concat()),
    ("row writers and whole readers in turn", |n| {
        shuffled(n).flat_map(|k| [(k..k + 1, true), (0..n, false)]).collect()
    }),
];

fn time_pattern(device: &Device, pattern: Pattern, n: usize) -> Result<Duration> {
    let queue = Queue::new(device);
    let x = Buffer::<u32>::zeros(n * ROW);
    let accesses = pattern(n);
    let writes = accesses.iter().filter(|(_, writes)| *writes).count();
    let (open, opened) = oneshot::channel::<()>();
    let gate = Event::from_future(opened);
    let start = Instant::now();
    for (rows, writes) in accesses {
        let part = x.slice(rows.start * ROW..rows.end * ROW)?;
        queue.submit_blocking(|mut h| {
            h.depends_on(&gate);
            if writes {
                let part = h.write(&part);
                h.single_task(kernel!(|| part[0] += 1))
            } else {
                let part = h.read(&part);
                h.single_task(kernel!(|| assert!(part[0] < 3)))
            }
        })?;
    }
    drop(open);
    queue.wait_blocking()?;
    let spent = start.elapsed();
    let total: u32 = x.read().wait()?.iter().sum();
    if total as usize == writes { Ok(spent) } else { Err(format!("{total} of {writes} writes arrived").into()) }
}

fn fill_in_one_group(device: &Device, n: usize) -> Result<Duration> {
    let buffers = Vec::from_iter((0..n).map(|_| Buffer::<u32>::zeros(ROW)));
    let start = Instant::now();
    let filled = Queue::new(device).submit_blocking(|h| {
        let mut group = h.multi_kernel();
        buffers.iter().try_for_each(|buffer| group.fill(buffer, 7))?;
        group.finish(())
    });
    filled?.wait()?;
    Ok(start.elapsed())
}

fn export_overlapping_tasks(device: &Device, n: usize) -> Result<Duration> {
    let queue = Queue::builder(device).timeline().build()?;
    let (open, opened) = oneshot::channel::<()>();
    let gate = Event::from_future(opened).completion();
    let mut last = gate.clone();
    for _ in 0..n {
        let gate = gate.clone();
        last = queue.submit_blocking(|h| h.async_host_task((), |_| Box::pin(async { Ok(gate.await?) })))?;
    }
    while last.status() == windrow::Status::Submitted {
        std::thread::yield_now();
    }
    drop(open);
    queue.wait_blocking()?;
    let start = Instant::now();
    std::hint::black_box(queue.timeline().ok_or("no timeline")?.to_perfetto());
    Ok(start.elapsed())
}

fn merge_exact_partials(device: &Device, n: usize) -> Result<Duration> {
    let queue = Queue::new(device);
    let shard =
        |k| queue.submit_blocking(|h| h.parallel_for(1, sum::<f32>().exact().shard(k), kernel!(|_, s| s.combine(1.0))));
    let mut partials = Event::join(shuffled(n).map(shard).collect::<std::result::Result<Vec<_>, _>>()?).wait()?;
    let mut merged = partials.pop().ok_or("no partial")?;
    let start = Instant::now();
    partials.iter().try_for_each(|partial| merged.merge(partial))?;
    let spent = start.elapsed();
    if merged.finish()? == n as f32 { Ok(spent) } else { Err("a wrong sum".into()) }
}

fn row(name: &str, n: usize, time: impl Fn(usize) -> Result<Duration>) -> Result {
    // Compiles the kernels.
    time(100)?;
    let median = |n| Result::Ok(quantile(&mut [time(n)?, time(n)?, time(n)?], 0.5));
    let (few, many) = (median(n)?, median(10 * n)?);
    println!("{name:<42} {n:>6} {few:>10.1?} {many:>10.1?} {:>7.1}", many.div_duration_f64(few));
    Ok(())
}

pub fn report(device: &Device) -> Result {
    println!("\n{:<42} {:>6} {:>10} {:>10} {:>7}", "job", "n", "time", "at 10 n", "growth");
    for (name, pattern) in PATTERNS {
        row(name, 10_000, |n| time_pattern(device, pattern, n))?;
    }
    row("one group that fills n buffers", 3000, |n| fill_in_one_group(device, n))?;
    row("timeline of n overlapping tasks", 10_000, |n| export_overlapping_tasks(device, n))?;
    row("n exact partials, merged at random", 10_000, |n| merge_exact_partials(device, n))
}

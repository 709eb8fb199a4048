//! Whether a command costs the same among a million as among 100,000: `cargo bench --bench commands -- --help`.
//!
//! All the commands of a run are submitted behind a closed gate, so that they are pending at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::Parser;
use windrow::prelude::*;
use windrow::{BoxError, CommandGroup, Handler, RecordError};

/// Times many pending commands on the device that WINDROW_DEVICE names, and counts their heap memory.
#[derive(Parser)]
struct Arguments {
    /// The smaller number of commands. The larger is ten times this
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    commands: u32,
    /// How often each number is run, in turn
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);

struct Counting;

// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the memory came from `System`, with this layout.
        unsafe { System.dealloc(memory, layout) }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LIVE_BYTES.fetch_add(size as isize - layout.size() as isize, Relaxed);
        // SAFETY: the memory came from `System`, with this layout, and the caller vouches for the size.
        unsafe { System.realloc(memory, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How the commands depend on each other.
struct Pattern {
    name: &'static str,
    record: fn(Handler, &Buffer<u32>) -> Result<CommandGroup, RecordError>,
    /// What each command adds to the buffer's element.
    increment: u32,
}

const START: u32 = 7;

const PATTERNS: [Pattern; 2] = [
    Pattern {
        name: "chained",
        record: |mut h, x| {
            let x = h.write(x);
            h.single_task(kernel!(|| x[0] += 1))
        },
        increment: 1,
    },
    Pattern {
        name: "readers",
        // A reader that runs before the gate opens finds 0, and fails with a bad index.
        record: |mut h, x| {
            let x = h.read(x);
            h.single_task(kernel!(|| {
                let _seen = x[(x[0] - START) as usize];
            }))
        },
        increment: 0,
    },
];

struct Cost {
    submit_ns: f64,
    run_ns: f64,
    pending_bytes: f64,
    /// Not per command, and with the queue and the buffer still alive.
    kept_bytes: f64,
}

fn measure(device: &Device, pattern: &Pattern, commands: u32) -> Result<Cost, BoxError> {
    let queue = Queue::new(device);
    let x = Buffer::<u32>::zeros(1);
    let before = LIVE_BYTES.load(Relaxed);
    let (open, opened) = futures::channel::oneshot::channel::<()>();
    let gate = Event::from_future(opened);
    queue.submit_blocking(|mut h| {
        h.depends_on(&gate);
        h.fill(&x, START)
    })?;
    drop(gate);

    let start = Instant::now();
    for _ in 0..commands {
        queue.submit_blocking(|h| (pattern.record)(h, &x))?;
    }
    let submitted = start.elapsed();
    let pending = LIVE_BYTES.load(Relaxed) - before;
    open.send(()).map_err(|()| "the gate is gone")?;
    queue.wait_blocking()?;
    let ran = start.elapsed() - submitted;

    // The thread that finished the last command may still be freeing it.
    std::thread::sleep(Duration::from_millis(50));
    let kept = LIVE_BYTES.load(Relaxed) - before;
    let got = x.read().wait()?[0];
    let want = START + pattern.increment * commands;
    if got != want {
        return Err(format!("{}: wrong result: {got}, not {want}", pattern.name).into());
    }
    let each = |total: f64| total / f64::from(commands);
    Ok(Cost {
        submit_ns: each(submitted.as_nanos() as f64),
        run_ns: each(ran.as_nanos() as f64),
        pending_bytes: each(pending as f64),
        kept_bytes: kept as f64,
    })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), BoxError> {
    // `cargo test --all-targets` starts an unoptimised build without arguments.
    if cfg!(debug_assertions) && std::env::args().len() == 1 {
        return Ok(());
    }
    let Arguments { commands, rounds, .. } = Arguments::parse();
    let device = Device::best()?;
    let counts = [commands, 10 * commands];
    println!("Windrow on {device}. Times and pending bytes are medians per command; kept bytes are the most in all.");
    println!("pattern   commands  submit ns  run ns  total ns  pending bytes  bytes kept once done");
    for pattern in &PATTERNS {
        // Compiles the kernels.
        measure(&device, pattern, 100)?;
        let round = |_| Ok([measure(&device, pattern, counts[0])?, measure(&device, pattern, counts[1])?]);
        let costs = (0..rounds).map(round).collect::<Result<Vec<_>, BoxError>>()?;
        let total = |cost: &Cost| cost.submit_ns + cost.run_ns;
        for (k, count) in counts.iter().enumerate() {
            let typical = |part: fn(&Cost) -> f64| median(costs.iter().map(|round| part(&round[k])));
            println!(
                "{:<8} {count:>9} {:>10.0} {:>7.0} {:>9.0} {:>14.0} {:>21.0}",
                pattern.name,
                typical(|cost| cost.submit_ns),
                typical(|cost| cost.run_ns),
                typical(total),
                typical(|cost| cost.pending_bytes),
                costs.iter().map(|round| round[k].kept_bytes).fold(f64::MIN, f64::max),
            );
        }
        let growth = median(costs.iter().map(|[few, many]| total(many) / total(few)));
        println!("{:<8} with ten times the commands, each costs {growth:.2} times as much", pattern.name);
    }
    Ok(())
}

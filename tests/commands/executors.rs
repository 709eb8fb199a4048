//! The futures work on any executor, and never stall it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use futures::executor::{LocalPool, block_on};
use futures::task::LocalSpawnExt;
use windrow::Error;
use windrow::prelude::*;

use crate::common::{device, queue};
use crate::fake_accelerator::FakeAccelerator;
use crate::support::{Gate, add, after, eventually, in_own_process, plus, random_u32, scrambled, slow, total};

#[test]
fn everything_works_without_tokio() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(1, 10_000);
    let x = Buffer::from_vec(data.clone());
    let (sender, receiver) = oneshot::channel();
    block_on(async {
        let message = Event::from_future(receiver);
        queue.submit(async |h| add(after(h, &message), &x, 1)).await?;
        let first = queue.submit(async |mut h| {
            let x = h.read(&x);
            h.async_host_task(x, |lent| Box::pin(async move { Ok(message.await?? + lent.slices()[0]) }))
        });
        let first = first.await?;
        sender.send(10).unwrap();
        assert_eq!(first.await?, data[0] + 11);
        queue.wait().await?;
        assert_eq!(x.into_vec().await?, plus(&data, 1));
        Ok(())
    })
}

#[test]
fn many_tasks_of_one_thread_share_a_limited_queue() -> Result<(), Error> {
    let queue = Queue::builder(device()).in_flight_limit(2).build()?;
    let mut pool = LocalPool::new();
    let spawn = |k: u32| {
        let queue = queue.clone();
        let task = async move { queue.submit(async |h| total(h, &Buffer::from_vec(vec![k; 3]))).await?.await };
        pool.spawner().spawn_local_with_handle(task).unwrap()
    };
    let tasks = Vec::from_iter((0..50).map(spawn));
    assert_eq!(pool.run_until(futures::future::try_join_all(tasks))?, Vec::from_iter((0..50).map(|k| 3 * k)));
    Ok(())
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

#[test]
fn only_the_latest_waker_of_a_live_future_is_kept() {
    let gate = Gate::new();
    let [replaced, latest, dropped] = <[Arc<Wakes>; 3]>::default();
    let poll = |event: &mut Event, wakes: &Arc<Wakes>| {
        pin!(event).poll(&mut Context::from_waker(&Waker::from(wakes.clone()))).is_ready()
    };
    let mut event = gate.event.clone();
    assert!(!poll(&mut event, &replaced) && !poll(&mut event, &latest) && !poll(&mut event.clone(), &dropped));
    assert_eq!([&replaced, &latest, &dropped].map(Arc::strong_count), [1, 2, 1]);
    gate.open();
    eventually(|| latest.0.load(Ordering::SeqCst) == 1);
    assert!(poll(&mut event, &latest));
}

/// Awaits `work` beside a timer of one millisecond, and checks that the timer was not shut out.
async fn beside_a_timer<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let start = Instant::now();
    let mut work = pin!(work);
    let mut ticks = 0;
    let output = loop {
        tokio::select! {
            biased;
            output = &mut work => break output,
            () = tokio::time::sleep(Duration::from_millis(1)) => ticks += 1,
        }
    };
    let elapsed = start.elapsed();
    assert!(ticks + 1 >= elapsed.as_millis() / 100, "the timer ticked {ticks} times in {elapsed:?}");
    (output, elapsed)
}

#[test]
fn a_timer_ticks_during_a_first_compilation_and_a_long_kernel() {
    // A process of its own has compiled nothing, and finds nothing in an empty cache.
    let owner = std::env::var("WINDROW_TEST_OWNER").unwrap_or_else(|_| std::process::id().to_string());
    let cache = std::env::temp_dir().join(format!("windrow-empty-cache-{owner}"));
    let path = cache.to_str().unwrap();
    let variables = [("WINDROW_TEST_OWNER", &*owner), ("WINDROW_CACHE_DIR", path)];
    in_own_process("executors::a_timer_ticks_during_a_first_compilation_and_a_long_kernel", &variables, || {
        let queue = queue();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for rounds in (10..32).map(|power| 1 << power) {
            let x = Buffer::from_vec(vec![1]);
            let work = async { queue.submit(async |h| slow(h, &x, rounds)).await?.await.and(x.read().await) };
            let (result, elapsed) = runtime.block_on(beside_a_timer(work));
            assert_eq!(*result.unwrap(), [scrambled(1, rounds)]);
            if rounds > 1 << 10 && elapsed > Duration::from_millis(250) {
                break;
            }
        }
    });
    drop(std::fs::remove_dir_all(cache));
}

#[tokio::test]
async fn precompile_leaves_the_executor_free() -> Result<(), Error> {
    let device = FakeAccelerator::new();
    let compiler = device.hold_compiler();
    let mut compiled = Queue::new(&device).precompile(|h| add(h, &Buffer::zeros(0), 0))?;
    assert!(tokio::time::timeout(Duration::from_millis(5), &mut compiled).await.is_err());
    drop(compiler);
    compiled.await
}

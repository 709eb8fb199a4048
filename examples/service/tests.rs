use std::alloc::System;

use cap::Cap;
use drill::{get, occupy, send};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::*;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// The heap is shared, so the tests take turns.
static TURN: Mutex<()> = Mutex::const_new(());

const PATIENCE: Duration = Duration::from_secs(60);

async fn serve(queue: &Queue, timeout: Duration) -> Result<SocketAddr> {
    Ok(Service { small: queue.clone(), large: queue.clone(), timeout }.start(0).await?.0)
}

async fn eventually(what: &str, mut holds: impl FnMut() -> bool) -> Result {
    let poll = async {
        while !holds() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    Ok(timeout(PATIENCE, poll).await.map_err(|_| format!("gave up waiting until {what}"))?)
}

#[tokio::test]
async fn crowds_that_half_hang_up_get_right_answers_in_flat_memory() -> Result {
    let _turn = TURN.lock().await;
    let queue = Queue::builder(Device::best()?).in_flight_limit(16).build()?;
    let address = serve(&queue, PATIENCE).await?;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let idle_tasks = tasks();
    let mut heap = Vec::new();
    for _ in 0..6 {
        drill::run(address, &queue, 16, 500).await?;
        eventually("every connection is closed", || tasks() <= idle_tasks).await?;
        heap.push(HEAP.allocated());
    }
    // Pools and caches fill at first. Between these, 800 or more requests are made, and 200 or more commands run.
    let early = heap[1].max(heap[2]);
    let late = heap[4].min(heap[5]);
    assert!(late < early + 16 * 1024, "bytes in use after each crowd: {heap:?}");
    Ok(())
}

#[tokio::test]
async fn a_timeout_or_a_hang_up_withdraws_the_simulation() -> Result {
    let _turn = TURN.lock().await;
    let queue = Queue::builder(Device::best()?).in_order().timeline().build()?;
    let hasty = serve(&queue, Duration::from_millis(20)).await?;
    let patient = serve(&queue, PATIENCE).await?;
    let commands = |style| queue.timeline().map_or(0, |timeline| timeline.to_graphviz().matches(style).count());

    let release = occupy(&queue, 1).await?;
    assert_eq!(get(hasty, "paths=100").await?.0, 504);
    let mut connection = send(patient, "paths=100").await?;
    eventually("the second request is queued", || commands("dashed") == 3).await?;
    // The server closes its side once it has noticed.
    connection.shutdown().await?;
    assert_eq!(timeout(PATIENCE, connection.read_to_end(&mut Vec::new())).await??, 0);

    drop(release);
    queue.wait().await?;
    assert_eq!(commands("color=red"), 2);
    assert_eq!(get(patient, "paths=100").await?.0, 200);
    Ok(())
}

#[tokio::test]
async fn a_timeout_frees_the_device() -> Result {
    let _turn = TURN.lock().await;
    let queue = Queue::new(Device::best()?);
    let address = serve(&queue, Duration::from_millis(20)).await?;
    assert_eq!(get(address, &format!("paths={MAX_PATHS}")).await?.0, 504);
    Ok(timeout(Duration::from_secs(5), queue.wait()).await??)
}

#[tokio::test]
async fn a_bad_request_is_told_why() -> Result {
    let _turn = TURN.lock().await;
    let address = serve(&Queue::new(Device::best()?), PATIENCE).await?;
    for query in ["strike=-1", "spot=NaN", "years=soon", "paths=1", "paths=1000000000001", "strik=90"] {
        let (status, body) = get(address, query).await?;
        assert!(status == 400 && query.split('=').next().is_some_and(|name| body.contains(name)), "{status}: {body}");
    }
    Ok(())
}

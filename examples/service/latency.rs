//! How long small requests take over HTTP, alone and beside large ones.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use tokio::time::sleep;

use crate::common::Result;
use crate::drill::get;

const SMALL_REQUESTS: usize = 2000;
const LARGE_CLIENTS: usize = 4;

/// The median and the 99th percentile of small requests that come one at a time.
async fn measure(address: SocketAddr) -> Result<String> {
    let mut times = Vec::new();
    for _ in 0..SMALL_REQUESTS {
        sleep(Duration::from_millis(1)).await;
        let start = Instant::now();
        match get(address, "paths=1000").await? {
            (200, _) => times.push(start.elapsed()),
            (status, body) => return Err(format!("a small request got {status}: {body}").into()),
        }
    }
    times.sort();
    Ok(format!("median {:.2?}, 99th percentile {:.2?}", times[times.len() / 2], times[times.len() * 99 / 100]))
}

/// Asks for one large simulation after another, whether or not they time out.
async fn keep_busy(address: SocketAddr) -> Result {
    loop {
        get(address, "paths=10000000000").await?;
    }
}

pub async fn report(address: SocketAddr) -> Result {
    println!("1000 paths, alone: {}", measure(address).await?);
    // Dropping the large clients hangs up, which stops their simulations.
    tokio::select! {
        beside = measure(address) => println!("beside {LARGE_CLIENTS} clients that ask for 10^10: {}", beside?),
        ended = try_join_all((0..LARGE_CLIENTS).map(|_| keep_busy(address))) => drop(ended?),
    }
    Ok(())
}

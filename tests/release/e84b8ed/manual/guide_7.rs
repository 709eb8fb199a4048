// docs/guide.md, line 233
use std::time::Duration;
use windrow::prelude::*;
use windrow::ErrorKind;

async fn answer(queue: &Queue, n: usize) -> Result<u64, u16> {
    let submitted = queue.try_submit(async |h| {
        h.parallel_for(n, sum::<u64>(), kernel!(|i, total| total.combine(i as u64)))
    });
    let mut event = match submitted.await {
        Ok(event) => event,
        Err(error) if error.kind() == ErrorKind::Full => return Err(503),
        Err(_) => return Err(400),
    };
    let result = tokio::time::timeout(Duration::from_secs(30), &mut event).await;
    event.cancel();
    result.map_err(|_| 504_u16)?.map_err(|_| 500)
}

#[tokio::main]
async fn main() -> Result<(), windrow::Error> {
    let queue = Queue::builder(Device::best()?).in_flight_limit(16).build()?;
    assert_eq!(answer(&queue, 1000).await, Ok(499_500));
    Ok(())
}

// docs/failure.md, line 112
use windrow::ErrorKind;
use windrow::prelude::*;

fn main() -> Result<(), windrow::Error> {
futures::executor::block_on(async {
let queue = Queue::builder(Device::best()?).in_flight_limit(1).build()?;
let (send, receive) = futures::channel::oneshot::channel::<()>();
let request = Event::from_future(receive);
let job = queue
    .submit(async |mut h| {
        h.depends_on(&request);
        h.empty()
    })
    .await?;
assert_eq!(queue.try_submit(async |h| h.empty()).await.unwrap_err().kind(), ErrorKind::Full);

// A cancelled command keeps its place until its predecessors have finished.
assert!(job.cancel());
drop(send);
assert_eq!(job.await.unwrap_err().kind(), ErrorKind::Cancelled);
queue.try_submit(async |h| h.empty()).await?.await
})
}

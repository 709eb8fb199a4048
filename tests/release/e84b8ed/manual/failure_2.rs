// docs/failure.md, line 77
use windrow::prelude::*;

fn main() -> Result<(), windrow::Error> {
let queue = Queue::new(Device::best()?);
queue.submit_blocking(|h| h.host_task((), |()| Ok("ten".parse::<u32>()?)))?;
assert!(queue.wait_blocking().is_err());
assert!(queue.wait_blocking().is_ok());

let service = Queue::builder(&queue).on_error(|error| eprintln!("{error}")).build()?;
service.submit_blocking(|h| h.host_task((), |()| Ok("ten".parse::<u32>()?)))?;
assert!(service.wait_blocking().is_ok());
Ok(())
}

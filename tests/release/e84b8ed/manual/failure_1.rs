// docs/failure.md, line 6
use windrow::prelude::*;
use windrow::{ErrorKind, Fault};

fn main() -> Result<(), windrow::Error> {
let queue = Queue::new(Device::best()?);
let (x, y) = (Buffer::from_vec(vec![1_u32, 2, 3]), Buffer::<u32>::zeros(3));
let shift = queue.submit_blocking(|mut h| {
    h.label("shift");
    let (x, y) = (h.read(&x), h.write(&y));
    h.parallel_for(3, (), kernel!(|i| y[i] = x[i + 1]))
})?;

// command `shift` at src/main.rs:10: index 3 is out of bounds for length 3
let error = shift.wait().unwrap_err();
assert_eq!(error.kind(), ErrorKind::Fault);
assert!(matches!(error.fault(), Some(Fault::Index { index: 3, len: 3, .. })));

// What it wrote cannot be read, until it is replaced.
assert_eq!(y.read().wait().unwrap_err().label(), Some("shift"));
queue.submit_blocking(|h| h.fill(&y, 7))?;
assert_eq!(*y.read().wait()?, [7, 7, 7]);
Ok(())
}

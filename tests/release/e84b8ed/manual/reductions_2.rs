// docs/reductions.md, line 54
use windrow::prelude::*;
struct Last;

#[device]
impl Operator for Last {
    type Value = usize;
    const NAME: &'static str = "last";

    fn combine(_earlier: usize, later: usize) -> usize {
        later
    }
}

fn main() -> Result<(), windrow::Error> {
let queue = Queue::new(Device::best()?);
let event = queue.submit_blocking(|h| {
    h.parallel_for(1000, reduce(Last), kernel!(|i, last| if i % 7 == 0 { last.combine(i) }))
})?;
assert_eq!(event.wait()?, Some(994));
Ok(())
}

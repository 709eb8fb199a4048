// docs/kernel-language.md, line 156
use windrow::prelude::*;
fn main() -> Result<(), windrow::Error> {
let queue = Queue::new(Device::best()?);
let (y, totals) = (Buffer::from_iter(1..=6_u32), Buffer::<u32>::zeros(2));
queue.submit_blocking(|mut h| {
    let (y, totals) = (h.write(&y), h.write(&totals));
    h.parallel_for(NdRange::new(6, 3), (), group_kernel!(|g| {
        let tile = g.each(|i| y[i]);
        totals[g] = g.reduce(&tile, |a, b| a + b);
        g.each(|i| y[i] = tile[g.local_len() - 1 - i.local()]);
    }))
})?;
assert_eq!(*y.read().wait()?, [3, 2, 1, 6, 5, 4]);
assert_eq!(*totals.read().wait()?, [6, 15]);
Ok(())
}

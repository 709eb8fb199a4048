// docs/reductions.md, line 6
use windrow::prelude::*;
fn main() -> Result<(), windrow::Error> {
let queue = Queue::new(Device::best()?);
let x = Buffer::from_vec(vec![3.0_f32, -1.0, 4.0, 1.0, -5.0, 9.0]).reshape([2, 3])?;
let (rows, signs) = (Buffer::<f32>::zeros(2), Buffer::<u64>::zeros(2));

let event = queue.submit_blocking(|mut h| {
    let x = h.read(&x);
    h.parallel_for(
        x.shape(),
        (sum::<f32>().deterministic(), argmin::<f32>(), sum::<f32>().along(1, &rows), count().into_bins(&signs)),
        kernel!(|i, total, least, row, signs| {
            total.combine(x[i]);
            least.combine((x[i], i.linear()));
            row.combine(x[i]);
            signs[(x[i] > 0.0) as usize].combine(true);
        }),
    )
})?;
assert_eq!(event.wait()?, (11.0, Some((-5.0, 4)), (), ()));
assert_eq!(*rows.read().wait()?, [6.0, 5.0]);
assert_eq!(*signs.read().wait()?, [2, 4]);
Ok(())
}

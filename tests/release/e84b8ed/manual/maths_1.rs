// docs/maths.md, line 61
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let (queue, y, seed, mean, deviation) = (Queue::new(Device::best()?), Buffer::<f32>::zeros(8), 7, 0.0, 1.0);
    queue.submit_blocking(|mut h| {
        let y = h.overwrite(&y);
        h.parallel_for(y.len(), (), kernel!(|i| {
            let mut random = Philox::new(seed, i as u64);
            y[i] = mean + deviation * random.normal_f32();
        }))
    })?;
    Ok::<(), windrow::Error>(())
}

// docs/cuda.md, line 40
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;

    let (queue, y) = (Queue::new(Device::best()?), Buffer::<f32>::zeros(8));
    queue.submit_blocking(|mut h| {
        let y = h.write(&y);
        let group = h.parallel_for(8, (), kernel!(|i| y[i] = 0.5 * i as f32))?;
        println!("{}", windrow::cuda::source(&group)[0]);
        Ok(group)
    })?;
    Ok::<(), windrow::Error>(())
}

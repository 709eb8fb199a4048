// README.md, line 6
use windrow::prelude::*;

#[tokio::main]
async fn main() -> Result<(), windrow::Error> {
    let queue = Queue::new(Device::best()?); // CUDA if built with it and a GPU is there, else the host
    let x = Buffer::from_iter((0..1_000_000).map(|k| 1.0 / (k + 1) as f32));
    let y = Buffer::<f32>::zeros(x.len());
    let scale = 2.0_f32;

    let stats = queue.submit(async |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(
            x.len(),
            (sum::<f32>().deterministic(), max::<f32>()),
            kernel!(|i, total, peak| {
                y[i] = scale * x[i];
                total.combine(y[i] * y[i]);
                peak.combine(x[i].abs());
            }),
        )
    }).await?; // scheduled

    let (total, peak) = stats.await?; // finished
    println!("{total} {peak} {:?}", &y.read().await?[..2]);
    assert_eq!(total.to_bits(), 0x40d28d2b); // on any device
    Ok(())
}

// docs/guide.md, line 7
use windrow::prelude::*;

#[tokio::main]
async fn main() -> Result<(), windrow::Error> {
    let queue = Queue::new(Device::best()?);
    let x = Buffer::from_vec(vec![1.0_f32, 2.0, 3.0]);
    let y = Buffer::<f32>::zeros(x.len());
    let scale = 2.0;

    let event = queue
        .submit(async |mut h| {
            let (x, y) = (h.read(&x), h.write(&y));
            h.parallel_for(
                x.len(),
                sum::<f32>().deterministic(),
                kernel!(|i, total| {
                    y[i] = scale * x[i];
                    total.combine(y[i]);
                }),
            )
        })
        .await?; // Submitted.

    assert_eq!(event.await?, 12.0); // Finished.
    assert_eq!(*y.read().await?, [2.0, 4.0, 6.0]);
    Ok(())
}

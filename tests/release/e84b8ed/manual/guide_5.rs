// docs/guide.md, line 176
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let queue = Queue::new(Device::best()?);
    let v = Buffer::from_vec(vec![3.0_f64, 4.0]);
    let peak = queue.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        let squares = Buffer::<f64>::zeros(1);

        let x = group.read(&v);
        let into_squares = sum::<f64>().deterministic().into_buffer(&squares);
        group.parallel_for(x.len(), into_squares, kernel!(|i, total| total.combine(x[i] * x[i])))?;

        let (x, squares) = (group.write(&v), group.read(&squares));
        let peak = group.parallel_for(
            x.len(),
            max::<f64>(),
            kernel!(|i, peak| {
                x[i] /= squares[0].sqrt();
                peak.combine(x[i]);
            }),
        )?;
        group.finish(peak)
    })?;
    assert_eq!(peak.wait()?, 0.8);
    Ok::<(), windrow::Error>(())
}

// docs/guide.md, line 118
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let queue = Queue::new(Device::best()?);
    let (mut old, mut new) = (Buffer::from_vec(vec![0.0_f32, 0.0, 8.0, 0.0, 0.0]), Buffer::zeros(5));
    for _ in 0..2 {
        queue.submit_blocking(|mut h| {
            let (old, new) = (h.read(&old), h.write(&new));
            h.parallel_for(1..4, (), kernel!(|i| new[i] = 0.5 * (old[i - 1] + old[i + 1])))
        })?;
        std::mem::swap(&mut old, &mut new);
    }
    assert_eq!(*old.read().wait()?, [0.0, 0.0, 4.0, 0.0, 0.0]);
    Ok::<(), windrow::Error>(())
}

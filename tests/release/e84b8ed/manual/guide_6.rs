// docs/guide.md, line 210
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let queue = Queue::new(Device::best()?);
    let x = Buffer::<u32>::zeros(3);
    let loaded = queue.submit_blocking(|mut h| {
        let x = h.overwrite(&x);
        h.host_task(x, |x| {
            for (element, word) in x.iter_mut().zip("4 5 6".split(' ')) {
                *element = word.parse()?;
            }
            Ok(x.len())
        })
    })?;
    assert_eq!(loaded.wait()?, 3);
    assert_eq!(*x.read().wait()?, [4, 5, 6]);
    Ok::<(), windrow::Error>(())
}

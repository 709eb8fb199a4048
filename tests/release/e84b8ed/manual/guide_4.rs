// docs/guide.md, line 144
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let queue = Queue::new(Device::best()?);
    let x = Buffer::<u32>::zeros(4);
    let too_long = queue.submit_blocking(|mut h| {
        h.label("too long");
        let x = h.write(&x);
        h.parallel_for(5, (), kernel!(|i| x[i] = 1))
    })?;
    let next = queue.submit_blocking(|mut h| {
        h.depends_on(&too_long);
        h.empty()
    })?;

    let error = next.wait().unwrap_err();
    assert_eq!(error.label(), Some("too long"));
    assert!(error.to_string().ends_with("index 4 is out of bounds for length 4"));
    assert!(x.read().wait().is_err());

    queue.submit_blocking(|h| h.fill(&x, 7))?;
    assert_eq!(*x.read().wait()?, [7; 4]);
    Ok::<(), windrow::Error>(())
}

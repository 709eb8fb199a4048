// docs/guide.md, line 80
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let queue = Queue::new(Device::best()?);
    let matrix = Buffer::from_iter(0..6_u32).reshape([3, 2])?;
    let before = matrix.read();

    let (first_row, last_row) = (matrix.slice(..1)?, matrix.slice(2..)?);
    queue.submit_blocking(|h| h.copy(&last_row, &first_row))?;
    last_row.modify(|row| row.reverse());

    assert_eq!(*before.wait()?, [0, 1, 2, 3, 4, 5]);
    assert_eq!(matrix.into_vec().wait()?, [4, 5, 2, 3, 5, 4]);
    Ok::<(), windrow::Error>(())
}

// docs/kernel-language.md, line 6
use windrow::prelude::*;

#[device]
fn row_product<T: Number>(columns: View<u32>, values: View<T>, x: View<T>, start: usize, end: usize) -> T {
    let mut sum = T::ZERO;
    for k in start..end {
        sum += values[k] * x[columns[k] as usize];
    }
    sum
}

fn main() -> Result<(), windrow::Error> {
let queue = Queue::new(Device::best()?);
let (starts, columns) = (Buffer::from_vec(vec![0_usize, 2, 3]), Buffer::from_vec(vec![0_u32, 1, 1]));
let (values, x) = (Buffer::from_vec(vec![1.0_f32, 2.0, 3.0]), Buffer::from_vec(vec![10.0_f32, 1.0]));
let (y, scale) = (Buffer::<f32>::zeros(2), 0.5);

let total = queue.submit_blocking(|mut h| {
    let (starts, columns, values) = (h.read(&starts), h.read(&columns), h.read(&values));
    let (x, y) = (h.read(&x), h.write(&y));
    h.parallel_for(y.len(), sum::<f32>(), kernel!(|i, total| {
        y[i] = scale * row_product(columns, values, x, starts[i], starts[i + 1]);
        total.combine(y[i]);
    }))
})?;
assert_eq!(total.wait()?, 7.5);
Ok(())
}

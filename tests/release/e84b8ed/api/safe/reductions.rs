//! Every operator, order and target, and code that is generic over them.

use windrow::Error;
use windrow::prelude::*;
use windrow::reduction::property::{Deterministic, Identity};
use windrow::reduction::{Algebra, Moments, Reduction, Target};

use crate::{Outcome, contents, show};

struct Digits<const BASE: u64>;

#[device]
impl<const BASE: u64> Operator for Digits<BASE> {
    /// A number, and the base to the power of its length.
    type Value = (u64, u64);
    const NAME: &'static str = "digits";

    fn combine((high, high_scale): Self::Value, (low, low_scale): Self::Value) -> Self::Value {
        (high * low_scale + low, high_scale * low_scale)
    }
}

impl<const BASE: u64> Monoid for Digits<BASE> {
    const IDENTITY: (u64, u64) = (0, 1);
}

fn reduce_all<A: Algebra, I: Identity>(
    queue: &Queue,
    x: &Buffer<A::Input>,
    reduction: Reduction<A, I, Deterministic>,
) -> Result<I::Output<A::Value>, Error> {
    let event = queue.submit_blocking(|mut h| {
        let x = h.read(x);
        h.parallel_for(x.len(), reduction, kernel!(|i, result| result.combine(x[i])))
    })?;
    event.wait()
}

fn reduce_columns<A: Algebra>(
    queue: &Queue,
    x: &Buffer<A::Input, 2>,
    reduction: Reduction<A>,
    target: &impl Target<A::Value>,
) -> Result<(), Error> {
    let columns = reduction.deterministic().along(0, target).initialize_to_identity();
    let event = queue.submit_blocking(|mut h| {
        let x = h.read(x);
        h.parallel_for(x.shape(), columns, kernel!(|i, column| column.combine(x[i])))
    })?;
    event.wait()
}

pub fn run(queue: &Queue) -> Outcome {
    let mut random = Philox::new(1, 2);
    let x = Buffer::from_iter((0..3000).map(|k| random.normal_f32() * (1 + k % 100) as f32));
    operators(queue, &x)?;
    targets(queue, &x)?;

    let moments: Moments<f32> = reduce_all(queue, &x, mean_variance().deterministic())?;
    show!("moments", (moments.count(), moments.mean(), moments.variance(), moments.sample_variance()));
    let digits = Buffer::from_iter((1..=9).map(|digit| (digit, 10)));
    show!("reduce", reduce_all(queue, &digits, reduce(Digits::<10>).deterministic())?);
    show!("reduce of nothing", reduce_all(queue, &digits.slice(..0)?, reduce(Digits::<10>).deterministic())?);
    show!("identity", reduce_all(queue, &digits.slice(..0)?, reduce(Digits::<10>).identity((0, 1)).deterministic())?);
    show!("fold", reduce_all(queue, &digits.slice(2..)?, fold(Digits::<10>).deterministic())?);
    let columns = Buffer::<f32>::from_vec(vec![1e9; 3]);
    reduce_columns(queue, &x.reshape([1000, 3])?, sum(), &columns)?;
    show!("columns", contents(&columns));
    Ok(())
}

fn operators(queue: &Queue, x: &Buffer<f32>) -> Outcome {
    let floats = queue.submit_blocking(|mut h| {
        let x = h.read(x);
        let sums = (sum::<f32>().deterministic(), sum::<f32>().exact(), sum_wide::<f32>().deterministic());
        h.parallel_for(
            x.len(),
            (sums.0, sums.1, sums.2, product::<f64>().deterministic(), min(), max(), nan_min(), nan_max()),
            kernel!(|i, tree, exact, wide, product, min, max, nan_min, nan_max| {
                tree.combine(x[i]);
                exact.combine(x[i]);
                wide.combine(x[i]);
                product.combine(1.0 + x[i] as f64 / 1e4);
                min.combine(x[i]);
                let spoilt = if i == 9 { f32::NAN } else { x[i] };
                max.combine(spoilt);
                nan_min.combine(spoilt);
                nan_max.combine(spoilt);
            }),
        )
    })?;
    show!("floats", floats.wait()?);

    let others = queue.submit_blocking(|mut h| {
        let x = h.read(x);
        h.parallel_for(
            x.len(),
            (argmin::<f32>(), argmax::<i8>(), bit_and::<u32>(), bit_or::<u32>(), bit_xor::<u32>(), all(), any(), count()),
            kernel!(|i, least, greatest, and, or, xor, all, any, count| {
                least.combine((x[i], i));
                greatest.combine((x[i] as i8, i));
                and.combine(!(i as u32));
                or.combine(i as u32);
                xor.combine(x[i].to_bits());
                all.combine(x[i] < 100.0);
                any.combine(x[i] > 100.0);
                count.combine(x[i] > 0.0);
            }),
        )
    })?;
    show!("others", others.wait()?);
    Ok(())
}

fn targets(queue: &Queue, x: &Buffer<f32>) -> Outcome {
    let whole = Buffer::from_vec(vec![0.5_f32]);
    let elements = Buffer::from_vec(vec![(0.0_f32, 77_usize); 2]);
    let bins = Buffer::<f32, 2>::zeros([2, 2]);
    let trees = Buffer::<Moments<f32>>::zeros(2);
    let rows = Buffer::<f32>::from_vec(vec![1.0; 3]);
    let reductions = (
        sum::<f32>().deterministic().into_buffer(&whole),
        argmax::<f32>().into_element(&elements, 1).initialize_to_identity(),
        sum::<f32>().into_bins(&bins).deterministic(),
        mean_variance::<f32>().deterministic().into_bins(&trees).initialize_to_identity(),
        sum::<f32>().along(1, &rows).exact(),
    );
    queue.submit_blocking(|mut h| {
        let x = h.read(&x.reshape([3, 1000])?);
        h.parallel_for(x.shape(), reductions, kernel!(|i @ [_, c], whole, element, bins, trees, row| {
            whole.combine(x[i]);
            element.combine((x[i], i.linear()));
            bins[c % 4].combine(x[i]);
            trees[(x[i] > 0.0) as usize].combine(x[i]);
            row.combine(x[i]);
        }))
    })?;
    show!("buffer and element", (contents(&whole), contents(&elements)));
    show!("bins", (contents(&bins), contents(&trees)));
    show!("rows", contents(&rows));
    Ok(())
}

//! Each part of the API once, in the form that users write it.

mod common;

use common::{contents, queue, random_f32, run, tree};
use windrow::prelude::*;
use windrow::{Error, Fault};

#[tokio::test(flavor = "multi_thread")]
async fn a_kernel_maps_and_reduces_in_a_spawned_task() {
    let task = tokio::spawn(async {
        let (queue, data, scale) = (queue(), random_f32(1, 100_003), 2.0);
        let (x, y) = (Buffer::from_vec(data.clone()), Buffer::<f32>::zeros(data.len()));
        let stats = queue
            .submit(async |mut h| {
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
            })
            .await?;
        let (total, peak) = stats.await?;
        let squares: Vec<_> = data.iter().map(|x| Some((2.0 * x) * (2.0 * x))).collect();
        assert_eq!(Some(total), tree(&squares, &|a, b| a + b));
        assert_eq!(peak, data.iter().fold(0.0, |peak, x| x.abs().max(peak)));
        assert!(y.read().await?.iter().zip(&data).all(|(y, x)| *y == 2.0 * x));
        Ok::<_, Error>(())
    });
    task.await.unwrap().unwrap();
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Affine {
    scale: u32,
    shift: u32,
}

#[device]
impl Affine {
    fn new(k: usize) -> Self {
        Self { scale: 2 * k as u32 + 1, shift: k as u32 }
    }

    fn then(&self, next: Self) -> Self {
        Self { scale: self.scale * next.scale, shift: self.shift * next.scale + next.shift }
    }
}

struct Compose;

#[device]
impl Operator for Compose {
    type Value = Affine;
    const NAME: &'static str = "compose";

    fn combine(left: Affine, right: Affine) -> Affine {
        left.then(right)
    }
}

#[device]
fn row_total<T: Number>(matrix: View<T, 2>, row: usize, total: &mut T) {
    for column in (0..matrix.shape()[1]).rev() {
        *total += matrix[[row, column]];
    }
}

#[test]
fn stages_share_scratch_and_mix_reductions() -> Result<(), Error> {
    let matrix = Buffer::from_iter(0..35_u32).reshape([5, 7])?;
    let (columns, parity) = (Buffer::<u32>::zeros(7), Buffer::<u64>::zeros(2));
    let ((composed, (), ()), best) = run(&queue(), |h| {
        let mut group = h.multi_kernel();
        let rows = group.scratch::<u32, 1>(5);
        let (matrix, totals) = (group.read(&matrix), group.overwrite(&rows));
        group.parallel_for(5, (), kernel!(|i| row_total(matrix, i, &mut totals[i])))?;
        let composed = group.parallel_for(
            [5, 7],
            (reduce(Compose), sum::<u32>().along(0, &columns), count().into_bins(&parity)),
            kernel!(|i @ [r, c], composed, columns, parity| {
                composed.combine(Affine::new(i.linear()));
                columns.combine(matrix[[r, c]]);
                parity[match matrix[i] % 2 {
                    0 => 0,
                    _ => 1,
                }]
                .combine(true);
            }),
        )?;
        let totals = group.read(&rows);
        let best = group.parallel_for(5, argmax::<u32>(), kernel!(|i, best| best.combine((totals[i], i))))?;
        group.finish((composed, best))
    })?;
    assert_eq!(composed, (0..35).map(Affine::new).reduce(|a, b| a.then(b)));
    assert_eq!(best, Some(((28..35).sum(), 4)));
    assert_eq!(contents(&columns), (0..7).map(|c| 70 + 5 * c).collect::<Vec<_>>());
    assert_eq!(contents(&parity), [18, 17]);
    Ok(())
}

#[test]
fn work_groups_share_local_memory() -> Result<(), Error> {
    let (x, y, totals) = (Buffer::from_iter(1..=12_i32), Buffer::<i32>::zeros(12), Buffer::<i32>::zeros(2));
    let total = run(&queue(), |mut h| {
        let (x, y, totals) = (h.read(&x), h.write(&y), h.write(&totals));
        h.parallel_for(
            NdRange::new(12, 6),
            sum::<f64>().exact(),
            group_kernel!(|g, total| {
                let tile = g.each(|i| x[i]);
                let scan = g.inclusive_scan(&tile, |a, b| a + b);
                totals[g] = g.reduce(&tile, |a, b| a + b);
                g.each(|i| {
                    y[i] = scan[i] + tile[5 - i.local()];
                    total.combine(tile[i] as f64);
                });
            }),
        )
    })?;
    assert_eq!((total, contents(&totals)), (78.0, vec![21, 57]));
    assert_eq!(contents(&y), [7, 8, 10, 13, 17, 22, 19, 26, 34, 43, 53, 64]);
    Ok(())
}

#[tokio::test]
async fn host_work_and_failure_flow_through_the_dag() -> Result<(), Error> {
    let (queue, host) = (queue(), Queue::new(Device::host()?));
    let (x, hits) = (Buffer::<u32>::zeros(8), Buffer::<u32>::zeros(2));
    queue.fill(&x, 3).await?;
    host.submit(async |mut h| {
        let x = h.write(&x);
        h.parallel_for(8, (), host_kernel!([x], |i| *x += i.to_string().len() as u32))
    })
    .await?;
    queue
        .submit(async |mut h| {
            let x = h.write(&x);
            h.async_host_task(x, |lent| {
                Box::pin(async move {
                    lent.slices()[7] = 9;
                    Ok(())
                })
            })
        })
        .await?;
    let seen = queue.submit_blocking(|mut h| {
        let x = h.read(&x);
        h.host_task(x, |x| Ok(x.iter().sum::<u32>()))
    })?;
    assert_eq!(seen.await?, 37);
    queue.submit_blocking(|mut h| {
        let (x, hits) = (h.read(&x), h.atomic(&hits));
        h.parallel_for(
            8,
            (),
            kernel!(|i| {
                hits[x[i] as usize - 4].fetch_add(1);
            }),
        )
    })?;
    let failure = hits.read().await.unwrap_err();
    assert!(matches!(failure.fault(), Some(Fault::Index { index: 5, len: 2, .. })), "{failure}");
    queue.wait().await
}

//! k-means clustering: an argmin along an axis, and float sums into bins that do not depend on timing.

mod common;

use std::process::ExitCode;

use clap::value_parser;
use common::{DeviceOptions, Digest, Result};
use windrow::Philox;
use windrow::prelude::*;

/// Clusters random points by Lloyd's algorithm.
#[derive(clap::Parser)]
struct Options {
    /// How many points to make
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u32).range(1..))]
    points: u32,
    /// How many coordinates a point has
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..=4096))]
    dimensions: u32,
    /// How many clusters to find
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(1..))]
    clusters: u32,
    #[command(flatten)]
    device: DeviceOptions,
}

const MAX_ROUNDS: usize = 1000;

/// Points in `k` overlapping blobs, one row each.
fn blobs(queue: &Queue, shape: [usize; 2], k: usize) -> Result<Buffer<f32, 2>> {
    let points = Buffer::zeros(shape);
    queue.submit_blocking(|mut h| {
        let points = h.overwrite(&points);
        let scatter = kernel!(|i @ [point, axis]| {
            let middle = Philox::new(axis as u64, (point % k) as u64).uniform_f32();
            points[i] = 10.0 * middle + Philox::new(u64::MAX, i.linear() as u64).normal_f32();
        });
        h.parallel_for(shape, (), scatter)
    })?;
    Ok(points)
}

#[device]
fn squared_distance(points: View<f32, 2>, point: usize, centres: View<f32, 2>, centre: usize) -> f32 {
    let differences = (0..points.shape()[1]).map(|axis| points[[point, axis]] - centres[[centre, axis]]);
    differences.map(|difference| difference * difference).sum()
}

/// Labels each point with its nearest centre, and moves each centre to the mean of its points.
///
/// The event gives the number of labels that changed, and the sum of the squared distances.
fn round(
    queue: &Queue,
    points: &Buffer<f32, 2>,
    centres: &Buffer<f32, 2>,
    labels: &Buffer<u32>,
) -> Result<Event<(u64, f64, ())>> {
    let [n, dimensions] = points.shape();
    let [k, _] = centres.shape();
    Ok(queue.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        let nearest: Buffer<(f32, usize)> = group.scratch(n);
        let sizes: Buffer<u64> = group.scratch(k);
        let totals: Buffer<f64, 2> = group.scratch([k, dimensions]);

        let (points, old_centres) = (group.read(points), group.read(centres));
        group.parallel_for(
            [n, k],
            argmin::<f32>().along(1, &nearest).initialize_to_identity(),
            kernel!(|[point, centre], best| {
                best.combine((squared_distance(points, point, old_centres, centre), centre));
            }),
        )?;

        let (nearest, labels) = (group.read(&nearest), group.write(labels));
        let progress = group.parallel_for(
            n,
            (count(), sum_wide::<f32>().deterministic(), count().into_bins(&sizes)),
            kernel!(|i, changes, inertia, sizes| {
                let (distance, label) = nearest[i];
                changes += labels[i] != label as u32;
                labels[i] = label as u32;
                inertia += distance;
                sizes[label] += true;
            }),
        )?;
        group.parallel_for(
            [n, dimensions],
            sum_wide::<f32>().deterministic().into_bins(&totals),
            kernel!(|i @ [point, axis], totals| totals[nearest[point].1 * dimensions + axis] += points[i]),
        )?;

        let (sizes, totals, centres) = (group.read(&sizes), group.read(&totals), group.write(centres));
        group.parallel_for(
            [k, dimensions],
            (),
            kernel!(|i @ [centre, _]| if sizes[centre] > 0 {
                centres[i] = (totals[i] / sizes[centre] as f64) as f32;
            }),
        )?;
        group.finish(progress)
    })?)
}

/// Checks in plain Rust that each point has its nearest centre, and that each centre is the mean of its points.
fn verify(points: &[f32], centres: &[f32], labels: &[u32]) -> Result {
    let dimensions = points.len() / labels.len();
    let mut offsets = vec![0.0; centres.len()];
    let mut sizes = vec![0.0; centres.len() / dimensions];
    for (point, &label) in points.chunks(dimensions).zip(labels) {
        let own = &centres[label as usize * dimensions..][..dimensions];
        let distance = |centre: &[f32]| point.iter().zip(centre).map(|(a, b)| (a - b) * (a - b)).sum::<f32>();
        if !centres.chunks(dimensions).all(|centre| distance(own) <= distance(centre)) {
            return Err(format!("{point:?} has a nearer centre than its own").into());
        }
        sizes[label as usize] += 1.0;
        for axis in 0..dimensions {
            offsets[label as usize * dimensions + axis] += f64::from(point[axis]) - f64::from(own[axis]);
        }
    }
    match (0..offsets.len()).find(|&at| offsets[at].abs() > 1e-5 * sizes[at / dimensions]) {
        Some(at) => Err(format!("centre {} is not the mean of its points", at / dimensions).into()),
        None => Ok(()),
    }
}

fn cluster(device: Device, n: usize, dimensions: usize, k: usize) -> Result<Digest> {
    if k > n {
        return Err(format!("{n} points cannot make {k} clusters").into());
    }
    let queue = Queue::new(device);
    let points = blobs(&queue, [n, dimensions], k)?;
    let centres = Buffer::zeros([k, dimensions]);
    let labels = Buffer::zeros(n);
    queue.submit_blocking(|h| h.copy(&points.slice(..k)?, &centres))?;
    queue.submit_blocking(|h| h.fill(&labels, u32::MAX))?;
    for rounds in 1..=MAX_ROUNDS {
        let (changes, inertia, ()) = round(&queue, &points, &centres, &labels)?.wait()?;
        if changes == 0 {
            let centres = centres.read().wait()?;
            let labels = labels.read().wait()?;
            verify(&points.read().wait()?, &centres, &labels)?;
            println!("rounds: {rounds}\nmean squared distance: {:.6}", inertia / n as f64);
            let words = centres.iter().map(|x| x.to_bits()).chain(labels.iter().copied());
            return Ok(Digest::of(words.map(u64::from).chain([inertia.to_bits()])));
        }
    }
    Err(format!("the labels still change after {MAX_ROUNDS} rounds").into())
}

fn main() -> ExitCode {
    common::main(|Options { points, dimensions, clusters, device }| {
        let device = device.open()?;
        println!("{points} points, {dimensions} dimensions, {clusters} clusters, on {device}");
        println!("digest: {}", cluster(device, points as usize, dimensions as usize, clusters as usize)?);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clusters_have_one_digest_on_every_device() -> Result {
        for device in common::test_devices()? {
            assert_eq!(cluster(device, 2003, 3, 5)?.to_string(), "66d696b6c23dcb89");
        }
        Ok(())
    }

    #[test]
    fn there_can_be_from_one_cluster_to_one_per_point() -> Result {
        cluster(Device::best()?, 9, 1, 1)?;
        cluster(Device::best()?, 9, 2, 9)?;
        assert_eq!(cluster(Device::best()?, 9, 2, 10).unwrap_err().to_string(), "9 points cannot make 10 clusters");
        Ok(())
    }

    #[test]
    fn the_check_refuses_wrong_answers() {
        let points = [0.0, 2.0, 10.0];
        assert!(verify(&points, &[1.0, 10.0], &[0, 0, 1]).is_ok());
        assert!(verify(&points, &[0.0, 6.0], &[0, 1, 1]).is_err());
        assert!(verify(&points, &[1.1, 10.0], &[0, 0, 1]).is_err());
    }
}

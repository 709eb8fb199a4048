//! The statistics, as one kernel of eight sharded reductions. Parts merge into the bits of the whole.

use windrow::Error;
use windrow::prelude::*;
use windrow::reduction::property::Optional;
use windrow::reduction::{ArgMax, ArgMin, Max, MeanVariance, Min, Partial, PartialError, Sum};

use crate::source::Sample;

type Partials<T> = (
    Partial<Sum<T>>,
    Partial<Sum<T>>,
    Partial<Sum<f64>>,
    Partial<ArgMin<T>, Optional>,
    Partial<ArgMax<T>, Optional>,
    Partial<MeanVariance<f64>>,
    Partial<Min<f64>>,
    Partial<Max<f64>>,
);

pub struct Summary<T: Sample>(pub Partials<T>);

impl<T: Sample> Summary<T> {
    /// Starts on the elements from `offset` on.
    pub fn submit(queue: &Queue, x: &Buffer<T>, offset: usize) -> Result<Event<Partials<T>>, Error> {
        queue.submit_blocking(|mut h| {
            let x = h.read(x);
            h.parallel_for(
                x.len(),
                (
                    sum::<T>().deterministic().shard(offset),
                    sum::<T>().exact().shard(offset),
                    sum::<f64>().deterministic().shard(offset),
                    argmin::<T>().shard(offset),
                    argmax::<T>().shard(offset),
                    mean_variance::<f64>().deterministic().shard(offset),
                    min::<f64>().shard(offset),
                    max::<f64>().shard(offset),
                ),
                kernel!(|i, total, exact, squares, least, greatest, moments, least_finite, greatest_finite| {
                    let wide = x[i] as f64;
                    total += x[i];
                    exact += x[i];
                    squares += wide * wide;
                    least.combine((x[i], offset + i));
                    greatest.combine((x[i], offset + i));
                    moments.combine(wide);
                    if wide.is_finite() {
                        least_finite.combine(wide);
                        greatest_finite.combine(wide);
                    }
                }),
            )
        })
    }

    pub fn merge(&mut self, Self(other): &Self) -> Result<(), PartialError> {
        let (total, exact, squares, least, greatest, moments, least_finite, greatest_finite) = &mut self.0;
        total.merge(&other.0)?;
        exact.merge(&other.1)?;
        squares.merge(&other.2)?;
        least.merge(&other.3)?;
        greatest.merge(&other.4)?;
        moments.merge(&other.5)?;
        least_finite.merge(&other.6)?;
        greatest_finite.merge(&other.7)
    }

    /// The least and the greatest finite value, if there is one.
    pub fn finite_range(&self) -> Result<Option<(f64, f64)>, PartialError> {
        let (.., least, greatest) = &self.0;
        Ok(Some((least.finish()?, greatest.finish()?)).filter(|(least, greatest)| least <= greatest))
    }

    /// The `name: value` lines.
    pub fn report(&self) -> Result<String, PartialError> {
        let (total, exact, squares, least, greatest, moments, ..) = &self.0;
        let total = total.finish()?;
        let moments = moments.finish()?;
        let [[min, argmin], [max, argmax]] = [least.finish()?, greatest.finish()?].map(|best| match best {
            Some((value, index)) => [decimal(value), index.to_string()],
            None => ["none"; 2].map(String::from),
        });
        let lines = [
            ("count", moments.count().to_string()),
            ("sum", decimal(total)),
            ("sum_bits", total.hex()),
            ("exact_sum_bits", exact.finish()?.hex()),
            ("norm", derived::<T>(squares.finish()?.sqrt())),
            ("min", min),
            ("max", max),
            ("argmin", argmin),
            ("argmax", argmax),
            ("mean", derived::<T>(moments.mean())),
            ("variance", derived::<T>(moments.variance())),
        ];
        Ok(lines.map(|(name, value)| format!("{name}: {value}\n")).concat())
    }
}

/// A result that was computed in `f64`, to the precision of the file's type.
fn derived<T: Sample>(value: f64) -> String {
    decimal(if size_of::<T>() == 4 { format!("{value:.6e}").parse().unwrap_or(value) } else { value })
}

/// The fewest digits that identify the value.
fn decimal<T: Sample>(value: T) -> String {
    let magnitude = f64::abs(value.into());
    if magnitude == 0.0 || (1e-5..1e16).contains(&magnitude) { value.to_string() } else { format!("{value:e}") }
}

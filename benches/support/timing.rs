//! One contestant's turn. `peers/serve.hpp` and `peers/pytorch_peer.py` time theirs in the same way.

use std::hint::black_box;
use std::time::{Duration, Instant};

use super::Result;

/// What a turn gives.
pub struct Turn {
    pub ns: f64,
    /// The result, or a checksum of it.
    pub values: Vec<f64>,
    /// The process that ran it.
    pub process: u32,
}

/// Takes a turn of about this length.
pub type Borrowing<'a> = Box<dyn FnMut(Duration) -> Result<Turn> + 'a>;
/// The same, for one that owns its data.
pub type Contestant = Borrowing<'static>;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Times `run`, which is told which window of its input to use. The last run uses window 0, and `result` turns its
/// output into the values to check.
pub fn contestant<'a, T>(
    mut run: impl FnMut(usize) -> Result<T> + 'a,
    result: impl FnMut(T) -> Result<Vec<f64>> + 'a,
) -> Borrowing<'a> {
    let timed = move |window| {
        let start = Instant::now();
        let output = black_box(run(window)?);
        Ok((start.elapsed(), output))
    };
    self_timed(timed, result)
}

/// Like [`contestant`], for a `run` that times only a part of itself.
pub fn self_timed<'a, T>(
    mut run: impl FnMut(usize) -> Result<(Duration, T)> + 'a,
    mut result: impl FnMut(T) -> Result<Vec<f64>> + 'a,
) -> Borrowing<'a> {
    Box::new(move |budget| {
        let start = Instant::now();
        let mut window = 0;
        let mut times = Vec::new();
        while window == 0 || start.elapsed() < budget / 4 {
            window += 1;
            run(window)?;
        }
        loop {
            window += 1;
            // At least three runs, unless they are very slow.
            let is_last = start.elapsed() > budget * if times.len() >= 2 { 1 } else { 10 };
            let (time, output) = run(if is_last { 0 } else { window })?;
            times.push(time.as_nanos() as f64);
            if is_last {
                return Ok(Turn { ns: median(times), values: result(output)?, process: std::process::id() });
            }
        }
    })
}

pub fn scalar(value: impl Into<f64>) -> Result<Vec<f64>> {
    Ok(vec![value.into()])
}

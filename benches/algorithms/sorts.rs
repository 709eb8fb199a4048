//! Sorts and top-k. rayon sorts in place, so copying its input is not timed.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use rayon::prelude::*;
use windrow::prelude::*;

use crate::bench::{Bench, Peer, checksum, in_rust};
use crate::support::Result;
use crate::support::data::{SEED_A, value};
use crate::support::timing::self_timed;

/// A checksum's own rounding.
const EXACT: f64 = 1e-10;

fn keys_of(bench: &Bench, case: &str, n: usize) -> Result<Buffer<u32>> {
    let keys = Buffer::<u32>::zeros(n);
    let (is_sorted, is_equal) = (case == "sort_sorted", case == "sort_equal");
    bench.rig.run(|mut h| {
        let keys = h.overwrite(&keys);
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let random = ((value(i) * 16_777_216.0) as u32) << 8 | (value(SEED_A + i) * 256.0) as u32;
                keys[i] = if is_sorted {
                    i as u32
                } else if is_equal {
                    7
                } else {
                    random
                };
            }),
        )
    })?;
    Ok(keys)
}

fn par_sort<T: Copy + 'static>(input: Vec<T>, sort: fn(&mut [T]), checked: fn(&T) -> f64) -> Peer<'static> {
    let output = Rc::new(RefCell::new(input.clone()));
    let result = output.clone();
    let run = move |_| {
        let mut output = output.borrow_mut();
        output.copy_from_slice(&input);
        let start = Instant::now();
        sort(&mut output);
        Ok((start.elapsed(), ()))
    };
    ("par_sort", self_timed(run, move |()| Ok(checksum(result.borrow().iter().map(checked)))))
}

pub fn keys(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (keys, sorted) = (keys_of(bench, case, n)?, Buffer::zeros(n));
    let on_host = || Ok(par_sort(keys.read().wait()?.to_vec(), |keys| keys.par_sort(), |&key| key.into()));
    let peers = bench.cub_or(case, n, on_host)?;
    bench.compare((case, n), (&sorted, EXACT), |h| h.sort(&keys, &sorted, Direction::Ascending), peers)
}

pub fn floats(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (keys, sorted) = (bench.centred::<f32>(n, 0)?, Buffer::zeros(n));
    let on_host =
        || Ok(par_sort(keys.read().wait()?.to_vec(), |keys| keys.par_sort_by(f32::total_cmp), |&key| key.into()));
    let peers = bench.cub_or(case, n, on_host)?;
    bench.compare((case, n), (&sorted, EXACT), |h| h.sort(&keys, &sorted, Direction::Ascending), peers)
}

pub fn pairs(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (keys, values) = (keys_of(bench, case, n)?, bench.centred::<f32>(n, SEED_A)?);
    let (sorted_keys, sorted_values) = (Buffer::zeros(n), Buffer::zeros(n));
    let peers = bench.cub_or(case, n, || {
        let pairs = Vec::from_iter(keys.read().wait()?.iter().copied().zip(values.read().wait()?.to_vec()));
        Ok(par_sort(pairs, |pairs| pairs.par_sort_by_key(|pair| pair.0), |pair| pair.1.into()))
    })?;
    let record = |h: Handler| h.sort_pairs((&keys, &values), (&sorted_keys, &sorted_values), Direction::Ascending);
    bench.compare((case, n), (&sorted_values, EXACT), record, peers)
}

/// CUB has only a sort for it. The host's peer partitions the indices.
pub fn top(bench: &mut Bench, case: &str, n: usize) -> Result {
    const K: usize = 100;
    let (keys, best) = (bench.centred::<f32>(n, 0)?, Buffer::zeros(K));
    let peers = bench.cub_or(case, n, || {
        let keys = keys.read().wait()?;
        Ok(in_rust("select_nth", move |order| {
            let comes_first =
                |&one: &u32, &other: &u32| keys[other as usize].total_cmp(&keys[one as usize]).then(one.cmp(&other));
            order.clear();
            order.extend(0..n as u32);
            order.select_nth_unstable_by(K, comes_first);
            order.truncate(K);
            order.sort_by(comes_first);
        }))
    })?;
    bench.compare((case, n), (&best, EXACT), |h| h.top_k(&keys, &best), peers)
}

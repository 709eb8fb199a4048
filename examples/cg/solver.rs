//! The solver's state on the device, and its iterations.

use windrow::prelude::*;
use windrow::{CommandGroup, Error, MultiKernel, RecordError, StageResult};

use crate::matrix::Matrix;

type Recorded<T> = Result<T, RecordError>;

/// It is even, so that `r.r` is in the same place at each check.
pub const ITERATIONS_PER_CHECK: usize = 8;

pub struct Solver {
    row_starts: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
    pub x: Buffer<f64>,
    /// The residual, `b - A x`.
    r: Buffer<f64>,
    /// The search direction.
    p: Buffer<f64>,
    /// `A p`.
    q: Buffer<f64>,
    /// `r.r` after an even and after an odd number of iterations, and `p.q`: one element each.
    rr: [Buffer<f64>; 2],
    pq: Buffer<f64>,
    /// Once `r.r` is this small, further iterations change nothing.
    goal: f64,
}

impl Solver {
    /// `bb` is `b.b`.
    pub fn new(a: &Matrix, b: &[f64], bb: f64, goal: f64) -> Self {
        let zeros = || Buffer::zeros(b.len());
        Self {
            row_starts: a.indptr().raw_storage().to_vec().into(),
            columns: a.indices().to_vec().into(),
            values: a.data().to_vec().into(),
            x: zeros(),
            r: b.to_vec().into(),
            p: zeros(),
            q: zeros(),
            rr: [vec![bb].into(), vec![bb].into()],
            pq: Buffer::zeros(1),
            goal,
        }
    }

    pub fn first_iteration(&self, h: Handler) -> Recorded<CommandGroup> {
        let mut group = h.multi_kernel();
        self.iterate(&mut group, 0)?;
        group.finish(())
    }

    /// So many iterations after the first. A replay gives `r.r`.
    pub fn record_more(&self, count: usize) -> Result<Recording<f64>, Error> {
        Recording::new(|group| {
            self.iterate_in_pairs(group, count / 2)?;
            if count % 2 == 1 {
                self.iterate(group, 1)?;
            }
            self.report(group, 1 + count)
        })
    }

    /// The iterations after the first, with a check between rounds. A replay gives their number, and `r.r`.
    pub fn record_until_converged(&self, most_rounds: usize) -> Result<Recording<(usize, f64)>, Error> {
        let goal = self.goal;
        Recording::new(|group| {
            let goes_on = group.scratch(1);
            let (rr, flag) = (group.read(&self.rr[1]), group.write(&goes_on));
            let check = |group: &mut MultiKernel| group.single_task(kernel!(|| flag[0] = rr[0] > goal));
            check(group)?;
            let rounds = group.repeat_while(&goes_on, most_rounds, |group| {
                self.iterate_in_pairs(group, ITERATIONS_PER_CHECK / 2)?;
                check(group)
            })?;
            Ok((rounds, self.report(group, 1)?))
        })
    }

    fn iterate_in_pairs(&self, group: &mut MultiKernel, pairs: usize) -> Recorded<()> {
        group.repeat(pairs, |group| {
            self.iterate(group, 1)?;
            self.iterate(group, 0)
        })
    }

    /// Adds the iteration that comes after `done`, of which only the parity counts.
    fn iterate(&self, group: &mut MultiKernel, done: usize) -> Recorded<()> {
        let n = self.x.len();
        let goal = self.goal;
        let dot_into = |scalar| sum::<f64>().deterministic().into_buffer(scalar).initialize_to_identity();
        let other_rr = &self.rr[(done + 1) % 2];
        let (rr, old_rr, pq) = (group.read(&self.rr[done % 2]), group.read(other_rr), group.read(&self.pq));

        // `A p` is updated from `A r`, so no item needs another's new `p`, and one kernel can make both.
        let (starts, columns) = (group.read(&self.row_starts), group.read(&self.columns));
        let (values, r) = (group.read(&self.values), group.read(&self.r));
        let (p, q) = (group.write(&self.p), group.write(&self.q));
        group.parallel_for(
            n,
            dot_into(&self.pq),
            kernel!(|i, new_pq| {
                let beta = if rr[0] > goal { rr[0] / old_rr[0] } else { 0.0 };
                let mut ar = 0.0;
                for k in starts[i] as usize..starts[i + 1] as usize {
                    ar += values[k] * r[columns[k] as usize];
                }
                p[i] = r[i] + beta * p[i];
                q[i] = ar + beta * q[i];
                new_pq.combine(p[i] * q[i]);
            }),
        )?;

        let (p, q) = (group.read(&self.p), group.read(&self.q));
        let (x, r) = (group.write(&self.x), group.write(&self.r));
        group.parallel_for(
            n,
            dot_into(other_rr),
            kernel!(|i, new_rr| {
                assert!(rr[0] <= goal || pq[0] > 0.0, "the matrix is not positive definite");
                let alpha = if rr[0] > goal { rr[0] / pq[0] } else { 0.0 };
                x[i] += alpha * p[i];
                r[i] -= alpha * q[i];
                new_rr.combine(r[i] * r[i]);
            }),
        )?;
        Ok(())
    }

    /// Takes `r.r` to the event, after `done` iterations.
    fn report(&self, group: &mut MultiKernel, done: usize) -> Recorded<StageResult<f64>> {
        let rr = group.read(&self.rr[done % 2]);
        group.parallel_for(1, sum::<f64>(), kernel!(|i, value| value.combine(rr[i])))
    }
}

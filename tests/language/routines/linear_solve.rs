//! Newton's method for a small nonlinear system, using LU decomposition with partial pivoting.

use super::device;
use std::array;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum SolveError {
    Singular { column: usize },
    NoConvergence,
}

#[device]
#[derive(Clone, Copy, Debug)]
struct Matrix<const N: usize>([[f64; N]; N]);

#[device]
struct Lu<const N: usize> {
    factors: [[f64; N]; N],
    permutation: [usize; N],
}

#[device]
impl<const N: usize> Matrix<N> {
    fn lu(self) -> Result<Lu<N>, SolveError> {
        let Self(mut a) = self;
        let mut permutation = array::from_fn(|i| i);
        let scale = a.iter().flatten().fold(0.0_f64, |max, x| max.max(x.abs()));
        for k in 0..N {
            let pivot = (k..N)
                .max_by(|&i, &j| a[i][k].abs().total_cmp(&a[j][k].abs()))
                .filter(|&i| a[i][k].abs() > 1e-12 * scale)
                .ok_or(SolveError::Singular { column: k })?;
            a.swap(k, pivot);
            permutation.swap(k, pivot);
            let (above, below) = a.split_at_mut(k + 1);
            let pivot_row = &above[k];
            for row in below {
                let factor = row[k] / pivot_row[k];
                row[k] = factor;
                for (x, p) in row.iter_mut().zip(pivot_row).skip(k + 1) {
                    *x -= factor * p;
                }
            }
        }
        Ok(Lu { factors: a, permutation })
    }
}

#[device]
impl<const N: usize> Lu<N> {
    fn solve(&self, b: &[f64; N]) -> [f64; N] {
        let mut x = self.permutation.map(|i| b[i]);
        for (i, row) in self.factors.iter().enumerate() {
            x[i] -= dot(&row[..i], &x[..i]);
        }
        for (i, row) in self.factors.iter().enumerate().rev() {
            x[i] = (x[i] - dot(&row[i + 1..], &x[i + 1..])) / row[i];
        }
        x
    }
}

#[device]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

/// Returns the root and the iteration count; `system` gives the residual and its Jacobian.
#[device]
fn newton<const N: usize>(
    system: impl Fn([f64; N]) -> ([f64; N], Matrix<N>),
    mut x: [f64; N],
) -> Result<([f64; N], u32), SolveError> {
    for iteration in 0..30 {
        let (residual, jacobian) = system(x);
        if residual.iter().all(|r| r.abs() < 1e-11) {
            return Ok((x, iteration));
        }
        let step = jacobian.lu()?.solve(&residual);
        x.iter_mut().zip(step).for_each(|(x, dx)| *x -= dx);
    }
    Err(SolveError::NoConvergence)
}

#[device]
pub fn run(seed: u32) -> [f64; 4] {
    let [a, b, c] = [5, 7, 11].map(|m| 1.0 + f64::from(seed % m) / f64::from(m));
    let system = |[x, y, z]: [f64; 3]| {
        let residual = [x + y * y - 2.0 * a, x * x + y * y + z * z - 6.0 * b, z.exp() - x * y - c];
        (residual, Matrix([[1.0, 2.0 * y, 0.0], [2.0 * x, 2.0 * y, 2.0 * z], [-y, -x, z.exp()]]))
    };
    // Now and then start from the origin, where the Jacobian is singular.
    let guess = if seed % 32 == 31 { [0.0; 3] } else { [-1.0, -2.0, 1.5] };
    match newton(system, guess) {
        Ok(([x, y, z], iterations)) => [x, y, z, f64::from(iterations)],
        Err(SolveError::Singular { column }) => [column as f64, 0.0, 0.0, -1.0],
        Err(SolveError::NoConvergence) => [0.0, 0.0, 0.0, -2.0],
    }
}

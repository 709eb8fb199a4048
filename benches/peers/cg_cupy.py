"""The Poisson problem of the `cg` example, solved by conjugate gradients in CuPy, with the same options and output.

It is tuned as far as CuPy's own calls go: cuSPARSE with a prepared descriptor, cuBLAS dot products that stay on the
device, fused vector updates, and convergence checks that never drain the stream. It keeps the textbook recurrence,
which moves less memory than the example's when the product cannot be fused. CuPy cannot capture cuBLAS or cuSPARSE
calls in a CUDA graph.

    python cg_cupy.py --poisson 100 --iterations 5000
    python cg_cupy.py --poisson 3163 --iterations 1000
"""

import argparse
import sys
import time

import cupy as cp
import cupyx
import numpy as np
from cupy import cublas
from cupyx.scipy import sparse

# What CuPy's own `cg` multiplies with. `a @ p` would rebuild its descriptor and workspace on every call.
from cupyx.scipy.sparse.linalg._iterative import _make_fast_matvec

TOLERANCE = 1e-10
ITERATIONS_PER_CHECK = 25

advance = cp.ElementwiseKernel(
    "float64 p, float64 q, raw float64 rr, raw float64 pq, float64 goal",
    "float64 x, float64 r",
    "const double alpha = rr[0] > goal ? rr[0] / pq[0] : 0.0; x += alpha * p; r -= alpha * q;",
    "cg_advance",
)
turn = cp.ElementwiseKernel(
    "float64 r, raw float64 rr, raw float64 old_rr, float64 goal",
    "float64 p",
    "const double beta = rr[0] > goal ? rr[0] / old_rr[0] : 0.0; p = r + beta * p;",
    "cg_turn",
)


def poisson(side):
    """The five-point Laplacian of a square grid, as compressed sparse rows with 32-bit indices."""
    n = side * side
    i = np.arange(n, dtype=np.int32)
    columns = np.stack([i - side, i - 1, i, i + 1, i + side], axis=1)
    present = np.stack([i >= side, i % side > 0, i >= 0, (i + 1) % side > 0, i + side < n], axis=1)
    values = np.broadcast_to(np.array([-1.0, -1.0, 4.0, -1.0, -1.0]), (n, 5))
    row_starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32)
    arrays = tuple(cp.asarray(array) for array in (values[present], columns[present], row_starts))
    return sparse.csr_matrix(arrays, shape=(n, n))


class Solver:
    def __init__(self, a, b):
        self.times_a = _make_fast_matvec(a)
        self.x, self.r, self.p = cp.zeros_like(b), b.copy(), b.copy()
        self.rr, self.old_rr, self.pq = (cp.zeros(1) for _ in range(3))
        cublas.dot(b, b, out=self.rr)
        self.goal = TOLERANCE * TOLERANCE * self.rr.item()

    def iterate(self):
        q = self.times_a(self.p)
        cublas.dot(self.p, q, out=self.pq)
        advance(self.p, q, self.rr, self.pq, self.goal, self.x, self.r)
        self.rr, self.old_rr = self.old_rr, self.rr
        cublas.dot(self.r, self.r, out=self.rr)
        turn(self.r, self.rr, self.old_rr, self.goal, self.p)

    def check(self):
        """Starts to download `r.r`, and returns a function that waits for it."""
        host = cupyx.empty_pinned(1, dtype=np.float64)
        self.rr.get(out=host, blocking=False)
        copied = cp.cuda.get_current_stream().record()

        def wait():
            copied.synchronize()
            return float(host[0])

        return wait


def main():
    parser = argparse.ArgumentParser(description="Conjugate gradients in CuPy.")
    parser.add_argument("--poisson", type=int, default=100, metavar="SIDE", help="solve for SIDE x SIDE unknowns")
    parser.add_argument("--iterations", type=int, metavar="N", help="run exactly this many, converged or not")
    options = parser.parse_args()
    fixed = options.iterations
    if not 1 <= options.poisson <= 20_000 or (fixed is not None and fixed < 2):
        parser.error("--poisson is from 1 to 20000, and --iterations at least 2")

    a = poisson(options.poisson)
    n = a.shape[0]
    b = a @ (1.0 + (cp.arange(n) % 7) / 8.0)
    print(f"{n} unknowns, {a.nnz} entries, on CuPy {cp.__version__}")
    solver = Solver(a, b)

    # The first iteration compiles, so it is not timed.
    solver.iterate()
    check = solver.check()
    check()
    start, iterations, limit = time.perf_counter(), 1, fixed or 1000 + 100 * n
    while iterations < limit:
        solver.iterate()
        iterations += 1
        if iterations % ITERATIONS_PER_CHECK == 0:
            earlier, check = check, solver.check()
            if earlier() <= solver.goal and fixed is None:
                break
    rr = solver.check()()
    seconds = time.perf_counter() - start

    b_norm = float(cp.linalg.norm(b))
    residual, claimed = float(cp.linalg.norm(b - a @ solver.x)) / b_norm, rr**0.5 / b_norm
    if rr > solver.goal and fixed is None:
        sys.exit(f"error: the residual is still {residual:.1e} after {iterations} iterations")
    if not abs(residual - claimed) <= 100 * TOLERANCE:
        sys.exit(f"error: the true residual is {residual:.3e}, but the solver's is {claimed:.3e}")
    print(f"iterations: {iterations}")
    print(f"iterations per second: {(iterations - 1) / seconds:.1f}")
    print(f"relative residual: {residual:.3e}")


if __name__ == "__main__":
    main()

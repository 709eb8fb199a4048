// Matrix products. A block takes `P::ROWS` by `P::COLUMNS` outputs of one run, and each of its `P::DOWN` by `P::ACROSS`
// threads keeps a patch of them in registers. Slabs of `P::DEPTH` terms go through shared memory, the next arriving while
// one is used.
//
// Each output is one chain of `fma` in the order of its terms. Past a run's end the left factor is -0 and the right +0,
// whose product leaves every sum as it is.
#pragma once
#include "launch.cuh"

constexpr u64 RUN = 4096;

// The rows of the left factor, or the columns of the right one.
struct Factor {
  const void *data;
  u64 lines, matrix_stride, line_stride, term_stride;
};

struct Factors {
  Factor left, right;
  void *chains;
  u64 batch, terms;
};

// Some terms of `LINES` lines of one factor, which `SHARES` threads share out.
template <class P, u32 LINES, u32 SHARES> struct Slab {
  using Real = typename P::Real;
  // A thread has `PATCH` lines, in vectors that lie `SHARES` vectors apart.
  static constexpr u32 PATCH = LINES / SHARES, LANES = PATCH * sizeof(Real) < 16 ? PATCH : 16 / sizeof(Real);
  struct alignas(LANES * sizeof(Real)) Vector {
    Real at[LANES];
  };
  // The padding spreads a line's terms over the banks.
  Vector at[P::DEPTH][(LINES + (LANES == 1 ? 1 : 4)) / LANES];

  static INLINE u32 line_of(u32 thread, u32 k) { return (k / LANES * SHARES + thread) * LANES + k % LANES; }

  INLINE void put(u32 term, u32 line, Real value) { ((Real *)at[term])[line] = value; }

  INLINE void get(u32 term, u32 thread, Real (&patch)[PATCH]) const {
    UNROLL for (u32 v = 0; v < PATCH / LANES; v++) {
      const Vector vector = at[term][v * SHARES + thread];
      UNROLL for (u32 k = 0; k < LANES; k++) patch[v * LANES + k] = vector.at[k];
    }
  }
};

// One thread's part in fetching a factor's slabs. Neighbouring threads read neighbours: terms if `BY_TERMS`, else lines.
template <class P, u32 LINES, bool BY_TERMS> struct Fetcher {
  using Real = typename P::Real;
  static constexpr u32 COUNT = LINES * P::DEPTH / THREADS;
  static constexpr u32 LINE_STEP = BY_TERMS ? THREADS / P::DEPTH : 0, TERM_STEP = BY_TERMS ? 0 : THREADS / LINES;

  const Factor &factor;
  const Real *next;
  i32 lines_left;
  Real held[COUNT];

  static INLINE u32 line() { return BY_TERMS ? threadIdx.x / P::DEPTH : threadIdx.x % LINES; }
  static INLINE u32 term() { return BY_TERMS ? threadIdx.x % P::DEPTH : threadIdx.x / LINES; }

  INLINE Fetcher(const Factor &factor, u64 matrix, u64 first_line, u64 first_term) : factor(factor) {
    const u64 offset = matrix * factor.matrix_stride + (first_line + line()) * factor.line_stride;
    next = (const Real *)factor.data + offset + (first_term + term()) * factor.term_stride;
    lines_left = i32(lesser<u64>(LINES, factor.lines - first_line)) - i32(line());
  }

  INLINE void fetch(i32 terms_left, Real padding) {
    const u64 step = BY_TERMS ? LINE_STEP * factor.line_stride : TERM_STEP * factor.term_stride;
    UNROLL for (u32 i = 0; i < COUNT; i++) {
      const bool exists = i32(i * LINE_STEP) < lines_left && i32(term() + i * TERM_STEP) < terms_left;
      held[i] = exists ? __ldg(next + i * step) : padding;
    }
    next += BY_TERMS ? P::DEPTH : P::DEPTH * factor.term_stride;
  }

  template <u32 SHARES> INLINE void put(Slab<P, LINES, SHARES> &slab) const {
    UNROLL for (u32 i = 0; i < COUNT; i++) slab.put(term() + i * TERM_STEP, line() + i * LINE_STEP, held[i]);
  }
};

// `matrix` counts through the runs, and within each through the batch.
template <class P> INLINE void multiply_block(const Factors &factors, u64 matrix, u64 first_row, u64 first_column) {
  using Real = typename P::Real;
  using Left = Slab<P, P::ROWS, P::DOWN>;
  using Right = Slab<P, P::COLUMNS, P::ACROSS>;
  __shared__ Left lefts[2];
  __shared__ Right rights[2];
  const u64 run = divide(matrix, factors.batch), member = matrix - run * factors.batch;
  // A warp lies along a thin block. So those beside the product's edge have no outputs at all, and only fetch.
  constexpr bool IS_TALL = P::DOWN > P::ACROSS, IS_THIN = P::DOWN != P::ACROSS;
  const u32 down = IS_TALL ? threadIdx.x % P::DOWN : threadIdx.x / P::ACROSS;
  const u32 across = IS_TALL ? threadIdx.x / P::DOWN : threadIdx.x % P::ACROSS;
  const bool has_rows = first_row + Left::line_of(down, 0) < factors.left.lines;
  const bool has_columns = first_column + Right::line_of(across, 0) < factors.right.lines;
  Fetcher<P, P::ROWS, P::LEFT_BY_TERMS> left(factors.left, member, first_row, run * RUN);
  Fetcher<P, P::COLUMNS, P::RIGHT_BY_TERMS> right(factors.right, member, first_column, run * RUN);
  i32 terms_left = i32(lesser(RUN, factors.terms - run * RUN));
  const auto fetch = [&] {
    left.fetch(terms_left, Real(-0.0));
    right.fetch(terms_left, Real(0.0));
  };

  Real sums[Left::PATCH][Right::PATCH] = {};
  fetch();
  ROLLED for (u32 side = 0; terms_left > 0; side ^= 1) {
    // One barrier is enough: whoever writes this side again has passed that of the next turn.
    left.put(lefts[side]);
    right.put(rights[side]);
    __syncthreads();
    terms_left -= P::DEPTH;
    fetch();
    if (IS_THIN && !(has_rows && has_columns)) continue;
    UNROLL for (u32 term = 0; term < P::DEPTH; term++) {
      Real rows[Left::PATCH], columns[Right::PATCH];
      lefts[side].get(term, down, rows);
      rights[side].get(term, across, columns);
      UNROLL for (u32 r = 0; r < Left::PATCH; r++) {
        UNROLL for (u32 c = 0; c < Right::PATCH; c++) sums[r][c] = fma(rows[r], columns[c], sums[r][c]);
      }
    }
  }

  UNROLL for (u32 r = 0; r < Left::PATCH; r++) {
    const u64 row = first_row + Left::line_of(down, r);
    Real *const output = (Real *)factors.chains + (matrix * factors.left.lines + row) * factors.right.lines;
    UNROLL for (u32 c = 0; c < Right::PATCH; c++) {
      const u64 column = first_column + Right::line_of(across, c);
      if (row < factors.left.lines && column < factors.right.lines) output[column] = sums[r][c];
    }
  }
}

// A matrix has `launch.outer` by `launch.inner` blocks.
template <class P> INLINE void multiply(const Launch &launch, const Factors &factors) {
  if (is_skipped(launch)) return;
  for (u64 unit = blockIdx.x; unit < launch.units; unit += gridDim.x) {
    if (__syncthreads_or(is_stopped<P>(launch, unit))) return;
    const Array<u64, 3> at = unflatten<3>(unit, launch.outer, launch.inner);
    multiply_block<P>(factors, at[0], at[1] * P::ROWS, at[2] * P::COLUMNS);
  }
}

// Sums of counts across a block.
#define SUM_CELLS (THREADS + 32)

// The sum over the block's earlier threads. It leaves that over all in `total`. `cells` has room for `SUM_CELLS`.
#define SUM_BEFORE(T)                                                        \
  INLINE T sum_before_##T(__local T *cells, T own, T *total) {               \
    const u32 row = THREAD / 16, column = THREAD % 16;                       \
    __local T *const of_rows = cells + 17 * 16;                              \
    sync_local();                                                            \
    cells[17 * row + column] = own;                                          \
    sync_local();                                                            \
    if (THREAD < 16) {                                                       \
      T sum = 0;                                                             \
      UNROLL for (u32 k = 0; k < 16; k++) {                                  \
        const T next = cells[17 * THREAD + k];                               \
        cells[17 * THREAD + k] = sum;                                        \
        sum += next;                                                         \
      }                                                                      \
      of_rows[THREAD] = sum;                                                 \
    }                                                                        \
    sync_local();                                                            \
    T before = cells[17 * row + column];                                     \
    *total = 0;                                                              \
    UNROLL for (u32 k = 0; k < 16; k++) {                                    \
      before += k < row ? of_rows[k] : 0;                                    \
      *total += of_rows[k];                                                  \
    }                                                                        \
    return before;                                                           \
  }

SUM_BEFORE(u32)
SUM_BEFORE(u64)

// Turns each of so many counts into the sum of those before it, and gives the sum of all.
INLINE u64 sum_in_place(__local u64 *cells, __global u64 *counts, u64 len) {
  u64 earlier = 0;
  ROLLED for (u64 start = 0; start < len; start += 8 * THREADS) {
    const u64 first = start + 8 * THREAD;
    u64 own[8], sum = 0, total;
    UNROLL for (u32 k = 0; k < 8; k++) sum += own[k] = first + k < len ? counts[first + k] : 0;
    u64 before = earlier + sum_before_u64(cells, sum, &total);
    UNROLL for (u32 k = 0; k < 8; k++) {
      if (first + k < len) counts[first + k] = before;
      before += own[k];
    }
    earlier += total;
  }
  return earlier;
}

// Matrix products. A block takes some rows and columns of the outputs of one run, and each of its threads keeps a patch of them
// in registers. Slabs go through local memory, the next arriving while one is used.
//
// Each output is one chain of `fma` in the order of its terms. Past a run's end the left factor is -0 and the right +0,
// whose product leaves every sum as it is.
//
// A matrix has `outer` by `inner` blocks. `matrix` counts through the runs, and within each through the batch.
ENTRY void run(Launch launch, __global Mailbox *mailbox, __global char *scratch, __global const char *counter, Factors args,
               __global const char *restrict left_buffer, __global const char *restrict right_buffer, __global char *chains_buffer) {
  __local left_Slab lefts[2];
  __local right_Slab rights[2];
  if (is_skipped(&launch, mailbox)) return;
  const u64 unit = launch.first_unit + BLOCK, band = divide(unit, launch.inner), matrix = divide(band, launch.outer);
  const u64 first_row = (band - matrix * launch.outer) * left_LINES, first_column = (unit - band * launch.inner) * right_LINES;
  const u64 number = divide(matrix, args.batch), member = matrix - number * args.batch;
  // Neighbouring threads lie along a thin block.
  const bool is_tall = left_SHARES > right_SHARES;
  const u32 down = is_tall ? THREAD % left_SHARES : THREAD / right_SHARES;
  const u32 across = is_tall ? THREAD / left_SHARES : THREAD % right_SHARES;

  left_Fetcher left;
  right_Fetcher right;
  left_begin(&left, &args.left, left_buffer, member, first_row, number * RUN);
  right_begin(&right, &args.right, right_buffer, member, first_column, number * RUN);
  i32 terms_left = i32(lesser_u64(RUN, args.terms - number * RUN));
  left_fetch(&left, &args.left, terms_left, -0.0f);
  right_fetch(&right, &args.right, terms_left, 0.0f);

  Real sums[left_PATCH][right_PATCH] = {0};
  ROLLED for (u32 side = 0; terms_left > 0; side ^= 1) {
    // One barrier is enough: whoever writes this side again has passed that of the next turn.
    left_put(&left, &lefts[side]);
    right_put(&right, &rights[side]);
    sync_local();
    terms_left -= DEPTH;
    left_fetch(&left, &args.left, terms_left, -0.0f);
    right_fetch(&right, &args.right, terms_left, 0.0f);
    UNROLL for (u32 term = 0; term < DEPTH; term++) {
      Real rows[left_PATCH], columns[right_PATCH];
      left_get(&lefts[side], term, down, rows);
      right_get(&rights[side], term, across, columns);
      UNROLL for (u32 r = 0; r < left_PATCH; r++) {
        UNROLL for (u32 c = 0; c < right_PATCH; c++) sums[r][c] = fma(rows[r], columns[c], sums[r][c]);
      }
    }
  }

  UNROLL for (u32 r = 0; r < left_PATCH; r++) {
    const u64 row = first_row + left_line_of(down, r);
    __global Real *const output = ADDRESSED(Real, chains_buffer, args.chains) + (matrix * args.left.lines + row) * args.right.lines;
    UNROLL for (u32 c = 0; c < right_PATCH; c++) {
      const u64 column = first_column + right_line_of(across, c);
      if (row < args.left.lines && column < args.right.lines) output[column] = sums[r][c];
    }
  }
}

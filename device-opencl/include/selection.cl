// The first and last pass of a selection. One counts what each unit keeps, in `board`. The other stores that, once `counts.cl`
// has summed those counts. They are one kernel, so that the compiler's choices cannot make them keep different items.
#define COUNTS IN_SCRATCH(u64, TARGET.board)
// One sum across the block counts all rows, each in 16 bits of a word.
#define ROW_SHIFT(row) (16 * (row))
#define IN_ROW(counts, row) u32((counts) >> ROW_SHIFT(row) & 0xffff)
#if ROWS > 4 || ROW_LEN > 0xffff
#error the counts of a unit do not fit a word
#endif

// What this thread keeps of each row.
INLINE u64 count_kept(const Leaves *leaves) {
  u64 counts = 0;
  UNROLL for (u32 r = 0; r < ROWS; r++) {
    u32 count = 0;
    UNROLL for (u32 k = 0; k < WIDTH; k++) count += leaves->at[r][k].REDUCTION.IS_KEPT ? 1 : 0;
    counts |= u64(count) << ROW_SHIFT(r);
  }
  return counts;
}

// `before` counts what earlier threads keep of each row, and `totals` what all do.
INLINE void store_kept(const Context *context, const Leaves *leaves, u64 row_start, u64 before, u64 totals) {
  UNROLL for (u32 r = 0; r < ROWS; r++) {
    u64 place = row_start + IN_ROW(before, r);
    UNROLL for (u32 k = 0; k < WIDTH; k++) {
      const ACCUMULATOR leaf = leaves->at[r][k].REDUCTION;
      if (leaf.IS_KEPT && place < TARGET.outputs) OUTPUTS[place++] = R(to_value)(context, leaf);
    }
    row_start += IN_ROW(totals, r);
  }
}

// `chunks` is the number of counts that have been summed.
INLINE void traverse_selection(const Context *context) {
  const bool stores = context->launch->chunks != 0;
  State state;
  FOR_EACH_UNIT(unit, context->launch) {
    // Its load overlaps those of the items.
    const u64 start = stores ? COUNTS[unit] : 0;
    Packs packs;
    Leaves leaves;
    run_unit(context, &state, unit * UNIT_LEN, items_of(context), &packs, &leaves);
    u64 totals;
    const u64 before = sum_before_u64((__local u64 *)context->room, count_kept(&leaves), &totals);
    if (stores) {
      store_kept(context, &leaves, start, before, totals);
    } else if (THREAD == 0) {
      u32 total = 0;
      UNROLL for (u32 r = 0; r < ROWS; r++) total += IN_ROW(totals, r);
      COUNTS[unit] = total;
    }
  }
}

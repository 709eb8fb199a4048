// The three passes of a selection among leaves in scratch. They count what each of `chunks` chunks keeps, sum those counts
// in `board`, and store what is kept.
#define PER_THREAD (SELECTED_TOGETHER / THREADS)
#define LEAVES IN_SCRATCH(ACCUMULATOR, TARGET.scratch)
#define COUNTS IN_SCRATCH(u64, TARGET.board)

// Which of a thread's leaves, from `first` on, are kept.
INLINE u32 kept_from(const Context *context, u64 first) {
  u32 mask = 0;
  UNROLL for (u32 k = 0; k < PER_THREAD; k++) mask |= u32(first + k < context->launch->count && LEAVES[first + k].IS_KEPT) << k;
  return mask;
}

INLINE void count_kept(const Context *context) {
  FOR_EACH_UNIT(unit, context->launch) {
    u32 total;
    sum_before_u32((__local u32 *)context->room, popcount(kept_from(context, unit * SELECTED_TOGETHER + THREAD * PER_THREAD)), &total);
    if (THREAD == 0) COUNTS[unit] = total;
  }
}

INLINE void sum_counts(const Context *context) {
  const u64 selected = sum_in_place((__local u64 *)context->room, COUNTS, context->launch->chunks);
  if (THREAD != 0) return;
  const u64 kept = lesser_u64(selected, TARGET.outputs);
  Status status = status_of(context, NO_ITEM);
  if (selected > kept && !TARGET.truncates) fail(&status, OVERFLOWED, selected, TARGET.outputs);
  *IN_SCRATCH(u64, TARGET.result) = kept;
  if (TARGET.counter) *ADDRESSED(u64, context->R(companion), TARGET.counter) = kept;
}

INLINE void traverse_selection(const Context *context) {
  FOR_EACH_UNIT(unit, context->launch) {
    const u64 first = unit * SELECTED_TOGETHER + THREAD * PER_THREAD;
    const u32 mask = kept_from(context, first);
    u32 total;
    u64 place = COUNTS[unit] + sum_before_u32((__local u32 *)context->room, popcount(mask), &total);
    UNROLL for (u32 k = 0; k < PER_THREAD; k++) {
      if (!(mask >> k & 1) || place >= TARGET.outputs) continue;
      const ACCUMULATOR leaf = LEAVES[first + k];
      OUTPUTS[place++] = R(to_value)(context, leaf);
    }
  }
}
